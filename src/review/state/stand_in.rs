//! What stands in for the contract of a change that has none, so that it is run, read and decided on like any other.

use std::sync::Arc;

use crate::base::{RepoPath, Result};
use crate::contract::{self, Level, SourceFile};
use crate::ledger::Digest;
use crate::rules::TrackedContract;
use crate::rules::stand_ins::stand_in_for;
use crate::vcs::{Repo, Snapshot};

const TEXT: &str = "spec: project\nname: \"No contract\"\n---\n";

/// It is always the same, since an approval of the change covers what that does to contracts and settings.
pub fn digest() -> Digest {
    Digest::of(&[SourceFile { path: RepoPath::default(), text: TEXT.into() }], "")
}

/// It inherits the contracts of the project and of the organisation.
pub fn new(path: RepoPath, contracts: &[TrackedContract]) -> Result<TrackedContract> {
    let mut sources = vec![SourceFile { path, text: TEXT.into() }];
    let nearest = |level| {
        let of_level = contracts.iter().filter(|tracked| tracked.contract.level == level);
        of_level.min_by_key(|tracked| tracked.path().as_ref().components().count())
    };
    if let Some(ancestor) = nearest(Level::Project).or_else(|| nearest(Level::Org)) {
        sources.extend(ancestor.contract.sources.iter().cloned());
    }
    Ok(TrackedContract { contract: Arc::new(contract::restore(&sources)?), digest: digest(), seal: None, stamp: None })
}

/// Every clone gives a branch's change the same path, so that notes reach its author.
pub fn path_by_branch(repo: &Repo, snapshot: &Snapshot) -> Result<RepoPath> {
    let name = match (&repo.revision, snapshot.head.branch_name(), &snapshot.jj) {
        (Some(revision), ..) => repo.own_name(revision)?,
        (None, Some(branch), _) => branch,
        (None, None, Some(jj)) => &jj.change,
        (None, None, None) => "",
    };
    Ok(stand_in_for(name))
}
