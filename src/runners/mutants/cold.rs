//! Runs mutants with any tool that can be started for one test file: new processes for each mutant.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use super::baseline::{Baseline, BaselineTest, MutantRunner, MutantSetup, Outcome, time_limit};
use super::mutant::MutantId;
use super::reach::{Detached, NO_SWITCH, STARTING, doubt_files_of, doubt_unreached_files, reached_in};
use crate::base::{RepoPath, locked, parallel_map};
use crate::runners::events::{EventFolder, Scope};
use crate::runners::request::MUTANT_VARIABLE;
use crate::runners::{RunnerEvent, RunnerRequest, Selection, TestEnv, ToolError, is_written_for};
use crate::source::is_test_file;
use crate::verdict::{TestResult, Verdict};

struct ColdRunner<'a> {
    request: &'a RunnerRequest<'a>,
    /// Where the switches report, and what they have reported for the runs that are still going.
    reports: Mutex<(EventFolder, HashMap<Scope, BTreeSet<MutantId>>)>,
    /// Each run has a scope of its own.
    last_scope: AtomicU32,
    /// For each test of the baseline: its id, its file, and how long that took.
    tests: Vec<(String, RepoPath, Duration)>,
    detached: Detached,
}

struct FileRun {
    tests: Vec<TestResult>,
    error: Option<ToolError>,
    reached: BTreeSet<MutantId>,
    took: Duration,
}

/// The files have their switches, which report to `runtime`.
pub fn prepare<'a>(
    setup: &MutantSetup<'a>,
    runtime: EventFolder,
    left_out: BTreeSet<MutantId>,
) -> Result<(Baseline, Box<dyn MutantRunner + 'a>), ToolError> {
    let (request, mut baseline) = (setup.request, Baseline::default());
    baseline.unjudged.extend(left_out.into_iter().map(|id| (id, NO_SWITCH.into())));
    let (reports, detached) = (Mutex::new((runtime, HashMap::new())), Detached::new(BTreeSet::new(), &mut baseline));
    let mut runner = ColdRunner { request, reports, last_scope: AtomicU32::new(STARTING), tests: Vec::new(), detached };
    let is_own = |file: &&RepoPath| {
        file.is_within(&request.runner.dir)
            && is_written_for(request.runner.kind, file)
            && is_test_file(file)
            && request.selects(Some(file))
    };
    let files: Vec<_> = request.all_runners.own_files().filter(is_own).collect();
    let Some((first, others)) = files.split_first() else { return Ok((baseline, Box::new(runner))) };
    // Only a run without a mutant's number builds, so the first is alone.
    let mut runs = vec![runner.run_files(&[first], None, request.env.timeout)];
    runs.extend(parallel_map(others, request.env.jobs, |file| runner.run_files(&[file], Some(0), request.env.timeout)));
    let mut problem = None;
    for (file, run) in files.into_iter().zip(runs) {
        let ran: Vec<_> = run.tests.into_iter().filter(|test| test.verdict != Verdict::Skip).collect();
        let took = run.took / u32::try_from(ran.len().max(1)).unwrap_or(u32::MAX);
        for TestResult { id, name, verdict, message, .. } in ran {
            runner.tests.push((id.clone(), file.clone(), run.took));
            let passed = verdict == Verdict::Pass && run.error.is_none();
            baseline.tests.push(BaselineTest {
                id,
                name,
                passed,
                failure: message,
                took,
                reached: run.reached.clone(),
            });
        }
        if let Some(error) = run.error {
            doubt_files_of(&run.reached, setup.files, &error.cause, &mut baseline);
            problem = problem.or(Some(error));
        }
    }
    match problem {
        Some(problem) if baseline.tests.is_empty() => return Err(problem),
        Some(problem) => doubt_unreached_files(setup.files, problem, &mut baseline),
        None => {}
    }
    let without_scope = locked(&runner.reports).1.remove(&STARTING).unwrap_or_default();
    runner.detached = Detached::new(without_scope, &mut baseline);
    Ok((baseline, Box::new(runner)))
}

impl ColdRunner<'_> {
    fn run_files(&self, files: &[&RepoPath], mutant: Option<MutantId>, timeout: Duration) -> FileRun {
        let (scope, started) = (self.last_scope.fetch_add(1, Ordering::Relaxed) + 1, Instant::now());
        let mut variables = vec![("SPECDECK_SCOPE", scope.to_string())];
        variables.extend(mutant.map(|id| (MUTANT_VARIABLE, id.to_string())));
        let found = Mutex::new((Vec::new(), None));
        let on_event = |event: RunnerEvent| match event {
            RunnerEvent::Test { result, .. } => locked(&found).0.push(result),
            RunnerEvent::Error(_, error) => locked(&found).1 = Some(error),
            _ => {}
        };
        let request = RunnerRequest {
            env: &TestEnv { timeout, jobs: 1, ..*self.request.env },
            selection: Selection::Only(&files.iter().map(|file| self.request.test_id(Some(file), "")).collect()),
            variables: &variables,
            on_event: &on_event,
            ..*self.request
        };
        let ended = request.tool().run(&request);
        let (tests, error) = std::mem::take(&mut *locked(&found));
        let (folder, by_scope) = &mut *locked(&self.reports);
        let events = folder.read();
        for (switch, scope) in reached_in(events.as_deref().unwrap_or_default()) {
            by_scope.entry(scope).or_default().insert(switch);
        }
        let error = ended.err().or(error).or(events.err());
        FileRun { tests, error, reached: by_scope.remove(&scope).unwrap_or_default(), took: started.elapsed() }
    }
}

impl MutantRunner for ColdRunner<'_> {
    fn trace(&self, test: usize, _: Duration) -> (Outcome, BTreeSet<MutantId>) {
        let (_, file, took) = &self.tests[test];
        let run = self.run_files(&[file], Some(0), time_limit(*took));
        let has_passed = run.error.is_none() && run.tests.iter().all(|it| it.verdict != Verdict::Fail);
        (if has_passed { Outcome::Passed } else { Outcome::Failed(test) }, run.reached)
    }

    fn run(&self, mutant: Option<MutantId>, tests: &[usize], _: Duration) -> Outcome {
        // Most mutants fail in the first file. The others share a process, since a survivor needs them all.
        let file_of = |test: &usize| &self.tests[*test].1;
        let (first, rest): (Vec<_>, Vec<_>) = tests.iter().partition(|test| file_of(test) == file_of(&tests[0]));
        for own in [first, rest].into_iter().filter(|own: &Vec<usize>| !own.is_empty()) {
            let files: BTreeMap<_, _> = own.iter().map(|test| (file_of(test), self.tests[*test].2)).collect();
            let limit = time_limit(files.values().copied().max().unwrap_or_default());
            let run = self.run_files(&files.into_keys().collect::<Vec<_>>(), Some(mutant.unwrap_or(0)), limit);
            let verdict_of = |test: usize| run.tests.iter().find(|it| it.id == self.tests[test].0).map(|it| it.verdict);
            let has_failed = |test: &usize| matches!(verdict_of(*test), Some(Verdict::Fail | Verdict::Uncertain));
            let lacks_a_result = || own.iter().copied().find(|test| verdict_of(*test).is_none()).unwrap_or(own[0]);
            let outcome = match own.iter().copied().find(has_failed).or(run.error.as_ref().map(|_| lacks_a_result())) {
                Some(test) => Outcome::Failed(test),
                None if let Some(file) = own.iter().find(|test| verdict_of(**test).is_none()).map(file_of) => {
                    Outcome::Unknown(format!("a test of {file} was not found when it was to run again"))
                }
                None => Outcome::Passed,
            };
            let outcome = self.detached.checked(outcome, mutant, mutant.is_some_and(|id| run.reached.contains(&id)));
            if outcome != Outcome::Passed {
                return outcome;
            }
        }
        Outcome::Passed
    }
}
