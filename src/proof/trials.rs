//! Runs the mutants of each line against one runner's tests, and makes sure that a failure is the mutant's doing.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::hints::Hints;
use crate::base::process::Cancel;
use crate::base::{locked, parallel_map};
use crate::runners::mutants::baseline::{Baseline, MutantRunner, Outcome, Reason, time_limit};
use crate::runners::mutants::mutant::MutantId;
use crate::settings::SANDBOX_ADVICE;

pub const OUT_OF_TIME: &str = "the time budget ran out; raise `budget` under `[proof]` in specdeck.toml";

/// A line that more tests reach is behind no cache.
const MOST_FILLERS: usize = 5;
const TIME_FOR_HEIRS: Duration = Duration::from_secs(1);

/// The mutants of one line.
pub struct Task<'a> {
    pub mutants: &'a [MutantId],
    /// Lines with the same number lie in one function, so the same tests are likely to notice their mutants.
    pub function: usize,
    /// This is false if other tests may yet notice a survivor.
    pub is_last_chance: bool,
    /// All of the runner's tests are there, and not only the nearest.
    pub has_all_tests: bool,
}

/// Tests are named by their positions in [`Baseline::tests`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MutantResult {
    Killed(usize),
    /// The tests that reach it all pass. There may be none.
    Survived,
    Dropped,
    Unknown(Reason),
}

pub type LineResults = Vec<(MutantId, MutantResult)>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Trust {
    #[default]
    Steady,
    /// It gave two results for the same code, perhaps only because it ran beside itself.
    Doubted,
    /// It also did so while nothing else ran, so its failures say nothing.
    Unsteady,
}

pub struct Trials<'a> {
    baseline: &'a Baseline,
    runner: &'a dyn MutantRunner,
    hints: &'a Hints,
    cancel: &'a Cancel,
    /// The tests that reach each switch, the quickest first.
    reached_by: HashMap<MutantId, Vec<usize>>,
    distrusted: Mutex<HashMap<usize, Trust>>,
    /// How many mutants of a function a test has noticed.
    kills: Mutex<HashMap<(usize, usize), usize>>,
    tried: Mutex<HashMap<MutantId, MutantResult>>,
}

impl<'a> Trials<'a> {
    pub fn new(baseline: &'a Baseline, runner: &'a dyn MutantRunner, hints: &'a Hints, cancel: &'a Cancel) -> Self {
        let mut tests: Vec<_> = baseline.tests.iter().enumerate().collect();
        tests.sort_by_key(|(_, test)| test.took);
        let mut reached_by: HashMap<_, Vec<_>> = HashMap::new();
        for (position, test) in tests {
            for id in &test.reached {
                reached_by.entry(*id).or_default().push(position);
            }
        }
        let (distrusted, kills, tried) = Default::default();
        Self { baseline, runner, hints, cancel, reached_by, distrusted, kills, tried }
    }

    pub fn reached_by(&self, id: MutantId) -> &[usize] {
        self.reached_by.get(&id).map_or(&[], Vec::as_slice)
    }

    pub fn mutants_run(&self) -> usize {
        locked(&self.tried).len()
    }

    /// For each survivor, the ids of the tests that passed with it.
    pub fn passed_with_survivors(&self) -> HashMap<MutantId, HashSet<String>> {
        let tried = locked(&self.tried);
        let survivors = tried.iter().filter(|(_, result)| **result == MutantResult::Survived);
        let ids = |id| self.holding(id).into_iter().map(|test| self.baseline.tests[test].id.clone()).collect();
        survivors.map(|(id, _)| (*id, ids(*id))).collect()
    }

    /// The tests that reach a mutant, and whose failure would mean something.
    fn holding(&self, id: MutantId) -> Vec<usize> {
        let holds = |test: &usize| self.baseline.tests[*test].passed && self.trust(*test) == Trust::Steady;
        self.reached_by(id).iter().copied().filter(holds).collect()
    }

    /// Starts the tasks in order. `done` gets a task's position and results, and gets them again if they are corrected.
    pub fn run(&self, tasks: &[Task], jobs: usize, done: &(dyn Fn(usize, LineResults) + Sync)) {
        let mut results: Vec<Option<LineResults>> = vec![None; tasks.len()];
        let (mut open, mut jobs): (Vec<_>, _) = ((0..tasks.len()).collect(), jobs);
        while !open.is_empty() {
            open.sort_by_key(|at| tasks[*at].mutants.iter().any(|id| self.baseline.costly.contains(id)));
            let judge = |&at: &usize| self.judge(&tasks[at]).inspect(|results| done(at, results.clone()));
            for (at, line) in open.iter().zip(parallel_map(&open, jobs, judge)) {
                results[*at] = line;
            }
            let is_credible = |(_, result): &(MutantId, MutantResult)| match result {
                MutantResult::Killed(test) => self.trust(*test) == Trust::Steady,
                _ => true,
            };
            open = (0..tasks.len())
                .filter(|at| !results[*at].as_ref().is_some_and(|it| it.iter().all(is_credible)))
                .collect();
            locked(&self.tried).retain(|id, result| is_credible(&(*id, result.clone())));
            for trust in locked(&self.distrusted).values_mut() {
                *trust = if jobs > 1 { Trust::Steady } else { Trust::Unsteady };
            }
            jobs = 1;
        }
    }

    fn trust(&self, test: usize) -> Trust {
        locked(&self.distrusted).get(&test).copied().unwrap_or_default()
    }

    /// `None` if a test came under doubt, so that the line has to be judged again.
    fn judge(&self, task: &Task) -> Option<LineResults> {
        let mut mutants = task.mutants.to_vec();
        // One that no test reaches survives at no cost.
        mutants.sort_by_key(|id| (!self.reached_by(*id).is_empty(), !self.hints.survived.contains(id)));
        let mut results: LineResults = vec![];
        for id in mutants {
            let result = self.try_mutant(id, task, &results)?;
            let has_survived = result == MutantResult::Survived;
            results.push((id, result));
            // Another runner's tests may notice this one, and then it counts what these say of the line's other mutants.
            if has_survived && (task.is_last_chance || !task.has_all_tests) {
                return if task.is_last_chance { Some(results) } else { self.confirm(results) };
            }
        }
        self.confirm(results)
    }

    fn try_mutant(&self, id: MutantId, task: &Task, earlier: &LineResults) -> Option<MutantResult> {
        if let Some(reason) = self.baseline.unjudged.get(&id) {
            return Some(MutantResult::Unknown(reason.clone()));
        }
        let known = self.baseline.dropped.contains(&id).then_some(MutantResult::Dropped);
        if let Some(result) = known.or_else(|| locked(&self.tried).get(&id).cloned()) {
            return Some(result);
        }
        let reaching = self.reached_by(id);
        if reaching.iter().any(|test| self.trust(*test) == Trust::Doubted) {
            return None;
        }
        let mut tests = self.holding(id);
        if tests.is_empty() {
            return Some(reaching.first().map_or(self.survival(id), |test| {
                let name = &self.baseline.tests[*test].name;
                MutantResult::Unknown(format!(
                    "`{name}` runs this line, but can fail with no mutant on; {SANDBOX_ADVICE}"
                ))
            }));
        }
        let kills = locked(&self.kills);
        tests.sort_by_cached_key(|test| {
            let killed_on_this_line = earlier.iter().any(|(_, result)| *result == MutantResult::Killed(*test));
            let noticed_it_before = self.hints.noticed_by.get(&id) == Some(&self.baseline.tests[*test].id);
            Reverse((noticed_it_before, killed_on_this_line, kills.get(&(task.function, *test)).copied()))
        });
        drop(kills);
        let mut outcome = self.run_new_tests(id, &tests);
        if outcome == Outcome::Passed && task.has_all_tests {
            outcome = self.run_heirs(id, &tests);
        }
        let result = match outcome {
            Outcome::Passed => self.survival(id),
            Outcome::Failed(test) | Outcome::TimedOut(test) => {
                *locked(&self.kills).entry((task.function, test)).or_default() += 1;
                MutantResult::Killed(test)
            }
            Outcome::Unknown(reason) => return Some(MutantResult::Unknown(reason)),
        };
        locked(&self.tried).insert(id, result.clone());
        Some(result)
    }

    /// Leaves out the tests that have passed with the mutant in an earlier turn.
    fn run_new_tests(&self, id: MutantId, tests: &[usize]) -> Outcome {
        let Some(passed) = self.hints.passed.get(&id) else { return self.run_tests(Some(id), tests) };
        let new: Vec<_> =
            tests.iter().copied().filter(|test| !passed.contains(&self.baseline.tests[*test].id)).collect();
        match if new.is_empty() { Outcome::Passed } else { self.run_tests(Some(id), &new) } {
            // They may reach the line only through what the others leave in a cache.
            Outcome::Unknown(_) => self.run_tests(Some(id), tests),
            outcome => outcome,
        }
    }

    fn survival(&self, id: MutantId) -> MutantResult {
        self.baseline.doubted.get(&id).map_or(MutantResult::Survived, |reason| MutantResult::Unknown(reason.clone()))
    }

    /// Behind a cache, only the first test that asks reaches a line. The later ones may be those that check the result.
    fn run_heirs(&self, id: MutantId, tests: &[usize]) -> Outcome {
        let (all, mut took) = (&self.baseline.tests, Duration::ZERO);
        let heirs =
            self.runner.heirs_of(tests).into_iter().filter(|it| all[*it].passed && self.trust(*it) == Trust::Steady);
        let fits = |test: &usize| {
            let is_early = took < TIME_FOR_HEIRS;
            took += all[*test].took;
            is_early
        };
        let heirs: Vec<_> = heirs.take_while(fits).collect();
        if heirs.is_empty() || tests.len() > MOST_FILLERS {
            return Outcome::Passed;
        }
        self.run_tests(Some(id), &[tests, &heirs].concat())
    }

    /// Each test has to fail a second time with the mutant that it noticed, and then pass with none.
    fn confirm(&self, mut results: LineResults) -> Option<LineResults> {
        let kills = results.iter().filter_map(|(id, result)| match result {
            MutantResult::Killed(test) => Some((*id, *test)),
            _ => None,
        });
        let mut runs: Vec<_> = kills.map(|(id, test)| (Some(id), test)).collect();
        let mut controls: Vec<_> = runs.iter().map(|(_, test)| (None, *test)).collect();
        controls.sort();
        controls.dedup();
        runs.append(&mut controls);
        for (mutant, test) in runs {
            match (self.run_tests(mutant, &[test]), mutant) {
                (Outcome::Unknown(reason), _) => {
                    let killed = results.iter_mut().filter(|(_, result)| matches!(result, MutantResult::Killed(_)));
                    killed.for_each(|(_, result)| *result = MutantResult::Unknown(reason.clone()));
                    break;
                }
                (Outcome::Passed, None) | (Outcome::Failed(_) | Outcome::TimedOut(_), Some(_)) => {}
                _ => {
                    locked(&self.distrusted).insert(test, Trust::Doubted);
                    return None;
                }
            }
        }
        Some(results)
    }

    fn run_tests(&self, mutant: Option<MutantId>, tests: &[usize]) -> Outcome {
        let took: Duration = tests.iter().map(|test| self.baseline.tests[*test].took).sum();
        let started = Instant::now();
        let outcome = (!self.cancel.is_cancelled()).then(|| self.runner.run(mutant, tests, time_limit(took)));
        let ends_well = outcome == Some(Outcome::Passed);
        tracing::debug!(mutant, tests = tests.len(), passed = ends_well, ms = started.elapsed().as_millis(), "tried");
        // A test that was killed for the budget's sake has not failed.
        outcome.filter(|_| !self.cancel.is_cancelled()).unwrap_or_else(|| Outcome::Unknown(OUT_OF_TIME.into()))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::runners::mutants::baseline::BaselineTest;

    /// Says whether a test fails with a mutant, given how many tests have run before.
    struct Scripted<F>(F, AtomicUsize);

    impl<F: Fn(Option<MutantId>, usize, usize) -> bool + Sync> MutantRunner for Scripted<F> {
        fn run(&self, mutant: Option<MutantId>, tests: &[usize], _: Duration) -> Outcome {
            let failed = tests.iter().find(|test| self.0(mutant, **test, self.1.fetch_add(1, Ordering::SeqCst)));
            failed.map_or(Outcome::Passed, |test| Outcome::Failed(*test))
        }
    }

    /// Two tests reach mutants 1 to 3, and each mutant is alone on its line.
    fn results(fails: impl Fn(Option<MutantId>, usize, usize) -> bool + Sync, cancel: &Cancel) -> Vec<MutantResult> {
        results_with(&Hints::default(), fails, cancel)
    }

    fn results_with(
        hints: &Hints,
        fails: impl Fn(Option<MutantId>, usize, usize) -> bool + Sync,
        cancel: &Cancel,
    ) -> Vec<MutantResult> {
        let test = |name: &str| BaselineTest {
            id: name.into(),
            name: name.into(),
            passed: true,
            failure: String::new(),
            took: Duration::ZERO,
            reached: [1, 2, 3].into(),
        };
        let baseline = Baseline { tests: vec![test("first"), test("second")], ..Baseline::default() };
        let runner = Scripted(fails, AtomicUsize::new(0));
        let tasks =
            [&[1], &[2], &[3]].map(|mutants| Task { mutants, function: 0, is_last_chance: true, has_all_tests: true });
        let latest = Mutex::new(vec![MutantResult::Dropped; 3]);
        Trials::new(&baseline, &runner, hints, cancel)
            .run(&tasks, 1, &|at, line| locked(&latest)[at] = line[0].1.clone());
        latest.into_inner().unwrap()
    }

    #[test]
    fn a_test_that_fails_without_the_mutant_holds_nothing() {
        use MutantResult::{Killed, Survived};
        let honest = |mutant, test| test == 1 && mutant == Some(2);
        let habits: [&(dyn Fn(usize) -> bool + Sync); 4] =
            [&|_| false, &|_| true, &|runs| runs % 2 == 0, &|runs| runs == 0];
        for is_failing in habits {
            let fails = |mutant, test, runs| honest(mutant, test) || test == 0 && is_failing(runs);
            assert_eq!(results(fails, &Cancel::new()), [Survived, Killed(1), Survived]);
        }
    }

    #[test]
    fn a_test_that_turns_out_unsteady_loses_its_earlier_credit() {
        let fails = |mutant: Option<_>, test, runs| test == 0 && (mutant.is_some() || runs > 3);
        assert_eq!(results(fails, &Cancel::new()), vec![MutantResult::Survived; 3]);
    }

    #[test]
    fn the_test_that_noticed_a_mutant_before_runs_first_and_one_that_passed_with_it_not_again() {
        let hints = Hints {
            noticed_by: [(1, "second".into())].into(),
            passed: [(2, ["first".into()].into())].into(),
            ..Hints::default()
        };
        let runs = Mutex::new(vec![]);
        let fails = |mutant, test, _| {
            locked(&runs).push((mutant, test));
            (mutant, test) == (Some(1), 1)
        };
        assert_eq!(results_with(&hints, fails, &Cancel::new())[..2], [MutantResult::Killed(1), MutantResult::Survived]);
        assert_eq!(locked(&runs)[..5], [(Some(1), 1), (Some(1), 1), (None, 1), (Some(2), 1), (Some(3), 1)]);
    }

    #[test]
    fn a_failure_after_the_budget_ran_out_is_no_kill() {
        let cancel = Cancel::new();
        let fails = |_, _, _| {
            cancel.cancel();
            true
        };
        assert_eq!(results(fails, &cancel), vec![MutantResult::Unknown(OUT_OF_TIME.into()); 3]);
    }
}
