//! Finds a contract's base and the changes since, and from those the checks and the waivers that apply.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};

use super::{RepoState, terms};
use crate::base::{RepoPath, Result, locked};
use crate::ledger::Base;
use crate::rules::TrackedContract;
use crate::rules::policy::{self, Policy};
use crate::rules::waivers::{self, Grant};
use crate::settings::{self, Settings};
use crate::source::{self, TestItem};
use crate::vcs::{Change, ObjectId, Renames, Vcs};

/// What has been asked of git about one snapshot, since many contracts ask the same.
#[derive(Debug, Default)]
pub struct DiffCache {
    from_base: Mutex<HashMap<Anchor, Arc<BaseDiff>>>,
    between: Mutex<HashMap<[ObjectId; 2], Arc<HashSet<RepoPath>>>>,
    staged_tree: OnceLock<Result<ObjectId>>,
    grants: OnceLock<Result<Vec<Grant>>>,
}

/// What a base is found from.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Anchor {
    Unsealed,
    /// The commit at which the contract was first sealed, if there was one.
    Sealed(Option<ObjectId>),
}

/// From a base to the snapshot.
#[derive(Debug, Default)]
pub struct BaseDiff {
    pub base: Base,
    /// Sorted by path.
    pub changes: Vec<Change>,
    /// The commits in between. They are only listed if some contract is stamped.
    commits: HashSet<ObjectId>,
    /// The positions of the contracts that those stamps finish.
    pub stamped_contracts: Vec<usize>,
    /// The settings at base, where they differ from the snapshot's.
    settings: Option<Settings>,
    old_tests: OnceLock<Result<Vec<TestItem>>>,
    added_tests: OnceLock<Result<Vec<TestItem>>>,
}

impl BaseDiff {
    pub fn change(&self, path: &RepoPath) -> Option<&Change> {
        self.changes.binary_search_by(|change| change.path.cmp(path)).ok().map(|index| &self.changes[index])
    }

    pub fn holds_stamp_of(&self, tracked: &TrackedContract) -> bool {
        tracked.stamp.as_ref().is_some_and(|stamp| self.commits.contains(&stamp.commit))
    }
}

impl RepoState {
    /// `None` stands for any contract that is not sealed.
    pub fn base_diff(&self, tracked: Option<&TrackedContract>) -> Result<Arc<BaseDiff>> {
        let seal = tracked.and_then(|tracked| tracked.seal.as_ref());
        self.base_diff_from(seal.map_or(Anchor::Unsealed, |seal| Anchor::Sealed(seal.began_at.clone())))
    }

    pub fn base_diff_from(&self, anchor: Anchor) -> Result<Arc<BaseDiff>> {
        if let Some(base_diff) = locked(&self.diffs.from_base).get(&anchor) {
            return Ok(base_diff.clone());
        }
        let (repo, (commit, why)) = (&self.repo, self.base_commit(&anchor)?);
        let tree = commit.as_ref().map_or_else(|| repo.empty_tree(), |commit| repo.tree_of(commit))?;
        let mut base_diff = BaseDiff { base: Base { commit, tree, why }, ..BaseDiff::default() };
        if repo.vcs != Vcs::None {
            base_diff.changes = repo.changes(&base_diff.base.tree, &self.snapshot.tree, Renames::AsBothPaths)?;
            base_diff.changes.sort_by(|a, b| a.path.cmp(&b.path));
        }
        if let Some(tip) = self.snapshot.tip().filter(|_| self.contracts.iter().any(|tracked| tracked.stamp.is_some()))
        {
            base_diff.commits = repo.commits_beyond(&[tip], &Vec::from_iter(&base_diff.base.commit))?;
        }
        let finished = self.contracts.iter().enumerate().filter(|(_, tracked)| base_diff.holds_stamp_of(tracked));
        base_diff.stamped_contracts = finished.map(|(position, _)| position).collect();
        if base_diff.change(&settings::FILE.into()).is_some() {
            // Settings that could not be parsed required nothing.
            base_diff.settings = Some(terms::settings_at(repo, &base_diff.base.tree)?.unwrap_or_default());
        }
        Ok(locked(&self.diffs.from_base).entry(anchor).or_insert(Arc::new(base_diff)).clone())
    }

    fn base_commit(&self, anchor: &Anchor) -> Result<(Option<ObjectId>, String)> {
        let repo = &self.repo;
        if let Some(revision) = &self.options.base {
            return Ok((Some(repo.resolve(revision)?), format!("--base {revision}")));
        }
        let Some(head) = &self.snapshot.head.commit else {
            return Ok((None, if repo.vcs == Vcs::None { "no version control" } else { "no commit yet" }.into()));
        };
        let fork = match &self.snapshot.head.trunk {
            Some((name, trunk)) => Some((self.fork_from(trunk, head)?, format!("fork from {name}"))),
            None => None,
        };
        let Anchor::Sealed(began_at) = anchor else {
            let head_name = if repo.vcs == Vcs::Jj { "@-" } else { "HEAD" };
            return Ok(
                fork.unwrap_or_else(|| (Some(head.clone()), format!("{head_name}, as there is no trunk to fork from")))
            );
        };
        // Another clone may have sealed it on a commit that this one lacks.
        if let Some(commit) = began_at.as_ref().filter(|commit| *commit != head)
            && !repo.has_commit(commit)?
        {
            return self.base_commit(&Anchor::Unsealed);
        }
        let sealed = began_at.as_ref().map(|commit| repo.counterpart(commit, head)).transpose()?.flatten();
        Ok(match (fork, &sealed) {
            (Some((Some(fork), why)), None) => (Some(fork), why),
            (Some((Some(fork), why)), Some(at)) if fork != *at && repo.is_ancestor(at, &fork)? => (Some(fork), why),
            _ => (sealed, "sealed here".into()),
        })
    }

    /// In the middle of a merge from trunk, the base is already the one that the finished merge will have.
    fn fork_from(&self, trunk: &ObjectId, head: &ObjectId) -> Result<Option<ObjectId>> {
        let repo = &self.repo;
        let merged = self.snapshot.head.merging.as_ref().map(|other| repo.merge_base(trunk, other)).transpose()?;
        Ok(match (repo.merge_base(trunk, head)?, merged.flatten()) {
            (Some(own), Some(merged)) if repo.is_ancestor(&own, &merged)? => Some(merged),
            (own, _) => own,
        })
    }

    /// The paths that differ between two trees.
    pub fn paths_between(&self, from: &ObjectId, to: &ObjectId) -> Result<Arc<HashSet<RepoPath>>> {
        let key = [from.clone(), to.clone()];
        if let Some(paths) = locked(&self.diffs.between).get(&key) {
            return Ok(paths.clone());
        }
        let paths = self.repo.changes(from, to, Renames::AsBothPaths)?.into_iter().map(|change| change.path).collect();
        Ok(locked(&self.diffs.between).entry(key).or_insert(Arc::new(paths)).clone())
    }

    pub fn staged_tree(&self) -> Result<ObjectId> {
        self.diffs.staged_tree.get_or_init(|| self.repo.staged_tree()).clone()
    }

    /// The tests that the change adds. One that has only moved to another file is not new.
    pub fn added_tests<'a>(&self, base_diff: &'a BaseDiff) -> Result<&'a [TestItem]> {
        let read = || {
            let changed = base_diff.changes.iter().filter(|change| change.after.is_some());
            let sources = changed.filter(|change| source::has_tests_of_known_form(&change.path));
            let wanted: Vec<_> = sources.map(|change| (&self.snapshot.tree, &change.path)).collect();
            let texts =
                wanted.iter().zip(self.repo.files_at(&wanted)?).filter_map(|((_, path), bytes)| Some((path, bytes?)));
            let mut tests: Vec<_> =
                texts.flat_map(|(path, bytes)| source::tests_in(path, &String::from_utf8_lossy(&bytes))).collect();
            if !tests.is_empty() {
                let old: HashSet<_> =
                    self.tests_at_base(base_diff)?.iter().map(|test| (&test.scope, &test.name)).collect();
                tests.retain(|test| !old.contains(&(&test.scope, &test.name)));
            }
            Ok(tests)
        };
        base_diff.added_tests.get_or_init(read).as_deref().map_err(Clone::clone)
    }

    /// The tests that base has in the files that have changed since.
    pub fn tests_at_base<'a>(&self, base_diff: &'a BaseDiff) -> Result<&'a [TestItem]> {
        let read = || {
            let changed = base_diff.changes.iter().filter(|change| change.before.is_some());
            let sources = changed.filter(|change| source::has_tests_of_known_form(&change.path));
            let wanted: Vec<_> = sources.map(|change| (&base_diff.base.tree, &change.path)).collect();
            let texts =
                wanted.iter().zip(self.repo.files_at(&wanted)?).filter_map(|((_, path), bytes)| Some((path, bytes?)));
            Ok(texts.flat_map(|(path, bytes)| source::tests_in(path, &String::from_utf8_lossy(&bytes))).collect())
        };
        base_diff.old_tests.get_or_init(read).as_deref().map_err(Clone::clone)
    }

    pub fn settings_at_base(&self, tracked: Option<&TrackedContract>) -> Result<Settings> {
        Ok(self.base_diff(tracked)?.settings.as_ref().unwrap_or(&self.settings).clone())
    }

    /// The settings at the base of a contract whose seal says that the work began at this commit.
    pub fn settings_at_base_of_seal(&self, began_at: Option<ObjectId>) -> Result<Settings> {
        Ok(self.base_diff_from(Anchor::Sealed(began_at))?.settings.as_ref().unwrap_or(&self.settings).clone())
    }

    /// The required checks and the suite mode for a contract or, with `None`, for the change as a whole.
    pub fn policy(&self, tracked: Option<&TrackedContract>) -> Result<Policy> {
        let base_diff = self.base_diff(tracked)?;
        let Some(at_base) = &base_diff.settings else {
            return Ok(policy::policy(&self.settings, &self.settings, true));
        };
        let stamped = base_diff.stamped_contracts.iter().map(|&position| &self.contracts[position]);
        let mut deciding = tracked.into_iter().chain(stamped);
        let is_accepted =
            deciding.any(|other| policy::accepts_settings(other, at_base, base_diff.holds_stamp_of(other)));
        Ok(policy::policy(&self.settings, at_base, is_accepted))
    }

    /// The waivers of all contracts. A hit or a test is the same failure whichever contract's run finds it.
    pub fn grants(&self) -> Result<&[Grant]> {
        let of_all = || {
            let each = self.contracts.iter().map(|tracked| self.grants_of(tracked));
            Ok(each.collect::<Result<Vec<_>>>()?.concat())
        };
        self.diffs.grants.get_or_init(of_all).as_deref().map_err(Clone::clone)
    }

    fn grants_of(&self, tracked: &TrackedContract) -> Result<Vec<Grant>> {
        let recorded = waivers::recorded(&self.decisions, tracked, &self.repo.worktree);
        let stamped = tracked.credible_stamp().map(waivers::stamped).unwrap_or_default();
        if stamped.is_empty() {
            return Ok(recorded);
        }
        let base_diff = self.base_diff(Some(tracked))?;
        if base_diff.holds_stamp_of(tracked) {
            return Ok([recorded, stamped].concat());
        }
        // Base holds the stamp, so its waivers are about old work, and excuse nothing that this change does.
        let changed = base_diff.changes.iter().map(|change| change.path.clone()).collect();
        Ok(recorded.into_iter().chain(stamped.into_iter().map(|grant| grant.only_outside(&changed))).collect())
    }
}
