//! Puts the files, hunks and rows of a reading list into one numbered sequence, leaving out what is folded.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::MOST_ROWS_ABOVE;
use crate::ledger::ViewMark;
use crate::review::reading::{Attention, ChangedFile, ListedFile, ReadingList, ReadingProgress, RemarkKind};
use crate::verdict::proof::LineState;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Grouping {
    #[default]
    Attention,
    Scenario,
    Path,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum OutlineSection {
    Attention(Attention),
    Scenario(String),
    NoScenario,
    All,
}

/// What the user has opened, folded or given more context, by the mark of the file or hunk.
#[derive(Debug, Default)]
pub struct Folds {
    pub is_open: HashMap<ViewMark, bool>,
    pub more_context: HashMap<ViewMark, usize>,
}

/// A file's heading, a hunk's heading, or a row. Spots sort in the order of the screen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub part: usize,
    pub hunk: Option<usize>,
    pub row: Option<usize>,
}

/// A file, or those of its hunks that belong to one section.
#[derive(Debug)]
pub struct OutlinePart {
    pub section: OutlineSection,
    pub file: usize,
    pub hunks: Vec<usize>,
    pub attention: Attention,
    pub is_viewed: bool,
    pub is_open: bool,
    /// Its place among the lines of the file tree.
    pub tree_line: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TreeLine {
    /// Each holds the index of the first part beneath it.
    Section(usize),
    Folder(usize),
    File(usize),
}

/// A thing that needs a person.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stop {
    pub rank: Attention,
    pub spot: Spot,
}

/// The list's general remarks come first, and then the spots.
#[derive(Debug, Default)]
pub struct Outline {
    pub parts: Vec<OutlinePart>,
    pub tree: Vec<TreeLine>,
    /// In the order of reading.
    pub stops: Vec<Stop>,
    pub progress: ReadingProgress,
    /// Each heading and each run of rows, with the number of its first spot.
    blocks: Vec<(usize, Spot)>,
    length: usize,
    grouping: Grouping,
    is_split: bool,
}

impl Outline {
    pub fn new(list: &ReadingList, folds: &Folds, grouping: Grouping, is_split: bool) -> Self {
        let mut outline =
            Self { length: list.remarks.len(), progress: list.progress(), grouping, is_split, ..Self::default() };
        for part in parts(list, grouping) {
            outline.add_part(list, part, folds);
        }
        outline.stops.sort();
        outline.stops.dedup();
        outline
    }

    pub fn len(&self) -> usize {
        self.length
    }

    pub fn spot(&self, at: usize) -> Option<Spot> {
        let (start, first) = self.blocks[..self.blocks.partition_point(|(start, _)| *start <= at)].last()?;
        (at < self.length).then(|| Spot { row: first.row.map(|row| row + at - start), ..*first })
    }

    /// The number of the spot or, if that is hidden, of the one before it.
    pub fn index_of(&self, spot: Spot) -> usize {
        let after = self.blocks.partition_point(|(_, first)| *first <= spot);
        let Some((start, first)) = self.blocks[..after].last() else { return 0 };
        let last = self.blocks.get(after).map_or(self.length, |(next, _)| *next) - 1;
        match first.row.zip(spot.row).filter(|_| (first.part, first.hunk) == (spot.part, spot.hunk)) {
            Some((first, row)) => (start + row - first).min(last),
            None => last,
        }
    }

    pub fn is_shown(&self, spot: Spot) -> bool {
        self.spot(self.index_of(spot)) == Some(spot)
    }

    pub fn is_hunk_open(&self, spot: Spot) -> bool {
        let heading = Spot { row: None, ..spot };
        self.spot(self.index_of(heading) + 1).is_some_and(|next| Spot { row: None, ..next } == heading)
    }

    /// The spot of a file's row, whether it is folded away or not. Without a row, it is the file's heading.
    pub fn spot_in(&self, list: &ReadingList, file: usize, row: Option<usize>) -> Option<Spot> {
        let (changed, listed) = list.file(file);
        let row = row.map(|row| shown_row(changed, row, self.is_split));
        let spot_of = |hunk: Option<usize>| {
            let holds = |part: &OutlinePart| part.file == file && hunk.is_none_or(|hunk| part.hunks.contains(&hunk));
            Some(Spot { part: self.parts.iter().position(holds)?, hunk, row: hunk.and(row) })
        };
        let Some(last) = listed.hunks.len().checked_sub(1).filter(|_| row.is_some()) else { return spot_of(None) };
        let next = listed.hunks.partition_point(|one| Some(one.hunk.rows.end) <= row);
        // A row between two hunks may be shown as the context of the earlier one.
        let earlier = next.checked_sub(1).and_then(|hunk| spot_of(Some(hunk))).filter(|spot| self.is_shown(*spot));
        earlier.or_else(|| spot_of(Some(next.min(last))))
    }

    /// In the other groupings, things are read in the order of the screen.
    pub fn rank(&self, attention: Attention) -> Attention {
        if self.grouping == Grouping::Attention { attention } else { Attention::Code }
    }

    fn push(&mut self, first: Spot, length: usize) {
        self.blocks.push((self.length, first));
        self.length += length;
    }

    fn stop_at(&mut self, spot: Spot, attention: Attention) {
        self.stops.push(Stop { rank: self.rank(attention), spot });
    }

    fn add_part(&mut self, list: &ReadingList, mut part: OutlinePart, folds: &Folds) {
        let (index, (file, listed)) = (self.parts.len(), list.file(part.file));
        let earlier = self.parts.last().filter(|earlier| earlier.section == part.section);
        if earlier.is_none() && part.section != OutlineSection::All {
            self.tree.push(TreeLine::Section(index));
        }
        if folder_of(file) != earlier.map_or("", |earlier| folder_of(list.file(earlier.file).0)) {
            self.tree.push(TreeLine::Folder(index));
        }
        part.tree_line = self.tree.len();
        self.tree.push(TreeLine::File(index));

        let starts_open = |attention: Attention, is_viewed: bool| !is_viewed && attention.needs_person();
        let part_starts_open = starts_open(part.attention, part.is_viewed);
        part.is_open = folds.is_open.get(&file.mark).copied().unwrap_or(part_starts_open);
        let heading = Spot { part: index, hunk: None, row: None };
        self.push(heading, 1);
        let (stops_before, mut shown_until) = (self.stops.len(), file.diff.body().start);
        let is_left = !part.is_viewed && part.attention.needs_person();
        for &hunk in part.hunks.iter().filter(|_| part.is_open) {
            let (one, spot) = (&listed.hunks[hunk], Spot { hunk: Some(hunk), ..heading });
            let is_open = !part_starts_open || starts_open(one.attention, one.is_viewed);
            let is_open = folds.is_open.get(&one.hunk.mark).copied().unwrap_or(is_open);
            self.push(spot, 1);
            if is_open {
                let more = folds.more_context.get(&one.hunk.mark).copied().unwrap_or(0);
                let earliest = listed.hunks[..hunk].last().map_or(0, |earlier| earlier.hunk.rows.end).max(shown_until);
                let limit = listed.hunks.get(hunk + 1).map_or(file.diff.body().end, |next| next.hunk.rows.start);
                shown_until = one.hunk.rows.end.saturating_add(more).min(limit);
                self.add_rows(file, spot, one.hunk.rows.start.saturating_sub(more).max(earliest)..shown_until);
            }
            if is_left && !one.is_viewed && one.attention.needs_person() {
                let rows = if is_open { rows_to_read(file, listed, hunk) } else { Vec::new() };
                // A jump to a line far down would skip the start of the hunk.
                if rows.iter().min().is_none_or(|first| first - one.hunk.rows.start > MOST_ROWS_ABOVE) {
                    self.stop_at(spot, one.attention);
                }
                for row in rows {
                    self.stop_at(Spot { row: Some(shown_row(file, row, self.is_split)), ..spot }, one.attention);
                }
            }
        }
        if is_left && self.stops[stops_before..].iter().all(|stop| stop.rank > self.rank(part.attention)) {
            self.stop_at(heading, part.attention);
        }
        self.parts.push(part);
    }

    fn add_rows(&mut self, file: &ChangedFile, hunk: Spot, rows: Range<usize>) {
        if !self.is_split {
            return self.push(Spot { row: Some(rows.start), ..hunk }, rows.len());
        }
        let mut start = rows.start;
        for run in file.diff.rows[rows].chunk_by(|a, b| a.stands_beside_another() == b.stands_beside_another()) {
            if !run[0].stands_beside_another() {
                self.push(Spot { row: Some(start), ..hunk }, run.len());
            }
            start += run.len();
        }
    }
}

/// Side by side, a line that replaces another is shown on that one's row.
fn shown_row(file: &ChangedFile, at: usize, is_split: bool) -> usize {
    let row = &file.diff.rows[at];
    row.counterpart.filter(|_| is_split && row.stands_beside_another()).map_or(at, |other| other as usize)
}

pub fn folder_of(file: &ChangedFile) -> &str {
    file.path().as_str().rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The rows of a hunk that have a remark, are loose, or start a run of unrun lines.
fn rows_to_read(file: &ChangedFile, listed: &ListedFile, hunk: usize) -> Vec<usize> {
    let one = &listed.hunks[hunk];
    let remarks = listed.remarks.iter().filter(|remark| remark.kind != RemarkKind::Draft);
    let mut rows: Vec<_> = remarks.filter_map(|remark| remark.row).filter(|row| one.hunk.rows.contains(row)).collect();
    let mut previous = None;
    for row in one.hunk.rows.clone().take_while(|_| one.proof.total() > 0) {
        let Some(line) = listed.proof_of(file.diff.rows[row].new_line) else { continue };
        let starts_run = previous.replace(line.state) != Some(line.state);
        if line.state == LineState::Loose || line.state == LineState::Unrun && starts_run {
            rows.push(row);
        }
    }
    rows
}

fn parts(list: &ReadingList, grouping: Grouping) -> Vec<OutlinePart> {
    let mut parts = Vec::new();
    for (file, listed) in list.files.iter().enumerate() {
        let part = |section, hunks: Vec<usize>| {
            let is_whole = hunks.len() == listed.hunks.len();
            let own = || hunks.iter().map(|hunk| &listed.hunks[*hunk]);
            let attention = own().map(|one| one.attention).min().filter(|_| !is_whole).unwrap_or(listed.attention);
            let is_viewed = if is_whole { listed.is_viewed } else { own().all(|one| one.is_viewed) };
            OutlinePart { section, file, hunks, attention, is_viewed, is_open: false, tree_line: 0 }
        };
        let all = || (0..listed.hunks.len()).collect();
        match grouping {
            Grouping::Attention => parts.push(part(OutlineSection::Attention(listed.attention), all())),
            Grouping::Path => parts.push(part(OutlineSection::All, all())),
            Grouping::Scenario if listed.hunks.is_empty() => parts.push(part(OutlineSection::NoScenario, all())),
            Grouping::Scenario => {
                let mut groups = BTreeMap::<_, Vec<_>>::new();
                for (hunk, one) in listed.hunks.iter().enumerate() {
                    groups
                        .entry(one.scenario.clone().map_or(OutlineSection::NoScenario, OutlineSection::Scenario))
                        .or_default()
                        .push(hunk);
                }
                parts.extend(groups.into_iter().map(|(section, hunks)| part(section, hunks)));
            }
        }
    }
    parts.sort_by_cached_key(|part| {
        let file = list.file(part.file).0;
        (part.section.clone(), folder_of(file), file.path())
    });
    parts
}
