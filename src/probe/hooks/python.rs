//! Hooks for Python: `f(x)` becomes `probe.call(1, f)(x)`, so that the runtime gets the function and its arguments.

use super::{Dialect, Hooks, Site, is_literal, last_name};
use crate::source::Construct;
use crate::source::lang::python::{GRAMMAR, header_that_runs, start_of_code};
use crate::source::syntax::{Next, SyntaxNode, parts};

const RUNTIME: (&str, &str) = ("specdeck_probe.py", include_str!("runtime/specdeck_probe.py"));
const PROBE: &str = "_specdeck_probe";
/// These look at the frame that calls them.
const NOT_HOOKED: [&str; 10] =
    ["super", "locals", "globals", "vars", "eval", "exec", "dir", "namedtuple", "warn", "_getframe"];

pub struct Python;

impl Dialect for Python {
    fn add_hooks(&self, hooks: &mut Hooks) -> Option<()> {
        let (text, tree) = (hooks.text, GRAMMAR.parse(hooks.text)?);
        let start = start_of_code(tree.root_node());
        hooks.replace(start..start, header_that_runs(&hooks.around.folder.join(RUNTIME.0), PROBE));
        GRAMMAR.walk(tree.root_node(), text, |at| {
            if at.function().is_some() {
                disarm(hooks, at);
                observe_operand(hooks, at);
                vary_literal(hooks, at);
                hook_call(hooks, at);
            }
            if at.is(Construct::Text) { Next::Skip } else { Next::Descend }
        });
        Some(())
    }

    fn runtime(&self) -> Option<(&'static str, &'static str)> {
        Some(RUNTIME)
    }

    fn closed(&self, test: String) -> String {
        test
    }

    fn assertion(&self, code: &str, expected: Option<&str>) -> String {
        match expected {
            None => code.into(),
            Some(literal) if !literal.contains(['<', '(']) || literal.starts_with(['\'', '"', '(']) => {
                format!("assert {code} == {literal}")
            }
            Some(text) => format!("assert repr({code}) == {}", serde_json::json!(text)),
        }
    }
}

/// The message is left out, since it may make sense only after a failure.
fn disarm(hooks: &mut Hooks, at: SyntaxNode) -> Option<()> {
    let is_alone = at.text[..at.node.start_byte()].trim_end_matches([' ', '\t']).ends_with('\n');
    let checked = *parts(at.node).first().filter(|_| at.is(Construct::Assert) && is_alone)?;
    let id = hooks.site(Site { code: checked.byte_range(), ..Site::observed(at) })?;
    let message = checked.end_byte()..parts(at.node).last()?.end_byte();
    hooks.assertions.push(at.node.byte_range());
    hooks.replace(
        at.node.start_byte()..checked.start_byte(),
        format!("with {PROBE}.check({id}) as _checked: _checked("),
    );
    hooks.leave_out(message, ")");
    Some(())
}

fn observe_operand(hooks: &mut Hooks, at: SyntaxNode) {
    let is_part_of_a_check = |it: &SyntaxNode| {
        matches!(it.kind(), "comparison_operator" | "not_operator" | "boolean_operator" | "parenthesized_expression")
    };
    let is_operand = at.parent().is_some_and(|it| is_part_of_a_check(&it))
        && at.around().find(|it| !is_part_of_a_check(it)).is_some_and(|it| it.is(Construct::Assert));
    let is_worth_it = matches!(at.kind(), "identifier" | "attribute" | "subscript" | "binary_operator" | "await")
        || at.kind().ends_with("comprehension");
    if is_operand
        && is_worth_it
        && let Some(id) = hooks.site(Site::observed(at))
    {
        hooks.wrap(at.node.byte_range(), format!("{PROBE}.see({id}, "), ")");
    }
}

/// What a stub returns, and what a test stores in an object, are inputs too.
fn vary_literal(hooks: &mut Hooks, at: SyntaxNode) {
    let Some(holder) = at.parent().filter(|_| is_literal(at, at.node)) else { return };
    let is_stored = holder.child("left").is_some_and(|it| matches!(it.kind(), "attribute" | "subscript"));
    let is_input = holder.kind() == "lambda" || holder.is(Construct::Binding) && is_stored && at.is_field("right");
    let site = || Site { hole: Some(at.node.byte_range()), callee: holder.kind().into(), ..Site::at(holder) };
    if is_input && let Some(id) = hooks.site(site()) {
        hooks.wrap(at.node.byte_range(), format!("{PROBE}.value({id}, "), ")");
    }
}

fn hook_call(hooks: &mut Hooks, at: SyntaxNode) {
    let (Some(callee), Some(list)) = (at.child("function").filter(|_| at.is(Construct::Call)), at.child("arguments"))
    else {
        return;
    };
    let name = last_name(at.code_of("function"));
    if NOT_HOOKED.contains(&name) {
        return;
    }
    let mut arguments = parts(list);
    if name.trim_start_matches('_').starts_with("assert") && at.parent_kind() == "expression_statement" {
        hooks.assertions.push(at.node.byte_range());
        arguments.retain(|it| it.kind() != "keyword_argument" && !it.kind().ends_with("splat"));
        let Some(id) = hooks.site(Site::observed(at)) else { return };
        let site = |it: &tree_sitter::Node| hooks.site(Site { code: it.byte_range(), ..Site::observed(at) });
        let operands: Vec<_> = arguments.iter().take(2).filter_map(site).collect();
        return hooks.wrap(callee.byte_range(), format!("{PROBE}.assertion({id}, {operands:?}, "), ")");
    }
    if list.kind() != "argument_list" || arguments.iter().any(|it| it.kind().ends_with("splat")) {
        arguments.clear();
    }
    let arguments = arguments.iter().map(|it| {
        it.child_by_field_name("value").filter(|_| it.kind() == "keyword_argument").unwrap_or(*it).byte_range()
    });
    if let Some(id) = hooks.site(Site::call(at, list, arguments.collect())) {
        hooks.wrap(callee.byte_range(), format!("{PROBE}.call({id}, "), ")");
    }
}
