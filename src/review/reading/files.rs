//! The diffs of all the files of a change, with their hunks and moves.

use std::collections::HashSet;

use rayon::prelude::*;

use super::definitions::Definitions;
use super::diff::{Contents, FileDiff, RowKind, WhiteSpace};
use super::hunks::{self, Hunk};
use super::moves::{self, Move};
use super::rearranged;
use crate::base::{RepoPath, Result, join};
use crate::ledger::ViewMark;
use crate::review::state::Project;
use crate::source::{self, Regions, lang};
use crate::vcs::{Change, ObjectId};

/// This many bytes of a file show whether it is generated or minified.
const SAMPLE: usize = 64 * 1024;
/// More code than this would keep the reader waiting for syntax trees. A larger change has its functions found by
/// keywords, and a larger file has its inline tests listed as code.
const LARGEST_PARSED: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    Code,
    Test,
    Lock,
    /// Generated, minified or vendored.
    Generated,
    Other,
}

#[derive(Debug)]
pub struct ChangedFile {
    pub change: Change,
    /// Every line of the file is in it.
    pub diff: FileDiff,
    pub kind: FileKind,
    pub hunks: Vec<Hunk>,
    /// Stands for the file's whole change.
    pub mark: ViewMark,
    moves: Vec<Move>,
}

#[derive(Debug)]
pub struct ChangeDiff {
    pub files: Vec<ChangedFile>,
    /// The marks that the ledger had when this was read.
    pub viewed: HashSet<ViewMark>,
}

impl ChangeDiff {
    pub fn read(project: &Project, changes: &[Change], white_space: WhiteSpace) -> Result<Self> {
        let contents = Contents::read(&project.repo, changes)?;
        Ok(Self { viewed: project.ledger.viewed()?, ..Self::of(changes, &contents, white_space) })
    }

    pub fn of(changes: &[Change], contents: &Contents, white_space: WhiteSpace) -> Self {
        let diffs: Vec<_> = changes.par_iter().map(|change| FileDiff::whole(change, contents, white_space)).collect();
        let pairs: Vec<_> = changes.iter().zip(&diffs).collect();
        let parsable = pairs.iter().filter(|(change, _)| lang::of(&change.path).is_some());
        let is_small = parsable.map(|(_, diff)| diff.text_of_rows(diff.body()).len()).sum::<usize>() <= LARGEST_PARSED;
        let (parts, moves) = join(
            || {
                pairs
                    .par_iter()
                    .map(|(change, diff)| kind_and_hunks(change, diff, contents, is_small))
                    .collect::<Vec<_>>()
            },
            || moves::find(&diffs),
        );
        let files = changes.iter().zip(diffs).zip(parts).zip(moves).map(|(((change, diff), (kind, hunks)), moves)| {
            ChangedFile { change: change.clone(), diff, kind, hunks, mark: mark_of(change), moves }
        });
        let mut files: Vec<_> = files.collect();
        if is_small {
            rearranged::mark(&mut files, contents);
        }
        Self { files, viewed: HashSet::new() }
    }
}

impl ChangedFile {
    pub fn path(&self) -> &RepoPath {
        &self.change.path
    }

    pub(super) fn has_moves(&self) -> bool {
        !self.moves.is_empty()
    }

    pub fn move_at(&self, row: usize) -> Option<&Move> {
        self.moves.get(self.moves.partition_point(|one| one.rows.end <= row)).filter(|one| one.rows.contains(&row))
    }
}

pub(super) fn mark_of(change: &Change) -> ViewMark {
    let [before, after] = [&change.before, &change.after].map(|id| id.as_ref().map_or("", ObjectId::as_str).as_bytes());
    ViewMark::of([change.path.as_bytes(), change.kind.letter().to_string().as_bytes(), before, after])
}

/// `is_small` is said of the whole change.
fn kind_and_hunks(change: &Change, diff: &FileDiff, contents: &Contents, is_small: bool) -> (FileKind, Vec<Hunk>) {
    let path = &change.path;
    let texts = [&change.before, &change.after].map(|id| id.as_ref().and_then(|id| contents.text(id)));
    // A file does not hide by starting to call itself generated.
    let is_generated = texts
        .iter()
        .flatten()
        .map(|text| source::is_foreign_text(path, &text[..text.floor_char_boundary(SAMPLE)]))
        .min()
        == Some(true);
    let looks_like_tests = lang::of(path).is_some_and(|language| language.looks_like_tests(path));
    let kind = if source::is_lock_file(path) {
        FileKind::Lock
    } else if is_generated || source::is_foreign_path(path) {
        FileKind::Generated
    } else if looks_like_tests || source::is_test_file(path) {
        FileKind::Test
    } else if source::is_source_file(path) {
        FileKind::Code
    } else {
        FileKind::Other
    };
    let definitions = if matches!(kind, FileKind::Code | FileKind::Test) {
        let find =
            |text: &str| if is_small { source::definitions(path, text) } else { source::definitions_by_keywords(text) };
        Definitions::of(diff, texts.each_ref().map(Option::as_deref), find)
    } else {
        Definitions::default()
    };
    let test_lines =
        texts[1].as_deref().filter(|_| kind == FileKind::Code).map(|text| test_lines(path, text)).unwrap_or_default();
    let is_test_line = |line: u32| test_lines.get(line as usize - 1) == Some(&true);
    // A new mode or name is a part of what was viewed.
    let headings = diff.rows.iter().filter(|row| row.kind == RowKind::Heading).map(|row| diff.text(row).as_bytes());
    (kind, hunks::cut(diff, ViewMark::of(headings.chain([path.as_bytes()])), &definitions, is_test_line))
}

/// Whether each line is test code. It is empty for a file that has none, which most files show without being parsed.
fn test_lines(path: &RepoPath, text: &str) -> Vec<bool> {
    if text.len() > LARGEST_PARSED || !lang::may_hold_inline_tests(path, text) {
        return Vec::new();
    }
    let (regions, mut start) = (Regions::of(path, text), 0);
    let is_test = |line: &str| {
        let first_word = start + line.len() - line.trim_start().len();
        start += line.len();
        regions.is_test_code(first_word)
    };
    text.split_inclusive('\n').map(is_test).collect()
}
