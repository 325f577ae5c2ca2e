//! Runs groups of tests side by side, and tells the failures that this alone causes from real ones.

use std::cell::Cell;
use std::sync::{Condvar, Mutex, PoisonError};

use super::test_group::{GroupResult, TestGroup};
use crate::base::{locked, parallel_map};
use crate::runners::{ErrorScope, RunnerEvent, RunnerRequest, ToolError};
use crate::verdict::{TestResult, Verdict};

/// Runs the groups, and sends their results.
pub fn run(request: &RunnerRequest, groups: &[TestGroup], jobs: usize) -> Result<(), ToolError> {
    let mut results = side_by_side(request, groups, jobs, &|| request.send(RunnerEvent::TestEnded))?;
    // `cargo test` runs one program at a time, so two programs of an honest project may use the same port or file.
    let mut recovered = Vec::new();
    for (at, (group, first)) in groups.iter().zip(&mut results).enumerate().filter(|_| groups.len() > 1 && jobs > 1) {
        for (test, alone) in passes_when_alone(request, group, first, jobs)? {
            let failure = std::mem::replace(&mut first.results[test], alone);
            recovered.push((at, test, failure));
        }
    }
    // If the failure comes back with the other groups, they cause it. Otherwise the test is flaky.
    let is_conflict = !recovered.is_empty() && has_new_failure(&results, &side_by_side(request, groups, jobs, &|| {})?);
    for (at, (group, GroupResult { results, error })) in groups.iter().zip(results).enumerate() {
        for (test, mut result) in results.into_iter().enumerate() {
            let failure = recovered.iter().find(|found| (found.0, found.1) == (at, test) && !is_conflict);
            if let Some((_, _, failure)) = failure {
                result.output = failure.output.clone();
            }
            request.send(RunnerEvent::Test { result, is_flaky: failure.is_some() });
        }
        if let Some(error) = error {
            request.send(RunnerEvent::Error(ErrorScope::Path(group.tests[0].program.source.clone()), error));
        }
    }
    Ok(())
}

/// Whether a test that passes in `known` fails in `again`. Which side of a conflict fails is a matter of chance.
fn has_new_failure(known: &[GroupResult], again: &[GroupResult]) -> bool {
    let mut pairs = known.iter().zip(again).flat_map(|(known, again)| known.results.iter().zip(&again.results));
    pairs.any(|(known, again)| known.verdict == Verdict::Pass && again.verdict == Verdict::Fail)
}

/// The group's failed tests that pass twice while nothing else runs: first by themselves, and then in their group.
/// The first try is quick, and is the only one that a real failure costs.
fn passes_when_alone(
    request: &RunnerRequest,
    group: &TestGroup,
    first: &GroupResult,
    jobs: usize,
) -> Result<Vec<(usize, TestResult)>, ToolError> {
    let is_worth_a_try = |result: &TestResult| result.verdict == Verdict::Fail && result.message != request.timed_out();
    let mut failed: Vec<_> = (0..group.tests.len()).filter(|&at| is_worth_a_try(&first.results[at])).collect();
    if !failed.is_empty() {
        let only_failed = TestGroup { tests: failed.iter().map(|&at| group.tests[at]).collect() };
        let mut results = only_failed.run(request, jobs, &|| {})?.results.into_iter();
        failed.retain(|_| results.next().is_some_and(|result| result.verdict == Verdict::Pass));
    }
    if failed.is_empty() {
        return Ok(vec![]);
    }
    let results = group.run(request, jobs, &|| {})?.results;
    let passed = failed.into_iter().filter(|&at| results[at].verdict == Verdict::Pass);
    Ok(passed.map(|at| (at, results[at].clone())).collect())
}

/// A group starts as soon as fewer than `jobs` tests are running, so no core waits for a program's last test.
fn side_by_side(
    request: &RunnerRequest,
    groups: &[TestGroup],
    jobs: usize,
    on_test_end: &(dyn Fn() + Sync),
) -> Result<Vec<GroupResult>, ToolError> {
    let (running, has_room) = (Mutex::new(0), Condvar::new());
    let results = parallel_map(groups, jobs, |group| {
        let left = Cell::new(group.tests.len());
        let set_left = |now: usize| {
            *locked(&running) -= left.replace(now).min(jobs) - now.min(jobs);
            has_room.notify_all();
        };
        let waited = has_room.wait_while(locked(&running), |running| *running >= jobs);
        *waited.unwrap_or_else(PoisonError::into_inner) += left.get().min(jobs);
        let result = group.run(request, jobs, &|| {
            on_test_end();
            set_left(left.get().saturating_sub(1));
        });
        (0..left.get()).for_each(|_| on_test_end());
        set_left(0);
        result
    });
    results.into_iter().collect()
}
