//! Rust. Its attributes, modules and macros each take a file of their own.

mod attributes;
mod grammar;
mod inline_tests;
mod macros;
mod modules;
mod outline;
mod patterns;
mod twins;

use std::ops::Range;
use std::sync::LazyLock;

pub use grammar::GRAMMAR;
pub use inline_tests::with_tests_of;
pub use macros::parse_with_arguments;
use regex::Regex;
use tree_sitter::{Node, Tree};

use super::replacement::only_placeholders;
use super::{
    Callers, DeclaredModule, Import, Language, LinterFile, Linters, NotMutated, Replacement, Spelling, StandIn,
    SuppressionForm, TestStyle, folders,
};
use crate::base::RepoPath;
use crate::base::text::regex;
use crate::source::construct::Construct;
use crate::source::expression::names_in;
use crate::source::syntax::{Grammar, Next, SyntaxNode, parts, text_of, walk};
use crate::source::test_outline::{TestItem, TestOutline};
use crate::source::tokens::{Token, TokenKind, TokenList};

pub struct Rust;

const DEFAULT: &str = "Default::default()";
/// A longer expression is not searched for a borrow, which keeps the work linear.
const LONGEST_CONSTANT: usize = 4000;
static IS_EMPTY: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(?:None|self|(?:Ok\()?\(\)\)?|(?:vec!|&)\[\]|\w+\{\}|[\w:<>, ]+::(?:new|default|empty)\(\)|[\w:]*PhantomData|[\w:]+::ZERO)$|^[\w:]+::with_capacity\(",
    )
});

const LINTERS: Linters = Linters {
    suppressions: &[SuppressionForm {
        tool: "rustc",
        pattern: r"#!?\[\s*(?:cfg_attr\([^\]]*?,\s*)?(?P<mark>allow|expect)\s*\((?P<rules>[\w:,\s]*)",
        is_comment: false,
        // Each test program uses only some of the shared helpers.
        usual_in_tests: &["dead_code", "unused", "unused_imports", "unused_macros"],
    }],
    files: &[
        LinterFile::new("cargo", &["Cargo.toml"], &["lints"]),
        LinterFile::new("cargo", &["Cargo.toml"], &["workspace", "lints"]),
        LinterFile::new("clippy", &["clippy.toml", ".clippy.toml"], &[]),
    ],
};

impl Language for Rust {
    fn name(&self) -> &'static str {
        "Rust"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["rs"]
    }

    fn grammar(&self) -> &'static Grammar {
        &GRAMMAR
    }

    fn linters(&self) -> &'static Linters {
        &LINTERS
    }

    fn test_twins(&self, text: &str) -> Vec<(usize, String)> {
        twins::find(text)
    }

    fn spelling(&self) -> &'static Spelling {
        &Spelling {
            function: "fn",
            true_value: "true",
            false_value: "false",
            not: "!",
            empty: Some(DEFAULT),
            debugging_aid: Some("dbg!"),
            has_braces: true,
            is_compiled: true,
        }
    }

    fn test_style(&self) -> &'static TestStyle {
        &TestStyle {
            signs: &["test", "quickcheck"],
            inline_sign: Some("test"),
            inline_mark: Some("#[test]"),
            questions: &["cfg!(test)"],
            skips_by_call: false,
            failing_words: &["?"],
            checks_by_method: false,
            folder_modules: &["mod.rs", "main.rs"],
            nests_modules: true,
            ..TestStyle::USUAL
        }
    }

    fn without_layout(&self, mut tokens: Vec<Token>, _: &str) -> Vec<Token> {
        // Inside a macro there is no tree to compare, only tokens.
        tokens.retain(|token| matches!(token.kind, TokenKind::Plain | TokenKind::String));
        without_rustfmt_choices(tokens)
    }

    fn imports(&self, text: &str) -> Vec<Import> {
        modules::imports(text)
    }

    fn declared_modules(&self, path: &RepoPath, text: &str) -> Vec<DeclaredModule> {
        modules::declared(path, text)
    }

    fn entry<'a>(&self, at: SyntaxNode<'a>) -> Option<(Node<'a>, Node<'a>)> {
        match at.kind() {
            "match_arm" => at.child("pattern").zip(at.child("value")),
            // A table is a list of pairs.
            "tuple_expression" => match parts(at.node)[..] {
                [key, value] => Some((key, value)),
                _ => None,
            },
            _ => None,
        }
    }

    fn is_test_file(&self, path: &RepoPath) -> bool {
        folders(path).take_while(|folder| *folder != "src").any(|folder| matches!(folder, "tests" | "benches"))
    }

    fn read_tests(&self, outline: &mut TestOutline, root: Node, path: &RepoPath) {
        outline::read(outline, root, path, self.is_test_file(path));
    }

    fn looks_like_tests(&self, path: &RepoPath) -> bool {
        path.file_name() == "tests.rs" || path.as_str().contains("/tests/")
    }

    fn test_modules(&self, path: &RepoPath, text: &str) -> Vec<RepoPath> {
        modules::for_tests(path, text)
    }

    fn test_code(&self, at: SyntaxNode) -> Vec<Range<usize>> {
        let kind = at.kind();
        if kind == "source_file" && attributes::is_all_test_code(at.node, at.text) {
            return vec![Range { start: 0, end: at.text.len() }];
        }
        if at.node.child_count() <= 1 || matches!(kind, "attribute_item" | "token_tree") {
            return vec![];
        }
        // These two hold their own attributes.
        let is_whole = matches!(kind, "match_arm" | "field_initializer");
        let items = attributes::items(at.node, at.text).into_iter().filter(|item| item.is_test_code());
        items.map(|item| if is_whole { at.node.byte_range() } else { item.range() }).collect()
    }

    fn doc_examples(&self, path: &RepoPath, text: &str, _: &dyn Fn(&str) -> bool) -> Vec<TestItem> {
        if text.contains("```") { outline::doc_examples(path, text) } else { vec![] }
    }

    fn may_lend_helpers(&self, _: &RepoPath) -> bool {
        true
    }

    fn callers_of(&self, path: &RepoPath) -> Option<Callers> {
        (self.is_test_file(path) || outline::is_named_as_tests(path)).then_some(Callers::Importers)
    }

    fn modules_named<'a>(&self, text: &'a str) -> Vec<&'a str> {
        text.split("::").filter_map(|before| names_in(before).next_back()).collect()
    }

    fn redefined_assertions<'a>(&self, text: &'a str) -> Vec<&'a str> {
        outline::redefined_assertions(text)
    }

    /// A test that returns the result of a call fails when the call does.
    fn fails_by_its_form(&self, _: &str, tokens: &[Token]) -> bool {
        let returns = tokens.iter().take_while(|token| !token.is("{")).any(|token| token.is("->"));
        returns && !tokens.iter().rev().take(7).any(|token| token.is("Ok"))
    }

    fn is_demanding_call(&self, name: &str, is_method: bool) -> bool {
        is_method && matches!(name, "unwrap" | "expect")
    }

    fn swallows(&self, at: SyntaxNode, byte: usize, _: &TokenList) -> bool {
        let drops_it = |parent: SyntaxNode| {
            parent.kind() == "expression_statement"
                || parent.code_of("pattern").starts_with('_')
                || parent.code_of("field") == "ok"
        };
        at.kind() == "call_expression"
            && !at.field_holds("function", byte)
            && at.code_of("function").ends_with("catch_unwind")
            && at.parent().is_some_and(drops_it)
    }

    /// In `match result { Ok(value) => … }` and `let Ok(value) = result`, `value` stands for `result`.
    fn unwrapped<'l>(&self, at: SyntaxNode, list: &'l TokenList) -> Option<(&'l Token, &'l [Token])> {
        if at.kind() != "tuple_struct_pattern" {
            return None;
        }
        let [_, _, name, _] = list.of(at.node) else { return None };
        let holder =
            at.around().find(|it| matches!(it.kind(), "match_expression" | "let_condition" | "let_declaration"))?;
        (!name.is("_")).then(|| (name, list.field(holder.node, &["value"])))
    }

    fn is_import(&self, at: SyntaxNode) -> bool {
        matches!(at.kind(), "use_declaration" | "extern_crate_declaration")
            || at.kind() == "mod_item" && at.child("body").is_none()
    }

    fn left_out(&self, at: SyntaxNode) -> Option<NotMutated> {
        let is_const = |part: &Node| part.kind() == "function_modifiers" && text_of(*part, at.text).contains("const");
        Some(match at.kind() {
            "const_item" | "static_item" | "const_block" => NotMutated::CompileTime,
            "function_item" if parts(at.node).iter().any(is_const) => NotMutated::CompileTime,
            "macro_definition" => NotMutated::Macro,
            "macro_invocation" if at.function().is_none() => NotMutated::Macro,
            "struct_item" | "enum_item" | "union_item" | "type_item" | "associated_type" => NotMutated::Declaration,
            "attribute_item" | "inner_attribute_item" => NotMutated::Declaration,
            "foreign_mod_item" | "function_signature_item" => NotMutated::Declaration,
            _ => return None,
        })
    }

    fn is_fixed(&self, at: SyntaxNode) -> Option<bool> {
        match (at.parent_kind(), at.kind()) {
            (_, "type_arguments" | "type_parameters" | "array_type" | "where_clause") => Some(true),
            (_, "token_tree" | "function_modifiers" | "label") => Some(true),
            (_, "match_pattern") => Some(false),
            ("match_pattern", _) => Some(!at.is_field("condition")),
            ("field_expression" | "field_initializer", _) => Some(at.is_field("field")),
            ("array_expression", _) => Some(at.is_field("length")),
            _ => None,
        }
    }

    fn is_removable(&self, statement: SyntaxNode, inner: Node) -> bool {
        let is_let = |condition: Node| condition.kind().starts_with("let_");
        statement.kind() == "expression_statement"
            && match inner.kind() {
                "for_expression" => true,
                "if_expression" => {
                    inner.child_by_field_name("alternative").is_none()
                        && inner.child_by_field_name("condition").is_some_and(is_let)
                }
                _ => statement.code().ends_with(';'),
            }
    }

    fn parse_for_mutation(&self, text: &str) -> Option<Tree> {
        parse_with_arguments(text, &[])
    }

    /// The `&0` or `&["a", "b"]` around a literal lives for ever only if there is no switch inside it.
    fn switch_site<'a>(&self, at: SyntaxNode<'a>) -> Node<'a> {
        let constants = at.outward().take_while(|it| it.code().len() <= LONGEST_CONSTANT && is_constant(it.node));
        constants.filter(|it| it.kind() == "reference_expression").last().unwrap_or(at).node
    }

    fn is_condition(&self, at: SyntaxNode) -> bool {
        at.parent_kind() == "let_chain" || at.is_field("condition")
    }

    fn can_force(&self, condition: SyntaxNode) -> bool {
        !condition.code().starts_with("cfg!") && !condition.kind().starts_with("let_")
    }

    fn takes_a_probe(&self, statement: Node) -> bool {
        // An attribute would pass to the probe.
        let has_attribute = std::iter::successors(statement.prev_named_sibling(), Node::prev_named_sibling)
            .find(|before| !before.kind().ends_with("comment"))
            .is_some_and(|before| before.kind() == "attribute_item");
        !statement.kind().ends_with("_item") && !has_attribute
    }

    /// A call without arguments is mostly a conversion.
    fn can_leave_out(&self, call: SyntaxNode) -> bool {
        call.code_of("arguments") != "()"
    }

    /// The start of `for _ in 0..LIMIT`, which only caps the rounds.
    fn is_arbitrary(&self, at: SyntaxNode) -> bool {
        let Some(range) = at.parent().filter(|parent| parent.kind() == "range_expression") else { return false };
        let end = range.code().strip_prefix("0..").unwrap_or_default();
        at.is(Construct::Number)
            && range.parent().is_some_and(|outer| outer.code_of("pattern") == "_")
            && end.starts_with(char::is_uppercase)
            && !end.contains(char::is_lowercase)
    }

    fn is_result(&self, at: SyntaxNode) -> bool {
        for it in at.outward() {
            let is_passed_on = match it.parent_kind() {
                "return_expression" => return true,
                "function_item" => return it.is_field("body"),
                "block" => is_last_part(it) && !it.code().ends_with(';'),
                "if_expression" => !it.is_field("condition"),
                "match_expression" => it.is_field("body"),
                "match_arm" => !it.is_field("pattern"),
                "expression_statement" | "else_clause" | "match_block" | "unsafe_block" => true,
                _ => false,
            };
            if !is_passed_on {
                return false;
            }
        }
        false
    }

    fn is_empty_value(&self, code: &str) -> bool {
        IS_EMPTY.is_match(code)
    }

    fn emptied(&self, at: SyntaxNode) -> Option<Replacement> {
        let is_empty = |node: &Node| self.is_empty_value(text_of(*node, at.text));
        let is_empty_tuple = |node: Node| node.kind() == "tuple_expression" && parts(node).iter().all(is_empty);
        match at.callee() {
            Some("Some") => Some(Replacement::of(at.node, "None")),
            Some("Err") => Some(Replacement::of(at.node, format!("Ok({DEFAULT})"))),
            Some("Ok") => {
                let inner = *parts(at.child("arguments")?).first()?;
                let is_kept = inner.kind().ends_with("_literal") || is_empty(&inner) || is_empty_tuple(inner);
                (!is_kept).then(|| Replacement::of(inner, DEFAULT).within(at.node))
            }
            _ => (!is_empty_tuple(at.node)).then(|| Replacement::of(at.node, DEFAULT)),
        }
    }

    /// Two of the usual result types have no default.
    fn other_result(&self, at: SyntaxNode, usual: Option<Replacement>) -> Option<Replacement> {
        let usual = usual?;
        let declared = at.function().map_or("", |function| function.code_of("return_type"));
        let (name, arguments) = declared.split_once('<').unwrap_or((declared, ""));
        let code = if usual.site.is_some() {
            usual.code
        } else if name.ends_with("Result") && (arguments.starts_with("()") || name.ends_with("fmt::Result")) {
            "Ok(())".into()
        } else if name.ends_with("Result") && !usual.code.starts_with("Ok(") {
            format!("Ok({})", usual.code)
        } else if name.ends_with("Ordering") {
            format!("{name}::{}", if at.code().ends_with("Equal") { "Less" } else { "Equal" })
        } else {
            usual.code
        };
        Some(Replacement { code, ..usual })
    }

    fn other_text(&self, at: SyntaxNode, usual: Replacement) -> Option<Replacement> {
        let Some(call) = formatting_macro(at) else {
            // The length of a byte string or a C string is part of its type.
            return (!at.code().starts_with(['b', 'c'])).then_some(usual);
        };
        let position = usize::from(call.code_of("function").starts_with("write"));
        if parts(at.parent()?.node).get(position) != Some(&at.node) {
            return Some(Replacement::of(at.node, "\"\""));
        }
        // A format string has to stay a literal, so the switch stands in for the whole macro.
        Some(Replacement::of(at.node, only_placeholders(at.code(), '{')?).within(call.node))
    }

    fn without_part(&self, at: SyntaxNode) -> Option<Replacement> {
        patterns::without_alternative(at)
    }

    /// In generic code a result seldom has a default. An index or a count has one, and a call often gives the type of
    /// one of its inputs.
    fn spare_changes(&self, at: SyntaxNode) -> Vec<Replacement> {
        let is_named = |node: Node| matches!(node.kind(), "identifier" | "field_expression" | "call_expression");
        let is_input = match at.parent_kind() {
            "arguments" => formatting_macro(at).is_none(),
            "tuple_expression" => true,
            "index_expression" => is_last_part(at),
            _ => false,
        };
        let mut changes = Vec::from_iter(patterns::never_matching(at));
        if is_input && is_named(at.node) && !self.is_empty_value(at.code()) {
            changes.push(Replacement::of(at.node, DEFAULT));
        }
        // Each side of a switch has the same type, so the switch stands in for the whole call.
        if is_input
            && at.kind() == "reference_expression"
            && let Some(call) = at.grandparent()
        {
            changes.push(Replacement::of(at.node, "&()").within(call.node));
        }
        if let (Some(function), Some(arguments)) = (at.child("function"), at.child("arguments").map(parts)) {
            let receiver = function.child_by_field_name("value").filter(|_| function.kind() == "field_expression");
            let inputs: Vec<_> = receiver.into_iter().chain(arguments).collect();
            // A call with one input may only convert it, and then leaves its type to be inferred.
            if inputs.len() > 1 && !at.code_of("function").ends_with('!') {
                let last = inputs.into_iter().rfind(|input| is_named(*input));
                changes.extend(last.map(|input| Replacement::of(at.node, text_of(input, at.text))));
            }
        }
        changes
    }

    fn stand_in(&self, at: SyntaxNode) -> Option<StandIn> {
        if at.kind() == "shorthand_field_initializer" {
            let spelled_out = Replacement::of(at.node, format!("{}: {DEFAULT}", at.code()));
            return Some(StandIn::Always(
                spelled_out.within(at.around().find(|it| it.kind() == "struct_expression")?.node),
            ));
        }
        let mut earlier = std::iter::successors(at.node.prev_named_sibling(), Node::prev_named_sibling);
        if at.parent_kind() == "arguments"
            && let Some(call) = formatting_macro(at)
            && earlier.any(|argument| GRAMMAR.is(argument, Construct::Text))
        {
            // The argument's type changes, so the switch stands in for the whole macro.
            let blank = StandIn::ForValue(Replacement::of(at.node, "\"\"").within(call.node));
            return (at.kind() != "assignment_expression").then_some(blank);
        }
        let is_value = match at.parent_kind() {
            "let_declaration" => at.is_field("value") && !at.parent()?.code_of("pattern").starts_with('_'),
            "field_initializer" | "match_arm" => at.is_field("value"),
            "assignment_expression" => at.is_field("right"),
            "closure_expression" => at.is_field("body"),
            "arguments" | "array_expression" | "tuple_expression" => true,
            "block" => is_last_part(at),
            _ => false,
        };
        is_value.then_some(StandIn::Empty)
    }
}

fn is_last_part(at: SyntaxNode) -> bool {
    at.parent().is_some_and(|outer| parts(outer.node).last() == Some(&at.node))
}

/// The call of `format!` or the like that has this argument.
fn formatting_macro(argument: SyntaxNode) -> Option<SyntaxNode> {
    argument.grandparent().filter(|call| call.callee().is_some_and(|name| name.ends_with('!') && name != "vec!"))
}

fn is_constant(expression: Node) -> bool {
    let groups = ["array_expression", "tuple_expression", "reference_expression", "unary_expression"];
    let mut is_constant = true;
    walk(expression, |node, _| {
        let is_literal = node.kind().ends_with("_literal") || node.kind().ends_with("comment");
        is_constant &= is_literal || !node.is_named() || groups.contains(&node.kind());
        if is_literal || !is_constant { Next::Skip } else { Next::Descend }
    });
    is_constant
}

/// Drops trailing commas, and the braces around the lone expression of a closure or a match arm.
fn without_rustfmt_choices(mut tokens: Vec<Token>) -> Vec<Token> {
    let mut braces: Vec<Option<usize>> = vec![];
    for index in 0..tokens.len() {
        let before = index.checked_sub(1).map(|before| &tokens[before]);
        if tokens[index].is("{") {
            braces.push(before.is_some_and(|before| before.is_any(&["|", "||", "=>"])).then_some(index));
        } else if tokens[index].is(";") && !tokens.get(index + 1).is_some_and(|next| next.is("}")) {
            if let Some(innermost) = braces.last_mut() {
                *innermost = None;
            }
        } else if tokens[index].is("}")
            && let Some(Some(start)) = braces.pop()
        {
            if tokens[index - 1].is(";") {
                tokens[index - 1].text.clear();
            }
            tokens[start].text.clear();
            tokens[index].text = ",".into();
        }
    }
    let mut kept: Vec<Token> = vec![];
    for token in tokens.into_iter().filter(|token| !token.text.is_empty()) {
        if token.is_any(&[")", "]", "}", ">", "{", ";", ","]) {
            kept.pop_if(|last| last.is(",") || (last.is(";") && token.is("}")));
        }
        if !(token.is(",") && kept.last().is_some_and(|last| last.is("}"))) {
            kept.push(token);
        }
    }
    kept
}
