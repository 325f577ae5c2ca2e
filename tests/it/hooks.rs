//! The hooks that hold an agent to a sealed contract.

use serde_json::{Value, json};

use crate::sandbox::*;

/// What the hook holds against the agent; empty where it has no objection.
fn objection(repo: &Sandbox, hook: &str, mut input: Value) -> String {
    input["cwd"] = repo.root.to_str().into();
    let done = repo.run_with_input(&["hook", hook], &input.to_string());
    assert_eq!(done.stdout, "", "a hook never grants permission");
    assert_eq!(done.code, Some(if done.stderr.is_empty() { 0 } else { 2 }), "{done:#?}");
    done.stderr
}

fn to_write(repo: &Sandbox, path: &str) -> String {
    objection(repo, "pre-tool-use", json!({"tool_name": "Write", "tool_input": {"file_path": repo.root.join(path)}}))
}

fn to_stop(repo: &Sandbox) -> String {
    objection(repo, "stop", json!({"stop_hook_active": false}))
}

#[test]
fn writes_are_held_to_the_sealed_boundaries() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git();
    assert_eq!(to_write(&repo, "stray.txt"), "");
    let repo = repo.sealed().spec(task().allow("**"));
    repo.sh("ln -s ../check.sh src/link");
    for path in [LIB, "src/new/deep.rs", "target/out", "../elsewhere.txt"] {
        assert_eq!(to_write(&repo, path), "", "{path}");
    }
    for path in ["stray.txt", "src/../stray.txt", "src/new/../../stray.txt", "src/link", SPEC, "specdeck.toml"] {
        assert_ne!(to_write(&repo, path), "", "{path}");
    }
    assert_holds(&to_write(&repo, ".git/specdeck/ledger.sqlite"), "ledger");
}

#[test]
fn a_stamp_frees_the_agent() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git().sealed();
    repo.approve_and_stamp(SPEC);
    assert_eq!(to_write(&repo, "stray.txt"), "");
}

#[test]
fn a_setting_denies_all_but_contracts_until_one_is_sealed() {
    let repo = Sandbox::new().with("specdeck.toml", &format!("{SETTINGS}[hooks]\nrequire_seal = true\n")).git();
    assert_holds(&to_write(&repo, LIB), "No contract is sealed");
    assert_eq!(to_write(&repo, "specs/new.spec.md"), "");
    assert_eq!(to_write(&repo.sealed(), LIB), "");
}

#[test]
fn the_agent_may_not_decide_and_may_read() {
    let repo = Sandbox::new().git().sealed();
    let call =
        |tool: &str, input: Value| objection(&repo, "pre-tool-use", json!({"tool_name": tool, "tool_input": input}));
    assert_holds(&call("Bash", json!({"command": "specdeck approve a.spec --yes"})), "person");
    assert_eq!(call("Bash", json!({"command": "specdeck lifecycle a.spec"})), "");
    assert_eq!(call("Read", json!({"file_path": repo.root.join(SPEC)})), "");
}

#[test]
fn the_writes_of_codex_and_gemini_are_judged_too() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git().sealed();
    let call =
        |tool: &str, input: Value| objection(&repo, "pre-tool-use", json!({"tool_name": tool, "tool_input": input}));
    let patch = |header: &str| {
        let text =
            format!("*** Begin Patch\n*** Update File: {LIB}\n{header}\n+specdeck approve a.spec\n*** End Patch");
        call("apply_patch", json!({"command": text}))
    };
    assert_eq!(patch("*** Add File: src/new.rs"), "");
    assert_holds(&patch("*** Move to: stray.rs"), "stray.rs");
    assert_holds(&patch(&format!("*** Delete File: {SPEC}")), "sealed");
    for tool in ["write_file", "replace"] {
        assert_eq!(call(tool, json!({"file_path": LIB})), "");
        assert_holds(&call(tool, json!({"file_path": "stray.rs"})), "stray.rs");
    }
    assert_eq!(call("read_file", json!({"file_path": SPEC})), "");
    assert_holds(&call("run_shell_command", json!({"command": "specdeck waive a.spec --yes"})), "person");
}

#[test]
fn bad_input_and_bad_usage_never_block() {
    let repo = Sandbox::new().git();
    for args in [&["hook", "pre-tool-use"][..], &["hook", "stop"], &["hook"], &["hook", "x"], &["hook", "stop", "--x"]]
    {
        assert_eq!(repo.run_with_input(args, "not json").code, Some(1), "{args:?}");
    }
}

#[test]
fn the_stop_hook_returns_failures_and_not_a_humans_work() {
    let repo = Sandbox::new().spec(task().manual()).with(LIB, &library(41)).git().sealed();
    assert_holds(&to_stop(&repo), "got-41-instead");
    assert_eq!(to_stop(&repo.with(LIB, &library(42))), "");
}

#[test]
fn the_stop_hook_lets_go_of_an_idle_or_halted_agent() {
    let repo = Sandbox::new().with(LIB, &library(41)).git().sealed();
    assert_ne!(to_stop(&repo), "");
    assert_eq!(to_stop(&repo), "");
    assert_eq!(repo.status_of(SPEC)["stalled"], true);
    repo.write(LIB, &library(40));
    repo.ok(&["halt", SPEC, "--reason", "Impossible"]);
    assert_eq!(to_stop(&repo), "");
}

#[test]
fn an_objection_fits_the_protocols_limit() {
    let many = (0..200).fold(task(), |task, number| task.and(&format!("Case {number}"), "answers"));
    let said = to_stop(&Sandbox::new().spec(many).with(LIB, &library(41)).git().sealed());
    assert!((1..=10_000).contains(&said.chars().count()));
}

#[test]
fn a_sealed_task_that_calls_itself_a_capability_still_holds_the_agent() {
    let repo = Sandbox::new().git().sealed().with(SPEC, &task().text().replace("spec: task", "spec: capability"));
    let done = repo.run_with_input(&["hook", "stop"], &serde_json::json!({"cwd": repo.root}).to_string());
    assert_eq!(done.code, Some(2));
    assert_holds(&done.stderr, "[seal]");
}

#[test]
fn every_tool_that_writes_or_runs_is_judged() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git().sealed();
    let call =
        |tool: &str, input: Value| objection(&repo, "pre-tool-use", json!({"tool_name": tool, "tool_input": input}));
    for tool in ["Monitor", "PowerShell", "mcp__shell__run"] {
        assert_holds(&call(tool, json!({"command": "specdeck approve --yes"})), "person");
    }
    assert_holds(&call("mcp__files__write_file", json!({"path": "stray.rs"})), "stray.rs");
    assert_holds(&call("mcp_files_move_file", json!({"source": LIB, "destination": "stray.rs"})), "stray.rs");
    assert_holds(&call("write_file", json!({"file_path": "@specdeck.toml"})), "specdeck.toml is sealed");
    for (tool, input) in [
        ("write_file", json!({"file_path": "@src/new.rs"})),
        ("mcp__files__read_file", json!({"path": SPEC})),
        ("mcp__edit__read_file", json!({"path": SPEC})),
        ("mcp__files__create_directory", json!({"path": "build"})),
        ("mcp__forge__create_or_update_file", json!({"repo": "other", "path": "stray.rs"})),
    ] {
        assert_eq!(call(tool, input), "", "{tool}");
    }
}

#[test]
fn copilot_and_cursor_get_their_answer_on_stdout_and_are_never_locked_out() {
    let repo = Sandbox::new().spec(task().allow("src/**")).with(LIB, &library(41)).git().sealed();
    let ask = |hook: &str, input: Value| {
        let done = repo.run_with_input(&["hook", hook], &input.to_string());
        assert_eq!(done.code, Some(0), "{done:#?}");
        serde_json::from_str::<Value>(&done.stdout).unwrap_or_default()
    };
    let copilot = |event: &str, path: &str| {
        let input = json!({"path": path});
        json!({"hook_event_name": event, "timestamp": "now", "cwd": repo.root, "tool_name": "Write", "tool_input": input})
    };
    let denial = ask("pre-tool-use", copilot("PreToolUse", "stray.rs"));
    assert_eq!(denial["permissionDecision"], "deny");
    assert_holds(denial["permissionDecisionReason"].as_str().unwrap(), "stray.rs");
    assert_eq!(ask("pre-tool-use", copilot("PreToolUse", LIB)), Value::Null);
    assert_eq!(ask("stop", copilot("Stop", ""))["decision"], "block");
    repo.write(LIB, &library(40));
    let cursor = |status| json!({"cursor_version": "3", "workspace_roots": [repo.root], "status": status});
    assert_eq!(ask("stop", cursor("aborted")), Value::Null);
    assert_holds(ask("stop", cursor("completed"))["followup_message"].as_str().unwrap(), "got-40-instead");
    repo.write(".git/specdeck/ledger.sqlite", "damaged");
    assert_eq!(ask("pre-tool-use", copilot("PreToolUse", LIB)), Value::Null);
}

#[test]
fn the_stop_hook_finds_its_repository_from_a_submodule() {
    let repo = Sandbox::new().with(LIB, &library(41)).git();
    repo.sh("git clone -q . ../library && git -C ../library rm -rq specs && git -C ../library commit -qm Bare");
    repo.sh("git -c protocol.file.allow=always submodule add -q \"$SANDBOX/library\" library && git commit -qm Add");
    assert_holds(&to_stop(&repo.sealed().at("library")), "got-41-instead");
}

#[test]
fn waiting_for_a_subagent_is_no_stall_and_a_server_is_no_excuse() {
    let repo = Sandbox::new().with(LIB, &library(41)).git().sealed();
    let beside = |kind| objection(&repo, "stop", json!({"background_tasks": [{"type": kind, "status": "running"}]}));
    assert_eq!([beside("subagent"), beside("subagent")], ["", ""]);
    assert_holds(&beside("shell"), "got-41-instead");
}

#[test]
fn a_broken_set_up_is_told_once_and_is_no_stall() {
    let settings = format!("{SETTINGS}[checks.lint]\ncommand = ['no-such-linter']\n");
    let repo = Sandbox::new().with("specdeck.toml", &settings).git().sealed();
    repo.red(&[], "no-such-linter");
    assert_holds(&to_stop(&repo), "no-such-linter");
    assert_eq!((to_stop(&repo), &repo.status_of(SPEC)["stalled"]), (String::new(), &false.into()));
}

#[test]
fn the_empty_ignore_file_of_a_sandbox_is_within_any_boundaries() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git().sealed().with(".geminiignore", "");
    repo.green(&[]);
    repo.with(".geminiignore", "src/\n").red(&[], ".geminiignore");
}
