//! Merges a stamped worktree into the working copy's branch, and removes it. Nothing uncommitted is lost in either.

use std::fs;
use std::path::PathBuf;

use super::together;
use crate::base::files::{IfExists, write_whole};
use crate::base::secrets::is_secret_file;
use crate::base::{Error, RepoPath, Result, text};
use crate::review::run::RunRequest;
use crate::review::state::{LoadOptions, Project, RepoState, load, loop_lock, terms};
use crate::vcs::{ObjectId, Renames};

/// What merging would do, for a person to read before it is done.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MergePlan {
    pub folder: PathBuf,
    /// The worktree's branch. jj has none.
    pub branch: Option<String>,
    /// The working copy's branch.
    pub target: Option<String>,
    pub stamped: ObjectId,
    head: ObjectId,
    /// The working copy has commits that the stamped one lacks, so the two have never run together.
    pub needs_merge_commit: bool,
    /// The files of the worktree that no commit has. They keep it from being removed.
    pub uncommitted: Vec<RepoPath>,
    /// What is deleted with the worktree, such as build output.
    pub ignored: Vec<RepoPath>,
}

pub fn plan(home: &Project, other: &Project, path: &RepoPath) -> Result<MergePlan> {
    plan_from(home, &load::current(home, LoadOptions::default())?, other, path)
}

fn plan_from(home: &Project, here: &RepoState, other: &Project, path: &RepoPath) -> Result<MergePlan> {
    let there = &load::around(other, path, None)?;
    let (repo, tracked) = (&other.repo, there.tracked(path)?);
    let refused = |why: &str| Error::refused(format!("cannot merge: {why}"));
    if repo.worktree.is_main() || repo.root == home.repo.root || home.repo.revision.is_some() {
        return Err(refused("only another worktree's work is merged into this one"));
    }
    // Anyone can write trailers, and a commit that was amended since may hold other code.
    let Some(stamp) = tracked.stamp.as_ref().filter(|stamp| stamp.holds && stamp.recorded.is_some()) else {
        return Err(refused("the work has no stamp of yours").hint("approve it, and stamp it"));
    };
    let head = here.snapshot.head.commit.clone().ok_or_else(|| refused("there is no commit here"))?;
    if here.snapshot.head.is_detached {
        return Err(refused("no branch is checked out here").hint("switch to the one that should get the work"));
    }
    if loop_lock::is_held(repo, path)? {
        return Err(refused("an agent is still at work").hint("stop it first"));
    }
    let is_on_the_stamp = there.snapshot.head.commit.as_ref() == Some(&stamp.commit);
    if !is_on_the_stamp && there.snapshot.head.commit.as_ref().map(|it| repo.is_ancestor(it, &head)) != Some(Ok(true)) {
        return Err(refused("the worktree has commits after its stamp").hint("approve and stamp those too"));
    }
    let committed = repo.tree_of(there.snapshot.head.commit.as_ref().unwrap_or(&stamp.commit))?;
    let mut uncommitted = there.sorted_paths_between(&committed, &there.snapshot.tree)?;
    uncommitted.extend(there.snapshot.left_out.iter().map(|left| left.path.clone()));
    uncommitted.extend(there.snapshot.worktrees.iter().cloned());
    let (secrets, ignored) = repo.ignored()?.into_iter().partition::<Vec<_>, _>(|path| is_secret_file(path));
    let is_a_copy = |path: &RepoPath| fs::read(repo.root.join(path)).ok() == fs::read(home.repo.root.join(path)).ok();
    uncommitted.extend(secrets.into_iter().filter(|path| !is_a_copy(path)));
    let branch = |state: &RepoState| state.snapshot.head.branch_name().map(String::from);
    Ok(MergePlan {
        folder: repo.root.clone(),
        branch: branch(there),
        target: branch(here),
        needs_merge_commit: !repo.is_ancestor(&head, &stamp.commit)? && !repo.is_ancestor(&stamp.commit, &head)?,
        stamped: stamp.commit.clone(),
        head,
        uncommitted,
        ignored: ignored
            .iter()
            .filter(|path| !ignored.iter().any(|it| it != *path && path.is_within(it)))
            .cloned()
            .collect(),
    })
}

/// Gives a sentence for the user.
pub fn merge(
    home: &Project,
    other: &Project,
    path: &RepoPath,
    shown: &MergePlan,
    request: &RunRequest,
) -> Result<String> {
    let repo = &home.repo;
    loop_lock::check_is_a_person(repo)?;
    let look_again = || {
        let here = load::current(home, LoadOptions::default())?;
        let now = plan_from(home, &here, other, path)?;
        if (&now.head, &now.stamped, &now.target) != (&shown.head, &shown.stamped, &shown.target) {
            return Err(Error::refused("not merged: the repository changed meanwhile").hint("merge again"));
        }
        Ok((here, now))
    };
    let (mut here, mut plan) = look_again()?;
    let name = plan.branch.clone().unwrap_or_else(|| plan.folder.file_name().unwrap_or_default().display().to_string());
    let mut merged = if repo.is_ancestor(&plan.stamped, &plan.head)? { &plan.head } else { &plan.stamped }.clone();
    if plan.needs_merge_commit {
        merged = repo.merge(&plan.head, &plan.stamped)?.map_err(|paths| {
            Error::refused(format!("not merged: {name} conflicts in {}", text::listed(paths)))
                .hint(format!("rebase it in {}, and approve it again", plan.folder.display()))
        })?;
        if let together::Trial::Failed(why) = together::try_commit(home, &merged, &plan.head, request)? {
            return Err(Error::refused(format!("not merged, because the merge does not pass. {why}")));
        }
        (here, plan) = look_again()?;
    }
    let copies = replace_copies(home, &here, path, [&plan.head, &merged])?;
    if plan.needs_merge_commit {
        merged = repo.commit_merge(&repo.tree_of(&merged)?, [&plan.head, &plan.stamped], &format!("Merge {name}"))?;
    }
    repo.advance(&plan.head, &merged, &copies)?;
    let done = format!("Merged {name}{}.", plan.target.map(|target| format!(" into {target}")).unwrap_or_default());
    let stays = |why: String| Ok(format!("{done} The worktree {} stays: {why}", plan.folder.display()));
    if !plan.uncommitted.is_empty() {
        return stays(format!("no commit has {}.", text::listed(&plan.uncommitted)));
    }
    match repo.remove_worktree(&plan.folder, plan.branch.as_deref()) {
        Ok(()) => Ok(format!("{done} Its worktree is removed.")),
        Err(error) => stays(error.to_string()),
    }
}

/// The worktree was given copies of uncommitted files, such as the contract, which now come back committed. Gives those.
/// Any other uncommitted edit that the merge would touch stops it.
fn replace_copies(
    home: &Project,
    here: &RepoState,
    contract: &RepoPath,
    [head, merged]: [&ObjectId; 2],
) -> Result<Vec<RepoPath>> {
    let repo = &home.repo;
    let edited = here.paths_between(&repo.tree_of(head)?, &here.snapshot.tree)?;
    let sealed = terms::sealed_texts(&home.ledger, &here.decisions, contract)?;
    let (mut copies, mut outdated, mut in_the_way) = (Vec::new(), Vec::new(), Vec::new());
    for path in repo.changes(head, merged, Renames::AsBothPaths)?.into_iter().map(|change| change.path) {
        if !edited.contains(&path) {
            continue;
        }
        let (own, landing) = (repo.file_at(&here.snapshot.tree, &path)?, repo.file_at(merged, &path)?);
        let text = text::normalised(&String::from_utf8_lossy(own.as_deref().unwrap_or_default()));
        match landing {
            _ if own == landing => {}
            Some(landing) if sealed.iter().any(|old| old.path == path && old.text == text) => {
                outdated.push((repo.root.join(&path), landing));
            }
            _ => in_the_way.push(path.clone()),
        }
        copies.push(path);
    }
    if !in_the_way.is_empty() {
        return Err(Error::refused(format!("not merged: you have uncommitted edits to {}", text::listed(in_the_way)))
            .hint("commit them or set them aside, and merge again"));
    }
    for (file, content) in outdated {
        write_whole(&file, content, IfExists::Replace)?;
    }
    Ok(copies)
}
