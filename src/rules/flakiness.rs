//! Which failed tests of the suite are flaky.

use std::collections::BTreeSet;

use super::suite::{Flakiness, failures};
use crate::base::Result;
use crate::verdict::suite::{SuiteRun, TestState};
use crate::verdict::{TestId, Verdict};

/// A further run on the same code, whose results the decision needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rerun<'a> {
    Alone(&'a BTreeSet<TestId>),
    AsAtFirst,
}

pub fn sort_out(first: &SuiteRun, mut rerun: impl FnMut(Rerun) -> Result<SuiteRun>) -> Result<Flakiness> {
    let failed = failures(first).filter(|(_, failure)| failure.can_be_excused());
    let failed: BTreeSet<_> = failed.map(|(id, _)| id.clone()).collect();
    let mut reruns = Vec::new();
    let mut passing = |how: Rerun, ids: &BTreeSet<TestId>| -> Result<BTreeSet<TestId>> {
        if ids.is_empty() {
            return Ok(BTreeSet::new());
        }
        let again = rerun(how)?;
        let passes =
            |id: &&TestId| matches!(again.state_of(id), TestState::Ran(test) if test.result.verdict == Verdict::Pass);
        let passed = ids.iter().filter(passes).cloned().collect();
        reruns.push(again);
        Ok(passed)
    };
    let pass_alone = passing(Rerun::Alone(&failed), &failed)?;
    // A test that passes by itself may fail each time that another has run before it, and that is no flake.
    let flaky = passing(Rerun::AsAtFirst, &pass_alone)?;
    Ok(Flakiness { depends_on_others: flaky != pass_alone, flaky, reruns })
}
