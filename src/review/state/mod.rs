//! Opens a repository with its ledger, and reads what is there: contracts, seals, stamps, bases and changes.

pub mod after_stamp;
pub mod approval;
pub mod base_diff;
pub mod carry;
pub mod change_set;
mod contract_loader;
pub mod in_play;
pub mod outbox;
mod project;
pub mod received;
mod renamed_tests;
mod repo_state;
pub mod signatures;
mod stamp_index;
pub mod terms;

pub use change_set::Scope;
pub use in_play::take_up;
pub use project::Project;
pub use repo_state::{Announce, LoadOptions, RepoState};
