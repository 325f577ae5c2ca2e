//! One file's difference, as rows that a screen or a terminal can show.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use crate::base::Result;
use crate::vcs::{Change, ChangeKind, ObjectId, Repo};

const LARGEST_FILE: u64 = 16 * 1024 * 1024;
const CONTEXT_LINES: usize = 3;
/// Past this the diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum RowKind {
    /// Opens a hunk, or says something about the whole file.
    Heading,
    Context,
    Removed,
    Added,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row {
    pub kind: RowKind,
    pub old_line: Option<u32>,
    pub new_line: Option<u32>,
    /// The row that this one replaces, or is replaced by.
    pub counterpart: Option<u32>,
    span: Range<usize>,
}

impl Row {
    /// Side by side, a line that replaces another shares that one's row.
    pub fn stands_beside_another(&self) -> bool {
        self.kind == RowKind::Added && self.counterpart.is_some()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FileDiff {
    pub rows: Vec<Row>,
    pub added: usize,
    pub removed: usize,
    text: String,
}

impl FileDiff {
    pub fn of(repo: &Repo, change: &Change) -> Result<Self> {
        let mut diff = Self::default();
        match &change.kind {
            ChangeKind::Renamed { from } => diff.heading(&format!("renamed from {from}")),
            ChangeKind::Retyped { from, to } => diff.heading(&format!("mode {from} → {to}")),
            ChangeKind::Submodule => {
                let at = |id: &Option<ObjectId>| id.as_ref().map_or("nothing".to_owned(), |id| id.short().into());
                diff.heading(&format!("submodule {} → {}", at(&change.before), at(&change.after)));
                return Ok(diff);
            }
            ChangeKind::Added | ChangeKind::Deleted | ChangeKind::Modified => {}
        }
        let content =
            |id: &Option<ObjectId>| id.as_ref().map_or(Ok(Some(Vec::new())), |id| repo.blob(id, LARGEST_FILE));
        match (content(&change.before)?, content(&change.after)?) {
            (Some(before), Some(after)) if before.contains(&0) || after.contains(&0) => {
                diff.heading(&format!("binary file, {} → {} bytes", before.len(), after.len()));
            }
            (Some(before), Some(after)) => {
                diff.compare(&String::from_utf8_lossy(&before), &String::from_utf8_lossy(&after), 1)
            }
            _ => diff.heading("not shown: the file is over the limit of 16 MB"),
        }
        if diff.rows.is_empty() {
            diff.heading("no line differs");
        }
        Ok(diff)
    }

    /// Of two pieces of a file that start at `first_line`.
    pub fn between(before: &str, after: &str, first_line: usize) -> Self {
        let mut diff = Self::default();
        diff.compare(before, after, first_line);
        diff
    }

    /// Without its line end.
    pub fn text(&self, row: &Row) -> &str {
        &self.text[row.span.clone()]
    }

    fn heading(&mut self, text: &str) {
        self.push(RowKind::Heading, None, None, text);
    }

    fn push(&mut self, kind: RowKind, old_line: Option<usize>, new_line: Option<usize>, line: &str) {
        let start = self.text.len();
        self.text.push_str(line.strip_suffix('\n').unwrap_or(line));
        let number = |line: Option<usize>| line.and_then(|line| u32::try_from(line).ok());
        let span = start..self.text.len();
        self.rows.push(Row { kind, old_line: number(old_line), new_line: number(new_line), counterpart: None, span });
    }

    fn compare(&mut self, before: &str, after: &str, first: usize) {
        let (old, new): (Vec<_>, Vec<_>) =
            (before.split_inclusive('\n').collect(), after.split_inclusive('\n').collect());
        let steps =
            similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(Instant::now() + PATIENCE));
        for hunk in similar::group_diff_ops(steps, CONTEXT_LINES) {
            let (Some(start), Some(end)) = (hunk.first(), hunk.last()) else { continue };
            let extent = |from: usize, to: usize| format!("{},{}", from + first - usize::from(from == to), to - from);
            let (removed, added) = (
                extent(start.old_range().start, end.old_range().end),
                extent(start.new_range().start, end.new_range().end),
            );
            self.heading(&format!("@@ -{removed} +{added} @@"));
            for (tag, olds, news) in hunk.iter().map(similar::DiffOp::as_tag_tuple) {
                if tag == DiffTag::Equal {
                    olds.zip(news)
                        .for_each(|(o, n)| self.push(RowKind::Context, Some(o + first), Some(n + first), new[n]));
                    continue;
                }
                (self.removed, self.added) = (self.removed + olds.len(), self.added + news.len());
                let (first_removed, first_added) = (self.rows.len(), self.rows.len() + olds.len());
                olds.clone().for_each(|o| self.push(RowKind::Removed, Some(o + first), None, old[o]));
                news.clone().for_each(|n| self.push(RowKind::Added, None, Some(n + first), new[n]));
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
