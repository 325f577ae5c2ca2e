//! A contract's own words.

use unicode_width::UnicodeWidthStr;

use super::sheet::Sheet;
use crate::contract::{Clause, ClauseKind, Contract, Marker, Passage, Scenario};
use crate::review::dossier::Dossier;
use crate::tui::setup::Ink;

pub fn write_steps(sheet: &mut Sheet, scenario: &Scenario) {
    let widest = scenario.steps.iter().map(|step| step.keyword.width()).max().unwrap_or(0).max("Test".len());
    let lead = |word: &str| format!("{word}{} ", " ".repeat(widest.saturating_sub(word.width())));
    for step in &scenario.steps {
        sheet.item(sheet.span(lead(&step.keyword), Ink::Keyword), &step.text, Ink::Plain);
        let table = step.table.iter().map(|cells| format!("| {} |", cells.join(" | ")));
        table.chain(step.block.iter().cloned()).for_each(|line| sheet.item(lead("").into(), line, Ink::Muted));
    }
    scenario.notes.iter().for_each(|note| sheet.text(note, Ink::Muted));
    for selector in &scenario.selectors {
        let package = selector.package.as_ref().map(|package| format!(" in {package}")).unwrap_or_default();
        sheet.item(sheet.span(lead("Test"), Ink::Muted), format!("{}{package}", selector.filter), Ink::Muted);
    }
    if !scenario.depends_on.is_empty() {
        sheet.text(format!("Depends on {}", scenario.depends_on.join(", ")), Ink::Muted);
    }
    if scenario.needs_review {
        sheet.text("A person reviews it", Ink::Muted);
    }
}

fn write_clause(sheet: &mut Sheet, clause: &Clause, origin: Option<String>) {
    let (bullet, ink) = match clause.kind {
        ClauseKind::Allowed => ("+", Ink::Pass),
        ClauseKind::Forbidden | ClauseKind::MustNot => ("−", Ink::Fail),
        ClauseKind::Question => ("?", Ink::Undecided),
        _ => ("•", Ink::Muted),
    };
    let number = if let Marker::Number(number) = clause.marker { format!("{number}. ") } else { String::new() };
    let lead = sheet.span(format!("{}{bullet} {number}", "  ".repeat(clause.depth.min(6))), ink);
    match origin {
        Some(origin) => {
            sheet.hang(vec![lead], vec![sheet.span(&clause.text, Ink::Plain), sheet.span(origin, Ink::Muted)])
        }
        None => sheet.item(lead, &clause.text, Ink::Plain),
    }
}

fn write_seal(sheet: &mut Sheet, dossier: &Dossier) {
    match (&dossier.seal, dossier.changes_since_seal.as_slice()) {
        (Some(seal), _) if seal.digest != dossier.version.digest => {
            sheet.item(sheet.span("§ ", Ink::Fail), "Changed since the seal", Ink::Fail);
            dossier.changes_since_seal.iter().for_each(|change| sheet.item("  ".into(), change, Ink::Fail));
        }
        (Some(seal), _) => {
            sheet.item(sheet.span("§ ", Ink::Accepted), format!("As sealed by {}", seal.signer.who), Ink::Muted)
        }
        (None, _) => {}
    }
}

/// As its author wrote it, with what it inherits.
pub fn write_whole(sheet: &mut Sheet, dossier: &Dossier) {
    write_seal(sheet, dossier);
    for passage in dossier.contract.iter().flat_map(|contract| contract.outline()) {
        match passage {
            Passage::Heading(title) => sheet.heading(title),
            Passage::Subheading(title) => sheet.text(title, Ink::Accent),
            Passage::Text(text) => text
                .lines()
                .for_each(|line| if line.trim().is_empty() { sheet.gap() } else { sheet.text(line, Ink::Plain) }),
            Passage::Clause(clause) => write_clause(sheet, &clause, None),
            Passage::Scenario(scenario) => {
                sheet.text(&scenario.name, Ink::Title);
                write_steps(sheet, &scenario);
                sheet.gap();
            }
        }
    }
}

/// What a reviewer signs for: intent, decisions, boundaries and rules.
pub fn write_terms(sheet: &mut Sheet, dossier: &Dossier, contract: &Contract) {
    use ClauseKind::*;
    write_seal(sheet, dossier);
    sheet.text(contract.intent(), Ink::Plain);
    let sections = [
        ("Decisions", &[Decision][..]),
        ("Boundaries", &[Allowed, Forbidden, Symbol]),
        ("Constraints", &[Must, MustNot]),
        ("Questions", &[Question]),
        ("Out of scope", &[OutOfScope]),
    ];
    for (title, kinds) in sections {
        let mut clauses = contract.clauses().iter().filter(|clause| kinds.contains(&clause.kind)).peekable();
        if clauses.peek().is_some() {
            sheet.lines.push(super::sheet::rule(sheet.theme, sheet.span(title, Ink::Muted), sheet.width).into());
        }
        clauses.for_each(|clause| {
            write_clause(
                sheet,
                clause,
                clause.inherited_from.as_ref().map(|from| format!("  from {}", from.file_name())),
            )
        });
    }
}
