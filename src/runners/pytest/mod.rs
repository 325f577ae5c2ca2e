//! pytest: one process for the whole request, with a plugin that runs only the selected tests.

mod bytecode;
mod command;
mod environment;
mod imports;
mod layout;
pub(super) mod mutants;
mod other_tools;

use std::path::PathBuf;
use std::process::Command;

use command::PytestLauncher;
pub use command::PythonLauncher;
pub use environment::poetry_environment;
pub use other_tools::pattern_of;

use super::is_written_for;
use super::mutants::baseline::Prepare;
use super::report::TestReport;
use super::tool::TestTool;
use super::{Query, RunnerRequest, Runners, Selection, ToolError, follow};
use crate::base::RepoPath;
use crate::settings::RunnerKind;
use crate::source::Tree;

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

    fn starts_quickly(&self) -> bool {
        true
    }

    fn mutants(&self) -> Option<Prepare> {
        Some(mutants::prepare)
    }

    /// Python says what is wrong at the end of a trace.
    fn error_in(&self, cause: &str, output: String) -> ToolError {
        ToolError::quoting(cause, &output)
    }

    fn version_command(&self, request: &RunnerRequest) -> Result<Option<Command>, ToolError> {
        let mut command = PythonLauncher::new(request, Some("pytest"))?.plain_command(command::usual)?;
        command.arg("--version");
        Ok(Some(command))
    }

    /// A `manage.py` beneath a project is a site of its own, unless the project's tests start it.
    fn is_set_up_by(&self, project: &Runners, file: &RepoPath) -> bool {
        let is_site = |dir: RepoPath| {
            let is_django = |dir: &RepoPath| self.gives_way_to(project, dir) == Some(RunnerKind::Django);
            is_django(&dir) && !dir.ancestors().skip(1).any(|outer| is_django(&outer))
        };
        layout::marks_a_project(project, file) || file.file_name() == "manage.py" && file.parent().is_some_and(is_site)
    }

    fn gives_way_to(&self, project: &Runners, dir: &RepoPath) -> Option<RunnerKind> {
        other_tools::kind_in(project, dir)
    }

    fn is_installed_in(&self, project: &Runners, dir: &RepoPath) -> bool {
        layout::is_installed_in(project, dir, self.package_name(project.tree, &dir.join("pyproject.toml")).as_deref())
    }

    fn finds_without_a_manifest(&self, file: &RepoPath) -> bool {
        layout::is_named_as_a_test(file)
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

    /// The path has at least a package and a module. It may start at any folder, since any may be on Python's path.
    fn after_module<'a>(&self, file: &RepoPath, name: &'a str) -> Option<&'a str> {
        let path = file.as_str().strip_suffix(".py").filter(|_| name.contains('.'))?.replace('/', ".");
        let tails = path.match_indices('.').map(|(at, _)| &path[at + 1..]);
        let mut modules = [path.as_str()].into_iter().chain(tails).filter(|module| module.contains('.'));
        modules.find_map(|module| match name.strip_prefix(module)? {
            "" => Some(""),
            rest => rest.strip_prefix('.').filter(|rest| !rest.is_empty()),
        })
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
    follow::until_all_have_run(request, &mut report, &|| {
        let folder = command::plugin_folder(request.env, &files.paths)?;
        Ok((tool.command(folder.path(), if files.is_complete { &files.paths } else { &[] })?, folder))
    })?;
    tool.python.imports.check_origins()?;
    report.finish();
    Ok(())
}
