//! Widens a contract's allow-list for a reviewer, and renews its seal.

use std::fs;

use super::Review;
use crate::base::files::{IfExists, write_whole};
use crate::base::{Context, Error, RepoPath, Result};
use crate::review::state::load;
use crate::rules::seals;

/// Gives whether the contract was sealed again.
pub fn allow(review: Review, paths: &[RepoPath]) -> Result<bool> {
    let Review { project, state, tracked, .. } = review;
    if state.checkout.is_some() {
        return Err(Error::refused("this contract is not in the working copy").hint("waive the boundaries instead"));
    }
    project.ledger.check_writable()?;
    let (path, file) = (tracked.path(), state.dir.join(tracked.path()));
    let insertion = seals::widening(&tracked.contract, &tracked.digest, tracked.seal.as_ref(), paths)?;
    let before = fs::read_to_string(&file).cannot(format_args!("read {path}"))?;
    write_whole(&file, insertion.applied_to(&before), IfExists::Replace)?;
    if tracked.seal.is_none() {
        return Ok(false);
    }
    // An agent may be editing the contract or the settings at this very moment.
    let mut expected = state.terms(tracked);
    if let Some(own) = expected.sources.first_mut() {
        own.text = insertion.applied_to(&own.text);
    }
    let state = load::around(project, path, None)?;
    let tracked = state.tracked(path)?;
    if state.terms(tracked) != expected {
        return Err(Error::refused("the path was added, but not sealed: something else changed the contract too")
            .hint("read it, and seal it"));
    }
    Review { state: &state, tracked, ..review }.seal().map(|()| true)
}
