//! Tells whether a clause asks for more than the gates check, so that it is listed as partly unchecked.

use super::bans::code_rule;
use super::rule::Ban;
use super::vocabulary::{RuleWord, is_verb};
use super::words;
use crate::contract::model::Clause;

/// Whether the clause asks for more than the bans that the gates take from it. Advice and reasons ask for nothing.
pub fn says_more(clause: &Clause, bans_dependencies: bool) -> bool {
    use RuleWord::{
        Advice, And, Banned, Comma, End, Example, Filler, Import, Never, No, Not, Or, Permitted, Same, Use,
    };
    let bans = code_rule(clause).map(|rule| rule.bans).unwrap_or_default();
    let mut words = words::read(&clause.text);
    // "…, such as `a`" goes on with its phrase.
    while let Some(at) = words.windows(2).position(|pair| pair == [Comma, Example]) {
        words.remove(at);
    }
    let (mut is_advice, mut may_be_a_list) = (false, false);
    let holds_together = |before: &RuleWord, word: &RuleWord| {
        !matches!(word, End | Comma | Or | And | Advice) || *before == Comma && *word != End
    };
    let mut phrases = words.chunk_by(holds_together);
    let has_unjudged_phrase = phrases.any(|phrase| {
        let joints = phrase.iter().take_while(|word| matches!(word, End | Comma | Or | And | Advice | Filler)).count();
        let (joint, phrase) = phrase.split_at(joints);
        // In "do not use `a`, call `b` or log passwords", what looked like advice is a list.
        let resumes = joint.contains(&End) || joint.contains(&Or) && (may_be_a_list || joint.contains(&Comma));
        is_advice = joint.contains(&Advice) || is_advice && !resumes;
        may_be_a_list = !is_advice && joint.contains(&Comma);
        // "…because it does not scale" forbids nothing.
        let forbids = matches!(phrase.first(), Some(Not | No)) && joint.last() != Some(&Filler)
            || phrase
                .iter()
                .any(|word| matches!(word, Never | Same) || !is_advice && matches!(word, Not | No | Banned));
        let advises = matches!(phrase.first(), Some(Use | Import)) || phrase.contains(&Permitted);
        is_advice = !forbids && (is_advice || advises && !joint.contains(&Or));
        !(is_advice || is_judged(phrase, &bans) || bans_dependencies && is_about_dependencies(phrase))
    });
    // These words can introduce advice, but also a further duty.
    let prose = clause.text.split('`').step_by(2).collect::<String>().to_lowercase();
    has_unjudged_phrase || ["always ", "必须"].iter().any(|duty| prose.contains(duty))
}

/// Whether the phrase names what is searched for, or only says where.
fn is_judged(phrase: &[RuleWord], bans: &[Ban]) -> bool {
    use RuleWord::{Code, Codebase, Colon, Except, Filler, In, Including, Is, Library, Never, Not, Path, Tests};
    let is_banned =
        |word: &RuleWord| matches!(word, Code(span) | Path(span) if bans.iter().any(|ban| ban.pattern == *span));
    if let Some(first) = phrase.iter().position(is_banned) {
        let mut rest = phrase[first..].iter().take_while(|word| **word != Colon);
        return rest.all(|word| is_banned(word) || !matches!(word, Code(_) | RuleWord::Unsearchable));
    }
    let has_verb = phrase.iter().any(is_verb);
    phrase.iter().all(|word| match word {
        Path(path) => bans.iter().any(|ban| ban.scope.within.contains(path) || ban.scope.except.contains(path)),
        Tests | Library | Codebase => !has_verb && !phrase.contains(&Not) && !phrase.contains(&Never),
        _ => is_verb(word) || matches!(word, Not | Never | In | Except | Including | Is | Filler | Colon),
    })
}

fn is_about_dependencies(phrase: &[RuleWord]) -> bool {
    use RuleWord::{Code, Condition, Dependency, EditOrRun, Library, Never, No, Not, Other};
    let start = phrase.iter().position(|word| matches!(word, Not | Never | No | Condition)).unwrap_or(0);
    phrase.iter().any(|word| matches!(word, Dependency | Library))
        && !phrase[start..].iter().any(|word| matches!(word, Other | EditOrRun | Code(_)))
}
