//! A test's identity, which is the same in the working copy and in a copy of any other commit.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::evidence::TestResult;

/// `file::name`, with `[runner] ` in front if the settings name several runners.
/// It holds no absolute path, hash or line number.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TestId(String);

impl TestId {
    pub fn of(test: &TestResult) -> Self {
        Self(test.id.clone())
    }

    pub fn new(runner_prefix: &str, file: &str, name: &str) -> Self {
        Self(format!("{runner_prefix}{file}::{name}"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The file and the name, if the id has that runner's prefix.
    pub fn split(&self, runner_prefix: &str) -> Option<(&str, &str)> {
        self.0.strip_prefix(runner_prefix)?.split_once("::")
    }

    pub fn is_prefix_of_any(&self, ids: &BTreeSet<Self>) -> bool {
        ids.range(self..).next().is_some_and(|id| id.0.starts_with(&self.0))
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
