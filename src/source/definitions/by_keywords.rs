//! Finds functions and types by keywords and indentation, where no syntax tree is at hand.

use super::Definition;
use crate::source::expression::names_in;

/// Only the start of a line is looked at.
const LOOKED_AT: usize = 300;
const MODIFIERS: &[&str] = &[
    "pub",
    "crate",
    "super",
    "async",
    "unsafe",
    "const",
    "extern",
    "export",
    "default",
    "declare",
    "abstract",
    "public",
    "private",
    "protected",
    "internal",
    "static",
    "final",
    "override",
    "open",
    "data",
    "sealed",
    "local",
];
const FUNCTIONS: &[&str] = &["fn", "def", "defp", "func", "fun", "function", "sub", "macro_rules"];
const CONTAINERS: &[&str] = &[
    "class",
    "impl",
    "struct",
    "enum",
    "union",
    "trait",
    "mod",
    "module",
    "defmodule",
    "interface",
    "namespace",
    "type",
    "object",
];
const STATEMENTS: &[&str] = &[
    "if", "else", "for", "foreach", "while", "loop", "switch", "match", "case", "catch", "return", "await", "try",
    "do", "with", "using", "new", "go", "defer", "select", "when",
];

pub fn definitions_by_keywords(text: &str) -> Vec<Definition> {
    let mut all: Vec<Definition> = vec![];
    // The indentation and index of each definition that has not ended yet.
    let mut open: Vec<(usize, usize)> = vec![];
    for (line, number) in text.lines().zip(1..) {
        let code = line.trim_start();
        if code.is_empty() || code.starts_with(['/', '*', '#', '@']) {
            continue;
        }
        let indent = line.len() - code.len();
        let continues = code.starts_with([')', '}', ']', '{', '>']) || matches!(code.trim_end(), "where" | "end");
        open.retain(|(own, _)| *own < indent + usize::from(continues));
        if open.last().is_none_or(|(_, parent)| !all[*parent].is_function)
            && let Some((is_function, name)) = defined_by(code[..code.floor_char_boundary(LOOKED_AT)].trim_end())
        {
            all.push(Definition {
                name: name.map(String::from),
                head: number,
                last_line: number,
                depth: open.len(),
                is_function,
            });
            open.push((indent, all.len() - 1));
        }
        for (_, index) in &open {
            all[*index].last_line = number;
        }
    }
    all
}

/// Whether the line defines a function and not a type or a module, and the name that follows its keyword.
fn defined_by(code: &str) -> Option<(bool, Option<&str>)> {
    if code.ends_with(';') {
        return None;
    }
    let mut rest = code;
    let word = loop {
        let word = names_in(rest).next().unwrap_or_default();
        rest = &rest[word.len()..];
        if !MODIFIERS.contains(&word) {
            break word;
        }
        rest = rest.trim_start_matches("\"C\"").trim_start_matches([' ', '(', ')']);
    };
    let is_keyword = rest.starts_with([' ', '<', '!', '*']) && !rest.trim_start().starts_with(['=', ':']);
    let name = rest.strip_prefix(' ').and_then(|rest| names_in(rest).next()).filter(|name| !name.is_empty());
    if is_keyword && FUNCTIONS.contains(&word) {
        return Some((true, name));
    }
    if is_keyword && CONTAINERS.contains(&word) && !code.ends_with(',') {
        return Some((false, name));
    }
    if word.is_empty() || STATEMENTS.contains(&word) || !code.ends_with('{') {
        return None;
    }
    // A method, a test or an arrow function.
    let is_function = rest.contains('(') && (!rest.contains(" = ") || rest.contains("=>") || rest.contains("function"));
    if word == "describe" { Some((false, None)) } else { is_function.then_some((true, None)) }
}
