//! Reads Rust's attributes: what is a test, and what is compiled only for tests.

use std::ops::Range;

use tree_sitter::Node;

use crate::source::syntax::{excerpt, parts, text_of};

/// A node with the attributes that stand before it.
pub struct AttributedItem<'t, 'a> {
    pub node: Node<'t>,
    /// The first attribute, or the node itself.
    pub first: Node<'t>,
    /// The attributes, each without `#[`, `]` and white space.
    pub attributes: Vec<String>,
    text: &'a str,
}

impl AttributedItem<'_, '_> {
    pub fn range(&self) -> Range<usize> {
        self.first.start_byte()..self.node.end_byte()
    }

    pub fn is_test(&self) -> bool {
        self.node.kind() == "function_item" && self.attributes.iter().any(|attribute| marks_a_test(attribute))
    }

    pub fn is_test_code(&self) -> bool {
        self.is_test()
            || self.attributes.iter().any(|attribute| attribute == "bench" || needs_test(attribute))
            || self.body().is_some_and(|body| is_all_test_code(body, self.text))
    }

    pub fn skips(&self) -> Vec<String> {
        skips(&self.attributes)
    }

    pub fn body(&self) -> Option<Node<'_>> {
        self.node.child_by_field_name("body").filter(|_| self.node.kind() == "mod_item")
    }
}

pub fn items<'t, 'a>(parent: Node<'t>, text: &'a str) -> Vec<AttributedItem<'t, 'a>> {
    let (mut items, mut attributes, mut first) = (vec![], vec![], None);
    for node in parts(parent) {
        if node.kind() == "attribute_item" {
            first.get_or_insert(node);
            attributes.push(attribute(text_of(node, text)));
        } else {
            let first = first.take().unwrap_or(node);
            items.push(AttributedItem { node, first, attributes: std::mem::take(&mut attributes), text });
        }
    }
    items
}

/// Whether a file or a module's body opens with `#![cfg(test)]`.
pub fn is_all_test_code(body: Node, text: &str) -> bool {
    inner_attributes(body, text).iter().any(|attribute| needs_test(attribute))
}

pub fn inner_attributes(body: Node, text: &str) -> Vec<String> {
    let inner = parts(body).into_iter().take_while(|node| node.kind() == "inner_attribute_item");
    inner.map(|node| attribute(text_of(node, text))).collect()
}

pub fn attribute(written: &str) -> String {
    let packed: String = written.split_whitespace().collect();
    packed.trim_start_matches(['#', '!', '[']).trim_end_matches(']').to_owned()
}

pub fn marks_a_test(attribute: &str) -> bool {
    let path = attribute.split(['(', '=']).next().unwrap_or_default();
    let name = path.rsplit(':').next().unwrap_or_default();
    matches!(name, "test" | "rstest" | "test_case" | "test_matrix" | "proptest" | "quickcheck")
        || name.ends_with("_test")
}

/// Whether this is a `cfg` that cannot hold outside a test build.
fn needs_test(attribute: &str) -> bool {
    fn holds(predicate: &str, depth: usize) -> bool {
        let inside = |name| predicate.strip_prefix(name)?.strip_suffix(')').filter(|_| depth < 16).map(arguments);
        match (inside("all("), inside("any(")) {
            (Some(all), _) => all.iter().any(|part| holds(part, depth + 1)),
            (_, Some(any)) => any.iter().all(|part| holds(part, depth + 1)),
            _ => matches!(predicate, "test" | "doctest"),
        }
    }
    attribute.strip_prefix("cfg(").and_then(|rest| rest.strip_suffix(')')).is_some_and(|predicate| holds(predicate, 0))
}

/// Whether a `cfg` holds in test builds or outside them, if it tells the two apart.
pub fn holds_in_tests(attribute: &str) -> Option<bool> {
    fn holds(predicate: &str, depth: usize) -> Option<bool> {
        let Some((name, rest)) = predicate.split_once('(').filter(|_| depth < 16) else {
            return (predicate == "test").then_some(true);
        };
        let inner = arguments(rest.strip_suffix(')')?).into_iter().find_map(|part| holds(part, depth + 1))?;
        Some(inner != (name == "not"))
    }
    holds(attribute.strip_prefix("cfg(")?.strip_suffix(')')?, 0)
}

fn arguments(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    };
    list.split(is_separator).filter(|part| !part.is_empty()).collect()
}

/// The attributes that may keep a test from running, or from failing a run.
pub fn skips(attributes: &[String]) -> Vec<String> {
    let skips = |attribute: &&String| match attribute.split(['(', '=']).next() {
        Some("ignore" | "should_panic") => true,
        // These hold in every ordinary run.
        Some("cfg") => !["cfg(test)", "cfg(not(miri))"].contains(&attribute.as_str()),
        Some("cfg_attr") if attribute.starts_with("cfg_attr(miri,") => false,
        Some("cfg_attr") => attribute.contains(",ignore") || attribute.contains(",should_panic"),
        _ => false,
    };
    let without_reason = |attribute: &String| match attribute.split_once(['(', '=']) {
        Some((name @ ("ignore" | "should_panic"), _)) => format!("#[{name}]"),
        _ => excerpt(&format!("#[{attribute}]")),
    };
    attributes.iter().filter(skips).map(without_reason).collect()
}
