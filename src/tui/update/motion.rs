//! Moves selections and scrolls text, by key or search.

use super::ActionResult;
use crate::review::reading::diff::{FileDiff, RowKind};
use crate::tui::message::{Pane, Screen};
use crate::tui::setup::Action;
use crate::tui::state::{Cursor, Entry, State};

pub const SHIFT_STEP: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Back,
}

impl Direction {
    /// The places after `at`, or before it, nearest first.
    fn from(self, at: usize, length: usize) -> Box<dyn Iterator<Item = usize>> {
        match self {
            Self::Forward => Box::new(at + 1..length),
            Self::Back => Box::new((0..at.min(length)).rev()),
        }
    }

    /// As [`Self::from`], then on from the other end up to `at` itself.
    fn around(self, at: usize, length: usize) -> impl Iterator<Item = usize> {
        (1..=length)
            .map(move |step| if self == Self::Forward { (at + step) % length } else { (at + length - step) % length })
    }
}

pub fn distance(action: Action, height: u16) -> isize {
    let half_page = (height / 2).max(1) as isize;
    match action {
        Action::Down => 1,
        Action::Up => -1,
        Action::PageDown => half_page,
        Action::PageUp => -half_page,
        Action::Last => isize::MAX,
        Action::First => -isize::MAX,
        _ => 0,
    }
}

fn shown_diff(state: &State) -> Option<&FileDiff> {
    state.page()?.diff(&state.cache).map(|(_, diff)| diff)
}

type Selectable<'a> = Box<dyn Fn(usize) -> bool + 'a>;

/// How many items a pane has, and which can be selected. `None` for text that only scrolls.
pub fn items(state: &State, pane: Pane) -> Option<(usize, Selectable<'_>)> {
    let all = |length: usize| -> Option<(usize, Selectable)> { Some((length, Box::new(|_| true))) };
    match (pane, state.page(), state.screen) {
        (Pane::Side, ..) if !state.pages.is_empty() => None,
        (Pane::Side, ..) => {
            Some((state.contracts.shown.len(), Box::new(|at| state.contracts.row_at(state.rows(), at).is_some())))
        }
        (Pane::List, Some(page), _) => Some((page.entries.len(), Box::new(|at| page.entries[at].is_selectable()))),
        (Pane::Reader, Some(_), _) => {
            let diff = shown_diff(state)?;
            Some((
                diff.rows.len(),
                Box::new(|at| !(state.options.side_by_side && diff.rows[at].stands_beside_another())),
            ))
        }
        (Pane::List, None, Screen::Live) => all(state.live.lanes.len()),
        (Pane::Reader, None, Screen::Live | Screen::Record) => None,
        (Pane::List, None, _) => all(state.history.items.len()),
        (Pane::Reader, None, _) => all(state.history.checks.len()),
    }
}

pub fn select(state: &mut State, pane: Pane, at: usize) {
    match pane {
        Pane::Side if state.pages.is_empty() => {
            let overview = state.overview.as_ref().and_then(|overview| overview.as_ref().ok());
            state.history.visited = None;
            state.contracts.select(overview, at);
        }
        Pane::List if state.page().is_some() => {
            if let Some(page) = state.page_mut() {
                page.select(at);
            }
        }
        Pane::List if state.screen == Screen::Live => (state.live.list.at, state.live.reader) = (at, Cursor::default()),
        _ => state.cursor_mut(pane).at = at,
    }
}

pub fn step(state: &mut State, pane: Pane, distance: isize) {
    let at = state.cursor_mut(pane).at;
    let direction = if distance < 0 { Direction::Back } else { Direction::Forward };
    let to = match items(state, pane) {
        Some((length, is_selectable)) => {
            direction.from(at, length).filter(|at| is_selectable(*at)).take(distance.unsigned_abs()).last()
        }
        None => state
            .frame_info
            .viewport(pane)
            .map(|frame_info| at.min(frame_info.last_top).saturating_add_signed(distance).min(frame_info.last_top)),
    };
    if let Some(to) = to {
        select(state, pane, to);
    }
}

pub fn sideways(state: &mut State, direction: Direction) {
    let moved =
        |from: usize, by: usize| if direction == Direction::Forward { from + by } else { from.saturating_sub(by) };
    let is_in_diff = state.focus() == Pane::Reader && shown_diff(state).is_some();
    match (state.screen, state.focus(), state.page_mut()) {
        (_, _, Some(page)) if is_in_diff => page.shift = moved(page.shift, SHIFT_STEP),
        (Screen::History, Pane::List | Pane::Reader, None) => {
            state.history.select_column(moved(state.history.column().unwrap_or(0), 1));
        }
        _ => go_to_pane(state, |at, length| direction.from(at, length).next()),
    }
}

pub fn cycle_panes(state: &mut State, direction: Direction) {
    go_to_pane(state, |at, length| direction.around(at, length).next());
}

fn go_to_pane(state: &mut State, choose: impl Fn(usize, usize) -> Option<usize>) {
    let panes = state.panes();
    let at = panes.iter().position(|pane| *pane == state.focus()).unwrap_or(0);
    if let Some(next) = choose(at, panes.len()).filter(|_| state.place().is_some()) {
        state.set_focus(panes[next]);
    }
}

/// After a file's last hunk, it moves on to the next file.
pub fn hunk(state: &mut State, direction: Direction) -> ActionResult {
    let page = state.page().ok_or("there is no diff here")?;
    let heading = shown_diff(state).and_then(|diff| {
        direction.from(page.reader.at, diff.rows.len()).find(|at| diff.rows[*at].kind == RowKind::Heading)
    });
    let file = direction.from(page.list.at, page.entries.len()).find(|at| page.entries[*at].change().is_some());
    match (heading, file) {
        (Some(at), _) => *state.cursor_mut(Pane::Reader) = Cursor { at, top: at },
        (None, Some(at)) => select(state, Pane::List, at),
        (None, None) => return Err("there is no further hunk".into()),
    }
    state.set_focus(Pane::Reader);
    Ok(())
}

pub fn find(state: &mut State, direction: Direction) -> ActionResult {
    let term = state.options.pattern().ok_or_else(|| format!("{} starts a search", state.keys.name(Action::Search)))?;
    let pane = state.focus();
    let at = state.cursor_mut(pane).at;
    let nowhere = format!("\"{}\" is not in this pane", state.options.search);
    let found = match (items(state, pane).map(|(length, _)| length), state.frame_info.viewport(pane)) {
        (Some(length), _) => match shown_diff(state).filter(|_| pane == Pane::Reader) {
            Some(diff) => direction.around(at, length).find(|at| term.is_match(diff.text(&diff.rows[*at]))),
            None => {
                direction.around(at, length).find(|at| title(state, pane, *at).is_some_and(|text| term.is_match(text)))
            }
        },
        (None, frame_info) => {
            let matches = frame_info.map_or(&[][..], |frame_info| &frame_info.matches);
            let length = matches.last().map_or(0, |last| last.max(&at) + 1);
            direction.around(at, length).find(|at| matches.binary_search(at).is_ok())
        }
    };
    let mut found = found.ok_or(nowhere)?;
    if let Some(diff) = shown_diff(state).filter(|_| pane == Pane::Reader) {
        let row = &diff.rows[found];
        let column = term.find(diff.text(row)).map_or(0, |hit| diff.text(row)[..hit.start()].chars().count());
        if state.options.side_by_side && row.stands_beside_another() {
            found = row.counterpart.map_or(found, |other| other as usize);
        }
        let room = state.frame_info.viewport(pane).map_or(0, |frame_info| usize::from(frame_info.area.width)) / 3;
        let shift = if column > room { column.saturating_sub(SHIFT_STEP) } else { 0 };
        if let Some(page) = state.page_mut() {
            page.shift = shift;
        }
    }
    select(state, pane, found);
    Ok(())
}

fn title(state: &State, pane: Pane, at: usize) -> Option<&str> {
    match (pane, state.page(), state.screen) {
        (Pane::Side, ..) => state.contracts.row_at(state.rows(), at).map(|row| row.name.as_str()),
        (Pane::List, Some(page), _) => page.entries.get(at).filter(|entry| entry.is_selectable()).map(Entry::title),
        (Pane::List, None, Screen::Live) => state.live.lanes.get(at).map(|lane| lane.run.facts.name.as_str()),
        (Pane::Reader, None, Screen::History) => state.history.checks.get(at).map(|check| check.name.as_str()),
        _ => None,
    }
}
