//! What a person has said about a check: rulings and waivers.

use serde::{Deserialize, Serialize};

use super::outcome::Verdict;
use crate::base::text;

/// A person's verdict on one scenario.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ruling {
    pub verdict: Verdict,
    pub note: String,
    pub by: String,
}

/// Names one path, hit, message or test that fails a check. Stamps carry it, so the recipe is fixed.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FailureKey(pub String);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub key: FailureKey,
    /// How a person would name it.
    pub text: String,
}

/// Failures of one check that a person has accepted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waiver {
    pub failures: Vec<Failure>,
    pub note: String,
    pub by: String,
}

impl Waiver {
    pub fn listed_failures(&self) -> String {
        text::listed(self.failures.iter().map(|failure| &failure.text))
    }
}

impl std::fmt::Display for Waiver {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} waived {}: {}", self.by, self.listed_failures(), self.note)
    }
}
