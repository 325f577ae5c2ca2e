//! The proof: changes the new code in small ways, in a scratch copy, and sees whether a test notices.

mod at_base;
mod budget;
mod changed_lines;
mod engine;
mod hints;
mod isolation;
mod line_changes;
mod line_state;
mod mutations;
mod old_code;
mod problems;
mod trials;
mod turns;

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use at_base::BaseTrial;
pub use at_base::{TestAtBase, is_product};
pub use budget::Budget;
use changed_lines::MutationPlan;
pub use changed_lines::{lines_with_code, product_files};
use hints::Hints;
pub use mutations::{Marker, markers};
pub use old_code::put_back;
pub use turns::subject;

use crate::base::process::{Cancel, Sandbox};
use crate::base::{Error, RepoPath, Result};
use crate::contract::Scenario;
use crate::runners::{self, TestEnv};
use crate::scratch::{Checkout, Trust, sandbox_for_copy};
use crate::settings::Settings;
use crate::source::{TestModules, Tree};
use crate::vcs::{ObjectId, Repo};
use crate::verdict::TestResult;
use crate::verdict::proof::{Proof, ProofLine};
use std::collections::BTreeSet;

pub struct ProofRequest<'a> {
    pub repo: &'a Repo,
    /// The commit or tree that the change starts from.
    pub base: &'a ObjectId,
    /// The snapshot's tree.
    pub tree: &'a ObjectId,
    pub settings: &'a Settings,
    pub scenarios: &'a [BoundScenario<'a>],
    /// The contract's `runner:`.
    pub runner: Option<&'a str>,
    /// The time limit for each test when no mutant is on.
    pub timeout: Duration,
    pub budget: Duration,
    /// Whether the code in a file must not be mutated. Its lines are untried.
    pub is_excluded: &'a (dyn Fn(&RepoPath) -> bool + Sync),
    pub jobs: usize,
    pub cancel: &'a Cancel,
    pub on_progress: &'a (dyn Fn(Progress) + Sync),
}

/// A scenario, and its tests as the passing run reported them.
pub struct BoundScenario<'a> {
    pub scenario: &'a Scenario,
    pub tests: Vec<&'a TestResult>,
}

pub enum Progress<'a> {
    /// What the proof is doing now, in a few words.
    Doing(&'a str),
    /// About this many lines will get a state.
    Planned(usize),
    /// A line's state. It comes again if a test that held the line turns out to be flaky.
    Judged(&'a ProofLine),
}

/// Judges every changed line of product code. It fails if it is cancelled, or if the repository cannot be read.
/// `earlier` is a proof of the same contract and base, from before an edit.
pub fn prove(request: &ProofRequest, earlier: Option<&Proof>) -> Result<Proof> {
    let budget = Budget::new(request.budget);
    (request.on_progress)(Progress::Doing("making a scratch copy"));
    let (copy, paths) = (request.check_out_for_verdicts(request.tree)?, request.repo.files_in(request.tree)?);
    let tree = Tree { root: &copy.checkout.dir, files: &paths };
    let test_modules = TestModules::find(tree);
    let MutationPlan { files, untried, with_removed_code } = changed_lines::plan(request, tree, &test_modules)?;
    let planned = files.iter().flat_map(|file| &file.lines).filter(|line| line.needs_a_state());
    (request.on_progress)(Progress::Planned(planned.count() + untried.len()));

    // The rest of the time is kept for the tests on the old code.
    let judged = engine::judge(request, &files, copy, &paths, Hints::new(earlier, &files), budget.share(9, 10))?;
    let (scenarios, ran_out) = request.cancel.within(budget.left(), |cancel| {
        let passed_in_copy = &judged.passed_in_copy;
        BaseTrial { request, paths: &paths, test_modules: &test_modules, passed_in_copy, cancel }.run(earlier)
    });
    if request.cancel.is_cancelled() {
        return Err(Error::interrupted());
    }
    let mut lines = [judged.lines, untried].concat();
    lines.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
    let problems = problems::worth_showing(judged.problems, &lines);
    let complete = !judged.ran_out && !ran_out;
    let ((scenarios, inputs_at_base), mutants, noticed_by) = (scenarios?, judged.mutants, judged.noticed_by);
    Ok(Proof { complete, mutants, lines, with_removed_code, scenarios, problems, noticed_by, inputs_at_base })
}

/// What each test of that scenario does on the product code of base.
pub fn try_at_base(request: &ProofRequest, scenario: &str) -> Result<Vec<TestAtBase>> {
    let paths = &request.repo.files_in(request.tree)?;
    let test_modules = &TestModules::find(Tree { root: &request.check_out(request.tree)?.checkout.dir, files: paths });
    let trial =
        BaseTrial { request, paths, test_modules, passed_in_copy: &BTreeSet::default(), cancel: request.cancel };
    let tests = request.scenarios.iter().filter(|bound| bound.scenario.name == scenario).flat_map(|bound| &bound.tests);
    Ok(trial.try_tests(tests.copied())?.0.into_values().collect())
}

/// A scratch copy, and the sandbox in which all that a proof starts in it runs.
pub struct ConfinedCopy {
    sandbox: Sandbox,
    pub checkout: Checkout,
}

impl<'a> ProofRequest<'a> {
    pub fn check_out(&self, code: &ObjectId) -> Result<ConfinedCopy> {
        let mut checkout = Checkout::new(self.repo, code, Trust::Confined)?;
        runners::use_rustc_wrapper(&mut checkout)?;
        Ok(ConfinedCopy { sandbox: sandbox_for_copy(&checkout, &self.settings.sandbox)?, checkout })
    }

    /// The same for runs of which only the verdicts are read, so that pytest need not rewrite its assertions.
    fn check_out_for_verdicts(&self, code: &ObjectId) -> Result<ConfinedCopy> {
        let mut copy = self.check_out(code)?;
        copy.checkout.set_variable("SPECDECK_PLAIN_ASSERTS", "1");
        Ok(copy)
    }

    /// How the tests run in a copy that has these files.
    pub fn test_env<'b>(&self, copy: &'b ConfinedCopy, files: &'b [RepoPath], cancel: &'b Cancel) -> TestEnv<'b>
    where
        'a: 'b,
    {
        static ROOT: LazyLock<RepoPath> = LazyLock::new(RepoPath::default);
        static NO_TIMINGS: LazyLock<HashMap<String, u64>> = LazyLock::new(HashMap::new);
        TestEnv {
            tree: Tree { root: &copy.checkout.dir, files },
            home: &self.repo.root,
            settings: self.settings,
            code_dir: &ROOT,
            timeout: self.timeout,
            jobs: self.jobs,
            scratch: Some(&copy.checkout),
            sandbox: Some(&copy.sandbox),
            timings: &NO_TIMINGS,
            cancel,
        }
    }
}

/// Whether the second test is the first, or one of its subtests.
pub fn is_within_test(id: &str, other: &str) -> bool {
    other.strip_prefix(id).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
