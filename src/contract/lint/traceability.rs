//! Rules on whether clauses, steps and values refer to one another.

use std::collections::HashSet;

use crate::base::text::listed;
use crate::contract::coverage::{why_unchecked, without_leads};
use crate::contract::diagnostic::Diagnostic;
use crate::contract::document::Document;
use crate::contract::markup::{is_cjk, is_one_of};
use crate::contract::model::{Clause, ClauseKind, StepKind};

const STOP_WORDS: &str = "the|and|for|not|must|should|shall|with|that|this|are|from|any|all|use|has|have|its|into|than|then|when|\
                          be|is|to|of|in|on|or|no|do|an|as|at|by|it|if|必须|禁止|不得|不要|使用|应该";

/// The stems of a text's words. Chinese has no spaces, so each pair of characters counts as a word.
fn keywords(text: &str) -> Vec<String> {
    let text = text.to_lowercase();
    let words = text.split(|c: char| !c.is_alphanumeric() || is_cjk(c)).filter(|word| word.len() > 1);
    let stem = |word: &str| {
        let root =
            ["ing", "ed", "es", "s", "e"].iter().find_map(|end| word.strip_suffix(end).filter(|root| root.len() > 2));
        root.unwrap_or(word).chars().take(5).collect()
    };
    let characters: Vec<_> = text.chars().collect();
    let pairs = characters.windows(2).filter(|pair| pair.iter().all(|&c| is_cjk(c) && c.is_alphabetic()));
    let pairs = pairs.map(String::from_iter).filter(|pair| !is_one_of(pair, STOP_WORDS));
    words.filter(|word| !is_one_of(word, STOP_WORDS)).map(stem).chain(pairs).collect()
}

/// The clauses of a task that share no word with any scenario.
fn unmentioned(document: &Document, is_wanted: fn(&Clause) -> bool) -> Vec<&Clause> {
    let wanted: Vec<_> = without_leads(document.clauses()).filter(|clause| is_wanted(clause)).collect();
    if wanted.is_empty() || !document.is_task() || document.scenarios().next().is_none() {
        return vec![];
    }
    let texts = document.scenarios().flat_map(|scenario| {
        let steps = scenario
            .steps
            .iter()
            .flat_map(|step| [&step.text].into_iter().chain(step.table.iter().flatten()).chain(&step.block));
        steps.chain([&scenario.name]).chain(scenario.selectors.iter().map(|selector| &selector.filter))
    });
    let mentioned: HashSet<_> = texts.flat_map(|text| keywords(text)).collect();
    let is_apart = |text: &String| {
        let words = keywords(text);
        !words.is_empty() && !words.iter().any(|word| mentioned.contains(word))
    };
    wanted.into_iter().filter(|clause| is_apart(&clause.text) && clause.lead.as_ref().is_none_or(is_apart)).collect()
}

pub fn coverage(document: &Document) -> Vec<Diagnostic> {
    let uncovered = unmentioned(document, |clause| clause.kind.is_constraint() && why_unchecked(clause).is_some());
    let warn = |clause: &Clause| {
        Diagnostic::warning("coverage", clause.line, format!("no scenario mentions \"{}\"", clause.text))
            .suggesting("add a scenario that fails when this constraint is broken")
    };
    uncovered.into_iter().map(warn).collect()
}

pub fn decision_coverage(document: &Document) -> Vec<Diagnostic> {
    let uncovered = unmentioned(document, |clause| clause.kind == ClauseKind::Decision && clause.depth == 0);
    let warn = |clause: &Clause| {
        let message = format!("no scenario mentions the decision \"{}\"", clause.text);
        Diagnostic::warning("decision-coverage", clause.line, message)
            .suggesting("if it can be observed, add a scenario that shows it")
    };
    uncovered.into_iter().map(warn).collect()
}

/// Finds a name such as `order-17` that a When step uses and that only another scenario sets up. It shows that the
/// scenario depends on that one.
pub fn implicit_dep(document: &Document) -> Vec<Diagnostic> {
    let is_identifier = |value: &str| {
        let is_plain = value.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '#'));
        is_plain && value.contains(char::is_alphabetic) && value.contains(|c: char| c.is_ascii_digit())
    };
    let (mut found, mut set_up_earlier) = (vec![], HashSet::new());
    for scenario in document.scenarios() {
        let first_when = scenario.steps.iter().position(|step| step.kind == StepKind::When);
        let (setting, acting) = scenario.steps.split_at(first_when.unwrap_or(scenario.steps.len()));
        let given = setting.iter().flat_map(|step| step.params.iter().chain(step.table.iter().flatten()));
        let given: HashSet<_> = given.collect();
        for step in acting.iter().filter(|step| step.kind == StepKind::When && scenario.depends_on.is_empty()) {
            let is_borrowed = |value: &&String| {
                !given.contains(value)
                    && (set_up_earlier.contains(value) && value.starts_with(char::is_alphabetic)
                        || is_identifier(value))
            };
            let borrowed = listed(step.params.iter().filter(is_borrowed).map(|value| format!("\"{value}\"")));
            if !borrowed.is_empty() {
                found.push({
                    Diagnostic::info(
                        "implicit-dep",
                        step.line,
                        format!("no Given step of this scenario sets up {borrowed}"),
                    )
                    .suggesting("add a Given step, or name the scenario that does in `Depends:`")
                });
            }
        }
        set_up_earlier.extend(given);
    }
    found
}
