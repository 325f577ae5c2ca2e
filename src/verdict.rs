//! Checks, evidence and summaries: plain data. The ledger stores these as JSON, so a field keeps its name for good,
//! and a new one needs a default.

use serde::{Deserialize, Serialize};

use crate::base::RepoPath;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    Skip,
    Uncertain,
    PendingReview,
}

impl Verdict {
    pub fn word(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Skip => "skip",
            Self::Uncertain => "uncertain",
            Self::PendingReview => "pending review",
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Pass => "✓",
            Self::Fail => "✗",
            Self::Skip => "○",
            Self::Uncertain => "?",
            Self::PendingReview => "◇",
        }
    }

    /// Lower is worse: what needs attention sorts first, and the least of several verdicts is their joint one.
    pub fn rank(self) -> u8 {
        match self {
            Self::Fail => 0,
            Self::Uncertain => 1,
            Self::Skip => 2,
            Self::PendingReview => 3,
            Self::Pass => 4,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckKind {
    Lint,
    Seal,
    Pattern,
    Boundaries,
    Dependencies,
    /// A scenario that is bound to tests.
    Scenario,
    /// A scenario that only a person can settle.
    Manual,
}

impl CheckKind {
    pub fn is_scenario(self) -> bool {
        matches!(self, Self::Scenario | Self::Manual)
    }
}

/// One thing that a gate judged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub kind: CheckKind,
    /// What the gate found, before rulings and `Depends:` were counted.
    pub found: Verdict,
    pub verdict: Verdict,
    /// Why the gate found that, in a line or a few.
    pub reason: String,
    pub evidence: Vec<Evidence>,
    pub duration_ms: u64,
    pub ruling: Option<Ruling>,
    /// The scenario that this one depends on and that has not passed.
    pub waits_for: Option<String>,
}

impl Check {
    pub fn new(kind: CheckKind, name: impl Into<String>, found: Verdict, reason: impl Into<String>) -> Self {
        let (name, reason) = (name.into(), reason.into());
        Self {
            name,
            kind,
            found,
            verdict: found,
            reason,
            evidence: vec![],
            duration_ms: 0,
            ruling: None,
            waits_for: None,
        }
    }

    pub fn with(self, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        Self { evidence: evidence.into_iter().collect(), ..self }
    }

    pub fn tests(&self) -> impl Iterator<Item = &TestResult> {
        self.evidence.iter().filter_map(|evidence| match evidence {
            Evidence::Test(test) => Some(test),
            _ => None,
        })
    }

    /// Why the verdict is what it is, rulings and `Depends:` included.
    pub fn why(&self) -> String {
        match (&self.waits_for, &self.ruling) {
            (Some(other), _) => format!("depends on \"{other}\", which has not passed"),
            (None, Some(Ruling { by, verdict, note })) => format!("ruled {} by {by}: {note}", verdict.word()),
            (None, None) => self.reason.clone(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Evidence {
    Test(TestResult),
    /// What a compiler or a runner printed when no test could run.
    Output {
        text: String,
    },
    Path(PathJudgment),
    Hit(Hit),
    Opinion(Opinion),
    /// One fact in words, such as a change since the seal or a new dependency.
    Remark {
        text: String,
    },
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

/// A person's verdict on one scenario.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ruling {
    pub verdict: Verdict,
    pub note: String,
    pub by: String,
}

/// A clause that no gate judged.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unchecked {
    pub text: String,
    pub why: String,
}

impl Unchecked {
    pub fn new(text: impl Into<String>, why: impl Into<String>) -> Self {
        Self { text: text.into(), why: why.into() }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub total: usize,
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    pub uncertain: usize,
    pub pending_review: usize,
}

impl Summary {
    pub fn of(verdicts: impl IntoIterator<Item = Verdict>) -> Self {
        let mut summary = Self::default();
        for verdict in verdicts {
            summary.total += 1;
            *match verdict {
                Verdict::Pass => &mut summary.passed,
                Verdict::Fail => &mut summary.failed,
                Verdict::Skip => &mut summary.skipped,
                Verdict::Uncertain => &mut summary.uncertain,
                Verdict::PendingReview => &mut summary.pending_review,
            } += 1;
        }
        summary
    }

    /// Something was checked, and all of it passed.
    pub fn is_passing(self) -> bool {
        self.total > 0 && self.passed == self.total
    }

    /// Passing but for scenarios whose tests passed and that await a person's review.
    pub fn is_passing_but_for_review(self) -> bool {
        self.total > 0 && self.passed + self.pending_review == self.total
    }
}

impl std::fmt::Display for Summary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { total, passed, failed, skipped, uncertain, pending_review } = self;
        write!(f, "{passed}/{total} passed, {failed} failed, {skipped} skipped, {uncertain} uncertain")?;
        if *pending_review > 0 { write!(f, ", {pending_review} pending review") } else { Ok(()) }
    }
}
