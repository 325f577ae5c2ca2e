//! The scenario gate: each scenario's tests ran and passed.

use std::collections::HashMap;

use super::{Draft, Gate, RunContext};
use crate::base::Result;
use crate::contract::Scenario;
use crate::gates::test_runs::{self, JudgedScenario, ScenarioProgress, ScenarioToRun, TestEnv};
use crate::ledger::{Narrowing, Role, RunId};
use crate::review::run::Purpose;
use crate::review::state::RepoState;
use crate::rules::{TrackedContract, stamps, standings};
use crate::source::TestItem;
use crate::verdict::{Check, CheckKind, Layer, Verdict};

pub struct ScenariosGate;

impl Gate for ScenariosGate {
    fn layer(&self) -> Option<Layer> {
        Some(Layer::Tests)
    }

    fn judge(&self, cx: &RunContext, drafts: &mut [&mut Draft]) -> Result<()> {
        let (mut results, mut bound, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for (owner, draft) in drafts.iter().enumerate() {
            let (contract, mut earlier) = (&draft.tracked.contract, earlier_passes(cx, draft)?);
            let mut own = Vec::new();
            for (position, scenario) in contract.scenarios().iter().enumerate() {
                let reused = earlier.remove(&scenario.name);
                if reused.is_none() {
                    bound.push(ScenarioToRun { scenario, runner: contract.runner.as_deref() });
                    places.push((owner, position));
                }
                own.push(reused.map(|check| JudgedScenario { check, any_test_exists: true }));
            }
            results.push(own);
        }
        let show = |index: usize, check: &Check| {
            let Some((run, position)) = places.get(index).map(|&(owner, at)| (&drafts[owner].run, at)) else { return };
            if run.head.id != RunId::Unrecorded {
                cx.project.tolerate(cx.project.ledger.add_check(run.head.id, run.checks.len() + position, check));
            }
        };
        for (judged, &(owner, position)) in run_tests(cx, &bound, &show)?.into_iter().zip(&places) {
            results[owner][position] = Some(judged);
        }
        for (draft, own) in drafts.iter_mut().zip(results) {
            add(cx.state, draft, own.into_iter().flatten().collect())?;
        }
        Ok(())
    }
}

/// Calls `use_it` with the place and the limits in which this run's tests are run.
pub fn with_test_env<T>(cx: &RunContext, use_it: impl FnOnce(&TestEnv) -> T) -> T {
    let (state, request) = (cx.state, cx.request);
    // Timings only choose which test starts first.
    let timings = cx.project.ledger.timings().inspect_err(|error| cx.project.warn(error)).unwrap_or_default();
    use_it(&TestEnv {
        tree: state.tree(),
        home: &state.repo.root,
        settings: &cx.surroundings.settings,
        code_dir: &request.code_dir,
        timeout: request.timeout(&state.settings),
        jobs: request.jobs(&state.settings),
        scratch: state.checkout.as_ref(),
        sandbox: cx.surroundings.sandbox.as_ref(),
        timings: &timings,
        cancel: &request.cancel,
    })
}

/// One result for each scenario. `show` is told each as soon as it is known.
pub fn run_tests(
    cx: &RunContext,
    bound: &[ScenarioToRun],
    show: &(dyn Fn(usize, &Check) + Sync),
) -> Result<Vec<JudgedScenario>> {
    if bound.is_empty() {
        return Ok(Vec::new());
    }
    let report = |progress: ScenarioProgress| match progress {
        ScenarioProgress::Doing(what) => cx.say(what),
        ScenarioProgress::Judged(index, check) => show(index, check),
    };
    with_test_env(cx, |env| test_runs::judge(bound, env, &report))
}

/// The scenarios whose tests passed in the latest full run, if that saw this very version and may be built on.
fn earlier_passes(cx: &RunContext, draft: &Draft) -> Result<HashMap<String, Check>> {
    let same = draft.previous.as_ref().filter(|previous| {
        matches!(cx.request.purpose, Purpose::Resume | Purpose::Approve)
            && standings::may_resume_from(previous, &draft.run.head.facts.version)
    });
    let checks = same.map(|previous| cx.project.run(previous.id)).transpose()?.into_iter().flat_map(|run| run.checks);
    let passed = checks.filter(|check| {
        check.kind == CheckKind::Scenario && matches!(check.found, Verdict::Pass | Verdict::PendingReview)
    });
    Ok(passed.map(|check| (check.name.clone(), check)).collect())
}

fn add(state: &RepoState, draft: &mut Draft, mut results: Vec<JudgedScenario>) -> Result<()> {
    let (tracked, scenarios) = (draft.tracked, draft.tracked.contract.scenarios());
    for (scenario, JudgedScenario { check, .. }) in scenarios.iter().zip(&mut results) {
        if check.kind == CheckKind::Manual
            && (stamps::was_tested_at_the_stamp(tracked, scenario) || had_a_test_at_base(state, tracked, scenario)?)
        {
            let names: Vec<_> = scenario.selectors.iter().map(|selector| selector.filter.as_str()).collect();
            check.kind = CheckKind::Scenario;
            check.reason = format!("the test `{}` is gone", names.join("`, `"));
        }
    }
    if draft.is_regression_check {
        let manual: Vec<_> = results.extract_if(.., |judged| judged.check.kind == CheckKind::Manual).collect();
        for judged in &manual {
            draft.add_unchecked(&judged.check.name, "manual, and not asked in a regression check");
        }
        let mut is_unwritten = draft.run.head.facts.role == Role::Waiting
            && !results.is_empty()
            && results.iter().all(|judged| !judged.any_test_exists);
        for scenario in scenarios {
            is_unwritten = is_unwritten
                && (state.reverted.contains(tracked.path()) || !had_a_test_at_base(state, tracked, scenario)?);
        }
        if is_unwritten {
            results.clear();
            draft.add_unchecked("The scenarios", "not started: none of their tests exists yet");
            draft.run.head.facts.narrowed_by.push(Narrowing::NotStarted);
        } else if !manual.is_empty() || draft.run.head.facts.skipped_boundaries {
            draft.mark_as_regression_check();
        }
    }
    draft.run.checks.extend(results.into_iter().map(|judged| judged.check));
    Ok(())
}

fn had_a_test_at_base(state: &RepoState, tracked: &TrackedContract, scenario: &Scenario) -> Result<bool> {
    let base_diff = state.base_diff(Some(tracked))?;
    let is_bound = |test: &TestItem| {
        scenario.selectors.iter().any(|selector| test_runs::names(selector, &test.source.at.path, test))
    };
    Ok(base_diff.tests_at_base(&state.repo)?.iter().any(is_bound))
}
