//! Which contracts to run when nobody names one.

use crate::base::{RepoPath, Result};
use crate::contract::Level;
use crate::ledger::{Among, Ledger, Role, RunState, Time};
use crate::review::state::{RepoState, Roles, approval, freshness};
use crate::rules::{Selection, TrackedContract};

/// Every contract that has something to check.
pub fn all<'a>(ledger: &Ledger, state: &'a RepoState) -> Result<Vec<(&'a TrackedContract, Selection)>> {
    let has_checks =
        |tracked: &&TrackedContract| tracked.contract.level == Level::Task || !tracked.contract.scenarios().is_empty();
    state.contracts.iter().filter(has_checks).map(|tracked| Ok((tracked, selection(ledger, state, tracked)?))).collect()
}

/// The contracts in play whose latest run no longer holds.
pub fn outdated<'a>(ledger: &Ledger, state: &'a RepoState) -> Result<Vec<(&'a TrackedContract, Selection)>> {
    let roles = Roles::find(state)?;
    let mut chosen = Vec::new();
    for (tracked, selection) in all(ledger, state)? {
        let is_in_play = roles.of(tracked, selection)? == Role::InPlay;
        if is_in_play
            && freshness::reusable(ledger, &roles, tracked, selection)?.is_none()
            && !is_changed_by_its_tests(ledger, state, tracked)?
        {
            chosen.push((tracked, selection));
        }
    }
    Ok(chosen)
}

/// One that was asked for by name stays in play for as long as its base does, so that a rerun hides no violation.
fn selection(ledger: &Ledger, state: &RepoState, tracked: &TrackedContract) -> Result<Selection> {
    let base = &state.base_diff(Some(tracked))?.base.tree;
    let was_in_play = approval::latest_full(ledger, &state.subject(tracked.path()))?
        .is_some_and(|run| run.facts.role == Role::InPlay && run.facts.base.tree == *base);
    Ok(if was_in_play { Selection::ByName } else { Selection::WithAll })
}

/// Whether the tests themselves write files, as they did twice in a row, and nothing was touched since. Running them again
/// would never end.
fn is_changed_by_its_tests(ledger: &Ledger, state: &RepoState, tracked: &TrackedContract) -> Result<bool> {
    let runs = ledger.latest(&state.subject(tracked.path()), Among::Full, 2)?;
    let [latest, before] = runs.as_slice() else { return Ok(false) };
    let RunState::Ended(end) = latest.state else { return Ok(false) };
    let is_untouched = |path: &RepoPath| {
        let written = state.dir.join(path).symlink_metadata().and_then(|file| file.modified()).ok();
        written.and_then(Time::of).is_some_and(|at| at <= end)
    };
    if latest.facts.moved.is_empty() || before.facts.moved.is_empty() {
        return Ok(false);
    }
    let since = state.paths_between(&latest.facts.version.snapshot, &state.snapshot.tree)?;
    Ok(since.iter().all(|path| latest.facts.moved.contains(path) && is_untouched(path)))
}
