//! The probe: varies the inputs of the tests that reach the change, and compares the old code with the new.
//!
//! It runs on the proof's copies, switches and workers. Its own hooks go into the tests, and not into the product.

mod causes;
mod changed_code;
mod choice;
mod differences;
mod hooks;
mod observations;
mod round;
mod side;
mod test_files;
mod value;
mod variations;
mod wording;

use std::collections::{BTreeMap, HashSet};

use changed_code::{ChangedCode, ChangedFile};
use round::{Allowance, Finding};
use side::Setting;
use test_files::TestFiles;

use crate::base::process::Cancel;
use crate::base::{Error, RepoPath, Result, text};
use crate::proof::{self, Budget, Progress, ProofRequest};
use crate::runners::{RunnerConfig, Runners, tool_of};
use crate::settings::RunnerKind;
use crate::source::{self, TestModules, Tree};
use crate::vcs::{Change, Renames};
use crate::verdict::probe::{Probe, Report};

/// More would not be read.
const MOST_REPORTS: usize = 10;

/// What is probed with one runner.
struct Job {
    runner: RunnerConfig,
    files: Vec<ChangedFile>,
    tests: TestFiles,
}

struct Prober<'a> {
    request: &'a ProofRequest<'a>,
    runners: Vec<RunnerConfig>,
    product_changes: Vec<&'a Change>,
    probe: Probe,
    findings: Vec<Finding>,
}

/// It fails if it is cancelled, or if the repository cannot be read.
pub fn probe(request: &ProofRequest) -> Result<Probe> {
    let budget = Budget::new(request.budget);
    (request.on_progress)(Progress::Doing("making a scratch copy"));
    let changes = request.repo.changes(request.base, request.tree, Renames::AsBothPaths)?;
    let mut prober =
        Prober { request, runners: vec![], product_changes: vec![], probe: Probe::default(), findings: vec![] };
    let jobs = prober.plan(&changes)?;
    let ((), ran_out) = request.cancel.within(budget.left(), |cancel| {
        for job in &jobs {
            prober.run(job, cancel);
        }
    });
    if request.cancel.is_cancelled() {
        return Err(Error::interrupted());
    }
    Ok(Probe { complete: !ran_out, reports: merged(prober.findings), ..prober.probe })
}

impl<'a> Prober<'a> {
    fn plan(&mut self, changes: &'a [Change]) -> Result<Vec<Job>> {
        let request = self.request;
        let (copy, paths) = (request.check_out(request.tree)?, request.repo.files_in(request.tree)?);
        let tree = Tree { root: &copy.checkout.dir, files: &paths };
        let (test_modules, mut runners) = (TestModules::find(tree), Runners::of(tree, request.settings));
        request.runner.inspect(|name| runners.add_named(name));
        let mut by_runner = BTreeMap::<_, Vec<_>>::new();
        for versions in proof::product_files(request, tree, &test_modules)? {
            if source::is_foreign_path(&versions.path) || source::is_foreign_text(&versions.path, &versions.after) {
                continue;
            }
            let file = ChangedFile::new(versions);
            let takes_orders = |at: &usize| tool_of(runners.all[*at].kind).mutants().is_some();
            match runners.owners(&file.path).into_iter().find(takes_orders) {
                _ if file.lines.is_empty() => {}
                _ if (request.is_excluded)(&file.path) => self.gap([&file.path], "the settings leave it out"),
                Some(runner) => by_runner.entry(runner).or_default().push(file),
                None => self.gap([&file.path], "no runner that can take other inputs has tests for it"),
            }
        }
        self.product_changes = changes.iter().filter(|change| proof::is_product(change, &test_modules)).collect();
        self.runners.clone_from(&runners.all);
        let job = |(at, files): (usize, Vec<ChangedFile>)| {
            let runner = runners.all[at].clone();
            Ok(Job {
                tests: TestFiles::choose(request, &runners, &runner, &files, changes, &test_modules)?,
                runner,
                files,
            })
        };
        by_runner.into_iter().map(job).collect()
    }

    fn gap<'p>(&mut self, files: impl IntoIterator<Item = &'p RepoPath>, why: &str) {
        self.probe.gaps.push(format!("{}: {}", text::listed(files), text::shortened(&text::one_line(why), 400)));
    }

    /// The tests as they are now run first. Then come those of base, if the change rewrote some or base cannot run these.
    fn run(&mut self, job: &Job, cancel: &Cancel) {
        let (request, code) = (self.request, ChangedCode::new(job.files.iter().collect()));
        let Some(dialect) = job.files.first().and_then(|file| hooks::dialect_of(&file.path)) else { return };
        let play = |tests_of, test_files: &[(RepoPath, bool)], allowance| {
            let (runners, runner, product_changes) = (&self.runners[..], &job.runner, &self.product_changes[..]);
            let setting = Setting { request, tests_of, product_changes, runners, runner, dialect, test_files, cancel };
            if test_files.is_empty() { Ok(round::Found::default()) } else { round::play(&setting, &code, allowance) }
        };
        let allowance = allowance_for(job.runner.kind);
        let with_new_tests = play(request.tree, &job.tests.now, allowance);
        let was_compared = with_new_tests.as_ref().is_ok_and(|found| found.is_compared);
        let with_old_tests = if was_compared {
            play(request.base, &job.tests.rewritten, Allowance { varied: 0, tested: allowance.tested / 2 })
        } else {
            play(request.base, &job.tests.at_base, Allowance { varied: allowance.varied / 2, ..allowance })
        };
        let gap = match (&with_new_tests, &with_old_tests) {
            _ if cancel.is_cancelled() => Some("the time was up before all inputs had run".into()),
            (Err(why), _) => Some(format!("its tests do not run with the probe's hooks: {why}")),
            (Ok(new), Ok(old)) if !new.is_reached && !old.is_reached => {
                Some("no test that can be varied reaches it".into())
            }
            (Ok(new), Err(why)) if !was_compared => {
                Some(format!("only crashes were looked for: {}", new.problem_at_base.as_ref().unwrap_or(why)))
            }
            (_, Err(why)) => Some(format!("the tests of base do not run on the new code: {why}")),
            _ => None,
        };
        for found in [with_old_tests, with_new_tests].into_iter().flatten() {
            self.probe.inputs += found.inputs;
            self.findings.extend(found.findings);
        }
        gap.inspect(|why| self.gap(job.files.iter().map(|file| &file.path), why));
    }
}

/// A count, and not a time, so that the answer does not depend on the machine. It follows what one run costs.
fn allowance_for(kind: RunnerKind) -> Allowance {
    match kind {
        RunnerKind::Pytest | RunnerKind::Unittest | RunnerKind::Cargo | RunnerKind::Go => {
            Allowance { tested: 40, varied: 300 }
        }
        RunnerKind::Vitest | RunnerKind::Jest => Allowance { tested: 16, varied: 80 },
        _ => Allowance { tested: 6, varied: 30 },
    }
}

/// One report for each cause. Of two, a tested input wins, and then the test of base, which comes first.
fn merged(mut findings: Vec<Finding>) -> Vec<Report> {
    findings.sort_by_key(|it| (it.is_of_a_field, !it.is_tested));
    let (mut lines, mut causes, mut behaviours) = (HashSet::new(), HashSet::new(), HashSet::new());
    findings.retain(|Finding { report, shape, is_of_a_field, .. }| {
        let line = (report.path.clone(), report.line);
        // An object's field says something new only of a line that has no other report.
        (lines.insert(line.clone()) || !is_of_a_field)
            && causes.insert((line, shape.clone()))
            && behaviours.insert(report.behaviour())
    });
    let mut reports: Vec<_> = findings.into_iter().map(|it| it.report).collect();
    // A crash where base gave a result is a regression for certain.
    reports.sort_by_key(|it| (it.is_asked_for, it.before.is_none(), it.kind, it.path.clone(), it.line));
    reports.truncate(MOST_REPORTS);
    reports
}
