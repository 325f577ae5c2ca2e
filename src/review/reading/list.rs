//! How much of a person's attention each hunk and file of a change deserves.

use std::collections::HashMap;
use std::ops::{Add, Index, Range};
use std::sync::Arc;

use super::diff::{CONTEXT_LINES, FileDiff};
use super::hunks::Hunk;
use super::{ChangeDiff, ChangedFile, FileKind, ReadingFacts, Remark, RemarkKind, remarks};
use crate::base::RepoPath;
use crate::ledger::ViewMark;
use crate::vcs::Change;
use crate::verdict::proof::{LineState, ProofLine};

/// In the order of the reading list.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attention {
    /// The reviewer sent a note back about it.
    Noted,
    Finding,
    /// The probe has a report about it.
    Report,
    LooseOrUnrun,
    Code,
    OtherFile,
    Test,
    /// It is only moved, renamed or reformatted.
    Rearranged,
    Generated,
}

impl Attention {
    /// The rest starts folded, and does not count as left to read.
    pub fn needs_person(self) -> bool {
        self < Self::Rearranged
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ProofCounts([usize; 4]);

impl ProofCounts {
    pub fn of<'a>(lines: impl IntoIterator<Item = &'a ProofLine>) -> Self {
        let mut counts = Self::default();
        for line in lines {
            counts.0[line.state as usize] += 1;
        }
        counts
    }

    pub fn total(self) -> usize {
        self.0.iter().sum()
    }
}

impl Add for ProofCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|state| self.0[state] + other.0[state]))
    }
}

impl Index<LineState> for ProofCounts {
    type Output = usize;

    fn index(&self, state: LineState) -> &usize {
        &self.0[state as usize]
    }
}

#[derive(Debug)]
pub struct ListedHunk {
    pub hunk: Hunk,
    pub attention: Attention,
    pub proof: ProofCounts,
    /// The scenario whose tests reach most of its lines.
    pub scenario: Option<String>,
    pub is_viewed: bool,
}

#[derive(Debug)]
pub struct ListedFile {
    /// That of its most urgent hunk or remark.
    pub attention: Attention,
    /// The file's own, and one for each unchanged place that has a remark.
    pub hunks: Vec<ListedHunk>,
    pub remarks: Vec<Remark>,
    pub proof: ProofCounts,
    pub is_viewed: bool,
    lines: Vec<ProofLine>,
    /// In a second look: the marks of the file's whole change as it was at the first look, and as it is now.
    pub(super) whole_marks: Option<(ViewMark, ViewMark)>,
}

impl ListedFile {
    pub fn is_violation(&self) -> bool {
        self.remarks.iter().any(|remark| remark.kind == RemarkKind::Violation)
    }

    /// What the proof says about a line of the new text.
    pub fn proof_of(&self, line: Option<u32>) -> Option<&ProofLine> {
        self.lines.get(self.lines.binary_search_by_key(&(line? as usize), |known| known.line).ok()?)
    }
}

#[derive(Debug)]
pub struct ReadingList {
    pub change: Arc<ChangeDiff>,
    /// One for each file of `change`.
    pub files: Vec<ListedFile>,
    /// The remarks that are about none of these files.
    pub remarks: Vec<Remark>,
}

impl ReadingList {
    pub fn new(change: Arc<ChangeDiff>, facts: &ReadingFacts) -> Self {
        let (mut general, mut of_files) = (Vec::new(), vec![Vec::new(); change.files.len()]);
        for (file, remark) in remarks::place(&change, facts) {
            file.map_or(&mut general, |file| &mut of_files[file]).push(remark);
        }
        let whole: HashMap<_, _> = facts.whole_change.iter().map(|change| (&change.path, change)).collect();
        let listed = |(file, remarks): (&ChangedFile, _)| {
            // The proof is about the code that the run saw, and about no later edit of it.
            let whole = whole.get(file.path()).copied().filter(|whole| whole.after == file.change.after);
            let lines = if whole.is_some() { proof_of_file(facts.proof, file.path()) } else { &[] };
            let whole_marks = whole.filter(|whole| **whole != file.change).map(|whole| {
                let then = Change { after: file.change.before.clone(), ..whole.clone() };
                (super::files::mark_of(&then), super::files::mark_of(whole))
            });
            ListedFile { whole_marks, ..list_file(file, remarks, lines) }
        };
        let files = change.files.iter().zip(of_files).map(listed).collect();
        Self { change, files, remarks: general }
    }

    pub fn file(&self, index: usize) -> (&ChangedFile, &ListedFile) {
        (&self.change.files[index], &self.files[index])
    }

    pub fn index_of(&self, path: &RepoPath) -> Option<usize> {
        self.change.files.iter().position(|file| file.path() == path)
    }
}

pub fn proof_of_file<'a>(proof: &'a [ProofLine], path: &RepoPath) -> &'a [ProofLine] {
    &proof[proof.partition_point(|line| line.path < *path)..proof.partition_point(|line| line.path <= *path)]
}

fn list_file(file: &ChangedFile, remarks: Vec<Remark>, lines: &[ProofLine]) -> ListedFile {
    let by_kind = match file.kind {
        FileKind::Code => Attention::Code,
        FileKind::Other => Attention::OtherFile,
        FileKind::Test => Attention::Test,
        FileKind::Lock | FileKind::Generated => Attention::Generated,
    };
    let mut listed = ListedFile {
        attention: by_kind,
        hunks: Vec::new(),
        remarks,
        proof: ProofCounts::default(),
        is_viewed: false,
        lines: lines.into(),
        whole_marks: None,
    };
    let mut all_lines = Vec::new();
    let mut hunks = Vec::new();
    for hunk in with_places_of_remarks(file, &listed.remarks) {
        let rows = if lines.is_empty() { &[] } else { &file.diff.rows[hunk.rows.clone()] };
        let judged: Vec<_> =
            rows.iter().filter(|row| row.is_changed()).filter_map(|row| listed.proof_of(row.new_line)).collect();
        let proof = ProofCounts::of(judged.iter().copied());
        let own = if proof[LineState::Loose] + proof[LineState::Unrun] > 0 {
            Attention::LooseOrUnrun
        } else if hunk.only.is_some() {
            Attention::Rearranged
        } else if hunk.is_test {
            Attention::Test
        } else {
            by_kind
        };
        let is_about_it = |remark: &&Remark| {
            remark.rows.is_empty() || remark.rows.start < hunk.rows.end && hunk.rows.start < remark.rows.end
        };
        let attention = listed.remarks.iter().filter(is_about_it).filter_map(attention_of).fold(own, Attention::min);
        hunks.push(ListedHunk { hunk, attention, proof, scenario: main_scenario(&judged), is_viewed: false });
        all_lines.extend(judged);
    }
    let attention = hunks.iter().map(|hunk| hunk.attention).chain(listed.remarks.iter().filter_map(attention_of)).min();
    let renamed = (file.diff.body().len() < file.diff.rows.len()).then_some(by_kind);
    listed.proof = ProofCounts::of(all_lines);
    listed.attention = attention.into_iter().chain(renamed).min().unwrap_or(by_kind);
    listed.hunks = hunks;
    listed
}

fn attention_of(remark: &Remark) -> Option<Attention> {
    match remark.kind {
        RemarkKind::Sent(_) => Some(Attention::Noted),
        RemarkKind::Finding | RemarkKind::Violation => Some(Attention::Finding),
        RemarkKind::Report => Some(Attention::Report),
        RemarkKind::Draft => None,
    }
}

fn main_scenario(lines: &[&ProofLine]) -> Option<String> {
    let mut names: Vec<_> = lines.iter().flat_map(|line| &line.scenarios).collect();
    names.sort();
    names.chunk_by(|a, b| a == b).rev().max_by_key(|same| same.len()).map(|same| same[0].clone())
}

fn with_places_of_remarks(file: &ChangedFile, remarks: &[Remark]) -> Vec<Hunk> {
    let mut hunks = file.hunks.clone();
    for row in remarks.iter().filter_map(|remark| remark.row) {
        let at = hunks.partition_point(|hunk| hunk.rows.end <= row);
        if hunks.get(at).is_none_or(|hunk| !hunk.rows.contains(&row)) {
            let body = file.diff.body();
            let earliest = hunks[..at].last().map_or(body.start, |hunk| hunk.rows.end);
            let limit = hunks.get(at).map_or(body.end, |hunk| hunk.rows.start);
            let rows = row.saturating_sub(CONTEXT_LINES).max(earliest)..(row + 1 + CONTEXT_LINES).min(limit);
            hunks.insert(at, unchanged(&file.diff, file.mark, rows));
        }
    }
    hunks
}

fn unchanged(diff: &FileDiff, file: ViewMark, rows: Range<usize>) -> Hunk {
    let mark = ViewMark::of([file.as_bytes(), diff.text_of_rows(rows.clone()).as_bytes()]);
    Hunk { rows, added: 0, removed: 0, definition: None, is_test: false, only: None, mark }
}
