//! What is known about a change beside its diff.

use crate::base::RepoPath;
use crate::ledger::{Finding, Note};
use crate::vcs::Change;
use crate::verdict::PathFinding;
use crate::verdict::proof::ProofLine;

#[derive(Debug, Default)]
pub struct ReadingFacts<'a> {
    /// The change from base, which the findings and the proof are about.
    pub whole_change: &'a [Change],
    pub findings: &'a [Finding],
    pub judged_paths: Vec<(&'a RepoPath, &'a PathFinding)>,
    /// Sorted by path and line.
    pub proof: &'a [ProofLine],
    pub sent_notes: &'a [Note],
    pub drafts: &'a [Note],
}
