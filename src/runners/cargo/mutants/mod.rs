//! Rust: one build holds every mutant, and each test runs in a process of its own.

mod blame;
mod build;
mod processes;
mod rebuilds;
mod runner;
mod runtime;
mod switches;
mod wrapper;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use build::SwitchedBuild;
use processes::TestProcesses;
use rebuilds::Rebuilds;
use runner::{CargoMutantRunner, KnownTest};
use runtime::{Arm, Runtime};
pub use wrapper::use_rustc_wrapper;

use crate::runners::ToolError;
use crate::runners::cargo::standalone::StandaloneTest;
use crate::runners::mutants::baseline::{Baseline, BaselineTest, MutantRunner, MutantSetup};
use crate::verdict::Verdict;

const NOT_COMPILED: &str = "the tests' build leaves this line out; it may be behind a `cfg` or a feature";
const RUNS_IN_BUILD: &str = "this line runs while the tests are built, and has no mutation that compiles";
const RUNS_DETACHED: &str = "a test runs this line in a process with a cleared environment, where no mutation is tried";
const NOT_SEEN: &str = "no test was seen to run a changed line; cargo's `runner` for this target may hide the \
                        environment and the files that a proof needs";

pub fn prepare<'a>(setup: &MutantSetup<'a>) -> Result<(Baseline, Box<dyn MutantRunner + 'a>), ToolError> {
    let request = setup.request;
    let checkout = request.env.scratch.ok_or_else(|| ToolError::new("a proof needs a scratch copy"))?;
    let runtime = Runtime::new(&checkout.target_dir);
    let started = Instant::now();
    let SwitchedBuild { tests, switches, compiled, run_in_build, left_out } = build::build(setup, &runtime)?;
    let build_took = started.elapsed();
    let has_wrapper = tests.iter().any(StandaloneTest::has_wrapper);

    request.announce("running the tests with no mutation");
    let processes = TestProcesses::new(request, runtime, tests);
    let runs = processes.run_all()?;
    if has_wrapper && runs.iter().all(|run| run.reached.is_empty()) {
        return Err(ToolError::new(NOT_SEEN));
    }
    let detached = processes.runtime.take_strays(request.env)?.into_iter().map(|id| (id, RUNS_DETACHED));
    let in_build = switches.iter().filter(|(_, switch)| switch.mutants.iter().any(|id| run_in_build.contains(id)));
    let in_build: BTreeSet<_> = in_build.map(|(id, _)| *id).collect();
    let out_of_reach: BTreeMap<_, _> = detached.collect();

    let mut baseline = Baseline { dropped: left_out.dropped, unjudged: left_out.suspects, ..Baseline::default() };
    let mut known = vec![];
    for (at, run) in runs.iter().enumerate().filter(|(_, run)| run.verdict != Verdict::Skip) {
        let (test, passed) = (processes.test(at), run.verdict == Verdict::Pass);
        let reached = run.reached.iter().filter_map(|id| switches.get(id)).flat_map(|switch| &switch.mutants);
        let reached = reached.copied().collect();
        baseline.tests.push(BaselineTest {
            id: test.id.clone(),
            name: test.name.clone(),
            passed,
            failure: run.failure.clone(),
            took: run.took,
            reached,
        });
        known.push(KnownTest { at, took: run.took });
    }
    let passing = baseline.tests.iter().filter(|test| test.passed).map(|test| (test.id.clone(), test.took));
    let rebuilds = Rebuilds { request, build_took, passing: passing.collect(), is_mutated: false.into() };
    baseline.costly = in_build.iter().flat_map(|id| &switches[id].mutants).copied().collect();
    if switches.values().flat_map(|switch| &switch.arms).any(|(id, _)| baseline.costly.contains(id)) {
        baseline.tests.push(BaselineTest {
            id: rebuilds::TEST_NAME.into(),
            name: rebuilds::TEST_NAME.into(),
            passed: !rebuilds.passing.is_empty(),
            failure: String::new(),
            took: build_took,
            reached: baseline.costly.clone(),
        });
    } else {
        baseline.unjudged.extend(std::mem::take(&mut baseline.costly).into_iter().map(|id| (id, RUNS_IN_BUILD.into())));
    }
    let mut arms = BTreeMap::new();
    for (id, switch) in &switches {
        let numbered = switch.arms.iter().zip(1..);
        arms.extend(numbered.map(|((mutant, _), number)| (*mutant, Arm { switch: *id, number })));
        let why = out_of_reach.get(id).copied().or((!compiled.contains(id)).then_some(NOT_COMPILED));
        if let Some(why) = why.filter(|_| !runs.iter().any(|run| run.reached.contains(id))) {
            baseline.unjudged.extend(switch.mutants.iter().map(|mutant| (*mutant, why.into())));
        }
    }
    Ok((baseline, Box::new(CargoMutantRunner { processes, known, switches, arms, out_of_reach, rebuilds })))
}
