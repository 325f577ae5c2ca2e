//! The scratch copy, which holds any tree as real files, and the sandbox for code that no person chose to run.

mod borrowed;
mod checkout;
mod checkpoint;
mod credentials;
mod go_cache;
mod home;
mod ignored_data;
mod layout;
mod lend;
mod outside;
mod plan;
mod python;
mod sandbox;
mod slots;
#[cfg(test)]
mod tests;
mod tracked;
mod update;
mod variables;
mod watch;

pub use checkout::Checkout;
pub use checkpoint::Checkpoint;
pub use ignored_data::ignored_data;
pub use lend::lend_dependencies;
pub use python::python_stand_in;
pub use sandbox::{WorktreeSandbox, describe_sandbox, sandbox_for_copy};
pub use slots::{Freed, Trust, remove_unused};
