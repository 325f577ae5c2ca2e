//! Makes the command that starts pytest.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::imports::Imports;
use super::{bytecode, environment};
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

pub struct PytestLauncher<'a> {
    request: &'a RunnerRequest<'a>,
    pub imports: Imports<'a>,
    environment: Option<PathBuf>,
}

impl<'a> PytestLauncher<'a> {
    pub fn new(request: &'a RunnerRequest<'a>) -> Result<Self, ToolError> {
        let imports = Imports::new(request)?;
        let environment = environment::of(request)?.map(|original| imports.environment_for(&original)).transpose()?;
        Ok(Self { request, imports, environment })
    }

    /// The command loads the plug-in from `folder`, and collects `files`, or else all that pytest finds.
    /// Start it before the tree changes again.
    pub fn command(&self, folder: &Path, files: &[PathBuf]) -> Result<Command, ToolError> {
        let request = self.request;
        bytecode::remove_outdated(request.env.tree)?;
        let mut command = in_environment(request, self.environment.as_deref())?;
        command
            .args(["-p", "specdeck_pytest", "--continue-on-collection-errors", "--maxfail=0", "--color=no"])
            .args(files);
        // The runner's folder is importable, as under `python -m pytest`.
        put_in_front(&mut command, "PYTHONPATH", [self.imports.folder().into(), folder.into(), request.dir()]);
        let inner = request.inner_runner_dirs().filter(|_| !request.is_by_name());
        let ignored = inner.map(|dir| request.env.tree.root.join(dir)).chain(nested_checkouts(request));
        command.args(ignored.map(|dir| format!("--ignore={}", dir.display())));
        Ok(command)
    }
}

fn in_environment(request: &RunnerRequest, environment: Option<&Path>) -> Result<Command, ToolError> {
    let python = |program: &Path| {
        let mut command = process::command(program);
        command.args(["-m", "pytest"]);
        command
    };
    let mut command = match (environment, environment::in_command(request)) {
        (Some(environment), Some((_, program))) => {
            let mut command = process::command(environment.join("bin").join(program));
            request.enter_dir(command.args(&request.runner.command[1..]));
            command
        }
        _ => request.command(|| match environment {
            Some(environment) => Ok(python(&environment.join("bin/python"))),
            None if environment::is_on_path("pytest") => Ok(process::command("pytest")),
            None => Ok(python(Path::new("python3"))),
        })?,
    };
    if let Some(environment) = environment {
        put_in_front(command.env("VIRTUAL_ENV", environment), "PATH", [environment.join("bin")]);
    }
    Ok(command)
}
