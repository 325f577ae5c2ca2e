//! Runs every test once with no mutant on, and works out which switches each test reaches.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::pool::Pool;
use super::process::{Order, Report};
use crate::base::{join, parallel_map};
use crate::runners::ToolError;
use crate::runners::events::{Ended, Event, ReportedTest, Scope};
use crate::runners::mutants::baseline::{Baseline, BaselineTest};
use crate::runners::mutants::mutant::{MutantId, SourceFile};
use crate::runners::mutants::reach::doubt_files_of;
use crate::runners::mutants::reach::{LOADING, STARTING, doubt_unreached_files, reached_in};
use crate::verdict::Verdict;

const RUNS_AT_START: &str = "this line runs while the test tool starts, as a plugin or a global set-up does, \
                             and no mutation is tried there";

pub struct Unit {
    pub name: String,
    /// The time that it took outside its tests.
    pub overhead: Duration,
}

#[derive(Default)]
pub struct PlainRun {
    pub units: Vec<Unit>,
    /// For each test of the baseline, the position of its unit and its name there.
    pub tests: Vec<(usize, ReportedTest)>,
    pub reached_while_loading: BTreeSet<MutantId>,
}

impl PlainRun {
    /// `start` is what the first worker reported while it started.
    pub fn new(pool: &Pool, start: &Report, files: &[SourceFile], baseline: &mut Baseline) -> Result<Self, ToolError> {
        pool.expect_idle(start, "as it started in the scratch copy")?;
        let ready = start.events.iter().find_map(|event| match event {
            Event::Ready { units, millis } => Some((&units[..], from_millis(*millis))),
            _ => None,
        });
        let (units, loading) = ready.unwrap_or_default();
        // A unit of JavaScript is one file. pytest was started for the selected files.
        let is_selected = |unit: &&String| {
            let file = serde_json::from_str::<serde_json::Value>(unit).unwrap_or_default();
            let file = file["file"].as_str().map(|file| pool.request.repo_path(&pool.request.dir(), file));
            file.is_none_or(|file| pool.request.selects(Some(&file)))
        };
        let units = &units.iter().filter(is_selected).cloned().collect::<Vec<_>>();
        let run = |unit: &String| {
            pool.with_worker(false, |worker| worker.run(&Order { unit, ..Order::default() }, pool.silence()))
        };
        let (mut plain, mut problem) = (Self::default(), None);
        let is_parallel = units.len() > 1 && pool.request.env.jobs > 1;
        // One unit keeps only one core busy, so the next worker loads meanwhile.
        let warm_up = || (units.len() == 1 && pool.request.env.jobs > 1).then(|| pool.add_spare());
        let (reports, _) = join(|| parallel_map(units, pool.request.env.jobs, run), warm_up);
        for (unit, report) in units.iter().zip(reports) {
            // The project may not be made for running its files side by side.
            let report = if is_parallel && !report.as_ref().is_ok_and(is_clean) { run(unit) } else { report }?;
            let events = [&start.events[..], &report.events].concat();
            let in_tests = plain.add_tests(pool, &events, baseline);
            plain.units.push(Unit { name: unit.clone(), overhead: loading + report.took.saturating_sub(in_tests) });
            // What the tests after a hang or a crash reach is not known.
            let ended = pool.expect_idle(&report, "in the scratch copy with no mutant on");
            if let Err(error) = ended.and_then(|()| expect_no_crash(pool, &events)) {
                doubt_files_of(&reached_in(&events).map(|(id, _)| id).collect(), files, &error.cause, baseline);
                problem = problem.or(Some(error));
            }
            problem = problem.or(broken_file(pool, &events));
        }
        match problem {
            Some(problem) if baseline.tests.is_empty() => return Err(problem),
            Some(problem) => doubt_unreached_files(files, problem, baseline),
            None if baseline.tests.is_empty() => {
                let cause = format!("{} ran no test in the scratch copy", pool.request.runner.kind.word());
                baseline.problem = Some(ToolError::quoting(&cause, &start.printed));
            }
            None => {}
        }
        pool.memory.enforce();
        Ok(plain)
    }

    /// Adds the tests of the next unit, and returns the time that they took.
    fn add_tests(&mut self, pool: &Pool, events: &[Event], baseline: &mut Baseline) -> Duration {
        let request = pool.request;
        let mut reached = BTreeMap::<Scope, BTreeSet<MutantId>>::new();
        for (switch, scope) in reached_in(events) {
            reached.entry(scope).or_default().insert(switch);
        }
        let in_scope = |scope: &Scope| reached.get(scope).into_iter().flatten().copied();
        self.reached_while_loading.extend(in_scope(&LOADING));
        baseline.unjudged.extend(in_scope(&STARTING).map(|id| (id, RUNS_AT_START.into())));
        // Tests with one name in one file can only be run together.
        let (mut positions, mut total) = (BTreeMap::new(), Duration::ZERO);
        for event in events {
            let Event::Ended(
                ended @ Ended { test, verdict: verdict @ (Verdict::Pass | Verdict::Fail), millis, scopes, .. },
            ) = event
            else {
                continue;
            };
            let name = test.parts.join(request.tool().separators()[0]);
            let file = request.repo_path(&request.dir(), &test.file);
            if !request.selects(Some(&file)) {
                continue;
            }
            let at = *positions.entry(test).or_insert_with(|| {
                let (id, failure) = (request.test_id(Some(&file), &name).to_string(), String::new());
                baseline.tests.push(BaselineTest {
                    id,
                    name,
                    passed: true,
                    failure,
                    took: Duration::ZERO,
                    reached: [].into(),
                });
                self.tests.push((self.units.len(), test.clone()));
                self.tests.len() - 1
            });
            baseline.tests[at].passed &= *verdict == Verdict::Pass;
            if *verdict == Verdict::Fail {
                // The bare name of an error says less than its trace.
                baseline.tests[at].failure += if ended.message.contains(' ') { &ended.message } else { &ended.output };
            }
            baseline.tests[at].took += from_millis(*millis);
            baseline.tests[at].reached.extend(scopes.iter().flat_map(in_scope));
            total += from_millis(*millis);
        }
        total
    }
}

fn from_millis(millis: f64) -> Duration {
    Duration::try_from_secs_f64(millis / 1000.0).unwrap_or_default()
}

fn is_clean(report: &Report) -> bool {
    let is_bad =
        |event: &Event| matches!(event, Event::Ended(Ended { verdict: Verdict::Fail, .. }) | Event::Broken { .. });
    report.events.iter().any(|event| matches!(event, Event::Done { crashed: false }))
        && !report.events.iter().any(is_bad)
}

fn expect_no_crash(pool: &Pool, events: &[Event]) -> Result<(), ToolError> {
    if !events.iter().any(|event| matches!(event, Event::Done { crashed: true })) {
        return Ok(());
    }
    let last = events.iter().rev().find_map(|event| match event {
        Event::Started { test, .. } => Some(format!(", in or after `{}`", test.parts.last()?)),
        _ => None,
    });
    let tool = pool.request.runner.kind.word();
    Err(ToolError::new(format!("{tool} crashed in the scratch copy with no mutant on{}", last.unwrap_or_default())))
}

fn broken_file(pool: &Pool, events: &[Event]) -> Option<ToolError> {
    events.iter().find_map(|event| {
        let Event::Broken { file, output } = event else { return None };
        let file = pool.request.repo_path(&pool.request.dir(), file);
        Some(ToolError::quoting(&format!("{file} fails in the scratch copy with no mutant on"), output))
    })
}
