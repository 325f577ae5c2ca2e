//! The suite gate: all of the project's tests pass together, except those that failed in the same way at base.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Instant;

use super::scenarios::with_test_env;
use super::{Draft, Gate, RunContext, is_due};
use crate::base::{RepoPath, Result};
use crate::gates::test_runs::TestEnv;
use crate::gates::test_runs::suite::{self, SuiteSelection};
use crate::ledger::{Base, Completeness, Run};
use crate::review::run::Purpose;
use crate::rules::flakiness::{self, Rerun};
use crate::rules::suite::Flakiness;
use crate::rules::suite::{SuiteFacts, judge};
use crate::scratch::{Checkout, Trust, ignored_data, sandbox_for_copy};
use crate::settings::{RunnerKind, SuiteMode};
use crate::source::{self, Tree};
use crate::vcs::ObjectId;
use crate::verdict::suite::SuiteRun;
use crate::verdict::{Check, Layer, TestId, Verdict};

const WHAT: &str = "The suite";
/// In a project of more files, one contract hardly binds all tests, and they are not searched to find out.
const SMALL_PROJECT: usize = 100;

pub struct SuiteGate;

impl Gate for SuiteGate {
    fn layer(&self) -> Option<Layer> {
        Some(Layer::Tests)
    }

    fn judge(&self, cx: &RunContext, drafts: &mut [&mut Draft]) -> Result<()> {
        let bound = bound_tests(drafts.iter().map(|draft| &draft.run));
        with_test_env(cx, |env| {
            let (has_runner, mut due) = (suite::has_runner(env) || lacks_files(cx)?, Vec::new());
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
            with_trial(cx, env, bound, |trial| {
                let mut by_base = HashMap::new();
                for draft in due {
                    let base = &draft.run.head.facts.base;
                    if !by_base.contains_key(&base.tree) {
                        by_base.insert(base.tree.clone(), trial.against(base)?);
                    }
                    draft.run.checks.push(by_base[&base.tree].clone());
                }
                Ok(())
            })
        })
    }

    fn judge_unclaimed(&self, cx: &RunContext, runs: &[Run]) -> Result<Vec<Check>> {
        with_test_env(cx, |env| {
            let mode = cx.state.policy(None)?.suite;
            let is_due = mode == SuiteMode::Always || mode == SuiteMode::Approve && cx.state.options.is_landing;
            if !is_due || !suite::has_runner(env) {
                return Ok(Vec::new());
            }
            with_trial(cx, env, bound_tests(runs), |trial| Ok(vec![trial.against(&cx.state.base_diff(None)?.base)?]))
        })
    }
}

/// The tests that passed for a scenario.
fn bound_tests<'a>(runs: impl IntoIterator<Item = &'a Run>) -> BTreeSet<TestId> {
    let tests = runs.into_iter().flat_map(|run| &run.checks).flat_map(Check::tests);
    tests.filter(|test| test.verdict == Verdict::Pass).map(TestId::of).collect()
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

/// Calls `use_it` with the suite's results on the new code. A sparse checkout lacks tests, so a scratch copy stands in for it.
fn with_trial<T>(
    cx: &RunContext,
    env: &TestEnv,
    bound: BTreeSet<TestId>,
    use_it: impl FnOnce(&Trial) -> Result<T>,
) -> Result<T> {
    let in_place = |env: &TestEnv| {
        let started = Instant::now();
        let first = run(cx, env, &SuiteSelection::All, "running the suite")?;
        let took_ms = u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX);
        let flakiness = flakiness::sort_out(&first, |rerun| match rerun {
            Rerun::Alone(ids) => run(cx, env, &SuiteSelection::Only(ids.clone()), "trying the failed tests again"),
            Rerun::AsAtFirst => run(cx, env, &SuiteSelection::All, "running the suite again"),
        })?;
        use_it(&Trial { cx, env, bound, first, flakiness, took_ms })
    };
    let (repo, tree) = (&cx.state.repo, &cx.state.snapshot.tree);
    if lacks_files(cx)? {
        in_a_copy(cx, env, tree, &Checkout::new(repo, tree, trust(env))?, in_place)
    } else {
        in_place(env)
    }
}

fn lacks_files(cx: &RunContext) -> Result<bool> {
    let (state, on_disk) = (cx.state, &cx.state.snapshot.files);
    Ok(state.checkout.is_none()
        && state.repo.files_in(&state.snapshot.tree)?.iter().any(|file| on_disk.binary_search(file).is_err()))
}

struct Trial<'a> {
    cx: &'a RunContext<'a>,
    env: &'a TestEnv<'a>,
    bound: BTreeSet<TestId>,
    first: SuiteRun,
    flakiness: Flakiness,
    took_ms: u64,
}

impl Trial<'_> {
    fn against(&self, base: &Base) -> Result<Check> {
        let at_base = match &base.commit {
            Some(_) if base.tree == self.cx.state.snapshot.tree => vec![self.first.clone()],
            Some(commit) => self.try_at_base(commit)?,
            None => Vec::new(),
        };
        Ok(Check { duration_ms: self.took_ms, ..judge(&self.facts(&at_base)) })
    }

    fn facts<'b>(&'b self, at_base: &'b [SuiteRun]) -> SuiteFacts<'b> {
        SuiteFacts { first: &self.first, flakiness: &self.flakiness, bound: &self.bound, at_base }
    }

    fn try_at_base(&self, commit: &ObjectId) -> Result<Vec<SuiteRun>> {
        let (Self { cx, env, .. }, repo, mut runs) = (self, &self.cx.state.repo, Vec::new());
        for with_ignored_files in [false, true] {
            let ids = self.facts(&runs).excusable();
            if ids.is_empty() {
                break;
            }
            let lent = if with_ignored_files { ignored_data(repo)? } else { Vec::new() };
            if with_ignored_files && lent.is_empty() {
                break;
            }
            let selection =
                if self.flakiness.depends_on_others { SuiteSelection::All } else { SuiteSelection::Only(ids) };
            let copy = Checkout::including(repo, commit, trust(env), lent)?;
            runs.push(in_a_copy(cx, env, commit, &copy, |env| {
                run(cx, env, &selection, "trying the failed tests at base")
            })?);
        }
        Ok(runs)
    }
}

fn trust(env: &TestEnv) -> Trust {
    if env.sandbox.is_some() { Trust::Confined } else { Trust::Unconfined }
}

fn in_a_copy<T>(
    cx: &RunContext,
    env: &TestEnv,
    code: &ObjectId,
    copy: &Checkout,
    use_it: impl FnOnce(&TestEnv) -> Result<T>,
) -> Result<T> {
    let files = cx.state.repo.files_in(code)?;
    let sandbox = env.sandbox.map(|_| sandbox_for_copy(copy, &env.settings.sandbox)).transpose()?;
    let tree = Tree { root: &copy.dir, files: &files };
    use_it(&TestEnv { tree, scratch: Some(copy), sandbox: sandbox.as_ref(), ..*env })
}

fn run(cx: &RunContext, env: &TestEnv, selection: &SuiteSelection, doing: &str) -> Result<SuiteRun> {
    cx.say(doing);
    suite::run(env, selection, &|ended, total| match total {
        Some(total) => cx.say(&format!("{doing}: {ended}/{total}")),
        None => cx.say(&format!("{doing}: {ended} done")),
    })
}
