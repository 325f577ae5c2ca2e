//! Which contracts to run when nobody names one.

use std::time::UNIX_EPOCH;

use super::{Ask, Item, Project, Survey, standing};
use crate::base::{RepoPath, Result};
use crate::contract::Level;
use crate::ledger::{Among, Role, RunState};
use crate::vcs::Renames;

/// Every contract that has something to check.
pub fn all<'a>(project: &Project, survey: &'a Survey) -> Result<Vec<(&'a Item, Ask)>> {
    let has_checks = |item: &&Item| item.contract.level == Level::Task || !item.contract.scenarios().is_empty();
    survey.items.iter().filter(has_checks).map(|item| Ok((item, ask(project, survey, item)?))).collect()
}

/// The contracts in play whose latest run no longer holds.
pub fn outdated<'a>(project: &Project, survey: &'a Survey) -> Result<Vec<(&'a Item, Ask)>> {
    let mut orders = Vec::new();
    for (item, ask) in all(project, survey)? {
        let is_in_play = survey.role(project, item, ask)? == Role::InPlay;
        if is_in_play
            && standing::reusable(project, survey, item, ask)?.is_none()
            && !only_echoes(project, survey, item)
        {
            orders.push((item, ask));
        }
    }
    Ok(orders)
}

/// One that was asked for by name stays in play for as long as its base does, so that a rerun hides no violation.
fn ask(project: &Project, survey: &Survey, item: &Item) -> Result<Ask> {
    let base = &survey.span(project, Some(item))?.base.tree;
    let was_in_play = standing::latest_full(project, item)
        .is_some_and(|run| run.facts.role == Role::InPlay && run.facts.base.tree == *base);
    Ok(if was_in_play { Ask::ByName } else { Ask::Unasked })
}

/// Whether the tests themselves write files, as they did twice in a row, and nothing was touched since. Running them again
/// would never end.
fn only_echoes(project: &Project, survey: &Survey, item: &Item) -> bool {
    let runs = project.tolerate(project.ledger.latest(&project.subject(item.path()), Among::Full, 2));
    let [latest, before] = runs.as_slice() else { return false };
    let RunState::Ended(end) = latest.state else { return false };
    let is_untouched = |path: &RepoPath| {
        let written = survey.dir.join(path).symlink_metadata().and_then(|file| file.modified()).ok();
        written
            .and_then(|at| at.duration_since(UNIX_EPOCH).ok())
            .is_some_and(|at| at.as_millis() <= end.0.unsigned_abs().into())
    };
    let since = project.repo.changes(&latest.facts.version.snapshot, &survey.snapshot.tree, Renames::AsBothPaths);
    !latest.facts.moved.is_empty()
        && !before.facts.moved.is_empty()
        && since.is_ok_and(|since| {
            since.iter().all(|change| latest.facts.moved.contains(&change.path) && is_untouched(&change.path))
        })
}
