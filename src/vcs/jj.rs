//! Asks jj for its store, its working-copy commit, its trunk and its operations.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::git::{Call, unreadable};
use super::store::is_writable;
use super::{Head, ObjectId, Repo, versions};
use crate::base::{Error, Result, process};

/// The first few of [`TRUNKS`] are the remote's.
pub(super) const REMOTE_TRUNKS: usize = 3;
/// In order of preference. A bookmark's bare name would be an error while the bookmark is conflicted.
pub(super) const TRUNKS: [&str; 5] = [
    "trunk()",
    r#"remote_bookmarks(exact:"main", exact:"origin")"#,
    r#"remote_bookmarks(exact:"master", exact:"origin")"#,
    r#"bookmarks(exact:"main")"#,
    r#"bookmarks(exact:"master")"#,
];

/// jj's working-copy commit, change and operation at the time of a snapshot.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct JjPosition {
    pub commit: ObjectId,
    pub change: String,
    pub operation: String,
}

pub(super) fn jj(root: &Path, args: &[&str]) -> Call {
    let mut command = process::command("jj");
    command.current_dir(root).args(args).args(["--color=never", "--no-pager", "--config=ui.log-word-wrap=false"]);
    Call::new(command)
}

/// The git repository behind jj. It is `None` if jj is not installed and git can be used instead.
pub(super) fn store(root: &Path, is_colocated: bool) -> Result<Option<PathBuf>> {
    match jj(root, &["git", "root", "--ignore-working-copy"]).path() {
        Ok(store) => Ok(Some(store)),
        Err(error) => match versions::version_text("jj") {
            Ok(version) => versions::check_jj(&version).and(Err(error)),
            Err(_) if is_colocated => Ok(None),
            Err(_) => Err(error),
        },
    }
}

impl Repo {
    /// Prints `template` on one line for each revision. jj takes no snapshot for this.
    pub(super) fn jj_lines(&self, revset: &str, template: &str) -> Result<String> {
        let (revset, template) = (format!("--revisions={revset}"), format!("{template} ++ \"\\n\""));
        jj(&self.root, &["log", "--no-graph", "--ignore-working-copy", &revset, "-T", &template])
            .cancelled_by(&self.cancel)
            .text()
    }

    pub(super) fn jj_commits(&self, revset: &str) -> Result<Vec<ObjectId>> {
        Ok(self.jj_lines(revset, "commit_id")?.lines().filter_map(ObjectId::parse).collect())
    }

    /// Whether jj may take a snapshot of its own. A sandbox can keep its store or its `.jj` folder read-only.
    pub(super) fn jj_may_snapshot(&self) -> bool {
        self.overlay.is_none() && is_writable(&self.root.join(".jj/working_copy"))
    }

    pub(super) fn jj_head(&self) -> Result<(Head, JjPosition)> {
        self.jj_head_of(None)
    }

    /// As if `revision` were the working copy.
    pub(super) fn jj_head_of(&self, revision: Option<&str>) -> Result<(Head, JjPosition)> {
        let args = ["op", "log", "--no-graph", "--limit=1", "-T", "id"];
        let latest = if self.jj_may_snapshot() {
            self.jj_recording(&args)?
        } else {
            jj(&self.root, &args).arg("--ignore-working-copy")
        };
        // If jj may take a snapshot, it does so in this call.
        let operation = latest.text()?;
        let facts = r#"separate(" ", commit_id, change_id.short(12), conflict, parents.map(|p| p.commit_id()))"#;
        let resolved = revision.map(|revision| self.resolve(revision)).transpose()?;
        let facts = self.jj_lines(resolved.as_ref().map_or("@", ObjectId::as_str), facts)?;
        let unreadable = || unreadable("jj log", &facts);
        let [commit, change, conflict, parent, ref others @ ..] = facts.split(' ').collect::<Vec<_>>()[..] else {
            return Err(unreadable());
        };
        if conflict == "true" {
            return Err(Error::input(format!("{} has conflicts", revision.unwrap_or("the working copy")))
                .hint("resolve them, for example with `jj resolve`"));
        }
        let commit = ObjectId::parse(commit).ok_or_else(unreadable)?;
        let merging = others.first().and_then(|other| ObjectId::parse(other));
        let head = Head {
            commit: ObjectId::parse(parent),
            merging,
            is_detached: false,
            branch: None,
            trunk: self.jj_trunk()?,
        };
        Ok((head, JjPosition { commit, change: change.into(), operation }))
    }

    pub(super) fn jj_trunk(&self) -> Result<Option<(String, ObjectId)>> {
        Ok(self.jj_first_of(&TRUNKS)?.map(|commit| ("trunk".into(), commit)))
    }

    /// Of a conflicted bookmark, only the history that all its sides share counts.
    pub(super) fn jj_first_of(&self, revsets: &[&str]) -> Result<Option<ObjectId>> {
        let candidates: Vec<_> = revsets.iter().map(|name| format!("present({name}) ~ root()")).collect();
        Ok(self.jj_commits(&format!("fork_point(coalesce({}))", candidates.join(", ")))?.pop())
    }

    pub(super) fn jj_range(&self, revset: Option<&str>) -> Result<Vec<ObjectId>> {
        // jj takes a snapshot first, so that edits to a stamped change are noticed.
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

    /// Whether jj turns CRLF into LF when it stores a file.
    pub(super) fn jj_converts_line_endings(&self) -> Result<bool> {
        // Unlike `config get`, this succeeds in a jj that does not have the setting yet.
        let list = ["config", "list", "--ignore-working-copy", "-T", "value", "working-copy.eol-conversion"];
        Ok(jj(&self.root, &list).text()?.contains("input"))
    }

    pub fn operation_diff(&self, from: &JjPosition, to: &JjPosition) -> Result<String> {
        let (from, to) = (format!("--from={}", from.operation), format!("--to={}", to.operation));
        jj(&self.root, &["op", "diff", "--ignore-working-copy", "--summary", &from, &to]).text()
    }
}
