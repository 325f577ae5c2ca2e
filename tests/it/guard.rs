//! `guard`: all contracts against one change set, as a commit hook and CI run it.

use crate::sandbox::*;

const OTHER: &str = "specs/auth/other.spec";

#[test]
fn a_failure_in_a_nested_folder_is_named_on_stderr_alone() {
    let repo = Sandbox::new().with(OTHER, &Task::named("Other").text()).with(LIB, &library(41)).git();
    assert_eq!(repo.refused(&["guard"], OTHER).stdout, "");
    assert_eq!(repo.runner_starts(), 1, "a test that two contracts bind runs once");
}

#[test]
fn a_broken_contract_fails_with_its_line() {
    let repo = Sandbox::new().with(OTHER, &Task::named("Other").front("inherits: nowhere").text()).git();
    repo.refused(&["guard"], "other.spec:3");
    assert_eq!(repo.status_of(OTHER)["standing"], "broken");
}

#[test]
fn a_mistyped_folder_is_an_error() {
    Sandbox::new().git().refused(&["guard", "--spec-dir", "spces"], "spces");
}

#[test]
fn the_hook_that_agent_spec_installed_still_works() {
    let rules = "spec: project\nname: Rules\n---\n## Constraints\n### Must NOT\n- Do not use `dbg!`\n";
    let repo = Sandbox::new().with("specs/project.spec", rules).git();
    let done = repo.run(&["guard", "--spec-dir", "specs", "--code", "src", "--min-score", "0.6"]);
    assert_eq!(done.code, Some(0), "{done:#?}");
    assert_holds(&done.stderr, "2 spec(s) passed");
}

#[test]
fn each_change_needs_a_contract_that_permits_it() {
    let other = Task::named("Other").allow("b/**").text();
    let repo = Sandbox::new().spec(task().allow("a/**")).with(OTHER, &other).git().with("a/x", "");
    repo.ok(&["guard"]);
    repo.write("c/x", "");
    assert_eq!(repo.refused(&["guard", "--format", "json"], "c/x").json()["unpermitted"][0], "c/x");
}

#[test]
fn with_no_open_task_the_change_is_called_unchecked() {
    let done = Sandbox::new().spec(task().front("tags: [done]")).git().with("x", "").run(&["guard"]);
    assert_eq!(done.code, Some(0));
    assert_holds(&done.stderr, "unchecked: nothing answers for the 1 changed file, because no task is open");
}

#[test]
fn tagging_a_contract_done_in_the_change_itself_is_pointed_out() {
    let repo = Sandbox::new().git().spec(task().front("tags: [done]"));
    assert_holds(&repo.run(&["guard"]).stderr, "read first: the contract is not sealed");
}

#[test]
fn a_waiting_contract_without_tests_is_merely_not_started() {
    let unwritten = Task::named("Other").only("Later", "later").manual().text();
    let done = Sandbox::new().with(OTHER, &unwritten).git().sealed().run(&["guard"]);
    assert_eq!(done.code, Some(0), "{done:#?}");
    assert_holds(&done.stderr, "not started");
}

#[test]
fn deleting_the_tests_of_a_waiting_contract_is_a_regression() {
    let repo = Sandbox::new().cargo().with(OTHER, &Task::named("Other").text()).git();
    repo.with(LIB, "").refused(&["guard"], "It answers");
}

#[test]
fn what_is_staged_is_judged_and_the_disk_is_left_alone() {
    let repo = Sandbox::new().cargo().git().with(LIB, &library(41));
    repo.sh("git add -A");
    repo.write(LIB, &library(42));
    repo.refused(&["guard"], "got-41-instead");
    assert_eq!(repo.read(LIB), library(42));
    repo.sh("git add -A && touch src/new.rs && git add -A");
    repo.write(LIB, &library(41));
    repo.ok(&["guard"]);
}

#[test]
fn a_sealed_contract_guards_a_commit_that_leaves_it_out() {
    let repo = Sandbox::new();
    repo.remove(SPEC);
    let repo = repo.git().spec(task().allow("src/**")).sealed().with("stray.txt", "");
    repo.sh("git add stray.txt");
    repo.refused(&["guard"], "stray.txt");
}

#[test]
fn a_pull_request_is_judged_as_ci_checks_it_out() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git().with("stray.txt", "");
    repo.sh("git switch -q --detach && git branch -qD main");
    repo.commit("Work");
    repo.refused(&["guard"], "--base");
    repo.sh("git update-ref refs/remotes/origin/main HEAD~1");
    repo.refused(&["guard"], "stray.txt");
}

#[test]
fn a_removed_contract_and_a_ban_that_nobody_inherits_are_warned_of() {
    let project = "spec: project\nname: P\n---\n## Boundaries\n### Forbidden\n- db/**\n";
    let repo = Sandbox::new().with("specs/project.spec.md", project).git().with("db/x", "");
    assert_holds(&repo.run(&["guard"]).stderr, "forbids db/x, and no contract in play inherits it");
    repo.remove(SPEC);
    assert_holds(&repo.run(&["guard"]).stderr, "has been removed since base");
}

#[test]
fn a_staged_lifecycle_says_when_it_tested_other_code() {
    let repo = Sandbox::new().git().with(LIB, &library(41));
    repo.sh("git add -A");
    repo.write(LIB, &library(42));
    assert_holds(&repo.green(&["--change-scope", "staged"])["unchecked"].to_string(), "The staged code");
}
