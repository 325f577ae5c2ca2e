//! A contract in reading order, and as Markdown.

use super::document::{Block, Document, Section, SectionKind};
use super::markup::is_one_of;
use super::model::{Clause, ClauseKind, Marker, Passage, Scenario, Step};
use super::paths;
use super::resolved::Contract;

/// The key of the front matter that names an imported contract's plan.
pub const IMPORTED_FROM: &str = "imported_from";
/// Opens the comment in which `import` notes the lines that it wrote. It holds only hashes, so it is not shown.
pub const IMPORT_RECORD: &str = "<!-- Keep this line. It lets a later import tell your edits from the plan's:";

impl Contract {
    /// The author's sections in the author's order. What is inherited follows the intent.
    pub fn outline(&self) -> Vec<Passage> {
        let is_opening = |section: &&Section| matches!(section.kind, SectionKind::Intent | SectionKind::Other);
        let (opening, rest) = self.own().sections.split_at(self.own().sections.iter().take_while(is_opening).count());
        let mut passages: Vec<_> = front_matter(self.own()).into_iter().chain(opening.iter().flat_map(own)).collect();
        for ancestor in self.ancestors() {
            passages.extend(ancestor.sections.iter().flat_map(|section| inherited(section, ancestor)));
        }
        passages.extend(rest.iter().flat_map(own));
        passages
    }

    pub fn to_markdown(&self) -> String {
        markdown(format!("# Task Contract: {}", self.name), &self.outline())
    }
}

impl Document {
    pub fn to_text(&self) -> String {
        let passages: Vec<_> = front_matter(self).into_iter().chain(self.sections.iter().flat_map(own)).collect();
        markdown(format!("Spec: {} ({})", self.meta.name, self.meta.level), &passages)
    }
}

/// The front matter, without the keys that the title already shows.
fn front_matter(document: &Document) -> Option<Passage> {
    let others = document.meta.entries.iter().filter(|entry| !is_one_of(&entry.key, "spec|name"));
    let lines: Vec<_> = others.map(|entry| format!("{}: {}", entry.key, entry.value).trim_end().to_owned()).collect();
    (!lines.is_empty()).then(|| Passage::Text(lines.join("\n")))
}

fn own(section: &Section) -> Vec<Passage> {
    let heading = (!section.title.is_empty()).then(|| Passage::Heading(section.title.clone()));
    heading.into_iter().chain(passages(&section.blocks)).collect()
}

fn passages<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> Vec<Passage> {
    let mut passages = vec![];
    // The kind of the last top-level clause since the last heading.
    let mut shown = None;
    for block in blocks {
        match block {
            Block::Subheading(title) => {
                shown = None;
                passages.push(Passage::Subheading(title.clone()));
            }
            Block::Rule(rule) => passages.push(Passage::Subheading(rule.title())),
            Block::Comment(text) if text.starts_with(IMPORT_RECORD) => {}
            Block::Text { text, .. } | Block::Comment(text) => passages.push(Passage::Text(text.clone())),
            Block::Scenario(scenario) => passages.push(Passage::Scenario(scenario.clone())),
            Block::Embedded(_) => {}
            Block::Clause(clause) => {
                // Where no heading says what a clause counts as, the reader is told.
                let is_untold = |kind| kind != clause.kind;
                let is_default = clause.unlabelled && clause.kind == ClauseKind::Forbidden;
                if clause.depth == 0 && shown.replace(clause.kind).map_or(is_default, is_untold) {
                    passages.push(Passage::Subheading(clause.kind.to_string()));
                }
                passages.push(Passage::Clause(clause.clone()));
            }
        }
    }
    passages
}

fn inherited(section: &Section, ancestor: &Document) -> Vec<Passage> {
    if !matches!(section.kind, SectionKind::Constraints | SectionKind::Decisions | SectionKind::Boundaries) {
        return vec![];
    }
    let is_kept = |block: &Block| block.clause().is_none_or(|clause| clause.kind.is_inherited());
    let groups = section.blocks.chunk_by(|_, next| !matches!(next, Block::Subheading(_)));
    // A sub-heading and its text go with their clauses.
    let groups = groups.filter(|group| {
        group.iter().all(is_kept) || group.iter().any(|block| block.clause().is_some() && is_kept(block))
    });
    let is_rule = |block: &&Block| !matches!(block, Block::Scenario(_) | Block::Rule(_) | Block::Comment(_));
    let mut passages = passages(groups.flatten().filter(|block| is_kept(block)).filter(is_rule));
    for passage in &mut passages {
        if let Passage::Clause(clause) = passage {
            *clause = clause.inherited(ancestor);
        }
    }
    if !passages.is_empty() {
        passages.insert(0, Passage::Heading(format!("{} (from {})", section.title, ancestor.path)));
    }
    passages
}

fn markdown(mut page: String, passages: &[Passage]) -> String {
    let mut in_list = false;
    for passage in passages {
        let is_item = matches!(passage, Passage::Clause(clause) if !is_paragraph(clause));
        page.push_str(if in_list && is_item { "\n" } else { "\n\n" });
        in_list = is_item;
        page.push_str(&match passage {
            Passage::Heading(title) => format!("## {title}"),
            Passage::Subheading(title) => format!("### {title}"),
            Passage::Text(text) => text.clone(),
            Passage::Clause(clause) if is_paragraph(clause) => clause.text.clone(),
            Passage::Clause(Clause { depth, marker: Marker::Number(number), text, .. }) => {
                format!("{}{number}. {text}", "  ".repeat(*depth))
            }
            Passage::Clause(Clause { depth, text, .. }) => format!("{}- {text}", "  ".repeat(*depth)),
            Passage::Scenario(scenario) => scenario_lines(scenario).join("\n  "),
        });
    }
    page + "\n"
}

/// With a bullet, a remark beneath a list would read as one more of its rules.
fn is_paragraph(clause: &Clause) -> bool {
    clause.marker == Marker::None && clause.depth == 0 && paths::of(clause).is_none()
}

fn scenario_lines(scenario: &Scenario) -> Vec<String> {
    let mut lines = vec![format!("Scenario: {}", scenario.name)];
    for selector in &scenario.selectors {
        lines.extend(["Test:".into(), format!("  Filter: {}", selector.filter)]);
        lines.extend(selector.details().map(|(name, value)| format!("  {name}: {value}")));
    }
    let lists = [("Tags", &scenario.tags), ("Depends", &scenario.depends_on)];
    let filled = lists.into_iter().filter(|(_, items)| !items.is_empty());
    lines.extend(filled.map(|(name, items)| format!("{name}: {}", items.join(", "))));
    if scenario.needs_review {
        lines.push("Review: human".into());
    }
    if scenario.optimise {
        lines.push("Mode: optimize".into());
    }
    lines.extend(scenario.steps.iter().flat_map(step_lines));
    lines.extend(scenario.notes.iter().cloned());
    lines
}

pub(super) fn step_lines(step: &Step) -> Vec<String> {
    let row = |cells: &Vec<String>| cells.iter().map(|cell| cell.replace('|', "\\|")).collect::<Vec<_>>().join(" | ");
    let table = step.table.iter().map(|cells| format!("  | {} |", row(cells)));
    let block = step.block.iter().map(|line| format!("  {line}"));
    [format!("{} {}", step.keyword, step.text)].into_iter().chain(table).chain(block).collect()
}
