//! Random keys, sizes and messages, from a fixed seed.

use std::cell::Cell;

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use super::Rig;
use super::world::{FAILING, PASSING, World, scenario, tree};
use crate::base::Error;
use crate::tui::message::{Decision, Effect, Msg};
use crate::tui::setup::{BINDINGS, Keymap};
use crate::verdict::Verdict;

#[derive(Debug, Clone)]
enum Event {
    Key(String),
    Resize(u16, u16),
    Message(Msg),
    NewRun(&'static str, Verdict, String),
    Edit(char),
    Empty(bool),
    Reading(bool),
}

fn event() -> impl Strategy<Value = Event> {
    let names = BINDINGS.iter().map(|binding| Keymap::default().name(binding.action).replace("Shift-Tab", "backtab"));
    let keys: Vec<_> = names.chain(["Enter", "Enter", "j", "j", "j", "Backspace", "界"].map(String::from)).collect();
    let kinds = vec![MouseEventKind::Down(MouseButton::Left), MouseEventKind::ScrollDown, MouseEventKind::ScrollUp];
    let mouse = (prop::sample::select(kinds), 0..130_u16, 0..40_u16)
        .prop_map(|(kind, column, row)| Msg::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
    let text = "(\\PC|[\\x00-\\x1f]|\\x1b\\[[0-9;]{0,6}m){0,40}";
    let message = prop_oneof![
        mouse,
        text.prop_map(Msg::Paste),
        text.prop_map(Msg::Progress),
        text.prop_map(|text| Msg::Decided(Err(Error::refused(text)))),
        text.prop_map(|text| Msg::RunEnded(Ok(text))),
        text.prop_map(|text| Msg::Journal(vec![text])),
        text.prop_map(|text| Msg::Overview(Err(Error::input(text)))),
    ];
    let run = (
        prop::sample::select(vec![FAILING, PASSING]),
        prop::sample::select(vec![Verdict::Pass, Verdict::Fail, Verdict::Skip]),
        text,
    );
    prop_oneof![
        30 => prop::sample::select(keys).prop_map(Event::Key),
        3 => prop_oneof![(1..45_u16, 1..14_u16), (30..200_u16, 10..40_u16)].prop_map(|(width, height)| Event::Resize(width, height)),
        6 => message.prop_map(Event::Message),
        2 => run.prop_map(|(path, verdict, output)| Event::NewRun(path, verdict, output)),
        1 => prop::sample::select(vec!['a', 'd']).prop_map(Event::Edit),
        1 => prop::bool::weighted(0.3).prop_map(Event::Empty),
        1 => prop::bool::weighted(0.7).prop_map(Event::Reading),
    ]
}

/// Random keys alone seldom get through Acceptance and its question.
fn events() -> impl Strategy<Value = Vec<Event>> {
    let approval = |row: &'static str| {
        ["Esc", "Esc", "Esc", "1", row, "a", "a", "Enter"].map(|key| Event::Key(key.into())).to_vec()
    };
    let attempt = prop::sample::select(vec!["g", "j", "k", "G"]).prop_map(approval);
    let steps = prop_oneof![20 => event().prop_map(|event| vec![event]), 1 => attempt];
    prop::collection::vec(steps, 40..90).prop_map(|steps| steps.concat())
}

#[test]
fn nothing_panics_no_control_code_is_drawn_and_only_passes_are_approved() {
    let config = ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let approvals = Cell::new(0);
    let played = TestRunner::new(config).run(&events(), |events| {
        let rig = play(events)?;
        for effect in &rig.effects {
            if let Effect::Decide(_, Decision::Approve { run, .. }) = effect {
                prop_assert!(rig.world.runs[run.number().unwrap() as usize - 1].head.is_passing());
                approvals.set(approvals.get() + 1);
            }
        }
        Ok(())
    });
    played.unwrap();
    assert!(approvals.get() >= 10, "{} approvals are too few to show that only passes get one", approvals.get());
}

fn play(events: Vec<Event>) -> Result<Rig, TestCaseError> {
    let mut rig = Rig::new(World::new()).sized(80, 24);
    for event in events {
        let changes_world = matches!(event, Event::NewRun(..) | Event::Edit(_) | Event::Empty(_) | Event::Reading(_));
        match event {
            Event::Key(key) => {
                rig.press(&key);
            }
            Event::Resize(width, height) => rig = rig.sized(width, height),
            Event::Message(msg) => rig.send(msg),
            Event::NewRun(path, verdict, output) => {
                rig.world.add_run(path, vec![scenario(verdict, &output)]);
            }
            Event::Edit(digit) => rig.world.snapshot = tree(digit),
            Event::Empty(is_empty) => rig.world.is_empty = is_empty,
            Event::Reading(is_reading) => rig.is_reading = is_reading,
        }
        if changes_world {
            rig.reread();
        }
        prop_assert!(!rig.frame.content.iter().any(|cell| cell.symbol().contains(char::is_control)));
    }
    Ok(rig)
}
