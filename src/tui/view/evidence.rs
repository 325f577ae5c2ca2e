//! The text of one entry: why a verdict is what it is, and what it rests on.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::context::RenderContext;
use super::text_layout::TextLayout;
use super::{code, contract_text, proof};
use crate::base::stack_trace;
use crate::base::text::{count, duration, regex};
use crate::contract::{Diagnostic, Scenario, Severity};
use crate::ledger::Exhibit;
use crate::review::queries::detail::ContractDetail;
use crate::rules::waivers;
use crate::tui::message::Answer;
use crate::tui::setup::{Action, StyleName};
use crate::tui::state::{Entry, Page, verdict_style};
use crate::verdict::{Check, CheckKind, Evidence, Location, PathFinding, TestResult, Verdict};

/// From this width on, the steps stand beside the test's source.
const TWO_COLUMNS: usize = 100;
const TESTS_IN_FULL: usize = 8;
const MOST_ITEMS: usize = 500;
/// What libtest and go print around a test that passes, and the line of counts that every runner adds.
static HARNESS_LINE: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?m)^(running [0-9]+ tests?|test result: .*|[0-9]+ passed; [0-9]+ failed.*|ok|PASS",
        r"|successes:(\n    \S.*)*|---- \S+ stdout ----",
        r"|=== (RUN|PAUSE|CONT|NAME) .*| *--- PASS: .*)$\n?|^test \S.*? \.\.\. (ok$\n?)?",
    ))
});

/// For an entry with a diff, it writes only the text above the diff.
pub fn write(cx: &mut RenderContext, text_layout: &mut TextLayout, page: &Page, entry: &Entry) {
    let detail = page.detail();
    let scenario =
        |name: &str| detail?.contract_of_run.as_ref()?.scenarios().iter().find(|scenario| scenario.name == name);
    match entry {
        Entry::Heading(_) => {}
        Entry::Remark(remark) => {
            for (first, rest) in remark.lines.iter().map(|line| line.split_once('\n').unwrap_or((line, ""))) {
                text_layout.text(if first.is_empty() { " " } else { first }, StyleName::Plain);
                text_layout.item("  ".into(), rest, StyleName::Muted);
            }
        }
        Entry::Finding { finding, .. } => {
            text_layout.item(text_layout.span("▲ ", StyleName::Warning), &finding.message, StyleName::Warning);
            for detail in &finding.details {
                text_layout.item("  ".into(), detail, StyleName::Plain);
            }
            if let Some(Exhibit::Line { test: Some((path, content)), .. }) = &finding.exhibit {
                text_layout.heading(format!("Its test, {path}"));
                code::write_listing(cx, text_layout, &Location { path: path.clone(), line: 1 }, content, None);
            }
            if let Some(Exhibit::Scenario { name }) = &finding.exhibit
                && let Some(check) = page.run().and_then(|run| run.checks.iter().find(|check| check.name == *name))
            {
                text_layout.gap();
                write_tests(cx, text_layout, check, scenario(name));
            }
        }
        Entry::Check { name, .. } => {
            let Some(check) = page.check_of(entry) else { return };
            write_verdict(cx, text_layout, check, detail);
            write_facts(text_layout, check);
            text_layout.gap();
            if check.kind == CheckKind::Proof {
                return proof::write(cx, text_layout, page);
            }
            if let Some((words, style)) = proof::at_base(page, check) {
                text_layout.text(format!("It {words}."), style);
                text_layout.gap();
            }
            write_tests(cx, text_layout, check, scenario(name));
        }
        Entry::Proof => proof::write(cx, text_layout, page),
        Entry::Scenario(name) => {
            let is_running = page.run().is_some_and(|run| run.head.is_running());
            text_layout.text(
                if is_running {
                    "No verdict yet.".into()
                } else {
                    format!("Not run. Press {} to run the contract.", cx.key(Action::Rerun))
                },
                StyleName::Muted,
            );
            text_layout.gap();
            if let Some(scenario) = scenario(name) {
                contract_text::write_steps(text_layout, scenario);
            }
        }
        Entry::Violation(_, finding) | Entry::File(_, Some(finding)) => {
            let verdict = finding.verdict();
            let style = if verdict == Verdict::Fail { StyleName::Fail } else { StyleName::Muted };
            let way = (*finding == PathFinding::Outside).then(|| format!("; {} allows it", cx.key(Action::Allow)));
            let why = finding.why() + &way.unwrap_or_default();
            text_layout.item(text_layout.span(format!("{} ", verdict.symbol()), style), why, style);
        }
        Entry::Message { at, text, source } => {
            text_layout.item(text_layout.span("✗ ", StyleName::Fail), text, StyleName::Plain);
            text_layout.gap();
            if let Some(source) = &source {
                code::write_listing(cx, text_layout, &source.at, &source.text, Some(at.line));
            }
            text_layout.gap();
            text_layout.text(format!("Press {} to edit this line.", cx.key(Action::Edit)), StyleName::Muted);
        }
        Entry::File(_, None) => {}
        Entry::Lint(found) => write_lint(cx, text_layout, found, detail),
        Entry::Contract => {
            if let Some(detail) = detail {
                contract_text::write_whole(text_layout, detail);
            }
        }
    }
    if let Some(Answer::Failed(why)) =
        page.diff_query().and_then(|query| cx.state.cache.answer(&query)).map(AsRef::as_ref)
    {
        text_layout.text(why, StyleName::Fail);
    }
}

fn write_verdict(cx: &RenderContext, text_layout: &mut TextLayout, check: &Check, detail: Option<&ContractDetail>) {
    let style = verdict_style(check.verdict);
    let lead = text_layout.span(format!("{} {}  ", check.verdict.symbol(), check.verdict.word()), style);
    let why = Some(stack_trace::folded(&check.why())).filter(|why| !why.is_empty());
    text_layout.item(lead, why.unwrap_or(" ".into()), StyleName::Plain);
    if check.is_judgment() {
        text_layout.text(
            format!("A person's judgment. The gate found {}: {}", check.found.word(), check.reason),
            StyleName::Accepted,
        );
    } else if check.kind.is_scenario() && !matches!(check.found, Verdict::Pass | Verdict::Fail) {
        text_layout.text(
            format!(
                "Press {} to bind a test, {} to rule that it passes, or {} that it fails.",
                cx.key(Action::Bind),
                cx.key(Action::Pass),
                cx.key(Action::Fail)
            ),
            StyleName::Muted,
        );
    } else if check.verdict != Verdict::Pass && waivers::is_waivable(check) {
        text_layout.text(format!("Press {} to accept these failures.", cx.key(Action::Waive)), StyleName::Muted);
    }
    let notes = detail.into_iter().flat_map(|detail| detail.sent_notes.iter().chain(&detail.drafts));
    for note in notes.filter(|note| note.scenario.as_ref() == Some(&check.name)) {
        text_layout.item(text_layout.span("↩ ", StyleName::Accent), &note.text, StyleName::Accent);
    }
}

/// All evidence but tests and their output.
fn write_facts(text_layout: &mut TextLayout, check: &Check) {
    let mut facts: Vec<_> = check
        .evidence_with_waivers()
        .filter(|(one, _)| !matches!(one, Evidence::Test(_) | Evidence::Output { .. } | Evidence::Message { .. }))
        .collect();
    facts.sort_by_key(|(one, _)| !matches!(one, Evidence::Path(judged) if judged.finding.verdict() == Verdict::Fail));
    text_layout.gap();
    for &(fact, is_waived) in facts.iter().take(MOST_ITEMS) {
        match fact {
            Evidence::Path(judged) => {
                let finding = if is_waived { &PathFinding::Waived } else { &judged.finding };
                let verdict = finding.verdict();
                let lead = text_layout.span(format!("{} ", verdict.symbol()), verdict_style(verdict));
                text_layout.indented(
                    vec![lead],
                    vec![
                        text_layout.span(judged.path.as_str(), StyleName::Plain),
                        text_layout.span(format!("  {}", finding.why()), StyleName::Muted),
                    ],
                );
            }
            Evidence::Hit(hit) => {
                let remark = is_waived.then_some("  waived").or(hit.was_at_base.then_some("  already there at base"));
                let old = remark.map(|remark| text_layout.span(remark, StyleName::Muted));
                text_layout.indented(
                    Vec::new(),
                    [text_layout.span(hit.at.to_string(), StyleName::Accent)].into_iter().chain(old).collect(),
                );
                text_layout.item("  ".into(), hit.text.trim(), StyleName::Plain);
            }
            Evidence::Opinion(one) => {
                text_layout.text(
                    format!(
                        "The model {} says {} (confidence {:.2}). That does not decide the verdict.",
                        one.model,
                        one.verdict.word(),
                        one.confidence
                    ),
                    StyleName::Undecided,
                );
                text_layout.item("  ".into(), &one.reasoning, StyleName::Plain);
            }
            Evidence::Remark { text } => {
                text_layout.item(text_layout.span("• ", StyleName::Muted), text, StyleName::Plain);
            }
            Evidence::Excused { test, excuse } => {
                text_layout.item(
                    text_layout.span("▲ ", StyleName::Warning),
                    format!("{} {excuse}", test.name),
                    StyleName::Plain,
                );
            }
            Evidence::Test(_) | Evidence::Output { .. } | Evidence::Message { .. } => {}
        }
    }
    if facts.len() > MOST_ITEMS {
        text_layout.text(format!("and {} more", facts.len() - MOST_ITEMS), StyleName::Muted);
    }
}

fn write_tests(cx: &mut RenderContext, text_layout: &mut TextLayout, check: &Check, scenario: Option<&Scenario>) {
    let mut tests: Vec<_> = check.tests().collect();
    tests.sort_by_key(|test| test.verdict.rank());
    tests.extend(check.excused_tests().map(|(test, _)| test));
    let (in_full, others) = tests.split_at(tests.len().min(TESTS_IN_FULL));
    let write_sources = |cx: &mut RenderContext, text_layout: &mut TextLayout| {
        for test in in_full {
            write_source(cx, text_layout, test);
        }
    };
    match scenario {
        Some(scenario) if text_layout.width >= TWO_COLUMNS && !tests.is_empty() => {
            let mut steps = TextLayout::new(text_layout.theme, (text_layout.width * 35 / 100).min(56));
            let mut sources = TextLayout::new(text_layout.theme, text_layout.width - steps.width - 3);
            contract_text::write_steps(&mut steps, scenario);
            write_sources(cx, &mut sources);
            text_layout.beside(steps, sources);
        }
        _ => {
            // The source comes after the steps, and may be out of sight.
            if let Some((at, line)) = in_full.first().and_then(|test| failing_line(test)) {
                code::write_listing(cx, text_layout, at, line, Some(at.line));
                text_layout.gap();
            }
            if let Some(scenario) = scenario {
                contract_text::write_steps(text_layout, scenario);
            }
            write_sources(cx, text_layout);
        }
    }
    // Beside the list of contracts this is a preview, and the raw output would only crowd it.
    let is_preview = cx.state.is_in_contract_list();
    let outputs = in_full.iter().take_while(|_| !is_preview).map(|test| (test, shown_output(test)));
    for (test, output) in outputs.filter(|(_, output)| !output.trim().is_empty()) {
        text_layout.heading(if tests.len() > 1 { format!("Output of {}", test.name) } else { "Output".into() });
        text_layout.output(&stack_trace::folded(&output));
    }
    for evidence in &check.evidence {
        if let Evidence::Output { text } = evidence {
            text_layout.heading("Output");
            text_layout.output(&stack_trace::folded(text));
        }
    }
    if !others.is_empty() {
        text_layout.heading(count(others.len(), "more test"));
    }
    for test in others.iter().take(MOST_ITEMS) {
        let lead = text_layout.span(format!("{} ", test.verdict.symbol()), verdict_style(test.verdict));
        text_layout.item(lead, format!("{}\n{}", test.name, test.message), StyleName::Plain);
    }
}

/// Of a test that passed, only what it printed itself is worth reading.
fn shown_output(test: &TestResult) -> Cow<'_, str> {
    if test.verdict == Verdict::Pass { HARNESS_LINE.replace_all(&test.output, "") } else { test.output.as_str().into() }
}

fn failing_line(test: &TestResult) -> Option<(&Location, &str)> {
    let (at, source) =
        test.failed_at.as_ref().zip(test.source.as_ref()).filter(|(at, source)| at.path == source.at.path)?;
    Some((at, source.text.lines().nth(at.line.checked_sub(source.at.line)?)?))
}

fn write_source(cx: &mut RenderContext, text_layout: &mut TextLayout, test: &TestResult) {
    text_layout.gap();
    let place = test.source.as_ref().map_or("source not found".into(), |source| source.at.path.to_string());
    text_layout.line(vec![
        text_layout.span(format!("{} ", test.verdict.symbol()), verdict_style(test.verdict)),
        text_layout.span(&test.name, StyleName::Title),
        text_layout.span(format!("  {place} · {}", duration(test.duration_ms)), StyleName::Muted),
    ]);
    if let Some(source) = &test.source {
        let failing = test.failed_at.as_ref().filter(|at| at.path == source.at.path).map(|at| at.line);
        code::write_listing(cx, text_layout, &source.at, &source.text, failing);
    }
}

fn write_lint(
    cx: &mut RenderContext,
    text_layout: &mut TextLayout,
    found: &Diagnostic,
    detail: Option<&ContractDetail>,
) {
    let (symbol, style) = lint_mark(found.severity);
    text_layout.item(
        text_layout.span(format!("{symbol} {}  ", found.severity), style),
        &found.message,
        StyleName::Plain,
    );
    if let Some(suggestion) = &found.suggestion {
        text_layout.item(text_layout.span("→ ", StyleName::Accent), suggestion, StyleName::Plain);
    }
    text_layout.gap();
    if let Some(file) = detail.and_then(|detail| detail.contract.as_ref()?.sources.first()) {
        let first = found.line().saturating_sub(2).max(1);
        let around: Vec<_> = file.text.lines().skip(first - 1).take(5).collect();
        code::write_listing(
            cx,
            text_layout,
            &Location { path: file.path.clone(), line: first },
            &around.join("\n"),
            Some(found.line()),
        );
        text_layout.gap();
    }
    text_layout.text(format!("Press {} to edit this line.", cx.key(Action::Edit)), StyleName::Muted);
}

pub fn lint_mark(severity: Severity) -> (&'static str, StyleName) {
    match severity {
        Severity::Error => ("✗", StyleName::Fail),
        Severity::Warning => ("▲", StyleName::Warning),
        Severity::Info => ("i", StyleName::Muted),
    }
}
