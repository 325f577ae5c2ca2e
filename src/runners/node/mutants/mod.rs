//! JavaScript and TypeScript: vitest or jest starts once, and loads a test file again for each mutant.

mod switches;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::command::{Load, NodeLauncher, PLUGIN, settings_of, step_for_all};
use super::manifest::test_steps;
use super::packages::Packages;
use crate::runners::ToolError;
use crate::runners::events::EventFolder;
use crate::runners::mutants::baseline::{Baseline, MutantRunner, MutantSetup};
use crate::runners::mutants::cold;
use crate::runners::mutants::mutant::MutantId;
use crate::runners::mutants::reach::NO_SWITCH;
use crate::runners::mutants::workers::{Loading, Pool, WarmRunner};
use crate::settings::RunnerKind;

pub fn prepare<'a>(setup: &MutantSetup<'a>) -> Result<(Baseline, Box<dyn MutantRunner + 'a>), ToolError> {
    let (request, mut baseline) = (setup.request, Baseline::default());
    // The switches come first, so that a package that is imported through its build has them too.
    let (runtime, left_out) = write_switches(setup)?;
    let folder = runtime.path().canonicalize()?;
    baseline.unjudged.extend(left_out.into_iter().map(|id| (id, NO_SWITCH.into())));
    let script = test_steps(request.env.tree, &request.runner.dir.join("package.json"));
    let step = step_for_all(request).or_else(|| script.into_iter().find(|step| settings_of(step, request).is_some()));
    let tool = Arc::new(NodeLauncher::new(request, Arc::new(Packages::new(request)?), step.as_ref()));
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

/// For mocha and `node --test`.
pub fn prepare_cold<'a>(setup: &MutantSetup<'a>) -> Result<(Baseline, Box<dyn MutantRunner + 'a>), ToolError> {
    let (runtime, left_out) = write_switches(setup)?;
    cold::prepare(setup, runtime, left_out)
}

/// Gives the folder from which the switches load their code, and the mutants that got none.
fn write_switches(setup: &MutantSetup) -> Result<(EventFolder, BTreeSet<MutantId>), ToolError> {
    let (env, mut left_out) = (setup.request.env, BTreeSet::new());
    let runtime = EventFolder::new(env, &PLUGIN)?;
    let script = runtime.path().canonicalize()?.join("switch.cjs");
    for file in setup.files {
        env.write(&env.tree.root.join(&file.path), switches::rewritten(file, &script, &mut left_out))?;
    }
    Ok((runtime, left_out))
}
