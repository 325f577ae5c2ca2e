//! Go: one build holds every mutant, and the test binaries are started directly.

mod build;
mod switches;
mod test_run;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use build::{Build, TestBinary};
use test_run::{Launcher, TestRun};

use crate::base::parallel_map;
use crate::base::process::{Ending, MemoryLimit};
use crate::runners::ToolError;
use crate::runners::events::EventFolder;
use crate::runners::go::listing::Module;
use crate::runners::mutants::baseline::{Baseline, BaselineTest, MutantRunner, MutantSetup, Outcome};
use crate::runners::mutants::mutant::MutantId;
use crate::runners::mutants::reach::{Detached, doubt_unreached_files, reached};
use crate::verdict::Verdict;

/// Each test gets a process of its own, which shows exactly what it reaches. Where `TestMain` makes a start slow,
/// tests share processes, so that the starts of one package take about this long in all.
const TIME_FOR_STARTS: Duration = Duration::from_secs(10);
/// Linux takes no argument of more than 128 KiB, and each name goes into one pattern.
const NAMES_IN_A_PATTERN: usize = 1000;
const SLOWDOWN_OF_A_START: u32 = 3;

struct Package {
    binary: TestBinary,
    time_to_start: Duration,
    names: Vec<String>,
}

struct GoRunner<'a> {
    launcher: Launcher<'a>,
    packages: Vec<Package>,
    /// For each test of the baseline, the position of its package, and its name.
    tests: Vec<(usize, String)>,
    detached: Detached,
    /// It holds the binaries.
    _folder: EventFolder,
}

pub fn prepare<'a>(setup: &MutantSetup<'a>) -> Result<(Baseline, Box<dyn MutantRunner + 'a>), ToolError> {
    let (mut folder, mut baseline) = (EventFolder::new(setup.request.env, &[])?, Baseline::default());
    let Build { binaries, mut problem } = build::build(setup, folder.path(), &mut baseline)?;
    let launcher = Launcher { request: setup.request, memory: MemoryLimit::default() };
    setup.request.announce("running the tests with the switches off");
    let listings = parallel_map(&binaries, setup.request.env.jobs, |binary| launcher.list(binary));
    let mut packages = vec![];
    for (binary, listing) in binaries.into_iter().zip(listings) {
        let listing = listing?;
        if !listing.ending.is_success() {
            let dir = setup.request.repo_path(&binary.dir, "");
            problem = Some(ToolError::new(format!("the Go tests in {dir}/ do not start in the scratch copy")));
        }
        packages.push(Package { binary, time_to_start: listing.took, names: listing.output.listed });
    }
    let tests = run_all(&launcher, &packages, &mut baseline)?;
    match problem {
        Some(problem) if tests.is_empty() => return Err(problem),
        Some(problem) => doubt_unreached_files(setup.files, problem, &mut baseline),
        None => {}
    }
    launcher.memory.enforce();
    let detached = Detached::new(reached(&mut folder)?, &mut baseline);
    Ok((baseline, Box::new(GoRunner { launcher, packages, tests, detached, _folder: folder })))
}

fn run_all(
    launcher: &Launcher,
    packages: &[Package],
    baseline: &mut Baseline,
) -> Result<Vec<(usize, String)>, ToolError> {
    let request = launcher.request;
    let module = Module::read(request)?;
    let files = module.tests.iter().filter_map(|test| Some((test.file.as_ref()?, test.parts.first()?.as_str())));
    let files: HashMap<_, _> = files.map(|(file, name)| ((file.parent().unwrap_or_default(), name), file)).collect();
    let mut groups = vec![];
    for (at, package) in packages.iter().enumerate() {
        let starts = (TIME_FOR_STARTS.div_duration_f64(package.time_to_start) as usize).max(1);
        let size = package.names.len().div_ceil(starts).clamp(1, NAMES_IN_A_PATTERN);
        groups.extend(package.names.chunks(size).map(|names| (at, names.iter().map(String::as_str).collect())));
    }
    let run = |(at, names): &(usize, Vec<&str>)| {
        let limit = request.env.timeout.saturating_mul(u32::try_from(names.len()).unwrap_or(u32::MAX));
        launcher.run(&packages[*at].binary, names, None, limit.saturating_add(packages[*at].time_to_start))
    };
    let mut tests = vec![];
    for (group, result) in groups.iter().zip(parallel_map(&groups, request.env.jobs, run)) {
        // A package's tests may not be made for running side by side.
        let result = if request.env.jobs > 1 && !result.as_ref().is_ok_and(|it| it.ending.is_success()) {
            run(group)
        } else {
            result
        }?;
        let dir = request.repo_path(&packages[group.0].binary.dir, "");
        let has_failed_test = result.output.verdicts.values().any(|verdict| *verdict == Verdict::Fail);
        for &name in &group.1 {
            let passed = match result.output.verdicts.get(name) {
                Some(Verdict::Skip) => continue,
                // The runner's own `-skip` left it out.
                None if result.ending.is_success() => continue,
                verdict => verdict == Some(&Verdict::Pass) && (result.ending.is_success() || has_failed_test),
            };
            let file = files.get(&(dir.clone(), name)).map_or_else(|| dir.join("*_test.go"), |file| (*file).clone());
            let id = request.test_id(Some(&file), name).to_string();
            let (reached, failure) =
                (result.reached.clone(), if passed { String::new() } else { result.printed.clone() });
            baseline.tests.push(BaselineTest { id, name: name.into(), passed, failure, took: result.took, reached });
            tests.push((group.0, name.to_owned()));
        }
    }
    Ok(tests)
}

impl GoRunner<'_> {
    fn outcome(&self, run: &TestRun, tests: &[usize]) -> Outcome {
        let verdict = |test: &usize| run.output.verdicts.get(&self.tests[*test].1);
        let failed = tests.iter().find(|test| verdict(test) == Some(&Verdict::Fail));
        let running = tests.iter().find(|test| run.output.last_running.as_ref() == Some(&self.tests[**test].1));
        let suspect = *running.unwrap_or(&tests[0]);
        match (failed, tests.iter().find(|test| verdict(test).is_none())) {
            (Some(test), _) => Outcome::Failed(*test),
            _ if run.ending == Ending::TimedOut => Outcome::TimedOut(suspect),
            _ if !run.ending.is_success() => Outcome::Failed(suspect),
            (None, Some(test)) => Outcome::Unknown(format!("Go did not report on {}", self.tests[*test].1)),
            (None, None) => Outcome::Passed,
        }
    }

    /// Go runs a package's tests in the order of the source, so the likeliest test gets a process of its own.
    fn batches(&self, tests: &[usize]) -> Vec<Vec<usize>> {
        let mut by_package = BTreeMap::<_, Vec<_>>::new();
        tests.iter().skip(1).for_each(|test| by_package.entry(self.tests[*test].0).or_default().push(*test));
        let rest = by_package.values().flat_map(|tests| tests.chunks(NAMES_IN_A_PATTERN));
        tests.chunks(1).take(1).chain(rest).map(Vec::from).collect()
    }
}

impl MutantRunner for GoRunner<'_> {
    fn trace(&self, test: usize, limit: Duration) -> (Outcome, BTreeSet<MutantId>) {
        let (package, name) = (&self.packages[self.tests[test].0], &self.tests[test].1);
        match self.launcher.run(&package.binary, &[name], None, limit + package.time_to_start * SLOWDOWN_OF_A_START) {
            Ok(run) => (self.outcome(&run, &[test]), run.reached),
            Err(error) => (Outcome::Unknown(error.cause), BTreeSet::new()),
        }
    }

    fn run(&self, mutant: Option<MutantId>, tests: &[usize], limit: Duration) -> Outcome {
        let mut was_reached = false;
        for batch in self.batches(tests) {
            let package = &self.packages[self.tests[batch[0]].0];
            let names: Vec<_> = batch.iter().map(|test| self.tests[*test].1.as_str()).collect();
            let limit = limit + package.time_to_start * SLOWDOWN_OF_A_START;
            let run = match self.launcher.run(&package.binary, &names, mutant, limit) {
                Ok(run) => run,
                Err(error) => return Outcome::Unknown(error.cause),
            };
            let is_reached = mutant.is_some_and(|id| run.reached.contains(&id));
            match self.outcome(&run, &batch) {
                Outcome::Passed => was_reached |= is_reached,
                outcome => return self.detached.checked(outcome, mutant, is_reached),
            }
        }
        self.detached.checked(Outcome::Passed, mutant, was_reached)
    }
}
