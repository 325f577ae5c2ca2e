//! What differs between two trees, and what their files hold.

use serde::{Deserialize, Serialize};

use super::git::fields;
use super::{ObjectId, Repo, Vcs};
use crate::base::{RepoPath, Result, locked};

const SUBMODULE_MODE: &str = "160000";

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Deleted,
    Modified,
    /// The file's type or its permission to run changed, and perhaps its content too.
    Retyped {
        from: String,
        to: String,
    },
    Renamed {
        from: RepoPath,
    },
    Submodule,
}

impl ChangeKind {
    pub fn letter(&self) -> char {
        match self {
            Self::Added => 'A',
            Self::Deleted => 'D',
            Self::Modified | Self::Submodule => 'M',
            Self::Retyped { .. } => 'T',
            Self::Renamed { .. } => 'R',
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Change {
    pub path: RepoPath,
    pub kind: ChangeKind,
    pub before: Option<ObjectId>,
    pub after: Option<ObjectId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Renames {
    /// A deletion and an addition, as the gates must see it.
    AsBothPaths,
    Detected,
}

impl Repo {
    /// The changes from one tree or commit to another, by path.
    pub fn changes(&self, from: &ObjectId, to: &ObjectId, renames: Renames) -> Result<Vec<Change>> {
        if from == to {
            return Ok(Vec::new());
        }
        let renames = if renames == Renames::Detected { "--find-renames" } else { "--no-renames" };
        let flags = ["diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none", renames, from.as_str(), to.as_str()];
        let output = self.git(&flags).bytes()?;
        let mut fields = fields(&output).map(String::from_utf8_lossy);
        let mut changes = Vec::new();
        while let (Some(facts), Some(path)) = (fields.next(), fields.next()) {
            let facts: Vec<_> = facts.trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, before, after, status] = facts[..] else { continue };
            let mut path = RepoPath::new(path);
            let kind = match status.get(..1) {
                Some("R") => {
                    let to = RepoPath::new(fields.next().unwrap_or_default());
                    ChangeKind::Renamed { from: std::mem::replace(&mut path, to) }
                }
                _ if [old_mode, new_mode].contains(&SUBMODULE_MODE) => ChangeKind::Submodule,
                Some("A") => ChangeKind::Added,
                Some("D") => ChangeKind::Deleted,
                _ if old_mode != new_mode => ChangeKind::Retyped { from: old_mode.into(), to: new_mode.into() },
                _ => ChangeKind::Modified,
            };
            // jj tracks new files by itself, run logs included; they are no more a change than in git.
            let is_log = path.as_str().split('/').any(|part| part == ".agent-spec");
            if !(self.vcs == Vcs::Jj && kind == ChangeKind::Added && is_log) {
                changes.push(Change { path, kind, before: ObjectId::parse(before), after: ObjectId::parse(after) });
            }
        }
        Ok(changes)
    }

    /// The content of each `(tree, path)`, or `None` where there is no such file.
    pub fn files_at(&self, wanted: &[(&ObjectId, &RepoPath)]) -> Result<Vec<Option<Vec<u8>>>> {
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let name = |(tree, path): &(&ObjectId, &RepoPath)| {
            // The request is one line; a name that cannot be asked for is reported as missing.
            format!("{}:{}\n", tree.as_str(), path.as_str().replace('\n', "\u{fffd}"))
        };
        let output = self.git(&["cat-file", "--batch"]).input(wanted.iter().map(name).collect::<String>()).bytes()?;
        let mut rest = output.as_slice();
        let mut next = || {
            let (header, tail) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
            rest = tail;
            let header = String::from_utf8_lossy(header);
            let (kind, size) = header.trim_end().rsplit_once(' ')?;
            let (content, tail) = rest.split_at_checked(size.parse().ok()?)?;
            rest = tail.get(1..)?;
            kind.ends_with(" blob").then(|| content.to_vec())
        };
        Ok(wanted.iter().map(|_| next()).collect())
    }

    pub fn file_at(&self, tree: &ObjectId, path: &RepoPath) -> Result<Option<Vec<u8>>> {
        Ok(self.files_at(&[(tree, path)])?.pop().flatten())
    }

    pub fn text_at(&self, tree: &ObjectId, path: &RepoPath) -> Result<Option<String>> {
        Ok(self.file_at(tree, path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// A blob's content, or `None` if it is larger than `limit` bytes.
    pub fn blob(&self, id: &ObjectId, limit: u64) -> Result<Option<Vec<u8>>> {
        let size = self.git(&["cat-file", "-s", id.as_str()]).text()?;
        if size.parse::<u64>().is_ok_and(|size| size > limit) {
            return Ok(None);
        }
        self.git(&["cat-file", "blob", id.as_str()]).bytes().map(Some)
    }

    pub fn files_in(&self, tree: &ObjectId) -> Result<Vec<RepoPath>> {
        let output = self.git(&["ls-tree", "-r", "-z", "--name-only", tree.as_str()]).bytes()?;
        let mut files: Vec<_> = fields(&output).map(|path| RepoPath::new(String::from_utf8_lossy(path))).collect();
        files.sort();
        Ok(files)
    }

    pub fn tree_of(&self, commit: &ObjectId) -> Result<ObjectId> {
        if let Some(tree) = locked(&self.trees).get(commit) {
            return Ok(tree.clone());
        }
        let tree = self.git(&["rev-parse", &format!("{}^{{tree}}", commit.as_str())]).id()?;
        locked(&self.trees).insert(commit.clone(), tree.clone());
        Ok(tree)
    }

    pub fn empty_tree(&self) -> Result<ObjectId> {
        self.git(&["mktree"]).id()
    }
}
