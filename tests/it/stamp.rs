//! `stamp` in git: the approval goes on the commit that holds exactly the approved code.

use crate::decisions::RULE_PASS;
use crate::sandbox::*;

fn approved() -> Sandbox {
    let repo = Sandbox::new().git().with("src/new.rs", "// new\n");
    repo.ok(&["approve", SPEC, "--yes"]);
    repo
}

fn state(repo: &Sandbox) -> String {
    repo.sh("git rev-parse HEAD; git status --porcelain; cat src/new.rs")
}

#[test]
fn uncommitted_work_is_committed_with_its_trailers() {
    let repo = approved();
    let printed = repo.ok(&["stamp", SPEC, "-m", "Add the answer"]);
    assert_holds(&printed, "A src/new.rs");
    assert_holds(&printed, "to undo it: git reset --soft");
    let (trailers, tree) = (repo.sh("git log -1 '--format=%(trailers:only)'"), repo.sh("git rev-parse HEAD^{tree}"));
    for line in ["Spec-Name: Answer task", "Spec-Passing: true", &format!("Spec-Tree: {tree}"), "By: Reviewer <"] {
        assert_holds(&trailers, line);
    }
    assert!(repo.message().starts_with("Add the answer\n"));
    assert_eq!((repo.sh("git status --porcelain").as_str(), repo.standing().as_str()), ("", "stamped"));
}

#[test]
fn committed_work_is_reworded_and_other_trailers_are_kept() {
    let repo = approved();
    repo.commit("Work\n\nTicket: 7");
    repo.ok(&["stamp", SPEC]);
    repo.approve_and_stamp(SPEC);
    assert_eq!(repo.sh("git rev-list --count HEAD"), "2");
    assert_holds(&repo.message(), "Ticket: 7\nSpec-Name");
    assert_eq!(repo.message().matches("Spec-Name:").count(), 1);
}

#[test]
fn a_pushed_commit_is_not_rewritten() {
    let repo = approved();
    repo.commit("Work");
    repo.sh("git init -q --bare ../remote && git remote add origin ../remote && git push -q origin main");
    let head = repo.sh("git rev-parse HEAD");
    repo.refused(&["stamp", SPEC], "--new-commit");
    repo.ok(&["stamp", SPEC, "--new-commit"]);
    assert_eq!(repo.sh("git rev-parse HEAD^"), head);
    repo.ok(&["verify-stamps"]);
}

#[test]
fn a_snapshot_with_two_tasks_needs_both_approvals_and_carries_both_stamps() {
    let repo = Sandbox::new().spec(task().allow("a/**")).git().with("a/x", "").with("b/x", "");
    repo.write("specs/b.spec", &Task::named("Beta").allow("b/**").text());
    repo.write(SPEC, &format!("{}\n", repo.read(SPEC)));
    repo.ok(&["approve", SPEC, "--yes"]);
    repo.refused(&["stamp", SPEC], "specs/b.spec");
    repo.approve_and_stamp("specs/b.spec");
    assert_eq!(repo.message().matches("Spec-Name:").count(), 2);
    assert_eq!(repo.standing(), "stamped");
}

#[test]
fn a_stamped_ruling_lets_guard_pass_in_a_fresh_clone() {
    let repo = Sandbox::new().spec(task().manual()).git().with("src/new.rs", "");
    repo.ok(&RULE_PASS);
    repo.approve_and_stamp(SPEC);
    assert_holds(&repo.message(), "Spec-Ruling: Looks right");
    repo.sh("git clone -q . ../clone");
    repo.at("../clone").ok(&["guard"]);
    assert_eq!(repo.at("../clone").standing(), "stamped");
}

#[test]
fn a_hook_that_refuses_leaves_everything_as_it_was() {
    let repo = approved();
    repo.script(".git/hooks/pre-commit", "echo hook-says-no >&2; exit 1");
    let before = state(&repo);
    repo.refused(&["stamp", SPEC], "hook-says-no");
    assert_eq!((state(&repo), repo.standing().as_str()), (before, "approved"));
}

#[test]
fn a_commit_that_a_hook_altered_is_taken_back() {
    for (hook, body) in [
        ("pre-commit", "git rm -q --cached src/new.rs"),
        ("commit-msg", "echo Shorter > \"$1\""),
        ("post-commit", "rm \"$0\"; git rm -q --cached src/new.rs; git commit -q --amend --allow-empty --no-edit"),
    ] {
        let repo = approved();
        repo.script(&format!(".git/hooks/{hook}"), body);
        let before = state(&repo);
        repo.refused(&["stamp", SPEC], "taken back");
        assert_eq!(state(&repo), before, "{hook}");
    }
}

#[test]
fn a_hook_may_add_a_trailer_and_may_be_guard() {
    let repo = approved();
    repo.ok(&["install-hooks"]);
    repo.script(".git/hooks/commit-msg", "echo 'Change-Id: I1' >> \"$1\"");
    repo.ok(&["stamp", SPEC]);
    assert_holds(&repo.message(), "Change-Id: I1");
    assert_eq!(repo.standing(), "stamped");
}

#[test]
fn signing_is_honoured() {
    let repo = approved();
    repo.sh("git config commit.gpgSign true && git config gpg.program false");
    repo.refused(&["stamp", SPEC], "sign");
    assert_eq!(repo.message(), "Start");
}

#[test]
fn a_stamped_contract_whose_test_breaks_is_failing() {
    let repo = approved();
    repo.ok(&["stamp", SPEC]);
    repo.write(LIB, &library(41));
    repo.refused(&["guard"], "got-41-instead");
    assert_eq!(repo.standing(), "failing");
}

#[test]
fn a_stamp_for_an_ignored_contract_comes_with_a_warning() {
    let repo = Sandbox::new().with(".gitignore", "specs/\n").git();
    repo.ok(&["approve", SPEC, "--yes"]);
    let done = repo.run(&["stamp", SPEC]);
    assert_holds(&(done.stdout + &done.stderr), "nobody else can verify");
}
