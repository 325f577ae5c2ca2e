//! Finds the acceptance criteria among the blocks of one section.

use std::sync::LazyLock;

use regex::Regex;

use super::citations::leading_id;
use super::inline::plain;
use super::markdown::{BlockKind, MarkdownBlock, without_checkbox};
use super::model::{Criterion, Keyword, PlanStep};
use super::steps;
use crate::base::text::regex;

/// Which blocks are criteria, beside those with an id or with steps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expect {
    Nothing,
    NumberedItems,
    Checkboxes,
    AllItems,
}

/// A criterion, and the number that it has in its list.
pub type Numbered = (Option<u64>, Criterion);

fn titled(id: Option<&str>, steps: Vec<PlanStep>) -> Criterion {
    let said = |keyword| steps.iter().find(|step| step.keyword == keyword).map(|step| plain(&step.text));
    let title = said(Keyword::Then).or_else(|| steps.first().map(|step| plain(&step.text))).unwrap_or_default();
    Criterion { id: id.map(str::to_owned), title, steps, ..Criterion::default() }
}

fn attach(steps: &mut [PlanStep], blocks: &[MarkdownBlock]) {
    if let Some(last) = steps.last_mut() {
        last.details.extend(blocks.iter().map(|block| block.source.to_owned()));
    }
}

/// The steps of a block that opens with a keyword.
fn leading_steps(block: &MarkdownBlock) -> Option<Vec<PlanStep>> {
    let (text, children) = match &block.kind {
        BlockKind::Item(item) => (without_checkbox(item.text), item.children.as_slice()),
        BlockKind::Paragraph => (block.source, &[][..]),
        _ => return None,
    };
    let (lead, mut steps) = steps::split(text);
    if !lead.is_empty() || steps.is_empty() {
        return None;
    }
    add_blocks(&mut steps, children);
    Some(steps)
}

/// Blocks that open with a keyword are further steps, and the others belong to the step above them.
fn add_blocks(steps: &mut Vec<PlanStep>, blocks: &[MarkdownBlock]) {
    for block in blocks {
        match leading_steps(block) {
            Some(more) => steps.extend(more),
            None if steps.is_empty() => steps.push(statement(block)),
            None => attach(steps, std::slice::from_ref(block)),
        }
    }
}

fn statement(block: &MarkdownBlock) -> PlanStep {
    match &block.kind {
        BlockKind::Item(item) => {
            let mut step = [PlanStep::new(Keyword::Then, without_checkbox(item.text))];
            attach(&mut step, &item.children);
            let [step] = step;
            step
        }
        BlockKind::Paragraph => PlanStep::new(Keyword::Then, block.source),
        _ => PlanStep { details: vec![block.source.to_owned()], ..PlanStep::new(Keyword::Then, "this holds") },
    }
}

/// A section that is one scenario, under a heading of its own.
pub fn whole_section(title: &str, blocks: &[MarkdownBlock]) -> Criterion {
    let mut steps = Vec::new();
    add_blocks(&mut steps, blocks);
    // A description above the steps is no outcome.
    if let [first, second, ..] = steps.as_mut_slice()
        && first.keyword == Keyword::Then
        && matches!(second.keyword, Keyword::Given | Keyword::When)
    {
        first.keyword = Keyword::Given;
    }
    let (id, title) = leading_id(title).map_or((None, title), |(id, rest)| (Some(id), rest));
    Criterion { title: plain(title), ..titled(id, steps) }
}

/// Reads criteria from the start of `blocks`, and says how many blocks they took.
pub fn read(blocks: &[MarkdownBlock], expect: Expect) -> Option<(Vec<Numbered>, usize)> {
    let first = blocks.first()?;
    if let Some((steps, taken)) = run_of_steps(blocks) {
        let number = first.item().and_then(|item| item.number).filter(|_| taken == 1);
        return Some((vec![(number, titled(None, steps))], taken));
    }
    let found = match &first.kind {
        BlockKind::Item(item) => {
            let text = without_checkbox(item.text);
            let is_expected = match expect {
                Expect::Nothing => false,
                Expect::NumberedItems => item.number.is_some(),
                Expect::Checkboxes => text.len() < item.text.len(),
                Expect::AllItems => true,
            };
            vec![(item.number, of_text(text, &item.children, is_expected)?)]
        }
        BlockKind::Paragraph => of_paragraph(first.source, expect)?,
        BlockKind::Table { rows } => of_table(rows, expect)?,
        BlockKind::Code => of_fence(first.source)?,
        _ => return None,
    };
    Some((found, 1))
}

/// Whether steps with an outcome stand anywhere among the blocks.
pub fn has_steps(blocks: &[MarkdownBlock]) -> bool {
    (0..blocks.len()).any(|at| run_of_steps(&blocks[at..]).is_some())
}

/// Steps in one block, or in several that follow one another.
fn run_of_steps(blocks: &[MarkdownBlock]) -> Option<(Vec<PlanStep>, usize)> {
    let (mut steps, mut taken) = (Vec::new(), 0);
    for block in blocks.iter().take(200) {
        let Some(more) = leading_steps(block) else { break };
        let opens_one = matches!(more[0].keyword, Keyword::Given | Keyword::When);
        // A numbered item with several steps stands alone, even after "WHEN … the system SHALL …".
        let is_numbered = block.item().is_some_and(|item| item.number.is_some());
        if taken > 0 && opens_one && (steps::has_outcome(&steps) || is_numbered && steps.len() + more.len() > 2) {
            break;
        }
        steps.extend(more);
        taken += 1;
    }
    let opens_well = matches!(steps.first()?.keyword, Keyword::Given | Keyword::When);
    (opens_well && steps::has_outcome(&steps)).then_some((steps, taken))
}

fn of_text(text: &str, children: &[MarkdownBlock], is_expected: bool) -> Option<Criterion> {
    let (id, text) = leading_id(text).map_or((None, text), |(id, rest)| (Some(id), rest));
    if let Some((steps, taken)) = run_of_steps(children)
        && taken == children.len()
    {
        return Some(Criterion { title: plain(text), ..titled(id, steps) });
    }
    let mut steps = steps::of_statement(text);
    let has_steps = steps[0].keyword == Keyword::Given && text.contains("**");
    add_blocks(&mut steps, children);
    (id.is_some() || is_expected || has_steps).then(|| titled(id, steps))
}

/// Lines that open with an id or a number such as `1.2` form no Markdown list, and are one all the same.
fn of_paragraph(text: &str, expect: Expect) -> Option<Vec<Numbered>> {
    static DOTTED: LazyLock<Regex> = LazyLock::new(|| regex(r"^\**([0-9]+(?:\.[0-9]+)+)\.?\**\s+"));
    let id_of = |line| {
        let dotted = DOTTED.captures(line).filter(|_| expect != Expect::Nothing);
        leading_id(line)
            .or_else(|| dotted.and_then(|found| Some((found.get(1)?.as_str(), &line[found.get(0)?.end()..]))))
    };
    let mut entries: Vec<(&str, String)> = Vec::new();
    for line in text.lines().map(str::trim) {
        match (id_of(line), entries.last_mut()) {
            (Some((id, rest)), _) => entries.push((id, rest.to_owned())),
            (None, Some((_, text))) => text.extend(["\n", line]),
            (None, None) if expect == Expect::AllItems && text.contains("SHALL") || text.contains("**Given**") => {
                return Some(vec![(None, titled(None, steps::of_statement(text)))]);
            }
            (None, None) => return None,
        }
    }
    Some(entries.iter().map(|(id, text)| (None, titled(Some(id), steps::of_statement(text)))).collect())
}

fn of_table(rows: &[Vec<&str>], expect: Expect) -> Option<Vec<Numbered>> {
    let (head, body) = rows.split_first()?;
    let of_row = |row: &Vec<&str>| {
        let label = format!("{}:", row.first()?);
        let id = leading_id(&label).filter(|(_, rest)| rest.is_empty()).map(|(id, _)| id);
        let cells: Vec<_> = head.iter().zip(row).skip(usize::from(id.is_some())).collect();
        let text = match cells.as_slice() {
            [(_, only)] => (**only).to_owned(),
            cells => cells.iter().map(|(name, cell)| format!("{name}: {cell}")).collect::<Vec<_>>().join("; "),
        };
        (id.is_some() || expect == Expect::AllItems).then(|| (None, titled(id, steps::of_statement(&text))))
    };
    body.iter().map(of_row).collect::<Option<Vec<_>>>().filter(|found| !found.is_empty())
}

fn of_fence(source: &str) -> Option<Vec<Numbered>> {
    let (opening, body) = source.split_once('\n')?;
    let body = body.trim_end_matches(['`', '~']);
    let feature = if !opening.contains("gherkin") {
        return None;
    } else if body.contains("Feature:") {
        body.to_owned()
    } else if body.contains("Scenario") {
        format!("Feature: plan\n{body}")
    } else {
        format!("Feature: plan\nScenario:\n{body}")
    };
    let criteria = super::feature::parse(&feature).ok()?.1.criteria;
    (!criteria.is_empty()).then(|| criteria.into_iter().map(|criterion| (None, criterion)).collect())
}
