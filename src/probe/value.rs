//! The arguments of a call, as they pass between a test's process and specdeck.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Value {
    Null,
    Bool(bool),
    /// In decimal digits, because JSON's numbers lose the large ones.
    Int(String),
    Float(String),
    Text(String),
    /// One character for each byte.
    Bytes(String),
    List(Vec<Value>),
    Tuple(Vec<Value>),
    Map(Vec<(Value, Value)>),
    /// An object that is passed on as it is. The number tells it from the call's other such objects.
    Other(usize),
}

impl Value {
    /// Whether it means the same in any other call.
    pub fn is_plain(&self) -> bool {
        match self {
            Self::Other(_) => false,
            Self::List(items) | Self::Tuple(items) => items.iter().all(Self::is_plain),
            Self::Map(entries) => entries.iter().all(|(key, value)| key.is_plain() && value.is_plain()),
            _ => true,
        }
    }

    pub fn has_the_type_of(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// The smaller, the easier it is to read.
    pub fn size(&self) -> usize {
        1 + match self {
            Self::Int(text) | Self::Float(text) | Self::Text(text) | Self::Bytes(text) => text.len(),
            Self::List(items) | Self::Tuple(items) => items.iter().map(Self::size).sum(),
            Self::Map(entries) => entries.iter().map(|(key, value)| key.size() + value.size()).sum(),
            Self::Null | Self::Bool(_) | Self::Other(_) => 0,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Arguments {
    #[serde(default)]
    pub positional: Vec<Value>,
    #[serde(default)]
    pub named: Vec<(String, Value)>,
}

impl Arguments {
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value))
    }

    pub fn size(&self) -> usize {
        self.values().map(Value::size).sum()
    }
}

/// A hook in a test file. Both sides number the same test code alike.
pub type SiteId = u32;

/// Other arguments for one call of one test.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Variation {
    pub site: SiteId,
    /// Which of the site's calls, counted from 0.
    pub nth: u32,
    #[serde(flatten)]
    pub arguments: Arguments,
}
