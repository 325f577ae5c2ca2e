//! Turns the runners' answers into a scenario's verdict.

use std::collections::{HashMap, HashSet};

use super::JudgedScenario;
use super::routing::{Route, RouteBasis};
use crate::base::text::{count, listed};
use crate::contract::Scenario;
use crate::runners::{PackageScope, SelectorResult, TestSourceIndex};
use crate::source::lang;
use crate::verdict::{Check, CheckKind, Evidence, TestResult, TestSource, Verdict};

/// Further reasons are only counted. The evidence has them all.
const REASONS_SHOWN: usize = 5;

pub fn scenario(
    scenario: &Scenario,
    answered: &[(&Route, Vec<&SelectorResult>)],
    sources: &TestSourceIndex,
) -> JudgedScenario {
    let mut builder = VerdictBuilder::default();
    for (route, answers) in answered {
        builder.add(route, answers, sources);
    }
    let VerdictBuilder { tests, mut problems, outputs, placeholder, any_test_exists, .. } = builder;
    problems.sort_by_key(|(verdict, _)| verdict.rank());
    let (kind, verdict, reason) = match (problems.first(), placeholder) {
        (Some((worst, _)), _) => {
            let mut reasons: Vec<_> = problems.iter().take(REASONS_SHOWN).map(|(_, why)| why.clone()).collect();
            if problems.len() > REASONS_SHOWN {
                reasons.push(format!("and {} more", problems.len() - REASONS_SHOWN));
            }
            (CheckKind::Scenario, *worst, reasons.join("\n"))
        }
        (None, Some(filter)) => {
            let reason = format!("not covered by a test: `{filter}` stands for a manual check, which awaits a ruling");
            (CheckKind::Manual, Verdict::Skip, reason)
        }
        (None, None) if tests.is_empty() => {
            (CheckKind::Manual, Verdict::Skip, "not covered by a test: add a `Test:` line, or rule on it".into())
        }
        (None, None) => {
            let passed = match tests[..] {
                [only] => format!("{} passed", only.name),
                _ => format!("{} passed", count(tests.len(), "test")),
            };
            if scenario.needs_review {
                (CheckKind::Scenario, Verdict::PendingReview, format!("{passed}; awaits a person's review"))
            } else {
                (CheckKind::Scenario, Verdict::Pass, passed)
            }
        }
    };
    let mut results: Vec<_> = tests.into_iter().cloned().collect();
    results.sort_by_key(|test| test.verdict.rank());
    let duration_ms = results.iter().map(|test| test.duration_ms).sum();
    let outputs = outputs.into_iter().map(|text| Evidence::Output { text: text.to_owned() });
    let evidence = results.into_iter().map(Evidence::Test).chain(outputs);
    let check = Check { duration_ms, ..Check::new(kind, &scenario.name, verdict, reason).with(evidence) };
    JudgedScenario { check, any_test_exists }
}

#[derive(Default)]
struct VerdictBuilder<'a> {
    tests: Vec<&'a TestResult>,
    /// The reasons why the scenario has not passed, each with its verdict.
    problems: Vec<(Verdict, String)>,
    seen_problems: HashSet<(Verdict, String)>,
    /// The results in `tests`, by id. Two cargo targets that are built from one file share ids.
    seen_tests: HashMap<&'a str, Vec<&'a TestResult>>,
    outputs: Vec<&'a str>,
    placeholder: Option<&'a str>,
    any_test_exists: bool,
}

impl<'a> VerdictBuilder<'a> {
    fn add(&mut self, route: &'a Route, answers: &[&'a SelectorResult], sources: &TestSourceIndex) {
        let is_found = answers.iter().any(|answer| !answer.tests.is_empty());
        let is_in_source = || sources.named_by(&route.query).next().is_some();
        if !is_found && route.query.is_placeholder && !is_in_source() {
            self.placeholder = Some(&route.query.filter);
            return;
        }
        for test in answers.iter().flat_map(|answer| &answer.tests) {
            let seen = self.seen_tests.entry(&test.id).or_default();
            if !seen.contains(&test) {
                seen.push(test);
                self.tests.push(test);
                if test.verdict != Verdict::Pass {
                    let at = test.failed_at.as_ref().map(|at| format!(" at {at}")).unwrap_or_default();
                    let how = if test.verdict == Verdict::Fail { " failed" } else { "" };
                    self.add_problem(test.verdict, format!("{}{how}{at}: {}", test.name, test.message));
                } else if test.source.as_ref().is_some_and(lacks_a_body) {
                    self.add_problem(Verdict::Skip, format!("{}: it has no body, so nothing ran", test.name));
                }
            }
        }
        let counts =
            |answer: &&&SelectorResult| !is_found || route.basis == RouteBasis::Known || !answer.tests.is_empty();
        let errors: Vec<_> = answers.iter().filter(counts).filter_map(|answer| answer.error.as_ref()).collect();
        for error in &errors {
            self.add_problem(Verdict::Uncertain, error.cause.clone());
            if !error.output.is_empty() && !self.outputs.contains(&error.output.as_str()) {
                self.outputs.push(&error.output);
            }
        }
        if is_found || !errors.is_empty() {
            self.any_test_exists = true;
        } else {
            let (verdict, why) = missing(route, answers, sources);
            self.add_problem(verdict, why);
        }
    }

    fn add_problem(&mut self, verdict: Verdict, why: String) {
        let problem = (verdict, why);
        if self.seen_problems.insert(problem.clone()) {
            self.problems.push(problem);
        }
    }
}

fn lacks_a_body(test: &TestSource) -> bool {
    lang::of(&test.at.path).is_some_and(|language| language.lacks_a_body(&test.text))
}

fn missing(route: &Route, answers: &[&SelectorResult], sources: &TestSourceIndex) -> (Verdict, String) {
    let filter = &route.query.filter;
    let candidates: Vec<_> = answers.iter().flat_map(|answer| &answer.candidates).collect();
    let place = match &route.query.scope {
        PackageScope::Crate(place) | PackageScope::Path(place) if !place.is_empty() => format!(" in {place}"),
        _ => String::new(),
    };
    let none = format!("no test is named `{filter}`{place}");
    match &route.basis {
        RouteBasis::NoRunner => (
            Verdict::Uncertain,
            format!("no test runner was found for `{filter}`; check `--code`, or name a runner in specdeck.toml"),
        ),
        RouteBasis::NoPackage(name) => (
            Verdict::Skip,
            format!("`Package: {name}` matches no runner, package, folder or file, so `{filter}` did not run"),
        ),
        _ if !candidates.is_empty() => (
            Verdict::Uncertain,
            format!("{none}; it is only a part of {}. Write the whole name, or end it with `*`", listed(candidates)),
        ),
        _ => {
            let unseen = sources.named_by(&route.query).find(|_| place.is_empty());
            let hint = match (unseen, answers.iter().find_map(|answer| answer.nearest.as_ref())) {
                (_, Some(nearest)) if unseen.is_none() => format!("; the nearest is {nearest}"),
                (Some(test), _) => {
                    format!("; there is one at {}, but its runner does not report it", test.item.source.at)
                }
                _ => String::new(),
            };
            (Verdict::Skip, none + &hint)
        }
    }
}
