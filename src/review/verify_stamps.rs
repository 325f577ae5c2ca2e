//! Checks stamps against their commits, with no ledger.

use super::findings::FilesAt;
use crate::base::{Error, RepoPath, Result};
use crate::contract;
use crate::ledger::Digest;
use crate::settings::{self, Settings};
use crate::vcs::trailers::{self, Stamp};
use crate::vcs::{Commit, ObjectId, Repo, Vcs};

pub struct Verified {
    pub commit: ObjectId,
    pub name: String,
    /// Why the stamp does not hold, if it does not.
    pub fault: Option<String>,
}

/// Every stamp in the range, and the number of commits that were read.
pub fn verify(repo: &Repo, range: Option<&str>) -> Result<(Vec<Verified>, usize)> {
    if repo.vcs == Vcs::None {
        return Err(Error::input("there is no repository here, and so no stamp").hint("run it in a git or jj checkout"));
    }
    let commits = repo.commits_in(range)?;
    let mut verified = Vec::new();
    for commit in &commits {
        if trailers::has_mangled_stamp(&commit.message) {
            let fault = "unverifiable: its Spec-Tree is part of no whole stamp, as after a squash; stamp it again";
            verified.push(Verified {
                commit: commit.id.clone(),
                name: commit.subject().into(),
                fault: Some(fault.into()),
            });
        }
        for stamp in trailers::stamps_in(&commit.message) {
            verified.push(Verified { commit: commit.id.clone(), fault: fault(repo, commit, &stamp), name: stamp.name });
        }
    }
    Ok((verified, commits.len()))
}

fn fault(repo: &Repo, commit: &Commit, stamp: &Stamp) -> Option<String> {
    let (Some(tree), Some(path), Some(digest)) = (&stamp.tree, &stamp.path, &stamp.digest) else {
        return Some("unverifiable: it lacks Spec-Tree, Spec-Path or Spec-Digest, as an old-style stamp does".into());
    };
    if tree != commit.tree.as_str() {
        return Some(format!("the commit's tree is {}, and not the tree that was approved", commit.tree.short()));
    }
    match digest_at(repo, &commit.tree, path) {
        Err(error) => Some(format!("its contract cannot be read in this commit: {error}")),
        Ok(found) if found.as_str() != digest => Some(format!("the digest of {path} is not the one that was approved")),
        Ok(_) if !stamp.passing => Some("it does not say passing".into()),
        Ok(_) if stamp.approved_by.is_none() => Some("nobody approved it: it lacks Spec-Approved-By".into()),
        Ok(_) => None,
    }
}

fn digest_at(repo: &Repo, tree: &ObjectId, path: &RepoPath) -> Result<Digest> {
    let settings = Settings::parse(&repo.text_at(tree, &settings::FILE.into())?.unwrap_or_default())?;
    Ok(Digest::of(&contract::load(path, &FilesAt(repo, tree))?.sources, &settings.fingerprint()))
}
