//! Which failures of the suite this change has to answer for.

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

    /// Whether both say the same, apart from numbers and paths.
    pub fn is_like(self, other: Self) -> bool {
        let gist = |failure| {
            let said = match failure {
                Self::Test(test) if test.message.len() < TELLING_MESSAGE => format!("{} {}", test.message, test.output),
                Self::Test(test) => test.message.clone(),
                Self::Error(error) => error.cause.clone(),
            };
            let is_steady = |word: &&str| !word.contains(|letter: char| letter == '/' || letter.is_ascii_digit());
            said.split_whitespace().filter(is_steady).collect::<Vec<_>>().join(" ")
        };
        gist(self) == gist(other)
    }
}

pub struct SuiteFacts<'a> {
    pub first: &'a SuiteRun,
    /// The tests that failed there, and passed when all ran again on the same code.
    pub flaky: &'a [TestId],
    /// The other failures, tried in a scratch copy of base. `None` if there is no base, or none was tried.
    pub at_base: Option<&'a SuiteRun>,
    /// Those that failed in another way there, tried in a scratch copy of the new code.
    pub in_copy: Option<&'a SuiteRun>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FailureBlame {
    /// It is new, or it passed at base.
    Change,
    /// It blocks as well, and this says why base could not clear it.
    Unknown(String),
    Excused(Excuse),
}

/// A copy lacks the ignored files, so a test may fail there for that reason alone. A failure at base therefore counts
/// only if it is like the one on the disk, or if a copy of the new code fails as the disk does.
pub fn blame(id: &TestId, failure: SuiteFailure, facts: &SuiteFacts) -> FailureBlame {
    let is_like_it = |run: Option<&SuiteRun>| {
        run.and_then(|run| SuiteFailure::in_run(id, run)).is_some_and(|other| other.is_like(failure))
    };
    let Some(at_base) = facts.at_base.filter(|_| failure.can_be_excused() && !facts.flaky.contains(id)) else {
        return if facts.flaky.contains(id) { FailureBlame::Excused(Excuse::Flaky) } else { FailureBlame::Change };
    };
    match (SuiteFailure::in_run(id, at_base), at_base.state_of(id)) {
        (Some(_), _) if is_like_it(facts.at_base) || is_like_it(facts.in_copy) => {
            FailureBlame::Excused(Excuse::FailsAtBase)
        }
        (Some(_), _) => FailureBlame::Unknown(
            "it fails in another way in a scratch copy, which may lack an ignored file that it needs".into(),
        ),
        (None, TestState::Blocked(error)) => FailureBlame::Unknown(text::shortened(&text::one_line(&error.cause), 200)),
        (None, _) => FailureBlame::Change,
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
    let counts = format!("{} passed{counts}", count(with(Verdict::Pass), "other test"));
    let mut lines = vec![match broken {
        [] if run.tests.is_empty() && !errors.is_empty() => "the suite cannot run".to_owned(),
        [] if run.tests.is_empty() && run.errors.is_empty() => "there are no tests beside the bound ones".to_owned(),
        [] => counts,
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
    lines.extend(
        errors
            .iter()
            .take(MOST_MESSAGES)
            .map(|error| format!("{} cannot run the tests in {}: {}", error.runner, place(error), error.cause)),
    );
    if !errors.is_empty() {
        lines.push("If that cannot be fixed, a person can `waive` the suite, or set suite = \"off\" in specdeck.toml and seal the contract.".into());
    }
    lines.join("\n")
}
