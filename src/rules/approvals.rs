//! Whether a run may be approved, and whether an approval still stands.

use super::decision_log::{Approval, DecisionLog, Seal};
use super::results::RunResult;
use super::stand_ins::{bears_an_approval, is_stand_in};
use crate::base::{Error, Result, text};
use crate::ledger::{
    ApprovedResult, CheckSummary, Completeness, EventKind, Origin, Run, RunHead, RunId, Subject, Time, Version,
};
use crate::vcs::ObjectId;
use crate::verdict::{Check, CheckKind, Verdict};

/// The checks that keep a run from being approved. A reviewer may approve what they sent back themselves.
pub fn blockers(run: &Run) -> impl Iterator<Item = &Check> {
    run.checks.iter().filter(|check| check.verdict != Verdict::Pass && check.kind != CheckKind::SentBack)
}

/// For this long, a pass of the required checks and the suite stands. They depend on more than the snapshot.
const JUST_PASSED_MILLIS: u64 = 10 * 60 * 1000;

/// Whether a new run could lead to an approval where this one does not: gates have yet to run, or only those block it
/// whose commands may have lacked something that has been installed since.
pub fn needs_completing(run: &Run) -> bool {
    let is_late = |check: &Check| {
        matches!(check.kind, CheckKind::Suite | CheckKind::Required | CheckKind::Proof)
            || check.inherited_from.is_some()
    };
    let is_approvable = has_just_completed(run) && blockers(run).next().is_none();
    !is_approvable && blockers(run).all(is_late)
}

/// Whether no gate is left to run, or to run anew, for an approval now.
fn has_just_completed(run: &Run) -> bool {
    let facts = &run.head.facts;
    let is_recent = facts.completed_at.is_some_and(|at| Time::now().millis_since(at) < JUST_PASSED_MILLIS);
    let mut commands = run.checks.iter().filter(|check| matches!(check.kind, CheckKind::Suite | CheckKind::Required));
    facts.completeness == Completeness::Complete && commands.all(|check| is_recent && check.found != Verdict::Uncertain)
}

/// `halt` is the agent's reason, while a halt holds.
pub fn check_approvable(run: &Run, halt: Option<&str>) -> Result<()> {
    check_what_has_run(run, halt)?;
    if !run.head.facts.origin.is_trusted() {
        return Err(Error::refused("cannot approve: this run came from an agent's sandbox").hint("rerun"));
    }
    if run.head.facts.completeness != Completeness::Complete {
        return Err(
            Error::refused("cannot approve: the suite or another gate has not run yet").hint("run what is missing")
        );
    }
    Ok(())
}

/// Whether the run could be approved, were the gates that it left out to pass.
pub fn lacks_only_gates(run: &Run, halt: Option<&str>) -> bool {
    !has_just_completed(run) && check_what_has_run(run, halt).is_ok()
}

fn check_what_has_run(run: &Run, halt: Option<&str>) -> Result<()> {
    let refused = |why: &str, hint: &str| Err(Error::refused(format!("cannot approve: {why}")).hint(hint));
    let facts = &run.head.facts;
    let (failing, undecided): (Vec<_>, Vec<_>) = blockers(run).partition(|check| check.verdict == Verdict::Fail);
    let named = |checks: &[&Check]| {
        text::listed(checks.iter().map(|check| match check.kind {
            CheckKind::Scenario | CheckKind::Manual => check.name.clone(),
            CheckKind::Suite | CheckKind::Required | CheckKind::Proof => {
                format!("{}: {}", check.id(), check.reason.lines().next().unwrap_or_default())
            }
            _ => check.reason.clone(),
        }))
    };
    match (failing.len(), undecided.len()) {
        _ if !run.head.has_ended() => refused("the run has not ended", "wait for it, or rerun"),
        _ if facts.origin == Origin::Imported => refused("this run is only a summary", "rerun"),
        _ if !facts.moved.is_empty() => refused(
            &format!("files changed while the run was going: {}", text::listed(&facts.moved)),
            "try again; if the tests write them, add them to .gitignore",
        ),
        (1, _) => refused(&format!("1 check fails ({})", named(&failing)), "fix it, or send the work back"),
        (count @ 2.., _) => {
            refused(&format!("{count} checks fail ({})", named(&failing)), "fix them, or send the work back")
        }
        (_, count @ 1..) => {
            let is_rulable = undecided.iter().all(|check| check.kind.is_scenario());
            let hint = if is_rulable { "fix the cause, or give a ruling" } else { "fix the cause, or waive the check" };
            refused(&format!("{} undecided ({})", text::count(count, "check"), named(&undecided)), hint)
        }
        _ if !is_stand_in(&run.head.subject.contract)
            && run.checks.iter().all(|check| {
                matches!(check.kind, CheckKind::SentBack | CheckKind::Suite | CheckKind::Required | CheckKind::Proof)
            }) =>
        {
            refused("nothing was checked", "add a scenario")
        }
        _ => match halt {
            Some(reason) => refused(&format!("the agent halted ({reason})"), "edit the contract, or seal it again"),
            None if facts.skipped_boundaries => refused("this run did not judge the boundaries", "rerun"),
            None => Ok(()),
        },
    }
}

/// A recorded run. Its checks only need to be given if it did not pass.
#[derive(Debug, Clone, PartialEq)]
pub struct PastRun {
    pub head: RunHead,
    pub checks: Vec<CheckSummary>,
}

pub struct ApprovalFacts<'a> {
    pub decisions: &'a DecisionLog,
    pub subject: &'a Subject,
    /// The contract and the code as they are now.
    pub now: &'a Version,
    pub open_seal: Option<&'a Seal>,
    /// The latest full run of that very version.
    pub latest_run: Option<&'a PastRun>,
}

/// Why no approval stands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NoApproval {
    /// None was given, or the work was sent back since.
    NotGiven,
    Halted(String),
    /// The snapshot that was approved.
    CodeChanged(ObjectId),
    ContractChanged,
    /// The approved change lies on another base, and no complete run has passed there yet.
    AwaitsRun,
    /// Another text of the contract was sealed.
    SealedOtherwise,
    RuledToFail(String),
    LaterRunDidNotPass(RunId),
}

pub fn standing(facts: &ApprovalFacts) -> Result<Approval, NoApproval> {
    let ApprovalFacts { decisions, subject, now, open_seal, latest_run } = *facts;
    if let Some(reason) = decisions.halt(&subject.contract, &now.digest) {
        return Err(NoApproval::Halted(reason.into()));
    }
    let mut given = decisions
        .approvals(subject)
        .filter(|given| bears_an_approval(RunResult::of(given.result.summary), &subject.contract));
    let latest = given.next().ok_or(NoApproval::NotGiven)?;
    let approved_code = latest.version.snapshot.clone();
    let is_of_this_change = |version: &Version| decisions.is_same_change(&subject.contract, version, now);
    let approval =
        std::iter::once(latest).chain(given).find(|given| is_of_this_change(&given.version)).ok_or_else(|| {
            if approved_code == now.snapshot {
                NoApproval::ContractChanged
            } else {
                NoApproval::CodeChanged(approved_code)
            }
        })?;
    if open_seal.is_some_and(|seal| seal.digest != now.digest) {
        return Err(NoApproval::SealedOtherwise);
    }
    for later in decisions.events_after(&subject.contract, &approval.id) {
        match &later.kind {
            EventKind::Seal { digest, .. } if *digest != now.digest => return Err(NoApproval::SealedOtherwise),
            EventKind::Ruling { version, scenario, verdict: Verdict::Fail, .. } if is_of_this_change(version) => {
                return Err(NoApproval::RuledToFail(scenario.clone()));
            }
            _ => {}
        }
    }
    if approval.version != *now {
        return carried(approval, &latest_run.ok_or(NoApproval::AwaitsRun)?.head);
    }
    match latest_run.filter(|run| withdraws(run, &approval)) {
        Some(run) => Err(NoApproval::LaterRunDidNotPass(run.head.id)),
        None => Ok(approval),
    }
}

/// The review holds on the new base, but only a run there can show that the tests do. The approval then rests on that run.
fn carried(approval: Approval, run: &RunHead) -> Result<Approval, NoApproval> {
    let facts = &run.facts;
    if !bears_an_approval(run.result(), &run.subject.contract) {
        return Err(NoApproval::LaterRunDidNotPass(run.id));
    }
    let is_whole = facts.completeness == Completeness::Complete && !facts.skipped_boundaries && facts.moved.is_empty();
    if !is_whole || !facts.origin.is_trusted() {
        return Err(NoApproval::AwaitsRun);
    }
    let result = ApprovedResult { summary: facts.summary, patches: Vec::new(), ..approval.result };
    Ok(Approval { run: run.id, version: facts.version.clone(), base: facts.base.clone(), result, ..approval })
}

/// A run from another base judges another change set, so there only what does not depend on base counts.
fn withdraws(PastRun { head, checks }: &PastRun, approval: &Approval) -> bool {
    let is_independent_of_base = |check: &&CheckSummary| check.kind.is_scenario() || check.kind == CheckKind::Required;
    let fails_from_any_base = checks.iter().filter(is_independent_of_base).any(|check| check.verdict != Verdict::Pass);
    // A run from before another clone's approval arrived lacked its rulings and waivers, but a failed test is a failed test.
    let has_failed_test =
        checks.iter().any(|check| check.kind == CheckKind::Scenario && check.verdict == Verdict::Fail);
    let is_later = approval.received.map_or(head.id > approval.run, |at| head.started > at || has_failed_test);
    is_later
        && !bears_an_approval(head.result(), &head.subject.contract)
        && (head.facts.base.tree == approval.base.tree || fails_from_any_base)
}

/// It is unknown which code a run tested if files changed while it ran.
pub fn check_unmoved(run: Run) -> Result<Run> {
    if run.head.facts.moved.is_empty() {
        return Ok(run);
    }
    let is_blamed = |check: &&Check| check.kind == CheckKind::Required && check.verdict != Verdict::Pass;
    let causes: String = run
        .checks
        .iter()
        .filter(is_blamed)
        .map(|check| format!(". {}: {}", check.id(), text::one_line(&check.reason)))
        .collect();
    Err(Error::refused(format!("files changed while the tests ran: {}{causes}", text::listed(&run.head.facts.moved)))
        .hint("try again; if the tests write them, add them to .gitignore"))
}
