//! Cuts a file's diff into hunks: at unchanged stretches, and where the next function starts.

use std::collections::HashMap;
use std::ops::Range;

use super::definitions::Definitions;
use super::diff::{CONTEXT_LINES, DiffRow, FileDiff, RowKind};
use crate::ledger::ViewMark;

/// A hunk with fewer changed rows than this runs on into the next function.
const SMALLEST: usize = 3;

/// A change that leaves the code the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Rearrangement {
    Moved,
    Renamed,
    Reformatted,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hunk {
    /// With its context.
    pub rows: Range<usize>,
    pub added: usize,
    pub removed: usize,
    /// The row that names the enclosing function or type.
    pub definition: Option<usize>,
    pub is_test: bool,
    /// All that it does, if that needs no reading.
    pub only: Option<Rearrangement>,
    pub mark: ViewMark,
}

/// `identity` tells the file from others. `is_test_line` gets a line of the new text.
pub fn cut(
    diff: &FileDiff,
    identity: ViewMark,
    definitions: &Definitions,
    is_test_line: impl Fn(u32) -> bool,
) -> Vec<Hunk> {
    let (cores, body) = (changed_stretches(diff, definitions), diff.body());
    let mut seen = HashMap::<ViewMark, u64>::new();
    let mut hunks: Vec<Hunk> = Vec::new();
    for (index, core) in cores.iter().enumerate() {
        let next = cores.get(index + 1).map_or(body.end, |next| next.start);
        // Unchanged rows that open the next function go with that function's hunk.
        let opening = definitions.starting_in(core.end..next).last().map(|definition| definition.rows.start);
        let limit = opening.filter(|start| next < body.end && next - start <= CONTEXT_LINES).unwrap_or(next);
        let earliest = hunks.last().map_or(body.start, |earlier| earlier.rows.end);
        let rows = core.start.saturating_sub(CONTEXT_LINES).max(earliest)..(core.end + CONTEXT_LINES).min(limit);
        let changed = || diff.rows[core.clone()].iter().filter(|row| row.is_changed());
        let is_code = |row: &DiffRow| !diff.text(row).trim().is_empty();
        let definition = enclosing(diff, core, definitions);
        let content = content_mark(diff, identity, core, definition);
        let copies = seen.entry(content).or_default();
        *copies += 1;
        let mut new_lines = changed().filter(|row| is_code(row)).filter_map(|row| row.new_line).peekable();
        let line_before = diff.rows[rows.start..core.start].iter().rev().find_map(|row| row.new_line);
        hunks.push(Hunk {
            added: changed().filter(|row| row.kind == RowKind::Added).count(),
            removed: changed().filter(|row| row.kind == RowKind::Removed).count(),
            is_test: match new_lines.peek() {
                Some(_) => new_lines.all(&is_test_line),
                None => line_before.is_some_and(|line| is_test_line(line) && is_test_line(line + 1)),
            },
            mark: ViewMark::of([content.as_bytes(), &copies.to_le_bytes()]),
            only: None,
            definition,
            rows,
        });
    }
    hunks
}

/// Each runs from a changed row to a changed row.
fn changed_stretches(diff: &FileDiff, definitions: &Definitions) -> Vec<Range<usize>> {
    let (mut stretches, mut size): (Vec<Range<usize>>, _) = (Vec::new(), 0);
    for (at, row) in diff.rows.iter().enumerate().filter(|(_, row)| row.is_changed()) {
        // A line stays in one hunk with the line that it replaces.
        let may_cut_at =
            |start: usize| diff.rows[start].kind != RowKind::Removed && diff.rows[start].counterpart.is_none();
        let starts_function = |from: usize| {
            definitions.starting_in(from..at + 1).iter().any(|definition| may_cut_at(definition.rows.start))
        };
        match stretches.last_mut() {
            Some(last) if at - last.end <= 2 * CONTEXT_LINES && !(size >= SMALLEST && starts_function(last.end)) => {
                last.end = at + 1;
            }
            _ => {
                stretches.push(at..at + 1);
                size = 0;
            }
        }
        size += usize::from(!diff.text(row).trim().is_empty());
    }
    stretches
}

fn enclosing(diff: &FileDiff, core: &Range<usize>, definitions: &Definitions) -> Option<usize> {
    let is_code = |at: &usize| diff.rows[*at].is_changed() && diff.text(&diff.rows[*at]).trim().len() > 1;
    let first = core.clone().find(is_code).unwrap_or(core.start);
    let (around, within) = (definitions.around(first), definitions.starting_in(first..core.end));
    let function = around.into_iter().chain(within).find(|definition| definition.is_function);
    let head = function.or(around).or(within.first())?.head;
    // A signature that was edited is named as it is now.
    let edited =
        diff.rows[head].counterpart.filter(|_| diff.rows[head].kind == RowKind::Removed).map(|new| new as usize);
    Some(edited.filter(|new| definitions.around(*new).is_some_and(|now| now.head == *new)).unwrap_or(head))
}

/// Covers the changed lines, their neighbours and their function. It covers no line number, so that it survives a rebase.
fn content_mark(diff: &FileDiff, identity: ViewMark, core: &Range<usize>, definition: Option<usize>) -> ViewMark {
    let has_words = |row: &&DiffRow| row.kind != RowKind::Heading && !diff.text(row).trim().is_empty();
    let before = diff.rows[..core.start].iter().rev().take(CONTEXT_LINES).find(has_words);
    let after = diff.rows[core.end..].iter().take(CONTEXT_LINES).find(has_words);
    // A neighbour that is changed belongs to another hunk, which has a mark of its own.
    let neighbours = [before, after].map(|row| row.filter(|row| row.kind == RowKind::Context));
    let surroundings = neighbours.into_iter().chain([definition.map(|at| &diff.rows[at])]);
    let surroundings = surroundings.map(|row| row.map_or("", |row| diff.text(row)).as_bytes());
    let kinds: Vec<_> = diff.rows[core.clone()].iter().map(|row| row.kind as u8).collect();
    ViewMark::of(surroundings.chain([identity.as_bytes(), &kinds, diff.text_of_rows(core.clone()).as_bytes()]))
}
