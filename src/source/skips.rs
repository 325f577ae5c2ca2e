//! Compares the marks that keep a test from running, or from failing a run. Each is given as a person would write it.

use std::collections::HashSet;

use super::expression::words;

/// The first of the marks in `now` that sets a condition which `before` did not have.
pub fn first_new<'a>(before: &[String], now: &'a [String]) -> Option<&'a String> {
    let known: HashSet<_> = before.iter().flat_map(|mark| condition_words(mark)).collect();
    now.iter().find(|mark| condition_words(mark).iter().any(|word| !known.contains(word)))
}

/// The words of a mark, without the reason that it gives.
fn condition_words(mark: &str) -> Vec<String> {
    let quotes_a_condition = mark.contains("cfg(") || mark.contains("importorskip");
    let said = mark.split(['"', '\'']).step_by(if quotes_a_condition { 1 } else { 2 });
    said.flat_map(words).filter(|word| !["reason", "all", "pytest", "mark", "f"].contains(&word.as_str())).collect()
}
