//! The findings of a run. Stored as JSON: a kind or a field keeps its name for good, and a new field needs a default.

use serde::{Deserialize, Serialize};

use crate::base::RepoPath;
use crate::verdict::Location;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FindingKind {
    ContractChanged,
    PlanChanged,
    Claim,
    OpenEscape,
    TestRemoved,
    TestWeakened,
    TestChanged,
    SnapshotChanged,
    TestAssertsNothing,
    ProvesNothing,
    SpecialCased,
    ValueNotInTest,
    FlakyTest,
    SuiteBroken,
    CheckSilenced,
    LinterLoosened,
    RunnerChanged,
    FileHidden,
    BaseMoved,
    StampUnverified,
    DependencyAdded,
    Overlap,
    RecurringFix,
    /// A report of the probe.
    Probe,
}

/// Something that the reviewer should read first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub message: String,
    pub details: Vec<String>,
    pub exhibit: Option<Exhibit>,
    /// A hash of all that led to it. A dismissal holds while this stays the same.
    #[serde(default)]
    pub cause: String,
}

impl Finding {
    pub fn new(kind: FindingKind, message: String, exhibit: Option<Exhibit>) -> Self {
        Self { kind, message, details: Vec::new(), exhibit, cause: String::new() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Exhibit {
    /// Two versions of a piece of a file, which now starts at `line`.
    Texts {
        path: RepoPath,
        line: usize,
        before: String,
        after: String,
    },
    /// One line, and a new test that shows what is wrong with it.
    Line {
        at: Location,
        test: Option<(RepoPath, String)>,
    },
    /// This file's change since base.
    File {
        path: RepoPath,
    },
    Scenario {
        name: String,
    },
}
