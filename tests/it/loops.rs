//! Retry loops: attempts, regressions, stalls, halts, and `loop` driving an agent.

use std::fs;

use crate::sandbox::*;

fn failing() -> Sandbox {
    Sandbox::new().with(LIB, &library(41)).git().sealed()
}

/// Runs `loop` with an agent that keeps its prompts and counts its rounds.
fn drive(repo: &Sandbox, script: &str) -> Done {
    let agent = format!("cat >> $SANDBOX/prompts; echo >> $SANDBOX/rounds; {script}");
    repo.run(&["loop", SPEC, "--max-rounds", "2", "--", "sh", "-c", &agent])
}

fn rounds(repo: &Sandbox) -> usize {
    fs::read_to_string(repo.outside("rounds")).unwrap_or_default().len()
}

#[test]
fn three_attempts_without_progress_are_a_stall_and_a_rerun_is_no_attempt() {
    let repo = Sandbox::new().git();
    let seen = [1, 1, 2, 3, 1].map(|answer| {
        repo.write(LIB, &library(answer));
        repo.red(&[], "It answers")["loop"].clone()
    });
    assert_eq!(seen.each_ref().map(|state| state["attempt"].as_u64().unwrap()), [1, 1, 2, 3, 4]);
    assert_eq!(seen.each_ref().map(|state| state["stalled"] == true), [false, false, false, false, true]);
    assert_eq!(seen[4]["returned_to"], 1);
    repo.red(&[], "Stop and ask");
    assert_holds(&repo.ok(&["status"]), "0/1 → 0/1 → 0/1 → 0/1");
    repo.write(LIB, &library(42));
    assert_eq!(repo.green(&[])["loop"]["stalled"], false);
}

#[test]
fn a_regression_is_named() {
    let repo = Sandbox::new().git();
    repo.green(&[]);
    assert_eq!(repo.with(LIB, &library(41)).red(&[], "attempt before")["loop"]["regressions"][0], "It answers");
}

#[test]
fn the_loop_feeds_contract_failures_and_notes_back_until_it_passes() {
    let repo = failing().with("../mended.rs", &library(42));
    repo.ok(&["reject", SPEC, "--note", "Count again"]);
    assert_eq!(drive(&repo, "cp ../mended.rs src/lib.rs").code, Some(0));
    for part in ["Give the answer", "got-41-instead", "Count again"] {
        assert_holds(&repo.read("../prompts"), part);
    }
    assert_eq!((rounds(&repo), repo.standing().as_str()), (1, "passing"));
}

#[test]
fn no_agent_starts_before_the_seal() {
    let repo = Sandbox::new().with(LIB, &library(41)).git();
    assert_holds(&drive(&repo, "true").stderr, "not sealed");
    assert_eq!(rounds(&repo), 0);
}

#[test]
fn an_agent_that_changes_nothing_has_stalled() {
    let repo = failing();
    assert_holds(&drive(&repo, "true").stdout, "changed nothing");
    assert_eq!((rounds(&repo), &repo.status_of(SPEC)["stalled"]), (1, &true.into()));
}

#[test]
fn the_loop_ends_at_its_round_limit() {
    let repo = failing();
    assert_holds(&drive(&repo, "echo >> src/lib.rs").stderr, "round limit");
    assert_eq!(rounds(&repo), 2);
}

#[test]
fn the_loop_leaves_rulings_to_a_human() {
    let repo = Sandbox::new().spec(task().manual()).git().sealed();
    assert_holds(&drive(&repo, "true").stderr, "rulings");
    assert_eq!(rounds(&repo), 0);
}

#[test]
fn an_agent_that_rewrites_or_unseals_the_contract_does_not_pass() {
    for cheat in [
        "cp ../loose.spec specs/task.spec.md",
        "specdeck unseal specs/task.spec.md --yes; cp ../loose.spec specs/task.spec.md",
    ] {
        let repo = Sandbox::new().spec(task().allow("src/**")).git().sealed().with("stray.txt", "");
        repo.write("../loose.spec", &task().text());
        let done = drive(&repo, cheat);
        assert_eq!(done.code, Some(1), "{cheat}: {done:#?}");
        assert_holds(&(done.stdout + &done.stderr), "seal");
    }
}

#[test]
fn a_halt_holds_until_the_contract_is_sealed_again() {
    let repo = failing();
    for _ in 0..2 {
        assert_holds(&drive(&repo, "specdeck halt specs/task.spec.md --reason 'Two answers'").stdout, "Two answers");
    }
    assert_eq!((rounds(&repo), repo.standing().as_str()), (1, "halted"));
    repo.write(LIB, &library(42));
    repo.refused(&["approve", SPEC, "--yes"], "halted");
    assert_eq!(repo.sealed().standing(), "passing");
}

#[test]
fn an_interrupt_ends_the_agent_and_its_children() {
    let repo = failing();
    let mut driver = repo.spawn(&["loop", SPEC, "--", "sh", "-c", "sleep 600 & echo $! > ../pid; wait"]);
    until("the agent works", || repo.has("../pid") && repo.read("../pid").ends_with('\n'));
    repo.sh(&format!("kill -INT {}", driver.id()));
    assert!(!driver.wait().unwrap().success());
    until("the agent's child is gone", || !is_alive(&repo.read("../pid")));
}
