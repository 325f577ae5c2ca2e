//! The reading list of a page: a whole change, with what is folded and where the reviewer is.

mod outline;
mod source;

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub use outline::{Folds, Grouping, Outline, OutlineSection, Spot, Stop, TreeLine, folder_of};
use source::ReadingSource;

use super::{Cursor, QueryCache, ViewOptions};
use crate::base::RepoPath;
use crate::ledger::ViewMark;
use crate::review::reading::diff::{DiffRow, WhiteSpace};
use crate::review::reading::{Attention, ChangeDiff, ChangedFile, ListedFile, ReadingList};
use crate::tui::message::{Answer, Query};

/// After a jump, no more than this many rows stay above the cursor.
const MOST_ROWS_ABOVE: usize = 8;

/// How the user has chosen to look at changes, on any page.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ReadingOptions {
    pub cuts_long_lines: bool,
    pub white_space: WhiteSpace,
    pub grouping: Grouping,
}

/// The marks that were set or cleared in this cockpit. They show before the ledger has them.
#[derive(Debug, Default)]
pub struct MarkEdits {
    edits: HashMap<ViewMark, bool>,
    version: u64,
}

impl MarkEdits {
    pub fn is_set(&self, change: &ChangeDiff, mark: &ViewMark) -> bool {
        self.edits.get(mark).copied().unwrap_or_else(|| change.viewed.contains(mark))
    }

    pub fn extend(&mut self, marks: impl IntoIterator<Item = (ViewMark, bool)>) {
        self.edits.extend(marks);
        self.version += 1;
    }
}

/// Where the list opens.
#[derive(Debug, Clone, Default)]
pub enum Opening {
    #[default]
    FirstFile,
    File(RepoPath),
    FirstToRead,
}

#[derive(Debug, Default)]
pub struct Reading {
    whole: ReadingSource,
    /// What has changed since the reviewer's last look.
    since: Option<ReadingSource>,
    pub prefers_whole_change: bool,
    pub outline: Outline,
    pub folds: Folds,
    pub cursor: Cursor,
    pub opening: Opening,
    /// The file and row at which a selection of lines starts.
    pub range_start: Option<(usize, usize)>,
    /// The file and row whose tests are listed in full.
    pub explained: Option<(usize, usize)>,
    /// The file and the rank of the thing to read that was last gone to.
    pub last_stop: Option<(usize, Attention)>,
    read_from: Option<(Arc<Answer>, WhiteSpace)>,
    laid_out_for: Option<(Grouping, bool, u64)>,
}

/// The cursor's place, in terms that outlast the list.
struct CursorAnchor {
    path: RepoPath,
    /// The old and the new number of the line.
    lines: Option<(Option<u32>, Option<u32>)>,
    is_on_row: bool,
}

impl Reading {
    pub fn queries(&self) -> impl Iterator<Item = Query> {
        self.since.iter().chain([&self.whole]).filter_map(ReadingSource::query)
    }

    pub fn is_second_look(&self) -> bool {
        self.since.is_some() && !self.prefers_whole_change
    }

    pub fn has_second_look(&self) -> bool {
        self.since.is_some()
    }

    fn source(&self) -> &ReadingSource {
        self.since.as_ref().filter(|_| !self.prefers_whole_change).unwrap_or(&self.whole)
    }

    /// The list on screen. `None` until it has been read.
    pub fn list(&self) -> Option<&ReadingList> {
        self.source().list.as_ref()
    }

    pub fn whole_list(&self) -> Option<&ReadingList> {
        self.whole.list.as_ref()
    }

    pub fn failure(&self) -> Option<&str> {
        self.source().failure()
    }

    pub fn spot(&self) -> Option<Spot> {
        self.outline.spot(self.cursor.at)
    }

    pub fn file_of(&self, spot: Spot) -> Option<(&ChangedFile, &ListedFile)> {
        Some(self.list()?.file(self.outline.parts.get(spot.part)?.file))
    }

    /// The row under the cursor or, on a heading, the first changed row beneath it.
    fn row_at(&self, spot: Spot) -> Option<usize> {
        let (file, listed) = self.file_of(spot)?;
        let hunk = spot.hunk.or(self.outline.parts[spot.part].hunks.first().copied())?;
        let rows = listed.hunks[hunk].hunk.rows.clone();
        spot.row.or(rows.clone().find(|row| file.diff.rows[*row].is_changed())).or(Some(rows.start))
    }

    /// The file under the cursor, and its rows that are selected.
    pub fn selection(&self) -> Option<(&ChangedFile, Range<usize>)> {
        let spot = self.spot()?;
        let row = self.row_at(spot).unwrap_or(0);
        let start = self.range_start.filter(|(file, _)| *file == self.outline.parts[spot.part].file);
        let start = start.map_or(row, |(_, start)| start);
        Some((self.file_of(spot)?.0, start.min(row)..start.max(row) + 1))
    }

    /// Follows the page's answer, the diffs and the options. Returns whether a list is new.
    pub fn refresh(&mut self, folder: &Path, answer: &Arc<Answer>, cache: &QueryCache, options: &ViewOptions) -> bool {
        let white_space = options.reading.white_space;
        let is_new_answer =
            self.read_from.as_ref().is_none_or(|(known, shown)| !Arc::ptr_eq(known, answer) || *shown != white_space);
        let is_due = |source: &ReadingSource| source.is_due(cache);
        let layout = Some(layout_key(options));
        if !is_new_answer && !self.since.iter().chain([&self.whole]).any(is_due) && self.laid_out_for == layout {
            return false;
        }
        let (anchor, shown) = (self.anchor(), self.list().map(|list| list.change.clone()));
        if is_new_answer {
            self.read_from = Some((answer.clone(), white_space));
            self.whole.ask(folder, source::whole_change(answer), white_space);
            match source::since_first_look(answer) {
                Some(changes) => self.since.get_or_insert_default().ask(folder, changes, white_space),
                None => self.since = None,
            }
        }
        let mut has_new_list = false;
        for source in self.since.iter_mut().chain([&mut self.whole]) {
            has_new_list |= source.rebuild_if_due(answer, cache);
            source.apply_marks(&options.marks);
        }
        if !shown.zip(self.list()).is_some_and(|(shown, list)| Arc::ptr_eq(&shown, &list.change)) {
            self.forget_rows();
        }
        self.lay_out_at(anchor, options);
        has_new_list
    }

    /// Shows the marks that were just edited.
    pub fn apply_marks(&mut self, options: &ViewOptions) {
        for source in self.since.iter_mut().chain([&mut self.whole]) {
            source.apply_marks(&options.marks);
        }
        self.lay_out(options);
    }

    /// Switches between the second look and the whole change.
    pub fn switch_scope(&mut self, options: &ViewOptions) {
        let anchor = self.anchor();
        self.prefers_whole_change ^= true;
        self.forget_rows();
        self.lay_out_at(anchor, options);
    }

    fn forget_rows(&mut self) {
        self.range_start = None;
        self.explained = None;
        self.last_stop = None;
    }

    /// Call this after a change to the folds. The cursor stays on its line, or on the heading that now hides it.
    pub fn lay_out(&mut self, options: &ViewOptions) {
        self.lay_out_at(self.anchor(), options);
    }

    fn lay_out_at(&mut self, anchor: Option<CursorAnchor>, options: &ViewOptions) {
        self.laid_out_for = Some(layout_key(options));
        let was_empty = self.outline.parts.is_empty();
        let outline =
            self.list().map(|list| Outline::new(list, &self.folds, options.reading.grouping, options.side_by_side));
        self.outline = outline.unwrap_or_default();
        let above = self.cursor.at.saturating_sub(self.cursor.top);
        match anchor.and_then(|anchor| self.find(&anchor)) {
            Some(at) => self.cursor = Cursor { at, top: at.saturating_sub(above) },
            None if was_empty || self.spot().is_some() || self.cursor.at >= self.outline.len() => self.open(),
            None => {}
        }
    }

    fn open(&mut self) {
        self.cursor = Cursor { at: self.outline.index_of(Spot::default()), top: 0 };
        let Some(list) = self.list() else { return };
        let spot = match &self.opening {
            Opening::FirstFile => None,
            Opening::File(path) => list.index_of(path).and_then(|file| self.outline.spot_in(list, file, None)),
            Opening::FirstToRead => self.outline.stops.first().map(|stop| stop.spot),
        };
        self.opening = Opening::FirstFile;
        if let Some(spot) = spot {
            self.go_to(spot);
        }
    }

    /// Scrolls so that the heading above the spot is at the top, if both fit.
    pub fn go_to(&mut self, spot: Spot) {
        let is_first_hunk = self.outline.parts.get(spot.part).and_then(|part| part.hunks.first().copied()) == spot.hunk;
        let heading = Spot { hunk: spot.hunk.filter(|_| !is_first_hunk), row: None, ..spot };
        let at = self.outline.index_of(spot);
        let top = if heading == Spot::default() { 0 } else { self.outline.index_of(heading) };
        self.cursor = Cursor { at, top: top.max(at.saturating_sub(MOST_ROWS_ABOVE)) };
    }

    /// Whether the hunk of the spot with this number has changed lines after it.
    pub fn has_changes_after(&self, at: usize) -> bool {
        let rest = self.outline.spot(at).filter(|spot| self.outline.is_hunk_open(*spot)).and_then(|spot| {
            let (file, listed) = self.file_of(spot)?;
            let rows = &listed.hunks[spot.hunk?].hunk.rows;
            let next = self.outline.spot(at + 1).filter(|next| (next.part, next.hunk) == (spot.part, spot.hunk))?;
            file.diff.rows.get(next.row?..rows.end)
        });
        rest.is_some_and(|rows| rows.iter().any(DiffRow::is_changed))
    }

    fn anchor(&self) -> Option<CursorAnchor> {
        let spot = self.spot()?;
        let (file, _) = self.file_of(spot)?;
        let row = spot.hunk.and(self.row_at(spot)).map(|row| &file.diff.rows[row]);
        let lines = row.map(|row| (row.old_line, row.new_line));
        Some(CursorAnchor { path: file.path().clone(), lines, is_on_row: spot.row.is_some() })
    }

    fn find(&self, anchor: &CursorAnchor) -> Option<usize> {
        let list = self.list()?;
        let file = list.index_of(&anchor.path)?;
        let row = anchor.lines.and_then(|(old, new)| {
            let rows = &list.file(file).0.diff.rows;
            rows.iter().position(|row| if new.is_some() { row.new_line == new } else { row.old_line == old })
        });
        // A file can stand in several groups, and its heading is then the one that the cursor was nearest to.
        let same_heading = self
            .outline
            .spot(self.cursor.at)
            .filter(|spot| anchor.lines.is_none() && spot.hunk.is_none() && self.outline.parts[spot.part].file == file);
        let spot = same_heading.or_else(|| self.outline.spot_in(list, file, row))?;
        Some(self.outline.index_of(Spot { row: spot.row.filter(|_| anchor.is_on_row), ..spot }))
    }
}

fn layout_key(options: &ViewOptions) -> (Grouping, bool, u64) {
    (options.reading.grouping, options.side_by_side, options.marks.version)
}
