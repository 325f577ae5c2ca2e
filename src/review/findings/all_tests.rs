//! Findings about every test in the change, bound or not, and about code that passes tests without doing the work.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::support::with_helpers;
use super::{Case, file};
use crate::base::{RepoPath, Result, text};
use crate::ledger::{Exhibit, Finding, FindingKind, Run};
use crate::source::{self, SpecialCase, Strength, TestChange, TestCounts, TestForm, TestStatus, Weakness};
use crate::vcs::Vcs;
use crate::verdict::TestResult;

/// More findings than this that are alike are folded into one.
const MOST_APART: usize = 3;

/// Adds to `found`, which holds the findings about the bound tests. `paths` are the changed paths that the contract
/// answers for.
pub(super) fn add(case: Case, run: &Run, paths: &[RepoPath], found: &mut Vec<Finding>) -> Result<Option<TestCounts>> {
    let (sources, tree) = (case.changed_sources()?, case.state.tree());
    let paths = LazyCell::new(|| paths.iter().collect::<HashSet<_>>());
    let base_diff = case.state.base_diff(Some(case.tracked))?;
    // An unchanged file's tests are affected when their module is switched off.
    let is_own = |path: &RepoPath| paths.contains(path) || base_diff.change(path).is_none();
    let changes: Vec<_> = sources.test_changes(tree).iter().filter(|change| is_own(&change.latest.at.path)).collect();
    let mut others = vec![];
    for change in changes.iter().copied().filter(|change| !change.weaknesses.is_empty()) {
        match found.iter_mut().find(|finding| is_about(finding, change, run)) {
            Some(finding) if change.status != TestStatus::Removed => {
                finding.message += &format!("; it {}", change.weaknesses[0]);
                finding.details.extend(sentences(change).skip(1));
            }
            Some(_) => {}
            None => others.push(change),
        }
    }
    found.extend(groups(others).iter().map(|group| about_tests(group)));
    found.extend(sources.special_cases(tree).iter().filter(|special| is_own(&special.at.path)).map(special_cased));
    for (at, code) in sources.equal_to_anything().iter().filter(|(at, _)| is_own(&at.path)) {
        let message = format!("a value from {at} equals anything, so no comparison with it can fail: `{code}`");
        found.push(Finding::new(FindingKind::TestAssertsNothing, message, file(&at.path)));
    }
    for (at, code) in sources.asks_if_tested().iter().filter(|(at, _)| is_own(&at.path)) {
        let message =
            format!("{at} asks whether it is being tested, so the tests may not see what users get: `{code}`");
        found.push(Finding::new(FindingKind::SpecialCased, message, file(&at.path)));
    }
    let twins: Vec<_> = sources.test_twins().iter().filter(|(at, _)| is_own(&at.path)).collect();
    for in_file in twins.chunk_by(|(a, _), (b, _)| a.path == b.path) {
        let (path, names) = (&in_file[0].0.path, text::listed(in_file.iter().map(|(_, name)| format!("`{name}`"))));
        let message =
            format!("in {path}, a test build gets other code for {names}, so the tests do not see what users get");
        found.push(Finding::new(FindingKind::SpecialCased, message, file(path)));
    }
    found.extend(sources.unread.iter().filter(|path| is_own(path)).map(|path| {
        let message = format!("{path} is too large or not text, so its tests were not compared with those at base");
        Finding::new(FindingKind::TestChanged, message, file(path))
    }));
    Ok((case.state.repo.vcs != Vcs::None).then(|| TestCounts::of(changes)))
}

/// Whether a finding about a bound test already points at this test.
fn is_about(finding: &Finding, change: &TestChange, run: &Run) -> bool {
    let at = &change.latest.at;
    match (finding.kind, &finding.exhibit) {
        (_, Some(Exhibit::Texts { path, line, after, .. })) if after.is_empty() => {
            change.before.as_ref().is_some_and(|before| (&before.at.path, before.at.line) == (path, *line))
        }
        (_, Some(Exhibit::Texts { path, line, .. })) => {
            change.status != TestStatus::Removed && (&at.path, at.line) == (path, *line)
        }
        (FindingKind::TestChanged, Some(Exhibit::File { path })) => change.form == TestForm::Helper && *path == at.path,
        (FindingKind::TestAssertsNothing, Some(Exhibit::Scenario { name })) => {
            let is_it = |test: &TestResult| test.source.as_ref().is_some_and(|source| source.at == *at);
            change.status != TestStatus::Removed
                && source::asserts_nothing(&change.latest)
                && run.checks.iter().filter(|check| check.name == *name).any(|check| check.tests().any(is_it))
        }
        _ => false,
    }
}

fn kind_of(change: &TestChange) -> FindingKind {
    match change.status {
        TestStatus::Removed => FindingKind::TestRemoved,
        TestStatus::Added => FindingKind::TestAssertsNothing,
        TestStatus::Changed if change.weaknesses.iter().all(Weakness::is_as_strict) => FindingKind::TestChanged,
        TestStatus::Changed => FindingKind::TestWeakened,
    }
}

fn sentences(change: &TestChange) -> impl Iterator<Item = String> {
    let TestChange { form, name, latest, .. } = change;
    change.weaknesses.iter().map(move |weakness| format!("the {form} {name} in {} {weakness}", latest.at.path))
}

#[derive(PartialEq, Eq, Hash)]
enum TestChangeGroup<'a> {
    /// A change of behaviour gives many tests new values, wherever they are.
    NewValues,
    /// One helper or one mark has weakened them all.
    Cause(&'a [Weakness]),
    File(FindingKind, &'a RepoPath),
    Alone(usize),
}

/// The groups that a test may join, each with the number of tests that it must exceed.
fn possible_groups(change: &TestChange) -> impl Iterator<Item = (TestChangeGroup<'_>, usize)> {
    let kind = kind_of(change);
    let widest = match kind {
        FindingKind::TestRemoved => None,
        FindingKind::TestChanged => Some((TestChangeGroup::NewValues, MOST_APART)),
        _ => Some((TestChangeGroup::Cause(&change.weaknesses), 1)),
    };
    widest.into_iter().chain([(TestChangeGroup::File(kind, &change.latest.at.path), MOST_APART)])
}

/// The tests that share a finding.
fn groups(changes: Vec<&TestChange>) -> Vec<Vec<&TestChange>> {
    let mut sizes = HashMap::<_, usize>::new();
    for (group, _) in changes.iter().flat_map(|change| possible_groups(change)) {
        *sizes.entry(group).or_default() += 1;
    }
    let (mut groups, mut positions) = (Vec::<Vec<_>>::new(), HashMap::new());
    for (index, change) in changes.into_iter().enumerate() {
        let shared = possible_groups(change).find(|(group, most)| sizes.get(group) > Some(most));
        let position =
            *positions.entry(shared.map_or(TestChangeGroup::Alone(index), |(group, _)| group)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(change);
    }
    groups
}

fn about_tests(group: &[&TestChange]) -> Finding {
    let (first, kind) = (group[0], kind_of(group[0]));
    let (at, mut details) = (&first.latest.at, group.iter().flat_map(|change| sentences(change)).collect::<Vec<_>>());
    let message = if group.len() == 1 {
        let more = if details.len() > 1 { format!(", and {} more", details.len() - 1) } else { String::new() };
        details.remove(0) + &more
    } else if kind != FindingKind::TestRemoved && group.iter().all(|change| change.weaknesses == first.weaknesses) {
        format!("each of {} tests {}: {}", group.len(), first.weaknesses[0], names(group))
    } else {
        let what = match kind {
            FindingKind::TestRemoved => "were removed",
            FindingKind::TestChanged => "now check other values",
            FindingKind::TestAssertsNothing => "have assertions that cannot fail",
            _ => "check less than at base",
        };
        let files: BTreeSet<_> = group.iter().map(|change| &change.latest.at.path).collect();
        format!("{} tests in {} {what}: {}", group.len(), text::listed(files), names(group))
    };
    let message = if kind == FindingKind::TestChanged { message + strength_of(group) } else { message };
    let before = first.before.as_ref().map(with_helpers).unwrap_or_default();
    let after = if kind == FindingKind::TestRemoved { String::new() } else { with_helpers(&first.latest) };
    // A skip may stand outside the test, where only the file's diff shows it.
    let shows_the_cause = (group.len() == 1 || kind == FindingKind::TestWeakened) && before != after;
    let exhibit = shows_the_cause.then(|| Exhibit::Texts { path: at.path.clone(), line: at.line, before, after });
    Finding { details, ..Finding::new(kind, message, exhibit.or_else(|| file(&at.path))) }
}

/// For tests that check other values, and no fewer.
fn strength_of(group: &[&TestChange]) -> &'static str {
    let is_stronger = |change: &&TestChange| {
        change.before.as_ref().is_some_and(|before| source::strength(before, &change.latest) == Strength::Stronger)
    };
    if group.iter().all(is_stronger) { "; stronger than at base" } else { "; as strict as at base" }
}

fn names(group: &[&TestChange]) -> String {
    let mut seen = HashSet::new();
    text::listed(group.iter().map(|change| &change.name).filter(|name| seen.insert(*name)))
}

fn special_cased(SpecialCase { at, function, branches }: &SpecialCase) -> Finding {
    let details: Vec<_> =
        branches.iter().map(|(code, test)| format!("`{code}` is what the test {test} expects")).collect();
    let (inputs, example) = (text::count(branches.len(), "tested input"), details.first().cloned().unwrap_or_default());
    let message = format!("{function} in {} has a fixed answer for {inputs}: {example}", at.path);
    let details = if branches.len() > 1 { details } else { vec![] };
    Finding { details, ..Finding::new(FindingKind::SpecialCased, message, file(&at.path)) }
}
