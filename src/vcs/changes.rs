//! What differs between two trees, and what their files hold.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use serde::{Deserialize, Serialize};

use super::git::{fields, one_a_line, unreadable};
use super::{ObjectId, Repo, Vcs};
use crate::base::{Error, RepoPath, Result, locked};

const LINK_MODE: &str = "120000";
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
    /// Whether it is a symbolic link before and after. A link's content is where it leads.
    #[serde(default)]
    pub is_link: [bool; 2],
}

impl Change {
    /// The path before a rename, or else the only one.
    pub fn old_path(&self) -> &RepoPath {
        if let ChangeKind::Renamed { from } = &self.kind { from } else { &self.path }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Renames {
    /// A rename counts as a deletion and an addition, so that the gates judge both paths.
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
        let mut fields = fields(&output);
        let mut changes = Vec::new();
        while let (Some(facts), Some(path)) = (fields.next(), fields.next()) {
            let facts = String::from_utf8_lossy(facts);
            let unreadable = || unreadable("git diff-tree", facts.as_bytes());
            let words: Vec<_> = facts.trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, before, after, status] = words[..] else { return Err(unreadable()) };
            let mut path = RepoPath::from_bytes(path);
            let kind = match status.get(..1) {
                Some("R") => {
                    let to = RepoPath::from_bytes(fields.next().ok_or_else(unreadable)?);
                    ChangeKind::Renamed { from: std::mem::replace(&mut path, to) }
                }
                _ if [old_mode, new_mode].contains(&SUBMODULE_MODE) => ChangeKind::Submodule,
                Some("A") => ChangeKind::Added,
                Some("D") => ChangeKind::Deleted,
                _ if old_mode != new_mode => ChangeKind::Retyped { from: old_mode.into(), to: new_mode.into() },
                _ => ChangeKind::Modified,
            };
            // jj tracks every new file, even a run log. As in git, a new run log does not count as a change.
            let is_log = path.as_str().split('/').any(|part| part == ".agent-spec");
            if !(self.vcs == Vcs::Jj && kind == ChangeKind::Added && is_log) {
                let (before, after) = (ObjectId::parse(before), ObjectId::parse(after));
                changes.push(Change {
                    path,
                    kind,
                    before,
                    after,
                    is_link: [old_mode, new_mode].map(|mode| mode == LINK_MODE),
                });
            }
        }
        Ok(changes)
    }

    /// The content of each `(tree, path)`, or `None` where the tree has no such file. A missing tree is an error.
    pub fn files_at(&self, wanted: &[(&ObjectId, &RepoPath)]) -> Result<Vec<Option<Vec<u8>>>> {
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        // Git answers "missing" for a missing tree and for a missing file alike, so the trees are asked for first.
        let trees: HashSet<_> = wanted.iter().map(|(tree, _)| *tree).collect();
        let mut requests: Vec<_> = trees.iter().map(|tree| Vec::from(tree.as_str())).collect();
        for (tree, path) in wanted {
            requests.push(self.batch_request(tree, path)?);
        }
        let output = self.git(&["cat-file", "--batch"]).input([requests.join(&b'\n'), vec![b'\n']].concat()).bytes()?;
        let mut rest = output.as_slice();
        let mut next = || next_in_batch(&mut rest).ok_or_else(|| unreadable("git cat-file", rest));
        for tree in trees {
            if matches!(next()?, BatchAnswer::Missing) {
                return Err(Error::system(format!("the repository has no commit or snapshot {}", tree.short())));
            }
        }
        wanted.iter().map(|_| next().map(BatchAnswer::content)).collect()
    }

    /// A request is one line, so a file with a line break in its name is asked for by its id.
    fn batch_request(&self, tree: &ObjectId, path: &RepoPath) -> Result<Vec<u8>> {
        let name = [tree.as_str().as_bytes(), b":", path.as_bytes()].concat();
        if !path.as_str().contains(['\n', '\r']) {
            return Ok(name);
        }
        let id = self.git(&["rev-parse", "--quiet", "--verify"]).arg(OsStr::from_bytes(&name)).answer()?;
        // Without such a file, the tree stands in. It is no blob, so the result is `None`.
        Ok(id.as_deref().unwrap_or(tree.as_str()).into())
    }

    pub fn file_at(&self, tree: &ObjectId, path: &RepoPath) -> Result<Option<Vec<u8>>> {
        Ok(self.files_at(&[(tree, path)])?.pop().flatten())
    }

    pub fn text_at(&self, tree: &ObjectId, path: &RepoPath) -> Result<Option<String>> {
        Ok(self.file_at(tree, path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// The content of those blobs that have at most `limit` bytes, for as long as all together have at most `total`.
    pub fn blobs<'a>(
        &self,
        ids: impl IntoIterator<Item = &'a ObjectId>,
        limit: u64,
        mut total: u64,
    ) -> Result<HashMap<ObjectId, Vec<u8>>> {
        let mut seen = HashSet::new();
        let ids: Vec<_> = ids.into_iter().filter(|id| seen.insert(*id)).collect();
        let ask = |flag: &str, ids: &[&ObjectId]| self.git(&["cat-file", flag]).input(one_a_line(ids.iter().copied()));
        let mut wanted = Vec::new();
        for (id, size) in ids.iter().zip(ask("--batch-check=%(objectsize)", &ids).text()?.lines()) {
            let missing = |_| Error::system(format!("the repository has no file with the id {}", id.short()));
            let size: u64 = size.parse().map_err(missing)?;
            if size <= limit.min(total) {
                total -= size;
                wanted.push(*id);
            }
        }
        let output = ask("--batch", &wanted).bytes()?;
        let mut rest = output.as_slice();
        let content = |id: &ObjectId| match next_in_batch(&mut rest) {
            Some(BatchAnswer::File(content)) => Ok((id.clone(), content)),
            _ => Err(unreadable("git cat-file", id.as_str())),
        };
        wanted.into_iter().map(content).collect()
    }

    pub fn files_in(&self, tree: &ObjectId) -> Result<Vec<RepoPath>> {
        let mut files = self.git(&["ls-tree", "-r", "-z", "--name-only", tree.as_str()]).paths()?;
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

pub(super) enum BatchAnswer {
    File(Vec<u8>),
    NotAFile,
    Missing,
}

impl BatchAnswer {
    pub(super) fn content(self) -> Option<Vec<u8>> {
        if let Self::File(content) = self { Some(content) } else { None }
    }
}

/// Takes one answer of `git cat-file --batch` from the start of `output`. It is `None` if the output is cut short.
pub(super) fn next_in_batch(output: &mut &[u8]) -> Option<BatchAnswer> {
    let header = output.split_off(..=output.iter().position(|byte| *byte == b'\n')?)?;
    let header = String::from_utf8_lossy(header);
    match header.trim_end().rsplit_once(' ')? {
        (_, "missing") => Some(BatchAnswer::Missing),
        (_, "submodule") => Some(BatchAnswer::NotAFile),
        (object, size) => {
            let (_line_break, content) = output.split_off(..=size.parse().ok()?)?.split_last()?;
            Some(if object.ends_with(" blob") { BatchAnswer::File(content.into()) } else { BatchAnswer::NotAFile })
        }
    }
}
