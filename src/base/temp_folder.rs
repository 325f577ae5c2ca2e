//! Temporary folders that can be removed later if their process was killed.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::process::geteuid;
use tempfile::TempDir;

use super::{Context, Result};

const PREFIX: &str = "specdeck-tmp-";

/// A folder in the system's temporary folder. It is removed when dropped.
#[derive(Debug)]
pub struct TempFolder {
    folder: TempDir,
    /// The system releases this lock however the process ends, so an unlocked folder has no owner.
    _lock: File,
}

impl TempFolder {
    pub fn new() -> io::Result<Self> {
        Self::new_in(&std::env::temp_dir())
    }

    pub fn new_in(parent: &Path) -> io::Result<Self> {
        loop {
            let folder = TempDir::with_prefix_in(PREFIX, parent)?;
            let lock = File::open(folder.path()).and_then(|file| file.lock_shared().map(|()| file));
            // A `gc` may have removed the folder just before it was locked.
            if folder.path().exists() {
                return Ok(Self { folder, _lock: lock? });
            }
        }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Removes this user's folders whose process has ended, and counts them.
    pub fn remove_leaked() -> Result<usize> {
        remove_leaked_in(&std::env::temp_dir())
    }
}

fn remove_leaked_in(parent: &Path) -> Result<usize> {
    let entries = fs::read_dir(parent).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut removed = 0;
    for entry in entries.cannot(format_args!("list {}", parent.display()))? {
        let is_ours = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.metadata().is_ok_and(|found| found.is_dir() && found.uid() == geteuid().as_raw());
        let path = entry.path();
        let lock = is_ours.then(|| File::open(&path).ok()).flatten().filter(|folder| folder.try_lock().is_ok());
        if lock.is_some() && path.exists() {
            fs::remove_dir_all(&path).cannot(format_args!("remove {}", path.display()))?;
            removed += 1;
        }
    }
    Ok(removed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_folders_without_an_owner_are_removed() {
        let parent = tempfile::tempdir().unwrap();
        let at = |name: &str| parent.path().join(name);
        let in_use = TempFolder::new_in(parent.path()).unwrap();
        for folder in ["specdeck-tmp-leaked/objects", "specdeck-demo-kept/shop"] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        std::os::unix::fs::symlink(at("specdeck-demo-kept"), at("specdeck-tmp-link")).unwrap();
        assert_eq!(remove_leaked_in(parent.path()), Ok(1));
        assert!(!at("specdeck-tmp-leaked").exists());
        assert!(in_use.path().exists() && at("specdeck-tmp-link/shop").exists());
    }
}
