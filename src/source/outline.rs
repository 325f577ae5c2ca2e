//! Finds the tests and their helpers in each language.

use tree_sitter::Node;

use super::helpers::{Code, Name, Outline};
use super::is_test_file;
use super::rust;
use super::syntax::{Grammar, Next, field, is_string, parts, text_of, walk};
use crate::base::RepoPath;

pub struct Test<'a> {
    pub name: String,
    pub line: usize,
    pub code: Code<'a>,
    pub expects_failure: bool,
}

pub fn of<'a>(path: &RepoPath, text: &'a str) -> Option<Outline<'a>> {
    let grammar = Grammar::of(path)?;
    let tree = grammar.parse(text)?;
    let (root, mut outline) = (tree.root_node(), Outline::new(text));
    match grammar {
        Grammar::Rust => outline.read_rust(root, path),
        Grammar::Python => outline.read_python(root, is_test_file(path)),
        Grammar::TypeScript | Grammar::Tsx => outline.read_script(root, is_test_file(path)),
        Grammar::Go if path.file_name().ends_with("_test.go") => outline.read_go(root),
        Grammar::Go => {}
    }
    outline.tests.sort_by_key(|test| test.line);
    Some(outline)
}

impl<'a> Outline<'a> {
    fn add_test(&mut self, name: &str, scope: usize, first: Node, nodes: &[Node], expects_failure: bool) {
        let (line, code) = (first.start_position().row + 1, self.code(scope, first, nodes));
        self.tests.push(Test { name: name.to_owned(), line, code, expects_failure });
    }

    fn add_helper(&mut self, names: &[Name<'a>], scope: usize, first: Node, node: Node) {
        self.define(names, None, self.code(scope, first, &[node]));
    }

    /// The identifiers in a pattern such as `a, b` or `{ a, b }`.
    fn bound_by(&self, pattern: Option<Node>) -> Vec<Name<'a>> {
        let mut names = vec![];
        if let Some(pattern) = pattern {
            walk(pattern, |node, _| {
                if matches!(node.kind(), "identifier" | "shorthand_property_identifier_pattern") {
                    names.push(Name::Free(text_of(node, self.text)));
                }
                if matches!(node.kind(), "attribute" | "subscript") { Next::Skip } else { Next::Descend }
            });
        }
        names
    }

    fn read_rust(&mut self, root: Node, path: &RepoPath) {
        let text = self.text;
        // The `#[cfg(test)]` of an out-of-line module stands in another file, so its name and its tests must tell.
        let is_test_module = path.as_str().split(['/', '_', '.']).any(|word| matches!(word, "test" | "tests"))
            && rust::items(root, text).iter().any(rust::Item::is_test);
        let mut bodies = vec![(root, 0, is_test_file(path) || is_test_module || rust::is_all_test_code(root, text))];
        while let Some((body, scope, in_tests)) = bodies.pop() {
            for item in rust::items(body, text) {
                let (node, in_tests) = (item.node, in_tests || item.is_test_code());
                let name = field(node, "name", text);
                match node.kind() {
                    _ if item.is_test() => {
                        self.add_test(name.trim_start_matches("r#"), scope, item.first, &[node], false)
                    }
                    "mod_item" => {
                        let scope = self.open_scope(scope, Some(name.trim_start_matches("r#").to_owned()));
                        bodies.extend(node.child_by_field_name("body").map(|body| (body, scope, in_tests)));
                    }
                    "macro_invocation" | "expression_statement" => self.read_rust_macro(node, scope),
                    // A shadowed assertion disarms tests wherever it stands.
                    "macro_definition" if is_standard_assertion(name) => {
                        self.add_helper(&[Name::Free(name)], scope, item.first, node);
                    }
                    "use_declaration" => walk(node, |clause, _| {
                        let alias = field(clause, "alias", text);
                        if is_standard_assertion(alias) {
                            self.add_helper(&[Name::Free(alias)], scope, clause, clause);
                        }
                        Next::Descend
                    }),
                    "impl_item" if in_tests => self.read_rust_impl(node, scope),
                    _ if in_tests && !name.is_empty() => self.add_helper(&[Name::Free(name)], scope, item.first, node),
                    _ => {}
                }
            }
        }
    }

    fn read_rust_impl(&mut self, node: Node, scope: usize) {
        let owner = field(node, "type", self.text).split('<').next().unwrap_or_default();
        if node.child_by_field_name("trait").is_some() {
            return self.add_helper(&[Name::Free(owner)], scope, node, node);
        }
        for method in node.child_by_field_name("body").map(parts).unwrap_or_default() {
            let name = Name::Member(field(method, "name", self.text));
            self.define(&[name], Some(owner), self.code(scope, method, &[method]));
        }
    }

    /// Tests written inside a macro such as `proptest!`, where the grammar sees only tokens.
    fn read_rust_macro(&mut self, node: Node, scope: usize) {
        let call = if node.kind() == "macro_invocation" { Some(node) } else { node.child(0) };
        let Some(body) = call.and_then(|call| parts(call).pop()) else { return };
        let tokens: Vec<_> = body.children(&mut body.walk()).skip(1).collect();
        let text = self.text;
        let written = |node: &Node| text_of(*node, text);
        for item in tokens.split_inclusive(|token| written(token).starts_with(['{', ';'])) {
            let is_mark =
                |pair: &[Node]| written(&pair[0]) == "#" && rust::marks_a_test(&rust::attribute(written(&pair[1])));
            let name = item.windows(2).find(|pair| written(&pair[0]) == "fn").map(|pair| written(&pair[1]));
            if let (Some(start), Some(name)) = (item.windows(2).position(is_mark), name) {
                self.add_test(name, scope, item[start], &item[start..], false);
            }
        }
    }

    fn read_python(&mut self, root: Node, in_tests: bool) {
        let text = self.text;
        let mut bodies = vec![(root, 0)];
        while let Some((body, scope)) = bodies.pop() {
            for whole in parts(body) {
                let node = whole.child_by_field_name("definition").unwrap_or(whole);
                let name = field(node, "name", text);
                let decorators = text.get(whole.start_byte()..node.start_byte()).unwrap_or_default();
                let is_fixture = decorators.contains("@pytest.fixture") || decorators.contains("@fixture");
                let named = |name| if scope == 0 || is_fixture { Name::Free(name) } else { Name::Member(name) };
                match node.kind() {
                    "function_definition" if name.starts_with("test") && !is_fixture => {
                        self.add_test(name, scope, whole, &[whole], false);
                    }
                    "class_definition" if scope == 0 && in_tests && !is_python_test_class(node, text) => {
                        self.add_helper(&[Name::Free(name)], scope, whole, whole);
                    }
                    "class_definition" => {
                        let scope = self.open_scope(scope, Some(name.to_owned()));
                        bodies.extend(node.child_by_field_name("body").map(|body| (body, scope)));
                    }
                    "function_definition" if in_tests => self.add_helper(&[named(name)], scope, whole, whole),
                    "expression_statement" if in_tests => {
                        let assignment = node.child(0).filter(|child| child.kind().ends_with("assignment"));
                        let mut names = self.bound_by(assignment.and_then(|child| child.child_by_field_name("left")));
                        for name in &mut names {
                            if let Name::Free(word) = *name {
                                *name = named(word);
                            }
                        }
                        self.add_helper(&names, scope, whole, whole);
                    }
                    "if_statement" | "elif_clause" | "else_clause" | "try_statement" | "with_statement" | "block" => {
                        bodies.push((node, scope));
                    }
                    _ => {}
                }
            }
        }
    }

    fn read_script(&mut self, root: Node, in_tests: bool) {
        let text = self.text;
        // The `describe` calls around the current node: where each ends, and its scope.
        let mut open: Vec<(usize, usize)> = vec![];
        let mut defined_until = 0;
        walk(root, |node, _| {
            while open.pop_if(|(end, _)| *end <= node.start_byte()).is_some() {}
            let scope = open.last().map_or(0, |(_, scope)| *scope);
            if let Some(call) = ScriptCall::read(node, text) {
                if call.is_group {
                    open.push((node.end_byte(), self.open_scope(scope, Some(call.title))));
                    return Next::Descend;
                }
                self.add_test(&call.title, scope, node, &[node], call.expects_failure);
                return Next::Skip;
            }
            if (in_tests || scope != 0) && node.start_byte() >= defined_until {
                let names = match node.kind() {
                    "function_declaration" | "generator_function_declaration" | "class_declaration" => {
                        vec![Name::Free(field(node, "name", text))]
                    }
                    "lexical_declaration" | "variable_declaration" => {
                        let own = parts(node).into_iter().filter(|part| !is_import(*part, text));
                        own.flat_map(|part| self.bound_by(part.child_by_field_name("name"))).collect()
                    }
                    _ => vec![],
                };
                if !names.is_empty() {
                    defined_until = node.end_byte();
                    self.add_helper(&names, scope, node, node);
                }
            }
            Next::Descend
        });
        self.keep_names_in_their_scopes();
    }

    fn read_go(&mut self, root: Node) {
        let text = self.text;
        for node in parts(root) {
            let name = field(node, "name", text);
            match node.kind() {
                "function_declaration" if is_go_test(name) => self.add_test(name, 0, node, &[node], false),
                "function_declaration" => self.add_helper(&[Name::Free(name)], 0, node, node),
                "method_declaration" => {
                    // Interfaces call methods that the test never names, so they all come with their type.
                    let receiver = field(node, "receiver", text).split('[').next().unwrap_or_default();
                    let owner = receiver.rsplit([' ', '*', '(']).next().unwrap_or_default().trim_end_matches(')');
                    self.add_helper(&[Name::Free(owner)], 0, node, node);
                }
                "const_declaration" | "var_declaration" | "type_declaration" => walk(node, |spec, _| {
                    if !matches!(spec.kind(), "const_spec" | "var_spec" | "type_spec" | "type_alias") {
                        return Next::Descend;
                    }
                    let mut cursor = spec.walk();
                    let names = spec.children_by_field_name("name", &mut cursor);
                    let names: Vec<_> = names.map(|name| Name::Free(text_of(name, text))).collect();
                    self.add_helper(&names, 0, spec, spec);
                    Next::Skip
                }),
                _ => {}
            }
        }
    }
}

pub fn is_standard_assertion(name: &str) -> bool {
    matches!(name.trim_start_matches("debug_"), "assert" | "assert_eq" | "assert_ne" | "panic" | "matches")
}

/// A class that holds tests or lends them methods, as opposed to a fake that tests use.
fn is_python_test_class(class: Node, text: &str) -> bool {
    let is_test = |whole: &Node| {
        field(whole.child_by_field_name("definition").unwrap_or(*whole), "name", text).starts_with("test")
    };
    field(class, "name", text).contains("Test")
        || field(class, "superclasses", text).contains("Test")
        || class.child_by_field_name("body").is_some_and(|body| parts(body).iter().any(is_test))
}

fn is_go_test(name: &str) -> bool {
    let rest = ["Test", "Example", "Fuzz"].iter().find_map(|prefix| name.strip_prefix(prefix));
    name != "TestMain" && rest.is_some_and(|rest| !rest.starts_with(char::is_lowercase))
}

/// `x = require("y")` grows whenever another test needs another name.
fn is_import(declarator: Node, text: &str) -> bool {
    let value = field(declarator, "value", text);
    value.starts_with("require(") || value.starts_with("await import(")
}

/// `test("title", …)` or `describe("title", …)`, with any modifiers, such as `it.only.each(rows)("title", …)`.
struct ScriptCall {
    title: String,
    is_group: bool,
    expects_failure: bool,
}

impl ScriptCall {
    fn read(node: Node, text: &str) -> Option<Self> {
        if node.kind() != "call_expression" {
            return None;
        }
        let (mut callee, mut words) = (node.child_by_field_name("function")?, vec![]);
        for _ in 0..8 {
            callee = match callee.kind() {
                "call_expression" => callee.child_by_field_name("function")?,
                "member_expression" => {
                    words.push(field(callee, "property", text));
                    callee.child_by_field_name("object")?
                }
                _ => break,
            };
        }
        let is_group = match text_of(callee, text) {
            "describe" | "suite" | "context" | "fdescribe" | "xdescribe" => true,
            "test" | "it" | "fit" | "xit" | "xtest" => words.contains(&"describe"),
            _ => return None,
        };
        let arguments = parts(node.child_by_field_name("arguments").filter(|list| list.kind() == "arguments")?);
        let first = *arguments.first()?;
        let title = match first.kind() {
            _ if is_string(first) => unquoted(text_of(first, text)),
            "identifier" | "member_expression" if arguments.len() > 1 => {
                text_of(first, text).trim_end_matches(".name").to_owned()
            }
            _ => return None,
        };
        let has_option = |options: &Node| {
            let is_set = |pair: &Node| field(*pair, "key", text) == "fails" && field(*pair, "value", text) != "false";
            options.kind() == "object" && parts(*options).iter().any(is_set)
        };
        let expects_failure =
            words.iter().any(|word| matches!(*word, "fails" | "failing")) || arguments.iter().any(has_option);
        Some(Self { title, is_group, expects_failure })
    }
}

fn unquoted(literal: &str) -> String {
    let mut characters = literal.get(1..literal.len().saturating_sub(1)).unwrap_or_default().chars();
    let mut title = String::new();
    while let Some(character) = characters.next() {
        title.extend(match character {
            '\\' => characters.next().and_then(|escaped| match escaped {
                'n' => Some('\n'),
                't' => Some('\t'),
                'u' => u32::from_str_radix(&characters.by_ref().take(4).collect::<String>(), 16)
                    .ok()
                    .and_then(char::from_u32),
                other => Some(other),
            }),
            other => Some(other),
        });
    }
    title
}
