//! Shares the screen among the panes.

use ratatui::layout::{Constraint, Layout, Rect};

use crate::tui::message::Pane;
use crate::tui::state::{Page, State};

/// From this width on, the reader stands beside the lists instead of beneath them.
const WIDE: u16 = 160;
/// Below this width the two upper panes cannot both be read, so the one in use gets more.
const ROOMY: u16 = 120;
const BORDERS: u16 = 2;

fn split(layout: Layout, area: Rect, first: u16) -> [Rect; 2] {
    layout.constraints([Constraint::Length(first), Constraint::Fill(1)]).areas(area)
}

pub fn rows(area: Rect, first: u16) -> [Rect; 2] {
    split(Layout::vertical([0; 0]), area, first)
}

pub fn columns(area: Rect, first: u16) -> [Rect; 2] {
    split(Layout::horizontal([0; 0]), area, first)
}

fn percent(whole: u16, share: u32) -> u16 {
    (u32::from(whole) * share / 100) as u16
}

fn framed(lines: usize) -> u16 {
    u16::try_from(lines).unwrap_or(u16::MAX).saturating_add(BORDERS)
}

/// The height of the lists above the reader. They make room while the reader is in use.
fn upper(area: Rect, focus: Pane, lines: usize) -> u16 {
    let share = match (focus, area.height) {
        (Pane::Reader, ..30) => 24,
        (Pane::Reader, _) => 34,
        _ => 52,
    };
    framed(lines).min(percent(area.height, share)).max(framed(1))
}

/// The width of the lists beside the reader. They make room only while a diff is being read.
fn beside(area: Rect, state: &State) -> u16 {
    let is_reading_a_diff = state.focus() == Pane::Reader && state.page().is_some_and(Page::shows_diff);
    if is_reading_a_diff { percent(area.width, 32).min(76) } else { percent(area.width, 50).min(110) }
}

/// Side, list and reader, before [`shared`] fits them to their contents.
pub fn three(area: Rect, state: &State, side_lines: usize) -> [Rect; 3] {
    let focus = state.focus();
    if area.width >= WIDE {
        let [lists, reader] = columns(area, beside(area, state));
        let [side, list] = rows(lists, framed(side_lines.max(4)).min(percent(area.height, 50)));
        return [side, list, reader];
    }
    let [lists, reader] = rows(area, upper(area, focus, side_lines.max(usize::from(area.height / 3))));
    let share = match focus {
        _ if area.width >= ROOMY => 50,
        Pane::Side => 64,
        Pane::List | Pane::Reader => 40,
    };
    let [side, list] = columns(lists, percent(area.width, share));
    [side, list, reader]
}

/// List and reader.
pub fn two(area: Rect, state: &State, list_lines: usize) -> [Rect; 2] {
    if area.width >= WIDE {
        columns(area, beside(area, state))
    } else {
        rows(area, upper(area, state.focus(), list_lines))
    }
}

/// Moves the border between two stacked panes, but only while one has lines to spare and the other lacks some.
pub fn shared([upper, lower]: [Rect; 2], [upper_lines, lower_lines]: [usize; 2]) -> [Rect; 2] {
    if lower.y != upper.bottom() {
        return [upper, lower];
    }
    let whole = upper.height + lower.height;
    let needed = |lines: usize| framed(lines.max(2));
    let (fits_upper, fits_lower) = (needed(upper_lines), whole.saturating_sub(needed(lower_lines)));
    let height = upper.height.clamp(fits_upper.min(fits_lower), fits_upper.max(fits_lower)).min(whole);
    [Rect { height, ..upper }, Rect { y: upper.y + height, height: whole - height, ..lower }]
}

/// The width of the text in a pane.
pub fn text_width(pane: Rect) -> usize {
    pane.width.saturating_sub(2 * BORDERS).into()
}

/// As [`two`]. The lanes are what their screen is for, so they get more of it.
pub fn lanes(area: Rect, state: &State, lines: usize) -> [Rect; 2] {
    if area.width >= WIDE || state.focus() == Pane::Reader {
        return two(area, state, lines);
    }
    rows(area, framed(lines).min(percent(area.height, 64)).max(framed(2)))
}

pub fn centred(area: Rect, width: u16, lines: usize) -> Rect {
    area.centered(Constraint::Length(width), Constraint::Length(framed(lines)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_pane_stays_empty_while_another_scrolls() {
        let heights = |lines| shared(rows(Rect::new(0, 0, 80, 22), 10), lines).map(|pane| pane.height);
        assert_eq!(heights([3, 3]), [10, 12], "nothing moves while both fit");
        assert_eq!(heights([50, 50]), [10, 12], "or while neither does");
        assert_eq!(heights([3, 50]), [5, 17]);
        assert_eq!(heights([3, 12]), [8, 14]);
        assert_eq!(heights([50, 3]), [17, 5]);
    }
}
