//! Writes a tree out as files, with a `.git` of its own, for a scratch copy.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use super::changes::next_in_batch;
use super::git::{fields, one_a_line};
use super::index::ScratchIndex;
use super::{ObjectId, Repo, Vcs};
use crate::base::{Context, Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Program,
    Link,
    Submodule,
}

pub struct IndexEntry {
    pub kind: EntryKind,
    pub id: ObjectId,
    pub path: PathBuf,
}

impl IndexEntry {
    fn parse(line: &[u8]) -> Option<Self> {
        let (facts, path) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
        let mut facts = str::from_utf8(facts).ok()?.split(' ');
        let kind = match facts.next()? {
            "100755" => EntryKind::Program,
            "120000" => EntryKind::Link,
            "160000" => EntryKind::Submodule,
            _ => EntryKind::File,
        };
        Some(Self { kind, id: ObjectId::parse(facts.next()?)?, path: OsStr::from_bytes(&path[1..]).into() })
    }
}

/// A tree or a commit that is about to be written out.
pub struct TreeExport {
    tree: ObjectId,
    index: ScratchIndex,
    pub entries: Vec<IndexEntry>,
}

impl Repo {
    pub fn export(&self, tree: &ObjectId) -> Result<TreeExport> {
        // Git refuses to put a path such as `../x` or `.git/x` in an index, so the paths are taken from there.
        let index = self.index_of(tree)?;
        let listed = self.git(&["ls-files", "-z", "--stage"]).index(&index.path()).bytes()?;
        Ok(TreeExport { tree: tree.clone(), index, entries: fields(&listed).filter_map(IndexEntry::parse).collect() })
    }

    pub fn contents(&self, entries: &[&IndexEntry]) -> Result<Vec<Vec<u8>>> {
        if entries.is_empty() {
            return Ok(Vec::new());
        }
        let ids = one_a_line(entries.iter().map(|entry| &entry.id));
        let output = self.git(&["cat-file", "--batch"]).input(ids).bytes()?;
        let mut rest = output.as_slice();
        let mut next = || next_in_batch(&mut rest)?.content();
        let lacking = |entry: &IndexEntry| Error::system(format!("git lacks the content of {}", entry.path.display()));
        entries.iter().map(|entry| next().ok_or_else(|| lacking(entry))).collect()
    }

    /// Writes these files of the tree beneath `dir`, through the user's filters, such as Git LFS.
    pub fn write_files(&self, export: &TreeExport, dir: &Path, files: &[&Path]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let paths: Vec<u8> =
            files.iter().flat_map(|path| path.as_os_str().as_bytes().iter().copied().chain([0])).collect();
        let mut prefix = OsString::from("--prefix=");
        prefix.push(dir.join(""));
        // jj stores bytes as they are, whatever `.gitattributes` says.
        let attributes = if self.vcs == Vcs::Jj { self.empty_tree()? } else { export.tree.clone() };
        let call = self.git(&["checkout-index", "--force", "-z", "--stdin"]).arg(prefix).index(&export.index.path());
        call.env("GIT_ATTR_SOURCE", attributes.as_str()).input(paths).bytes().map(drop)
    }

    /// The files of a `.git` that reads this repository's objects and has its own refs and index. It has no remote and
    /// no hooks. A submodule's objects are all in its store, while a snapshot's may be in a temporary one.
    pub fn git_folder_for(&self, export: &TreeExport, is_submodule: bool) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let tree = export.tree.as_str();
        let is_commit = self.git(&["cat-file", "-t", tree]).text()? == "commit";
        let commit = if is_commit {
            Some(tree.to_owned())
        } else {
            self.git(&["rev-parse", "--quiet", "--verify", "HEAD"]).answer()?
        };
        let format = "--format=%(HEAD)%(objectname) %(refname)";
        let refs = self.git(&["for-each-ref", format, "refs/heads", "refs/remotes", "refs/tags"]).text()?;
        let branch = refs.lines().find_map(|line| line.strip_prefix('*')?.split_once(' ')).filter(|_| !is_commit);
        let mut files: Vec<(&str, Vec<u8>)> = Vec::new();
        match (branch, commit) {
            // Build scripts watch these two files to learn of a new commit.
            (Some((id, name)), _) => {
                files.extend([("HEAD", format!("ref: {name}\n").into()), (name, format!("{id}\n").into())]);
            }
            (None, Some(id)) => files.push(("HEAD", format!("{id}\n").into())),
            (None, None) => files.push(("HEAD", "ref: refs/heads/main\n".into())),
        }
        let packed: String = refs.lines().filter_map(|line| Some(format!("{}\n", line.get(1..)?))).collect();
        let config = match tree.len() {
            40 => "[core]\nrepositoryformatversion = 0\n",
            _ => "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n",
        };
        let objects = if is_submodule {
            self.common_dir.join("objects").into_os_string().into_vec()
        } else {
            self.git(&["rev-parse", "--path-format=absolute", "--git-path", "objects"]).bytes()?
        };
        files.extend([("packed-refs", packed.into()), ("config", config.into()), ("objects/info/alternates", objects)]);
        files.push(("index", fs::read(export.index.path()).cannot("read a temporary index")?));
        for name in ["shallow", "info/exclude"].into_iter().filter(|name| self.common_dir.join(name).is_file()) {
            files.push((name, fs::read(self.common_dir.join(name)).cannot(format_args!("read git's {name}"))?));
        }
        Ok(files.into_iter().map(|(name, bytes)| (name.into(), bytes)).collect())
    }
}
