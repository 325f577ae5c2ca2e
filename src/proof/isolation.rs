//! Keeps what one mutant writes to the scratch copy from every other.
//!
//! Most tests write nothing there, so mutants run side by side in one copy. A run during which something was written
//! does not count: the copy is restored, and the run is repeated while nothing else runs.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::Duration;

use crate::base::{Result, locked};
use crate::runners::mutants::baseline::{MutantRunner, Outcome};
use crate::runners::mutants::mutant::MutantId;
use crate::scratch::Checkpoint;

pub struct Isolated<'a> {
    runner: &'a dyn MutantRunner,
    checkpoint: Checkpoint<'a>,
    /// A run that must be alone holds this for writing.
    turn: RwLock<()>,
    /// Runs that begin with one of these tests have written before, and so are alone from the start.
    writers: Mutex<HashSet<usize>>,
}

impl<'a> Isolated<'a> {
    pub fn new(runner: &'a dyn MutantRunner, checkpoint: Checkpoint<'a>) -> Self {
        Self { runner, checkpoint, turn: RwLock::default(), writers: Mutex::default() }
    }

    fn run_beside_others(&self, run: impl Fn() -> Outcome) -> Option<Outcome> {
        let _turn = self.turn.read().unwrap_or_else(PoisonError::into_inner);
        (!self.checkpoint.is_disturbed()).then(run).filter(|_| !self.checkpoint.is_disturbed())
    }

    /// Also gives whether it wrote.
    fn run_alone(&self, run: impl Fn() -> Outcome) -> Result<(Outcome, bool)> {
        let _turn = self.turn.write().unwrap_or_else(PoisonError::into_inner);
        self.restore()?;
        Ok((run(), self.restore()?))
    }

    /// Gives whether there was anything to restore.
    fn restore(&self) -> Result<bool> {
        let is_disturbed = self.checkpoint.is_disturbed();
        if is_disturbed && self.checkpoint.restore()? {
            self.runner.restart();
        }
        Ok(is_disturbed)
    }
}

impl MutantRunner for Isolated<'_> {
    fn heirs_of(&self, tests: &[usize]) -> Vec<usize> {
        self.runner.heirs_of(tests)
    }

    fn run(&self, mutant: Option<MutantId>, tests: &[usize], limit: Duration) -> Outcome {
        let run = || self.runner.run(mutant, tests, limit);
        let has_written = tests.first().is_some_and(|test| locked(&self.writers).contains(test));
        if !has_written && let Some(outcome) = self.run_beside_others(run) {
            return outcome;
        }
        match self.run_alone(run) {
            Ok((outcome, wrote)) => {
                if wrote {
                    locked(&self.writers).extend(tests.first());
                }
                outcome
            }
            Err(error) => Outcome::Unknown(error.to_string()),
        }
    }
}
