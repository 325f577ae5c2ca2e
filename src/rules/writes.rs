//! Whether an agent may write a file. It is asked before the write, and answers as the gates would after it.

use super::boundaries;
use super::waivers::Grant;
use crate::base::{RepoPath, text};
use crate::contract::{Contract, Level, is_contract_file};
use crate::settings;
use crate::verdict::{PathFinding, Verdict};

pub struct WriteFacts<'a> {
    /// The contracts whose seal is open, as they were sealed, so that an edit on disk loosens nothing.
    pub sealed: &'a [Contract],
    /// Those of them that are in play in this worktree.
    pub in_play: &'a [&'a RepoPath],
    pub is_chore: bool,
    pub grants: &'a [Grant],
    pub require_seal: bool,
    /// An ignored file is in no change set.
    pub is_ignored: bool,
}

pub fn objection(path: &RepoPath, facts: &WriteFacts) -> Option<String> {
    let is_sealed_by = |contract: &&Contract| {
        path.as_str() == settings::FILE || contract.sources.iter().any(|file| file.path == *path)
    };
    if let Some(owner) = facts.sealed.iter().find(is_sealed_by) {
        let halt = format!("specdeck halt {} --reason \"…\"", owner.path);
        return Some(format!("{path} is sealed. Fix the code instead; if the contract cannot be met, run `{halt}`."));
    }
    let tasks: Vec<_> = facts
        .sealed
        .iter()
        .filter(|contract| contract.level == Level::Task && facts.in_play.contains(&&contract.path))
        .collect();
    if tasks.is_empty() {
        return (facts.require_seal && !is_contract_file(path) && !facts.is_chore).then(|| {
            format!("No contract is sealed for this worktree, so {path} may not be written yet. Read yours with `specdeck contract SPEC`, or write it and ask a person to seal it.")
        });
    }
    let violation = |task: &&Contract| {
        let finding = boundaries::finding(task, path, &tasks);
        let is_waived = facts.grants.iter().any(|grant| grant.covers_path(&task.path, path));
        let is_excused = is_waived || facts.is_chore && finding == PathFinding::Outside;
        (finding.verdict() == Verdict::Fail && !is_excused).then(|| format!("{} ({})", task.path, finding.why()))
    };
    let violated = text::listed(tasks.iter().filter_map(violation));
    (!violated.is_empty() && !facts.is_ignored).then(|| {
        format!("{path} is outside the sealed boundaries of {violated}. Keep to the allowed paths, or ask a person.")
    })
}
