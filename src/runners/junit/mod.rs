//! Any command that writes JUnit XML.

mod xml;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::report::TestReport;
use super::request::timed_out_after;
use super::tool::TestTool;
use super::{Query, RunnerConfig, RunnerRequest, SelectorResult, ToolError, millis, printed, summary_line};
use crate::base::process::{self, Ending, Job};
use crate::settings::{REPORT, TESTS};
use crate::verdict::{TestResult, Verdict};

/// If this many selectors also fail alone, and none works, the command itself is at fault.
const TRIES: usize = 3;

const SUITE_COMMAND_HINT: &str =
    "If the command needs its selectors, give the runner a `suite_command` that runs all tests.";

pub struct Junit;

impl TestTool for Junit {
    fn language(&self) -> Option<&'static str> {
        None
    }

    fn run(&self, request: &RunnerRequest) -> Result<(), ToolError> {
        let report = TestReport::new(request);
        if request.is_by_name() { run_selectors(request, report) } else { run_everything(request, report) }
    }

    fn separators(&self) -> &'static [&'static str] {
        &[".", "#", "::", " > ", " › ", "/", " ", "$", "+"]
    }

    fn parameter_marks(&self) -> &'static [char] {
        &['[', '(']
    }

    fn may_have(&self, _: &Query, _: bool) -> bool {
        true
    }
}

enum CommandEnding {
    Passed,
    /// The report shows a failure.
    Failed,
    TimedOut {
        output: String,
    },
}

/// A test's id cannot be turned into a selector that every tool takes, so the command always runs all its tests.
fn run_everything(request: &RunnerRequest, mut report: TestReport) -> Result<(), ToolError> {
    let limit = request.suite_timeout();
    let with_hint = |error: ToolError| {
        if takes_selectors(request) && request.runner.suite_command.is_empty() {
            ToolError { cause: format!("{}\n{SUITE_COMMAND_HINT}", error.cause), ..error }
        } else {
            error
        }
    };
    if let CommandEnding::TimedOut { output } = run_command(request, None, limit, &mut report).map_err(with_hint)? {
        return Err(ToolError::quoting(&timed_out_after(limit), &output));
    }
    if report.is_empty() {
        return Err(with_hint(ToolError::new("the report lists no test")));
    }
    report.finish();
    Ok(())
}

fn run_selectors(request: &RunnerRequest, report: TestReport) -> Result<(), ToolError> {
    let all: Vec<_> = (0..request.queries().len()).collect();
    let Err(error) = answer(request, &all, report) else { return Ok(()) };
    // Some tools give up on all their arguments if one of them names no test.
    if all.len() > 1 && takes_selectors(request) {
        let mut has_worked = false;
        for at in all.into_iter().filter(|&at| is_passed_on(request, request.queries()[at])) {
            match answer(request, &[at], TestReport::new(request)) {
                Ok(()) => has_worked = true,
                Err(_) if !has_worked && at >= TRIES => break,
                Err(own) => request.answer(at, SelectorResult::from_error(own)),
            }
        }
    }
    Err(error)
}

/// The command would take a leading `-` for an option.
fn is_passed_on(request: &RunnerRequest, query: &Query) -> bool {
    !query.filter.starts_with('-') && (!query.is_placeholder || request.sources.named_by(query).next().is_some())
}

/// Runs the command for the selectors at these positions, and answers them.
fn answer(request: &RunnerRequest, asked: &[usize], mut report: TestReport) -> Result<(), ToolError> {
    let queries = asked.iter().map(|&at| request.queries()[at]).filter(|query| is_passed_on(request, query));
    let filters: Vec<_> = queries.map(|query| query.filter.clone()).collect();
    let limit = request.env.timeout.saturating_mul(u32::try_from(asked.len()).unwrap_or(u32::MAX));
    match run_command(request, Some(&filters), limit, &mut report)? {
        CommandEnding::TimedOut { output } => {
            for &at in asked {
                request.answer(at, timed_out(request, request.queries()[at], &output));
            }
        }
        // A tool that stops at the first failure leaves the rest of a group out of its report.
        CommandEnding::Failed if takes_selectors(request) => {
            let (again, settled): (Vec<_>, Vec<_>) =
                asked.iter().partition(|&&at| is_passing_group(request.queries()[at], &report.selector_result(at)));
            report.answer(if settled.is_empty() { asked } else { &settled });
            if !settled.is_empty() && !again.is_empty() {
                answer(request, &again, TestReport::new(request))?;
            }
        }
        _ => report.answer(asked),
    }
    Ok(())
}

/// With no `filters`, this is the suite: each argument that holds `{tests}` is left out.
fn run_command(
    request: &RunnerRequest,
    filters: Option<&[String]>,
    limit: Duration,
    report: &mut TestReport,
) -> Result<CommandEnding, ToolError> {
    let folder = request.env.temp_folder()?;
    let fresh = folder.path().join("report.xml");
    let RunnerConfig { command, suite_command, .. } = request.runner;
    let words = if filters.is_none() && !suite_command.is_empty() { suite_command } else { command };
    let words = words.iter().map(|word| word.replace(REPORT, &fresh.to_string_lossy()));
    let mut words = words.flat_map(|word| match filters {
        _ if !word.contains(TESTS) => vec![word],
        None => vec![],
        Some(filters) if word == TESTS => filters.to_vec(),
        Some(filters) => vec![word.replace(TESTS, &filters.join(","))],
    });
    let program = words.next().unwrap_or_default();
    let mut command = process::command(request.program(&program));
    request.enter_dir(command.args(words));
    let place = request.runner.report.as_ref().map_or(fresh.clone(), |report| request.dir().join(report));
    let before = reports(&place);
    request.announce(&format!("running {}", request.runner.name));
    let finished = request.start(Job { limit: Some(limit), ..Job::new(command) }, &mut ())?;
    let output = printed(&finished);
    if finished.ending == Ending::TimedOut {
        return Ok(CommandEnding::TimedOut { output });
    }
    let written: Vec<_> = reports(&place).into_iter().filter(|(path, stamp)| before.get(path) != Some(stamp)).collect();
    if written.is_empty() {
        let what = if before.is_empty() { "wrote no report" } else { "left the report of an earlier run" };
        return Err(ToolError::quoting(&format!("`{program}` {what}"), &output));
    }
    let mut shows_failure = false;
    for (path, _) in written {
        let unreadable =
            |error| ToolError::quoting(&format!("the report of `{program}` is not JUnit XML: {error}"), &output);
        let bytes = fs::read(path).map_err(|error| unreadable(error.to_string()))?;
        shows_failure |= xml::read(request, &bytes, report).map_err(|error| unreadable(error.to_string()))?;
    }
    match (shows_failure, finished.succeeded()) {
        (true, _) => Ok(CommandEnding::Failed),
        (false, true) => Ok(CommandEnding::Passed),
        (false, false) => {
            Err(ToolError::quoting(&format!("`{program}` failed, and its report shows no failure"), &output))
        }
    }
}

fn takes_selectors(request: &RunnerRequest) -> bool {
    request.runner.command.iter().any(|word| word.contains(TESTS))
}

fn is_passing_group(query: &Query, result: &SelectorResult) -> bool {
    let is_itself = |test: &TestResult| {
        test.name.trim_end_matches("()").ends_with(query.name().rsplit(['#', ':']).next().unwrap_or_default())
    };
    result.tests.iter().all(|test| test.verdict == Verdict::Pass) && !result.tests.iter().all(is_itself)
}

fn timed_out(request: &RunnerRequest, query: &Query, output: &str) -> SelectorResult {
    let result = TestResult {
        id: request.test_id(None, &query.filter).to_string(),
        name: query.filter.clone(),
        verdict: Verdict::Fail,
        message: request.timed_out(),
        failed_at: None,
        output: format!("{output}\n{}", summary_line(Verdict::Fail)),
        duration_ms: millis(request.env.timeout),
        source: None,
    };
    SelectorResult::of(if query.is_placeholder { vec![] } else { vec![result] })
}

/// The reports in a file, a folder or a glob, each with a stamp that any write changes.
fn reports(place: &Path) -> BTreeMap<PathBuf, (u64, i64, i64)> {
    let root = place.ancestors().find(|path| path.exists()).unwrap_or(place);
    let rest = place.strip_prefix(root).unwrap_or(place).to_string_lossy();
    if !rest.is_empty() && !rest.contains(['*', '?', '[', '{']) {
        return BTreeMap::new();
    }
    let glob = globset::GlobBuilder::new(&rest).literal_separator(true).build().map(|glob| glob.compile_matcher());
    let fits = |path: &Path| rest.is_empty() || glob.as_ref().is_ok_and(|glob| glob.is_match(path));
    let is_report = |path: &Path| {
        let inner = path.strip_prefix(root).unwrap_or(path);
        let is_xml = path.extension().is_some_and(|extension| extension == "xml");
        path == place || !rest.is_empty() && fits(inner) || is_xml && inner.ancestors().any(fits)
    };
    let files = ignore::WalkBuilder::new(root).standard_filters(false).build().flatten();
    let stamped = files.filter(|entry| is_report(entry.path())).filter_map(|entry| {
        let file = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some((entry.into_path(), (file.ino(), file.ctime(), file.ctime_nsec())))
    });
    stamped.collect()
}
