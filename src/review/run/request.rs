//! What a run is asked to do.

use std::time::Duration;

use crate::base::process::Cancel;
use crate::base::{RepoPath, cores};
use crate::gates::ai::AiVerifier;
use crate::ledger::RunHead;
use crate::review::state::ChangeSetScope;
use crate::settings::Settings;
use crate::verdict::Layer;
use crate::verdict::proof::ProofLine;

pub const DEFAULT_MIN_SCORE: f64 = 0.6;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Default)]
pub enum Model<'a> {
    #[default]
    Off,
    Stub,
    /// The `[ai]` command of the settings.
    Command,
    Host(&'a dyn AiVerifier),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Verify,
    /// As `Verify`, but scenarios that passed on this very version are not run again.
    Resume,
    /// As `Resume`, with the gates that are otherwise left for the approval.
    Approve,
    /// Contracts that are not in play get a regression check only.
    Guard,
    /// As `Verify`, in a sandbox: a hook runs outside the agent's own.
    StopHook,
    /// As `Verify`, for a proof. The run is no attempt.
    Prove(Reuse),
}

/// Whether a finished proof, probe or challenge of the same change may stand in for a new one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reuse {
    Allowed,
    Never,
}

impl Reuse {
    pub fn unless(again: bool) -> Self {
        if again { Self::Never } else { Self::Allowed }
    }
}

#[derive(Clone)]
pub struct RunRequest<'a> {
    pub purpose: Purpose,
    pub scope: ChangeSetScope,
    pub layers: Vec<Layer>,
    pub min_score: f64,
    pub timeout: Option<Duration>,
    pub jobs: Option<usize>,
    pub code_dir: RepoPath,
    pub model: Model<'a>,
    pub cancel: Cancel,
    /// Told what is building or running.
    pub progress: &'a (dyn Fn(&str) + Sync),
    /// Told each line of a run's proof as soon as it has its state.
    pub on_proved_line: &'a (dyn Fn(&RunHead, &ProofLine) + Sync),
}

impl RunRequest<'_> {
    /// A full run.
    pub fn new(cancel: &Cancel) -> Self {
        Self {
            purpose: Purpose::Verify,
            scope: ChangeSetScope::WorkingCopy,
            layers: Layer::ALL.into(),
            min_score: DEFAULT_MIN_SCORE,
            timeout: None,
            jobs: None,
            code_dir: RepoPath::default(),
            model: Model::Off,
            cancel: cancel.clone(),
            progress: &|_| {},
            on_proved_line: &|_, _| {},
        }
    }

    pub fn has(&self, layer: Layer) -> bool {
        self.layers.contains(&layer)
    }

    /// The time that one test may take.
    pub fn timeout(&self, settings: &Settings) -> Duration {
        self.timeout.or(settings.timeout).unwrap_or(DEFAULT_TIMEOUT)
    }

    pub fn jobs(&self, settings: &Settings) -> usize {
        self.jobs.or(settings.jobs).unwrap_or_else(cores)
    }
}
