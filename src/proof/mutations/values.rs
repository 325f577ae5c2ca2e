//! Mutations that put an empty value in place of a whole expression.

use super::Mutation;
use super::left_out::is_message;
use super::operators::is_operand_of_logic;
use crate::runners::mutants::mutant::Operator;
use crate::source::Construct;
use crate::source::lang::{Language, Replacement, StandIn};
use crate::source::syntax::{SyntaxNode, first_line, parts};

/// Replaces what a function returns.
pub fn result(language: &dyn Language, at: SyntaxNode) -> Option<Mutation> {
    if !language.is_result(at) {
        return None;
    }
    Some(Mutation::new(language, at, Operator::Result, language.other_result(at, emptied(language, at))?))
}

/// For a line that has no other mutation: replaces the first value on it.
pub fn fallback(language: &dyn Language, at: SyntaxNode) -> Option<Mutation> {
    if is_operand_of_logic(at) && !at.is(Construct::Parentheses) {
        let negated = format!("{}({})", language.spelling().not, at.code());
        return Some(Mutation::replacing(language, at, Operator::Logic, negated));
    }
    let replacement = match language.stand_in(at)? {
        StandIn::Always(replacement) => replacement,
        _ if is_unreplaceable(at) || is_message(at) => return None,
        StandIn::ForValue(replacement) => replacement,
        StandIn::Empty => emptied(language, at)?,
    };
    Some(Mutation::new(language, at, Operator::Result, replacement))
}

/// Statements, and expressions whose parts have mutations of their own or that no value can stand in for.
fn is_unreplaceable(at: SyntaxNode) -> bool {
    use Construct::{Block, Boolean, Function, Number, Text, UnquotedText, Unreplaceable};
    let endings = ["_statement", "_item", "_declaration", "_splat", "_block", "_literal"];
    [Block, Function, Boolean, Number, Unreplaceable].into_iter().any(|construct| at.is(construct))
        || at.is(Text) && !at.is(UnquotedText)
        || endings.iter().any(|ending| at.kind().ends_with(ending))
}

fn emptied(language: &dyn Language, at: SyntaxNode) -> Option<Replacement> {
    let is_comparison = matches!(at.code_of("operator"), "==" | "!=" | "===" | "!==" | "<" | "<=" | ">" | ">=");
    if is_unreplaceable(at) || is_comparison || language.is_empty_value(at.code()) {
        return None;
    }
    language.emptied(at)
}

/// For a line that has no other mutation: leaves out the method call that stands on it.
pub fn call_left_out(language: &dyn Language, at: SyntaxNode) -> Option<Mutation> {
    let method = at.child("function")?;
    let receiver = ["value", "object", "operand"].into_iter().find_map(|name| method.child_by_field_name(name))?;
    let name = *parts(method).last().filter(|name| first_line(**name) > first_line(receiver))?;
    if !language.can_leave_out(at) {
        return None;
    }
    let continues = |it: &SyntaxNode| {
        it.parent().is_some_and(|outer| outer.node.start_byte() == it.node.start_byte() && outer.is(Construct::Postfix))
    };
    let chain = at.outward().find(|it| !continues(it))?;
    let replacement = Replacement { edit: receiver.end_byte()..at.node.end_byte(), ..Replacement::of(name, "") };
    Some(Mutation::new(language, chain, Operator::Removal, replacement))
}
