//! What the rules make of a gate's findings.

use super::*;
use crate::base::RepoPath;
use crate::rules::boundaries::Claims;
use crate::rules::flakiness::Rerun;
use crate::rules::guard::GuardFacts;
use crate::rules::roles::{Exemptions, InPlayReason};
use crate::settings::Settings;
use crate::verdict::suite::{SuiteRun, SuiteTest};
use crate::verdict::{PathFinding, TestId, TestResult};

const BOUNDARIES: &str = "## Boundaries\n### Allowed Changes\n- src/**\n### Forbidden\n- docs/**\n";

fn suite_with(verdict: Verdict) -> SuiteRun {
    let result = TestResult {
        id: "a::t".into(),
        name: "t".into(),
        verdict,
        message: String::new(),
        failed_at: None,
        output: String::new(),
        duration_ms: 0,
        source: None,
    };
    SuiteRun { tests: vec![SuiteTest { id: TestId::of(&result), result, is_flaky: false }], ..SuiteRun::default() }
}

#[test]
fn a_failed_test_is_cleared_only_by_passing_alone_and_then_among_the_others() {
    // The results of the reruns in their order, then what is made of them.
    for (first, reruns, is_flaky, depends_on_others) in [
        (Pass, &[][..], false, false),
        (Fail, &[Fail], false, false),
        (Fail, &[Skip], false, false),
        (Fail, &[Pass, Pass], true, false),
        (Fail, &[Pass, Fail], false, true),
    ] {
        let (suite, mut asked) = (suite_with(first), 0);
        let ids = [suite.tests[0].id.clone()].into();
        let found = flakiness::sort_out(&suite, |rerun| {
            assert_eq!(rerun, [Rerun::Alone(&ids), Rerun::AsAtFirst][asked]);
            asked += 1;
            Ok(suite_with(reruns[asked - 1]))
        })
        .unwrap();
        assert_eq!((asked, found.flaky == ids, found.depends_on_others), (reruns.len(), is_flaky, depends_on_others));
    }
}

#[test]
fn a_manifest_that_cannot_be_read_is_no_pass_and_hides_no_new_dependency() {
    let path = RepoPath::from("Cargo.toml");
    let (none, new, unreadable) = (Ok(Vec::new()), Ok(vec!["serde".to_owned()]), Err("no TOML".to_owned()));
    for (outcomes, verdict, has_unlisted_failures) in [
        (&[][..], Pass, false),
        (&[&none], Pass, false),
        (&[&none, &new], Fail, false),
        (&[&unreadable], Uncertain, true),
        (&[&unreadable, &new], Fail, true),
    ] {
        let manifests: Vec<_> = outcomes.iter().map(|&outcome| (&path, outcome.clone())).collect();
        let check = dependencies::judge("No new dependencies", &manifests);
        assert_eq!((check.verdict, check.has_unlisted_failures), (verdict, has_unlisted_failures), "{outcomes:?}");
        assert_eq!(dependencies::may_add_any(&manifests), verdict != Pass);
    }
}

#[test]
fn a_required_check_that_rewrites_files_does_not_pass() {
    let path = RepoPath::from("src/a.rs");
    for (found, rewritten, expected) in [(Pass, &[][..], Pass), (Pass, &[&path], Uncertain), (Fail, &[&path], Fail)] {
        let check = policy::count_rewritten_files(Check::new(CheckKind::Required, "fmt", found, "why"), rewritten);
        assert_eq!((check.verdict, check.reason.contains("src/a.rs")), (expected, !rewritten.is_empty()));
    }
}

#[test]
fn a_path_outside_the_boundaries_passes_only_as_a_chore_or_as_the_work_of_another() {
    let with = |path, body| TrackedContract { contract: Arc::new(contract(path, "", body)), ..tracked("") };
    let own = with(PATH, BOUNDARIES);
    let other = with("b.spec", "## Boundaries\n### Allowed Changes\n- lib/**\n- docs/**\n");
    let settings = Settings::parse("chores = ['*.md']").unwrap();
    let exemptions = Exemptions::new(&settings, &settings);
    let mut claims = Claims::new(vec![&own, &other], &exemptions);
    let mut finding = |tracked, path: &str| claims.finding(tracked, &path.into());
    assert_eq!(finding(&own, "lib/a.rs"), PathFinding::ClaimedBy { contract: "b.spec".into() });
    assert_eq!(["NOTES.md", "docs/a.md", "bin/a.rs"].map(|path| finding(&own, path).verdict()), [Pass, Fail, Fail]);
    // An agent could have written the other contract, which is not sealed.
    let sealed = TrackedContract { seal: log(&[seal("now")]).latest_seal(&PATH.into()), ..own.clone() };
    assert_eq!(finding(&sealed, "lib/a.rs"), PathFinding::Outside);
}

#[test]
fn guard_passes_only_if_all_holds_and_somebody_answers_for_each_path() {
    let runs = |kind, verdict| [run(1, &[(kind, verdict)])];
    let passing = runs(CheckKind::Scenario, Pass);
    let failing = runs(CheckKind::Scenario, Fail);
    let manual = runs(CheckKind::Manual, Skip);
    let (nobody, uncertain) = (PathAnswer::Nobody("why".into()), [Check::new(CheckKind::Suite, "", Uncertain, "why")]);
    let good = GuardFacts {
        has_broken_contract: false,
        answers: &[&PathAnswer::Chore],
        runs: &passing,
        unclaimed: &[],
        is_commit: false,
    };
    assert!(guard::passes(&good));
    assert!(guard::passes(&GuardFacts { runs: &manual, is_commit: true, ..good }));
    assert!(!guard::passes(&GuardFacts { runs: &manual, ..good }));
    assert!(!guard::passes(&GuardFacts { runs: &failing, is_commit: true, ..good }));
    assert!(!guard::passes(&GuardFacts { has_broken_contract: true, ..good }));
    assert!(!guard::passes(&GuardFacts { answers: &[&nobody], ..good }));
    assert!(!guard::passes(&GuardFacts { unclaimed: &uncertain, ..good }));
}

#[test]
fn a_waiting_contract_answers_only_for_a_change_that_it_would_pass() {
    let contract = contract(PATH, "", BOUNDARIES);
    let fault = |verdict: Option<Verdict>, path: &str| {
        let run = verdict.map(|verdict| run(1, &[(CheckKind::Scenario, verdict)]));
        guard::fault_of_waiting(&contract, run.as_ref(), &[path.into()], true, false)
    };
    assert_eq!(fault(Some(Pass), "src/a.rs"), None);
    assert_eq!(fault(None, "src/a.rs").unwrap(), "it was not run");
    assert_eq!(fault(Some(Fail), "src/a.rs").unwrap(), "it does not pass");
    assert_eq!(fault(Some(Pass), "docs/a.md").unwrap(), "it forbids docs/a.md");
}

#[test]
fn a_chore_concerns_a_contract_that_forbids_it_or_was_taken_up_and_claims_it() {
    let contract = contract(PATH, "", BOUNDARIES);
    for (reason, path, expected) in [
        (InPlayReason::Sealed, "docs/a.md", true),
        (InPlayReason::Named, "src/a.md", true),
        (InPlayReason::Sealed, "src/a.md", false),
        (InPlayReason::Named, "README.md", false),
    ] {
        assert_eq!(guard::concerns(&contract, reason, &path.into(), false), expected, "{reason:?} {path}");
    }
}

#[test]
fn the_slower_gates_wait_for_the_bound_tests_and_not_for_a_manual_scenario() {
    for (kind, verdict, expected) in [
        (CheckKind::Scenario, PendingReview, true),
        (CheckKind::Scenario, Fail, false),
        (CheckKind::Scenario, Skip, false),
        (CheckKind::Manual, Skip, true),
    ] {
        assert_eq!(
            verdicts::bound_tests_hold(&run(1, &[(kind, verdict)]), &log(&[])),
            expected,
            "{kind:?} {verdict:?}"
        );
    }
}
