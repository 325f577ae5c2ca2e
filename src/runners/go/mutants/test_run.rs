//! Runs chosen tests of one test binary, and reads what it prints.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::build::TestBinary;
use crate::base::process::{self, Ending, Job, MemoryLimit, Stream, Watcher};
use crate::base::text::regex;
use crate::runners::events::{EventFolder, WORKER_VARIABLE};
use crate::runners::mutants::mutant::MutantId;
use crate::runners::mutants::reach::reached;
use crate::runners::{RunnerRequest, ToolError, printed};
use crate::verdict::Verdict;

/// A test's own output may have left the line unfinished.
static PROGRESS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?:=== (RUN|CONT) +([^\s/]+)|--- (PASS|FAIL|SKIP): ([^\s/]+) \()"));
static LISTED: LazyLock<Regex> = LazyLock::new(|| regex(r"^(?:Test|Example|Fuzz)\w*$"));

pub struct Launcher<'a> {
    pub request: &'a RunnerRequest<'a>,
    pub memory: MemoryLimit,
}

pub struct TestRun {
    pub ending: Ending,
    pub took: Duration,
    pub reached: BTreeSet<MutantId>,
    pub printed: String,
    pub output: Output,
}

#[derive(Default)]
pub struct Output {
    pub listed: Vec<String>,
    /// Of test functions, not of their subtests.
    pub verdicts: BTreeMap<String, Verdict>,
    pub last_running: Option<String>,
}

impl Watcher for Output {
    fn line(&mut self, stream: Stream, line: &str) {
        if stream == Stream::Out && LISTED.is_match(line) {
            self.listed.push(line.into());
        }
        let Some(found) = PROGRESS.captures(line).filter(|_| stream == Stream::Out) else { return };
        let (_, [word, name]) = found.extract();
        match word {
            "PASS" => _ = self.verdicts.insert(name.into(), Verdict::Pass),
            "FAIL" => _ = self.verdicts.insert(name.into(), Verdict::Fail),
            "SKIP" => _ = self.verdicts.insert(name.into(), Verdict::Skip),
            _ => self.last_running = Some(name.into()),
        }
    }
}

impl Launcher<'_> {
    /// Lists the tests that the runner's own `-run` lets in. The binary sets itself up as for any run.
    pub fn list(&self, binary: &TestBinary) -> Result<TestRun, ToolError> {
        let own = binary.arguments.iter().rev().find_map(|word| word.to_str()?.strip_prefix("-test.run="));
        let pattern = own.and_then(|pattern| pattern.split('/').next()).filter(|it| !it.is_empty()).unwrap_or(".");
        self.start(binary, &[format!("-test.list={pattern}")], None, self.request.suite_timeout())
    }

    /// With a mutant on, it stops at the first failure.
    pub fn run(
        &self,
        binary: &TestBinary,
        names: &[&str],
        mutant: Option<MutantId>,
        limit: Duration,
    ) -> Result<TestRun, ToolError> {
        let flags = [format!("-test.run=^({})$", names.join("|")), format!("-test.failfast={}", mutant.is_some())];
        self.start(binary, &flags, mutant, limit)
    }

    fn start(
        &self,
        binary: &TestBinary,
        flags: &[String],
        mutant: Option<MutantId>,
        limit: Duration,
    ) -> Result<TestRun, ToolError> {
        let mut folder = EventFolder::new(self.request.env, &[])?;
        let mut command = process::command(&binary.program);
        command.args(&binary.arguments).args(["-test.v=true", "-test.timeout=0"]).args(flags).current_dir(&binary.dir);
        command.env_clear().envs(binary.environment.iter().cloned());
        command.env(WORKER_VARIABLE, folder.path()).env("SPECDECK_MUTANT", mutant.unwrap_or(0).to_string());
        let job = Job { limit: Some(limit), memory: Some(self.memory.clone()), ..Job::new(command) };
        let mut output = Output::default();
        let finished = self.request.start(job, &mut output)?;
        let printed = if finished.ending == Ending::TimedOut { self.request.timed_out() } else { printed(&finished) };
        Ok(TestRun { ending: finished.ending, took: finished.took, reached: reached(&mut folder)?, printed, output })
    }
}
