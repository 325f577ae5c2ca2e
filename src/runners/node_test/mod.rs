//! `node --test`: the project's own command, with a script of ours in the process of each test file.

use std::collections::BTreeSet;
use std::process::Command;

use super::events::EventFolder;
use super::mutants::baseline::Prepare;
use super::node::steps::{self, StepLauncher};
use super::node::{self, Node};
use super::report::TestReport;
use super::scripts::{Step, program_name};
use super::tool::TestTool;
use super::{Query, RunnerRequest, Runners, ToolError, follow, is_written_for, origins, printed};
use crate::base::{RepoPath, process};
use crate::settings::RunnerKind;
use crate::source::is_test_file;

const PLUGIN: (&str, &str) = ("node-test.cjs", include_str!("plugin/node-test.cjs"));
/// Coverage is off, since a few tests need not cover the whole project. A test writes no snapshot that it then matches.
const REPLACED_SWITCHES: [&str; 3] = ["--watch", "--experimental-test-coverage", "--test-update-snapshots"];
/// Each file needs a process of its own, and earlier runs do not choose the tests.
const REPLACED_FLAGS: [&str; 3] = ["--test-isolation", "--experimental-test-isolation", "--test-rerun-failures"];

pub struct NodeTest;

pub fn starts_node_test(step: &Step) -> bool {
    step.has("--test") && step.words.iter().any(|word| ["node", "tsx"].contains(&program_name(word)))
}

impl TestTool for NodeTest {
    fn language(&self) -> Option<&'static str> {
        Node::Jest.language()
    }

    fn run(&self, request: &RunnerRequest) -> Result<(), ToolError> {
        let mut report = TestReport::new(request);
        let files = node::list(request, &mut report)?;
        let has_files = files.as_ref().is_none_or(|files| !files.is_empty());
        if has_files || !request.is_by_name() {
            let launcher = StepLauncher::new(request)?;
            launcher.run_script(&starts_node_test, &["node", "--test"], &mut report, &|step, report| {
                let mut step = step.clone();
                step.remove_flags(&REPLACED_SWITCHES, &REPLACED_FLAGS);
                if has_files { run_step(request, &launcher, &step, files.as_ref(), report) } else { Ok(()) }
            })?;
        }
        report.finish();
        Ok(())
    }

    fn starts_quickly(&self) -> bool {
        true
    }

    fn mutants(&self) -> Option<Prepare> {
        Some(super::node::mutants::prepare_cold)
    }

    fn version_command(&self, _: &RunnerRequest) -> Result<Option<Command>, ToolError> {
        let mut command = process::command("node");
        command.arg("--version");
        Ok(Some(command))
    }

    fn is_set_up_by(&self, project: &Runners, file: &RepoPath) -> bool {
        let dir = file.parent().unwrap_or_default();
        // A package beneath this one answers for its own tests.
        let is_own = |test: &RepoPath| {
            let mut manifests = test.ancestors().skip(1).map(|it| it.join("package.json"));
            manifests.find(|manifest| project.tree.files.binary_search(manifest).is_ok()).as_ref() == Some(file)
        };
        let imports_it = |test: &RepoPath| {
            test.is_within(&dir)
                && is_written_for(RunnerKind::Node, test)
                && is_test_file(test)
                && is_own(test)
                && project.tree.text(test).is_some_and(|it| it.contains("'node:test'") || it.contains("\"node:test\""))
        };
        if file.file_name() != "package.json" {
            return false;
        }
        let script = node::manifest::test_steps(project.tree, file);
        // Another script may well load the tests in a way that bare `node --test` does not.
        let has_no_script = script.iter().all(|step| ["echo", "exit"].contains(&step.program()));
        let has_outer = project.all.iter().any(|it| it.kind == RunnerKind::Node && dir.is_within(&it.dir));
        script.iter().any(starts_node_test) || has_no_script && !has_outer && project.own_files().any(imports_it)
    }

    fn is_installed_in(&self, project: &Runners, dir: &RepoPath) -> bool {
        Node::Jest.is_installed_in(project, dir)
    }

    fn separators(&self) -> &'static [&'static str] {
        Node::Jest.separators()
    }

    fn may_have(&self, query: &Query, is_in_its_language: bool) -> bool {
        Node::Jest.may_have(query, is_in_its_language)
    }

    fn selects_by_folder(&self) -> bool {
        true
    }
}

/// After a hang, the command starts again for the files that are left. Node cannot leave out one test of a file.
fn run_step<'a>(
    request: &'a RunnerRequest<'a>,
    launcher: &StepLauncher,
    step: &Step,
    files: Option<&BTreeSet<RepoPath>>,
    report: &mut TestReport<'a>,
) -> Result<(), ToolError> {
    let root = request.env.tree.root.canonicalize()?;
    let mut done = BTreeSet::new();
    loop {
        let inner = request.inner_runner_dirs().filter(|_| !request.is_by_name());
        let left_out = done.iter().chain(inner).map(|path| root.join(path)).chain(origins::nested_checkouts(request));
        let only =
            files.map(|files| files.iter().map(|file| root.join(file).display().to_string()).collect::<Vec<_>>());
        let left_out: Vec<_> = left_out.map(|path| path.display().to_string()).collect();
        let orders = serde_json::json!({ "only": only, "leftOut": left_out }).to_string();
        let mut folder = EventFolder::new(request.env, &[PLUGIN, steps::EVENTS, ("orders.json", &orders)])?;
        let mut command = launcher.command(step, Some(&folder.path().join(PLUGIN.0)));
        // specdeck may itself be started by such a test, and Node would then run no file.
        command.env_remove("NODE_TEST_CONTEXT").env("SPECDECK_NODE_TEST", "1");
        let run = follow::follow(request, command, &mut folder, report, &|_| true)?;
        let known = done.len();
        for (name, group) in run.activity.open() {
            if run.is_complete || run.stalled.iter().any(|stalled| stalled == name) {
                for test in &group.running {
                    report.record(test.clone(), run.result_of_unfinished_test(request));
                }
                let file = request.repo_path(&request.dir(), name);
                let how = if run.is_complete { "ended early" } else { "hung" };
                let cause = format!("{file} {how}, so not all of its tests ran");
                report.mark_broken(file.clone(), ToolError { cause, output: printed(&run.process) });
                done.insert(file);
            }
        }
        if run.is_complete {
            return Ok(());
        }
        if done.len() == known {
            report.mark_broken(request.runner.dir.clone(), run.error(request));
            return Ok(());
        }
        done.extend(run.closed);
    }
}
