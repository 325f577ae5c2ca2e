//! `sync`: what travels, what stays, and what a remote or a connection can do wrong.

use super::SHARED_REF;
use crate::sandbox::{Jj, LIB, SPEC, Sandbox, assert_holds, items, library, task};

fn team() -> (Sandbox, Sandbox) {
    let lead = Sandbox::new().git().published();
    let developer = lead.clone_for("developer");
    (lead, developer)
}

fn decisions(repo: &Sandbox) -> usize {
    items(&repo.json(&["history"])["decisions"]).count()
}

#[test]
fn a_seal_travels_once_and_holds_the_other_clone_to_its_text() {
    let (lead, developer) = team();
    assert_eq!(lead.sync(), "origin: received 0 decisions, sent 0\n");
    lead.ok(&["seal", SPEC, "--yes"]);
    assert_eq!(lead.sync(), "origin: received 0 decisions, sent 1\n");
    assert_eq!(developer.sync(), "origin: received 1 decision, sent 0\n");
    for clone in [&lead, &developer] {
        assert_eq!(clone.sync(), "origin: received 0 decisions, sent 0\n");
    }
    developer.write(SPEC, &task().allow("**").text());
    developer.red(&[], "sealed by Reviewer");
}

#[test]
fn notes_reach_a_linked_worktree_though_the_reviewed_code_never_came() {
    let (lead, developer) = team();
    lead.write("secret.txt", "a-forgotten-secret\n");
    lead.ok(&["reject", SPEC, "--note", "Name the \x1b]0;constant\x07"]);
    lead.sync();
    developer.sh("git worktree add -q -b task ../task");
    let worktree = developer.at("../task");
    worktree.sync();
    assert_holds(&worktree.lifecycle(&[])["notes"].to_string(), "Name the");
    assert_holds(&worktree.ok(&["history"]), "Name the ␛]0;constant␇");
    assert!(!lead.sh("git -C ../origin cat-file --batch-all-objects --batch").contains("a-forgotten-secret"));
}

#[test]
fn an_approval_with_its_ruling_and_waiver_lets_the_other_clone_stamp() {
    let lead = Sandbox::new().spec(task().manual().allow("src/**")).git().published();
    let developer = lead.clone_for("developer");
    developer.write("NOTES.md", "outside\n");
    developer.push_work();
    developer.red(&[], "NOTES.md");
    lead.sh("git fetch -q && git switch -q work");
    lead.ok(&["waive", SPEC, "--check", "boundaries", "--note", "Fine", "--yes"]);
    lead.ok(&["rule", SPEC, "--scenario", "Looks right", "--pass", "--note", "Seen", "--yes"]);
    lead.ok(&["approve", SPEC, "--yes"]);
    lead.sync();
    developer.sync();
    assert_eq!(developer.standing(), "approved");
    developer.green(&[]);
    developer.write("src/later.txt", "more\n");
    developer.refused(&["stamp", SPEC], "approv");
    developer.remove("src/later.txt");
    developer.ok(&["stamp", SPEC, "--new-commit"]);
    assert_holds(&developer.message(), "Spec-Approved-By: Reviewer");
}

#[test]
fn a_test_that_fails_here_withdraws_another_clones_approval() {
    let (lead, developer) = team();
    lead.ok(&["approve", SPEC, "--yes"]);
    lead.sync();
    developer.during_tests("failure='<failure message=\"only-here\"/>'");
    developer.red(&[], "only-here");
    developer.sync();
    assert_eq!(developer.standing(), "failing");
}

#[test]
fn an_approval_of_code_that_never_came_is_no_error() {
    let (lead, developer) = team();
    lead.write(LIB, &(library(42) + "// Only here.\n"));
    lead.ok(&["approve", SPEC, "--yes"]);
    lead.sync();
    developer.sync();
    developer.green(&[]);
    assert_eq!(developer.standing(), "passing");
    developer.refused(&["stamp", SPEC], "cannot stamp");
    developer.ok(&["gc"]);
}

#[test]
fn clones_that_sync_at_once_lose_nothing() {
    let lead = Sandbox::new().git().published();
    let clones = ["a", "b", "c", "d"].map(|name| lead.clone_for(name));
    for round in 1..=2 {
        for clone in &clones {
            drop(clone.ok(&["seal", SPEC, "--yes"]));
        }
        let twice = clones.iter().chain(&clones[..1]);
        let syncs: Vec<_> = twice.map(|clone| clone.spawn(&["sync"])).collect();
        for mut sync in syncs {
            assert!(sync.wait().unwrap().success());
        }
        assert_eq!(lead.shared_records().lines().count(), 4 * round);
    }
    lead.sync();
    assert_eq!(decisions(&lead), 8);
}

#[test]
fn a_push_that_loses_a_race_is_made_again() {
    let (lead, developer) = team();
    developer.ok(&["halt", SPEC, "--reason", "Cannot"]);
    lead.script("../receive", r#"specdeck -C "$SANDBOX/developer" sync >&2; exec git receive-pack "$@""#);
    lead.sh(r#"git config remote.origin.receivepack "$SANDBOX/receive""#);
    lead.ok(&["reject", SPEC, "--note", "No"]);
    assert_eq!(lead.sync(), "origin: received 1 decision, sent 1\n");
    assert_eq!(lead.shared_records().lines().count(), 2);
}

#[test]
fn a_cut_connection_changes_nothing() {
    let (lead, developer) = team();
    developer.ok(&["halt", SPEC, "--reason", "Cannot"]);
    developer.sync();
    lead.ok(&["reject", SPEC, "--note", "No"]);
    lead.script("../receive", r#"mv "$SANDBOX/origin" "$SANDBOX/gone"; exit 1"#);
    lead.sh(r#"git config remote.origin.receivepack "$SANDBOX/receive""#);
    for _before_and_after_the_fetch in 0..2 {
        lead.refused(&["sync"], "nothing was changed");
        assert_eq!(decisions(&lead), 1);
    }
    lead.sh("mv ../gone ../origin && git config --unset remote.origin.receivepack");
    assert_eq!(lead.sync(), "origin: received 1 decision, sent 1\n");
}

#[test]
fn a_clone_that_may_not_push_only_fetches_and_says_so() {
    let (lead, developer) = team();
    lead.ok(&["seal", SPEC, "--yes"]);
    lead.sync();
    developer.ok(&["halt", SPEC, "--reason", "Cannot"]);
    assert_eq!(developer.json(&["sync", "--fetch-only"])["unsent"], 1);
    lead.script("../origin/hooks/pre-receive", "echo read-only token >&2; exit 1");
    let said = developer.sync();
    assert!(said.contains("read-only token") && said.contains("1 not shared") && developer.is_sealed(SPEC), "{said}");
    lead.remove("../origin/hooks/pre-receive");
    assert_eq!(developer.sync(), "origin: received 0 decisions, sent 1\n");
}

#[test]
fn bad_huge_and_unknown_records_are_passed_over_with_a_warning() {
    let (lead, developer) = team();
    lead.ok(&["seal", SPEC, "--yes"]);
    lead.sync();
    let seal = lead.shared_records();
    let unknown = seal.replace(r#""kind":"seal""#, r#""kind":"later""#);
    let unseal = seal.replace(r#""kind":"seal""#, r#""kind":"unseal""#).replace(r#""clock":"#, r#""clock":99"#);
    lead.share_records(&format!("{{\n{unknown}\n{unseal}\n{}\n{}\n", seal.replace(SPEC, "../x"), "x".repeat(2 << 20)));
    lead.share_records(&"x".repeat(5 << 20));
    lead.share_file("README", "Hello\n");
    let said = developer.sync();
    for why in
        ["not readable", "newer specdeck", "a year ahead", "outside", "limit of 1 MB", "limit of 4 MB", "(README)"]
    {
        assert_holds(&said, why);
    }
    assert!(developer.is_sealed(SPEC));
    developer.ok(&["unseal", SPEC, "--yes"]);
    assert_eq!(developer.sync(), "origin: received 0 decisions, sent 1\n");
}

#[test]
fn any_clone_restores_what_a_remote_has_lost() {
    let (lead, developer) = team();
    lead.ok(&["seal", SPEC, "--yes"]);
    lead.sync();
    developer.sync();
    lead.sh(&format!("git -C ../origin update-ref -d {SHARED_REF}"));
    assert_eq!(developer.sync(), "origin: received 0 decisions, sent 1\n");
    assert_eq!(lead.sync(), "origin: received 0 decisions, sent 0\n");
}

#[test]
fn sync_touches_no_other_ref_and_runs_no_hook() {
    let (lead, _) = team();
    lead.script(".git/hooks/pre-push", "exit 1");
    lead.sh("git tag -am Mine mine && git branch unpushed");
    lead.sh("for key in push.followTags fetch.pruneTags remote.origin.mirror; do git config $key true; done");
    lead.ok(&["seal", SPEC, "--yes"]);
    assert_eq!(lead.sync(), "origin: received 0 decisions, sent 1\n");
    assert_eq!(
        lead.sh("git -C ../origin for-each-ref --format='%(refname)'"),
        format!("refs/heads/main\n{SHARED_REF}")
    );
    assert_eq!(lead.sh("git tag"), "mine");
}

#[test]
fn a_shallow_or_partial_clone_syncs_too() {
    let (lead, _) = team();
    for _ in 0..2 {
        lead.ok(&["seal", SPEC, "--yes"]);
        lead.sync();
    }
    lead.sh("git -C ../origin config uploadpack.allowFilter true");
    for (name, flag) in [("shallow", "--depth=1"), ("partial", "--filter=blob:none")] {
        lead.sh(&format!(r#"git clone -q {flag} "file://$SANDBOX/origin" ../{name}"#));
        let clone = lead.at(&format!("../{name}"));
        assert_holds(&clone.sync(), "received 2");
    }
}

#[test]
fn the_remote_is_origin_the_only_one_or_the_one_named() {
    let repo = Sandbox::new().git().sealed();
    repo.refused(&["sync"], "no remote");
    repo.sh("git init -q --bare ../a && git init -q --bare ../b && git remote add a ../a");
    assert_holds(&repo.sync(), "a: received 0 decisions, sent 1");
    assert_holds(&repo.ok(&["sync", "../b"]), "sent 1");
    repo.sh("git remote add b ../b");
    repo.refused(&["sync"], "a, b");
    repo.refused(&["sync", "--", "--upload-pack=touch ran"], "nothing was changed");
    assert!(!repo.has("ran"));
}

#[test]
#[ignore = "needs jj"]
fn jj_syncs_through_its_git_remote() {
    for layout in [Jj::Alone, Jj::Colocated] {
        let repo = Sandbox::new().jj(layout).sealed();
        repo.sh("git init -q --bare -b main ../origin && jj git remote add origin ../origin");
        repo.sh("jj bookmark create main -r @- && jj git push -b main");
        assert_holds(&repo.sync(), "sent 1");
        let developer = repo.clone_for("developer");
        developer.sync();
        assert!(developer.is_sealed(SPEC));
        assert!(!repo.sh("jj log -r 'all()'").contains("Share"));
    }
}
