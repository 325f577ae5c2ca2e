//! Lines of code, with their syntax colours.

use ratatui::style::Style;
use ratatui::text::Span;

use super::context::RenderContext;
use super::text::{Spans, TAB};
use super::text_layout::TextLayout;
use crate::base::text::{mark_of_invisible, visible_char};
use crate::review::reading::diff::RowKind;
use crate::tui::highlight::{LineHighlights, Snippet};
use crate::tui::setup::{StyleName, Theme};
use crate::verdict::Location;

const MOST_LINES: usize = 400;
const LONGEST_LINE: usize = 2000;

/// The characters in `shown`. Control and invisible characters are made visible, never dropped: they are part of the code.
pub fn spans(
    theme: &Theme,
    line: &str,
    shown: std::ops::Range<usize>,
    highlight: Option<&LineHighlights>,
    word: StyleName,
) -> Spans {
    // Where a theme colours the text of a diff's lines, syntax colours would fight with that.
    let is_coloured = match word {
        StyleName::AddedWord => theme[StyleName::Added].fg.is_some(),
        StyleName::RemovedWord => theme[StyleName::Removed].fg.is_some(),
        _ => false,
    };
    let style_at = |byte: usize| -> Style {
        let Some(LineHighlights { syntax, changed }) = highlight else { return Style::new() };
        let style =
            syntax.iter().find(|(range, _)| range.contains(&byte)).map_or(StyleName::Plain, |(_, style)| *style);
        Style { fg: theme[style].fg.filter(|_| !is_coloured), ..theme[style] }
            .patch(theme[if changed.iter().any(|range| range.contains(&byte)) { word } else { StyleName::Plain }])
    };
    let mut spans = Spans::new();
    for (byte, character) in line.char_indices().skip(shown.start).take(shown.len()) {
        if let Some(mark) = mark_of_invisible(character, line[..byte].chars().next_back()) {
            spans.push(Span::styled(mark, style_at(byte).patch(theme[StyleName::Fail])));
            continue;
        }
        let style = style_at(byte);
        if spans.last().is_none_or(|last| last.style != style) {
            spans.push(Span::styled(String::new(), style));
        }
        match (spans.last_mut(), character) {
            (Some(last), '\t') => last.content.to_mut().push_str(TAB),
            (Some(last), _) => last.content.to_mut().push(visible_char(character)),
            (None, _) => {}
        }
    }
    spans
}

/// The lines are numbered from `at`, and wrapped, so that none is cut off.
pub fn write_listing(
    cx: &mut RenderContext,
    text_layout: &mut TextLayout,
    at: &Location,
    code: &str,
    marked: Option<usize>,
) {
    let lines: Vec<_> = code.lines().take(MOST_LINES).collect();
    let highlighted = cx.highlights(Snippet::new(&at.path, lines.iter().map(|line| (RowKind::Added, *line, None))));
    let indent = lines
        .iter()
        .filter(|line| !line.trim().is_empty())
        .map(|line| line.chars().take_while(|c| c.is_whitespace()).count());
    let (indent, digits) = (indent.min().unwrap_or(0), (at.line + lines.len()).to_string().len());
    for (index, line) in lines.iter().enumerate() {
        let is_marked = marked == Some(at.line + index);
        let lead = format!("{:>digits$} {} ", at.line + index, if is_marked { "▶" } else { " " });
        let highlight = highlighted.as_ref().and_then(|highlighted| highlighted.0.get(index));
        let mut body = spans(text_layout.theme, line, indent..LONGEST_LINE, highlight, StyleName::Plain);
        if is_marked {
            for span in &mut body {
                span.style = span.style.patch(text_layout.theme[StyleName::Removed]);
            }
        }
        text_layout
            .indented(vec![text_layout.span(lead, if is_marked { StyleName::Fail } else { StyleName::Muted })], body);
    }
    if let more @ 1.. = code.lines().count() - lines.len() {
        text_layout.text(format!("and {more} more lines"), StyleName::Muted);
    }
}
