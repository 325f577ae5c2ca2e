//! Where scratch copies are kept, who is using which, and their removal.
//!
//! They lie outside the repository. Inside it, cargo, pytest and Node would walk up from the copy into the user's
//! workspace, `conftest.py` and `node_modules`.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use rustix::process::geteuid;

use super::update;
use crate::base::{Context, Error, Result};
use crate::vcs::Repo;

const LOCK: &str = "lock";
/// Holds the root of the checkout that used the slot last.
const OWNER: &str = "owner";

/// Whose code runs in a copy. What confined code has built must never run unconfined, so the two share no slot.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    Unconfined,
    Confined,
    /// It is not confined, and no file of a secret kind is copied for it.
    Model,
}

const CONFINED_SUFFIX: &str = "-confined";

/// A locked folder for one copy and its builds.
#[derive(Debug)]
pub(super) struct Slot {
    folder: PathBuf,
    lock: File,
}

/// What removing scratch copies gained.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Freed {
    pub copies: usize,
    pub bytes: u64,
}

impl Slot {
    /// A free slot that this worktree used before, or else one whose worktree is gone, or else a new one.
    pub fn take(repo: &Repo, homes: Vec<PathBuf>, trust: Trust) -> Result<Self> {
        let home = homes.into_iter().find(|home| is_usable(home, &repo.root)).ok_or_else(|| {
            Error::system("there is no folder for a scratch copy")
                .hint("set XDG_CACHE_HOME to a writable folder outside the repository")
        })?;
        let group = home.join(name_for(&repo.state_dir));
        if !group.exists() {
            // Nobody can run `gc` in a repository that was deleted. A failure here only leaves its copies for later.
            remove_where(&home, is_abandoned).ok();
        }
        let taken = || -> io::Result<Self> {
            let suffix = if trust == Trust::Confined { CONFINED_SUFFIX } else { "" };
            let mut known = children(&group)?;
            known.retain(|folder| folder.to_string_lossy().ends_with(CONFINED_SUFFIX) == (trust == Trust::Confined));
            let own = known.iter().filter(|folder| owner(folder).as_ref() == Some(&repo.root));
            for folder in own.chain(known.iter().filter(|folder| is_abandoned(folder))) {
                if let Some(slot) = Self::lock(folder)? {
                    return Ok(slot);
                }
            }
            let mut number = 0;
            loop {
                number += 1;
                let folder = group.join(format!("{number}{suffix}"));
                if owner(&folder).is_none()
                    && let Some(slot) = Self::lock(&folder)?
                {
                    return Ok(slot);
                }
            }
        };
        let what = format!("make a scratch copy in {}", group.display());
        let mut slot = taken().cannot(&what)?;
        slot.folder = slot.folder.canonicalize().cannot(&what)?;
        fs::write(slot.folder.join(OWNER), repo.root.as_os_str().as_bytes()).cannot(&what)?;
        Ok(slot)
    }

    /// `None` if the slot is in use. The system drops the lock when its process ends, however that happens.
    fn lock(folder: &Path) -> io::Result<Option<Self>> {
        let path = folder.join(LOCK);
        let lock = match fs::create_dir_all(folder).and_then(|()| File::create(&path)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        // `gc` may have removed the file between our opening and our locking it.
        let is_current = path.metadata().ok().map(|file| file.ino()) == Some(lock.metadata()?.ino());
        Ok(is_current.then(|| Self { folder: folder.into(), lock }))
    }

    /// Stands for `/`: the copy and what it needs from outside the repository lie beneath it, at their usual paths.
    pub fn files(&self) -> PathBuf {
        self.folder.join("files")
    }

    pub fn cargo_target(&self) -> PathBuf {
        self.folder.join("cargo")
    }

    /// For the stand-in of a virtual environment that lies outside the repository.
    pub fn python_environment(&self, original: &Path) -> PathBuf {
        self.python_environments().join(name_for(original))
    }

    pub fn python_environments(&self) -> PathBuf {
        self.folder.join("python")
    }

    pub fn go_cache(&self) -> PathBuf {
        self.folder.join("go-build")
    }

    /// For the files that a checkpoint keeps.
    pub fn saved_files(&self) -> PathBuf {
        self.folder.join("saved")
    }

    fn remove(self) -> Result<u64> {
        let mut bytes = 0;
        let (lock, what) = (self.folder.join(LOCK), format!("remove {}", self.folder.display()));
        for path in children(&self.folder).cannot(&what)?.iter().filter(|path| **path != lock) {
            bytes += update::remove(path)?;
        }
        fs::remove_file(lock).cannot(&what)?;
        // These fail where another run has just moved in, or where other slots are left.
        self.folder.ancestors().take(2).try_for_each(fs::remove_dir).ok();
        Ok(bytes)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // A child that another thread is just starting shares the file, so closing it would not always be enough.
        self.lock.unlock().ok();
    }
}

/// Removes the copies that are not in use: this repository's, and those of checkouts that no longer exist.
pub fn remove_unused(repo: &Repo) -> Result<Freed> {
    let mut freed = Freed::default();
    for home in homes().iter().filter(|home| home.exists() && is_usable(home, &repo.root)) {
        let group = home.join(name_for(&repo.state_dir));
        let more = remove_where(home, |slot| slot.starts_with(&group) || is_abandoned(slot))?;
        freed = Freed { copies: freed.copies + more.copies, bytes: freed.bytes + more.bytes };
    }
    Ok(freed)
}

fn remove_where(home: &Path, is_unwanted: impl Fn(&Path) -> bool) -> Result<Freed> {
    let what = format!("remove the scratch copies in {}", home.display());
    let mut freed = Freed::default();
    for group in children(home).cannot(&what)?.iter().filter(|group| group.is_dir()) {
        for folder in children(group).cannot(&what)?.iter().filter(|folder| folder.is_dir() && is_unwanted(folder)) {
            if let Some(slot) = Slot::lock(folder).cannot(&what)? {
                freed = Freed { copies: freed.copies + 1, bytes: freed.bytes + slot.remove()? };
            }
        }
    }
    Ok(freed)
}

/// The user's cache folder, and the temporary folder for a sandbox that keeps the cache read-only.
pub(super) fn homes() -> Vec<PathBuf> {
    let cache = etcetera::choose_base_strategy().ok().map(|folders| folders.cache_dir().join("specdeck/scratch"));
    cache.into_iter().chain([std::env::temp_dir().join(format!("specdeck.scratch.{}", geteuid().as_raw()))]).collect()
}

/// Creates the folder if need be. Copies hold files such as `.env`, so only this user may read it.
fn is_usable(home: &Path, root: &Path) -> bool {
    let nearest = home.ancestors().find_map(|folder| folder.canonicalize().ok());
    nearest.is_some_and(|folder| !folder.starts_with(root))
        && DirBuilder::new().recursive(true).mode(0o700).create(home).is_ok()
        && home.symlink_metadata().is_ok_and(|folder| folder.uid() == geteuid().as_raw())
        && tempfile::tempfile_in(home).and_then(|mut file| file.write_all(b"?")).is_ok()
}

fn name_for(path: &Path) -> String {
    blake3::hash(path.as_os_str().as_bytes()).to_hex()[..12].to_owned()
}

fn owner(slot: &Path) -> Option<PathBuf> {
    fs::read(slot.join(OWNER)).ok().map(|bytes| OsString::from_vec(bytes).into())
}

fn is_abandoned(slot: &Path) -> bool {
    owner(slot).is_some_and(|root| !root.exists())
}

/// Sorted. A folder that does not exist has none.
pub(super) fn children(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        entries => entries?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?,
    };
    paths.sort();
    Ok(paths)
}
