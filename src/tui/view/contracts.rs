//! The Contracts screen, and the list of contracts that History shares.

use ratatui::layout::Rect;

use super::context::RenderContext;
use super::text::{self, Spans};
use super::{layout, page, plans};
use crate::base::text::count;
use crate::review::queries::standing::StandingRow;
use crate::rules::changes::Turn;
use crate::rules::is_stand_in;
use crate::rules::standings::{Caveat, Standing};
use crate::tui::message::Pane;
use crate::tui::setup::{Action, StyleName};
use crate::tui::state::State;
use crate::tui::state::{ListItem, Sorting, standing_style};

const BARS: [char; 6] = ['▁', '▂', '▃', '▄', '▅', '▆'];
const COUNTS_WIDTH: usize = 14;
const COUNTED: [(&str, StyleName); 4] =
    [("✓", StyleName::Pass), ("✗", StyleName::Fail), ("○", StyleName::Undecided), ("?", StyleName::Undecided)];

pub fn draw(cx: &mut RenderContext, area: Rect) {
    let state = cx.state;
    let area = if state.focus() == Pane::Side { plans::draw_strip(cx, area, 30) } else { area };
    let panes = layout::three(area, state, state.rows().len() * row_height(state));
    let side = page::draw_beside(cx, panes, state.contracts.shown.len() * row_height(state), &state.preview);
    draw_list(cx, side);
}

/// Which columns there is room for.
#[derive(Clone, Copy)]
struct Columns {
    has_words: bool,
    has_counts: bool,
    trend: usize,
}

impl Columns {
    fn within(width: u16) -> Self {
        let trend = match width {
            0..56 => 5,
            _ => 10,
        };
        Self { has_words: width >= 38, has_counts: width >= 45, trend }
    }
}

pub fn draw_list(cx: &mut RenderContext, area: Rect) {
    let state = cx.state;
    let (list, columns) = (&state.contracts, Columns::within(area.width.saturating_sub(4)));
    let is_contract = |row: &&StandingRow| !is_stand_in(&row.path);
    let shown = (0..list.shown.len()).filter_map(|at| list.row_at(state.rows(), at)).filter(is_contract).count();
    let all = state.rows().iter().filter(is_contract).count();
    let waiting = state.rows().iter().filter(|row| row.awaits_the_reviewer()).count();
    let title = [
        Some(if shown < all { format!("Contracts {shown}/{all}") } else { format!("Contracts {all}") }),
        (waiting > 0 && row_height(state) > 1).then(|| format!("{waiting} for you")),
        (!list.filter.is_empty()).then(|| format!("/{}", list.filter)),
        state.options.attention_only.then(|| "attention".into()),
        (list.sorting != Sorting::Attention).then(|| list.sorting.phrase().into()),
    ];
    let inside = cx.pane(area, Pane::Side, &title.into_iter().flatten().collect::<Vec<_>>().join(" · "), Vec::new());
    if columns.has_counts {
        let legend: Spans = COUNTED
            .iter()
            .map(|(symbol, _)| cx.span(format!("  {symbol}"), StyleName::Muted))
            .chain([" ".into()])
            .collect();
        let width = text::width(&legend) as u16;
        let place = Rect::new(inside.right() - columns.trend as u16 - 1 - width, area.y, width, 1);
        cx.clear(place);
        cx.put(place, 0, legend);
    }
    if list.shown.is_empty() {
        let way_out = if list.filter.is_empty() { Action::Attention } else { Action::Back };
        let nothing = if list.filter.is_empty() { "Nothing needs you." } else { "No contract matches." };
        return cx.hint(inside, &format!("{nothing} {} shows them all.", cx.key(way_out)));
    }
    cx.list(inside, Pane::Side, list.cursor, (list.shown.len(), row_height(state)), |cx, at| {
        match (&list.shown[at], list.row_at(state.rows(), at)) {
            (ListItem::Folder(folder), _) => {
                vec![super::text_layout::rule(
                    cx.theme,
                    cx.span(format!("{folder}/"), StyleName::Muted),
                    inside.width.into(),
                )]
            }
            (_, Some(row)) if row_height(state) > 1 => {
                vec![line(cx, row, columns, inside.width.into()), whereabouts(cx, row, inside.width.into())]
            }
            (_, row) => row.map(|row| line(cx, row, columns, inside.width.into())).into_iter().collect(),
        }
    });
}

/// Once there is work in other places, each row gets a second line that says where.
fn row_height(state: &State) -> usize {
    if state.rows().iter().all(StandingRow::is_here) { 1 } else { 2 }
}

fn whereabouts(cx: &mut RenderContext, row: &StandingRow, width: usize) -> Spans {
    let Some(change) = &row.change else { return vec![cx.span(format!("  {}", row.path), StyleName::Muted)] };
    let place = match (&change.revision, change.is_here) {
        (None, true) => "here".into(),
        (None, false) => format!("in {}", change.folder.file_name().unwrap_or_default().display()),
        (Some(_), _) => change.name.clone(),
    };
    let lead = if change.parent.is_some() { "  ↳ " } else { "  " };
    let about = format!("{lead}{place} · {} · {}", change.author, cx.ago(change.at));
    let turn = match change.turn {
        Turn::Reviewer => cx.span("your turn", StyleName::Accent),
        Turn::Author => cx.span("author's turn", StyleName::Muted),
        Turn::Merge => cx.span("to merge", StyleName::Accepted),
    };
    text::spread(vec![cx.span(about, StyleName::Muted)], vec![turn], width)
}

fn line(cx: &RenderContext, row: &StandingRow, columns: Columns, width: usize) -> Spans {
    // What held for other code is not shown as green.
    let is_outdated = row.stale && row.standing != Standing::Running;
    let faded = |style| {
        if (is_outdated || row.caveat.is_some_and(|caveat| caveat != Caveat::NoBoundaries)) && style == StyleName::Pass
        {
            StyleName::Muted
        } else {
            style
        }
    };
    let ((symbol, word), style) = (row.label(), faded(standing_style(row.standing)));
    let mut left = vec![cx.span(format!("{symbol} "), style)];
    if columns.has_words {
        left.push(cx.span(format!("{word:<10}"), style));
    }
    if row.sealed {
        left.push(cx.span("§ ", StyleName::Accepted));
    }
    left.push(cx.span(&row.name, StyleName::Plain));
    let mut right = Spans::new();
    // The counts and the bars give way to a long name.
    let spare = width.saturating_sub(text::width(&left) + 1);
    let has_room_for_counts = columns.has_counts && spare >= COUNTS_WIDTH + columns.trend;
    if let Some(summary) = row.score.filter(|_| has_room_for_counts) {
        let counts = [summary.passed, summary.failed, summary.skipped, summary.uncertain + summary.pending_review];
        right.extend(counts.into_iter().zip(COUNTED).map(|(count, (_, style))| match count {
            0 => cx.span("  ·", StyleName::Border),
            1..100 => cx.span(format!("{count:>3}"), faded(style)),
            _ => cx.span(format!(" {count}"), faded(style)),
        }));
        right.push("  ".into());
    }
    let last = if is_outdated && row.standing != Standing::Stamped {
        vec![cx.span("stale", StyleName::Warning)]
    } else if is_outdated {
        vec![cx.span("stale", StyleName::Muted)]
    } else if row.stalled {
        vec![cx.span("stall", StyleName::Fail)]
    } else if row.findings > 0 && row.caveat.is_none() {
        let words = Some(count(row.findings, "finding")).filter(|words| words.len() <= columns.trend);
        vec![cx.span(words.unwrap_or_else(|| format!("▲ {}", row.findings)), StyleName::Warning)]
    } else if let Some(caveat) = row.caveat {
        let (short, style) = match caveat {
            Caveat::Summary => ("log", StyleName::Warning),
            Caveat::Sandboxed => ("agent", StyleName::Muted),
            Caveat::SentBack => ("back", StyleName::Warning),
            Caveat::NoBoundaries => ("tests", StyleName::Muted),
        };
        vec![cx.span(if caveat.word().len() <= columns.trend { caveat.word() } else { short }, style)]
    } else if !columns.has_words || spare < columns.trend {
        Vec::new()
    } else {
        row.trend.iter().skip(row.trend.len().saturating_sub(columns.trend)).map(|score| bar(cx, *score)).collect()
    };
    if row.score.is_some() {
        right.extend(if spare < columns.trend { last } else { text::fit(last, columns.trend) });
    }
    text::spread(left, right, width)
}

/// Only a run in which everything passed reaches the top.
fn bar(cx: &RenderContext, (passed, total): (u32, u32)) -> ratatui::text::Span<'static> {
    let height = (passed.min(total) as usize * (BARS.len() - 1)).checked_div(total as usize).unwrap_or(0);
    cx.span(BARS[height].to_string(), if height == BARS.len() - 1 { StyleName::Pass } else { StyleName::Muted })
}

pub fn draw_welcome(cx: &mut RenderContext, area: Rect) {
    let area = plans::draw_strip(cx, area, 45);
    let inside = cx.frame(area, StyleName::Border, vec![cx.span("Contracts", StyleName::Plain)], Vec::new());
    let mut text_layout = cx.text_layout(Rect { width: inside.width.min(68), ..inside });
    text_layout.text("There is no contract here yet", StyleName::Title);
    text_layout.gap();
    text_layout.text(
        "A contract says what an agent is to build, which files it may touch, and which tests prove it.",
        StyleName::Plain,
    );
    text_layout.gap();
    let has_plans = !cx.state.plans().is_empty();
    let steps = [
        Some((Action::SetUp, "Set up: this project's checks, and a guide for agents")),
        Some((Action::New, "Write a contract")),
        has_plans.then_some((Action::Plans, "Make a contract from one of the plans below")),
    ];
    for (action, what) in steps.into_iter().flatten() {
        text_layout.item(cx.span(format!("{:<8}", cx.key(action)), StyleName::Accent), what, StyleName::Plain);
    }
    text_layout.gap();
    text_layout.text("To see it all at work first: specdeck demo", StyleName::Muted);
    let place = layout::centred(inside, text_layout.width as u16, text_layout.lines.len().saturating_sub(2));
    cx.lines(place, 0, text_layout);
}
