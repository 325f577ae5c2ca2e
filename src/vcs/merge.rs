//! Merges commits without touching the working copy or any branch.

use super::git::{fields, unreadable};
use super::{ObjectId, Repo};
use crate::base::{Error, RepoPath, Result};

/// Git's exit code for flags that it does not know.
const USAGE: i32 = 129;

impl Repo {
    /// A new commit that no ref names. The inner error has the paths that conflict.
    pub fn merge(&self, own: &ObjectId, other: &ObjectId) -> Result<Result<ObjectId, Vec<RepoPath>>> {
        let flags = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", own.as_str(), other.as_str()];
        let output = self.git(&flags).output(|code| code <= 1 || code == USAGE)?;
        if output.status.code() == Some(USAGE) {
            return Err(Error::system("to test a merge, specdeck needs git 2.38 or later").hint("install a newer git"));
        }
        let mut fields = fields(&output.stdout);
        let tree = fields.next().and_then(|tree| ObjectId::parse(&String::from_utf8_lossy(tree)));
        let tree = tree.ok_or_else(|| unreadable("git merge-tree", &output.stderr))?;
        if !output.status.success() {
            return Ok(Err(fields.map(RepoPath::from_bytes).collect()));
        }
        self.loose_commit(&tree, &[own, other]).map(Ok)
    }

    pub fn loose_commit(&self, tree: &ObjectId, parents: &[&ObjectId]) -> Result<ObjectId> {
        let mut call = self.git(&["commit-tree", "--no-gpg-sign", "-m", "Try the merge", tree.as_str()]);
        for role in ["AUTHOR", "COMMITTER"] {
            call = call.env(&format!("GIT_{role}_NAME"), "specdeck").env(&format!("GIT_{role}_EMAIL"), "");
        }
        parents.iter().fold(call, |call, parent| call.arg("-p").arg(parent.as_str())).id()
    }
}
