//! Finds the tests of a file, and the helpers that they call in other files.

use std::collections::HashSet;

use super::expression::names_in;
use super::file_kinds::is_test_file;
use super::lang::{self, Callers};
use super::test_outline::{TestItem, TestOutline};
use crate::base::{RepoPath, text};
use crate::verdict::TestSource;

/// In order. A file in a language without a grammar has none.
pub fn tests_in(path: &RepoPath, text: &str) -> Vec<TestItem> {
    let Some(language) = lang::of(path) else { return vec![] };
    // Parsing a large file takes seconds, and most files plainly hold no test.
    if !language.is_test_file(path) && !language.test_style().signs.iter().any(|sign| text.contains(sign)) {
        return vec![];
    }
    let text = &text::normalised(text);
    let Some(outline) = outline_of(path, text) else { return vec![] };
    outline.tests.iter().filter(|test| !test.is_macro_call).map(|test| outline.item(path, test)).collect()
}

pub fn outline_of<'a>(path: &RepoPath, text: &'a str) -> Option<TestOutline<'a>> {
    let language = lang::of(path)?;
    let tree = language.grammar().parse(text)?;
    let mut outline = TestOutline::new(text);
    language.read_tests(&mut outline, tree.root_node(), path);
    outline.tests.sort_by_key(|test| test.code.line);
    Some(outline)
}

/// The helpers in another file that a test names.
pub fn helpers_for(test: &TestSource, path: &RepoPath, text: &str) -> Vec<String> {
    if *path == test.at.path || !shares_helpers(path, &test.at.path) {
        return vec![];
    }
    let Some(outline) = outline_of(path, text) else { return vec![] };
    let code = std::iter::once(&test.text).chain(&test.helpers);
    outline.helpers_named(code.flat_map(|code| names_in(code)))
}

/// Whether the tests in one of the two files can call the helpers in the other.
pub fn shares_helpers(one: &RepoPath, other: &RepoPath) -> bool {
    let Some((language, second)) = lang::of(one).zip(lang::of(other)) else { return false };
    language.name() == second.name() && language.shares_helpers(one, other)
}

/// Which tests of other files may call this file's helpers.
pub fn callers_of(path: &RepoPath, text: &str) -> Option<Callers> {
    let callers = lang::of(path).and_then(|language| language.callers_of(path));
    // Test code without a test is there for other files.
    if callers != Some(Callers::Any) && is_test_file(path) && tests_in(path, text).is_empty() {
        return Some(Callers::Any);
    }
    callers
}

/// The modules whose helpers a file with tests may have imported.
pub fn modules_named(path: &RepoPath, text: &str) -> HashSet<String> {
    let names = lang::of(path).map(|language| language.modules_named(text));
    names.into_iter().flatten().map(String::from).collect()
}

/// The file's path without its extension, or the folder that the file stands for.
pub fn module_of(path: &RepoPath) -> RepoPath {
    if lang::of(path).is_some_and(|language| language.test_style().folder_modules.contains(&path.file_name())) {
        return path.parent().unwrap_or_default();
    }
    path.as_str().rsplit_once('.').map_or(path.as_str(), |(stem, _)| stem).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn python_names_a_module_only_in_an_import() {
        let text = "from tests.test_cart import same\nimport test_pay as pay\n\ndef test_tax():\n    same(1, 1)\n";
        let named = modules_named(&"tests/test_all.py".into(), text);
        assert_eq!(["test_cart", "test_pay", "test_tax"].map(|name| named.contains(name)), [true, true, false]);
        assert_eq!(module_of(&"tests/test_cart.py".into()).file_name(), "test_cart");
    }
}
