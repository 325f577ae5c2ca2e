//! Finds the files that are test code only because another file says so.

use super::lang;
use super::tree::Tree;
use crate::base::{RepoPath, cores, parallel_map};

/// The files and folders that a line such as `#[cfg(test)] mod name;` brings in.
pub struct TestModules(Vec<RepoPath>);

impl TestModules {
    pub fn find(tree: Tree) -> Self {
        let files: Vec<_> = tree.files.iter().filter(|path| lang::has_inline_tests(path)).collect();
        let declared = |path: &&RepoPath| tree.text(path).map(|text| Self::declared_in([(*path, text.as_str())]).0);
        // Not on rayon: all of its threads may be waiting for this very result.
        Self(parallel_map(&files, cores(), declared).into_iter().flatten().flatten().collect())
    }

    /// Those that these files declare, each given by its path and its text.
    pub fn declared_in<'a>(files: impl IntoIterator<Item = (&'a RepoPath, &'a str)>) -> Self {
        let declared = |(path, text)| Some(lang::of(path)?.test_modules(path, text));
        Self(files.into_iter().filter_map(declared).flatten().collect())
    }

    pub fn contains(&self, path: &RepoPath) -> bool {
        self.0.iter().any(|module| path.is_within(module))
    }
}
