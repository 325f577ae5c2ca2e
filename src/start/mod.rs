//! Getting started: settings, a first contract, and plans that were written for other tools.

pub mod bind;
mod detect;
pub mod doctor;
pub mod import;
pub mod new;
pub mod plans;
pub mod setup;

use std::fs;
use std::io::Write;

use crate::base::{Context, RepoPath, Result};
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
    let file = state.dir.join(path);
    let created = file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::File::create_new(&file));
    created.and_then(|mut file| file.write_all(text.as_bytes())).cannot(format_args!("create {path}"))
}
