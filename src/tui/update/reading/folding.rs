//! Opens and folds files and hunks, widens their context, and marks them as viewed.

use super::{ReadingNotice, ReadingOutcome, ReadingScreen};
use crate::base::RepoPath;
use crate::review::reading::ReadingList;
use crate::tui::message::{Effect, Pane};
use crate::tui::state::ViewOptions;
use crate::tui::state::reading::{Reading, Spot};
use crate::tui::update::ActionResult;
use crate::tui::update::motion::Direction;

const CONTEXT_STEP: usize = 10;
const SELECT_FIRST: &str = "select a file or a hunk first";

impl ReadingScreen<'_> {
    /// On a line of code, this lists the tests that the proof names for it.
    pub(super) fn open(&mut self) {
        let comes_from_tree = std::mem::replace(&mut self.page.focus, Pane::Reader) == Pane::List;
        let reading = &mut self.page.reading;
        let Some(spot) = reading.spot() else { return };
        let part = &reading.outline.parts[spot.part];
        match (spot.hunk, spot.row) {
            (None, _) => set_open(reading, spot, comes_from_tree || !part.is_open),
            _ if comes_from_tree => {}
            (_, None) => set_open(reading, spot, !reading.outline.is_hunk_open(spot)),
            (_, Some(row)) => {
                reading.explained = Some((part.file, row)).filter(|here| Some(*here) != reading.explained);
            }
        }
        reading.lay_out(self.options);
        self.bring_into_sight();
    }

    /// Scrolls if what was opened at the cursor lies in the lower half of the screen.
    fn bring_into_sight(&mut self) {
        let reading = &mut self.page.reading;
        let line = self.frame.viewport(Pane::Reader).and_then(|shown| {
            shown
                .items
                .iter()
                .position(|at| *at == reading.cursor.at)
                .filter(|line| line * 2 > shown.area.height.into())
        });
        let is_open = |spot: &Spot| {
            spot.row.is_none() && reading.outline.spot(reading.cursor.at + 1).is_some_and(|next| next.part == spot.part)
        };
        if let Some(spot) = reading.spot().filter(|spot| line.is_some() && is_open(spot)) {
            reading.go_to(spot);
        }
    }

    /// On a file's heading, more context is the whole file.
    pub(super) fn change_context(&mut self, direction: Direction) -> ActionResult<ReadingOutcome> {
        let reading = &mut self.page.reading;
        let spot = reading.spot().ok_or(SELECT_FIRST)?;
        let (file, listed) = reading.file_of(spot).ok_or(SELECT_FIRST)?;
        let step = if spot.hunk.is_some() { CONTEXT_STEP } else { file.diff.rows.len() };
        let marks: Vec<_> = hunks_at(reading, spot).iter().map(|hunk| listed.hunks[*hunk].hunk.mark).collect();
        for mark in marks {
            if direction == Direction::Forward {
                *reading.folds.more_context.entry(mark).or_default() += step;
                reading.folds.is_open.insert(mark, true);
            } else {
                reading.folds.more_context.remove(&mark);
            }
        }
        set_open(reading, Spot { hunk: None, ..spot }, true);
        reading.lay_out(self.options);
        // The lines that were added above come into sight.
        if spot.hunk.is_some() && direction == Direction::Forward {
            reading.cursor.top = reading.cursor.top.min(reading.outline.index_of(Spot { row: None, ..spot }));
        }
        Ok(ReadingOutcome::default())
    }

    /// What becomes viewed folds, and the cursor goes on to what is left.
    pub(super) fn mark_viewed(&mut self) -> ActionResult<ReadingOutcome> {
        let here = self.place_in_order().ok_or(SELECT_FIRST)?;
        let goes_on = self.end_of_page().is_some();
        let reading = &mut self.page.reading;
        let spot =
            if self.page.focus == Pane::List { Spot { part: here.spot.part, ..Spot::default() } } else { here.spot };
        let (list, part) = (reading.list().ok_or(SELECT_FIRST)?, &reading.outline.parts[spot.part]);
        let ((file, listed), hunks) = (list.file(part.file), hunks_at(reading, spot));
        let is_viewed = !spot.hunk.map_or(part.is_viewed, |hunk| listed.hunks[hunk].is_viewed);
        let effect = mark(list, self.options, part.file, &hunks, is_viewed);
        let refolded: Vec<_> = hunks.iter().map(|hunk| listed.hunks[*hunk].hunk.mark).chain([file.mark]).collect();
        for mark in &refolded {
            reading.folds.is_open.remove(mark);
        }
        reading.apply_marks(self.options);
        let notice = match spot.hunk {
            _ if !is_viewed => {
                self.bring_into_sight();
                None
            }
            Some(_) => {
                let notice = self.next_to_read_from(Some(here), Direction::Forward).notice;
                let warning = "That hunk went on below the screen, and all of it is now marked as viewed.";
                goes_on.then(|| ReadingNotice::Text(warning.into())).or(notice)
            }
            None => self.next_file_left(spot.part),
        };
        Ok(ReadingOutcome { effect: Some(effect), notice })
    }

    fn next_file_left(&mut self, after: usize) -> Option<ReadingNotice> {
        let reading = &mut self.page.reading;
        let parts = &reading.outline.parts;
        let is_left = |part: &usize| !parts[*part].is_viewed && parts[*part].attention.needs_person();
        let Some(part) = (after..parts.len()).chain(0..after).find(is_left) else {
            return Some(ReadingNotice::NothingLeft);
        };
        reading.go_to(Spot { part, ..Spot::default() });
        None
    }
}

/// Marks a whole file, or takes its mark away.
pub(super) fn mark_file(reading: &Reading, options: &mut ViewOptions, path: &RepoPath) -> ActionResult<ReadingOutcome> {
    let list = reading.list().ok_or_else(|| reading.failure().unwrap_or(SELECT_FIRST))?;
    let file = list.index_of(path).ok_or(SELECT_FIRST)?;
    let hunks: Vec<_> = (0..list.files[file].hunks.len()).collect();
    Ok(ReadingOutcome { effect: Some(mark(list, options, file, &hunks, !list.files[file].is_viewed)), notice: None })
}

fn mark(list: &ReadingList, options: &mut ViewOptions, file: usize, hunks: &[usize], is_viewed: bool) -> Effect {
    let marks = list.marks_for(file, hunks, is_viewed, |mark| options.marks.is_set(&list.change, mark));
    options.marks.extend(marks.iter().copied());
    Effect::SaveMarks(marks)
}

fn hunks_at(reading: &Reading, spot: Spot) -> Vec<usize> {
    spot.hunk.map_or_else(|| reading.outline.parts[spot.part].hunks.clone(), |hunk| vec![hunk])
}

/// Of the spot's hunk or, if it has none, of its file.
pub(super) fn set_open(reading: &mut Reading, spot: Spot, is_open: bool) {
    let mark =
        reading.file_of(spot).map(|(file, listed)| spot.hunk.map_or(file.mark, |hunk| listed.hunks[hunk].hunk.mark));
    reading.folds.is_open.extend(mark.map(|mark| (mark, is_open)));
}
