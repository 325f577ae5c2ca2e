//! What a person may decide, and when an agent has to hand over to one.

use super::*;
use crate::rules::loops::{LoopEnd, LoopFacts, Stall};
use crate::verdict::{CheckId, Evidence};

const SCENARIO: &str =
    "## Intent\nAdd.\n## Completion Criteria\nScenario: Sum\n  Test: sums\n  When 1 and 2 are added\n  Then it is 3\n";

#[test]
fn neither_a_lint_error_nor_the_text_of_a_template_can_be_sealed() {
    let refusal = |body: &str| seals::check_sealable(&contract(PATH, "", body)).err().map(|error| error.cause);
    assert_eq!(refusal(SCENARIO), None);
    let circular = SCENARIO.replace("  Test:", "  Depends: Sum\n  Test:");
    assert!(refusal(&circular).unwrap().starts_with("cannot seal: a.spec:"));
    let template = include_str!("../../../assets/templates/task.en.md");
    assert!(refusal(template).unwrap().ends_with("is still the template's text"));
}

#[test]
fn a_contract_that_changed_since_its_seal_fails_and_cannot_be_widened() {
    let contract = contract(PATH, "", "## Boundaries\n### Allowed Changes\n- src/**\n");
    for (sealed_text, expected) in [("now", Pass), ("earlier", Fail)] {
        let seal = log(&[seal(sealed_text)]).latest_seal(&PATH.into()).unwrap();
        let tracked = TrackedContract { seal: Some(seal.clone()), ..tracked("") };
        assert_eq!(seals::judge(&tracked, &seal, || Ok(Vec::new())).unwrap().verdict, expected);
        assert_eq!(
            seals::widening(&contract, &tracked.digest, Some(&seal), &["a.md".into()]).is_ok(),
            expected == Pass
        );
    }
}

#[test]
fn a_decision_needs_the_version_that_was_seen() {
    let seen = run(1, &[]);
    assert!(seen::check_version(&seen, &now()).is_ok());
    assert!(seen::check_version(&seen, &version("now", 'b')).is_err());
    assert!(seen::check_version(&seen, &version("edited", 'a')).is_err());
    assert!(seen::check_contract(&now().digest, &tracked("")).is_ok());
    assert!(seen::check_contract(&version("earlier", 'a').digest, &tracked("")).is_err());
}

#[test]
fn a_decided_run_differs_from_the_one_seen_only_by_later_gates_that_pass() {
    use CheckKind::{Boundaries, Scenario, Suite};
    let seen = run(1, &[(Scenario, Pass)]);
    for (checks, expected) in [
        (&[(Scenario, Pass)][..], true),
        (&[(Scenario, Pass), (Suite, Pass)], true),
        (&[(Scenario, Pass), (Suite, Fail)], false),
        (&[(Scenario, Pass), (Boundaries, Pass)], false),
        (&[(Scenario, Fail)], false),
        (&[], false),
    ] {
        assert_eq!(seen::check_results(&seen, &run(2, checks)).is_ok(), expected, "{checks:?}");
    }
    let mut with_finding = seen.clone();
    with_finding.annotations.findings.push(Finding::new(FindingKind::FlakyTest, "new".into(), None));
    assert!(seen::check_results(&seen, &with_finding).is_err());
}

#[test]
fn a_waiver_covers_only_the_failures_that_were_seen() {
    let adding = |name: &str| {
        let mut run = run(1, &[(CheckKind::Dependencies, Fail)]);
        run.checks[0].evidence.push(Evidence::Remark { text: name.into() });
        run
    };
    let id = CheckId::Rule("0".into());
    assert!(seen::check_to_waive(&adding("serde"), &adding("serde"), &id).is_ok());
    assert!(seen::check_to_waive(&adding("serde"), &adding("tokio"), &id).is_err());
}

#[test]
fn a_loop_stalls_when_attempts_do_not_help_or_the_agent_changes_nothing() {
    let stall = |failing: &[usize], kind, events: &[EventKind]| {
        let verdict = if kind == CheckKind::Manual { Skip } else { Fail };
        let runs: Vec<_> = failing.iter().map(|&count| run(1, &vec![(kind, verdict); count])).collect();
        let heads: Vec<_> = runs.iter().map(|run| run.head.clone()).collect();
        loops::stall(&log(events), &heads, &CheckSummary::of_all(&runs[runs.len() - 1].checks))
    };
    let idle = || EventKind::Idle { version: now() };
    assert_eq!(stall(&[2, 2, 3, 3], CheckKind::Scenario, &[]), Some(Stall::NoProgress));
    assert_eq!(stall(&[2, 2, 2], CheckKind::Scenario, &[]), None);
    assert_eq!(stall(&[3, 2, 2, 2], CheckKind::Scenario, &[]), None);
    assert_eq!(stall(&[2, 2, 2, 2], CheckKind::Manual, &[]), None);
    assert_eq!(stall(&[1], CheckKind::Scenario, &[idle()]), Some(Stall::NoChange));
    assert_eq!(stall(&[1], CheckKind::Scenario, &[idle(), rejection('a')]), None);
}

#[test]
fn notes_and_an_old_stall_get_one_round_of_a_new_loop() {
    let (passing, failing) = (run(1, &[(CheckKind::Scenario, Pass)]), run(1, &[(CheckKind::Scenario, Fail)]));
    let new = LoopFacts {
        run: &failing,
        rounds: 0,
        max_rounds: 3,
        is_halted: false,
        is_stalled: false,
        has_new_notes: false,
    };
    for (facts, expected) in [
        (LoopFacts { run: &passing, ..new }, Some(LoopEnd::Passed)),
        (LoopFacts { run: &passing, is_halted: true, ..new }, Some(LoopEnd::Halted)),
        (LoopFacts { run: &passing, has_new_notes: true, ..new }, None),
        (LoopFacts { run: &passing, has_new_notes: true, rounds: 1, ..new }, None),
        (LoopFacts { run: &passing, has_new_notes: true, rounds: 3, ..new }, Some(LoopEnd::Passed)),
        (LoopFacts { is_stalled: true, ..new }, None),
        (LoopFacts { is_stalled: true, rounds: 1, ..new }, Some(LoopEnd::Stalled)),
        (LoopFacts { rounds: 3, ..new }, Some(LoopEnd::OutOfRounds)),
    ] {
        assert_eq!(loops::end(&facts), expected);
    }
}

#[test]
fn the_stop_hook_sends_an_agent_back_to_one_version_only_once() {
    let was_held = |events: &[EventKind]| loops::was_held_at(&log(events), &subject(), &now());
    let held = |code| EventKind::Held { version: version("now", code) };
    assert!(was_held(&[held('a')]));
    assert!(!was_held(&[]) && !was_held(&[held('a'), held('b')]) && !was_held(&[held('a'), rejection('a')]));
}

#[test]
fn nothing_builds_on_a_run_of_other_or_moving_code_or_from_a_sandbox() {
    let good = run(1, &[(CheckKind::Scenario, Pass)]);
    let (mut moved, mut sandboxed) = (good.clone(), good.clone());
    moved.head.facts.moved.push("a.rs".into());
    sandboxed.head.facts.origin = Origin::Sandboxed;
    assert_eq!(
        [&good, &moved, &sandboxed].map(|run| standings::may_resume_from(&run.head, &now())),
        [true, false, false]
    );
    assert!(!standings::may_resume_from(&good.head, &version("now", 'b')));
    assert!(approvals::check_unmoved(good).is_ok() && approvals::check_unmoved(moved).is_err());
}

#[test]
fn a_stamp_shows_that_tests_passed_each_scenario_that_it_lists_no_ruling_for() {
    let contract = contract(PATH, "", SCENARIO);
    let was_tested = |rulings: &[&str], holds| {
        let trailers = Stamp { rulings: rulings.iter().map(|&name| name.into()).collect(), ..Stamp::default() };
        let stamp = seals::Stamped { commit: tree('c'), tree: tree('a'), trailers, recorded: None, holds };
        stamps::was_tested_at_the_stamp(
            &TrackedContract { stamp: Some(Box::new(stamp)), ..tracked("") },
            &contract.scenarios()[0],
        )
    };
    assert_eq!([was_tested(&[], true), was_tested(&["Sum"], true), was_tested(&[], false)], [true, false, false]);
}
