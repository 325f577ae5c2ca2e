//! Tries the approved changes together, since two that pass alone may fail together.

use std::sync::Arc;

use super::{rows, scan};
use crate::base::{Error, Result, text};
use crate::review::run::{self, RunRequest};
use crate::review::state::{LoadOptions, Project, RepoState, load};
use crate::rules::Selection;
use crate::rules::changes::Turn;
use crate::vcs::{Access, ObjectId, Repo};
use crate::verdict::{CheckKind, Verdict};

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
    let names = text::listed(names);
    match try_commit(project, &merged, &trunk, request)? {
        Trial::NothingToRun => Ok(format!("{names} merge with trunk. There is no test or check to run.")),
        Trial::Passed => Ok(format!("Merged into trunk, these pass together: {names}.")),
        Trial::Failed(why) => Err(Error::refused(format!("{names} do not pass together. {why}"))),
    }
}

pub enum Trial {
    NothingToRun,
    Passed,
    /// Names the first check that does not pass, and why.
    Failed(String),
}

/// Runs the required checks and the suite on a commit that no branch has, in the sandbox.
pub fn try_commit(project: &Project, commit: &ObjectId, base: &ObjectId, request: &RunRequest) -> Result<Trial> {
    let aside = Project::of(Arc::new(Repo::open(&project.repo.root, Access::Record)?.at(Some(commit.as_str()))?))?;
    let state = load::current(&aside, LoadOptions { base: Some(base.as_str().into()), ..LoadOptions::default() })?;
    let run = run::execute_one(&aside, &state, &state.stand_in, Selection::Forced, request)?;
    let mut of_code = run.checks.iter().filter(|check| check.kind != CheckKind::Boundaries).peekable();
    if of_code.peek().is_none() {
        return Ok(Trial::NothingToRun);
    }
    let failed = of_code.find(|check| check.verdict != Verdict::Pass);
    Ok(failed
        .map_or(Trial::Passed, |check| Trial::Failed(format!("{}: {}", check.id(), text::one_line(&check.reason)))))
}
