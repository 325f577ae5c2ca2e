//! Finds Rust's tests, their helpers, and the examples in doc comments.

use tree_sitter::Node;

use super::attributes::{AttributedItem, attribute, inner_attributes, is_all_test_code, items, marks_a_test, skips};
use super::grammar::GRAMMAR;
use crate::base::RepoPath;
use crate::source::expression::names_in;
use crate::source::syntax::{Next, field, parts, text_of, walk};
use crate::source::test_outline::{Name, TestItem, TestOutline};
use crate::verdict::{Location, TestSource};

/// Whether `test` or `tests` is a word of the path, as in `src/cart/tests.rs`.
pub fn is_named_as_tests(path: &RepoPath) -> bool {
    path.as_str().split(['/', '_', '.']).any(|word| matches!(word, "test" | "tests"))
}

pub fn read(outline: &mut TestOutline, root: Node, path: &RepoPath, is_test_file: bool) {
    let text = outline.text;
    // The `#[cfg(test)]` of an out-of-line module stands in another file, so its name and its tests must tell.
    let is_test_module = is_named_as_tests(path) && items(root, text).iter().any(AttributedItem::is_test);
    let mut bodies = vec![(root, 0, is_test_file || is_test_module || is_all_test_code(root, text))];
    let mut test_macros = vec![];
    while let Some((body, scope, in_tests)) = bodies.pop() {
        outline.skip_all_in(scope, skips(&inner_attributes(body, text)));
        for item in items(body, text) {
            let (node, in_tests) = (item.node, in_tests || item.is_test_code());
            let name = field(node, "name", text);
            if node.kind() == "macro_definition" && text_of(node, text).contains("#[test]") {
                test_macros.push(name);
            }
            match node.kind() {
                _ if item.is_test() => {
                    outline.add_test(name.trim_start_matches("r#"), scope, item.first, &[node], item.skips());
                }
                "mod_item" => {
                    let scope = outline.open_scope(scope, Some(name.trim_start_matches("r#").to_owned()), item.skips());
                    bodies.extend(node.child_by_field_name("body").map(|body| (body, scope, in_tests)));
                }
                "macro_invocation" | "expression_statement" => read_macro(outline, &item, scope, &test_macros),
                // A redefined assertion affects tests wherever it stands.
                "macro_definition" if is_standard_assertion(name) => {
                    outline.add_helper(&[Name::Free(name)], scope, item.first, node);
                }
                "use_declaration" => walk(node, |clause, _| {
                    let alias = field(clause, "alias", text);
                    if is_standard_assertion(alias) {
                        outline.add_helper(&[Name::Free(alias)], scope, clause, clause);
                    }
                    Next::Descend
                }),
                "impl_item" if in_tests => read_impl(outline, node, scope),
                _ if in_tests && !name.is_empty() => outline.add_helper(&[Name::Free(name)], scope, item.first, node),
                _ => {}
            }
        }
    }
}

fn read_impl(outline: &mut TestOutline, node: Node, scope: usize) {
    let owner = field(node, "type", outline.text).split('<').next().unwrap_or_default();
    if node.child_by_field_name("trait").is_some() {
        return outline.add_helper(&[Name::Free(owner)], scope, node, node);
    }
    for method in node.child_by_field_name("body").map(parts).unwrap_or_default() {
        let name = Name::Member(field(method, "name", outline.text));
        outline.define(&[name], Some(owner), outline.code(scope, method, &[method]));
    }
}

/// Reads the tests inside a macro such as `proptest!`, where the grammar sees only tokens. A call of one of
/// `test_macros`, which write tests, is a test itoutline.
fn read_macro(outline: &mut TestOutline, item: &AttributedItem, scope: usize, test_macros: &[&str]) {
    let node = item.node;
    let call = if node.kind() == "macro_invocation" { Some(node) } else { node.child(0) };
    let Some(body) = call.and_then(|call| parts(call).pop()) else { return };
    let tokens: Vec<_> = body.children(&mut body.walk()).skip(1).collect();
    let text = outline.text;
    let written = |node: &Node| text_of(*node, text);
    if let Some(name) = call.map(|call| field(call, "macro", text)).filter(|name| test_macros.contains(name)) {
        let name = tokens.iter().find(|token| token.kind() == "identifier").map_or(name, written);
        outline.add_test(name, scope, item.first, &[node], item.skips()).is_macro_call = true;
        return;
    }
    for item in tokens.split_inclusive(|token| written(token).starts_with(['{', ';'])) {
        let is_mark = |pair: &[Node]| written(&pair[0]) == "#" && marks_a_test(&attribute(written(&pair[1])));
        let name = item.windows(2).find(|pair| written(&pair[0]) == "fn").map(|pair| written(&pair[1]));
        if let (Some(start), Some(name)) = (item.windows(2).position(is_mark), name) {
            let attributes = item.windows(2).filter(|pair| written(&pair[0]) == "#");
            let attributes: Vec<_> = attributes.map(|pair| attribute(written(&pair[1]))).collect();
            outline.add_test(name, scope, item[start], &item[start..], skips(&attributes));
        }
    }
}

fn is_standard_assertion(name: &str) -> bool {
    matches!(name.trim_start_matches("debug_"), "assert" | "assert_eq" | "assert_ne" | "panic" | "matches")
}

/// The standard assertion macros that the file defines anew.
pub fn redefined_assertions(text: &str) -> Vec<&str> {
    let mut names = Vec::new();
    if let Some(tree) = text.contains("macro_rules").then(|| GRAMMAR.parse(text)).flatten() {
        walk(tree.root_node(), |node, _| {
            if node.kind() == "macro_definition" {
                names.push(field(node, "name", text));
            }
            Next::Descend
        });
    }
    names.retain(|name| is_standard_assertion(name));
    names
}

/// The examples that run and assert something. Each is wrapped in a function, as rustdoc does it.
pub fn doc_examples(path: &RepoPath, text: &str) -> Vec<TestItem> {
    let (mut examples, mut named) = (Vec::<TestItem>::new(), 0);
    // The line on which the open fence starts, whether cargo runs it, and its code so far.
    let mut open: Option<(usize, bool, String)> = None;
    for (index, line) in text.lines().map(str::trim).enumerate() {
        let Some(said) = line.strip_prefix("///").or_else(|| line.strip_prefix("//!")).map(str::trim) else {
            if !line.is_empty() && !line.starts_with(['#', '/']) {
                for example in &mut examples[named..] {
                    example.name = item_name(line).to_owned();
                }
                named = examples.len();
                open = None;
            }
            continue;
        };
        match (said.strip_prefix("```"), open.take()) {
            (Some(tags), None) => {
                let runs = |tag: &str| ["", "rust", "should_panic"].contains(&tag) || tag.starts_with("edition");
                open = Some((index + 1, tags.split([',', ' ', '`']).all(runs), String::new()));
            }
            (Some(_), Some((start, true, code))) if code.contains("assert") => {
                let at = Location { path: path.clone(), line: start };
                let source = TestSource { at, text: format!("fn example() {{\n{code}}}"), helpers: vec![] };
                examples.push(TestItem::plain(path.file_name(), source));
                if line.starts_with("//!") {
                    named = examples.len();
                }
            }
            (None, Some((start, runs, code))) => {
                open = Some((start, runs, code + "    " + said.strip_prefix("# ").unwrap_or(said) + "\n"));
            }
            _ => {}
        }
    }
    examples
}

fn item_name(line: &str) -> &str {
    let keywords = "pub crate super const async unsafe extern fn struct enum trait type mod static impl macro_rules";
    names_in(line).find(|word| !word.is_empty() && !keywords.split(' ').any(|keyword| keyword == *word)).unwrap_or(line)
}
