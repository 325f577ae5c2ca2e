//! One verdict, whichever command asks, in the shapes that scripts expect.

use crate::sandbox::*;

#[test]
fn a_retry_loop_moves_the_standing_and_is_recorded() {
    let repo = Sandbox::new().cargo().with(LIB, &library(41)).git();
    assert_eq!(repo.standing(), "new");
    repo.red(&[], "got-41-instead");
    assert_eq!(repo.standing(), "failing");
    repo.write(LIB, &library(42));
    assert!(repo.is_stale());
    repo.green(&[]);
    assert_eq!((repo.standing().as_str(), repo.is_stale()), ("passing", false));
    assert_eq!(repo.runs().iter().map(|run| run["passing"] == true).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn a_run_leaves_files_index_stash_and_branches_alone() {
    let repo = Sandbox::new().git().with("staged.txt", "a");
    repo.sh("git add staged.txt && echo b > untracked.txt");
    let state = || repo.sh("git status --porcelain; git stash list; git branch -av; git ls-files --stage");
    let before = state();
    repo.green(&[]);
    assert_eq!(state(), before);
}

#[test]
fn scripts_find_what_they_grep_for() {
    let printed = Sandbox::new().cargo().git().ok(&["lifecycle", SPEC, "--code", "."]);
    assert_holds(&printed, "\"passed\": true");
    assert!(printed.split_once("\"failed\": ").unwrap().1.starts_with('0'));
    assert_holds(&printed, "1 passed; 0 failed");
}

#[test]
fn every_command_gives_the_same_verdict() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git().with("stray.txt", "");
    repo.red(&[], "stray.txt");
    repo.refused(&["verify", SPEC], "stray.txt");
    repo.refused(&["guard"], "stray.txt");
    assert_holds(&repo.ok(&["stamp", SPEC, "--dry-run"]), "Spec-Passing: false");
    assert_holds(&repo.ok(&["explain", SPEC, "--format", "md"]), "stray.txt");
    assert_eq!(repo.json(&["matrix", SPEC])["rows"][1]["verdict"], "fail");
}

#[test]
fn code_that_is_moved_in_with_an_old_time_is_built() {
    let repo = Sandbox::new().cargo().git().with("../old/lib.rs", &library(40)).with("../lib.rs", &library(41));
    repo.sh("touch -t 202001010000 ../lib.rs ../old/lib.rs ../old");
    repo.green(&[]);
    repo.sh("mv ../lib.rs src/lib.rs");
    repo.red(&[], "got-41-instead");
    repo.sh("rm -r src && mv ../old src");
    repo.red(&[], "got-40-instead");
}

#[test]
fn another_worktrees_build_in_a_shared_folder_is_not_used() {
    let repo = Sandbox::new().cargo().with(".cargo/config.toml", "build.target-dir = \"../shared\"\n").git();
    repo.sh("git worktree add -q -b two ../two");
    let other = repo.at("../two").with(LIB, &library(41));
    repo.green(&[]);
    other.red(&[], "got-41-instead");
    repo.green(&[]);
}

#[test]
fn a_missing_test_is_a_skip_and_no_pass() {
    let report = Sandbox::new().spec(task().and("Unwritten", "nowhere")).git().red(&[], "Unwritten");
    assert_eq!(report["verification"]["summary"]["skipped"], 1);
}

#[test]
fn a_contract_without_scenarios_stops_at_lint() {
    let repo = Sandbox::new().with(SPEC, "spec: task\nname: Empty\n---\n## Intent\nNothing.\n").git();
    assert_eq!(repo.refused(&["lifecycle", SPEC], "scenario").json()["stage"], "lint");
    repo.refused(&["verify", SPEC], "scenario");
    assert_eq!(repo.runner_starts(), 0);
}

#[test]
fn pending_review_lets_the_agent_stop_and_is_not_passing() {
    let repo = Sandbox::new().spec(task().only("Reviewed", "answers\n  Review: human")).git();
    assert_eq!(repo.green(&[])["verification"]["results"][0]["verdict"], "pendingreview");
    repo.red(&["--review-mode", "strict"], "Reviewed");
    assert_eq!(repo.standing(), "undecided");
    assert_holds(&repo.ok(&["stamp", SPEC, "--dry-run"]), "Spec-Passing: false");
    repo.refused(&["approve", SPEC, "--yes"], "Reviewed");
}

#[test]
fn depends_is_followed_along_a_whole_chain() {
    let chain = task().only("C", "answers\n  Depends: B").and("B", "answers\n  Depends: A").and("A", "nowhere");
    let report = Sandbox::new().spec(chain).git().red(&[], "depends on");
    assert_eq!(report["verification"]["summary"]["skipped"], 3);
}

#[test]
fn an_inherited_ban_is_searched_for() {
    let rules = "spec: project\nname: Rules\n---\n## Constraints\n### Must NOT\n- Never call `.unwrap()`\n";
    let repo = Sandbox::new().with("specs/project.spec", rules).spec(task().front("inherits: project")).git();
    repo.green(&[]);
    repo.write("src/more.rs", "fn f(x: Option<u8>) -> u8 { x.unwrap() }");
    repo.red(&[], "src/more.rs:1");
}

#[test]
fn prose_rules_are_listed_as_unchecked_in_every_report() {
    let repo = Sandbox::new().spec(task().forbid("Do not change how login behaves")).git();
    assert_holds(&repo.green(&[])["unchecked"].to_string(), "how login behaves");
    for command in ["verify", "explain", "matrix"] {
        for format in ["text", "json", "md"] {
            assert_holds(&repo.ok(&[command, SPEC, "--format", format]), "how login behaves");
        }
    }
}

#[test]
fn layers_run_only_what_they_name_and_set_no_standing() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git().with("src/new.rs", "");
    repo.green(&["--layers", "lint,boundary"]);
    assert_eq!((repo.runner_starts(), repo.standing().as_str()), (0, "new"));
    repo.write("stray.txt", "");
    repo.red(&["--layers", "boundaries"], "stray.txt");
}

#[test]
fn explain_reuses_a_run_only_while_it_is_fresh() {
    let repo = Sandbox::new().git();
    repo.green(&[]);
    repo.ok(&["explain", SPEC]);
    assert_eq!(repo.runner_starts(), 1);
    repo.write(LIB, &library(41));
    assert_holds(&repo.ok(&["explain", SPEC]), "got-41-instead");
}

#[test]
fn resume_carries_nothing_over_changed_code() {
    let repo = Sandbox::new().git();
    repo.green(&[]);
    repo.green(&["--resume"]);
    assert_eq!(repo.runner_starts(), 1);
    repo.write(LIB, &library(41));
    repo.red(&["--resume"], "got-41-instead");
}

#[test]
fn markdown_for_a_pull_request_escapes_what_users_wrote() {
    let repo = Sandbox::new().spec(task().only("A | b <img src=x>", "answers")).git();
    let page = repo.ok(&["explain", SPEC, "--format", "markdown"]);
    assert!(!page.contains("A | b") && !page.contains(" <img"), "{page}");
}

#[test]
fn a_wrong_value_exits_1_and_a_wrong_flag_2() {
    let repo = Sandbox::new().git();
    for flags in [["--change-scope", "stagd"], ["--format", "yaml"], ["--layers", "tset"], ["--code", "scr"]] {
        let done = repo.refused(&["lifecycle", SPEC, flags[0], flags[1]], flags[1]);
        assert_eq!(done.stdout, "");
    }
    assert_eq!(repo.run(&["lifecycle", SPEC, "--no-such-flag"]).code, Some(2));
}

#[test]
fn commands_work_from_any_folder() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git().with("stray.txt", "");
    repo.at("src").refused(&["lifecycle", "../specs/task.spec.md"], "stray.txt");
    assert_eq!(repo.standing(), "failing");
    repo.at("..").refused(&["-C", "repo", "lifecycle", SPEC], "stray.txt");
}

#[test]
fn a_suite_that_fails_outside_its_tests_proves_none_of_them() {
    for outside in ["<error message='afterAll'/>", "<testcase name=''><error message='afterAll'/></testcase>"] {
        let script = format!("echo \"<testsuite><testcase name='answers'/>{outside}</testsuite>\" > \"$1\"");
        Sandbox::new().with("check.sh", &script).git().red(&[], "afterAll");
    }
}

#[test]
fn a_selector_names_a_test_file_as_it_names_a_module() {
    let repo =
        Sandbox::new().cargo().with("tests/answers.rs", "#[test]\nfn other() { panic!(\"in-the-file\") }\n").git();
    repo.red(&[], "in-the-file");
}
