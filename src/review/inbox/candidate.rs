//! A worktree or a branch, with what it changes.

use std::path::PathBuf;
use std::sync::Arc;

use crate::vcs::{AuthoredCommit, Difference, ObjectId, Patch, Repo, Worktree};

pub struct Candidate {
    pub name: String,
    /// Its branch's name without the remote's.
    pub own_name: String,
    /// The one that has its tree, which for a worktree may be in a temporary store.
    pub repo: Arc<Repo>,
    pub folder: PathBuf,
    pub worktree: Worktree,
    pub tip: ObjectId,
    pub tree: ObjectId,
    pub parent: Option<String>,
    /// Newest first.
    pub commits: Vec<AuthoredCommit>,
    pub difference: Difference,
    /// Its base is where the change starts.
    pub patch: Patch,
}
