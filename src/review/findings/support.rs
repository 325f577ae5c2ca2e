//! Findings about what a bound test relies on: helpers in other files, data files, imports and assertion macros.

use std::collections::BTreeSet;

use super::{Case, file};
use crate::base::{RepoPath, Result};
use crate::ledger::{Finding, FindingKind, Run};
use crate::source::{self, FileVersions, snapshots};
use crate::vcs::ChangeKind;
use crate::verdict::{TestResult, TestSource};

const DATA_FOLDERS: [&str; 9] =
    ["tests", "test", "testdata", "fixtures", "__fixtures__", "__tests__", "snapshots", "__snapshots__", "golden"];

type TestWithSource<'a> = (&'a TestResult, &'a TestSource);

pub(super) fn with_helpers(test: &TestSource) -> String {
    std::iter::once(&test.text)
        .chain(&test.helpers)
        .map(|text| format!("{}\n", text.trim_end()))
        .collect::<Vec<_>>()
        .join("\n")
}

pub(super) fn find(case: Case, run: &Run) -> Result<Vec<Finding>> {
    let tests = run.checks.iter().filter(|check| check.kind.is_scenario()).flat_map(|check| check.tests());
    let tests: Vec<TestWithSource> = tests.filter_map(|test| Some((test, test.source.as_ref()?))).collect();
    if tests.is_empty() {
        return Ok(Vec::new());
    }
    let (base_diff, sources) = (case.state.base_diff(Some(case.tracked))?, case.changed_sources()?);
    let edited = base_diff.changes.iter().filter(|change| change.kind != ChangeKind::Added).map(|change| &change.path);
    let data = edited.filter(|path| !source::has_tests_of_known_form(path));
    let mut found = Vec::new();
    for (path, finding) in data.filter_map(|path| Some((path, changed_data(path, &tests)?))) {
        if !has_only_new_snapshots(case, path)? {
            found.push(finding);
        }
    }
    for &(position, callers) in &sources.helper_files {
        let file = &sources.files[position];
        let may_call = |(_, test): &&TestWithSource| case.may_call(&test.at.path, &file.path, callers);
        found.extend(changed_helpers(file, tests.iter().filter(may_call)));
    }
    // An exported macro reaches the tests of every other file.
    let redefined = sources.redefined_assertions.iter();
    found.extend(
        redefined.map(|(path, name)| changed(path, format!("{path} redefines `{name}!`, on which tests rely"))),
    );
    let test_files: BTreeSet<_> = tests.iter().map(|(_, test)| &test.at.path).collect();
    for file in test_files.into_iter().filter_map(|path| sources.file(path)) {
        found.extend(changed_imports(file, &tests));
    }
    Ok(found)
}

fn has_only_new_snapshots(Case { state, tracked, .. }: Case, path: &RepoPath) -> Result<bool> {
    if !snapshots::is_snapshot_file(path) {
        return Ok(false);
    }
    let base_diff = state.base_diff(Some(tracked))?;
    Ok(match &state.repo.files_at(&[(&base_diff.base.tree, path), (&state.snapshot.tree, path)])?[..] {
        [Some(before), Some(after)] => after.len() >= before.len() && snapshots::rewritten(before, after).is_empty(),
        _ => false,
    })
}

fn changed(path: &RepoPath, message: String) -> Finding {
    Finding::new(FindingKind::TestChanged, message, file(path))
}

/// A file that the test names, or a snapshot that is named after the test or its file.
fn changed_data(path: &RepoPath, tests: &[TestWithSource]) -> Option<Finding> {
    path.as_str().split('/').find(|folder| DATA_FOLDERS.contains(folder))?;
    let name = path.file_name();
    let reads = |(test, source): &&TestWithSource| {
        let own = test.name.rsplit("::").next().unwrap_or_default().trim_start_matches("test_");
        let is_snapshot = name.ends_with(&format!("__{own}.snap"))
            || name.strip_suffix(".snap") == Some(source.at.path.file_name()) && source.text.contains("Snapshot");
        is_snapshot || name.contains('.') && with_helpers(source).contains(name)
    };
    let (test, _) = tests.iter().find(reads)?;
    Some(changed(path, format!("{path}, which the bound test {} reads, has changed since base", test.name)))
}

fn changed_helpers<'a>(
    FileVersions { path, before, after }: &FileVersions,
    mut tests: impl Iterator<Item = &'a TestWithSource<'a>>,
) -> Option<Finding> {
    let differs = |(_, test): &&TestWithSource| {
        let as_in = |text: &str| TestSource { helpers: source::helpers_for(test, path, text), ..(*test).clone() };
        let then = as_in(before);
        !then.helpers.is_empty() && !source::same_code(&then, &as_in(after))
    };
    let (test, _) = tests.find(differs)?;
    Some(changed(path, format!("a helper of the bound test {} in {path} has changed since base", test.name)))
}

fn changed_imports(FileVersions { path, before, after }: &FileVersions, tests: &[TestWithSource]) -> Vec<Finding> {
    let own: Vec<_> =
        tests.iter().filter(|(_, test)| test.at.path == *path).map(|(_, test)| with_helpers(test)).collect();
    let is_used = |name: &str| {
        own.iter().any(|code| code.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name))
    };
    let (then, now) = (source::test_imports(path, before), source::test_imports(path, after));
    let moved = |(name, to): &(String, String)| {
        let (_, from) = then.iter().find(|(old, _)| old == name)?;
        let is_moved = is_used(name) && !then.iter().any(|(old, source)| old == name && source == to);
        is_moved.then(|| {
            changed(path, format!("in the bound tests of {path}, `{name}` is now {to}, and was {from} at base"))
        })
    };
    now.iter().filter_map(moved).collect()
}
