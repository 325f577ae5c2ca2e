//! Every change in the history whose stamp holds, or whose approval stands in for a stamp.

use std::collections::{HashMap, HashSet};
use std::fs;

use super::verify_stamps;
use crate::base::{Error, RepoPath, Result, cores, parallel_map};
use crate::ledger::{Event, EventKind, Time};
use crate::review::state::carry::Starts;
use crate::review::state::{Project, RepoState};
use crate::rules::DecisionLog;
use crate::vcs::trailers::{self, Stamp};
use crate::vcs::{Commit, ObjectId, Repo};

/// This file in the state folder is only a cache, and may be deleted.
const FILE: &str = "verified-stamps.json";

#[derive(Debug, Clone, PartialEq)]
pub struct Acceptance {
    pub contract: RepoPath,
    pub stamp: Stamp,
    pub commit: ObjectId,
    pub committed: Time,
    /// The commit after which its change starts. `None` if the change is all that came before.
    pub start: Option<ObjectId>,
}

impl Acceptance {
    pub fn approver(&self) -> &str {
        self.stamp.approved_by.as_deref().unwrap_or_default()
    }

    pub fn approval<'a>(&self, decisions: &'a DecisionLog) -> Option<&'a Event> {
        decisions.events(&self.contract).find(|event| match &event.kind {
            EventKind::Approval { version, .. } => self.stamp.tree.as_deref() == Some(version.snapshot.as_str()),
            _ => false,
        })
    }
}

#[derive(Default)]
pub struct AcceptanceHistory {
    /// Newest first.
    pub accepted: Vec<Acceptance>,
    /// How many stamps do not hold.
    pub broken: usize,
}

pub fn tip(state: &RepoState) -> Result<&ObjectId> {
    state
        .snapshot
        .tip()
        .ok_or_else(|| Error::input("there is no commit here yet").hint("run it in a git or jj checkout"))
}

pub fn in_history(project: &Project, state: &RepoState) -> Result<AcceptanceHistory> {
    let (repo, mut history) = (&*state.repo, AcceptanceHistory::default());
    let Some(tip) = state.snapshot.tip() else { return Ok(history) };
    let commits = repo.stamped_commits(tip)?;
    let mut found = Vec::new();
    for (commit, starts) in commits.iter().zip(verify(repo, &commits)?) {
        for (stamp, start) in trailers::stamps_in(&commit.message).into_iter().zip(starts) {
            history.broken += usize::from(start.is_none());
            found.extend(start.map(|start| (commit.id.clone(), stamp, start.0)));
        }
    }
    let holding: Vec<_> = found.iter().map(|(commit, stamp, _)| (commit, stamp)).collect();
    let stand_ins = verify_stamps::stand_ins(project, &Starts::new(repo, Vec::new()), tip, &holding, |_| true)?;
    found.extend(stand_ins.into_iter().map(|verified| (verified.commit, verified.stamp, verified.start)));

    let times = repo.commit_times(&found.iter().map(|(commit, ..)| commit).collect::<Vec<_>>())?;
    let mut seen = HashSet::new();
    for (commit, stamp, start) in found.into_iter().rev() {
        let Some(contract) = stamp.path.clone().filter(|path| seen.insert((path.clone(), stamp.tree.clone()))) else {
            continue;
        };
        let committed = Time(times.get(&commit).map_or(0, |seconds| seconds.saturating_mul(1000)));
        history.accepted.push(Acceptance { contract, stamp, commit, committed, start });
    }
    history.accepted.sort_by_key(|accepted| accepted.committed);
    history.accepted.reverse();
    Ok(history)
}

/// Where the change of a stamp that holds starts.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
struct Start(Option<ObjectId>);

/// For each stamp of each commit, `None` if it does not hold. A commit never changes, so one that holds is checked once.
fn verify(repo: &Repo, commits: &[Commit]) -> Result<Vec<Vec<Option<Start>>>> {
    let file = repo.state_dir.join(FILE);
    let read = || serde_json::from_str::<HashMap<ObjectId, Vec<Start>>>(&fs::read_to_string(&file).ok()?).ok();
    let mut known = read().unwrap_or_default();
    let of_commit = |commit: &Commit| -> Result<Vec<_>> {
        if let Some(starts) = known.get(&commit.id) {
            return Ok(starts.iter().cloned().map(Some).collect());
        }
        let start = |verified: verify_stamps::Verified| {
            let start =
                || verified.start.clone().map_or_else(|| last_other_tree(repo, commit), |start| Ok(Some(start)));
            verified.state.holds().then(|| start().map(Start)).transpose()
        };
        verify_stamps::of_commit(repo, commit)?.into_iter().map(start).collect()
    };
    let all = parallel_map(commits, cores(), of_commit).into_iter().collect::<Result<Vec<_>>>()?;
    let count = known.len();
    for (commit, starts) in commits.iter().zip(&all).filter(|_| !repo.is_shallow()) {
        known.extend(starts.iter().cloned().collect::<Option<_>>().map(|starts| (commit.id.clone(), starts)));
    }
    if known.len() > count {
        // A file that is missing or half written only makes the next call a long one.
        serde_json::to_vec(&known).ok().and_then(|bytes| fs::write(&file, bytes).ok());
    }
    Ok(all)
}

/// An early stamp names no patch, so only its own commit is known to be under it or, if that is empty, the one before.
fn last_other_tree(repo: &Repo, commit: &Commit) -> Result<Option<ObjectId>> {
    let parent_of = |id: &ObjectId| Ok(repo.parents(&[id])?.into_values().flatten().next());
    match parent_of(&commit.id)? {
        Some(parent) if repo.tree_of(&parent)? == commit.tree => parent_of(&parent),
        parent => Ok(parent),
    }
}

/// A value of `Spec-Waived:` without the keys at its end.
pub fn waiver_in_words(trailer: &str) -> &str {
    trailer.rsplit_once(" [").map_or(trailer, |(words, _)| words)
}

/// The title of the check in a value of `Spec-Waived:`. That of a rule or a required check has a colon of its own.
pub fn waived_check(trailer: &str) -> &str {
    let own_colons = usize::from(trailer.starts_with("Rule: ") || trailer.starts_with("Check: "));
    trailer.match_indices(": ").nth(own_colons).map_or(trailer, |(at, _)| &trailer[..at])
}
