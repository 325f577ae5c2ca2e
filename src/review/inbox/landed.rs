//! Tells the changes that trunk has taken by a squash or a rebase, so that their commits are not in its history.

use std::collections::{HashMap, HashSet};

use super::candidate::Candidate;
use crate::base::Result;
use crate::review::state::RepoState;

/// Only this many of trunk's commits are searched, after the oldest fork.
const MOST_COMMITS: usize = 2000;

pub fn drop_from(candidates: &mut Vec<Candidate>, state: &RepoState) -> Result<()> {
    let (repo, is_open) = (&state.repo, |it: &Candidate| {
        it.commits.is_empty() || it.worktree == state.repo.worktree && it.worktree.is_revision()
    });
    let forks: Vec<_> = candidates.iter().filter(|it| !is_open(it)).map(|it| &it.patch.base).collect();
    let trunks = if forks.is_empty() { Vec::new() } else { repo.trunks()? };
    let Some(oldest) = repo.common_ancestor(&forks)? else { return Ok(()) };
    let mut commits = repo.authored(&trunks.iter().collect::<Vec<_>>(), &[&oldest])?;
    commits.truncate(MOST_COMMITS);
    commits.retain(|commit| !commit.parents.is_empty());
    let differences = repo.differences(&commits.iter().map(|it| (&it.parents[0], &it.id)).collect::<Vec<_>>())?;
    let positions: HashMap<_, _> = commits.iter().enumerate().map(|(at, commit)| (&commit.id, at)).collect();
    let (mut newest, mut by_paths) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
    for (at, (commit, difference)) in commits.iter().zip(&differences).enumerate() {
        for (path, [_, after]) in difference.files() {
            newest.entry((path, after)).or_insert(at);
        }
        by_paths.entry(difference.as_patch(&commit.parents[0]).paths_key()).or_default().push(at);
    }
    let mut landed = HashSet::new();
    for candidate in candidates.iter().filter(|it| !is_open(it)) {
        // A revert gives files the content that they had on trunk before its fork.
        let fork = positions.get(&candidate.patch.base).copied().unwrap_or(usize::MAX);
        let mut files = candidate.difference.files();
        let mut has_landed = files.all(|(path, [_, after])| newest.get(&(path, after)).is_some_and(|at| *at < fork));
        // Where trunk had changed the same files, only a merge can tell. A forge keeps the subjects in its message.
        for commit in by_paths
            .get(&candidate.patch.paths_key())
            .into_iter()
            .flatten()
            .filter(|at| **at < fork)
            .map(|at| &commits[*at])
        {
            has_landed = has_landed
                || candidate.commits.iter().any(|own| commit.message.contains(own.subject()))
                    && repo.holds_patch(&candidate.patch, &commit.parents[0], &commit.id)?;
        }
        if has_landed {
            landed.insert(candidate.worktree.clone());
        }
    }
    candidates.retain(|it| !landed.contains(&it.worktree));
    Ok(())
}
