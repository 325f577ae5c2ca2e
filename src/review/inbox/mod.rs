//! The open changes of all worktrees and branches, and whose turn each is. Listing runs none of their code.

mod candidate;
mod contracts;
mod landed;
pub mod merge;
pub mod rows;
mod scan;
pub mod together;

pub use scan::scan;

use crate::base::RepoPath;
use crate::review::queries::standing::ChangeSummary;
use crate::vcs::{ObjectId, Worktree};

/// A change that has not landed.
#[derive(Debug, Clone)]
pub struct OpenChange {
    /// Its turn is still to be worked out from the runs.
    pub summary: ChangeSummary,
    worktree: Worktree,
    tip: ObjectId,
    tree: ObjectId,
    /// The contracts that answer for it, or else its stand-in.
    work: Vec<Work>,
}

#[derive(Debug, Clone)]
struct Work {
    path: RepoPath,
    name: String,
    is_approved: bool,
    is_stamped: bool,
    is_sent_back: bool,
}
