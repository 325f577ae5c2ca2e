//! Under load and after faults, verdicts still come and no data is lost.

use std::process::{Child, Stdio};

use crate::sandbox::*;

const LEDGER: &str = ".git/specdeck/ledger.sqlite";

/// This prints more than a pipe holds. So it ends only once specdeck reads, which is after it has told the watchdog.
const UNTIL_WATCHED: &str = "yes | head -c 200000";

/// Gives a run that hangs in its tests, and the id of the tests' child process.
fn hanging_run(repo: &Sandbox) -> (Child, String) {
    repo.during_tests(&format!("{UNTIL_WATCHED}; sleep 600 & echo $! > ../pid; wait"));
    let run = repo.spawn(&["lifecycle", SPEC]);
    until("the test has started", || repo.has("../pid") && repo.read("../pid").ends_with('\n'));
    repo.remove("../during.sh");
    (run, repo.read("../pid"))
}

#[test]
fn sixteen_first_runs_at_once_are_all_recorded() {
    let repo = Sandbox::new().git().with("src/new.rs", "");
    let runs: Vec<_> = (0..16).map(|_| repo.spawn(&["lifecycle", SPEC])).collect();
    assert_eq!(runs.into_iter().map(|mut run| run.wait().unwrap().success()).collect::<Vec<_>>(), [true; 16]);
    assert_eq!(repo.runs().iter().filter(|run| run["passing"] == true).count(), 16);
}

#[test]
fn a_killed_run_takes_its_tests_along_and_shows_as_interrupted() {
    let repo = Sandbox::new().git();
    let (mut run, test) = hanging_run(&repo);
    assert_eq!(repo.standing(), "running");
    run.kill().unwrap();
    run.wait().unwrap();
    until("the test is gone", || !is_alive(&test));
    assert_eq!((repo.standing().as_str(), &repo.runs()[0]["state"]), ("new", &"interrupted".into()));
    repo.green(&[]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_run_takes_along_a_grandchild_in_a_session_of_its_own() {
    let repo = Sandbox::new().git();
    repo.during_tests(&format!("{UNTIL_WATCHED}; setsid sh -c 'echo $$ > ../pid; exec sleep 600' & wait"));
    let mut run = repo.spawn(&["lifecycle", SPEC]);
    until("the test has started", || repo.has("../pid") && repo.read("../pid").ends_with('\n'));
    run.kill().unwrap();
    run.wait().unwrap();
    until("the grandchild is gone", || !is_alive(&repo.read("../pid")));
}

#[test]
fn a_terminated_run_takes_its_tests_along() {
    let repo = Sandbox::new().git();
    let (mut run, test) = hanging_run(&repo);
    repo.sh(&format!("kill {}", run.id()));
    assert!(!run.wait().unwrap().success());
    until("the test is gone", || !is_alive(&test));
}

#[test]
fn a_damaged_ledger_is_kept_and_warned_of_and_takes_no_decision() {
    let repo = Sandbox::new().git().with(LEDGER, &"damaged".repeat(1000));
    let done = repo.run(&["lifecycle", SPEC]);
    assert_eq!(done.json()["verification"]["summary"]["passed"], 1);
    assert_holds(&done.stderr, "damaged");
    repo.ok(&["status"]);
    repo.refused(&["approve", SPEC, "--yes"], "damaged");
    repo.refused(&["seal", SPEC, "--yes"], "damaged");
    repo.refused(&["gc"], "damaged");
    assert_eq!(repo.read(LEDGER), "damaged".repeat(1000));
}

#[test]
fn a_damaged_ledger_turns_no_broken_seal_into_a_pass() {
    for damage in ["damaged".repeat(1000), String::new()] {
        let repo = Sandbox::new().spec(task().allow("src/**")).git().sealed().spec(task());
        repo.sh(&format!("rm -f {LEDGER}-*"));
        repo.write(LEDGER, &damage);
        repo.red(&[], "unknown whether the contract is as it was sealed");
        repo.refused(&["guard"], "damaged");
        repo.remove(SPEC);
        repo.refused(&["guard"], "damaged");
        repo.remove(LEDGER);
        repo.spec(task()).green(&[]);
    }
}

#[test]
fn one_damaged_record_stops_decisions_too() {
    let repo = Sandbox::new().git().sealed();
    rusqlite::Connection::open(repo.root.join(LEDGER))
        .unwrap()
        .execute("UPDATE events SET record = replace(record, 'seal', 'seel')", [])
        .unwrap();
    repo.red(&[], "as it was sealed");
    repo.refused(&["approve", SPEC, "--yes"], "damaged");
}

#[test]
fn a_ledger_that_cannot_be_written_costs_no_verdict() {
    // A file in the folder's place stops even root.
    let repo = Sandbox::new().spec(task().allow("src/**")).git().with(".git/specdeck", "").with("stray.txt", "");
    assert_holds(&repo.refused(&["lifecycle", SPEC], "stray.txt").stderr, "cannot be written");
    repo.remove("stray.txt");
    repo.green(&[]);
    repo.refused(&["approve", SPEC, "--yes"], "cannot be written");
}

#[test]
fn a_ledger_from_a_newer_version_is_refused_untouched() {
    let repo = Sandbox::new().git().sealed();
    rusqlite::Connection::open(repo.root.join(LEDGER)).unwrap().pragma_update(None, "user_version", 999).unwrap();
    let before = std::fs::read(repo.root.join(LEDGER)).unwrap();
    repo.refused(&["lifecycle", SPEC], "newer");
    repo.refused(&["status"], "newer");
    assert!(std::fs::read(repo.root.join(LEDGER)).unwrap() == before);
}

#[test]
fn a_held_index_lock_stops_only_the_stamp() {
    let repo = Sandbox::new().git().with("src/new.rs", "").with(".git/index.lock", "");
    repo.ok(&["guard"]);
    repo.ok(&["approve", SPEC, "--yes"]);
    repo.refused(&["stamp", SPEC], "index.lock");
    assert!(repo.has(".git/index.lock"));
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    let repo = Sandbox::new().git();
    for (answer, code) in [(42, 0), (41, 1)] {
        repo.write(LIB, &library(answer));
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = repo.command(BINARY);
        command.args(["lifecycle", SPEC]).stdout(writer.try_clone().unwrap()).stderr(Stdio::from(writer));
        assert_eq!(command.status().unwrap().code(), Some(code));
    }
}

#[test]
fn escape_codes_in_names_and_files_stay_text() {
    let repo = Sandbox::new().spec(Task::named("A\x1b]2;taken\x07").allow("src/**")).git();
    repo.green(&[]);
    repo.write("b\x1b[2J.txt", "\x1b[2J");
    for command in ["verify", "explain", "diff", "contract", "history"] {
        let done = repo.run(&[command, SPEC]);
        assert!(!done.stdout.is_empty() && !(done.stdout + &done.stderr).contains('\x1b'), "{command}");
    }
}
