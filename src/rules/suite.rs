//! Which failures of the suite this change has to answer for.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::{self, count, listed};
use crate::verdict::suite::{RunnerError, SuiteRun, TestState};
use crate::verdict::{Check, CheckKind, Evidence, Excuse, TestId, TestResult, Verdict};

/// A run keeps the evidence of this many failed tests, and counts the rest.
const MOST_TESTS: usize = 100;
/// The reason gives this many messages. The evidence has the rest.
const MOST_MESSAGES: usize = 5;
/// A shorter message, such as "failed", does not tell one failure from another.
const TELLING_MESSAGE: usize = 20;

/// A test that failed, or an error that kept some tests from running.
#[derive(Debug, Clone, Copy)]
pub enum SuiteFailure<'a> {
    Test(&'a TestResult),
    Error(&'a RunnerError),
}

pub fn failures(run: &SuiteRun) -> impl Iterator<Item = (&TestId, SuiteFailure<'_>)> {
    let tests = run.tests.iter().filter(|test| matches!(test.result.verdict, Verdict::Fail | Verdict::Uncertain));
    let errors = run.errors.iter().map(|error| (&error.key, SuiteFailure::Error(error)));
    tests.map(|test| (&test.id, SuiteFailure::Test(&test.result))).chain(errors)
}

impl<'a> SuiteFailure<'a> {
    /// The same test or error in another run, if it failed there too.
    pub fn in_run(id: &TestId, run: &'a SuiteRun) -> Option<Self> {
        match run.state_of(id) {
            TestState::Ran(test) if matches!(test.result.verdict, Verdict::Fail | Verdict::Uncertain) => {
                Some(Self::Test(&test.result))
            }
            TestState::Blocked(error) if error.key == *id => Some(Self::Error(error)),
            _ => None,
        }
    }

    /// If no test of a runner ran, nothing is known of what the change breaks, whatever base does.
    pub fn can_be_excused(self) -> bool {
        !matches!(self, Self::Error(error) if error.stopped_the_runner)
    }

    /// What it says, word by word, without what depends on the folder or on the lines above it.
    fn words(self, run: &SuiteRun) -> Vec<String> {
        static PLACE: LazyLock<Regex> = LazyLock::new(|| {
            let (installed, line) = (r"/\S*/(?:site-packages|node_modules)/", r"(\.[a-z]+):\d+(?::\d+)?|, line \d+");
            text::regex(&format!(r"{installed}|{line}|test result:.*|\(\d+\.\d+s\)"))
        });
        let said = match self {
            Self::Test(test) => {
                let output = if test.message.len() < TELLING_MESSAGE { &test.output } else { "" };
                format!("{} {} {output}", failed_line(test).unwrap_or_default(), test.message)
            }
            Self::Error(error) => error.cause.clone(),
        };
        let said = said.replace(&*run.root.to_string_lossy(), "");
        PLACE.replace_all(&said, "$1").split_whitespace().map(str::to_owned).collect()
    }
}

/// Two assertions of one test may fail with the same message.
fn failed_line(test: &TestResult) -> Option<&str> {
    let (at, source) = (test.failed_at.as_ref()?, test.source.as_ref()?);
    source.text.lines().nth(at.line.checked_sub(source.at.line)?).filter(|_| at.path == source.at.path)
}

#[derive(Debug, Default)]
pub struct Flakiness {
    /// They failed, and then passed both alone and among the others.
    pub flaky: BTreeSet<TestId>,
    /// Some test fails only when the others run too.
    pub depends_on_others: bool,
    pub reruns: Vec<SuiteRun>,
}

pub struct SuiteFacts<'a> {
    pub first: &'a SuiteRun,
    pub flakiness: &'a Flakiness,
    /// The tests that the scenarios name. The change answers for them, whatever base does.
    pub bound: &'a BTreeSet<TestId>,
    /// The failures, tried in each scratch copy of base so far: without the ignored files, and then with them.
    pub at_base: &'a [SuiteRun],
}

impl SuiteFacts<'_> {
    /// The failures that the tries at base have not laid on the change yet.
    pub fn excusable(&self) -> BTreeSet<TestId> {
        let open = failures(self.first).filter(|(id, failure)| self.may_be_old(id, *failure));
        open.filter(|(id, _)| self.at_base.iter().all(|run| self.fails_alike(id, run)))
            .map(|(id, _)| id.clone())
            .collect()
    }

    fn may_be_old(&self, id: &TestId, failure: SuiteFailure) -> bool {
        failure.can_be_excused() && !self.flakiness.flaky.contains(id) && !self.bound.contains(id)
    }

    /// Every word must be the same, except one that differs between two tries of the new code too, such as an address.
    fn fails_alike(&self, id: &TestId, at_base: &SuiteRun) -> bool {
        let words = |run: &SuiteRun| Some(SuiteFailure::in_run(id, run)?.words(run));
        let (Some(now), Some(then)) = (words(self.first), words(at_base)) else { return false };
        let fits = |again: Vec<String>| {
            again == then
                || [again.len(), then.len()] == [now.len(); 2]
                    && (0..now.len()).all(|at| now[at] == then[at] || now[at] != again[at])
        };
        now == then || self.flakiness.reruns.iter().filter_map(words).any(fits)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FailureBlame {
    /// It is new, or it passed at base.
    Change,
    /// It blocks as well, and this says why base could not clear it.
    Unknown(String),
    Excused(Excuse),
}

/// Without the ignored files, base may fail only for lack of one. With them, it may fail only because one was built from
/// the new code. So a failure is old only if it is the same both ways.
pub fn blame(id: &TestId, failure: SuiteFailure, facts: &SuiteFacts) -> FailureBlame {
    if facts.flakiness.flaky.contains(id) {
        return FailureBlame::Excused(Excuse::Flaky);
    }
    if facts.at_base.is_empty() || !facts.may_be_old(id, failure) {
        return FailureBlame::Change;
    }
    let Some(run) = facts.at_base.iter().find(|run| !facts.fails_alike(id, run)) else {
        return FailureBlame::Excused(Excuse::FailsAtBase);
    };
    let briefly = |said: &str| text::shortened(&text::one_line(said), 200);
    match (SuiteFailure::in_run(id, run), run.state_of(id)) {
        (Some(SuiteFailure::Test(test)), _) => FailureBlame::Unknown(format!(
            "it fails in another way there ({}). If it needs an ignored file, name that under [scratch] include",
            briefly(&test.message)
        )),
        (_, TestState::Blocked(error)) => FailureBlame::Unknown(briefly(&error.cause)),
        _ => FailureBlame::Change,
    }
}

pub fn judge(facts: &SuiteFacts) -> Check {
    let (mut broken, mut errors, mut excused, mut remarks) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (id, failure) in failures(facts.first) {
        let blame = blame(id, failure, facts);
        match (failure, &blame) {
            (SuiteFailure::Test(test), FailureBlame::Excused(excuse)) => excused.push((test, *excuse)),
            (SuiteFailure::Error(error), FailureBlame::Excused(_)) => {
                remarks.push(format!(
                    "the tests in {} do not run, and did not at base either: {}",
                    place(error),
                    text::one_line(&error.cause)
                ));
            }
            (SuiteFailure::Test(test), _) => broken.push(test),
            (SuiteFailure::Error(error), _) => errors.push(error),
        }
        if let (FailureBlame::Unknown(why), SuiteFailure::Test(test)) = (blame, failure) {
            remarks.push(format!("{} could not be compared with base: {why}", test.name));
        }
    }
    let retried = facts.first.tests.iter().filter(|test| test.is_flaky && test.result.verdict == Verdict::Pass);
    excused.extend(retried.map(|test| (&test.result, Excuse::Flaky)));
    let verdict = if !broken.is_empty() {
        Verdict::Fail
    } else if !errors.is_empty() {
        Verdict::Uncertain
    } else {
        Verdict::Pass
    };
    let reason = reason(facts.first, &broken, &errors, &excused);
    let has_unlisted_failures = broken.len() > MOST_TESTS || !errors.is_empty();
    let evidence = (broken.into_iter().take(MOST_TESTS).cloned().map(Evidence::Test))
        .chain(
            excused.into_iter().take(MOST_TESTS).map(|(test, excuse)| Evidence::Excused { test: test.clone(), excuse }),
        )
        .chain(remarks.into_iter().take(MOST_TESTS).map(|text| Evidence::Remark { text }))
        .chain(
            errors
                .iter()
                .filter(|error| !error.output.is_empty())
                .map(|error| Evidence::Output { text: error.output.clone() }),
        );
    Check { has_unlisted_failures, ..Check::new(CheckKind::Suite, "", verdict, reason).with(evidence) }
}

fn place(error: &RunnerError) -> String {
    if error.place.is_root() { "the project".into() } else { error.place.to_string() }
}

fn reason(
    run: &SuiteRun,
    broken: &[&TestResult],
    errors: &[&RunnerError],
    excused: &[(&TestResult, Excuse)],
) -> String {
    let with = |verdict| run.tests.iter().filter(|test| test.result.verdict == verdict && !test.is_flaky).count();
    let excused_as = |wanted| excused.iter().filter(|(_, excuse)| *excuse == wanted).count();
    let counts = [
        (with(Verdict::Skip), "skipped"),
        (excused_as(Excuse::FailsAtBase), "also failing at base"),
        (excused_as(Excuse::Flaky), "flaky"),
        (run.errors.len() - errors.len(), "with tests that cannot run at base either"),
    ];
    let counts: String =
        counts.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!(", {number} {what}")).collect();
    let counts = format!("{} passed{counts}", count(with(Verdict::Pass), "test"));
    let mut lines = vec![match broken {
        [] if run.tests.is_empty() && !errors.is_empty() => "the suite cannot run".to_owned(),
        [] if run.tests.is_empty() && run.errors.is_empty() => "the runners found no tests".to_owned(),
        [] if errors.is_empty() => counts,
        [] => format!("the tests in {} cannot run; {counts}", listed(errors.iter().map(|error| place(error)))),
        _ => format!(
            "{} failed: {}; {counts}",
            count(broken.len(), "test"),
            listed(broken.iter().map(|test| &test.name))
        ),
    }];
    lines.extend(broken.iter().take(MOST_MESSAGES).filter(|test| !test.message.is_empty()).map(|test| {
        let at = test.failed_at.as_ref().map(|at| format!(" at {at}")).unwrap_or_default();
        format!("{}{at}: {}", test.name, test.message)
    }));
    for error in errors.iter().take(MOST_MESSAGES) {
        let (runner, place, cause) = (&error.runner, place(error), &error.cause);
        let says_where = cause.starts_with(&format!("{runner} cannot run {place}"));
        lines.push(if says_where {
            cause.clone()
        } else {
            format!("{runner} cannot run the tests in {place}: {cause}")
        });
    }
    if !errors.is_empty() {
        lines.push("If that cannot be fixed, a person can `waive` the suite, or set suite = \"off\" in specdeck.toml and seal the contract.".into());
    }
    lines.join("\n")
}
