//! JavaScript and TypeScript: vitest or jest starts once, and loads a test file again for each mutant.

mod switches;

use std::collections::BTreeSet;
use std::fs;
use std::sync::Arc;

use serde_json::Value;

use super::command::{Load, NodeLauncher, PLUGIN, settings_of, step_for_all};
use super::manifest::test_steps;
use super::packages::Packages;
use super::steps::installed_program;
use crate::runners::events::EventFolder;
use crate::runners::mutants::baseline::{Baseline, MutantRunner, MutantSetup};
use crate::runners::mutants::cold;
use crate::runners::mutants::mutant::MutantId;
use crate::runners::mutants::reach::NO_SWITCH;
use crate::runners::mutants::workers::{Loading, Pool, WarmRunner};
use crate::runners::{RunnerRequest, ToolError};
use crate::settings::RunnerKind;

/// The worker needs inner parts of jest that earlier releases lack.
const FIRST_WARM_JEST: u32 = 29;

pub fn prepare<'a>(setup: &MutantSetup<'a>) -> Result<(Baseline, Box<dyn MutantRunner + 'a>), ToolError> {
    let (request, mut baseline) = (setup.request, Baseline::default());
    if is_old_jest(request) {
        return prepare_cold(setup);
    }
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

fn is_old_jest(request: &RunnerRequest) -> bool {
    let major_version = || {
        let modules = installed_program(request, "jest").ok()?.ancestors().nth(2)?.to_owned();
        let manifest: Value = serde_json::from_slice(&fs::read(modules.join("jest/package.json")).ok()?).ok()?;
        manifest["version"].as_str()?.split('.').next()?.parse::<u32>().ok()
    };
    request.runner.kind == RunnerKind::Jest && major_version().is_some_and(|version| version < FIRST_WARM_JEST)
}

/// For the tools that cannot be kept running.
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
