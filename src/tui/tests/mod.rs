//! `update` as plain calls, and screens as snapshots. A [`Rig`] plays the runtime's part from a made-up world.

mod keys;
mod offers;
mod proving;
mod random;
mod reading;
mod record;
mod screens;
mod world;

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use unicode_width::UnicodeWidthStr;
use world::World;

use super::message::{Effect, Msg, Query};
use super::setup::{Background, Keymap, Theme, ThemeFile};
use super::state::State;
use super::update::update;
use super::view::view;

struct Rig {
    state: State,
    world: World,
    theme: Theme,
    size: (u16, u16),
    frame: Buffer,
    queries: Vec<Query>,
    /// While false, queries go unanswered.
    is_reading: bool,
    /// The effects that a user would notice.
    effects: Vec<Effect>,
}

impl Rig {
    fn new(world: World) -> Self {
        Self::of_size(world, (120, 32))
    }

    fn of_size(world: World, size: (u16, u16)) -> Self {
        let mut rig = Self {
            state: State::new(Keymap::default(), None),
            world,
            theme: ThemeFile::standard().unwrap().on(Background::Dark),
            size,
            frame: Buffer::default(),
            queries: Vec::new(),
            is_reading: true,
            effects: Vec::new(),
        };
        rig.send(Msg::Clock(world::NOW));
        rig.reread();
        rig
    }

    fn sized(mut self, width: u16, height: u16) -> Self {
        self.size = (width, height);
        self.send(Msg::Resized);
        self
    }

    fn reread(&mut self) {
        self.send(Msg::Overview(Ok(self.world.overview())));
        self.send(Msg::Lanes(self.world.lanes.clone()));
        for query in self.queries.clone() {
            self.send(Msg::Answered(query.clone(), Arc::new(self.world.answer(&query))));
        }
    }

    fn send(&mut self, msg: Msg) {
        self.handle(msg);
        let mut terminal = Terminal::new(TestBackend::new(self.size.0, self.size.1)).unwrap();
        let mut frame_info = None;
        self.frame =
            terminal.draw(|frame| frame_info = Some(view(&self.state, &self.theme, frame))).unwrap().buffer.clone();
        self.handle(Msg::Drawn(frame_info.unwrap()));
    }

    fn handle(&mut self, msg: Msg) {
        for effect in update(&mut self.state, msg) {
            match effect {
                Effect::Subscribe(queries) => {
                    let known = std::mem::replace(&mut self.queries, queries.clone());
                    let is_reading = self.is_reading;
                    for query in queries.into_iter().filter(|query| is_reading && !known.contains(query)) {
                        self.handle(Msg::Answered(query.clone(), Arc::new(self.world.answer(&query))));
                    }
                }
                Effect::Highlight(_) => {}
                Effect::Edit { .. } | Effect::SetUp => {
                    self.effects.push(effect);
                    self.handle(Msg::TerminalLent);
                }
                other => self.effects.push(other),
            }
        }
    }

    /// Keys by name, with a space between them.
    fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.split(' ') {
            let event = key.parse().map_or_else(|_| super::setup::Key::parse(key).unwrap().into(), character);
            self.send(Msg::Key(event));
        }
        self
    }

    fn write(&mut self, text: &str) -> &mut Self {
        for one in text.chars() {
            self.send(Msg::Key(character(one)));
        }
        self
    }

    fn screen(&self) -> String {
        let line = |cells: &[ratatui::buffer::Cell]| {
            let mut line = String::new();
            while let Some(cell) = cells.get(line.width()) {
                line.push_str(cell.symbol());
            }
            line.trim_end().to_owned()
        };
        self.frame.content.chunks(self.size.0.into()).map(line).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    fn shows(&mut self, text: &str) -> &mut Self {
        assert!(self.screen().contains(text), "no {text:?} in:\n{}", self.screen());
        self
    }

    #[track_caller]
    fn lacks(&mut self, text: &str) -> &mut Self {
        assert!(!self.screen().contains(text), "{text:?} in:\n{}", self.screen());
        self
    }
}

fn character(one: char) -> KeyEvent {
    KeyEvent::new(KeyCode::Char(one), if one.is_uppercase() { KeyModifiers::SHIFT } else { KeyModifiers::NONE })
}
