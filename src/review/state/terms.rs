//! Contracts and settings as they were earlier: in the ledger's copies, or in a tree.

use std::io;

use crate::base::{RepoPath, Result};
use crate::contract::{self, Contract};
use crate::ledger::{Digest, Ledger, Terms};
use crate::settings::{self, Settings};
use crate::vcs::{ObjectId, Repo};

/// A tree's files, for loading a contract as it was.
pub struct FilesAt<'a>(pub &'a Repo, pub &'a ObjectId);

impl contract::ContractFiles for FilesAt<'_> {
    fn read(&self, path: &RepoPath) -> io::Result<Option<Vec<u8>>> {
        self.0.file_at(self.1, path).map_err(io::Error::other)
    }
}

/// The outer error is a failed read, and the inner one a mistake in the file.
pub fn settings_at(repo: &Repo, tree: &ObjectId) -> Result<Result<Settings>> {
    Ok(Settings::parse(&repo.text_at(tree, &settings::FILE.into())?.unwrap_or_default()))
}

/// The contract that had this digest, if a run or a seal saw it.
pub fn contract_at(ledger: &Ledger, digest: &Digest) -> Result<Option<Contract>> {
    ledger.terms(digest)?.map(|terms| Ok(contract::restore(&terms.sources)?)).transpose()
}

/// What it means that the contract and the settings went from the digest `earlier` to `now`.
pub fn changes_since(ledger: &Ledger, earlier: &Digest, now: &Terms) -> Result<Vec<String>> {
    let Some(then) = ledger.terms(earlier)?.filter(|then| then != now) else { return Ok(Vec::new()) };
    let mut changes = contract::restore(&now.sources)?.changes_since(&contract::restore(&then.sources)?);
    changes.extend(settings::changes(&then.runner_settings, &now.runner_settings));
    Ok(changes)
}
