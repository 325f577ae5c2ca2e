//! Takes a tree apart into its files, and makes a tree of chosen ones.

use super::git::{fields, unreadable};
use super::index::ScratchIndex;
use super::{ObjectId, Repo};
use crate::base::{RepoPath, Result};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TreeEntry {
    pub path: RepoPath,
    /// Its mode, type and id, as git lists them.
    facts: String,
}

impl TreeEntry {
    pub fn is_link(&self) -> bool {
        self.facts.starts_with("120000 ")
    }

    pub fn is_executable(&self) -> bool {
        self.facts.starts_with("100755 ")
    }

    pub fn is_submodule(&self) -> bool {
        self.facts.starts_with("160000 ")
    }
}

impl Repo {
    pub fn entries_in(&self, tree: &ObjectId) -> Result<Vec<TreeEntry>> {
        let listed = self.git(&["ls-tree", "-r", "-z", tree.as_str()]).bytes()?;
        let entry = |line: &[u8]| {
            let tab = line.iter().position(|byte| *byte == b'\t').ok_or_else(|| unreadable("git ls-tree", line))?;
            let facts = String::from_utf8_lossy(&line[..tab]).into_owned();
            Ok(TreeEntry { path: RepoPath::from_bytes(&line[tab + 1..]), facts })
        };
        fields(&listed).map(entry).collect()
    }

    /// Where a file and a folder have the same name, the later entry wins.
    pub fn tree_with(&self, entries: &[&TreeEntry]) -> Result<ObjectId> {
        let index = ScratchIndex::empty()?;
        let lines = entries.iter().flat_map(|it| [it.facts.as_bytes(), b"\t", it.path.as_bytes(), b"\0"].concat());
        self.git(&["update-index", "-z", "--index-info"]).index(&index.path()).input(Vec::from_iter(lines)).bytes()?;
        self.git(&["write-tree"]).index(&index.path()).id()
    }
}
