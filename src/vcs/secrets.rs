//! Keeps untracked files of a secret kind out of git's objects, also where jj would record them by itself.

use std::collections::HashSet;
use std::fs;

use super::git::{Call, fields};
use super::index::ScratchIndex;
use super::jj::jj;
use super::{ChangeKind, LeftOut, ObjectId, Renames, Repo, Vcs};
use crate::base::secrets::is_secret_file;
use crate::base::{Error, RepoPath, Result, locked, text};

impl Repo {
    pub(super) fn left_out_secret(&self, path: RepoPath) -> LeftOut {
        let file = self.root.join(&path);
        // Reading a pipe, as password managers put in place of `.env`, would block.
        let content = if file.is_file() { fs::read(&file).ok() } else { None };
        let mut hasher = blake3::Hasher::new();
        hasher.update(file.as_os_str().as_encoded_bytes()).update(&content.unwrap_or_default());
        let why = "it is untracked, and such a file may hold secrets".into();
        LeftOut { path, why, fingerprint: Some(hasher.finalize().to_hex()[..16].into()) }
    }

    /// The secret files that the latest snapshot left out.
    pub fn untracked_secrets(&self) -> Vec<RepoPath> {
        locked(&self.secrets).clone()
    }

    /// One text for what those files hold now.
    pub fn fingerprint_of_secrets(&self) -> String {
        self.untracked_secrets().into_iter().filter_map(|path| self.left_out_secret(path).fingerprint).collect()
    }

    /// Those of a jj commit's `files` that are of a secret kind, and that none of its parents has. In a working copy,
    /// nobody chose to track these.
    pub(super) fn new_secrets(&self, commit: &ObjectId, files: &[RepoPath]) -> Result<Vec<RepoPath>> {
        let mut secrets: Vec<_> = files.iter().filter(|path| is_secret_file(path)).cloned().collect();
        if secrets.is_empty() {
            return Ok(secrets);
        }
        let parents = self.git(&["rev-parse", &format!("{}^@", commit.as_str())]).text()?;
        for parent in parents.lines().filter_map(ObjectId::parse) {
            let known = self.files_in(&parent)?;
            secrets.retain(|path| known.binary_search(path).is_err());
        }
        Ok(secrets)
    }

    /// `--at` takes a commit as it is, so it cannot leave such files out.
    pub(super) fn refuse_working_copy_with_secrets(&self, commit: &ObjectId, files: &[RepoPath]) -> Result<()> {
        let secrets = self.new_secrets(commit, files)?;
        if secrets.is_empty() || self.jj_commits(&format!("{} & working_copies()", commit.as_str()))?.is_empty() {
            return Ok(());
        }
        let cause =
            format!("{} is a working copy, in which jj has recorded {}", commit.short(), text::listed(&secrets));
        Err(Error::refused(cause).hint("judge it in its workspace, without --at"))
    }

    /// A jj command that may take a snapshot, and tracks no new file of a secret kind.
    pub(super) fn jj_recording(&self, args: &[&str]) -> Result<Call> {
        let no_index = ScratchIndex::empty()?;
        let files = self.git(&["ls-files", "-z", "--others", "--exclude-standard", "--exclude=/.jj/"]);
        let mut secrets = files.index(&no_index.path()).paths()?;
        secrets.retain(|path| is_secret_file(path));
        let call = jj(&self.root, args);
        if secrets.is_empty() {
            return Ok(call);
        }
        let usual = jj(&self.root, &["config", "get", "--ignore-working-copy", "snapshot.auto-track"]).text()?;
        let secrets: Vec<_> = secrets.iter().map(fileset).collect();
        let tracked = toml::Value::from(format!("({usual}) ~ ({})", secrets.join(" | ")));
        Ok(call.arg(format!("--config=snapshot.auto-track={tracked}")))
    }

    /// Takes the secret files that the latest snapshot left out from jj's working-copy commit. They stay on disk.
    pub(super) fn jj_untrack_secrets(&self) -> Result<()> {
        let secrets = self.untracked_secrets();
        if secrets.is_empty() {
            return Ok(());
        }
        let untrack = self.jj_recording(&["file", "untrack", "--quiet"])?;
        secrets.iter().map(fileset).fold(untrack, Call::arg).bytes().map(drop)
    }

    /// The kept snapshots that hold a secret file which is not tracked, and was never committed with that content.
    pub fn kept_with_secrets(&self) -> Result<HashSet<ObjectId>> {
        let head = match self.vcs {
            Vcs::Git => self.git_head()?.commit,
            Vcs::Jj => self.jj_head()?.0.commit,
            Vcs::None => None,
        };
        let committed = head.clone().map_or_else(|| self.empty_tree(), Ok)?;
        let staged = if self.vcs == Vcs::Git { self.git(&["ls-files", "-z"]).paths()? } else { Vec::new() };
        let mut suspects = Vec::new();
        for tree in self.kept_trees()? {
            for change in self.changes(&committed, &tree, Renames::AsBothPaths)? {
                if change.kind == ChangeKind::Added && is_secret_file(&change.path) && !staged.contains(&change.path) {
                    suspects.push((tree.clone(), change));
                }
            }
        }
        if suspects.is_empty() {
            return Ok(HashSet::new());
        }
        let paths: HashSet<_> = suspects.iter().map(|(_, change)| &change.path).collect();
        let log = ["log", "--branches", "--remotes", "--tags", "--full-history", "--root", "--raw", "--no-abbrev"];
        let log = self.git(&[&log[..], &["--format=", "-z"]].concat());
        let log = head.iter().map(ObjectId::as_str).fold(log, Call::arg).arg("--");
        let log = paths.iter().fold(log, |call, path| call.arg(path.as_ref())).bytes()?;
        let words = fields(&log).flat_map(|facts| facts.split(|byte| *byte == b' '));
        let in_history: HashSet<_> = words.filter_map(|word| ObjectId::parse(str::from_utf8(word).ok()?)).collect();
        suspects.retain(|(_, change)| change.after.as_ref().is_none_or(|blob| !in_history.contains(blob)));
        Ok(suspects.into_iter().map(|(tree, _)| tree).collect())
    }

    /// The command that deletes released snapshots from the disk at once.
    pub fn prune_command(&self) -> String {
        if self.root.join(".git").exists() {
            return "git gc --prune=now".into();
        }
        let store = self.git_dir.to_string_lossy();
        format!("git --git-dir {} gc --prune=now", shlex::try_quote(&store).unwrap_or_default())
    }
}

/// The one file, in jj's language for sets of files.
fn fileset(path: &RepoPath) -> String {
    format!("root-file:\"{}\"", path.as_str().replace('\\', "\\\\").replace('"', "\\\""))
}
