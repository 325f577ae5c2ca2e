//! The keys that drive an agent: begin and stop it, drop its hunks, and merge its stamped work.

use std::ops::Range;
use std::path::Path;

use super::dialogs::{self, detail, dialog, lines, opened};
use super::{ActionResult, await_next_run, place, queue_job, report, show};
use crate::base::{Result, text};
use crate::review::agents::background::{AgentOffer, BeginPlan};
use crate::review::agents::own_worktree::OwnWorktree;
use crate::review::decide::drop_hunk::SeenHunk;
use crate::review::inbox::merge::MergePlan;
use crate::review::reading::diff::{FileDiff, RowKind};
use crate::rules::Selection;
use crate::rules::standings::Standing;
use crate::settings::personal::AgentKind;
use crate::tui::message::{ContractPlace, DriveJob, Driven, Effect, Pane, Query, RunJob, Screen};
use crate::tui::setup::{Action, StyleName};
use crate::tui::state::{Dialog, Intent, Overlay, PageKind, Picker, PickerSubject, State};
use crate::vcs::Change;

const NOT_CHECKED_OUT: &str = "this is a commit, whose files are not in a working copy";
const MOST_LINES_SHOWN: usize = 200;

pub fn plan_to_begin(state: &State) -> ActionResult<Overlay> {
    let place = place(state)?;
    if place.revision.is_some() {
        return Err(NOT_CHECKED_OUT.into());
    }
    Ok(Overlay::Planning(Query::BeginPlan(place)))
}

/// A folder beside the cockpit's own is named from there.
fn near(state: &State, folder: &Path) -> String {
    let beside = state.overview().and_then(|overview| folder.strip_prefix(overview.root.parent()?).ok());
    beside.map_or_else(|| folder.display().to_string(), |name| format!("../{}", name.display()))
}

/// `chosen` is the agent that the user picked, having set none.
pub fn begin(
    state: &State,
    place: ContractPlace,
    plan: &BeginPlan,
    chosen: Option<AgentKind>,
) -> ActionResult<Overlay> {
    let detail = detail(state)?;
    let name = &detail.row.name;
    if let (true, OwnWorktree::Existing(folder)) = (plan.is_running, &plan.worktree) {
        let there = ContractPlace { folder: folder.clone(), ..place };
        return Ok(opened(Dialog {
            facts: vec![("In", near(state, folder)), ("Keeps", "all that it has written".into())],
            ..dialog(format!("Stop the agent of {name}"), "stop it", there, Intent::Drive(DriveJob::Stop))
        }));
    }
    let is_it = |agent: &&AgentOffer| plan.agents.len() == 1 || agent.to_save == chosen;
    let Some(AgentOffer { to_save: chosen, command, warning }) = plan.agents.iter().find(is_it).cloned() else {
        return Ok(Overlay::Picker(Picker::new(PickerSubject::Agent { place, plan: Box::new(plan.clone()) })));
    };
    let needs_seal = detail.halt.is_some() || !detail.is_as_sealed();
    let job = DriveJob::Begin { seal: needs_seal.then(|| detail.version.digest.clone()), chosen };
    let mut shown = dialog(format!("Begin {name}"), "begin", place, Intent::Drive(job));
    shown.facts.push(("Runs", command));
    shown.warnings.extend(warning);
    match &plan.worktree {
        OwnWorktree::Existing(folder) => shown.facts.push(("In", near(state, folder))),
        OwnWorktree::New(new) => {
            shown.facts.push(("In", format!("the new worktree {}, as {}", near(state, &new.folder), new.branch)));
            shown.facts.push(("Copies", text::listed(&new.copied)));
            if !new.left_behind.is_empty() {
                shown.warnings.push(format!("uncommitted, so not in the worktree: {}", text::listed(&new.left_behind)));
            }
        }
    }
    shown.facts.extend(chosen.map(|kind| ("Saves", format!("{} as your agent, in your config.toml", kind.title()))));
    if needs_seal && let Overlay::Dialog(seal) = dialogs::seal(state)? {
        shown.verb = "seal and begin";
        shown.facts.extend(seal.facts);
        shown.warnings.extend(seal.warnings);
    }
    Ok(opened(shown))
}

/// Says in the dialog of a send-back that the agent starts again.
pub fn with_resume(state: &State, mut overlay: Overlay) -> Overlay {
    if let (Overlay::Dialog(dialog), Some(detail)) = (&mut overlay, state.detail())
        && let Some(agent) = &detail.resumable
    {
        let then =
            if agent.is_working { "the agent's turn ends, and it starts again" } else { "the agent starts again" };
        dialog.facts.push(("Then", format!("{then} with your notes")));
        dialog.verb = "send back and resume";
    }
    overlay
}

pub fn is_elsewhere(state: &State, place: &ContractPlace) -> bool {
    place.revision.is_none() && state.overview().is_some_and(|overview| overview.root != place.folder)
}

/// Whether the work is stamped in another worktree, so that the merge is what is left.
pub fn awaits_merge(state: &State) -> bool {
    state.place().is_some_and(|place| is_elsewhere(state, &place))
        && state.detail().is_some_and(|detail| detail.row.at_rest == Standing::Stamped)
}

/// Its pages would show a worktree that is gone.
pub fn merged(state: &mut State, place: &ContractPlace) {
    if state.place().as_ref() == Some(place) || state.pages.iter().any(|page| page.place == *place) {
        show(state, Screen::Contracts);
    }
}

pub fn merge(state: &State, place: ContractPlace, plan: &MergePlan) -> Overlay {
    let folder = near(state, &plan.folder);
    let target = plan.target.as_deref().unwrap_or("this working copy");
    let how = if plan.needs_merge_commit {
        format!("with a merge commit, if the suite passes on it; {target} has moved on")
    } else {
        "as it is".into()
    };
    let mut shown = dialog(format!("Merge into {target}"), "merge", place, Intent::Merge(Box::new(plan.clone())));
    shown.facts.push(("Merges", format!("the stamped commit {} {how}", plan.stamped.short())));
    if plan.uncommitted.is_empty() {
        let branch = plan.branch.as_ref().map(|branch| format!(", and its branch {branch}")).unwrap_or_default();
        shown.facts.push(("Removes", format!("the worktree {folder}{branch}")));
        if !plan.ignored.is_empty() {
            shown.facts.push(("Deletes", format!("its ignored files:\n{}", lines(&plan.ignored))));
        }
        shown.verb = "merge and remove";
    } else {
        shown.warnings.push(format!("{folder} stays, because no commit has {}", text::listed(&plan.uncommitted)));
    }
    opened(shown)
}

fn selected_hunk(state: &State) -> Option<(&Change, &FileDiff, Range<usize>)> {
    let page = state.page().filter(|page| page.focus != Pane::Side)?;
    let (_, diff, rows) = page.selected_rows(&state.cache)?;
    let rows = if let Some((_, listed)) = page.reading.spot().and_then(|spot| page.reading.file_of(spot))
        && page.kind.is_reading_list()
    {
        listed.hunks.iter().map(|it| it.hunk.rows.clone()).find(|hunk| hunk.contains(&rows.start))?
    } else {
        let is_heading = |at: &usize| diff.rows[*at].kind == RowKind::Heading;
        let inside = (rows.start..diff.rows.len()).find(|at| !is_heading(at))?;
        (0..inside).rfind(is_heading)?..(inside..diff.rows.len()).find(is_heading).unwrap_or(diff.rows.len())
    };
    Some((page.selected_change()?, diff, rows))
}

/// Each frame asks this, so it does not quote the hunk as the dialog does.
pub fn is_on_a_hunk(state: &State) -> bool {
    selected_hunk(state).is_some_and(|(_, diff, rows)| diff.rows[rows].iter().any(|row| row.is_changed()))
}

pub fn drop_hunk(state: &State) -> ActionResult<Overlay> {
    let place = place(state)?;
    if place.revision.is_some() {
        return Err(NOT_CHECKED_OUT.into());
    }
    let select = || format!("select a hunk first, in the reading list ({})", state.keys.name(Action::Diff));
    let hunk =
        selected_hunk(state).and_then(|(change, diff, rows)| SeenHunk::new(change, diff, rows)).ok_or_else(select)?;
    let quoted: Vec<_> = hunk.quote.lines().take(MOST_LINES_SHOWN).map(text::visible_code).collect();
    let then = format!("the agent is told, and {} brings it back", state.keys.name(Action::BringBack));
    Ok(opened(Dialog {
        facts: vec![("Then", then), ("Undoes", quoted.join("\n"))],
        ..dialog(
            format!("Drop the hunk at {}", hunk.place()),
            "drop it",
            place,
            Intent::Drive(DriveJob::Drop(Box::new(hunk))),
        )
    }))
}

pub fn bring_back(state: &mut State) -> ActionResult<Effect> {
    let (place, hunk) = state.jobs.dropped.last().cloned().ok_or("no hunk has been dropped")?;
    state.jobs.pending_decisions += 1;
    Ok(Effect::Drive(place, DriveJob::BringBack(hunk)))
}

/// Shows the agent's lane.
pub fn follow(state: &mut State, place: &ContractPlace) {
    show(state, Screen::Live);
    state.live.select(place);
}

pub fn driven(state: &mut State, place: ContractPlace, result: Result<Driven>) {
    state.jobs.pending_decisions = state.jobs.pending_decisions.saturating_sub(1);
    let said = match result {
        Err(error) => return report(state, Err(error)),
        Ok(Driven::Begun(there)) => {
            follow(state, &there);
            format!("Began in {}. The agent goes on if you quit.", near(state, &there.folder))
        }
        Ok(Driven::Stopped) => format!("The agent has stopped. {} begins again.", state.keys.name(Action::Begin)),
        Ok(Driven::Dropped(hunk)) => {
            let said =
                format!("Dropped the hunk at {}. {} brings it back.", hunk.place, state.keys.name(Action::BringBack));
            state.jobs.dropped.push((place.clone(), hunk));
            run_again(state, place);
            said
        }
        Ok(Driven::BroughtBack(at)) => {
            state.jobs.dropped.pop();
            run_again(state, place);
            format!("The hunk at {at} is back.")
        }
    };
    state.say(StyleName::Accent, said);
}

/// A page shows the code of its run, so the edit needs a new one.
fn run_again(state: &mut State, place: ContractPlace) {
    await_next_run(state);
    let is_accepting = state.pages.iter().any(|page| page.kind == PageKind::Acceptance);
    queue_job(state, RunJob::One(place, if is_accepting { Selection::Forced } else { Selection::ByName }));
}
