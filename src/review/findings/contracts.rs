//! Findings about contracts: this one changed, or another was removed.

use std::collections::HashSet;

use super::{Case, file};
use crate::base::{RepoPath, Result, text};
use crate::contract::{self, Contract, is_contract_file};
use crate::ledger::{Finding, FindingKind, Origin, RunHead};
use crate::review::state::base_diff::BaseDiff;
use crate::review::state::terms::{self, FilesAt};
use crate::vcs::{ChangeKind, Repo};

/// `None` if base has no such contract, or one with a mistake.
fn at_base(repo: &Repo, base_diff: &BaseDiff, path: &RepoPath) -> Result<Option<Contract>> {
    if base_diff.change(path).is_some_and(|change| change.kind == ChangeKind::Added) {
        return Ok(None);
    }
    // A failed read is an error, which loading would turn into a mistake in the contract.
    repo.file_at(&base_diff.base.tree, path)?;
    Ok(contract::load(path, &FilesAt(repo, &base_diff.base.tree)).ok())
}

/// `earlier` are the task's runs, newest first.
pub(super) fn find(case: Case, earlier: &[RunHead]) -> Result<Vec<Finding>> {
    let tracked = case.tracked;
    if tracked.seal.is_some() || tracked.stamp.as_ref().is_some_and(|stamp| stamp.recorded.is_some()) {
        return Ok(Vec::new());
    }
    let (repo, base_diff) = (&case.state.repo, case.state.base_diff(Some(tracked))?);
    let changed = tracked.contract.sources.iter().find_map(|source| base_diff.change(&source.path));
    let then = changed.map(|_| at_base(repo, &base_diff, tracked.path())).transpose()?.flatten();
    let own = match changed.zip(then) {
        Some((changed, then)) => change(&changed.path, "base", tracked.contract.changes_since(&then)),
        // Base lacks the contract, or has moved up to it.
        None => since_it_failed(case, earlier)?,
    };
    let removed =
        case.shared.removed_contracts.get(base_diff.base.tree.clone(), || removed_contracts(repo, &base_diff))?;
    Ok(own.into_iter().chain(removed.iter().cloned()).collect())
}

pub fn removed_contracts(repo: &Repo, base_diff: &BaseDiff) -> Result<Vec<Finding>> {
    // A contract that was only moved, as into an archive, is all there still.
    let kept: HashSet<_> = base_diff.changes.iter().map(|change| &change.after).filter(|blob| blob.is_some()).collect();
    let mut found = Vec::new();
    for gone in
        base_diff.changes.iter().filter(|change| change.kind == ChangeKind::Deleted && is_contract_file(&change.path))
    {
        if let Some(contract) = at_base(repo, base_diff, &gone.path)?.filter(|_| !kept.contains(&gone.before)) {
            let message = format!("the contract {} (\"{}\") has been removed since base", gone.path, contract.name);
            found.push(Finding::new(FindingKind::ContractChanged, message, file(&gone.path)));
        }
    }
    Ok(found)
}

fn since_it_failed(case: Case, earlier: &[RunHead]) -> Result<Option<Finding>> {
    let Case { ledger, state, tracked, .. } = case;
    let differs = |run: &&RunHead| run.facts.origin != Origin::Imported && run.facts.version.digest != tracked.digest;
    let Some(run) = earlier.iter().filter(differs).find(|run| !run.is_passing() && !case.was_reviewed_since(run))
    else {
        return Ok(None);
    };
    let details = terms::changes_since(ledger, &run.facts.version.digest, &state.terms(tracked))?;
    Ok(change(tracked.path(), &format!("run {}, which did not pass", run.id), details))
}

fn change(path: &RepoPath, since: &str, details: Vec<String>) -> Option<Finding> {
    let message = format!("the contract is not sealed, and has changed since {since}: {}", text::listed(&details));
    (!details.is_empty())
        .then(|| Finding { details, ..Finding::new(FindingKind::ContractChanged, message, file(path)) })
}
