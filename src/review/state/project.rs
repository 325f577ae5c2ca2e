//! A repository with its ledger.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::{outbox, received};
use crate::base::{Error, RepoPath, Result, locked};
use crate::ledger::{Ledger, Run, RunId, Subject};
use crate::rules::DecisionLog;
use crate::vcs::{Access, Repo};

#[derive(Debug)]
pub struct Project {
    pub repo: Arc<Repo>,
    pub ledger: Ledger,
    warnings: Mutex<Vec<String>>,
}

impl Project {
    pub fn open(dir: &Path, access: Access) -> Result<Self> {
        Self::open_at(dir, access, None)
    }

    /// With a `revision`, that stands in for the working copy.
    pub fn open_at(dir: &Path, access: Access, revision: Option<&str>) -> Result<Self> {
        Self::of(Arc::new(Repo::open(dir, access)?.at(revision)?))
    }

    fn of(repo: Arc<Repo>) -> Result<Self> {
        let waiting = outbox::waiting(&repo.root);
        // A look creates no ledger, but the outbox's records have to go somewhere.
        let access =
            if waiting.as_ref().is_ok_and(|waiting| !waiting.is_empty()) { Access::Record } else { repo.access };
        let ledger = Ledger::open(&repo.state_dir, access)?.or_outbox(outbox::of(&repo.root))?;
        let warnings = Mutex::new(ledger.write_error().map(Error::to_string).into_iter().collect());
        let project = Self { repo, ledger, warnings };
        project.tolerate(waiting.and_then(|waiting| outbox::take_in(&project, waiting)));
        Ok(project)
    }

    /// Picks up a ledger that was created or replaced since.
    pub fn reopen_ledger(&mut self) -> Result<()> {
        *self = Self::of(self.repo.clone())?;
        Ok(())
    }

    /// As [`Self::reopen_ledger`], after taking in the outboxes of the other worktrees at `roots`.
    pub fn reopen_with_outboxes(&mut self, roots: &[PathBuf]) -> Result<()> {
        let taken = outbox::take_in_others(roots);
        self.reopen_ledger()?;
        self.tolerate(taken.map(|warnings| warnings.into_iter().for_each(|warning| self.warn(&Error::input(warning)))));
        Ok(())
    }

    pub fn subject(&self, contract: &RepoPath) -> Subject {
        Subject { worktree: self.repo.worktree.clone(), contract: contract.clone() }
    }

    /// For a write that is only bookkeeping, and whose failure must cost no verdict. The error becomes a warning.
    pub fn tolerate(&self, written: Result<()>) {
        if let Err(error) = written {
            self.warn(&error);
        }
    }

    pub fn warn(&self, error: &Error) {
        let (mut warnings, warning) = (locked(&self.warnings), error.to_string());
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        locked(&self.warnings).clone()
    }

    /// A damaged ledger must cost no verdict, so the log carries the error for those that cannot do without it.
    pub fn decisions(&self) -> DecisionLog {
        self.decisions_from(None)
    }

    /// `base` is the revision that the user gave as such. Where there is no trunk, it says whose decisions count.
    pub fn decisions_from(&self, base: Option<&str>) -> DecisionLog {
        received::counted_events(self, base)
            .inspect_err(|error| self.warn(error))
            .map_or_else(DecisionLog::unreadable, DecisionLog::new)
    }

    pub fn run(&self, id: RunId) -> Result<Run> {
        self.ledger.existing_run(id)
    }
}
