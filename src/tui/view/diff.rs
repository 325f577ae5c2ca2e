//! One file's diff, as the preview beside a list.

use ratatui::layout::Rect;

use super::context::RenderContext;
use super::diff_proof;
use super::diff_rows::{self, Gutter, RowPainter};
use crate::base::RepoPath;
use crate::review::reading::diff::{FileDiff, RowKind};
use crate::review::reading::{proof_of_file, rows_of_note};
use crate::tui::message::Pane;
use crate::tui::state::{Entry, Page};
use crate::vcs::Change;

pub fn draw(cx: &mut RenderContext, area: Rect, page: &Page, path: &RepoPath, diff: &FileDiff) {
    let detail = page.detail();
    let notes = detail.into_iter().flat_map(|detail| detail.drafts.iter().chain(&detail.sent_notes));
    let notes = notes.filter(|note| note.at.as_ref().is_some_and(|at| at.path == *path));
    let noted: Vec<_> = notes.filter_map(|note| rows_of_note(diff, note)).collect();
    // The proof is about the code that the run saw, and about no later edit of it.
    let is_as_run = |changes: &[Change]| match page.entry().and_then(Entry::change) {
        Some(shown) => changes.iter().any(|change| change.path == shown.path && change.after == shown.after),
        None => true,
    };
    let proof = detail.and_then(|detail| detail.proof.as_ref().filter(|_| is_as_run(&detail.changes)));
    let lines = proof.map_or(&[][..], |proof| proof_of_file(&proof.lines, path));
    let proof_of = |at: usize| {
        let line = diff.rows.get(at).filter(|row| row.kind == RowKind::Added)?.new_line? as usize;
        lines.get(lines.binary_search_by_key(&line, |known| known.line).ok()?)
    };
    let mut painter = RowPainter::new(area.width, page.shift);
    let viewport = diff_rows::draw_items(cx, area, page.reader, diff.rows.len(), |cx, at| {
        if cx.state.options.side_by_side && diff.rows[at].stands_beside_another() {
            return Vec::new();
        }
        let gutter =
            |at| Gutter { proof: proof_of(at), has_note: noted.iter().any(|rows| rows.contains(&at)), is_moved: false };
        let mut lines = painter.lines(cx, (path, diff), at, gutter);
        if let Some(line) = proof_of(diff_proof::new_side(cx, diff, at)) {
            lines.extend(
                painter.beneath(cx, diff, |text_layout| diff_proof::write_beneath(cx, text_layout, line, false)),
            );
        }
        lines
    });
    if page.focus == Pane::Reader && page.reader.at < diff.rows.len() {
        let columns = painter.numbers_width(cx, diff);
        diff_rows::mark_items(cx, &viewport, |at| (at == page.reader.at).then_some(columns));
        let line = proof_of(diff_proof::new_side(cx, diff, page.reader.at));
        if let Some(line) = line {
            diff_proof::draw_explanation(cx, area, line);
        }
    }
    cx.finish(Pane::Reader, viewport, diff.rows.len(), area.height.into());
}
