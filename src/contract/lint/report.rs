//! What lint found, its score, and how both are printed.

use serde::Serialize;

use crate::base::RepoPath;
use crate::base::text::{count, one_line};
use crate::contract::diagnostic::{Diagnostic, Severity};

/// Each part runs from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub(super) struct Score {
    pub determinism: f64,
    pub testability: f64,
    pub coverage: f64,
    pub overall: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct LintReport {
    pub(super) spec_name: String,
    pub(super) path: RepoPath,
    pub diagnostics: Vec<Diagnostic>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub acknowledged: Vec<Diagnostic>,
    pub(super) quality_score: Score,
}

/// Rounded down, so that only a score of 1 reads as 100%.
fn percent(part: f64) -> String {
    format!("{}%", (part * 100.0 + 1e-9).floor())
}

impl LintReport {
    pub fn overall(&self) -> f64 {
        self.quality_score.overall
    }

    /// Why the contract does not pass the lint gate, if it does not.
    pub fn refusal(&self, min_score: f64) -> Option<String> {
        let errors: Vec<_> = self.diagnostics.iter().filter(|found| found.severity == Severity::Error).collect();
        match errors.first() {
            Some(first) => Some(format!(
                "the contract has {} (line {}: {})",
                count(errors.len(), "lint error"),
                first.line(),
                one_line(&first.message)
            )),
            None => (self.overall() < min_score).then(|| {
                format!("its quality of {} is below the required {}", percent(self.overall()), percent(min_score))
            }),
        }
    }

    fn quality(&self) -> String {
        let Score { determinism, testability, coverage, overall } = self.quality_score;
        let [determinism, testability, coverage, overall] = [determinism, testability, coverage, overall].map(percent);
        format!("Quality: {overall} (determinism: {determinism}, testability: {testability}, coverage: {coverage})")
    }

    fn file(&self) -> String {
        one_line(&format!("File: {}", self.path))
    }

    fn footnote(&self) -> Option<String> {
        let acknowledged = self.acknowledged.len();
        (acknowledged > 0).then(|| format!("{} acknowledged", count(acknowledged, "finding")))
    }

    pub fn to_text(&self) -> String {
        let mut lines = vec![format!("Spec: {}", one_line(&self.spec_name)), self.quality(), self.file()];
        for found in &self.diagnostics {
            let mark = match found.severity {
                Severity::Info => "INFO ",
                Severity::Warning => "WARN ",
                Severity::Error => "ERROR",
            };
            lines.push(format!("[{mark}] line {}: [{}] {}", found.line(), found.rule, one_line(&found.message)));
            let advice = found.suggestion.iter().flat_map(|suggestion| suggestion.lines());
            lines.extend(advice.map(|line| format!("        {}", one_line(line))));
        }
        lines.extend(self.footnote());
        lines.join("\n") + "\n"
    }

    pub fn to_markdown(&self) -> String {
        let cell = |text: &str| text.lines().map(|line| escaped(&one_line(line))).collect::<Vec<_>>().join("<br>");
        let mut parts = vec![format!("# Lint: {}", cell(&self.spec_name)), self.quality(), cell(&self.file())];
        let rows = self.diagnostics.iter().map(|found| {
            let (message, suggestion) = (cell(&found.message), cell(found.suggestion.as_deref().unwrap_or_default()));
            format!("\n| {} | {} | {} | {message} | {suggestion} |", found.line(), found.severity, found.rule)
        });
        let head = "| Line | Severity | Rule | Message | Suggestion |\n|---|---|---|---|---|";
        if !self.diagnostics.is_empty() {
            parts.push(head.to_owned() + &rows.collect::<String>());
        }
        parts.extend(self.footnote());
        parts.join("\n\n") + "\n"
    }
}

/// Text for a table's cell. Inside backticks only a bar is special.
fn escaped(text: &str) -> String {
    let is_paired = text.matches('`').count().is_multiple_of(2);
    let piece = |(at, piece): (usize, &str)| {
        if is_paired && at % 2 == 1 { piece.to_owned() } else { piece.replace('<', "&lt;").replace('*', "\\*") }
    };
    text.split('`').enumerate().map(piece).collect::<Vec<_>>().join("`").replace('|', "\\|")
}
