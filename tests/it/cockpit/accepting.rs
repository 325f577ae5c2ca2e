//! From a first run to a stamp, by keyboard.

use super::{Cockpit, ENTER};
use crate::sandbox::{BINARY, Jj, LIB, SPEC, Sandbox, Task, assert_holds, library, task, until};

fn approve(cockpit: &Cockpit) {
    cockpit
        .press("a")
        .shows("Press a to approve")
        .press("a")
        .shows("Approve Answer task")
        .press(ENTER)
        .shows("Press s to stamp");
}

#[test]
fn a_failure_is_read_mended_approved_and_stamped() {
    let repo = Sandbox::new().cargo().with(LIB, &library(41)).git();
    let mut cockpit = Cockpit::open(&repo);
    cockpit
        .press("r")
        .shows("failing")
        .press("\r\r")
        .shows("got-41-instead")
        .shows("fn answers()")
        .shows("the function runs");
    repo.write(LIB, &library(42));
    cockpit.shows("stale").press("r").shows("✓ passing");
    approve(&cockpit);
    cockpit.press("s").shows("M src/lib.rs").shows("Spec-Approved-By: Reviewer").press(ENTER).shows("to undo it");
    assert_holds(&repo.message(), "Spec-Passing: true");
    assert_eq!(repo.standing(), "stamped");
    cockpit.press("q");
    assert_eq!(cockpit.ends(), 0);
}

#[test]
fn code_that_changes_under_the_dialog_is_not_approved() {
    let repo = Sandbox::new().git();
    repo.green(&[]);
    let cockpit = Cockpit::open(&repo);
    cockpit.press("aa").shows("Approve Answer task");
    repo.write("src/later.rs", "// unseen\n");
    cockpit.press(ENTER).shows("not recorded");
    assert_eq!(repo.standing(), "passing");
}

#[test]
fn an_outdated_approval_shows_only_what_changed_since() {
    let repo = Sandbox::new().git().with("src/early.rs", "// seen\n");
    repo.ok(&["approve", SPEC, "--yes"]);
    repo.write("src/later.rs", "// unseen\n");
    let cockpit = Cockpit::open(&repo);
    cockpit.press("s").shows("changed since the approval: src/later.rs");
    cockpit.press("a").shows("Changed since the approval").shows("// unseen");
    assert!(!cockpit.screen().contents().contains("early.rs"));
}

#[test]
fn a_contract_is_edited_sealed_and_its_weakening_shown() {
    let repo = Sandbox::new().spec(task().and("Second", "answers")).git();
    repo.script("../editor", "echo \"$@\" > \"$SANDBOX/edited\"");
    let cockpit = Cockpit::start(&repo, &[BINARY], &[("EDITOR", repo.outside("editor").to_str().unwrap())]);
    cockpit.shows("Answer task").press("e");
    until("the editor has run", || repo.has("../edited") && cockpit.screen().alternate_screen());
    assert_holds(&repo.read("../edited"), &format!("+1 {}", repo.root.join(SPEC).display()));
    cockpit.press("S").shows("Seal Answer task").press(ENTER).shows("§ Answer task");
    repo.write(SPEC, &task().text());
    cockpit.shows("Changed since the seal").shows("scenario removed");
}

#[test]
fn a_ruling_settles_a_manual_scenario() {
    let repo = Sandbox::new().spec(task().manual()).git();
    repo.red(&[], "Looks right");
    let cockpit = Cockpit::open(&repo);
    cockpit.press("\rpSeen on a phone\r").shows("✓ passing").shows("A person's judgment");
    cockpit.press("3").shows("✓¶");
    assert_eq!(repo.standing(), "passing");
}

#[test]
fn a_comment_survives_quitting_and_reaches_the_agent() {
    let repo = Sandbox::new().git().with("src/new.rs", "// one\n// two\n");
    repo.green(&[]);
    let mut first = Cockpit::open(&repo);
    first.press("d").shows("// two").press("\rGcName it\r").shows("↩").press("q");
    first.ends();
    let second = Cockpit::open(&repo);
    second.press("x").shows("src/new.rs:2: Name it").press(ENTER).shows("sent back").press("y").sends("\x1b]52;c;");
    assert_holds(&repo.lifecycle(&[])["notes"].to_string(), "src/new.rs:2: Name it");
}

#[test]
fn a_run_that_judged_no_boundaries_invites_no_approval() {
    let repo =
        Sandbox::new().spec(task().forbid("secret/**")).with("specs/z.spec.md", &Task::named("Other").text()).git();
    repo.write("secret/key", "");
    let cockpit = Cockpit::open(&repo);
    cockpit
        .shows("No contract")
        .press("j")
        .press("R")
        .shows("tests only")
        .press("a")
        .shows("did not judge the boundaries")
        .press("r")
        .shows("forbidden by");
}

#[test]
fn a_finding_opens_the_edit_to_the_test() {
    let repo = Sandbox::new().cargo().with(LIB, &library(41)).git();
    repo.write(LIB, &library(41).replace("== 42", "> 0"));
    repo.green(&[]);
    Cockpit::open(&repo).press("a").shows("Read first").shows("== 42").shows("> 0");
}

#[test]
fn a_pushed_commit_is_offered_a_new_one() {
    let repo = Sandbox::new().git();
    repo.sh("git init -q --bare ../remote && git remote add origin ../remote && git push -q origin main");
    repo.ok(&["approve", SPEC, "--yes"]);
    Cockpit::open(&repo).press("s").shows("is published").shows("empty commit").press(ENTER).shows("to undo it");
    assert_eq!(repo.sh("git rev-parse HEAD~"), repo.sh("git rev-parse origin/main"));
}

#[test]
fn a_hook_gets_the_terminal_and_its_refusal_can_be_read() {
    let repo = Sandbox::new().git().with("src/new.rs", "");
    repo.script(".git/hooks/pre-commit", "echo 'Passphrase?'; read word < /dev/tty; echo \"not $word\"; exit 1");
    repo.ok(&["approve", SPEC, "--yes"]);
    let cockpit = Cockpit::open(&repo);
    cockpit.press("s").shows("Spec-Tree").press(ENTER).shows("Passphrase?").press("sesame\r").shows("not sesame");
    cockpit.shows("Press Enter").press(ENTER).shows("◆ approved");
    assert_eq!(repo.message(), "Start");
}

fn two_attempts(repo: &Sandbox) -> Cockpit {
    repo.write(LIB, &library(41));
    repo.red(&[], "got-41");
    repo.write(LIB, &library(42));
    repo.write("src/new.rs", "// brand new\n");
    repo.green(&[]);
    let cockpit = Cockpit::open(repo);
    cockpit
        .press("3")
        .shows("2 attempts to first pass")
        .press("d")
        .shows("fail → pass")
        .press("G")
        .shows("// brand new");
    cockpit
}

#[test]
fn history_compares_uncommitted_runs_and_opens_an_old_one() {
    two_attempts(&Sandbox::new().git()).press("3j\r").shows("got-41-instead");
}

#[test]
#[ignore = "needs jj"]
fn in_jj_operations_are_compared_and_the_change_is_stamped() {
    let repo = Sandbox::new().jj(Jj::Alone);
    let cockpit = two_attempts(&repo);
    cockpit.press("o").shows("From operation").press("1");
    approve(&cockpit);
    cockpit.press("s").shows("Spec-Change").press(ENTER).shows("jj op restore");
    assert_holds(&repo.sh("jj log --no-graph -r @- -T description"), "Spec-Change: ");
}
