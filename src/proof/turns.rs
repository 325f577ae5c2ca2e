//! Which tests get the mutants, and in which order. Most lines are held by the nearest tests, and then need no others.

use std::collections::BTreeSet;

use super::ProofRequest;
use super::changed_lines::PlannedFile;
use super::hints::Hints;
use crate::base::{RepoPath, Result};
use crate::runners::{Runners, is_written_for, tool_of};
use crate::source::{is_test_file, lang};
use crate::vcs::Renames;

/// One start of one runner.
pub struct Turn {
    /// Its position among the runners.
    pub runner: usize,
    /// The test files, if not all.
    pub only: Option<BTreeSet<RepoPath>>,
    /// The changed files whose code its tests may run.
    pub files: BTreeSet<RepoPath>,
}

/// First come each file's own runners with their nearest tests, then those with all, and then the runners of the
/// packages that use the file's.
pub fn plan(request: &ProofRequest, files: &[PlannedFile], runners: &Runners, hints: &Hints) -> Result<Vec<Turn>> {
    let paths: Vec<_> =
        files.iter().filter(|file| !file.source.mutants.is_empty()).map(|file| &file.source.path).collect();
    let turns_by = |runners_of: &dyn Fn(&RepoPath) -> Vec<usize>| {
        let of_files: Vec<_> = paths.iter().map(|path| (*path, runners_of(path))).collect();
        let turn = |runner: usize| {
            let files = of_files.iter().filter(|(_, all)| all.contains(&runner)).map(|(path, _)| (*path).clone());
            Turn { runner, only: None, files: files.collect() }
        };
        let can_try =
            |turn: &Turn| !turn.files.is_empty() && tool_of(runners.all[turn.runner].kind).mutants().is_some();
        (0..runners.all.len()).map(turn).filter(can_try).collect::<Vec<_>>()
    };
    let own = turns_by(&|path| runners.owners(path));
    let others = turns_by(&|path| runners.dependents(path));
    let changes = request.repo.changes(request.base, request.tree, Renames::AsBothPaths)?;
    let bound = request.scenarios.iter().flat_map(|bound| &bound.tests).filter_map(|test| test.source.as_ref());
    let touched: BTreeSet<_> =
        bound.map(|source| &source.at.path).chain(changes.iter().map(|change| &change.path)).collect();
    let noticing: BTreeSet<_> = hints.noticed_by.values().collect();
    let has_noticed = |file: &RepoPath| noticing.iter().any(|test| test.contains(file.as_str()));
    let nearest = |turn: &Turn| {
        let config = Some(&runners.all[turn.runner]).filter(|it| tool_of(it.kind).starts_quickly())?;
        let is_own =
            |file: &&RepoPath| file.is_within(&config.dir) && is_written_for(config.kind, file) && holds_tests(file);
        let subjects: BTreeSet<_> = turn.files.iter().map(subject).collect();
        let (near, far): (BTreeSet<_>, BTreeSet<_>) = runners
            .own_files()
            .filter(is_own)
            .cloned()
            .partition(|it| touched.contains(it) || subjects.contains(subject(it)) || has_noticed(it));
        (!near.is_empty() && !far.is_empty()).then(|| Turn { only: Some(near), files: turn.files.clone(), ..*turn })
    };
    Ok(own.iter().filter_map(nearest).collect::<Vec<_>>().into_iter().chain(own).chain(others).collect())
}

/// A tool loads a helper file as tests if it is named, and may fail on it.
fn holds_tests(file: &RepoPath) -> bool {
    is_test_file(file) && lang::of(file).is_none_or(|language| !language.is_passed_over(file))
}

/// Gives `cart` for `cart.py`, `test_cart.py` and `cart.test.ts`.
pub fn subject(file: &RepoPath) -> &str {
    let stem = file.file_name().split('.').next().unwrap_or_default();
    stem.trim_start_matches("test_").trim_end_matches("_test").trim_start_matches('_')
}
