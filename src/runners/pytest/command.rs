//! Makes the commands that start Python in the project's environment, and pytest in it.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::imports::Imports;
use super::{bytecode, environment, layout};
use crate::base::process;
use crate::runners::events::EventFolder;
use crate::runners::origins::{nested_checkouts, put_in_front};
use crate::runners::{RunnerRequest, TestEnv, ToolError};

pub const SWITCH_FILE: &str = "specdeck_switch.py";
const PLUGIN: [(&str, &str); 3] = [
    ("specdeck_pytest.py", include_str!("plugin/specdeck_pytest.py")),
    ("specdeck_worker.py", include_str!("plugin/specdeck_worker.py")),
    (SWITCH_FILE, include_str!("plugin/specdeck_switch.py")),
];

/// The plug-in collects `files` even if they are outside `testpaths`.
pub fn plugin_folder(env: &TestEnv, files: &[PathBuf]) -> Result<EventFolder, ToolError> {
    let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
    let orders = serde_json::json!({ "files": files }).to_string();
    EventFolder::new(env, &[&PLUGIN[..], &[("orders.json", &orders)]].concat())
}

pub struct PythonLauncher<'a> {
    request: &'a RunnerRequest<'a>,
    pub imports: Imports<'a>,
    environment: Option<PathBuf>,
}

impl<'a> PythonLauncher<'a> {
    /// It prefers an environment that has `package`.
    pub fn new(request: &'a RunnerRequest<'a>, package: Option<&str>) -> Result<Self, ToolError> {
        let imports = Imports::new(request)?;
        let environment = environment::of(request, package)?.map(|it| imports.environment_for(&it)).transpose()?;
        Ok(Self { request, imports, environment })
    }

    /// The environment's interpreter, if there is an environment.
    pub fn interpreter(&self) -> Option<PathBuf> {
        self.environment.as_ref().map(|environment| environment.join("bin/python"))
    }

    /// The runner's `command`, or else what `usual` makes of the interpreter.
    pub fn plain_command(&self, usual: impl FnOnce(Option<&Path>) -> Command) -> Result<Command, ToolError> {
        let request = self.request;
        let mut command = match (&self.environment, environment::in_command(request)) {
            (Some(environment), Some((_, program))) => {
                let mut command = process::command(environment.join("bin").join(program));
                request.enter_dir(command.args(&request.runner.command[1..]));
                command
            }
            _ => request.command(|| Ok(usual(self.interpreter().as_deref())))?,
        };
        if let Some(environment) = &self.environment {
            put_in_front(command.env("VIRTUAL_ENV", environment), "PATH", [environment.join("bin")]);
        }
        Ok(command)
    }

    /// The same with the check of imports, and with the plug-in in `folder` on the path.
    /// Start it before the tree changes again.
    pub fn command(&self, usual: impl FnOnce(Option<&Path>) -> Command, folder: &Path) -> Result<Command, ToolError> {
        bytecode::remove_outdated(self.request.env.tree)?;
        let mut command = self.plain_command(usual)?;
        // The runner's folder is importable, as under `python -m pytest`.
        put_in_front(&mut command, "PYTHONPATH", [self.imports.folder().into(), folder.into(), self.request.dir()]);
        Ok(command)
    }
}

pub struct PytestLauncher<'a> {
    pub python: PythonLauncher<'a>,
}

impl<'a> PytestLauncher<'a> {
    pub fn new(request: &'a RunnerRequest<'a>) -> Result<Self, ToolError> {
        Ok(Self { python: PythonLauncher::new(request, Some("pytest"))? })
    }

    /// The command loads the plug-in from `folder`, and collects `files`, or else all that pytest finds.
    pub fn command(&self, folder: &Path, files: &[PathBuf]) -> Result<Command, ToolError> {
        let request = self.python.request;
        let mut command = self.python.command(usual, folder)?;
        command
            .args(["-p", "specdeck_pytest", "--continue-on-collection-errors", "--maxfail=0", "--color=no"])
            .args(files);
        if files.is_empty() && request.runner.command.is_empty() {
            let tests = layout::folder_with_settings(request.all_runners, &request.runner.dir);
            command.args(tests.map(|dir| request.env.tree.root.join(dir)));
        }
        let inner = request.inner_runner_dirs().filter(|_| !request.is_by_name());
        let ignored = inner.map(|dir| request.env.tree.root.join(dir)).chain(nested_checkouts(request));
        command.args(ignored.map(|dir| format!("--ignore={}", dir.display())));
        Ok(command)
    }
}

pub fn usual(python: Option<&Path>) -> Command {
    if python.is_none() && environment::is_on_path("pytest") {
        return process::command("pytest");
    }
    let mut command = process::command(python.unwrap_or(Path::new("python3")));
    command.args(["-m", "pytest"]);
    command
}
