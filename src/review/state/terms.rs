//! Contracts and settings as they were earlier: in the ledger's copies, or in a tree.

use std::io;

use crate::base::text;
use crate::base::{RepoPath, Result};
use crate::contract::SourceFile;
use crate::contract::{self, Contract};
use crate::ledger::{Digest, EventKind, Ledger, Terms};
use crate::rules::DecisionLog;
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

/// The digests that the contract's present text had under the earlier settings and ancestors in the history of `tip`.
pub fn earlier_digests(repo: &Repo, contract: &Contract, tip: &ObjectId) -> Result<Vec<Digest>> {
    const MOST_EDITS: usize = 100;
    let (settings, Some((own, ancestors))) = (settings::FILE.into(), contract.sources.split_first()) else {
        return Ok(Vec::new());
    };
    let paths: Vec<_> = [&settings].into_iter().chain(ancestors.iter().map(|source| &source.path)).collect();
    let commits = repo.before_edits_of(&paths, tip, MOST_EDITS)?;
    let wanted: Vec<_> = commits.iter().flat_map(|(commit, _)| paths.iter().map(move |path| (commit, *path))).collect();
    let text =
        |bytes: &Option<Vec<u8>>| text::normalised(&String::from_utf8_lossy(bytes.as_deref().unwrap_or_default()));
    let digest = |files: &[Option<Vec<u8>>]| {
        let then = ancestors
            .iter()
            .zip(&files[1..])
            .map(|(now, bytes)| SourceFile { path: now.path.clone(), text: text(bytes) });
        let sources: Vec<_> = [own.clone()].into_iter().chain(then).collect();
        Some(Digest::of(&sources, &Settings::parse(&text(&files[0])).ok()?.fingerprint()))
    };
    Ok(repo.files_at(&wanted)?.chunks(paths.len()).filter_map(digest).collect())
}

/// Every text of the contract and its ancestors that a person has sealed. The ledger keeps each.
pub fn sealed_texts(ledger: &Ledger, decisions: &DecisionLog, contract: &RepoPath) -> Result<Vec<SourceFile>> {
    let mut texts = Vec::new();
    for event in decisions.events(contract) {
        if let EventKind::Seal { digest, .. } = &event.kind {
            texts.extend(ledger.terms(digest)?.into_iter().flat_map(|terms| terms.sources));
        }
    }
    Ok(texts)
}
