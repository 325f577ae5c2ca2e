//! How a language describes a small change to its code.

use std::ops::Range;

use tree_sitter::Node;

use crate::source::syntax::first_line;

pub struct Replacement {
    pub line: usize,
    /// The bytes that change.
    pub edit: Range<usize>,
    pub code: String,
    /// The expression around them, if a switch cannot stand in for the changed bytes alone.
    pub site: Option<Range<usize>>,
}

impl Replacement {
    pub fn of(node: Node, code: impl Into<String>) -> Self {
        Self { line: first_line(node), edit: node.byte_range(), code: code.into(), site: None }
    }

    pub fn within(self, site: Node) -> Self {
        Self { site: Some(site.byte_range()), ..self }
    }
}

pub enum StandIn {
    /// The language's empty value, if the node is a value that is not empty yet.
    Empty,
    /// This, if the node is a value.
    ForValue(Replacement),
    /// This, whatever the node is.
    Always(Replacement),
}

/// A format string without its own text. `None` if it has none.
pub fn only_placeholders(literal: &str, opening: char) -> Option<String> {
    let inner = literal.strip_prefix('"')?.strip_suffix('"').filter(|inner| !inner.contains("\\u{"))?;
    let is_last = |c: char| if opening == '{' { c == '}' } else { c.is_ascii_alphabetic() };
    let (mut kept, mut rest) = (String::new(), inner);
    while let Some((_, after)) = rest.split_once(opening) {
        rest = match after.strip_prefix(opening) {
            Some(after_escape) => after_escape,
            None => {
                let (placeholder, after) = after.split_at(after.find(is_last)? + 1);
                kept.push(opening);
                kept.push_str(placeholder);
                after
            }
        };
    }
    (kept != inner).then(|| format!("\"{kept}\""))
}
