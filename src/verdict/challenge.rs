//! What a challenge found.

use serde::{Deserialize, Serialize};

use super::proof::AtBase;
use crate::base::RepoPath;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Challenge {
    /// Regressions first, and dismissed ones last.
    pub claims: Vec<Claim>,
    /// Into how many requests the diff was split.
    pub parts: usize,
    /// The changed files that no model saw, since they are binary, generated or lock files.
    pub left_out: Vec<RepoPath>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ClaimState {
    /// The referee upholds it, and its test fails.
    Reproduced,
    /// The referee upholds it, and no test shows it.
    Upheld,
    /// The referee rejects it, or its test passes.
    Dismissed,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    /// As the model wrote it, unless it names a file of the snapshot.
    pub path: String,
    pub is_known_file: bool,
    pub line: usize,
    pub title: String,
    pub why: String,
    pub test: Option<ClaimTest>,
    pub outcome: Option<TestOutcome>,
    /// What a test that fails does on the code of base.
    #[serde(default)]
    pub at_base: Option<AtBase>,
    pub skeptic: Option<Argument>,
    pub referee: Option<Argument>,
}

impl Claim {
    /// The old code did right what the new code does wrong.
    pub fn is_regression(&self) -> bool {
        self.state() == ClaimState::Reproduced && self.at_base == Some(AtBase::Passes)
    }

    pub fn state(&self) -> ClaimState {
        match (&self.outcome, &self.referee) {
            (Some(TestOutcome::Passes), _) | (_, Some(Argument { is_for_the_claim: false, .. })) => {
                ClaimState::Dismissed
            }
            (Some(TestOutcome::Fails(_)), _) => ClaimState::Reproduced,
            _ => ClaimState::Upheld,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClaimTest {
    pub path: String,
    pub content: String,
    pub selector: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum TestOutcome {
    #[strum(to_string = "fails: {0}")]
    Fails(String),
    #[strum(to_string = "passes")]
    Passes,
    #[strum(to_string = "did not run: {0}")]
    DidNotRun(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Argument {
    pub is_for_the_claim: bool,
    pub why: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_upheld_claim_whose_test_fails_is_reproduced() {
        use ClaimState::{Dismissed, Reproduced, Upheld};
        let (fails, broken) = (TestOutcome::Fails(String::new()), TestOutcome::DidNotRun(String::new()));
        for (outcome, is_for_the_claim, expected) in [
            (Some(fails.clone()), true, Reproduced),
            (Some(fails), false, Dismissed),
            (Some(TestOutcome::Passes), true, Dismissed),
            (Some(broken), true, Upheld),
            (None, true, Upheld),
            (None, false, Dismissed),
        ] {
            let referee = Some(Argument { is_for_the_claim, why: String::new() });
            assert_eq!(Claim { outcome, referee, ..Claim::default() }.state(), expected);
        }
    }
}
