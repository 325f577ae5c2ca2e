//! Runs tests with one mutant on, in as few processes as it can.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::processes::TestProcesses;
use super::rebuilds::Rebuilds;
use super::runtime::{Arm, SwitchId};
use super::switches::Switch;
use crate::runners::ToolError;
use crate::runners::mutants::baseline::time_limit;
use crate::runners::mutants::baseline::{MutantRunner, Outcome};
use crate::runners::mutants::mutant::MutantId;
use crate::verdict::Verdict;

/// Starting a process takes longer than most tests do. So tests share one, as long as they took no more than this
/// together with no mutant on. That is little to lose if the first of them fails.
const BATCH: Duration = Duration::from_millis(100);

pub struct CargoMutantRunner<'a> {
    pub processes: TestProcesses<'a>,
    /// One for each test of the baseline.
    pub known: Vec<KnownTest>,
    pub switches: BTreeMap<SwitchId, Switch>,
    pub arms: BTreeMap<MutantId, Arm>,
    /// The switches that also run where they cannot be turned on. A test that fails still holds them.
    pub out_of_reach: BTreeMap<SwitchId, &'static str>,
    /// Its tests come after the known ones in the baseline, as one.
    pub rebuilds: Rebuilds<'a>,
}

pub struct KnownTest {
    /// Its position among all tests, skipped ones included.
    pub at: usize,
    pub took: Duration,
}

impl MutantRunner for CargoMutantRunner<'_> {
    fn trace(&self, test: usize, limit: Duration) -> (Outcome, BTreeSet<MutantId>) {
        match self.processes.run(self.known[test].at, None, limit) {
            Ok(run) => {
                let reached = run.reached.iter().filter_map(|id| self.switches.get(id)).flat_map(|it| &it.mutants);
                (
                    if run.verdict == Verdict::Pass { Outcome::Passed } else { Outcome::Failed(test) },
                    reached.copied().collect(),
                )
            }
            Err(error) => (Outcome::Unknown(error.cause), BTreeSet::new()),
        }
    }

    /// Each process has a time limit of its own, so a quick test that hangs does not get the time of a slow one.
    fn run(&self, mutant: Option<MutantId>, tests: &[usize], _: Duration) -> Outcome {
        let arm = mutant.and_then(|mutant| self.arms.get(&mutant).copied());
        let all = self.known.len();
        let outcome = if tests.contains(&all) {
            let pass = self.rebuilds.all_pass(&self.processes, arm);
            pass.map(|pass| {
                if pass {
                    self.doubt_about(arm).map_or(Outcome::Passed, Outcome::Unknown)
                } else {
                    Outcome::Failed(all)
                }
            })
        } else {
            self.rebuilds.on_the_plain_build(|| self.run_tests(arm, tests))
        };
        outcome.unwrap_or_else(|error| Outcome::Unknown(error.cause))
    }
}

impl CargoMutantRunner<'_> {
    fn run_tests(&self, arm: Option<Arm>, tests: &[usize]) -> Result<Outcome, ToolError> {
        let mut doubt = self.doubt_about(arm);
        for batch in self.batches(tests) {
            // A test holds a line only by failing alone, which is how it was seen to pass.
            for test in self.not_passing_together(arm, batch)? {
                let KnownTest { at, took } = self.known[test];
                let run = self.processes.run(at, arm, time_limit(took))?;
                let name = &self.processes.test(at).name;
                match run.verdict {
                    Verdict::Pass => {}
                    _ if arm.is_some() && run.reached.is_empty() => {
                        doubt = Some(format!("`{name}` failed without reaching the mutation, so it may be flaky"));
                    }
                    Verdict::Fail if run.timed_out => return Ok(Outcome::TimedOut(test)),
                    Verdict::Fail => return Ok(Outcome::Failed(test)),
                    _ => doubt = Some(format!("`{name}` exited before its harness reported on it")),
                }
            }
        }
        Ok(doubt.map_or(Outcome::Passed, Outcome::Unknown))
    }

    fn doubt_about(&self, arm: Option<Arm>) -> Option<String> {
        self.out_of_reach.get(&arm?.switch).map(|why| why.to_string())
    }

    /// The first test is the likeliest to fail, so it runs alone.
    fn batches(&self, tests: &[usize]) -> Vec<Vec<usize>> {
        let mut batches: Vec<Vec<usize>> = vec![];
        for &test in tests {
            let KnownTest { at, took } = self.known[test];
            let has_room = |batch: &&mut Vec<usize>| {
                self.processes.can_share(self.known[batch[0]].at, at) && self.took(batch) + took <= BATCH
            };
            match batches.iter_mut().skip(1).find(has_room) {
                Some(batch) => batch.push(test),
                None => batches.push(vec![test]),
            }
        }
        batches
    }

    fn took(&self, tests: &[usize]) -> Duration {
        tests.iter().map(|test| self.known[*test].took).sum()
    }

    fn not_passing_together(&self, arm: Option<Arm>, batch: Vec<usize>) -> Result<Vec<usize>, ToolError> {
        if batch.len() == 1 {
            return Ok(batch);
        }
        let positions: Vec<_> = batch.iter().map(|test| self.known[*test].at).collect();
        let passed = self.processes.run_together(&positions, arm, time_limit(self.took(&batch)))?;
        Ok(batch.into_iter().zip(passed).filter(|(_, passed)| !passed).map(|(test, _)| test).collect())
    }
}
