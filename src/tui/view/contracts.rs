//! The Contracts screen, and the list of contracts that History shares.

use ratatui::layout::Rect;

use super::pen::Pen;
use super::text::{self, Spans};
use super::{layout, page};
use crate::review::standing::{Caveat, Row, Standing};
use crate::tui::message::Pane;
use crate::tui::setup::{Action, Ink};
use crate::tui::state::{Listed, Sorting, standing_ink};

const BARS: [char; 6] = ['▁', '▂', '▃', '▄', '▅', '▆'];
const COUNTED: [(&str, Ink); 4] = [("✓", Ink::Pass), ("✗", Ink::Fail), ("○", Ink::Undecided), ("?", Ink::Undecided)];

pub fn draw(pen: &mut Pen, area: Rect) {
    let state = pen.state;
    let [side, list, reader] = layout::three(area, state.focus(), state.rows().len());
    draw_list(pen, side);
    page::draw_list(pen, list, &state.preview);
    page::draw_reader(pen, reader, &state.preview);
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

pub fn draw_list(pen: &mut Pen, area: Rect) {
    let state = pen.state;
    let (list, columns) = (&state.contracts, Columns::within(area.width.saturating_sub(4)));
    let shown = list.shown.iter().filter(|listed| matches!(listed, Listed::Contract(_))).count();
    let all = state.rows().len();
    let title = [
        Some(if shown < all { format!("Contracts {shown}/{all}") } else { format!("Contracts {all}") }),
        (!list.filter.is_empty()).then(|| format!("/{}", list.filter)),
        state.lens.attention_only.then(|| "attention".into()),
        (list.sorting != Sorting::Attention).then(|| list.sorting.phrase().into()),
    ];
    let inside = pen.pane(area, Pane::Side, &title.into_iter().flatten().collect::<Vec<_>>().join(" · "), Vec::new());
    if columns.has_counts {
        let legend: Spans =
            COUNTED.iter().map(|(symbol, _)| pen.span(format!("  {symbol}"), Ink::Muted)).chain([" ".into()]).collect();
        let width = text::width(&legend) as u16;
        let place = Rect::new(inside.right() - columns.trend as u16 - 1 - width, area.y, width, 1);
        pen.clear(place);
        pen.put(place, 0, legend);
    }
    if list.shown.is_empty() {
        let way_out = if list.filter.is_empty() { Action::Attention } else { Action::Back };
        let nothing = if list.filter.is_empty() { "Nothing needs you." } else { "No contract matches." };
        return pen.hint(inside, &format!("{nothing} {} shows them all.", pen.key(way_out)));
    }
    pen.list(inside, Pane::Side, list.cursor, (list.shown.len(), 1), |pen, at| {
        match (&list.shown[at], list.row_at(state.rows(), at)) {
            (Listed::Folder(folder), _) => {
                vec![super::sheet::rule(pen.theme, pen.span(format!("{folder}/"), Ink::Muted), inside.width.into())]
            }
            (_, row) => row.map(|row| line(pen, row, columns, inside.width.into())).into_iter().collect(),
        }
    });
}

fn line(pen: &Pen, row: &Row, columns: Columns, width: usize) -> Spans {
    // What held for other code is not shown as green.
    let is_outdated = row.stale && row.standing != Standing::Running;
    let faded = |ink| {
        if (is_outdated || row.caveat.is_some_and(|caveat| caveat != Caveat::NoBoundaries)) && ink == Ink::Pass {
            Ink::Muted
        } else {
            ink
        }
    };
    let ink = faded(standing_ink(row.standing));
    let mut left = vec![pen.span(format!("{} ", row.standing.symbol()), ink)];
    left.extend(columns.has_words.then(|| pen.span(format!("{:<10}", row.standing.word()), ink)));
    left.extend(row.sealed.then(|| pen.span("§ ", Ink::Accepted)));
    left.push(pen.span(&row.name, Ink::Plain));
    let mut right = Spans::new();
    if let Some(summary) = row.summary.filter(|_| columns.has_counts) {
        let counts = [summary.passed, summary.failed, summary.skipped, summary.uncertain + summary.pending_review];
        right.extend(counts.into_iter().zip(COUNTED).map(|(count, (_, ink))| match count {
            0 => pen.span("  ·", Ink::Border),
            1..100 => pen.span(format!("{count:>3}"), faded(ink)),
            _ => pen.span(format!(" {count}"), faded(ink)),
        }));
        right.push("  ".into());
    }
    let last = match () {
        () if is_outdated && row.standing != Standing::Stamped => vec![pen.span("stale", Ink::Warning)],
        () if is_outdated => vec![pen.span("stale", Ink::Muted)],
        () if row.stalled => vec![pen.span("stall", Ink::Fail)],
        () if let Some(caveat) = row.caveat => {
            let (short, ink) = match caveat {
                Caveat::Summary => ("log", Ink::Warning),
                Caveat::SentBack => ("back", Ink::Warning),
                Caveat::NoBoundaries => ("tests", Ink::Muted),
            };
            vec![pen.span(if caveat.word().len() <= columns.trend { caveat.word() } else { short }, ink)]
        }
        () if !columns.has_words => Vec::new(),
        () => {
            row.trend.iter().skip(row.trend.len().saturating_sub(columns.trend)).map(|score| bar(pen, *score)).collect()
        }
    };
    if row.summary.is_some() && (columns.has_words || !last.is_empty()) {
        right.extend(text::fit(last, columns.trend));
    }
    text::spread(left, right, width)
}

/// Only a run in which everything passed reaches the top.
fn bar(pen: &Pen, (passed, total): (u32, u32)) -> ratatui::text::Span<'static> {
    let height = (passed.min(total) as usize * (BARS.len() - 1)).checked_div(total as usize).unwrap_or(0);
    pen.span(BARS[height].to_string(), if height == BARS.len() - 1 { Ink::Pass } else { Ink::Muted })
}

pub fn draw_welcome(pen: &mut Pen, area: Rect) {
    let inside = pen.frame(area, Ink::Border, vec![pen.span("Contracts", Ink::Plain)], Vec::new());
    let mut sheet = pen.sheet(Rect { width: inside.width.min(68), ..inside });
    sheet.text("There is no contract here yet", Ink::Title);
    sheet.gap();
    sheet.text(
        "A contract says what an agent is to build, which files it may touch, and which tests prove it.",
        Ink::Plain,
    );
    let steps = [
        ("Write one. It appears here as soon as it is saved.", "specdeck init --lang en --name first-task".to_owned()),
        ("Seal it, so that the agent cannot weaken it.", format!("{} in this window", pen.key(Action::Seal))),
        ("Tell your agents how to work against it.", "specdeck init --agents".into()),
    ];
    for (number, (what, how)) in (1..).zip(steps) {
        sheet.gap();
        sheet.item(pen.span(format!("{number}  "), Ink::Muted), what, Ink::Plain);
        sheet.item("   ".into(), how, Ink::Accent);
    }
    sheet.gap();
    sheet.text("To see it all at work first: specdeck demo", Ink::Muted);
    let place = layout::centred(inside, sheet.width as u16, sheet.lines.len().saturating_sub(2));
    pen.lines(place, 0, sheet);
}
