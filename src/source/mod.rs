//! What source files hold: their tests, and which parts are code, comments, strings or test code.

mod assertions;
mod helpers;
mod imports;
mod outline;
mod regions;
mod rust;
mod scopes;
mod syntax;
mod tokens;

use std::fs;
use std::path::Path;

pub use assertions::asserts_nothing;
pub use imports::{redefined_assertions, test_imports};
pub use regions::{Place, Regions};
pub use rust::TestModules;
pub use scopes::SYNTAXES;
use syntax::Grammar;
pub use tokens::{same_code, same_text};

use crate::base::{RepoPath, text};
use crate::verdict::{Location, TestSource};

/// Nobody writes a larger source file by hand.
const SIZE_LIMIT: u64 = 8 << 20;

/// The files of a working copy or a checkout that are not ignored, sorted.
#[derive(Debug, Clone, Copy)]
pub struct Tree<'a> {
    pub root: &'a Path,
    pub files: &'a [RepoPath],
}

impl Tree<'_> {
    /// The file's text with `\n` line ends. `None` if it is unreadable, huge, not text or not a regular file.
    pub fn text(&self, path: &RepoPath) -> Option<String> {
        let path = self.root.join(path);
        fs::metadata(&path).ok().filter(|file| file.is_file() && file.len() <= SIZE_LIMIT)?;
        let text = String::from_utf8_lossy(&fs::read(path).ok()?).into_owned();
        // UTF-16 and binary data are full of NULs. A stray one in a string literal is still text.
        if text.matches('\0').count() * 10 > text.len() {
            return None;
        }
        Some(if text.starts_with('\u{feff}') || text.contains('\r') { text::normalised(&text) } else { text })
    }
}

/// One test as it is written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TestItem {
    /// The inline modules, classes or `describe` titles around it, outermost first.
    pub scope: Vec<String>,
    pub name: String,
    pub source: TestSource,
    /// Written as `test.fails` or `test.failing`, which a runner reports as passed when it fails.
    pub expects_failure: bool,
}

/// The tests of a Rust, Python, JavaScript, TypeScript or Go file, in order.
pub fn tests_in(path: &RepoPath, text: &str) -> Vec<TestItem> {
    let text = &text::normalised(text);
    let Some(outline) = outline::of(path, text) else { return vec![] };
    let item = |test: &outline::Test| TestItem {
        scope: outline.titles(test.code.scope),
        name: test.name.clone(),
        source: TestSource {
            at: Location { path: path.clone(), line: test.line },
            text: outline.text_of(&test.code).to_owned(),
            helpers: outline.helpers_of(&test.code),
        },
        expects_failure: test.expects_failure,
    };
    outline.tests.iter().map(item).collect()
}

/// The helpers in another file that a test names.
pub fn helpers_for(test: &TestSource, path: &RepoPath, text: &str) -> Vec<String> {
    let is_script = |path| Grammar::of(path).is_some_and(Grammar::is_script);
    let in_reach = match Grammar::of(path) {
        _ if *path == test.at.path => false,
        Some(Grammar::Go) => path.parent() == test.at.path.parent(),
        grammar => grammar == Grammar::of(&test.at.path) || is_script(path) && is_script(&test.at.path),
    };
    let Some(outline) = in_reach.then(|| outline::of(path, text)).flatten() else { return vec![] };
    let code = std::iter::once(&test.text).chain(&test.helpers);
    outline.helpers_named(code.flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && c != '_')))
}

/// Whether [`tests_in`] can read the file's language.
pub fn has_tests_of_known_form(path: &RepoPath) -> bool {
    Grammar::of(path).is_some()
}

/// Whether this is a program's source in a language whose comments and strings we can tell.
pub fn is_source_file(path: &RepoPath) -> bool {
    Grammar::of(path).is_some() || scopes::knows(path)
}

/// Whether the path alone shows that the whole file is test code. Rust's `#[cfg(test)] mod x;` needs [`TestModules`].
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

#[cfg(test)]
mod tests;
