//! The change as a unified diff, in parts that each fit into one request.

use std::collections::BTreeSet;

use similar::ChangeTag;

use crate::base::secrets::is_secret_file;
use crate::base::{Error, RepoPath, Result, diff};
use crate::source;
use crate::vcs::{ChangeKind, ObjectId, Renames, Repo};

/// About 25,000 tokens.
const PART_BYTES: usize = 100_000;
const MOST_PARTS: usize = 40;

#[derive(Debug, Default)]
pub struct DiffPart {
    pub diff: String,
    pub paths: BTreeSet<RepoPath>,
}

/// Also gives the changed files that are in no part.
pub fn split(repo: &Repo, base: &ObjectId, tree: &ObjectId) -> Result<(Vec<DiffPart>, Vec<RepoPath>)> {
    let changes = repo.changes(base, tree, Renames::Detected)?;
    let wanted = changes.iter().flat_map(|change| [(base, change.old_path()), (tree, &change.path)]);
    let contents = repo.files_at(&wanted.collect::<Vec<_>>())?;
    let (mut parts, mut left_out) = (Parts { all: vec![], limit: PART_BYTES }, vec![]);
    for (change, versions) in changes.iter().zip(contents.as_chunks::<2>().0) {
        let path = &change.path;
        let is_written_by_a_tool = |text: &str| {
            source::is_lock_file(path) || source::is_foreign_path(path) || source::is_foreign_text(path, text)
        };
        match versions.each_ref().map(|content| source::text_of_file(content.as_deref().unwrap_or_default())) {
            _ if is_secret_file(path) || is_secret_file(change.old_path()) => left_out.push(path.clone()),
            [Some(before), Some(after)] if change.kind != ChangeKind::Submodule && !is_written_by_a_tool(&after) => {
                let name = |side: usize, path| versions[side].as_ref().map_or("/dev/null".into(), |_| path);
                let (old, new) = (name(0, format!("a/{}", change.old_path())), name(1, format!("b/{path}")));
                parts.add(path, &format!("--- {old}\n+++ {new}\n"), &before, &after);
            }
            _ => left_out.push(path.clone()),
        }
        if parts.all.len() > MOST_PARTS {
            let cause = format!("the diff is larger than {} MB", MOST_PARTS * PART_BYTES / 1_000_000);
            return Err(Error::refused(cause).hint("split the change, or check its base"));
        }
    }
    Ok((parts.all, left_out))
}

struct Parts {
    all: Vec<DiffPart>,
    limit: usize,
}

impl Parts {
    /// A file stays whole if it fits into a part. Otherwise it is cut between lines, and each piece has its own heading.
    fn add(&mut self, path: &RepoPath, heading: &str, before: &str, after: &str) {
        let [old, new] = [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let mut pieces = vec![heading.to_owned()];
        for steps in similar::group_diff_ops(diff::steps(&old, &new), 3) {
            let Some(first) = steps.first() else { continue };
            let mut hunk =
                RequestHunk { starts: [first.old_range().start, first.new_range().start], ..RequestHunk::default() };
            for line in steps.iter().flat_map(|step| step.iter_changes(&old, &new)) {
                let used = pieces.last().map_or(0, String::len) + hunk.text.len();
                if used > heading.len() && used + line.value().len() > self.limit {
                    hunk.write_to(&mut pieces);
                    pieces.push(heading.to_owned());
                }
                hunk.push(line.tag(), line.value());
            }
            hunk.write_to(&mut pieces);
        }
        for piece in pieces {
            if self.all.last().is_none_or(|part| part.diff.len() + piece.len() > self.limit) {
                self.all.push(DiffPart::default());
            }
            if let Some(part) = self.all.last_mut() {
                part.diff.push_str(&piece);
                part.paths.insert(path.clone());
            }
        }
    }
}

/// Each pair is for the old and the new file.
#[derive(Default)]
struct RequestHunk {
    starts: [usize; 2],
    lengths: [usize; 2],
    text: String,
}

impl RequestHunk {
    fn push(&mut self, tag: ChangeTag, line: &str) {
        self.lengths[0] += usize::from(tag != ChangeTag::Insert);
        self.lengths[1] += usize::from(tag != ChangeTag::Delete);
        self.text += &format!("{tag}{}\n", line.trim_end_matches('\n'));
    }

    /// The hunk then goes on from where it was.
    fn write_to(&mut self, pieces: &mut [String]) {
        let Self { starts, lengths, text } = std::mem::take(self);
        let [old, new] = [0, 1].map(|side| format!("{},{}", starts[side] + lengths[side].min(1), lengths[side]));
        if let Some(piece) = pieces.last_mut().filter(|_| !text.is_empty()) {
            piece.push_str(&format!("@@ -{old} +{new} @@\n{text}"));
        }
        self.starts = [0, 1].map(|side| starts[side] + lengths[side]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_file_is_cut_between_lines_and_loses_none() {
        let mut parts = Parts { all: vec![], limit: 20 };
        parts.add(&"a".into(), "+++ a\n", "one\n", "one\ntwo\nthree\nfour\n");
        parts.add(&"b".into(), "+++ b\n", "x\n", "");
        let diffs: Vec<_> = parts.all.iter().map(|part| part.diff.as_str()).collect();
        let expected = [
            "+++ a\n@@ -1,1 +1,2 @@\n one\n+two\n",
            "+++ a\n@@ -1,0 +3,2 @@\n+three\n+four\n",
            "+++ b\n@@ -1,1 +0,0 @@\n-x\n",
        ];
        assert_eq!(diffs, expected);
    }
}
