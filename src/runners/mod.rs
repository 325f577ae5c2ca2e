//! The test tools, behind one trait. A runner lists its tests and then runs the chosen ones. It records nothing.

mod cargo;
mod discovery;
mod event_log;
mod fetch;
pub mod go;
mod hangs;
mod junit;
mod missing;
pub mod node;
mod origins;
pub mod pytest;
mod query;
mod query_index;
mod report;
mod reporter_events;
mod request;
mod source_index;
#[cfg(test)]
mod tests;
mod tool_error;

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

pub use cargo::{RECORDER_ARGUMENT, StandaloneTest, record_environment};
pub use discovery::{Package, RunnerConfig, Runners};
pub use event_log::EventLog;
pub use fetch::fetch_dependencies;
pub use query::{PackageNames, PackageScope, Query, TestName, path_contains};
use report::TestReport;
pub use request::{ErrorScope, RunnerEvent, RunnerRequest, Selection, SelectorResult};
pub use source_index::{SourceTest, TestSourceIndex};
pub use tool_error::ToolError;
use tool_error::excerpt;

use crate::base::process::{Cancel, Finished, Sandbox};
use crate::base::{RepoPath, TempFolder};
use crate::scratch::Checkout;
use crate::settings::{RunnerKind, Settings};
use crate::source::Tree;
use crate::verdict::{TestId, Verdict};

/// Where and how tests run.
pub struct TestEnv<'a> {
    pub tree: Tree<'a>,
    /// The root of the working copy, whose Python environment a scratch copy borrows.
    pub home: &'a Path,
    pub settings: &'a Settings,
    pub code_dir: &'a RepoPath,
    /// The time limit for each test.
    pub timeout: Duration,
    pub jobs: usize,
    /// The scratch copy that holds the tree, unless the tree is the working copy.
    pub scratch: Option<&'a Checkout>,
    /// What confines the tests and their builds, unless a person chose to run them.
    pub sandbox: Option<&'a Sandbox>,
    /// How many milliseconds each test took before, by its id. The slowest tests start first.
    pub timings: &'a HashMap<String, u64>,
    pub cancel: &'a Cancel,
}

impl TestEnv<'_> {
    /// A folder through which specdeck and the tests exchange files.
    pub fn temp_folder(&self) -> io::Result<TempFolder> {
        self.sandbox.map_or_else(TempFolder::new, Sandbox::temp_folder)
    }

    /// Writes a file where the tests can write too.
    pub fn write(&self, file: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
        match self.sandbox {
            Some(sandbox) => sandbox.write(file, content.as_ref()),
            None => fs::write(file, content),
        }
    }

    pub fn is_confined(&self) -> bool {
        self.sandbox.is_some_and(Sandbox::confines)
    }
}

trait Runner {
    /// The tests that the first step found. pytest, vitest and jest know a file's tests only once they have loaded
    /// it, so they list files. That way the tool starts only once.
    type Listing;

    /// Finds the tests that the request may select, and runs none of them.
    fn list(request: &RunnerRequest, report: &mut TestReport) -> Result<Self::Listing, ToolError>;

    /// Runs the listed tests that the request selects, and sends their results.
    fn run<'a>(request: &'a RunnerRequest<'a>, listing: Self::Listing, report: TestReport<'a>)
    -> Result<(), ToolError>;
}

/// Lists the runner's tests and runs the selected ones. An error applies to every test that has no result yet.
pub fn run(request: &RunnerRequest) -> Result<(), ToolError> {
    fn list_and_run<R: Runner>(request: &RunnerRequest) -> Result<(), ToolError> {
        let mut report = TestReport::new(request);
        let listing = R::list(request, &mut report)?;
        R::run(request, listing, report)
    }
    match request.runner.kind {
        RunnerKind::Cargo => list_and_run::<cargo::Cargo>(request),
        RunnerKind::Pytest => list_and_run::<pytest::Pytest>(request),
        RunnerKind::Vitest | RunnerKind::Jest => list_and_run::<node::Node>(request),
        RunnerKind::Go => list_and_run::<go::Go>(request),
        RunnerKind::Junit => list_and_run::<junit::Junit>(request),
    }
}

fn printed(finished: &Finished) -> String {
    [finished.stdout.trim(), finished.stderr.trim()].join("\n").trim().to_owned()
}

fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

/// The line that scripts look for in a test's output.
fn summary_line(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "1 passed; 0 failed",
        Verdict::Fail => "0 passed; 1 failed",
        _ => "0 passed; 0 failed",
    }
}
