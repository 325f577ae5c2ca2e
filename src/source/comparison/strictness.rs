//! Tells whether one expectation lets values pass that another did not.

use crate::source::assertions::{Expectation, Relation};
use crate::source::tokens::{Token, TokenKind};

#[derive(PartialEq, Eq)]
pub enum ExpectationChange {
    Looser,
    OtherValue,
}

/// `None` if `new` is at least as strict as `old`, and expects the same value.
pub fn difference(old: &Expectation, new: &Expectation) -> Option<ExpectationChange> {
    use Relation::{Contains, Differs, Equals, IsTrue, Near, Raises};
    // Two values may be built alike on purpose. That says less only where a fixed value was expected before.
    let relation = if new.relation == Relation::EqualsItself && old.relation != Equals { Equals } else { new.relation };
    let ranks = (old.relation.rank(), relation.rank());
    let is_weaker = matches!(ranks, (Some(old), Some(new)) if new < old) || matches!(ranks, (None, Some(0..=1)));
    let is_nothing = |it: &Expectation| it.relation == Equals && it.expected.is_empty();
    let is_something = |it: &Expectation| matches!(it.relation, IsTrue | Differs) && it.expected.is_empty();
    let has_same_subject = old.subject == new.subject;
    if has_same_subject && (is_nothing(old) && is_something(new) || is_something(old) && is_nothing(new)) {
        return Some(ExpectationChange::OtherValue);
    }
    if matches!(old.relation, Equals | Near) && throws_more_away(old, new) {
        return Some(ExpectationChange::Looser);
    }
    if interval(old).zip(interval(new)).is_some_and(|(old, new)| old.0 <= new.0 && new.1 <= old.1) {
        return None;
    }
    let slack = old.slack.zip(new.slack).filter(|_| old.relation == new.relation);
    if is_weaker || new.wildcards > old.wildcards || slack.is_some_and(|(old, new)| new > old) {
        return Some(ExpectationChange::Looser);
    }
    let (was, is) = (values(&old.expected), values(&new.expected));
    let is_partial = matches!(new.relation, Contains | Raises);
    if old.expects_error && !new.expects_error {
        return Some(ExpectationChange::OtherValue);
    }
    let is_tighter = slack.is_some() && new.relation != Near
        || new.wildcards < old.wildcards
        || matches!(ranks, (Some(old), Some(new)) if new > old) && old.relation != Near;
    if is_tighter {
        None
    } else if has_same_subject && is_nothing(old) && !is.is_empty() {
        Some(ExpectationChange::OtherValue)
    } else if is_within(&was, &is, is_partial) {
        None
    } else if is_partial && is_within(&is, &was, true) {
        Some(ExpectationChange::Looser)
    } else {
        Some(ExpectationChange::OtherValue)
    }
}

/// Whether the same result is now sorted, rounded or cut before it is compared.
fn throws_more_away(old: &Expectation, new: &Expectation) -> bool {
    old.result.tokens == new.result.tokens && new.result.losses > old.result.losses
}

/// The least and the greatest number that passes, if a number is expected within a tolerance.
fn interval(expectation: &Expectation) -> Option<(f64, f64)> {
    let ([value], 0) = (&expectation.expected[..], expectation.wildcards) else { return None };
    let tolerance = expectation.slack.filter(|_| expectation.relation == Relation::Near)?;
    value.as_number().map(|value| (value - tolerance, value + tolerance))
}

/// The literals, truth values, variants and types in an expected value.
fn values(expected: &[Token]) -> Vec<&Token> {
    let is_type = |token: &Token| {
        token.text.starts_with(char::is_uppercase) && !token.is_any(&["Some", "Ok", "String", "Box", "Vec"])
    };
    expected.iter().filter(|token| token.is_literal() || token.is_any(&["true", "false"]) || is_type(token)).collect()
}

/// Whether `all` has the `wanted` values in the same order. With `in_part`, a string may be part of a longer one.
fn is_within(wanted: &[&Token], all: &[&Token], in_part: bool) -> bool {
    let mut all = all.iter();
    wanted.iter().all(|wanted| {
        all.any(|value| {
            value == wanted || in_part && value.kind == TokenKind::String && value.text.contains(&wanted.text)
        })
    })
}
