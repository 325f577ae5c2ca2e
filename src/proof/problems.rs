//! Keeps what the tests and runners printed that did not work in the scratch copy.

use std::collections::BTreeSet;

use crate::base::text;
use crate::runners::ToolError;
use crate::runners::mutants::baseline::Baseline;
use crate::verdict::proof::{Problem, ProofLine};

const MOST_PROBLEMS: usize = 5;
const MOST_LINES: usize = 60;
const LONGEST_LINE: usize = 400;

/// A problem, and the words by which the reason of a line names it.
pub type NamedProblem = (String, Problem);

/// What went wrong in one run with no mutant on.
pub fn of(run: Result<&Baseline, &ToolError>) -> Vec<NamedProblem> {
    let error = run.map_or_else(Some, |baseline| baseline.problem.as_ref());
    let of_tool = error.map(|error| {
        let (what, quoted) = error.cause.split_once(":\n").unwrap_or((&error.cause, ""));
        (what.into(), problem(what, if error.output.is_empty() { quoted } else { &error.output }))
    });
    let failed = run.into_iter().flat_map(|baseline| &baseline.tests).filter(|test| !test.passed);
    let of_tests = failed.map(|test| {
        let name = format!("`{}`", test.name);
        let what = format!("{name} fails in the scratch copy");
        (name, problem(&what, &test.failure))
    });
    of_tool.into_iter().chain(of_tests).filter(|(_, it)| !it.output.is_empty()).collect()
}

fn problem(what: &str, output: &str) -> Problem {
    let output = text::harmless(output);
    let lines: Vec<_> = output.trim().lines().map(|line| text::shortened(line, LONGEST_LINE)).collect();
    Problem { what: text::one_line(what), output: lines[lines.len().saturating_sub(MOST_LINES)..].join("\n") }
}

/// Each problem once, if some line is untried because of it.
pub fn worth_showing(mut all: Vec<NamedProblem>, lines: &[ProofLine]) -> Vec<Problem> {
    let reasons: BTreeSet<_> = lines.iter().filter_map(|line| line.why.as_deref()).collect();
    let mut seen = BTreeSet::new();
    all.retain(|(name, _)| reasons.iter().any(|why| why.contains(name)) && seen.insert(name.clone()));
    all.into_iter().map(|(_, problem)| problem).take(MOST_PROBLEMS).collect()
}
