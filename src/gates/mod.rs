//! The gates: each turns part of a contract and the state of the code into checks.

pub mod ai;
pub mod checks;
pub mod dependencies;
pub mod patterns;
pub mod runner_files;
pub mod test_runs;
