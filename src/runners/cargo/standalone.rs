//! Builds every test, doctests included, so that the caller can start each one by itself, as often as it likes.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use cargo_metadata::Message;

use super::build::{self, Built, Library, OnMessage, TestProgram};
use super::harness_output::HarnessOutput;
use super::listing::{self, ListedProgram};
use super::recorder::Recorder;
use super::{command, doctests};
use crate::base::process::Finished;
use crate::runners::{RunnerRequest, Selection, ToolError};
use crate::verdict::Verdict;

pub struct StandaloneTest {
    /// As in the test's `TestResult`.
    pub id: String,
    pub name: String,
    program: Arc<TestProgram>,
    form: Form,
    /// A doctest's program lasts as long as this.
    _recorder: Option<Arc<Recorder>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// One of its program's tests.
    Named,
    /// A program that passes by exiting with 0.
    Program,
    /// A `should_panic` doctest.
    FailingProgram,
}

impl StandaloneTest {
    pub fn build_all(request: &RunnerRequest, on_message: OnMessage) -> Result<Vec<Self>, ToolError> {
        let Built { programs, libraries, .. } = build::build(request, None, on_message)?;
        let mut tests = vec![];
        for ListedProgram { program, names } in listing::list(request, programs) {
            let program = Arc::new(program);
            match names {
                Some(Ok(names)) => {
                    tests.extend(names.iter().map(|name| Self::new(request, &program, name, Form::Named)));
                }
                _ => tests.push(Self::new(request, &program, &program.target, Form::Program)),
            }
        }
        let has_doctests = |library| doctests::may_have_any(request, library);
        let wants_all = matches!(request.selection, Selection::All);
        if wants_all && !command::chooses_targets(request) && libraries.iter().any(has_doctests) {
            tests.extend(Self::build_doctests(request, &libraries, on_message)?);
        }
        Ok(tests)
    }

    fn new(request: &RunnerRequest, program: &Arc<TestProgram>, name: &str, form: Form) -> Self {
        let id = request.test_id(Some(&program.source), name).to_string();
        Self { id, name: name.into(), program: program.clone(), form, _recorder: None }
    }

    /// rustdoc compiles each doctest and hands it to the recorder. Before Rust 1.89 it runs them itself, and none is found.
    fn build_doctests(
        request: &RunnerRequest,
        libraries: &[Library],
        on_message: OnMessage,
    ) -> Result<Vec<Self>, ToolError> {
        let mut command = doctests::command(request, None, libraries)?;
        // Without the standard library's debug information, a program is a tenth of the size and links sooner.
        command.args(["--message-format=json", "--config", "build.rustdocflags=['-Cstrip=debuginfo']"]);
        let recorder = Arc::new(Recorder::attach(&mut command, request, command::values(request, "--target").next())?);
        recorder.keep_programs()?;
        request.announce("building the doctests");
        let mut printed = String::new();
        let (results, finished) =
            doctests::start(request, command, request.env.jobs, &mut |line| match serde_json::from_str(line) {
                Ok(Message::CompilerMessage(message)) => on_message(&message),
                Ok(_) => {}
                Err(_) => printed.push_str(line),
            })?;
        let mut kept = Vec::from_iter(recorder.environments()?);
        if kept.is_empty() {
            doctests::check_ending(request, &results, &finished)?;
        }
        let tests = kept.drain(..).map(|(executable, mut environment)| {
            let path = executable.display().to_string();
            // Since edition 2024 one program holds a crate's doctests. This has it start a process for each.
            environment.insert("RUSTDOC_DOCTEST_BIN_PATH".into(), executable.clone().into());
            let program = Arc::new(TestProgram::of_doctest(request, executable, environment, &recorder));
            // The recorder's failure is a pass for a `should_panic` doctest, so rustdoc does not show its path.
            let form = if printed.contains(&path) { Form::Program } else { Form::FailingProgram };
            let test =
                Self { _recorder: Some(recorder.clone()), ..Self::new(request, &program, &program.target, form) };
            match results.iter().find(|result| result.output.contains(&path)) {
                Some(result) => Self { id: result.id.clone(), name: result.name.clone(), ..test },
                None => test,
            }
        });
        let mut tests: Vec<_> = tests.collect();
        tests.sort_by(|one, other| one.id.cmp(&other.id));
        Ok(tests)
    }

    pub fn command(&self) -> Command {
        let mut command = self.program.command();
        if self.form == Form::Named {
            command.env_remove("RUST_TEST_NOCAPTURE").args(["--exact", &self.name, "--color=never"]);
        }
        command
    }

    /// Whether one process can run both tests.
    pub fn can_share_a_process(&self, other: &Self) -> bool {
        self.form == Form::Named && Arc::ptr_eq(&self.program, &other.program)
    }

    /// Runs this test and those others in one process, one after the other.
    pub fn command_with(&self, others: &[&Self]) -> Command {
        let mut command = self.command();
        command.arg("--test-threads=1").args(others.iter().map(|test| &test.name));
        command
    }

    /// For each of the tests that shared a process, whether the harness said that it passed.
    pub fn passed_together(tests: &[&Self], finished: &Finished) -> Vec<bool> {
        let mut output = HarnessOutput::default();
        finished.stdout.lines().for_each(|line| _ = output.read(line));
        let all = finished.succeeded() && output.summary.is_some_and(|summary| summary.passed == tests.len());
        tests.iter().map(|test| all || output.status(&test.name) == Some(Verdict::Pass)).collect()
    }

    /// The time after which a run of the suite would end this test.
    pub fn time_limit(&self, request: &RunnerRequest) -> Duration {
        if self.form == Form::Named { request.env.timeout } else { request.suite_timeout() }
    }

    /// Whether it runs through the project's own `target.….runner`, such as an emulator.
    pub fn has_wrapper(&self) -> bool {
        self.program.wrapper.is_some()
    }

    /// Whether the project asks for one test at a time.
    pub fn is_serial(&self) -> bool {
        self.program.thread_limit() == Some(1)
    }

    /// How the test ended. It is uncertain if its process exited before the harness could report.
    pub fn verdict(&self, finished: &Finished) -> Verdict {
        match (self.form, finished.succeeded()) {
            (Form::Named | Form::Program, false) | (Form::FailingProgram, true) => Verdict::Fail,
            (Form::Program, true) | (Form::FailingProgram, false) => Verdict::Pass,
            (Form::Named, true) => {
                let mut output = HarnessOutput::default();
                finished.stdout.lines().rfind(|line| line.starts_with("test result: ")).map(|line| output.read(line));
                match output.summary.map(|summary| (summary.passed, summary.ignored)) {
                    Some((1, 0)) => Verdict::Pass,
                    Some((0, 1)) => Verdict::Skip,
                    _ => Verdict::Uncertain,
                }
            }
        }
    }
}
