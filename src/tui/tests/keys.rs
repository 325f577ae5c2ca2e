//! What keys and messages do.

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::Rig;
use super::world::{FAILING, PASSING, UNDECIDED, World, scenario, tree};
use crate::ledger::RunId;
use crate::rules::loops::Stall;
use crate::tui::message::{Decision, Effect, Msg, RunJob};
use crate::verdict::Verdict;

fn rig() -> Rig {
    Rig::new(World::new())
}

#[track_caller]
fn decision(rig: &Rig) -> (&str, &Decision) {
    match rig.effects.as_slice() {
        [Effect::Decide(place, decision)] => (place.contract.as_str(), decision),
        other => panic!("{other:?}"),
    }
}

#[test]
fn an_approval_names_the_run_that_was_read() {
    let mut rig = rig();
    rig.press("G a a").write("quite fine").press("enter");
    assert_eq!(decision(&rig), (PASSING, &Decision::Approve { run: RunId::Recorded(4), note: "quite fine".into() }));
}

#[test]
fn a_key_that_is_not_available_says_why() {
    let mut rig = rig();
    rig.press("j a a").shows("cannot approve: 2 checks fail");
    rig.press("p").shows("no ruling overturns a failure");
    rig.press("s").shows("there is no approval");
    rig.press("1 g S").shows("cannot be read");
    assert!(rig.effects.is_empty());
}

#[test]
fn a_stale_run_cannot_be_approved() {
    let mut rig = rig();
    rig.press("G a");
    rig.world.snapshot = tree('d');
    rig.reread();
    rig.press("a").shows("cannot approve: the run is stale; press r to run it").press("enter");
    assert!(rig.effects.is_empty());
}

#[test]
fn a_dialog_that_cannot_be_seen_is_not_confirmed() {
    let mut rig = rig();
    rig.press("G a a");
    assert!(rig.sized(20, 5).press("enter").effects.is_empty());
}

#[test]
fn a_ruling_needs_a_note() {
    let mut rig = rig();
    rig.press("j j enter F enter").shows("needs a note").write("Too wide").press("enter");
    let ruling = Decision::Rule {
        run: RunId::Recorded(3),
        scenario: "Looks right".into(),
        verdict: Verdict::Fail,
        note: "Too wide".into(),
    };
    assert_eq!(decision(&rig), (UNDECIDED, &ruling));
}

#[test]
fn what_is_being_read_stays_until_asked() {
    let mut rig = rig();
    rig.press("j enter enter");
    rig.world.add_run(FAILING, vec![scenario(Verdict::Pass, "")]);
    rig.reread();
    rig.shows("left: 201").shows("press u for the latest run").press("u").lacks("left: 201").shows("attempt 3");
}

#[test]
fn a_page_follows_the_rerun_that_the_user_asked_for() {
    let mut rig = rig();
    rig.press("j enter r");
    rig.world.add_run(FAILING, vec![scenario(Verdict::Pass, "")]);
    rig.reread();
    rig.shows("rejects passed").lacks("for the latest run");
}

#[test]
fn the_selection_stays_on_its_contract_when_the_order_changes() {
    let mut rig = rig();
    rig.press("j");
    rig.world.add_run(FAILING, vec![scenario(Verdict::Pass, "")]);
    rig.reread();
    rig.shows("▌✓ passing   Sign-up");
}

#[test]
fn quick_typing_never_acts_on_the_contract_before() {
    let mut rig = rig();
    rig.press("j");
    rig.is_reading = false;
    rig.press("j S enter");
    assert!(rig.effects.is_empty());
    rig.reread();
    assert_eq!(decision(&rig).0, UNDECIDED);
}

#[test]
fn runs_take_turns_and_cancel_drops_those_that_wait() {
    let mut rig = rig();
    rig.press("j r R");
    rig.send(Msg::Progress("compiling shop".into()));
    rig.shows("compiling shop").press("ctrl-c").send(Msg::RunEnded(Err(crate::base::Error::interrupted())));
    rig.shows("cancelled").press("ctrl-c");
    assert!(matches!(rig.effects[..], [Effect::Run(RunJob::One(..)), Effect::CancelRun, Effect::Quit]));
}

#[test]
fn watching_reruns_only_when_the_snapshot_changes() {
    let mut rig = rig();
    rig.press("w").send(Msg::RunEnded(Ok(String::new())));
    rig.reread();
    assert_eq!(rig.effects.len(), 1);
    rig.world.snapshot = tree('d');
    rig.reread();
    assert!(matches!(rig.effects[..], [Effect::Run(RunJob::Outdated), Effect::Run(RunJob::Outdated)]));
}

#[test]
fn the_bell_rings_once_when_a_lane_comes_to_need_the_human() {
    let mut rig = rig();
    for stall in [None, Some(Stall::NoChange), Some(Stall::NoChange)] {
        rig.world.lanes = vec![rig.world.lane(1, stall)];
        rig.reread();
    }
    assert!(matches!(rig.effects[..], [Effect::Bell]));
}

#[test]
fn the_list_is_filtered_sorted_and_grouped() {
    let mut rig = rig();
    rig.press("/").write("prrec").press("enter").shows("Contracts 1/4").shows("▌? undecided");
    rig.press("esc f")
        .lacks("退款接口")
        .press("f z")
        .shows("specs/money/ ─")
        .press("z t g")
        .shows("▌? undecided Printed");
}

#[test]
fn a_comment_lands_on_the_line_under_the_cursor() {
    let mut rig = rig();
    rig.press("j d enter /").write("NEW").press("enter c").write("why?").press("enter");
    let (_, Decision::Comment(note)) = decision(&rig) else { panic!("no comment") };
    assert!(note.to_string().starts_with("deploy/prod.toml:22: why? (the line read: 名前"), "{note}");
}

#[test]
fn the_editor_opens_at_the_failing_line_or_the_fault() {
    let mut rig = rig();
    rig.press("e j enter e");
    let places = rig.effects.iter().map(|effect| match effect {
        Effect::Edit { file, line } => format!("{}:{line}", file.display()),
        other => panic!("{other:?}"),
    });
    assert_eq!(places.collect::<Vec<_>>(), ["/shop/specs/torn.spec.md:3", "/shop/tests/api.rs:9"]);
}

#[test]
fn a_paste_is_taken_whole_or_refused() {
    let mut rig = rig();
    rig.press("G x").send(Msg::Paste("é".repeat(4001)));
    rig.shows("nothing was pasted").lacks("é").send(Msg::Paste("é".repeat(4000)));
    rig.press("enter");
    assert!(matches!(decision(&rig), (_, Decision::SendBack(note)) if *note == "é".repeat(4000)));
}

#[test]
fn a_marked_run_is_compared_older_first() {
    let mut rig = rig();
    rig.world.add_run(FAILING, vec![scenario(Verdict::Fail, "")]);
    rig.reread();
    rig.press("j 3 space G d").shows("from attempt 1 to attempt 3");
}

#[test]
fn help_is_searched() {
    rig()
        .press("? /")
        .write("stamp")
        .shows("Write the approval")
        .lacks("Move down")
        .press("esc")
        .lacks("Write the approval");
}

#[test]
fn a_click_selects_and_a_second_opens() {
    let mut rig = rig();
    let click = |column, row| {
        Msg::Mouse(MouseEvent {
            kind: MouseEventKind::Down(MouseButton::Left),
            column,
            row,
            modifiers: KeyModifiers::NONE,
        })
    };
    rig.send(click(10, 4));
    rig.shows("▌? undecided").lacks("rule pass").send(click(10, 4));
    rig.shows("rule pass").send(click(106, 0));
    rig.shows("Runs and decisions");
}
