//! Starts a challenge, and sends back a claim or a report of the probe.

use tui_input::Input;

use super::dialogs::{detail, dialog, lines, opened};
use super::{ActionResult, await_next_run, place, queue_job};
use crate::ledger::{Finding, FindingKind};
use crate::review::decide::send_back;
use crate::tui::message::{Decision, RunJob};
use crate::tui::setup::Action;
use crate::tui::state::{Dialog, Intent, Overlay, State};

pub fn challenge(state: &mut State) -> ActionResult {
    let job = RunJob::Challenge(place(state)?);
    if state.jobs.running.as_ref().is_some_and(|(running, _)| *running == job) {
        return Err(format!("the challenge is running; {} cancels it", state.keys.name(Action::Cancel)));
    }
    await_next_run(state);
    queue_job(state, job);
    Ok(())
}

pub fn send_claim(state: &State, claim: &Finding) -> ActionResult<Overlay> {
    let (place, detail) = (place(state)?, detail(state)?);
    let run = detail.run.as_ref().filter(|_| !detail.is_stale).ok_or("the code has changed since this was found")?;
    let what = if claim.kind == FindingKind::Probe { "Report" } else { "Claim" };
    let decision = Decision::SendClaim { run: run.head.id, cause: claim.cause.clone(), note: String::new() };
    Ok(opened(Dialog {
        facts: vec![
            ("Contract", detail.row.path.to_string()),
            (what, send_back::note_on_claim(claim).text),
            ("Comments", lines(detail.drafts.iter().map(|draft| draft.brief()))),
            ("By", detail.reviewer.clone()),
        ],
        field: Some(("Note", Input::default())),
        ..dialog(
            format!("Send this {} about {} back", what.to_lowercase(), detail.row.name),
            "send back",
            place,
            Intent::Decide(decision),
        )
    }))
}
