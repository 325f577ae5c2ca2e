//! JavaScript and TypeScript: vitest or jest starts once, and loads a test file again for each mutant.

mod switches;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::command::{Load, NodeLauncher, PLUGIN, settings_of};
use super::manifest::test_steps;
use super::packages::Packages;
use crate::runners::ToolError;
use crate::runners::events::EventFolder;
use crate::runners::mutants::baseline::{Baseline, MutantRunner, MutantSetup};
use crate::runners::mutants::reach::NO_SWITCH;
use crate::runners::mutants::workers::{Loading, Pool, WarmRunner};
use crate::settings::RunnerKind;

pub fn prepare<'a>(setup: &MutantSetup<'a>) -> Result<(Baseline, Box<dyn MutantRunner + 'a>), ToolError> {
    let (request, runtime, mut baseline) =
        (setup.request, EventFolder::new(setup.request.env, &PLUGIN)?, Baseline::default());
    let folder = runtime.path().canonicalize()?;
    let script = test_steps(request.env.tree, &request.runner.dir.join("package.json"));
    let step = script.iter().find(|step| settings_of(step, request).is_some());
    let tool = NodeLauncher::new(request, Arc::new(Packages::new(request)?), step);
    let (tool, mut left_out) = (Arc::new(tool), BTreeSet::new());
    for file in setup.files {
        let text = switches::rewritten(file, &folder.join("switch.cjs"), &mut left_out);
        request.env.write(&request.env.tree.root.join(&file.path), text)?;
    }
    baseline.unjudged.extend(left_out.into_iter().map(|id| (id, NO_SWITCH.into())));
    let shared = Arc::clone(&tool);
    let command = move || {
        let mut command = shared.command(&folder, Load::Mutants)?;
        if request.runner.kind == RunnerKind::Jest {
            command.arg(format!("--testSequencer={}", folder.join("jest.cjs").display()));
        }
        Ok(command)
    };
    let pool = Pool::new(request, Box::new(command));
    let start = pool.add()?;
    let loading = if request.runner.kind == RunnerKind::Jest { Loading::InTheWorker } else { Loading::InAChild };
    let runner = WarmRunner::new(pool, loading, &start, runtime, setup.files, &mut baseline)?;
    tool.packages.check_origins()?;
    Ok((baseline, Box::new(runner)))
}
