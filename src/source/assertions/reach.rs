//! Tells whether a test reaches a place, and whether a failure there would fail it.

use std::ops::Range;

use tree_sitter::Node;

use crate::source::construct::Construct;
use crate::source::expression::{TRUE, bare};
use crate::source::lang::Language;
use crate::source::syntax::{SyntaxNode, excerpt};
use crate::source::tokens::TokenList;

const NEVER: &[&str] = &["false", "False", "0"];

/// Why an assertion cannot fail.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display)]
pub enum Flaw {
    #[strum(to_string = "it is never reached")]
    Unreachable,
    #[strum(to_string = "a handler swallows its failure")]
    Swallowed,
    #[strum(to_string = "it holds for any result")]
    AlwaysTrue,
    #[strum(to_string = "it compares a value with itself")]
    Reflexive,
}

/// A `return` or `continue` that passes over the code after it.
pub struct Exit {
    passed_over: Range<usize>,
    /// `None` if it is always taken.
    condition: Option<String>,
}

pub fn is_if(at: SyntaxNode) -> bool {
    at.is(Construct::If) || at.is(Construct::ElseIf)
}

fn condition_is(at: SyntaxNode, list: &TokenList, words: &[&str]) -> bool {
    matches!(bare(list.field(at.node, &["condition"])), [only] if only.is_any(words))
}

impl Exit {
    pub fn read(at: SyntaxNode, list: &TokenList) -> Option<Self> {
        let (node, is_continue, is_return) = (at.node, at.is(Construct::Continue), at.is(Construct::Return));
        if !(is_return || is_continue) || list.of(node).get(1).is_some_and(|value| value.is("Err")) {
            return None;
        }
        let left =
            at.around().find(|outer| outer.is(Construct::Function) || is_continue && outer.is(Construct::Loop))?;
        let is_branch = |outer: &SyntaxNode| {
            let is_certain = condition_is(*outer, list, TRUE) && outer.field_holds("consequence", node.start_byte());
            let is_plain =
                outer.is(Construct::Block) || outer.kind().ends_with("block") || outer.kind() == "expression_statement";
            !is_certain && !is_plain
        };
        let branch = at.around().take_while(|outer| outer.node != left.node).find(is_branch);
        // A helper that returns a value early is doing its work, and skips nothing.
        let has_value = list.of(node).iter().skip(1).any(|token| !token.is_any(&["Ok", "(", ")", ";", "None", "nil"]));
        if branch.is_some() && is_return && has_value {
            return None;
        }
        let condition = branch.map(|branch| excerpt(&at.text[branch.node.start_byte()..node.end_byte()]));
        Some(Self { passed_over: node.end_byte()..left.node.end_byte(), condition })
    }

    pub fn is_conditional(&self) -> bool {
        self.condition.is_some()
    }
}

/// What stands between a test and a failure at one place.
#[derive(Debug, Clone, Default)]
pub struct Reach {
    /// The conditions under which the place is passed over, as they are written.
    pub conditions: Vec<String>,
    pub flaw: Option<Flaw>,
}

impl Reach {
    /// The place is `byte`, in the node `at`. `own_if` is the `if` whose condition the place itself asserts.
    pub fn of(
        language: &dyn Language,
        at: SyntaxNode,
        byte: usize,
        own_if: Option<Node>,
        exits: &[Exit],
        list: &TokenList,
    ) -> Self {
        let mut reach = Self::default();
        for exit in exits.iter().filter(|exit| exit.passed_over.contains(&byte)) {
            reach.conditions.extend(exit.condition.clone());
            if !exit.is_conditional() {
                reach.flaw = Some(Flaw::Unreachable);
            }
        }
        for outer in at.around().collect::<Vec<_>>().into_iter().rev() {
            if is_if(outer) && outer.field_holds("consequence", byte) {
                if condition_is(outer, list, NEVER) {
                    reach.flaw = Some(Flaw::Unreachable);
                } else if Some(outer.node) != own_if && outer.child("alternative").is_none() {
                    reach.conditions.push(excerpt(&format!("if {}", outer.code_of("condition"))));
                }
            } else if language.swallows(outer, byte, list) {
                reach.flaw = reach.flaw.or(Some(Flaw::Swallowed));
            }
        }
        reach
    }

    /// The reach of a place in a helper that is called from this place.
    pub fn and(&self, inner: &Self) -> Self {
        Self { conditions: [&self.conditions[..], &inner.conditions].concat(), flaw: self.flaw.or(inner.flaw) }
    }
}
