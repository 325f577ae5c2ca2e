//! The project's tests under the names that a scenario binds them by.

use std::collections::HashMap;
use std::fs;

use crate::base::files::{IfExists, write_whole};
use crate::base::{Context, Error, RepoPath, Result};
use crate::review::state::RepoState;
use crate::runners::TestSourceIndex;
use crate::source::{TestItem, lang};

pub struct NamedTest {
    pub selector: String,
    pub item: TestItem,
}

/// Reads the source files, and runs nothing. A test goes by its bare name where no other test or group has that name.
pub fn tests(state: &RepoState) -> Vec<NamedTest> {
    let index = TestSourceIndex::new(state.tree(), []);
    let mut uses: HashMap<&str, usize> = HashMap::new();
    for name in index.tests().iter().flat_map(|test| test.item.scope.iter().chain([&test.item.name])) {
        *uses.entry(name).or_default() += 1;
    }
    let named = index.tests().iter().filter_map(|test| {
        let (file, item) = (test.file(), &test.item);
        let language = lang::of(file)?;
        let whole = [file.as_str()].into_iter().chain(item.scope.iter().chain([&item.name]).map(String::as_str));
        let selector = if language.test_style().has_titles {
            whole.collect::<Vec<_>>().join(" > ")
        } else if uses.get(item.name.as_str()) == Some(&1) || language.is_inherited(item) {
            item.name.clone()
        } else {
            whole.collect::<Vec<_>>().join("::")
        };
        Some(NamedTest { selector, item: item.clone() })
    });
    named.collect()
}

/// Writes a `Test:` line into the contract's file. A seal is not renewed.
pub fn bind(state: &RepoState, path: &RepoPath, scenario: &str, selector: &str) -> Result<()> {
    if state.checkout.is_some() {
        return Err(Error::refused("this contract is not in the working copy").hint("check its commit out first"));
    }
    let file = state.dir.join(path);
    let text = fs::read_to_string(&file).cannot(format_args!("read {path}"))?;
    write_whole(&file, state.tracked(path)?.contract.bound(&text, scenario, selector)?, IfExists::Replace)
}
