//! Why a file cannot be read as a contract.

use std::fmt;

use crate::base::text::{one_line, shortened};
use crate::base::{Error, RepoPath};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub path: RepoPath,
    pub line: usize,
    /// That line; empty if the fault is the whole file's.
    pub text: String,
    pub cause: String,
    pub mend: String,
}

impl Problem {
    fn located_cause(&self) -> String {
        let place = format!("{}:{}: {}", self.path, self.line, self.cause);
        one_line(&if self.text.is_empty() { place } else { format!("{place} (the line reads: {})", self.text) })
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.located_cause(), one_line(&self.mend))
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::input(problem.located_cause()).hint(one_line(&problem.mend))
    }
}

/// A problem, before it is known in which file it lies.
#[derive(Debug)]
pub(super) struct Fault {
    line: usize,
    cause: String,
    mend: String,
}

impl Fault {
    pub fn new(line: usize, cause: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { line, cause: cause.into(), mend: mend.into() }
    }

    pub fn within(self, path: &RepoPath, text: &str) -> Problem {
        let Self { line, cause, mend } = self;
        let text = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        Problem { path: path.clone(), line, text: shortened(&one_line(text), 160), cause, mend }
    }
}
