//! Splits a sentence such as "WHEN a day begins THEN a file is created" into steps.

use std::sync::LazyLock;

use regex::Regex;

use super::model::{Keyword, PlanStep};
use crate::base::text::{one_line, regex};

/// A keyword counts if it is bold, opens the text or a line, follows a comma, or is in capitals.
static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?m)`[^`]*`|\*\*(?i:(given|when|then|and|but|if|while|where|假设|假如|给定|当|那么|则|并且))[:：]?\*\*[:：]?|^[ \t]*(Given|When|Then|And|But|AND|BUT|IF|WHILE|WHERE)[ :]|\A(given|when|then|and) |, ((?i:when|then)|IF|WHILE|WHERE) |(?:^|[ ,，、])(GIVEN|WHEN|THEN)[ :]",
    )
});

fn keyword(word: &str) -> Keyword {
    match word.to_lowercase().as_str() {
        "when" | "if" | "当" => Keyword::When,
        "then" | "那么" | "则" => Keyword::Then,
        "and" | "并且" => Keyword::And,
        "but" => Keyword::But,
        _ => Keyword::Given,
    }
}

/// The text before the first keyword, and the steps.
pub fn split(text: &str) -> (String, Vec<PlanStep>) {
    let marks: Vec<_> = KEYWORD
        .captures_iter(text)
        .filter_map(|found| Some((found.get(0)?.range(), found.iter().skip(1).flatten().next()?.as_str())))
        .collect();
    let end_of = |at: usize| marks.get(at).map_or(text.len(), |(range, _)| range.start);
    let tidy = |piece: &str| one_line(piece).trim_matches([',', '，', '、', ' ']).to_owned();
    let steps = marks.iter().enumerate().map(|(at, (range, word))| {
        let said = tidy(&text[range.end..end_of(at + 1)]);
        // These words say more than the keyword that stands for them.
        let kept = ["if", "while", "where"].into_iter().find(|kept| word.eq_ignore_ascii_case(kept));
        match kept {
            Some("if") | None => PlanStep::new(keyword(word), said),
            Some(kept) => PlanStep::new(keyword(word), format!("{kept} {said}")),
        }
    });
    let mut steps: Vec<_> = steps.collect();
    if !has_outcome(&steps) {
        let outcome = steps.last_mut().and_then(cut_outcome);
        steps.extend(outcome);
    }
    (tidy(&text[..end_of(0)]), steps)
}

/// EARS, which Kiro writes, needs no THEN: "WHEN a day begins, THE logger SHALL create a file".
fn cut_outcome(step: &mut PlanStep) -> Option<PlanStep> {
    let before = &step.text[..step.text.find(" SHALL ").or(step.text.find(" shall "))?];
    let is_outside_code = |at: &usize| before[..*at].matches('`').count().is_multiple_of(2);
    let at = [" then ", " THE ", ", the "].into_iter().find_map(|mark| before.rfind(mark).filter(is_outside_code))?;
    let outcome = step.text.split_off(at);
    step.text.truncate(step.text.trim_end_matches(',').len());
    Some(PlanStep::new(Keyword::Then, outcome.trim_start_matches([',', ' ']).trim_start_matches("then ")))
}

pub fn has_outcome(steps: &[PlanStep]) -> bool {
    steps.iter().any(|step| step.keyword == Keyword::Then)
}

/// The steps of a whole criterion. One that does not have the form of steps is a single outcome.
pub fn of_statement(text: &str) -> Vec<PlanStep> {
    match split(text) {
        (lead, steps) if lead.is_empty() && has_outcome(&steps) => steps,
        (lead, mut steps) if has_outcome(&steps) && steps[0].keyword == Keyword::Given => {
            steps[0].text = format!("{} ({})", steps[0].text, lead.trim_end_matches([':', '：']));
            steps
        }
        _ => vec![PlanStep::new(Keyword::Then, one_line(text))],
    }
}
