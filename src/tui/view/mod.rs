//! Turns the state into a frame.

mod acceptance;
mod chrome;
mod code;
mod contract_text;
mod contracts;
mod diff;
mod evidence;
mod history;
mod layout;
mod live;
mod overlay;
mod page;
mod pen;
mod sheet;
mod text;

use pen::Pen;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};

use super::message::{Screen, Seen};
use super::setup::{Ink, Theme};
use super::state::{State, Topic};

const SMALLEST: (u16, u16) = (30, 10);

pub fn view(state: &State, theme: &Theme, frame: &mut Frame) -> Seen {
    let (area, term) = (frame.area(), state.lens.pattern());
    let mut pen = Pen { state, theme, buffer: frame.buffer_mut(), seen: Seen::default(), caret: None, term };
    pen.clear(area);
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        pen.seen.is_too_small = true;
        pen.hint(area, &format!("Too small: specdeck needs {}×{}.", SMALLEST.0, SMALLEST.1));
    } else {
        let body = chrome::draw(&mut pen, area);
        draw_body(&mut pen, body);
        overlay::draw(&mut pen, body);
    }
    let Pen { seen, caret, buffer, .. } = pen;
    if !theme.has_colour {
        buffer.set_style(area, Style::new().fg(Color::Reset).bg(Color::Reset));
    }
    caret.into_iter().for_each(|caret| frame.set_cursor_position(caret));
    seen
}

fn draw_body(pen: &mut Pen, area: Rect) {
    let state = pen.state;
    match (&state.board, state.pages.last(), state.screen) {
        (None, ..) => {
            let inside = pen.frame(area, Ink::Border, Vec::new(), Vec::new());
            pen.hint(inside, "Reading the repository…");
        }
        (Some(Err(error)), ..) => {
            let inside =
                pen.frame(area, Ink::Fail, vec![pen.span("The repository cannot be read", Ink::Fail)], Vec::new());
            let mut sheet = pen.sheet(inside);
            sheet.text(error.to_string(), Ink::Plain);
            sheet.gap();
            sheet.text("This screen goes away by itself once that is mended.", Ink::Muted);
            pen.lines(inside, 0, sheet);
        }
        (_, Some(page), _) if page.topic == Topic::Acceptance => acceptance::draw(pen, area, page),
        (_, Some(page), _) => page::draw(pen, area, page),
        (_, None, Screen::Live) => live::draw(pen, area),
        (_, None, _) if state.rows().is_empty() => contracts::draw_welcome(pen, area),
        (_, None, Screen::Contracts) => contracts::draw(pen, area),
        (_, None, Screen::History) => history::draw(pen, area),
    }
}
