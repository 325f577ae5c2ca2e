//! All that the command line prints goes through here, where other people's text is made harmless.

use std::io::{ErrorKind, IsTerminal, Write};

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use crate::base::{Context, Error, Result, diagnostics, text};
use crate::ledger::Run;
use crate::review::agents::briefing;
use crate::verdict::{Check, Verdict};

/// A reader that has left, such as `head`, changes no verdict.
pub fn print(content: &str) -> Result<()> {
    match writeln!(std::io::stdout().lock(), "{}", text::harmless(content.trim_end_matches('\n'))) {
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.cannot("write to stdout"),
    }
}

pub fn print_json(value: &Value) -> Result<()> {
    print(&format!("{value:#}"))
}

pub fn note(content: &str) {
    writeln!(std::io::stderr().lock(), "{}", text::harmless(content.trim_end_matches('\n'))).ok();
}

/// The last line starts with `error:`, whatever the length of the cause.
pub fn report(error: &Error) {
    let whole = error.to_string();
    tracing::error!(kind = ?error.kind, "{whole}");
    if let Some(causes) = diagnostics::error_report(error) {
        writeln!(std::io::stderr().lock(), "{causes}\n").ok();
    }
    if whole.contains('\n') {
        note(&whole);
        return note(&format!("error: {}", whole.lines().next().unwrap_or_default()));
    }
    note(&format!("error: {whole}"));
}

/// One line that is rewritten in place, at a terminal only. An empty one clears it.
pub fn progress(doing: &str) {
    if std::io::stderr().is_terminal() {
        write!(std::io::stderr().lock(), "\r\x1b[K{}", text::shortened(&text::one_line(doing), 70)).ok();
    }
}

/// Columns that line up by display width.
pub fn table(rows: &[Vec<String>]) -> String {
    let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(|cell| text::one_line(cell)).collect()).collect();
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widths: Vec<_> =
        (0..columns).map(|at| rows.iter().filter_map(|row| Some(row.get(at)?.width())).max().unwrap_or(0)).collect();
    let line = |row: &Vec<String>| {
        let cells =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell}{}  ", " ".repeat(width - cell.width())));
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

pub fn indented(content: &str, by: usize) -> String {
    content.lines().map(|line| format!("{}{line}\n", " ".repeat(by))).collect()
}

pub fn marker(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "[PASS]",
        Verdict::Fail => "[FAIL]",
        Verdict::Skip => "[SKIP]",
        Verdict::Uncertain => "[????]",
        Verdict::PendingReview => "[REVIEW]",
    }
}

/// Each check, with the cause where it is not a plain pass.
pub fn checks(all: &[Check], keep: impl Fn(&Check) -> bool) -> String {
    let mut out = String::new();
    for check in all.iter().filter(|check| keep(check)) {
        let marker = if check.is_waived() { "[WAIVED]" } else { marker(check.verdict) };
        out += &format!("{marker} {}\n", text::one_line(&check.name));
        if briefing::needs_explaining(check) {
            out += &indented(&[vec![check.why()], briefing::evidence_lines(check)].concat().join("\n"), 7);
        }
    }
    out
}

pub fn unchecked(run: &Run) -> String {
    let all = &run.annotations.unchecked;
    let lines: String =
        all.iter().map(|clause| format!("  - {} ({})\n", text::one_line(&clause.text), clause.why)).collect();
    if all.is_empty() { String::new() } else { format!("Unchecked ({}):\n{lines}", all.len()) }
}

/// What the change does to the tests, and the findings.
pub fn findings(run: &Run) -> String {
    let (all, mut out) = (&run.annotations.findings, String::new());
    out.extend(run.annotations.tests.map(|counts| format!("{counts}\n")));
    out.extend(run.annotations.challenge.as_ref().map(|summary| format!("challenge: {summary}\n")));
    out.extend(run.annotations.probe.as_ref().map(|summary| format!("probe: {summary}\n")));
    if !all.is_empty() {
        out += &format!("Read first ({}):\n", all.len());
    }
    for finding in all {
        out += &format!("  ! {}: {}\n", finding.kind, finding.message);
        out += &indented(&briefing::further_details(finding).join("\n"), 6);
    }
    out
}

/// The counts, and how many of the passes are a person's judgment.
pub fn summary(run: &Run) -> String {
    match run.checks.iter().filter(|check| check.verdict == Verdict::Pass && check.is_judgment()).count() {
        0 => run.head.facts.summary.to_string(),
        judged => format!("{} ({judged} passed by a person's judgment)", run.head.facts.summary),
    }
}

pub fn verdicts(run: &Run) -> String {
    let facts = &run.head.facts;
    format!(
        "{}{}{}Base: {}\n{}\n",
        findings(run),
        checks(&run.checks, |_| true),
        unchecked(run),
        facts.base,
        summary(run)
    )
}
