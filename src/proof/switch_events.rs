//! What the switches and the workers of Python, JavaScript and Go report, and how far a run can be believed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::language::{Baseline, Outcome, Reason};
use super::mutant::{MutantId, SourceFile};
use crate::base::TempFolder;
use crate::runners::{EventLog, TestEnv, ToolError};
use crate::verdict::Verdict;

/// The mutation itself may well compile and survive, so the line cannot be judged by its other mutants alone.
pub const NO_SWITCH: &str = "no switch between this line and its mutations compiles";
const DETACHED: &str = "a test runs this line in a process with a cleared environment, where no mutation is tried";
const NOT_REACHED: &str = "the tests reached this line in the plain run, but not when its mutation was on";

/// A stretch of a run, such as one test or one shared fixture. The worker numbers them.
pub type Scope = u32;
/// The tool's own start, before any order.
pub const STARTING: Scope = 0;
/// The loading of the tests and of what they import.
pub const LOADING: Scope = 1;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TestName {
    pub file: String,
    pub name: String,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// A unit is what one order can run: a test file, or for pytest the whole suite.
    Ready {
        units: Vec<String>,
        /// How long loading the tests took, if that is done by now.
        #[serde(default)]
        millis: f64,
    },
    Unparsable {
        file: String,
        line: usize,
    },
    Reached {
        switch: MutantId,
        scope: Scope,
    },
    Started {
        test: TestName,
    },
    Ended {
        test: TestName,
        verdict: Verdict,
        millis: f64,
        /// What was reached in these scopes counts for the test.
        scopes: Vec<Scope>,
    },
    /// A test file does not load, or fails outside its tests.
    Broken {
        file: String,
        output: String,
    },
    Done {
        crashed: bool,
    },
}

/// A temporary folder with a file to which processes append events.
pub struct EventFolder {
    folder: TempFolder,
    events: EventLog,
}

impl EventFolder {
    pub fn new(env: &TestEnv, files: &[(&str, &str)]) -> Result<Self, ToolError> {
        let folder = env.temp_folder()?;
        for (name, text) in files.iter().chain(&[("events", "")]) {
            fs::write(folder.path().join(name), text)?;
        }
        Ok(Self { events: EventLog::open(&folder.path().join("events"))?, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The events since the last call.
    pub fn read(&mut self) -> Result<Vec<Event>, ToolError> {
        self.events.read().map_err(|error| ToolError::new(format!("cannot read what the tests reported: {error}")))
    }

    /// The switches that were reached since the last call.
    pub fn reached(&mut self) -> Result<BTreeSet<MutantId>, ToolError> {
        Ok(reached_in(&self.read()?).map(|(switch, _)| switch).collect())
    }
}

pub fn reached_in(events: &[Event]) -> impl Iterator<Item = (MutantId, Scope)> {
    events.iter().filter_map(|event| match event {
        Event::Reached { switch, scope } => Some((*switch, *scope)),
        _ => None,
    })
}

/// The switches that were reached in a process that did not get the variable which turns a mutant on.
pub struct Detached(BTreeSet<MutantId>);

impl Detached {
    /// Those that no test reaches in any other way cannot be judged at all.
    pub fn new(switches: BTreeSet<MutantId>, baseline: &mut Baseline) -> Self {
        let reached = all_reached(baseline);
        baseline.unjudged.extend(switches.difference(&reached).map(|id| (*id, DETACHED.into())));
        Self(switches)
    }

    /// A failure is the mutant's only if its switch was reached, and a pass counts only if every use of it was on.
    pub fn checked(&self, outcome: Outcome, mutant: Option<MutantId>, was_reached: bool) -> Outcome {
        match (outcome, mutant) {
            (Outcome::Unknown(reason), _) => Outcome::Unknown(reason),
            (_, Some(_)) if !was_reached => Outcome::Unknown(NOT_REACHED.into()),
            (Outcome::Passed, Some(id)) if self.0.contains(&id) => Outcome::Unknown(DETACHED.into()),
            (outcome, _) => outcome,
        }
    }
}

fn all_reached(baseline: &Baseline) -> BTreeSet<MutantId> {
    baseline.tests.iter().flat_map(|test| &test.reached).copied().collect()
}

/// Some tests could not run. They may be the ones that run a file which no other test reaches, and the file's
/// switches may be what broke them, so its lines are not called unrun.
pub fn doubt_unreached_files(files: &[SourceFile], reason: &Reason, baseline: &mut Baseline) {
    let reached = all_reached(baseline);
    let unreached = files.iter().filter(|file| file.mutants.iter().all(|mutant| !reached.contains(&mutant.id)));
    let doubted: BTreeMap<_, _> = unreached.flat_map(|file| &file.mutants).map(|it| (it.id, reason.clone())).collect();
    baseline.unjudged.extend(doubted);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_that_never_reached_its_switch_says_nothing() {
        let detached = Detached([2].into());
        for outcome in [Outcome::Failed(0), Outcome::TimedOut(0), Outcome::Passed] {
            assert_eq!(detached.checked(outcome.clone(), Some(1), false), Outcome::Unknown(NOT_REACHED.into()));
            assert_eq!(detached.checked(outcome.clone(), Some(1), true), outcome);
            assert_eq!(detached.checked(outcome.clone(), None, false), outcome);
        }
        assert_eq!(detached.checked(Outcome::Passed, Some(2), true), Outcome::Unknown(DETACHED.into()));
        assert_eq!(detached.checked(Outcome::Failed(0), Some(2), true), Outcome::Failed(0));
    }
}
