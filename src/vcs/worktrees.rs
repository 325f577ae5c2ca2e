//! Finds the other checkouts of a repository: git's worktrees and jj's workspaces.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::process::geteuid;

use super::git::{Call, unreadable};
use super::jj::jj;
use super::{Repo, Vcs, versions};
use crate::base::{RepoPath, Result};

impl Repo {
    pub fn is_linked_worktree(&self) -> bool {
        self.vcs == Vcs::Git && self.git_dir != self.common_dir
    }

    /// The other worktrees that lie inside this one.
    pub(super) fn nested_worktrees(&self) -> Vec<RepoPath> {
        let inside = other_checkouts(&self.root).into_iter().filter(|other| other.starts_with(&self.root));
        inside.map(|other| RepoPath::relative(&self.root, &other)).collect()
    }

    /// The roots of those that are still on disk. A jj older than 0.40 cannot list its workspaces' roots.
    pub fn other_worktrees(&self) -> Result<Vec<PathBuf>> {
        // Colocated with jj, a repository can have both kinds.
        let mut listed = Vec::new();
        if self.common_dir.join("worktrees").exists() {
            listed = self.git(&["worktree", "list", "--porcelain"]).bytes()?;
        }
        if self.vcs == Vcs::Jj {
            let template = r#""worktree " ++ self.root() ++ "\n""#;
            match jj(&self.root, &["workspace", "list", "--ignore-working-copy", "-T", template]).bytes() {
                Ok(workspaces) => listed.extend(workspaces),
                Err(error) if versions::jj_lists_workspace_roots()? => return Err(error),
                Err(_) => {}
            }
        }
        let roots = listed.split(|byte| *byte == b'\n').filter_map(|line| line.strip_prefix(b"worktree "));
        let roots = roots.filter_map(|root| fs::canonicalize(OsStr::from_bytes(root)).ok());
        Ok(roots.filter(|root| *root != self.root).collect())
    }
}

/// The other worktrees of the repository at `root`, the main one first. Of jj's workspaces only the main one is known.
pub fn other_checkouts(root: &Path) -> Vec<PathBuf> {
    let git = root.join(".git");
    let has_worktrees = git.is_file() || git.join("worktrees").is_dir();
    let listed = has_worktrees.then(|| Call::in_folder(root, &["worktree", "list", "--porcelain"]).text().ok());
    let listed = listed.flatten().unwrap_or_default();
    let of_git = listed.lines().filter_map(|line| line.strip_prefix("worktree ")).map(PathBuf::from);
    // In a second workspace, this is a file that holds the path of the main one's `.jj/repo`.
    let of_jj = fs::read_to_string(root.join(".jj/repo")).ok().map(|store| root.join(".jj").join(store).join("../.."));
    of_jj.into_iter().chain(of_git).filter_map(|path| path.canonicalize().ok()).filter(|path| path != root).collect()
}

/// The repository of which the one at `root` is a submodule.
pub fn superproject_of(root: &Path) -> Result<Option<PathBuf>> {
    if !root.join(".git").exists() || !root.ancestors().skip(1).any(|folder| folder.join(".gitmodules").exists()) {
        return Ok(None);
    }
    let found = Call::in_folder(root, &["rev-parse", "--show-superproject-working-tree"]).path()?;
    Ok(Some(found).filter(|found| found.is_absolute()))
}

/// This worktree's git directory, and the one that all worktrees share.
pub(super) fn directories(root: &Path) -> Result<(PathBuf, PathBuf)> {
    // The usual case needs no process. Git is asked about another user's repository, which it may refuse to trust.
    let usual = root.join(".git");
    let is_ours = usual.symlink_metadata().is_ok_and(|dir| dir.is_dir() && dir.uid() == geteuid().as_raw());
    if is_ours && usual.join("HEAD").is_file() && !usual.join("commondir").exists() {
        return Ok((usual.clone(), usual));
    }
    versions::check_git()?;
    let output = Call::in_folder(root, &["rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir"]);
    let output = output.bytes()?;
    match output.split(|byte| *byte == b'\n').map(OsStr::from_bytes).collect::<Vec<_>>()[..] {
        [own, common, _] => Ok((own.into(), common.into())),
        _ => Err(unreadable("git rev-parse", &output)),
    }
}
