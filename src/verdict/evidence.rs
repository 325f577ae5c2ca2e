//! What a check rests on: tests, output, paths, hits and opinions.

use serde::{Deserialize, Serialize};

use super::outcome::Verdict;
use crate::base::RepoPath;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Evidence {
    Test(TestResult),
    /// A test of the suite that failed and blocks nothing.
    Excused {
        test: TestResult,
        excuse: Excuse,
    },
    /// What a required check printed, or a compiler or a runner when no test could run.
    Output {
        text: String,
    },
    /// What a required check said about one line.
    Message {
        at: Location,
        text: String,
        /// That line, with a few around it.
        source: Option<TestSource>,
    },
    Path(PathJudgment),
    Hit(Hit),
    Opinion(Opinion),
    /// One fact in words, such as a change since the seal or a new dependency.
    Remark {
        text: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Excuse {
    #[strum(to_string = "also fails at base")]
    FailsAtBase,
    #[strum(to_string = "is flaky: it failed, then passed on the same code")]
    Flaky,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub path: RepoPath,
    /// Counted from 1.
    pub line: usize,
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.path, self.line)
    }
}

/// One test, as its runner reported it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    /// Unique in the repository, and the same from run to run.
    pub id: String,
    /// The name as its runner writes it.
    pub name: String,
    pub verdict: Verdict,
    /// The assertion, or why it was skipped. Empty for a pass.
    pub message: String,
    pub failed_at: Option<Location>,
    /// Bounded, and with a line of the form `N passed; M failed`.
    pub output: String,
    pub duration_ms: u64,
    pub source: Option<TestSource>,
}

/// A test's text as the run saw it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestSource {
    pub at: Location,
    /// Whole lines from `at` on, attributes and decorators included.
    pub text: String,
    /// The test code of the same file that it names: helper functions, macros and constants.
    pub helpers: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathJudgment {
    pub path: RepoPath,
    pub finding: PathFinding,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub enum PathFinding {
    Forbidden {
        rule: String,
    },
    Outside,
    Allowed {
        rule: String,
    },
    ClaimedBy {
        contract: RepoPath,
    },
    OwnFile,
    /// The contract has no allow-list, and does not forbid the path.
    NotForbidden,
    /// It breaks a rule, and a person has accepted that.
    Waived,
}

impl PathFinding {
    pub fn verdict(&self) -> Verdict {
        if matches!(self, Self::Forbidden { .. } | Self::Outside) { Verdict::Fail } else { Verdict::Pass }
    }

    pub fn why(&self) -> String {
        match self {
            Self::Forbidden { rule } => format!("forbidden by {rule}"),
            Self::Outside => "not covered by any allowed path".into(),
            Self::Allowed { rule } => format!("allowed by {rule}"),
            Self::ClaimedBy { contract } => format!("belongs to {contract}"),
            Self::OwnFile => "the contract's own file".into(),
            Self::NotForbidden => "not forbidden".into(),
            Self::Waived => "waived by a person".into(),
        }
    }
}

/// One place where banned code stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hit {
    pub pattern: String,
    pub at: Location,
    pub text: String,
    pub was_at_base: bool,
}

/// What a model thinks of a scenario. It is evidence, and settles nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Opinion {
    /// The model's name.
    pub model: String,
    /// From 0 to 1.
    pub confidence: f64,
    /// The verdict that the model would give.
    pub verdict: Verdict,
    /// Its reasons, shown to the reviewer.
    pub reasoning: String,
}
