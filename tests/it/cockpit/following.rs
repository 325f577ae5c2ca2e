//! An open cockpit follows other processes, worktrees and edits.

use super::{CTRL_C, Cockpit, ENTER};
use crate::sandbox::{BINARY, Jj, LIB, SPEC, Sandbox, is_alive, library, task, until};

const HOLD: &str = "echo $$ > \"$SANDBOX/pid\"; while [ ! -f \"$SANDBOX/go\" ]; do sleep 0.05; done";

fn held_runner(repo: &Sandbox) -> String {
    until("the runner has started", || repo.has("../pid") && repo.read("../pid").ends_with('\n'));
    repo.read("../pid")
}

#[test]
fn the_first_run_of_another_process_shows_while_it_goes() {
    let repo = Sandbox::new().git();
    repo.during_tests(HOLD);
    let cockpit = Cockpit::open(&repo);
    let mut run = repo.spawn(&["lifecycle", SPEC]);
    cockpit.shows("▶ running");
    repo.write("../go", "");
    run.wait().unwrap();
    cockpit.shows("✓ passing").sends("\x07");
}

#[test]
fn a_waived_check_reads_as_waived_while_the_tests_run() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git().with("NOTES.md", "");
    repo.ok(&["waive", SPEC, "--check", "boundaries", "--note", "Agreed", "--yes"]);
    repo.during_tests(HOLD);
    let mut run = repo.spawn(&["lifecycle", SPEC]);
    held_runner(&repo);
    let cockpit = Cockpit::open(&repo);
    cockpit.shows("▶ running");
    until("the check reads as waived", || {
        cockpit.screen().contents().lines().any(|line| line.contains("Boundaries") && line.contains("waived"))
    });
    cockpit.press("2").shows("✓ Boundaries  a person's judgment");
    repo.write("../go", "");
    run.wait().unwrap();
}

#[test]
fn a_killed_run_stops_showing_as_running() {
    let repo = Sandbox::new().git();
    repo.during_tests(HOLD);
    let cockpit = Cockpit::open(&repo);
    let mut run = repo.spawn(&["lifecycle", SPEC]);
    cockpit.press("2").shows("▶ running");
    run.kill().and_then(|()| run.wait()).unwrap();
    repo.write("../go", "");
    cockpit.shows("interrupted");
}

#[test]
fn cancelling_ends_the_tests() {
    let repo = Sandbox::new().git();
    repo.during_tests(HOLD);
    let cockpit = Cockpit::open(&repo);
    cockpit.press("r");
    let runner = held_runner(&repo);
    cockpit.press(CTRL_C).shows("cancelled");
    assert!(!is_alive(&runner));
    assert_eq!(repo.standing(), "new");
}

#[test]
fn a_termination_ends_the_tests_and_restores_the_terminal() {
    let repo = Sandbox::new().git();
    repo.during_tests(HOLD);
    let mut cockpit = Cockpit::open(&repo);
    cockpit.press("r");
    let runner = held_runner(&repo);
    cockpit.signal(&repo, "TERM");
    cockpit.ends();
    assert!(!is_alive(&runner));
}

#[test]
fn a_file_in_a_new_folder_makes_the_run_stale_and_a_new_contract_appears() {
    let repo = Sandbox::new().git();
    repo.green(&[]);
    let cockpit = Cockpit::open(&repo);
    repo.sh("mkdir -p deep/down");
    repo.write("specs/other.spec.md", &task().text().replace("Answer task", "Other task"));
    cockpit.shows("Other task").shows("stale");
    repo.remove("specs/other.spec.md");
    until("the run holds again", || !cockpit.screen().contents().contains("stale"));
    repo.write("deep/down/file", "new\n");
    cockpit.shows("stale");
}

#[test]
fn a_tracked_file_in_an_ignored_folder_is_followed() {
    let repo = Sandbox::new().with("made/file", "one").git().with(".gitignore", "made/\n");
    repo.green(&[]);
    let cockpit = Cockpit::open(&repo);
    for (content, shown) in [("two", "stale"), ("one", "just now"), ("three", "stale")] {
        repo.write("made/file", content);
        cockpit.shows(shown);
    }
}

#[test]
fn watching_reruns_once_for_a_change() {
    let repo = Sandbox::new().with(LIB, &library(41)).git();
    repo.red(&[], "got-41");
    let mut cockpit = Cockpit::open(&repo);
    cockpit.press("w").shows("watching");
    repo.write(LIB, &library(42));
    cockpit.shows("✓ passing").press("q");
    cockpit.ends();
    assert_eq!(repo.runner_starts(), 2);
}

#[test]
fn another_worktrees_work_is_accepted_from_its_lane() {
    let repo = Sandbox::new().with(LIB, &library(41)).git();
    repo.sh("git worktree add -q -b two ../agent-two");
    let (other, cockpit) = (repo.at("../agent-two"), Cockpit::open(&repo));
    other.red(&[], "got-41");
    other.write(LIB, &library(42));
    other.green(&[]);
    cockpit.press("2").shows("agent-two").shows("0/1 → 1/1").shows("fixed: It answers");
    cockpit.press("3").shows("2 attempts to first pass").press("2");
    cockpit.press("a").shows("Answer task in agent-two").press("a\r").shows("Press s to stamp");
    cockpit.press("s").shows("Spec-Tree").press(ENTER).shows("to undo it");
    assert_eq!((repo.standing().as_str(), other.standing().as_str()), ("new", "stamped"));
}

#[test]
fn the_output_of_a_driven_agent_shows_in_its_lane() {
    let repo = Sandbox::new().with(LIB, &library(41)).git().sealed();
    let cockpit = Cockpit::open(&repo);
    let mut agent = repo.spawn(&["loop", SPEC, "--", "sh", "-c", &format!("echo thinking-$((6 * 7)); {HOLD}")]);
    cockpit.press("2").shows("thinking-42");
    repo.write("../go", "");
    agent.wait().unwrap();
    cockpit.shows("stalled");
}

#[test]
fn the_demo_ends_with_a_pass_and_a_stall() {
    let repo = Sandbox::empty();
    let cockpit = Cockpit::start(&repo, &[BINARY, "demo", "shop"], &[]);
    cockpit.shows("scripted").press("2").shows("■ stalled").shows("→ 4/4");
}

#[test]
#[ignore = "needs jj"]
fn an_open_cockpit_adds_no_operation() {
    let repo = Sandbox::new().jj(Jj::Colocated);
    repo.green(&[]);
    let operations = || repo.sh("jj op log --ignore-working-copy --no-graph -T id");
    let (before, cockpit) = (operations(), Cockpit::open(&repo));
    repo.write(LIB, &library(41));
    cockpit.shows("stale");
    assert_eq!(operations(), before);
}

#[test]
#[ignore = "needs pytest"]
fn the_verdicts_of_a_tool_that_runs_all_tests_in_one_start_arrive_one_by_one() {
    let tests = "import os, time\ndef test_first(): assert 41 == 42\n\
                 def test_held():\n    while not os.path.exists('../go'): time.sleep(0.05)\n";
    let own = task().only("Comes first", "test_first").and("Is held", "test_held");
    let repo = Sandbox::empty().with("pytest.ini", "[pytest]").with("test_a.py", tests).spec(own).git();
    let cockpit = Cockpit::open(&repo);
    cockpit.press("r").shows("✗ Comes first").shows("▶ running");
    repo.write("../go", "");
    cockpit.shows("✓ Is held").shows("✗ failing");
}

#[test]
fn old_versions_of_a_file_do_not_pile_up_in_the_temporary_folder() {
    let repo = Sandbox::new().git().with("../tmp/.keep", "");
    repo.green(&[]);
    let cockpit = Cockpit::start(&repo, &[BINARY], &[("TMPDIR", repo.outside("tmp").to_str().unwrap())]);
    for _ in 0..3 {
        cockpit.shows("passing");
        repo.sh("head -c 5000000 /dev/urandom > ../next && mv ../next dev.db");
        cockpit.shows("stale");
        repo.remove("dev.db");
        until("the run holds again", || !cockpit.screen().contents().contains("stale"));
        assert_eq!(repo.try_sh("find ../tmp -size +1000k").stdout, "");
    }
}

#[test]
fn pasted_lines_stay_lines() {
    let repo = Sandbox::new().git();
    repo.green(&[]);
    let cockpit = Cockpit::open(&repo);
    cockpit.shows("passing").press(ENTER).press("c").shows("Esc cancel");
    cockpit.press("\x1b[200~one\rtwo\r\n多谢\r\x1b[201~").shows("one↵two↵多谢").press("\rx\r").shows("Sent back");
    crate::sandbox::assert_holds(&repo.ok(&["contract", SPEC]), "one\n  two\n  多谢");
}

#[test]
#[cfg(target_os = "linux")]
fn a_sandboxed_agent_in_another_worktree_shows_while_it_runs() {
    let repo = Sandbox::new().git().sealed();
    repo.sh("git worktree add -q ../agent-two");
    repo.during_tests(&format!("$UNLOCK; {HOLD}"));
    let cockpit = Cockpit::open(&repo);
    let lifecycle = crate::sandboxed_agent::read_only("../repo/.git", &format!("lifecycle {SPEC} >/dev/null 2>&1"));
    let mut agent = repo.at("../agent-two").command("sh").args(["-c", &lifecycle]).spawn().unwrap();
    cockpit.press("2").shows("agent-two").shows("▶ running");
    repo.write("../go", "");
    assert!(agent.wait().unwrap().success());
    cockpit.shows("from a sandbox").shows("✓ passing").press("a").shows("Answer task in agent-two");
    cockpit.press("a\r").shows("Press s to stamp");
    let runs = repo.at("../agent-two").runs();
    assert_eq!([&runs[0]["sandboxed"], &runs[runs.len() - 1]["sandboxed"]], [true, false]);
}
