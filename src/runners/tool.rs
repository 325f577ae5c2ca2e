//! All that specdeck knows of each test tool, behind one trait.

use std::borrow::Cow;
use std::path::Path;
use std::process::Command;

use super::mutants::baseline::Prepare;
use super::{Query, RunnerRequest, Runners, ToolError, excerpt};
use crate::base::stack_trace;
use crate::base::{RepoPath, process};
use crate::settings::RunnerKind;
use crate::source::Tree;

/// A tool needs only the methods without a body. The others are for what it does in a way of its own.
#[expect(unused_variables, reason = "the defaults name their parameters for the reader")]
pub trait TestTool: Sync {
    /// The name of the language of its tests, as `source::lang` has it. A tool without one is told apart only by its report.
    fn language(&self) -> Option<&'static str>;

    /// Runs the tests that the request selects, and sends their results. An error applies to every test without a result.
    fn run(&self, request: &RunnerRequest) -> Result<(), ToolError>;

    /// How it runs mutants, if it can.
    fn mutants(&self) -> Option<Prepare> {
        None
    }

    /// Whether it needs no build for mutants, so that a proof can start it for a few test files before all.
    fn starts_quickly(&self) -> bool {
        false
    }

    /// The command that makes the tool say its version, found as a run would find it. A project's own script has none.
    fn version_command(&self, request: &RunnerRequest) -> Result<Option<Command>, ToolError> {
        let program = request.runner.command.first().map_or(request.runner.kind.word(), String::as_str);
        let mut command = process::command(program);
        command.arg(if program == "go" { "version" } else { "--version" });
        Ok((program == request.runner.kind.word()).then_some(command))
    }

    /// Words the error of a test file that does not load. `output` is all that the tool said of it.
    fn error_in(&self, cause: &str, output: String) -> ToolError {
        ToolError { cause: format!("{cause}: {}", excerpt(&stack_trace::folded(&output))), output }
    }

    // Finding it in a project

    /// Whether the file shows that the tool runs in the file's folder. A folder without tests then still gets no runner.
    fn is_set_up_by(&self, project: &Runners, file: &RepoPath) -> bool {
        false
    }

    /// Another tool of the language, if that one runs the tests of a folder in which this one was detected.
    fn gives_way_to(&self, project: &Runners, dir: &RepoPath) -> Option<RunnerKind> {
        None
    }

    /// Whether the example in this folder is installed, or is meant to be with the rest of the project.
    fn is_installed_in(&self, project: &Runners, dir: &RepoPath) -> bool {
        true
    }

    /// Whether the file is a test that the tool finds even in a project without a manifest.
    fn finds_without_a_manifest(&self, file: &RepoPath) -> bool {
        false
    }

    /// The name of the package that the file declares, if it is one of the tool's manifests.
    fn package_name(&self, tree: Tree, file: &RepoPath) -> Option<String> {
        None
    }

    /// The file that makes a folder a package, if the tool builds and selects by package. Such a package's tests may
    /// stand in any of its files.
    fn package_manifest(&self) -> Option<&'static str> {
        None
    }

    /// Whether a detected runner in this folder is part of the suite, although it lies inside another of its kind.
    fn counts_when_nested(&self, tree: Tree, dir: &RepoPath) -> bool {
        true
    }

    /// What `doctor` says if the tool is missing, unless that is just to install it.
    fn install_advice(&self) -> Option<&'static str> {
        None
    }

    fn download(&self, dir: &Path) -> Option<Download> {
        None
    }

    // Naming its tests

    /// What a selector may put between the parts of a name. The tool itself uses the first.
    fn separators(&self) -> &'static [&'static str];

    /// The marks at which a test's parameters begin, as in `test_each[1]`.
    fn parameter_marks(&self) -> &'static [char] {
        &[]
    }

    /// Whether the tool could have a test that this selector names.
    fn may_have(&self, query: &Query, is_in_its_language: bool) -> bool {
        is_in_its_language && !query.is_a_title()
    }

    /// A selector's name as the tool would write it.
    fn respelled<'a>(&self, name: &'a str) -> Cow<'a, str> {
        name.into()
    }

    /// Whether a name is a function and then its subtests. A selector then starts at the function.
    fn has_subtests(&self) -> bool {
        false
    }

    /// Whether a selector may be a folder, as in `tests/api`.
    fn selects_by_folder(&self) -> bool {
        false
    }

    /// The package or module of a test file, which a selector may put in front of a name.
    fn unit_of<'a>(&self, file: &'a RepoPath) -> Option<&'a str> {
        None
    }

    /// The rest of a name that starts with the dotted path of the file's module, as `shop.tests.CartTest` does.
    fn after_module<'a>(&self, file: &RepoPath, name: &'a str) -> Option<&'a str> {
        None
    }

    /// The parts that a file's path adds to the front of its tests' names.
    fn modules_of(&self, file: &RepoPath) -> Vec<String> {
        Vec::new()
    }

    /// Whether the tool may report a test that is expected to fail as passed, so that only its source can tell.
    fn hides_expected_failures(&self) -> bool {
        false
    }
}

/// How to get the dependencies of confined code.
pub struct Download {
    /// This runs in the sandbox, and succeeds if nothing is missing.
    pub check: Command,
    /// This runs outside it, so it must run none of the project's code and obey none of its settings.
    pub fetch: Command,
}
