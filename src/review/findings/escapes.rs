//! Finds the open escapes in the files that a change touches.

use super::file;
use crate::base::{RepoPath, Result, text};
use crate::ledger::{Finding, FindingKind};
use crate::review::state::RepoState;
use crate::rules::escapes::{self, Escape};
use crate::vcs::Renames;

pub(super) fn find(state: &RepoState, changed: &[RepoPath]) -> Result<Vec<Finding>> {
    let mut found = Vec::new();
    for escape in escapes::open(&state.decisions) {
        let files = files_of_escape(state, &escape)?;
        let Some(path) = files.iter().chain(&escape.defect.files).find(|path| changed.contains(path)) else { continue };
        let (id, note) = (escape.short_id(), text::one_line(&escape.defect.note));
        let details = vec![
            format!("{} found it at {}; it came in under {}", escape.signer.who, escape.place(), escape.contract),
            format!("once a scenario catches it, a person closes it with `specdeck escape answer {id}`"),
        ];
        let message = format!("{path} has an open escape: {note}");
        found.push(Finding { details, ..Finding::new(FindingKind::OpenEscape, message, file(path)) });
    }
    Ok(found)
}

/// The escape's files, under the names that they have now.
pub fn files_of_escape(state: &RepoState, escape: &Escape) -> Result<Vec<RepoPath>> {
    let (mut files, seen_in) = (escape.defect.files.clone(), &escape.defect.seen_in);
    if files.iter().any(|file| state.snapshot.files.binary_search(file).is_err()) && state.repo.has_commit(seen_in)? {
        for change in state.repo.changes(seen_in, &state.snapshot.tree, Renames::Detected)? {
            for file in files.iter_mut().filter(|file| *file == change.old_path()) {
                file.clone_from(&change.path);
            }
        }
    }
    Ok(files)
}
