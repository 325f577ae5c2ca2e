//! Go.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::replacement::only_placeholders;
use super::{
    Callers, Language, LinterFile, Linters, NotMutated, Replacement, Spelling, SuppressionForm, TestStyle, is_under,
    stem, without_separators,
};
use crate::base::RepoPath;
use crate::base::text::regex;
use crate::source::construct::Construct;
use crate::source::syntax::{Grammar, Next, SyntaxNode, excerpt, field, parts, text_of, walk};
use crate::source::test_outline::{Name, TestOutline};
use crate::source::tokens::{Token, TokenKind};

pub struct Go;

pub static GRAMMAR: Grammar = Grammar { parser: || tree_sitter_go::LANGUAGE.into(), kinds };
static IS_EMPTY: LazyLock<Regex> = LazyLock::new(|| regex(r"^(?:nil|self|[\w.\[\]]+\{\})$"));

fn kinds(construct: Construct) -> &'static [&'static str] {
    use Construct::*;
    match construct {
        Comment => &["comment"],
        Text => &["raw_string_literal", "interpreted_string_literal", "rune_literal"],
        Character => &["rune_literal"],
        Number => &["int_literal", "float_literal"],
        Boolean => &["true", "false"],
        Function => &["function_declaration", "method_declaration", "func_literal"],
        FunctionDeclaration => &["function_declaration"],
        FunctionHolder => &["short_var_declaration"],
        Container => &["type_spec", "type_alias"],
        Binding => &["short_var_declaration", "var_spec", "const_spec", "assignment_statement"],
        Variable => &["identifier"],
        Block => &["block", "statement_list"],
        NotAStatement => &["statement_list"],
        Body => &["block", "expression_switch_statement", "type_switch_statement"],
        Wrapper => &["expression_statement", "defer_statement", "statement_list"],
        If => &["if_statement"],
        Case => &["expression_case", "default_case", "type_case", "communication_case"],
        Labelled => &["expression_case", "keyed_element"],
        Loop => &["for_statement", "for_clause"],
        ForEach => &["range_clause"],
        Return => &["return_statement"],
        Continue => &["continue_statement"],
        Parentheses => &["parenthesized_expression"],
        OptionalGroup => &["parenthesized_expression"],
        ExpressionList => &["expression_list"],
        Unary => &["unary_expression"],
        Binary => &["binary_expression"],
        CompoundAssignment => &["assignment_statement"],
        Call => &["call_expression"],
        Postfix => &["call_expression", "selector_expression"],
        _ => &[],
    }
}

const LINTERS: Linters = Linters {
    suppressions: &[
        SuppressionForm::comment("nolint", r"//[ \t]*(?P<mark>nolint)\b(?::(?P<rules>[\w-]+(?:, ?[\w-]+)*))?"),
        SuppressionForm::comment("staticcheck", r"//(?P<mark>lint:(?:file-)?ignore) (?P<rules>[\w,*]+)"),
        SuppressionForm::comment("gosec", r"(?P<mark>#nosec)\b(?P<rules>(?:[, ]*G[0-9]+)+)?"),
        SuppressionForm::comment("revive", r"//[ \t]*(?P<mark>revive:disable[\w-]*)(?::(?P<rules>[\w,-]+))?"),
    ],
    files: &[LinterFile::new("golangci-lint", &[".golangci.*"], &[])],
};

impl Language for Go {
    fn name(&self) -> &'static str {
        "Go"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn linters(&self) -> &'static Linters {
        &LINTERS
    }

    fn spelling(&self) -> &'static Spelling {
        &Spelling {
            function: "func",
            true_value: "true",
            false_value: "false",
            not: "!",
            empty: None,
            debugging_aid: None,
            has_braces: true,
            is_compiled: true,
        }
    }

    fn test_style(&self) -> &'static TestStyle {
        &TestStyle {
            questions: &["testing.Testing()", "flag.Lookup(\"test.v\")"],
            handle: Some("t"),
            ..TestStyle::USUAL
        }
    }

    fn without_layout(&self, tokens: Vec<Token>, code: &str) -> Vec<Token> {
        let mut tokens = without_separators(tokens);
        // An example's expected output is a comment.
        let output = code.split_once("// Output:").map_or("", |(_, output)| output);
        tokens.extend(output.split_whitespace().map(|word| Token { kind: TokenKind::String, text: word.to_owned() }));
        tokens
    }

    fn names_an_import(&self, string: SyntaxNode) -> bool {
        string.parent_kind() == "import_spec"
    }

    fn is_test_file(&self, path: &RepoPath) -> bool {
        stem(path).ends_with("_test") || is_under(path, &["testdata"])
    }

    fn read_tests(&self, outline: &mut TestOutline, root: Node, path: &RepoPath) {
        if !path.file_name().ends_with("_test.go") {
            return;
        }
        let text = outline.text;
        outline.skip_all_in(0, skips_of_file(text));
        for node in parts(root) {
            let name = field(node, "name", text);
            match node.kind() {
                "function_declaration" if is_test(name) => {
                    outline.add_test(name, 0, node, &[node], vec![]);
                }
                "function_declaration" => outline.add_helper(&[Name::Free(name)], 0, node, node),
                "method_declaration" => {
                    // Interfaces call methods that the test never names, so they all come with their type.
                    let receiver = field(node, "receiver", text).split('[').next().unwrap_or_default();
                    let owner = receiver.rsplit([' ', '*', '(']).next().unwrap_or_default().trim_end_matches(')');
                    outline.add_helper(&[Name::Free(owner)], 0, node, node);
                }
                "const_declaration" | "var_declaration" | "type_declaration" => walk(node, |spec, _| {
                    if !matches!(spec.kind(), "const_spec" | "var_spec" | "type_spec" | "type_alias") {
                        return Next::Descend;
                    }
                    let mut cursor = spec.walk();
                    let names = spec.children_by_field_name("name", &mut cursor);
                    let names: Vec<_> = names.map(|name| Name::Free(text_of(name, text))).collect();
                    outline.add_helper(&names, 0, spec, spec);
                    Next::Skip
                }),
                _ => {}
            }
        }
    }

    fn is_passed_over(&self, path: &RepoPath) -> bool {
        let systems = ["windows", "darwin", "plan9", "js", "wasm", "android", "ios", "freebsd", "solaris", "aix"];
        stem(path).starts_with(['_', '.']) || stem(path).rsplit('_').nth(1).is_some_and(|word| systems.contains(&word))
    }

    fn shares_helpers(&self, one: &RepoPath, other: &RepoPath) -> bool {
        one.parent() == other.parent()
    }

    fn may_lend_helpers(&self, _: &RepoPath) -> bool {
        true
    }

    /// All test files of a package share their helpers.
    fn callers_of(&self, path: &RepoPath) -> Option<Callers> {
        self.is_test_file(path).then_some(Callers::Any)
    }

    /// An example fails when its output differs.
    fn fails_by_its_form(&self, code: &str, _: &[Token]) -> bool {
        code.starts_with("func Example") && code.to_lowercase().contains("output:")
    }

    fn is_failing_call(&self, name: SyntaxNode, receiver: &[Token]) -> bool {
        matches!(name.code(), "Error" | "Errorf" | "Fatal" | "Fatalf" | "Fail" | "FailNow")
            && matches!(receiver, [owner] if !owner.is_any(&["fmt", "err", "log", "http"]))
            && name.around().nth(2).is_some_and(|outer| outer.kind() == "expression_statement")
    }

    fn is_import(&self, at: SyntaxNode) -> bool {
        matches!(at.kind(), "import_declaration" | "package_clause")
    }

    fn left_out(&self, at: SyntaxNode) -> Option<NotMutated> {
        match at.kind() {
            "const_declaration" => Some(NotMutated::CompileTime),
            "type_declaration" => Some(NotMutated::Declaration),
            _ => None,
        }
    }

    fn is_fixed(&self, at: SyntaxNode) -> Option<bool> {
        match (at.parent_kind(), at.kind()) {
            (_, "type_arguments" | "array_type") => Some(true),
            ("keyed_element", _) => Some(at.node.next_named_sibling().is_some()),
            ("argument_list", _) => Some(is_capacity(at)),
            _ => None,
        }
    }

    fn is_removable(&self, statement: SyntaxNode, inner: Node) -> bool {
        match statement.kind() {
            "for_statement" => parts(inner).iter().any(|part| part.kind() == "range_clause"),
            "break_statement" => !statement.outward().take(3).any(|it| it.is(Construct::Case)),
            "assignment_statement" => statement.code_of("left") != "_",
            "expression_statement" | "continue_statement" | "defer_statement" | "go_statement" => true,
            "send_statement" | "inc_statement" | "dec_statement" => true,
            _ => false,
        }
    }

    fn is_condition(&self, at: SyntaxNode) -> bool {
        match at.parent_kind() {
            "for_statement" => !at.is_field("body") && !at.kind().ends_with("_clause"),
            _ => at.is_field("condition"),
        }
    }

    /// Callers do not look at the values that a function returns with an error.
    fn is_arbitrary(&self, at: SyntaxNode) -> bool {
        let Some(value) = at.outward().take(2).find(|it| result_type(*it).is_some()) else { return false };
        let last = value.parent().and_then(|list| parts(list.node).pop()).map(|node| SyntaxNode { node, ..value });
        last.is_some_and(|last| last.node != value.node && result_type(last) == Some("error") && last.code() != "nil")
    }

    fn is_result(&self, at: SyntaxNode) -> bool {
        result_type(at).is_some()
    }

    fn is_empty_value(&self, code: &str) -> bool {
        IS_EMPTY.is_match(code)
    }

    fn other_result(&self, at: SyntaxNode, _: Option<Replacement>) -> Option<Replacement> {
        let declared = result_type(at)?;
        // An error that needs no import.
        if declared == "error" && at.code() == "nil" {
            return Some(Replacement::of(at.node, "struct{ error }{}"));
        }
        let is_literal = at.kind().ends_with("_literal") && at.kind() != "composite_literal";
        if is_literal || at.is(Construct::Boolean) || self.is_empty_value(at.code()) || self.is_arbitrary(at) {
            return None;
        }
        let zero = match declared {
            "bool" => "false".into(),
            "string" => "\"\"".into(),
            _ if ["int", "uint", "float", "byte", "rune"].contains(&declared.trim_end_matches(char::is_numeric)) => {
                "0".into()
            }
            _ if declared == "error"
                || ["*", "[]", "map[", "func("].iter().any(|start| declared.starts_with(start)) =>
            {
                "nil".into()
            }
            _ => format!("*new({declared})"),
        };
        Some(Replacement::of(at.node, zero))
    }

    /// A format string keeps its verbs, which `go vet` counts.
    fn other_text(&self, at: SyntaxNode, usual: Replacement) -> Option<Replacement> {
        let is_format = at.grandparent().and_then(SyntaxNode::callee).is_some_and(|name| name.ends_with('f'));
        if is_format && at.code().contains('%') {
            return Some(Replacement::of(at.node, only_placeholders(at.code(), '%')?));
        }
        Some(usual)
    }
}

fn is_test(name: &str) -> bool {
    let rest = ["Test", "Example", "Fuzz"].iter().find_map(|prefix| name.strip_prefix(prefix));
    name != "TestMain" && rest.is_some_and(|rest| !rest.starts_with(char::is_lowercase))
}

/// The file's build constraint, and a `TestMain` that runs no test.
fn skips_of_file(text: &str) -> Vec<String> {
    let header = text.lines().take_while(|line| !line.starts_with("package "));
    let mut marks: Vec<_> = header.filter(|line| line.starts_with("//go:build")).map(excerpt).collect();
    let main = text.split_once("func TestMain(").map(|(_, rest)| rest.split("\n}").next().unwrap_or(rest));
    if main.is_some_and(|main| ![".Run()", "(m)", "(m,"].iter().any(|runs| main.contains(runs))) {
        marks.push("a TestMain that runs nothing".into());
    }
    marks
}

/// A size in `make`, other than the length of a slice that is not empty.
fn is_capacity(argument: SyntaxNode) -> bool {
    argument.grandparent().is_some_and(|call| call.code_of("function") == "make")
        && (argument.code() == "0" || argument.node.prev_named_sibling().is_none_or(|it| it.kind() != "slice_type"))
}

/// The type that the enclosing function declares for this returned value.
fn result_type(at: SyntaxNode<'_>) -> Option<&str> {
    let list =
        at.parent().filter(|list| list.kind() == "expression_list" && list.parent_kind() == "return_statement")?;
    let declared = at.function()?.child("result")?;
    let mut types = vec![];
    match declared.kind() {
        "parameter_list" => {
            for group in parts(declared) {
                let names = group.children_by_field_name("name", &mut group.walk()).count();
                types.extend(std::iter::repeat_n(field(group, "type", at.text), names.max(1)));
            }
        }
        _ => types.push(text_of(declared, at.text)),
    }
    let values = parts(list.node);
    let position = values.iter().position(|value| *value == at.node)?;
    (values.len() == types.len()).then(|| types[position])
}
