//! Runs doctests with `cargo test --doc`.

use std::collections::HashMap;
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use regex::Regex;

use super::build::Library;
use super::harness_output::{HarnessOutput, failure};
use super::{command, with_summary_line};
use crate::base::process::{Ending, Finished, Job, Stream, Watcher};
use crate::base::text::regex;
use crate::runners::hangs::load_timeout;
use crate::runners::{RunnerEvent, RunnerRequest, ToolError, printed};
use crate::verdict::{Location, TestResult, Verdict};

/// rustdoc names a doctest `FILE - ITEM (line N)`. One in a crate's own documentation has no item.
static NAME: LazyLock<Regex> = LazyLock::new(|| regex(r"^(.+?) - (.*?) ?\(line ([0-9]+)\)$"));
/// A fenced or indented block in a doc comment, or documentation that cannot be read line by line.
static CODE_IN_DOCS: LazyLock<Regex> = LazyLock::new(|| regex(r"//[/!].*(```|~~~|    |\t)|/\*[*!]|doc *="));
const MARK: &str = "(doctest";

pub fn is_name(name: &str) -> bool {
    name.contains(MARK)
}

pub fn run(
    request: &RunnerRequest,
    package: Option<&str>,
    libraries: &[Library],
    jobs: usize,
) -> Result<(), ToolError> {
    if !libraries.iter().any(|library| library.has_doctests && package.is_none_or(|name| name == library.package)) {
        return Ok(());
    }
    request.announce("running the doctests");
    let (results, finished) = start(request, command(request, package, libraries)?, jobs, &mut |_| {})?;
    let ending = check_ending(request, &results, &finished);
    for result in results {
        request.send(RunnerEvent::Test { result, is_flaky: false });
    }
    ending
}

/// Whether the library's comments hold anything that rustdoc could take for a doctest. This is far quicker than asking.
pub fn may_have_any(request: &RunnerRequest, library: &Library) -> bool {
    let tree = request.env.tree;
    let mut files = tree.files.iter().filter(|file| file.extension() == "rs" && file.is_within(&library.package_dir));
    library.has_doctests && files.any(|file| tree.text(file).is_none_or(|text| CODE_IN_DOCS.is_match(&text)))
}

pub fn command(request: &RunnerRequest, package: Option<&str>, libraries: &[Library]) -> Result<Command, ToolError> {
    let mut command = command::test(request, package)?;
    // `--doc` would run them in spite of `doctest = false`.
    if command.get_args().any(|argument| argument == "--workspace") {
        let turned_off = libraries.iter().filter(|library| !library.has_doctests);
        command.args(turned_off.map(|library| format!("--exclude={}", library.package)));
    }
    command.args(["--doc", "--no-fail-fast"]);
    Ok(command)
}

/// Runs the command to its end. `on_line` gets each line of its standard output.
pub fn start(
    request: &RunnerRequest,
    mut command: Command,
    jobs: usize,
    on_line: &mut dyn FnMut(&str),
) -> Result<(Vec<TestResult>, Finished), ToolError> {
    command.args(["--", "--format=pretty", &format!("--test-threads={jobs}")]);
    // Each doctest is compiled as a part of its run.
    let timeout = load_timeout(request.env.timeout);
    let mut reader = DoctestOutput { request, on_line, output: HarnessOutput::default(), timeout, last_progress: None };
    let finished = request.start(Job::new(command), &mut reader)?;
    Ok((results(request, &reader.output), finished))
}

/// Fails if cargo ended badly for another reason than a failed doctest.
pub fn check_ending(request: &RunnerRequest, results: &[TestResult], finished: &Finished) -> Result<(), ToolError> {
    let has_failure = results.iter().any(|result| result.verdict == Verdict::Fail);
    match finished.ending {
        Ending::TimedOut => Err(ToolError::quoting(&format!("a doctest {}", request.timed_out()), &printed(finished))),
        _ if finished.succeeded() || has_failure || finished.stderr.contains("no library targets found") => Ok(()),
        _ => Err(ToolError::quoting("cargo cannot run the doctests", &printed(finished))),
    }
}

/// A line number changes with any edit above it, so an item's doctests are numbered in order instead.
fn results(request: &RunnerRequest, output: &HarnessOutput) -> Vec<TestResult> {
    let parse = |name| {
        let [file, item, line] = NAME.captures(name)?.extract().1;
        // rustdoc writes paths from the workspace's root, which may lie above the runner's folder.
        let dir = request.dir();
        let root = dir.ancestors().find(|root| root.join(file).exists()).unwrap_or(&dir);
        Some((request.repo_path(root, file), item, line.parse::<usize>().ok()?, name))
    };
    let mut found: Vec<_> = output.names().filter_map(parse).collect();
    found.sort();
    let mut counts = HashMap::<_, usize>::new();
    let results = found.into_iter().map(|(path, item, line, own_name)| {
        let number = *counts.entry((path.clone(), item)).and_modify(|count| *count += 1).or_insert(1);
        let number = if number == 1 { String::new() } else { format!(" {number}") };
        let name = format!("{} {MARK}{number})", if item.is_empty() { path.as_str() } else { item });
        let (verdict, captured) = (output.status(own_name).unwrap_or(Verdict::Uncertain), output.captured(own_name));
        let message = match verdict {
            Verdict::Pass => String::new(),
            Verdict::Skip => "ignored".into(),
            Verdict::Fail => failure(request, own_name, &captured, "").1,
            _ => "rustdoc did not say how the doctest ended".into(),
        };
        TestResult {
            id: request.test_id(Some(&path), &name).to_string(),
            name,
            verdict,
            message,
            failed_at: (verdict == Verdict::Fail).then_some(Location { path, line }),
            output: with_summary_line(&captured, verdict),
            duration_ms: 0,
            source: None,
        }
    });
    results.collect()
}

struct DoctestOutput<'a> {
    request: &'a RunnerRequest<'a>,
    on_line: &'a mut dyn FnMut(&str),
    output: HarnessOutput,
    timeout: Duration,
    /// This is `None` while cargo builds, which has no time limit.
    last_progress: Option<Instant>,
}

impl Watcher for DoctestOutput<'_> {
    fn line(&mut self, stream: Stream, line: &str) {
        if stream == Stream::Err {
            return;
        }
        (self.on_line)(line);
        if self.output.read(line).is_some() {
            self.request.send(RunnerEvent::TestEnded);
            self.last_progress = Some(Instant::now());
        } else if line.starts_with("running ") {
            self.last_progress = Some(Instant::now());
        } else if line.starts_with("test result: ") {
            self.last_progress = None;
        }
    }

    fn is_overdue(&mut self) -> bool {
        self.last_progress.is_some_and(|progress| progress.elapsed() > self.timeout)
    }
}
