//! Proofs, changes without a contract, the allow-list and what follows a stamp, by keyboard.

use super::{Cockpit, ENTER};
use crate::proving::weakly_tested;
use crate::sandbox::{BINARY, LIB, SPEC, Sandbox, assert_holds, library, task, until};

#[test]
fn a_proof_shows_its_weak_lines_and_one_key_sends_them_back() {
    let repo = weakly_tested("");
    repo.green(&[]);
    let cockpit = Cockpit::open(&repo);
    cockpit.press("a").shows("not proved").press("P").shows("the tests hold").shows("src/lib.rs:3  no test runs it");
    cockpit.shows("fails without this change").press("X").shows("Ask for better tests").press(ENTER).shows("Sent back");
    let summary = repo.red(&[], "sent back")["failure_summary"].to_string();
    assert_holds(&summary, "src/lib.rs:3: No test runs this line");
    assert_holds(&summary, "src/lib.rs:6: The tests are too weak here");
}

#[test]
fn one_key_allows_a_path_seals_again_and_reruns() {
    let text = task().allow("src/**").text().replace('\n', "\r\n");
    let repo = Sandbox::new().with(SPEC, &text).git().sealed().with("NOTES.md", "");
    repo.red(&[], "NOTES.md");
    Cockpit::open(&repo).press("A").shows("+ - NOTES.md").press(ENTER).shows("✓ passing");
    assert_eq!(repo.read(SPEC), text.replace("- src/**\r\n", "- src/**\r\n- NOTES.md\r\n"));
    assert_eq!(repo.status_of(SPEC)["sealed"], true);
    repo.green(&[]);
}

#[test]
fn allowing_a_path_does_not_seal_an_edit_that_nobody_has_read() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git().sealed().with("NOTES.md", "");
    let repo = repo.spec(task().allow("src/**").allow("secrets/**"));
    repo.red(&[], "NOTES.md");
    Cockpit::open(&repo).press("A").shows("the contract has changed since its seal");
}

#[test]
fn a_change_without_a_contract_is_not_approved_while_the_suite_fails() {
    let repo = Sandbox::new();
    repo.remove(SPEC);
    let repo = repo.git().with(LIB, &library(41));
    let cockpit = Cockpit::start(&repo, &[BINARY], &[]);
    cockpit.shows("No contract").press("r").shows("✗ failing").shows("Suite");
    cockpit.press("aa").shows("cannot approve").press("d").shows("41");
    assert_eq!(repo.json(&["status"])["contracts"], serde_json::json!([]));
}

#[test]
fn a_stamp_ends_on_success_and_its_diff_and_amendments_can_be_read() {
    let repo = Sandbox::new().git().with("src/new.rs", "pub fn approved_work() {}\n");
    repo.ok(&["install-hooks"]);
    repo.ok(&["approve", SPEC, "--yes"]);
    Cockpit::open(&repo).press("as").shows("Trailers").press(ENTER).shows("● Stamped: commit");
    repo.write("src/later.rs", "");
    repo.sh("git add -A && git commit -qm Later --no-verify");
    Cockpit::open(&repo).press("d").shows("fn approved_work");
    let repo = repo.spec(task().and("Added later", "later"));
    Cockpit::open(&repo).shows("Amended since its stamp").shows("scenario added: Added later");
}

fn with_agent() -> (Sandbox, Sandbox) {
    let main = Sandbox::new().git();
    main.sh("git worktree add -q -b agent ../agent");
    let agent = main.at("../agent").with("src/new.rs", "// work\n");
    agent.green(&[]);
    (main, agent)
}

#[test]
fn a_lane_goes_when_it_is_dismissed_or_its_work_is_merged() {
    let (main, agent) = with_agent();
    assert_holds(&main.ok(&["status"]), "at work in agent");
    let cockpit = Cockpit::open(&main);
    cockpit.shows("in agent").press("2").shows("Lanes 1").press("D").shows("Nobody is at work");
    agent.green(&[]);
    cockpit.shows("Lanes 1");
    agent.commit("Work");
    main.sh("git merge -q --squash agent && git commit -qm Squashed && echo >> src/new.rs && git commit -qam Later");
    cockpit.shows("Nobody is at work");
}

#[test]
fn a_deleted_or_merely_guarded_contract_has_no_lane() {
    let (main, agent) = with_agent();
    let cockpit = Cockpit::open(&main);
    cockpit.press("2").shows("Lanes 1");
    agent.remove(SPEC);
    main.write("src/other.rs", "");
    main.ok(&["guard"]);
    cockpit.shows("Nobody is at work");
}

#[test]
fn a_note_goes_to_the_worktree_that_halted() {
    let (main, agent) = with_agent();
    agent.ok(&["halt", SPEC, "--reason", "Which answer?"]);
    Cockpit::open(&main).shows("halted").press("xThe usual one").press(ENTER).shows("Sent back with 1 note");
    until("the agent has the note", || agent.ok(&["contract", SPEC]).contains("The usual one"));
    assert!(!main.ok(&["contract", SPEC]).contains("The usual one"));
    assert_holds(&main.ok(&["reject", SPEC, "--note", "Again"]), "where the agent halted");
}

#[test]
fn a_report_of_the_probe_stands_at_its_line_and_is_sent_back_or_called_intended() {
    let repo = crate::probing::mean_in_rust();
    repo.green(&[]);
    let cockpit = Cockpit::open(&repo);
    cockpit.shows("passing").press("dP").shows("≠ demo::mean(&[])    before: 0    now: panic");
    cockpit.press("n").shows("intended").press("D").shows("as long as this behaviour stays").press(ENTER);
    until("the report is intended", || repo.findings().is_empty());
    repo.write(LIB, &repo.read(LIB).replace("/ prices.len()", "/ (prices.len() - 1 + 1)"));
    repo.green(&[]);
    repo.ok(&["probe", SPEC]);
    let cockpit = Cockpit::open(&repo);
    cockpit.shows("passing").press("d").shows("≠ demo::mean(&[])").press("nX").shows("Send this report").press(ENTER);
    cockpit.shows("Sent back");
    assert_holds(&repo.red(&[], "sent back")["failure_summary"].to_string(), "demo::mean(&[])), \\\"0\\\");");
}
