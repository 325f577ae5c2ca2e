//! One file of a change: its kind, its diff, its hunks and its moves.

use super::definitions::Definitions;
use super::diff::{Contents, FileDiff, RowKind};
use super::hunks::{self, Hunk};
use super::moves::Move;
use crate::base::RepoPath;
use crate::ledger::ViewMark;
use crate::source::{self, Regions, lang};
use crate::vcs::{Change, ObjectId};

/// This many bytes of a file show whether it is generated or minified.
const SAMPLE: usize = 64 * 1024;
/// More code than this would keep the reader waiting for syntax trees. A larger change has its functions found by
/// keywords, and a larger file has its inline tests listed as code.
pub(super) const LARGEST_PARSED: usize = 1 << 20;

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
    pub(super) moves: Vec<Move>,
}

impl ChangedFile {
    pub fn path(&self) -> &RepoPath {
        &self.change.path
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
pub(super) fn kind_and_hunks(
    change: &Change,
    diff: &FileDiff,
    contents: &Contents,
    is_small: bool,
) -> (FileKind, Vec<Hunk>) {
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
