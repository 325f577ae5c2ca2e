//! The continuous diff. Only what is in sight is laid out.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::{section_title, sizes};
use crate::base::text::{count, shortened};
use crate::ledger::NotedLineState;
use crate::review::reading::diff::RowKind;
use crate::review::reading::{Attention, ChangedFile, FileKind, ListedFile, ReadingList, Remark, RemarkKind};
use crate::tui::message::Pane;
use crate::tui::setup::StyleName;
use crate::tui::state::Page;
use crate::tui::state::reading::{OutlineSection, Reading, Spot};
use crate::tui::view::context::RenderContext;
use crate::tui::view::diff_proof;
use crate::tui::view::diff_rows::{self, Gutter, RowPainter};
use crate::tui::view::text::{self, Spans};
use crate::tui::view::text_layout::TextLayout;
use crate::vcs::ChangeKind;
use crate::verdict::proof::ProofLine;

struct ReadingDocument<'a> {
    reading: &'a Reading,
    list: &'a ReadingList,
    painter: RowPainter,
    width: usize,
}

pub fn draw(cx: &mut RenderContext, area: Rect, page: &Page, list: &ReadingList) {
    let (reading, outline) = (&page.reading, &page.reading.outline);
    let mut document =
        ReadingDocument { reading, list, painter: RowPainter::new(area.width, page.shift), width: area.width.into() };
    let viewport = diff_rows::draw_items(cx, area, reading.cursor, outline.len(), |cx, at| match outline.spot(at) {
        None => document.remarks(cx, list.remarks.get(at).into_iter()),
        Some(spot @ Spot { hunk: Some(_), row: Some(row), .. }) => document.row(cx, spot, row),
        Some(spot @ Spot { hunk: Some(hunk), .. }) => document.hunk(cx, spot, hunk),
        Some(spot) => document.file(cx, spot),
    });
    if let Some((file, rows)) = reading.selection() {
        let columns = document.painter.numbers_width(cx, &file.diff);
        let is_in_file = |spot: &Spot| reading.file_of(*spot).is_some_and(|(own, _)| own.path() == file.path());
        diff_rows::mark_items(cx, &viewport, |at| match outline.spot(at).filter(is_in_file)?.row {
            Some(row) if at == reading.cursor.at || reading.range_start.is_some() && rows.contains(&row) => {
                Some(columns)
            }
            None if at == reading.cursor.at => Some(document.width),
            _ => None,
        });
    } else {
        diff_rows::mark_items(cx, &viewport, |at| (at == reading.cursor.at).then_some(document.width));
    }
    let line = reading.spot().and_then(|spot| {
        let (file, listed) = reading.file_of(spot)?;
        proof_of(file, listed, diff_proof::new_side(cx, &file.diff, spot.row?))
    });
    if let Some(line) = line {
        diff_proof::draw_explanation(cx, area, line);
    }
    let in_sight = viewport.items.chunk_by(|a, b| a == b).count();
    cx.finish(Pane::Reader, viewport, outline.len(), in_sight);
}

fn proof_of<'a>(file: &ChangedFile, listed: &'a ListedFile, row: usize) -> Option<&'a ProofLine> {
    listed.proof_of(file.diff.rows[row].new_line)
}

impl ReadingDocument<'_> {
    fn file(&self, cx: &RenderContext, spot: Spot) -> Vec<Spans> {
        let parts = &self.reading.outline.parts;
        let part = &parts[spot.part];
        let (file, listed) = self.list.file(part.file);
        let starts_section = parts[..spot.part].last().is_none_or(|earlier| earlier.section != part.section);
        let is_scenario = matches!(part.section, OutlineSection::Scenario(_) | OutlineSection::NoScenario);
        let state = match (part.attention, file.kind, &file.change.kind) {
            _ if part.is_viewed => "viewed",
            (Attention::Generated, FileKind::Lock, _) => "lock file",
            (Attention::Generated, ..) => "generated",
            (Attention::Rearranged, ..) => "same code",
            _ if file.change.before == file.change.after && file.change.kind == ChangeKind::Modified => "unchanged",
            (.., ChangeKind::Added) => "new",
            (.., ChangeKind::Deleted) => "deleted",
            _ => "",
        };
        let mut left = vec![
            cx.span(if part.is_open { "▾ " } else { "▸ " }, StyleName::Accent),
            cx.span(file.path().as_str(), if part.is_open { StyleName::Title } else { StyleName::Plain }),
        ];
        if !state.is_empty() {
            left.push(cx.span(format!("  {state}"), StyleName::Muted));
        }
        if is_scenario && starts_section {
            left.push(cx.span(format!("  {}", section_title(&part.section)), StyleName::Accent));
        }
        let fill = if part.is_open { "━" } else { "─" };
        let mut lines = vec![self.ruled(cx, left, fill, sizes(cx, listed, part.hunks.iter().copied()))];
        let (rows, body) = (&file.diff.rows, file.diff.body());
        let headings = rows[..body.start].iter().chain(&rows[body.end..]);
        lines.extend(
            headings.map(|row| {
                text::cut(vec![cx.span(format!("  {}", file.diff.text(row)), StyleName::Accent)], self.width)
            }),
        );
        // Folding hides no remark.
        lines.extend(self.remarks(cx, listed.remarks.iter().filter(|remark| remark.row.is_none() || !part.is_open)));
        lines
    }

    fn hunk(&self, cx: &RenderContext, spot: Spot, hunk: usize) -> Vec<Spans> {
        let (file, listed) = self.list.file(self.reading.outline.parts[spot.part].file);
        let (one, diff, is_open) = (&listed.hunks[hunk], &file.diff, self.reading.outline.is_hunk_open(spot));
        let name = match one.hunk.definition {
            Some(row) => diff.text(&diff.rows[row]).trim().trim_end_matches(['{', ':', ' ']).to_owned(),
            None => format!("line {}", diff.line_at(one.hunk.rows.start).unwrap_or(1)),
        };
        let left = vec![
            cx.span(if is_open { "  @@ " } else { "▸ @@ " }, StyleName::Accent),
            cx.span(name, if is_open { StyleName::Accent } else { StyleName::Muted }),
        ];
        let only = one.hunk.only.map(|only| format!("only {only} "));
        let state = if one.is_viewed {
            "viewed "
        } else if let Some(only) = &only {
            only
        } else if one.hunk.is_test {
            "test "
        } else {
            ""
        };
        let mut right = vec![cx.span(if is_open { state.trim_end() } else { state }, StyleName::Muted)];
        right.extend(sizes(cx, listed, [hunk].into_iter().filter(|_| !is_open)));
        let mut lines = vec![self.ruled(cx, left, "┄", right)];
        let is_hidden = |remark: &&Remark| !is_open && remark.row.is_some_and(|row| one.hunk.rows.contains(&row));
        lines.extend(self.remarks(cx, listed.remarks.iter().filter(is_hidden)));
        lines
    }

    fn row(&mut self, cx: &mut RenderContext, spot: Spot, at: usize) -> Vec<Spans> {
        let index = self.reading.outline.parts[spot.part].file;
        let (file, listed) = self.list.file(index);
        let (diff, new_side) = (&file.diff, diff_proof::new_side(cx, &file.diff, at));
        let is_note = |remark: &&Remark| matches!(remark.kind, RemarkKind::Sent(_) | RemarkKind::Draft);
        let gutter = |at| Gutter {
            proof: proof_of(file, listed, at),
            has_note: listed.remarks.iter().filter(is_note).any(|remark| remark.rows.contains(&at)),
            is_moved: file.move_at(at).is_some(),
        };
        let own_rows = if new_side == at { vec![at] } else { vec![at, new_side] };
        let mut lines = self.painter.beneath(cx, diff, |text_layout| {
            let moves = own_rows.iter().filter_map(|at| self.move_starting_at(file, *at));
            for words in moves {
                text_layout.item(cx.span("╭ ", StyleName::Accepted), words, StyleName::Accepted);
            }
        });
        lines.extend(self.painter.lines(cx, (file.path(), diff), at, gutter));
        lines.extend(self.painter.beneath(cx, diff, |text_layout| {
            if let Some(line) = proof_of(file, listed, new_side) {
                diff_proof::write_beneath(cx, text_layout, line, self.reading.explained == Some((index, at)));
            }
            let remarks = listed.remarks.iter().filter(|remark| remark.row.is_some_and(|row| own_rows.contains(&row)));
            for remark in remarks {
                write_remark(text_layout, remark);
            }
        }));
        lines
    }

    fn move_starting_at(&self, file: &ChangedFile, at: usize) -> Option<String> {
        let one = file.move_at(at).filter(|one| one.rows.start == at)?;
        let other = self.list.file(one.other.0).0;
        let row = &other.diff.rows[one.other.1];
        let (way, line) = if row.kind == RowKind::Added { ("to", row.new_line?) } else { ("from", row.old_line?) };
        let place =
            if other.path() == file.path() { format!("line {line}") } else { format!("{}:{line}", other.path()) };
        Some(format!("{} moved {way} {place}", count(one.rows.len(), "line")))
    }

    fn remarks<'r>(&self, cx: &RenderContext, remarks: impl Iterator<Item = &'r Remark>) -> Vec<Spans> {
        let mut text_layout = TextLayout::new(cx.theme, self.width.saturating_sub(2));
        for remark in remarks {
            write_remark(&mut text_layout, remark);
        }
        text_layout.lines.into_iter().map(|line| [vec![Span::raw("  ")], line.spans].concat()).collect()
    }

    /// One part at each edge, with a line between them.
    fn ruled(&self, cx: &RenderContext, left: Spans, fill: &str, right: Spans) -> Spans {
        let gap = if text::width(&right) > 0 { " " } else { "" };
        let left = text::cut(left, self.width.saturating_sub(text::width(&right) + 2));
        let rest = self.width.saturating_sub(text::width(&left) + text::width(&right) + 1 + gap.len());
        [left, vec![cx.span(format!(" {}{gap}", fill.repeat(rest)), StyleName::Border)], right].concat()
    }
}

fn write_remark(text_layout: &mut TextLayout, remark: &Remark) {
    let (symbol, style) = match remark.kind {
        RemarkKind::Finding => ("▲ ", StyleName::Warning),
        RemarkKind::Report => ("≠ ", StyleName::Warning),
        RemarkKind::Violation => ("✗ ", StyleName::Fail),
        RemarkKind::Sent(_) => ("↩ You wrote: ", StyleName::Accent),
        RemarkKind::Draft => ("↩ Draft: ", StyleName::Accent),
    };
    text_layout.item(text_layout.span(symbol, style), &remark.text, style);
    for detail in &remark.details {
        text_layout.item("  ".into(), shortened(detail, 600), StyleName::Plain);
    }
    match (remark.kind, &remark.quote) {
        (RemarkKind::Sent(NotedLineState::Present), Some(_)) => {
            text_layout.item("  ".into(), "This has not changed since.", StyleName::Warning);
        }
        (RemarkKind::Sent(NotedLineState::ChangedSince), Some(code)) => {
            text_layout.item("  ".into(), format!("Changed since. It read: {code}"), StyleName::Muted);
        }
        (RemarkKind::Sent(NotedLineState::Deleted), Some(code)) => {
            text_layout.item("  ".into(), format!("About a deleted line, which read: {code}"), StyleName::Muted);
        }
        _ => {}
    }
}
