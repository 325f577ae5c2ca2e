//! Runs mutants in test tools that stay running, which spares Python and Node a start for each mutant.

mod plain_run;
mod pool;
mod process;

use std::collections::{BTreeSet, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use plain_run::PlainRun;
pub use pool::Pool;
pub use process::Report;
use process::{End, Limit, Order};

use crate::base::locked;
use crate::runners::ToolError;
use crate::runners::events::{Ended, Event, EventFolder, ReportedTest};
use crate::runners::mutants::baseline::{Baseline, MutantRunner, Outcome};
use crate::runners::mutants::mutant::{MutantId, SourceFile};
use crate::runners::mutants::reach::{Detached, reached, reached_in};
use crate::verdict::Verdict;

/// Loading may take this many times as long as in the plain run.
const SLOWDOWN_OF_LOADING: u32 = 3;
const TIME_TO_END_A_FORK: Duration = Duration::from_secs(1);
/// After this many, tests run in the suite's own order, so that its shared fixtures are not set up again and again.
const LIKELIEST_TESTS: usize = 3;

/// Where a worker loads the project's code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loading {
    /// With no mutant on, in a process that is forked for each order.
    OnceForAllOrders,
    /// Again for each order, in a child that can be replaced.
    InAChild,
    /// Again for each order, in the worker's own process.
    InTheWorker,
}

pub struct WarmRunner<'a> {
    pool: Pool<'a>,
    loading: Loading,
    plain: PlainRun,
    detached: Detached,
    history: Mutex<History>,
    /// The rewritten files load their switches from here.
    _runtime: EventFolder,
}

#[derive(Default)]
struct History {
    failures: HashSet<(MutantId, usize)>,
    /// The tests whose results have depended on what ran in their process before. They get a fresh one from then on.
    needing_a_fresh_start: BTreeSet<usize>,
    passing_alone: BTreeSet<usize>,
}

impl<'a> WarmRunner<'a> {
    /// Makes the plain run. `start` is what the pool's first worker reported while it started.
    pub fn new(
        pool: Pool<'a>,
        loading: Loading,
        start: &Report,
        mut runtime: EventFolder,
        files: &[SourceFile],
        baseline: &mut Baseline,
    ) -> Result<Self, ToolError> {
        let plain = PlainRun::new(&pool, start, files, baseline)?;
        let detached = Detached::new(reached(&mut runtime)?, baseline);
        Ok(Self { pool, loading, plain, detached, history: Mutex::default(), _runtime: runtime })
    }

    /// Runs tests of one unit. Also says whether the mutant's switch was reached.
    fn run_unit(&self, mutant: Option<MutantId>, tests: &[usize], limit: Duration, fresh: bool) -> (Outcome, bool) {
        let (outcome, reached) = self.order(mutant, tests, limit, fresh);
        (outcome, mutant.is_some_and(|id| reached.contains(&id)))
    }

    fn order(
        &self,
        mutant: Option<MutantId>,
        tests: &[usize],
        limit: Duration,
        fresh: bool,
    ) -> (Outcome, BTreeSet<MutantId>) {
        let unit = &self.plain.units[self.plain.tests[tests[0]].0];
        let names = tests.iter().map(|test| &self.plain.tests[*test].1).collect();
        let forks = self.loading == Loading::OnceForAllOrders;
        let limit = limit + unit.overhead * SLOWDOWN_OF_LOADING;
        let (mutant_id, seconds) = (mutant.unwrap_or(0), limit.as_secs_f64());
        let order = Order { unit: &unit.name, tests: names, mutant: mutant_id, fresh, seconds, stop: false };
        let limit = Limit::Total(if forks { limit + TIME_TO_END_A_FORK } else { limit });
        let must_be_new = fresh && self.loading == Loading::InTheWorker;
        match self.pool.with_worker(must_be_new, |worker| worker.run(&order, limit)) {
            Ok(report) => (self.outcome(&report, tests), reached_in(&report.events).map(|(id, _)| id).collect()),
            Err(error) => (Outcome::Unknown(error.cause), BTreeSet::new()),
        }
    }

    fn name_of(&self, test: &ReportedTest) -> String {
        test.parts.join(self.pool.request.tool().separators()[0])
    }

    fn outcome(&self, report: &Report, tests: &[usize]) -> Outcome {
        let name = |test: usize| &self.plain.tests[test].1;
        let (mut running, mut ended, mut failure) = (tests[0], HashSet::new(), None);
        for event in &report.events {
            let find = |wanted| tests.iter().copied().find(|test| name(*test) == wanted);
            match event {
                Event::Started { test, .. } => running = find(test).unwrap_or(running),
                Event::Ended(Ended { test, verdict: Verdict::Fail, .. }) => failure = failure.or(find(test)),
                Event::Ended(Ended { test, .. }) => _ = ended.insert(test),
                Event::Broken { file, .. } => {
                    failure = failure.or(tests.iter().copied().find(|test| name(*test).file.starts_with(file)));
                }
                Event::Done { crashed: true } => failure = failure.or(Some(running)),
                _ => {}
            }
        }
        let missing = tests.iter().map(|test| name(*test)).find(|test| !ended.contains(test));
        match (failure, &report.end, missing) {
            (Some(test), _, _) => Outcome::Failed(test),
            (None, End::Exited(_), _) => Outcome::Failed(running),
            (None, End::CutShort, _) => Outcome::TimedOut(running),
            (None, End::Idle, Some(test)) => {
                Outcome::Unknown(format!("the test `{}` was not found when it was to run again", self.name_of(test)))
            }
            (None, End::Idle, None) => Outcome::Passed,
        }
    }

    /// The engine sees the same contradiction, and judges the line again.
    fn note_contradictions(&self, mutant: Option<MutantId>, tests: &[usize], outcome: &Outcome) {
        let History { failures, needing_a_fresh_start, .. } = &mut *locked(&self.history);
        match (mutant, outcome) {
            (Some(id), Outcome::Failed(test) | Outcome::TimedOut(test)) => _ = failures.insert((id, *test)),
            (None, Outcome::Failed(test) | Outcome::TimedOut(test)) => _ = needing_a_fresh_start.insert(*test),
            (Some(id), Outcome::Passed) => {
                needing_a_fresh_start.extend(tests.iter().filter(|test| failures.contains(&(id, **test))));
            }
            _ => {}
        }
    }

    fn is_baked_in(&self, mutant: MutantId) -> bool {
        self.loading == Loading::OnceForAllOrders && self.plain.reached_while_loading.contains(&mutant)
    }

    fn run_checked(&self, mutant: Option<MutantId>, tests: &[usize], limit: Duration) -> (Outcome, bool) {
        let is_sensitive = |history: &History| tests.iter().any(|test| history.needing_a_fresh_start.contains(test));
        let fresh = is_sensitive(&locked(&self.history)) || mutant.is_some_and(|id| self.is_baked_in(id));
        let (outcome, was_reached) = self.run_unit(mutant, tests, limit, fresh);
        if mutant.is_some() && !was_reached && !fresh {
            // An earlier order may have left a cached result, or something that breaks the test.
            return self.run_unit(mutant, tests, limit, true);
        }
        // The engine's run with no mutant uses the fork server, so it would not show a test that needs all the files
        // that the server has collected.
        if let (Outcome::Failed(test) | Outcome::TimedOut(test), Some(id), [_]) = (&outcome, mutant, tests)
            && self.is_baked_in(id)
            && !self.passes_alone(*test, limit)
        {
            let name = self.name_of(&self.plain.tests[*test].1);
            return (Outcome::Unknown(format!("`{name}` fails with no mutant on if only its file is loaded")), true);
        }
        (outcome, was_reached)
    }

    fn passes_alone(&self, test: usize, limit: Duration) -> bool {
        let passes = locked(&self.history).passing_alone.contains(&test)
            || self.run_unit(None, &[test], limit, true).0 == Outcome::Passed;
        if passes {
            locked(&self.history).passing_alone.insert(test);
        }
        passes
    }

    /// The tests of each unit, the unit of the first test first.
    fn batches(&self, mutant: Option<MutantId>, tests: &[usize]) -> Vec<Vec<usize>> {
        let mut batches: Vec<Vec<usize>> = vec![];
        let place = |test: usize| (self.plain.tests[test].0, &self.plain.tests[test].1.file);
        // Most mutants fail in the first file, and pytest then need not collect the others.
        let is_first_file_apart = mutant.is_some_and(|id| self.is_baked_in(id));
        let key = |test: usize| (place(test).0, is_first_file_apart && place(test) == place(tests[0]));
        for &test in tests {
            match batches.iter_mut().find(|batch| key(batch[0]) == key(test)) {
                Some(batch) => batch.push(test),
                None => batches.push(vec![test]),
            }
        }
        for batch in batches.iter_mut().filter(|batch| batch.len() > LIKELIEST_TESTS) {
            batch[LIKELIEST_TESTS..].sort();
        }
        batches
    }
}

impl MutantRunner for WarmRunner<'_> {
    fn run(&self, mutant: Option<MutantId>, tests: &[usize], limit: Duration) -> Outcome {
        let (mut outcome, mut was_reached) = (Outcome::Passed, false);
        for batch in self.batches(mutant, tests) {
            let (ended, reached) = self.run_checked(mutant, &batch, limit);
            self.note_contradictions(mutant, &batch, &ended);
            was_reached = reached || was_reached && ended == Outcome::Passed;
            outcome = ended;
            if outcome != Outcome::Passed {
                break;
            }
        }
        self.detached.checked(outcome, mutant, was_reached)
    }

    fn trace(&self, test: usize, limit: Duration) -> (Outcome, BTreeSet<MutantId>) {
        self.order(None, &[test], limit, false)
    }

    fn heirs_of(&self, tests: &[usize]) -> Vec<usize> {
        let (all, Some(&first)) = (&self.plain.tests, tests.iter().min()) else { return Vec::new() };
        let (units, files): (HashSet<_>, HashSet<_>) =
            tests.iter().map(|test| (all[*test].0, &all[*test].1.file)).unzip();
        let own: HashSet<_> = tests.iter().collect();
        let mut heirs: Vec<_> =
            (first..all.len()).filter(|at| units.contains(&all[*at].0) && !own.contains(at)).collect();
        heirs.sort_by_key(|at| !files.contains(&all[*at].1.file));
        heirs
    }

    fn restart(&self) {
        self.pool.clear();
    }
}
