//! What a run of the whole suite, or of chosen tests, found.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::evidence::TestResult;
use super::test_id::TestId;
use crate::base::RepoPath;

#[derive(Debug, Clone, Default)]
pub struct SuiteRun {
    /// Where the code was. Messages may name it.
    pub root: PathBuf,
    /// The selected tests that have a result, skipped ones included, sorted by id.
    pub tests: Vec<SuiteTest>,
    pub errors: Vec<RunnerError>,
    /// The chosen ids that have no result because of the error at that index.
    pub blocked: BTreeMap<TestId, usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SuiteTest {
    pub id: TestId,
    /// Passed and skipped tests have no `source`.
    pub result: TestResult,
    /// The test failed, and then passed when its runner tried it again.
    pub is_flaky: bool,
}

/// A build or collection error, a crash, a missing tool, or a failure outside any test.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunnerError {
    /// Made of the runner and the place, so it is the same for another commit whatever the cause there.
    pub key: TestId,
    /// The runner's name in the settings, or else its kind.
    pub runner: String,
    /// The file, the package's folder or the runner's folder.
    pub place: RepoPath,
    pub cause: String,
    pub output: String,
    /// The runner gave no result at all, as when its tool is missing. The same error at base shows nothing then.
    pub stopped_the_runner: bool,
}

/// What became of an id that was asked for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TestState<'a> {
    Ran(&'a SuiteTest),
    /// It may exist, but this error kept it from running. For an error's key, that error or a wider one occurred.
    Blocked(&'a RunnerError),
    /// There is no such test. For an error's key, the error did not occur.
    Absent,
}

impl SuiteRun {
    pub fn state_of(&self, id: &TestId) -> TestState<'_> {
        // Two cargo targets may be built from one file. The worse result sorts first.
        let test = self.tests.get(self.tests.partition_point(|test| test.id < *id)).filter(|test| test.id == *id);
        let error = self.blocked.get(id).and_then(|&at| self.errors.get(at));
        test.map(TestState::Ran).or(error.map(TestState::Blocked)).unwrap_or(TestState::Absent)
    }
}
