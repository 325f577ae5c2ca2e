//! A finished task is open again once its change has been undone.

use super::repo_state::{RepoState, StateCache};
use crate::base::Result;
use crate::rules::{is_stand_in, stamps};
use crate::vcs::{Commit, Patch, trailers};

/// `told` are the commits in reach whose messages have a stamp or tell of a revert, newest first.
pub fn reopen(state: &mut RepoState, told: &[Commit]) -> Result<()> {
    let finished = state.contracts.iter().enumerate().filter_map(|(at, tracked)| Some((at, tracked.stamp.as_ref()?)));
    let finished: Vec<_> =
        finished.flat_map(|(at, stamp)| stamp.trailers.patches.iter().map(move |it| (at, &stamp.commit, it))).collect();
    let Some(tip) = state.snapshot.tip().filter(|_| !finished.is_empty()) else { return Ok(()) };
    let (repo, mut reverted) = (&state.repo, Vec::new());
    let keys: std::collections::HashSet<_> = finished.iter().map(|(.., patch)| patch.paths_key()).collect();
    let may_undo = |patch: &Patch| keys.contains(&patch.paths_key());

    // A revert is this very change, or says so in its message, or was approved without a contract.
    let mut undoing = Vec::new();
    let base_diff = state.base_diff(None)?;
    if let Some(base) = base_diff.base.commit.as_ref().filter(|_| !base_diff.changes.is_empty()) {
        undoing.push((base.clone(), state.snapshot.tree.clone(), repo.difference(base, &state.snapshot.tree)?));
    }
    let is_finishing = |commit: &Commit| finished.iter().any(|(_, stamped, _)| **stamped == commit.id);
    let is_stamped = |commit: &Commit| !trailers::stamps_in(&commit.message).is_empty();
    // Trailers that a forge has dropped leave no bound, so then all count.
    let has_all_trailers = finished.iter().all(|(_, stamped, _)| told.iter().any(|commit| commit.id == **stamped));
    let newer = if has_all_trailers { told.iter().rposition(is_finishing).unwrap_or(0) } else { told.len() };
    let reverts = told[..newer].iter().filter(|it| !is_stamped(it) || it.message.to_lowercase().contains("revert"));
    let parents = repo.parents(&reverts.map(|commit| &commit.id).collect::<Vec<_>>())?;
    let mut pairs: Vec<_> = parents.into_iter().filter_map(|(id, all)| Some((all.into_iter().next()?, id))).collect();
    let stand_ins = state.decisions.contracts().filter(|path| is_stand_in(path));
    let approvals = stand_ins.flat_map(|path| stamps::stand_ins(&state.decisions, path));
    let approved: Vec<_> = approvals.flat_map(|approval| approval.result.patches).filter(may_undo).collect();
    if !approved.is_empty() {
        let landings = repo.landings(&approved.iter().collect::<Vec<_>>(), tip)?;
        pairs.extend(landings.into_iter().flatten().map(|landing| (landing.start, landing.end.id)));
    }
    let differences = repo.differences(&pairs.iter().map(|(from, to)| (from, to)).collect::<Vec<_>>())?;
    undoing.extend(pairs.into_iter().zip(differences).map(|((from, to), difference)| (from, to, difference)));

    for (from, to, difference) in &undoing {
        let key = difference.as_patch(from).paths_key();
        for (at, stamped, patch) in finished.iter().filter(|(.., patch)| patch.paths_key() == key) {
            if repo.holds_patch(patch, to, from)? && repo.is_ancestor(stamped, from)? {
                reverted.push(*at);
            }
        }
    }
    for at in reverted {
        state.contracts[at].stamp = None;
        state.reverted.push(state.contracts[at].path().clone());
        state.cache = StateCache::default();
    }
    Ok(())
}
