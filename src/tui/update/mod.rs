//! Turns a message into a new state and effects. It does no I/O.

mod act;
mod allowing;
mod approving;
mod availability;
mod challenging;
mod comments;
mod dialogs;
mod driving;
mod export;
mod motion;
mod mouse;
mod overlay;
mod proving;
mod reading;
mod starting;

pub use availability::is_available;
use crossterm::event::{KeyCode, KeyEvent};
pub use driving::awaits_merge;

use super::highlight::Snippet;
use super::message::{Answer, ContractPlace, Effect, FrameInfo, Msg, Overview, Pane, Query, RunJob, Screen};
use super::setup::{Action, StyleName};
use super::state::{Overlay, Page, Pin, State};
use crate::base::{ErrorKind, Result};

/// The error is a sentence for the user.
type ActionResult<T = ()> = Result<T, String>;

pub fn update(state: &mut State, msg: Msg) -> Vec<Effect> {
    let mut effects = Vec::new();
    match msg {
        Msg::Key(_) | Msg::Paste(_) if state.is_lending_terminal => {}
        Msg::TerminalLent => state.is_lending_terminal = false,
        Msg::Key(key) => queue_key(state, key),
        Msg::Mouse(mouse) => effects.extend(mouse::point(state, mouse)),
        Msg::Paste(text) => overlay::paste(state, &text),
        Msg::Resized => {}
        Msg::Clock(now) => state.now = now,
        Msg::Drawn(frame_info) => effects.extend(drawn(state, frame_info)),
        Msg::Overview(overview) => set_overview(state, overview),
        Msg::Lanes(lanes) => {
            if state.live.take(lanes) {
                effects.push(Effect::Bell);
            }
        }
        Msg::Answered(query, answer) => state.cache.put(query, answer),
        Msg::Highlighted(key, highlighted) => state.cache.put_highlights(key, highlighted),
        Msg::Progress(what) => {
            if let Some((_, doing)) = &mut state.jobs.running {
                doing.clone_from(&what);
            }
        }
        Msg::RunEnded(result) => {
            state.jobs.offered_next.take_if(|_| result.is_err());
            state.jobs.approves_next.take_if(|_| result.is_err());
            state.jobs.completes_next.take_if(|_| result.is_err());
            if let (Some((RunJob::Merge(place, _), _)), Ok(_)) = (state.jobs.running.clone(), &result) {
                driving::merged(state, &place);
            }
            if let Some((RunJob::Complete(place) | RunJob::Prove(place, _) | RunJob::Challenge(place), _)) =
                state.jobs.running.take()
            {
                let pages = state.pages.iter_mut().chain([&mut state.preview]);
                for page in pages.filter(|page| page.place == place && result.is_ok()) {
                    page.pin = Pin::Latest;
                }
            }
            match (state.jobs.after_run.take_if(|_| result.is_err()), result) {
                (Some(_), Err(error)) => state.say(StyleName::Fail, format!("not recorded: {error}")),
                (_, result) => report(state, result),
            }
        }
        Msg::Decided(result) => {
            if let Some(query) = state.jobs.offered_next.take().filter(|_| result.is_ok() && state.overlay.is_none()) {
                state.overlay = Some(Overlay::Planning(query));
            }
            if let Some(place) = state.jobs.followed_next.take().filter(|_| result.is_ok() && state.overlay.is_none()) {
                driving::follow(state, &place);
            }
            state.jobs.pending_decisions = state.jobs.pending_decisions.saturating_sub(1);
            report(state, result);
        }
        Msg::Started(result) => {
            state.jobs.pending_decisions = state.jobs.pending_decisions.saturating_sub(1);
            if let Ok((Some(path), _)) = &result {
                starting::select(state, path);
            }
            let next = format!(" {} opens it in your editor.", state.keys.name(Action::Edit));
            report(state, result.map(|(path, sentence)| if path.is_some() { sentence + &next } else { sentence }));
        }
        Msg::Driven(place, result) => driving::driven(state, place, result),
        Msg::Edited(result) => report(state, result.map(|()| String::new())),
        Msg::MarksNotSaved(marks, why) => {
            state.options.marks.extend(marks.into_iter().map(|(mark, is_set)| (mark, !is_set)));
            state.say(StyleName::Fail, format!("not marked: {why}"));
        }
        Msg::Journal(commands) => state.overlay = Some(Overlay::Journal { commands, top: 0 }),
        Msg::Quit => effects.push(Effect::Quit),
    }
    effects.extend(refresh(state));
    while let Some(key) = state.typeahead.front().copied().filter(|key| is_ready_for(state, *key)) {
        state.typeahead.pop_front();
        state.notice = None;
        state.jobs.approves_next = None;
        state.contracts.is_chosen |= state.overview.is_some();
        effects.extend(press(state, key));
        if matches!(effects.last(), Some(Effect::Edit { .. } | Effect::SetUp)) {
            state.is_lending_terminal = true;
            state.typeahead.clear();
        }
        effects.extend(refresh(state));
    }
    effects
}

fn queue_key(state: &mut State, key: KeyEvent) {
    // Cancelling must not wait behind a slow read.
    if state.keys.action(key) == Some(Action::Cancel) {
        state.typeahead.clear();
    }
    state.typeahead.push_back(key);
}

/// A key that acts on a contract waits until that has been read, so that quick typing never acts on the one before.
fn is_ready_for(state: &State, key: KeyEvent) -> bool {
    use Action::*;
    let action = state.keys.action(key);
    match &state.overlay {
        _ if action == Some(Cancel) => true,
        Some(Overlay::Planning(_)) => action == Some(Back),
        Some(Overlay::Picker(picker)) if key.code == KeyCode::Enter => {
            picker.query().is_none_or(|query| state.cache.answer(&query).is_some())
        }
        Some(_) => true,
        None => match action {
            Some(
                Accept | Seal | Stamp | Pass | Fail | Waive | Dismiss | Comment | SendBack | Diff | Operations | Mark
                | Edit | Copy | Open | Viewed | Prove | Challenge | SendWeakLines | Allow | Bind | Begin | DropHunk
                | BringBack,
            ) => is_up_to_date(state),
            Some(Rerun | RunWaiting | SetUp | New | Plans) => state.overview.is_some(),
            Some(Back | Quit | Help | Suspend) => true,
            _ => !state.page().is_some_and(|page| page.kind.is_reading_list() && page.is_loading()),
        },
    }
}

/// Whether all that a decision on this screen rests on has been read.
fn is_up_to_date(state: &State) -> bool {
    let is_read = |query: &Query| {
        matches!(query, Query::Diff(..) | Query::LaneFiles | Query::Record) || state.cache.answer(query).is_some()
    };
    state.overview.is_some() && state.jobs.pending_decisions == 0 && state.queries().iter().all(is_read)
}

fn press(state: &mut State, key: KeyEvent) -> Option<Effect> {
    if state.overlay.is_some() {
        return overlay::press(state, key);
    }
    perform(state, state.keys.action(key)?)
}

fn perform(state: &mut State, action: Action) -> Option<Effect> {
    act::perform(state, action).unwrap_or_else(|why_not| {
        state.say(StyleName::Warning, why_not);
        None
    })
}

/// Updates all derived state, and starts the next queued job.
fn refresh(state: &mut State) -> Vec<Effect> {
    match state.selected_contract() {
        Some(place) if place != state.preview.place => state.preview.switch_to(place),
        Some(_) => {}
        None => state.preview = Page { focus: Pane::Side, ..Page::default() },
    }
    let shown = state.pages.last_mut().or((state.screen == Screen::Contracts).then_some(&mut state.preview));
    if let Some(page) = shown {
        page.refresh(&state.cache, &state.options);
    }
    if let Some(place) = state.place()
        && let Some(answer) = state.cache.answer(&Query::Timeline(place.clone()))
    {
        state.history.refresh(place, answer);
    }
    if let Some(Overlay::Planning(query)) = &state.overlay
        && let Some(answer) = state.cache.answer(query)
    {
        let dialog = planned_dialog(state, query, answer);
        state.overlay = dialog.inspect_err(|why| state.say(StyleName::Warning, why)).ok();
    }
    approving::resume(state);
    let queries = state.queries();
    let mut effects: Vec<_> =
        state.cache.subscribe(&queries).then_some(Effect::Subscribe(queries)).into_iter().collect();
    // A run that follows a decision has to see it.
    let may_start = state.jobs.running.is_none() && state.jobs.pending_decisions == 0;
    if let Some(job) = state.jobs.queue.pop_front_if(|_| may_start) {
        state.jobs.running = Some((job.clone(), String::new()));
        effects.push(Effect::Run(job));
    }
    if let Some((place, decision)) = state.jobs.after_run.take_if(|_| state.jobs.running.is_none()) {
        state.jobs.pending_decisions += 1;
        effects.push(Effect::Decide(place, decision));
    }
    effects
}

fn planned_dialog(state: &State, query: &Query, answer: &Answer) -> ActionResult<Overlay> {
    match (query, answer) {
        (Query::StampPlan(place), Answer::StampPlan(plan, placement)) => {
            Ok(dialogs::stamp(place.clone(), plan, *placement))
        }
        (Query::BeginPlan(place), Answer::BeginPlan(plan)) => driving::begin(state, place.clone(), plan, None),
        (Query::MergePlan(place), Answer::MergePlan(plan)) => Ok(driving::merge(state, place.clone(), plan)),
        (_, Answer::Failed(why)) => Err(why.clone()),
        _ => Err("this cannot be planned".into()),
    }
}

fn set_overview(state: &mut State, overview: Result<Overview>) {
    let before = state.overview().map(|overview| overview.snapshot.clone());
    state.overview = Some(overview);
    arrange_contracts(state);
    if state.jobs.watches && state.overview().is_some_and(|overview| Some(&overview.snapshot) != before.as_ref()) {
        queue_job(state, RunJob::Outdated);
    }
}

fn place(state: &State) -> ActionResult<ContractPlace> {
    state.place().ok_or_else(|| "no contract is selected".into())
}

fn show(state: &mut State, screen: Screen) {
    // History shows the current contract, which may belong to another worktree.
    let current = state.place().filter(|_| screen == Screen::History);
    if let Some(place) = &current {
        state.contracts.selected = Some(place.clone());
        state.contracts.is_chosen = true;
        arrange_contracts(state);
    }
    state.history.visited = current.filter(|place| Some(place) != state.selected_contract().as_ref());
    state.pages.clear();
    state.screen = screen;
    state.set_focus(if screen == Screen::Contracts { Pane::Side } else { Pane::List });
}

fn arrange_contracts(state: &mut State) {
    let overview = state.overview.as_ref().and_then(|overview| overview.as_ref().ok());
    state.contracts.arrange(overview, &state.options);
}

fn queue_job(state: &mut State, job: RunJob) {
    if !state.jobs.queue.contains(&job) {
        state.jobs.queue.push_back(job);
    }
}

/// Starts the gates that an approval still needs, unless they are running already.
fn complete(state: &mut State, place: ContractPlace) {
    let wanted = RunJob::Complete(place);
    if state.jobs.running.as_ref().is_none_or(|(running, _)| *running != wanted) {
        queue_job(state, wanted);
    }
}

/// The user asked for a new run, so the page may move on to it.
fn await_next_run(state: &mut State) {
    let Some(place) = state.place() else { return };
    for page in state.pages.iter_mut().chain([&mut state.preview]).filter(|page| page.place == place) {
        page.pin = Pin::After(page.detail().and_then(|detail| detail.row.run));
    }
}

fn report(state: &mut State, result: Result<String>) {
    match result {
        Ok(sentence) if sentence.is_empty() => {}
        Ok(sentence) => state.say(StyleName::Accent, sentence),
        Err(error) if error.kind == ErrorKind::Interrupted => state.say(StyleName::Warning, "The run was cancelled."),
        Err(error) => state.say(StyleName::Fail, error.to_string()),
    }
}

fn drawn(state: &mut State, mut frame_info: FrameInfo) -> Option<Effect> {
    for (pane, viewport) in &frame_info.panes {
        state.cursor_mut(*pane).top = viewport.top;
    }
    let unhighlighted = std::mem::take(&mut frame_info.unhighlighted);
    state.frame_info = frame_info;
    let keys: Vec<_> = unhighlighted.iter().map(Snippet::key).collect();
    let has_changed = keys.iter().any(|key| !state.cache.being_highlighted.contains(key));
    state.cache.being_highlighted = keys;
    has_changed.then_some(Effect::Highlight(unhighlighted))
}
