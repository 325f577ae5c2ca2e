//! Reviewing a colleague's branch and sharing the decision, by keyboard.

use super::{Cockpit, ENTER};
use crate::sandbox::{BINARY, LIB, SPEC, Sandbox, assert_holds, library};

#[test]
fn a_change_without_a_contract_is_approved_and_stamped_with_four_keys_and_a_sentence() {
    let repo = Sandbox::new();
    repo.remove(SPEC);
    let repo = repo.git().with("src/fix.rs", "");
    let cockpit = Cockpit::start(&repo, &[BINARY], &[]);
    cockpit.shows("No contract").press("aa").shows("Approve this change").press("Fix the total").press(ENTER);
    cockpit.shows("commit 1 changed file").press(ENTER).shows("stamped ");
    assert!(repo.message().starts_with("Fix the total\n"));
}

#[test]
fn branches_are_run_approved_and_tried_together_from_the_list() {
    let repo =
        Sandbox::empty().with("specdeck.toml", "[checks.few]\ncommand = ['sh', '-c', 'test ! -e a -o ! -e b']\n");
    let repo = repo.git();
    for name in ["a", "b"] {
        repo.sh(&format!("git switch -qc {name} main && touch {name} && git add -A && git commit -qm 'Add {name}' && git switch -q main"));
    }
    let cockpit = Cockpit::start(&repo, &[BINARY], &[]);
    cockpit.shows("2 for you").press("\x12").shows("passing   Add a").shows("passing   Add b");
    cockpit.press("a").shows("Press a to approve").press("a").press("Wanted").press(ENTER).shows("Press Y to share");
    repo.ok(&["approve", "--at", "b", "--note", "Wanted too", "--yes"]);
    cockpit.press("1").shows("approved  Add b").press("M").shows("do not pass together");
    assert_eq!(repo.sh("git status --porcelain --branch"), "## main");
}

#[test]
fn a_revision_is_run_and_sent_back_and_the_note_is_shared_by_a_key() {
    let repo = Sandbox::new().git();
    repo.sh("git switch -qc work && echo > src/new.rs && git add -A && git commit -qm Work && git switch -q main");
    repo.sh("git clone -q --bare . ../origin && git remote add origin ../origin && git clone -q ../origin ../other");
    repo.write(LIB, &library(7));
    let cockpit = Cockpit::start(&repo, &[BINARY, "--at", "work"], &[]);
    cockpit.shows("at work").press("r").shows("passing").press("e").shows("not in your working copy");
    cockpit.press("x").press("Name it").press(ENTER).shows("only after a sync").shows("1 not shared (Y)");
    cockpit.press("Y").shows("received 0 decisions, sent 1");
    let other = repo.at("../other");
    other.ok(&["sync"]);
    assert_holds(&other.ok(&["history", SPEC]), "Name it");
    assert_eq!(repo.read(LIB), library(7));
}

#[test]
fn someone_who_works_alone_is_not_asked_to_share_or_to_start_the_projects_rules() {
    let rules = "spec: project\nname: \"House rules\"\n---\n## Intent\nKeep it plain.\n";
    let repo = Sandbox::new().with("specs/project.spec.md", rules).git().published().sealed();
    let cockpit = Cockpit::open(&repo);
    let screen = cockpit.shows("≡ rules     House rules").screen().contents();
    assert!(!screen.contains("not shared"), "{screen}");
    assert_holds(&repo.ok(&["status"]), "≡ rules");
    repo.ok(&["sync"]);
    repo.ok(&["unseal", SPEC, "--yes"]);
    cockpit.shows("1 not shared (Y)");
}
