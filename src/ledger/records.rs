//! What the ledger holds about a run. Stored as JSON: a field keeps its name for good, and a new one needs a default.

use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::findings::Finding;
use super::time::Time;
use crate::base::{RepoPath, text};
use crate::contract::SourceFile;
use crate::source::TestCounts;
use crate::vcs::{JjPosition, LeftOut, ObjectId, Worktree};
use crate::verdict::proof::ProofTotals;
use crate::verdict::{Check, CheckId, CheckKind, Layer, Summary, Unchecked, Verdict};

/// A run's number in this ledger. In JSON it is a number, or `null`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum RunId {
    /// The ledger has not taken the run, or could not.
    #[default]
    Unrecorded,
    Recorded(i64),
}

impl RunId {
    pub fn number(self) -> Option<i64> {
        if let Self::Recorded(number) = self { Some(number) } else { None }
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unrecorded => f.pad("(not recorded)"),
            Self::Recorded(number) => number.fmt(f),
        }
    }
}

/// The hash of an event's stored text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct EventId(pub(super) String);

impl EventId {
    pub fn of(record: &str) -> Self {
        Self(blake3::hash(record.as_bytes()).to_hex()[..32].to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// The text that a digest covers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub sources: Vec<SourceFile>,
    pub runner_settings: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Digest(String);

impl Digest {
    /// Stamps carry this value, so the recipe is fixed: BLAKE3 of each text, led by its length.
    pub fn of(sources: &[SourceFile], runner_settings: &str) -> Self {
        let mut hasher = blake3::Hasher::new();
        for text in sources.iter().map(|source| source.text.as_str()).chain([runner_settings]) {
            hasher.update(&(text.len() as u64).to_le_bytes()).update(text.as_bytes());
        }
        Self(hasher.finalize().to_hex().to_string())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        self.0.get(..12).unwrap_or(&self.0)
    }
}

/// One contract in one worktree.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Subject {
    pub worktree: Worktree,
    pub contract: RepoPath,
}

/// The exact contract and code that a run saw, or that a decision holds for.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Version {
    pub digest: Digest,
    pub snapshot: ObjectId,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Base {
    /// `None` before the first commit; `tree` is then the empty one.
    pub commit: Option<ObjectId>,
    pub tree: ObjectId,
    pub why: String,
}

impl fmt::Display for Base {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.commit.as_ref().map_or("none", ObjectId::short), self.why)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    InPlay,
    Waiting,
    Finished,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Gates,
    /// The results of an earlier run of the same version, with the rulings and opinions given since.
    Reused(RunId),
    /// A run log of agent-spec: counts, and no checks.
    Imported,
    /// It came through an outbox, which an agent can write. No decision rests on it.
    Sandboxed,
}

impl Origin {
    /// Whether a later run or a decision may build on the run's results.
    pub fn is_trusted(self) -> bool {
        matches!(self, Self::Gates | Self::Reused(_))
    }
}

/// One thing that keeps a run from being a full one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Narrowing {
    WithoutLayer(Layer),
    Staged,
    NoChangeSet,
    GivenPaths(usize),
    GivenBase(String),
    OutsideContracts,
    CodeFolder(RepoPath),
    MinScore(f64),
    /// None of the contract's tests has been written yet.
    NotStarted,
    RegressionCheck,
    /// A run log of agent-spec or a sandboxed run, about code of which the ledger has a run of its own.
    KnownInFull,
    /// Format 1 stored the reason as text.
    #[serde(untagged)]
    Text(String),
}

impl fmt::Display for Narrowing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WithoutLayer(layer) => write!(f, "no {layer} gate"),
            Self::Staged => f.write_str("staged changes only"),
            Self::NoChangeSet => f.write_str("no change set"),
            Self::GivenPaths(count) => write!(f, "{} given by --change", text::count(*count, "path")),
            Self::GivenBase(revision) => write!(f, "--base {revision}"),
            Self::OutsideContracts => f.write_str("contracts from outside the repository"),
            Self::CodeFolder(folder) => write!(f, "tests of {folder} only"),
            Self::MinScore(score) => write!(f, "--min-score {score}"),
            Self::NotStarted => f.write_str("not started"),
            Self::RegressionCheck => f.write_str("regression check only"),
            Self::KnownInFull => f.write_str("a full run of this code says more"),
            Self::Text(text) => f.write_str(text),
        }
    }
}

/// How many of the gates that an approval needs have run. The least of several is their joint one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Completeness {
    /// A gate was due, and waited for the bound tests to pass.
    HeldBack,
    /// The suite or the ancestors' scenarios were left for the approval.
    #[default]
    Deferred,
    Complete,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunFacts {
    pub name: String,
    /// Where the worktree was.
    pub folder: PathBuf,
    pub version: Version,
    pub base: Base,
    pub jj: Option<JjPosition>,
    pub role: Role,
    pub origin: Origin,
    /// The seal that the contract was held to.
    pub seal: Option<EventId>,
    /// The latest seal or unseal of any contract, since seals decide who may claim a path.
    pub latest_sealing: Option<EventId>,
    /// A hash of the other contracts in play, which may claim paths too. It is empty if there was none.
    pub others_in_play: String,
    /// What keeps this from being a full run.
    pub narrowed_by: Vec<Narrowing>,
    pub completeness: Completeness,
    /// The suite or an ancestor's scenario failed when it last ran, so the next run does not defer them.
    pub must_complete: bool,
    /// There were changes and rules about them, and the contract was not in play to be asked.
    pub skipped_boundaries: bool,
    /// `guard` made it, so it does not show that anyone is at work on the contract.
    pub is_by_guard: bool,
    /// Its tests and checks ran in the sandbox.
    pub is_confined: bool,
    /// Zero for a run that is not a step of an agent's loop.
    pub attempt: u32,
    pub summary: Summary,
    /// How many of its passes are no scenario's, as those of the boundaries. Zero if it has no scenario.
    pub other_passes: usize,
    /// Files that changed while it ran, so that it cannot be said which code it tested.
    pub moved: Vec<RepoPath>,
    /// Files that a run wrote without changing them. If two runs in a row do that, it is the tests' own doing.
    pub rewritten: Vec<RepoPath>,
    /// When its required checks and its suite ran for an approval.
    pub completed_at: Option<Time>,
    pub left_out: Vec<LeftOut>,
    /// The first few of the other contracts whose work the snapshot holds.
    pub partners: Vec<RepoPath>,
}

impl RunFacts {
    pub fn count(&mut self, checks: &[Check]) {
        self.summary = Summary::of(checks.iter().map(|check| check.verdict));
        let (scenarios, others): (Vec<_>, Vec<_>) = checks.iter().partition(|check| check.kind.is_scenario());
        let passes = others.iter().filter(|check| check.verdict == Verdict::Pass).count();
        self.other_passes = if scenarios.is_empty() { 0 } else { passes };
    }

    /// How far the work is. The other checks pass before any code is written, so they count only while they do not.
    pub fn score(&self) -> Summary {
        let without_others = |checks: usize| checks.saturating_sub(self.other_passes);
        Summary {
            total: without_others(self.summary.total),
            passed: without_others(self.summary.passed),
            ..self.summary
        }
    }
}

/// What a run that is going is doing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Activity {
    pub what: String,
    pub since: Time,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RunState {
    Running(Activity),
    Ended(Time),
    Interrupted,
}

#[derive(Debug, Clone, PartialEq)]
pub struct RunHead {
    pub id: RunId,
    pub subject: Subject,
    pub started: Time,
    pub state: RunState,
    pub facts: RunFacts,
}

impl RunHead {
    pub fn has_ended(&self) -> bool {
        matches!(self.state, RunState::Ended(_))
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, RunState::Running(_))
    }

    /// What the cockpit calls it. A run's own number counts the runs of all contracts, and is for commands.
    pub fn title(&self) -> String {
        if self.facts.attempt > 0 { format!("attempt {}", self.facts.attempt) } else { "a run".into() }
    }

    /// Only a full run that has ended sets a contract's standing.
    pub fn is_full(&self) -> bool {
        self.facts.narrowed_by.is_empty()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub head: RunHead,
    pub checks: Vec<Check>,
    pub annotations: Annotations,
}

/// What a run says beside its verdicts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Annotations {
    pub unchecked: Vec<Unchecked>,
    pub findings: Vec<Finding>,
    /// The findings that a person has dismissed.
    pub dismissed: Vec<Finding>,
    /// What the change does to the tests. Only a contract in play, under version control, has this.
    pub tests: Option<TestCounts>,
    /// `None` while the change is not proved.
    pub proof: Option<ProofTotals>,
    /// What the models claimed, in a few words. `None` while the change is not challenged.
    pub challenge: Option<String>,
    /// How far the probe got, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probe: Option<String>,
    /// The texts of the rules that had no file to search.
    pub rules_without_files: Vec<String>,
}

/// A check without its evidence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckSummary {
    pub name: String,
    pub kind: CheckKind,
    #[serde(default)]
    pub subject: String,
    pub verdict: Verdict,
    /// Nothing that the agent does can settle it.
    pub awaits_human: bool,
    /// The verdict is a person's judgment.
    #[serde(default)]
    pub is_ruled: bool,
}

impl CheckSummary {
    /// One for each of a run's checks.
    pub fn of_all(checks: &[Check]) -> Vec<Self> {
        let mut waiting = std::collections::HashMap::<&str, Vec<&Check>>::new();
        for (check, blocker) in checks.iter().filter_map(|check| Some((check, check.waits_for.as_deref()?))) {
            waiting.entry(blocker).or_default().push(check);
        }
        let needs_ruling = |check: &&Check| {
            check.waits_for.is_none()
                && (check.kind == CheckKind::Manual && check.ruling.is_none()
                    || check.verdict == Verdict::PendingReview)
        };
        // A scenario that waits for a ruling on another awaits a person too.
        let (mut queue, mut awaiting): (Vec<_>, _) = (checks.iter().filter(needs_ruling).collect(), HashSet::new());
        while let Some(check) = queue.pop() {
            awaiting.insert(&check.name);
            queue.extend(waiting.remove(check.name.as_str()).into_iter().flatten());
        }
        let summary = |check: &Check| Self {
            name: check.name.clone(),
            kind: check.kind,
            subject: check.subject.clone(),
            verdict: check.verdict,
            awaits_human: awaiting.contains(&check.name),
            is_ruled: check.is_judgment(),
        };
        checks.iter().map(summary).collect()
    }

    pub fn id(&self) -> CheckId {
        CheckId::new(self.kind, &self.subject, &self.name)
    }
}
