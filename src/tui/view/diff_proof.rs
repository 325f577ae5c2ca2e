//! What the proof says about the lines of a diff.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::context::RenderContext;
use super::text::{self, Spans};
use super::text_layout::TextLayout;
use crate::base::text::listed;
use crate::review::reading::ProofCounts;
use crate::review::reading::diff::{FileDiff, RowKind};
use crate::tui::setup::StyleName;
use crate::tui::state::Page;
use crate::verdict::proof::{LineState, ProofLine};

pub const STATES: [LineState; 4] = [LineState::Held, LineState::Loose, LineState::Unrun, LineState::Untried];

pub fn symbol_and_style(state: LineState) -> (&'static str, StyleName) {
    match state {
        LineState::Held => ("●", StyleName::Pass),
        LineState::Loose => ("~", StyleName::Warning),
        LineState::Unrun => ("○", StyleName::Fail),
        LineState::Untried => ("?", StyleName::Muted),
    }
}

/// A proof of code that has since changed is not green.
fn style(cx: &RenderContext, state: LineState) -> StyleName {
    let is_stale = cx.state.page().and_then(Page::detail).is_some_and(|detail| detail.is_stale);
    if is_stale && state == LineState::Held { StyleName::Muted } else { symbol_and_style(state).1 }
}

pub fn mark(cx: &RenderContext, state: LineState) -> Span<'static> {
    cx.span(symbol_and_style(state).0, style(cx, state))
}

/// Such as `~2 ○5 `, or with words `~ 2 loose  ○ 5 unrun  `.
pub fn counts(cx: &RenderContext, counts: ProofCounts, states: &[LineState], has_words: bool) -> Spans {
    let one = |state: &LineState| {
        let (symbol, number) = (symbol_and_style(*state).0, counts[*state]);
        cx.span(
            if has_words { format!("{symbol} {number} {state}  ") } else { format!("{symbol}{number} ") },
            style(cx, *state),
        )
    };
    states.iter().filter(|state| counts[**state] > 0).map(one).collect()
}

/// The row of the new text that a row shows: itself or, side by side, its replacement.
pub fn new_side(cx: &RenderContext, diff: &FileDiff, at: usize) -> usize {
    let row = &diff.rows[at];
    let beside = row.counterpart.filter(|_| cx.state.options.side_by_side && row.kind == RowKind::Removed);
    beside.map_or(at, |new| new as usize)
}

/// A loose line has one row for its survivor. Its diff, and all about any other line, show only when asked for.
pub fn write_beneath(cx: &RenderContext, text_layout: &mut TextLayout, line: &ProofLine, is_asked_for: bool) {
    let lead = cx.span("╰ ", style(cx, line.state));
    if let Some(survivor) = &line.survivor {
        if !is_asked_for {
            let row = vec![lead, cx.span(&survivor.description, StyleName::Warning)];
            return text_layout.line(text::cut(row, text_layout.width));
        }
        text_layout.item(lead.clone(), &survivor.description, StyleName::Warning);
        let after = if survivor.after.is_empty() { "(nothing)" } else { &survivor.after };
        for (label, code) in [("  - ", survivor.before.as_str()), ("  + ", after)] {
            text_layout.item(cx.span(label, StyleName::Warning), code.trim(), StyleName::Muted);
        }
    }
    if is_asked_for {
        let lead = if line.survivor.is_some() { "  ".into() } else { lead };
        text_layout.item(lead, explanation(line, &line.tests.join(", ")), StyleName::Muted);
    }
}

fn explanation(line: &ProofLine, tests: &str) -> String {
    let scenarios = match &line.scenarios[..] {
        [] => String::new(),
        names => format!(" for {}", listed(names.iter().map(|name| format!("\"{name}\"")))),
    };
    match line.state {
        LineState::Held => format!("held by {tests}{scenarios}"),
        LineState::Loose if line.tests.is_empty() => "loose".into(),
        LineState::Loose => format!("loose, though run by {tests}{scenarios}"),
        LineState::Unrun => "unrun: no test runs this line".into(),
        LineState::Untried => format!("untried: {}", line.why.as_deref().unwrap_or("it could not be judged")),
    }
}

/// Explains the line under the cursor, on the border beneath `inside`.
pub fn draw_explanation(cx: &mut RenderContext, inside: Rect, line: &ProofLine) {
    let tests = match &line.tests[..] {
        [first, _, ..] => format!("{first} and {} more", line.tests.len() - 1),
        one => one.concat(),
    };
    let spans =
        vec![" ".into(), mark(cx, line.state), cx.span(format!(" {} ", explanation(line, &tests)), StyleName::Plain)];
    let spans = text::cut(spans, inside.width.into());
    let place = Rect { y: inside.bottom(), height: 1, width: text::width(&spans) as u16, ..inside }
        .intersection(cx.buffer.area);
    cx.clear(place);
    cx.put(place, 0, spans);
}
