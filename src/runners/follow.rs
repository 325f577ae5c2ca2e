//! Runs a tool with our plugin or reporter loaded, and reads the events that the reporter writes to a file.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use super::events::{Ended, Event, EventFolder, ReportedTest, WORKER_VARIABLE};
use super::hangs::HangDetector;
use super::report::{ReportedResult, TestKey, TestReport};
use super::{RunnerEvent, RunnerRequest, ToolError, millis, printed};
use crate::base::RepoPath;
use crate::base::process::{Ending, Finished, Job, Watcher};
use crate::base::text::harmless;
use crate::verdict::Verdict;

/// How long past its time-out a tool may be silent.
const GRACE: Duration = Duration::from_secs(3);

/// A group is named by its file. If the tool may run that file in several projects, the project follows on a new line.
pub fn file_of(group: &str) -> &str {
    group.split('\n').next().unwrap_or(group)
}

/// How one process of a tool went.
pub struct ToolRun {
    pub process: Finished,
    /// The tool said that it had finished.
    pub is_complete: bool,
    pub activity: HangDetector,
    /// The groups that ran out of time.
    pub stalled: Vec<String>,
    pub closed: BTreeSet<RepoPath>,
}

impl ToolRun {
    /// The result for the test that was running when the tool hung or died.
    pub fn result_of_unfinished_test(&self, request: &RunnerRequest) -> ReportedResult {
        let output = printed(&self.process);
        let outcome = match self.process.ending {
            Ending::Exited(status) if status.success() => {
                ReportedResult::new(Verdict::Uncertain, "the process exited during the test; does it call `exit`?")
            }
            Ending::Exited(status) => ReportedResult::new(Verdict::Fail, format!("the process ended with {status}")),
            _ => ReportedResult {
                millis: millis(request.env.timeout),
                ..ReportedResult::new(Verdict::Fail, request.timed_out())
            },
        };
        ReportedResult { output, ..outcome }
    }

    pub fn error(&self, request: &RunnerRequest) -> ToolError {
        let how =
            if self.process.ending == Ending::TimedOut { "hung outside any test" } else { "ended without a report" };
        let output = printed(&self.process);
        // JavaScript's stack would push the error itself out of the quotation.
        let said: Vec<_> = output.lines().filter(|line| !line.starts_with("    at ")).collect();
        let cause = ToolError::quoting(&format!("{} {how}", request.runner.kind.word()), &said.join("\n")).cause;
        ToolError { cause, output }
    }
}

/// Runs the command, and records the results of the tests for which `counts` is true.
pub fn follow<'a>(
    request: &'a RunnerRequest<'a>,
    mut command: Command,
    folder: &mut EventFolder,
    report: &mut TestReport<'a>,
    counts: &dyn Fn(&TestKey) -> bool,
) -> Result<ToolRun, ToolError> {
    let mut reader = EventReader {
        request,
        folder,
        report,
        counts,
        last_event: Instant::now(),
        is_complete: false,
        is_failure_explained: false,
        activity: HangDetector::new(request.env.timeout),
        stalled: Vec::new(),
        closed: BTreeSet::new(),
        error: None,
    };
    // These tests may themselves be run by a proof.
    command.env_remove(WORKER_VARIABLE);
    request.announce(&format!("starting {}", request.runner.kind.word()));
    let process = request.start(Job::new(command), &mut reader)?;
    reader.read()?;
    let has_said_all = reader.has_said_all();
    let EventReader { is_complete, is_failure_explained, activity, stalled, closed, error, .. } = reader;
    let was_killed = !matches!(process.ending, Ending::Exited(status) if status.code().is_some());
    if is_complete && !has_said_all && (was_killed || !is_failure_explained && !process.succeeded()) {
        let how = if was_killed { "did not exit after its tests, or was killed" } else { "failed outside any test" };
        let cause = format!("{} {how}", request.runner.kind.word());
        report.mark_broken(request.runner.dir.clone(), ToolError::quoting(&cause, &printed(&process)));
    }
    error.map_or(Ok(ToolRun { process, is_complete, activity, stalled, closed }), Err)
}

/// Runs a tool whose plug-in asks which tests to run. After a hang or a crash, it starts again for those that are left.
pub fn until_all_have_run<'a>(
    request: &'a RunnerRequest<'a>,
    report: &mut TestReport<'a>,
    prepare: &dyn Fn() -> Result<(Command, EventFolder), ToolError>,
) -> Result<(), ToolError> {
    report.begin_command();
    loop {
        let (command, mut folder) = prepare()?;
        let run = follow(request, command, &mut folder, report, &|_| true)?;
        let running: Vec<_> = run.activity.open().flat_map(|(_, group)| &group.running).collect();
        let pending = report.pending();
        let was_in_a_test = running.iter().any(|test| pending.contains(test) || report.result(test).is_none());
        for test in running {
            report.record(test.clone(), run.result_of_unfinished_test(request));
        }
        if !was_in_a_test && !run.is_complete {
            report.mark_broken(request.runner.dir.clone(), run.error(request));
        }
        if !was_in_a_test || report.pending().is_empty() {
            return Ok(());
        }
    }
}

struct EventReader<'a, 'r> {
    request: &'a RunnerRequest<'a>,
    folder: &'r mut EventFolder,
    report: &'r mut TestReport<'a>,
    counts: &'r dyn Fn(&TestKey) -> bool,
    last_event: Instant,
    is_complete: bool,
    /// The tool has reported something that explains a failing exit status.
    is_failure_explained: bool,
    activity: HangDetector,
    stalled: Vec<String>,
    closed: BTreeSet<RepoPath>,
    error: Option<ToolError>,
}

impl Watcher for EventReader<'_, '_> {
    fn is_overdue(&mut self) -> bool {
        self.error = self.read().err();
        self.stalled = self.activity.stalled().map(|(name, _)| name.to_owned()).collect();
        let silence = self.last_event.elapsed();
        let patience = if self.has_said_all() { GRACE } else { self.activity.load_timeout() + GRACE };
        self.error.is_some() || !self.stalled.is_empty() || silence > patience
    }
}

impl EventReader<'_, '_> {
    /// A test that fails may leave a server open, which keeps the tool from ending. A proof needs only the results.
    fn has_said_all(&self) -> bool {
        self.request.is_for_a_mutant() && self.is_complete && self.is_failure_explained
    }

    fn read(&mut self) -> Result<(), ToolError> {
        for event in self.folder.read()? {
            self.take(event)?;
            self.last_event = Instant::now();
        }
        Ok(())
    }

    fn path(&self, file: &str) -> RepoPath {
        self.request.repo_path(&self.request.dir(), file)
    }

    fn key(&self, test: &ReportedTest) -> TestKey {
        TestKey { file: Some(self.path(&test.file)), parts: test.parts.clone() }
    }

    fn take(&mut self, event: Event) -> Result<(), ToolError> {
        match event {
            Event::Collected { tests } => self.choose(&tests)?,
            Event::Alive { group } => _ = self.activity.touch(&group),
            Event::Planned { group, tests } => {
                self.request.announce(&format!("running {}", self.path(file_of(&group))));
                self.activity.touch(&group).planned = tests.iter().map(|test| self.key(test)).collect();
            }
            Event::Started { group, test } => {
                let test = self.key(&test);
                self.request.announce(&format!("running {}", test.name(self.request.runner.kind)));
                self.activity.touch(&group).running.insert(test);
            }
            Event::Left { group, test } => {
                let test = self.key(&test);
                self.activity.touch(&group).running.remove(&test);
            }
            Event::Ended(ended) => self.end(ended),
            Event::Closed { group } => {
                self.activity.close(&group);
                // Another project may have yet to run the file.
                if file_of(&group) == group {
                    let file = self.path(&group);
                    self.report.preview(&self.report.tests_in(&file));
                    self.closed.insert(file);
                }
            }
            Event::FileSkipped { file, message } => {
                let file = self.path(&file);
                for test in self.request.sources.tests().iter().filter(|test| test.file().is_within(&file)) {
                    let key = TestKey { file: Some(test.file().clone()), parts: test.test_name().parts.to_vec() };
                    self.report.record(key, ReportedResult::new(Verdict::Skip, &message));
                }
            }
            Event::Broken { file, output } => {
                let (file, output) = (self.path(&file), harmless(&output));
                let what = if file.is_root() { "the tests" } else { file.as_str() };
                let cause = format!("{} cannot run {what}", self.request.runner.kind.word());
                self.is_failure_explained = true;
                let error = self.request.tool().error_in(&cause, output);
                self.report.mark_broken(
                    if self.request.runner.dir.is_within(&file) { self.request.runner.dir.clone() } else { file },
                    error,
                );
            }
            Event::FailureExplained => self.is_failure_explained = true,
            Event::Finished => self.is_complete = true,
            Event::Ready { .. } | Event::Unparsable { .. } | Event::Reached { .. } | Event::Done { .. } => {}
        }
        Ok(())
    }

    fn choose(&mut self, tests: &[ReportedTest]) -> Result<(), ToolError> {
        let (draft, choice) = (self.folder.path().join("draft.json"), self.folder.path().join("choice.json"));
        // Each worker of a parallel run offers the same tests, and all must get the same answer.
        if !choice.exists() {
            let keys: Vec<_> = tests.iter().map(|test| self.key(test)).collect();
            for key in &keys {
                self.report.list(key.clone());
            }
            let pending = self.report.pending();
            self.request.send(RunnerEvent::Planned(pending.len()));
            let chosen: Vec<_> =
                tests.iter().zip(&keys).filter(|(_, key)| pending.contains(key)).map(|(t, _)| t).collect();
            self.request.env.write(&draft, serde_json::json!(chosen).to_string())?;
            fs::rename(draft, choice)?;
        }
        Ok(())
    }

    fn end(&mut self, ended: Ended) {
        let Ended { group, test, verdict, message, places, output, millis, was_retried, .. } = ended;
        let millis = millis.round() as u64;
        let test = self.key(&test);
        self.is_failure_explained |= verdict == Verdict::Fail;
        if let Some(group) = &group {
            self.activity.touch(group).running.remove(&test);
        }
        let dir = self.request.dir();
        let places = places.iter().filter_map(|place| place.rsplit_once(':'));
        let places: Vec<_> = places.filter_map(|(file, line)| self.request.location(&dir, file, line)).collect();
        let failed_at = places.iter().find(|at| Some(&at.path) == test.file.as_ref()).or(places.first()).cloned();
        if (self.counts)(&test) {
            self.report
                .record(test.clone(), ReportedResult { verdict, message, failed_at, output, millis, was_retried });
            // A test without a group waits for the end of its file.
            if group.is_some() {
                self.report.preview([&test]);
            }
        }
    }
}
