//! Tells source files from other files, and test files from product code.

use super::lang::{self, folders, is_under, stem};
use super::scopes;
use crate::base::RepoPath;

const LOCK_FILES: &[&str] = &[
    "Cargo.lock",
    "go.sum",
    "go.work.sum",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "deno.lock",
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "Pipfile.lock",
    "pixi.lock",
    "Gemfile.lock",
    "composer.lock",
    "flake.lock",
    "mix.lock",
    "pubspec.lock",
    "Podfile.lock",
    "Package.resolved",
    "packages.lock.json",
    "gradle.lockfile",
];

pub fn is_lock_file(path: &RepoPath) -> bool {
    LOCK_FILES.contains(&path.file_name())
}

/// Whether we can find the tests in the file's language.
pub fn has_tests_of_known_form(path: &RepoPath) -> bool {
    lang::of(path).is_some()
}

/// Whether this is a program's source in a language whose comments and strings we can tell.
pub fn is_source_file(path: &RepoPath) -> bool {
    lang::of(path).is_some() || scopes::knows(path)
}

/// Whether the path alone shows that the whole file is test code. Rust's `#[cfg(test)] mod x;` needs `TestModules`.
pub fn is_test_file(path: &RepoPath) -> bool {
    if let Some(language) = lang::of(path) {
        return language.is_test_file(path);
    }
    scopes::knows(path)
        && (["Test", "Tests", "_test", "_spec"].iter().any(|end| stem(path).ends_with(end))
            || is_under(path, &["tests", "test", "spec", "androidTest"])
            || folders(path).any(|folder| folder.ends_with(".Tests")))
}

/// Whether a search for tests has to look into the file.
pub fn may_hold_tests(path: &RepoPath) -> bool {
    is_test_file(path) || lang::has_inline_tests(path)
}
