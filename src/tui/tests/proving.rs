//! Proofs, lanes and the filter on screen.

use insta::assert_snapshot;

use super::Rig;
use super::world::World;
use crate::review::run::Reuse;
use crate::tui::message::{Effect, Msg, RunJob};
use crate::verdict::proof::{AtBase, LineState, Proof, ProofLine, ScenarioProof, Survivor};

fn proof() -> Proof {
    let line = |line, state| ProofLine {
        path: "src/api.rs".into(),
        line,
        state,
        tests: vec!["rejects".into()],
        scenarios: vec![],
        survivor: (state == LineState::Loose).then(|| Survivor {
            description: "all tests still pass with `>` in place of `>=`".into(),
            before: "if sum >= 100 {".into(),
            after: "if sum > 100 {".into(),
        }),
        why: None,
    };
    let name = "A duplicate is rejected".into();
    Proof {
        complete: true,
        mutants: 5,
        lines: vec![
            line(1, LineState::Held),
            line(2, LineState::Loose),
            line(3, LineState::Unrun),
            line(4, LineState::Unrun),
        ],
        scenarios: vec![ScenarioProof { name, at_base: AtBase::Fails, why: None, new_tests_passing_at_base: vec![] }],
        ..Proof::default()
    }
}

fn proved() -> Rig {
    Rig::new(World { proof: Some(proof().into()), ..World::new() })
}

#[test]
fn the_approval_dialog_says_that_removed_code_is_unchecked() {
    let proof = Proof { with_removed_code: vec!["src/old.rs".into()], ..proof() };
    Rig::new(World { proof: Some(proof.into()), ..World::new() }).press("G a a").shows("▲ removed code is unchecked");
    proved().press("G a a").lacks("removed code");
}

#[test]
fn a_proof_lists_what_the_tests_do_not_hold() {
    assert_snapshot!(proved().sized(120, 24).press("G enter").screen());
}

#[test]
fn the_approval_dialog_warns_of_weak_lines() {
    proved()
        .press("G a a")
        .shows("no test would notice a mistake in 3 changed lines")
        .shows("1 of 4 changed lines held");
}

#[test]
fn a_proof_is_started_once_and_can_be_cancelled() {
    let mut rig = Rig::new(World::new());
    rig.press("G X").shows("press P to prove it").press("P").shows("Ctrl-c cancels").press("P").shows("is running");
    rig.press("ctrl-c");
    assert!(matches!(rig.effects[..], [Effect::Run(RunJob::Prove(_, Reuse::Allowed)), Effect::CancelRun]));
}

#[test]
fn five_lanes_fit_on_a_small_screen_and_a_green_one_shows_its_findings() {
    let mut world = World::new();
    world.lanes = [1, 1, 2, 2, 3].map(|run| world.lane(run, None)).into();
    let mut rig = Rig::new(world).sized(80, 24);
    rig.press("2").shows("▲ 1 finding  退款接口");
    assert_eq!(rig.screen().matches("  attempt ").count(), 5, "{}", rig.screen());
}

#[test]
fn the_filter_finds_a_contract_by_its_test_or_a_file_that_it_allows() {
    for (word, found) in [("rejects", true), ("api.rs", true), ("prod.toml", false)] {
        Rig::new(World::new()).press("/").write(word).shows(if found { "Contracts 3/4" } else { "Contracts 0/4" });
    }
}

#[test]
fn a_passing_test_shows_only_what_it_printed() {
    let mut world = World::new();
    let output = "\nrunning 1 test\ntest rejects ... its own words\nok\n\nsuccesses:\n\n---- rejects stdout ----\nprinted\n\n\
                  successes:\n    rejects\n\ntest result: ok. 1 passed; 0 failed\n";
    world.add_run(super::world::PASSING, vec![super::world::scenario(crate::verdict::Verdict::Pass, output)]);
    let mut rig = Rig::new(world).sized(120, 40);
    rig.press("G enter enter").shows("its own words").shows("printed");
    rig.lacks("running 1 test").lacks("successes").lacks("stdout").lacks("test result");
}

#[test]
fn a_proof_that_is_started_from_the_list_shows_and_leaves_the_focus_there() {
    let mut rig = Rig::new(World::new());
    rig.press("G P").world.proof = Some(proof().into());
    rig.send(Msg::RunEnded(Ok(String::new())));
    rig.reread();
    rig.shows("Of 4 changed lines").shows("X ask for tests").press("k").shows("▌? undecided");
}
