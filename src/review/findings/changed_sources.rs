//! Reads the changed source files at base and now, and the files with tests, once for all contracts.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::Case;
use crate::base::{RepoPath, Result};
use crate::review::state::RepoState;
use crate::review::state::base_diff::BaseDiff;
use crate::source::linters::{self, Suppression};
use crate::source::{self, Callers, FileVersions, SpecialCase, TestChange, TestItem, Tree, lang};
use crate::verdict::{Location, TestSource};

/// A syntax tree takes over a hundred times the memory of its text, so larger files are not parsed.
const LARGEST_WITH_TESTS: usize = 2 << 20;
const LARGEST_WITHOUT_TESTS: usize = 256 << 10;

/// A test as it was at base.
pub(super) struct OldTest {
    pub test: TestItem,
    /// The test of the same name now, in this or another changed file.
    pub now: Option<TestSource>,
}

#[derive(Default)]
pub(super) struct ChangedSources {
    /// In the languages whose tests can be read. Sorted by path.
    pub files: Vec<FileVersions>,
    /// The files with tests that are too large to compare, or not text.
    pub unread: Vec<RepoPath>,
    /// The positions among `files` of those that held shared helpers at base.
    pub helper_files: Vec<(usize, Callers)>,
    /// Each standard assertion macro that a file newly redefines.
    pub redefined_assertions: Vec<(RepoPath, String)>,
    old_tests: OnceCell<Vec<OldTest>>,
    test_changes: OnceCell<Vec<TestChange>>,
    special_cases: OnceCell<Vec<SpecialCase>>,
    equal_to_anything: OnceCell<Vec<(Location, String)>>,
    asks_if_tested: OnceCell<Vec<(Location, String)>>,
    test_twins: OnceCell<Vec<(Location, String)>>,
    suppressions: OnceCell<Vec<Suppression>>,
}

impl Case<'_> {
    /// The text of each file that may hold tests or their helpers.
    pub(super) fn test_files(self) -> Result<Arc<Vec<(RepoPath, String)>>> {
        let tree = self.state.tree();
        let read = |path: &RepoPath| {
            let text = source::may_hold_tests(path).then(|| tree.text(path))??;
            (source::is_test_file(path) || lang::may_hold_inline_tests(path, &text)).then(|| (path.clone(), text))
        };
        self.shared.test_files.get((), || Ok(tree.files.par_iter().filter_map(read).collect()))
    }

    pub(super) fn changed_sources(self) -> Result<Arc<ChangedSources>> {
        let base_diff = self.state.base_diff(Some(self.tracked))?;
        self.shared.changed_sources.get(base_diff.base.tree.clone(), || ChangedSources::read(self.state, &base_diff))
    }
}

impl ChangedSources {
    fn read(state: &RepoState, base_diff: &BaseDiff) -> Result<Self> {
        let paths = base_diff.changes.iter().map(|change| &change.path);
        let paths: Vec<_> = paths.filter(|path| source::has_tests_of_known_form(path)).collect();
        let wanted = paths.iter().flat_map(|path| [(&base_diff.base.tree, *path), (&state.snapshot.tree, *path)]);
        let contents = state.repo.files_at(&wanted.collect::<Vec<_>>())?;
        let mut sources = Self::default();
        for (path, [before, after]) in paths.into_iter().zip(contents.as_chunks().0) {
            let [before, after] =
                [before, after].map(|content| source::text_of_file(content.as_deref().unwrap_or_default()));
            let has_tests = source::is_test_file(path)
                || [&before, &after].into_iter().flatten().any(|text| lang::shows_inline_tests(path, text));
            let limit = if has_tests { LARGEST_WITH_TESTS } else { LARGEST_WITHOUT_TESTS };
            match before.zip(after).filter(|(before, after)| before.len().max(after.len()) <= limit) {
                Some((before, after)) => sources.files.push(FileVersions { path: path.clone(), before, after }),
                None if has_tests => sources.unread.push(path.clone()),
                None => {}
            }
        }
        for (position, FileVersions { path, before, after }) in sources.files.iter().enumerate() {
            let callers = source::callers_of(path, before).filter(|_| !before.is_empty());
            sources.helper_files.extend(callers.map(|callers| (position, callers)));
            let Some(language) = lang::of(path) else { continue };
            let redefined = |text| language.redefined_assertions(text);
            let new = redefined(after).into_iter().find(|name| !redefined(before).contains(name));
            sources.redefined_assertions.extend(new.map(|name| (path.clone(), name.to_owned())));
        }
        Ok(sources)
    }

    pub fn file(&self, path: &RepoPath) -> Option<&FileVersions> {
        self.files.binary_search_by(|file| file.path.cmp(path)).ok().map(|position| &self.files[position])
    }

    pub fn test_changes(&self, tree: Tree) -> &[TestChange] {
        self.test_changes.get_or_init(|| source::compare_tests(&self.files, tree))
    }

    pub fn special_cases(&self, tree: Tree) -> &[SpecialCase] {
        self.special_cases.get_or_init(|| source::special_cases(&self.files, tree))
    }

    pub fn equal_to_anything(&self) -> &[(Location, String)] {
        self.equal_to_anything.get_or_init(|| self.files.iter().flat_map(source::equal_to_anything).collect())
    }

    pub fn asks_if_tested(&self) -> &[(Location, String)] {
        self.asks_if_tested.get_or_init(|| self.files.iter().filter_map(source::asks_if_tested).collect())
    }

    pub fn test_twins(&self) -> &[(Location, String)] {
        self.test_twins.get_or_init(|| source::new_test_twins(&self.files))
    }

    pub fn suppressions(&self) -> &[Suppression] {
        self.suppressions.get_or_init(|| linters::new_suppressions(&self.files))
    }

    /// The tests that the changed files had at base. A selector finds a test by its name, so these follow only the name.
    pub fn old_tests(&self) -> &[OldTest] {
        self.old_tests.get_or_init(|| {
            let tests = |text_of: fn(&FileVersions) -> &str| -> Vec<TestItem> {
                let read = |file: &FileVersions| source::tests_in(&file.path, text_of(file));
                self.files.par_iter().flat_map_iter(read).collect()
            };
            let before = tests(|file| &file.before);
            let after = if before.is_empty() { vec![] } else { tests(|file| &file.after) };
            let place = |test: &TestItem| (test.source.at.path.clone(), test.scope.clone(), test.name.clone());
            let old_places: HashSet<_> = before.iter().map(place).collect();
            let in_place: HashMap<_, _> = after.iter().rev().map(|test| (place(test), test)).collect();
            let elsewhere = after.iter().rev().filter(|test| !old_places.contains(&place(test)));
            let moved: HashMap<_, _> = elsewhere.map(|test| (&test.name, test)).collect();
            let follow = |test: TestItem| {
                let now = in_place.get(&place(&test)).or_else(|| moved.get(&test.name)).map(|new| new.source.clone());
                OldTest { test, now }
            };
            before.into_iter().map(follow).collect()
        })
    }
}
