//! Makes the command that starts vitest or jest.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::packages::Packages;
use super::script::TestScript;
use super::steps;
use crate::base::{RepoPath, process};
use crate::runners::scripts::Step;
use crate::runners::{RunnerRequest, ToolError, origins};
use crate::settings::RunnerKind;

const VITEST_REPORTER: &str = "node_modules/reporter.mjs";

pub const PLUGIN: [(&str, &str); 14] = [
    ("events.cjs", include_str!("plugin/events.cjs")),
    ("switch.cjs", include_str!("plugin/switch.cjs")),
    ("orders.cjs", include_str!("plugin/orders.cjs")),
    (VITEST_REPORTER, include_str!("plugin/vitest-entry.mjs")),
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

/// What a start of the tool is for.
#[derive(Clone, Copy)]
pub enum Load<'a> {
    /// The project's own command, with its filters and its coverage.
    Suite,
    /// The tests of these files, or of all that the tool finds, whose titles match the pattern.
    Tests(Option<&'a BTreeSet<RepoPath>>, &'a str),
    Mutants,
}

pub struct NodeLauncher<'a> {
    pub request: &'a RunnerRequest<'a>,
    pub packages: Arc<Packages<'a>>,
    script: TestScript,
}

impl<'a> NodeLauncher<'a> {
    /// Without a step that starts the tool, it starts with no flags of the project's.
    pub fn new(request: &'a RunnerRequest<'a>, packages: Arc<Packages<'a>>, step: Option<&Step>) -> Self {
        let script = step.filter(|_| request.runner.command.is_empty()).and_then(|step| settings_of(step, request));
        Self { request, packages, script: script.unwrap_or_default() }
    }

    /// Whether the step's filters let the tool load that file.
    pub fn takes(&self, file: &RepoPath) -> bool {
        self.script.takes(&self.request.env.tree.root.join(file).to_string_lossy())
    }

    /// `reporters` is the folder with our reporters.
    pub fn command(&self, reporters: &Path, load: Load) -> Result<Command, ToolError> {
        let (files, pattern) = if let Load::Tests(files, pattern) = load { (files, pattern) } else { (None, "") };
        let request = self.request;
        let reporter = |name: &str| reporters.join(name).display().to_string();
        let mut command = request.command(|| self.usual_command(load))?;
        command.envs(&self.script.variables);
        let options = self.packages.node_options(origins::variable(&command, "NODE_OPTIONS"));
        command.envs(options.map(|options| ("NODE_OPTIONS", options)));
        // Packages' programs are on the PATH of a script too.
        origins::put_in_front(&mut command, "PATH", steps::program_folders(&request.dir()));
        // A threshold is set for all of the project's tests together.
        let keeps_coverage = matches!(load, Load::Suite) && request.inner_runner_dirs().next().is_none();
        if request.runner.kind == RunnerKind::Vitest {
            command.args(["--run", &format!("--reporter={}", reporter(VITEST_REPORTER))]);
        } else {
            // `--ci` keeps it from writing the snapshot that it then compares with.
            command.args([
                "--ci",
                "--updateSnapshot=false",
                "--watchAll=false",
                // After the global teardown, so that a timer that a test has left does not keep it running.
                "--forceExit",
                &format!("--reporters={}", reporter("jest.cjs")),
            ]);
        }
        command.arg(match (request.runner.kind, keeps_coverage) {
            (RunnerKind::Vitest, true) => format!("--coverage.reportsDirectory={}", reporter("coverage")),
            (RunnerKind::Vitest, false) => "--coverage.enabled=false".into(),
            (_, true) => format!("--coverageDirectory={}", reporter("coverage")),
            (_, false) => "--coverage=false".into(),
        });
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
            command.arg(if request.runner.kind == RunnerKind::Jest { "--runTestsByPath" } else { "--watch=false" });
            command.args(files.iter().map(|file| request.env.tree.root.join(file)));
        }
        Ok(command)
    }

    fn usual_command(&self, load: Load) -> Result<Command, ToolError> {
        let (name, script) = (self.request.runner.kind.word(), &self.script);
        let tool = steps::installed_program(self.request, name)?;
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
        let is_wanted = |group: &&[String]| match load {
            Load::Suite => !is_coverage(&group[0]) || self.request.inner_runner_dirs().next().is_none(),
            // Type tests are tests, but a mutant need not have the types of the code that it replaces.
            Load::Tests(..) => group[0].starts_with("--typecheck"),
            Load::Mutants => false,
        };
        let for_suite = script.suite_words.chunk_by(|_, next| !next.starts_with('-')).filter(is_wanted);
        command.args(&words[1..]).args(for_suite.flatten().map(|word| with_key(word, name))).args(&script.flags);
        Ok(command)
    }
}

/// `None` if the step does not start the runner's tool.
pub fn settings_of(step: &Step, request: &RunnerRequest) -> Option<TestScript> {
    TestScript::of(step, request.runner.kind.word(), &|name| std::env::var(name).ok())
}

fn is_coverage(flag: &str) -> bool {
    flag.to_lowercase().contains("coverage") && flag.starts_with('-')
}

/// vitest cannot take `--coverage` beside `--coverage.KEY`.
fn with_key<'a>(word: &'a str, tool: &str) -> &'a str {
    match word {
        "--coverage" | "--coverage=true" if tool == "vitest" => "--coverage.enabled=true",
        "--no-coverage" | "--coverage=false" if tool == "vitest" => "--coverage.enabled=false",
        _ => word,
    }
}

/// The first step of the `test` script that starts the tool with no filter.
pub fn step_for_all(request: &RunnerRequest) -> Option<Step> {
    let steps = super::manifest::test_steps(request.env.tree, &request.runner.dir.join("package.json"));
    steps.into_iter().find(|step| settings_of(step, request).is_some_and(|script| script.filters().next().is_none()))
}
