//! Hooks for Rust. Each argument is a site of its own, and every line keeps its number, because product code may follow.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::{Dialect, Hooks, Site, is_literal, last_name, with_child};
use crate::base::text::regex;
use crate::probe::value::{Value, Variation};
use crate::source::lang::rust::{GRAMMAR, parse_with_arguments};
use crate::source::syntax::{Next, SyntaxNode, field, parts, text_of};
use crate::source::{Construct, Regions};

const RUNTIME: &str = include_str!("runtime/probe.rs.in");
const ASSERTIONS: [&str; 3] = ["assert", "assert_eq", "assert_ne"];
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| regex(r"\bfn (\w+)"));

pub struct Rust;

impl Dialect for Rust {
    fn add_hooks(&self, hooks: &mut Hooks) -> Option<()> {
        let (text, tree) = (hooks.text, parse_with_arguments(hooks.text, &ASSERTIONS)?);
        let regions = Regions::of_inline_tests(hooks.path, text);
        // Each file has its own runtime, so it does not matter which crates the file is a part of.
        let name = format!("__specdeck_probe_{}", hooks.first_id);
        GRAMMAR.walk(tree.root_node(), text, |at| {
            let is_constant = matches!(at.kind(), "const_item" | "static_item" | "const_block")
                || at.is(Construct::Function) && at.code().split("fn ").next().is_some_and(|it| it.contains("const "));
            if is_constant || at.node.is_error() {
                return Next::Skip;
            }
            let is_test = hooks.around.is_all_tests || regions.is_test_code(at.node.start_byte());
            if is_test && at.is(Construct::Call) && at.function().is_some() {
                let module = "super::".repeat(at.around().filter(|it| it.kind() == "mod_item").count()) + &name;
                hook_call(hooks, at, &module);
            }
            Next::Descend
        });
        hooks.append(RUNTIME.replace("$MODULE", &name).replace("$FOLDER", &hooks.quoted("")));
        Some(())
    }

    fn definition(&self) -> Option<&'static Regex> {
        Some(&DEFINITION)
    }

    /// The runtime has no parser for JSON, and knows the type. So it gets a word for each number, length and byte.
    fn order(&self, variation: Option<&Variation>) -> String {
        fn words(value: &Value) -> String {
            match value {
                Value::Bool(it) => it.to_string(),
                Value::Int(digits) | Value::Float(digits) => digits.clone(),
                Value::Text(text) => text.bytes().fold(text.len().to_string(), |all, byte| format!("{all} {byte}")),
                Value::List(items) => {
                    items.iter().fold(items.len().to_string(), |all, it| format!("{all} {}", words(it)))
                }
                _ => "?".into(),
            }
        }
        let values = |it: &Variation| it.arguments.values().map(words).collect::<String>();
        variation.map_or_else(String::new, |it| format!("{} {} {}", it.site, it.nth, values(it)))
    }

    fn assertion(&self, code: &str, expected: Option<&str>) -> String {
        let check = |text| format!("assert_eq!(format!(\"{{:?}}\", {code}), {text:?});");
        expected.map_or_else(|| format!("let _ = {code};"), check)
    }
}

fn hook_call(hooks: &mut Hooks, at: SyntaxNode, module: &str) {
    let (Some(callee), Some(list)) = (at.child("function"), at.child("arguments")) else { return };
    let written = at.code_of("function");
    if written.strip_suffix('!').is_some_and(|name| ASSERTIONS.contains(&name)) {
        return disarm(hooks, at, callee, list, module);
    }
    let name = last_name(written.split("::<").next().unwrap_or_default());
    if !hooks.around.functions.contains(name) || at.code().contains(".await") {
        return;
    }
    if let Some(id) = hooks.site(Site::observed(at)) {
        let uses = format!("use {module}::{{SeeAny, SeeDebug}};");
        let end =
            format!(") {{ (__call, __result) => {{ {uses} (&{module}::It(&__result)).see(__call); __result }} }})");
        hooks.wrap(at.node.byte_range(), format!("(match ({module}::enter({id}), "), end);
    }
    for (position, argument) in parts(list).into_iter().enumerate() {
        let Some((value, hole)) = variable_part(at, argument) else { continue };
        let site = Site { hole: Some(hole.byte_range()), callee: format!("{name} {position}"), ..Site::at(at) };
        let Some(id) = hooks.site(site) else { continue };
        // An array's length is part of its type, and a slice's is not.
        let slice = if hole.kind() == "array_expression" { "[..]" } else { "" };
        let uses = format!("use {module}::{{VaryAny, VaryPlain}};");
        let vary = format!("(&{module}::It(&__tested)).vary({module}::site({id})).unwrap_or(__tested)");
        hooks.wrap(value.byte_range(), "(match ", format!("{slice} {{ __tested => {{ {uses} {vary} }} }})"));
    }
}

/// The value in an argument that may well be plain, and the part of it that is written as `Debug` shows it.
fn variable_part<'t>(call: SyntaxNode<'t>, node: Node<'t>) -> Option<(Node<'t>, Node<'t>)> {
    let (code, callee) = (text_of(node, call.text), field(node, "function", call.text));
    let list = node.child_by_field_name("arguments");
    match node.kind() {
        "integer_literal" | "float_literal" | "boolean_literal" | "string_literal" | "raw_string_literal" => {
            (!code.starts_with(['b', 'c'])).then_some((node, node))
        }
        "unary_expression" => node.named_child(0).filter(|it| is_literal(call, *it)).map(|_| (node, node)),
        // A hook would move a mutable reference, where a call only borrows it again.
        "identifier" => {
            let is_mutable = [": &mut", " = &mut"].iter().any(|it| call.text.contains(&format!("{code}{it}")));
            (!is_mutable && code != "None").then_some((node, node))
        }
        "reference_expression" if !code.starts_with("&mut") => {
            let array = node.child_by_field_name("value").filter(|it| it.kind() == "array_expression");
            array.filter(|it| !parts(*it).is_empty()).map(|array| (node, array))
        }
        "call_expression" if callee == "vec!" => list.filter(|it| !parts(*it).is_empty()).map(|list| (node, list)),
        "call_expression" if callee == "Some" => variable_part(call, *parts(list?).first()?),
        "call_expression" if ["into", "to_string", "to_owned"].contains(&last_name(callee)) => {
            let receiver = node.child_by_field_name("function")?.child_by_field_name("value")?;
            is_literal(call, receiver).then_some((receiver, receiver))
        }
        _ => None,
    }
}

/// The assertion stays, for the types that it settles, but runs only while there is no order.
fn disarm(hooks: &mut Hooks, at: SyntaxNode, name: Node, list: Node, module: &str) {
    let operands = parts(list);
    let count = if text_of(name, at.text) == "assert!" { 1 } else { 2 };
    let Some(operands) = operands.get(..count).filter(|_| at.text[list.byte_range()].starts_with('(')) else { return };
    hooks.assertions.push(at.node.byte_range());
    let site =
        |it: &Node| with_child(at, *it, |it| hooks.site(Site::observed(it))).map(|id| format!("{module}::enter({id})"));
    let sites: Vec<_> = operands.iter().map(site).collect();
    let Some(sites) = sites.into_iter().collect::<Option<Vec<_>>>() else { return };
    let breaks = |range: std::ops::Range<usize>| "\n".repeat(at.text[range].matches('\n').count());
    let (names, check) = if count == 1 { ("(__a,)", "*__a") } else { ("(__a, __b)", "__a, __b") };
    let seen = sites.iter().zip(["__a", "__b"]).map(|(site, value)| format!("{module}::see({site}, &{value});"));
    let body = format!("if {module}::is_off() {{ {}({check}); }} {}", text_of(name, at.text), seen.collect::<String>());
    let (start, end) =
        (at.node.start_byte()..operands[0].start_byte(), operands[count - 1].end_byte()..at.node.end_byte());
    hooks.replace(start.clone(), format!("match ({}", breaks(start)));
    for operand in operands {
        hooks.wrap(operand.byte_range(), "&(", ")");
    }
    hooks.leave_out(end.clone(), format!(",) {{ {names} => {{ {body} }} }}{}", breaks(end)));
}
