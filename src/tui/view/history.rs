//! The History screen: runs and decisions in order of time, and a grid of checks by run.

use std::ops::Range;

use ratatui::layout::Rect;

use super::context::RenderContext;
use super::text::{self, Spans};
use super::{contracts, layout};
use crate::base::text::count;
use crate::ledger::{CheckSummary, RunHead, RunState};
use crate::review::queries::timeline::{self, Timeline};
use crate::rules::standings::Standing;
use crate::tui::message::{Answer, Pane};
use crate::tui::setup::{Action, StyleName};
use crate::tui::state::{History, TimelineItem, standing_style, verdict_style};

pub fn draw(cx: &mut RenderContext, area: Rect) {
    let (state, history) = (cx.state, &cx.state.history);
    let [side, list, reader] = layout::three(area, state, state.rows().len());
    contracts::draw_list(cx, side);
    let marked = history.marked.map(|_| cx.span("◉ marked", StyleName::Accent));
    let items = cx.pane(list, Pane::List, "Runs and decisions", marked.into_iter().collect());
    let name = match &history.visited {
        Some(place) => {
            format!("{} in {}", place.contract.file_name(), place.folder.file_name().unwrap_or_default().display())
        }
        None => state
            .contracts
            .row_at(state.rows(), state.contracts.cursor.at)
            .map(|row| row.name.clone())
            .unwrap_or_default(),
    };
    let timeline = history.timeline().filter(|_| state.place().is_some());
    let first_pass =
        timeline.filter(|timeline| !timeline.runs.is_empty()).map(|timeline| match timeline.first_pass() {
            Some(run) => cx.span(
                format!("{} to first pass", count(run.facts.attempt.max(1) as usize, "attempt")),
                StyleName::Muted,
            ),
            None => cx.span("never passed", StyleName::Muted),
        });
    let grid = cx.pane(reader, Pane::Reader, &name, first_pass.into_iter().collect());
    if let Some(Answer::Failed(why)) = history.answer.as_deref() {
        cx.hint(grid, why);
    }
    let Some(timeline) = timeline else { return };
    cx.list(items, Pane::List, history.list, (history.items.len(), 1), |cx, at| {
        vec![match history.items[at] {
            TimelineItem::Run(index) => run_line(cx, history, &timeline.runs[index].0, items.width.into()),
            TimelineItem::Mark(index) => {
                let mark = &timeline.marks[index];
                let age = cx.ago(mark.at);
                text::spread(
                    vec![cx.span(format!("{} {}", mark.symbol, mark.text), StyleName::Accepted)],
                    vec![cx.span(age, StyleName::Muted)],
                    items.width.into(),
                )
            }
        }]
    });
    if timeline.runs.is_empty() {
        return cx.hint(
            grid,
            &format!("No run yet. Press {} to run the contract; each run adds a column here.", cx.key(Action::Rerun)),
        );
    }
    let mut about = cx.text_layout(grid);
    match history.items.get(history.list.at) {
        Some(TimelineItem::Mark(index)) => {
            about.text(format!("{}: {}", timeline.marks[*index].at, timeline.marks[*index].text), StyleName::Accepted);
        }
        _ => {
            if let Some(run) = history.selected() {
                about.text(describe(run), StyleName::Muted);
            }
        }
    }
    let [table, below] = layout::rows(grid, grid.height.saturating_sub(about.lines.len().min(3) as u16).max(3));
    cx.lines(below, 0, about);
    draw_grid(cx, table, history, timeline);
}

fn describe(run: &RunHead) -> String {
    let (facts, caveat) = (&run.facts, timeline::caveat(run));
    let caveat = if caveat.is_empty() { caveat } else { format!(" · {caveat}") };
    format!("{} · base {}{caveat} · id {} for `specdeck diff`", run.started, facts.base, run.id)
}

fn run_line(cx: &mut RenderContext, history: &History, run: &RunHead, width: usize) -> Spans {
    let summary = run.facts.score();
    let standing = match run.state {
        RunState::Running(_) => Standing::Running,
        RunState::Interrupted => Standing::New,
        RunState::Ended(_) => Standing::of(run.result()),
    };
    let is_partial = !run.is_full();
    let style = if is_partial && standing == Standing::Passing { StyleName::Muted } else { standing_style(standing) };
    let mut left = vec![
        cx.span(format!("{} ", standing.symbol()), style),
        cx.span(format!("{:<11}", run.title()), StyleName::Plain),
    ];
    if run.has_ended() {
        left.push(cx.span(format!("{:>5}  ", format!("{}/{}", summary.passed, summary.total)), style));
    }
    if history.marked == Some(run.id) {
        left.push(cx.span("◉ ", StyleName::Accent));
    }
    left.push(cx.span(timeline::caveat(run), StyleName::Warning));
    let age = cx.ago(run.started);
    text::spread(left, vec![cx.span(age, StyleName::Muted)], width)
}

fn draw_grid(cx: &mut RenderContext, area: Rect, history: &History, timeline: &Timeline) {
    let (runs, width) = (&timeline.runs, usize::from(area.width));
    let longest = history.checks.iter().map(|check| text::width(&[check.id().to_string().into()])).max().unwrap_or(0);
    let names = (longest.max(9) + 1).min(width / 2);
    let cell = runs.iter().map(|(run, _)| run.facts.attempt).max().unwrap_or(0).to_string().len().max(2) + 1;
    let selected = history.column();
    let columns = visible_columns(runs.len(), selected.unwrap_or(0), ((width - names) / cell).max(1));
    let row =
        |cx: &RenderContext, name: &str, style: StyleName, content: &dyn Fn(usize) -> (String, StyleName)| -> Spans {
            let cells = columns.clone().map(|column| {
                let (content, style) = content(column);
                let span = cx.span(format!("{content:^cell$}"), style);
                if Some(column) == selected { span.patch_style(cx.theme[StyleName::Selection]) } else { span }
            });
            text::fit(vec![cx.span(name, style)], names).into_iter().chain(cells).collect()
        };
    let number = |column: usize| {
        let run = &runs[column].0;
        let attempt = if run.facts.attempt > 0 { run.facts.attempt.to_string() } else { "·".into() };
        (attempt, if history.marked == Some(run.id) { StyleName::Accent } else { StyleName::Muted })
    };
    // A decision is shown in the column of the run before it.
    let decisions = |column: usize| {
        let until = runs.get(column + 1).map(|(next, _)| next.started);
        let marks = timeline.marks.iter().filter(|mark| {
            (column == 0 || mark.at >= runs[column].0.started) && until.is_none_or(|until| mark.at < until)
        });
        let symbols: Vec<_> = marks.map(|mark| mark.symbol).collect();
        (symbols[symbols.len().saturating_sub(cell)..].concat(), StyleName::Accepted)
    };
    let mut heads = vec![row(cx, "attempt", StyleName::Muted, &number)];
    if !timeline.marks.is_empty() {
        heads.push(row(cx, "decisions", StyleName::Muted, &decisions));
    }
    let [above, body] = layout::rows(area, heads.len() as u16);
    for (line, head) in heads.into_iter().enumerate() {
        cx.put(above, line, head);
    }
    cx.list(body, Pane::Reader, history.grid, (history.checks.len(), 1), |cx, at| {
        let id = history.checks[at].id();
        let verdict = |column: usize| match runs[column].1.iter().find(|outcome| outcome.id() == id) {
            Some(CheckSummary { verdict, is_ruled: true, .. }) => {
                (format!("{}{}", verdict.symbol(), timeline::RULING), verdict_style(*verdict))
            }
            Some(CheckSummary { verdict, .. }) => (verdict.symbol().into(), verdict_style(*verdict)),
            None => (String::new(), StyleName::Plain),
        };
        vec![row(cx, &id.to_string(), StyleName::Plain, &verdict)]
    });
}

/// Whole pages of columns, counted from the newest, so that the grid does not slide at each step.
fn visible_columns(length: usize, selected: usize, room: usize) -> Range<usize> {
    let end = (length - length.saturating_sub(selected + 1) / room * room).max(room.min(length));
    end.saturating_sub(room)..end
}
