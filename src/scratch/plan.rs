//! The list of everything that a scratch copy should hold.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::credentials;
use super::layout::Layout;
use crate::base::{Context, Result};
use crate::vcs::{Repo, TreeExport};

/// These files may name a dependency outside the repository.
const MANIFESTS: [&str; 9] = [
    "Cargo.toml",
    ".cargo/config.toml",
    "go.mod",
    "go.work",
    "package.json",
    "pnpm-workspace.yaml",
    "tsconfig.json",
    "pyproject.toml",
    crate::settings::FILE,
];

pub(super) fn is_manifest(path: &Path) -> bool {
    MANIFESTS.iter().any(|name| path.ends_with(name))
}

pub(super) enum Entry {
    Folder,
    /// A file that git writes. `version` changes whenever its bytes would.
    Tracked {
        version: String,
    },
    Copy {
        from: PathBuf,
        state: FileState,
    },
    Written {
        bytes: Vec<u8>,
        mode: u32,
    },
    Link(PathBuf),
}

impl Entry {
    pub fn text(text: impl Into<Vec<u8>>) -> Self {
        Self::Written { bytes: text.into(), mode: 0o644 }
    }
}

/// Changes with every write to a file, also one that keeps its size and puts its modification time back.
#[derive(Clone, Copy)]
pub(super) struct FileState(pub [i64; 6]);

impl FileState {
    pub fn of(file: &Metadata) -> Self {
        let (inode, size) = (file.ino().cast_signed(), file.size().cast_signed());
        Self([inode, size, file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()])
    }
}

/// The files of one repository or submodule, for git to write.
pub(super) struct TrackedTree {
    pub export: TreeExport,
    pub dir: PathBuf,
    /// `None` for the repository's own tree.
    pub submodule: Option<Repo>,
}

/// A link whose target has yet to be given a place in the copy.
pub(super) struct PendingLink {
    pub at: PathBuf,
    /// The folder on the user's disk from which `target` is meant.
    pub from: PathBuf,
    pub target: PathBuf,
}

pub(super) struct CopyPlan {
    pub layout: Layout,
    /// By absolute path.
    pub entries: HashMap<PathBuf, Entry>,
    pub trees: Vec<TrackedTree>,
    pub links: Vec<PendingLink>,
    /// The manifests that are yet to be searched for paths outside the repository: the original's path, and its text.
    pub manifests: Vec<(PathBuf, Vec<u8>)>,
    /// A link or a manifest of the change may name the user's keys, and a copy of them would not be hidden.
    never_copied: Vec<PathBuf>,
}

impl CopyPlan {
    pub fn new(layout: Layout) -> Self {
        let entries = HashMap::from([(layout.top.clone(), Entry::Folder)]);
        let never_copied = credentials::hidden_from(&[&layout.root]);
        Self { layout, entries, trees: Vec::new(), links: Vec::new(), manifests: Vec::new(), never_copied }
    }

    /// Adds the entry and its folders. It does nothing, and says so, if the path is taken or lies beneath a file or link.
    pub fn add(&mut self, path: &Path, entry: Entry) -> bool {
        let Some(parent) = path.parent().filter(|_| !self.entries.contains_key(path)) else { return false };
        let has_folder = self.is_folder(parent) || self.add(parent, Entry::Folder);
        has_folder && self.entries.insert(path.into(), entry).is_none()
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        matches!(self.entries.get(path), Some(Entry::Folder))
    }

    pub fn add_link(&mut self, at: &Path, from: &Path, target: PathBuf) {
        if self.add(at, Entry::Link(target.clone())) {
            self.links.push(PendingLink { at: at.into(), from: from.into(), target });
        }
    }

    /// Adds a copy of a file or folder, without what `is_left_out` names. If `original` is a link, it is followed.
    pub fn add_copy(&mut self, original: &Path, at: &Path, is_left_out: &dyn Fn(&Path) -> bool) -> Result<()> {
        let Ok(original) = original.canonicalize() else { return Ok(()) };
        if self.never_copied.iter().any(|hidden| original.starts_with(hidden)) {
            return Ok(());
        }
        if original.is_dir() {
            self.layout.copied.push((original.clone(), at.into()));
        }
        self.add_files(&original, at, is_left_out)
    }

    fn add_files(&mut self, from: &Path, at: &Path, is_left_out: &dyn Fn(&Path) -> bool) -> Result<()> {
        let what = format_args!("read {} for the scratch copy", from.display());
        let found = match from.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            found => found.cannot(what)?,
        };
        if found.is_file() {
            let is_new = self.add(at, Entry::Copy { from: from.into(), state: FileState::of(&found) });
            if is_new && is_manifest(at) && !at.iter().any(|part| part == "node_modules") {
                self.manifests.push((self.layout.original_of(at), fs::read(from).cannot(what)?));
            }
        } else if found.is_symlink() {
            self.add_link(at, from.parent().unwrap_or(from), fs::read_link(from).cannot(what)?);
        } else if found.is_dir() && (self.add(at, Entry::Folder) || self.is_folder(at)) {
            for entry in fs::read_dir(from).cannot(what)? {
                let name = entry.cannot(what)?.file_name();
                let path = from.join(&name);
                if !is_left_out(&path) && !self.never_copied.contains(&path) {
                    self.add_files(&path, &at.join(name), is_left_out)?;
                }
            }
        }
        Ok(())
    }
}
