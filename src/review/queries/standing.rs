//! Gathers the facts behind each row of the list of contracts, and asks the rules for its standing.

use crate::base::{Error, RepoPath, Result};
use crate::contract::{Problem, is_contract_file};
use crate::ledger::{Ledger, Role, RunHead, RunId};
use crate::review::run::{attempts, uncontracted};
use crate::review::state::{ChangeSetScope, RepoState, Roles, approval, change_set, freshness};
use crate::rules::TrackedContract;
use crate::rules::approvals::{self, ApprovalFacts, PastRun};
use crate::rules::standings::{self, Caveat, Standing, StandingFacts};
use crate::verdict::Summary;

const TREND_LENGTH: u32 = 8;

#[derive(Debug, Clone, PartialEq)]
pub struct StandingRow {
    pub path: RepoPath,
    pub name: String,
    pub standing: Standing,
    /// The standing without the run that is going, by which a list keeps its order.
    pub at_rest: Standing,
    pub stale: bool,
    pub sealed: bool,
    pub stalled: bool,
    pub caveat: Option<Caveat>,
    pub summary: Option<Summary>,
    /// Of a run that waits for a person, how many findings it has.
    pub findings: usize,
    /// For a contract that is new here, the worktrees in which it is at work. `lanes::mark_rows` fills this in.
    pub at_work_in: Vec<String>,
    /// The run that is going, or else the one behind the standing.
    pub run: Option<RunId>,
    /// `(passed, total)` of the latest runs, oldest first.
    pub trend: Vec<(u32, u32)>,
    pub problem: Option<Box<Problem>>,
}

/// Every contract, by path. One whose facts cannot be read is listed as broken, with the cause.
pub fn rows(ledger: &Ledger, state: &RepoState) -> Vec<StandingRow> {
    let running = ledger.running();
    let readable = state.contracts.iter().map(|tracked| {
        let row = running.as_ref().map_err(Error::clone).and_then(|running| row(ledger, state, tracked, running));
        row.unwrap_or_else(|error| unreadable(tracked, error))
    });
    let mut rows: Vec<_> = readable.chain(state.broken.iter().map(|(path, problem)| broken(path, problem))).collect();
    rows.sort_by(|a, b| a.path.cmp(&b.path));
    rows
}

fn unreadable(tracked: &TrackedContract, error: Error) -> StandingRow {
    let (path, fix) = (tracked.path().clone(), error.hint.unwrap_or_else(|| "fix that, and look again".into()));
    let problem = Problem { path, line: 1, text: String::new(), cause: error.cause, fix };
    StandingRow {
        name: tracked.contract.name.clone(),
        sealed: tracked.seal.is_some(),
        ..broken(tracked.path(), &problem)
    }
}

pub fn broken(path: &RepoPath, problem: &Problem) -> StandingRow {
    StandingRow {
        path: path.clone(),
        name: path.file_name().into(),
        standing: Standing::Broken,
        at_rest: Standing::Broken,
        stale: false,
        sealed: false,
        stalled: false,
        caveat: None,
        summary: None,
        findings: 0,
        at_work_in: Vec::new(),
        run: None,
        trend: Vec::new(),
        problem: Some(Box::new(problem.clone())),
    }
}

pub fn row(ledger: &Ledger, state: &RepoState, tracked: &TrackedContract, running: &[RunHead]) -> Result<StandingRow> {
    let (subject, now, decisions) = (state.subject(tracked.path()), state.version(tracked), &state.decisions);
    decisions.check_readable()?;
    let of_approved = approval::run_of_approved(ledger, decisions, &subject, &now)?;
    let (open_seal, latest_run) = (tracked.seal.as_ref(), of_approved.as_ref());
    let approval =
        approvals::standing(&ApprovalFacts { decisions, subject: &subject, now: &now, open_seal, latest_run }).ok();
    let run = match of_approved {
        Some(run) => Some(run),
        None => match approval::latest_full(ledger, &subject)? {
            // Only a stamp makes the rules look at single checks, and a long list need not read them all.
            Some(head) if tracked.stamp.is_some() => Some(approval::with_checks(ledger, head)?),
            head => head.map(|head| PastRun { head, checks: Vec::new() }),
        },
    };
    let (at_rest, caveat) = standings::standing(&StandingFacts {
        decisions,
        subject: &subject,
        tracked,
        snapshot: &state.snapshot.tree,
        run: run.as_ref(),
        is_approved: approval.is_some(),
    });
    // `approve --base` rests on a run that is not a full one.
    let behind = match approval.filter(|approval| run.as_ref().is_none_or(|run| run.head.id < approval.run)) {
        Some(approval) => ledger.head(approval.run)?,
        None => run.map(|run| run.head),
    };
    let stale = match (&behind, at_rest) {
        (None, _) | (_, Standing::Approved) => false,
        (Some(run), Standing::Stamped) => run.facts.version != now,
        (Some(run), _) => freshness::is_stale(state, tracked, run)?,
    };
    let going = running.iter().rfind(|run| run.subject == subject);
    let mut trend = if behind.is_some() { ledger.trend(&subject, TREND_LENGTH)? } else { Vec::new() };
    trend.reverse();
    let findings = behind.as_ref().filter(|_| matches!(at_rest, Standing::Passing | Standing::Undecided));
    let is_open = matches!(at_rest, Standing::Failing | Standing::Undecided);
    Ok(StandingRow {
        path: tracked.path().clone(),
        name: tracked.contract.name.clone(),
        standing: if going.is_some() { Standing::Running } else { at_rest },
        at_rest,
        stale,
        sealed: tracked.seal.is_some(),
        stalled: is_open && attempts::is_stalled(ledger, decisions, &subject, behind.as_ref(), &trend)?,
        caveat,
        summary: behind.as_ref().map(|run| run.facts.summary),
        findings: findings.map(|run| ledger.finding_count(run.id)).transpose()?.unwrap_or(0),
        at_work_in: Vec::new(),
        run: going.or(behind.as_ref()).map(|run| run.id),
        trend,
        problem: None,
    })
}

/// The row of a change that has no contract. `None` while a contract is in play, or nothing but contracts and stamped work has changed.
pub fn uncontracted_row(ledger: &Ledger, state: &RepoState) -> Result<Option<StandingRow>> {
    if state.base_diff(None)?.changes.is_empty()
        || !Roles::find(state)?.tasks(Role::InPlay)?.is_empty()
        || change_set::of(state, None, &ChangeSetScope::WorkingCopy)?.paths.iter().all(is_contract_file)
    {
        return Ok(None);
    }
    row(ledger, state, &uncontracted::stand_in(state)?, &ledger.running()?).map(Some)
}
