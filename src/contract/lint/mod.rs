//! Gives advice on how a contract is written. A rule that cannot be sure says nothing.

mod cross;
mod enforcement;
mod report;
mod scenarios;
mod traceability;
mod wording;

pub use cross::cross_check;
pub use report::LintReport;
use report::Score;

use super::diagnostic::{Diagnostic, Severity};
use super::document::Document;
use super::resolved::Contract;

/// A lint rule looks at one file, and says what it finds.
type LintRule = fn(&Document) -> Vec<Diagnostic>;

const RULES: [LintRule; 22] = [
    super::placeholders::template_text,
    wording::vague_verb,
    wording::unquantified,
    wording::testability,
    wording::determinism,
    wording::sycophancy,
    wording::open_question,
    traceability::coverage,
    traceability::decision_coverage,
    traceability::implicit_dep,
    scenarios::presence,
    scenarios::explicit_test_binding,
    scenarios::error_path,
    scenarios::shape,
    scenarios::rule_id,
    scenarios::unknown_dependency,
    scenarios::circular_dependency,
    enforcement::uncheckable_prohibition,
    enforcement::prose_allow_list,
    enforcement::unlabelled_boundary,
    enforcement::test_command,
    enforcement::mistyped_key,
];

impl Contract {
    /// Lints its own file only.
    pub fn lint(&self) -> LintReport {
        lint(self.own())
    }
}

pub fn lint(document: &Document) -> LintReport {
    let mut found: Vec<_> = RULES.iter().flat_map(|rule| rule(document)).chain(document.diagnostics.clone()).collect();
    found.sort_by_key(Diagnostic::line);
    let quality_score = score(document, &found);
    let (acknowledged, diagnostics) = found.into_iter().partition(|found| document.acknowledges(found));
    LintReport {
        spec_name: document.meta.name.clone(),
        path: document.path.clone(),
        diagnostics,
        acknowledged,
        quality_score,
    }
}

fn score(document: &Document, found: &[Diagnostic]) -> Score {
    let part = |rule: &str, among: usize| {
        let faults = found.iter().filter(|found| found.rule == rule).count();
        (1.0 - faults as f64 / among.max(1) as f64).max(0.0)
    };
    let scenarios = document.scenarios().count();
    let proves = if scenarios == 0 && document.is_task() { 0.0 } else { 1.0 };
    let determinism = proves * part("determinism", scenarios);
    let testability = proves * part("testability", document.scenarios().map(|scenario| scenario.steps.len()).sum());
    let coverage = part("coverage", document.clauses().filter(|clause| clause.kind.is_constraint()).count());
    // The first warning costs 1%, and all of them together less than 10%.
    let warnings = found.iter().filter(|found| found.severity >= Severity::Warning).count() as f64;
    let overall = (determinism + testability + coverage) / 3.0 * (1.0 - 0.1 * warnings / (warnings + 9.0));
    Score { determinism, testability, coverage, overall }
}
