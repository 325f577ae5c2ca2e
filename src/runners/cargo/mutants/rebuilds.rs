//! Tries the mutants of procedural macros and build scripts. Those run in the build, so each needs a build of its own.

use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use super::processes::TestProcesses;
use super::runtime::{Arm, Runtime, read_log};
use crate::runners::cargo::standalone::StandaloneTest;
use crate::runners::mutants::baseline::time_limit;
use crate::runners::{RunnerRequest, TestEnv, ToolError};
use crate::verdict::Verdict;

/// Stands for all tests in the baseline, since no build tells which of them use the code that a macro wrote.
pub const TEST_NAME: &str = "the tests that are built with it";
const TIME_TO_START: Duration = Duration::from_secs(20);

pub struct Rebuilds<'a> {
    pub request: &'a RunnerRequest<'a>,
    /// How long the first build took, and each test that passed, by its id.
    pub build_took: Duration,
    pub passing: BTreeMap<String, Duration>,
    /// Whether the test programs were last built with a mutant on. A run of them holds this for reading.
    pub is_mutated: RwLock<bool>,
}

impl Rebuilds<'_> {
    /// Runs `work` while the test programs are those of the plain build.
    pub fn on_the_plain_build<T>(&self, work: impl FnOnce() -> Result<T, ToolError>) -> Result<T, ToolError> {
        loop {
            let is_mutated = self.is_mutated.read().unwrap_or_else(PoisonError::into_inner);
            if !*is_mutated {
                return work();
            }
            drop(is_mutated);
            let mut is_mutated = self.is_mutated.write().unwrap_or_else(PoisonError::into_inner);
            if *is_mutated {
                self.build(None)?.0?;
                *is_mutated = false;
            }
        }
    }

    /// Whether the tests still build and pass.
    pub fn all_pass(&self, processes: &TestProcesses, arm: Option<Arm>) -> Result<bool, ToolError> {
        let mut is_mutated = self.is_mutated.write().unwrap_or_else(PoisonError::into_inner);
        *is_mutated = true;
        let (built, was_reached) = self.build(arm)?;
        if arm.is_some() && !was_reached {
            return Err(ToolError::new("the build reached this line with no mutant on, but not with its mutation"));
        }
        let Ok(mut tests) = built else { return Ok(false) };
        *is_mutated = arm.is_some();
        tests.retain(|test| self.passing.contains_key(&test.id));
        tests.sort_by_key(|test| self.passing[&test.id]);
        // A macro that writes tests may now write fewer, which fails none.
        for test in &tests {
            if processes.run_other(test, arm, time_limit(self.passing[&test.id]))? == Verdict::Fail {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Gives how the build ended, and whether it reached the mutant's switch. A build that hangs has failed.
    fn build(&self, arm: Option<Arm>) -> Result<(Result<Vec<StandaloneTest>, ToolError>, bool), ToolError> {
        let folder = self.request.env.temp_folder()?;
        let log = folder.path().join("log");
        std::fs::write(&log, "")?;
        let variables = &Runtime::for_a_build(arm, &log);
        let (built, _) = self.request.env.cancel.within(time_limit(self.build_took) + TIME_TO_START, |cancel| {
            let request = RunnerRequest { env: &TestEnv { cancel, ..*self.request.env }, variables, ..*self.request };
            StandaloneTest::build_all(&request, &mut |_| {})
        });
        Ok((built, !read_log(&log)?.is_empty()))
    }
}
