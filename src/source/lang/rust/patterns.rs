//! Mutations of Rust's patterns. No switch can stand in one, so it stands in for the whole `match` or `if`.

use crate::source::lang::Replacement;
use crate::source::syntax::{SyntaxNode, parts, text_of};

/// Drops one side of a `|`.
pub fn without_alternative(at: SyntaxNode) -> Option<Replacement> {
    let pair = at.parent().filter(|it| it.kind() == "or_pattern" && at.kind() != "or_pattern")?;
    let other = parts(pair.node).into_iter().find(|other| *other != at.node)?;
    let (own, other) = (at.node.byte_range(), other.byte_range());
    let edit = if own.start < other.start { own.start..other.start } else { other.end..own.end };
    let whole = at.around().find(|it| ["match_expression", "if_expression"].contains(&it.kind()))?;
    Some(Replacement { edit, ..Replacement::of(at.node, "") }.within(whole.node))
}

/// Sends what an arm or an `if let` matches to the code that takes all the rest.
pub fn never_matching(at: SyntaxNode) -> Option<Replacement> {
    match at.kind() {
        "match_arm" => {
            let pattern = at.child("pattern").filter(|it| it.child_by_field_name("condition").is_none())?;
            let last = *parts(at.parent()?.node).last().filter(|last| **last != at.node)?;
            let takes_the_rest = text_of(last.child_by_field_name("pattern")?, at.text) == "_";
            let guarded = Replacement::of(pattern, format!("{} if false", at.code_of("pattern")));
            takes_the_rest.then_some(guarded.within(at.grandparent()?.node))
        }
        // Only a block or another `if` can follow an `else`.
        "if_expression" if at.child("condition")?.kind() == "let_condition" && at.parent_kind() != "else_clause" => {
            let otherwise = at.child("alternative").and_then(|clause| parts(clause).pop());
            Some(Replacement::of(at.node, otherwise.map_or("{}", |code| text_of(code, at.text))))
        }
        _ => None,
    }
}
