//! Which failed tests of the suite are flaky, and which failed only because other tests were left out.

use super::suite::{SuiteFailure, failures};
use crate::base::Result;
use crate::verdict::suite::{SuiteRun, TestState};
use crate::verdict::{TestId, Verdict};

/// A further run on the same code, whose results the decision needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rerun<'a> {
    Alone(&'a [TestId]),
    AsAtFirst,
    WithBoundTests,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Flakiness {
    /// They failed, and then passed both alone and among the others.
    pub flaky: Vec<TestId>,
    /// Some test fails only when the others run too.
    pub depends_on_others: bool,
}

/// A test that fails only while the bound tests are left out becomes a pass in `first`, since it passes under the
/// project's own command.
pub fn sort_out(
    first: &mut SuiteRun,
    left_out_bound_tests: bool,
    mut rerun: impl FnMut(Rerun) -> Result<SuiteRun>,
) -> Result<Flakiness> {
    let failed = failures(first).filter(|(_, failure)| matches!(failure, SuiteFailure::Test(_)));
    let failed: Vec<_> = failed.map(|(id, _)| id.clone()).collect();
    let mut split_by_passing = |how: Rerun, ids: &[TestId]| -> Result<(Vec<TestId>, Vec<TestId>)> {
        if ids.is_empty() {
            return Ok((Vec::new(), Vec::new()));
        }
        let again = rerun(how)?;
        let passes =
            |id: &TestId| matches!(again.state_of(id), TestState::Ran(test) if test.result.verdict == Verdict::Pass);
        Ok(ids.iter().cloned().partition(passes))
    };
    let (pass_alone, _) = split_by_passing(Rerun::Alone(&failed), &failed)?;
    // A test that passes by itself may fail each time that another has run before it, and that is no flake.
    let (flaky, mut order_dependent) = split_by_passing(Rerun::AsAtFirst, &pass_alone)?;
    if left_out_bound_tests {
        let (cleared, still_failing) = split_by_passing(Rerun::WithBoundTests, &order_dependent)?;
        for test in first.tests.iter_mut().filter(|test| cleared.contains(&test.id)) {
            test.result.verdict = Verdict::Pass;
        }
        order_dependent = still_failing;
    }
    Ok(Flakiness { flaky, depends_on_others: !order_dependent.is_empty() })
}
