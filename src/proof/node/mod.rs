//! JavaScript and TypeScript: vitest or jest starts once, and loads a test file again for each mutant.

mod switches;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::language::{Baseline, MutantRunner, Reason, Setup};
use super::switch_events::{EventFolder, NO_SWITCH};
use super::workers::{Pool, WarmRunner};
use crate::runners::ToolError;
use crate::runners::node::Tool;
use crate::settings::RunnerKind;

/// The runner's command looks for `jest.cjs`, `jest-filter.cjs` and `vitest.mjs` by these names.
const FILES: [(&str, &str); 8] = [
    ("switch.cjs", include_str!("../../../assets/proof/switch.cjs")),
    ("orders.cjs", include_str!("../../../assets/proof/orders.cjs")),
    ("jest.cjs", include_str!("../../../assets/proof/jest.cjs")),
    ("jest-as-is.cjs", include_str!("../../../assets/proof/jest-as-is.cjs")),
    ("jest-sandbox.cjs", include_str!("../../../assets/proof/jest-sandbox.cjs")),
    ("jest-filter.cjs", include_str!("../../../assets/runners/jest-filter.cjs")),
    ("vitest.mjs", include_str!("../../../assets/proof/vitest.mjs")),
    ("vitest-runner.mjs", include_str!("../../../assets/proof/vitest-runner.mjs")),
];

pub fn prepare<'a>(setup: &Setup<'a>) -> Result<(Baseline, Box<dyn MutantRunner + 'a>), Reason> {
    start(setup).map_err(|error| error.cause)
}

fn start<'a>(setup: &Setup<'a>) -> Result<(Baseline, Box<dyn MutantRunner + 'a>), ToolError> {
    let (request, runtime, mut baseline) =
        (setup.request, EventFolder::new(setup.request.env, &FILES)?, Baseline::default());
    let folder = runtime.path().canonicalize()?;
    let mut left_out = BTreeSet::new();
    for file in setup.files {
        let text = switches::rewritten(file, &folder.join(FILES[0].0), &mut left_out);
        request.env.write(&request.env.tree.root.join(&file.path), text)?;
    }
    baseline.unjudged.extend(left_out.into_iter().map(|id| (id, NO_SWITCH.into())));
    let tool = Arc::new(Tool::new(request)?);
    let shared = Arc::clone(&tool);
    let command = move || {
        let mut command = shared.command(&folder, None, "")?;
        if request.runner.kind == RunnerKind::Jest {
            command.arg(format!("--testSequencer={}", folder.join("jest.cjs").display()));
        }
        Ok(command)
    };
    let pool = Pool::new(request, Box::new(command));
    let start = pool.add()?;
    let runner = WarmRunner::new(pool, &start, runtime, setup.files, &mut baseline)?;
    tool.packages.check_origins()?;
    Ok((baseline, Box::new(runner)))
}
