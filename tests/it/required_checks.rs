//! Required checks: commands of the settings that must exit 0.

use crate::sandbox::*;

const TIDY: &str = "echo >> $SANDBOX/checked; ! grep -rn UNTIDY src";

fn settings(script: &str, more: &str) -> String {
    format!("{SETTINGS}[checks.tidy]\ncommand = ['sh', '-c', \'\'\'{script}\'\'\']\n{more}")
}

fn with_check(script: &str, more: &str) -> Sandbox {
    Sandbox::new().with("specdeck.toml", &settings(script, more))
}

fn times_checked(repo: &Sandbox) -> usize {
    std::fs::read_to_string(repo.outside("checked")).unwrap_or_default().len()
}

#[test]
fn a_failing_check_gates_the_agent_the_reviewer_and_the_commit() {
    let repo = with_check(TIDY, "").git().with("src/a.rs", "\n// UNTIDY\n");
    assert_holds(&repo.ok(&["contract", SPEC]), "- tidy: `sh -c");
    assert_holds(&repo.red(&[], "src/a.rs:2: // UNTIDY").to_string(), r#""file":"src/a.rs","line":2"#);
    repo.refused(&["approve", SPEC, "--yes"], "Check: tidy");
    repo.refused(&["guard"], "[check] tidy");
    repo.with("src/a.rs", "").green(&[]);
}

#[test]
fn it_waits_for_the_bound_tests_and_only_a_pass_is_reused() {
    let repo = with_check(TIDY, "").git().with(LIB, &library(41));
    assert_holds(&repo.red(&[], "It answers")["unchecked"].to_string(), "The check tidy");
    repo.write(LIB, &library(42));
    repo.green(&[]);
    repo.ok(&["guard"]);
    assert_eq!(times_checked(&repo), 1);
    repo.write("src/a.rs", "// UNTIDY\n");
    repo.red(&[], "tidy");
    repo.red(&[], "tidy");
    assert_eq!(times_checked(&repo), 3);
}

#[test]
fn a_ruling_does_not_turn_a_run_green_whose_check_never_ran() {
    let repo = with_check("false", "").spec(task().and("Not written", "missing")).git();
    repo.ok(&["rule", SPEC, "--scenario", "Not written", "--pass", "--note", "Seen", "--yes"]);
    assert_eq!(repo.standing(), "undecided");
    repo.refused(&["approve", SPEC, "--yes"], "tidy");
}

#[test]
fn it_runs_in_its_folder_and_only_for_its_paths() {
    let repo = with_check("test ! -e bad.py", "dir = 'api'\npaths = ['*.py']")
        .with("api/bad.py", "")
        .git()
        .with("README.md", "");
    repo.green(&[]);
    repo.with("other.py", "").red(&[], "[check] tidy");
}

#[test]
fn checks_run_side_by_side() {
    let waits_for = |own, other| format!("touch $SANDBOX/{own}; until [ -e $SANDBOX/{other} ]; do sleep 0.05; done");
    let second =
        format!("timeout = 60\n[checks.second]\ncommand = ['sh', '-c', '{}']\ntimeout = 60", waits_for("b", "a"));
    with_check(&waits_for("a", "b"), &second).git().green(&["--jobs", "2"]);
}

#[test]
fn one_that_cannot_start_or_end_has_not_passed() {
    let repo =
        Sandbox::new().with("specdeck.toml", &format!("{SETTINGS}[checks.types]\ncommand = ['no-such-checker']")).git();
    assert_eq!(repo.red(&[], "cannot start `no-such-checker`")["verification"]["summary"]["uncertain"], 1);
    with_check("sleep 100", "timeout = 0.2").git().red(&[], "timed out");
}

#[test]
fn one_that_rewrites_files_is_named_as_the_cause() {
    let repo = with_check("echo >> src/lib.rs", "").git();
    repo.red(&[], "tidy changed files while it ran: src/lib.rs");
    repo.refused(&["approve", SPEC, "--yes"], "tidy changed files");
}

#[test]
fn the_check_of_base_applies_until_a_person_seals_its_removal_or_edit() {
    for loosened in [SETTINGS.to_owned(), settings("true", "")] {
        let repo = with_check(TIDY, "").git().with("src/a.rs", "// UNTIDY\n").with("specdeck.toml", &loosened);
        repo.red(&[], "[check] tidy (as at base)");
        let repo = repo.sealed();
        repo.green(&[]);
        repo.sh("git switch -qc work");
        repo.approve_and_stamp(SPEC);
        repo.sh("git clone -q . ../clone");
        repo.at("../clone").ok(&["guard", "--base", "origin/main"]);
    }
}

#[test]
fn a_seal_from_before_the_check_does_not_accept_its_removal() {
    let repo = Sandbox::new().git().sealed().with("specdeck.toml", &settings(TIDY, ""));
    repo.commit("Require a check");
    repo.sh("git switch -qc work");
    repo.with("specdeck.toml", SETTINGS).with("src/a.rs", "// UNTIDY\n").red(&[], "tidy (as at base)");
}

#[test]
fn guard_runs_it_though_no_contract_is_in_play() {
    let repo = with_check(TIDY, "").spec(task().front("tags: [done]")).git().with("src/a.rs", "// UNTIDY\n");
    assert_eq!(repo.refused(&["guard", "--format", "json"], "src/a.rs:1").json()["checks"][0]["name"], "[check] tidy");
}

#[test]
fn an_approval_runs_it_anew() {
    let repo = with_check("test ! -e target/advisory", "").git().with("src/a.rs", "");
    repo.green(&[]);
    repo.with("target/advisory", "").refused(&["approve", SPEC, "--yes"], "tidy");
}

#[test]
fn a_waiver_covers_no_line_that_the_check_prints_later() {
    let script = "grep -rn UNTIDY src; echo \"Found $$ errors in 0.$$s\"; cat target/advisories 2>/dev/null; false";
    for first in ["// UNTIDY\n", ""] {
        let repo = with_check(script, "").git().with("src/a.rs", first).with("target/advisories", "CVE-1 in left\n");
        repo.ok(&["waive", SPEC, "--check", "tidy", "--note", "Later", "--yes"]);
        repo.green(&[]);
        repo.with("target/advisories", "CVE-1 in left\nCVE-2 in left\n").red(&[], "tidy");
    }
}

#[test]
#[ignore = "needs Python"]
fn a_worktree_borrows_the_tool_and_has_it_judge_its_own_code() {
    let settings = format!("{SETTINGS}[checks.tidy]\ncommand = ['.venv/bin/python', '-Bc', 'import shop']\n");
    let main = Sandbox::new().with("specdeck.toml", &settings).with("py/shop.py", "").git();
    main.sh("mkdir -p .git/info && echo .venv >> .git/info/exclude && python3 -m venv --without-pip .venv && git worktree add -q ../beside");
    main.sh("echo $(pwd -P)/py > $(echo .venv/lib/*/site-packages)/shop.pth");
    let beside = main.at("../beside").with("src/a.rs", "");
    beside.green(&[]);
    beside.write("py/shop.py", "raise OSError('untidy')");
    beside.red(&[], "OSError: untidy");
}

#[test]
fn a_missing_tool_is_not_blamed_on_the_code() {
    let report =
        with_check("no-such-linter src", "").git().with("src/a.rs", "").red(&[], "no-such-linter is not installed");
    let summary = report["failure_summary"].as_str().unwrap();
    assert_holds(summary, "A tool, a package or an environment is missing");
    assert!(!summary.contains("Fix the code"), "{summary}");
}
