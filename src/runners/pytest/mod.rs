//! pytest: one process for the whole request, with a plugin that runs only the selected tests.

mod bytecode;
mod command;
mod environment;
mod imports;

use std::path::PathBuf;

pub use command::Tool;
pub use environment::poetry_environment;
use serde_json::json;

use super::query::is_written_for;
use super::report::TestReport;
use super::{Query, Runner, RunnerRequest, Selection, ToolError, reporter_events};

const PLUGIN: &str = include_str!("../../../assets/runners/specdeck_pytest.py");

pub struct Pytest;

/// The files that pytest collects even if they are outside `testpaths`.
pub struct Files {
    paths: Vec<PathBuf>,
    /// No other file holds a selected test.
    is_complete: bool,
}

impl Runner for Pytest {
    type Listing = Files;

    fn list(request: &RunnerRequest, _: &mut TestReport) -> Result<Files, ToolError> {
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
            Selection::AllExcept(_) => (vec![], false),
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

    fn run<'a>(request: &'a RunnerRequest<'a>, files: Files, mut report: TestReport<'a>) -> Result<(), ToolError> {
        let texts: Vec<_> = files.paths.iter().map(|file| file.to_string_lossy()).collect();
        let orders = json!({ "files": texts }).to_string();
        let tool = Tool::new(request)?;
        loop {
            let folder =
                reporter_events::folder(request.env, &[("specdeck_pytest.py", PLUGIN), ("orders.json", &orders)])?;
            let paths = if files.is_complete { &files.paths[..] } else { &[] };
            let command = tool.command(folder.path(), "specdeck_pytest", paths)?;
            let run = reporter_events::follow(request, command, folder.path(), &mut report, &|_| true)?;
            let running: Vec<_> = run.activity.open().flat_map(|(_, group)| &group.running).collect();
            let was_in_a_test = running.iter().any(|test| report.result(test).is_none());
            running.into_iter().for_each(|test| report.record(test.clone(), run.result_of_unfinished_test(request)));
            if !was_in_a_test && !run.is_complete {
                report.mark_broken(request.runner.dir.clone(), run.error(request));
            }
            if !was_in_a_test || report.pending().is_empty() {
                tool.imports.check_origins()?;
                report.finish();
                return Ok(());
            }
        }
    }
}
