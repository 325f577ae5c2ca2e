//! What may be sealed, whether a contract's seal is open and kept, and which stamp has finished the contract.

use std::sync::Arc;

use super::decision_log::{DecisionLog, Seal};
use crate::base::{Error, RepoPath, Result};
use crate::contract::{Contract, Insertion, Severity};
use crate::ledger::{Digest, Time, Version};
use crate::vcs::ObjectId;
use crate::vcs::trailers::Stamp;
use crate::verdict::{Check, CheckKind, Evidence, Verdict};

/// A contract that could be read.
#[derive(Debug, Clone)]
pub struct TrackedContract {
    pub contract: Arc<Contract>,
    pub digest: Digest,
    /// A seal that no stamp has closed.
    pub seal: Option<Seal>,
    /// The stamp that finishes it.
    pub stamp: Option<Box<Stamped>>,
}

impl TrackedContract {
    pub fn path(&self) -> &RepoPath {
        &self.contract.path
    }

    pub fn is_as_sealed(&self) -> bool {
        self.seal.as_ref().is_some_and(|seal| seal.digest == self.digest)
    }

    /// Its stamp, if the ledger recorded that or it holds on its commit.
    pub fn credible_stamp(&self) -> Option<&Stamped> {
        self.stamp.as_deref().filter(|stamp| stamp.holds || stamp.recorded.is_some())
    }
}

/// A commit in reach that carries a contract's stamp.
#[derive(Debug, Clone)]
pub struct StampedCommit {
    pub id: ObjectId,
    /// For jj's working copy, what is on the disk.
    pub tree: ObjectId,
    pub trailers: Stamp,
    pub place: CommitPlace,
    /// It has another tree than the stamp names, and the same change.
    pub is_carried: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommitPlace {
    Branch,
    /// On a local trunk, or on the remote one since before the seal.
    Trunk,
    /// On the remote trunk, where only the team's review puts a commit.
    Shipped,
}

impl StampedCommit {
    /// The commit still has the tree that the stamp names, and the stamp names who approved it.
    pub fn is_intact(&self) -> bool {
        self.trailers.tree.as_deref() == Some(self.tree.as_str()) && self.trailers.approved_by.is_some()
    }

    /// Stamps of agent-spec name no tree and no approver, and so vouch for nothing.
    fn holds(&self) -> bool {
        let is_whole = self.trailers.tree.is_some() && self.trailers.approved_by.is_some();
        self.is_intact() || is_whole && (self.is_carried || self.place == CommitPlace::Shipped)
    }

    pub fn names(&self, version: &Version) -> bool {
        self.trailers.digest.as_deref() == Some(version.digest.as_str())
            && self.trailers.tree.as_deref() == Some(version.snapshot.as_str())
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Stamped {
    pub commit: ObjectId,
    pub tree: ObjectId,
    pub trailers: Stamp,
    /// When the ledger recorded it. Anyone can write trailers, so only these stamps are known to be a person's.
    pub recorded: Option<Time>,
    /// Its commit has the approved tree or the approved change, or is on the remote trunk.
    pub holds: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SealState {
    Unsealed,
    Open(Seal),
    /// The stamp has closed the seal, if there was one.
    Stamped(Box<Stamped>),
}

/// A seal stays open until a commit in reach carries a stamp that the ledger recorded after it, or that has reached the
/// remote trunk since. `commits` are newest first.
pub fn state(decisions: &DecisionLog, contract: &RepoPath, commits: &[StampedCommit]) -> SealState {
    let seal = decisions.latest_seal(contract);
    for commit in commits {
        // Landing on trunk may edit a commit. Anywhere else, other code under old trailers is not that stamp.
        let is_same_work = commit.holds() || commit.place != CommitPlace::Branch;
        let record = decisions.stamps(contract).find(|(_, version)| is_same_work && commit.names(version));
        let record = record.map(|(event, _)| event);
        let closes = |seal: &Seal| match record {
            Some(record) => decisions.events_after(contract, &seal.id).any(|later| later == record),
            None => commit.place == CommitPlace::Shipped && commit.holds(),
        };
        if seal.as_ref().is_none_or(closes) {
            return SealState::Stamped(Box::new(Stamped {
                commit: commit.id.clone(),
                tree: commit.tree.clone(),
                trailers: commit.trailers.clone(),
                recorded: record.map(|event| event.at),
                holds: commit.holds(),
            }));
        }
    }
    seal.map_or(SealState::Unsealed, SealState::Open)
}

/// `verb` is the decision that a template's text rules out.
pub fn check_written(contract: &Contract, verb: &str) -> Result<()> {
    let Some(line) = contract.template_text() else { return Ok(()) };
    Err(Error::refused(format!("cannot {verb}: {}:{line} is still the template's text", contract.path))
        .hint("write your own intent and scenarios in its place"))
}

pub fn check_sealable(contract: &Contract) -> Result<()> {
    if super::stand_ins::is_stand_in(&contract.path) {
        return Err(Error::refused("cannot seal: this change has no contract").hint("write one, or just approve it"));
    }
    check_written(contract, "seal")?;
    match contract.lint().diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error) {
        Some(error) => {
            Err(Error::refused(format!("cannot seal: {}:{}: {}", contract.path, error.line(), error.message))
                .hint("fix the contract first"))
        }
        None => Ok(()),
    }
}

/// The edit that would allow these paths. Sealing again must not also accept edits that the reviewer has not read.
pub fn widening(contract: &Contract, digest: &Digest, seal: Option<&Seal>, paths: &[RepoPath]) -> Result<Insertion> {
    if seal.is_some_and(|seal| seal.digest != *digest) {
        return Err(Error::refused("the contract has changed since its seal").hint("read that, and seal it first"));
    }
    contract.allowing(paths)
}

/// The seal's check while the ledger cannot be read. Any contract may have a seal then, and may have broken it.
pub fn unknown(error: &Error) -> Check {
    let reason = format!(
        "it is unknown whether the contract is as it was sealed, because {}. This is no fault of the code: have a person \
         restore the ledger, or move it aside and seal again",
        error.cause
    );
    Check::new(CheckKind::Seal, "", Verdict::Uncertain, reason)
}

/// The seal's check. `changes` says in words what has changed since, and is asked only if something has.
pub fn judge(tracked: &TrackedContract, seal: &Seal, changes: impl FnOnce() -> Result<Vec<String>>) -> Result<Check> {
    let sealed = format!("sealed by {} {}", seal.signer.who, seal.signer.how.phrase());
    if tracked.is_as_sealed() {
        return Ok(Check::new(CheckKind::Seal, "", Verdict::Pass, sealed));
    }
    let reason = format!("it has changed since it was {sealed}; undo the change, or ask a person to seal it again");
    let remarks = changes()?.into_iter().map(|text| Evidence::Remark { text });
    Ok(Check::new(CheckKind::Seal, "", Verdict::Fail, reason).with(remarks))
}
