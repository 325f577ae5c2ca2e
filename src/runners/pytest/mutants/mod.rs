//! Python: pytest collects the tests once, and each mutant runs in a fork of that process.

mod switches;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::command::{PytestLauncher, SWITCH_FILE, plugin_folder};
use crate::runners::Selection;
use crate::runners::ToolError;
use crate::runners::events::Event;
use crate::runners::mutants::baseline::{Baseline, MutantRunner, MutantSetup};
use crate::runners::mutants::cold;
use crate::runners::mutants::mutant::SourceFile;
use crate::runners::mutants::reach::NO_SWITCH;
use crate::runners::mutants::workers::{Loading, Pool, Report, WarmRunner};
use crate::settings::RunnerKind;

const UNPARSABLE: &str = "the tests' Python cannot compile this file";

pub fn prepare<'a>(setup: &MutantSetup<'a>) -> Result<(Baseline, Box<dyn MutantRunner + 'a>), ToolError> {
    let files: Vec<_> = match setup.request.selection {
        Selection::Only(ids) => {
            setup.request.files_of(ids).iter().map(|file| setup.request.env.tree.root.join(file)).collect()
        }
        _ => Vec::new(),
    };
    // The plug-in leaves the other files out. Named as arguments, these would run even if the project ignores them.
    let runtime = plugin_folder(setup.request.env, &files)?;
    let tool = Arc::new(PytestLauncher::new(setup.request)?);
    let (shared, folder) = (Arc::clone(&tool), runtime.path().to_owned());
    let command = move || shared.command(&folder, &[]);
    let (pool, mut baseline) = (Pool::new(setup.request, Box::new(command)), Baseline::default());
    let start = start_once_files_compile(setup, &pool, runtime.path(), &mut baseline)?;
    let runner = WarmRunner::new(pool, Loading::OnceForAllOrders, &start, runtime, setup.files, &mut baseline)?;
    tool.python.imports.check_origins()?;
    Ok((baseline, Box::new(runner)))
}

/// A worker first compiles the rewritten files. The switches on a line that does not compile are left out.
fn start_once_files_compile(
    setup: &MutantSetup,
    pool: &Pool,
    runtime: &Path,
    baseline: &mut Baseline,
) -> Result<Report, ToolError> {
    let path = |file: &SourceFile| setup.request.env.tree.root.join(&file.path).to_string_lossy().into_owned();
    let (mut files, mut left_out): (Vec<_>, _) = (setup.files.iter().collect(), BTreeSet::new());
    loop {
        let texts = files.iter().map(|file| switches::rewritten(file, &runtime.join(SWITCH_FILE), &mut left_out));
        let texts: Vec<_> = texts.collect();
        files.iter().zip(&texts).try_for_each(|(file, text)| setup.request.env.write(path(file).as_ref(), text))?;
        let paths: serde_json::Value = files.iter().map(|file| path(file)).collect();
        setup.request.env.write(&runtime.join("files.json"), paths.to_string())?;
        let report = pool.add()?;
        let error = report.events.iter().find_map(|event| match event {
            Event::Unparsable { file, line } => Some((files.iter().position(|it| path(it) == *file)?, *line)),
            _ => None,
        });
        let Some((at, line)) = error else {
            for id in left_out {
                baseline.unjudged.entry(id).or_insert(NO_SWITCH.into());
            }
            return Ok(report);
        };
        let blamed = switches::on_line(&texts[at], line);
        if blamed.iter().all(|id| left_out.contains(id)) {
            let file = files.remove(at);
            setup.request.env.write(path(file).as_ref(), &file.text)?;
            baseline.unjudged.extend(file.mutants.iter().map(|mutant| (mutant.id, UNPARSABLE.into())));
        }
        left_out.extend(blamed);
    }
}

/// For unittest and Django. pytest runs unittest's tests far quicker, if it is installed and the project has no command of its own.
pub fn prepare_for_unittest<'a>(setup: &MutantSetup<'a>) -> Result<(Baseline, Box<dyn MutantRunner + 'a>), ToolError> {
    let runner = setup.request.runner;
    if runner.kind == RunnerKind::Unittest
        && runner.command.is_empty()
        && let Ok(prepared) = prepare(setup)
        && prepared.0.tests.iter().any(|test| test.passed)
    {
        return Ok(prepared);
    }
    let (runtime, mut left_out) = (plugin_folder(setup.request.env, &[])?, BTreeSet::new());
    for file in setup.files {
        let text = switches::rewritten(file, &runtime.path().join(SWITCH_FILE), &mut left_out);
        setup.request.env.write(&setup.request.env.tree.root.join(&file.path), text)?;
    }
    cold::prepare(setup, runtime, left_out)
}
