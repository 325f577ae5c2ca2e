//! Runs one test in a process of its own, and reads its harness's report.

use std::time::{Duration, Instant};

use super::build::Harness;
use super::harness_output::{IGNORED, failure};
use super::{Test, TestUnit};
use crate::base::process::{Ending, Job, Stream, Watcher};
use crate::runners::{RunnerRequest, ToolError, excerpt, millis, printed};
use crate::verdict::{TestResult, Verdict};

pub fn run(request: &RunnerRequest, test: &Test) -> Result<TestResult, ToolError> {
    request.announce(&format!("running {}", test.name));
    let mut command = test.program.command_for(&test.name);
    let mut limit = request.env.timeout;
    match test.unit {
        TestUnit::OneOf(_) => _ = command.args(["--exact", &test.name, "--show-output"]),
        // Such a program may be a whole suite, so it gets longer as long as it keeps printing.
        TestUnit::WholeProgram if !request.is_by_name() => limit = request.suite_timeout(),
        TestUnit::WholeProgram => {}
    }
    let mut silence = Silence { limit: request.env.timeout, since: Instant::now() };
    let finished = request.start(Job { limit: Some(limit), ..Job::new(command) }, &mut silence)?;
    test.program.check_unchanged()?;
    let reported = match test.unit {
        TestUnit::OneOf(listed) => reported_verdict(&finished.stdout, test, listed),
        TestUnit::WholeProgram => Some(if finished.succeeded() { Verdict::Pass } else { Verdict::Fail }),
    };
    let mut failed_at = None;
    let (verdict, message) = match (finished.ending, reported) {
        (Ending::TimedOut | Ending::Cancelled, _) => (Verdict::Fail, request.timed_out()),
        (_, Some(Verdict::Pass)) if finished.succeeded() => (Verdict::Pass, String::new()),
        (_, Some(Verdict::Skip)) if finished.succeeded() => (Verdict::Skip, why_ignored(&finished.stdout)),
        (_, Some(Verdict::Fail)) => {
            let (at, message) = failure(request, &test.name, &finished.stdout, &finished.stderr);
            failed_at = at;
            (Verdict::Fail, message)
        }
        _ if finished.succeeded() => (
            Verdict::Uncertain,
            "the process exited before the harness reported on the test; does it call `exit`?".into(),
        ),
        (Ending::Exited(status), _) => {
            (Verdict::Fail, ToolError::quoting(&format!("the process ended with {status}"), &finished.stderr).cause)
        }
    };
    // `--show-output` prints these headings even with nothing beneath them.
    let output = printed(&finished).replacen("successes:\n\nsuccesses:\n\nfailures:", "failures:", 1);
    Ok(TestResult { failed_at, duration_ms: millis(finished.took), ..test.result(request, verdict, message, &output) })
}

struct Silence {
    limit: Duration,
    since: Instant,
}

impl Watcher for Silence {
    fn line(&mut self, _: Stream, _: &str) {
        self.since = Instant::now();
    }

    fn is_overdue(&mut self) -> bool {
        self.since.elapsed() > self.limit
    }
}

/// A test can print a report too. Only the harness's own counts the other tests and lists this one.
fn reported_verdict(stdout: &str, test: &Test, listed: usize) -> Option<Verdict> {
    let (before, summary) = stdout.rsplit_once("\ntest result: ")?;
    let summary = summary.lines().next()?;
    let is_listed = || before.contains(&format!("\nsuccesses:\n    {}\n", test.name));
    let is_libtest = test.program.harness == Harness::Libtest;
    if is_libtest && !summary.contains(&format!("; {} filtered out", listed - 1)) {
        None
    } else if summary.starts_with("ok. 1 passed; 0 failed") && (!is_libtest || is_listed()) {
        Some(Verdict::Pass)
    } else if summary.starts_with("ok. 0 passed; 0 failed; 1 ignored") {
        Some(Verdict::Skip)
    } else {
        summary.starts_with("FAILED.").then_some(Verdict::Fail)
    }
}

fn why_ignored(stdout: &str) -> String {
    match stdout.lines().find_map(|line| line.split_once("... ignored, ")) {
        Some((_, why)) => format!("ignored: {}", excerpt(why)),
        None => IGNORED.into(),
    }
}
