//! A run's verdicts as Markdown.

use super::output;
use crate::base::markdown::{fenced, plain};
use crate::base::text;
use crate::ledger::Run;
use crate::review::agents::briefing;

pub fn verdicts(run: &Run) -> String {
    let (facts, s) = (&run.head.facts, run.head.facts.summary);
    let mut out = format!(
        "## Verification Summary\n\n| Total | Passed | Failed | Skipped | Uncertain | Pending review | Unchecked |\n\
         |---|---|---|---|---|---|---|\n| {} | {} | {} | {} | {} | {} | {} |\n\nBase: {}\n\n",
        s.total,
        s.passed,
        s.failed,
        s.skipped,
        s.uncertain,
        s.pending_review,
        run.annotations.unchecked.len(),
        plain(&facts.base.to_string()),
    );
    for check in &run.checks {
        out += &format!(
            "- {} {}: {}\n",
            check.verdict.symbol(),
            if check.is_waived() { "waived" } else { check.verdict.word() },
            plain(&check.name)
        );
        if briefing::needs_explaining(check) {
            let cause = [vec![check.why()], briefing::evidence_lines(check)].concat().join("\n");
            out += &output::indented(&fenced(&text::shortened(&cause, 3000)), 2);
        }
    }
    out + &unchecked(run)
}

pub fn unchecked(run: &Run) -> String {
    let all = &run.annotations.unchecked;
    let lines: String =
        all.iter().map(|clause| format!("- {} ({})\n", plain(&clause.text), plain(&clause.why))).collect();
    if all.is_empty() { lines } else { format!("\n## Unchecked\n\n{lines}") }
}
