//! Asks a test program for the names of its tests, once for each build of it.

use std::fs;

use serde::{Deserialize, Serialize};

use super::build::{Harness, TestProgram};
use super::freshness::FileVersion;
use crate::base::parallel_map;
use crate::base::process::{Job, Stream, Watcher};
use crate::runners::{RunnerRequest, ToolError, printed};

pub struct ListedProgram {
    pub program: TestProgram,
    /// A program with a harness of its own is not asked, because it may take `--list` as an order to run everything.
    pub names: Option<Result<Vec<String>, ToolError>>,
}

/// This is saved beside the program.
#[derive(Serialize, Deserialize)]
struct SavedNames {
    build: FileVersion,
    names: Vec<String>,
}

pub fn list(request: &RunnerRequest, programs: Vec<TestProgram>) -> Vec<ListedProgram> {
    let names_of =
        |program: &TestProgram| (program.harness == Harness::Libtest).then(|| saved_or_asked(request, program));
    let names = parallel_map(&programs, request.env.jobs, names_of);
    programs.into_iter().zip(names).map(|(program, names)| ListedProgram { program, names }).collect()
}

fn saved_or_asked(request: &RunnerRequest, program: &TestProgram) -> Result<Vec<String>, ToolError> {
    // Libtest's tests are fixed when it is built, but a wrapper may answer differently each time.
    let Some(build) = program.version.filter(|_| program.wrapper.is_none()) else { return ask(request, program) };
    let file = program.executable.with_added_extension("specdeck-tests");
    let saved = fs::read_to_string(&file).ok().and_then(|json| serde_json::from_str::<SavedNames>(&json).ok());
    if let Some(saved) = saved.filter(|saved| saved.build == build) {
        return Ok(saved.names);
    }
    let saved = SavedNames { build, names: ask(request, program)? };
    // If this fails, the next run asks again.
    serde_json::to_vec(&saved).ok().and_then(|bytes| request.env.write(&file, bytes).ok());
    Ok(saved.names)
}

pub fn ask(request: &RunnerRequest, program: &TestProgram) -> Result<Vec<String>, ToolError> {
    let mut command = program.command();
    command.args(["--list", "--format", "terse"]);
    let mut names = Names(Vec::new());
    let finished = request.start(Job { limit: Some(request.env.timeout), ..Job::new(command) }, &mut names)?;
    if !finished.succeeded() {
        return Err(ToolError::quoting(&format!("cannot list the tests of {}", program.source), &printed(&finished)));
    }
    Ok(names.0)
}

struct Names(Vec<String>);

impl Watcher for Names {
    fn line(&mut self, stream: Stream, line: &str) {
        let name = line.strip_suffix(": test").or_else(|| line.strip_suffix(": benchmark"));
        self.0.extend(name.filter(|_| stream == Stream::Out).map(str::to_owned));
    }
}
