//! The reviewer's open notes, each with the line where its code is now.

use similar::DiffOp;

use crate::base::{RepoPath, Result, diff, text};
use crate::ledger::{Ledger, Note, NotedLineState, Subject};
use crate::rules::DecisionLog;
use crate::vcs::{ChangeKind, ObjectId, Renames, Repo};

/// What was sent back since the last approval, oldest first. `now` is the present snapshot.
pub fn open(repo: &Repo, decisions: &DecisionLog, subject: &Subject, now: &ObjectId) -> Result<Vec<Note>> {
    let mut notes = Vec::new();
    for rejection in decisions.rejections(subject).collect::<Vec<_>>().into_iter().rev() {
        // Another clone sends no snapshot with its notes. Their lines are then found by the quoted code alone.
        let then = rejection
            .snapshot
            .map(|then| repo.has_object(then).map(|is_here| if is_here { then } else { now }))
            .transpose()?;
        for mut note in rejection.notes.iter().cloned() {
            if let Some(then) = then {
                follow(repo, &mut note, then, now)?;
            }
            notes.push(note);
        }
    }
    Ok(notes)
}

/// The open notes, and a note on each hunk that the reviewer has dropped since.
pub fn for_the_agent(
    ledger: &Ledger,
    repo: &Repo,
    decisions: &DecisionLog,
    subject: &Subject,
    now: &ObjectId,
) -> Result<Vec<Note>> {
    let mut notes = open(repo, decisions, subject, now)?;
    // A damaged ledger must cost no verdict.
    if decisions.check_readable().is_ok() {
        notes.extend(ledger.drafts(subject)?.into_iter().filter(|draft| draft.is_of_dropped_hunk));
    }
    Ok(notes)
}

fn follow(repo: &Repo, note: &mut Note, then: &ObjectId, now: &ObjectId) -> Result<()> {
    let Some(path) = note.at.as_ref().map(|at| at.path.clone()) else { return Ok(()) };
    let Some(before) = repo.text_at(then, &path)? else { return Ok(()) };
    let (path, after) = match repo.text_at(now, &path)? {
        Some(after) => (path, after),
        None => match new_name(repo, &path, then, now)? {
            Some(renamed) => (renamed.clone(), repo.text_at(now, &renamed)?.unwrap_or_default()),
            None => (path, String::new()),
        },
    };
    if let Some(at) = &mut note.at {
        at.path.clone_from(&path);
    }
    relocate(note, &text::normalised(&before), &text::normalised(&after));
    Ok(())
}

fn new_name(repo: &Repo, path: &RepoPath, then: &ObjectId, now: &ObjectId) -> Result<Option<RepoPath>> {
    let mut changes = repo.changes(then, now, Renames::Detected)?.into_iter();
    Ok(changes
        .find(|change| matches!(&change.kind, ChangeKind::Renamed { from } if from == path))
        .map(|change| change.path))
}

fn relocate(note: &mut Note, before: &str, after: &str) {
    let Some(at) = &mut note.at else { return };
    let quote = note.code.as_deref().filter(|code| !code.is_empty() && note.line_state == NotedLineState::Present);
    let lines_with_quote = |text: &str| -> Vec<usize> {
        text.lines()
            .enumerate()
            .filter(|(_, line)| Some(Note::quote(line).as_str()) == quote)
            .map(|(index, _)| index)
            .collect()
    };
    // The comment may have been drafted on an earlier version than the one that was sent back.
    let (written_at, in_before) = (at.line.saturating_sub(1), lines_with_quote(before));
    let index = in_before.iter().copied().min_by_key(|index| index.abs_diff(written_at)).unwrap_or(written_at);
    let steps = diff::of_lines(before, after);
    let step_at = |index: usize| steps.iter().find(|step| step.old_range().contains(&index));
    let Some(step) = step_at(index) else { return };
    let first = match (step, &lines_with_quote(after)[..]) {
        (DiffOp::Equal { old_index, new_index, .. }, _) => Some(new_index + index - old_index),
        (_, [moved]) if in_before.len() == 1 => Some(*moved),
        _ => None,
    };
    let length = note.more_lines.saturating_add(1);
    let lines = |text, from| str::lines(text).skip(from).take(length).map(str::trim);
    let is_kept = first.is_some_and(|first| lines(before, index).eq(lines(after, first)));
    at.line = 1 + first.unwrap_or(step.new_range().start.min(after.lines().count().saturating_sub(1)));
    if !is_kept && note.line_state == NotedLineState::Present {
        note.line_state = NotedLineState::ChangedSince;
    }
    if !is_kept && note.more_lines > 0 {
        let last = index.saturating_add(note.more_lines);
        let end = step_at(last).map_or(0, |step| match step {
            DiffOp::Equal { old_index, new_index, .. } => new_index + last - old_index + 1,
            other => other.new_range().end,
        });
        note.more_lines = end.saturating_sub(at.line);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verdict::Location;

    #[test]
    fn a_note_follows_its_line() {
        let before = "a\n}\nb = 1\n}\nc\n";
        for (line, code, after, expected) in [
            (3, "b = 1", "new\nnew\na\n}\nb = 1\n}\nc\n", "f:5: Why? (the line read: b = 1)"),
            (4, "}", "}\na\n}\nb = 1\n}\nc\n", "f:5: Why? (the line read: })"),
            (3, "b = 1", "a\n}\n}\nc\n    b = 1\n", "f:5: Why? (the line read: b = 1)"),
            (3, "b = 1", "new\na\n}\nb = 2\n}\nc\n", "f:4: Why? (the line has changed since; it read: b = 1)"),
            (1, "b = 1", before, "f:3: Why? (the line read: b = 1)"),
            (5, "c", "", "f:1: Why? (the line has changed since; it read: c)"),
        ] {
            let at = Some(Location { path: "f".into(), line });
            let mut note = Note { text: "Why?".into(), at, code: Some(code.into()), ..Note::default() };
            relocate(&mut note, before, after);
            assert_eq!(note.to_string(), expected);
        }
    }

    #[test]
    fn a_note_on_a_range_says_when_any_of_its_lines_changed() {
        for (after, expected) in [
            ("new\na\nb\nc\nd\n", "f:2-4: Why? (the first line read: a)"),
            ("a\nB\nB\nc\nd\n", "f:1-4: Why? (the lines have changed since; the first read: a)"),
            ("a\nb\nd\n", "f:1-2: Why? (the lines have changed since; the first read: a)"),
        ] {
            let at = Some(Location { path: "f".into(), line: 1 });
            let mut note = Note { text: "Why?".into(), at, code: Some("a".into()), more_lines: 2, ..Note::default() };
            relocate(&mut note, "a\nb\nc\nd\n", after);
            assert_eq!(note.to_string(), expected);
        }
    }
}
