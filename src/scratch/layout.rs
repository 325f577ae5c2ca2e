//! Which place in a scratch copy stands for which place on the user's disk.

use std::path::{Component, Path, PathBuf};

use crate::vcs::other_checkouts;

#[derive(Debug, Clone)]
pub(super) struct Layout {
    /// The user's working copy.
    pub root: PathBuf,
    /// Its copy.
    pub dir: PathBuf,
    /// The folder that stands for `/`.
    pub top: PathBuf,
    pub other_checkouts: Vec<PathBuf>,
    /// The folders that were copied from the disk, each with its copy.
    pub copied: Vec<(PathBuf, PathBuf)>,
    /// The user's virtual environments, each with its stand-in.
    pub environments: Vec<(PathBuf, PathBuf)>,
}

impl Layout {
    pub fn new(root: &Path, top: PathBuf) -> Self {
        let (dir, other_checkouts) = (beneath(&top, root), other_checkouts(root));
        Self { root: root.into(), dir, top, other_checkouts, copied: Vec::new(), environments: Vec::new() }
    }

    /// The same absolute path beneath `top`, so that relative paths such as `../dep` keep their meaning.
    pub fn mirrored(&self, original: &Path) -> PathBuf {
        beneath(&self.top, original)
    }

    /// The reverse of [`Self::mirrored`].
    pub fn original_of(&self, copy: &Path) -> PathBuf {
        Path::new("/").join(copy.strip_prefix(&self.top).unwrap_or(copy))
    }

    /// The checkouts of the repository. The copy stands for each: an install made in one serves the others too.
    pub fn checkouts(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.root].into_iter().chain(&self.other_checkouts)
    }

    /// What stands for `original`, if it lies in a checkout or in something that was copied.
    pub fn counterpart(&self, original: &Path) -> Option<PathBuf> {
        let folders = self.copied.iter().chain(&self.environments).map(|(from, to)| (from, to));
        let folders = self.checkouts().map(|checkout| (checkout, &self.dir)).chain(folders);
        let (from, to) = folders.filter(|(from, _)| original.starts_with(from)).max_by_key(|(from, _)| *from)?;
        Some(to.components().chain(original.strip_prefix(from).ok()?.components()).collect())
    }
}

fn beneath(top: &Path, path: &Path) -> PathBuf {
    top.components().chain(path.components().filter(|part| *part != Component::RootDir)).collect()
}

/// The path with `.` and `..` folded away, without asking the disk.
pub(super) fn folded(path: &Path) -> PathBuf {
    let mut folded = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(folded.pop()),
            part => folded.push(part),
        }
    }
    folded
}
