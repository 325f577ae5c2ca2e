//! Draws panes, lists and text, and notes what the frame showed.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};
use regex::Regex;

use super::text::{self, Spans};
use super::text_layout::TextLayout;
use crate::base::text::duration;
use crate::ledger::Time;
use crate::tui::highlight::{Highlighted, Snippet};
use crate::tui::message::{FrameInfo, Pane, Viewport};
use crate::tui::setup::{Action, StyleName, Theme};
use crate::tui::state::{Cursor, Page, State};

/// How many items stay visible above and below the selection.
const SCROLL_MARGIN: usize = 2;

pub struct RenderContext<'a> {
    pub state: &'a State,
    pub theme: &'a Theme,
    pub buffer: &'a mut Buffer,
    pub frame_info: FrameInfo,
    pub caret: Option<Position>,
    pub term: Option<Regex>,
}

impl<'a> RenderContext<'a> {
    pub fn span(&self, content: impl AsRef<str>, style: StyleName) -> Span<'static> {
        text::span(content.as_ref(), self.theme[style])
    }

    pub fn text_layout(&self, area: Rect) -> TextLayout<'a> {
        TextLayout::new(self.theme, area.width.into())
    }

    pub fn key(&self, action: Action) -> String {
        self.state.keys.name(action)
    }

    /// Draws on line `row` of `area`, if it has that line.
    pub fn put(&mut self, area: Rect, row: usize, spans: Spans) {
        if let Some(line) = area.rows().nth(row) {
            Line::from(spans).render(line, self.buffer);
        }
    }

    pub fn tint(&mut self, area: Rect, row: usize, style: Style) {
        if let Some(line) = area.rows().nth(row) {
            self.buffer.set_style(line, style);
        }
    }

    /// Gives the area inside the border and its padding.
    pub fn frame(&mut self, area: Rect, border: StyleName, title: Spans, aside: Spans) -> Rect {
        Block::bordered().border_type(BorderType::Rounded).border_style(self.theme[border]).render(area, self.buffer);
        let top = Rect { height: area.height.min(1), ..area.inner(Margin::new(1, 0)) };
        let room = usize::from(top.width);
        let padded = |spans: Spans, room: usize| match text::cut(spans, room.saturating_sub(2)) {
            spans if text::width(&spans) == 0 => spans,
            spans => [vec![" ".into()], spans, vec![" ".into()]].concat(),
        };
        let aside = padded(aside, room.saturating_sub((text::width(&title) + 3).min(room / 2)));
        let title = padded(title, room.saturating_sub(text::width(&aside)));
        let ends = [(0, title), (room.saturating_sub(text::width(&aside)), aside)];
        for (offset, spans) in ends {
            let place = Rect { x: top.x + offset as u16, width: text::width(&spans) as u16, ..top }.intersection(top);
            self.clear(place);
            self.put(place, 0, spans);
        }
        area.inner(Margin::new(2, 1))
    }

    pub fn clear(&mut self, area: Rect) {
        ratatui::widgets::Clear.render(area, self.buffer);
        self.buffer.set_style(area, self.theme[StyleName::Page]);
    }

    pub fn pane(&mut self, area: Rect, pane: Pane, title: &str, aside: Spans) -> Rect {
        let has_focus = self.state.focus() == pane;
        let title = if has_focus {
            self.span(title, StyleName::Accent).patch_style(Style::new().bold())
        } else {
            self.span(title, StyleName::Plain)
        };
        self.frame(area, if has_focus { StyleName::Accent } else { StyleName::Border }, vec![title], aside)
    }

    /// Shows items of `height` lines each. Only those in sight are asked for.
    pub fn list(
        &mut self,
        area: Rect,
        pane: Pane,
        cursor: Cursor,
        (length, height): (usize, usize),
        mut item: impl FnMut(&mut Self, usize) -> Vec<Spans>,
    ) {
        let room = (usize::from(area.height) + usize::from(height > 1)) / height;
        let top = top_for(cursor, length, room.max(1));
        let mut viewport = Viewport { area, top, ..Viewport::default() };
        for at in (top..length).take(usize::from(area.height).div_ceil(height)) {
            for (line, spans) in item(self, at).into_iter().enumerate() {
                let row = (at - top) * height + line;
                self.put(area, row, spans);
                if at == cursor.at {
                    self.mark_selected(area, row, pane, line == 0);
                }
            }
            viewport.items.extend([at].repeat(height));
        }
        self.finish(pane, viewport, length, room);
    }

    /// Also draws a bar in the padding, which shows the selection without colour.
    pub fn mark_selected(&mut self, area: Rect, row: usize, pane: Pane, is_tinted: bool) {
        let has_focus = self.state.focus() == pane;
        let padded = Rect { x: area.x.saturating_sub(1), width: area.width + 2, ..area };
        if area.is_empty() {
            return;
        }
        if is_tinted {
            self.tint(padded, row, self.theme[if has_focus { StyleName::Selection } else { StyleName::SelectionIdle }]);
        }
        self.put(padded, row, vec![self.span("▌", if has_focus { StyleName::Accent } else { StyleName::Muted })]);
    }

    pub fn text(&mut self, area: Rect, pane: Pane, top: usize, text_layout: TextLayout) {
        let length = text_layout.lines.len();
        let viewport = self.lines(area, top, text_layout);
        self.finish(pane, viewport, length, area.height.into());
    }

    pub fn lines(&mut self, area: Rect, top: usize, text_layout: TextLayout) -> Viewport {
        let last_top = text_layout.lines.len().saturating_sub(area.height.into());
        let top = top.min(last_top);
        let holds_term =
            |at: &usize| self.term.as_ref().is_some_and(|term| term.is_match(&text::plain(&text_layout.lines[*at])));
        let matches = (0..text_layout.lines.len()).filter(holds_term).collect();
        for (line, place) in text_layout.lines.into_iter().skip(top).zip(area.rows()) {
            line.render(place, self.buffer);
        }
        Viewport { area, top, last_top, matches, items: Vec::new() }
    }

    pub fn finish(&mut self, pane: Pane, viewport: Viewport, length: usize, room: usize) {
        self.scrollbar(&viewport, length, room);
        if self.state.focus() == pane {
            self.mark_matches(viewport.area);
        }
        self.frame_info.panes.push((pane, viewport));
    }

    /// It is drawn on the border to the right.
    pub fn scrollbar(&mut self, Viewport { area, top, .. }: &Viewport, length: usize, room: usize) {
        let track = usize::from(area.height);
        if length <= room || area.is_empty() {
            return;
        }
        let thumb = (track * room / length).clamp(1, track);
        let start = ((track - thumb) * top).div_ceil(length - room).min(track - thumb);
        for y in start..start + thumb {
            if let Some(cell) = self.buffer.cell_mut((area.right() + 1, area.y + y as u16)) {
                cell.set_symbol("┃");
            }
        }
    }

    fn mark_matches(&mut self, area: Rect) {
        let Some(term) = &self.term else { return };
        for row in area.rows() {
            let (mut shown, mut columns, mut x) = (String::new(), Vec::new(), row.x);
            while let Some(cell) = self.buffer.cell((x, row.y)).filter(|_| x < row.right()) {
                shown.push_str(cell.symbol());
                columns.resize(shown.len(), x);
                x += Span::raw(cell.symbol()).width().max(1) as u16;
            }
            for x in term.find_iter(&shown).flat_map(|hit| &columns[hit.range()]) {
                self.buffer.set_style(Rect::new(*x, row.y, 1, 1), self.theme[StyleName::Match]);
            }
        }
    }

    /// The time since then. The frame expires when that would read differently.
    pub fn since(&mut self, then: Time) -> String {
        let millis = self.state.now.millis_since(then);
        let unit = [86_400_000, 3_600_000, 60_000].into_iter().find(|unit| millis >= *unit).unwrap_or(1000);
        self.expire_in(unit - millis % unit);
        if millis < 1000 { "0 s".into() } else { duration(millis) }
    }

    /// Does not count seconds, so that an idle cockpit need not redraw.
    pub fn ago(&mut self, then: Time) -> String {
        match 60_000_u64.checked_sub(self.state.now.millis_since(then)).filter(|left| *left > 0) {
            Some(left) => {
                self.expire_in(left);
                "just now".into()
            }
            None => format!("{} ago", self.since(then)),
        }
    }

    pub fn expire_in(&mut self, millis: u64) {
        self.frame_info.expires_in = Some(self.frame_info.expires_in.map_or(millis, |sooner| sooner.min(millis)));
    }

    /// `None` until the highlighter thread has finished it.
    pub fn highlights(&mut self, snippet: Snippet) -> Option<Arc<Highlighted>> {
        let highlighted = self.state.cache.highlights(snippet.key()).cloned();
        if highlighted.is_none() {
            self.frame_info.unhighlighted.push(snippet);
        }
        highlighted
    }

    /// Explains why a pane is empty.
    pub fn hint(&mut self, area: Rect, message: &str) {
        let mut text_layout = self.text_layout(area);
        text_layout.text(message, StyleName::Muted);
        self.lines(area, 0, text_layout);
    }

    /// The contract's name and, if it belongs to another worktree, that worktree's name.
    pub fn title_of(&self, page: &Page) -> String {
        let name = page.detail().map(|detail| detail.row.name.clone()).unwrap_or_default();
        if let Some(revision) = page
            .place
            .revision
            .as_ref()
            .filter(|_| self.state.overview().is_some_and(|it| it.revision != page.place.revision))
        {
            return format!("{name} on {revision}");
        }
        match self
            .state
            .overview()
            .filter(|overview| overview.root != page.place.folder)
            .and(page.place.folder.file_name())
        {
            Some(worktree) => format!("{name} in {}", worktree.display()),
            None => name,
        }
    }
}

/// Scrolls as little as keeps the cursor and its neighbours in sight.
pub fn top_for(cursor: Cursor, length: usize, room: usize) -> usize {
    let margin = SCROLL_MARGIN.min(room.saturating_sub(1) / 2);
    let top = cursor.top.min(cursor.at.saturating_sub(margin)).max((cursor.at + margin + 1).saturating_sub(room));
    top.min(length.saturating_sub(room))
}
