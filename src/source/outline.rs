//! Finds the tests and their helpers in each language.

use std::collections::HashSet;

use tree_sitter::Node;

use super::file_kinds::{is_named_as_tests, is_test_file};
use super::syntax::{Grammar, Next, excerpt, field, is_string, parts, text_of, walk};
use super::test_outline::{Name, Outline, Test, TestItem};
use super::{rust, skips};
use crate::base::{RepoPath, text};
use crate::verdict::TestSource;

/// The tests of a Rust, Python, JavaScript, TypeScript or Go file, in order.
pub fn tests_in(path: &RepoPath, text: &str) -> Vec<TestItem> {
    // Parsing a large file takes seconds, and most files plainly hold no test.
    if !is_test_file(path) && !["test", "quickcheck", "it(", "it."].iter().any(|sign| text.contains(sign)) {
        return vec![];
    }
    let text = &text::normalised(text);
    let Some(outline) = of(path, text) else { return vec![] };
    outline.tests.iter().filter(|test| !test.is_macro_call).map(|test| outline.item(path, test)).collect()
}

/// The helpers in another file that a test names.
pub fn helpers_for(test: &TestSource, path: &RepoPath, text: &str) -> Vec<String> {
    let in_reach = *path != test.at.path && Grammar::shares_helpers(path, &test.at.path);
    let Some(outline) = in_reach.then(|| of(path, text)).flatten() else { return vec![] };
    let code = std::iter::once(&test.text).chain(&test.helpers);
    outline.helpers_named(code.flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && c != '_')))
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
    outline.tests.sort_by_key(|test| test.code.line);
    Some(outline)
}

impl<'a> Outline<'a> {
    fn add_test(&mut self, name: &str, scope: usize, first: Node, nodes: &[Node], skips: Vec<String>) {
        let code = self.code(scope, first, nodes);
        self.tests.push(Test { name: name.to_owned(), code, skips, expects_failure: false, is_macro_call: false });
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
        let is_test_module = is_named_as_tests(path) && rust::items(root, text).iter().any(rust::Item::is_test);
        let mut bodies = vec![(root, 0, is_test_file(path) || is_test_module || rust::is_all_test_code(root, text))];
        let mut test_macros = vec![];
        while let Some((body, scope, in_tests)) = bodies.pop() {
            self.skip_all_in(scope, skips::in_rust_attributes(&rust::inner_attributes(body, text)));
            for item in rust::items(body, text) {
                let (node, in_tests) = (item.node, in_tests || item.is_test_code());
                let name = field(node, "name", text);
                if node.kind() == "macro_definition" && text_of(node, text).contains("#[test]") {
                    test_macros.push(name);
                }
                match node.kind() {
                    _ if item.is_test() => {
                        self.add_test(name.trim_start_matches("r#"), scope, item.first, &[node], item.skips())
                    }
                    "mod_item" => {
                        let scope =
                            self.open_scope(scope, Some(name.trim_start_matches("r#").to_owned()), item.skips());
                        bodies.extend(node.child_by_field_name("body").map(|body| (body, scope, in_tests)));
                    }
                    "macro_invocation" | "expression_statement" => self.read_rust_macro(&item, scope, &test_macros),
                    // A redefined assertion affects tests wherever it stands.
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

    /// Reads the tests inside a macro such as `proptest!`, where the grammar sees only tokens. A call of one of
    /// `test_macros`, which write tests, is a test itself.
    fn read_rust_macro(&mut self, item: &rust::Item, scope: usize, test_macros: &[&str]) {
        let node = item.node;
        let call = if node.kind() == "macro_invocation" { Some(node) } else { node.child(0) };
        let Some(body) = call.and_then(|call| parts(call).pop()) else { return };
        let tokens: Vec<_> = body.children(&mut body.walk()).skip(1).collect();
        let text = self.text;
        let written = |node: &Node| text_of(*node, text);
        if let Some(name) = call.map(|call| field(call, "macro", text)).filter(|name| test_macros.contains(name)) {
            let name = tokens.iter().find(|token| token.kind() == "identifier").map_or(name, written);
            let (name, code) = (name.to_owned(), self.code(scope, item.first, &[node]));
            return self.tests.push(Test {
                name,
                code,
                skips: item.skips(),
                expects_failure: false,
                is_macro_call: true,
            });
        }
        for item in tokens.split_inclusive(|token| written(token).starts_with(['{', ';'])) {
            let is_mark =
                |pair: &[Node]| written(&pair[0]) == "#" && rust::marks_a_test(&rust::attribute(written(&pair[1])));
            let name = item.windows(2).find(|pair| written(&pair[0]) == "fn").map(|pair| written(&pair[1]));
            if let (Some(start), Some(name)) = (item.windows(2).position(is_mark), name) {
                let attributes = item.windows(2).filter(|pair| written(&pair[0]) == "#");
                let attributes: Vec<_> = attributes.map(|pair| rust::attribute(written(&pair[1]))).collect();
                self.add_test(name, scope, item[start], &item[start..], skips::in_rust_attributes(&attributes));
            }
        }
    }

    fn read_python(&mut self, root: Node, in_tests: bool) {
        let text = self.text;
        // `with_tests` holds the classes so far that have tests to pass on.
        let (mut bodies, mut with_tests) = (vec![(root, 0)], HashSet::new());
        while let Some((body, scope)) = bodies.pop() {
            for whole in parts(body) {
                let node = whole.child_by_field_name("definition").unwrap_or(whole);
                let name = field(node, "name", text);
                let decorators = text.get(whole.start_byte()..node.start_byte()).unwrap_or_default();
                let is_fixture = decorators.contains("@pytest.fixture") || decorators.contains("@fixture");
                let named = |name| if scope == 0 || is_fixture { Name::Free(name) } else { Name::Member(name) };
                self.skip_all_in(scope, skips::in_python_statement(node, text));
                match node.kind() {
                    "function_definition" if name.starts_with("test") && !is_fixture => {
                        self.add_test(name, scope, whole, &[whole], skips::in_decorators(whole, text));
                    }
                    "class_definition" if scope == 0 && in_tests && !is_python_test_class(node, text) => {
                        self.add_helper(&[Name::Free(name)], scope, whole, whole);
                    }
                    "class_definition" => {
                        let parents =
                            field(node, "superclasses", text).split(|c: char| !c.is_alphanumeric() && c != '_');
                        let has_tests = |parent: &str| {
                            parent.contains("Mixin") || parent.ends_with("Tests") || with_tests.contains(parent)
                        };
                        let is_heir = parents.into_iter().any(has_tests);
                        self.heirs.extend(is_heir.then(|| (name, whole.start_position().row + 1)));
                        with_tests.extend((is_heir || has_test_methods(node, text)).then_some(name));
                        let mut marks = skips::in_decorators(whole, text);
                        // A runner collects a class by its name or its parent, unless another class inherits its tests.
                        let is_collected = name.starts_with("Test")
                            || node.child_by_field_name("superclasses").is_some()
                            || skips::is_mixin(name)
                            || text.matches(name).nth(1).is_some();
                        marks.extend((!is_collected).then(|| "its class's name".to_owned()));
                        let scope = self.open_scope(scope, Some(name.to_owned()), marks);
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
        // The stretches of the file that `.only` selects.
        let (mut defined_until, mut selected) = (0, vec![]);
        walk(root, |node, ancestors| {
            while open.pop_if(|(end, _)| *end <= node.start_byte()).is_some() {}
            let scope = open.last().map_or(0, |(_, scope)| *scope);
            if let Some(ScriptCall { title, is_group, expects_failure, is_only, mut skips }) =
                ScriptCall::read(node, text)
            {
                selected.extend(is_only.then(|| node.byte_range()));
                let conditions = ancestors.iter().rev().take(8).filter(|outer| outer.kind() == "if_statement");
                let conditions = conditions.map(|outer| field(*outer, "condition", text));
                skips.extend(conditions.filter(|it| !it.contains("vitest")).map(|it| excerpt(&format!("if {it}"))));
                if is_group {
                    open.push((node.end_byte(), self.open_scope(scope, Some(title), skips)));
                    return Next::Descend;
                }
                let code = self.code(scope, node, &[node]);
                self.tests.push(Test { name: title, code, skips, expects_failure, is_macro_call: false });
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
        for test in self.tests.iter_mut().filter(|_| !selected.is_empty()) {
            let is_selected = selected.iter().any(|bytes| bytes.contains(&test.code.range.start));
            test.skips.extend((!is_selected).then(|| "`.only` on another test".to_owned()));
        }
        self.keep_names_in_their_scopes();
    }

    fn read_go(&mut self, root: Node) {
        let text = self.text;
        self.skip_all_in(0, skips::in_go_file(text));
        for node in parts(root) {
            let name = field(node, "name", text);
            match node.kind() {
                "function_declaration" if is_go_test(name) => self.add_test(name, 0, node, &[node], vec![]),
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
    field(class, "name", text).contains("Test")
        || field(class, "superclasses", text).contains("Test")
        || has_test_methods(class, text)
}

fn has_test_methods(class: Node, text: &str) -> bool {
    let is_test = |whole: &Node| {
        field(whole.child_by_field_name("definition").unwrap_or(*whole), "name", text).starts_with("test")
    };
    class.child_by_field_name("body").is_some_and(|body| parts(body).iter().any(is_test))
}

fn is_go_test(name: &str) -> bool {
    let rest = ["Test", "Example", "Fuzz"].iter().find_map(|prefix| name.strip_prefix(prefix));
    name != "TestMain" && rest.is_some_and(|rest| !rest.starts_with(char::is_lowercase))
}

/// An import such as `{ x } = require("y")` is not a helper, because it changes whenever another test needs another
/// name.
fn is_import(declarator: Node, text: &str) -> bool {
    let value = field(declarator, "value", text);
    value.starts_with("require(") || value.starts_with("await import(")
}

/// `test("title", …)` or `describe("title", …)`, with any modifiers, such as `it.only.each(rows)("title", …)`.
struct ScriptCall {
    title: String,
    is_group: bool,
    expects_failure: bool,
    is_only: bool,
    skips: Vec<String>,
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
        let options =
            arguments.iter().filter(|argument| argument.kind() == "object").flat_map(|options| parts(*options));
        words
            .extend(options.filter(|pair| field(*pair, "value", text) != "false").map(|pair| field(pair, "key", text)));
        let name = text_of(callee, text);
        let skipping = ["skip", "skipIf", "runIf", "todo", "fixme", "fails", "failing"];
        let marks = words.iter().filter(|word| skipping.contains(word)).map(|word| format!("`.{word}`"));
        Some(Self {
            title,
            is_group,
            expects_failure: words.iter().any(|word| matches!(*word, "fails" | "failing")),
            is_only: words.contains(&"only") || name.starts_with('f'),
            skips: marks.chain(name.starts_with('x').then(|| "`.skip`".to_owned())).collect(),
        })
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
