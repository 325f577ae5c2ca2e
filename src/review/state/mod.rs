//! Opens a repository with its ledger, and reads what is there: contracts, seals, stamps, bases and changes.

pub mod after_stamp;
pub mod approval;
pub mod base_diff;
pub mod carry;
pub mod change_set;
mod contract_loader;
pub mod freshness;
pub mod in_play;
pub mod load;
pub mod loop_lock;
pub mod memo;
mod nested;
mod outbox;
pub mod own_files;
pub mod parts;
mod project;
mod renamed_tests;
mod repo_state;
mod reverts;
pub mod signers;
mod stamp_index;
pub mod stand_in;
pub mod terms;

pub use change_set::ChangeSetScope;
pub use in_play::{Roles, take_up};
pub use project::Project;
pub use repo_state::{HeldSendBack, LoadOptions, RepoState};
