//! Tells source files from other files, and test files from product code.

use super::scopes;
use super::syntax::Grammar;
use crate::base::RepoPath;

const LOCK_FILES: &str = "Cargo.lock go.sum go.work.sum package-lock.json npm-shrinkwrap.json yarn.lock pnpm- \
    lock.yaml bun.lock deno.lock uv.lock poetry.lock pdm.lock Pipfile.lock pixi.lock \
    Gemfile.lock composer.lock flake.lock mix.lock pubspec.lock Podfile.lock Package.resolved \
    packages.lock.json gradle.lockfile";

pub fn is_lock_file(path: &RepoPath) -> bool {
    LOCK_FILES.split(' ').any(|name| name == path.file_name())
}

/// Whether we can find the tests in the file's language.
pub fn has_tests_of_known_form(path: &RepoPath) -> bool {
    Grammar::of(path).is_some()
}

/// Whether this is a program's source in a language whose comments and strings we can tell.
pub fn is_source_file(path: &RepoPath) -> bool {
    Grammar::of(path).is_some() || scopes::knows(path)
}

/// Whether `test` or `tests` is a word of the path, as in `src/cart/tests.rs`.
pub fn is_named_as_tests(path: &RepoPath) -> bool {
    path.as_str().split(['/', '_', '.']).any(|word| matches!(word, "test" | "tests"))
}

/// Whether the path alone shows that the whole file is test code. Rust's `#[cfg(test)] mod x;` needs `TestModules`.
pub fn is_test_file(path: &RepoPath) -> bool {
    let folders = || path.as_str().rsplit_once('/').map_or("", |(folder, _)| folder).split('/');
    let under = |names: &[&str]| folders().any(|folder| names.iter().any(|name| name.eq_ignore_ascii_case(folder)));
    let stem = path.file_name().rsplit_once('.').map_or(path.file_name(), |(stem, _)| stem);
    let ends = |tails: &[&str]| tails.iter().any(|tail| stem.ends_with(tail));
    match Grammar::of(path) {
        Some(Grammar::Rust) => {
            folders().take_while(|folder| *folder != "src").any(|folder| matches!(folder, "tests" | "benches"))
        }
        Some(Grammar::Go) => ends(&["_test"]) || under(&["testdata"]),
        Some(Grammar::Python) => {
            stem.starts_with("test_")
                || ends(&["_test"])
                || matches!(stem, "conftest" | "tests")
                || under(&["tests", "test"])
        }
        Some(Grammar::TypeScript | Grammar::Tsx) => {
            ends(&[".test", ".spec", "_test", ".test-d", ".e2e-spec", ".cy"])
                || matches!(stem, "test" | "setupTests")
                || under(&["tests", "test", "__tests__", "__mocks__", "e2e"])
        }
        None => {
            scopes::knows(path)
                && (ends(&["Test", "Tests", "_test", "_spec"])
                    || under(&["tests", "test", "spec", "androidTest"])
                    || folders().any(|folder| folder.ends_with(".Tests")))
        }
    }
}
