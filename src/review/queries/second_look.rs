//! What has changed since the reviewer last sent the work back or approved it.

use crate::base::{Result, text};
use crate::ledger::{Among, Base, Digest, Ledger, Subject, Version};
use crate::review::state::RepoState;
use crate::vcs::{Change, ObjectId, Renames};

/// How many runs are searched for the base of the code that was sent back.
const REACH: u32 = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FirstLook {
    SentBack,
    Approved,
}

impl FirstLook {
    pub fn since(self) -> &'static str {
        match self {
            Self::SentBack => "since you sent it back",
            Self::Approved => "since the approval",
        }
    }
}

#[derive(Debug, Clone)]
pub struct SecondLook {
    pub after: FirstLook,
    pub contract: Vec<String>,
    /// From the code that was reviewed, moved onto the present base, to the present code.
    pub files: Vec<Change>,
    /// How many files differ because base has moved.
    pub from_trunk: usize,
}

/// What the reviewer saw. Without a run of that code, its contract and base are unknown.
struct Reviewed {
    after: FirstLook,
    snapshot: ObjectId,
    digest: Option<Digest>,
    base: Option<Base>,
}

impl SecondLook {
    /// `None` for a first look, and while contract and code are as they were reviewed.
    pub fn read(
        ledger: &Ledger,
        state: &RepoState,
        subject: &Subject,
        (now, base): (&Version, &Base),
        contract_changes_since: impl Fn(&Digest) -> Result<Vec<String>>,
    ) -> Result<Option<Self>> {
        let Some(then) = reviewed(ledger, state, subject, now)? else { return Ok(None) };
        let repo = &state.repo;
        let old_base = &then.base.as_ref().unwrap_or(base).tree;
        // A decision that came from another clone brings no snapshot with it.
        if !repo.has_tree(&then.snapshot)? || *old_base != base.tree && !repo.has_tree(old_base)? {
            return Ok(None);
        }
        let rebased = repo.rebased(&then.snapshot, old_base, &base.tree)?;
        Ok(Some(Self {
            after: then.after,
            contract: then.digest.as_ref().map(contract_changes_since).transpose()?.unwrap_or_default(),
            files: repo.changes(&rebased, &state.snapshot.tree, Renames::Detected)?,
            from_trunk: repo.changes(&then.snapshot, &rebased, Renames::Detected)?.len(),
        }))
    }

    pub fn trunk_phrase(&self) -> String {
        format!("Trunk brought changes to {}", text::count(self.from_trunk, "file"))
    }
}

fn reviewed(ledger: &Ledger, state: &RepoState, subject: &Subject, now: &Version) -> Result<Option<Reviewed>> {
    let decisions = &state.decisions;
    if let Some(rejection) = decisions.rejections(subject).next() {
        let Some(snapshot) = rejection.snapshot.filter(|then| **then != state.snapshot.tree) else { return Ok(None) };
        let runs = ledger.latest(subject, Among::Full, REACH)?;
        let run = runs.into_iter().find(|run| run.facts.version.snapshot == *snapshot);
        let (digest, base) = run.map(|run| (run.facts.version.digest, run.facts.base)).unzip();
        return Ok(Some(Reviewed { after: FirstLook::SentBack, snapshot: snapshot.clone(), digest, base }));
    }
    let outdated = decisions.approvals(subject).next().filter(|approval| {
        approval.version != *now && decisions.stamps(&subject.contract).all(|(_, stamped)| *stamped != approval.version)
    });
    Ok(outdated.map(|approval| Reviewed {
        after: FirstLook::Approved,
        snapshot: approval.version.snapshot,
        digest: Some(approval.version.digest),
        base: Some(approval.base),
    }))
}
