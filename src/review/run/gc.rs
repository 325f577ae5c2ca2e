//! Drops old runs, their snapshots and proofs, and the scratch copies, but nothing that a decision rests on
//! unless it holds a secret.

use std::collections::HashSet;

use crate::base::{Result, TempFolder};
use crate::ledger::Time;
use crate::review::state::Project;
use crate::rules::retention::{self, RetentionLimits};
use crate::scratch::{self, Freed};

pub struct Dropped {
    pub runs: usize,
    pub snapshots: usize,
    /// How many of those snapshots held an untracked secret file.
    pub with_secrets: usize,
    pub scratch: Freed,
    /// Those that killed processes left behind.
    pub temporary_folders: usize,
}

/// Keeps the newest `keep` runs of each contract and worktree, and all that are younger than `days`.
pub fn collect(project: &Project, keep: usize, days: u32) -> Result<Dropped> {
    // Read first: a snapshot that a run adds meanwhile is then not taken for an orphan.
    let kept_objects = project.repo.kept()?;
    let (events, runs) = (project.ledger.events()?, project.ledger.recent(u32::MAX)?);
    let mut removed = HashSet::new();
    for worktree in runs.iter().map(|run| &run.subject.worktree).collect::<HashSet<_>>() {
        if !worktree.exists()? {
            removed.insert(worktree.clone());
        }
    }
    let since = Time(Time::now().0.saturating_sub(i64::from(days) * 86_400_000));
    let with_secrets = project.repo.kept_with_secrets()?;
    let limits = RetentionLimits { newest: keep, since, removed_worktrees: &removed, with_secrets: &with_secrets };
    let plan = retention::plan(events, runs, &limits);
    project.ledger.drop_results_except(&plan.needed)?;
    project.ledger.drop_runs(&plan.old_runs)?;
    let orphans: Vec<_> = kept_objects.into_iter().filter(|object| !plan.needed.contains(object)).collect();
    project.repo.release(&orphans)?;
    Ok(Dropped {
        runs: plan.old_runs.len(),
        snapshots: orphans.len(),
        with_secrets: with_secrets.len(),
        scratch: scratch::remove_unused(&project.repo)?,
        temporary_folders: TempFolder::remove_leaked()?,
    })
}
