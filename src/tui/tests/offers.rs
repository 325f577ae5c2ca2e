//! The keys that the footer and the help offer, and the approval that is asked for too early.

use super::Rig;
use super::world::{PASSING, World, scenario, tree};
use crate::ledger::{Activity, RunState};
use crate::tui::message::Msg;
use crate::tui::setup::{Action, StyleName};
use crate::tui::view::offered_actions;
use crate::verdict::Verdict;

#[test]
fn no_offered_key_refuses() {
    let mut tried = 0;
    let rows = ["g", "j", "j j", "G"];
    let places =
        ["", " enter", " enter j", " enter G enter", " a", " a j", " a G", " d", " d enter j j", " 2", " 3", " 3 G"];
    for (keys, snapshot) in rows
        .iter()
        .flat_map(|row| places.map(|place| format!("{row}{place}")))
        .flat_map(|keys| [(keys.clone(), 'a'), (keys, 'd')])
    {
        let open = || {
            // Drawing would take most of the time.
            let mut rig = Rig::of_size(World { snapshot: tree(snapshot), ..World::new() }, (1, 1));
            rig.press(&keys);
            rig
        };
        // A move that has nowhere left to go only says so.
        for action in
            offered_actions(&open().state).into_iter().filter(|it| ![Action::NextHunk, Action::NextFile].contains(it))
        {
            let mut rig = open();
            let key = rig.state.keys.name(action);
            let refusal = rig.press(&key).state.notice.take().filter(|(style, _)| *style == StyleName::Warning);
            assert_eq!(refusal, None, "{key} after {keys}, on snapshot {snapshot}");
            tried += 1;
        }
    }
    assert!(tried > 400, "{tried}");
}

#[test]
fn the_footer_leaves_out_what_a_job_would_refuse() {
    let mut rig = Rig::new(World::new()).sized(180, 30);
    rig.lacks("S seal").lacks("r rerun").press("j").shows("S seal").lacks("P prove");
    rig.press("G").shows("P prove").lacks("C challenge");
}

#[test]
fn the_help_opens_on_what_can_be_done_here() {
    let mut rig = Rig::new(World::new()).sized(80, 24);
    rig.press("j j enter ?").shows("Here and now").shows("Rule that an undecided scenario passes");
    rig.press("esc esc G enter ?").shows("Here and now").lacks("Rule that");
}

/// Acceptance is open on a run that has not ended, and `a` has been pressed.
fn waiting() -> Rig {
    let mut world = World::new();
    world.runs[3].head.state = RunState::Running(Activity::default());
    let mut rig = Rig::new(world);
    rig.press("G a a").shows("opens once the run has passed");
    rig
}

fn end_run(rig: &mut Rig, verdict: Verdict) {
    rig.world.runs.pop();
    rig.world.add_run(PASSING, vec![scenario(verdict, "")]);
    rig.reread();
}

#[test]
fn an_approval_that_is_asked_for_during_the_run_opens_when_it_has_passed() {
    let mut rig = waiting();
    end_run(&mut rig, Verdict::Pass);
    assert!(rig.shows("Approve 退款接口").effects.is_empty());

    let mut rig = waiting();
    end_run(&mut rig, Verdict::Fail);
    rig.lacks("Approve 退款接口").shows("cannot approve");

    let mut rig = waiting();
    end_run(rig.press("j"), Verdict::Pass);
    rig.lacks("Approve 退款接口");
}

#[test]
fn an_approval_turns_to_a_newer_run_only_of_the_same_code() {
    for (snapshot, opens) in [('a', true), ('d', false)] {
        let mut rig = Rig::new(World::new());
        rig.press("G a").world.snapshot = tree(snapshot);
        rig.world.add_run(PASSING, vec![scenario(Verdict::Pass, "")]);
        rig.reread();
        rig.press("a").send(Msg::Resized);
        assert_eq!(rig.screen().contains("Approve 退款接口"), opens, "{}", rig.screen());
    }
}
