//! A decision is recorded only for what the reviewer saw. The repository may change while a dialog is open.

use super::seals::TrackedContract;
use super::waivers;
use crate::base::{Error, Result};
use crate::ledger::{Digest, Finding, Run, Version};
use crate::verdict::{Check, CheckId, CheckKind, Verdict};

pub fn check_contract(seen: &Digest, now: &TrackedContract) -> Result<()> {
    if *seen == now.digest { Ok(()) } else { Err(changed("the contract")) }
}

pub fn check_version(seen: &Run, now: &Version) -> Result<()> {
    if seen.head.facts.version == *now {
        return Ok(());
    }
    Err(Error::refused("not recorded: the code or the contract changed since that run")
        .hint("rerun, and read it again"))
}

/// The run that a decision is recorded for may differ from the one that was seen only by more passing checks.
pub fn check_results(seen: &Run, now: &Run) -> Result<()> {
    let is_as_seen = |check: &Check| match find(seen, &check.id()) {
        Some(then) => then.verdict == check.verdict,
        None => {
            check.verdict == Verdict::Pass
                && matches!(check.kind, CheckKind::Suite | CheckKind::Required | CheckKind::Proof | CheckKind::Scenario)
        }
    };
    let has_all = seen.checks.iter().all(|then| find(now, &then.id()).is_some());
    let is_known = |finding: &Finding| seen.annotations.findings.iter().any(|then| then.message == finding.message);
    if has_all && now.checks.iter().all(is_as_seen) && now.annotations.findings.iter().all(is_known) {
        return Ok(());
    }
    Err(Error::refused(format!("not recorded: run {} has results that the run you read did not have", now.head.id))
        .hint("read it, then decide again"))
}

/// The check as it is now, if its open failures are those that were seen.
pub fn check_to_waive<'a>(seen: &Run, now: &'a Run, id: &CheckId) -> Result<&'a Check> {
    let failures = |run| find(run, id).map(|check| waivers::open_failures(run, check)).transpose();
    let is_as_seen = failures(seen)? == failures(now)?;
    find(now, id).filter(|_| is_as_seen).ok_or_else(|| changed("the check"))
}

pub fn finding_to_dismiss<'a>(now: &'a Run, cause: &str) -> Result<&'a Finding> {
    now.annotations.findings.iter().find(|finding| finding.cause == cause).ok_or_else(|| changed("the finding"))
}

fn find<'a>(run: &'a Run, id: &CheckId) -> Option<&'a Check> {
    run.checks.iter().find(|check| check.id() == *id)
}

fn changed(what: &str) -> Error {
    Error::refused(format!("not recorded: {what} changed while the dialog was open")).hint("read it again")
}
