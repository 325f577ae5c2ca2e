//! Finds the code that `cfg(test)` swaps for other code, so that the tests never run what users get.

use tree_sitter::Node;

use super::attributes::{AttributedItem, holds_in_tests, is_all_test_code, items};
use super::grammar::GRAMMAR;
use crate::source::expression::names_in;
use crate::source::syntax::{Next, field, first_line, text_of, walk};

pub fn find(text: &str) -> Vec<(usize, String)> {
    let mut found = vec![];
    let Some(tree) = text.contains("cfg").then(|| GRAMMAR.parse(text)).flatten() else { return found };
    if is_all_test_code(tree.root_node(), text) {
        return found;
    }
    let mut test_code = vec![];
    walk(tree.root_node(), |node, ancestors| {
        if test_code.contains(&node) {
            return Next::Skip;
        }
        if !matches!(node.kind(), "source_file" | "declaration_list" | "block") {
            return Next::Descend;
        }
        let all = items(node, text);
        let function = ancestors.iter().rev().find(|outer| outer.kind() == "function_item");
        let for_tests: Vec<_> = all.iter().filter(|item| build_of(item) == Some(true)).collect();
        for item in &all {
            let twin = match (build_of(item), function) {
                (Some(false), Some(function)) if !for_tests.is_empty() => Some(field(*function, "name", text).into()),
                (Some(true), Some(function)) if returns(item.node) => Some(field(*function, "name", text).into()),
                (Some(false), _) => names(item.node, text)
                    .into_iter()
                    .find(|name| for_tests.iter().any(|twin| names(twin.node, text).contains(name))),
                _ if item.attributes.iter().any(|attribute| attribute.starts_with("cfg_attr(test,path=")) => {
                    names(item.node, text).pop()
                }
                _ => None,
            };
            found.extend(twin.map(|name| (first_line(item.node), name)));
            if item.is_test_code() {
                test_code.push(item.node);
            }
        }
        Next::Descend
    });
    found.dedup_by(|a, b| a.1 == b.1);
    found
}

/// `true` for an item of test builds, and `false` for one of all others.
fn build_of(item: &AttributedItem) -> Option<bool> {
    item.attributes.iter().find_map(|attribute| holds_in_tests(attribute))
}

fn returns(statement: Node) -> bool {
    let mut found = false;
    walk(statement, |node, _| {
        found |= node.kind() == "return_expression";
        if matches!(node.kind(), "closure_expression" | "function_item") { Next::Skip } else { Next::Descend }
    });
    found
}

/// The names that an item defines or imports.
fn names(item: Node, text: &str) -> Vec<String> {
    match item.kind() {
        "use_declaration" => {
            let paths = field(item, "argument", text).split(',');
            paths.filter_map(|path| names_in(path).rfind(|name| !name.is_empty()).map(str::to_owned)).collect()
        }
        "impl_item" => {
            let methods = item.child_by_field_name("body").map(|body| items(body, text)).unwrap_or_default();
            let owner = field(item, "type", text);
            methods.iter().map(|method| format!("{owner}::{}", field(method.node, "name", text))).collect()
        }
        _ => item.child_by_field_name("name").map(|name| text_of(name, text).to_owned()).into_iter().collect(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_code_that_a_test_build_replaces_has_a_twin() {
        for (code, twin) in [
            ("#[cfg(test)] fn f() {} #[cfg(not(test))] fn f() {}", Some("f")),
            (
                "#[cfg(not(any(test, feature = \"a\")))] const N: u8 = 1; #[cfg(any(test, x))] const N: u8 = 2;",
                Some("N"),
            ),
            ("impl A { #[cfg(not(test))] fn f() {} #[cfg(test)] fn f() {} }", Some("f")),
            ("#[cfg(not(test))] impl A { fn f() {} } #[cfg(test)] impl A { fn f() {} }", Some("A::f")),
            ("#[cfg(test)] use fake::{g, other as f}; #[cfg(not(test))] fn f() {}", Some("f")),
            ("fn f() -> u8 { #[cfg(test)] return 8; g() }", Some("f")),
            ("fn f() -> u8 { #[cfg(test)] let n = 8; #[cfg(not(test))] let n = g(); n }", Some("f")),
            ("#[cfg_attr(test, path = \"fake.rs\")] mod clock;", Some("clock")),
            ("fn f() {} #[cfg(test)] fn helper() {} #[cfg(test)] mod tests { fn f() {} }", None),
            ("#[cfg(unix)] fn f() {} #[cfg(not(unix))] fn f() {}", None),
            ("#[cfg(not(test))] fn main() {} fn f() { #[cfg(test)] count(); }", None),
            ("#[cfg(all(not(unix), test))] fn f() {} #[cfg(all(unix, test))] fn f() {}", None),
        ] {
            let names: Vec<_> = super::find(code).into_iter().map(|(_, name)| name).collect();
            assert_eq!(names, Vec::from_iter(twin), "{code}");
        }
    }
}
