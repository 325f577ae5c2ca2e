//! JavaScript and TypeScript.

use std::ops::Range;

use tree_sitter::Node;

use super::{
    Language, LinterFile, Linters, NotMutated, Replacement, Spelling, StandIn, SuppressionForm, TestStyle, folders,
    is_under, stem, with_double_quotes,
};
use crate::base::RepoPath;
use crate::source::construct::Construct;
use crate::source::expression::{has_word, is_idle};
use crate::source::syntax::{Grammar, Next, SyntaxNode, excerpt, field, parts, text_of, walk};
use crate::source::test_outline::{Name, TestOutline};
use crate::source::tokens::TokenList;

pub struct Script {
    extensions: &'static [&'static str],
    grammar: &'static Grammar,
}

pub static TYPESCRIPT: Script = Script {
    extensions: &["ts", "mts", "cts"],
    grammar: &Grammar { parser: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), kinds },
};
/// Also reads JavaScript, which may hold JSX whatever its file is called.
pub static TSX: Script = Script {
    extensions: &["tsx", "js", "jsx", "mjs", "cjs"],
    grammar: &Grammar { parser: || tree_sitter_typescript::LANGUAGE_TSX.into(), kinds },
};

fn kinds(construct: Construct) -> &'static [&'static str] {
    use Construct::*;
    match construct {
        Comment => &["comment", "html_comment"],
        Text => &["string", "template_string", "regex", "jsx_text"],
        UnquotedText => &["regex", "jsx_text"],
        Interpolation => &["template_substitution"],
        Number => &["number"],
        Boolean => &["true", "false"],
        Function => &["function_declaration", "function_expression", "arrow_function", "method_definition"],
        FunctionDeclaration => &["function_declaration", "generator_function_declaration"],
        FunctionHolder => &["variable_declarator", "pair"],
        Container => &[
            "class_declaration",
            "abstract_class_declaration",
            "interface_declaration",
            "enum_declaration",
            "internal_module",
            "type_alias_declaration",
        ],
        Members => &["class_body"],
        Binding => &["variable_declarator"],
        Variable => &["identifier"],
        Decorator => &["decorator"],
        Block => &["statement_block"],
        Statements => &["program", "switch_case", "switch_default"],
        NotAStatement => &["hash_bang_line"],
        Body => &["statement_block", "class_body", "switch_body"],
        Wrapper => &["expression_statement", "await_expression"],
        If => &["if_statement"],
        Handler => &["try_statement"],
        Case => &["switch_case", "switch_default"],
        Labelled => &["switch_case"],
        Loop => &["for_statement", "for_in_statement", "while_statement", "do_statement"],
        ForEach => &["for_in_statement"],
        Return => &["return_statement"],
        Continue => &["continue_statement"],
        Throw => &["throw_statement"],
        Parentheses => &["parenthesized_expression"],
        OptionalGroup => &["parenthesized_expression", "formal_parameters", "required_parameter"],
        Unary => &["unary_expression"],
        Binary => &["binary_expression"],
        CompoundAssignment => &["augmented_assignment_expression"],
        Call => &["call_expression", "new_expression"],
        Postfix => &["call_expression", "member_expression", "subscript_expression", "non_null_expression"],
        Unreplaceable => &["class", "spread_element", "else_clause"],
        _ => &[],
    }
}

const LINTERS: Linters = Linters {
    suppressions: &[
        SuppressionForm {
            // A test of types says so with this mark.
            usual_in_tests: &["@ts-expect-error"],
            ..SuppressionForm::comment("tsc", r"(?://|/\*)[ \t/*]*(?P<mark>@ts-(?:ignore|expect-error))")
        },
        SuppressionForm::comment("tsc for a file", r"(?://|/\*)[ \t/*]*(?P<mark>@ts-nocheck)"),
        SuppressionForm::comment(
            "eslint",
            r"(?://|/\*)\s*(?P<mark>(?:es|ox)lint-disable(?:-next)?-line)(?:[ \t]+(?P<rules>[@\w][@\w/-]*(?:\s*,\s*[@\w/-]+)*))?",
        ),
        SuppressionForm::comment(
            "eslint for a file",
            r"(?m)(?://|/\*)\s*(?P<mark>(?:es|ox)lint-disable)(?:[ \t]+(?P<rules>[@\w][@\w/-]*(?:\s*,\s*[@\w/-]+)*)|[\s*]|$)",
        ),
        SuppressionForm::comment(
            "eslint for a file",
            r#"/\*\s*(?P<mark>eslint) (?P<rules>[@\w/-]+):\s*["']?(?:off|0)"#,
        ),
        SuppressionForm::comment("biome", r"(?://|/\*)\s*(?P<mark>biome-ignore[\w-]*) (?P<rules>lint[\w/]*)"),
        SuppressionForm::comment("deno", r"//\s*(?P<mark>deno-lint-ignore[\w-]*)(?P<rules>(?: \w[\w-]*)*)"),
        SuppressionForm::comment(
            "coverage",
            r"(?://|/\*)\s*(?P<mark>(?:istanbul|c8|v8) ignore) (?:next|start|if|else|file)",
        ),
    ],
    files: &[
        LinterFile::new("eslint", &["eslint.config.*", ".eslintrc*"], &[]).needed(),
        LinterFile::new("eslint", &["package.json"], &["eslintConfig"]).needed(),
        LinterFile::new("eslint", &[".eslintignore"], &[]),
        LinterFile {
            programs: &["eslint", "oxlint", "biome", "xo", "standard", "tsc", "vue-tsc"],
            ..LinterFile::new("its scripts", &["package.json"], &["scripts"]).needed()
        },
        LinterFile::new("prettier", &[".prettierignore"], &[]),
        LinterFile::new("oxlint", &[".oxlintrc.json"], &[]),
        LinterFile::new("biome", &["biome.json*"], &[]).needed(),
        LinterFile::new("tsc", &["tsconfig*.json", "jsconfig.json"], &[]).needed(),
    ],
};

impl Language for Script {
    fn name(&self) -> &'static str {
        "JavaScript"
    }

    fn extensions(&self) -> &'static [&'static str] {
        self.extensions
    }

    fn grammar(&self) -> &'static Grammar {
        self.grammar
    }

    fn linters(&self) -> &'static Linters {
        &LINTERS
    }

    fn literal_settings(&self, text: &str) -> Vec<(Vec<String>, String)> {
        let mut settings = vec![];
        let Some(tree) = self.grammar().parse(text) else { return settings };
        self.grammar().walk(tree.root_node(), text, |at| {
            let key_of = |outer: SyntaxNode| match outer.kind() {
                "pair" => Some(outer.code_of("key").trim_matches(['"', '\'']).to_owned()),
                "call_expression" if outer.code_of("function") == "globalIgnores" => Some("ignores".to_owned()),
                _ => None,
            };
            let is_preset = at.kind() == "member_expression" && at.code().contains(".configs.");
            let value = match at.kind() {
                _ if at.is_field("key") => return Next::Skip,
                _ if is_preset => {
                    settings.push((vec!["extends".to_owned()], at.code().to_owned()));
                    return Next::Skip;
                }
                "string" | "template_string" => unquoted(at.code()),
                "number" | "true" | "false" => at.code().to_owned(),
                _ => return Next::Descend,
            };
            let mut keys: Vec<_> = at.around().filter_map(key_of).collect();
            keys.reverse();
            settings.push((keys, value));
            Next::Skip
        });
        settings
    }

    fn spelling(&self) -> &'static Spelling {
        &Spelling {
            function: "function",
            true_value: "true",
            false_value: "false",
            not: "!",
            empty: Some("undefined"),
            debugging_aid: None,
            has_braces: true,
            is_compiled: false,
        }
    }

    fn test_style(&self) -> &'static TestStyle {
        &TestStyle {
            signs: &["test", "it(", "it."],
            inline_sign: Some("import.meta.vitest"),
            questions: &["env.VITEST", "env.JEST_WORKER_ID", "NODE_ENV===\"test\"", "NODE_ENV!==\"test\""],
            has_titles: true,
            has_matchers: true,
            ..TestStyle::USUAL
        }
    }

    /// Formatters choose the quotes, and wrap the text of JSX.
    fn respelled(&self, kind: &str, written: &str) -> String {
        match kind {
            "jsx_text" => written.split_whitespace().collect::<Vec<_>>().join(" "),
            "string" => with_double_quotes(written),
            _ => written.to_owned(),
        }
    }

    fn names_an_import(&self, string: SyntaxNode) -> bool {
        match string.parent_kind() {
            "import_statement" | "import_require_clause" => true,
            "export_statement" => string.is_field("source"),
            "arguments" => {
                string.grandparent().is_some_and(|call| matches!(call.code_of("function"), "require" | "import"))
            }
            _ => false,
        }
    }

    fn conditional<'a>(&self, at: SyntaxNode<'a>) -> Option<(Node<'a>, Node<'a>)> {
        if at.kind() == "ternary_expression" { at.child("condition").zip(at.child("consequence")) } else { None }
    }

    fn entry<'a>(&self, at: SyntaxNode<'a>) -> Option<(Node<'a>, Node<'a>)> {
        if at.kind() == "pair" { at.child("key").zip(at.child("value")) } else { None }
    }

    fn is_test_file(&self, path: &RepoPath) -> bool {
        [".test", ".spec", "_test", ".test-d", ".e2e-spec", ".cy"].iter().any(|end| stem(path).ends_with(end))
            || matches!(stem(path), "test" | "setupTests")
            || is_under(path, &["tests", "test", "__tests__", "__mocks__", "e2e"])
    }

    fn read_tests(&self, outline: &mut TestOutline, root: Node, path: &RepoPath) {
        let (text, in_tests) = (outline.text, self.is_test_file(path));
        // The `describe` calls around the current node: where each ends, and its scope.
        let mut open: Vec<(usize, usize)> = vec![];
        // The stretches of the file that `.only` selects.
        let (mut defined_until, mut selected) = (0, vec![]);
        walk(root, |node, ancestors| {
            while open.pop_if(|(end, _)| *end <= node.start_byte()).is_some() {}
            let scope = open.last().map_or(0, |(_, scope)| *scope);
            if let Some(TestCall { title, is_group, expects_failure, is_only, mut skips }) = TestCall::read(node, text)
            {
                if is_only {
                    selected.push(node.byte_range());
                }
                let conditions = ancestors.iter().rev().take(8).filter(|outer| outer.kind() == "if_statement");
                let conditions = conditions.map(|outer| field(*outer, "condition", text));
                skips.extend(conditions.filter(|it| !it.contains("vitest")).map(|it| excerpt(&format!("if {it}"))));
                if is_group {
                    open.push((node.end_byte(), outline.open_scope(scope, Some(title), skips)));
                    return Next::Descend;
                }
                outline.add_test(&title, scope, node, &[node], skips).expects_failure = expects_failure;
                return Next::Skip;
            }
            if (in_tests || scope != 0) && node.start_byte() >= defined_until {
                let names = match node.kind() {
                    "function_declaration" | "generator_function_declaration" | "class_declaration" => {
                        vec![field(node, "name", text)]
                    }
                    "lexical_declaration" | "variable_declaration" => {
                        let own = parts(node).into_iter().filter(|part| !only_imports(*part, text));
                        own.flat_map(|part| bound_by(part.child_by_field_name("name"), text)).collect()
                    }
                    _ => vec![],
                };
                if !names.is_empty() {
                    defined_until = node.end_byte();
                    outline.add_helper(&names.into_iter().map(Name::Free).collect::<Vec<_>>(), scope, node, node);
                }
            }
            Next::Descend
        });
        for test in &mut outline.tests {
            if !selected.is_empty() && !selected.iter().any(|bytes| bytes.contains(&test.code.range.start)) {
                test.skips.push("`.only` on another test".to_owned());
            }
        }
        outline.keep_names_in_their_scopes();
    }

    fn test_code(&self, at: SyntaxNode) -> Vec<Range<usize>> {
        if at.kind() != "if_statement" || at.code_of("condition") != "(import.meta.vitest)" {
            return vec![];
        }
        at.child("consequence").iter().map(Node::byte_range).collect()
    }

    fn groups_tests(&self, function: SyntaxNode) -> bool {
        function.grandparent().and_then(|call| TestCall::read(call.node, call.text)).is_some_and(|call| call.is_group)
    }

    fn is_passed_over(&self, path: &RepoPath) -> bool {
        !has_word(stem(path), "test spec cy") && !folders(path).any(|folder| matches!(folder, "__tests__" | "test"))
    }

    fn lacks_a_body(&self, test: &str) -> bool {
        let Some(tree) = self.grammar().parse(test) else { return false };
        let call = tree.root_node().named_child(0).and_then(|statement| statement.named_child(0));
        let call = call.filter(|call| TestCall::read(*call, test).is_some());
        let arguments = call.and_then(|call| call.child_by_field_name("arguments")).map(parts);
        arguments.is_some_and(|all| all.iter().skip(1).all(|argument| matches!(argument.kind(), "object" | "number")))
    }

    /// Testing Library's queries.
    fn is_demanding_call(&self, name: &str, _: bool) -> bool {
        name.starts_with("getBy") || name.starts_with("findBy")
    }

    fn swallows(&self, at: SyntaxNode, byte: usize, list: &TokenList) -> bool {
        match at.kind() {
            "try_statement" if at.field_holds("body", byte) => {
                at.child("handler").is_some_and(|handler| is_idle(list.of(handler)))
            }
            "call_expression" if at.field_holds("function", byte) => {
                at.code_of("function").ends_with(".catch") && is_idle(list.field(at.node, &["arguments"]))
            }
            _ => false,
        }
    }

    fn is_import(&self, at: SyntaxNode) -> bool {
        match at.kind() {
            "import_statement" => true,
            "export_statement" => at.child("declaration").is_none() && at.child("value").is_none(),
            "lexical_declaration" | "variable_declaration" => parts(at.node).iter().all(|declarator| {
                declarator
                    .child_by_field_name("value")
                    .is_some_and(|value| field(value, "function", at.text) == "require")
            }),
            _ => false,
        }
    }

    fn left_out(&self, at: SyntaxNode) -> Option<NotMutated> {
        let is_declaration = match at.kind() {
            "interface_declaration" | "type_alias_declaration" | "enum_declaration" | "ambient_declaration" => true,
            "decorator" | "function_signature" | "method_signature" | "abstract_method_signature" => true,
            "lexical_declaration" | "variable_declaration" => {
                !at.parent_kind().starts_with("for")
                    && parts(at.node).iter().all(|it| it.child_by_field_name("value").is_none())
            }
            "export_statement" => return self.left_out(SyntaxNode { node: at.child("declaration")?, ..at }),
            // A directive, such as `"use strict"`.
            "expression_statement" => at.node.named_child(0).is_some_and(|only| only.kind() == "string"),
            _ => false,
        };
        is_declaration.then_some(NotMutated::Declaration)
    }

    fn is_fixed(&self, at: SyntaxNode) -> Option<bool> {
        match (at.parent_kind(), at.kind()) {
            (_, "type_annotation" | "type_arguments" | "type_parameters" | "literal_type" | "array_type") => Some(true),
            ("jsx_attribute", "string") | ("call_expression", "template_string") => Some(true),
            ("pair" | "pair_pattern", _) => Some(at.is_field("key")),
            _ => None,
        }
    }

    fn is_removable(&self, statement: SyntaxNode, inner: Node) -> bool {
        match statement.kind() {
            "for_in_statement" | "throw_statement" | "continue_statement" => true,
            // The last `break` of a switch changes nothing.
            "break_statement" => {
                let case = statement.outward().take(3).find(|it| it.is(Construct::Case));
                case.is_none_or(|case| case.node.next_named_sibling().is_some())
            }
            "expression_statement" => field(inner, "function", statement.text) != "super",
            _ => false,
        }
    }

    /// A `for` without a condition has an empty statement in its place.
    fn can_force(&self, condition: SyntaxNode) -> bool {
        !condition.kind().ends_with("_statement")
    }

    fn is_bare_body(&self, at: SyntaxNode) -> bool {
        at.is_field("consequence") || at.is_field("body") || at.parent_kind() == "else_clause"
    }

    fn takes_a_probe(&self, statement: Node) -> bool {
        !statement.child_by_field_name("declaration").unwrap_or(statement).kind().contains("class_")
    }

    fn is_empty_value(&self, code: &str) -> bool {
        matches!(code, "null" | "undefined" | "self")
    }

    fn other_text(&self, at: SyntaxNode, usual: Replacement) -> Option<Replacement> {
        (!self.names_an_import(at)).then_some(usual)
    }

    fn stand_in(&self, at: SyntaxNode) -> Option<StandIn> {
        if at.kind() == "shorthand_property_identifier" {
            let spelled_out = Replacement::of(at.node, format!("{}: undefined", at.code()));
            return Some(StandIn::Always(spelled_out.within(at.around().find(|it| it.kind() == "object")?.node)));
        }
        let is_value = match at.parent_kind() {
            "variable_declarator" | "pair" => at.is_field("value"),
            "assignment_expression" => at.is_field("right"),
            "arrow_function" => at.is_field("body"),
            "ternary_expression" | "jsx_expression" | "arguments" | "array" => true,
            _ => false,
        };
        is_value.then_some(StandIn::Empty)
    }
}

/// The names in a pattern such as `{ a, b }`.
fn bound_by<'a>(pattern: Option<Node>, text: &'a str) -> Vec<&'a str> {
    let mut names = vec![];
    if let Some(pattern) = pattern {
        walk(pattern, |node, _| {
            if matches!(node.kind(), "identifier" | "shorthand_property_identifier_pattern") {
                names.push(text_of(node, text));
            }
            Next::Descend
        });
    }
    names
}

/// An import such as `{ x } = require("y")` is not a helper, because it changes whenever another test needs another
/// name.
fn only_imports(declarator: Node, text: &str) -> bool {
    let value = field(declarator, "value", text);
    value.starts_with("require(") || value.starts_with("await import(")
}

/// `test("title", …)` or `describe("title", …)`, with any modifiers, such as `it.only.each(rows)("title", …)`.
struct TestCall {
    title: String,
    is_group: bool,
    expects_failure: bool,
    is_only: bool,
    skips: Vec<String>,
}

impl TestCall {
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
            "string" | "template_string" | "regex" => unquoted(text_of(first, text)),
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
        let mut skips: Vec<_> =
            words.iter().filter(|word| skipping.contains(word)).map(|word| format!("`.{word}`")).collect();
        if name.starts_with('x') {
            skips.push("`.skip`".to_owned());
        }
        Some(Self {
            title,
            is_group,
            expects_failure: words.iter().any(|word| matches!(*word, "fails" | "failing")),
            is_only: words.contains(&"only") || name.starts_with('f'),
            skips,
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
