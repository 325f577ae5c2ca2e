//! Gathers the facts behind each row of the list of contracts, and asks the rules for its standing.

use crate::base::{Error, RepoPath, Result};
use crate::contract::{Level, Problem};
use crate::ledger::Time;
use crate::ledger::{Ledger, RunHead, RunId};
use crate::review::run::attempts;
use crate::review::state::{RepoState, approval, freshness};
use crate::rules::approvals::{self, ApprovalFacts, PastRun};
use crate::rules::changes::Turn;
use crate::rules::standings::{self, Caveat, Standing, StandingFacts};
use crate::rules::{TrackedContract, is_stand_in};
use crate::verdict::Summary;
use std::path::PathBuf;
use std::sync::Arc;

pub const TREND_LENGTH: u32 = 8;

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
    pub score: Option<Summary>,
    /// Tasks inherit it, and it asks for no work of its own.
    pub has_only_rules: bool,
    /// Of a run that waits for a person, how many findings it has.
    pub findings: usize,
    /// The open change that the row is about, if any.
    pub change: Option<Arc<ChangeSummary>>,
    /// The run that is going, or else the one behind the standing.
    pub run: Option<RunId>,
    /// The scores, as `(passed, total)`, of the latest runs, oldest first.
    pub trend: Vec<(u32, u32)>,
    pub problem: Option<Box<Problem>>,
}

/// Where an open change is, and whose.
#[derive(Debug, Clone, PartialEq)]
pub struct ChangeSummary {
    /// Its branch, or else its worktree's folder.
    pub name: String,
    pub folder: PathBuf,
    /// For a branch that no worktree has checked out.
    pub revision: Option<String>,
    /// It is the change of the worktree from which the list was made.
    pub is_here: bool,
    pub author: String,
    /// When it was last edited.
    pub at: Time,
    /// The change that it is stacked on.
    pub parent: Option<String>,
    pub turn: Turn,
    /// Its place among all open changes.
    pub position: usize,
}

impl StandingRow {
    /// Rules are judged in the runs of the tasks, so their own contract would be new for ever.
    pub fn is_just_inherited(&self) -> bool {
        self.has_only_rules && self.standing == Standing::New
    }

    /// The symbol and the word that a list shows.
    pub fn label(&self) -> (&'static str, &'static str) {
        if self.is_just_inherited() { ("≡", "rules") } else { (self.standing.symbol(), self.standing.word()) }
    }

    pub fn is_here(&self) -> bool {
        self.change.as_ref().is_none_or(|change| change.is_here)
    }

    pub fn awaits_the_reviewer(&self) -> bool {
        self.change.as_ref().is_some_and(|change| change.turn == Turn::Reviewer)
    }

    /// A halt awaits the reviewer too, but leaves no finished work to review.
    pub fn is_ready_for_review(&self) -> bool {
        self.awaits_the_reviewer() && self.at_rest != Standing::Halted
    }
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
        score: None,
        has_only_rules: false,
        findings: 0,
        change: None,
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
        score: behind.as_ref().map(|run| run.facts.score()),
        has_only_rules: tracked.contract.level != Level::Task
            && tracked.contract.scenarios().is_empty()
            && !is_stand_in(tracked.path()),
        findings: findings.map(|run| ledger.finding_count(run.id)).transpose()?.unwrap_or(0),
        change: None,
        run: going.or(behind.as_ref()).map(|run| run.id),
        trend,
        problem: None,
    })
}
