//! What a proof found.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::{RepoPath, text};

/// The reasons for lines that are untried by choice, and not for lack of a way.
pub const EXCLUDED: &str = "the settings leave this file out of the proof";
pub const INDENTED: &str = "only its indentation has changed";
pub const LOGGING: &str = "logging is not mutated";
pub const ASSERTION: &str = "assertions are not mutated";
pub const RESOURCES: &str = "capacities, waits and clean-ups are not mutated";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof {
    /// This is false if the budget ran out.
    pub complete: bool,
    /// How many mutants were run.
    pub mutants: usize,
    /// Sorted by path and line.
    pub lines: Vec<ProofLine>,
    /// The files that lost product code with none in its place. No line is left there to try.
    #[serde(default)]
    pub with_removed_code: Vec<RepoPath>,
    pub scenarios: Vec<ScenarioProof>,
    /// What went wrong in the scratch copy, if lines are untried because of it.
    #[serde(default)]
    pub problems: Vec<Problem>,
    /// For the proof after the next edit: the id of the test that noticed each mutant, or `None` for a survivor.
    #[serde(default)]
    pub noticed_by: BTreeMap<String, Option<String>>,
    /// Stands for all that the scenarios' results on the old code depend on.
    #[serde(default)]
    pub inputs_at_base: String,
}

/// A test or a runner that did not work in the scratch copy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub what: String,
    /// The end of what it printed.
    pub output: String,
}

impl Proof {
    pub fn count(&self, state: LineState) -> usize {
        self.lines.iter().filter(|line| line.state == state).count()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum LineState {
    /// Every mutation that was tried on the line made a test fail.
    Held,
    /// Tests run the line, and all pass with some mutation of it.
    Loose,
    /// No test runs the line.
    Unrun,
    /// The line could not be judged.
    Untried,
}

/// A changed line of product code.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProofLine {
    pub path: RepoPath,
    /// Counted from 1.
    pub line: usize,
    pub state: LineState,
    /// The tests that failed for a held line, or the first few that run a loose one.
    pub tests: Vec<String>,
    /// The scenarios that those tests are bound to.
    pub scenarios: Vec<String>,
    /// For a loose line, the mutation that no test noticed.
    pub survivor: Option<Survivor>,
    /// For an untried line, the reason.
    pub why: Option<String>,
}

impl ProofLine {
    pub fn new(path: &RepoPath, line: usize, state: LineState) -> Self {
        Self { path: path.clone(), line, state, tests: vec![], scenarios: vec![], survivor: None, why: None }
    }

    pub fn is_untried_by_choice(&self) -> bool {
        self.why.as_deref().is_some_and(|why| [EXCLUDED, INDENTED, LOGGING, ASSERTION, RESOURCES].contains(&why))
    }

    pub fn untried(path: &RepoPath, line: usize, why: impl Into<String>) -> Self {
        Self { why: Some(why.into()), ..Self::new(path, line, LineState::Untried) }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Survivor {
    /// Such as "all tests still pass with `>` in place of `>=`".
    pub description: String,
    /// The code as it is, on one line.
    pub before: String,
    /// The code with the mutation. It is empty if the mutation removes the line.
    pub after: String,
}

/// What a scenario's tests do on the code of base.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum AtBase {
    /// One of them fails, or cannot be built without something that the change adds.
    Fails,
    Passes,
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScenarioProof {
    pub name: String,
    pub at_base: AtBase,
    /// Why the result at base is unknown.
    pub why: Option<String>,
    /// The scenario's tests that the change adds, and that pass without the change.
    pub new_tests_passing_at_base: Vec<String>,
}

/// How many changed lines of a proof have each state.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProofTotals {
    pub held: usize,
    pub loose: usize,
    pub unrun: usize,
    pub untried: usize,
    /// This is false if the budget ran out.
    pub complete: bool,
}

impl ProofTotals {
    pub fn of(proof: &Proof) -> Self {
        let [held, loose, unrun, untried] =
            [LineState::Held, LineState::Loose, LineState::Unrun, LineState::Untried].map(|state| proof.count(state));
        Self { held, loose, unrun, untried, complete: proof.complete }
    }

    /// The lines that a test would not miss if they were wrong.
    pub fn weak(self) -> usize {
        self.loose + self.unrun
    }

    pub fn judged(self) -> usize {
        self.held + self.weak()
    }

    pub fn lines(self) -> usize {
        self.judged() + self.untried
    }

    /// The totals in words, or that there are none.
    pub fn describe(totals: Option<Self>) -> String {
        totals.map_or_else(|| "not proved".into(), |totals| totals.to_string())
    }
}

impl fmt::Display for ProofTotals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lines() {
            0 => f.write_str("no changed line of product code")?,
            lines => write!(f, "{} of {} held", self.held, text::count(lines, "changed line"))?,
        }
        let others =
            [(self.loose, LineState::Loose), (self.unrun, LineState::Unrun), (self.untried, LineState::Untried)];
        for (count, state) in others {
            if count > 0 {
                write!(f, ", {count} {state}")?;
            }
        }
        if self.complete { Ok(()) } else { f.write_str("; the budget ran out") }
    }
}
