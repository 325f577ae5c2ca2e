//! Runs the steps of a `test` script that start mocha or `node --test`, and the builds that come before them.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::packages::Packages;
use crate::base::RepoPath;
use crate::base::process::Job;
use crate::runners::scripts::{Step, npm, program_name};
use crate::runners::{RunnerRequest, ToolError, origins, printed, set_up};
use crate::source::Tree;

pub const EVENTS: (&str, &str) = ("events.cjs", include_str!("plugin/events.cjs"));
const COMPILERS: [&str; 9] = ["tsc", "babel", "swc", "rollup", "esbuild", "tsup", "tshy", "webpack", "coffee"];
const BUILD_SCRIPTS: [&str; 5] = ["build", "compile", "bundle", "transpile", "generate"];
/// A few tests need not cover the whole project, so these are left out.
const COVERAGE_TOOLS: [&str; 3] = ["c8", "nyc", "istanbul"];

/// What `npm test` starts, for the `package.json` at this path.
pub fn of_test_script(tree: Tree, file: &RepoPath) -> Vec<Step> {
    let text = tree.text(file).unwrap_or_default();
    let manifest: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    let mut steps = npm::steps(&manifest, "test");
    for step in steps.iter_mut().filter(|step| COVERAGE_TOOLS.contains(&step.program())) {
        let starts_tests = |word: &String| ["node", "tsx", "mocha", "_mocha"].contains(&program_name(word));
        if let Some(at) = step.words.iter().position(starts_tests) {
            step.words.drain(..at);
        }
    }
    steps
}

fn program_folders(dir: &Path) -> Vec<PathBuf> {
    dir.ancestors().map(|dir| dir.join("node_modules/.bin")).filter(|folder| folder.is_dir()).collect()
}

/// The program of one of the project's packages.
pub fn installed_program(request: &RunnerRequest, name: &str) -> Result<PathBuf, ToolError> {
    let found = program_folders(&request.dir()).into_iter().map(|folder| folder.join(name)).find(|it| it.is_file());
    found.ok_or_else(|| {
        set_up::fault(&format!("{name} is not in the project's node_modules; install the project's packages"))
    })
}

pub struct StepLauncher<'a> {
    request: &'a RunnerRequest<'a>,
    pub packages: Packages<'a>,
    /// The runner's `command`, or else the steps of the script that start the tool.
    pub steps: Vec<Step>,
}

impl<'a> StepLauncher<'a> {
    /// Runs the script's builds, without which the tests would load an old one. `usual` is for a project without a script.
    pub fn prepare(
        request: &'a RunnerRequest<'a>,
        starts_tool: fn(&Step) -> bool,
        usual: &[&str],
    ) -> Result<Self, ToolError> {
        let configured: Vec<_> = request.runner.command.iter().map(String::as_str).collect();
        let mut launcher = Self { request, packages: Packages::new(request)?, steps: Vec::new() };
        let script = of_test_script(request.env.tree, &request.runner.dir.join("package.json"));
        let Some(last) = script.iter().rposition(starts_tool).filter(|_| configured.is_empty()) else {
            launcher.steps.push(Step::of(if configured.is_empty() { usual } else { &configured }));
            return Ok(launcher);
        };
        for step in &script[..=last] {
            if starts_tool(step) {
                launcher.steps.push(step.clone());
            } else if is_build(step) {
                launcher.build(step)?;
            }
        }
        Ok(launcher)
    }

    fn build(&self, step: &Step) -> Result<(), ToolError> {
        let shown = step.words.join(" ");
        self.request.announce(&format!("running {shown}"));
        let job = Job { limit: Some(self.request.suite_timeout()), ..Job::new(self.in_project(step)) };
        let finished = self.request.start(job, &mut ())?;
        if finished.succeeded() {
            return Ok(());
        }
        let error = ToolError::quoting(&format!("`{shown}` of the `test` script failed"), &printed(&finished));
        Err(set_up::explained(self.request.env.tree, error))
    }

    fn in_project(&self, step: &Step) -> Command {
        let mut command = step.command();
        self.request.enter_dir(&mut command);
        origins::put_in_front(&mut command, "PATH", program_folders(&self.request.dir()));
        command
    }

    /// `preload` is a script for each Node process to load first.
    pub fn command(&self, step: &Step, preload: Option<&Path>) -> Command {
        let mut options = self.packages.node_options(None).unwrap_or_default();
        if let Some(file) = preload {
            options.push(format!("--require={} ", serde_json::json!(file.to_string_lossy())));
        }
        // This comes last, since the script may set the variable too.
        let mut step = step.clone();
        step.prelude.push(r#"export NODE_OPTIONS="$SPECDECK_NODE_OPTIONS$NODE_OPTIONS""#.into());
        let mut command = self.in_project(&step);
        command.env("SPECDECK_NODE_OPTIONS", options);
        command
    }
}

fn is_build(step: &Step) -> bool {
    let is_build_script = |name: &String| name.split([':', '-', '_']).any(|word| BUILD_SCRIPTS.contains(&word));
    let compiles = COMPILERS.contains(&step.program()) || step.words.get(1).is_some_and(|word| word == "build");
    // Another test tool may stand in a script such as `test:build`.
    let is_in_build = step.callers.iter().any(|name| is_build_script(name) && !name.starts_with("test"));
    (compiles || is_in_build) && !step.has("--noEmit")
}
