//! vitest and jest: one process for the whole request, with a pattern for the titles and a reporter of ours.

mod builds;
mod command;
mod files;
pub(super) mod manifest;
pub(super) mod mutants;
mod packages;
mod script;
pub(super) mod steps;
mod titles;

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::Arc;

use command::{Load, NodeLauncher};

use super::events::EventFolder;
use super::follow::{self, ToolRun};
use super::is_written_for;
use super::mutants::baseline::Prepare;
use super::report::{TestKey, TestReport};
use super::scripts::Step;
use super::tool::TestTool;
use super::{Query, RunnerRequest, Runners, Selection, ToolError};
use crate::base::RepoPath;
use crate::source::Tree;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Node {
    Vitest,
    Jest,
}

/// The files to load, or `None` for all that the tool finds.
type Files = Option<BTreeSet<RepoPath>>;

impl TestTool for Node {
    fn language(&self) -> Option<&'static str> {
        Some("JavaScript")
    }

    fn run(&self, request: &RunnerRequest) -> Result<(), ToolError> {
        let mut report = TestReport::new(request);
        run_listed(request, list(request, &mut report)?, report)
    }

    fn starts_quickly(&self) -> bool {
        true
    }

    fn mutants(&self) -> Option<Prepare> {
        Some(mutants::prepare)
    }

    fn is_set_up_by(&self, project: &Runners, file: &RepoPath) -> bool {
        manifest::tool_named_by(project.tree, file) == Some(if *self == Self::Jest { "jest" } else { "vitest" })
    }

    fn is_installed_in(&self, project: &Runners, dir: &RepoPath) -> bool {
        manifest::is_installed_in(project.tree, dir)
    }

    fn version_command(&self, request: &RunnerRequest) -> Result<Option<Command>, ToolError> {
        let mut command = request.command(|| {
            Ok(crate::base::process::command(steps::installed_program(request, request.runner.kind.word())?))
        })?;
        command.arg("--version");
        Ok(Some(command))
    }

    fn package_name(&self, tree: Tree, file: &RepoPath) -> Option<String> {
        Some(manifest::read(tree, file)?["name"].as_str()?.to_owned())
    }

    fn install_advice(&self) -> Option<&'static str> {
        Some("install the project's packages, as with `npm install`")
    }

    fn separators(&self) -> &'static [&'static str] {
        &[" > ", " › ", "::", " "]
    }

    /// A title may well begin with the name of a file in another language.
    fn may_have(&self, query: &Query, is_in_its_language: bool) -> bool {
        is_in_its_language || query.is_a_title()
    }

    fn selects_by_folder(&self) -> bool {
        true
    }

    /// jest tells of them only from version 30 on.
    fn hides_expected_failures(&self) -> bool {
        *self == Self::Jest
    }
}

pub(super) fn list(request: &RunnerRequest, report: &mut TestReport) -> Result<Files, ToolError> {
    Ok(match request.selection {
        Selection::Named(_) => files::to_load(request, report),
        Selection::All => None,
        Selection::Only(ids) => {
            Some(request.files_of(ids).into_iter().filter(|file| is_written_for(request.runner.kind, file)).collect())
        }
    })
}

fn run_listed<'a>(request: &'a RunnerRequest<'a>, files: Files, mut report: TestReport<'a>) -> Result<(), ToolError> {
    let wanted = match request.selection {
        Selection::Named(queries)
            if queries.iter().all(|query| files::in_folder_of(request, query).next().is_none()) =>
        {
            titles::named_by(queries)
        }
        _ => String::new(),
    };
    let launcher = steps::StepLauncher::new(request)?;
    let starts_tool = |step: &Step| command::settings_of(step, request).is_some();
    let has_step_for_all = command::step_for_all(request).is_some();
    launcher.run_script(&starts_tool, &[request.runner.kind.word()], &mut report, &|step, report| {
        let tool = NodeLauncher::new(request, Arc::clone(&launcher.packages), Some(step));
        // A step for some files, as in another time zone, says nothing about the others.
        let mut files = files.clone();
        if let Some(files) = files.as_mut().filter(|_| has_step_for_all) {
            files.retain(|file| tool.takes(file));
        }
        run_files(&tool, files, &wanted, report)
    })?;
    report.finish();
    Ok(())
}

/// After a hang or a crash, the tool starts again for the files that are left, without the tests at fault.
fn run_files<'a>(
    tool: &NodeLauncher<'a>,
    mut files: Files,
    wanted: &str,
    report: &mut TestReport<'a>,
) -> Result<(), ToolError> {
    let request = tool.request;
    let mut stuck_tests = BTreeSet::new();
    while files.as_ref().is_none_or(|files| !files.is_empty()) {
        let pattern = titles::none_of(&stuck_tests) + wanted;
        let run = start(tool, files.as_ref(), &pattern, report, &|test| !stuck_tests.contains(test))?;
        if run.is_complete {
            break;
        }
        let (mut done, known) = (run.closed.clone(), stuck_tests.len());
        for (name, group) in run.activity.open() {
            let file = request.repo_path(&request.dir(), follow::file_of(name));
            let is_at_fault = run.stalled.iter().any(|stalled| stalled == name)
                || run.stalled.is_empty() && run.activity.open().count() == 1;
            if !is_at_fault {
                done.remove(&file);
            } else if group.running.is_empty() {
                run_singly(tool, &file, &group.planned, &run, report)?;
                done.insert(file);
            } else {
                group
                    .running
                    .iter()
                    .for_each(|test| report.record(test.clone(), run.result_of_unfinished_test(request)));
                stuck_tests.extend(group.running.iter().cloned());
            }
        }
        let mut left = files.unwrap_or_else(|| files::of_tests(request).cloned().collect());
        if left.is_disjoint(&done) && stuck_tests.len() == known {
            report.mark_broken(request.runner.dir.clone(), run.error(request));
            break;
        }
        left.retain(|file| !done.contains(file));
        files = Some(left);
    }
    Ok(())
}

/// vitest cannot report while a test blocks its thread, so each test runs alone to show which one hangs.
fn run_singly<'a>(
    tool: &NodeLauncher<'a>,
    file: &RepoPath,
    planned: &[TestKey],
    cut_short: &ToolRun,
    report: &mut TestReport<'a>,
) -> Result<(), ToolError> {
    let request = tool.request;
    match planned {
        [] => report.mark_broken(file.clone(), cut_short.error(request)),
        [only] => report.record(only.clone(), cut_short.result_of_unfinished_test(request)),
        _ => {
            for test in planned.iter().filter(|test| report.is_selected(test)).collect::<BTreeSet<_>>() {
                let files = BTreeSet::from([file.clone()]);
                let run = start(tool, Some(&files), &titles::any_of([test]), report, &|ended| ended == test)?;
                report.list(test.clone());
                if !run.is_complete {
                    report.record(test.clone(), run.result_of_unfinished_test(request));
                }
            }
        }
    }
    Ok(())
}

fn start<'a>(
    tool: &NodeLauncher<'a>,
    files: Option<&BTreeSet<RepoPath>>,
    pattern: &str,
    report: &mut TestReport<'a>,
    counts: &dyn Fn(&TestKey) -> bool,
) -> Result<ToolRun, ToolError> {
    let mut folder = EventFolder::new(tool.request.env, &command::PLUGIN)?;
    let request = tool.request;
    let is_suite = matches!(request.selection, Selection::All) && files.is_none();
    let command = tool.command(folder.path(), if is_suite { Load::Suite } else { Load::Tests(files, pattern) })?;
    follow::follow(request, command, &mut folder, report, &|test| {
        // vitest takes a path as a filter, which may let in other files.
        counts(test) && files.zip(test.file.as_ref()).is_none_or(|(files, file)| files.contains(file))
    })
}
