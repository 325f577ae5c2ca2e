//! The test tools, each in a folder of its own and behind [`TestTool`]. A runner is a tool in one folder of a project.

mod cargo;
mod discovery;
mod events;
mod fetch;
mod follow;
mod go;
mod hangs;
mod junit;
mod missing;
mod mocha;
pub mod mutants;
mod node;
mod node_test;
mod origins;
mod pytest;
mod query;
mod query_index;
mod report;
mod request;
pub mod scripts;
pub mod set_up;
mod source_index;
mod templates;
#[cfg(test)]
mod tests;
mod tool;
mod tool_error;
mod unittest;

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

pub use cargo::{RECORDER_ARGUMENT, record_environment, use_rustc_wrapper};
pub use discovery::{Package, RunnerConfig, Runners, is_an_example};
pub use fetch::fetch_dependencies;
pub use origins::put_in_front;
pub use pytest::poetry_environment;
pub use query::{PackageNames, PackageScope, Query, TestName, path_contains};
pub use request::{ErrorScope, RunnerEvent, RunnerRequest, Selection, SelectorResult};
pub use source_index::{SourceTest, TestSourceIndex};
use strum::IntoEnumIterator;
use tool::TestTool;
pub use tool_error::ToolError;
use tool_error::excerpt;

use crate::base::process::{Cancel, Finished, Sandbox};
use crate::base::{RepoPath, TempFolder};
use crate::scratch::Checkout;
use crate::settings::{RunnerKind, Settings};
use crate::source::{Tree, lang};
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

pub fn tool_of(kind: RunnerKind) -> &'static dyn TestTool {
    match kind {
        RunnerKind::Cargo => &cargo::Cargo,
        RunnerKind::Pytest => &pytest::Pytest,
        RunnerKind::Vitest => &node::Node::Vitest,
        RunnerKind::Jest => &node::Node::Jest,
        RunnerKind::Go => &go::Go,
        RunnerKind::Junit => &junit::Junit,
        RunnerKind::Mocha => &mocha::Mocha,
        RunnerKind::Node => &node_test::NodeTest,
        RunnerKind::Unittest => &unittest::Unittest::Plain,
        RunnerKind::Django => &unittest::Unittest::Django,
    }
}

/// The first kind of runner that reads such a file.
fn kind_for(file: &RepoPath) -> Option<RunnerKind> {
    let language = lang::of(file)?.name();
    RunnerKind::iter().find(|kind| tool_of(*kind).language() == Some(language))
}

pub fn is_written_for(kind: RunnerKind, file: &RepoPath) -> bool {
    lang::of(file).is_some_and(|language| tool_of(kind).language() == Some(language.name()))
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
