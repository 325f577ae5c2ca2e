//! What the ledger holds about a defect that got past every gate.

use serde::{Deserialize, Serialize};

use crate::base::RepoPath;
use crate::vcs::ObjectId;
use crate::verdict::Location;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Defect {
    pub note: String,
    /// The commit of the stamp under which it came in.
    pub stamped: ObjectId,
    pub at: Option<Location>,
    /// The file of `at`, or else the product code that the stamp's change touched.
    pub files: Vec<RepoPath>,
    /// The commit in which the files have these names.
    pub seen_in: ObjectId,
    pub gap: Option<Gap>,
}

/// Why the gates let a defect through.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Gap {
    #[strum(to_string = "the contract had not asked for it")]
    NotAsked,
    #[strum(to_string = "the contract had asked, and no gate noticed")]
    NotNoticed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(tag = "by", rename_all = "snake_case")]
pub enum EscapeAnswer {
    #[strum(to_string = "caught now by \"{scenario}\" of {contract}")]
    Scenario { contract: RepoPath, scenario: String },
    #[strum(to_string = "caught now by the check {check}")]
    Check { check: String },
    /// A person has ruled that no gate is worth it.
    #[strum(to_string = "accepted: {note}")]
    Ruling { note: String },
}
