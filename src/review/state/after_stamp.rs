//! What a stamp approved: its change, and the contract as it read then.

use super::RepoState;
use super::terms::FilesAt;
use crate::base::Result;
use crate::contract::{self, Contract};
use crate::ledger::{EventKind, Ledger};
use crate::rules::TrackedContract;
use crate::vcs::{Change, Renames, trailers};
use crate::verdict::proof::Proof;

pub struct ApprovedChange {
    pub changes: Vec<Change>,
    pub proof: Option<Proof>,
}

/// `None` without a stamp. Where the approval was given in another clone, the stamped commit stands for it.
pub fn approved_change(
    ledger: &Ledger,
    state: &RepoState,
    tracked: &TrackedContract,
) -> Result<Option<ApprovedChange>> {
    let (repo, Some(stamp)) = (&state.repo, &tracked.stamp) else { return Ok(None) };
    let mut given_here = state.decisions.events(tracked.path()).filter(|event| event.received.is_none());
    let approval = given_here.find_map(|event| match &event.kind {
        EventKind::Approval { version, base, .. }
            if stamp.trailers.tree.as_deref() == Some(version.snapshot.as_str()) =>
        {
            Some((version, &base.tree))
        }
        _ => None,
    });
    Ok(Some(match approval {
        Some((version, base)) => ApprovedChange {
            changes: repo.changes(base, &version.snapshot, Renames::Detected)?,
            proof: ledger.proof(version, base)?,
        },
        None => {
            let parent = repo.first_parent(&stamp.commit)?.map_or_else(|| repo.empty_tree(), Ok)?;
            ApprovedChange { changes: repo.changes(&parent, &stamp.tree, Renames::Detected)?, proof: None }
        }
    }))
}

/// The contract as its latest stamp saw it, if it has been amended since.
pub fn before_amendment(state: &RepoState, tracked: &TrackedContract) -> Result<Option<Contract>> {
    let Some(tip) = state.snapshot.tip().filter(|_| tracked.stamp.is_none()) else { return Ok(None) };
    let (path, commits) = (tracked.path(), state.repo.stamped_commits(tip)?);
    let is_its_own = |stamp: &trailers::Stamp| stamp.is_for(path, &tracked.contract.name);
    let Some(commit) = commits.iter().find(|commit| trailers::stamps_in(&commit.message).iter().any(is_its_own)) else {
        return Ok(None);
    };
    // A failed read is an error, which loading would turn into a mistake in the contract.
    state.repo.file_at(&commit.tree, path)?;
    let then = contract::load(path, &FilesAt(&state.repo, &commit.tree)).ok();
    Ok(then.filter(|then| then.sources.first() != tracked.contract.sources.first()))
}
