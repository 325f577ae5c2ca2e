//! Turns contracts and a repository into recorded runs. Every command and every screen comes through here.

pub mod attempts;
pub mod challenges;
mod draft;
pub mod gc;
pub mod guard;
pub mod opinions;
mod pipeline;
pub mod probes;
pub mod proofs;
mod prove;
mod request;
mod rewrites;
pub mod run_logs;
mod surroundings;

use std::collections::HashSet;

use draft::{Draft, RunContext};
use pipeline::Stage;
pub use pipeline::partners;
pub use prove::prove;
pub use request::{DEFAULT_MIN_SCORE, Model, Purpose, Reuse, RunRequest};
use surroundings::Surroundings;

use super::findings::Finder;
use super::state::{Project, RepoState, Roles, approval, freshness, load, take_up};
use crate::base::{Error, RepoPath, Result, join, text};
use crate::ledger::{Narrowing, Origin, Role, Run, RunHead, RunState, Time};
use crate::rules::{self, Selection, TrackedContract, claims, verdicts, waivers};
use crate::vcs::Snapshot;
use crate::verdict::{Check, CheckKind, Layer, Unchecked};

/// One run for each contract, in order. A test or a required check that several of them need runs once.
pub fn execute(
    project: &Project,
    state: &RepoState,
    chosen: &[(&TrackedContract, Selection)],
    request: &RunRequest,
) -> Result<Vec<Run>> {
    let mut named = Vec::new();
    for (tracked, _) in chosen.iter().filter(|(_, selection)| *selection != Selection::WithAll) {
        take_up(project, state, tracked)?;
        named.push(tracked.path());
    }
    execute_as(project, &Roles::with_named(state, &named)?, chosen, request)
}

/// As [`execute`], where the caller says which contracts are in play.
pub(super) fn execute_as(
    project: &Project,
    roles: &Roles,
    chosen: &[(&TrackedContract, Selection)],
    request: &RunRequest,
) -> Result<Vec<Run>> {
    let runs = execute_once(project, roles, chosen, request, &[])?;
    // Only a second run tells an edit that was undone from a test that writes a file as it was.
    let is_in_doubt = |run: &Run| {
        let facts = &run.head.facts;
        !facts.moved.is_empty() && facts.moved.iter().all(|path| facts.rewritten.contains(path))
    };
    match runs.iter().find(|run| is_in_doubt(run)) {
        Some(first) => execute_once(project, roles, chosen, request, &first.head.facts.rewritten),
        None => Ok(runs),
    }
}

fn execute_once(
    project: &Project,
    roles: &Roles,
    chosen: &[(&TrackedContract, Selection)],
    request: &RunRequest,
    just_rewritten: &[RepoPath],
) -> Result<Vec<Run>> {
    let (ledger, state, started) = (&project.ledger, roles.state, Time::now());
    let surroundings = &Surroundings::new(state, chosen.iter().map(|(tracked, _)| *tracked), request)?;
    let mut cx = RunContext { project, state, roles, request, surroundings, live_file: None };
    let mut drafts = draft::start(&cx, chosen, started)?;
    pipeline::judge(Stage::Read, &cx, &mut drafts)?;
    let (grants, snapshot) = (state.grants()?, &state.snapshot.tree);
    for draft in &mut drafts {
        draft.end_reading();
        // Cockpits show these checks while the tests run, and a waived one must not look open there.
        for check in &mut draft.run.checks {
            waivers::apply(check, draft.tracked.path(), snapshot, grants);
        }
    }
    let live_file = ledger.create_live_file().inspect_err(|error| project.warn(error)).ok();
    if let Some(live_file) = &live_file {
        let terms: Vec<_> = chosen.iter().map(|(tracked, _)| (&tracked.digest, state.terms(tracked))).collect();
        project.tolerate(ledger.keep_terms(&terms));
        project.tolerate(project.send_snapshot(&state.snapshot.tree));
        project.tolerate(ledger.begin(&mut runs_of(&mut drafts), live_file));
    }
    cx.live_file = live_file.as_ref();
    pipeline::judge(Stage::Execute, &cx, &mut drafts)?;

    let (after, mut moved) = changes_during_the_run(state)?;
    let only_lock_files = !moved.is_empty() && moved.iter().all(rewrites::is_written_by_builds);
    let with_lock_files = after.filter(|_| only_lock_files);
    let with_lock_files =
        with_lock_files.map(|after| load::of_snapshot(project, after, None, state.options.clone())).transpose()?;
    let with_lock_files = with_lock_files.as_ref().map(|state| Roles { state, in_play: roles.in_play.clone() });
    if let Some(roles) = &with_lock_files {
        cx = RunContext { state: roles.state, roles, ..cx };
        moved.clear();
        let mut again = draft::start(&cx, chosen, started)?;
        pipeline::judge(Stage::Read, &cx, &mut again)?;
        for (draft, again) in drafts.iter_mut().zip(again) {
            draft.replace_reading(again);
        }
    }
    let mut rewritten = rewrites::since(state, started);
    rewritten.retain(|path| !moved.contains(path));
    let earlier = drafts.iter().filter_map(|draft| draft.previous.as_ref()).flat_map(|run| &run.facts.rewritten);
    let expected: HashSet<_> = earlier.chain(just_rewritten).cloned().collect();
    moved.extend(rewritten.iter().filter(|path| !expected.contains(path)).cloned());
    for draft in &mut drafts {
        draft.run.head.facts.rewritten.clone_from(&rewritten);
        draft.run.head.facts.completed_at = (request.purpose == Purpose::Approve).then(Time::now);
    }
    pipeline::judge(Stage::Advise, &cx, &mut drafts)?;

    let finder = Finder::new(ledger, cx.state);
    for draft in &mut drafts {
        conclude(&cx, &finder, draft, &moved)?;
    }
    if request.cancel.is_cancelled() {
        return Err(Error::interrupted());
    }
    let bases = drafts.iter().map(|draft| &draft.run.head.facts.base.tree);
    project.tolerate(project.repo.keep(&bases.chain([&cx.state.snapshot.tree]).collect::<Vec<_>>()));
    project.tolerate(project.send_snapshot(&cx.state.snapshot.tree));
    project.tolerate(ledger.finish(&mut runs_of(&mut drafts)));
    Ok(drafts.into_iter().map(|draft| draft.run).collect())
}

pub fn execute_one(
    project: &Project,
    state: &RepoState,
    tracked: &TrackedContract,
    selection: Selection,
    request: &RunRequest,
) -> Result<Run> {
    let mut runs = execute(project, state, &[(tracked, selection)], request)?;
    runs.pop().ok_or_else(|| Error::system("the run left no result"))
}

/// The required checks and the suite, for a change that has no contract in play to carry them. Nothing is recorded.
fn check_unclaimed_change(project: &Project, roles: &Roles, runs: &[Run], request: &RunRequest) -> Result<Vec<Check>> {
    let state = roles.state;
    let surroundings = &Surroundings::new(state, [], request)?;
    let cx = RunContext { project, state, roles, request, surroundings, live_file: None };
    let mut checks = pipeline::judge_unclaimed(&cx, runs)?;
    let grants = state.grants()?;
    for check in &mut checks {
        waivers::apply(check, &RepoPath::default(), &state.snapshot.tree, grants);
    }
    Ok(checks)
}

/// A full run of the contract as it is now: the recorded one while it is fresh, or else a new one.
pub fn fresh(
    project: &Project,
    state: &RepoState,
    tracked: &TrackedContract,
    selection: Selection,
    request: &RunRequest,
) -> Result<Run> {
    take_up(project, state, tracked)?;
    match reusable_as(project, &Roles::with_named(state, &[tracked.path()])?, tracked, selection)? {
        Some(run) => Ok(run),
        None => execute_one(project, state, tracked, selection, request),
    }
}

/// The recorded run while it is fresh, with all decisions since counted.
pub fn reusable(
    project: &Project,
    state: &RepoState,
    tracked: &TrackedContract,
    selection: Selection,
) -> Result<Option<Run>> {
    reusable_as(project, &Roles::find(state)?, tracked, selection)
}

fn reusable_as(
    project: &Project,
    roles: &Roles,
    tracked: &TrackedContract,
    selection: Selection,
) -> Result<Option<Run>> {
    let state = roles.state;
    let Some(id) = freshness::reusable(&project.ledger, roles, tracked, selection)? else { return Ok(None) };
    let (recorded, grants) = (project.run(id)?, state.grants()?);
    let mut settled = recorded.clone();
    verdicts::settle(&mut settled, &tracked.contract, &state.decisions, grants);
    if settled != recorded && project.ledger.write_error().is_none() {
        return record_again(project, settled).map(Some);
    }
    Ok(Some(settled))
}

/// The latest full run if it is not stale, with all decisions since counted. It may have come from an agent's outbox, so
/// no decision may rest on it.
pub fn of_this_snapshot(project: &Project, state: &RepoState, tracked: &TrackedContract) -> Result<Option<Run>> {
    let Some(head) = approval::latest_full(&project.ledger, &state.subject(tracked.path()))? else { return Ok(None) };
    let facts = &head.facts;
    if facts.origin == Origin::Imported || facts.role != Role::InPlay || freshness::is_stale(state, tracked, &head)? {
        return Ok(None);
    }
    let mut run = project.run(head.id)?;
    verdicts::settle(&mut run, &tracked.contract, &state.decisions, state.grants()?);
    Ok(Some(run))
}

/// Records `run` again with the decisions that were made since `state` was read.
pub fn count_again(project: &Project, state: &RepoState, tracked: &TrackedContract, mut run: Run) -> Result<Run> {
    let decisions = project.decisions().carrying_as(&state.decisions);
    decisions.check_readable()?;
    let grants = [&waivers::recorded(&decisions, tracked, &project.repo.worktree), state.grants()?].concat();
    verdicts::settle(&mut run, &tracked.contract, &decisions, &grants);
    record_again(project, run)
}

/// Adds to the latest run of the code that `seen` saw. That may be a later run, since a proof or a challenge takes a while.
fn amend_latest(project: &Project, seen: &RunHead, amend: impl FnOnce(&mut Run)) -> Result<()> {
    let latest = approval::latest_full(&project.ledger, &seen.subject)?.filter(|latest| {
        let facts = &latest.facts;
        facts.origin.is_trusted() && facts.version == seen.facts.version && facts.base == seen.facts.base
    });
    let Some(recorded) = latest.map(|latest| project.run(latest.id)).transpose()? else { return Ok(()) };
    let mut run = recorded.clone();
    amend(&mut run);
    verdicts::count_dismissals(&mut run.annotations, &run.head, &project.decisions());
    if run == recorded { Ok(()) } else { record_again(project, run).map(drop) }
}

/// Stores the run under a new number. The earlier record stays as it was.
pub fn record_again(project: &Project, mut run: Run) -> Result<Run> {
    let now = Time::now();
    run.head.facts.origin = Origin::Reused(std::mem::take(&mut run.head.id));
    run.head.started = now;
    run.head.state = RunState::Ended(now);
    project.ledger.finish(&mut [&mut run])?;
    Ok(run)
}

fn runs_of<'a>(drafts: &'a mut [Draft]) -> Vec<&'a mut Run> {
    drafts.iter_mut().map(|draft| &mut draft.run).collect()
}

/// The snapshot now, and the files in which it differs from the one that the run began with.
fn changes_during_the_run(state: &RepoState) -> Result<(Option<Snapshot>, Vec<RepoPath>)> {
    if state.checkout.is_some() {
        return Ok((None, Vec::new()));
    }
    // The findings ask for the ignored files next.
    let after = join(|| state.repo.snapshot_again(&state.snapshot), || state.ignored()).0?;
    let mut moved = state.sorted_paths_between(&state.snapshot.tree, &after.tree)?;
    moved.extend(after.secrets_changed_since(&state.snapshot));
    Ok((Some(after), moved))
}

fn conclude(cx: &RunContext, finder: &Finder, draft: &mut Draft, moved: &[RepoPath]) -> Result<()> {
    let (Draft { tracked, run, is_regression_check, .. }, state) = (draft, cx.state);
    if !moved.is_empty() {
        let why = "this run cannot be approved; rerun it, and ignore any file that the tests write";
        let what = format!("Changed while the run was going: {}", text::listed(moved));
        run.annotations.unchecked.push(Unchecked::new(what, why));
        run.head.facts.moved = moved.to_vec();
    }
    if run.head.facts.narrowed_by.contains(&Narrowing::NotStarted) {
        run.checks.retain(|check| check.kind != CheckKind::Pattern);
    }
    if cx.surroundings.is_confined() {
        rules::sandbox::qualify(&mut run.checks);
    }
    verdicts::settle(run, &tracked.contract, &state.decisions, state.grants()?);
    // A tag or a trailer may have taken the contract out of play in this very change.
    let base_diff = state.base_diff(Some(tracked))?;
    if !*is_regression_check || base_diff.change(tracked.path()).is_some() || base_diff.holds_stamp_of(tracked) {
        let earlier = finder.earlier_runs(&run.head.subject);
        let earlier = earlier.inspect_err(|error| cx.report_unread_history(run, error)).unwrap_or_default();
        finder.add(tracked, run, &earlier)?;
        let proof = cx.project.ledger.proof_of(&run.head);
        if let Some(proof) = proof.inspect_err(|error| cx.report_unread_history(run, error)).unwrap_or_default() {
            rules::proofs::annotate(run, &proof);
        }
        let challenge = cx.project.ledger.challenge_of(&run.head);
        if let Some(challenge) = challenge.inspect_err(|error| cx.report_unread_history(run, error)).unwrap_or_default()
        {
            claims::annotate(&mut run.annotations, &challenge);
        }
        let probe = cx.project.ledger.probe_of(&run.head);
        if let Some(probe) = probe.inspect_err(|error| cx.report_unread_history(run, error)).unwrap_or_default() {
            rules::probes::annotate(&mut run.annotations, &probe);
        }
        verdicts::count_dismissals(&mut run.annotations, &run.head, &state.decisions);
    }
    if !*is_regression_check && cx.request.has(Layer::Tests) && !matches!(cx.request.purpose, Purpose::Prove(_)) {
        match attempts::attempt_number(&cx.project.ledger, &run.head) {
            Ok(attempt) => run.head.facts.attempt = attempt,
            Err(error) => cx.report_unread_history(run, &error),
        }
    }
    run.head.state = RunState::Ended(Time::now());
    Ok(())
}
