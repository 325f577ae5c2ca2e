//! The one word that a list shows for a contract, and whether its run is stale. None of this is stored.

use super::approvals::PastRun;
use super::decision_log::DecisionLog;
use super::results::{RunResult, only_a_person_can_settle};
use super::seals::TrackedContract;
use crate::ledger::{Origin, Role, RunFacts, RunHead, Subject, Version};
use crate::vcs::{LeftOut, ObjectId, Snapshot};

/// In the order in which they need a person.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Standing {
    Halted,
    Broken,
    Failing,
    Undecided,
    Running,
    Approved,
    Passing,
    New,
    Stamped,
}

impl Standing {
    pub fn word(self) -> &'static str {
        self.into()
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Halted => "■",
            Self::Broken => "!",
            Self::Failing => "✗",
            Self::Undecided => "?",
            Self::Running => "▶",
            Self::Approved => "◆",
            Self::Passing => "✓",
            Self::New => "·",
            Self::Stamped => "●",
        }
    }

    pub fn of(result: RunResult) -> Self {
        match result {
            RunResult::NothingChecked => Self::New,
            RunResult::Failed => Self::Failing,
            RunResult::Passed => Self::Passing,
            RunResult::Unfinished | RunResult::Undecided | RunResult::AwaitsReview => Self::Undecided,
        }
    }
}

/// Why a standing says less than it seems to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
pub enum Caveat {
    /// It rests on a run log of agent-spec.
    #[strum(to_string = "summary")]
    Summary,
    /// It rests on a run that came through an outbox.
    #[strum(to_string = "from a sandbox")]
    Sandboxed,
    #[strum(to_string = "sent back")]
    SentBack,
    /// There are changes, and the contract was not in play to judge them.
    #[strum(to_string = "tests only")]
    NoBoundaries,
}

impl Caveat {
    pub fn word(self) -> &'static str {
        self.into()
    }
}

pub struct StandingFacts<'a> {
    pub decisions: &'a DecisionLog,
    pub subject: &'a Subject,
    pub tracked: &'a TrackedContract,
    pub snapshot: &'a ObjectId,
    /// The latest full run or, where the code has returned to a version that was approved, the latest of that version.
    pub run: Option<&'a PastRun>,
    pub is_approved: bool,
}

pub fn standing(facts: &StandingFacts) -> (Standing, Option<Caveat>) {
    let StandingFacts { decisions, subject, tracked, snapshot, run, is_approved } = *facts;
    let run_head = run.map(|run| &run.head);
    let is_sent_back = |code| decisions.rejection_of(subject, code).is_some();
    let standing = match run_head {
        _ if decisions.halt(tracked.path(), &tracked.digest).is_some() => Standing::Halted,
        _ if is_stamped(facts) => return (Standing::Stamped, None),
        _ if is_approved => return (Standing::Approved, None),
        Some(_) if is_sent_back(snapshot) => Standing::Failing,
        // A run log of agent-spec that is older than the files says nothing about them.
        Some(run)
            if run.facts.origin == Origin::Imported && run.is_passing() && run.facts.version.snapshot != *snapshot =>
        {
            Standing::Undecided
        }
        Some(run) => Standing::of(run.result()),
        None => Standing::New,
    };
    let caveat = match run_head {
        _ if is_sent_back(snapshot) => Some(Caveat::SentBack),
        Some(run) if is_sent_back(&run.facts.version.snapshot) => Some(Caveat::SentBack),
        Some(run) if run.facts.origin == Origin::Imported => Some(Caveat::Summary),
        Some(run) if run.facts.origin == Origin::Sandboxed => Some(Caveat::Sandboxed),
        Some(run) if run.facts.skipped_boundaries && run.is_passing() => Some(Caveat::NoBoundaries),
        _ => None,
    };
    (standing, caveat)
}

/// Trailers that nobody can vouch for do not count, nor does a stamp whose tests have stopped passing. Newer approved
/// code shows as approved, since it still needs its stamp.
fn is_stamped(facts: &StandingFacts) -> bool {
    let Some(stamp) = facts.tracked.credible_stamp() else { return false };
    let is_later =
        |run: &&PastRun| stamp.recorded.map_or(run.head.facts.role == Role::Finished, |at| run.head.started > at);
    let still_passes = |run: &PastRun| {
        run.head.is_passing() || run.head.result() != RunResult::Failed && only_a_person_can_settle(&run.checks)
    };
    facts.run.filter(is_later).is_none_or(still_passes) && (!facts.is_approved || stamp.tree == *facts.snapshot)
}

/// What a new run would see.
pub struct Present<'a> {
    pub decisions: &'a DecisionLog,
    pub tracked: &'a TrackedContract,
    pub snapshot: &'a Snapshot,
    pub base_tree: &'a ObjectId,
}

/// Stale whatever else holds, so that base need not be looked up.
pub fn saw_another_version(run: &RunHead, now: &Version) -> bool {
    run.facts.version != *now || !run.facts.moved.is_empty()
}

pub fn is_stale(run: &RunHead, present: &Present) -> bool {
    let (RunFacts { base, seal, partners, latest_sealing, left_out, .. }, snapshot) = (&run.facts, present.snapshot);
    let now = Version { digest: present.tracked.digest.clone(), snapshot: snapshot.tree.clone() };
    // Committing what the run saw moves the base up to it, and leaves nothing that the run has not judged.
    let has_base_moved = ![&base.tree, &snapshot.tree].contains(&present.base_tree);
    let identity = |left: &LeftOut| (left.path.clone(), left.fingerprint.clone());
    let has_context_changed = has_base_moved
        || seal.as_ref() != present.tracked.seal.as_ref().map(|seal| &seal.id)
        || !partners.is_empty() && *latest_sealing != present.decisions.latest_sealing
        || !left_out.iter().map(identity).eq(snapshot.left_out.iter().map(identity));
    // A run log of agent-spec does not say which code it saw, so its pass is never a current one.
    let is_in_doubt = if run.facts.origin == Origin::Imported { run.is_passing() } else { has_context_changed };
    saw_another_version(run, &now) || is_in_doubt
}

/// Whether a new full run of a contract in this role would only repeat `run`.
pub fn is_reusable(run: &RunHead, role: Role, others_in_play: &str, present: &Present) -> bool {
    let facts = &run.facts;
    facts.origin.is_trusted()
        && !super::sandbox::may_pass_unconfined(run)
        && !is_stale(run, present)
        && facts.base.tree == *present.base_tree
        && facts.others_in_play == others_in_play
        && facts.latest_sealing == present.decisions.latest_sealing
        && (facts.role == Role::InPlay || role != Role::InPlay)
}

/// Whether the tests that passed in `run` need not run again for a new run of `now`.
pub fn may_resume_from(run: &RunHead, now: &Version) -> bool {
    !saw_another_version(run, now) && run.facts.origin.is_trusted()
}
