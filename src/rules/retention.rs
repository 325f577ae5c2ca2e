//! What `gc` may drop. No decision and no standing may read differently afterwards.

use std::collections::{HashMap, HashSet};

use crate::ledger::{Event, EventKind, RunHead, RunId, Time};
use crate::vcs::{ObjectId, Worktree};

pub struct RetentionLimits<'a> {
    /// Runs to keep for each contract and worktree.
    pub newest: usize,
    /// Runs that started after this are all kept.
    pub since: Time,
    /// Of these worktrees, only what a decision rests on is kept.
    pub removed_worktrees: &'a HashSet<Worktree>,
    /// These snapshots hold an untracked secret file. They go with their runs, whatever rests on them.
    pub with_secrets: &'a HashSet<ObjectId>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Retention {
    pub old_runs: Vec<RunId>,
    /// The snapshots and commits that the remaining runs and the decisions refer to.
    pub needed: HashSet<ObjectId>,
}

pub fn plan(events: Vec<Event>, mut runs: Vec<RunHead>, limits: &RetentionLimits) -> Retention {
    let (mut plan, mut decided, mut approved) = (Retention::default(), HashSet::new(), HashSet::new());
    for event in events {
        if let EventKind::Approval { version, .. } = &event.kind {
            approved.insert((event.subject.contract, version.clone()));
        }
        match event.kind {
            EventKind::Ruling { run, version, .. }
            | EventKind::Approval { run, version, .. }
            | EventKind::Stamp { run, version, .. } => {
                decided.insert(run);
                plan.needed.insert(version.snapshot);
            }
            EventKind::Seal { began_at: object, .. } | EventKind::Rejection { snapshot: object, .. } => {
                plan.needed.extend(object);
            }
            EventKind::Escape { defect } => {
                plan.needed.insert(defect.stamped);
            }
            _ => {}
        }
    }
    let (mut seen, mut has_standing, mut settled) = (HashMap::new(), HashSet::new(), HashSet::new());
    runs.sort_by_key(|run| std::cmp::Reverse((run.started, run.id)));
    for run in runs {
        if limits.with_secrets.contains(&run.facts.version.snapshot) {
            plan.old_runs.push(run.id);
            continue;
        }
        let newer = *seen.entry(run.subject.clone()).and_modify(|count| *count += 1).or_insert(0);
        let counts = run.has_ended() && run.is_full();
        let sets_standing = counts && has_standing.insert(run.subject.clone());
        // The latest run of approved code says whether that approval was withdrawn, should the code return.
        let settles_approval = counts
            && approved.contains(&(run.subject.contract.clone(), run.facts.version.clone()))
            && settled.insert((run.subject.clone(), run.facts.version.clone()));
        let is_wanted =
            !limits.removed_worktrees.contains(&run.subject.worktree) && (newer < limits.newest || sets_standing);
        if is_wanted || settles_approval || run.started > limits.since || run.is_running() || decided.contains(&run.id)
        {
            plan.needed.extend([run.facts.version.snapshot, run.facts.base.tree]);
        } else {
            plan.old_runs.push(run.id);
        }
    }
    plan.needed.retain(|object| !limits.with_secrets.contains(object));
    plan
}
