//! A repository with its ledger.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::outbox;
use super::signers::{self, Signers};
use crate::base::{Error, RepoPath, Result, locked};
use crate::ledger::{Event, Ledger, Run, RunId, Subject};
use crate::rules::DecisionLog;
use crate::vcs::{Access, ObjectId, Repo};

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

    pub fn of(repo: Arc<Repo>) -> Result<Self> {
        let waiting = outbox::waiting(&repo.root);
        // A look creates no ledger, but the outbox's records have to go somewhere.
        let access =
            if waiting.as_ref().is_ok_and(|waiting| !waiting.is_empty()) { Access::Record } else { repo.access };
        let ledger = Ledger::open(&repo.state_dir, access)?.or_outbox(outbox::of(&repo.root))?;
        let warnings = Mutex::new(ledger.write_error().map(Error::to_string).into_iter().collect());
        let project = Self { repo, ledger, warnings };
        project.take_in(waiting);
        Ok(project)
    }

    /// Picks up what a sandboxed agent has recorded in this worktree since.
    pub fn take_in_outbox(&self) {
        self.take_in(outbox::waiting(&self.repo.root));
    }

    fn take_in(&self, waiting: Result<outbox::Waiting>) {
        let warn = |error: &Error| self.warn(error);
        self.tolerate(waiting.and_then(|waiting| outbox::take_in(&self.repo, &self.ledger, waiting, &warn)));
    }

    /// Picks up a ledger that was created or replaced since.
    pub fn reopen_ledger(&mut self) -> Result<()> {
        *self = Self::of(self.repo.clone())?;
        Ok(())
    }

    /// As [`Self::reopen_ledger`], after taking in the outboxes of the other worktrees at `roots`.
    pub fn reopen_with_outboxes(&mut self, roots: &[PathBuf]) -> Result<()> {
        let taken = take_in_outboxes(roots);
        self.reopen_ledger()?;
        match taken {
            Ok(warnings) => {
                for warning in warnings {
                    self.warn(&Error::input(warning));
                }
            }
            Err(error) => self.warn(&error),
        }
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
            tracing::warn!("{warning}");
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
        self.counted_events(base)
            .inspect_err(|error| self.warn(error))
            .map_or_else(DecisionLog::unreadable, DecisionLog::new)
    }

    /// Of other clones' decisions, only those count that the project trusts.
    fn counted_events(&self, base: Option<&str>) -> Result<Vec<Event>> {
        let mut events = self.ledger.events()?;
        if events.iter().any(|event| event.received.is_some())
            && let Some(signers) = Signers::in_force(&self.repo, base)?
        {
            signers::take_unlisted(&self.repo, &self.ledger, &signers, &mut events, &|error| self.warn(error))?;
        }
        Ok(events)
    }

    /// In a sandbox, the objects of a new snapshot would be lost when the process ends.
    pub fn send_snapshot(&self, tree: &ObjectId) -> Result<()> {
        self.ledger.outbox().map_or(Ok(()), |outbox| outbox.send_snapshot(tree, || self.repo.pack_new_objects(tree)))
    }

    pub fn run(&self, id: RunId) -> Result<Run> {
        self.ledger.existing_run(id)
    }
}

/// Takes in the outboxes of the worktrees at `roots`, and gives the warnings.
fn take_in_outboxes(roots: &[PathBuf]) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for root in roots {
        if !outbox::of(root).record_files()?.is_empty() {
            // Opening a project takes in its outbox.
            warnings.extend(Project::open(root, Access::Look)?.warnings());
        }
    }
    Ok(warnings)
}
