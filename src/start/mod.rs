//! Getting started: settings, a first contract, and plans that were written for other tools.

pub mod bind;
mod detect;
pub mod doctor;
pub mod import;
pub mod new;
pub mod plans;
pub mod setup;
mod trial;

use crate::base::files::{IfExists, write_whole};
use crate::base::{RepoPath, Result};
use crate::contract::Level;
use crate::review::state::RepoState;

/// The folder for a new contract.
fn contracts_folder(state: &RepoState) -> RepoPath {
    state.settings.spec_dirs.first().cloned().unwrap_or_else(|| "specs".into())
}

/// What a contract in `folder` writes after `inherits:` to get the project's contract.
fn parent_for(state: &RepoState, folder: &RepoPath) -> Option<String> {
    let candidates =
        state.contracts.iter().filter(|tracked| matches!(tracked.contract.level, Level::Project | Level::Org));
    let is_near = |path: &RepoPath| {
        let home = path.parent().unwrap_or_default();
        folder.is_within(&home) || home.as_str() == "specs"
    };
    let near = candidates.filter(|tracked| is_near(tracked.path()));
    let name = near.min_by_key(|tracked| tracked.contract.level == Level::Org)?.path().file_name();
    Some(name.strip_suffix(".spec.md").or(name.strip_suffix(".spec")).unwrap_or(name).to_owned())
}

/// Fails if the file exists.
fn create(state: &RepoState, path: &RepoPath, text: &str) -> Result<()> {
    write_whole(&state.dir.join(path), text, IfExists::Fail)
}
