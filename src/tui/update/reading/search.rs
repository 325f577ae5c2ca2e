//! Searches the paths and hunks of all files, folded or not.

use std::ops::Range;

use regex::Regex;

use super::folding::set_open;
use super::{ReadingOutcome, ReadingScreen};
use crate::review::reading::diff::FileDiff;
use crate::tui::message::Pane;
use crate::tui::state::reading::{Reading, Spot};
use crate::tui::update::ActionResult;
use crate::tui::update::motion::{Direction, SHIFT_STEP};

/// This many rows are searched at once, which is far quicker than one by one.
const BATCH: usize = 256;
/// A wrapped line shows at least this many screen widths of its text.
const WIDTHS_IN_SIGHT: usize = 2;

impl ReadingScreen<'_> {
    pub(super) fn find(&mut self, direction: Direction) -> ActionResult<ReadingOutcome> {
        let nowhere = || format!("\"{}\" is not in this change", self.options.search);
        let term = self.options.pattern().ok_or_else(nowhere)?;
        let reading = &mut self.page.reading;
        let search = ReadingSearch { reading, term: &term, direction, is_split: self.options.side_by_side };
        let (spot, column) = search.after(reading.spot()).or_else(|| search.after(None)).ok_or_else(nowhere)?;
        if spot.row.is_some() && !reading.outline.is_shown(spot) {
            set_open(reading, Spot { hunk: None, ..spot }, true);
            set_open(reading, spot, true);
            reading.lay_out(self.options);
        }
        self.jump_to(spot);
        let width = self.frame.viewport(Pane::Reader).map_or(0, |shown| usize::from(shown.area.width));
        let in_sight = if self.options.reading.cuts_long_lines { width / 3 } else { width * WIDTHS_IN_SIGHT };
        self.page.shift = if column > in_sight { column.saturating_sub(SHIFT_STEP) } else { 0 };
        Ok(ReadingOutcome::default())
    }
}

struct ReadingSearch<'a> {
    reading: &'a Reading,
    term: &'a Regex,
    direction: Direction,
    is_split: bool,
}

impl ReadingSearch<'_> {
    fn first<T, R>(
        &self,
        mut items: impl DoubleEndedIterator<Item = T>,
        find: impl FnMut(T) -> Option<R>,
    ) -> Option<R> {
        if self.direction == Direction::Forward { items.find_map(find) } else { items.rev().find_map(find) }
    }

    fn is_past(&self, spot: Spot, start: Option<Spot>) -> bool {
        start.is_none_or(|start| if self.direction == Direction::Forward { spot > start } else { spot < start })
    }

    /// The nearest match and its column. Without a start, the search begins at one end.
    fn after(&self, start: Option<Spot>) -> Option<(Spot, usize)> {
        let (list, parts) = (self.reading.list()?, &self.reading.outline.parts);
        let headings = parts.iter().enumerate().flat_map(|(part, one)| {
            let hunks = [None].into_iter().chain(one.hunks.iter().map(|hunk| Some(*hunk)));
            hunks.map(move |hunk| Spot { part, hunk, row: None })
        });
        self.first(headings, |heading| {
            let (file, listed) = list.file(parts[heading.part].file);
            let is_at_start = start.is_some_and(|start| Spot { row: None, ..start } == heading);
            match heading.hunk {
                Some(hunk) if is_at_start || self.is_past(heading, start) => {
                    let (rows, more) = (listed.hunks[hunk].hunk.rows.clone(), self.shown_rows(heading));
                    let mut rows =
                        more.map_or(rows.clone(), |shown| shown.start.min(rows.start)..shown.end.max(rows.end));
                    match (start.filter(|_| is_at_start).and_then(|start| start.row), self.direction) {
                        (Some(row), Direction::Forward) if !self.is_split => rows.start = row,
                        (Some(row), Direction::Back) if !self.is_split => rows.end = row,
                        _ => {}
                    }
                    self.in_rows(&file.diff, heading, rows, start)
                }
                None if self.is_past(heading, start) => {
                    self.term.is_match(file.path().as_str()).then_some((heading, 0))
                }
                _ => None,
            }
        })
    }

    /// The rows that an open hunk shows, with any context that was added.
    fn shown_rows(&self, heading: Spot) -> Option<Range<usize>> {
        let outline = &self.reading.outline;
        let own_row = |at: usize| outline.spot(at).filter(|spot| Spot { row: None, ..*spot } == heading)?.row;
        let last = outline.index_of(Spot { row: Some(usize::MAX / 2), ..heading });
        Some(own_row(outline.index_of(heading) + 1)?..own_row(last)? + 1)
    }

    fn in_rows(
        &self,
        diff: &FileDiff,
        heading: Spot,
        rows: Range<usize>,
        start: Option<Spot>,
    ) -> Option<(Spot, usize)> {
        let batches = rows.clone().step_by(BATCH).map(|first| first..(first + BATCH).min(rows.end));
        self.first(batches.filter(|batch| self.term.is_match(diff.text_of_rows(batch.clone()))), |batch| {
            self.first(batch, |at| {
                let row = &diff.rows[at];
                let beside = row.counterpart.filter(|_| self.is_split && row.stands_beside_another());
                let spot = Spot { row: Some(beside.map_or(at, |other| other as usize)), ..heading };
                let hit = self.is_past(spot, start).then(|| self.term.find(diff.text(row)))??;
                Some((spot, diff.text(row)[..hit.start()].chars().count()))
            })
        })
    }
}
