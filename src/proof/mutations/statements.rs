//! Statements: which can be removed, where a probe goes, and which lines only open a body.

use std::ops::RangeInclusive;

use tree_sitter::Node;

use super::Mutation;
use crate::runners::mutants::mutant::{Operator, SiteKind};
use crate::source::Construct;
use crate::source::lang::Language;
use crate::source::syntax::{SyntaxNode, first_line, last_line, parts, text_of};

/// Whether the node is one of the statements of a block, a case or a script.
pub fn is_statement(at: SyntaxNode) -> bool {
    let is_listed = at.parent_is(Construct::Block) || at.parent_is(Construct::Statements) && !at.is_field("value");
    is_listed && at.node.is_named() && !at.is(Construct::NotAStatement)
}

/// Leaves out a statement that is there for its effect.
pub fn removal(language: &dyn Language, at: SyntaxNode) -> Option<Mutation> {
    if !is_statement(at) && !language.is_bare_body(at) {
        return None;
    }
    let inner = if at.kind() == "expression_statement" { at.node.named_child(0)? } else { at.node };
    let is_removable = if at.grammar.is(inner, Construct::Return) {
        leaves_early(language, at, inner)
    } else {
        language.is_removable(at, inner)
    };
    is_removable
        .then(|| Mutation { kind: SiteKind::Statement, ..Mutation::replacing(language, at, Operator::Removal, "") })
}

/// A `return` that has no value to replace, or whose value is an error, after which the function would go on.
fn leaves_early(language: &dyn Language, at: SyntaxNode, exit: Node) -> bool {
    let is_in_if = at.outward().take(3).any(|it| it.is_field("consequence"));
    let value = parts(exit).first().map(|value| text_of(*value, at.text));
    (is_in_if && value.is_some() || !is_last_to_run(at))
        && at.kind().ends_with("_statement")
        && value.is_none_or(|value| language.is_empty_value(value) || value.starts_with("Err("))
}

/// Whether nothing of its function follows the statement, on its way out.
fn is_last_to_run(statement: SyntaxNode) -> bool {
    let mut within = statement.outward().take_while(|it| !it.is(Construct::Function));
    within.all(|it| {
        let is_followed =
            is_statement(it) && it.parent().is_some_and(|block| parts(block.node).last() != Some(&it.node));
        !is_followed && !it.is(Construct::Loop) && !it.is(Construct::Case)
    })
}

/// The probe that tells whether the code around this token runs.
pub fn probe(language: &dyn Language, token: SyntaxNode) -> Option<Mutation> {
    let grammar = token.grammar;
    let takes_a_probe = |statement: &Node| {
        let defined = statement.child_by_field_name("declaration").unwrap_or(*statement);
        !grammar.is(defined, Construct::Function) && !defined.is_error() && language.takes_a_probe(*statement)
    };
    for at in token.outward() {
        let (site, kind) = if at.is_field("body") && at.parent_is(Construct::Function) && !at.is(Construct::Block) {
            (at.node, SiteKind::Value)
        } else if at.is(Construct::Arm) {
            let value = at.child("value")?;
            if grammar.is(value, Construct::Block) {
                (parts(value).first().copied().filter(takes_a_probe)?, SiteKind::Entry)
            } else {
                (value, SiteKind::Value)
            }
        } else if is_statement(at) {
            (Some(at.node).filter(takes_a_probe)?, SiteKind::Entry)
        } else if at.is(Construct::Members) {
            return None;
        } else {
            continue;
        };
        let line = first_line(if at.is(Construct::Arm) { at.node } else { site });
        let edit = site.start_byte()..site.start_byte();
        let replacement = String::new();
        return Some(Mutation { line, site: site.byte_range(), kind, operator: Operator::Probe, edit, replacement });
    }
    None
}

/// For a body: the lines that open it, such as a signature or an `else`, and the lines of the whole.
pub fn opening(language: &dyn Language, at: SyntaxNode) -> Option<(RangeInclusive<usize>, RangeInclusive<usize>)> {
    let (start, end) = (first_line(at.node), last_line(at.node));
    if at.is(Construct::Case) {
        return Some((start..=start, start..=end));
    }
    let owner = at.parent().filter(|_| at.is(Construct::Body))?;
    let follows_a_block = at.node.prev_named_sibling().is_some_and(|before| at.grammar.is(before, Construct::Block));
    let first = if follows_a_block || is_statement(at) { start } else { first_line(owner.node) };
    let last = if language.spelling().has_braces { start } else { start - 1 };
    (first <= last).then_some((first..=last, start..=end))
}
