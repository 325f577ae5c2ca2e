//! The worktree in which an agent works on one contract: found, or made beside the main checkout.

use std::fs;
use std::path::{Path, PathBuf};

use crate::base::files::{IfExists, lock_for_edits, write_whole};
use crate::base::{Context, Error, RepoPath, Result, text};
use crate::review::state::{Project, RepoState, load, own_files, take_up, terms};
use crate::rules::{TrackedContract, loops};
use crate::vcs::{self, Access, Vcs};
use crate::{scratch, settings};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum OwnWorktree {
    Existing(PathBuf),
    New(NewWorktree),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewWorktree {
    pub folder: PathBuf,
    /// In jj, the workspace's name.
    pub branch: String,
    /// The uncommitted files that it gets: the contract with its ancestors and settings, and what specdeck set up.
    pub copied: Vec<RepoPath>,
    /// The other uncommitted files.
    pub left_behind: Vec<RepoPath>,
}

/// The linked worktree that took the contract up. That of `project` comes first.
pub fn find(project: &Project, path: &RepoPath) -> Result<Option<PathBuf>> {
    let mut taken_up = project.ledger.taken_up()?;
    taken_up.retain(|taken| taken.contract == *path && !taken.worktree.is_main());
    taken_up.sort_by_key(|taken| taken.worktree != project.repo.worktree);
    for taken in taken_up {
        let folder = PathBuf::from(RepoPath::new(taken.worktree.as_str()).as_ref());
        if taken.worktree.exists()? && folder.join(path).exists() && vcs::branch_in(&folder)? == taken.branch {
            return Ok(Some(folder));
        }
    }
    Ok(None)
}

pub fn plan(project: &Project, state: &RepoState, path: &RepoPath) -> Result<OwnWorktree> {
    if let Some(folder) = find(project, path)? {
        return Ok(OwnWorktree::Existing(folder));
    }
    let (repo, tracked) = (&project.repo, state.tracked(path)?);
    let Some(head) = state.snapshot.head.commit.as_ref().filter(|_| repo.vcs != Vcs::None) else {
        return Err(
            Error::refused("a worktree starts from a commit, and there is none").hint("commit the project first")
        );
    };
    let trees = [&repo.tree_of(head)?, &state.snapshot.tree];
    let mut left_behind = state.sorted_paths_between(trees[0], trees[1])?;
    let mut copied = own_files::among(repo, trees, &left_behind)?;
    copied.extend(left_behind.iter().filter(|path| path.as_str() == settings::FILE).cloned());
    // A contract may be ignored, and so be in no snapshot.
    let is_committed =
        |path: &RepoPath| !left_behind.contains(path) && state.snapshot.files.binary_search(path).is_ok();
    let sources = tracked.contract.sources.iter().map(|source| &source.path);
    copied.extend(sources.filter(|path| !is_committed(path) && !path.is_outside()).cloned());
    copied.retain(|path| repo.root.join(path).is_file());
    copied.sort();
    copied.dedup();
    left_behind.retain(|path| !copied.contains(path));
    let (folder, branch) = free_place(project, path)?;
    Ok(OwnWorktree::New(NewWorktree { folder, branch, copied, left_behind }))
}

/// Beside the main checkout, a path such as `../library` leads where it does from there.
fn free_place(project: &Project, path: &RepoPath) -> Result<(PathBuf, String)> {
    let repo = &project.repo;
    let others = if repo.worktree.is_main() { Vec::new() } else { vcs::other_checkouts(&repo.root) };
    let main = others.first().unwrap_or(&repo.root);
    let stem = path.file_name().split(".spec").next().unwrap_or_default();
    let words: Vec<_> = stem.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|it| !it.is_empty()).collect();
    let stem = if words.is_empty() { "task".into() } else { words.join("-") };
    let (mut name, mut number) = (stem.clone(), 1);
    loop {
        let folder = main.with_file_name(format!("{}-{name}", main.file_name().unwrap_or_default().display()));
        if folder.symlink_metadata().is_err() && !repo.has_branch_or_workspace(&name)? {
            return Ok((folder, name));
        }
        number += 1;
        name = format!("{stem}-{number}");
    }
}

/// Gives the contract's worktree, ready for a loop.
pub fn open(project: &Project, path: &RepoPath) -> Result<Project> {
    let _lock = lock_for_edits(&project.repo.root);
    let state = load::around(project, path, None);
    let tracked = state.as_ref().ok().and_then(|state| state.tracked(path).ok());
    if let Some(folder) = find(project, path)? {
        if let Some(tracked) = tracked.filter(|tracked| tracked.is_as_sealed()) {
            bring_up_to_date(project, tracked, &folder)?;
        }
        return Project::open(&folder, Access::Record);
    }
    let state = state?;
    loops::check_sealed(state.tracked(path)?)?;
    let new = match plan(project, &state, path)? {
        OwnWorktree::Existing(folder) => return Project::open(&folder, Access::Record),
        OwnWorktree::New(new) => new,
    };
    project.repo.add_worktree(&state.snapshot, &new.branch, &new.folder)?;
    for file in &new.copied {
        let content = fs::read(project.repo.root.join(file)).cannot(format_args!("read {file}"))?;
        write_whole(&new.folder.join(file), content, IfExists::Replace)?;
    }
    let made = Project::open(&new.folder, Access::Record)?;
    let there = load::around(&made, path, None)?;
    take_up(&made, &there, there.tracked(path)?)?;
    let lent = scratch::lend_dependencies(&project.repo, &new.folder);
    lent.map_err(|error| error.hint(format!("install the packages in {}, and begin again", new.folder.display())))?;
    Ok(made)
}

/// A contract that was sealed again here replaces, in the worktree, a text that was sealed before.
fn bring_up_to_date(project: &Project, tracked: &TrackedContract, folder: &Path) -> Result<()> {
    let earlier = terms::sealed_texts(&project.ledger, &project.decisions(), tracked.path())?;
    for source in tracked.contract.sources.iter().filter(|source| !source.path.is_outside()) {
        let file = folder.join(&source.path);
        let there = text::normalised(&fs::read_to_string(&file).unwrap_or_default());
        if there != source.text && earlier.iter().any(|old| old.path == source.path && old.text == there) {
            write_whole(&file, &source.text, IfExists::Replace)?;
        }
    }
    Ok(())
}
