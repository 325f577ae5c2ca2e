//! Finds functions and types among the rows of a diff, by keywords and indentation, in any language.

use std::ops::Range;

use super::diff::{FileDiff, RowKind};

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

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition {
    /// From the comments and attributes that lead it, to its last row.
    pub rows: Range<usize>,
    /// The row that names it.
    pub head: usize,
    pub is_function: bool,
    parent: Option<usize>,
}

/// In order. What is defined inside a function counts as a part of that function.
#[derive(Debug, Default)]
pub struct Definitions(Vec<Definition>);

impl Definitions {
    pub fn of(diff: &FileDiff) -> Self {
        let mut all: Vec<Definition> = Vec::new();
        // The indentation and index of each definition that has not ended yet.
        let mut open: Vec<(usize, usize)> = Vec::new();
        let (mut lead, mut after_code) = (None, 0);
        for (at, row) in diff.rows.iter().enumerate().filter(|(_, row)| row.kind != RowKind::Heading) {
            let line = diff.text(row);
            let code = line.trim_start();
            let indent = line.len() - code.len();
            if code.is_empty() {
                lead = None;
                continue;
            }
            if code.starts_with(['/', '*', '#', '@']) {
                lead = lead.or(Some(at));
                continue;
            }
            let continues = code.starts_with([')', '}', ']', '{', '>']) || matches!(code.trim_end(), "where" | "end");
            while let Some((_, ended)) = open.pop_if(|(own, _)| indent + usize::from(continues) <= *own) {
                all[ended].rows.end = after_code;
            }
            let parent = open.last().map(|(_, parent)| *parent);
            if parent.is_none_or(|parent| !all[parent].is_function)
                && let Some(is_function) = defines_function(code[..code.floor_char_boundary(LOOKED_AT)].trim_end())
            {
                open.push((indent, all.len()));
                all.push(Definition { rows: lead.unwrap_or(at)..diff.rows.len(), head: at, is_function, parent });
            }
            (lead, after_code) = (None, at + 1);
        }
        Self(all)
    }

    pub fn starting_in(&self, rows: Range<usize>) -> &[Definition] {
        let from = |row| self.0.partition_point(|definition| definition.rows.start < row);
        &self.0[from(rows.start)..from(rows.end.max(rows.start))]
    }

    /// The innermost definition that holds the row.
    pub fn around(&self, row: usize) -> Option<&Definition> {
        let latest = self.starting_in(0..row + 1).last();
        std::iter::successors(latest, |inner| self.0.get(inner.parent?)).find(|outer| outer.rows.contains(&row))
    }
}

/// `None` if the line defines nothing, and `false` for a type or a module.
fn defines_function(code: &str) -> Option<bool> {
    if code.ends_with(';') {
        return None;
    }
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    let mut rest = code;
    let mut word;
    loop {
        (word, rest) = rest.split_at(rest.find(|character| !is_in_name(character)).unwrap_or(rest.len()));
        if !MODIFIERS.contains(&word) {
            break;
        }
        rest = rest.trim_start_matches("\"C\"").trim_start_matches([' ', '(', ')']);
    }
    let is_keyword = rest.starts_with([' ', '<', '!', '*']) && !rest.trim_start().starts_with(['=', ':']);
    match word {
        _ if is_keyword && FUNCTIONS.contains(&word) => Some(true),
        _ if code.ends_with(',') => None,
        _ if is_keyword && CONTAINERS.contains(&word) => Some(false),
        _ if word.is_empty() || STATEMENTS.contains(&word) || !code.ends_with('{') => None,
        "describe" => Some(false),
        // A method, a test or an arrow function.
        _ => (rest.contains('(') && (!rest.contains(" = ") || rest.contains("=>") || rest.contains("function")))
            .then_some(true),
    }
}
