//! Gathers what a new run would see, and asks the rules whether a recorded one still says the same.

use super::{RepoState, Roles, approval};
use crate::base::Result;
use crate::ledger::{Ledger, RunHead, RunId};
use crate::rules::standings::{self, Present};
use crate::rules::{Selection, TrackedContract};

fn with_present<T>(state: &RepoState, tracked: &TrackedContract, ask: impl FnOnce(&Present) -> T) -> Result<T> {
    let base_diff = state.base_diff(Some(tracked))?;
    Ok(ask(&Present {
        decisions: &state.decisions,
        tracked,
        snapshot: &state.snapshot,
        base_tree: &base_diff.base.tree,
    }))
}

pub fn is_stale(state: &RepoState, tracked: &TrackedContract, run: &RunHead) -> Result<bool> {
    Ok(standings::saw_another_version(run, &state.version(tracked))
        || with_present(state, tracked, |present| standings::is_stale(run, present))?)
}

/// The recorded run that a new full run, asked for in this way, would only repeat.
pub fn reusable(
    ledger: &Ledger,
    roles: &Roles,
    tracked: &TrackedContract,
    selection: Selection,
) -> Result<Option<RunId>> {
    let state = roles.state;
    let latest = approval::latest_full(ledger, &state.subject(tracked.path()))?;
    let Some(run) = latest.filter(|_| state.options.base.is_none()) else { return Ok(None) };
    let (role, others) = (roles.of(tracked, selection)?, roles.others_in_play(tracked));
    with_present(state, tracked, |present| standings::is_reusable(&run, role, &others, present).then_some(run.id))
}
