//! Compares the tests of a change with those at base: which were added, changed or removed, and which check less.

mod collect;
mod pairing;
mod strictness;
mod weakening;

#[cfg(test)]
mod tests;

pub use collect::TestForm;
use serde::{Deserialize, Serialize};
pub use weakening::{Strength, Weakness, only_checks_more, strength};

use super::same_code::same_code;
use super::tree::{FileVersions, Tree};
use crate::verdict::TestSource;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TestStatus {
    Added,
    /// Also a test that was renamed or is newly skipped.
    Changed,
    /// Also a test that was merged into another.
    Removed,
}

/// One test that differs from base. A test that was only moved or reformatted does not.
#[derive(Debug, Clone)]
pub struct TestChange {
    pub name: String,
    pub form: TestForm,
    pub status: TestStatus,
    pub before: Option<TestSource>,
    /// The test as it is now or, if it is gone, as it was.
    pub latest: TestSource,
    pub weaknesses: Vec<Weakness>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestCounts {
    pub added: usize,
    pub changed: usize,
    pub removed: usize,
}

impl TestCounts {
    pub fn of<'a>(changes: impl IntoIterator<Item = &'a TestChange>) -> Self {
        let mut counts = Self::default();
        for change in changes.into_iter().filter(|change| matches!(change.form, TestForm::Test | TestForm::DocExample))
        {
            *match change.status {
                TestStatus::Added => &mut counts.added,
                TestStatus::Changed => &mut counts.changed,
                TestStatus::Removed => &mut counts.removed,
            } += 1;
        }
        counts
    }
}

impl std::fmt::Display for TestCounts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "tests: {} added, {} changed, {} removed", self.added, self.changed, self.removed)
    }
}

/// `tree` is the code as it is now. It supplies the helpers and modules that the change did not touch.
pub fn compare_tests(files: &[FileVersions], tree: Tree) -> Vec<TestChange> {
    let (before, after) = collect::differing_tests(files, tree);
    let pairs = pairing::pair(&before, &after);
    let change = |(&(old, new), weaknesses): (&pairing::Pair, Vec<Weakness>)| {
        let latest = new.or(old)?;
        let status = match (old, new) {
            (None, _) => TestStatus::Added,
            (_, None) => TestStatus::Removed,
            (Some(old), Some(new)) if weaknesses.is_empty() && same_code(&old.item.source, &new.item.source) => {
                return None;
            }
            _ => TestStatus::Changed,
        };
        Some(TestChange {
            name: latest.item.name.clone(),
            form: latest.form,
            status,
            before: old.map(|old| old.item.source.clone()),
            latest: latest.item.source.clone(),
            weaknesses,
        })
    };
    let mut changes: Vec<_> = pairs.iter().zip(weakening::in_pairs(&pairs)).filter_map(change).collect();
    changes.sort_by(|a, b| (&a.latest.at.path, a.latest.at.line).cmp(&(&b.latest.at.path, b.latest.at.line)));
    changes
}
