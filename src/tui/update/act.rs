//! What each action does. An action that is not available says why.

use tui_input::Input;

use super::motion::{self, Direction};
use super::{
    ActionResult, allowing, approving, arrange_contracts, await_next_run, challenging, comments, complete, dialogs,
    driving, export, place, proving, queue_job, reading, show, starting,
};
use crate::base::text;
use crate::ledger::Exhibit;
use crate::rules::Selection;
use crate::tui::message::{ContractPlace, Decision, Effect, Pane, Query, RunJob, RunPair, Screen};
use crate::tui::setup::{Action, StyleName};
use crate::tui::state::{Entry, Overlay, Page, PageKind, Pin, State};
use crate::vcs::Vcs;
use crate::verdict::Verdict;

pub fn perform(state: &mut State, action: Action) -> ActionResult<Option<Effect>> {
    if let Some(result) = reading::perform(state, action) {
        return result;
    }
    match action {
        Action::Down | Action::Up | Action::First | Action::Last | Action::PageDown | Action::PageUp => {
            let height = state.frame_info.viewport(state.focus()).map_or(0, |viewport| viewport.area.height);
            motion::step(state, state.focus(), motion::distance(action, height));
        }
        Action::Left => motion::sideways(state, Direction::Back),
        Action::Right => motion::sideways(state, Direction::Forward),
        Action::NextPane => motion::cycle_panes(state, Direction::Forward),
        Action::PreviousPane => motion::cycle_panes(state, Direction::Back),
        Action::NextHunk => motion::hunk(state, Direction::Forward)?,
        Action::PreviousHunk => motion::hunk(state, Direction::Back)?,
        Action::NextMatch => motion::find(state, Direction::Forward)?,
        Action::PreviousMatch => motion::find(state, Direction::Back)?,
        Action::Open => open(state)?,
        Action::Back => back(state),
        Action::Contracts => show(state, Screen::Contracts),
        Action::Live => show(state, Screen::Live),
        Action::History => show(state, Screen::History),
        Action::Record => show(state, Screen::Record),
        Action::Search if state.is_in_contract_list() => {
            state.overlay = Some(Overlay::Filter(Input::new(state.contracts.filter.clone())));
        }
        Action::Search => state.overlay = Some(Overlay::Search(Input::default())),
        Action::Sort | Action::Group
            if !state.pages.is_empty() || matches!(state.screen, Screen::Live | Screen::Record) =>
        {
            return Err("this arranges the list of contracts, which is not on this screen".into());
        }
        Action::Attention => {
            state.options.attention_only ^= true;
            arrange_contracts(state);
            for page in state.pages.iter_mut().chain([&mut state.preview]) {
                page.arrange(&state.options);
            }
            state.say(
                StyleName::Accent,
                if state.options.attention_only {
                    "Only what needs attention is shown."
                } else {
                    "Everything is shown."
                },
            );
        }
        Action::Sort => {
            state.contracts.sorting = state.contracts.sorting.next();
            arrange_contracts(state);
            state.say(StyleName::Accent, format!("Sorted {}.", state.contracts.sorting.phrase()));
        }
        Action::Group => {
            state.contracts.is_grouped ^= true;
            arrange_contracts(state);
        }
        Action::Split => {
            state.options.side_by_side ^= true;
            state.say(
                StyleName::Accent,
                if state.options.side_by_side { "Diffs are side by side." } else { "Diffs are unified." },
            );
        }
        // An approval needs the boundaries judged, even of a contract that is finished.
        Action::Rerun if state.is_accepting() => rerun(state, RunJob::One(place(state)?, Selection::Forced)),
        Action::Rerun => rerun(state, RunJob::One(place(state)?, Selection::ByName)),
        Action::RerunAll => rerun(state, RunJob::All),
        Action::Prove => proving::prove(state)?,
        Action::Challenge => challenging::challenge(state)?,
        Action::SendWeakLines => state.overlay = Some(driving::with_resume(state, send_claim_or_weak_lines(state)?)),
        Action::Edit | Action::Allow if state.place().is_some_and(|place| place.revision.is_some()) => {
            return Err("this is a commit, whose files are not in your working copy".into());
        }
        Action::RunWaiting => run_waiting(state)?,
        Action::Together => rerun(state, RunJob::Together),
        Action::Allow => state.overlay = Some(allowing::allow(state)?),
        Action::SetUp | Action::New | Action::Plans | Action::Bind => return starting::perform(state, action),
        Action::Watch => watch(state),
        Action::Sync => queue_job(state, RunJob::Sync),
        Action::Cancel if state.jobs.running.is_some() => {
            state.jobs.queue.clear();
            state.jobs.after_run = None;
            return Ok(Some(Effect::CancelRun));
        }
        Action::Newest => {
            let page = state.page_mut().filter(|page| page.newer_run().is_some());
            page.ok_or("there is no newer run")?.pin = Pin::Latest;
        }
        Action::Accept if state.is_accepting() => approving::ask(state)?,
        Action::Accept => {
            approving::start_now_or_after_the_run(state)?;
            push(state, PageKind::Acceptance)?;
        }
        Action::Waive => state.overlay = Some(dialogs::waive(state)?),
        Action::Dismiss if state.page().is_none() && state.screen == Screen::Live => {
            return dismiss_lane(state).map(Some);
        }
        Action::Dismiss => state.overlay = Some(dialogs::dismiss(state)?),
        Action::Stamp if driving::awaits_merge(state) => {
            state.overlay = Some(Overlay::Planning(Query::MergePlan(place(state)?)));
        }
        Action::Stamp => state.overlay = Some(Overlay::Planning(Query::StampPlan(place(state)?))),
        Action::Begin => state.overlay = Some(driving::plan_to_begin(state)?),
        Action::DropHunk => state.overlay = Some(driving::drop_hunk(state)?),
        Action::BringBack => return driving::bring_back(state).map(Some),
        Action::Seal => state.overlay = Some(dialogs::seal(state)?),
        Action::Pass => state.overlay = Some(dialogs::rule(state, Verdict::Pass)?),
        Action::Fail => state.overlay = Some(dialogs::rule(state, Verdict::Fail)?),
        Action::Comment => {
            state.overlay = Some(comments::dialog_for(state)?);
            if let Some(page) = state.page_mut() {
                page.reading.range_start = None;
            }
        }
        Action::SendBack => state.overlay = Some(driving::with_resume(state, dialogs::send_back(state)?)),
        Action::Diff => diff(state)?,
        Action::Operations if state.overview().is_none_or(|overview| overview.vcs != Vcs::Jj) => {
            return Err("only a jj repository has operations to compare".into());
        }
        Action::Operations => push(state, PageKind::Operations(pair(state)?))?,
        Action::Viewed
        | Action::NextFile
        | Action::PreviousFile
        | Action::MoreContext
        | Action::LessContext
        | Action::SelectLines => {
            return Err(format!("this works in the reading list, which {} opens", state.keys.name(Action::Diff)));
        }
        Action::Wrap => reading::switch_wrapping(state),
        Action::WhiteSpace => reading::switch_white_space(state),
        Action::Mark => mark(state)?,
        Action::Edit => return export::edit(state).map(Some),
        Action::Copy => return export::copy(state).map(Some),
        Action::Log => return Ok(Some(Effect::ReadJournal)),
        Action::Help => state.overlay = Some(Overlay::Help { filter: Input::default(), is_typing: false, top: 0 }),
        Action::Suspend => return Ok(Some(Effect::Suspend)),
        Action::Quit | Action::Cancel => return Ok(Some(Effect::Quit)),
    }
    Ok(None)
}

fn dismiss_lane(state: &mut State) -> ActionResult<Effect> {
    let lane = state.live.selected().ok_or("there is no lane")?;
    if lane.is_busy() {
        return Err("this lane is still at work".into());
    }
    let effect = Effect::Decide(ContractPlace::of(&lane.run), Decision::DismissLane(lane.run.id));
    state.jobs.pending_decisions += 1;
    Ok(effect)
}

pub fn send_claim_or_weak_lines(state: &State) -> ActionResult<Overlay> {
    let claim = state.page().and_then(Page::selected_claim);
    claim.map_or_else(|| proving::send_weak_lines(state), |claim| challenging::send_claim(state, claim))
}

fn run_waiting(state: &mut State) -> ActionResult {
    let overview = state.overview().ok_or("the repository cannot be read")?;
    let mut waiting: Vec<_> = overview.rows.iter().filter(|row| row.is_ready_for_review()).collect();
    waiting.sort_by_key(|row| row.change.as_ref().map(|change| change.position));
    let places: Vec<_> = waiting.into_iter().map(|row| overview.place_of(row)).collect();
    if places.is_empty() {
        return Err("nothing awaits you".into());
    }
    state.say(StyleName::Accent, format!("Queued {}, to run one after another.", text::count(places.len(), "change")));
    for place in places {
        complete(state, place);
    }
    Ok(())
}

/// The new page shows the run that the current one does.
fn push(state: &mut State, kind: PageKind) -> ActionResult {
    if let Some(open) = state.pages.iter().position(|page| page.kind == kind) {
        state.pages.truncate(open + 1);
        return Ok(());
    }
    let pin = state.page().map_or(Pin::Latest, |page| page.pin);
    state.pages.push(Page::new(kind, place(state)?, pin));
    Ok(())
}

fn open(state: &mut State) -> ActionResult {
    let place = place(state)?;
    match (state.focus(), state.page(), state.screen) {
        (Pane::Side, ..) => state.set_focus(Pane::List),
        (Pane::List, Some(_), _) => state.set_focus(Pane::Reader),
        (Pane::Reader, Some(page), _) => {
            if let Some(Entry::Finding { finding, .. }) = page.entry()
                && let Some(Exhibit::Scenario { name }) = &finding.exhibit
                && let Some(at) = page.entries.iter().position(|entry| entry.identity() == *name)
                && let Some(page) = state.page_mut()
            {
                page.select(at);
            }
        }
        (_, None, Screen::Live) => {
            let pin = state.live.selected().map_or(Pin::Latest, |lane| Pin::On(lane.run.id));
            state.pages.push(Page::new(PageKind::Checks, place, pin));
        }
        (focus, None, _) => {
            let run = state.history.selected().ok_or("there is no run to open")?.id;
            let chosen = state
                .history
                .checks
                .get(state.history.grid.at)
                .filter(|_| focus == Pane::Reader)
                .map(|check| check.name.clone());
            state.pages.push(Page { chosen, ..Page::new(PageKind::Checks, place, Pin::On(run)) });
        }
    }
    Ok(())
}

fn back(state: &mut State) {
    let is_one_text = state.pages.last().is_some_and(|page| matches!(page.kind, PageKind::Operations(_)));
    match state.focus() {
        _ if !state.options.search.is_empty() => state.options.search.clear(),
        Pane::Reader if !is_one_text && state.place().is_some() => state.set_focus(Pane::List),
        _ if !state.pages.is_empty() => {
            state.pages.pop();
        }
        Pane::List if state.screen == Screen::Contracts => state.set_focus(Pane::Side),
        Pane::Side if !state.contracts.filter.is_empty() => {
            state.contracts.filter.clear();
            arrange_contracts(state);
        }
        _ => show(state, Screen::Contracts),
    }
}

fn rerun(state: &mut State, wanted: RunJob) {
    if state.jobs.running.is_some() {
        state.say(
            StyleName::Accent,
            format!("This run starts after the current one. Press {} to cancel both.", state.keys.name(Action::Cancel)),
        );
    }
    await_next_run(state);
    queue_job(state, wanted);
}

fn watch(state: &mut State) {
    state.jobs.watches ^= true;
    if state.jobs.watches {
        state.say(StyleName::Accent, "Watching: the contracts in play run again on each change.");
        queue_job(state, RunJob::Outdated);
    } else {
        state.say(StyleName::Accent, "No longer watching.");
        state.jobs.queue.retain(|job| *job != RunJob::Outdated);
    }
}

fn diff(state: &mut State) -> ActionResult {
    match (state.page(), state.screen, pair(state)) {
        (None, Screen::History, pair) => push(state, PageKind::Comparison(pair?)),
        (_, _, Ok(pair)) => push(state, PageKind::Comparison(pair)),
        _ => push(state, PageKind::Changes),
    }
}

/// The two runs that the screen is about.
pub fn pair(state: &State) -> ActionResult<RunPair> {
    match (state.page().map(|page| page.kind), state.screen) {
        (Some(PageKind::Comparison(pair) | PageKind::Operations(pair) | PageKind::ChangesBetween(pair)), _) => Ok(pair),
        (None, Screen::History) => state.history.pair(),
        (None, _) => match state.live.selected().and_then(|lane| lane.history.attempts.last_chunk()) {
            Some([older, newer]) => Ok(RunPair { older: older.id, newer: newer.id }),
            None => Err("a comparison needs two attempts".into()),
        },
        _ => Err(format!("choose two runs in History first ({})", state.keys.name(Action::History))),
    }
}

fn mark(state: &mut State) -> ActionResult {
    let run = state.history.selected().filter(|_| state.page().is_none() && state.screen == Screen::History);
    let run = run.ok_or("runs are marked in History")?.id;
    state.history.marked = Some(run).filter(|run| state.history.marked != Some(*run));
    Ok(())
}
