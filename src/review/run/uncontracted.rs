//! A change that no contract answers for. An empty contract stands in, so that the change can be run, proved and read
//! like any other. No command can name it, and nobody can seal or approve it.

use std::sync::Arc;

use super::{Purpose, Request};
use crate::base::{RepoPath, Result};
use crate::contract::{self, SourceFile, is_contract_file};
use crate::ledger::{Digest, Ledger, Role, Run};
use crate::review::queries::standing::{self, Row};
use crate::review::run;
use crate::review::state::{Project, RepoState, Scope};
use crate::rules::{Selection, TrackedContract};

/// No contract file can have this name.
const PATH: &str = "(no contract)";
const TEXT: &str = "spec: project\nname: \"No contract\"\n---\n";

pub fn is_stand_in(path: &RepoPath) -> bool {
    path.as_str() == PATH
}

/// The contract at `path`, which may be the stand-in.
pub fn tracked(state: &RepoState, path: &RepoPath) -> Result<TrackedContract> {
    if !is_stand_in(path) {
        return state.tracked(path).cloned();
    }
    let contract = contract::restore(&[SourceFile { path: PATH.into(), text: TEXT.into() }])?;
    let digest = Digest::of(&contract.sources, &state.settings.fingerprint());
    Ok(TrackedContract { contract: Arc::new(contract), digest, seal: None, stamp: None })
}

/// `None` while a contract is in play, or nothing but contracts and stamped work has changed.
pub fn row(ledger: &Ledger, state: &RepoState) -> Result<Option<Row>> {
    if state.base_diff(None)?.changes.is_empty()
        || !state.tasks(Role::InPlay)?.is_empty()
        || state.change_set(None, &Scope::WorkingCopy)?.paths.iter().all(is_contract_file)
    {
        return Ok(None);
    }
    standing::row(ledger, state, &tracked(state, &PATH.into())?, &ledger.running()?).map(Some)
}

/// With no bound tests to go first, the required checks and the suite run at once.
pub fn run(project: &Project, state: &RepoState, request: &Request) -> Result<Run> {
    let request = Request { purpose: Purpose::Approve, ..request.clone() };
    run::execute_one(project, state, &tracked(state, &PATH.into())?, Selection::Forced, &request)
}
