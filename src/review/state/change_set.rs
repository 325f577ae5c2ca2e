//! The changed paths that a contract answers for.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::base_diff::fork_from_local_trunk;
use super::{RepoState, nested, own_files, renamed_tests};
use crate::base::{Error, RepoPath, Result};
use crate::gates::dependencies;
use crate::rules::answers::PathAnswer;
use crate::rules::dependencies::Added;
use crate::rules::seals::Stamped;
use crate::rules::{TrackedContract, boundaries, waivers};
use crate::vcs::{ChangeKind, ObjectId, Renames, Repo};

/// Which changes the boundaries judge.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum ChangeSetScope {
    /// From base to the working copy.
    #[default]
    WorkingCopy,
    /// The index against `HEAD`.
    Staged,
    Nothing,
    Paths(Vec<RepoPath>),
}

pub struct ChangeSet {
    pub paths: Vec<RepoPath>,
    pub from: ObjectId,
    pub to: ObjectId,
}

/// The changes that `scope` selects for a contract or, with `None`, for the repository as a whole. What [`accounted_for`]
/// finds is left out.
pub fn of(state: &RepoState, tracked: Option<&TrackedContract>, scope: &ChangeSetScope) -> Result<ChangeSet> {
    let (from, to) = (state.base_diff(tracked)?.base.tree.clone(), state.snapshot.tree.clone());
    let mut set = match scope {
        ChangeSetScope::Staged => staged(state)?,
        _ => ChangeSet { paths: all_changed(state, tracked, scope)?, from, to },
    };
    if matches!(scope, ChangeSetScope::WorkingCopy | ChangeSetScope::Staged) {
        let others = accounted_for(state, tracked, [&set.from, &set.to], &set.paths)?;
        let is_left_out = |path: &RepoPath| state.snapshot.left_out.iter().any(|left| path.is_within(&left.path));
        set.paths.retain(|path| !others.contains_key(path) || is_left_out(path));
    }
    Ok(set)
}

/// Those of `paths`, which differ between two trees, that are not this task's work: the work of finished contracts,
/// specdeck's own edits, and what came from the local trunk.
pub fn accounted_for(
    state: &RepoState,
    tracked: Option<&TrackedContract>,
    [from, to]: [&ObjectId; 2],
    paths: &[RepoPath],
) -> Result<BTreeMap<RepoPath, PathAnswer>> {
    let mut found = finished_work(state, tracked, to, paths)?;
    // Anyone can write trailers, so a sealed contract yields only to what the ledger has.
    let parts = &state.parts;
    let approved =
        if tracked.is_some_and(|it| it.seal.is_some()) { &parts.approved_paths } else { &parts.stamped_paths };
    if *to == state.snapshot.tree && tracked.is_none_or(|it| parts.stand_in.as_ref() != Some(it.path())) {
        for path in paths.iter().filter(|path| approved.contains(path)) {
            found.entry(path.clone()).or_insert(PathAnswer::Approved);
        }
    }
    for path in own_files::among(&state.repo, [from, to], paths)? {
        found.entry(path).or_insert(PathAnswer::SetUp);
    }
    // The base of a sealed contract stays behind the local trunk, since the agent could commit there too.
    if tracked.is_some_and(|tracked| tracked.seal.is_some())
        && state.repo.is_linked_worktree()
        && state.options.base.is_none()
        && let Some(base) = &state.base_diff(tracked)?.base.commit
        && let Some(fork) = fork_from_local_trunk(&state.repo, &state.snapshot.head, base)?
    {
        let edited_since = state.paths_between(&fork, to)?;
        for path in state.repo.committed_on_trunk_elsewhere(base, &fork)? {
            if !edited_since.contains(&path) {
                found.entry(path).or_insert(PathAnswer::Trunk);
            }
        }
    }
    Ok(found)
}

/// The paths that `scope` selects, with the work of finished contracts.
pub fn all_changed(
    state: &RepoState,
    tracked: Option<&TrackedContract>,
    scope: &ChangeSetScope,
) -> Result<Vec<RepoPath>> {
    Ok(match scope {
        ChangeSetScope::Staged => staged(state)?.paths,
        ChangeSetScope::Nothing => Vec::new(),
        ChangeSetScope::Paths(paths) => paths.clone(),
        ChangeSetScope::WorkingCopy => {
            let base_diff = state.base_diff(tracked)?;
            let left_out = state.snapshot.left_out.iter().map(|left| &left.path);
            let left_out = left_out.filter(|path| base_diff.change(path).is_none());
            let mut paths: Vec<_> =
                base_diff.changes.iter().map(|change| &change.path).chain(left_out).cloned().collect();
            paths.extend(nested::forbidden_paths(state, tracked, &paths)?);
            paths.extend(nested::forbidden_worktrees(state, tracked));
            paths
        }
    })
}

/// The changes of a finished contract, from base up to its stamp.
pub fn up_to_stamp(state: &RepoState, tracked: &TrackedContract, stamp: &Stamped) -> Result<ChangeSet> {
    let base = state.base_diff(Some(tracked))?.base.clone();
    let from = match fork_before_merge(state, &base.commit, stamp)? {
        Some(fork) => state.repo.tree_of(&fork)?,
        None => base.tree,
    };
    let mut paths = state.sorted_paths_between(&from, &stamp.tree)?;
    let others = accounted_for(state, Some(tracked), [&from, &stamp.tree], &paths)?;
    paths.retain(|path| matches!(others.get(path), None | Some(PathAnswer::RenamedTest(_))));
    Ok(ChangeSet { paths, from, to: stamp.tree.clone() })
}

/// Where the stamped commit left trunk, if a merge from trunk has moved base past that.
fn fork_before_merge(state: &RepoState, base: &Option<ObjectId>, stamp: &Stamped) -> Result<Option<ObjectId>> {
    let Some(base) = base.as_ref().filter(|base| stamp.trailers.patches.iter().all(|patch| patch.base != **base))
    else {
        return Ok(None);
    };
    Ok(state.repo.merge_base(base, &stamp.commit)?.filter(|fork| fork != base))
}

fn staged(state: &RepoState) -> Result<ChangeSet> {
    if !state.repo.root.join(".git").exists() {
        return Err(Error::input("only git has staged changes").hint("leave out --change-scope"));
    }
    let from = state.snapshot.head.commit.clone().map_or_else(|| state.repo.empty_tree(), Ok)?;
    let to = state.staged_tree()?;
    let mut paths = state.sorted_paths_between(&from, &to)?;
    // What a merge brings in unchanged is not this commit's work.
    if let Some(merged) = &state.snapshot.head.merging {
        let own = state.paths_between(merged, &to)?;
        paths.retain(|path| own.contains(path));
    }
    paths.extend(nested::forbidden_paths(state, None, &paths)?);
    Ok(ChangeSet { paths, from, to })
}

/// Those of `paths`, which lead up to `tree`, that another contract than `tracked` accounts for and that is finished.
fn finished_work(
    state: &RepoState,
    tracked: Option<&TrackedContract>,
    tree: &ObjectId,
    paths: &[RepoPath],
) -> Result<BTreeMap<RepoPath, PathAnswer>> {
    let (base_diff, mut found) = (state.base_diff(tracked)?, BTreeMap::new());
    let is_sealed = tracked.is_some_and(|tracked| tracked.seal.is_some());
    let is_other = |path: &RepoPath| tracked.is_none_or(|tracked| tracked.path() != path);
    for other in base_diff.stamped_contracts.iter().map(|&position| &state.contracts[position]) {
        let is_heeded = |stamp: &&Stamped| is_other(other.path()) && (!is_sealed || stamp.recorded.is_some());
        let Some(stamp) = other.stamp.as_deref().filter(is_heeded) else { continue };
        let since = match base_diff.base.commit.as_ref().zip(fork_before_merge(state, &base_diff.base.commit, stamp)?) {
            Some((base, fork)) if *tree != stamp.tree && state.repo.tree_of(&fork)? != base_diff.base.tree => {
                let edited: HashSet<_> = state.repo.edited_in_merge(tree, [&stamp.commit, base])?.into_iter().collect();
                Arc::new(state.paths_between(&stamp.tree, tree)?.intersection(&edited).cloned().collect())
            }
            _ => state.paths_between(&stamp.tree, tree)?,
        };
        let waived = other.credible_stamp().map(waivers::stamped);
        let is_claimed = |path: &RepoPath| boundaries::claims(&other.contract, path);
        let is_its_work = |path: &&RepoPath| match &waived {
            Some(waived) => {
                boundaries::permits(&other.contract, path)
                    || waived.iter().any(|grant| grant.covers_path(other.path(), path))
            }
            None => is_claimed(path),
        };
        for path in paths.iter().filter(|path| !since.contains(*path)).filter(is_its_work) {
            if is_claimed(path) || !found.contains_key(path) {
                found.insert(path.clone(), PathAnswer::Stamped(other.path().clone()));
            }
        }
    }
    // An agent could rename a test just to get at its file, so a sealed contract does not yield to that.
    for (path, contract) in
        renamed_tests::renames_of_tests(state)?.into_iter().filter(|(_, own)| !is_sealed && is_other(own))
    {
        found.entry(path).or_insert(PathAnswer::RenamedTest(contract));
    }
    Ok(found)
}

impl ChangeSet {
    /// For each changed manifest. One that has moved is compared with its text at the old place.
    pub fn added_dependencies(&self, repo: &Repo) -> Result<Vec<(&RepoPath, Added)>> {
        let manifests: Vec<_> = self.paths.iter().filter(|path| dependencies::is_manifest(path)).collect();
        if manifests.is_empty() {
            return Ok(vec![]);
        }
        let changes = repo.changes(&self.from, &self.to, Renames::Detected)?;
        let added = |path: &RepoPath| -> Result<Added> {
            let mut origin = path;
            for change in &changes {
                match &change.kind {
                    ChangeKind::Deleted if change.path == *path => return Ok(Ok(vec![])),
                    ChangeKind::Renamed { from } if from == path => return Ok(Ok(vec![])),
                    ChangeKind::Renamed { from }
                        if change.path == *path && dependencies::are_of_one_kind(from, path) =>
                    {
                        if change.before == change.after {
                            return Ok(Ok(vec![]));
                        }
                        origin = from;
                    }
                    _ => {}
                }
            }
            let text = |tree, path| repo.text_at(tree, path).map(Option::unwrap_or_default);
            Ok(dependencies::added(path, &text(&self.from, origin)?, &text(&self.to, path)?))
        };
        manifests.into_iter().map(|path| Ok((path, added(path)?))).collect()
    }

    /// The file before and after; empty where there is none.
    pub fn texts(&self, repo: &Repo, path: &RepoPath) -> Result<(String, String)> {
        let text = |tree| repo.text_at(tree, path).map(Option::unwrap_or_default);
        Ok((text(&self.from)?, text(&self.to)?))
    }
}
