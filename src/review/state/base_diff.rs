//! Finds a contract's base and the changes since.

use std::collections::HashSet;
use std::sync::OnceLock;

use super::terms;
use crate::base::{RepoPath, Result};
use crate::gates::test_runs;
use crate::ledger::Base;
use crate::ledger::Time;
use crate::rules::TrackedContract;
use crate::settings::{self, Settings};
use crate::source::{self, TestItem};
use crate::vcs::{Change, Head, ObjectId, Renames, Repo, Snapshot, Vcs};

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
    snapshot: ObjectId,
    /// Sorted by path.
    pub changes: Vec<Change>,
    /// The commits in between. They are only listed if some contract is stamped.
    commits: HashSet<ObjectId>,
    /// The positions of the contracts that those stamps finish.
    pub stamped_contracts: Vec<usize>,
    /// The settings at base, where they differ from the snapshot's.
    pub settings: Option<Settings>,
    old_tests: OnceLock<Result<Vec<TestItem>>>,
    added_tests: OnceLock<Result<Vec<TestItem>>>,
}

impl Anchor {
    /// `None` stands for any contract that is not sealed.
    pub fn of(tracked: Option<&TrackedContract>) -> Self {
        let seal = tracked.and_then(|tracked| tracked.seal.as_ref());
        seal.map_or(Self::Unsealed, |seal| Self::Sealed(seal.began_at.clone()))
    }
}

impl BaseDiff {
    pub fn read(repo: &Repo, snapshot: &Snapshot, contracts: &[TrackedContract], base: Base) -> Result<Self> {
        let mut diff = Self { base, snapshot: snapshot.tree.clone(), ..Self::default() };
        if repo.vcs != Vcs::None {
            diff.changes = repo.changes(&diff.base.tree, &snapshot.tree, Renames::AsBothPaths)?;
            diff.changes.sort_by(|a, b| a.path.cmp(&b.path));
        }
        if let Some(tip) = snapshot.tip()
            && contracts.iter().any(|tracked| tracked.stamp.is_some())
        {
            diff.commits = repo.commits_beyond(&[tip], &Vec::from_iter(&diff.base.commit))?;
        }
        let finished = contracts.iter().enumerate().filter(|(_, tracked)| diff.holds_stamp_of(tracked));
        diff.stamped_contracts = finished.map(|(position, _)| position).collect();
        if diff.change(&settings::FILE.into()).is_some() {
            // Settings that could not be parsed required nothing.
            diff.settings = Some(terms::settings_at(repo, &diff.base.tree)?.unwrap_or_default());
        }
        Ok(diff)
    }

    pub fn change(&self, path: &RepoPath) -> Option<&Change> {
        self.changes.binary_search_by(|change| change.path.cmp(path)).ok().map(|index| &self.changes[index])
    }

    pub fn holds_stamp_of(&self, tracked: &TrackedContract) -> bool {
        tracked.stamp.as_ref().is_some_and(|stamp| self.commits.contains(&stamp.commit))
    }

    /// The tests that base has in the files that have changed since.
    pub fn tests_at_base(&self, repo: &Repo) -> Result<&[TestItem]> {
        let read = || tests_in(repo, &self.base.tree, self.changes.iter().filter(|change| change.before.is_some()));
        self.old_tests.get_or_init(read).as_deref().map_err(Clone::clone)
    }

    /// The tests that the change adds. One that has only moved to another file is not new.
    fn added_tests(&self, repo: &Repo) -> Result<&[TestItem]> {
        let read = || {
            let mut tests =
                tests_in(repo, &self.snapshot, self.changes.iter().filter(|change| change.after.is_some()))?;
            if !tests.is_empty() {
                let old: HashSet<_> = self.tests_at_base(repo)?.iter().map(|test| (&test.scope, &test.name)).collect();
                tests.retain(|test| !old.contains(&(&test.scope, &test.name)));
            }
            Ok(tests)
        };
        self.added_tests.get_or_init(read).as_deref().map_err(Clone::clone)
    }

    /// The contract's bound tests that base does not have.
    pub fn added_tests_of(&self, repo: &Repo, tracked: &TrackedContract) -> Result<Vec<&TestItem>> {
        let is_bound = |test: &&TestItem| {
            let mut selectors = tracked.contract.scenarios().iter().flat_map(|scenario| &scenario.selectors);
            selectors.any(|selector| test_runs::names(selector, &test.source.at.path, test))
        };
        Ok(self.added_tests(repo)?.iter().filter(is_bound).collect())
    }
}

/// The tests in the changed files, as `tree` has them.
fn tests_in<'a>(repo: &Repo, tree: &ObjectId, changes: impl Iterator<Item = &'a Change>) -> Result<Vec<TestItem>> {
    let sources = changes.filter(|change| source::has_tests_of_known_form(&change.path));
    let wanted: Vec<_> = sources.map(|change| (tree, &change.path)).collect();
    let texts = wanted.iter().zip(repo.files_at(&wanted)?).filter_map(|((_, path), bytes)| Some((path, bytes?)));
    Ok(texts.flat_map(|(path, bytes)| source::tests_in(path, &String::from_utf8_lossy(&bytes))).collect())
}

/// `given` is the revision that `--base` names.
pub fn find_base(repo: &Repo, head: &Head, given: Option<&str>, anchor: &Anchor) -> Result<Base> {
    let (commit, why) = match given.or(repo.base.as_deref()) {
        Some(revision) => (Some(repo.resolve(revision)?), format!("--base {revision}")),
        None => base_commit(repo, head, anchor)?,
    };
    let tree = commit.as_ref().map_or_else(|| repo.empty_tree(), |commit| repo.tree_of(commit))?;
    Ok(Base { commit, tree, why })
}

fn base_commit(repo: &Repo, head: &Head, anchor: &Anchor) -> Result<(Option<ObjectId>, String)> {
    let Some(tip) = &head.commit else {
        return Ok((None, if repo.vcs == Vcs::None { "no version control" } else { "no commit yet" }.into()));
    };
    let beneath = repo.revision.as_ref().map(|revision| beneath_revision(repo, head, revision)).transpose()?.flatten();
    if let Some((commit, why)) = beneath {
        return Ok((Some(commit), why));
    }
    let fork = match &head.trunk {
        Some((name, trunk)) => Some((fork_from(repo, trunk, tip, head.merging.as_ref())?, format!("fork from {name}"))),
        None => None,
    };
    let Anchor::Sealed(began_at) = anchor else {
        if let Some((Some(fork), _)) = &fork
            && let Some(later) = fork_from_local_trunk(repo, head, fork)?
        {
            return Ok((Some(later), "fork from the local trunk, which has commits that are not pushed".into()));
        }
        let tip_name = if repo.vcs == Vcs::Jj { "@-" } else { "HEAD" };
        return Ok(
            fork.unwrap_or_else(|| (Some(tip.clone()), format!("{tip_name}, as there is no trunk to fork from")))
        );
    };
    // Another clone may have sealed it on a commit that this one lacks.
    if let Some(commit) = began_at.as_ref().filter(|commit| *commit != tip)
        && !repo.has_commit(commit)?
    {
        return base_commit(repo, head, &Anchor::Unsealed);
    }
    let sealed = began_at.as_ref().map(|commit| repo.counterpart(commit, tip)).transpose()?.flatten();
    Ok(match (fork, &sealed) {
        (Some((Some(fork), why)), None) => (Some(fork), why),
        (Some((Some(fork), why)), Some(at)) if fork != *at && repo.is_ancestor(at, &fork)? => (Some(fork), why),
        _ => (sealed, "sealed here".into()),
    })
}

/// A commit of trunk is read against its parent, and so is a branch that is stacked on another.
fn beneath_revision(repo: &Repo, head: &Head, revision: &str) -> Result<Option<(ObjectId, String)>> {
    let tip = repo.resolve(revision)?;
    let trunk = head.trunk.as_ref().map_or_else(|| repo.local_trunk(), |(_, trunk)| Ok(Some(trunk.clone())))?;
    if trunk.map(|trunk| repo.is_ancestor(&tip, &trunk)).transpose()? == Some(true) {
        return Ok(repo.first_parent(&tip)?.map(|parent| (parent, "its parent, as it is on trunk".into())));
    }
    let graph = repo.branch_graph(&[&tip], &settings::FILE.into(), Time::now().seconds())?;
    let parent = graph.parent_of(repo.own_name(revision)?, &tip);
    Ok(parent.map(|parent| (parent.tip.clone(), format!("on top of {}", parent.name))))
}

/// Where the branch left the local trunk, if that is later than `fork`. On trunk itself, its commits may be the work.
pub fn fork_from_local_trunk(repo: &Repo, head: &Head, fork: &ObjectId) -> Result<Option<ObjectId>> {
    let Some(tip) = &head.commit else { return Ok(None) };
    if head.is_on_local_trunk() || fork == tip && head.merging.is_none() {
        return Ok(None);
    }
    let is_ahead = |local: &ObjectId| local != fork && head.trunk.as_ref().is_some_and(|(_, trunk)| trunk != local);
    let Some(local) = repo.local_trunk()?.filter(is_ahead) else { return Ok(None) };
    let Some(later) = fork_from(repo, &local, tip, head.merging.as_ref())? else { return Ok(None) };
    // A revision that the local trunk holds is still a change to review.
    let leaves_nothing = repo.revision.is_some() && repo.vcs == Vcs::Git && later == *tip;
    Ok((later != *fork && !leaves_nothing && repo.is_ancestor(fork, &later)?).then_some(later))
}

/// In the middle of a merge from trunk, the base is already the one that the finished merge will have.
fn fork_from(repo: &Repo, trunk: &ObjectId, tip: &ObjectId, merging: Option<&ObjectId>) -> Result<Option<ObjectId>> {
    let merged = merging.map(|other| repo.merge_base(trunk, other)).transpose()?;
    Ok(match (repo.merge_base(trunk, tip)?, merged.flatten()) {
        (Some(own), Some(merged)) if repo.is_ancestor(&own, &merged)? => Some(merged),
        (own, _) => own,
    })
}
