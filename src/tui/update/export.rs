//! What leaves the cockpit: a place for the editor, text for the clipboard.

use super::act::{Outcome, place};
use super::dialogs::{diff_line, dossier};
use crate::review::briefing;
use crate::review::dossier::Dossier;
use crate::tui::message::{Effect, Pane};
use crate::tui::setup::Ink;
use crate::tui::state::{Entry, Page, State};
use crate::verdict::{Check, Evidence, Location};

fn page_in_focus(state: &State) -> Option<&Page> {
    state.page().filter(|page| page.focus != Pane::Side)
}

pub fn edit(state: &State) -> Outcome<Effect> {
    let (place, dossier) = (place(state)?, dossier(state)?);
    let selected = page_in_focus(state).and_then(|page| diff_line(state).or_else(|| location(page, dossier)));
    let problem =
        dossier.row.problem.as_ref().map(|problem| Location { path: problem.path.clone(), line: problem.line });
    let Location { path, line } = selected.or(problem).unwrap_or(Location { path: place.contract, line: 1 });
    Ok(Effect::Edit { file: place.folder.join(path), line })
}

fn location(page: &Page, dossier: &Dossier) -> Option<Location> {
    let entry = page.entry()?;
    let in_contract = |line| Location { path: dossier.row.path.clone(), line };
    let scenario = dossier.contract.as_ref()?.scenarios().iter().find(|scenario| scenario.name == entry.title());
    match entry {
        Entry::Lint(diagnostic) => Some(in_contract(diagnostic.line())),
        _ => page.check_of(entry).and_then(in_code).or(scenario.map(|scenario| in_contract(scenario.line))),
    }
}

fn in_code(check: &Check) -> Option<Location> {
    let failure = check.tests().find_map(|test| test.failed_at.clone().filter(|at| !at.path.is_outside()));
    failure.or_else(|| {
        check.evidence.iter().find_map(|evidence| match evidence {
            Evidence::Test(test) => test.source.as_ref().map(|source| source.at.clone()),
            Evidence::Hit(hit) => Some(hit.at.clone()),
            _ => None,
        })
    })
}

pub fn copy(state: &mut State) -> Outcome<Effect> {
    let dossier = dossier(state)?;
    let notes = [dossier.sent_notes.as_slice(), &dossier.drafts].concat();
    let (what, text) = match page_in_focus(state).and_then(|page| Some((page, page.entry()?))) {
        _ if !notes.is_empty() && state.focus() != Pane::Reader => {
            ("the notes as Markdown", briefing::notes_section(&notes))
        }
        Some((page, entry)) => match (entry, page.check_of(entry), diff_line(state)) {
            (_, Some(check), _) => (
                "the evidence",
                [vec![check.name.clone(), check.why()], briefing::evidence_lines(check)].concat().join("\n"),
            ),
            (_, _, Some(line)) => ("the file and line", line.to_string()),
            (Entry::Remark(remark), ..) => ("the text", remark.lines.join("\n")),
            (Entry::Contract, ..) => {
                ("the contract", dossier.contract.as_ref().map(|contract| contract.to_markdown()).unwrap_or_default())
            }
            _ => ("the text", entry.title().into()),
        },
        None if !dossier.bundle.is_empty() => ("why the loop stopped", dossier.bundle.join("\n")),
        None => ("the contract's path", dossier.row.path.to_string()),
    };
    state.say(Ink::Accent, format!("Copied {what}."));
    Ok(Effect::Copy(crate::base::text::harmless(text.trim())))
}
