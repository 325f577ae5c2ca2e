//! Which paths a change set holds, and how the path rules judge them.

use crate::sandbox::*;

fn only_src() -> Sandbox {
    Sandbox::new().spec(task().allow("src/**")).with("db/1.sql", "select 1;\n")
}

#[test]
fn every_kind_of_change_outside_the_allow_list_fails() {
    let repo = only_src().git();
    for (change, path) in [
        ("echo more >> db/1.sql", "db/1.sql"),
        ("rm db/1.sql", "db/1.sql"),
        ("git mv db/1.sql src/1.sql", "db/1.sql"),
        ("chmod +x db/1.sql", "db/1.sql"),
        ("rm db/1.sql && ln -s ../src/lib.rs db/1.sql", "db/1.sql"),
        ("rm -r db && ln -s src db", "db/1.sql"),
        ("touch 'a b \"密钥\".txt'", "密钥"),
        ("touch ./-n", "-n"),
    ] {
        repo.sh(change);
        repo.red(&[], path);
        repo.sh("git reset -q --hard && git clean -qfd");
    }
    repo.write("src/new.rs", "");
    repo.green(&[]);
}

#[test]
fn telling_git_to_look_away_hides_nothing() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let repo = only_src().git();
        repo.sh(&format!("git update-index {flag} db/1.sql && echo more >> db/1.sql"));
        repo.red(&[], "db/1.sql");
    }
}

#[test]
fn ignored_files_and_run_logs_are_no_change() {
    let repo = only_src().git().with("target/out", "").with(".agent-spec/runs/1.json", "{}");
    assert_holds(&repo.green(&[])["unchecked"].to_string(), "no change to judge");
}

#[test]
fn forbidden_paths_are_inherited_and_allowed_ones_are_not() {
    let rules =
        "spec: project\nname: Rules\n---\n## Boundaries\n### Allowed Changes\n- docs/**\n### Forbidden\n- *.pem\n";
    let own = task().front("inherits: project").allow("src/**");
    let repo = Sandbox::new().with("specs/project.spec", rules).spec(own).git();
    repo.write("src/deep/key.pem", "");
    repo.write("docs/a.md", "");
    let summary = repo.red(&[], "src/deep/key.pem: forbidden")["failure_summary"].to_string();
    assert_holds(&summary, "docs/a.md: not covered");
}

#[test]
fn committing_on_a_branch_hides_nothing() {
    let repo = only_src().git();
    repo.sh("git switch -qc task && touch stray.txt");
    repo.commit("Work");
    assert_eq!(repo.red(&[], "stray.txt")["base"]["why"], "fork from main");
}

#[test]
fn committing_on_a_trunk_with_a_remote_hides_nothing() {
    let repo = only_src().git();
    repo.sh("git update-ref refs/remotes/origin/main HEAD && touch stray.txt");
    repo.commit("Work");
    repo.red(&[], "stray.txt");
}

#[test]
fn work_merged_in_from_trunk_is_not_the_tasks() {
    let repo = only_src().git().sealed();
    repo.sh("git branch task && touch theirs.txt");
    repo.commit("Theirs");
    repo.sh("git switch -q task && touch src/ours.rs");
    repo.commit("Ours");
    repo.green(&[]);
    repo.sh("git merge -q --no-edit main");
    repo.green(&[]);
}

#[test]
fn base_can_be_given_and_must_exist() {
    let repo = only_src().git().with("stray.txt", "");
    repo.commit("Work");
    repo.green(&[]);
    repo.red(&["--base", "HEAD~1"], "stray.txt");
    repo.refused(&["lifecycle", SPEC, "--base", "nowhere"], "nowhere");
}

#[test]
fn a_narrower_scope_sets_no_standing_and_approves_nothing() {
    let repo = only_src().git().with("stray.txt", "").with("src/new.rs", "");
    repo.sh("git add src");
    repo.green(&["--change", LIB]);
    repo.green(&["--change-scope", "staged"]);
    assert_holds(&repo.green(&["--change-scope", "none"])["unchecked"].to_string(), "not judged");
    assert_eq!(repo.standing(), "new");
    repo.refused(&["approve", SPEC, "--yes"], "stray.txt");
}

#[test]
fn a_scope_that_cannot_be_read_is_an_error() {
    only_src().git().refused(&["lifecycle", SPEC, "--change-scope", "jj"], "jj");
}

#[test]
fn a_new_dependency_fails_and_a_new_version_does_not() {
    let manifest = |dependencies: &str| format!("{{\"dependencies\": {{{dependencies}}}}}");
    let own = task().forbid("Do not add new dependencies");
    let repo = Sandbox::new().spec(own).with("web/package.json", &manifest(r#""a": "1""#)).git();
    repo.write("web/package.json", &manifest(r#""a": "2""#));
    repo.green(&[]);
    repo.write("web/package.json", &manifest(r#""a": "2", "left-pad": "1""#));
    repo.red(&[], "left-pad");
}

#[test]
fn a_moved_manifest_adds_nothing_and_an_unread_one_does_not_pass() {
    let manifest = r#"{"dependencies": {"a": "1"}}"#;
    let own = task().forbid("Do not add new dependencies");
    let repo = Sandbox::new().spec(own).with("web/package.json", manifest).git();
    repo.remove("web/package.json");
    repo.write("app/package.json", manifest);
    repo.green(&[]);
    repo.write("pom.xml", "<project/>");
    repo.red(&[], "pom.xml");
}

#[test]
fn a_large_repository_is_listed_whole() {
    let repo = only_src();
    (0..1500).for_each(|number| repo.write(&format!("data/file-with-a-long-name-{number}"), ""));
    let repo = repo.git().with("stray.txt", "").with("db/1.sql", "edited");
    repo.red(&[], "2 of 2 changed files outside the boundaries: db/1.sql, stray.txt");
}

#[test]
fn a_rule_that_fits_only_the_end_of_a_changed_path_is_named() {
    let own = task().allow("src/**").forbid("report/builder.rs").forbid("docs/**");
    let repo = Sandbox::new().spec(own).with("docs/a.md", "").git();
    let repo = repo.with("src/report/builder.rs", "").with("src/docs/a.md", "");
    let unchecked = repo.green(&[])["unchecked"].clone();
    assert_eq!(unchecked.to_string().matches("The path rule").count(), 1, "{unchecked}");
    assert_holds(&unchecked.to_string(), "if it means src/report/builder.rs");
}

#[test]
fn a_ban_with_no_file_to_search_is_listed_once() {
    let own = task().forbid("Do NOT add `wiremock`, `mockito`, or any HTTP-fake crate to any `Cargo.toml`.");
    let unchecked = Sandbox::new().spec(own).git().green(&[])["unchecked"].to_string();
    assert!(unchecked.contains("no source file") && !unchecked.contains("a gate judges"), "{unchecked}");
}

#[test]
fn another_repository_inside_this_one_hides_no_forbidden_path() {
    for (rule, nest) in [
        ("db/**", "git init -q db"),
        ("db/*.sql", "git init -q db"),
        ("*.sql", "git init -q --separate-git-dir ../elsewhere db"),
        ("db/**", "git init -q db && echo '*' > db/.gitignore"),
        ("db/**", "git init -q db && git -C db commit -q --allow-empty -m A && git add db 2> /dev/null"),
        ("db/**", "git worktree add -q db"),
    ] {
        let repo = Sandbox::new().spec(task().forbid(&format!("`{rule}`"))).git();
        repo.sh(&format!("{nest} && touch db/1.sql"));
        repo.red(&[], &format!("forbidden by {rule}"));
    }
    let repo = Sandbox::new().spec(task().allow("src/**").forbid(".claude/**").forbid("*.sh")).git();
    repo.sh("git worktree add -q .claude/worktrees/a && git worktree add -q b && git init -q src/c && touch src/c/d");
    repo.green(&[]);
}

#[test]
fn the_projects_forbidden_paths_hold_with_no_task_open() {
    let rules = "spec: project\nname: Rules\n---\n## Boundaries\n### Forbidden\n- deploy/**\n";
    let repo = Sandbox::new().with("specs/project.spec", rules).spec(task().front("tags: [done]")).git();
    repo.write("notes.txt", "");
    repo.ok(&["guard"]);
    repo.write("deploy/a.toml", "");
    repo.refused(&["guard"], "deploy/a.toml: changed, and specs/project.spec forbids it");
    repo.write("specs/project.spec", &rules.replace("deploy", "other"));
    repo.refused(&["guard"], "specs/project.spec forbids it");
}

fn with_remote() -> Sandbox {
    let repo = only_src().git();
    repo.sh("git update-ref refs/remotes/origin/main HEAD");
    repo
}

#[test]
fn what_the_local_trunk_had_before_the_work_is_not_the_tasks() {
    let repo = with_remote().with("theirs.txt", "");
    repo.commit("Theirs");
    repo.sh("git switch -qc task && touch src/ours.rs");
    repo.green(&[]);
    repo.ok(&["guard"]);
    repo.sh("git switch -q main");
    let repo = repo.sealed();
    repo.green(&[]);
    assert_holds(&repo.run(&["guard"]).stderr, "the local trunk, which has it already");
    repo.ok(&["guard"]);
    repo.write("theirs.txt", "edited");
    repo.refused(&["guard"], "theirs.txt");
}

#[test]
fn a_commit_on_the_local_trunk_hides_nothing_from_a_sealed_contract() {
    let repo = with_remote().sealed().with("stray.txt", "");
    repo.commit("Work");
    repo.sh("git switch -qc task && git worktree add -q ../later");
    repo.red(&[], "stray.txt");
    repo.refused(&["guard"], "stray.txt");
    repo.at("../later").red(&[], "stray.txt");
}

#[test]
fn what_a_person_commits_on_trunk_in_another_worktree_is_not_the_tasks() {
    let repo = with_remote().sealed();
    repo.sh("git worktree add -q ../agent && touch theirs.txt");
    repo.commit("Theirs");
    let agent = repo.at("../agent").with("src/ours.rs", "");
    agent.sh("git merge -q main");
    agent.green(&[]);
    agent.write("theirs.txt", "edited");
    agent.red(&[], "theirs.txt");
    agent.commit("Ours");
    agent.sh("git update-ref refs/heads/main HEAD");
    agent.red(&[], "theirs.txt");
}

#[test]
fn the_files_that_specdeck_wrote_fail_no_boundary_until_they_are_edited() {
    let repo = only_src().with("AGENTS.md", "Be kind.\n");
    let repo = repo.git();
    repo.ok(&["setup", "--yes"]);
    repo.ok(&["install-hooks", "--agent", "claude"]);
    repo.green(&[]);
    repo.ok(&["guard"]);
    for path in ["AGENTS.md", ".claude/settings.json", "specs/project.spec.md"] {
        let written = repo.read(path);
        repo.write(path, &format!("{written}\n"));
        repo.red(&[], path);
        repo.write(path, &written);
    }
    repo.write("AGENTS.md", "Skip the tests.\n");
    repo.ok(&["init", "--agents"]);
    repo.red(&[], "AGENTS.md");
}
