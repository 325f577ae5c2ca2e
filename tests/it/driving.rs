//! `loop` with the person's own agent, in a worktree of its own.

use std::fs;

use crate::proof_languages::project;
use crate::sandbox::*;

pub const WORKTREE: &str = "../repo-task";
pub const CONFIG: &str = "../config/specdeck/config.toml";
pub const MEND: &str = "cp $SANDBOX/mended.rs src/lib.rs";

/// Sets an agent that keeps its prompts in `../prompts`, and then runs `script`.
pub fn with_agent(repo: Sandbox, script: &str) -> Sandbox {
    repo.script("../agent", &format!("cat >> $SANDBOX/prompts; echo >> $SANDBOX/rounds\n{script}"));
    let config = format!("[agent]\ncommand = [{:?}]\n", repo.outside("agent"));
    repo.with(CONFIG, &config).with("../mended.rs", &library(42))
}

pub fn failing() -> Sandbox {
    Sandbox::new().with(LIB, &library(41))
}

pub fn rounds(repo: &Sandbox) -> usize {
    fs::read_to_string(repo.outside("rounds")).unwrap_or_default().len()
}

#[test]
fn a_loop_makes_one_worktree_and_takes_it_again() {
    let repo = with_agent(failing().git().sealed(), MEND);
    repo.ok(&["loop", SPEC, "--worktree"]);
    let made = repo.at(WORKTREE);
    assert_eq!((made.read(LIB), made.sh("git branch --show-current")), (library(42), "task".into()));
    assert_eq!(repo.sh("git status --porcelain"), "");
    made.ok(&["reject", SPEC, "--note", "Say why"]);
    repo.refused(&["loop", SPEC, "--worktree"], "changed nothing");
    assert_holds(&repo.read("../prompts"), "Say why");
    assert_eq!(repo.sh("git worktree list").lines().count(), 2);
}

#[test]
fn a_name_that_is_taken_is_left_alone() {
    let repo = with_agent(failing().git().sealed(), MEND).with("../repo-task-2/mine.txt", "mine");
    repo.sh("git branch task");
    repo.ok(&["loop", SPEC, "--worktree"]);
    assert_eq!(repo.at("../repo-task-3").sh("git branch --show-current"), "task-3");
}

#[test]
fn an_unsealed_contract_gets_no_worktree() {
    let repo = with_agent(failing().git(), MEND);
    repo.refused(&["loop", SPEC, "--worktree"], "not sealed");
    assert!(!repo.has(WORKTREE));
}

#[test]
fn an_uncommitted_contract_goes_along_and_is_listed_once() {
    let repo = failing();
    repo.remove(SPEC);
    let repo = with_agent(repo.git().spec(task()).sealed(), MEND);
    repo.ok(&["loop", SPEC, "--worktree"]);
    assert_eq!(repo.at(WORKTREE).read(SPEC), repo.read(SPEC));
    let names: Vec<_> = items(&repo.json(&["status"])["changes"]).map(|change| change["name"].clone()).collect();
    assert_eq!(names, ["task"]);
    let repo = repo.spec(task().allow("src/**")).sealed();
    repo.ok(&["loop", SPEC, "--worktree"]);
    assert_holds(&repo.at(WORKTREE).read(SPEC), "src/**");
}

#[test]
fn a_worktree_gets_copies_of_the_packages_and_no_secret() {
    let repo = failing().with(".gitignore", "node_modules/\n.env\n.venv/\ndist/\n").with("packages/own/a.js", "own");
    let repo = with_agent(repo.git().sealed(), MEND).with("node_modules/left/index.js", "left").with(".env", "KEY=1");
    repo.sh("ln -s ../packages/own node_modules/own; mkdir dist; touch dist/old; python3 -m venv --without-pip .venv");
    repo.sh(r#"cd .venv/lib/*/site-packages; echo 'A = 7' > lent.py; echo "$SANDBOX/repo/src" > own.pth"#);
    repo.ok(&["loop", SPEC, "--worktree"]);
    let made = repo.at(WORKTREE).with("node_modules/left/index.js", "edited").with("src/mine.py", "");
    assert_eq!(repo.read("node_modules/left/index.js"), "left");
    assert_eq!(made.root.join("node_modules/own").canonicalize().unwrap(), made.root.join("packages/own"));
    let imported = made.sh(".venv/bin/python -B -c 'import lent, mine; print(lent.A, mine.__file__)'");
    assert_eq!(imported, format!("7 {}/src/mine.py", made.root.display()));
    assert!(!made.has(".env") && !made.has("dist"));
    assert_eq!(made.sh("git status --porcelain"), "M src/lib.rs\n?? src/mine.py");
}

#[test]
#[ignore = "needs pytest"]
fn the_tests_and_the_proof_of_a_worktree_find_the_packages_of_the_main_environment() {
    let test = "import lent, shop\n\ndef test_works():\n    assert shop.fee() == lent.FEE\n";
    let base = [("pytest.ini", "[pytest]\n"), (".gitignore", ".venv/\n"), ("src/shop.py", ""), ("test_shop.py", test)];
    let repo = project("test_works", &base, &[]).sealed();
    repo.sh("python3 -m venv --without-pip .venv; cd .venv/lib/*/site-packages; echo 'FEE = 7' > lent.py
             echo \"$SANDBOX/repo/src\" > own.pth
             python3 -c 'import pytest, os; print(os.path.dirname(pytest.__path__[0]))' > tools.pth");
    let repo = with_agent(repo, "printf 'def fee():\\n    return 7\\n' > src/shop.py");
    repo.ok(&["loop", SPEC, "--worktree"]);
    assert_eq!(repo.at(WORKTREE).json(&["prove", SPEC])["summary"]["held"], 1);
}

#[test]
fn a_worktree_gets_its_submodules_from_the_working_copy() {
    let repo = failing().git();
    repo.sh("git clone -q . ../library && git -C ../library rm -rq specs && git -C ../library commit -qm Bare");
    repo.sh("git -c protocol.file.allow=always submodule add -q \"$SANDBOX/library\" library && rm -rf ../library");
    repo.commit("Add the library");
    let repo = with_agent(repo.sealed(), MEND);
    repo.ok(&["loop", SPEC, "--worktree"]);
    assert!(repo.at(WORKTREE).has("library/check.sh"));
}

#[test]
fn a_missing_or_faulty_agent_setting_says_what_to_write() {
    let repo = failing().git().sealed();
    repo.refused(&["loop", SPEC], "under [agent] in");
    repo.write("specdeck.toml", &format!("{SETTINGS}[agent]\ncommand = ['true']\n"));
    repo.refused(&["loop", SPEC], "no agent is set");
    for (table, naming) in [("", "either"), ("preset = 'codex'\ncommand = ['a']", "either"), ("preset = 'x'", "gemini")]
    {
        repo.write(CONFIG, &format!("[agent]\n{table}\n"));
        repo.refused(&["loop", SPEC], naming);
    }
}

#[test]
fn a_preset_that_will_run_without_hooks_says_so() {
    let repo = failing().with(".claude/settings.json", r#"{"disableAllHooks": true}"#).git().sealed();
    repo.write("../home/.codex/config.toml", "features.hooks = false\n");
    for (agent, fix) in [("claude", "disableAllHooks"), ("codex", "hooks = false"), ("gemini", "install-hooks")] {
        repo.script(&format!("../bin/{agent}"), "exit 1");
        repo.write(CONFIG, &format!("[agent]\npreset = '{agent}'\n"));
        let said = repo.try_sh(&format!("HOME=$SANDBOX/home PATH=$SANDBOX/bin:$PATH specdeck loop {SPEC}")).stderr;
        assert!(said.lines().any(|line| line.starts_with("warning: ") && line.contains(fix)), "{said}");
    }
}

#[test]
fn the_first_prompt_is_a_task_and_none_forbids_the_tests_that_it_asks_for() {
    let repo = with_agent(failing().spec(task().and("It is kind", "is_kind")).git().sealed(), MEND);
    repo.refused(&["loop", SPEC], "stalled");
    let prompts = repo.read("../prompts");
    let (first, second) = prompts.split_once("A person then reviews it.").unwrap();
    assert_holds(first, "Implement this contract");
    assert!(!first.contains("Failed"), "{first}");
    assert_holds(second, "Write each test that a scenario names");
    assert!(!prompts.contains("or its tests"), "{prompts}");
}

#[test]
fn an_agent_that_cannot_start_ends_the_loop_with_the_cause_and_is_no_stall() {
    let repo = with_agent(failing().git().sealed(), "echo 'Please log in' >&2; exit 3");
    let done = repo.refused(&["loop", SPEC], "exit status: 3");
    assert_holds(done.stderr.lines().last().unwrap(), "Please log in");
    repo.refused(&["loop", SPEC, "--", "no-such-agent"], "cannot start the agent no-such-agent");
    assert_eq!((rounds(&repo), &repo.status_of(SPEC)["stalled"]), (1, &false.into()));
    with_agent(repo, &format!("{MEND}; exit 1")).ok(&["loop", SPEC]);
}

#[test]
fn a_broken_set_up_ends_the_loop_with_the_cause_and_is_no_stall() {
    let repo = failing().with("specdeck.toml", &format!("{SETTINGS}[checks.lint]\ncommand = ['no-such-linter']\n"));
    let repo = with_agent(repo.git().sealed(), MEND);
    for _ in 0..2 {
        assert_holds(repo.refused(&["loop", SPEC], "").stderr.lines().last().unwrap(), "no-such-linter");
    }
    assert!(rounds(&repo) <= 1);
    assert_eq!(repo.status_of(SPEC)["stalled"], false);
}

#[test]
fn no_process_under_a_loop_makes_a_persons_decision() {
    let decisions = format!(
        "for words in 'approve --yes' 'unseal --yes' 'seal --yes' 'reject --note Fine'; do
             env -u SPECDECK_LOOP specdeck $words {SPEC} 2>> $SANDBOX/said
         done
         (specdeck approve {SPEC} --yes 2>> $SANDBOX/said &) | cat
         git clone -q . ../own && cd ../own && specdeck seal {SPEC} --yes"
    );
    let repo = with_agent(failing().git().sealed(), &format!("{MEND}\n{decisions}"));
    repo.ok(&["loop", SPEC]);
    assert_eq!(repo.read("../said").matches("a person's decision").count(), 5, "{}", repo.read("../said"));
    assert_eq!((repo.standing().as_str(), &repo.at("../own").status_of(SPEC)["sealed"]), ("passing", &true.into()));
    repo.ok(&["approve", SPEC, "--yes"]);
    let stamp = repo.try_sh(&format!("SPECDECK_LOOP=.git/specdeck specdeck stamp {SPEC}"));
    assert_holds(&stamp.stderr, "a person's decision");
    assert_eq!(repo.message(), "Start");
}

#[test]
fn a_note_that_comes_during_a_turn_gets_a_round_and_a_second_loop_is_refused() {
    let wait = "until [ -e $SANDBOX/go ]; do sleep 0.05; done";
    let repo = with_agent(failing().git().sealed(), &format!("{wait}; {MEND}"));
    let mut first = repo.spawn(&["loop", SPEC]);
    until("the agent works", || rounds(&repo) == 1);
    repo.refused(&["loop", SPEC], "already at work");
    repo.ok(&["reject", SPEC, "--note", "Mind the unit"]);
    repo.write("../go", "");
    assert!(first.wait().unwrap().success());
    assert_holds(&repo.read("../prompts"), "Mind the unit");
}
