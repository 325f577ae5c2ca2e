//! A change that no contract answers for. An empty contract stands in, so that the change can be run, proved and read
//! like any other. No command can name it, and nobody can seal or approve it.

use std::sync::Arc;

use super::{Purpose, RunRequest};
use crate::base::{RepoPath, Result};
use crate::contract::{self, SourceFile};
use crate::ledger::{Digest, Run};
use crate::review::run;
use crate::review::state::{Project, RepoState};
use crate::rules::{Selection, TrackedContract};

/// No contract file can have this name.
const PATH: &str = "(no contract)";
const TEXT: &str = "spec: project\nname: \"No contract\"\n---\n";

pub fn is_stand_in(path: &RepoPath) -> bool {
    path.as_str() == PATH
}

/// The contract at `path`, which may be the stand-in.
pub fn tracked(state: &RepoState, path: &RepoPath) -> Result<TrackedContract> {
    if is_stand_in(path) { stand_in(state) } else { state.tracked(path).cloned() }
}

pub fn stand_in(state: &RepoState) -> Result<TrackedContract> {
    let contract = contract::restore(&[SourceFile { path: PATH.into(), text: TEXT.into() }])?;
    let digest = Digest::of(&contract.sources, &state.settings.fingerprint());
    Ok(TrackedContract { contract: Arc::new(contract), digest, seal: None, stamp: None })
}

/// With no bound tests to go first, the required checks and the suite run at once.
pub fn run(project: &Project, state: &RepoState, request: &RunRequest) -> Result<Run> {
    let request = RunRequest { purpose: Purpose::Approve, ..request.clone() };
    run::execute_one(project, state, &stand_in(state)?, Selection::Forced, &request)
}
