//! Finds text that looks like a criterion but is not a scenario, so that it is reported and never passes unchecked.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::keywords::{self, Field};
use super::lines::ContractLine;
use crate::contract::document::{Block, Section, SectionKind};
use crate::contract::markup::{bullet, is_divider, join, without_checkbox};
use crate::contract::model::StepKind;
use crate::contract::problem::LineProblem;

pub fn unread_header(line: usize) -> LineProblem {
    let fix = "open each scenario with a line `Scenario: <name>`, outside any `>` quote; put a remark in `<!-- -->`";
    LineProblem::new(line, "a scenario seems to start here, but this line is not a scenario header", fix)
}

fn without_quote_marks(text: &str) -> &str {
    text.trim_start_matches(|c: char| c == '>' || c.is_whitespace())
}

/// Whether a line such as `Error scenario: …` or `Senario 2 — …` stands above a scenario's first lines.
pub fn is_odd_header(line: &ContractLine, following: &[ContractLine], among_criteria: bool) -> bool {
    let text = without_quote_marks(line.text);
    let is_quoted = text.len() < line.text.trim_start().len();
    if !line.is_text() || is_quoted && !among_criteria || line.text.trim_start().starts_with("# ") {
        return false;
    }
    let label = text.split([':', '：', '—', '–']).next().and_then(|label| label.split(" - ").next()).unwrap_or(text);
    if label.len() > 60 || keywords::step(text).is_some() || keywords::field(text).is_some() {
        return false;
    }
    let is_near = |word: &str| word.len() > 5 && strsim::osa_distance(&word.to_lowercase(), "scenario") <= 2;
    let names_one = || label.contains("场景") || label.split(|c: char| !c.is_ascii_alphabetic()).any(is_near);
    let opens_body = |next: &ContractLine| {
        let next = without_quote_marks(next.text);
        matches!(keywords::field(next), Some((Field::Test, _)))
            || keywords::step(next).is_some_and(|(kind, ..)| {
                kind == StepKind::Given || kind == StepKind::When && among_criteria && !keywords::may_be_prose(next)
            })
    };
    let said = |next: &&ContractLine| !next.is_filler() && !without_quote_marks(next.text).is_empty();
    following.iter().find(said).is_some_and(|next| next.is_text() && opens_body(next)) && names_one()
}

/// Watches the lines between scenarios for steps that follow one another.
#[derive(Default)]
pub struct StrayStepDetector {
    /// The last line that is neither a step nor a field. It may be meant as the steps' header.
    header: Option<usize>,
    first: Option<(StepKind, usize)>,
}

impl StrayStepDetector {
    pub fn watch(&mut self, line: &ContractLine) -> Result<(), LineProblem> {
        let text = without_quote_marks(line.text);
        let kind = keywords::step(text).map(|(kind, ..)| kind).filter(|_| !keywords::may_be_prose(text));
        match (self.first, kind) {
            (Some((StepKind::Given, at)), Some(StepKind::When)) | (Some((_, at)), Some(StepKind::Then)) => {
                return Err(unread_header(at));
            }
            (_, Some(kind @ (StepKind::Given | StepKind::When))) => {
                self.first = Some((kind, self.header.take().unwrap_or(line.number)));
            }
            (_, None) if !text.is_empty() && keywords::field(text).is_none() => self.header = Some(line.number),
            _ => {}
        }
        Ok(())
    }

    pub fn beneath(heading: &ContractLine) -> Self {
        Self { header: Some(heading.number), first: None }
    }
}

/// The list items among the criteria that belong to no scenario, and the checkboxes that are only a scenario's notes.
pub fn checklist(sections: &[Section], lines: &[ContractLine]) -> Vec<String> {
    let mut items: Vec<String> = vec![];
    for section in sections.iter().filter(|section| section.kind == SectionKind::Criteria) {
        let from = lines.partition_point(|line| line.number <= section.span.start_line);
        let own_lines = lines[from..].iter().take_while(|line| line.number <= section.span.end_line);
        let scenarios = section.blocks.iter().filter_map(Block::scenario);
        let owned =
            LazyCell::new(|| scenarios.flat_map(|scenario| scenario.line..=scenario.end_line).collect::<HashSet<_>>());
        let mut open: Option<(usize, usize)> = None;
        for line in own_lines.skip_while(|line| bullet(line.text).is_none()) {
            let is_owned = owned.contains(&line.number);
            let is_read = || {
                is_owned && (keywords::step(line.text).is_some() || keywords::field(line.text).is_some())
                    || keywords::header_kind(line.text)
                        .is_some_and(|(header_kind, _)| is_owned || header_kind == keywords::HeaderKind::Rule)
            };
            if !line.is_text() || is_read() || is_divider(line.text) {
                continue;
            }
            let wraps = open.take().filter(|&(end, indent)| end + 1 == line.number && line.indent > indent);
            match (bullet(line.text), wraps, items.last_mut()) {
                (Some(item), ..) if !item.is_empty() && (!is_owned || without_checkbox(item) != item) => {
                    items.push(without_checkbox(item).into());
                    open = Some((line.number, line.indent));
                }
                (None, Some((_, indent)), Some(last)) => {
                    join(last, line.text);
                    open = Some((line.number, indent));
                }
                _ => {}
            }
        }
    }
    items
}
