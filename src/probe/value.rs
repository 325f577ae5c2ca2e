//! The arguments of a call, as they pass between a test's process and specdeck.

use std::collections::BTreeSet;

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

    /// Adds the kinds of the values within it, and tells whether one was new. Code often reads a number in a text.
    pub fn adds_a_kind_to(&self, kinds: &mut BTreeSet<&'static str>) -> bool {
        let before = kinds.len();
        let (kind, parts) = match self {
            Self::List(items) | Self::Tuple(items) => ("list", items.iter().collect()),
            Self::Map(entries) => ("map", entries.iter().map(|(_, value)| value).collect()),
            Self::Text(text) if text.parse::<i128>().is_ok() => ("whole number as text", vec![]),
            Self::Text(text) if text.parse::<f64>().is_ok() => ("number as text", vec![]),
            Self::Text(_) => ("text", vec![]),
            Self::Bytes(_) => ("bytes", vec![]),
            Self::Int(_) => ("whole number", vec![]),
            Self::Float(_) => ("number", vec![]),
            Self::Null | Self::Bool(_) | Self::Other(_) => ("other", vec![]),
        };
        kinds.insert(kind);
        for part in parts {
            part.adds_a_kind_to(kinds);
        }
        kinds.len() > before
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
