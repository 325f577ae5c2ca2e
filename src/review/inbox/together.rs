//! Tries the approved changes together, since two that pass alone may fail together.

use std::sync::Arc;

use super::{rows, scan};
use crate::base::{Error, Result, text};
use crate::review::run::{self, RunRequest};
use crate::review::state::{LoadOptions, Project, RepoState, load};
use crate::rules::Selection;
use crate::rules::changes::Turn;
use crate::vcs::{Access, Repo};
use crate::verdict::Verdict;

/// Merges them into trunk aside, and runs the required checks and the suite there, in the sandbox. Gives a sentence.
pub fn try_approved(project: &Project, state: &RepoState, request: &RunRequest) -> Result<String> {
    let (repo, changes) = (&project.repo, scan::scan(project, state)?);
    let trunk = repo.trunks()?.into_iter().next().ok_or_else(|| Error::refused("there is no trunk to merge into"))?;
    let (mut merged, mut names) = (trunk.clone(), Vec::new());
    for (change, listed) in changes.iter().zip(rows::listed(&project.ledger, state, &changes)?) {
        if listed.summary.turn != Turn::Merge {
            continue;
        }
        // An approval has kept the snapshot of a worktree in the repository.
        let tip = if repo.tree_of(&change.tip)? == change.tree {
            change.tip.clone()
        } else {
            repo.loose_commit(&change.tree, &[&change.tip])?
        };
        merged = repo.merge(&merged, &tip)?.map_err(|paths| {
            let others = text::listed(std::iter::once("trunk").chain(names.iter().copied()));
            Error::refused(format!("{} conflicts with {others} in {}", change.summary.name, text::listed(paths)))
                .hint("land the others, and have its author rebase it")
        })?;
        names.push(change.summary.name.as_str());
    }
    if names.is_empty() {
        return Err(Error::refused("no change is approved and waiting to be merged"));
    }
    let together = Project::of(Arc::new(Repo::open(&repo.root, Access::Record)?.at(Some(merged.as_str()))?))?;
    let state = load::current(&together, LoadOptions { base: Some(trunk.as_str().into()), ..LoadOptions::default() })?;
    let run = run::execute_one(&together, &state, &state.stand_in, Selection::Forced, request)?;
    let mut of_code = run.checks.iter().filter(|check| check.kind != crate::verdict::CheckKind::Boundaries).peekable();
    if of_code.peek().is_none() {
        return Ok(format!("{} merge with trunk. There is no test or check to run.", text::listed(names)));
    }
    match of_code.find(|check| check.verdict != Verdict::Pass) {
        Some(check) => Err(Error::refused(format!(
            "{} do not pass together. {}: {}",
            text::listed(names),
            check.id(),
            text::one_line(&check.reason)
        ))),
        None => Ok(format!("Merged into trunk, these pass together: {}.", text::listed(names))),
    }
}
