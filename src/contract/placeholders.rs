//! Finds the text of a template that was never filled in.

use std::sync::LazyLock;

use super::diagnostic::Diagnostic;
use super::document::{Block, Document};
use super::resolved::Contract;

/// The first paragraph of each of these asks for an intent.
const WITH_INTENT: [&str; 4] = [
    include_str!("../../assets/templates/task.en.md"),
    include_str!("../../assets/templates/task.zh.md"),
    include_str!("../../assets/templates/rewrite-parity.en.md"),
    include_str!("../../assets/templates/rewrite-parity.zh.md"),
];
/// The scenarios of these stand for real ones.
const WITH_STEPS: [&str; 3] = [WITH_INTENT[0], WITH_INTENT[1], include_str!("../../assets/templates/fix.md")];

static SAMPLE_STEPS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let lines = WITH_STEPS.iter().flat_map(|template| template.lines()).filter_map(|line| line.strip_prefix("  "));
    lines.filter_map(|line| Some(line.split_once(' ')?.1)).collect()
});

/// A template in two languages has the Chinese words after a slash.
fn first_language(text: &str) -> &str {
    text.split(" / ").next().unwrap_or(text).trim()
}

fn first_line(document: &Document) -> Option<usize> {
    let is_prompt =
        |line: &str| WITH_INTENT.iter().any(|template| template.lines().nth(2) == Some(first_language(line)));
    let is_sample = |step: &str| SAMPLE_STEPS.contains(&first_language(step));
    document.blocks().find_map(|block| match block {
        Block::Text { text, line } => text.lines().position(is_prompt).map(|offset| line + offset),
        // One step such as "When it is submitted" may well be the author's own.
        Block::Scenario(scenario) => {
            (scenario.steps.iter().filter(|step| is_sample(&step.text)).count() > 1).then_some(scenario.line)
        }
        _ => None,
    })
}

pub(super) fn template_text(document: &Document) -> Vec<Diagnostic> {
    let found = |line| Diagnostic::warning("template-text", line, "this is still the template's text");
    first_line(document)
        .map(|line| found(line).suggesting("fill it in; until then the contract cannot be sealed"))
        .into_iter()
        .collect()
}

impl Contract {
    /// The first line that still holds a template's text.
    pub fn template_text(&self) -> Option<usize> {
        first_line(self.own())
    }
}
