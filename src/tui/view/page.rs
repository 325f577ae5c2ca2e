//! A page's two panes: the entries, and the one that is being read.

use ratatui::layout::Rect;

use super::context::RenderContext;
use super::text::{self, Spans};
use super::text_layout::TextLayout;
use super::{diff, evidence, layout, proof, reading, text_layout};
use crate::base::text::duration;
use crate::contract::Contract;
use crate::ledger::RunState;
use crate::review::queries::timeline;
use crate::tui::message::Pane;
use crate::tui::setup::{Action, StyleName};
use crate::tui::state::{Entry, Page, PageKind, verdict_style};
use crate::verdict::{Check, CheckKind, Verdict};

pub fn draw(cx: &mut RenderContext, area: Rect, page: &Page) {
    if matches!(page.kind, PageKind::Operations(_)) {
        let text_layout = reader_text(cx, area, page);
        return draw_reader(cx, area, page, text_layout);
    }
    let [list, reader] = layout::two(area, cx.state, page.entries.len());
    let text_layout = reader_text(cx, reader, page);
    let [list, reader] = layout::shared([list, reader], [page.entries.len(), reader_length(page, &text_layout)]);
    draw_list(cx, list, page);
    draw_reader(cx, reader, page, text_layout);
}

/// Draws the list and the reader, and gives the area that is left for a side pane of this many lines.
pub fn draw_beside(cx: &mut RenderContext, [side, list, reader]: [Rect; 3], side_lines: usize, page: &Page) -> Rect {
    let text_layout = reader_text(cx, reader, page);
    let [side, list, reader] = if side.y == list.y {
        let lengths = [page.entries.len().max(side_lines), reader_length(page, &text_layout)];
        let [list, reader] = layout::shared([list, reader], lengths);
        [Rect { height: list.height, ..side }, list, reader]
    } else {
        let [side, list] = layout::shared([side, list], [side_lines, page.entries.len()]);
        [side, list, reader]
    };
    draw_list(cx, list, page);
    draw_reader(cx, reader, page, text_layout);
    side
}

/// All that the reader shows of the selected entry, but its diff.
fn reader_text<'a>(cx: &mut RenderContext<'a>, area: Rect, page: &Page) -> TextLayout<'a> {
    let (theme, width) = (cx.theme, layout::text_width(area));
    let faded = page.detail().is_some_and(|detail| detail.is_stale).then(|| theme.without_green());
    let mut text_layout = TextLayout::new(faded.as_ref().unwrap_or(theme), width);
    if let Some(entry) = page.entry() {
        evidence::write(cx, &mut text_layout, page, entry);
    }
    TextLayout { theme, width, lines: text_layout.lines }
}

/// A diff counts as long, so that the panes do not move once it has been read.
fn reader_length(page: &Page, text_layout: &TextLayout) -> usize {
    if page.shows_diff() { usize::MAX } else { text_layout.lines.len() }
}

fn draw_list(cx: &mut RenderContext, area: Rect, page: &Page) {
    let title = match page.kind {
        PageKind::Checks | PageKind::Changes | PageKind::ChangesBetween(_) => cx.title_of(page),
        PageKind::Acceptance => "Did it all pass?".into(),
        PageKind::Comparison(_) | PageKind::Operations(_) => format!("Changes {}", page.compared()),
    };
    let aside = about_run(cx, page, area.width);
    let inside = cx.pane(area, Pane::List, &title, aside);
    if page.entries.is_empty() && page.answer.is_some() {
        let nothing = match page.kind {
            PageKind::Comparison(_) => "Both runs saw the same contract and code, and gave the same verdicts.",
            _ => "Nothing to show.",
        };
        return cx.hint(inside, nothing);
    }
    cx.list(inside, Pane::List, page.list, (page.entries.len(), 1), |cx, at| {
        vec![line(cx, page, &page.entries[at], inside.width.into())]
    });
}

fn about_run(cx: &mut RenderContext, page: &Page, width: u16) -> Spans {
    let Some((detail, run)) = page.detail().zip(page.run()) else { return Vec::new() };
    let head = &run.head;
    let (state, style) = match (&head.state, page.newer_run()) {
        (_, Some(_)) => (format!("press {} for the latest run", cx.key(Action::Newest)), StyleName::Warning),
        (RunState::Running(_), _) => (format!("running {}", cx.since(head.started)), StyleName::Running),
        (RunState::Interrupted, _) => ("interrupted".into(), StyleName::Warning),
        _ if detail.is_stale => ("stale".into(), StyleName::Warning),
        _ if !head.is_full() => ("partial".into(), StyleName::Warning),
        (RunState::Ended(at), _) => (cx.ago(*at), StyleName::Muted),
    };
    let number = (width >= 44 && head.facts.attempt > 0).then(|| cx.span(head.title() + " · ", StyleName::Muted));
    number.into_iter().chain([cx.span(state, style)]).collect()
}

/// The title of a check about the whole change includes what it found.
pub fn check_title(check: &Check) -> String {
    match check.kind {
        CheckKind::Boundaries | CheckKind::Suite | CheckKind::Proof => {
            format!("{}: {}", check.id(), check.reason.lines().next().unwrap_or_default())
        }
        _ => check.id().to_string(),
    }
}

fn line(cx: &RenderContext, page: &Page, entry: &Entry, width: usize) -> Spans {
    let is_stale = page.detail().is_some_and(|detail| detail.is_stale);
    let row = |symbol: &str, style: StyleName, title: &str, aside: Spans| {
        let symbol =
            cx.span(format!("{symbol} "), if is_stale && style == StyleName::Pass { StyleName::Muted } else { style });
        let left = vec![symbol, cx.span(title, StyleName::Plain)];
        // A remark that is only muted gives way to the whole title, and any other only to its start.
        let is_minor = entry.change().is_none() && aside.iter().all(|span| span.style == cx.theme[StyleName::Muted]);
        let kept = if is_minor { text::width(&left) } else { text::width(&left).min(30) };
        let fits = kept + text::width(&aside) < width;
        text::spread(left, if fits { aside } else { Vec::new() }, width)
    };
    match (entry, page.check_of(entry)) {
        (_, Some(check)) => {
            let aside = match check.verdict {
                _ if check.ruling.is_some() => cx.span("ruled", StyleName::Accepted),
                _ if check.is_waived() => cx.span("waived", StyleName::Accepted),
                Verdict::Pass if is_new_since_stamp(page, &check.name) => {
                    cx.span("new since the stamp", StyleName::Accent)
                }
                Verdict::Pass if let Some((words, style)) = proof::at_base(page, check) => cx.span(words, style),
                Verdict::Pass | Verdict::Fail if check.tests().next().is_none() => "".into(),
                Verdict::Pass | Verdict::Fail => cx.span(duration(check.duration_ms), StyleName::Muted),
                _ if check.kind == CheckKind::Manual => cx.span("manual", StyleName::Undecided),
                open => cx.span(open.word(), StyleName::Undecided),
            };
            let style = if check.is_waived() { StyleName::Accepted } else { verdict_style(check.verdict) };
            row(check.verdict.symbol(), style, &check_title(check), vec![aside])
        }
        (Entry::Proof, _) => {
            let (symbol, style, words) = proof::summary(cx, page);
            row(symbol, style, &format!("Proof: {}", words.trim_start_matches("proving: ")), Vec::new())
        }
        (Entry::Scenario(name), _) if is_new_since_stamp(page, name) => {
            row("·", StyleName::Muted, name, vec![cx.span("new since the stamp", StyleName::Accent)])
        }
        (Entry::Heading(title), _) => text_layout::rule(cx.theme, cx.span(title, StyleName::Muted), width),
        (Entry::Remark(remark), _) => row(remark.symbol, remark.style, &remark.title, Vec::new()),
        (Entry::Finding { finding, .. }, _) => row("▲", StyleName::Warning, &finding.message, Vec::new()),
        (Entry::Violation(change, finding), _) => {
            row("  └", StyleName::Fail, change.path.as_str(), vec![cx.span(finding.why(), StyleName::Fail)])
        }
        (Entry::Message { at, text, .. }, _) => row("  └", StyleName::Fail, &format!("{at}  {text}"), Vec::new()),
        (Entry::File(change, finding), _) => {
            let fails = finding.as_ref().is_some_and(|finding| finding.verdict() == Verdict::Fail);
            let why = finding
                .iter()
                .map(|finding| cx.span(finding.why(), if fails { StyleName::Fail } else { StyleName::Muted }));
            let letter = change.kind.letter().to_string();
            row(
                if fails { "✗" } else { &letter },
                if fails { StyleName::Fail } else { StyleName::Accent },
                change.path.as_str(),
                reading::file_summary(cx, page, &change.path).filter(|_| !fails).unwrap_or_else(|| why.collect()),
            )
        }
        (Entry::Lint(found), _) => {
            let (symbol, style) = evidence::lint_mark(found.severity);
            row(symbol, style, &found.message, vec![cx.span(format!("line {}", found.line()), StyleName::Muted)])
        }
        (Entry::Contract, _) => row("≡", StyleName::Accent, entry.title(), Vec::new()),
        (Entry::Scenario(name) | Entry::Check { name, .. }, _) => row("·", StyleName::Muted, name, Vec::new()),
    }
}

fn is_new_since_stamp(page: &Page, scenario: &str) -> bool {
    let has_it = |contract: &Contract| contract.scenarios().iter().any(|own| own.name == scenario);
    page.detail().is_some_and(|detail| {
        detail.before_amendment.as_deref().is_some_and(|then| !has_it(then))
            && detail.contract.as_deref().is_some_and(has_it)
    })
}

fn draw_reader(cx: &mut RenderContext, area: Rect, page: &Page, text_layout: TextLayout) {
    let Some(entry) = page.entry() else {
        cx.pane(area, Pane::Reader, "", Vec::new());
        return;
    };
    let title = match entry {
        Entry::Finding { finding, .. } => finding.kind.to_string(),
        Entry::Lint(found) => format!("lint: {}", found.rule),
        Entry::Contract => page.detail().map(|detail| detail.row.path.to_string()).unwrap_or_default(),
        Entry::Message { at, .. } => at.to_string(),
        other => page.check_of(other).map_or_else(|| other.title().into(), |check| check.id().to_string()),
    };
    let is_stale = page.detail().is_some_and(|detail| detail.is_stale);
    let shown_diff = page.diff(&cx.state.cache);
    let aside = match (shown_diff, page.run().map(|run| &run.head)) {
        (Some((_, diff)), _) => {
            vec![
                cx.span(format!("+{}", diff.added), StyleName::Pass),
                cx.span(format!(" −{}", diff.removed), StyleName::Fail),
            ]
        }
        (_, Some(head)) => match &head.state {
            RunState::Running(activity) => vec![cx.span(format!("▶ {}", activity.what), StyleName::Running)],
            _ if is_stale => vec![cx.span("stale: this run does not match the files now", StyleName::Warning)],
            // The caveats are about the run's tests, and a proof runs its own.
            _ if matches!(entry, Entry::Proof) => Vec::new(),
            _ => vec![cx.span(timeline::caveat(head), StyleName::Warning)],
        },
        _ => Vec::new(),
    };
    let inside = cx.pane(area, Pane::Reader, &title, aside);
    match shown_diff {
        Some((path, shown)) => {
            let [above, below] = layout::rows(inside, (text_layout.lines.len() as u16).min(inside.height / 3));
            cx.lines(above, 0, text_layout);
            diff::draw(cx, below, page, path, shown);
        }
        None => cx.text(inside, Pane::Reader, page.reader.at, text_layout),
    }
}
