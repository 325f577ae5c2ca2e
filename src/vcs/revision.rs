//! `--at REV`: a commit stands in for the working copy, which is neither read nor changed.

use super::git::Call;
use super::{Commit, Head, ObjectId, Repo, Snapshot, StampTarget, Vcs, Worktree, temp_folder};
use crate::base::{Context, Error, Result};

impl Repo {
    /// From now on, a snapshot is that of `revision`. It is resolved each time, and so follows a branch that moves.
    pub fn at(self, revision: Option<&str>) -> Result<Self> {
        let Some(revision) = revision else { return Ok(self) };
        if self.vcs == Vcs::None {
            return Err(Error::input("--at needs git or jj, and this folder has neither").hint("leave the flag out"));
        }
        Ok(Self { worktree: Worktree::of_revision(revision), revision: Some(revision.into()), ..self })
    }

    pub(super) fn snapshot_of_revision(&self, revision: &str) -> Result<Snapshot> {
        let (commit, head, jj) = if self.vcs == Vcs::Jj {
            let (head, position) = self.jj_head_of(Some(revision))?;
            (position.commit.clone(), head, Some(position))
        } else {
            let commit = self.resolve(revision)?;
            let head = Head { commit: Some(commit.clone()), trunk: self.git_trunk_for(&commit)?, ..Head::default() };
            (commit, head, None)
        };
        let tree = self.tree_of(&commit)?;
        let files = self.files_in(&tree)?;
        if self.vcs == Vcs::Jj {
            self.refuse_working_copy_with_secrets(&commit, &files)?;
        }
        Ok(Snapshot { files, tree, left_out: Vec::new(), worktrees: Vec::new(), head, jj })
    }

    /// The branch that is checked out is no trunk for its own work, but it is one for another branch.
    fn git_trunk_for(&self, commit: &ObjectId) -> Result<Option<(String, ObjectId)>> {
        let Head { commit: own, trunk, .. } = self.git_head()?;
        let (None, Some(own)) = (&trunk, own) else { return Ok(trunk) };
        let branch = self.git(&["symbolic-ref", "--quiet", "--short", "HEAD"]).answer()?;
        let branch = branch.filter(|branch| ["main", "master"].contains(&branch.as_str()));
        Ok(if self.is_ancestor(commit, &own)? { None } else { branch.map(|branch| (branch, own)) })
    }

    /// The local branch that takes the stamp of `commit`, and whether it exists yet. That of `origin/work` is `work`.
    pub(super) fn branch_to_stamp(&self, revision: &str, commit: &ObjectId) -> Result<(String, bool)> {
        let full =
            self.git(&["rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", revision]);
        let full = full.answer()?.unwrap_or_default();
        let of_remote = || Some(full.strip_prefix("refs/remotes/")?.split_once('/')?.1);
        let Some(branch) = full.strip_prefix("refs/heads/").or_else(of_remote) else {
            return Err(Error::refused(format!(
                "cannot stamp: {revision} is no branch, so nothing would hold the stamp"
            ))
            .hint(format!("run `git branch NAME {}`, and stamp with --at NAME", commit.short())));
        };
        match self.git(&["rev-parse", "--quiet", "--verify", &format!("refs/heads/{branch}")]).answer()? {
            Some(at) if at != commit.as_str() => Err(Error::refused(format!(
                "cannot stamp: your branch {branch} is not where {revision} is"
            ))
            .hint(format!(
                "bring it there with `git branch --force {branch} {revision}`, or stamp with --at {branch}"
            ))),
            found => Ok((branch.into(), found.is_some())),
        }
    }

    /// The new commit has the old one's tree, so even a worktree that has the branch checked out stays as it is.
    pub(super) fn stamp_branch(
        &self,
        revision: &str,
        old: &ObjectId,
        target: &StampTarget,
        message: &str,
    ) -> Result<Commit> {
        let (branch, exists) = self.branch_to_stamp(revision, old)?;
        let mut call = Call::in_folder(&self.root, &["commit-tree", self.tree_of(old)?.as_str()]);
        let mut parents = old.as_str().to_owned();
        if matches!(target, StampTarget::Reword { .. }) {
            let format = "--format=%an%n%ae%n%ad%n%P";
            let facts = self.git(&["log", "--max-count=1", "--date=raw", format, old.as_str(), "--"]).text()?;
            let mut facts = facts.lines();
            for (name, value) in ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"].into_iter().zip(&mut facts)
            {
                call = call.env(name, value);
            }
            parents = facts.collect();
        }
        call = parents.split_whitespace().fold(call, |call, parent| call.arg("-p").arg(parent));
        // Unlike `git commit`, this command does not read the setting itself.
        if self.git(&["config", "--type=bool", "commit.gpgSign"]).answer()?.as_deref() == Some("true") {
            call = call.arg("-S");
        }
        let folder = temp_folder()?;
        let file = folder.path().join("message");
        std::fs::write(&file, message).cannot("write the commit message")?;
        let new = call.arg("-F").arg(file).id()?;
        let (name, expected) = (format!("refs/heads/{branch}"), if exists { old.as_str() } else { "" });
        self.git(&["update-ref", "-m", "specdeck: stamp", &name, new.as_str(), expected]).bytes()?;
        self.commit(&new)
    }

    /// Makes an empty child of `parent`, and leaves the working copy where it is.
    pub(super) fn stamp_child(&self, parent: &ObjectId, message: &str) -> Result<Commit> {
        let children = || self.jj_commits(&format!("{}+", parent.as_str()));
        let before = children()?;
        self.jj_recording(&["new", "--quiet", "--no-edit", parent.as_str(), &format!("--message={message}")])?
            .bytes()?;
        let made = children()?.into_iter().find(|child| !before.contains(child));
        self.commit(&made.ok_or_else(|| Error::system("jj made no commit"))?)
    }

    /// Where a stamp that [`Self::stamp_branch`] made has gone, and how to undo it.
    pub fn describe_stamped_branch(&self, old: &ObjectId, new: &ObjectId) -> Result<String> {
        let holders = ["for-each-ref", "--count=1", "--format=%(refname:lstrip=2)", "--points-at", new.as_str()];
        let branch = self.git(&holders).arg("refs/heads").text()?;
        Ok(format!("on your branch {branch}; to undo it: git update-ref refs/heads/{branch} {}", old.short()))
    }
}
