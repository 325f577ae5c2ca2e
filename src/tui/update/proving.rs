//! Starts a proof, and sends back what it found.

use tui_input::Input;

use super::dialogs::{detail, dialog, lines, opened};
use super::{ActionResult, await_next_run, place, queue_job};
use crate::review::run::Reuse;
use crate::rules::proofs::{self, LineGroup};
use crate::tui::message::{Decision, Pane, RunJob};
use crate::tui::setup::Action;
use crate::tui::state::{Dialog, Entry, Intent, Overlay, PageKind, State};

pub fn prove(state: &mut State) -> ActionResult {
    let (place, detail) = (place(state)?, detail(state)?);
    if state.jobs.proving(&place).is_some() {
        return Err(format!("the proof is running; {} cancels it", state.keys.name(Action::Cancel)));
    }
    // Whoever asks again for the proof on the screen wants a new one.
    let reuse = if detail.proof.is_some() && !detail.is_stale { Reuse::Never } else { Reuse::Allowed };
    await_next_run(state);
    queue_job(state, RunJob::Prove(place, reuse));
    let is_in_contract_list = state.is_in_contract_list();
    let State { pages, preview, options, .. } = state;
    let page = pages.last_mut().unwrap_or(preview);
    if matches!(page.kind, PageKind::Checks | PageKind::Acceptance) {
        page.chosen = Some(Entry::Proof.identity());
        page.focus = if is_in_contract_list { Pane::Side } else { Pane::List };
        page.arrange(options);
    }
    Ok(())
}

pub fn send_weak_lines(state: &State) -> ActionResult<Overlay> {
    let (place, detail) = (place(state)?, detail(state)?);
    if state.jobs.proving(&place).is_some() {
        return Err("the proof is still running".into());
    }
    let not_proved = || format!("this code is not proved; press {} to prove it", state.keys.name(Action::Prove));
    let (run, proof) =
        detail.run.as_ref().zip(detail.proof.as_ref()).filter(|_| !detail.is_stale).ok_or_else(not_proved)?;
    let places = proofs::weak_places(proof);
    if places.is_empty() {
        return Err("the proof has no loose or unrun line".into());
    }
    let described = |place: &LineGroup| format!("{place}: {}", proofs::cause(place.first));
    let decision = Decision::SendWeakLines { run: run.head.id, note: String::new() };
    Ok(opened(Dialog {
        facts: vec![
            ("Contract", detail.row.path.to_string()),
            ("Notes", lines(places.iter().map(described))),
            ("Comments", lines(detail.drafts.iter().map(|draft| draft.brief()))),
            ("By", detail.reviewer.clone()),
        ],
        field: Some(("Note", Input::default())),
        ..dialog(format!("Ask for better tests of {}", detail.row.name), "send back", place, Intent::Decide(decision))
    }))
}
