//! `setup`, `new`, `doctor` and `import`.

use serde_json::json;

use crate::sandbox::*;

pub const PLAN: &str = ".kiro/specs/task";
const REQUIREMENTS: &str = ".kiro/specs/task/requirements.md";
pub const TASKS: &str = ".kiro/specs/task/tasks.md";
const CRITERIA: &str = "## Introduction\n\nAnswer.\n\n### Requirement 1\n\n1. WHEN asked THEN it SHALL answer\n";

/// A plan whose contract is written to [`SPEC`].
pub fn with_plan() -> Sandbox {
    let repo = Sandbox::new().with(REQUIREMENTS, CRITERIA).with(TASKS, "- [ ] 1. Fill lib.rs\n");
    repo.remove(SPEC);
    repo
}

fn citing() -> String {
    library(42).replace("    #[test]", "    // Requirements: 1.1\n    #[test]")
}

#[test]
fn an_imported_contract_is_bound_by_a_cited_id_and_notices_an_edit_to_its_plan() {
    let repo = with_plan().with(LIB, &citing()).git();
    assert_eq!(repo.ok(&["import", PLAN]).trim(), SPEC);
    repo.ok(&["seal", SPEC, "--yes"]);
    repo.write(TASKS, "- [x] 1. Fill lib.rs\n");
    repo.green(&[]);
    assert_eq!(repo.findings(), [""; 0]);
    let plan = &repo.json(&["status"])["plans"][0];
    assert_eq!([&plan["tasks"], &plan["contract"]], [&json!({"done": 1, "total": 1}), &json!(SPEC)]);

    repo.write(REQUIREMENTS, &format!("{CRITERIA}2. It SHALL be polite\n"));
    repo.green(&[]);
    assert_eq!(repo.findings(), ["plan-changed"]);
    assert_holds(&repo.run(&["import", PLAN]).stderr, "seal it again");
    repo.ok(&["seal", SPEC, "--yes"]);
    repo.red(&[], "1.2 It SHALL be polite");
    assert_eq!(repo.findings(), [""; 0]);
}

#[test]
fn an_id_that_another_plan_has_too_binds_nothing() {
    let repo =
        with_plan().with(TASKS, "").with(".kiro/specs/other/requirements.md", CRITERIA).with(LIB, &citing()).git();
    assert_holds(&repo.run(&["import", PLAN]).stderr, "may mean another plan");
    assert!(!repo.read(SPEC).contains("  Test:"));
}

#[test]
fn archiving_a_plan_is_no_edit_and_keeps_its_contract() {
    let repo = Sandbox::new()
        .with("openspec/changes/task/proposal.md", "## Why\n\nTo answer.\n")
        .with("openspec/changes/task/specs/a/spec.md", "### Requirement: A\n#### Scenario: B\n- **THEN** c\n");
    repo.remove(SPEC);
    let repo = repo.git();
    repo.ok(&["import", "openspec/changes/task"]);
    repo.sh("cd openspec/changes && mkdir archive && mv task archive/2026-01-02-task");
    let plan = &repo.json(&["status"])["plans"][0];
    assert_eq!([&plan["contract"], &plan["edited"]], [&json!(SPEC), &json!(false)]);
    assert_eq!(repo.ok(&["import", "openspec/changes/archive/2026-01-02-task"]).trim(), SPEC);
}

#[test]
fn what_is_no_plan_is_refused_and_a_broken_one_is_still_listed() {
    let repo = Sandbox::new().with("bad.feature", "Scenario: no feature\n").git();
    repo.refused(&["import", "src"], "there is no plan at src");
    repo.refused(&["import", "bad.feature"], "is not Gherkin");
    assert_holds(&repo.ok(&["status"]), "is not Gherkin");
}

#[test]
fn a_new_contract_fits_the_repository_and_is_not_sealed_as_it_is() {
    let repo = Sandbox::empty()
        .with("shop/cart.py", "")
        .with("specs/rules.spec.md", "spec: project\n---\n## 意图\n\n整洁\n")
        .git();
    let path = "specs/cart.spec.md";
    assert_eq!(repo.ok(&["new", "cart"]).trim(), path);
    assert!(["inherits: rules", "## 意图", "- shop/**\n\n"].iter().all(|part| repo.read(path).contains(part)));
    repo.refused(&["seal", path, "--yes"], "template");
    repo.refused(&["new", "cart"], "exists already");
}

#[test]
fn a_contract_from_the_diff_has_the_changed_paths_and_only_the_new_tests() {
    let repo = Sandbox::new().git();
    repo.refused(&["new", "half", "--from-diff"], "nothing has changed");
    repo.write(LIB, &format!("{}#[test]\nfn halves_two() {{}}\n", library(42)));
    repo.ok(&["new", "half", "--from-diff"]);
    let text = repo.read("specs/half.spec.md");
    assert_holds(&text, "- src/lib.rs\n");
    assert_holds(&text, "Scenario: Halves two\n  Test: halves_two\n");
    assert_eq!(text.matches("Test:").count(), 1);
}

#[test]
fn a_contract_from_the_diff_does_not_allow_what_specdeck_set_up() {
    let repo = Sandbox::new().git();
    repo.ok(&["init", "--agents"]);
    repo.ok(&["new", "first", "--from-diff"]);
    assert_holds(&repo.read("specs/first.spec.md"), "- src/**\n");
    repo.write("src/half.rs", "");
    repo.ok(&["new", "half", "--from-diff"]);
    assert_holds(&repo.read("specs/half.spec.md"), "-->\n- src/half.rs\n\n");
}

#[test]
fn setup_requires_only_the_checks_that_pass_and_overwrites_nothing() {
    let repo = Sandbox::empty().with("README.md", "").with("pyproject.toml", "[tool.ruff]\n[tool.mypy]\n");
    repo.script(".venv/bin/ruff", "exit 0");
    repo.script(".venv/bin/mypy", "echo 3 errors; exit 1");
    let repo = repo.git();
    repo.refused(&["setup"], "pass --yes");
    assert!(!repo.has("specdeck.toml"));
    assert_holds(&repo.ok(&["doctor"]), "run `specdeck setup`");
    repo.ok(&["setup", "--yes"]);
    let settings = repo.read("specdeck.toml");
    for part in ["chores = [\"README.md\"]", "\n[checks.ruff]", "3 errors\n# [checks.mypy]"] {
        assert_holds(&settings, part);
    }
    assert_holds(&repo.ok(&["doctor"]), "mypy could be required");
    repo.ok(&["lint", "specs/project.spec.md", "--min-score", "1"]);
    repo.write("specdeck.toml", "# mine\n");
    repo.ok(&["setup", "--yes"]);
    assert_eq!(repo.read("specdeck.toml"), "# mine\n");
}

#[test]
fn archiving_an_openspec_change_keeps_to_its_boundaries() {
    let delta = "### Requirement: Loans end\n\n#### Scenario: Due\n- **WHEN** 21 days pass\n- **THEN** it is due\n";
    let repo = Sandbox::new()
        .with("openspec/changes/loans/proposal.md", "## Why\n\nLoans should end.\n")
        .with("openspec/changes/loans/specs/lending/spec.md", delta)
        .with("openspec/changes/loans/tasks.md", "- [ ] End them in `src/lib.rs`\n")
        .git();
    repo.ok(&["import", "openspec/changes/loans"]);
    repo.commit("Import");
    repo.sh("cd openspec/changes && mkdir archive && git mv loans archive/2027-01-01-loans");
    let repo = repo.with("openspec/specs/lending/spec.md", delta).with("openspec/specs/other/spec.md", "");
    let done = repo.run(&["lifecycle", "specs/loans.spec.md", "--min-score", "0"]);
    assert_holds(&done.stdout, "1 of 8 changed files outside the boundaries: openspec/specs/other/spec.md");
}

#[test]
fn doctor_ticks_only_a_tool_that_answers() {
    let checks = "[checks.good]\ncommand = [\".venv/bin/good\"]\n[checks.bad]\ncommand = [\".venv/bin/bad\"]\n\
                  [checks.own]\ncommand = [\"./own.sh\"]\n";
    let repo = Sandbox::empty().with("specdeck.toml", checks);
    repo.script(".venv/bin/good", "echo good 1.2");
    repo.script(".venv/bin/bad", "echo no interpreter; exit 1");
    repo.script("own.sh", "exit 0");
    let said = repo.git().ok(&["doctor"]);
    let mark = |part: &str| said.lines().find(|line| line.contains(part)).and_then(|line| line.chars().next());
    assert_eq!(["good 1.2", "no interpreter", "own (not tried"].map(mark), ['✓', '!', '?'].map(Some), "{said}");
}
