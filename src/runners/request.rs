//! What one runner is asked to run, and how it reports back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::{
    Query, RunnerConfig, Runners, TestEnv, TestId, TestSourceIndex, TestTool, ToolError, is_written_for, kind_for,
    millis, tool_of,
};
use crate::base::RepoPath;
use crate::base::process::{self, Ending, Finished, Job, Mode, Watcher};
use crate::base::text::duration;
use crate::settings::RunnerKind;
use crate::verdict::{Location, TestResult, Verdict};

pub const MUTANT_VARIABLE: &str = "SPECDECK_MUTANT";
/// A program that runs an unknown number of tests and reports only at its end gets this many time-outs.
const TIMEOUTS_FOR_A_SUITE: u32 = 10;

#[derive(Clone, Copy)]
pub enum Selection<'a> {
    /// The tests that these selectors name. The runner answers for each selector.
    Named(&'a [&'a Query]),
    All,
    /// These tests. A runner may also run the others in their files, since one test may depend on another.
    Only(&'a BTreeSet<TestId>),
}

pub enum RunnerEvent<'a> {
    /// What the runner is doing now, in a few words.
    Status(&'a str),
    /// The result for the selector at that index of [`Selection::Named`].
    Answer(usize, SelectorResult),
    /// What that result will be unless the tool fails later. It is shown, and decides nothing.
    Preview(usize, SelectorResult),
    /// This many more tests are about to run.
    Planned(usize),
    /// One more test has ended. Its result follows later.
    TestEnded,
    /// The final result of a test that was not selected by name. It is flaky if it passed only when tried again.
    Test { result: TestResult, is_flaky: bool },
    /// Tests that were not selected by name could not run, or something failed outside them.
    Error(ErrorScope, ToolError),
}

/// The tests that an error applies to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ErrorScope {
    Runner,
    /// The cargo or Go package in this folder, without the packages beneath it.
    Package(RepoPath),
    /// A file, or everything in a folder.
    Path(RepoPath),
}

/// What one runner found for one selector.
#[derive(Debug, Clone, Default)]
pub struct SelectorResult {
    pub tests: Vec<TestResult>,
    /// Why tests that the selector may name did not run.
    pub error: Option<ToolError>,
    /// If the selector names no test, the tests whose names contain it.
    pub candidates: Vec<String>,
    /// If the selector names no test, the most similar name.
    pub nearest: Option<String>,
}

impl SelectorResult {
    pub fn of(tests: Vec<TestResult>) -> Self {
        Self { tests, ..Self::default() }
    }

    pub fn from_error(error: ToolError) -> Self {
        Self { error: Some(error), ..Self::default() }
    }
}

/// All that one runner is asked in one run.
#[derive(Clone, Copy)]
pub struct RunnerRequest<'a> {
    pub env: &'a TestEnv<'a>,
    pub runner: &'a RunnerConfig,
    pub all_runners: &'a Runners<'a>,
    pub selection: Selection<'a>,
    pub sources: &'a TestSourceIndex<'a>,
    /// Set for each program that it starts.
    pub variables: &'a [(&'static str, String)],
    pub on_event: &'a (dyn Fn(RunnerEvent) + Sync),
}

impl<'a> RunnerRequest<'a> {
    pub fn tool(&self) -> &'static dyn TestTool {
        tool_of(self.runner.kind)
    }

    /// The selectors. There are none if the tests are selected by id.
    pub fn queries(&self) -> &'a [&'a Query] {
        if let Selection::Named(queries) = self.selection { queries } else { &[] }
    }

    /// Whether an earlier request has built what the tests need.
    pub fn is_for_a_mutant(&self) -> bool {
        self.variables.iter().any(|(name, _)| *name == MUTANT_VARIABLE)
    }

    pub fn is_by_name(&self) -> bool {
        matches!(self.selection, Selection::Named(_))
    }

    pub fn send(&self, event: RunnerEvent) {
        (self.on_event)(event);
    }

    pub fn announce(&self, status: &str) {
        self.send(RunnerEvent::Status(status));
    }

    pub fn answer(&self, at: usize, result: SelectorResult) {
        self.send(RunnerEvent::Answer(at, result));
    }

    /// Two configured runners may run the same test with different flags, and a pass in one says nothing of the other.
    fn id_prefix(&self) -> String {
        if self.env.settings.runners.len() > 1 { format!("[{}] ", self.runner.name) } else { String::new() }
    }

    pub fn test_id(&self, file: Option<&RepoPath>, name: &str) -> TestId {
        TestId::new(&self.id_prefix(), file.map_or(&self.runner.name, RepoPath::as_str), name)
    }

    /// Identifies an error of this runner at a file or folder.
    pub fn error_key(&self, place: &RepoPath) -> TestId {
        self.test_id(Some(place), &format!("({} error)", self.runner.kind.word()))
    }

    /// Whether a result gets the test's source as evidence. A green suite would otherwise parse every test file.
    pub fn needs_source(&self, verdict: Verdict) -> bool {
        self.is_by_name() || !matches!(verdict, Verdict::Pass | Verdict::Skip)
    }

    /// The file and the name in an id, if this runner could have made it.
    pub fn split_id<'i>(&self, id: &'i TestId) -> Option<(RepoPath, &'i str)> {
        let (file, name) = id.split(&self.id_prefix())?;
        let file = RepoPath::from(file);
        (self.runner.kind == RunnerKind::Junit || self.owns(&file)).then_some((file, name))
    }

    /// Whether the selection by id asks for the tests of that file to run.
    pub fn selects(&self, file: Option<&RepoPath>) -> bool {
        file.is_none_or(|file| !self.belongs_to_inner_runner(file))
            && match self.selection {
                Selection::Named(_) => false,
                Selection::All => true,
                Selection::Only(ids) => self.test_id(file, "").is_prefix_of_any(ids),
            }
    }

    /// The folders of the other detected runners for the same language that lie inside this one's folder.
    /// A configured runner has none, because its command says what it runs.
    pub fn inner_runner_dirs(&self) -> impl Iterator<Item = &'a RepoPath> {
        let RunnerConfig { kind, dir, .. } = self.runner;
        let language = tool_of(*kind).language().filter(|_| self.runner.name.is_empty());
        let others = self.all_runners.all.iter();
        let others = others.filter(move |other| language.is_some() && tool_of(other.kind).language() == language);
        others.map(|other| &other.dir).filter(move |other| *other != dir && other.is_within(dir))
    }

    pub fn belongs_to_inner_runner(&self, file: &RepoPath) -> bool {
        self.inner_runner_dirs().any(|dir| file.is_within(dir))
    }

    /// A configured command may also run tests outside the runner's folder.
    fn owns(&self, file: &RepoPath) -> bool {
        let is_near = file.is_within(&self.runner.dir) || !self.runner.name.is_empty();
        is_near
            && (kind_for(file).is_none() || is_written_for(self.runner.kind, file))
            && !self.belongs_to_inner_runner(file)
    }

    /// The files that hold the tests of [`Selection::Only`].
    pub fn files_of(&self, ids: &BTreeSet<TestId>) -> BTreeSet<RepoPath> {
        let files: BTreeSet<_> = ids.iter().filter_map(|id| Some(self.split_id(id)?.0)).collect();
        files.into_iter().filter(|file| self.env.tree.root.join(file).is_file()).collect()
    }

    pub fn dir(&self) -> PathBuf {
        self.env.tree.root.join(&self.runner.dir)
    }

    /// The command from the settings, or else `usual`, set to start in the runner's folder.
    pub fn command(&self, usual: impl FnOnce() -> Result<Command, ToolError>) -> Result<Command, ToolError> {
        let mut command = match self.runner.command.split_first() {
            Some((program, arguments)) => {
                let mut command = process::command(self.program(program));
                command.args(arguments);
                command
            }
            None => usual()?,
        };
        self.enter_dir(&mut command);
        Ok(command)
    }

    /// Go and shells trust `PWD`, which may name the same folder through a symbolic link.
    pub fn enter_dir(&self, command: &mut Command) {
        let dir: PathBuf = self.dir().components().collect();
        self.env.scratch.inspect(|checkout| checkout.apply_to(command));
        command.env("PWD", &dir).current_dir(dir).envs(self.variables.iter().cloned());
    }

    /// A relative path is meant from the runner's folder. The working copy's file may be built from other code.
    pub fn program(&self, name: &str) -> PathBuf {
        if name.contains('/') { self.dir().join(name) } else { name.into() }
    }

    pub fn start(&self, job: Job, watcher: &mut dyn Watcher) -> Result<Finished, ToolError> {
        if self.env.cancel.is_cancelled() {
            return Err(ToolError::new("interrupted"));
        }
        let program = job.command.get_program().display().to_string();
        match (Job { mode: Mode::confined_by(self.env.sandbox), ..job }).run(self.env.cancel, watcher) {
            Ok(finished) if finished.ending == Ending::Cancelled => Err(ToolError::new("interrupted")),
            Ok(finished) => Ok(finished),
            Err(error) => Err(super::set_up::fault(&format!(
                "cannot start `{program}`: {error}; install it, or set the runner's `command` in specdeck.toml"
            ))),
        }
    }

    /// Resolves a path that a tool printed while it ran in `dir`.
    pub fn repo_path(&self, dir: &Path, path: impl AsRef<Path>) -> RepoPath {
        let path = dir.join(path);
        let plain = RepoPath::relative(self.env.tree.root, &path);
        match plain.is_outside().then(|| self.env.tree.root.canonicalize()) {
            Some(Ok(root)) => RepoPath::relative(&root, &path),
            _ => plain,
        }
    }

    /// Resolves a file and line that a tool printed, if the file is one of the project's own.
    pub fn location(&self, dir: &Path, path: &str, line: &str) -> Option<Location> {
        let path = self.repo_path(dir, path);
        self.env.tree.files.binary_search(&path).ok()?;
        Some(Location { path, line: line.parse().ok()? })
    }

    pub fn suite_timeout(&self) -> Duration {
        self.env.timeout.saturating_mul(TIMEOUTS_FOR_A_SUITE)
    }

    pub fn timed_out(&self) -> String {
        timed_out_after(self.env.timeout)
    }
}

pub fn timed_out_after(limit: Duration) -> String {
    let limit = duration(millis(limit));
    format!("timed out after {limit}; if it needs longer, raise `--timeout` or `timeout` in specdeck.toml")
}
