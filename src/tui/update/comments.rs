//! The dialog for a comment on a scenario, or on lines of a diff.

use tui_input::Input;

use super::dialogs::{detail, dialog, opened, selected_scenario};
use super::{ActionResult, place};
use crate::ledger::{Note, NotedLineState};
use crate::review::reading::rows_of_note;
use crate::tui::message::{Decision, Pane};
use crate::tui::setup::Action;
use crate::tui::state::{Dialog, Intent, Overlay, State};
use crate::verdict::Location;

/// The line under the cursor of the diff being read, as the newer side numbers it.
pub fn diff_line(state: &State) -> Option<Location> {
    let (path, diff, rows) = state.page()?.selected_rows(&state.cache)?;
    Some(Location { path: path.clone(), line: diff.line_at(rows.start)? })
}

/// An empty note about the selected lines or, on a line of a drafted range, that draft.
fn note_on_lines(state: &State, drafts: &[Note]) -> Option<Note> {
    let (path, diff, rows) = state.page()?.selected_rows(&state.cache)?;
    let is_its_range = |draft: &&Note| {
        let is_range_here = draft.more_lines > 0 && draft.at.as_ref().is_some_and(|at| at.path == *path);
        is_range_here && rows.len() == 1 && rows_of_note(diff, draft).is_some_and(|own| own.contains(&rows.start))
    };
    if let Some(draft) = drafts.iter().find(is_its_range) {
        return Some(draft.clone());
    }
    // Side by side, one row shows a line and its replacement, and the comment is about the new one.
    let shown = |at: usize| {
        let row = &diff.rows[at];
        row.counterpart.filter(|_| state.options.side_by_side && row.new_line.is_none()).map_or(at, |new| new as usize)
    };
    let present = || rows.clone().map(shown).filter(|at| diff.rows[*at].new_line.is_some());
    let has_number = |at: &usize| diff.rows[*at].new_line.or(diff.rows[*at].old_line).is_some();
    let first = present().min().or_else(|| (rows.start..diff.rows.len()).find(has_number).map(shown));
    let line = diff.line_at(first.unwrap_or(rows.start))?;
    let is_deleted = first.is_some_and(|at| diff.rows[at].new_line.is_none());
    Some(Note {
        at: Some(Location { path: path.clone(), line }),
        code: first.map(|at| Note::quote(diff.text(&diff.rows[at]))),
        line_state: if is_deleted { NotedLineState::Deleted } else { NotedLineState::Present },
        more_lines: present().max().and_then(|last| diff.line_at(last)).map_or(0, |last| last - line),
        ..Note::default()
    })
}

pub fn dialog_for(state: &State) -> ActionResult<Overlay> {
    let drafts = &detail(state)?.drafts;
    let on_lines = note_on_lines(state, drafts).filter(|_| state.focus() != Pane::Side);
    let note = Note { scenario: selected_scenario(state).map(String::from), ..on_lines.unwrap_or_default() };
    let on = note.place().or(note.scenario.clone()).ok_or("select a scenario or a line of a diff to comment on")?;
    let earlier = drafts.iter().find(|draft| draft.is_on_same_place(&note)).map(|draft| draft.text.clone());
    let kept = format!("as a draft, until {} sends the work back", state.keys.name(Action::SendBack));
    Ok(opened(Dialog {
        facts: vec![("On", on), ("Code", note.code.clone().unwrap_or_default()), ("Kept", kept)],
        field: Some(("Comment", Input::new(earlier.unwrap_or_default()))),
        ..dialog("Comment".into(), "keep it", place(state)?, Intent::Decide(Decision::Comment(note)))
    }))
}
