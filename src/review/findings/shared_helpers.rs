//! Decides which other files may hold the helpers that a test calls.

use std::collections::HashSet;
use std::sync::Arc;

use super::Case;
use crate::base::{RepoPath, Result};
use crate::source;

/// Which tests of other files may call a file's helpers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Callers {
    /// Test code without a test is there for other files. In Go, all test files of a package share their helpers.
    Any,
    /// A file with tests of its own has helpers of common names, so a test has to be in touch with its module.
    Importers,
}

impl Callers {
    pub fn of(path: &RepoPath, text: &str) -> Option<Self> {
        if source::is_test_file(path) && (path.extension() == "go" || source::tests_in(path, text).is_empty()) {
            return Some(Self::Any);
        }
        let can_be_imported = match path.extension() {
            "py" => source::is_test_file(path),
            "rs" => source::is_test_file(path) || source::is_named_as_tests(path),
            _ => false,
        };
        can_be_imported.then_some(Self::Importers)
    }
}

pub(super) struct HelperFile {
    pub path: RepoPath,
    pub text: String,
    pub callers: Callers,
}

impl Case<'_> {
    pub(super) fn helper_files(self) -> Result<Arc<Vec<HelperFile>>> {
        let with_helpers = |(path, text): &(RepoPath, String)| {
            Callers::of(path, text).map(|callers| HelperFile { path: path.clone(), text: text.clone(), callers })
        };
        self.shared.helper_files.get((), || Ok(self.test_files()?.iter().filter_map(with_helpers).collect()))
    }

    /// Whether the tests in `test_file` may call the helpers in `path`.
    pub(super) fn may_call(self, test_file: &RepoPath, path: &RepoPath, callers: Callers) -> bool {
        let module = module_of(path);
        if callers == Callers::Any || path.extension() == "rs" && test_file.is_within(&module) {
            return true;
        }
        let read = || Ok(modules_named(test_file, &self.state.tree().text(test_file).unwrap_or_default()));
        self.shared.modules_named.get(test_file.clone(), read).is_ok_and(|named| named.contains(module.file_name()))
    }
}

/// The folder that holds the module's children.
fn module_of(path: &RepoPath) -> RepoPath {
    match path.file_name() {
        "mod.rs" | "main.rs" | "__init__.py" => path.parent().unwrap_or_default(),
        _ => path.as_str().rsplit_once('.').map_or(path.as_str(), |(stem, _)| stem).into(),
    }
}

/// In Rust, the names before a `::`. In Python, the names in imports.
fn modules_named(path: &RepoPath, text: &str) -> HashSet<String> {
    let is_apart = |c: char| !c.is_alphanumeric() && c != '_';
    if path.extension() == "rs" {
        return text.split("::").filter_map(|before| before.rsplit(is_apart).next()).map(String::from).collect();
    }
    let imports = text.lines().filter(|line| matches!(line.split_whitespace().next(), Some("from" | "import")));
    imports.flat_map(|line| line.split(is_apart)).map(String::from).collect()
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
