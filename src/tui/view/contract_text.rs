//! Lays out the text of a contract.

use unicode_width::UnicodeWidthStr;

use super::text_layout::TextLayout;
use crate::contract::{Clause, ClauseKind, Contract, Marker, Passage, Scenario};
use crate::review::queries::detail::ContractDetail;
use crate::tui::setup::StyleName;

pub fn write_steps(text_layout: &mut TextLayout, scenario: &Scenario) {
    let widest = scenario.steps.iter().map(|step| step.keyword.width()).max().unwrap_or(0).max("Test".len());
    let lead = |word: &str| format!("{word}{} ", " ".repeat(widest.saturating_sub(word.width())));
    for step in &scenario.steps {
        text_layout.item(text_layout.span(lead(&step.keyword), StyleName::Keyword), &step.text, StyleName::Plain);
        let table = step.table.iter().map(|cells| format!("| {} |", cells.join(" | ")));
        for line in table.chain(step.block.iter().cloned()) {
            text_layout.item(lead("").into(), line, StyleName::Muted);
        }
    }
    for note in &scenario.notes {
        text_layout.text(note, StyleName::Muted);
    }
    for selector in &scenario.selectors {
        let package = selector.package.as_ref().map(|package| format!(" in {package}")).unwrap_or_default();
        text_layout.item(
            text_layout.span(lead("Test"), StyleName::Muted),
            format!("{}{package}", selector.filter),
            StyleName::Muted,
        );
    }
    if !scenario.depends_on.is_empty() {
        text_layout.text(format!("Depends on {}", scenario.depends_on.join(", ")), StyleName::Muted);
    }
    if scenario.needs_review {
        text_layout.text("A person reviews it", StyleName::Muted);
    }
}

fn write_clause(text_layout: &mut TextLayout, clause: &Clause, remark: Option<(String, StyleName)>) {
    let (bullet, style) = match clause.kind {
        ClauseKind::Allowed => ("+", StyleName::Pass),
        ClauseKind::Forbidden | ClauseKind::MustNot => ("−", StyleName::Fail),
        ClauseKind::Question => ("?", StyleName::Undecided),
        _ => ("•", StyleName::Muted),
    };
    let number = if let Marker::Number(number) = clause.marker { format!("{number}. ") } else { String::new() };
    let lead = text_layout.span(format!("{}{bullet} {number}", "  ".repeat(clause.depth.min(6))), style);
    match remark {
        Some((remark, style)) => text_layout.indented(
            vec![lead],
            vec![text_layout.span(&clause.text, StyleName::Plain), text_layout.span(remark, style)],
        ),
        None => text_layout.item(lead, &clause.text, StyleName::Plain),
    }
}

fn mark_if_new(detail: &ContractDetail, clause: &Clause) -> Option<(String, StyleName)> {
    let mut stamped = detail.before_amendment.as_ref()?.clauses().iter();
    let is_new = !stamped.any(|old| old.kind == clause.kind && old.text == clause.text);
    is_new.then(|| ("  new since the stamp".into(), StyleName::Accent))
}

fn write_seal(text_layout: &mut TextLayout, detail: &ContractDetail) {
    match (&detail.seal, detail.changes_since_seal.as_slice()) {
        (Some(seal), _) if seal.digest != detail.version.digest => {
            text_layout.item(text_layout.span("§ ", StyleName::Fail), "Changed since the seal", StyleName::Fail);
            for change in &detail.changes_since_seal {
                text_layout.item("  ".into(), change, StyleName::Fail);
            }
        }
        (Some(seal), _) => text_layout.item(
            text_layout.span("§ ", StyleName::Accepted),
            format!("As sealed by {}", seal.signer.who),
            StyleName::Muted,
        ),
        (None, _) => {}
    }
}

/// The contract as its author wrote it, with what it inherits.
pub fn write_whole(text_layout: &mut TextLayout, detail: &ContractDetail) {
    write_seal(text_layout, detail);
    for passage in detail.contract.iter().flat_map(|contract| contract.outline()) {
        match passage {
            Passage::Heading(title) => text_layout.heading(title),
            Passage::Subheading(title) => text_layout.text(title, StyleName::Accent),
            Passage::Text(text) => {
                for line in text.lines() {
                    if line.trim().is_empty() { text_layout.gap() } else { text_layout.text(line, StyleName::Plain) }
                }
            }
            Passage::Clause(clause) => write_clause(text_layout, &clause, mark_if_new(detail, &clause)),
            Passage::Scenario(scenario) => {
                text_layout.text(&scenario.name, StyleName::Title);
                write_steps(text_layout, &scenario);
                text_layout.gap();
            }
        }
    }
}

/// What a reviewer signs for: intent, decisions, boundaries and rules.
pub fn write_terms(text_layout: &mut TextLayout, detail: &ContractDetail, contract: &Contract) {
    use ClauseKind::*;
    write_seal(text_layout, detail);
    text_layout.text(contract.intent(), StyleName::Plain);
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
            text_layout.lines.push(
                super::text_layout::rule(
                    text_layout.theme,
                    text_layout.span(title, StyleName::Muted),
                    text_layout.width,
                )
                .into(),
            );
        }
        for clause in clauses {
            let origin =
                clause.inherited_from.as_ref().map(|from| (format!("  from {}", from.file_name()), StyleName::Muted));
            write_clause(text_layout, clause, mark_if_new(detail, clause).or(origin));
        }
    }
}
