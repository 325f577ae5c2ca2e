//! Names an approved change by its patches, and finds it again after a rebase, a merge from trunk or a squash.

use std::cell::OnceCell;

use super::RepoState;
use crate::base::Result;
use crate::ledger::Version;
use crate::rules::TrackedContract;
use crate::rules::stamps::{self, StartFacts};
use crate::vcs::{ObjectId, Patch, Repo, trailers};

/// A stamp names its change from at most this many earlier stamps of its branch.
const MOST_EARLIER_STAMPS: usize = 8;

/// Finds the commit at which a stamp's change starts.
pub struct Starts<'a> {
    repo: &'a Repo,
    trunks: OnceCell<Vec<ObjectId>>,
    /// Commits whose history is taken as reviewed, like that of a trunk.
    given: Vec<ObjectId>,
}

impl<'a> Starts<'a> {
    pub fn new(repo: &'a Repo, given: Vec<ObjectId>) -> Self {
        Self { repo, trunks: OnceCell::new(), given }
    }

    /// Takes the history of a commit as reviewed, because an approved change ends in it.
    pub fn allow(&mut self, commit: ObjectId) {
        self.given.push(commit);
    }

    /// The commit from which one of `patches` leads to `tree`, which is that of the commit `end`.
    pub fn find(&self, patches: &[Patch], end: &ObjectId, tree: &ObjectId) -> Result<Option<ObjectId>> {
        for patch in patches {
            let mut starts = self.repo.possible_starts(end, &patch.base)?;
            // A long branch has more commits than are tried one by one.
            if starts.len() > 1 {
                for trunk in self.trunks()?.iter().chain(&self.given) {
                    starts.splice(..0, self.repo.merge_base(trunk, end)?.filter(|fork| fork != end));
                }
                if self.repo.has_commit(&patch.base)? && self.repo.is_ancestor(&patch.base, end)? {
                    starts.push(patch.base.clone());
                }
            }
            for start in starts {
                if self.repo.holds_patch(patch, &start, tree)? && self.may_start_at(patch, &start)? {
                    return Ok(Some(start));
                }
            }
        }
        Ok(None)
    }

    fn trunks(&self) -> Result<&[ObjectId]> {
        if let Some(trunks) = self.trunks.get() {
            return Ok(trunks);
        }
        let trunks = self.repo.trunks()?;
        Ok(self.trunks.get_or_init(|| trunks))
    }

    pub fn may_start_at(&self, patch: &Patch, start: &ObjectId) -> Result<bool> {
        let trunks: Vec<_> = self.trunks()?.iter().collect();
        if *start == patch.base || trunks.is_empty() || self.given.contains(start) {
            return Ok(true);
        }
        let reviewed: Vec<_> = trunks.iter().copied().chain(&self.given).collect();
        let is_among = |commit, tips| Ok(self.repo.commits_beyond(&[commit], tips)?.is_empty());
        let is_on_trunk: Result<bool> = is_among(start, &reviewed);
        Ok(stamps::may_start_at(&StartFacts {
            is_on_trunk: is_on_trunk?,
            is_stamped: !trailers::stamps_in(&self.repo.commit(start)?.message).is_empty(),
            was_on_reviewed_work: patch.after.is_some() || is_among(&patch.base, &trunks)?,
        }))
    }
}

/// The change up to the snapshot. A squash takes the whole branch, so it starts at the fork from trunk even if the
/// contract was sealed later. Each earlier stamp of the branch gives another start, since that work may land first.
pub fn patches(state: &RepoState, tracked: &TrackedContract) -> Result<Vec<Patch>> {
    let base_diff = state.base_diff(state.snapshot.head.trunk.is_none().then_some(tracked))?;
    let Some(base) = &base_diff.base.commit else { return Ok(Vec::new()) };
    let mut patches = Vec::from_iter(state.repo.patch(base, &state.snapshot.tree)?);
    let others = base_diff.stamped_contracts.iter().map(|&position| &state.contracts[position]);
    let earlier = others.filter(|other| other.path() != tracked.path()).filter_map(TrackedContract::credible_stamp);
    for stamp in earlier.take(MOST_EARLIER_STAMPS) {
        let after = stamp.trailers.tree.as_deref().and_then(ObjectId::parse);
        let patch = state.repo.patch(&stamp.commit, &state.snapshot.tree)?.map(|patch| Patch { after, ..patch });
        patches.extend(patch.filter(|patch| !patches.contains(patch)));
    }
    Ok(patches)
}

/// Notes each approval whose very change now lies on another commit of trunk.
pub fn note_carried_approvals(state: &mut RepoState) -> Result<()> {
    // Without a trunk, any commit would move the base, and so slip in under the approval.
    if state.snapshot.head.trunk.is_none() || state.options.base.is_some() {
        return Ok(());
    }
    let mut carried = Vec::new();
    for tracked in state.contracts.iter().chain([&state.stand_in]) {
        if let Some(from) = carried_from(state, tracked)? {
            carried.push((tracked.path().clone(), from, state.version(tracked)));
        }
    }
    for (path, from, to) in carried {
        state.decisions.carry(path, from, to);
    }
    Ok(())
}

fn carried_from(state: &RepoState, tracked: &TrackedContract) -> Result<Option<Version>> {
    if tracked.stamp.as_ref().is_some_and(|stamp| stamp.tree != state.snapshot.tree) {
        return Ok(None);
    }
    let (subject, now) = (state.subject(tracked.path()), state.version(tracked));
    if state.decisions.approvals(&subject).any(|given| given.version == now) {
        return Ok(None);
    }
    for given in state.decisions.approvals(&subject).filter(|given| given.version.digest == now.digest) {
        for patch in &given.result.patches {
            let base_diff = state.base_diff(None)?;
            if let Some(start) = base_diff.base.commit.as_ref().filter(|start| **start != patch.base)
                && !base_diff.changes.is_empty()
                && state.repo.holds_patch(patch, start, &now.snapshot)?
            {
                return Ok(Some(given.version));
            }
        }
    }
    Ok(None)
}
