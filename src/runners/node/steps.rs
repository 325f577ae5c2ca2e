//! Goes through the steps of a `test` script: the builds, each start of the test tool, and the other commands.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::manifest::is_build;
use super::packages::Packages;
use crate::base::process::{Ending, Finished, Job};
use crate::runners::report::{ReportedResult, TestKey, TestReport};
use crate::runners::request::timed_out_after;
use crate::runners::scripts::Step;
use crate::runners::{RunnerRequest, ToolError, origins, printed, set_up};
use crate::verdict::Verdict;

pub const EVENTS: (&str, &str) = ("events.cjs", include_str!("plugin/events.cjs"));
/// These run the scripts of other packages, which have runners of their own.
const WORKSPACE_TOOLS: [&str; 8] = ["npm", "pnpm", "yarn", "bun", "turbo", "nx", "lerna", "wireit"];
/// A command with one of these would change the code that is judged, or never end.
const UNSAFE_FLAGS: [&str; 6] = ["--fix", "--write", "-w", "--watch", "--apply", "-u"];

/// Runs the tests of one step that starts the tool.
type RunTool<'a, 'r> = &'r dyn Fn(&Step, &mut TestReport<'a>) -> Result<(), ToolError>;

pub fn program_folders(dir: &Path) -> Vec<PathBuf> {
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
    pub packages: Arc<Packages<'a>>,
}

impl<'a> StepLauncher<'a> {
    pub fn new(request: &'a RunnerRequest<'a>) -> Result<Self, ToolError> {
        Ok(Self { request, packages: Arc::new(Packages::new(request)?) })
    }

    /// Without its builds, the tests would load an old one. The suite also has the script's other commands, each as a test.
    /// `usual` starts the tool in a project whose script does not.
    pub fn run_script(
        &self,
        starts_tool: &dyn Fn(&Step) -> bool,
        usual: &[&str],
        report: &mut TestReport<'a>,
        run_tool: RunTool<'a, '_>,
    ) -> Result<(), ToolError> {
        let configured: Vec<_> = self.request.runner.command.iter().map(String::as_str).collect();
        let manifest = self.request.runner.dir.join("package.json");
        let script = super::manifest::test_steps(self.request.env.tree, &manifest);
        let Some(last) = script.iter().rposition(starts_tool).filter(|_| configured.is_empty()) else {
            run_tool(&Step::of(if configured.is_empty() { usual } else { &configured }), report)?;
            return self.packages.check_origins();
        };
        for (at, step) in script.iter().enumerate() {
            if starts_tool(step) {
                run_tool(step, report)?;
            } else if at < last && is_build(step) {
                if !self.request.is_for_a_mutant() {
                    self.build(step)?;
                }
            } else if self.request.selects(Some(&manifest)) && can_run_alone(step) {
                let test = TestKey { file: Some(manifest.clone()), parts: vec![step.words.join(" ")] };
                report.record(test, self.run_as_test(step)?);
            }
        }
        self.packages.check_origins()
    }

    /// The message is short, so that a failure is compared with base by all that it prints.
    fn run_as_test(&self, step: &Step) -> Result<ReportedResult, ToolError> {
        let finished = self.run(step)?;
        let result = match finished.ending {
            _ if finished.succeeded() => ReportedResult::new(Verdict::Pass, ""),
            Ending::TimedOut => ReportedResult::new(Verdict::Fail, timed_out_after(self.request.suite_timeout())),
            _ => ReportedResult::new(Verdict::Fail, "the command fails"),
        };
        Ok(ReportedResult { output: printed(&finished), ..result })
    }

    fn run(&self, step: &Step) -> Result<Finished, ToolError> {
        self.request.announce(&format!("running {}", step.words.join(" ")));
        let job = Job { limit: Some(self.request.suite_timeout()), ..Job::new(self.in_project(step)) };
        self.request.start(job, &mut ())
    }

    fn build(&self, step: &Step) -> Result<(), ToolError> {
        let (shown, finished) = (step.words.join(" "), self.run(step)?);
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

fn can_run_alone(step: &Step) -> bool {
    !step.is_entangled
        && !step.changes_folder()
        && !WORKSPACE_TOOLS.contains(&step.program())
        && !UNSAFE_FLAGS.iter().any(|flag| step.has(flag))
}
