//! What leaves the cockpit: a place for the editor, text for the clipboard.

use super::comments::diff_line;
use super::dialogs::detail;
use super::{ActionResult, place};
use crate::review::agents::briefing;
use crate::review::queries::detail::ContractDetail;
use crate::rules::is_stand_in;
use crate::tui::message::{Effect, Pane};
use crate::tui::setup::StyleName;
use crate::tui::state::{Entry, Page, State};
use crate::verdict::{Check, Evidence, Hit, Location};

fn page_in_focus(state: &State) -> Option<&Page> {
    state.page().filter(|page| page.focus != Pane::Side)
}

pub fn edit(state: &State) -> ActionResult<Effect> {
    let (place, detail) = (place(state)?, detail(state)?);
    let selected = page_in_focus(state).and_then(|page| diff_line(state).or_else(|| location(page, detail)));
    let problem =
        detail.row.problem.as_ref().map(|problem| Location { path: problem.path.clone(), line: problem.line });
    let Location { path, line } = selected.or(problem).unwrap_or(Location { path: place.contract, line: 1 });
    if is_stand_in(&path) {
        return Err("there is no contract to edit; select a file".into());
    }
    Ok(Effect::Edit { file: place.folder.join(path), line })
}

fn location(page: &Page, detail: &ContractDetail) -> Option<Location> {
    let entry = page.entry()?;
    let in_contract = |line| Location { path: detail.row.path.clone(), line };
    let scenario = detail.contract.as_ref()?.scenarios().iter().find(|scenario| scenario.name == entry.title());
    match entry {
        Entry::Message { at, .. } => Some(at.clone()),
        Entry::Lint(diagnostic) => Some(in_contract(diagnostic.line())),
        _ => page.check_of(entry).and_then(in_code).or(scenario.map(|scenario| in_contract(scenario.line))),
    }
}

fn in_code(check: &Check) -> Option<Location> {
    let failure = check.tests().find_map(|test| test.failed_at.clone().filter(|at| !at.path.is_outside()));
    failure.or_else(|| {
        check.evidence.iter().find_map(|evidence| match evidence {
            Evidence::Test(test) => test.source.as_ref().map(|source| source.at.clone()),
            Evidence::Hit(Hit { at, .. }) | Evidence::Message { at, .. } => Some(at.clone()),
            _ => None,
        })
    })
}

pub fn copy(state: &mut State) -> ActionResult<Effect> {
    let detail = detail(state)?;
    let notes = [detail.sent_notes.as_slice(), &detail.drafts].concat();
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
                ("the contract", detail.contract.as_ref().map(|contract| contract.to_markdown()).unwrap_or_default())
            }
            _ => ("the text", entry.title().into()),
        },
        None if let Some(line) = diff_line(state).filter(|_| state.focus() != Pane::Side) => {
            ("the file and line", line.to_string())
        }
        None if !detail.stop_report.is_empty() => ("why the loop stopped", detail.stop_report.join("\n")),
        None => ("the contract's path", detail.row.path.to_string()),
    };
    state.say(StyleName::Accent, format!("Copied {what}."));
    Ok(Effect::Copy(crate::base::text::harmless(text.trim())))
}
