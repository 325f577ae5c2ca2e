//! pytest: one process for the whole request, with a plugin that runs only the selected tests.

mod bytecode;
mod command;
mod environment;
mod imports;
mod mutants;

use std::path::PathBuf;

use command::PytestLauncher;
pub use environment::poetry_environment;

use super::is_written_for;
use super::mutants::baseline::Prepare;
use super::report::TestReport;
use super::tool::TestTool;
use super::{Query, RunnerRequest, Runners, Selection, ToolError, follow};
use crate::base::RepoPath;
use crate::source::{Tree, is_test_file};

const MANIFESTS: [&str; 8] = [
    "pyproject.toml",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "setup.cfg",
    "setup.py",
    "tox.ini",
    "requirements.txt",
];

pub struct Pytest;

/// The files that pytest collects even if they are outside `testpaths`.
struct Files {
    paths: Vec<PathBuf>,
    /// No other file holds a selected test.
    is_complete: bool,
}

impl TestTool for Pytest {
    fn language(&self) -> Option<&'static str> {
        Some("Python")
    }

    fn run(&self, request: &RunnerRequest) -> Result<(), ToolError> {
        run_listed(request, list(request)?, TestReport::new(request))
    }

    fn mutants(&self) -> Option<Prepare> {
        Some(mutants::prepare)
    }

    /// Python says what is wrong at the end of a trace.
    fn error_in(&self, cause: &str, output: String) -> ToolError {
        ToolError::quoting(cause, &output)
    }

    fn is_set_up_by(&self, _: &Runners, file: &RepoPath) -> bool {
        let is_for_tests = || is_test_file(&file.parent().unwrap_or_default().join("x.py"));
        MANIFESTS.contains(&file.file_name()) && !(file.file_name() == "requirements.txt" && is_for_tests())
    }

    fn finds_without_a_manifest(&self, file: &RepoPath) -> bool {
        let name = file.file_name();
        name.starts_with("test_") && name.ends_with(".py") || name.ends_with("_test.py")
    }

    fn package_name(&self, tree: Tree, file: &RepoPath) -> Option<String> {
        let table: toml::Table =
            tree.text(Some(file).filter(|it| it.file_name() == "pyproject.toml")?)?.parse().ok()?;
        let project = table.get("project").or_else(|| table.get("tool")?.get("poetry"))?;
        Some(project.get("name")?.as_str()?.to_owned())
    }

    fn install_advice(&self) -> Option<&'static str> {
        Some("install pytest in the project's environment, and activate that")
    }

    fn separators(&self) -> &'static [&'static str] {
        &["::", "."]
    }

    fn parameter_marks(&self) -> &'static [char] {
        &['[']
    }

    fn selects_by_folder(&self) -> bool {
        true
    }

    fn unit_of<'a>(&self, file: &'a RepoPath) -> Option<&'a str> {
        file.file_name().strip_suffix(".py")
    }
}

fn list(request: &RunnerRequest) -> Result<Files, ToolError> {
    let RunnerRequest { env, runner, .. } = request;
    let (files, is_complete) = match request.selection {
        Selection::Named(queries) => {
            let with_file: Vec<_> = queries.iter().filter(|query| query.file().is_some()).collect();
            let files = env.tree.files.iter().filter(|file| {
                file.is_within(&runner.dir)
                    && is_written_for(runner.kind, file)
                    && with_file.iter().any(|query| query.may_be_in(file))
            });
            let names_its_file = |query: &&Query| query.file().is_some() || query.is_placeholder;
            (files.cloned().collect(), queries.iter().all(names_its_file))
        }
        Selection::All => (vec![], false),
        // pytest refuses a file that no plugin of the project collects.
        Selection::Only(ids) => {
            let (modules, others): (Vec<_>, Vec<_>) =
                request.files_of(ids).into_iter().partition(|file| is_written_for(runner.kind, file));
            (modules, others.is_empty())
        }
    };
    let paths: Vec<_> = files.iter().map(|file| env.tree.root.join(file)).collect();
    Ok(Files { is_complete: is_complete && !paths.is_empty(), paths })
}

fn run_listed<'a>(request: &'a RunnerRequest<'a>, files: Files, mut report: TestReport<'a>) -> Result<(), ToolError> {
    let tool = PytestLauncher::new(request)?;
    loop {
        let mut folder = command::plugin_folder(request.env, &files.paths)?;
        let command = tool.command(folder.path(), if files.is_complete { &files.paths } else { &[] })?;
        let run = follow::follow(request, command, &mut folder, &mut report, &|_| true)?;
        let running: Vec<_> = run.activity.open().flat_map(|(_, group)| &group.running).collect();
        let was_in_a_test = running.iter().any(|test| report.result(test).is_none());
        for test in running {
            report.record(test.clone(), run.result_of_unfinished_test(request));
        }
        if !was_in_a_test && !run.is_complete {
            report.mark_broken(request.runner.dir.clone(), run.error(request));
        }
        if !was_in_a_test || report.pending().is_empty() {
            tool.imports.check_origins()?;
            report.finish();
            return Ok(());
        }
    }
}
