//! A backlog of contracts, several worktrees, and changes that are no task's work: who answers, and what `guard` says.

use serde_json::{Value, json};

use crate::sandbox::*;

pub const ONE: &str = "specs/one.spec.md";
pub const TWO: &str = "specs/two.spec.md";

/// Reports each function of `tests/*.rs` as a test, which fails if its file holds the word `broken`.
const RUNNER: &str = r#"
{ echo "<testsuite>"; for file in tests/*.rs; do
    failure=$(grep -q broken "$file" && echo "<failure/>")
    sed -n "s|^fn \([a-z_]*\).*|<testcase name=\"\1\">$failure</testcase>|p" "$file"
done; echo "</testsuite>"; } > "$1"
"#;

pub fn task_for(name: &str) -> Task {
    let allowed = Task::named(name).allow(&format!("{name}/**")).allow(&format!("tests/{name}.rs"));
    allowed.only(&format!("{name} works"), &format!("{name}_works"))
}

fn test_named(name: &str) -> String {
    format!("#[test]\nfn {name}() {{\n    assert_eq!(demo::answer(), 42);\n}}\n")
}

/// Two contracts that nobody has started, under these settings. There is no version control yet.
pub fn backlog(settings: &str) -> Sandbox {
    let repo = Sandbox::new().with("check.sh", RUNNER).with("specdeck.toml", &format!("{settings}\n{SETTINGS}"));
    repo.remove(SPEC);
    repo.with("tests/old.rs", &test_named("old")).with(ONE, &task_for("one").text()).with(TWO, &task_for("two").text())
}

pub fn on_a_branch(repo: Sandbox) -> Sandbox {
    let repo = repo.git();
    repo.sh(
        "git clone -q --bare . ../origin && git remote add origin ../origin && git fetch -q && git switch -qc work",
    );
    repo
}

pub fn work(repo: &Sandbox, name: &str) {
    repo.write(&format!("{name}/work.txt"), "    indented\n");
    repo.write(&format!("tests/{name}.rs"), &test_named(&format!("{name}_works")));
}

fn seal_both(repo: &Sandbox) {
    for spec in &[ONE, TWO] {
        drop(repo.ok(&["seal", spec, "--yes"]));
    }
}

pub fn answers(repo: &Sandbox) -> Value {
    let report = repo.run(&["guard", "--format", "json"]).json();
    items(&report["paths"]).map(|row| (row["path"].as_str().unwrap(), row["answer"].clone())).collect()
}

fn in_play(repo: &Sandbox) -> Vec<Value> {
    let report = repo.run(&["guard", "--format", "json"]).json();
    items(&report["contracts"]).filter(|row| row["role"] == "in_play").map(|row| row["path"].clone()).collect()
}

fn may_write(repo: &Sandbox, path: &str) -> bool {
    let call = json!({"cwd": repo.root, "tool_name": "Write", "tool_input": {"file_path": repo.root.join(path)}});
    repo.run_with_input(&["hook", "pre-tool-use"], &call.to_string()).code == Some(0)
}

#[test]
fn a_contract_that_is_not_started_covers_nothing_until_its_test_is_added() {
    let repo = on_a_branch(backlog("")).with("one/work.txt", "");
    repo.refused(&["guard"], "specs/one.spec.md permits it, but it is not started");
    work(&repo, "one");
    repo.ok(&["guard"]);
    assert_eq!(in_play(&repo), [ONE]);
    repo.refused(&["guard", "--for", TWO], "two works");
}

#[test]
fn an_open_contract_covers_a_path_only_while_it_passes_on_the_change() {
    let repo = backlog("").with(ONE, &task_for("one").forbid("two/secret").text());
    work(&repo, "one");
    work(&repo, "two");
    let repo = on_a_branch(repo).with("one/more.txt", "");
    assert_eq!(answers(&repo), json!({"one/more.txt": "passing"}));
    repo.with("two/secret", "").refused(&["guard"], "it forbids two/secret");
}

#[test]
fn a_chore_passes_beside_a_sealed_backlog_and_beside_work() {
    let repo = on_a_branch(backlog("chores = ['README.md']")).with("README.md", "");
    seal_both(&repo);
    repo.ok(&["guard"]);
    assert!(may_write(&repo, "README.md") && !may_write(&repo, "NEWS.md"));
    work(&repo, "one");
    repo.green(&[ONE]);
    assert_eq!(answers(&repo), json!({"README.md": "chore", "one/work.txt": "in_play", "tests/one.rs": "in_play"}));
}

#[test]
fn a_contract_can_forbid_a_chore() {
    let repo = on_a_branch(backlog("chores = ['README.md']").with(ONE, &task_for("one").forbid("README.md").text()));
    seal_both(&repo);
    repo.with("README.md", "").refused(&["guard"], "forbidden by README.md");
}

#[test]
fn a_change_cannot_loosen_guard_for_itself() {
    for loosened in ["chores = ['**']", "uncontracted = 'warn'", "spec_dirs = ['src']"] {
        let repo = on_a_branch(backlog("")).with("specdeck.toml", &format!("{loosened}\n{SETTINGS}"));
        repo.with("deploy.txt", "").refused(&["guard"], "deploy.txt: changed");
    }
    let repo = on_a_branch(backlog("uncontracted = 'warn'")).with("deploy.txt", "");
    assert_eq!((repo.run(&["guard"]).code, answers(&repo)), (Some(0), json!({"deploy.txt": "unchecked"})));
}

#[test]
fn a_draft_needs_only_to_lint_and_to_keep_the_seals() {
    let repo = on_a_branch(backlog("")).with(SPEC, &task_for("three").text());
    seal_both(&repo);
    assert_holds(&repo.run(&["guard"]).stderr, "passed as a draft");
    repo.write(ONE, &task_for("one").allow("**").text());
    repo.refused(&["guard"], "has changed since it was sealed");
}

#[test]
fn each_worktree_answers_for_what_it_took_up() {
    let repo = on_a_branch(backlog(""));
    seal_both(&repo);
    assert_eq!(in_play(&repo), [ONE, TWO]);
    repo.sh("git worktree add -q -b second ../second");
    let second = repo.at("../second");
    second.ok(&["contract", TWO]);
    assert_eq!((in_play(&repo), in_play(&second)), (vec![json!(ONE)], vec![json!(TWO)]));
    assert!(may_write(&repo, "one/x") && !may_write(&repo, "two/x") && !may_write(&repo, TWO));
    repo.sh("git worktree remove ../second");
    assert_eq!(in_play(&repo), [ONE, TWO]);
}

#[test]
fn a_contract_that_was_only_read_can_be_dropped_and_stays_on_its_branch() {
    let repo = on_a_branch(backlog(""));
    repo.ok(&["contract", TWO]);
    work(&repo, "one");
    repo.refused(&["guard"], "specdeck guard --drop specs/two.spec.md");
    repo.sh("git switch -qc other");
    repo.ok(&["guard"]);
    repo.sh("git switch -q work");
    repo.ok(&["guard", "--drop", TWO]);
    repo.ok(&["guard"]);
}

#[test]
fn a_stamped_branch_names_its_files_whatever_else_is_sealed() {
    let repo = on_a_branch(backlog("").with(ONE, &Task::named("one").only("one works", "one_works").text()));
    seal_both(&repo);
    work(&repo, "one");
    repo.approve_and_stamp(ONE);
    let done = repo.run(&["guard"]);
    assert_eq!(done.code, Some(0), "{done:#?}");
    assert_holds(&done.stderr, "2 changed files");
    assert_eq!(answers(&repo), json!({"one/work.txt": "stamped", "tests/one.rs": "stamped"}));
}

#[test]
fn a_manual_scenario_stops_a_branch_and_not_a_commit() {
    let repo = on_a_branch(backlog("").with(ONE, &task_for("one").manual().text()));
    repo.ok(&["install-hooks"]);
    work(&repo, "one");
    repo.commit("On the way");
    repo.sh("git commit -q --amend -m Reworded");
    repo.refused(&["guard"], "specdeck rule specs/one.spec.md");
    repo.refused(&["approve", ONE, "--yes"], "Looks right");
}

#[test]
fn a_selector_may_follow_a_renamed_test_but_not_leave_one() {
    let repo = on_a_branch(backlog(""));
    work(&repo, "one");
    repo.approve_and_stamp(ONE);
    repo.sh("git push -q origin work:main");
    repo.write("tests/one.rs", &test_named("renamed"));
    repo.refused(&["guard"], "fix its selector");
    repo.write(ONE, &repo.read(ONE).replace("one_works", "renamed"));
    repo.ok(&["guard"]);
    assert_eq!(answers(&repo), json!({ONE: "renamed_test", "tests/one.rs": "renamed_test"}));
    assert_eq!(repo.status_of(ONE)["standing"], "stamped");
    repo.write("tests/one.rs", &(test_named("renamed") + &test_named("one_works")));
    assert_eq!(in_play(&repo), [ONE]);
}

#[test]
fn wide_boundaries_do_not_put_another_tasks_work_under_a_stamp() {
    let repo = on_a_branch(backlog("").with(ONE, &task_for("one").allow("**").text()));
    work(&repo, "one");
    work(&repo, "two");
    repo.ok(&["approve", ONE, "--yes"]);
    repo.refused(&["stamp", ONE], "the work of specs/two.spec.md");
    repo.approve_and_stamp(TWO);
    assert_eq!(repo.message().matches("Spec-Name").count(), 2);
}

#[test]
fn runs_and_decisions_outlive_their_worktree() {
    let repo = on_a_branch(backlog(""));
    repo.sh("git worktree add -q -b second ../second");
    work(&repo.at("../second"), "one");
    repo.at("../second").approve_and_stamp(ONE);
    repo.sh("git worktree remove ../second");
    let history = repo.json(&["history", ONE]);
    let kinds: Vec<_> = items(&history["decisions"]).map(|decision| &decision["kind"]).collect();
    assert_eq!((items(&history["runs"]).count(), json!(kinds)), (1, json!(["approval", "stamp"])));
}
