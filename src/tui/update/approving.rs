//! Opens the approval's dialog, at once or as soon as the run that it needs has ended.

use super::{ActionResult, complete, dialogs, is_up_to_date, place};
use crate::ledger::RunId;
use crate::review::queries::detail::ContractDetail;
use crate::rules::is_stand_in;
use crate::rules::standings::Standing;
use crate::tui::message::RunJob;
use crate::tui::setup::StyleName;
use crate::tui::state::{Page, Pin, State};

pub fn ask(state: &mut State) -> ActionResult {
    match dialogs::approve(state) {
        Ok(dialog) => {
            state.overlay = Some(dialog);
            start_what_is_missing(state)
        }
        Err(_) if awaits_a_run(state) => {
            state.jobs.approves_next = state.place();
            state.say(StyleName::Accent, "The approval opens once the run has passed, unless you press another key.");
            Ok(())
        }
        Err(why) => Err(why),
    }
}

/// Whether this cockpit is making a run of the work, or the page has yet to learn how another run of its code ended.
pub fn awaits_a_run(state: &State) -> bool {
    let Some((place, detail)) = state.place().zip(state.detail()) else { return false };
    if has_job(state, |job| matches!(job, RunJob::Complete(own) | RunJob::One(own, _) if *own == place)) {
        return true;
    }
    let Some(shown) = detail.run.as_ref().filter(|_| !detail.is_stale).map(|run| &run.head) else { return false };
    shown.is_running() || listed_run(state).max(detail.row.run) > Some(shown.id)
}

fn has_job(state: &State, is_meant: impl Fn(&RunJob) -> bool) -> bool {
    state.jobs.running.iter().map(|(job, _)| job).chain(&state.jobs.queue).any(is_meant)
}

/// The work's latest run, as the list has it.
fn listed_run(state: &State) -> Option<RunId> {
    let (place, overview) = state.place().zip(state.overview())?;
    overview.rows.iter().find(|row| overview.place_of(row) == place)?.run
}

/// Goes on with an approval that was asked for too early.
pub fn resume(state: &mut State) {
    let lags_behind_the_list = || state.detail().is_some_and(|detail| listed_run(state) > detail.row.run);
    if state.jobs.completes_next.is_some() && is_up_to_date(state) && !awaits_a_run(state) && !lags_behind_the_list() {
        let is_still_wanted = state.jobs.completes_next.take() == state.place() && state.is_accepting();
        if is_still_wanted && let Err(why) = start_what_is_missing(state) {
            state.say(StyleName::Warning, why);
        }
    }
    let is_wanted = state.jobs.approves_next.is_some() && state.jobs.approves_next == state.place();
    if !is_wanted || !state.is_accepting() || state.overlay.is_some() || !is_up_to_date(state) {
        return;
    }
    let Some(detail) = state.detail() else { return };
    // The page turns only to a run of the code that it shows already.
    let newer = state.page().and_then(Page::newer_run).filter(|_| !detail.is_stale);
    let is_decided = detail.current_run().is_ok() && !awaits_a_run(state);
    if is_decided || dialogs::approve(state).is_ok() {
        state.jobs.approves_next = None;
        state.notice = ask(state).err().map(|why| (StyleName::Warning, why));
    } else if let Some((run, page)) = newer.zip(state.page_mut()) {
        page.pin = Pin::On(run);
    }
}

/// The key may come after the list shows a run's end, and before the page has read that run.
pub fn start_now_or_after_the_run(state: &mut State) -> ActionResult {
    start_what_is_missing(state)?;
    let has_started = has_job(state, |job| matches!(job, RunJob::Complete(own) if Some(own) == state.place().as_ref()));
    state.jobs.completes_next = state.place().filter(|_| !has_started);
    Ok(())
}

fn start_what_is_missing(state: &mut State) -> ActionResult {
    let place = place(state)?;
    // Nobody else runs a colleague's branch here, or a change without a contract.
    let is_unattended = place.revision.is_some() || is_stand_in(&place.contract);
    let lacks_a_run = |detail: &ContractDetail| {
        is_unattended && detail.row.standing != Standing::Running && (detail.run.is_none() || detail.is_stale)
    };
    if state.detail().is_some_and(|detail| detail.run_to_complete().is_some() || lacks_a_run(detail)) {
        complete(state, place);
    }
    Ok(())
}
