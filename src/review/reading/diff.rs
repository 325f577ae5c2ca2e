//! One file's difference, as rows that a screen or a terminal can show.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use similar::{DiffOp, DiffTag};

use crate::base::{Result, diff};
use crate::vcs::{Change, ChangeKind, ObjectId, Repo};

const LARGEST_FILE: u64 = 16 * 1024 * 1024;
/// The most that is read of all the files of a change together.
const LARGEST_CHANGE: u64 = 256 * 1024 * 1024;
pub const CONTEXT_LINES: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum RowKind {
    /// Opens a hunk, or says something about the whole file.
    Heading,
    Context,
    Removed,
    Added,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DiffRow {
    pub kind: RowKind,
    pub old_line: Option<u32>,
    pub new_line: Option<u32>,
    /// The row that this one replaces, or is replaced by.
    pub counterpart: Option<u32>,
    span: Range<usize>,
}

impl DiffRow {
    pub fn is_changed(&self) -> bool {
        matches!(self.kind, RowKind::Removed | RowKind::Added)
    }

    /// Side by side, a line that replaces another shares that one's row.
    pub fn stands_beside_another(&self) -> bool {
        self.kind == RowKind::Added && self.counterpart.is_some()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum WhiteSpace {
    #[default]
    Shown,
    /// Lines that differ only in white space count as unchanged.
    Hidden,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Hunks,
    Whole(WhiteSpace),
}

/// Both versions of some changed files, without those that are too large.
#[derive(Debug, Default)]
pub struct Contents(pub HashMap<ObjectId, Vec<u8>>);

impl Contents {
    pub fn read(repo: &Repo, changes: &[Change]) -> Result<Self> {
        let files = changes.iter().filter(|change| change.kind != ChangeKind::Submodule);
        repo.blobs(files.flat_map(|change| [&change.before, &change.after]).flatten(), LARGEST_FILE, LARGEST_CHANGE)
            .map(Self)
    }

    pub fn text(&self, id: &ObjectId) -> Option<Cow<'_, str>> {
        self.0.get(id).filter(|content| !content.contains(&0)).map(|content| decoded(content))
    }
}

fn decoded(content: &[u8]) -> Cow<'_, str> {
    // The strict check is much the quicker one.
    str::from_utf8(content).map_or_else(|_| String::from_utf8_lossy(content), Cow::Borrowed)
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FileDiff {
    pub rows: Vec<DiffRow>,
    pub added: usize,
    pub removed: usize,
    /// The text of every row, each on a line.
    text: String,
}

impl FileDiff {
    /// The hunks, each with a heading.
    pub fn of(repo: &Repo, change: &Change) -> Result<Self> {
        Ok(Self::new(change, &Contents::read(repo, std::slice::from_ref(change))?, Extent::Hunks))
    }

    /// Every line of the file. Headings stand only before and after them.
    pub fn whole(change: &Change, contents: &Contents, white_space: WhiteSpace) -> Self {
        Self::new(change, contents, Extent::Whole(white_space))
    }

    fn new(change: &Change, contents: &Contents, extent: Extent) -> Self {
        let mut diff = Self::default();
        match &change.kind {
            ChangeKind::Renamed { from } => diff.heading(&format!("renamed from {from}")),
            ChangeKind::Retyped { from, to } => diff.heading(&format!("mode {from} → {to}")),
            ChangeKind::Submodule => {
                let at = |id: &Option<ObjectId>| id.as_ref().map_or("nothing".to_owned(), |id| id.short().into());
                diff.heading(&format!("submodule {} → {}", at(&change.before), at(&change.after)));
                return diff;
            }
            ChangeKind::Added | ChangeKind::Deleted | ChangeKind::Modified => {}
        }
        let content =
            |id: &Option<ObjectId>| id.as_ref().map_or(Some(&[][..]), |id| contents.0.get(id).map(Vec::as_slice));
        let target = |id| decoded(content(id).unwrap_or_default()).replace('\n', " ");
        match change.is_link {
            [_, true] => diff.heading(&format!("symbolic link to {}", target(&change.after))),
            [true, false] => diff.heading(&format!("was a symbolic link to {}", target(&change.before))),
            [false, false] => {}
        }
        match (content(&change.before), content(&change.after)) {
            (Some(before), Some(after)) if before.contains(&0) || after.contains(&0) => {
                diff.heading(&format!("binary file, {} → {} bytes", before.len(), after.len()));
            }
            (Some(before), Some(after)) => {
                diff.compare(&decoded(before), &decoded(after), 1, extent);
                if diff.added + diff.removed == 0 && before != after && extent == Extent::Whole(WhiteSpace::Hidden) {
                    diff.heading("only white space differs");
                }
            }
            _ => diff.heading("not shown: over the limit of 16 MB for a file, or of 256 MB for a change"),
        }
        if diff.rows.is_empty() {
            diff.heading("no line differs");
        }
        diff
    }

    /// Of two pieces of a file that start at `first_line`.
    pub fn between(before: &str, after: &str, first_line: usize) -> Self {
        let mut diff = Self::default();
        diff.compare(before, after, first_line, Extent::Hunks);
        diff
    }

    /// Without its line end.
    pub fn text(&self, row: &DiffRow) -> &str {
        &self.text[row.span.clone()]
    }

    /// The rows' text, one on each line.
    pub fn text_of_rows(&self, rows: Range<usize>) -> &str {
        let rows = &self.rows[rows];
        rows.first().zip(rows.last()).map_or("", |(first, last)| &self.text[first.span.start..last.span.end])
    }

    /// The rows without the headings before and after them.
    pub fn body(&self) -> Range<usize> {
        let is_line = |row: &DiffRow| row.kind != RowKind::Heading;
        let ends = self.rows.iter().position(is_line).zip(self.rows.iter().rposition(is_line));
        ends.map_or(0..0, |(first, last)| first..last + 1)
    }

    /// Whether the whole file is new or gone, so that a second column would stay empty.
    pub fn has_one_side(&self) -> bool {
        self.added.max(self.removed) == self.body().len()
    }

    /// The row that shows this line of the new text.
    pub fn row_of_line(&self, line: usize) -> Option<usize> {
        self.rows.iter().position(|row| row.new_line.is_some_and(|own| own as usize == line))
    }

    /// The line of the new text that a row is, is replaced by, or stood before.
    pub fn line_at(&self, at: usize) -> Option<usize> {
        let row = self.rows.get(at)?;
        let replacement = row.counterpart.and_then(|other| self.rows.get(other as usize)?.new_line);
        let line = replacement.or_else(|| self.rows[at..].iter().find_map(|row| row.new_line)).or(row.old_line);
        Some(line.unwrap_or(1) as usize)
    }

    fn heading(&mut self, text: &str) {
        self.push(RowKind::Heading, None, None, text);
    }

    fn push(&mut self, kind: RowKind, old_line: Option<usize>, new_line: Option<usize>, line: &str) {
        let start = self.text.len();
        self.text.push_str(line.strip_suffix('\n').unwrap_or(line));
        let number = |line: Option<usize>| line.and_then(|line| u32::try_from(line).ok());
        let span = start..self.text.len();
        self.text.push('\n');
        self.rows.push(DiffRow {
            kind,
            old_line: number(old_line),
            new_line: number(new_line),
            counterpart: None,
            span,
        });
    }

    fn compare(&mut self, before: &str, after: &str, first: usize, extent: Extent) {
        let (old, new): (Vec<_>, Vec<_>) =
            (before.split_inclusive('\n').collect(), after.split_inclusive('\n').collect());
        if extent != Extent::Hunks {
            self.rows.reserve(old.len() + new.len());
            self.text.reserve(before.len() + after.len() + 2);
        }
        let steps = match extent {
            Extent::Whole(WhiteSpace::Hidden) => {
                let squeezed = |lines: &[&str]| -> Vec<String> {
                    lines.iter().map(|line| line.split_ascii_whitespace().collect()).collect()
                };
                let (old, new) = (squeezed(&old), squeezed(&new));
                let [old, new] = [&old, &new].map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
                diff::steps(&old, &new)
            }
            _ => diff::steps(&old, &new),
        };
        let hunks = if extent == Extent::Hunks { similar::group_diff_ops(steps, CONTEXT_LINES) } else { vec![steps] };
        for hunk in hunks {
            if let (Some(start), Some(end), Extent::Hunks) = (hunk.first(), hunk.last(), extent) {
                let lines =
                    |from: usize, to: usize| format!("{},{}", from + first - usize::from(from == to), to - from);
                let removed = lines(start.old_range().start, end.old_range().end);
                let added = lines(start.new_range().start, end.new_range().end);
                self.heading(&format!("@@ -{removed} +{added} @@"));
            }
            for (tag, olds, news) in hunk.iter().map(DiffOp::as_tag_tuple) {
                if tag == DiffTag::Equal {
                    for (o, n) in olds.zip(news) {
                        self.push(RowKind::Context, Some(o + first), Some(n + first), new[n]);
                    }
                    continue;
                }
                self.removed += olds.len();
                self.added += news.len();
                let (first_removed, first_added) = (self.rows.len(), self.rows.len() + olds.len());
                for o in olds.clone() {
                    self.push(RowKind::Removed, Some(o + first), None, old[o]);
                }
                for n in news.clone() {
                    self.push(RowKind::Added, None, Some(n + first), new[n]);
                }
                for offset in 0..olds.len().min(news.len()) {
                    self.rows[first_removed + offset].counterpart = u32::try_from(first_added + offset).ok();
                    self.rows[first_added + offset].counterpart = u32::try_from(first_removed + offset).ok();
                }
            }
        }
        if !before.is_empty() && !after.is_empty() && before.ends_with('\n') != after.ends_with('\n') {
            self.heading(if after.ends_with('\n') {
                "a line end was added at the end"
            } else {
                "the last line end was removed"
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replaced_line_is_paired_and_numbered() {
        let diff = FileDiff::between("a\nb\nc\n", "a\nB\nc\nd\n", 10);
        let shown: Vec<_> = diff.rows.iter().map(|row| (diff.text(row), row.new_line, row.counterpart)).collect();
        let expected = [
            ("@@ -10,3 +10,4 @@", None, None),
            ("a", Some(10), None),
            ("b", None, Some(3)),
            ("B", Some(11), Some(2)),
            ("c", Some(12), None),
            ("d", Some(13), None),
        ];
        assert_eq!(shown, expected);
    }
}
