//! Which switches a run has reached, and how far its result can be believed.

use std::collections::BTreeSet;

use super::baseline::{Baseline, Outcome, Reason};
use super::mutant::{MutantId, SourceFile};
use crate::runners::ToolError;
use crate::runners::events::{Event, EventFolder, Scope};

/// The mutation itself may well compile and survive, so the line cannot be judged by its other mutants alone.
pub const NO_SWITCH: &str = "no switch between this line and its mutations compiles";
const DETACHED: &str = "a test runs this line in a process with a cleared environment, where no mutation is tried";
const NOT_REACHED: &str = "the tests reached this line in the plain run, but not when its mutation was on";

/// The tool's own start, before any order.
pub const STARTING: Scope = 0;
/// The loading of the tests and of what they import.
pub const LOADING: Scope = 1;

/// The switches that were reached since the folder was last read.
pub fn reached(folder: &mut EventFolder) -> Result<BTreeSet<MutantId>, ToolError> {
    Ok(reached_in(&folder.read()?).map(|(switch, _)| switch).collect())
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
pub fn doubt_unreached_files(files: &[SourceFile], problem: ToolError, baseline: &mut Baseline) {
    let reached = all_reached(baseline);
    let unreached = files.iter().filter(|file| file.mutants.iter().all(|mutant| !reached.contains(&mutant.id)));
    baseline.doubted.extend(unreached.flat_map(|file| &file.mutants).map(|it| (it.id, problem.cause.clone())));
    baseline.problem = Some(problem);
}

/// Some tests were cut short after they had reached these switches. They might have noticed any mutant of those files.
pub fn doubt_files_of(reached: &BTreeSet<MutantId>, files: &[SourceFile], reason: &Reason, baseline: &mut Baseline) {
    let entered = files.iter().filter(|file| file.mutants.iter().any(|mutant| reached.contains(&mutant.id)));
    baseline.doubted.extend(entered.flat_map(|file| &file.mutants).map(|it| (it.id, reason.clone())));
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
