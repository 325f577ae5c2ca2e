//! unittest and Django's runner, which is built on it: the project's own command, with a plug-in that runs only the
//! selected tests.

mod command;

use std::process::Command;

use super::events::EventFolder;
use super::mutants::baseline::Prepare;
use super::origins;
use super::pytest::{Pytest, PythonLauncher};
use super::report::TestReport;
use super::scripts::Step;
use super::tool::TestTool;
use super::{RunnerRequest, Runners, ToolError, follow};
use crate::base::RepoPath;

const PLUGIN: (&str, &str) = ("specdeck_unittest.py", include_str!("plugin/specdeck_unittest.py"));

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unittest {
    Plain,
    Django,
}

impl Unittest {
    fn launcher<'a>(self, request: &'a RunnerRequest<'a>) -> Result<PythonLauncher<'a>, ToolError> {
        PythonLauncher::new(request, (self == Self::Django).then_some("django"))
    }
}

impl TestTool for Unittest {
    fn language(&self) -> Option<&'static str> {
        Pytest.language()
    }

    fn run(&self, request: &RunnerRequest) -> Result<(), ToolError> {
        let (launcher, mut report) = (self.launcher(request)?, TestReport::new(request));
        let steps =
            if request.runner.command.is_empty() { command::steps(*self, request)? } else { vec![Step::default()] };
        let left_out = origins::nested_checkouts(request);
        let left_out: serde_json::Value = left_out.iter().map(|dir| dir.to_string_lossy()).collect();
        for step in &steps {
            follow::until_all_have_run(request, &mut report, &|| {
                let folder = EventFolder::new(request.env, &[PLUGIN])?;
                let mut command = launcher.command(|python| command::with_python(step, python), folder.path())?;
                command.env("SPECDECK_UNITTEST", left_out.to_string());
                Ok((command, folder))
            })?;
        }
        launcher.imports.check_origins()?;
        report.finish();
        Ok(())
    }

    /// pytest runs unittest's tests as they are, so a proof uses it where it is installed.
    fn starts_quickly(&self) -> bool {
        true
    }

    fn mutants(&self) -> Option<Prepare> {
        Some(super::pytest::mutants::prepare_for_unittest)
    }

    fn version_command(&self, request: &RunnerRequest) -> Result<Option<Command>, ToolError> {
        let words: &[_] =
            if *self == Self::Django { &["python", "-m", "django", "--version"] } else { &["python", "-V"] };
        let python = self.launcher(request)?.interpreter();
        Ok(request.runner.command.is_empty().then(|| command::with_python(&Step::of(words), python.as_deref())))
    }

    fn error_in(&self, cause: &str, output: String) -> ToolError {
        Pytest.error_in(cause, output)
    }

    fn is_installed_in(&self, project: &Runners, dir: &RepoPath) -> bool {
        Pytest.is_installed_in(project, dir)
    }

    fn install_advice(&self) -> Option<&'static str> {
        Some("install the project's packages in its environment, and activate that")
    }

    fn separators(&self) -> &'static [&'static str] {
        Pytest.separators()
    }

    fn selects_by_folder(&self) -> bool {
        true
    }

    fn unit_of<'a>(&self, file: &'a RepoPath) -> Option<&'a str> {
        Pytest.unit_of(file)
    }

    fn after_module<'a>(&self, file: &RepoPath, name: &'a str) -> Option<&'a str> {
        Pytest.after_module(file, name)
    }
}
