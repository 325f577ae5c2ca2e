//! The same flows in jj, alone and colocated with git.

use crate::sandbox::*;

fn in_each_layout(test: impl Fn(Sandbox)) {
    for layout in [Jj::Alone, Jj::Colocated] {
        test(Sandbox::new().spec(task().allow("src/**")).jj(layout));
    }
}

fn field(repo: &Sandbox, revision: &str, template: &str) -> String {
    repo.sh(&format!("jj log --no-graph -r '{revision}' -T '{template}'"))
}

#[test]
#[ignore = "needs jj"]
fn an_edit_under_a_stamp_opens_the_seal_again() {
    in_each_layout(|repo| {
        let repo = repo.sealed().with("src/new.rs", "");
        repo.approve_and_stamp(SPEC);
        repo.sh("jj edit @- && touch stray.txt");
        assert_eq!(repo.status_of(SPEC)["sealed"], true);
        repo.red(&[], "stray.txt");
    });
}

#[test]
#[ignore = "needs jj"]
fn work_merged_in_from_trunk_is_not_the_tasks() {
    in_each_layout(|repo| {
        repo.sh("touch theirs.txt && jj bookmark create main && jj new @- && touch src/ours.rs && jj new @ main");
        repo.green(&[]);
    });
}

#[test]
#[ignore = "needs jj"]
fn changes_are_judged_and_committing_hides_nothing_from_a_seal() {
    in_each_layout(|repo| {
        let repo = repo.sealed().with("src/new.rs", "");
        repo.green(&["--change-scope", "jj"]);
        repo.sh("touch stray.txt && jj commit -m Work");
        repo.red(&[], "stray.txt");
    });
}

#[test]
#[ignore = "needs jj"]
fn a_stamp_describes_the_change_and_later_edits_go_elsewhere() {
    in_each_layout(|repo| {
        repo.sh("touch src/new.rs && jj describe -m 'Add the answer'");
        let change = field(&repo, "@", "change_id.short(12)");
        repo.approve_and_stamp(SPEC);
        let description = field(&repo, &change, "description");
        assert!(description.starts_with("Add the answer"));
        assert_holds(&description, &format!("Spec-Change: {change}"));
        assert_eq!(repo.standing(), "stamped");
        repo.write("src/next.rs", "");
        repo.ok(&["verify-stamps", &change]);
        repo.sh("jj squash --use-destination-message");
        repo.refused(&["verify-stamps"], "tree");
    });
}

#[test]
#[ignore = "needs jj"]
fn an_immutable_change_is_not_rewritten() {
    in_each_layout(|repo| {
        repo.sh("touch src/new.rs && jj commit -m Work && jj tag set v1 -r @-");
        repo.ok(&["approve", SPEC, "--yes"]);
        repo.refused(&["stamp", SPEC], "immutable");
        repo.ok(&["stamp", SPEC, "--new-commit"]);
        assert_eq!(field(&repo, "v1", "description"), "Work");
        assert_holds(&repo.ok(&["verify-stamps"]), "checked 1 stamp");
    });
}

#[test]
#[ignore = "needs jj"]
fn looking_sees_an_edit_and_adds_no_operation() {
    in_each_layout(|repo| {
        repo.green(&[]);
        let operations = || repo.sh("jj op log --ignore-working-copy --no-graph -T id");
        let before = operations();
        assert!(!repo.is_stale());
        repo.write(LIB, &library(41));
        assert!(repo.is_stale());
        assert_eq!(operations(), before);
    });
}

#[test]
#[ignore = "needs jj"]
fn a_second_workspace_shares_the_seal_and_has_runs_of_its_own() {
    in_each_layout(|repo| {
        let repo = repo.sealed();
        repo.sh("jj workspace add ../two");
        let second = repo.at("../two").with("stray.txt", "");
        second.red(&[], "stray.txt");
        assert_eq!(second.status_of(SPEC)["sealed"], true);
        assert_eq!(repo.standing(), "new");
    });
}

#[test]
#[ignore = "needs jj"]
fn a_file_that_jj_declines_to_track_is_judged_by_its_path_and_named() {
    in_each_layout(|repo| {
        repo.write("src/big.bin", &"x".repeat(2 << 20));
        assert_holds(&repo.green(&[])["unchecked"].to_string(), "src/big.bin");
        assert!(!repo.is_stale());
        repo.sh("mv src/big.bin big.bin");
        repo.red(&[], "big.bin");
    });
}

#[test]
#[ignore = "needs jj"]
fn a_run_log_makes_no_run_stale() {
    in_each_layout(|repo| {
        repo.green(&["--run-log-dir", "."]);
        assert!(!repo.is_stale());
    });
}

#[test]
#[ignore = "needs jj"]
fn edits_and_commits_in_a_submodule_are_changes() {
    let repo = Sandbox::new().spec(task().allow("src/**")).git();
    repo.sh("git clone -q . ../lib && git -c protocol.file.allow=always submodule -q add ../lib vendor/lib");
    repo.commit("Add the library");
    repo.sh("jj git init --colocate");
    repo.green(&[]);
    for change in ["touch new", "git add new", "git commit -qm New"] {
        repo.at("vendor/lib").sh(change);
        assert_holds(&repo.red(&[], "vendor/lib")["unchecked"].to_string(), "jj does not record");
        assert!(!repo.is_stale(), "{change}");
    }
}

#[test]
#[ignore = "needs jj"]
fn a_conflicted_main_bookmark_counts_up_to_where_its_sides_part() {
    in_each_layout(|repo| {
        repo.sh("touch stray.txt && jj commit -m Ours && jj new --no-edit @-- -m Theirs");
        let operation = repo.sh("jj op log --no-graph --limit=1 -T id");
        repo.sh(&format!(
            "jj bookmark create main -r @- && jj --at-op {operation} bookmark create main -r '@--+ ~ @-'"
        ));
        assert_holds(&repo.sh("jj bookmark list"), "conflicted");
        repo.red(&[], "stray.txt");
        repo.remove("stray.txt");
        repo.sh("jj config set --user 'revset-aliases.\"trunk()\"' main");
        repo.green(&[]);
    });
}

#[test]
#[ignore = "needs jj"]
fn word_wrap_changes_nothing() {
    let repo = Sandbox::new().jj(Jj::Alone).with("src/new.rs", "");
    repo.sh("jj config set --user ui.log-word-wrap true");
    repo.sh(&format!(
        "export COLUMNS=20; specdeck approve {SPEC} --yes && specdeck stamp {SPEC} && specdeck verify-stamps"
    ));
}

#[test]
#[ignore = "needs jj"]
fn a_run_stays_current_however_jj_and_git_convert_line_endings() {
    for (in_jj, in_git) in [("input", "false"), ("input-output", "false"), ("none", "true")] {
        let repo = Sandbox::new().with(".gitattributes", "*.txt text\n").jj(Jj::Colocated);
        repo.sh(&format!(
            "jj config set --user working-copy.eol-conversion {in_jj}; git config core.autocrlf {in_git}"
        ));
        let files = [("crlf.txt", "a\r\nb\r\n"), ("mixed", "a\r\nb\n"), ("lone", "a\rb\r\n"), ("binary", "\0\r\n")];
        for (path, text) in &files {
            repo.write(path, text);
        }
        repo.green(&[]);
        assert!(!repo.is_stale(), "{in_jj}");
        repo.write("crlf.txt", "a\nb\n");
        assert_eq!(repo.is_stale(), in_jj == "none");
    }
}

#[test]
#[ignore = "needs jj"]
fn a_blank_user_name_is_not_the_approver() {
    let repo = Sandbox::new().jj(Jj::Alone).with("src/new.rs", "");
    repo.sh("jj config set --user user.name '\" \"'");
    repo.approve_and_stamp(SPEC);
    assert_holds(&field(&repo, "@-", "description"), "Spec-Approved-By: Reviewer <");
}

#[test]
#[ignore = "needs jj"]
fn installing_the_commit_hook_says_that_jj_will_not_run_it() {
    in_each_layout(|repo| {
        let done = repo.run(&["install-hooks"]);
        assert_holds(&done.stderr, "jj runs no git hooks");
        assert_eq!(done.code == Some(0), repo.has(".git/hooks/pre-commit"));
    });
}
