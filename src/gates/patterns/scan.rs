//! Decides which files are searched for which bans, and searches them.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::search::{BanSearch, Occurrence, occurrences};
use crate::base::RepoPath;
use crate::source::{self, TestModules, Tree};

/// What one file gave. Searches are given by their indices.
#[derive(Clone)]
pub struct Scan<'a> {
    pub path: &'a RepoPath,
    pub searched: Vec<usize>,
    /// The searches that would apply if the file were not minified, generated or vendored.
    pub left_out: Vec<usize>,
    /// Those of `left_out` whose pattern stands in the file, if the change wrote to it.
    pub mentioned: Vec<usize>,
    /// The searches that apply to a file that is too large, not text or not readable.
    pub failed: Vec<usize>,
    pub occurrences: Vec<Occurrence>,
}

pub struct Scanner<'a> {
    pub searches: Vec<BanSearch<'a>>,
    pub tree: Tree<'a>,
    test_modules: OnceLock<TestModules>,
}

impl<'a> Scanner<'a> {
    pub fn new(searches: Vec<BanSearch<'a>>, tree: Tree<'a>) -> Self {
        Self { searches, tree, test_modules: OnceLock::new() }
    }

    pub fn is_test_module(&self, path: &RepoPath) -> bool {
        self.test_modules.get_or_init(|| TestModules::find(self.tree)).contains(path)
    }

    pub fn applying_to(&self, path: &RepoPath) -> Vec<usize> {
        (0..self.searches.len()).filter(|index| self.searches[*index].applies_to(path)).collect()
    }

    pub fn find(&self, path: &RepoPath, text: &str, chosen: &[usize]) -> Vec<Occurrence> {
        occurrences(path, text, &self.searches, chosen, || self.is_test_module(path))
    }

    pub fn scan_all(&self, files: &[&'a RepoPath]) -> Vec<Scan<'a>> {
        files.par_iter().map(|path| self.scan(path)).collect()
    }

    fn scan(&self, path: &'a RepoPath) -> Scan<'a> {
        let mut scan = Scan {
            path,
            searched: self.applying_to(path),
            left_out: vec![],
            mentioned: vec![],
            failed: vec![],
            occurrences: vec![],
        };
        let leave_out = |scan: &mut Scan| {
            let skips_it = |index: &mut usize| !self.searches[*index].includes_foreign_files();
            scan.left_out.extend(scan.searched.extract_if(.., skips_it));
        };
        if source::is_foreign_path(path) {
            leave_out(&mut scan);
        }
        if scan.searched.is_empty() {
            return scan;
        }
        match self.tree.text(path) {
            Some(text) => {
                if source::is_foreign_text(path, &text) {
                    leave_out(&mut scan);
                }
                scan.occurrences = self.find(path, &text, &scan.searched);
            }
            None if self.tree.root.join(path).is_file() => scan.failed = std::mem::take(&mut scan.searched),
            // A tracked file may have been deleted.
            None => scan.searched.clear(),
        }
        scan
    }
}
