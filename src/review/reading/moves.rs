//! Finds code that was removed in one place and added in another, perhaps with other indentation.

use std::collections::HashMap;
use std::ops::Range;

use super::diff::{FileDiff, RowKind};

/// Less than this is as likely to be a coincidence.
const FEWEST_LINES: usize = 3;
const FEWEST_LETTERS: usize = 20;
/// Code that starts with a line which was removed more than once is likely to be an idiom, unless it is this long.
const FEWEST_LINES_OF_IDIOM: usize = 6;
/// How many removed lines with the same text are tried as the start of a move.
const MOST_CANDIDATES: usize = 8;

/// One end of a move.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Move {
    pub rows: Range<usize>,
    /// The index of the file at the other end, and the first row there.
    pub other: (usize, usize),
}

struct RemovedLine {
    file: usize,
    row: usize,
    /// The next removed line with the same text.
    next: Option<usize>,
}

/// For each file, both ends of its moves, in order.
pub fn find(diffs: &[FileDiff]) -> Vec<Vec<Move>> {
    let code = |file: usize, row: usize, kind: RowKind| {
        let diff = &diffs[file];
        diff.rows.get(row).filter(|row| row.kind == kind).map(|row| diff.text(row).trim())
    };
    let letters =
        |code: &str| code.chars().filter(|character| character.is_alphanumeric()).take(FEWEST_LETTERS).count();
    // A move starts with a word, and has room for its fewest lines.
    let opening = |file, row, kind| {
        code(file, row + FEWEST_LINES - 1, kind)?;
        code(file, row, kind).filter(|code| code.contains(char::is_alphanumeric))
    };
    let mut removed = Vec::new();
    let mut first_with_text = HashMap::with_capacity(diffs.iter().map(|diff| diff.removed).sum());
    for (file, diff) in diffs.iter().enumerate().rev() {
        for (row, code) in
            (0..diff.rows.len()).rev().filter_map(|row| Some((row, opening(file, row, RowKind::Removed)?)))
        {
            removed.push(RemovedLine { file, row, next: first_with_text.insert(code, removed.len()) });
        }
    }
    let mut moves = vec![Vec::new(); diffs.len()];
    let mut is_taken: Vec<_> = diffs.iter().map(|diff| vec![false; diff.rows.len()]).collect();
    for (file, diff) in diffs.iter().enumerate() {
        let (mut row, mut block_start) = (0, 0);
        while row < diff.rows.len() {
            if !diff.rows[row].is_changed() {
                block_start = row;
            }
            let first = opening(file, row, RowKind::Added).and_then(|code| first_with_text.get(code));
            let candidates = std::iter::successors(first.map(|at| &removed[*at]), |line| removed.get(line.next?));
            // Lines that are replaced where they stand were indented, not moved.
            let is_elsewhere = |line: &&RemovedLine| line.file != file || !(block_start..row).contains(&line.row);
            let length_from = |line: &RemovedLine| {
                let matches = |offset: &usize| {
                    let old = code(line.file, line.row + offset, RowKind::Removed);
                    old.is_some()
                        && old == code(file, row + offset, RowKind::Added)
                        && !is_taken[line.file][line.row + offset]
                };
                (0..).take_while(matches).count()
            };
            let longest = candidates.take(MOST_CANDIDATES).filter(is_elsewhere).map(|line| (length_from(line), line));
            let is_repeated = first.is_some_and(|at| removed[*at].next.is_some());
            let fewest = if is_repeated { FEWEST_LINES_OF_IDIOM } else { FEWEST_LINES };
            let is_enough = |(length, _): &(usize, _)| {
                let lines = (row..row + length).filter_map(|row| code(file, row, RowKind::Added));
                *length >= fewest && lines.map(letters).sum::<usize>() >= FEWEST_LETTERS
            };
            let Some((length, from)) = longest.max_by_key(|(length, _)| *length).filter(is_enough) else {
                row += 1;
                continue;
            };
            is_taken[from.file][from.row..from.row + length].fill(true);
            moves[from.file].push(Move { rows: from.row..from.row + length, other: (file, row) });
            moves[file].push(Move { rows: row..row + length, other: (from.file, from.row) });
            row += length;
        }
    }
    for moves in &mut moves {
        moves.sort_by_key(|one| one.rows.start);
    }
    moves
}
