//! The rows of any diff: their gutter, their code, and what the proof says about them.

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::context::RenderContext;
use super::text::{self, Spans};
use super::text_layout::TextLayout;
use super::{code, diff_proof};
use crate::base::RepoPath;
use crate::review::reading::diff::{DiffRow, FileDiff, RowKind};
use crate::tui::highlight::{Highlighted, Snippet};
use crate::tui::message::{Pane, Viewport};
use crate::tui::setup::StyleName;
use crate::tui::state::Cursor;
use crate::verdict::proof::ProofLine;

/// How many rows are highlighted together.
const CHUNK: usize = 64;
/// What a row has beyond this many screen lines is reached by scrolling sideways.
const MOST_WRAPPED_LINES: usize = 8;
/// Code that has less room than this wraps only while it is being read.
const NARROW: usize = 40;
/// From this width on, a unified diff has room for both line numbers.
const TWO_NUMBERS: usize = 100;
/// From this width on, text about a line fits into its half of a split diff.
const TWO_COLUMNS_OF_TEXT: usize = 140;
/// How many items stay in sight below the cursor.
const SCROLL_MARGIN: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Both,
    Old,
    New,
}

/// What the gutter shows for a row.
#[derive(Default)]
pub struct Gutter<'a> {
    pub proof: Option<&'a ProofLine>,
    pub has_note: bool,
    pub is_moved: bool,
}

pub struct RowPainter {
    width: usize,
    /// Characters scrolled out of the left edge.
    shift: usize,
    chunks: Vec<(RepoPath, usize, Option<Arc<Highlighted>>)>,
}

impl RowPainter {
    pub fn new(width: u16, shift: usize) -> Self {
        Self { width: width.into(), shift, chunks: Vec::new() }
    }

    /// The columns that the line numbers take.
    pub fn numbers_width(&self, cx: &RenderContext, diff: &FileDiff) -> usize {
        let has_two = self.width >= TWO_NUMBERS && !is_split(cx, diff);
        if has_two { 2 * digits(diff) + 1 } else { digits(diff) }
    }

    /// The screen lines of a row or, side by side, of it and the row that replaces it.
    pub fn lines<'a>(
        &mut self,
        cx: &mut RenderContext,
        file: (&RepoPath, &FileDiff),
        at: usize,
        gutter: impl Fn(usize) -> Gutter<'a>,
    ) -> Vec<Spans> {
        let (row, width) = (&file.1.rows[at], self.width);
        let (old, new) = match row.kind {
            RowKind::Heading => return vec![text::cut(vec![cx.span(file.1.text(row), StyleName::Accent)], width)],
            _ if !is_split(cx, file.1) => return self.side(cx, file, at, Side::Both, width, gutter(at)),
            RowKind::Context => (Some(at), Some(at)),
            RowKind::Removed => (Some(at), row.counterpart.map(|new| new as usize)),
            RowKind::Added => (None, Some(at)),
        };
        let half = width / 2;
        let left =
            old.map(|at| self.side(cx, file, at, Side::Old, half.saturating_sub(1), gutter(at))).unwrap_or_default();
        let right = new.map(|at| self.side(cx, file, at, Side::New, width - half, gutter(at))).unwrap_or_default();
        let line = |lines: &[Spans], index: usize| lines.get(index).cloned().unwrap_or_default();
        (0..left.len().max(right.len()))
            .map(|index| [text::fit(line(&left, index), half), line(&right, index)].concat())
            .collect()
    }

    fn highlighted(
        &mut self,
        cx: &mut RenderContext,
        (path, diff): (&RepoPath, &FileDiff),
        chunk: usize,
    ) -> Option<Arc<Highlighted>> {
        if let Some((.., highlighted)) = self.chunks.iter().find(|(file, known, _)| *known == chunk && file == path) {
            return highlighted.clone();
        }
        let line = |row: &DiffRow| {
            (row.kind, diff.text(row), row.counterpart.map(|other| diff.text(&diff.rows[other as usize])))
        };
        let highlighted = cx.highlights(Snippet::new(path, diff.rows[chunk * CHUNK..].iter().take(CHUNK).map(line)));
        self.chunks.push((path.clone(), chunk, highlighted.clone()));
        highlighted
    }

    fn side(
        &mut self,
        cx: &mut RenderContext,
        file: (&RepoPath, &FileDiff),
        at: usize,
        side: Side,
        width: usize,
        gutter: Gutter,
    ) -> Vec<Spans> {
        let (diff, digits) = (file.1, digits(file.1));
        let row = &diff.rows[at];
        let (sign, sign_style, line_style, word_style) = match row.kind {
            RowKind::Heading | RowKind::Context => (" ", StyleName::Plain, StyleName::Plain, StyleName::Plain),
            RowKind::Removed if gutter.is_moved => ("<", StyleName::Accepted, StyleName::Muted, StyleName::Plain),
            RowKind::Added if gutter.is_moved => (">", StyleName::Accepted, StyleName::Plain, StyleName::Plain),
            RowKind::Removed => ("-", StyleName::Fail, StyleName::Removed, StyleName::RemovedWord),
            RowKind::Added => ("+", StyleName::Pass, StyleName::Added, StyleName::AddedWord),
        };
        let number = |line: Option<u32>| format!("{:>digits$}", line.map(|line| line.to_string()).unwrap_or_default());
        let numbers = match side {
            Side::Both if width >= TWO_NUMBERS => format!("{} {}", number(row.old_line), number(row.new_line)),
            Side::Both | Side::New => number(row.new_line.or(row.old_line)),
            Side::Old => number(row.old_line),
        };
        let mark = gutter.proof.filter(|_| side != Side::Old).map(|line| diff_proof::mark(cx, line.state));
        let lead = vec![
            cx.span(numbers, StyleName::Muted),
            cx.span(if gutter.has_note { "↩" } else { " " }, StyleName::Accent),
            mark.unwrap_or(" ".into()),
            cx.span(sign, sign_style),
            cx.span(if self.shift > 0 { "…" } else { " " }, StyleName::Muted),
        ];
        let indent = text::width(&lead);
        let room = width.saturating_sub(indent).max(2);
        let is_glimpse = room < NARROW && cx.state.focus() != Pane::Reader;
        let most_lines = if is_glimpse || cx.state.options.reading.cuts_long_lines { 1 } else { MOST_WRAPPED_LINES };
        let highlighted = self.highlighted(cx, file, at / CHUNK);
        let highlight = highlighted.as_ref().and_then(|highlighted| highlighted.0.get(at % CHUNK));
        // A carriage return is shown only where it may be what changed.
        let line = diff.text(row);
        let other = row.counterpart.map(|other| diff.text(&diff.rows[other as usize]));
        let line = line.strip_suffix('\r').filter(|_| other.is_none_or(|other| other.ends_with('\r'))).unwrap_or(line);
        let code = code::spans(cx.theme, line, self.shift..self.shift + (most_lines + 1) * room, highlight, word_style);
        let mut lead = Some(lead);
        let finished = |code: Spans| {
            let lead = lead.take().unwrap_or_else(|| vec![cx.span(format!("{:>indent$}", "↪ "), StyleName::Muted)]);
            let tinted = |span: Span<'static>| Span { style: cx.theme[line_style].patch(span.style), ..span };
            text::fit([lead, code].concat(), width).into_iter().map(tinted).collect()
        };
        wrapped(code, room, most_lines).into_iter().map(finished).collect()
    }

    /// Room for text beneath a row, which starts where the row's code does.
    pub fn beneath(&self, cx: &RenderContext, diff: &FileDiff, write: impl FnOnce(&mut TextLayout)) -> Vec<Spans> {
        let is_split = is_split(cx, diff) && self.width >= TWO_COLUMNS_OF_TEXT;
        let indent = self.numbers_width(cx, diff) + 1 + if is_split { self.width / 2 } else { 0 };
        let mut text_layout = TextLayout::new(cx.theme, self.width.saturating_sub(indent));
        write(&mut text_layout);
        text_layout.lines.into_iter().map(|line| [vec![Span::raw(" ".repeat(indent))], line.spans].concat()).collect()
    }
}

/// The last line keeps all that is left, so that cutting it shows an ellipsis.
fn wrapped(code: Spans, room: usize, most_lines: usize) -> Vec<Spans> {
    if most_lines == 1 {
        return vec![code];
    }
    let mut lines = text::wrap(code, room);
    if lines.len() > most_lines {
        let rest = lines.split_off(most_lines - 1).join(&Span::raw(" "));
        lines.push(rest);
    }
    lines
}

fn is_split(cx: &RenderContext, diff: &FileDiff) -> bool {
    cx.state.options.side_by_side && !diff.has_one_side()
}

fn digits(diff: &FileDiff) -> usize {
    let highest = diff.rows.iter().rev().take(2).filter_map(|row| row.old_line.max(row.new_line)).max().unwrap_or(0);
    (highest.max(diff.rows.len() as u32).max(100).ilog10() + 1) as usize
}

/// Draws those of `length` items that are in sight, each of any height, and scrolls as little as shows the cursor.
/// Only they and their neighbours are asked for. Gives the item on each screen line.
pub fn draw_items(
    cx: &mut RenderContext,
    area: Rect,
    cursor: Cursor,
    length: usize,
    mut lines_of: impl FnMut(&mut RenderContext, usize) -> Vec<Spans>,
) -> Viewport {
    let room = usize::from(area.height);
    let at = cursor.at.min(length.saturating_sub(1));
    let mut shown = std::collections::VecDeque::new();
    let (mut first, mut end, mut used) = (at, at, 0);
    let margin = SCROLL_MARGIN.min(room / 4);
    // The cursor and what follows it come first, then what was in sight before, and then whatever fills the room.
    for (from, until) in [(at, at + 1 + margin), (cursor.top, 0), (at, length), (0, 0)] {
        while first > from && used < room {
            let lines = lines_of(cx, first - 1);
            if used + lines.len() > room {
                break;
            }
            first -= 1;
            used += lines.len();
            shown.push_front((first, lines));
        }
        while end < until.min(length) && used < room {
            let lines = lines_of(cx, end);
            used += lines.len();
            shown.push_back((end, lines));
            end += 1;
        }
    }
    let mut viewport = Viewport { area, top: first, ..Viewport::default() };
    for (item, line) in
        shown.into_iter().flat_map(|(item, lines)| lines.into_iter().map(move |line| (item, line))).take(room)
    {
        cx.put(area, viewport.items.len(), line);
        viewport.items.push(item);
    }
    viewport
}

/// Puts the selection's bar beside the items, and tints the first `tinted` columns of each.
pub fn mark_items(cx: &mut RenderContext, viewport: &Viewport, tinted: impl Fn(usize) -> Option<usize>) {
    let (area, has_focus) = (viewport.area, cx.state.focus() == Pane::Reader);
    for (y, item) in viewport.items.iter().enumerate() {
        let Some(columns) = tinted(*item) else { continue };
        cx.mark_selected(area, y, Pane::Reader, false);
        if has_focus && viewport.items[..y].last() != Some(item) {
            cx.tint(Rect { width: area.width.min(columns as u16), ..area }, y, cx.theme[StyleName::Selection]);
        }
    }
}
