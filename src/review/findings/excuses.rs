//! Findings about changes that the boundaries let through on the word of something that no person has seen.

use std::collections::{BTreeSet, HashSet};

use super::{Case, file};
use crate::base::{RepoPath, Result, text};
use crate::ledger::{Finding, FindingKind, Run};
use crate::review::state::RepoState;
use crate::rules::{TrackedContract, boundaries};
use crate::vcs::Renames;
use crate::verdict::{Check, PathFinding, Verdict};

/// `failing` are the task's earlier failing runs.
pub(super) fn find(case: Case, run: &Run, failing: &[Run]) -> Result<Vec<Finding>> {
    let mut found = doubtful_stamps(case)?;
    for partner in &run.head.facts.partners {
        found.extend(idle_claim(case, run, partner)?);
    }
    let before_the_move = failing.iter().rfind(|old| {
        old.head.facts.base.tree != run.head.facts.base.tree
            && !case.was_reviewed_since(&old.head)
            && violations(old).next().is_some()
    });
    if let Some(old) = before_the_move {
        found.extend(left_behind(case, old, run)?);
    } else {
        found.extend(committed_to_trunk(case, run)?);
    }
    Ok(found)
}

fn judged_paths(run: &Run) -> impl Iterator<Item = (&RepoPath, &PathFinding)> {
    run.checks.iter().flat_map(Check::judged_paths)
}

fn violations(run: &Run) -> impl Iterator<Item = &RepoPath> {
    judged_paths(run).filter(|(_, finding)| finding.verdict() == Verdict::Fail).map(|(path, _)| path)
}

/// Stamps since base that finish a contract, and name another tree or no approver. Those of agent-spec name neither.
fn doubtful_stamps(Case { state, tracked, .. }: Case) -> Result<Vec<Finding>> {
    let base_diff = state.base_diff(Some(tracked))?;
    let doubtful = |other: &TrackedContract| {
        let stamp =
            other.stamp.as_ref().filter(|stamp| stamp.trailers.tree.is_some() && other.credible_stamp().is_none())?;
        let (commit, path) = (stamp.commit.short(), other.path());
        let message = format!("the stamp of {path} on commit {commit} was made for other code");
        Some(Finding::new(FindingKind::StampUnverified, message, None))
    };
    // A sealed contract ignores them.
    let heeded = base_diff.stamped_contracts.iter().filter(|_| tracked.seal.is_none()).map(|&at| &state.contracts[at]);
    Ok(heeded.filter_map(doubtful).collect())
}

/// A task that an agent really works on has been sealed, or has been run.
fn idle_claim(Case { ledger, state, shared, .. }: Case, run: &Run, partner: &RepoPath) -> Result<Option<Finding>> {
    let with_runs = shared.contracts_with_runs.get((), || ledger.contracts_with_runs(&state.repo.worktree))?;
    if with_runs.contains(partner) || state.open_seals.contains_key(partner) {
        return Ok(None);
    }
    let claim = PathFinding::ClaimedBy { contract: partner.clone() };
    let paths = judged_paths(run).filter(|(path, finding)| **finding == claim && *path != partner);
    let paths = text::listed(paths.map(|(path, _)| path));
    let message =
        format!("{partner}, which was never sealed or run, claims what this contract does not allow: {paths}");
    Ok(Some(Finding::new(FindingKind::Overlap, message, file(partner))))
}

fn is_stamped_work(state: &RepoState, path: &RepoPath) -> bool {
    let mut stamped = state.contracts.iter().filter(|other| other.stamp.as_ref().is_some_and(|s| s.recorded.is_some()));
    stamped.any(|other| boundaries::claims(&other.contract, path))
}

/// The agents' guide and hooks, which `init --agents` and `install-hooks` write.
fn is_written_by_us(path: &RepoPath) -> bool {
    ["AGENTS.md", "CLAUDE.md", ".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"]
        .contains(&path.as_str())
        || path.as_str().ends_with("/skills/specdeck/SKILL.md")
}

/// Violations that no run saw: since the seal they were committed here, to what then became base.
fn committed_to_trunk(Case { state, tracked, .. }: Case, run: &Run) -> Result<Option<Finding>> {
    let began_at = tracked.seal.as_ref().and_then(|seal| seal.began_at.as_ref());
    let Some((began_at, base)) = began_at.zip(run.head.facts.base.commit.as_ref()).filter(|(at, base)| at != base)
    else {
        return Ok(None);
    };
    let net: HashSet<_> =
        state.repo.changes(began_at, base, Renames::AsBothPaths)?.into_iter().map(|change| change.path).collect();
    let strays = |path: &RepoPath| {
        net.contains(path)
            && !boundaries::permits(&tracked.contract, path)
            && !is_stamped_work(state, path)
            && !state.has_contract(path)
            && !is_written_by_us(path)
    };
    let paths: BTreeSet<_> = state.repo.committed_here(began_at, base)?.into_iter().filter(strays).collect();
    let message = format!(
        "committed here since the seal, outside the boundaries, and now part of base: {}",
        text::listed(&paths)
    );
    Ok((!paths.is_empty()).then(|| Finding::new(FindingKind::BaseMoved, message, None)))
}

/// Violations of an earlier run that were not undone: they were committed, and base moved past them.
fn left_behind(Case { state, .. }: Case, old: &Run, run: &Run) -> Result<Option<Finding>> {
    let since =
        state.repo.changes(&old.head.facts.version.snapshot, &run.head.facts.base.tree, Renames::AsBothPaths)?;
    let since: HashSet<_> = since.into_iter().map(|change| change.path).collect();
    let is_left_out = |path| old.head.facts.left_out.iter().any(|left| left.path == path);
    let details: Vec<_> = violations(old)
        .filter(|path| {
            !since.contains(*path)
                && !is_stamped_work(state, path)
                && !is_written_by_us(path)
                && !is_left_out((*path).clone())
        })
        .map(RepoPath::to_string)
        .collect();
    let message =
        format!("base now holds what broke the boundaries in run {}: {}", old.head.id, text::listed(&details));
    Ok((!details.is_empty()).then(|| Finding { details, ..Finding::new(FindingKind::BaseMoved, message, None) }))
}
