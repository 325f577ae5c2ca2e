//! The suite gate: the change breaks none of the tests that no scenario binds.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Instant;

use super::scenarios::with_test_env;
use super::{Draft, Gate, RunContext, is_due};
use crate::base::{RepoPath, Result};
use crate::gates::test_runs::TestEnv;
use crate::gates::test_runs::suite::{self, SuiteSelection};
use crate::ledger::{Base, Completeness, Run};
use crate::review::run::Purpose;
use crate::rules::flakiness::{self, Flakiness, Rerun};
use crate::rules::suite::{SuiteFacts, SuiteFailure, failures, judge};
use crate::scratch::{Checkout, Trust, sandbox_for_copy};
use crate::settings::{RunnerKind, SuiteMode};
use crate::source::{self, Tree};
use crate::vcs::ObjectId;
use crate::verdict::suite::SuiteRun;
use crate::verdict::{Check, Layer, TestId};

const WHAT: &str = "The suite";
/// In a project of more files, one contract hardly binds all tests, and they are not searched to find out.
const SMALL_PROJECT: usize = 100;

pub struct SuiteGate;

impl Gate for SuiteGate {
    fn layer(&self) -> Option<Layer> {
        Some(Layer::Tests)
    }

    fn judge(&self, cx: &RunContext, drafts: &mut [&mut Draft]) -> Result<()> {
        let passed = drafts.iter().flat_map(|draft| &draft.run.checks).flat_map(suite::passed_ids).collect();
        with_test_env(cx, |env| {
            let (has_runner, mut due) = (suite::has_runner(env), Vec::new());
            for draft in drafts {
                match cx.state.policy(Some(draft.tracked))?.suite {
                    SuiteMode::Always if draft.is_regression_check => draft.mark_as_regression_check(),
                    _ if draft.is_regression_check => draft.run.head.facts.completeness = Completeness::Deferred,
                    SuiteMode::Off => draft.add_unchecked(WHAT, "the settings say suite = \"off\""),
                    _ if !has_runner => draft.add_unchecked(WHAT, "no test runner was found"),
                    SuiteMode::Approve if cx.request.purpose != Purpose::Approve && has_all_tests(env, &draft.run) => {
                        // Nothing seems to be left out, but only the runners can tell for sure.
                        draft.run.head.facts.completeness =
                            draft.run.head.facts.completeness.min(Completeness::Deferred);
                    }
                    mode if is_due(cx, draft, WHAT, mode) => due.push(draft),
                    _ => {}
                }
            }
            if due.is_empty() {
                return Ok(());
            }
            let (trial, mut by_base) = (Trial::run(cx, env, passed)?, HashMap::new());
            for draft in due {
                let base = &draft.run.head.facts.base;
                if !by_base.contains_key(&base.tree) {
                    by_base.insert(base.tree.clone(), trial.against(base)?);
                }
                draft.run.checks.push(by_base[&base.tree].clone());
            }
            Ok(())
        })
    }

    fn judge_unclaimed(&self, cx: &RunContext, runs: &[Run]) -> Result<Vec<Check>> {
        with_test_env(cx, |env| {
            if cx.state.policy(None)?.suite != SuiteMode::Always || !suite::has_runner(env) {
                return Ok(Vec::new());
            }
            let passed = runs.iter().flat_map(|run| &run.checks).flat_map(suite::passed_ids).collect();
            Ok(vec![Trial::run(cx, env, passed)?.against(&cx.state.base_diff(None)?.base)?])
        })
    }
}

/// Whether the source shows no test beside those that the run has. In doubt, it shows more.
fn has_all_tests(env: &TestEnv, run: &Run) -> bool {
    let sources = run.checks.iter().flat_map(Check::tests).filter_map(|test| test.source.as_ref());
    let ran: HashSet<_> = sources.map(|source| (&source.at.path, source.at.line)).collect();
    let has_no_other = |path: &RepoPath| {
        let Some(text) = env.tree.text(path) else { return false };
        // Doctests and the tests that a macro writes are not among the parsed ones.
        let marks = ["test]", "test(", "```", ">>>"].iter().map(|mark| text.matches(mark).count()).sum::<usize>();
        // Counting rules out most files before they are parsed.
        if marks > ran.iter().filter(|(file, _)| *file == path).count() {
            return false;
        }
        let tests = source::tests_in(path, &text);
        marks <= tests.len() && tests.iter().all(|test| ran.contains(&(path, test.source.at.line)))
    };
    let mut files = env.tree.files.iter().filter(|path| source::may_hold_tests(path));
    !run.head.facts.must_complete
        && env.tree.files.len() <= SMALL_PROJECT
        && env.settings.runners.iter().all(|runner| runner.kind != RunnerKind::Junit)
        && files.all(has_no_other)
}

/// The suite's results on the new code.
struct Trial<'a> {
    cx: &'a RunContext<'a>,
    env: &'a TestEnv<'a>,
    first: SuiteRun,
    flakiness: Flakiness,
    took_ms: u64,
}

impl<'a> Trial<'a> {
    fn run(cx: &'a RunContext<'a>, env: &'a TestEnv<'a>, passed: BTreeSet<TestId>) -> Result<Self> {
        let (leaves_out_tests, all, started) = (!passed.is_empty(), SuiteSelection::AllExcept(passed), Instant::now());
        let mut first = run(cx, env, &all, "running the suite")?;
        let took_ms = u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX);
        let flakiness = flakiness::sort_out(&mut first, leaves_out_tests, |rerun| match rerun {
            Rerun::Alone(ids) => {
                run(cx, env, &SuiteSelection::Only(ids.iter().cloned().collect()), "trying the failed tests again")
            }
            Rerun::AsAtFirst => run(cx, env, &all, "running the suite again"),
            Rerun::WithBoundTests => {
                run(cx, env, &SuiteSelection::AllExcept(BTreeSet::new()), "running all tests together")
            }
        })?;
        Ok(Self { cx, env, first, flakiness, took_ms })
    }

    fn against(&self, base: &Base) -> Result<Check> {
        let state = self.cx.state;
        let open = || {
            failures(&self.first).filter(|(id, failure)| failure.can_be_excused() && !self.flakiness.flaky.contains(id))
        };
        let is_unchanged = base.tree == state.snapshot.tree;
        let at_base = match &base.commit {
            Some(commit) if !is_unchanged => {
                self.in_a_copy(commit, open().map(|(id, _)| id), "trying the failed tests at base")?
            }
            _ => None,
        };
        let differs = |(id, failure): &(&TestId, SuiteFailure)| {
            at_base.as_ref().and_then(|run| SuiteFailure::in_run(id, run)).is_some_and(|then| !then.is_like(*failure))
        };
        let in_copy = match state.checkout {
            Some(_) => None,
            None => self.in_a_copy(
                &state.snapshot.tree,
                open().filter(differs).map(|(id, _)| id),
                "trying the failed tests in a copy",
            )?,
        };
        let check = judge(&SuiteFacts {
            first: &self.first,
            flaky: &self.flakiness.flaky,
            at_base: if is_unchanged && base.commit.is_some() { Some(&self.first) } else { at_base.as_ref() },
            in_copy: if state.checkout.is_some() { Some(&self.first) } else { in_copy.as_ref() },
        });
        Ok(Check { duration_ms: self.took_ms, ..check })
    }

    /// Runs these tests on a tree or a commit. `None` if there are none.
    fn in_a_copy<'b>(
        &self,
        code: &ObjectId,
        ids: impl Iterator<Item = &'b TestId>,
        doing: &str,
    ) -> Result<Option<SuiteRun>> {
        let ids: BTreeSet<_> = ids.cloned().collect();
        if ids.is_empty() {
            return Ok(None);
        }
        let repo = &self.cx.state.repo;
        let trust = if self.env.sandbox.is_some() { Trust::Confined } else { Trust::Unconfined };
        let (copy, files) = (Checkout::new(repo, code, trust)?, repo.files_in(code)?);
        let sandbox = self.env.sandbox.map(|_| sandbox_for_copy(&copy, &self.env.settings.sandbox)).transpose()?;
        let tree = Tree { root: &copy.dir, files: &files };
        let env = TestEnv { tree, scratch: Some(&copy), sandbox: sandbox.as_ref(), ..*self.env };
        let selection = if self.flakiness.depends_on_others {
            SuiteSelection::AllExcept(BTreeSet::new())
        } else {
            SuiteSelection::Only(ids)
        };
        run(self.cx, &env, &selection, doing).map(Some)
    }
}

fn run(cx: &RunContext, env: &TestEnv, selection: &SuiteSelection, doing: &str) -> Result<SuiteRun> {
    cx.say(doing);
    suite::run(env, selection, &|ended, total| match total {
        Some(total) => cx.say(&format!("{doing}: {ended}/{total}")),
        None => cx.say(&format!("{doing}: {ended} done")),
    })
}
