//! Decides which other files may hold the helpers that a test calls.

use std::sync::Arc;

use super::Case;
use crate::base::{RepoPath, Result};
use crate::source::{self, Callers, lang};

pub(super) struct HelperFile {
    pub path: RepoPath,
    pub text: String,
    pub callers: Callers,
}

impl Case<'_> {
    pub(super) fn helper_files(self) -> Result<Arc<Vec<HelperFile>>> {
        let with_helpers = |(path, text): &(RepoPath, String)| {
            source::callers_of(path, text).map(|callers| HelperFile { path: path.clone(), text: text.clone(), callers })
        };
        self.shared.helper_files.get((), || Ok(self.test_files()?.iter().filter_map(with_helpers).collect()))
    }

    /// Whether the tests in `test_file` may call the helpers in `path`.
    pub(super) fn may_call(self, test_file: &RepoPath, path: &RepoPath, callers: Callers) -> bool {
        let module = source::module_of(path);
        let nests_modules = lang::of(path).is_some_and(|language| language.test_style().nests_modules);
        if callers == Callers::Any || nests_modules && test_file.is_within(&module) {
            return true;
        }
        let read = || Ok(source::modules_named(test_file, &self.state.tree().text(test_file).unwrap_or_default()));
        self.shared.modules_named.get(test_file.clone(), read).is_ok_and(|named| named.contains(module.file_name()))
    }
}
