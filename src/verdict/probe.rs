//! What a probe found.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::{RepoPath, text};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Probe {
    /// This is false if the budget ran out.
    pub complete: bool,
    /// How many inputs ran on the new code.
    pub inputs: usize,
    /// Those that matter most come first.
    pub reports: Vec<Report>,
    /// What could not be probed, and why.
    pub gaps: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ReportKind {
    /// The new code fails in a changed line in a way that it did not choose.
    Crashes,
    /// The old and the new code give other results.
    Differs,
}

/// One input, which stands for all that have the same cause.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub kind: ReportKind,
    pub path: RepoPath,
    /// The changed line that is most likely the cause.
    pub line: usize,
    /// The test that the input was made from.
    pub test: String,
    pub test_file: RepoPath,
    /// A call. If the result shows elsewhere, ` … ` and that expression follow.
    pub input: String,
    /// `None` if base lacks what the input needs.
    pub before: Option<String>,
    pub after: String,
    /// The test of one of the contract's scenarios expects the new result.
    pub is_asked_for: bool,
    /// The source of a test that fails as long as the new code behaves so.
    pub ready_test: String,
}

impl Report {
    /// It stays the same while the behaviour does, wherever the code moves within its file.
    pub fn behaviour(&self) -> String {
        let parts = serde_json::json!([self.path, self.input, self.before, self.after]).to_string();
        blake3::hash(parts.as_bytes()).to_hex()[..16].to_owned()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.input)?;
        if let Some(before) = &self.before {
            write!(f, "    before: {before}")?;
        }
        write!(f, "    now: {}", self.after)
    }
}

impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.inputs, self.reports.len()) {
            (0, _) => f.write_str("no input was tried")?,
            (inputs, 0) => write!(f, "nothing to report in {}", text::count(inputs, "input"))?,
            (inputs, reports) => write!(f, "{} from {}", text::count(reports, "report"), text::count(inputs, "input"))?,
        }
        if self.complete { Ok(()) } else { f.write_str("; the budget ran out") }
    }
}
