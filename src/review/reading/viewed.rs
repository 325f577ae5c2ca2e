//! What has been viewed, and what is left.

use super::list::{ListedHunk, ReadingList};
use crate::ledger::ViewMark;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ReadingProgress {
    pub files: usize,
    pub viewed_files: usize,
    /// The files that are not viewed, and have something in them that needs a person.
    pub files_left: usize,
    /// Their changed lines, without those that are viewed, rearranged or generated.
    pub lines_left: usize,
}

impl ReadingList {
    /// A file is viewed by its own mark, or by those of all its hunks, which also survive a rebase.
    pub fn apply_marks(&mut self, is_set: impl Fn(&ViewMark) -> bool) {
        for (file, listed) in self.change.files.iter().zip(&mut self.files) {
            let is_marked = is_set(&file.mark);
            for one in &mut listed.hunks {
                one.is_viewed = is_marked || is_set(&one.hunk.mark);
            }
            listed.is_viewed = is_marked || !listed.hunks.is_empty() && listed.hunks.iter().all(|one| one.is_viewed);
        }
    }

    /// The marks to set and clear so that these hunks of a file become viewed, or no longer so. Once all in the file
    /// that needs a person is viewed, the file is.
    pub fn marks_for(
        &self,
        file: usize,
        hunks: &[usize],
        is_viewed: bool,
        is_set: impl Fn(&ViewMark) -> bool,
    ) -> Vec<(ViewMark, bool)> {
        let (file, listed) = self.file(file);
        let mut states: Vec<_> = listed.hunks.iter().map(|one| one.is_viewed).collect();
        for hunk in hunks {
            states[*hunk] = is_viewed;
        }
        let is_left = |(one, is_viewed): (&ListedHunk, &bool)| {
            !is_viewed && (one.attention.needs_person() || !listed.attention.needs_person())
        };
        let is_done = is_viewed && !listed.hunks.iter().zip(&states).any(is_left);
        let of_hunks = listed.hunks.iter().zip(&states).map(|(one, is_viewed)| (one.hunk.mark, *is_viewed || is_done));
        // Who viewed the file at the first look, and now what changed since, has viewed its whole change.
        let of_whole = listed.whole_marks.filter(|(then, _)| is_set(then)).map(|(_, now)| (now, is_done));
        let marks = of_hunks.chain([(file.mark, is_done)]).chain(of_whole);
        marks.filter(|(mark, wanted)| is_set(mark) != *wanted).collect()
    }

    pub fn progress(&self) -> ReadingProgress {
        let left = || self.files.iter().filter(|file| !file.is_viewed && file.attention.needs_person());
        let hunks = left().flat_map(|file| &file.hunks).filter(|one| !one.is_viewed && one.attention.needs_person());
        ReadingProgress {
            files: self.files.len(),
            viewed_files: self.files.iter().filter(|file| file.is_viewed).count(),
            files_left: left().count(),
            lines_left: hunks.map(|one| one.hunk.added + one.hunk.removed).sum(),
        }
    }
}
