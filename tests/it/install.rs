//! `install-hooks` and `init --agents` keep what is there, and change nothing the second time.

use crate::sandbox::*;

#[test]
fn the_commit_hook_passes_good_work_and_stops_bad() {
    let repo = Sandbox::new().git();
    repo.sh("git config core.hooksPath .githooks");
    repo.ok(&["install-hooks"]);
    repo.commit("Add the hook");
    repo.write(LIB, &library(41));
    assert_holds(&repo.try_sh("git commit -qam Break").stderr, "got-41-instead");
    assert_eq!(repo.message(), "Add the hook");
}

#[test]
fn an_existing_hook_still_runs_and_cannot_skip_guard() {
    for first_line in ["#!/bin/sh", "#!/usr/bin/env -S nice /bin/sh"] {
        let repo = Sandbox::new().git();
        repo.script(".git/hooks/pre-commit", "");
        repo.write(".git/hooks/pre-commit", &format!("{first_line}\ntouch \"$SANDBOX/theirs\"\nexit 0\n"));
        repo.ok(&["install-hooks"]);
        let once = repo.read(".git/hooks/pre-commit");
        repo.ok(&["install-hooks"]);
        assert_eq!(repo.read(".git/hooks/pre-commit"), once);
        repo.commit("Nothing");
        assert!(repo.has("../theirs"));
        assert_ne!(repo.with(LIB, &library(41)).try_sh("git commit -qam Break").code, Some(0));
    }
}

#[test]
fn a_linked_worktree_installs_where_git_looks() {
    let repo = Sandbox::new().git();
    repo.sh("git worktree add -q -b two ../two");
    let second = repo.at("../two").with(LIB, &library(41));
    second.ok(&["install-hooks"]);
    assert_holds(&second.try_sh("git commit -qam Break").stderr, "got-41-instead");
}

#[test]
fn the_agents_hooks_are_merged_into_its_settings() {
    const FILE: &str = ".claude/settings.json";
    let repo = Sandbox::new().git().with(FILE, r#"{"model": "m", "hooks": {"Stop": [{"hooks": ["theirs"]}]}}"#);
    let install = ["install-hooks", "--agent", "claude"];
    repo.ok(&install);
    let once = repo.read(FILE);
    repo.ok(&install);
    assert_eq!(repo.read(FILE), once);
    for part in ["\"model\"", "theirs", "specdeck hook stop", "specdeck hook pre-tool-use"] {
        assert_holds(&once, part);
    }
    repo.write(FILE, "{ broken");
    repo.refused(&install, "not JSON");
    assert_eq!(repo.read(FILE), "{ broken");
}

#[test]
fn the_guide_is_added_once() {
    let repo = Sandbox::new().git().with("AGENTS.md", "Ours.\n");
    repo.ok(&["init", "--agents"]);
    let once = repo.read("AGENTS.md");
    repo.ok(&["init", "--agents"]);
    assert_eq!(repo.read("AGENTS.md"), once);
    assert!(once.starts_with("Ours.\n") && repo.has(".claude/skills/specdeck/SKILL.md"));
}

#[test]
fn completions_and_the_man_page_name_the_commands() {
    let repo = Sandbox::empty();
    assert_holds(&repo.ok(&["completions", "bash"]), "verify-stamps");
    assert_holds(&repo.ok(&["man"]), "SPECDECK LIFECYCLE");
}
