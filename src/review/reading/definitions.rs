//! Places the functions and types of a file's two versions among the rows of its diff.

use std::collections::BTreeMap;
use std::ops::Range;

use super::diff::{DiffRow, FileDiff};
use crate::source;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DefinitionRows {
    /// From the comments and attributes that lead it, to its last row.
    pub rows: Range<usize>,
    /// The row that names it.
    pub head: usize,
    pub is_function: bool,
    parent: Option<usize>,
}

/// In order. What is defined inside a function counts as a part of that function.
#[derive(Debug, Default)]
pub struct Definitions(Vec<DefinitionRows>);

impl Definitions {
    /// `diff` has every line of the two texts, and `find` gives the definitions of one.
    pub fn of(
        diff: &FileDiff,
        [before, after]: [Option<&str>; 2],
        find: impl Fn(&str) -> Vec<source::Definition>,
    ) -> Self {
        let mut by_head = BTreeMap::new();
        let old = before.filter(|_| diff.removed > 0).map(|text| placed(find(text), diff, |row| row.old_line));
        let new = after.map(|text| placed(find(text), diff, |row| row.new_line));
        for (rows, definition) in old.into_iter().chain(new).flatten() {
            // One that both versions have also holds the rows that only one of them ends with.
            let end = by_head.get(&rows.start).map_or(rows.end, |(end, _)| rows.end.max(*end));
            by_head.insert(rows.start, (end, definition));
        }
        let mut all: Vec<DefinitionRows> = Vec::new();
        // The depth and index of each definition that has not ended yet.
        let mut open: Vec<(usize, usize)> = Vec::new();
        for (head, (end, source::Definition { depth, is_function, .. })) in by_head {
            // Comments and attributes lead it.
            let is_lead = |at: &usize| diff.text(&diff.rows[*at]).trim_start().starts_with(['/', '*', '#', '@']);
            let earliest = all.last().map_or(0, |previous| previous.head + 1);
            let start = (earliest..head).rev().take_while(is_lead).last().unwrap_or(head);
            // An old definition ends where the one that replaces it starts.
            while let Some((_, ended)) = open.pop_if(|(own, _)| depth <= *own) {
                all[ended].rows.end = all[ended].rows.end.min(start);
            }
            let parent = open.last().map(|(_, parent)| *parent);
            open.push((depth, all.len()));
            all.push(DefinitionRows { rows: start..end, head, is_function, parent });
        }
        Self(all)
    }

    pub fn starting_in(&self, rows: Range<usize>) -> &[DefinitionRows] {
        let from = |row| self.0.partition_point(|definition| definition.rows.start < row);
        &self.0[from(rows.start)..from(rows.end.max(rows.start))]
    }

    /// The innermost definition that holds the row.
    pub fn around(&self, row: usize) -> Option<&DefinitionRows> {
        let latest = self.starting_in(0..row + 1).last();
        std::iter::successors(latest, |inner| self.0.get(inner.parent?)).find(|outer| outer.rows.contains(&row))
    }
}

/// The definitions of one version, each with its rows from its head on. `line_of` gives a row's line in that version.
fn placed(
    definitions: Vec<source::Definition>,
    diff: &FileDiff,
    line_of: fn(&DiffRow) -> Option<u32>,
) -> Vec<(Range<usize>, source::Definition)> {
    let rows: Vec<_> = (0..diff.rows.len()).filter(|at| line_of(&diff.rows[*at]).is_some()).collect();
    let place = |definition: source::Definition| {
        let (head, last) = (rows.get(definition.head - 1)?, rows.get(definition.last_line - 1)?);
        Some((*head..last + 1, definition))
    };
    definitions.into_iter().filter_map(place).collect()
}
