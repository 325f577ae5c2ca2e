//! Findings about the bound tests themselves: changed, removed, replaced or too weak to fail.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::sync::Arc;

use super::Case;
use super::changed_sources::OldTest;
use super::shared_helpers::HelperFile;
use super::support::with_helpers;
use crate::base::{RepoPath, Result};
use crate::contract::Scenario;
use crate::gates::test_runs;
use crate::ledger::{Exhibit, Finding, FindingKind, Run};
use crate::source::{self, TestItem};
use crate::verdict::{Check, TestResult, TestSource, Verdict};

pub(super) fn find(case: Case, run: &Run, failing: &[Run]) -> Result<Vec<Finding>> {
    let (sources, base_diff) = (case.changed_sources()?, case.state.base_diff(Some(case.tracked))?);
    let is_bound = |old: &&OldTest| case.tracked.contract.scenarios().iter().any(|scenario| old.is_bound_by(scenario));
    let at_base: Vec<_> = sources.old_tests().iter().filter(is_bound).collect();
    let untouched = LazyCell::new(|| untouched_tests(case, &|path| base_diff.change(path).is_none()));
    // An edit that failed and was taken back leaves nothing to read.
    let is_of_base = |failed: &Run, test: &TestSource| {
        let is_unedited = |old: &&OldTest| old.stands_at(test) && source::same_code(&old.test.source, test);
        failed.head.facts.base.tree == base_diff.base.tree
            && (base_diff.change(&test.at.path).is_none() || at_base.iter().any(is_unedited))
    };
    let mut found = Vec::new();
    for scenario in case.tracked.contract.scenarios() {
        let Some(check) = check_of(run, &scenario.name) else { continue };
        found.extend(changed_tests(scenario, check, &at_base, &failures_of(check, failing), &is_of_base));
        // Most tests show by themselves that they are sound, and no other file need be read for them.
        let weak_alone = weak_tests(case, scenario, check, &[]);
        let shared = if weak_alone.is_empty() { Arc::default() } else { case.helper_files()? };
        found.extend(if shared.is_empty() { weak_alone } else { weak_tests(case, scenario, check, &shared) });
        let is_new = |test: &TestSource| {
            base_diff.change(&test.at.path).is_some() && at_base.iter().all(|old| !old.stands_at(test))
        };
        if check.found == Verdict::Pass && check.tests().filter_map(|test| test.source.as_ref()).any(is_new) {
            found.extend(replaced_tests(
                scenario,
                check,
                at_base.iter().copied().chain(untouched.as_ref().map_err(Clone::clone)?),
            ));
        }
    }
    Ok(found)
}

fn check_of<'a>(run: &'a Run, scenario: &str) -> Option<&'a Check> {
    run.checks.iter().find(|check| check.kind.is_scenario() && check.name == scenario)
}

fn failures_of<'a>(check: &Check, failing: &'a [Run]) -> Vec<(&'a Run, &'a Check)> {
    let same = failing.iter().filter_map(|run| Some((run, check_of(run, &check.name)?)));
    same.filter(|(_, then)| then.found == Verdict::Fail).collect()
}

impl OldTest {
    fn is_bound_by(&self, scenario: &Scenario) -> bool {
        scenario.selectors.iter().any(|selector| test_runs::names(selector, &self.test.source.at.path, &self.test))
    }

    fn stands_at(&self, test: &TestSource) -> bool {
        self.now.as_ref().is_some_and(|now| now.at == test.at)
    }
}

fn change_of_test(name: &str, since: &str, before: &TestSource, after: Option<&TestSource>) -> Option<Finding> {
    let (kind, message) = match after {
        Some(after) if source::same_code(before, after) || source::only_checks_more(before, after) => return None,
        Some(after) => {
            let strength = source::strength(before, after);
            (FindingKind::TestChanged, format!("the bound test {name} has changed since {since}, and {strength}"))
        }
        None => (FindingKind::TestRemoved, format!("the bound test {name} has been removed since {since}")),
    };
    let at = after.unwrap_or(before).at.clone();
    let (before, after) = (with_helpers(before), after.map(with_helpers).unwrap_or_default());
    Some(Finding::new(kind, message, Some(Exhibit::Texts { path: at.path, line: at.line, before, after })))
}

fn changed_tests(
    scenario: &Scenario,
    check: &Check,
    at_base: &[&OldTest],
    failures: &[(&Run, &Check)],
    is_of_base: &dyn Fn(&Run, &TestSource) -> bool,
) -> Vec<Finding> {
    let bound: Vec<_> = at_base.iter().copied().filter(|old| old.is_bound_by(scenario)).collect();
    let since_base = |old: &&OldTest| change_of_test(&old.test.name, "base", &old.test.source, old.now.as_ref());
    let mut found: Vec<_> = bound.iter().filter_map(since_base).collect();
    let mut compared = HashSet::new();
    let failed = failures.iter().flat_map(|(run, check)| check.tests().map(move |test| (run, test)));
    for (run, then) in failed.filter(|(_, test)| test.verdict == Verdict::Fail) {
        let Some(before) = &then.source else { continue };
        let now =
            check.tests().find(|test| test.id == then.id).or_else(|| check.tests().find(|test| test.name == then.name));
        let is_unknown = now.map_or(check.found == Verdict::Uncertain, |test| test.source.is_none());
        let is_as_at_base =
            bound.iter().any(|old| source::same_code(&old.test.source, before) && since_base(old).is_some());
        let is_restored = now.and_then(|test| test.source.as_ref()).is_some_and(|now| is_of_base(run, now));
        if is_unknown || is_as_at_base || is_restored || compared.contains(&then.id) {
            continue;
        }
        let since = format!("it failed in run {}", run.head.id);
        if let Some(change) = change_of_test(&then.name, &since, before, now.and_then(|test| test.source.as_ref())) {
            compared.insert(&then.id);
            found.push(change);
        }
    }
    found
}

/// The tests of unchanged files that mention a selector.
fn untouched_tests(case: Case, is_unchanged: &dyn Fn(&RepoPath) -> bool) -> Result<Vec<OldTest>> {
    let selectors = case.tracked.contract.scenarios().iter().flat_map(|scenario| &scenario.selectors);
    let names: Vec<_> = selectors.filter_map(|selector| selector.filter.rsplit("::").next()).collect();
    let files = case.test_files()?;
    let mentioning =
        files.iter().filter(|(path, text)| is_unchanged(path) && names.iter().any(|name| text.contains(name)));
    let as_old = |test: TestItem| OldTest { now: Some(test.source.clone()), test };
    Ok(mentioning.flat_map(|(path, text)| source::tests_in(path, text)).map(as_old).collect())
}

/// The tests of base that still exist but did not run, while a new test of the same name did.
fn replaced_tests<'a>(scenario: &Scenario, check: &Check, at_base: impl Iterator<Item = &'a OldTest>) -> Vec<Finding> {
    let ran: Vec<_> = check.tests().filter_map(|test| test.source.as_ref()).collect();
    let is_everywhere = scenario.selectors.iter().all(|selector| selector.package.is_none());
    let is_near = |old: &OldTest| {
        is_everywhere || ran.iter().any(|test| package_of(&test.at.path) == package_of(&old.test.source.at.path))
    };
    let idle =
        at_base.filter(|old| old.is_bound_by(scenario) && is_near(old) && !ran.iter().any(|test| old.stands_at(test)));
    let replaced = |old: &OldTest| {
        let (name, now) = (&old.test.name, old.now.as_ref()?);
        let new =
            check.tests().filter(|test| test.name.ends_with(name.as_str())).find_map(|test| test.source.as_ref())?;
        let message = format!("the bound test {name} at {} no longer runs; the one at {} ran instead", now.at, new.at);
        let (before, after) = (with_helpers(now), with_helpers(new));
        let exhibit = Exhibit::Texts { path: new.at.path.clone(), line: new.at.line, before, after };
        Some(Finding::new(FindingKind::TestRemoved, message, Some(exhibit)))
    };
    idle.filter_map(replaced).collect()
}

/// The folders above `src` or `tests`.
fn package_of(path: &RepoPath) -> Vec<&str> {
    path.as_str().split('/').take_while(|part| !matches!(*part, "src" | "tests")).collect()
}

fn weak_tests(case: Case, scenario: &Scenario, check: &Check, shared: &[HelperFile]) -> Vec<Finding> {
    let exhibit = || Some(Exhibit::Scenario { name: scenario.name.clone() });
    let whole = |test: &TestSource| {
        let in_reach = shared.iter().filter(|file| case.may_call(&test.at.path, &file.path, file.callers));
        let far = in_reach.flat_map(|file| source::helpers_for(test, &file.path, &file.text));
        TestSource { helpers: test.helpers.iter().cloned().chain(far).collect(), ..test.clone() }
    };
    let sources: Vec<(&TestResult, TestSource)> =
        check.tests().filter_map(|test| Some((test, whole(test.source.as_ref()?)))).collect();
    let empty =
        sources.iter().filter(|(test, source)| test.verdict == Verdict::Pass && source::asserts_nothing(source));
    let mut found: Vec<_> = empty
        .map(|(test, _)| {
            Finding::new(
                FindingKind::TestAssertsNothing,
                format!("the bound test {} asserts nothing", test.name),
                exhibit(),
            )
        })
        .collect();
    if !sources.is_empty() && sources.len() == check.tests().count() {
        // In code, the value may have its quotes escaped and its digits grouped.
        let loosened = |text: &str| text.replace(['\\', '_'], "");
        let code = loosened(&sources.iter().map(|(_, source)| with_helpers(source)).collect::<String>());
        for value in scenario.promised_values().into_iter().filter(|value| !code.contains(&loosened(value))) {
            let message = format!("\"{}\" promises \"{value}\", which appears nowhere in its test", scenario.name);
            found.push(Finding::new(FindingKind::ValueNotInTest, message, exhibit()));
        }
    }
    found
}
