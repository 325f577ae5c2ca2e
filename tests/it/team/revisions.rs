//! `--at REV`, and the history of what has no worktree.

use crate::sandbox::{Jj, LIB, SPEC, Sandbox, assert_holds, items, library, task};

const AT: [&str; 2] = ["--at", "origin/work"];

/// A lead whose own working copy is broken, and a developer who has pushed `work`.
fn team() -> (Sandbox, Sandbox) {
    let lead = Sandbox::new().spec(task().allow("src/**")).git().published();
    let developer = lead.clone_for("developer");
    developer.push_work();
    lead.sh("git fetch -q");
    lead.write(LIB, &library(7));
    (lead, developer)
}

fn at<'a>(args: &[&'a str]) -> Vec<&'a str> {
    [args, &AT].concat()
}

#[test]
fn a_branch_is_judged_without_the_working_copy_or_its_standing() {
    let (lead, developer) = team();
    lead.green(&AT);
    assert_eq!(lead.sh("git status --porcelain"), format!("M {LIB}"));
    assert_eq!(lead.standing(), "new");
    assert_holds(&lead.ok(&["history"]), "--at origin/work");
    developer.write("deploy.txt", "outside\n");
    developer.commit("Stray");
    developer.sh("git push -q");
    lead.sh("git fetch -q && git checkout -q .");
    lead.red(&AT, "deploy.txt");
}

#[test]
fn an_approval_at_a_revision_holds_for_that_code_only() {
    let (lead, _) = team();
    lead.ok(&at(&["approve", SPEC, "--yes"]));
    lead.sh("git checkout -q .");
    lead.refused(&["stamp", SPEC], "src/work.txt");
    lead.sh("git switch -q work");
    assert_eq!(lead.standing(), "approved");
    lead.ok(&at(&["reject", SPEC, "--note", "On second thought"]));
    lead.refused(&at(&["stamp", SPEC, "--new-commit"]), "no approval");
}

#[test]
fn a_run_that_fails_in_the_working_copy_withdraws_the_approval_at_a_revision_too() {
    let (lead, _) = team();
    lead.sh("git checkout -q . && git switch -q work");
    lead.ok(&["approve", SPEC, "--yes"]);
    lead.during_tests("failure='<failure message=\"now\"/>'");
    lead.red(&[], "now");
    lead.refused(&at(&["stamp", SPEC, "--new-commit"]), "did not pass");
}

#[test]
fn a_pushed_branch_is_stamped_on_a_local_branch_of_its_name() {
    let (lead, _) = team();
    lead.ok(&at(&["approve", SPEC, "--yes"]));
    lead.refused(&at(&["stamp", SPEC]), "--new-commit");
    assert_holds(&lead.ok(&at(&["stamp", SPEC, "--new-commit"])), "on your branch work");
    assert_eq!(lead.sh("git rev-parse work~"), lead.sh("git rev-parse origin/work"));
    assert_eq!(lead.sh("git status --porcelain --branch"), format!("## main...origin/main\n M {LIB}"));
    assert_holds(&lead.ok(&["verify-stamps", "main..work"]), "1 stamp");
}

#[test]
fn a_local_branch_is_reworded_with_its_author_and_needs_no_remote() {
    let repo = Sandbox::new().git();
    repo.sh("git switch -qc work && echo > new && git add new && git commit -qm Work --author 'A <a@example.com>'");
    repo.sh("git switch -q main");
    let facts = "git log -1 --format='%an %ad %T %P %s' work";
    let (before, commit) = (repo.sh(facts), repo.sh("git rev-parse work"));
    repo.ok(&["approve", SPEC, "--at", &commit, "--yes"]);
    repo.refused(&["stamp", SPEC, "--at", &commit], "git branch NAME");
    repo.ok(&["stamp", SPEC, "--at", "work"]);
    assert_eq!(repo.sh(facts), before);
    assert_holds(&repo.sh("git log -1 --format=%B work"), "Spec-Passing: true");
}

#[test]
fn a_revision_with_no_change_or_no_commit_is_refused() {
    let (lead, _) = team();
    lead.refused(&["lifecycle", SPEC, "--at", "origin/main"], "--base");
    lead.refused(&["lifecycle", SPEC, "--at", "origin/nothing"], "does not name one commit");
    lead.refused(&["--at", "origin/work", "lifecycle", SPEC], "after the command");
}

#[test]
#[ignore = "needs jj"]
fn one_change_of_a_jj_stack_is_stamped_alone() {
    for layout in [Jj::Alone, Jj::Colocated] {
        let repo = Sandbox::new().spec(task().allow("lower")).jj(layout);
        repo.sh(
            "jj bookmark create main -r @- && echo > lower && jj commit -m Lower && echo > upper && jj commit -m Upper",
        );
        repo.red(&["--at", "@-"], "upper");
        repo.ok(&["approve", SPEC, "--at", "@--", "--yes"]);
        repo.ok(&["stamp", SPEC, "--at", "@--"]);
        let described = |revision| repo.sh(&format!("jj log --no-graph -r '{revision}' -T description"));
        assert_holds(&described("@--"), "Spec-Passing: true");
        assert_eq!(described("@-"), "Upper");
        repo.ok(&["stamp", SPEC, "--at", "@--", "--new-commit"]);
        assert_holds(&described("@--+ ~ @-"), "Spec-Passing: true");
        assert!(repo.has("upper"));
    }
}

#[test]
fn a_worktrees_runs_and_decisions_stay_in_the_history_once_it_is_removed() {
    let repo = Sandbox::new().git();
    repo.sh("git worktree add -q -b task ../task");
    repo.at("../task").ok(&["approve", SPEC, "--yes"]);
    assert_eq!(repo.runs().len(), 1);
    repo.sh("git worktree remove ../task");
    let history = repo.json(&["history", SPEC]);
    assert_eq!(items(&history["runs"]).count(), 1);
    assert_eq!(history["decisions"][0]["kind"], "approval");
    assert_holds(&repo.ok(&["history"]), "task, since removed");
    assert_eq!(repo.standing(), "new");
}
