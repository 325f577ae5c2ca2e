//! Runs several tests of one program in one process, as `cargo test` does. Tests that share a lock or a server
//! inside that process rely on this.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::harness_output::{HarnessOutput, IGNORED, failure};
use super::{Test, TestUnit, single_test};
use crate::base::parallel_map;
use crate::base::process::{Ending, Finished, Job, Stream, Watcher};
use crate::runners::{RunnerRequest, ToolError, printed};
use crate::verdict::{TestResult, Verdict};

/// The tests that run in one process. There is at least one, and all are of the same program.
pub struct TestGroup<'a> {
    pub tests: Vec<&'a Test<'a>>,
}

pub struct GroupResult {
    /// One for each test, in order.
    pub results: Vec<TestResult>,
    /// The process crashed or hung, although none of its tests does so alone.
    pub error: Option<ToolError>,
}

impl<'a> TestGroup<'a> {
    pub fn single(test: &'a Test<'a>) -> Self {
        Self { tests: vec![test] }
    }

    /// Calls `on_test_end` whenever a test ends, up to once for each.
    pub fn run(
        &self,
        request: &RunnerRequest,
        threads: usize,
        on_test_end: &dyn Fn(),
    ) -> Result<GroupResult, ToolError> {
        let first = self.tests[0];
        let (TestUnit::OneOf(listed), 2..) = (first.unit, self.tests.len()) else {
            let result = single_test::run(request, first)?;
            on_test_end();
            return Ok(GroupResult { results: vec![result], error: None });
        };
        let mut command = first.program.command();
        // Only captured output can be told apart by test.
        command.env_remove("RUST_TEST_NOCAPTURE");
        command.args(["--exact", "--color=never", &format!("--test-threads={threads}")]);
        if self.tests.len() < listed {
            command.args(self.tests.iter().map(|test| &test.name));
        }
        let mut reader = GroupOutput {
            output: HarnessOutput::default(),
            awaited: self.tests.iter().map(|test| test.name.as_str()).collect(),
            timeout: request.env.timeout,
            last_progress: Instant::now(),
            on_test_end,
        };
        request.announce(&format!("running the tests of {}", first.program.source));
        let finished = request.start(Job::new(command), &mut reader)?;
        first.program.check_unchanged()?;
        let output = reader.output;
        match self.verdicts(&output, &finished, listed) {
            Some(verdicts) => {
                let results = self.tests.iter().zip(verdicts).map(|(test, v)| result(request, test, v, &output));
                Ok(GroupResult { results: results.collect(), error: None })
            }
            None => self.run_the_rest_singly(request, threads, &output, &finished),
        }
    }

    /// The verdicts, if the closing summary agrees with the exit status and accounts for every test.
    fn verdicts(&self, output: &HarnessOutput, finished: &Finished, listed: usize) -> Option<Vec<Verdict>> {
        let failures: HashSet<_> = output.failures.iter().flatten().collect();
        let summary = output.summary?;
        let verdict = |test: &&Test| match output.status(&test.name) {
            _ if summary.failed > 0 && failures.contains(&test.name) => Verdict::Fail,
            Some(Verdict::Skip) => Verdict::Skip,
            _ => Verdict::Pass,
        };
        let verdicts: Vec<_> = self.tests.iter().map(verdict).collect();
        let counts =
            [Verdict::Pass, Verdict::Fail, Verdict::Skip].map(|v| verdicts.iter().filter(|o| **o == v).count());
        let agrees = counts == [summary.passed, summary.failed, summary.ignored]
            && summary.filtered_out + self.tests.len() == listed
            && finished.succeeded() == (summary.failed == 0);
        agrees.then_some(verdicts)
    }

    /// After a crash or a hang, only a process for each test shows which one is at fault.
    fn run_the_rest_singly(
        &self,
        request: &RunnerRequest,
        threads: usize,
        output: &HarnessOutput,
        finished: &Finished,
    ) -> Result<GroupResult, ToolError> {
        let results = parallel_map(&self.tests, threads, |test| match output.status(&test.name) {
            Some(verdict @ (Verdict::Pass | Verdict::Skip)) => Ok(result(request, test, verdict, output)),
            status => single_test::run(request, test).map(|alone| match (status, alone.verdict) {
                (Some(Verdict::Fail), Verdict::Pass) => result(request, test, Verdict::Fail, output),
                _ => alone,
            }),
        });
        let results: Vec<_> = results.into_iter().collect::<Result<_, _>>()?;
        let is_explained = finished.succeeded() || results.iter().any(|result| result.verdict == Verdict::Fail);
        let error = (!is_explained).then(|| {
            let how = match finished.ending {
                Ending::Exited(status) => format!("ended with {status}"),
                _ => "hung".into(),
            };
            let cause =
                format!("the test program of {} {how}, but no test does so alone", self.tests[0].program.source);
            ToolError::quoting(&cause, &printed(finished))
        });
        Ok(GroupResult { results, error })
    }
}

fn result(request: &RunnerRequest, test: &Test, verdict: Verdict, output: &HarnessOutput) -> TestResult {
    let captured = output.captured(&test.name);
    let (failed_at, message) = match verdict {
        Verdict::Fail => failure(request, &test.name, &captured, ""),
        Verdict::Skip => (None, output.why_ignored(&test.name).unwrap_or(IGNORED.into())),
        _ => (None, String::new()),
    };
    TestResult { failed_at, ..test.result(request, verdict, message, &captured) }
}

/// Libtest does not say when a test starts, so a hang shows only as a time in which none ends.
struct GroupOutput<'a> {
    output: HarnessOutput,
    awaited: HashSet<&'a str>,
    timeout: Duration,
    last_progress: Instant,
    on_test_end: &'a dyn Fn(),
}

impl Watcher for GroupOutput<'_> {
    fn line(&mut self, stream: Stream, line: &str) {
        if stream == Stream::Out && self.output.read(line).is_some_and(|name| self.awaited.remove(name)) {
            self.last_progress = Instant::now();
            (self.on_test_end)();
        }
    }

    fn is_overdue(&mut self) -> bool {
        self.last_progress.elapsed() > self.timeout
    }
}
