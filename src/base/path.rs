//! Paths as contracts and git write them.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A path relative to the repository's root, with `/` between its parts. The root itself is the empty path.
/// Only a contract that lives outside the repository has an absolute one.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RepoPath(String);

impl RepoPath {
    pub fn new(path: impl Into<String>) -> Self {
        Self(path.into())
    }

    /// `path` as seen from `root`, with `.` and `..` folded away. It stays absolute if it lies outside.
    pub fn relative(root: &Path, path: &Path) -> Self {
        let mut folded = PathBuf::new();
        for part in root.join(path).components() {
            match part {
                Component::ParentDir => drop(folded.pop()),
                part => folded.push(part),
            }
        }
        Self(folded.strip_prefix(root).unwrap_or(&folded).to_string_lossy().into_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_outside(&self) -> bool {
        self.0.starts_with('/')
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }

    pub fn extension(&self) -> &str {
        self.file_name().rsplit_once('.').map_or("", |(_, extension)| extension)
    }

    /// The folder that holds this path; the root has none.
    pub fn parent(&self) -> Option<Self> {
        Path::new(&self.0).parent().map(|parent| Self(parent.to_string_lossy().into_owned()))
    }

    pub fn join(&self, tail: &str) -> Self {
        Self(Path::new(&self.0).join(tail).to_string_lossy().into_owned())
    }

    /// Whether this is `folder` or lies beneath it.
    pub fn is_within(&self, folder: &Self) -> bool {
        Path::new(&self.0).starts_with(&folder.0)
    }
}

impl AsRef<Path> for RepoPath {
    fn as_ref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl From<&str> for RepoPath {
    fn from(path: &str) -> Self {
        Self::new(path)
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
