//! The Acceptance screen: is the contract right, and did it all pass?

use ratatui::layout::{Margin, Rect};

use super::pen::Pen;
use super::{contract_text, layout, page, text};
use crate::base::text::{count, listed};
use crate::review::dossier::Dossier;
use crate::review::standing::Standing;
use crate::tui::message::Pane;
use crate::tui::setup::{Action, Ink};
use crate::tui::state::Page;

pub fn draw(pen: &mut Pen, area: Rect, page: &Page) {
    let [head, rest] = layout::rows(area, 2);
    let head = head.inner(Margin::new(1, 0));
    let title = vec![
        pen.span("Acceptance", Ink::Title),
        pen.span(" · ", Ink::Muted),
        pen.span(page::subject(pen, page), Ink::Title),
    ];
    pen.put(head, 0, text::cut(title, head.width.into()));
    if let Some((ink, answer)) = page.dossier().map(|dossier| may_i_sign(pen, dossier)) {
        pen.put(head, 1, text::cut(vec![pen.span(answer, ink)], head.width.into()));
    }
    let [side, list, reader] = layout::three(rest, page.focus, usize::from(rest.height) * 2 / 5 + 1);
    let is_sealed = page.dossier().is_none_or(|dossier| {
        dossier.contract.is_none() || dossier.seal.is_some() || dossier.row.standing == Standing::Stamped
    });
    let aside = (!is_sealed && side.width > 44).then(|| pen.span("not sealed", Ink::Muted));
    let inside = pen.pane(side, Pane::Side, "Is the contract right?", aside.into_iter().collect());
    let mut sheet = pen.sheet(inside);
    if let Some((dossier, contract)) = page.dossier().and_then(|dossier| Some((dossier, dossier.contract.as_ref()?))) {
        contract_text::write_terms(&mut sheet, dossier, contract);
    }
    pen.text(inside, Pane::Side, page.side.at, sheet);
    page::draw_list(pen, list, page);
    page::draw_reader(pen, reader, page);
}

fn may_i_sign(pen: &Pen, dossier: &Dossier) -> (Ink, String) {
    let is_latest = dossier.run.as_ref().map(|run| run.head.id) == dossier.row.run;
    match (dossier.row.standing, dossier.approvable_run()) {
        (Standing::Stamped, _) if is_latest => (Ink::Accepted, "● Stamped: a commit carries the approval.".into()),
        (Standing::Approved, _) if is_latest => {
            (Ink::Accepted, format!("◆ Approved. Press {} to stamp.", pen.key(Action::Stamp)))
        }
        (_, Ok(run)) => {
            let ruled = run.checks.iter().filter(|check| check.ruling.is_some()).count();
            let tally =
                [(run.checks.len() - ruled, "passed"), (ruled, "ruled"), (run.remarks.unchecked.len(), "unchecked")];
            let tally =
                listed(tally.iter().filter(|(number, _)| *number > 0).map(|(number, word)| format!("{number} {word}")));
            let tally = format!("{tally}; {} changed", count(dossier.changes.len(), "file"));
            match run.remarks.findings.len() {
                _ if !dossier.sent_notes.is_empty() => {
                    (Ink::Warning, format!("↩ {tally}. You sent it back: check your notes."))
                }
                0 => (Ink::Pass, format!("✓ {tally}. Press {} to approve.", pen.key(Action::Accept))),
                findings => (Ink::Warning, format!("▲ {tally}. Read {} first.", count(findings, "finding"))),
            }
        }
        (Standing::Failing | Standing::Halted | Standing::Broken, Err(why)) => (Ink::Fail, format!("✗ {}", why.cause)),
        (_, Err(why)) => match &dossier.run {
            Some(run) if !dossier.is_stale && !run.head.facts.skipped_boundaries => {
                (Ink::Undecided, format!("? {}", why.cause))
            }
            _ => (Ink::Undecided, format!("? {}. Press {} to run it.", why.cause, pen.key(Action::Rerun))),
        },
    }
}
