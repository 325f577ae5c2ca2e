//! Splits a sentence that forbids several things with one negation.

use super::vocabulary::{RuleWord, is_verb};

/// The sentence, then each later half with the negation that it shares: "do not A or B" also says "do not B".
pub fn of(sentence: &[RuleWord]) -> Vec<Vec<RuleWord>> {
    use RuleWord::{Advice, And, Colon, Comma, Condition, EditOrRun, Except, Filler, In, Never, New, No, Not, Or};
    let half = |at: usize| {
        let rest = &sentence[at + 1..];
        rest.iter().find(|word| **word != Filler).filter(|word| is_verb(word) || **word == New)?;
        let marker = sentence[..at].iter().rposition(|word| matches!(word, Not | Never | No))?;
        let first = &sentence[marker + 1..at];
        let first = first.strip_suffix(&[Comma]).unwrap_or(first);
        // Chinese puts the place before the verbs, and it holds for both.
        let place = match first.first() {
            Some(In | Except) => first.iter().position(|word| is_verb(word) || *word == EditOrRun)?,
            _ => 0,
        };
        // After any of these, "or" may join advice or a description.
        let strays =
            |word: &RuleWord| matches!(word, And | Advice | Colon | Comma | Condition | Except | RuleWord::Preposition);
        let has_object = first[place..].iter().any(|word| !is_verb(word) && !matches!(word, Filler | EditOrRun));
        (has_object && !first[place..].iter().any(strays)).then(|| [&sentence[..=marker + place], rest].concat())
    };
    let later = (0..sentence.len()).filter(|at| sentence[*at] == Or).filter_map(half);
    std::iter::once(sentence.to_vec()).chain(later).collect()
}
