//! Makes the command that starts vitest or jest.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::packages::Packages;
use super::script::TestScript;
use crate::base::{RepoPath, process};
use crate::runners::{RunnerRequest, ToolError, origins};
use crate::settings::RunnerKind;

pub const PLUGIN: [(&str, &str); 13] = [
    ("events.cjs", include_str!("plugin/events.cjs")),
    ("switch.cjs", include_str!("plugin/switch.cjs")),
    ("orders.cjs", include_str!("plugin/orders.cjs")),
    ("vitest.mjs", include_str!("plugin/vitest.mjs")),
    ("vitest-tasks.cjs", include_str!("plugin/vitest-tasks.cjs")),
    ("vitest-orders.mjs", include_str!("plugin/vitest-orders.mjs")),
    ("vitest-runner.mjs", include_str!("plugin/vitest-runner.mjs")),
    ("jest.cjs", include_str!("plugin/jest.cjs")),
    ("jest-results.cjs", include_str!("plugin/jest-results.cjs")),
    ("jest-orders.cjs", include_str!("plugin/jest-orders.cjs")),
    ("jest-filter.cjs", include_str!("plugin/jest-filter.cjs")),
    ("jest-as-is.cjs", include_str!("plugin/jest-as-is.cjs")),
    ("jest-sandbox.cjs", include_str!("plugin/jest-sandbox.cjs")),
];

/// The tools refuse a second flag of this kind.
const WORKER_FLAGS: [&str; 6] =
    ["-i", "--runInBand", "-w", "--maxWorkers", "--fileParallelism", "--no-file-parallelism"];

pub struct NodeLauncher<'a> {
    pub request: &'a RunnerRequest<'a>,
    pub packages: Packages<'a>,
    script: TestScript,
}

impl<'a> NodeLauncher<'a> {
    pub fn new(request: &'a RunnerRequest<'a>) -> Result<Self, ToolError> {
        let RunnerRequest { env, runner, .. } = request;
        let manifest = env.tree.text(&runner.dir.join("package.json")).filter(|_| runner.command.is_empty());
        let script =
            manifest.and_then(|text| TestScript::parse(&text, runner.kind.word(), &|name| std::env::var(name).ok()));
        Ok(Self { request, packages: Packages::new(request)?, script: script.unwrap_or_default() })
    }

    /// `reporters` is the folder with our reporters. The command loads `files`, or else all that the tool finds.
    pub fn command(
        &self,
        reporters: &Path,
        files: Option<&BTreeSet<RepoPath>>,
        pattern: &str,
    ) -> Result<Command, ToolError> {
        let request = self.request;
        let reporter = |name: &str| reporters.join(name).display().to_string();
        let mut command = request.command(|| self.usual_command())?;
        command.envs(&self.script.variables);
        let options = self.packages.node_options(origins::variable(&command, "NODE_OPTIONS"));
        command.envs(options.map(|options| ("NODE_OPTIONS", options)));
        // Packages' programs are on the PATH of a script too.
        origins::put_in_front(&mut command, "PATH", self.program_folders());
        if request.runner.kind == RunnerKind::Vitest {
            command.args(["--run", "--coverage.enabled=false", &format!("--reporter={}", reporter("vitest.mjs"))]);
        } else {
            // `--ci` keeps it from writing the snapshot that it then compares with.
            command.args([
                "--ci",
                "--updateSnapshot=false",
                "--watchAll=false",
                "--coverage=false",
                &format!("--reporters={}", reporter("jest.cjs")),
            ]);
        }
        if !pattern.is_empty() {
            command.arg(format!("--testNamePattern=^{pattern}"));
        }
        command.args(["--bail=0", "--passWithNoTests"]);
        // jest has no flag that adds to the project's own exclusions. The report drops those files' results.
        if request.runner.kind == RunnerKind::Vitest && !request.is_by_name() {
            let inner =
                request.inner_runner_dirs().filter_map(|dir| dir.as_ref().strip_prefix(&request.runner.dir).ok());
            command.args(inner.map(|dir| format!("--exclude={}/**", dir.display())));
        }
        let nested = origins::nested_checkouts(request);
        if request.runner.kind == RunnerKind::Vitest {
            let nested = nested.iter().filter_map(|checkout| checkout.strip_prefix(request.dir()).ok());
            command.args(nested.map(|dir| format!("--exclude={}/**", dir.display())));
        } else if !nested.is_empty() {
            let folders: serde_json::Value = nested.iter().map(|checkout| checkout.to_string_lossy()).collect();
            command.arg(format!("--filter={}", reporter("jest-filter.cjs")));
            command.env("SPECDECK_NESTED_CHECKOUTS", folders.to_string());
        }
        let mut own_flags = request.runner.command.iter().chain(&self.script.flags);
        let sets_workers = own_flags.any(|word| WORKER_FLAGS.contains(&word.split('=').next().unwrap_or(word)));
        if request.env.jobs == 1 && !sets_workers {
            let is_vitest = request.runner.kind == RunnerKind::Vitest;
            command.arg(if is_vitest { "--fileParallelism=false" } else { "--maxWorkers=1" });
        }
        if let Some(files) = files {
            // vitest would take a word after a switch for its value.
            command.arg(if request.runner.kind == RunnerKind::Jest {
                "--runTestsByPath"
            } else {
                "--clearScreen=false"
            });
            command.args(files.iter().map(|file| request.env.tree.root.join(file)));
        }
        Ok(command)
    }

    fn program_folders(&self) -> Vec<PathBuf> {
        let dir = self.request.dir();
        dir.ancestors().map(|dir| dir.join("node_modules/.bin")).filter(|folder| folder.is_dir()).collect()
    }

    fn usual_command(&self) -> Result<Command, ToolError> {
        let (name, script) = (self.request.runner.kind.word(), &self.script);
        let tool = self.program_folders().into_iter().map(|folder| folder.join(name)).find(|tool| tool.is_file());
        let tool = tool.ok_or_else(|| {
            ToolError::new(format!("{name} is not in the project's node_modules; install the project's packages"))
        })?;
        let mut words: Vec<PathBuf> = script.wrapper.iter().map(PathBuf::from).collect();
        if script.node_flags.is_empty() {
            words.push(tool);
        } else {
            // With pnpm, the file in `.bin` is a shell script, which node cannot run.
            let entry = if name == "jest" { "../../jest/bin/jest.js" } else { "../../vitest/vitest.mjs" };
            words.push("node".into());
            words.extend(script.node_flags.iter().map(PathBuf::from));
            words.push(RepoPath::relative(&self.request.dir(), &tool.join(entry)).as_ref().into());
        }
        let mut command = process::command(&words[0]);
        command.args(&words[1..]).args(&script.flags);
        Ok(command)
    }
}
