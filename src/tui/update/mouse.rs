//! What a click or a turn of the wheel does.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::motion::{items, select, step};
use super::{overlay, perform, reading, show};
use crate::tui::message::{Effect, Pane};
use crate::tui::setup::Action;
use crate::tui::state::State;

const WHEEL_LINES: isize = 3;

pub fn point(state: &mut State, mouse: MouseEvent) -> Option<Effect> {
    let spot = Position::new(mouse.column, mouse.row);
    let wheel = match mouse.kind {
        MouseEventKind::ScrollDown => 1,
        MouseEventKind::ScrollUp => -1,
        MouseEventKind::Down(MouseButton::Left) => 0,
        _ => return None,
    };
    if state.overlay.is_some() {
        overlay::scroll(state, wheel * WHEEL_LINES);
        return None;
    }
    if let Some((_, screen)) = state.frame_info.tabs.iter().find(|(area, _)| wheel == 0 && area.contains(spot)) {
        show(state, *screen);
        return None;
    }
    let (pane, viewport) = state.frame_info.panes.iter().find(|(_, viewport)| viewport.area.contains(spot))?;
    let (pane, under) = (*pane, viewport.items.get(usize::from(spot.y - viewport.area.y)).copied());
    state.contracts.is_chosen = true;
    let wheel = if pane == Pane::Reader { wheel * WHEEL_LINES } else { wheel };
    if reading::point(state, pane, under, wheel) {
        return None;
    }
    if wheel != 0 {
        step(state, pane, wheel);
        return None;
    }
    let under =
        under.filter(|at| items(state, pane).is_some_and(|(length, is_selectable)| *at < length && is_selectable(*at)));
    if state.focus() == pane && under == Some(state.cursor_mut(pane).at) {
        return perform(state, Action::Open);
    }
    if let Some(at) = under {
        select(state, pane, at);
    }
    state.set_focus(pane);
    None
}
