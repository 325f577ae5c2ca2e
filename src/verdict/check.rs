//! A check is one thing that a gate judged.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Excuse, PathFinding, TestResult};
use super::judgments::{Ruling, Waiver};
use super::outcome::Verdict;
use crate::base::RepoPath;

/// A group of gates that `--layers` can choose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Layer {
    Lint,
    #[strum(to_string = "structural")]
    Patterns,
    #[strum(to_string = "boundary")]
    Boundaries,
    #[strum(to_string = "test")]
    Tests,
    Ai,
}

impl Layer {
    pub const ALL: [Self; 5] = [Self::Lint, Self::Patterns, Self::Boundaries, Self::Tests, Self::Ai];
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckKind {
    Lint,
    Seal,
    /// The reviewer sent this very code back.
    SentBack,
    Pattern,
    Boundaries,
    Dependencies,
    /// A scenario that is bound to tests.
    Scenario,
    /// A scenario that only a person can settle.
    Manual,
    /// A command under `[checks]` in the settings.
    Required,
    /// All the tests that no scenario binds.
    Suite,
    /// The tests hold the share of the changed lines that the settings require.
    Proof,
}

impl CheckKind {
    pub fn is_scenario(self) -> bool {
        matches!(self, Self::Scenario | Self::Manual)
    }

    /// The name in reports. Scripts look for these very words.
    pub fn report_name(self, subject: &str) -> String {
        match self {
            Self::Lint => "[lint] the contract is fit to verify".into(),
            Self::Seal => "[seal] the contract is as it was sealed".into(),
            Self::SentBack => "[sent back] the code must change after the review".into(),
            Self::Boundaries => "[boundaries] explicit change set respects declared paths".into(),
            Self::Suite => "[suite] the change breaks no other test".into(),
            Self::Proof => "[proof] the tests hold the changed lines".into(),
            Self::Pattern => format!("[structural] {subject}"),
            Self::Dependencies => format!("[dependencies] {subject}"),
            Self::Required => format!("[check] {subject}"),
            Self::Scenario | Self::Manual => subject.into(),
        }
    }
}

/// What a check is about. It stays the same from run to run, and displays as a short title.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum CheckId {
    Lint,
    Seal,
    SentBack,
    Boundaries,
    Suite,
    Proof,
    /// A ban on code or on new dependencies, by its text.
    Rule(String),
    Required(String),
    Scenario(String),
}

impl CheckId {
    /// Runs of format 1 have no `subject`, so their `name` stands in.
    pub fn new(kind: CheckKind, subject: &str, name: &str) -> Self {
        let subject = || if subject.is_empty() { name } else { subject }.to_owned();
        match kind {
            CheckKind::Lint => Self::Lint,
            CheckKind::Seal => Self::Seal,
            CheckKind::SentBack => Self::SentBack,
            CheckKind::Boundaries => Self::Boundaries,
            CheckKind::Suite => Self::Suite,
            CheckKind::Proof => Self::Proof,
            CheckKind::Pattern | CheckKind::Dependencies => Self::Rule(subject()),
            CheckKind::Required => Self::Required(subject()),
            CheckKind::Scenario | CheckKind::Manual => Self::Scenario(name.into()),
        }
    }
}

impl std::fmt::Display for CheckId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Lint => f.write_str("Lint"),
            Self::Seal => f.write_str("Seal"),
            Self::SentBack => f.write_str("Sent back"),
            Self::Boundaries => f.write_str("Boundaries"),
            Self::Suite => f.write_str("Suite"),
            Self::Proof => f.write_str("Proof"),
            Self::Rule(text) => write!(f, "Rule: {text}"),
            Self::Required(name) => write!(f, "Check: {name}"),
            Self::Scenario(name) => f.write_str(name),
        }
    }
}

/// One thing that a gate judged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// The name in reports. Use [`Self::id`] to tell checks apart.
    pub name: String,
    pub kind: CheckKind,
    /// The scenario's name, the rule's text or the required check's name. Empty where a run has only one of the kind.
    #[serde(default)]
    pub subject: String,
    /// For a scenario of an ancestor: that contract.
    #[serde(default)]
    pub inherited_from: Option<RepoPath>,
    /// What the gate found, before rulings, waivers and `Depends:` were counted.
    pub found: Verdict,
    pub verdict: Verdict,
    /// Why the gate found that, in a line or a few.
    pub reason: String,
    pub evidence: Vec<Evidence>,
    /// Something failed that the evidence does not list.
    #[serde(default)]
    pub has_unlisted_failures: bool,
    pub duration_ms: u64,
    pub ruling: Option<Ruling>,
    /// The waivers that cover some or all of its failures.
    #[serde(default)]
    pub waivers: Vec<Waiver>,
    /// The positions of the evidence that those cover, in rising order.
    #[serde(default)]
    pub waived_evidence: Vec<usize>,
    /// The scenario that this one depends on and that has not passed.
    pub waits_for: Option<String>,
}

impl Check {
    pub fn new(kind: CheckKind, subject: impl Into<String>, found: Verdict, reason: impl Into<String>) -> Self {
        let (subject, reason) = (subject.into(), reason.into());
        Self {
            name: kind.report_name(&subject),
            kind,
            subject,
            inherited_from: None,
            found,
            verdict: found,
            reason,
            evidence: vec![],
            has_unlisted_failures: false,
            duration_ms: 0,
            ruling: None,
            waivers: vec![],
            waived_evidence: vec![],
            waits_for: None,
        }
    }

    pub fn with(self, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        Self { evidence: evidence.into_iter().collect(), ..self }
    }

    pub fn id(&self) -> CheckId {
        CheckId::new(self.kind, &self.subject, &self.name)
    }

    pub fn tests(&self) -> impl Iterator<Item = &TestResult> {
        self.evidence.iter().filter_map(|evidence| match evidence {
            Evidence::Test(test) => Some(test),
            _ => None,
        })
    }

    pub fn excused_tests(&self) -> impl Iterator<Item = (&TestResult, Excuse)> {
        self.evidence.iter().filter_map(|evidence| match evidence {
            Evidence::Excused { test, excuse } => Some((test, *excuse)),
            _ => None,
        })
    }

    /// Each piece of evidence, and whether a waiver covers it.
    pub fn evidence_with_waivers(&self) -> impl Iterator<Item = (&Evidence, bool)> {
        self.evidence
            .iter()
            .enumerate()
            .map(|(position, evidence)| (evidence, self.waived_evidence.binary_search(&position).is_ok()))
    }

    /// The paths that the boundaries judged, with waivers counted.
    pub fn judged_paths(&self) -> impl Iterator<Item = (&RepoPath, &PathFinding)> {
        self.evidence_with_waivers().filter_map(|(evidence, is_waived)| match evidence {
            Evidence::Path(judged) => {
                Some((&judged.path, if is_waived { &PathFinding::Waived } else { &judged.finding }))
            }
            _ => None,
        })
    }

    /// Whether the verdict is a person's judgment, and not the gate's.
    pub fn is_judgment(&self) -> bool {
        self.ruling.is_some() || self.is_waived()
    }

    pub fn is_waived(&self) -> bool {
        !self.waivers.is_empty() && self.verdict == Verdict::Pass
    }

    /// Why the verdict is what it is, with rulings, waivers and `Depends:` counted.
    pub fn why(&self) -> String {
        let waivers = self.waivers.iter().map(Waiver::to_string);
        match (&self.waits_for, &self.ruling) {
            (Some(other), _) => format!("depends on \"{other}\", which has not passed"),
            (None, Some(Ruling { by, verdict, note })) => format!("ruled {} by {by}: {note}", verdict.word()),
            (None, None) if self.is_waived() => waivers.collect::<Vec<_>>().join("\n"),
            (None, None) => std::iter::once(self.reason.clone()).chain(waivers).collect::<Vec<_>>().join("\n"),
        }
    }
}

/// A clause that no gate judged.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unchecked {
    pub text: String,
    pub why: String,
}

impl Unchecked {
    /// Why a gate that is left for the approval has not run.
    pub const DEFERRED: &str = "runs before the approval";

    pub fn new(text: impl Into<String>, why: impl Into<String>) -> Self {
        Self { text: text.into(), why: why.into() }
    }
}
