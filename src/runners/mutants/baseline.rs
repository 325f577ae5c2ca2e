//! What a proof needs from a test tool: a build with switches, and a way to run tests on it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::mutant::{MutantId, SourceFile};
use crate::runners::{RunnerRequest, ToolError};

/// A test may take this many times as long as in the plain run, and [`SPARE_TIME`] more, before it counts as hung.
const SLOWDOWN: u32 = 5;
const SPARE_TIME: Duration = Duration::from_millis(500);

/// The time after which tests that took this long in the plain run count as hung.
pub fn time_limit(took: Duration) -> Duration {
    took * SLOWDOWN + SPARE_TIME
}

/// Why lines cannot be judged, in words for the reviewer.
pub type Reason = String;

/// The changed files of one runner, in a scratch copy that holds the change.
pub struct MutantSetup<'a> {
    /// Makes the runner's commands. `request.env.tree.root` is the copy, and `request.env.cancel` also fires when
    /// the budget runs out. It selects every test, and its events only show progress.
    pub request: &'a RunnerRequest<'a>,
    pub files: &'a [SourceFile],
}

/// Writes the files with their switches into the copy, builds them, and runs every test with no mutant on.
pub type Prepare = for<'a> fn(&MutantSetup<'a>) -> Result<(Baseline, Box<dyn MutantRunner + 'a>), ToolError>;

/// The run with no mutant on.
#[derive(Debug, Default)]
pub struct Baseline {
    /// Skipped tests are left out.
    pub tests: Vec<BaselineTest>,
    /// Mutants that do not compile. A line is judged by its other mutants.
    pub dropped: BTreeSet<MutantId>,
    /// Mutants whose switches are not known to work. Their lines are untried.
    pub unjudged: BTreeMap<MutantId, Reason>,
    /// Mutants that a test which could not run might notice. Other tests can hold their lines, but none is loose or unrun.
    pub doubted: BTreeMap<MutantId, Reason>,
    /// Mutants that each need a build of their own. They get the time that the others leave.
    pub costly: BTreeSet<MutantId>,
    /// Why some tests could not run, or why there are none.
    pub problem: Option<ToolError>,
}

#[derive(Debug, Clone)]
pub struct BaselineTest {
    /// As in a run's `TestResult`, so that the test's scenarios can be found.
    pub id: String,
    pub name: String,
    /// A test that failed holds nothing.
    pub passed: bool,
    /// What it said, if it failed.
    pub failure: String,
    pub took: Duration,
    /// The switches that the test reached, also in child processes and while its modules loaded.
    pub reached: BTreeSet<MutantId>,
}

/// Tests are named by their positions in [`Baseline::tests`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// Every test ran and passed.
    Passed,
    /// This test failed, crashed or ran out of memory.
    Failed(usize),
    /// This test was running when the time was up.
    TimedOut(usize),
    /// The tests could not be run, or the run was cancelled.
    Unknown(Reason),
}

pub trait MutantRunner: Sync {
    /// Runs the tests with that mutant on, or with none, in this order if it can, and stops at the first failure.
    /// Several threads call this at once. `limit` is for the tests themselves; add the time that the tool needs to start.
    fn run(&self, mutant: Option<MutantId>, tests: &[usize], limit: Duration) -> Outcome;

    /// Runs one test with no mutant on, and also gives the switches that it reached.
    fn trace(&self, test: usize, limit: Duration) -> (Outcome, BTreeSet<MutantId>) {
        (self.run(None, &[test], limit), BTreeSet::new())
    }

    /// The other tests that could use a result which one of these left in memory, the likeliest first.
    fn heirs_of(&self, _tests: &[usize]) -> Vec<usize> {
        Vec::new()
    }

    /// Ends the processes that it keeps running, because the folders in which they stand were made anew.
    fn restart(&self) {}
}
