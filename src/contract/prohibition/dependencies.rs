//! Recognises "Do not add new dependencies" in its many wordings.

use super::bans::{may_prohibit, negation_is_implied};
use super::vocabulary::RuleWord;
use super::{shared_negation, words};
use crate::contract::model::Clause;

/// Whether the clause bans every new dependency. A ban on one kind, or with exceptions, cannot be checked.
pub fn bans_new_dependencies(clause: &Clause) -> bool {
    let lower = clause.text.to_lowercase();
    if !may_prohibit(clause)
        || !["dep", "crate", "librar", "package", "依赖", "库", "包"].iter().any(|noun| lower.contains(noun))
    {
        return false;
    }
    // To the vocabulary "without" is a condition, but here it is the ban itself.
    let text = ["adding", "introducing", "new ", "any new "]
        .iter()
        .fold(lower, |text, next| text.replace(&format!("without {next}"), &format!("; no {next}")));
    let lead = clause.lead.as_deref().filter(|lead| lead.trim_end().ends_with([':', '：']));
    let mut words = words::read(&format!("{} {text}", lead.unwrap_or_default()));
    let says_it_itself =
        lead.is_some() || words.iter().any(|word| matches!(word, RuleWord::Banned | RuleWord::Permitted));
    if negation_is_implied(clause) && !says_it_itself && matches!(words.first(), Some(RuleWord::Add | RuleWord::New)) {
        words.insert(0, RuleWord::No);
    }
    words.retain(|word| !matches!(word, RuleWord::Filler | RuleWord::Is) && !is_manifest(word));
    let has_exception =
        |sentence: &[RuleWord]| sentence.iter().any(|word| matches!(word, RuleWord::Except | RuleWord::Condition));
    words.split(|word| *word == RuleWord::End).flat_map(shared_negation::of).any(|half| {
        !has_exception(&half) && (0..half.len()).any(|at| starts_a_phrase(&half[..at]) && is_ban(&half[at..]))
    })
}

fn is_manifest(word: &RuleWord) -> bool {
    let manifests = ["cargo.toml", "package.json", "pyproject.toml", "go.mod", "requirements.txt"];
    matches!(word, RuleWord::Path(name) if manifests.iter().any(|manifest| name.eq_ignore_ascii_case(manifest)))
}

/// A subject such as "the parser" or `core` would narrow the ban to a part of the project.
fn starts_a_phrase(before: &[RuleWord]) -> bool {
    let mut subject =
        before.iter().rev().take_while(|word| !matches!(word, RuleWord::Comma | RuleWord::Colon | RuleWord::And));
    !matches!(before.first(), Some(RuleWord::In | RuleWord::Code(_) | RuleWord::Path(_)))
        && subject.all(|word| matches!(word, RuleWord::Codebase | RuleWord::Add | RuleWord::Use))
}

fn is_ban(words: &[RuleWord]) -> bool {
    use RuleWord::{
        Add, Banned, Codebase, Colon, Dependency, EditOrRun, Existing, Import, In, Never, New, No, Not, Only, Or,
        Other, Permitted, Preposition, Use,
    };
    let rest = match words {
        [Only, Use, Existing, Dependency, rest @ ..]
        | [Use, Only, Existing, Dependency, rest @ ..]
        | [Only, Existing, Dependency, rest @ ..] => Some(rest),
        [Not | Never | No, rest @ ..] => {
            let lead_in = rest.iter().take_while(|word| matches!(word, In | Preposition | Codebase | Colon)).count();
            match &rest[lead_in..] {
                [Add, Or, Add | EditOrRun | Other, rest @ ..]
                | [EditOrRun | Other, Or, Add, rest @ ..]
                | [Add, rest @ ..] => after_noun(rest),
                [Use | Import, rest @ ..] if rest.first() == Some(&New) => after_noun(rest),
                rest @ [New, ..] => after_noun(rest),
                _ => None,
            }
        }
        [Add | New | Dependency, ..] => match after_noun(words.strip_prefix(&[Add]).unwrap_or(words)) {
            Some([Not | Never, Add, rest @ ..]) => Some(rest),
            Some([Banned, rest @ ..]) if words[0] != Dependency => Some(rest),
            _ => None,
        },
        _ => None,
    };
    rest.is_some_and(|rest| {
        let mut tail = rest
            .iter()
            .take_while(|word| !matches!(word, RuleWord::Comma | Colon | RuleWord::Advice | RuleWord::And | Or));
        tail.all(|word| matches!(word, In | Preposition | Codebase | Permitted | Add))
    })
}

/// What follows "new external dependencies", if the words start so.
fn after_noun(words: &[RuleWord]) -> Option<&[RuleWord]> {
    let is_part = |word: &&RuleWord| {
        matches!(word, RuleWord::New | RuleWord::Codebase | RuleWord::Library | RuleWord::Dependency | RuleWord::Colon)
    };
    let (noun, rest) = words.split_at(words.iter().take_while(is_part).count());
    let is_whole = match noun.last()? {
        RuleWord::Dependency => true,
        RuleWord::Library => noun.contains(&RuleWord::New),
        _ => false,
    };
    is_whole.then_some(rest)
}
