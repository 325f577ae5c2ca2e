//! What is said about the code of a change: findings, boundaries and the reviewer's notes, each at its row.

use std::collections::HashMap;
use std::ops::Range;

use super::diff::{DiffRow, FileDiff, RowKind};
use super::{ChangeDiff, ReadingFacts};
use crate::base::{RepoPath, text};
use crate::ledger::{Exhibit, Finding, FindingKind, Note, NotedLineState};
use crate::vcs::ChangeKind;
use crate::verdict::Verdict;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RemarkKind {
    Finding,
    Violation,
    /// A report of the probe.
    Report,
    /// A note that was sent back, and what has become of its lines.
    Sent(NotedLineState),
    Draft,
}

#[derive(Debug, Clone)]
pub struct Remark {
    pub kind: RemarkKind,
    pub text: String,
    /// For a claim: the arguments for and against it.
    pub details: Vec<String>,
    /// What the line of a note read.
    pub quote: Option<String>,
    /// It is empty for a remark about a whole file, or about none.
    pub rows: Range<usize>,
    /// It is shown beneath this row.
    pub row: Option<usize>,
}

impl Remark {
    fn general(kind: RemarkKind, text: impl ToString) -> Self {
        Self { kind, text: text.to_string(), details: Vec::new(), quote: None, rows: 0..0, row: None }
    }
}

/// Each remark with the index of its file, if the change has that file.
pub fn place(change: &ChangeDiff, facts: &ReadingFacts) -> Vec<(Option<usize>, Remark)> {
    let mut index_of = HashMap::new();
    for (index, file) in change.files.iter().enumerate() {
        index_of.insert(file.path(), index);
        if let ChangeKind::Renamed { from } = &file.change.kind {
            index_of.entry(from).or_insert(index);
        }
    }
    let file = |path: &RepoPath| index_of.get(path).map(|index| (*index, &change.files[*index].diff));
    let violations = facts.judged_paths.iter().filter(|(_, finding)| finding.verdict() == Verdict::Fail);
    let violations = violations.filter_map(|(path, finding)| {
        Some((Some(file(path)?.0), Remark::general(RemarkKind::Violation, finding.why())))
    });
    let of_finding = |finding: &Finding| {
        let remark = Remark::general(RemarkKind::Finding, &finding.message);
        match &finding.exhibit {
            Some(Exhibit::File { path }) => (file(path).map(|(index, _)| index), remark),
            Some(Exhibit::Texts { path, line, after, .. }) => {
                let Some((index, diff)) = file(path) else { return (None, remark) };
                let rows = diff.row_of_line(*line).filter(|_| !after.is_empty()).map(|first| {
                    first..diff.row_of_line(line + after.lines().count()).unwrap_or(diff.body().end).max(first + 1)
                });
                let row = rows.clone().map(|rows| first_change(diff, rows));
                (Some(index), Remark { rows: rows.unwrap_or_default(), row, ..remark })
            }
            Some(Exhibit::Line { at, .. }) => {
                let place = file(&at.path);
                let row = place.and_then(|(_, diff)| diff.row_of_line(at.line));
                let remark = match finding.message.strip_prefix(&at.to_string()).filter(|_| row.is_some()) {
                    Some(report) if finding.kind == FindingKind::Probe => {
                        Remark::general(RemarkKind::Report, report.trim())
                    }
                    _ => Remark { details: finding.details.clone(), ..remark },
                };
                (place.map(|(index, _)| index), Remark { rows: row.map_or(0..0, |row| row..row + 1), row, ..remark })
            }
            Some(Exhibit::Scenario { .. }) | None => (None, remark),
        }
    };
    let of_note = |kind: RemarkKind, note: &Note| {
        let place = note.at.as_ref().and_then(|at| file(&at.path));
        match place.and_then(|(_, diff)| rows_of_note(diff, note)) {
            Some(rows) => {
                let remark =
                    Remark { quote: note.code.clone(), row: Some(rows.end - 1), ..Remark::general(kind, &note.text) };
                (place.map(|(index, _)| index), Remark { rows, ..remark })
            }
            None => (place.map(|(index, _)| index), Remark::general(kind, note)),
        }
    };
    // A second look leaves out the files that did not change since, and so what was found in them.
    let is_left_out = |finding: &&Finding| match &finding.exhibit {
        Some(Exhibit::File { path } | Exhibit::Texts { path, .. }) => {
            file(path).is_none() && facts.whole_change.iter().any(|change| change.path == *path)
        }
        _ => false,
    };
    let (left_out, findings): (Vec<_>, Vec<_>) = facts.findings.iter().partition(is_left_out);
    let left_out = (!left_out.is_empty()).then(|| {
        let words =
            format!("Acceptance has {} about files that did not change since", text::count(left_out.len(), "finding"));
        (None, Remark::general(RemarkKind::Finding, words))
    });
    violations
        .chain(findings.into_iter().map(of_finding))
        .chain(left_out)
        .chain(facts.sent_notes.iter().map(|note| of_note(RemarkKind::Sent(note.line_state), note)))
        .chain(facts.drafts.iter().map(|note| of_note(RemarkKind::Draft, note)))
        .collect()
}

/// The first line that is new among these rows, or else the first of them.
fn first_change(diff: &FileDiff, rows: Range<usize>) -> usize {
    rows.clone().find(|row| diff.rows[*row].kind == RowKind::Added).unwrap_or(rows.start)
}

/// The rows that a note is about. Its line may have moved since it was written, so its quote counts for more.
pub fn rows_of_note(diff: &FileDiff, note: &Note) -> Option<Range<usize>> {
    let line = note.at.as_ref()?.line;
    let numbered = diff.row_of_line(line);
    let is_quoted = |row: &DiffRow| {
        let text = diff.text(row);
        let is_on_its_side = row.new_line.is_none() == (note.line_state == NotedLineState::Deleted);
        note.code.as_ref().is_some_and(|code| {
            is_on_its_side && text.trim_start().starts_with(code.trim_end_matches('…')) && Note::quote(text) == *code
        })
    };
    let first = match numbered {
        Some(row) if note.line_state == NotedLineState::ChangedSince || is_quoted(&diff.rows[row]) => row,
        _ => {
            let quoted = diff.body().filter(|row| is_quoted(&diff.rows[*row]));
            quoted.min_by_key(|row| row.abs_diff(numbered.unwrap_or(diff.rows.len()))).or(numbered)?
        }
    };
    let last_line = diff.rows[first].new_line.map(|start| start as usize + note.more_lines);
    Some(first..last_line.and_then(|line| diff.row_of_line(line)).unwrap_or(first) + 1)
}
