//! Takes one hunk out of the working copy, brings it back, and tells the agent.

use std::fs;
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::base::files::{IfExists, lock_for_edits, make_runnable, read_if_exists, write_whole};
use crate::base::{Context, Error, RepoPath, Result, markdown, text};
use crate::ledger::Note;
use crate::review::reading::diff::{FileDiff, RowKind};
use crate::review::state::{Project, RepoState, loop_lock};
use crate::vcs::{Change, ObjectId};

/// A note quotes no more of a hunk than this.
const MOST_QUOTED: usize = 2000;

/// A hunk as the reviewer saw it. Lines count from 1.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SeenHunk {
    pub change: Change,
    /// The line of the new text at which it starts.
    pub line: usize,
    /// Its changed lines, each led by its sign.
    pub quote: String,
    /// The lines of the new text that it adds.
    added: Vec<usize>,
    /// Each line of the old text that it removes, after so many lines of the new text.
    removed: Vec<(usize, usize)>,
}

impl SeenHunk {
    /// `None` if no line differs in these rows.
    pub fn new(change: &Change, diff: &FileDiff, rows: Range<usize>) -> Option<Self> {
        let line = diff.line_at(rows.clone().find(|at| diff.rows[*at].is_changed())?)?;
        let mut after = diff.rows[..rows.start].iter().rev().find_map(|row| row.new_line).unwrap_or(0) as usize;
        let (mut added, mut removed, mut quote) = (Vec::new(), Vec::new(), Vec::new());
        for row in &diff.rows[rows] {
            after = row.new_line.map_or(after, |line| line as usize);
            match row.kind {
                RowKind::Added => {
                    added.push(after);
                    quote.push(format!("+{}", diff.text(row).trim_end()));
                }
                RowKind::Removed => {
                    removed.push((after, row.old_line? as usize));
                    quote.push(format!("-{}", diff.text(row).trim_end()));
                }
                RowKind::Context | RowKind::Heading => {}
            }
        }
        Some(Self { change: change.clone(), line, quote: quote.join("\n"), added, removed })
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.change.path, self.line)
    }

    fn taken_out_of(&self, old: &[u8], new: &[u8]) -> Vec<u8> {
        let lines = |text| <[u8]>::split_inclusive(text, |byte| *byte == b'\n');
        let (old, mut new): (Vec<_>, _) = (lines(old).collect(), lines(new));
        let (mut kept, mut removed) = (Vec::new(), self.removed.iter().peekable());
        for done in 0.. {
            while let Some((_, line)) = removed.next_if(|(after, _)| *after == done) {
                kept.extend(old.get(line - 1).copied());
            }
            let Some(line) = new.next() else { break };
            if self.added.binary_search(&(done + 1)).is_err() {
                kept.push(line);
            }
        }
        let mut text: Vec<u8> = Vec::new();
        for line in kept {
            // What was a last line without an end may now have lines after it.
            if text.last().is_some_and(|last| *last != b'\n') {
                text.push(b'\n');
            }
            text.extend(line);
        }
        text
    }
}

/// What it takes to bring a hunk back. A content of `None` means that there is no file.
#[derive(Debug, Clone, PartialEq)]
pub struct DroppedHunk {
    pub place: String,
    contract: RepoPath,
    path: RepoPath,
    with: Option<Vec<u8>>,
    without: Option<Vec<u8>>,
    is_executable: bool,
    note: Note,
}

pub fn drop(project: &Project, state: &RepoState, contract: &RepoPath, hunk: &SeenHunk) -> Result<DroppedHunk> {
    let (repo, Change { path, before, after, is_link, .. }) = (&project.repo, &hunk.change);
    loop_lock::check_is_a_person(repo)?;
    let file = repo.root.join(path);
    if is_link.contains(&true) || repo.path_of(&file)? != *path {
        return Err(Error::refused(format!("not dropped: {path} is a link, or lies beneath one")));
    }
    let _lock = lock_for_edits(&repo.root);
    let changed = || Error::refused(format!("not dropped: {path} has changed since you read it")).hint("read it again");
    if after.as_ref().map(|after| repo.has_object(after)).transpose()? == Some(false) {
        return Err(changed());
    }
    let blobs = repo.blobs([before, after].into_iter().flatten(), u64::MAX, u64::MAX)?;
    let content = |id: &Option<ObjectId>| id.as_ref().map(|id| blobs.get(id).ok_or_else(changed)).transpose();
    let (old, new, with) = (content(before)?, content(after)?, read_if_exists(&file)?);
    // Git may store a file with other line ends than it has on disk.
    let has_crlf = new != with.as_ref();
    if has_crlf && new.map(|new| with_crlf(new)) != with {
        return Err(changed());
    }
    let rest = hunk.taken_out_of(old.map_or(&[], Vec::as_slice), new.map_or(&[], Vec::as_slice));
    let without = Some(if has_crlf { with_crlf(&rest) } else { rest }).filter(|rest| old.is_some() || !rest.is_empty());
    let is_executable = match file.metadata() {
        Ok(file) => file.permissions().mode() & 0o100 != 0,
        Err(_) => {
            repo.entries_in(&state.base_diff(None)?.base.tree)?.iter().any(|it| it.path == *path && it.is_executable())
        }
    };
    let quote = markdown::fenced(&text::shortened(&hunk.quote, MOST_QUOTED));
    let text = format!("I undid this hunk of yours at {}. Do not make it again.\n{quote}", hunk.place());
    let note = Note { text, is_of_dropped_hunk: true, ..Note::default() };
    // The ledger comes first, so that no hunk is dropped without a word to the agent.
    let subject = project.subject(contract);
    let drafts = project.ledger.drafts(&subject)?;
    project.ledger.set_drafts(&subject, &[&drafts[..], std::slice::from_ref(&note)].concat())?;
    write(&file, without.as_deref(), is_executable)
        .inspect_err(|_| project.tolerate(project.ledger.set_drafts(&subject, &drafts)))?;
    Ok(DroppedHunk {
        place: hunk.place(),
        contract: contract.clone(),
        path: path.clone(),
        with,
        without,
        is_executable,
        note,
    })
}

pub fn bring_back(project: &Project, dropped: &DroppedHunk) -> Result<()> {
    let (file, subject) = (project.repo.root.join(&dropped.path), project.subject(&dropped.contract));
    let _lock = lock_for_edits(&project.repo.root);
    if read_if_exists(&file)? != dropped.without {
        return Err(Error::refused(format!("not brought back: {} has changed since", dropped.path))
            .hint("the run before the drop, in History, still has the hunk"));
    }
    write(&file, dropped.with.as_deref(), dropped.is_executable)?;
    let mut drafts = project.ledger.drafts(&subject)?;
    if let Some(unsent) = drafts.iter().rposition(|draft| *draft == dropped.note) {
        drafts.remove(unsent);
    } else {
        drafts.push(Note {
            text: format!("I brought the hunk at {} back. Keep it.", dropped.place),
            ..dropped.note.clone()
        });
    }
    project.ledger.set_drafts(&subject, &drafts)
}

fn with_crlf(text: &[u8]) -> Vec<u8> {
    text.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..])
}

fn write(file: &Path, content: Option<&[u8]>, is_executable: bool) -> Result<()> {
    let Some(content) = content else { return fs::remove_file(file).cannot(format_args!("delete {}", file.display())) };
    write_whole(file, content, IfExists::Replace)?;
    if is_executable {
        make_runnable(file).cannot(format_args!("make {} runnable", file.display()))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::vcs::ChangeKind;

    /// The new text without the changes in these rows.
    fn without(old: &str, new: &str, rows: impl Fn(&FileDiff) -> Range<usize>) -> String {
        let change =
            Change { path: "f".into(), kind: ChangeKind::Modified, before: None, after: None, is_link: [false; 2] };
        let diff = FileDiff::between(old, new, 1);
        let hunk = SeenHunk::new(&change, &diff, rows(&diff));
        hunk.map_or(new.into(), |hunk| String::from_utf8(hunk.taken_out_of(old.as_bytes(), new.as_bytes())).unwrap())
    }

    #[test]
    fn one_hunk_is_undone_and_the_other_stays() {
        let middle = "=\n".repeat(9);
        let (old, new) = (format!("a\n{middle}y\nz"), format!("A\nB\n{middle}y\nZ\nmore\n"));
        let second = |diff: &FileDiff| diff.rows.iter().rposition(|row| diff.text(row).starts_with("@@")).unwrap();
        assert_eq!(without(&old, &new, |diff| 0..second(diff)), format!("a\n{middle}y\nZ\nmore\n"));
        assert_eq!(without(&old, &new, |diff| second(diff)..diff.rows.len()), format!("A\nB\n{middle}y\nz"));
    }

    proptest! {
        #[test]
        fn dropping_every_hunk_gives_the_old_text(old in "([abc]\r?\n){0,30}a?", new in "([abc]\r?\n){0,30}a?") {
            prop_assert_eq!(without(&old, &new, |diff| 0..diff.rows.len()), old);
        }
    }
}
