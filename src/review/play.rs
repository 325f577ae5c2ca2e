//! Which changes a contract answers for: its base, its role, and what earlier stamps have settled.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Item, Project, Survey};
use crate::base::{RepoPath, Result, locked};
use crate::contract::{Contract, Level};
use crate::gates::boundaries;
use crate::ledger::{Base, Role};
use crate::vcs::{Change, ChangeKind, ObjectId, Renames, Vcs};

/// How a contract came to be run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ask {
    /// Along with all the others.
    Unasked,
    ByName,
    /// By name, and in play even if it is finished.
    Insisted,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Anchor {
    Unsealed,
    /// The commit at which the contract was first sealed, if there was one.
    Sealed(Option<ObjectId>),
}

/// From a base to the snapshot.
#[derive(Debug, Default)]
pub struct Span {
    pub base: Base,
    /// Sorted by path.
    pub changes: Vec<Change>,
    /// The commits in between that carry stamps.
    stamped: HashSet<ObjectId>,
}

impl Span {
    pub fn change(&self, path: &RepoPath) -> Option<&Change> {
        self.changes.binary_search_by(|change| change.path.cmp(path)).ok().map(|index| &self.changes[index])
    }

    pub fn holds_stamp_of(&self, item: &Item) -> bool {
        item.stamp.as_ref().is_some_and(|stamp| self.stamped.contains(&stamp.commit))
    }
}

impl Survey {
    /// `None` stands for any contract that is not sealed.
    pub fn span(&self, project: &Project, item: Option<&Item>) -> Result<Arc<Span>> {
        let seal = item.and_then(|item| item.seal.as_ref());
        self.span_from(project, seal.map_or(Anchor::Unsealed, |seal| Anchor::Sealed(seal.began_at.clone())))
    }

    pub(super) fn span_from(&self, project: &Project, anchor: Anchor) -> Result<Arc<Span>> {
        if let Some(span) = locked(&self.spans).get(&anchor) {
            return Ok(span.clone());
        }
        let (repo, (commit, why)) = (&project.repo, self.base_commit(project, &anchor)?);
        let tree = commit.as_ref().map_or_else(|| repo.empty_tree(), |commit| repo.tree_of(commit))?;
        let mut span = Span { base: Base { commit, tree, why }, ..Span::default() };
        if repo.vcs != Vcs::None {
            span.changes = repo.changes(&span.base.tree, &self.snapshot.tree, Renames::AsBothPaths)?;
            span.changes.sort_by(|a, b| a.path.cmp(&b.path));
        }
        if let Some(tip) = self.snapshot.tip().filter(|_| self.items.iter().any(|item| item.stamp.is_some())) {
            span.stamped = repo.stamped_since(span.base.commit.as_ref(), tip)?.iter().map(|c| c.id.clone()).collect();
        }
        Ok(locked(&self.spans).entry(anchor).or_insert(Arc::new(span)).clone())
    }

    fn base_commit(&self, project: &Project, anchor: &Anchor) -> Result<(Option<ObjectId>, String)> {
        let repo = &project.repo;
        if let Some(revision) = &self.options.base {
            return Ok((Some(repo.resolve(revision)?), format!("--base {revision}")));
        }
        let Some(head) = &self.snapshot.head.commit else {
            return Ok((None, if repo.vcs == Vcs::None { "no version control" } else { "no commit yet" }.into()));
        };
        let fork = match &self.snapshot.head.trunk {
            Some((name, trunk)) => Some((self.fork_from(project, trunk, head)?, format!("fork from {name}"))),
            None => None,
        };
        let Anchor::Sealed(began_at) = anchor else {
            let head_name = if repo.vcs == Vcs::Jj { "@-" } else { "HEAD" };
            return Ok(fork.unwrap_or_else(|| (Some(head.clone()), format!("{head_name}, as there is no trunk"))));
        };
        let sealed = began_at.as_ref().map(|commit| repo.counterpart(commit, head)).transpose()?.flatten();
        Ok(match (fork, &sealed) {
            (Some((Some(fork), why)), None) => (Some(fork), why),
            (Some((Some(fork), why)), Some(at)) if fork != *at && repo.is_ancestor(at, &fork)? => (Some(fork), why),
            _ => (sealed, "sealed here".into()),
        })
    }

    /// While trunk is being merged in, its work is no more the task's than after the merge.
    fn fork_from(&self, project: &Project, trunk: &ObjectId, head: &ObjectId) -> Result<Option<ObjectId>> {
        let repo = &project.repo;
        let merged = self.snapshot.head.merging.as_ref().map(|other| repo.merge_base(trunk, other)).transpose()?;
        Ok(match (repo.merge_base(trunk, head)?, merged.flatten()) {
            (Some(own), Some(merged)) if repo.is_ancestor(&own, &merged)? => Some(merged),
            (own, _) => own,
        })
    }

    fn is_finished(&self, project: &Project, item: &Item) -> Result<bool> {
        if item.stamp.is_some() || item.seal.is_some() || !item.contract.is_done() {
            return Ok(item.stamp.is_some());
        }
        Ok(self.span(project, None)?.change(item.path()).is_none_or(|change| change.kind != ChangeKind::Added))
    }

    fn unfinished_tasks(&self, project: &Project) -> Result<usize> {
        if let Some(count) = self.unfinished.get() {
            return Ok(*count);
        }
        let mut count = 0;
        for item in self.items.iter().filter(|item| item.contract.level == Level::Task) {
            count += usize::from(!self.is_finished(project, item)?);
        }
        Ok(*self.unfinished.get_or_init(|| count))
    }

    pub fn role(&self, project: &Project, item: &Item, ask: Ask) -> Result<Role> {
        if ask != Ask::Insisted && self.is_finished(project, item)? {
            return Ok(Role::Finished);
        }
        let in_play = ask != Ask::Unasked
            || item.contract.level == Level::Task
                && (item.seal.is_some()
                    || self.span(project, None)?.change(item.path()).is_some()
                    || self.unfinished_tasks(project)? == 1);
        Ok(if in_play { Role::InPlay } else { Role::Waiting })
    }

    /// The task contracts that have `role` when nobody asks for them.
    pub fn tasks(&self, project: &Project, role: Role) -> Result<Vec<&Item>> {
        let mut found = Vec::new();
        for item in self.items.iter().filter(|item| item.contract.level == Level::Task) {
            if self.role(project, item, Ask::Unasked)? == role {
                found.push(item);
            }
        }
        Ok(found)
    }

    /// Leaves out of `paths`, which lead up to `tree`, those that belong to a contract stamped since base.
    pub fn without_stamped_work(
        &self,
        project: &Project,
        item: Option<&Item>,
        tree: &ObjectId,
        mut paths: Vec<RepoPath>,
    ) -> Result<Vec<RepoPath>> {
        let span = self.span(project, item)?;
        let is_sealed = item.is_some_and(|item| item.seal.is_some());
        let is_other = |other: &&Item| item.is_none_or(|item| item.path() != other.path());
        for other in self.items.iter().filter(|other| span.holds_stamp_of(other)).filter(is_other) {
            let Some(stamp) = other.stamp.as_ref().filter(|stamp| !is_sealed || stamp.recorded.is_some()) else {
                continue;
            };
            let since = project.repo.changes(&stamp.tree, tree, Renames::AsBothPaths)?;
            let since: HashSet<_> = since.into_iter().map(|change| change.path).collect();
            paths.retain(|path| since.contains(path) || !boundaries::claims(&other.contract, path));
        }
        Ok(paths)
    }
}

/// Those of the contracts in play whose claims `item` has to accept.
pub fn yields_to<'a>(item: &Item, in_play: &[&'a Item]) -> Vec<&'a Contract> {
    let others = in_play.iter().filter(|other| other.path() != item.path());
    others.filter(|other| item.seal.is_none() || other.is_as_sealed()).map(|other| &*other.contract).collect()
}
