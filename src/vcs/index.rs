//! Private copies of git's index, and what the user has staged in the real one.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::{ObjectId, Repo, temp_folder};
use crate::base::{Context, Error, Result, TempFolder, locked};

/// An index in a temporary folder. Its file is missing while it is empty.
pub(super) struct ScratchIndex(TempFolder);

impl ScratchIndex {
    pub fn path(&self) -> PathBuf {
        self.0.path().join("index")
    }

    pub fn empty() -> Result<Self> {
        temp_folder().map(Self)
    }

    /// A repository in which nothing was ever staged has no index, and gives an empty copy.
    pub fn copy_of(real: &Path) -> Result<Self> {
        let index = Self::empty()?;
        match File::open(real) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            original => original.and_then(|original| copy_index(original, &index.path())),
        }
        .cannot(format_args!("copy {}", real.display()))?;
        Ok(index)
    }

    /// Replaces `real` by this copy, through a lock file as git does.
    pub fn restore_to(&self, real: &Path) -> Result<()> {
        let lock = real.with_extension("lock");
        match File::open(self.path()) {
            Err(error) if error.kind() == ErrorKind::NotFound => fs::remove_file(real),
            saved => saved.and_then(|saved| copy_index(saved, &lock)).and_then(|()| fs::rename(&lock, real)),
        }
        .cannot(format_args!("restore {}", real.display()))
    }
}

fn copy_index(mut original: File, to: &Path) -> io::Result<()> {
    let mut copy = File::create_new(to)?;
    // Git rereads the files that are as new as the index. A newer copy would hide their changes.
    let copied = io::copy(&mut original, &mut copy).and_then(|_| copy.set_modified(original.metadata()?.modified()?));
    if copied.is_err() {
        fs::remove_file(to).ok();
    }
    copied
}

impl Repo {
    /// Whether git runs this process as a hook of `git commit`. It then names the index that it commits.
    pub fn is_committing(&self) -> bool {
        self.root.join(".git").exists() && std::env::var_os("GIT_INDEX_FILE").is_some()
    }

    pub(super) fn index_file(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    pub(super) fn index_of(&self, tree: &ObjectId) -> Result<ScratchIndex> {
        let index = ScratchIndex::empty()?;
        self.git(&["read-tree", tree.as_str()]).index(&index.path()).bytes()?;
        Ok(index)
    }

    /// The answer is cached until the index changes.
    pub(super) fn tree_of_index(&self, index: &ScratchIndex) -> Result<ObjectId> {
        let hash = fs::read(index.path()).ok().map(|bytes| blake3::hash(&bytes));
        let mut cached = locked(&self.index_tree);
        if let Some((_, tree)) = cached.as_ref().filter(|(earlier, _)| Some(*earlier) == hash) {
            return Ok(tree.clone());
        }
        let tree = self.git(&["write-tree"]).index(&index.path()).id()?;
        *cached = hash.map(|hash| (hash, tree.clone()));
        Ok(tree)
    }

    /// The index that git would commit. In a hook, git names it in the environment.
    fn staging_index(&self) -> PathBuf {
        std::env::var_os("GIT_INDEX_FILE").map_or_else(|| self.index_file(), |path| self.root.join(path))
    }

    pub fn has_staged_changes(&self) -> Result<bool> {
        let compare =
            self.git(&["diff", "--cached", "--quiet", "--no-ext-diff", "--no-textconv", "--ita-invisible-in-index"]);
        Ok(compare.index(&self.staging_index()).answer()?.is_none())
    }

    /// The tree that a commit made now would have.
    pub fn staged_tree(&self) -> Result<ObjectId> {
        let index = ScratchIndex::copy_of(&self.staging_index())?;
        self.tree_of_index(&index).map_err(|error| {
            if error.cause.contains("unmerged") {
                Error::input("the index has conflicts").hint("resolve them, or pass --change-scope worktree")
            } else {
                error
            }
        })
    }
}
