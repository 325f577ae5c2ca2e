//! Finds the failures that block nothing: tests that then passed on the same code, and many that failed at base too.

use std::collections::HashSet;

use crate::ledger::{Exhibit, Finding, FindingKind, Run};
use crate::vcs::LeftOut;
use crate::verdict::{Check, CheckKind, Excuse, TestResult, Verdict};

/// From this many failures at base on, the cause is more likely the set-up than each test.
const MANY_OLD_FAILURES: usize = 10;

pub(super) fn broken_suite(run: &Run) -> Option<Finding> {
    let suite = run.checks.iter().find(|check| check.kind == CheckKind::Suite)?;
    let old: Vec<_> = suite.excused_tests().filter(|(_, excuse)| *excuse == Excuse::FailsAtBase).collect();
    let message = format!("at least {} tests fail here and at base, so they guard nothing in this change", old.len());
    let details = old.iter().take(MANY_OLD_FAILURES).map(|(test, _)| format!("{}: {}", test.name, test.message));
    let finding = Finding::new(FindingKind::SuiteBroken, message, Some(Exhibit::Scenario { name: suite.name.clone() }));
    (old.len() >= MANY_OLD_FAILURES).then(|| Finding { details: details.collect(), ..finding })
}

/// `failing` are the task's earlier failing runs.
pub(super) fn find(run: &Run, failing: &[Run]) -> Vec<Finding> {
    let same_code = |earlier: &&Run| {
        let facts = &earlier.head.facts;
        // A test may fail in a sandbox only because it has no network there.
        facts.origin.is_trusted()
            && (run.head.facts.is_confined || !facts.is_confined)
            && facts.version == run.head.facts.version
            && facts.moved.is_empty()
            && facts.left_out == run.head.facts.left_out
            && facts.left_out.iter().all(LeftOut::has_fingerprint)
    };
    let before = failing.iter().filter(same_code).flat_map(|earlier| &earlier.checks);
    let failed_before: Vec<_> = before
        .flat_map(|check| check.tests().map(move |test| (check, test)))
        .filter(|(_, test)| test.verdict == Verdict::Fail)
        .collect();
    let mut found = Vec::new();
    for check in &run.checks {
        let passed: HashSet<_> =
            check.tests().filter(|test| test.verdict == Verdict::Pass).map(|test| &test.id).collect();
        let passes_now = |(then, test): &&(&Check, &TestResult)| match check.kind {
            // The suite keeps no evidence of the tests that pass.
            CheckKind::Suite => {
                then.kind == CheckKind::Suite
                    && check.found == Verdict::Pass
                    && check.excused_tests().all(|(excused, _)| excused.id != test.id)
            }
            _ => passed.contains(&test.id),
        };
        let retried = check.excused_tests().filter(|(_, excuse)| *excuse == Excuse::Flaky).map(|(test, _)| test);
        for test in retried.chain(failed_before.iter().filter(passes_now).map(|(_, test)| *test)) {
            let exhibit = Some(Exhibit::Scenario { name: check.name.clone() });
            found.push(Finding::new(
                FindingKind::FlakyTest,
                format!("the test {} {}", test.name, Excuse::Flaky),
                exhibit,
            ));
        }
    }
    found
}
