//! Keys while a dialog, a prompt or the help is open.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use tui_input::InputRequest;
use tui_input::backend::crossterm::EventHandler;

use super::{arrange_contracts, await_next_run, complete, driving, motion, queue_job, starting};
use crate::base::text;
use crate::review::decide;
use crate::rules::Selection;
use crate::rules::is_stand_in;
use crate::tui::message::{Decision, Effect, Pane, Query, RunJob, StartJob};
use crate::tui::setup::{Action, StyleName};
use crate::tui::state::{Dialog, Intent, Overlay, State};

const LONGEST_PASTE: usize = 4000;

pub fn press(state: &mut State, key: KeyEvent) -> Option<Effect> {
    let action = state.keys.action(key);
    let is_typing = state.overlay.as_mut()?.input_mut().is_some();
    let is_character = matches!(key.code, KeyCode::Char(_)) && !key.modifiers.contains(KeyModifiers::CONTROL);
    let is_scroll_key = matches!(key.code, KeyCode::Up | KeyCode::Down | KeyCode::PageUp | KeyCode::PageDown);
    match (key.code, action) {
        // A dialog that does not fit on the screen cannot be confirmed.
        (KeyCode::Enter, _) if state.frame_info.is_too_small => {}
        (KeyCode::Enter, _) => return confirm(state),
        (KeyCode::Esc, _) => close(state),
        (_, Some(Action::Cancel)) if !is_character => close(state),
        _ if is_typing && !is_scroll_key => {
            state.overlay.as_mut()?.input_mut()?.handle_event(&Event::Key(key));
            follow_typing(state);
        }
        (_, Some(Action::Back | Action::Quit | Action::Help | Action::Log)) => close(state),
        (_, Some(Action::Search)) => {
            if let Some(Overlay::Help { is_typing, .. }) = &mut state.overlay {
                *is_typing = true;
            }
        }
        (_, Some(action)) => {
            let height = state.frame_info.overlay.as_ref().map_or(0, |viewport| viewport.area.height);
            scroll(state, motion::distance(action, height));
        }
        (_, None) => {}
    }
    None
}

/// A dialog keeps the pasted lines. A filter or a search joins them.
pub fn paste(state: &mut State, pasted: &str) {
    // Terminals send a carriage return for each line break.
    let lines = text::normalised(pasted);
    let pasted = match state.overlay {
        Some(Overlay::Dialog(_)) => text::harmless(lines.trim_end_matches('\n')).replace('\t', "    "),
        _ => text::one_line(&lines),
    };
    let Some(input) = state.overlay.as_mut().and_then(Overlay::input_mut) else { return };
    if pasted.chars().count() > LONGEST_PASTE {
        let refusal = format!("nothing was pasted: the text is over {LONGEST_PASTE} characters; paste a shorter part");
        return state.say(StyleName::Warning, refusal);
    }
    for character in pasted.chars() {
        input.handle(InputRequest::InsertChar(character));
    }
    follow_typing(state);
}

pub fn scroll(state: &mut State, distance: isize) {
    let last = state.frame_info.overlay.as_ref().map_or(0, |viewport| viewport.last_top);
    match state.overlay.as_mut() {
        Some(Overlay::Filter(_)) => motion::step(state, Pane::Side, distance),
        Some(Overlay::Picker(_)) => starting::step(state, distance),
        other => {
            if let Some(top) = other.and_then(Overlay::top_mut) {
                *top = top.saturating_add_signed(distance).min(last);
            }
        }
    }
}

fn follow_typing(state: &mut State) {
    match &mut state.overlay {
        Some(Overlay::Filter(input)) => {
            state.contracts.filter = input.value().into();
            // The best match is the first.
            state.contracts.selected = None;
            arrange_contracts(state);
        }
        Some(Overlay::Search(input)) => state.options.search = input.value().into(),
        Some(Overlay::Help { top, .. }) => *top = 0,
        Some(Overlay::Picker(picker)) => picker.at = 0,
        _ => {}
    }
}

fn close(state: &mut State) {
    match state.overlay.take() {
        Some(Overlay::Filter(_)) => {
            state.contracts.filter.clear();
            arrange_contracts(state);
        }
        Some(Overlay::Search(_)) => state.options.search.clear(),
        _ => {}
    }
}

fn confirm(state: &mut State) -> Option<Effect> {
    match state.overlay.take()? {
        Overlay::Dialog(dialog) => decide(state, dialog),
        Overlay::Picker(picker) => starting::pick(state, picker),
        Overlay::Search(_) => super::perform(state, Action::NextMatch),
        Overlay::Help { filter, is_typing: true, top } => {
            state.overlay = Some(Overlay::Help { filter, is_typing: false, top });
            None
        }
        _ => None,
    }
}

fn decide(state: &mut State, dialog: Box<Dialog>) -> Option<Effect> {
    let typed = dialog.field.as_ref().map_or("", |(_, input)| input.value()).trim().to_owned();
    let approves = matches!(dialog.intent, Intent::ApproveOnceComplete(_) | Intent::Decide(Decision::Approve { .. }));
    let approves_without_a_contract = approves && is_stand_in(&dialog.place.contract);
    let missing_text = match &dialog.intent {
        Intent::Decide(Decision::Rule { .. }) => Some("a ruling needs a note that says what you saw"),
        Intent::Decide(Decision::Waive { .. }) => {
            Some("a waiver needs a note that says why these failures are acceptable")
        }
        _ if approves_without_a_contract => Some(decide::INTENT_NEEDED),
        Intent::New { .. } => Some("a contract needs a name"),
        _ => None,
    };
    if let Some(complaint) = missing_text.filter(|_| typed.is_empty()) {
        state.say(StyleName::Warning, complaint);
        state.overlay = Some(Overlay::Dialog(dialog));
        return None;
    }
    let Dialog { place, intent, .. } = *dialog;
    // On a colleague's branch, the approval is synced instead.
    let is_driven = state.detail().is_some_and(|detail| detail.resumable.is_some());
    state.jobs.offered_next = match &intent {
        Intent::Stamp(..) if is_driven && driving::is_elsewhere(state, &place) => Some(Query::MergePlan(place.clone())),
        _ if approves_without_a_contract && place.revision.is_none() => Some(Query::StampPlan(place.clone())),
        _ => None,
    };
    let sends_back = matches!(
        intent,
        Intent::Decide(Decision::SendBack(_) | Decision::SendWeakLines { .. } | Decision::SendClaim { .. })
    );
    state.jobs.followed_next = (is_driven && sends_back).then(|| place.clone());
    let effect = match intent {
        Intent::Stamp(plan, placement) => {
            // The commit's hook may make a run, which the page has to follow to show the stamp.
            await_next_run(state);
            Effect::Stamp { place, plan, placement, message: typed }
        }
        Intent::New { from_diff } => Effect::Start(StartJob::New { name: typed, from_diff }),
        Intent::Drive(job) => Effect::Drive(place, job),
        Intent::Merge(plan) => {
            queue_job(state, RunJob::Merge(place, plan));
            return None;
        }
        Intent::ApproveOnceComplete(run) => {
            complete(state, place.clone());
            state.jobs.after_run = Some((place, Decision::Approve { run, note: typed }));
            return None;
        }
        Intent::Decide(mut decision) => {
            match &mut decision {
                Decision::Approve { note, .. }
                | Decision::Rule { note, .. }
                | Decision::Waive { note, .. }
                | Decision::SendWeakLines { note, .. }
                | Decision::SendClaim { note, .. }
                | Decision::SendBack(note) => *note = typed,
                Decision::Comment(comment) => comment.text = typed,
                Decision::Allow { .. } => {
                    let selection = if state.is_accepting() { Selection::Forced } else { Selection::ByName };
                    queue_job(state, RunJob::One(place.clone(), selection));
                }
                Decision::Seal(_) | Decision::Dismiss { .. } | Decision::DismissLane(_) => {}
            }
            if !matches!(decision, Decision::Seal(_) | Decision::Comment(_)) {
                if let Some(page) = state.page_mut() {
                    page.select(page.list.at);
                }
                await_next_run(state);
            }
            Effect::Decide(place, decision)
        }
    };
    state.jobs.pending_decisions += 1;
    Some(effect)
}
