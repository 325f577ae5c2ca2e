//! Makes text harmless, and cuts and wraps it by display width.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::base::text;

pub const TAB: &str = "    ";
/// No screen is wider, so no more of a one-line text is ever looked at.
const WIDEST: usize = 2000;

pub type Spans = Vec<Span<'static>>;

/// Puts untrusted text on one line, with its control characters made visible.
pub fn span(content: &str, style: Style) -> Span<'static> {
    let content = &content[..content.floor_char_boundary(WIDEST)];
    Span::styled(text::literal(content).replace('\t', TAB).replace('\n', " "), style)
}

pub fn width(spans: &[Span]) -> usize {
    spans.iter().map(|span| span.content.width()).sum()
}

fn graphemes<'a>(spans: &'a [Span]) -> impl Iterator<Item = (&'a str, Style)> {
    spans.iter().flat_map(|span| span.content.graphemes(true).map(|grapheme| (grapheme, span.style)))
}

pub fn joined<'a>(pieces: impl IntoIterator<Item = (&'a str, Style)>) -> Spans {
    let mut spans = Spans::new();
    for (piece, style) in pieces {
        match spans.last_mut() {
            Some(last) if last.style == style => last.content.to_mut().push_str(piece),
            _ => spans.push(Span::styled(piece.to_owned(), style)),
        }
    }
    spans
}

/// At most `room` columns, with an ellipsis where something was cut.
pub fn cut(spans: Spans, room: usize) -> Spans {
    if width(&spans) <= room {
        return spans;
    }
    let mut used = 0;
    let mut kept = joined(graphemes(&spans).take_while(|(grapheme, _)| {
        used += grapheme.width();
        used < room
    }));
    let style = kept.last().map(|last| last.style).unwrap_or_default();
    if room > 0 {
        kept.push(Span::styled("…", style));
    }
    kept
}

/// Exactly `room` columns.
pub fn fit(spans: Spans, room: usize) -> Spans {
    let mut spans = cut(spans, room);
    spans.push(Span::raw(" ".repeat(room.saturating_sub(width(&spans)))));
    spans
}

/// One part at each edge. The right one keeps its place, unless it would leave the left too little.
pub fn spread(left: Spans, right: Spans, room: usize) -> Spans {
    let right = cut(right, room.saturating_sub(width(&left).min(room / 3) + 1));
    let gap = usize::from(width(&right) > 0);
    [fit(left, room.saturating_sub(width(&right) + gap)), vec![Span::raw(" ".repeat(gap))], right].concat()
}

/// Breaks at a space where there is one in the line's second half, and else anywhere, as Chinese needs.
pub fn wrap(spans: Spans, room: usize) -> Vec<Spans> {
    if width(&spans) <= room {
        return vec![spans];
    }
    let pieces: Vec<_> = graphemes(&spans).collect();
    let (mut rest, mut lines) = (pieces.as_slice(), Vec::new());
    while !rest.is_empty() {
        let mut used = 0;
        let fits = rest.iter().take_while(|(grapheme, _)| {
            used += grapheme.width();
            used <= room
        });
        let fitting = fits.count().max(1);
        let space = rest.get(..=fitting).and_then(|line| line.iter().rposition(|(grapheme, _)| *grapheme == " "));
        let (end, next) =
            space.filter(|space| space * 2 >= fitting).map_or((fitting, fitting), |space| (space, space + 1));
        lines.push(joined(rest[..end].iter().copied()));
        rest = &rest[next..];
    }
    lines
}

pub fn plain(line: &Line) -> String {
    line.spans.iter().map(|span| &*span.content).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(spans: Spans) -> String {
        plain(&Line::from(spans))
    }

    #[test]
    fn wide_characters_are_cut_whole() {
        assert_eq!(shown(fit(vec!["退款接口".into()], 6)), "退款… ");
        assert_eq!(shown(cut(vec!["👩‍👩‍👧👩‍👩‍👧👩‍👩‍👧".into()], 5)), "👩‍👩‍👧👩‍👩‍👧…");
    }

    #[test]
    fn words_wrap_at_spaces_and_chinese_anywhere() {
        let wrapped =
            |text: &'static str, room| wrap(vec![text.into()], room).into_iter().map(shown).collect::<Vec<_>>();
        assert_eq!(wrapped("one two three", 7), ["one two", "three"]);
        assert_eq!(wrapped("退款接口好", 5), ["退款", "接口", "好"]);
        assert_eq!(wrapped("退款", 0), ["退", "款"]);
    }
}
