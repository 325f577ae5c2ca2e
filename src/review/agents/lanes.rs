//! Who is at work on what, in all worktrees.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use crate::base::{RepoPath, Result};
use crate::ledger::{AgentLog, CheckSummary, Ledger, Origin, Role, RunHead, RunId, RunState, Subject, Time};
use crate::review::run::attempts::AttemptHistory;
use crate::review::state::{RepoState, approval};
use crate::rules::{TrackedContract, only_a_person_can_settle};
use crate::vcs::{ObjectId, Renames, Repo};
use crate::verdict::proof::ProofTotals;

const RUNS_READ: u32 = 400;
const MOST_LANES: usize = 24;

#[derive(Debug, Clone, PartialEq)]
pub struct Lane {
    /// Running, or else the latest.
    pub run: RunHead,
    /// The checks of that run so far.
    pub outcomes: Vec<CheckSummary>,
    pub findings: usize,
    pub proof: Option<ProofTotals>,
    pub history: AttemptHistory,
    pub halt: Option<String>,
    pub is_approved: bool,
    pub agent: Option<AgentLog>,
    pub last_activity: Time,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct LaneFiles {
    /// What the latest attempt changed.
    pub changed: Vec<RepoPath>,
    /// What has been touched since.
    pub touched: Vec<RepoPath>,
}

/// What a lane asks of the reviewer, most urgent first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LaneStatus {
    Halted,
    Stalled,
    /// The loop could not go on, as when its agent cannot start.
    Stopped,
    AwaitsRuling,
    Working,
    Passed,
    Approved,
    /// All that ran passed, but that was no full run of ours.
    Partial,
    Undecided,
    Failing,
    Interrupted,
}

impl LaneStatus {
    pub fn needs_human(self) -> bool {
        matches!(self, Self::Halted | Self::Stalled | Self::Stopped | Self::AwaitsRuling | Self::Passed)
    }
}

impl Lane {
    pub fn subject(&self) -> &Subject {
        &self.run.subject
    }

    pub fn worktree_name(&self) -> String {
        self.run.facts.folder.file_name().unwrap_or_default().display().to_string()
    }

    /// A run that is going gets its number only at its end.
    pub fn attempt(&self) -> u32 {
        let last = self.history.attempts.last().map(|run| &run.facts);
        last.map_or(1, |last| last.attempt + u32::from(last.version != self.run.facts.version))
    }

    /// `now` is the present snapshot of the lane's worktree.
    pub fn files(&self, repo: &Repo, now: &ObjectId) -> Result<LaneFiles> {
        let between = |from: &ObjectId, to: &ObjectId| -> Result<Vec<RepoPath>> {
            // An imported run may have no snapshot.
            if [from, to].contains(&&ObjectId::default()) {
                return Ok(Vec::new());
            }
            Ok(repo.changes(from, to, Renames::AsBothPaths)?.into_iter().map(|change| change.path).collect())
        };
        let changed = match self.history.attempts.last_chunk() {
            Some([before, after]) => between(&before.facts.version.snapshot, &after.facts.version.snapshot)?,
            None => Vec::new(),
        };
        Ok(LaneFiles { changed, touched: between(&self.run.facts.version.snapshot, now)? })
    }

    pub fn is_busy(&self) -> bool {
        self.run.is_running() || self.agent.as_ref().is_some_and(|agent| agent.is_working)
    }

    /// Why its loop could not go on, unless there has been a run since.
    pub fn failure(&self) -> Option<&str> {
        self.agent.as_ref().filter(|agent| agent.at >= self.run.started)?.failure.as_deref()
    }

    pub fn status(&self) -> LaneStatus {
        let facts = &self.run.facts;
        let is_partial = facts.origin == Origin::Imported || !self.run.is_full();
        if self.halt.is_some() {
            LaneStatus::Halted
        } else if self.agent.as_ref().is_some_and(|agent| agent.is_working) {
            LaneStatus::Working
        } else if self.failure().is_some() {
            LaneStatus::Stopped
        } else if self.history.stall.is_some() {
            LaneStatus::Stalled
        } else if self.is_busy() {
            LaneStatus::Working
        } else if self.run.state == RunState::Interrupted {
            LaneStatus::Interrupted
        } else if self.run.is_passing() && is_partial {
            LaneStatus::Partial
        } else if self.run.is_passing() && self.is_approved {
            LaneStatus::Approved
        } else if self.run.is_passing() {
            LaneStatus::Passed
        } else if only_a_person_can_settle(&self.outcomes) {
            LaneStatus::AwaitsRuling
        } else if facts.summary.failed == 0 {
            LaneStatus::Undecided
        } else {
            LaneStatus::Failing
        }
    }
}

/// Remembers for which runs it has been worked out whether their change is on a given commit of trunk.
#[derive(Default)]
pub struct LandedRuns(HashMap<(RunId, ObjectId), bool>);

impl LandedRuns {
    fn holds(&mut self, state: &RepoState, run: &RunHead) -> Result<bool> {
        let (repo, head, facts) = (&state.repo, &state.snapshot.head, &run.facts);
        // With no trunk beside it, this worktree's branch is where the work of the others lands.
        let own_branch = head.commit.as_ref().filter(|_| run.subject.worktree != repo.worktree);
        let trunk = head.trunk.as_ref().map(|(_, trunk)| trunk).or(own_branch);
        let Some((trunk, base)) = trunk.zip(facts.base.commit.as_ref()).filter(|(trunk, base)| trunk != base) else {
            return Ok(false);
        };
        Ok(match self.0.entry((run.id, trunk.clone())) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => {
                let changes = repo.changes(&facts.base.tree, &facts.version.snapshot, Renames::AsBothPaths)?;
                *unknown.insert(!changes.is_empty() && repo.has_landed(&changes, base, trunk)?)
            }
        })
    }
}

/// Those that have stopped come first, the rest by worktree and contract, so that lanes at work keep their places.
pub fn read(ledger: &Ledger, state: &RepoState, landed: &mut LandedRuns) -> Result<Vec<Lane>> {
    let decisions = &state.decisions;
    decisions.check_readable()?;
    let (agents, dismissed) = (ledger.agent_logs()?, ledger.dismissed_lanes()?);
    let mut runs = [ledger.running()?, ledger.recent(RUNS_READ)?].concat();
    // `guard` goes on with a lane, but opens none.
    let worked_on: HashSet<_> =
        runs.iter().filter(|run| !run.facts.is_by_guard).map(|run| run.subject.clone()).collect();
    let mut seen = HashSet::new();
    runs.retain(|run| seen.insert(run.subject.clone()) && worked_on.contains(&run.subject) && is_work(run));
    let mut lanes = Vec::new();
    for run in runs.into_iter().filter(|run| !dismissed.contains(&run.id)) {
        let (subject, version) = (&run.subject, &run.facts.version);
        let agent = agents.iter().find(|(worked, _)| worked == subject).map(|(_, log)| log.clone());
        let is_busy = run.is_running() || agent.as_ref().is_some_and(|agent| agent.is_working);
        if !is_busy && (is_stamped(state, &run) || landed.holds(state, &run)?) {
            continue;
        }
        let run_activity = match &run.state {
            RunState::Running(activity) => activity.since,
            RunState::Ended(at) => *at,
            RunState::Interrupted => run.started,
        };
        lanes.push(Lane {
            outcomes: ledger.check_summaries(run.id)?,
            findings: ledger.finding_count(run.id)?,
            proof: ledger.proof_totals(run.id)?,
            history: AttemptHistory::read(ledger, decisions, subject)?,
            halt: decisions.halt(&subject.contract, &version.digest).map(String::from),
            is_approved: approval::standing(ledger, decisions, subject, version, None)?.is_ok(),
            last_activity: agent.as_ref().map_or(run_activity, |agent| agent.at.max(run_activity)),
            run,
            agent,
        });
        if lanes.len() == MOST_LANES {
            break;
        }
    }
    lanes.sort_by_cached_key(|lane| {
        (lane.status().min(LaneStatus::AwaitsRuling), lane.run.facts.folder.clone(), lane.subject().contract.clone())
    });
    Ok(lanes)
}

/// A regression check is nobody's work, and neither is a contract that has been deleted.
fn is_work(RunHead { subject, facts, state, .. }: &RunHead) -> bool {
    facts.role == Role::InPlay
        && !subject.worktree.is_revision()
        && (facts.summary.total > 0 || !matches!(state, RunState::Ended(_)))
        && facts.folder.join(&subject.contract).exists()
}

/// The stamp may have been written in any worktree, or have come with trunk.
fn is_stamped(state: &RepoState, run: &RunHead) -> bool {
    let (path, version) = (&run.subject.contract, &run.facts.version);
    let came_with_trunk = || {
        let stamp = state.tracked(path).ok().and_then(TrackedContract::credible_stamp);
        run.subject.worktree != state.repo.worktree
            && stamp.is_some_and(|stamp| stamp.trailers.digest.as_deref() == Some(version.digest.as_str()))
    };
    state.decisions.stamps(path).any(|(event, stamped)| stamped == version || event.at > run.started)
        || came_with_trunk()
}
