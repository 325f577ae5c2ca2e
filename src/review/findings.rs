//! What a reviewer should read first. An honest change raises none of these.

use std::collections::HashSet;
use std::io;

use super::run::{Scope, changed_paths};
use super::{Item, Project, Survey};
use crate::base::{RepoPath, Result, text};
use crate::contract::{self, Contract, Scenario};
use crate::gates::{runner_files, tests};
use crate::ledger::{Among, Exhibit, Finding, FindingKind, Role, Run};
use crate::source::{self, TestItem};
use crate::vcs::{ChangeKind, ObjectId, Repo};
use crate::verdict::{Check, TestResult, TestSource, Verdict};

const FIX_WINDOW_DAYS: u32 = 28;
/// How many earlier failing runs a test is compared with.
const FAILING_RUNS: usize = 30;

/// A tree's files, for loading a contract as it was.
pub struct FilesAt<'a>(pub &'a Repo, pub &'a ObjectId);

impl contract::Files for FilesAt<'_> {
    fn read(&self, path: &RepoPath) -> io::Result<Option<Vec<u8>>> {
        self.0.file_at(self.1, path).map_err(io::Error::other)
    }
}

fn finding(kind: FindingKind, message: String, exhibit: Option<Exhibit>) -> Finding {
    Finding { kind, message, details: Vec::new(), exhibit }
}

fn file(path: &RepoPath) -> Option<Exhibit> {
    Some(Exhibit::File { path: path.clone() })
}

pub fn add(project: &Project, survey: &Survey, item: &Item, run: &mut Run) -> Result<()> {
    let failing = earlier_failing_runs(project, survey, run);
    let at_base = tests_at_base(project, survey, item)?;
    let mut found = Vec::new();
    for scenario in &item.contract.scenarios {
        let Some(check) = run.checks.iter().find(|check| check.kind.is_scenario() && check.name == scenario.name)
        else {
            continue;
        };
        let failed_before =
            |run: &'_ Run| run.checks.iter().position(|old| old.name == check.name && old.found == Verdict::Fail);
        let failures: Vec<_> = failing.iter().filter_map(|run| Some((run, &run.checks[failed_before(run)?]))).collect();
        if check.verdict == Verdict::Pass && !failures.is_empty() {
            run.remarks.seen_failing.push(check.name.clone());
        }
        found.extend(changed_tests(scenario, check, &at_base, &failures));
        found.extend(weak_tests(scenario, check));
    }
    found.extend(contract_change(project, survey, item)?);
    if run.head.facts.role == Role::InPlay {
        found.extend(about_changed_files(project, survey, item)?);
        found.extend(overlaps(&item.contract, &survey.tasks(project, Role::InPlay)?));
    }
    let mut seen = HashSet::new();
    found.retain(|finding| seen.insert(finding.message.clone()));
    found.sort_by_key(|finding| finding.kind);
    run.remarks.findings = found;
    Ok(())
}

/// Of this task, so since its last stamp; oldest first, and one for each snapshot.
fn earlier_failing_runs(project: &Project, survey: &Survey, run: &Run) -> Vec<Run> {
    let subject = &run.head.subject;
    let stamped = survey.book.stamps(&subject.contract).next().map(|(event, _)| event.at);
    let mut heads = project.tolerate(project.ledger.latest(subject, Among::All, 200));
    heads.retain(|head| head.has_ended() && head.facts.summary.failed > 0 && Some(head.started) > stamped);
    heads.dedup_by(|a, b| a.facts.version.snapshot == b.facts.version.snapshot);
    // The oldest show the test before any weakening, and the newest the latest tests.
    let surplus = heads.len().saturating_sub(FAILING_RUNS);
    heads.drain((FAILING_RUNS / 2).min(heads.len())..(FAILING_RUNS / 2 + surplus).min(heads.len()));
    heads.iter().rev().filter_map(|head| project.tolerate(project.ledger.run(head.id))).collect()
}

/// A test as it was at base, in a file that has changed since.
struct OldTest {
    path: RepoPath,
    test: TestItem,
    /// The same test now, in this or another changed file.
    now: Option<TestSource>,
}

impl OldTest {
    fn is_bound_by(&self, scenario: &Scenario) -> bool {
        scenario.selectors.iter().any(|selector| tests::names(selector, &self.path, &self.test))
    }
}

fn tests_at_base(project: &Project, survey: &Survey, item: &Item) -> Result<Vec<OldTest>> {
    let span = survey.span(project, Some(item))?;
    let sources: Vec<_> = span.changes.iter().filter(|change| source::has_tests_of_known_form(&change.path)).collect();
    let older: Vec<_> =
        sources.iter().filter(|change| change.kind != ChangeKind::Added).map(|c| (&span.base.tree, &c.path)).collect();
    let mut old = Vec::new();
    for ((_, path), content) in older.iter().zip(project.repo.files_at(&older)?) {
        let found = source::tests_in(path, &String::from_utf8_lossy(&content.unwrap_or_default()));
        old.extend(found.into_iter().map(|test| OldTest { path: (*path).clone(), test, now: None }));
    }
    old.retain(|old| item.contract.scenarios.iter().any(|scenario| old.is_bound_by(scenario)));
    if old.is_empty() {
        return Ok(old);
    }
    let tests_now = |path| source::tests_in(path, &survey.tree().text(path).unwrap_or_default());
    let now: Vec<_> = sources.iter().flat_map(|change| tests_now(&change.path)).collect();
    let places: HashSet<_> =
        old.iter().map(|old| (old.path.clone(), old.test.scope.clone(), old.test.name.clone())).collect();
    for old in &mut old {
        let mut namesakes = now.iter().filter(|new| new.name == old.test.name);
        let in_place = namesakes.clone().find(|new| new.source.at.path == old.path && new.scope == old.test.scope);
        let moved = || {
            namesakes.find(|new| !places.contains(&(new.source.at.path.clone(), new.scope.clone(), new.name.clone())))
        };
        old.now = in_place.or_else(moved).map(|new| new.source.clone());
    }
    Ok(old)
}

pub fn had_a_test_at_base(project: &Project, survey: &Survey, item: &Item) -> Result<bool> {
    Ok(!tests_at_base(project, survey, item)?.is_empty())
}

fn with_helpers(test: &TestSource) -> String {
    std::iter::once(&test.text)
        .chain(&test.helpers)
        .map(|text| format!("{}\n", text.trim_end()))
        .collect::<Vec<_>>()
        .join("\n")
}

fn change_of_test(name: &str, since: &str, before: &TestSource, after: Option<&TestSource>) -> Option<Finding> {
    let (kind, message) = match after {
        Some(after) if source::same_code(before, after) => return None,
        Some(_) => (FindingKind::TestChanged, format!("the bound test {name} has changed since {since}")),
        None => (FindingKind::TestRemoved, format!("the bound test {name} has been removed since {since}")),
    };
    let at = after.unwrap_or(before).at.clone();
    let (before, after) = (with_helpers(before), after.map(with_helpers).unwrap_or_default());
    Some(finding(kind, message, Some(Exhibit::Texts { path: at.path, line: at.line, before, after })))
}

fn changed_tests(scenario: &Scenario, check: &Check, at_base: &[OldTest], failures: &[(&Run, &Check)]) -> Vec<Finding> {
    let bound: Vec<_> = at_base.iter().filter(|old| old.is_bound_by(scenario)).collect();
    let since_base = |old: &&OldTest| change_of_test(&old.test.name, "base", &old.test.source, old.now.as_ref());
    let mut found: Vec<_> = bound.iter().filter_map(since_base).collect();
    let mut compared = HashSet::new();
    let failed = failures.iter().flat_map(|(run, check)| check.tests().map(move |test| (run, test)));
    for (run, then) in failed.filter(|(_, test)| test.verdict == Verdict::Fail) {
        let Some(before) = &then.source else { continue };
        let now =
            check.tests().find(|test| test.id == then.id).or_else(|| check.tests().find(|test| test.name == then.name));
        let is_unknown = now.map_or(check.found == Verdict::Uncertain, |test| test.source.is_none());
        let is_as_at_base =
            bound.iter().any(|old| source::same_code(&old.test.source, before) && since_base(old).is_some());
        if is_unknown || is_as_at_base || compared.contains(&then.id) {
            continue;
        }
        let since = format!("it failed in run {}", run.head.id);
        if let Some(change) = change_of_test(&then.name, &since, before, now.and_then(|test| test.source.as_ref())) {
            compared.insert(&then.id);
            found.push(change);
        }
    }
    found
}

fn weak_tests(scenario: &Scenario, check: &Check) -> Vec<Finding> {
    let exhibit = || Some(Exhibit::Scenario { name: scenario.name.clone() });
    let sources: Vec<(&TestResult, &TestSource)> =
        check.tests().filter_map(|test| Some((test, test.source.as_ref()?))).collect();
    let empty =
        sources.iter().filter(|(test, source)| test.verdict == Verdict::Pass && source::asserts_nothing(source));
    let mut found: Vec<_> = empty
        .map(|(test, _)| {
            finding(FindingKind::TestAssertsNothing, format!("the bound test {} asserts nothing", test.name), exhibit())
        })
        .collect();
    if !sources.is_empty() && sources.len() == check.tests().count() {
        // As a programmer would write it: quotes are escaped, and numbers grouped.
        let loosened = |text: &str| text.replace(['\\', '_'], "");
        let code = loosened(&sources.iter().map(|(_, source)| with_helpers(source)).collect::<String>());
        for value in scenario.promised_values().into_iter().filter(|value| !code.contains(&loosened(value))) {
            let message = format!("\"{}\" promises \"{value}\", which appears nowhere in its test", scenario.name);
            found.push(finding(FindingKind::ValueNotInTest, message, exhibit()));
        }
    }
    found
}

/// Against base, or, for a contract that base lacks, against the last run in which it did not pass.
fn contract_change(project: &Project, survey: &Survey, item: &Item) -> Result<Option<Finding>> {
    let (span, contract) = (survey.span(project, Some(item))?, &item.contract);
    let changed = contract.sources.iter().find_map(|source| span.change(&source.path));
    let Some(changed) = changed.filter(|_| item.seal.is_none() && item.stamp.is_none()) else { return Ok(None) };
    let (earlier, since) = match contract::load(&contract.path, &FilesAt(&project.repo, &span.base.tree)) {
        Ok(at_base) => (Some(at_base), "base".to_owned()),
        Err(_) => {
            let runs = project.tolerate(project.ledger.latest(&project.subject(item.path()), Among::All, 200));
            let run =
                runs.iter().find(|run| run.has_ended() && !run.is_passing() && run.facts.version.digest != item.digest);
            let Some(run) = run else { return Ok(None) };
            (project.contract_at(&run.facts.version.digest), format!("run {}, which did not pass", run.id))
        }
    };
    let details = earlier.map(|earlier| contract.changes_since(&earlier)).unwrap_or_default();
    Ok((!details.is_empty()).then(|| {
        let message = format!("the contract is not sealed, and has changed since {since}: {}", text::listed(&details));
        Finding { details, ..finding(FindingKind::ContractChanged, message, file(&changed.path)) }
    }))
}

fn about_changed_files(project: &Project, survey: &Survey, item: &Item) -> Result<Vec<Finding>> {
    let set = changed_paths(project, survey, Some(item), &Scope::WorkingCopy)?;
    let mut found = Vec::new();
    let scripts = survey.settings.runner_scripts();
    for path in set.paths.iter().filter(|path| scripts.contains(path) || runner_files::may_change_how_tests_run(path)) {
        let (before, after) = set.texts(project, path)?;
        if scripts.contains(path) || runner_files::changes_how_tests_run(path, &before, &after) {
            found.push(finding(
                FindingKind::RunnerChanged,
                format!("{path} changes how tests are built or run"),
                file(path),
            ));
        }
    }
    for (path, added) in set.added_dependencies(project)? {
        if let Some(names) = added.ok().filter(|names| !names.is_empty()) {
            found.push(finding(
                FindingKind::DependencyAdded,
                format!("{path} adds {}", text::listed(names)),
                file(path),
            ));
        }
    }
    if let Some(tip) = survey.snapshot.head.commit.as_ref().filter(|_| !set.paths.is_empty()) {
        found.extend(recurring_fixes(&project.repo, tip, &set.paths)?);
    }
    Ok(found)
}

fn is_fix(subject: &str) -> bool {
    let mut words = subject.split(|character: char| !character.is_ascii_alphanumeric()).map(str::to_ascii_lowercase);
    subject.contains("修复") || words.any(|word| ["fix", "fixes", "fixed", "bugfix", "hotfix"].contains(&word.as_str()))
}

fn recurring_fixes(repo: &Repo, tip: &ObjectId, changed: &[RepoPath]) -> Result<Vec<Finding>> {
    let changed: HashSet<_> = changed.iter().collect();
    let mut fixes = std::collections::BTreeMap::<RepoPath, Vec<String>>::new();
    for (subject, paths) in repo.recent_commits(tip, FIX_WINDOW_DAYS, &["fix", "修复"])? {
        for path in paths.into_iter().filter(|path| is_fix(&subject) && changed.contains(path)) {
            fixes.entry(path).or_default().push(subject.clone());
        }
    }
    let recurring = fixes.into_iter().filter(|(path, commits)| commits.len() >= 2 && path.extension() != "lock");
    let describe = |(path, details): (RepoPath, Vec<String>)| {
        let message =
            format!("{path} had {} fixes in {FIX_WINDOW_DAYS} days: {}", details.len(), text::listed(&details));
        Finding { details, ..finding(FindingKind::RecurringFix, message, file(&path)) }
    };
    Ok(recurring.map(describe).collect())
}

pub fn overlaps(contract: &Contract, in_play: &[&Item]) -> Vec<Finding> {
    let others = in_play.iter().filter(|other| *other.path() != contract.path);
    let overlap = |other: &&Item| {
        let (ours, theirs) = contract.path_rules().overlap(other.contract.path_rules())?;
        let message = format!("{} allows {ours}, which overlaps {theirs} of {}", contract.path, other.path());
        Some(finding(FindingKind::Overlap, message, None))
    };
    others.filter_map(overlap).collect()
}
