//! The five verdicts, and their counts.

use serde::{Deserialize, Serialize};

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
            match verdict {
                Verdict::Pass => summary.passed += 1,
                Verdict::Fail => summary.failed += 1,
                Verdict::Skip => summary.skipped += 1,
                Verdict::Uncertain => summary.uncertain += 1,
                Verdict::PendingReview => summary.pending_review += 1,
            }
        }
        summary
    }
}

impl std::fmt::Display for Summary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { total, passed, failed, skipped, uncertain, pending_review } = self;
        write!(f, "{passed}/{total} passed, {failed} failed, {skipped} skipped, {uncertain} uncertain")?;
        if *pending_review > 0 { write!(f, ", {pending_review} pending review") } else { Ok(()) }
    }
}
