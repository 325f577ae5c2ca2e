//! Hooks for JavaScript and TypeScript: `f(x)` becomes `probe.call(1, (vary) => f(...vary([x])))`, which keeps `this`.

use std::sync::LazyLock;

use regex::Regex;

use super::{Dialect, Hooks, Site, is_literal, with_child};
use crate::base::text::regex;
use crate::source::syntax::{Next, SyntaxNode, parts};
use crate::source::{Construct, lang};

const RUNTIME: (&str, &str) = ("probe.cjs", include_str!("runtime/probe.cjs"));
const PROBE: &str = "__specdeck_probe()";

static ASSERTION: LazyLock<Regex> = LazyLock::new(|| regex(r"^(await )?(expect|(t\.)?assert\w*)\b|\.should\b"));
static CHECKS_ITS_ARGUMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"^(expect(\.soft)?|(t\.)?assert[\w.]*)$"));
/// Calls of the test tool and of the language. Some of them are moved or read by the tool before the file runs.
static SET_UP: LazyLock<Regex> = LazyLock::new(|| {
    let tools = r"expect\w*|assert\w*|vi|jest|sinon|mock|describe|suite|it|test|t|done|(before|after)(Each|All)?";
    let language =
        "require|import|super|eval|console|process|fs|path|Object|Promise|Reflect|Symbol|Math|Date|Error|set[A-Z]";
    regex(&format!(r"^({tools}|{language})\b|^set(Timeout|Interval|Immediate)$|\.should\b|\?\."))
});
static HOISTED: LazyLock<Regex> = LazyLock::new(|| regex(r"^(vi|jest)\.(mock|doMock|hoisted|unstable_mockModule)$"));
/// These cannot move into a plain arrow function.
static SUSPENDS: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(await|yield)\b"));

pub struct Script;

impl Dialect for Script {
    fn add_hooks(&self, hooks: &mut Hooks) -> Option<()> {
        let (text, language) = (hooks.text, lang::of(hooks.path)?);
        let (grammar, tree) = (language.grammar(), language.grammar().parse(text)?);
        let start = parts(tree.root_node()).into_iter().find(|it| it.kind() != "hash_bang_line")?.start_byte();
        hooks.replace(start..start, "\n// @ts-nocheck\n");
        grammar.walk(tree.root_node(), text, |at| {
            if at.node.is_error() || at.callee().is_some_and(|callee| HOISTED.is_match(callee)) {
                return Next::Skip;
            }
            // What runs while the file loads belongs to no one test.
            if at.function().is_some_and(|function| !language.groups_tests(function)) {
                disarm(hooks, at);
                hook_call(hooks, at);
            }
            Next::Descend
        });
        let path = hooks.quoted(RUNTIME.0);
        hooks.append(format!(
            r#"
;var __specdeck_hooks;
function __specdeck_probe() {{
  if (__specdeck_hooks) return __specdeck_hooks;
  var node = globalThis.process;
  var runtime = node.getBuiltinModule ? node.getBuiltinModule("module").createRequire({path})({path}) : require({path});
  return __specdeck_hooks = runtime.start([].constructor, {{}}.constructor);
}}
"#
        ));
        Some(())
    }

    fn runtime(&self) -> Option<(&'static str, &'static str)> {
        Some(RUNTIME)
    }

    fn assertion(&self, code: &str, expected: Option<&str>) -> String {
        expected.map_or_else(|| format!("{code};"), |literal| format!("expect({code}).toEqual({literal});"))
    }
}

fn disarm(hooks: &mut Hooks, at: SyntaxNode) {
    let is_statement = at.kind() == "expression_statement";
    let is_body = at.is_field("body") && at.is(Construct::Call);
    // Only the start counts, since a callback further in may have assertions of its own.
    let start = at.code().split(['{', '\n']).next().unwrap_or_default();
    if !(is_statement || is_body) || !ASSERTION.is_match(start) || is_body && SUSPENDS.is_match(at.code()) {
        return;
    }
    hooks.assertions.push(at.node.byte_range());
    let handler = format!("catch (error) {{ {PROBE}.failed(error); }}");
    if is_statement {
        hooks.wrap(at.node.byte_range(), "try { ", format!("\n}} {handler}"));
    } else {
        hooks.wrap(at.node.byte_range(), "{ try { return ", format!("; }} {handler} }}"));
    }
}

fn hook_call(hooks: &mut Hooks, at: SyntaxNode) {
    let (Some(callee), Some(list)) = (at.callee(), at.child("arguments").filter(|it| it.kind() == "arguments")) else {
        return;
    };
    let mut arguments = parts(list);
    if CHECKS_ITS_ARGUMENT.is_match(callee) {
        let is_worth_it = |it: &tree_sitter::Node| {
            !is_literal(at, *it) && !at.grammar.is(*it, Construct::Function) && it.kind() != "spread_element"
        };
        for operand in arguments.into_iter().take(2).filter(is_worth_it) {
            if let Some(id) = with_child(at, operand, |it| hooks.site(Site::observed(it))) {
                hooks.wrap(operand.byte_range(), format!("{PROBE}.see({id}, "), ")");
            }
        }
        return;
    }
    let is_outside_callbacks = |it: &&tree_sitter::Node| !at.grammar.is(**it, Construct::Function);
    let suspends = arguments.iter().filter(is_outside_callbacks).any(|it| SUSPENDS.is_match(&at.text[it.byte_range()]));
    if SET_UP.is_match(callee) || SUSPENDS.is_match(callee) || suspends || at.is_field("constructor") {
        return;
    }
    if arguments.iter().any(|it| it.kind() == "spread_element") {
        arguments.clear();
    }
    let site = Site::call(at, list, arguments.iter().map(tree_sitter::Node::byte_range).collect());
    if let (Some(hole), Some(id)) = (site.hole.clone(), hooks.site(site)) {
        hooks.wrap(at.node.byte_range(), format!("{PROBE}.call({id}, (__vary) => "), ")");
        hooks.wrap(hole, "...__vary([", "])");
    }
}
