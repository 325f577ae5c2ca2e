//! Turns the state into a frame.

mod acceptance;
mod chrome;
mod code;
mod colour_codes;
mod context;
mod contract_text;
mod contracts;
mod diff;
mod diff_proof;
mod diff_rows;
mod evidence;
mod history;
mod layout;
mod live;
mod overlay;
mod page;
mod plans;
mod proof;
mod reading;
mod record;
mod text;
mod text_layout;
mod verdicts;

#[cfg(test)]
pub use chrome::useful_actions as offered_actions;
use context::RenderContext;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};

use super::message::{FrameInfo, Screen};
use super::setup::{StyleName, Theme};
use super::state::{PageKind, State};

const SMALLEST: (u16, u16) = (30, 10);

pub fn view(state: &State, theme: &Theme, frame: &mut Frame) -> FrameInfo {
    let (area, term) = (frame.area(), state.options.pattern());
    let mut cx =
        RenderContext { state, theme, buffer: frame.buffer_mut(), frame_info: FrameInfo::default(), caret: None, term };
    cx.clear(area);
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        cx.frame_info.is_too_small = true;
        cx.hint(area, &format!("Too small: specdeck needs {}×{}.", SMALLEST.0, SMALLEST.1));
    } else {
        let body = chrome::draw(&mut cx, area);
        draw_body(&mut cx, body);
        overlay::draw(&mut cx, body);
    }
    let RenderContext { frame_info, caret, buffer, .. } = cx;
    if !theme.has_colour {
        buffer.set_style(area, Style::new().fg(Color::Reset).bg(Color::Reset));
    }
    if let Some(caret) = caret {
        frame.set_cursor_position(caret);
    }
    frame_info
}

fn draw_body(cx: &mut RenderContext, area: Rect) {
    let state = cx.state;
    match (&state.overview, state.pages.last(), state.screen) {
        (None, ..) => {
            let inside = cx.frame(area, StyleName::Border, Vec::new(), Vec::new());
            cx.hint(inside, "Reading the repository…");
        }
        (Some(Err(error)), ..) => {
            let inside = cx.frame(
                area,
                StyleName::Fail,
                vec![cx.span("The repository cannot be read", StyleName::Fail)],
                Vec::new(),
            );
            let mut text_layout = cx.text_layout(inside);
            text_layout.text(error.to_string(), StyleName::Plain);
            text_layout.gap();
            text_layout.text("This screen goes away by itself once that is fixed.", StyleName::Muted);
            cx.lines(inside, 0, text_layout);
        }
        (_, Some(page), _) if page.kind == PageKind::Acceptance => acceptance::draw(cx, area, page),
        (_, Some(page), _) if page.kind.is_reading_list() => reading::draw(cx, area, page),
        (_, Some(page), _) => page::draw(cx, area, page),
        (_, None, Screen::Live) => live::draw(cx, area),
        (_, None, Screen::Record) => record::draw(cx, area),
        (_, None, _) if state.rows().is_empty() => contracts::draw_welcome(cx, area),
        (_, None, Screen::Contracts) => contracts::draw(cx, area),
        (_, None, Screen::History) => history::draw(cx, area),
    }
}
