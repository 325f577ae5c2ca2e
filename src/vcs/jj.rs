//! What only jj can tell: its store, its working-copy commit, its trunk and its operations.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::git::Call;
use super::{Access, Head, ObjectId, Repo};
use crate::base::{Error, Result, process};

const TRUNKS: [&str; 5] = ["trunk()", "main@origin", "master@origin", "main", "master"];

/// Where jj stood when a snapshot was taken.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct JjPosition {
    pub commit: ObjectId,
    pub change: String,
    pub operation: String,
}

pub(super) fn jj(root: &Path, args: &[&str]) -> Call {
    let mut command = process::command("jj");
    command.current_dir(root).args(args).args(["--color=never", "--no-pager"]);
    Call::new(command)
}

/// The git repository behind jj. `None` if jj is not installed and git can serve alone.
pub(super) fn store(root: &Path, is_colocated: bool) -> Result<Option<PathBuf>> {
    match jj(root, &["git", "root", "--ignore-working-copy"]).text() {
        Ok(store) => Ok(Some(store.into())),
        Err(_) if is_colocated && jj(root, &["--version"]).text().is_err() => Ok(None),
        Err(error) => Err(error),
    }
}

impl Repo {
    /// One line for each revision, read without a snapshot of the working copy.
    pub(super) fn jj_lines(&self, revset: &str, template: &str) -> Result<String> {
        let (revset, template) = (format!("--revisions={revset}"), format!("{template} ++ \"\\n\""));
        jj(&self.root, &["log", "--no-graph", "--ignore-working-copy", &revset, "-T", &template]).text()
    }

    pub(super) fn jj_commits(&self, revset: &str) -> Result<Vec<ObjectId>> {
        Ok(self.jj_lines(revset, "commit_id")?.lines().filter_map(ObjectId::parse).collect())
    }

    pub(super) fn jj_head(&self) -> Result<(Head, JjPosition)> {
        let mut latest = jj(&self.root, &["op", "log", "--no-graph", "--limit=1", "-T", "id"]);
        if self.access == Access::Look {
            latest = latest.arg("--ignore-working-copy");
        }
        // When recording, this is the call in which jj takes its snapshot.
        let operation = latest.text()?;
        let facts = r#"separate(" ", commit_id, change_id.short(12), conflict, parents.map(|p| p.commit_id()))"#;
        let facts = self.jj_lines("@", facts)?;
        let unreadable = || Error::system(format!("jj described the working copy as {facts:?}"));
        let [commit, change, conflict, parent, ref others @ ..] = facts.split(' ').collect::<Vec<_>>()[..] else {
            return Err(unreadable());
        };
        if conflict == "true" {
            return Err(Error::input("the working copy has conflicts").hint("resolve them, for one with `jj resolve`"));
        }
        let commit = ObjectId::parse(commit).ok_or_else(unreadable)?;
        let merging = others.first().and_then(|other| ObjectId::parse(other));
        let head = Head { commit: ObjectId::parse(parent), merging, is_detached: false, trunk: self.jj_trunk()? };
        Ok((head, JjPosition { commit, change: change.into(), operation }))
    }

    fn jj_trunk(&self) -> Result<Option<(String, ObjectId)>> {
        let candidates = TRUNKS.map(|name| format!("present({name}) ~ root()")).join(", ");
        Ok(self.jj_commits(&format!("coalesce({candidates})"))?.pop().map(|commit| ("trunk".into(), commit)))
    }

    pub(super) fn jj_range(&self, revset: Option<&str>) -> Result<Vec<ObjectId>> {
        // Edits under a stamp must show, so jj has to look at the working copy first.
        let (head, _) = self.jj_head()?;
        if let Some(revset) = revset {
            return self.jj_commits(revset);
        }
        let described = r#"~ (@ & description(exact:""))"#;
        let since_trunk = match head.trunk {
            Some((_, trunk)) => self.jj_commits(&format!("({}..@) {described}", trunk.as_str()))?,
            None => Vec::new(),
        };
        if since_trunk.is_empty() { self.jj_commits("heads(::@ ~ empty())::@") } else { Ok(since_trunk) }
    }

    pub(super) fn jj_user(&self) -> Option<String> {
        let get = |key| jj(&self.root, &["config", "get", "--ignore-working-copy", key]).text().ok();
        Some(format!("{} <{}>", get("user.name").filter(|name| !name.is_empty())?, get("user.email")?))
    }

    pub fn operation_diff(&self, from: &JjPosition, to: &JjPosition) -> Result<String> {
        let (from, to) = (format!("--from={}", from.operation), format!("--to={}", to.operation));
        jj(&self.root, &["op", "diff", "--ignore-working-copy", "--summary", &from, &to]).text()
    }
}
