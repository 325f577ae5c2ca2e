//! Who is at work on what, in all worktrees.

use std::collections::HashSet;
use std::path::PathBuf;

use super::trail::Trail;
use super::{Book, Project, briefing};
use crate::base::{RepoPath, Result};
use crate::ledger::{AgentLog, Outcome, RunHead, RunState, Subject, Time};
use crate::vcs::{ObjectId, Renames};

const RUNS_READ: u32 = 400;
const MOST_LANES: usize = 24;

#[derive(Debug, Clone, PartialEq)]
pub struct Lane {
    /// Running, or else the latest.
    pub run: RunHead,
    /// The checks of that run so far.
    pub outcomes: Vec<Outcome>,
    pub trail: Trail,
    pub halt: Option<String>,
    /// What the latest attempt changed.
    pub changed: Vec<RepoPath>,
    /// What has been touched since.
    pub touched: Vec<RepoPath>,
    pub agent: Option<AgentLog>,
    pub last_activity: Time,
}

/// What a lane asks of the human, most urgent first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    Halted,
    Stalled,
    AwaitsRuling,
    Working,
    Passed,
    Failing,
    Interrupted,
}

impl Lane {
    pub fn subject(&self) -> &Subject {
        &self.run.subject
    }

    pub fn is_busy(&self) -> bool {
        self.run.is_running() || self.agent.as_ref().is_some_and(|agent| agent.is_working)
    }

    pub fn pace(&self) -> Pace {
        match () {
            () if self.halt.is_some() => Pace::Halted,
            () if self.trail.stall.is_some() => Pace::Stalled,
            () if self.is_busy() => Pace::Working,
            () if self.run.state == RunState::Interrupted => Pace::Interrupted,
            () if self.run.is_passing() => Pace::Passed,
            () if briefing::only_await_human(&self.outcomes) => Pace::AwaitsRuling,
            () => Pace::Failing,
        }
    }
}

/// `tree_now` gives the present snapshot of the worktree in a folder. Lanes are ordered by worktree and contract.
pub fn read(
    project: &Project,
    book: &Book,
    tree_now: &mut dyn FnMut(&PathBuf) -> Option<ObjectId>,
) -> Result<Vec<Lane>> {
    let (ledger, mut seen) = (&project.ledger, HashSet::new());
    let agents = ledger.agent_logs()?;
    let is_work =
        |run: &RunHead| !run.has_ended() || run.facts.attempt > 0 || !run.is_passing() && run.facts.summary.total > 0;
    let runs = ledger.running()?.into_iter().chain(ledger.recent(RUNS_READ)?);
    let latest = runs.filter(|run| is_work(run) && run.facts.folder.exists() && seen.insert(run.subject.clone()));
    let between = |from: &ObjectId, to: &ObjectId| -> Vec<RepoPath> {
        // An imported run has no snapshot.
        let changes = project.repo.changes(from, to, Renames::AsBothPaths).unwrap_or_default();
        changes.into_iter().map(|change| change.path).collect()
    };
    let mut lanes = Vec::new();
    for run in latest.take(MOST_LANES) {
        let (subject, version) = (&run.subject, &run.facts.version);
        if run.has_ended() && book.stamps(&subject.contract).any(|(_, stamped)| stamped == version) {
            continue;
        }
        let trail = Trail::read(project, book, subject);
        let changed = match trail.attempts.last_chunk() {
            Some([before, after]) => between(&before.facts.version.snapshot, &after.facts.version.snapshot),
            None => Vec::new(),
        };
        let agent = agents.iter().find(|(worked, _)| worked == subject).map(|(_, log)| log.clone());
        let run_activity = match &run.state {
            RunState::Running(activity) => activity.since,
            RunState::Ended(at) => *at,
            RunState::Interrupted => run.started,
        };
        lanes.push(Lane {
            outcomes: ledger.outcomes(run.id)?,
            halt: book.halt(&subject.contract, &version.digest).map(String::from),
            touched: tree_now(&run.facts.folder).map(|now| between(&version.snapshot, &now)).unwrap_or_default(),
            last_activity: agent.as_ref().map_or(run_activity, |agent| agent.at.max(run_activity)),
            run,
            trail,
            changed,
            agent,
        });
    }
    lanes.sort_by(|a, b| {
        (&a.run.facts.folder, &a.subject().contract).cmp(&(&b.run.facts.folder, &b.subject().contract))
    });
    Ok(lanes)
}
