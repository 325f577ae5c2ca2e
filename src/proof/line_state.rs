//! Gathers what the runners showed about a line, and turns it into the line's state.

use std::collections::{BTreeMap, BTreeSet};

use super::mutations::{CodeLine, Probe};
use super::{ProofRequest, is_within_test};
use crate::runners::mutants::baseline::{BaselineTest, Reason};
use crate::runners::mutants::mutant::{MutantId, SourceFile};
use crate::verdict::TestResult;
use crate::verdict::proof::{LineState, ProofLine};

const TESTS_NAMED: usize = 5;
const NONE_COMPILES: &str = "no mutation of this line compiles";

/// A test's name and id.
pub type TestName = (String, String);

pub fn name_of(test: &BaselineTest) -> TestName {
    (test.name.clone(), test.id.clone())
}

#[derive(Debug, Clone, Default)]
pub struct LineEvidence {
    pub killed_by: BTreeMap<MutantId, TestName>,
    pub survivors: Vec<MutantId>,
    /// The tests that run the line.
    pub run_by: BTreeSet<TestName>,
    /// A switch on the line or before it was built, so its silence shows that no test runs the line.
    pub is_watched: bool,
    /// A test runs the statement that the line continues.
    pub may_be_run: bool,
    /// Why the line's silence proves nothing, if a test failed with no mutant on.
    pub may_be_run_by_a_failed_test: Option<Reason>,
    /// Why a mutant could not be judged.
    pub unknown: Option<Reason>,
}

impl LineEvidence {
    /// Whether no further test could change the line's state.
    pub fn is_settled(&self, code: &CodeLine) -> bool {
        let needs_a_run = code.mutants.is_empty() && self.run_by.is_empty();
        self.is_watched && self.survivors.is_empty() && self.unknown.is_none() && !needs_a_run
    }

    /// `None` for a line that needs no state.
    pub fn state(&self, file: &SourceFile, code: &CodeLine, request: &ProofRequest) -> Option<ProofLine> {
        let survivor = self.survivors.iter().find(|id| !self.killed_by.contains_key(id));
        let survivor = survivor.and_then(|id| file.mutants.iter().find(|mutant| mutant.id == *id));
        let line = |state, tests: BTreeSet<&TestName>| {
            let is_bound = |test: &&TestResult| tests.iter().any(|(_, id)| is_within_test(id, &test.id));
            let scenarios = request.scenarios.iter().filter(|bound| bound.tests.iter().any(is_bound));
            ProofLine {
                scenarios: scenarios.map(|bound| bound.scenario.name.clone()).collect(),
                tests: tests.iter().take(TESTS_NAMED).map(|(name, _)| name.clone()).collect(),
                ..ProofLine::new(&file.path, code.number, state)
            }
        };
        let has_probe_only = survivor.is_none() && matches!(code.probe, Some(Probe::Earlier(_)));
        let is_unrun = self.run_by.is_empty() && self.is_watched && !(has_probe_only && self.may_be_run);
        let untried = |why: &str| ProofLine::untried(&file.path, code.number, why);
        match (survivor, &self.unknown) {
            (Some(mutant), _) if !self.run_by.is_empty() => {
                let survivor = Some(mutant.as_survivor(&file.text));
                Some(ProofLine { survivor, ..line(LineState::Loose, self.run_by.iter().collect()) })
            }
            (_, Some(why)) => code.needs_a_state().then(|| untried(why)),
            _ if is_unrun => Some(
                self.may_be_run_by_a_failed_test
                    .as_deref()
                    .map_or_else(|| line(LineState::Unrun, BTreeSet::new()), untried),
            ),
            _ if !self.killed_by.is_empty() => Some(
                code.untried_part.map_or_else(|| line(LineState::Held, self.killed_by.values().collect()), untried),
            ),
            _ => code.without_mutants.map(|why| untried(if code.mutants.is_empty() { why } else { NONE_COMPILES })),
        }
    }
}
