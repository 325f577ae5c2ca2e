//! Copies of trees other than the staged one, in each kind of folder.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::slots::Slot;
use super::{Checkout, Trust};
use crate::base::process;
use crate::vcs::{Access, ObjectId, Repo};

fn sh(dir: &Path, script: &str) -> String {
    let identity = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
    let mut command = process::command("sh");
    command.args(["-ec", script]).current_dir(dir).envs(identity.map(|name| (name, "a")));
    let done = command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("JJ_CONFIG", "/dev/null").output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    String::from_utf8_lossy(&done.stdout).trim().into()
}

fn repo(folder: &TempDir, script: &str) -> Repo {
    sh(folder.path(), &format!("mkdir repo; cd repo; {script}"));
    Repo::open(&folder.path().join("repo"), Access::Record).unwrap()
}

fn check_out(repo: &Repo, tree: &ObjectId) -> Checkout {
    let slot = Slot::take(repo, vec![repo.root.with_file_name("cache")], Trust::Unconfined).unwrap();
    Checkout::in_slot(slot, repo, tree, Trust::Unconfined, Vec::new()).unwrap()
}

fn two_trees_are_held_at_once_and_then_swapped(init: &str) {
    let folder = TempDir::new().unwrap();
    let files = "mkdir -p api/node_modules; echo .env > .gitignore; echo node_modules >> .gitignore
        echo env > api/.env; echo dep > api/node_modules/dep; echo old > api/entry";
    let repo = repo(&folder, &format!("{init}; {files}"));
    let old = repo.snapshot(&[]).unwrap().tree;
    sh(&repo.root, "rm api/entry; mkdir api/entry; echo new > api/entry/file");
    let new = repo.snapshot(&[]).unwrap().tree;
    let content = |copy: &Checkout| sh(&copy.dir, "find api -type f | sort | xargs cat | sort | xargs");
    let (first, second) = (check_out(&repo, &old), check_out(&repo, &new));
    assert_eq!([content(&first), content(&second)], ["dep env old", "dep env new"]);
    let dirs = [first.dir.clone(), second.dir.clone()];
    drop((first, second));
    let (first, second) = (check_out(&repo, &new), check_out(&repo, &old));
    assert_eq!([content(&first), content(&second)], ["dep env new", "dep env old"]);
    assert_eq!([first.dir, second.dir], dirs);
}

#[test]
fn trees_are_copied_in_git() {
    two_trees_are_held_at_once_and_then_swapped("git init -q");
}

#[test]
fn trees_are_copied_without_version_control() {
    two_trees_are_held_at_once_and_then_swapped("touch specdeck.toml");
}

#[test]
#[ignore = "needs jj"]
fn trees_are_copied_in_jj() {
    two_trees_are_held_at_once_and_then_swapped("jj git init --no-colocate");
    two_trees_are_held_at_once_and_then_swapped("jj git init --colocate");
}

#[test]
fn a_commit_becomes_the_head_and_brings_its_own_attributes() {
    let folder = TempDir::new().unwrap();
    let history = "git init -q; echo line > text; git add -A; git commit -qm Old
        echo 'text eol=crlf' > .gitattributes; git add -A; git commit -qm New";
    let repo = repo(&folder, history);
    for (revision, subject, text) in [("HEAD", "New", "line\r\n"), ("HEAD~", "Old", "line\n")] {
        let copy = check_out(&repo, &repo.resolve(revision).unwrap());
        assert_eq!(sh(&copy.dir, "git log -1 --format=%s; git status --short"), subject);
        assert_eq!(fs::read_to_string(copy.dir.join("text")).unwrap(), text);
    }
}
