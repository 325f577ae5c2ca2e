//! Lays out running text for one pane's width.

use ratatui::text::{Line, Span};

use super::colour_codes;
use super::text::{self, Spans, TAB};
use crate::base::text::literal;
use crate::tui::setup::{StyleName, Theme};

pub struct TextLayout<'a> {
    pub theme: &'a Theme,
    pub width: usize,
    pub lines: Vec<Line<'static>>,
}

impl<'a> TextLayout<'a> {
    pub fn new(theme: &'a Theme, width: usize) -> Self {
        Self { theme, width, lines: Vec::new() }
    }

    pub fn span(&self, content: impl AsRef<str>, style: StyleName) -> Span<'static> {
        text::span(content.as_ref(), self.theme[style])
    }

    /// One line, cut to the width.
    pub fn line(&mut self, spans: Spans) {
        self.lines.push(text::cut(spans, self.width).into());
    }

    /// Wraps `body`, and indents its later lines by the width of `lead`.
    pub fn indented(&mut self, lead: Spans, body: Spans) {
        let indent = text::width(&lead);
        let mut lead = Some(lead);
        for line in text::wrap(body, self.width.saturating_sub(indent).max(2)) {
            self.lines.push([lead.take().unwrap_or_else(|| vec![Span::raw(" ".repeat(indent))]), line].concat().into());
        }
    }

    /// Text of any number of lines behind a lead, such as a bullet or a label.
    pub fn item(&mut self, lead: Span<'static>, body: impl AsRef<str>, style: StyleName) {
        let indent = Span::raw(" ".repeat(lead.width()));
        let mut lead = Some(lead);
        for line in literal(body.as_ref()).replace('\t', TAB).lines() {
            self.indented(
                vec![lead.take().unwrap_or(indent.clone())],
                vec![Span::styled(line.to_owned(), self.theme[style])],
            );
        }
    }

    pub fn text(&mut self, body: impl AsRef<str>, style: StyleName) {
        self.item(Span::default(), body, style);
    }

    pub fn labelled(&mut self, label: &str, body: impl AsRef<str>, style: StyleName) {
        self.item(self.span(format!("{label:<10}"), StyleName::Muted), body, style);
    }

    /// One empty line, unless there is nothing to set apart.
    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|last| last.width() > 0) {
            self.lines.push(Line::default());
        }
    }

    pub fn heading(&mut self, title: impl AsRef<str>) {
        self.gap();
        self.lines.push(rule(self.theme, self.span(title, StyleName::Title), self.width).into());
    }

    /// A program's output: its colours are rendered, and every other escape code is made harmless.
    pub fn output(&mut self, output: &str) {
        // A progress bar redraws its line, and only the last state counts.
        let last_states = output.lines().filter_map(|line| line.trim_end_matches('\r').rsplit('\r').next());
        let lines = colour_codes::lines(last_states);
        let end = lines.iter().rposition(|spans| !spans.is_empty()).map_or(0, |last| last + 1);
        for spans in lines.into_iter().take(end).skip_while(Vec::is_empty) {
            self.indented(Vec::new(), spans);
        }
    }

    /// Two columns, each laid out for its own width.
    pub fn beside(&mut self, left: TextLayout, right: TextLayout) {
        let rows = left.lines.len().max(right.lines.len());
        let (mut lefts, mut rights) = (left.lines.into_iter(), right.lines.into_iter());
        for _ in 0..rows {
            let (one, other) = (lefts.next().unwrap_or_default(), rights.next().unwrap_or_default());
            self.lines.push(
                [text::fit(one.spans, left.width), vec![self.span(" │ ", StyleName::Border)], other.spans]
                    .concat()
                    .into(),
            );
        }
    }
}

/// A title, followed by a faint line up to the edge.
pub fn rule(theme: &Theme, title: Span<'static>, width: usize) -> Spans {
    let rest = width.saturating_sub(title.width() + 1);
    let line = (rest > 0).then(|| Span::styled(format!(" {}", "─".repeat(rest)), theme[StyleName::Border]));
    text::cut([title].into_iter().chain(line).collect(), width)
}
