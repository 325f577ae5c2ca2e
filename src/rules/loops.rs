//! When an agent's retry loop has stalled, and when it ends.

use super::decision_log::DecisionLog;
use super::results::only_a_person_can_settle;
use super::seals::TrackedContract;
use crate::base::{Error, Result};
use crate::ledger::{AgentLog, CheckSummary, EventKind, Run, RunHead, Subject, Version};
use crate::verdict::Verdict;

pub const FRUITLESS_ATTEMPTS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stall {
    NoProgress,
    NoChange,
}

impl Stall {
    pub fn reason(self) -> &'static str {
        match self {
            Self::NoProgress => "three attempts in a row did not lower the number of checks that do not pass",
            Self::NoChange => "the agent had its turn and changed nothing",
        }
    }
}

/// `attempts` are oldest first, and `outcomes` are those of the last.
pub fn stall(decisions: &DecisionLog, attempts: &[RunHead], outcomes: &[CheckSummary]) -> Option<Stall> {
    if !outcomes.iter().any(|outcome| outcome.verdict != Verdict::Pass && !outcome.awaits_human) {
        None
    } else if was_left_alone(decisions, attempts.last()?) {
        Some(Stall::NoChange)
    } else if is_fruitless(attempts) {
        Some(Stall::NoProgress)
    } else {
        None
    }
}

/// A person's note or seal gives the agent a fresh turn.
pub fn was_left_alone(decisions: &DecisionLog, latest: &RunHead) -> bool {
    let mut turn = decisions
        .events_of(&latest.subject)
        .take_while(|event| !matches!(event.kind, EventKind::Rejection { .. } | EventKind::Seal { .. }));
    turn.any(|event| matches!(&event.kind, EventKind::Idle { version } if *version == latest.facts.version))
}

/// Whether the stop hook has sent the agent back to this very version, and no person has spoken since.
pub fn was_held_at(decisions: &DecisionLog, subject: &Subject, version: &Version) -> bool {
    let last_hold = decisions.events_of(subject).find(|event| {
        matches!(event.kind, EventKind::Held { .. } | EventKind::Rejection { .. } | EventKind::Seal { .. })
    });

    last_hold.is_some_and(|event| matches!(&event.kind, EventKind::Held { version: held } if held == version))
}

/// A pass, or a change of the contract, starts the count anew.
fn is_fruitless(attempts: &[RunHead]) -> bool {
    let open = |run: &RunHead| run.facts.summary.total - run.facts.summary.passed;
    attempts.last_chunk::<{ FRUITLESS_ATTEMPTS + 1 }>().is_some_and(|window| {
        window.is_sorted_by(|older, newer| {
            open(older) > 0 && open(newer) >= open(older) && older.facts.version.digest == newer.facts.version.digest
        })
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoopEnd {
    Passed,
    AwaitsHuman,
    Stalled,
    Halted,
    OutOfRounds,
}

pub struct LoopFacts<'a> {
    pub run: &'a Run,
    /// The turns that the agent has had in this loop.
    pub rounds: u32,
    pub max_rounds: u32,
    pub is_halted: bool,
    pub is_stalled: bool,
    /// The reviewer has notes that no prompt of this loop had.
    pub has_new_notes: bool,
}

/// `None` if the agent gets another turn. A new loop is a person's decision to try again, so an old stall gets
/// one round, and so do new notes.
pub fn end(facts: &LoopFacts) -> Option<LoopEnd> {
    let is_sent_back = facts.has_new_notes && facts.rounds < facts.max_rounds;
    if facts.is_halted {
        Some(LoopEnd::Halted)
    } else if facts.run.head.is_passing() && !is_sent_back {
        Some(LoopEnd::Passed)
    } else if only_a_person_can_settle(&CheckSummary::of_all(&facts.run.checks)) && !is_sent_back {
        Some(LoopEnd::AwaitsHuman)
    } else if facts.rounds > 0 && facts.is_stalled && !is_sent_back {
        Some(LoopEnd::Stalled)
    } else if facts.rounds >= facts.max_rounds {
        Some(LoopEnd::OutOfRounds)
    } else {
        None
    }
}

/// An agent starts only on a contract that is as a person sealed it.
pub fn check_sealed(tracked: &TrackedContract) -> Result<()> {
    if tracked.is_as_sealed() {
        return Ok(());
    }
    let (path, why) =
        (tracked.path(), if tracked.seal.is_some() { "has changed since its seal" } else { "is not sealed" });
    Err(Error::refused(format!("{path} {why}")).hint(format!("read it, then run `specdeck seal {path}`")))
}

/// Whether sending the work back starts its agent again. A halted one waits for the contract instead.
pub fn is_resumable(decisions: &DecisionLog, tracked: &TrackedContract, agent: Option<&AgentLog>) -> bool {
    agent.is_some_and(|agent| agent.is_from_settings)
        && tracked.is_as_sealed()
        && decisions.halt(tracked.path(), &tracked.digest).is_none()
}
