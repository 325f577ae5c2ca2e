//! The text of one entry: why a verdict is what it is, and what it rests on.

use super::pen::Pen;
use super::sheet::Sheet;
use super::{code, contract_text, page};
use crate::base::text::{count, duration};
use crate::contract::{Diagnostic, Scenario};
use crate::ledger::Exhibit;
use crate::review::dossier::Dossier;
use crate::tui::message::Answer;
use crate::tui::setup::{Action, Ink};
use crate::tui::state::{Entry, Page, verdict_ink};
use crate::verdict::{Check, Evidence, Location, TestResult, Verdict};

/// From this width on, the steps stand beside the test's source.
const TWO_COLUMNS: usize = 100;
const TESTS_IN_FULL: usize = 8;
const MOST_ITEMS: usize = 500;

/// For an entry with a diff, only what stands above that.
pub fn write(pen: &mut Pen, sheet: &mut Sheet, page: &Page, entry: &Entry) {
    let dossier = page.dossier();
    let scenario =
        |name: &str| dossier?.contract_of_run.as_ref()?.scenarios().iter().find(|scenario| scenario.name == name);
    match entry {
        Entry::Heading(_) => {}
        Entry::Remark(remark) => {
            for (first, rest) in remark.lines.iter().map(|line| line.split_once('\n').unwrap_or((line, ""))) {
                sheet.text(if first.is_empty() { " " } else { first }, Ink::Plain);
                sheet.item("  ".into(), rest, Ink::Muted);
            }
        }
        Entry::Finding { finding, .. } => {
            sheet.item(sheet.span("▲ ", Ink::Warning), &finding.message, Ink::Warning);
            finding.details.iter().for_each(|detail| sheet.item("  ".into(), detail, Ink::Plain));
            if let Some(Exhibit::Scenario { name }) = &finding.exhibit
                && let Some(check) = page.run().and_then(|run| run.checks.iter().find(|check| check.name == *name))
            {
                sheet.gap();
                write_tests(pen, sheet, check, scenario(name));
            }
        }
        Entry::Check { name, .. } => {
            let Some(check) = page.check_of(entry) else { return };
            write_verdict(pen, sheet, check, dossier);
            write_facts(sheet, check);
            sheet.gap();
            write_tests(pen, sheet, check, scenario(name));
        }
        Entry::Scenario(name) => {
            let is_running = page.run().is_some_and(|run| run.head.is_running());
            sheet.text(
                if is_running {
                    "No verdict yet.".into()
                } else {
                    format!("Not run. Press {} to run the contract.", pen.key(Action::Rerun))
                },
                Ink::Muted,
            );
            sheet.gap();
            scenario(name).into_iter().for_each(|scenario| contract_text::write_steps(sheet, scenario));
        }
        Entry::Violation(_, finding) | Entry::File(_, Some(finding)) => {
            let verdict = finding.verdict();
            let ink = if verdict == Verdict::Fail { Ink::Fail } else { Ink::Muted };
            sheet.item(sheet.span(format!("{} ", verdict.symbol()), ink), finding.why(), ink);
        }
        Entry::File(_, None) => {}
        Entry::Lint(found) => write_lint(pen, sheet, found, dossier),
        Entry::Contract => dossier.into_iter().for_each(|dossier| contract_text::write_whole(sheet, dossier)),
    }
    if let Some(Answer::Failed(why)) =
        page.diff_need().and_then(|need| pen.state.shelf.answer(&need)).map(AsRef::as_ref)
    {
        sheet.text(why, Ink::Fail);
    }
}

fn write_verdict(pen: &Pen, sheet: &mut Sheet, check: &Check, dossier: Option<&Dossier>) {
    let ink = verdict_ink(check.verdict);
    let lead = sheet.span(format!("{} {}  ", check.verdict.symbol(), check.verdict.word()), ink);
    sheet.item(lead, Some(check.why()).filter(|why| !why.is_empty()).unwrap_or(" ".into()), Ink::Plain);
    if check.ruling.is_some() {
        sheet.text(
            format!("A person's judgment. The gate found {}: {}", check.found.word(), check.reason),
            Ink::Accepted,
        );
    } else if check.kind.is_scenario() && !matches!(check.found, Verdict::Pass | Verdict::Fail) {
        sheet.text(
            format!(
                "Press {} to rule that it passes, or {} that it fails.",
                pen.key(Action::Pass),
                pen.key(Action::Fail)
            ),
            Ink::Muted,
        );
    }
    let notes = dossier.into_iter().flat_map(|dossier| dossier.sent_notes.iter().chain(&dossier.drafts));
    for note in notes.filter(|note| note.scenario.as_ref() == Some(&check.name)) {
        sheet.item(sheet.span("↩ ", Ink::Accent), &note.text, Ink::Accent);
    }
}

/// All evidence but tests and their output.
fn write_facts(sheet: &mut Sheet, check: &Check) {
    let mut facts: Vec<_> =
        check.evidence.iter().filter(|one| !matches!(one, Evidence::Test(_) | Evidence::Output { .. })).collect();
    facts.sort_by_key(|one| !matches!(one, Evidence::Path(judged) if judged.finding.verdict() == Verdict::Fail));
    sheet.gap();
    for fact in facts.iter().take(MOST_ITEMS) {
        match fact {
            Evidence::Path(judged) => {
                let verdict = judged.finding.verdict();
                let lead = sheet.span(format!("{} ", verdict.symbol()), verdict_ink(verdict));
                sheet.hang(
                    vec![lead],
                    vec![
                        sheet.span(judged.path.as_str(), Ink::Plain),
                        sheet.span(format!("  {}", judged.finding.why()), Ink::Muted),
                    ],
                );
            }
            Evidence::Hit(hit) => {
                let old = hit.was_at_base.then(|| sheet.span("  already there at base", Ink::Muted));
                sheet.hang(Vec::new(), [sheet.span(hit.at.to_string(), Ink::Accent)].into_iter().chain(old).collect());
                sheet.item("  ".into(), hit.text.trim(), Ink::Plain);
            }
            Evidence::Opinion(one) => {
                sheet.text(
                    format!(
                        "The model {} says {} (confidence {:.2}). That settles nothing.",
                        one.model,
                        one.verdict.word(),
                        one.confidence
                    ),
                    Ink::Undecided,
                );
                sheet.item("  ".into(), &one.reasoning, Ink::Plain);
            }
            Evidence::Remark { text } => sheet.item(sheet.span("• ", Ink::Muted), text, Ink::Plain),
            Evidence::Test(_) | Evidence::Output { .. } => {}
        }
    }
    if facts.len() > MOST_ITEMS {
        sheet.text(format!("and {} more", facts.len() - MOST_ITEMS), Ink::Muted);
    }
}

fn write_tests(pen: &mut Pen, sheet: &mut Sheet, check: &Check, scenario: Option<&Scenario>) {
    let mut tests: Vec<_> = check.tests().collect();
    tests.sort_by_key(|test| test.verdict.rank());
    let (in_full, others) = tests.split_at(tests.len().min(TESTS_IN_FULL));
    let write_sources =
        |pen: &mut Pen, sheet: &mut Sheet| in_full.iter().for_each(|test| write_source(pen, sheet, test));
    match scenario {
        Some(scenario) if sheet.width >= TWO_COLUMNS && !tests.is_empty() => {
            let mut steps = Sheet::new(sheet.theme, (sheet.width * 35 / 100).min(56));
            let mut sources = Sheet::new(sheet.theme, sheet.width - steps.width - 3);
            contract_text::write_steps(&mut steps, scenario);
            write_sources(pen, &mut sources);
            sheet.beside(steps, sources);
        }
        _ => {
            // The source comes after the steps, and may be out of sight.
            if let Some((at, line)) = in_full.first().and_then(|test| failing_line(test)) {
                code::write_listing(pen, sheet, at, line, Some(at.line));
                sheet.gap();
            }
            scenario.into_iter().for_each(|scenario| contract_text::write_steps(sheet, scenario));
            write_sources(pen, sheet);
        }
    }
    // Beside the list of contracts this is a preview, and the raw output would only crowd it.
    let is_preview = pen.state.is_in_contract_list();
    for test in in_full.iter().filter(|test| !is_preview && !test.output.trim().is_empty()) {
        sheet.heading(if tests.len() > 1 { format!("Output of {}", test.name) } else { "Output".into() });
        sheet.output(&test.output);
    }
    for evidence in &check.evidence {
        if let Evidence::Output { text } = evidence {
            sheet.heading("Output");
            sheet.output(text);
        }
    }
    if !others.is_empty() {
        sheet.heading(count(others.len(), "more test"));
    }
    for test in others.iter().take(MOST_ITEMS) {
        let lead = sheet.span(format!("{} ", test.verdict.symbol()), verdict_ink(test.verdict));
        sheet.item(lead, format!("{}\n{}", test.name, test.message), Ink::Plain);
    }
}

fn failing_line(test: &TestResult) -> Option<(&Location, &str)> {
    let (at, source) =
        test.failed_at.as_ref().zip(test.source.as_ref()).filter(|(at, source)| at.path == source.at.path)?;
    Some((at, source.text.lines().nth(at.line.checked_sub(source.at.line)?)?))
}

fn write_source(pen: &mut Pen, sheet: &mut Sheet, test: &TestResult) {
    sheet.gap();
    let place = test.source.as_ref().map_or("source not found".into(), |source| source.at.path.to_string());
    sheet.line(vec![
        sheet.span(format!("{} ", test.verdict.symbol()), verdict_ink(test.verdict)),
        sheet.span(&test.name, Ink::Title),
        sheet.span(format!("  {place} · {}", duration(test.duration_ms)), Ink::Muted),
    ]);
    if let Some(source) = &test.source {
        let failing = test.failed_at.as_ref().filter(|at| at.path == source.at.path).map(|at| at.line);
        code::write_listing(pen, sheet, &source.at, &source.text, failing);
    }
}

fn write_lint(pen: &mut Pen, sheet: &mut Sheet, found: &Diagnostic, dossier: Option<&Dossier>) {
    let (symbol, ink) = page::lint_mark(found.severity);
    sheet.item(sheet.span(format!("{symbol} {}  ", found.severity.word()), ink), &found.message, Ink::Plain);
    found.suggestion.iter().for_each(|suggestion| sheet.item(sheet.span("→ ", Ink::Accent), suggestion, Ink::Plain));
    sheet.gap();
    if let Some(file) = dossier.and_then(|dossier| dossier.contract.as_ref()?.sources.first()) {
        let first = found.line().saturating_sub(2).max(1);
        let around: Vec<_> = file.text.lines().skip(first - 1).take(5).collect();
        code::write_listing(
            pen,
            sheet,
            &Location { path: file.path.clone(), line: first },
            &around.join("\n"),
            Some(found.line()),
        );
        sheet.gap();
    }
    sheet.text(format!("Press {} to edit this line.", pen.key(Action::Edit)), Ink::Muted);
}
