//! A terminal cockpit for verifying and accepting code that an agent wrote against a contract.
//!
//! The interface of specdeck is its command line and its JSON. The library lets a host program be that command line,
//! with a model of its own behind `--ai-mode command`:
//!
//! ```no_run
//! use specdeck::{AiDecision, AiRequest, AiVerifier};
//!
//! struct Doubtful;
//!
//! impl AiVerifier for Doubtful {
//!     fn decide(&self, request: &AiRequest) -> Result<AiDecision, Box<dyn std::error::Error + Send + Sync>> {
//!         Ok(AiDecision::uncertain("doubtful", 0.5, format!("Read {} yourself.", request.scenario_name)))
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     specdeck::run_with_verifier(&Doubtful)
//! }
//! ```
#![deny(missing_docs)]

mod base;
mod challenge;
mod cli;
mod contract;
mod demo;
mod gates;
mod helper_process;
mod ledger;
mod plans;
mod probe;
mod proof;
mod review;
mod rules;
mod runners;
mod scratch;
mod settings;
mod source;
mod start;
mod tui;
mod vcs;
mod verdict;

use std::process::ExitCode;

pub use gates::ai::{AiDecision, AiRequest, AiVerifier};

/// Does what the process's arguments ask for, as the `specdeck` binary does.
///
/// While it runs tests, specdeck starts the current executable again as a helper. So call this early in `main`,
/// before reading the arguments or standard input.
pub fn run() -> ExitCode {
    helper_process::run_if_asked().unwrap_or_else(|| cli::main(None))
}

/// As [`run`], but `--ai-mode command` asks `verifier` instead of the program in `specdeck.toml`.
pub fn run_with_verifier(verifier: &dyn AiVerifier) -> ExitCode {
    helper_process::run_if_asked().unwrap_or_else(|| cli::main(Some(verifier)))
}
