//! Reads the runs that the rules need to say whether an approval stands.

use crate::base::Result;
use crate::ledger::{Among, Ledger, RunHead, Subject, Version};
use crate::rules::approvals::{self, ApprovalFacts, NoApproval, PastRun};
use crate::rules::{Approval, DecisionLog, Seal};

pub fn latest_full(ledger: &Ledger, subject: &Subject) -> Result<Option<RunHead>> {
    Ok(ledger.latest(subject, Among::Full, 1)?.pop())
}

pub fn with_checks(ledger: &Ledger, head: RunHead) -> Result<PastRun> {
    Ok(PastRun { checks: if head.is_passing() { Vec::new() } else { ledger.check_summaries(head.id)? }, head })
}

/// The latest full run of a version whose change was approved at some time. `None` for any other version.
pub fn run_of_approved(
    ledger: &Ledger,
    decisions: &DecisionLog,
    subject: &Subject,
    now: &Version,
) -> Result<Option<PastRun>> {
    if decisions.approvals(subject).all(|given| !decisions.is_same_change(&subject.contract, &given.version, now)) {
        return Ok(None);
    }
    // Approvals pass between a worktree and a revision, so the runs that withdraw them do too.
    let own = &subject.worktree;
    let mut found = Vec::new();
    for worktree in ledger.worktrees_with_runs()? {
        if worktree == *own || worktree.is_revision() || own.is_revision() {
            found.extend(latest_of_version(ledger, &Subject { worktree, contract: subject.contract.clone() }, now)?);
        }
    }
    found.into_iter().max_by_key(|run| (run.started, run.id)).map(|run| with_checks(ledger, run)).transpose()
}

fn latest_of_version(ledger: &Ledger, subject: &Subject, version: &Version) -> Result<Option<RunHead>> {
    for reach in [1, u32::MAX] {
        let found = ledger.latest(subject, Among::Full, reach)?.into_iter().find(|run| run.facts.version == *version);
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

/// The outer error is a failed read.
pub fn standing(
    ledger: &Ledger,
    decisions: &DecisionLog,
    subject: &Subject,
    now: &Version,
    open_seal: Option<&Seal>,
) -> Result<Result<Approval, NoApproval>> {
    decisions.check_readable()?;
    let run = run_of_approved(ledger, decisions, subject, now)?;
    Ok(approvals::standing(&ApprovalFacts { decisions, subject, now, open_seal, latest_run: run.as_ref() }))
}
