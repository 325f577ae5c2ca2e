//! `history` and `diff`: it failed, then it passed; what changed?

use crate::sandbox::*;

fn mended() -> Sandbox {
    let repo = Sandbox::new().git().with(LIB, &library(41));
    repo.red(&[], "It answers");
    let repo = repo.with(LIB, &library(42)).with("src/new.rs", "// brand new\n");
    repo.green(&[]);
    repo
}

#[test]
fn uncommitted_runs_compare_as_verdicts_and_code() {
    let repo = mended();
    let diff = repo.ok(&["diff", "1", "2"]);
    for line in ["fail → pass: It answers", "-    41", "+    42", "+// brand new"] {
        assert_holds(&diff, line);
    }
    assert_eq!(repo.ok(&["diff", SPEC]), diff);
    assert_holds(repo.ok(&["explain", SPEC, "--history"]).split_once("Run History").unwrap().1, "src/new.rs");
}

#[test]
fn a_change_of_the_contract_shows_as_what_it_means() {
    let repo = mended().spec(task().manual());
    repo.red(&[], "Looks right");
    assert_holds(&repo.ok(&["diff", SPEC]), "contract: scenario added");
}

#[test]
fn history_survives_git_clean_and_gc() {
    let repo = mended();
    repo.sh("git clean -qfdx && git gc -q --prune=now");
    assert_holds(&repo.ok(&["diff", SPEC]), "+// brand new");
}

#[test]
fn decisions_stand_on_the_same_time_line() {
    let repo = mended().sealed();
    repo.approve_and_stamp(SPEC);
    let history = repo.ok(&["history", SPEC]);
    let places = ["FAIL", "PASS", "sealed", "approved", "stamped"].map(|word| history.find(word).expect(word));
    assert!(places.is_sorted(), "{history}");
}

#[test]
fn unknown_runs_and_contracts_are_errors() {
    let repo = Sandbox::new().git();
    repo.refused(&["diff", "7", "8"], "no run 7");
    repo.refused(&["diff", SPEC], "fewer than two");
    repo.refused(&["history", "specs/tsak.spec.md"], "tsak");
}

#[test]
fn looking_creates_no_ledger_and_runs_nothing() {
    let repo = Sandbox::new().git();
    assert_eq!((repo.standing().as_str(), repo.runs().len(), repo.runner_starts()), ("new", 0, 0));
    assert!(!repo.has(".git/specdeck"));
}
