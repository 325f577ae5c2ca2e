//! Makes a folder match a plan, and leaves alone each file that already does.
//!
//! A file that is written gets the time of writing. So a build tool that goes by times rebuilds exactly what differs,
//! whichever tree the folder held before.

use std::collections::HashSet;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::plan::{CopyPlan, Entry, FileState, TrackedTree};
use crate::base::{Context, Result, cores, parallel_map, paths_beneath};
use crate::vcs::Repo;

/// A hash of a path, of what it was made from, and of the state in which we left it.
type Receipt = [u8; 16];

/// Gives whether it had to make a folder. `repo` writes the plan's trees, if it has any.
pub(super) fn apply(plan: &CopyPlan, top: &Path, repo: Option<&Repo>) -> Result<bool> {
    let what = format!("update the scratch copy in {}", top.display());
    fs::create_dir_all(top).cannot(&what)?;
    let earlier = read_receipts(top);
    let mut sweep = Sweep { plan, earlier, receipts: Vec::new(), kept: HashSet::new(), leftovers: Vec::new() };
    sweep.folder(top).cannot(&what)?;
    sweep.rerun_build_scripts().cannot(&what)?;
    let Sweep { mut receipts, kept, .. } = sweep;
    let mut missing: Vec<_> = plan.entries.iter().filter(|(path, _)| !kept.contains(path.as_path())).collect();
    if missing.is_empty() {
        return Ok(false);
    }
    missing.sort_by_key(|(path, _)| *path);
    let (folders, files): (Vec<_>, Vec<_>) = missing.into_iter().partition(|(_, entry)| matches!(entry, Entry::Folder));
    wait_for_the_clock(top).cannot(&what)?;
    folders.iter().try_for_each(|(path, _)| fs::create_dir(path)).cannot(&what)?;
    for TrackedTree { export, dir, submodule } in &plan.trees {
        let is_missing = |path: &&Path| {
            let at = dir.join(path);
            !kept.contains(at.as_path()) && matches!(plan.entries.get(&at), Some(Entry::Tracked { .. }))
        };
        let missing: Vec<_> = export.entries.iter().map(|entry| entry.path.as_path()).filter(is_missing).collect();
        submodule.as_ref().or(repo).map_or(Ok(()), |repo| repo.write_files(export, dir, &missing))?;
    }
    let written = parallel_map(&files, cores(), |(path, entry)| {
        let file = write(path, entry).and_then(|()| path.symlink_metadata());
        file.map(|file| receipt(path, entry, &file)).cannot(format_args!("write {}", path.display()))
    });
    receipts.extend(written.into_iter().collect::<Result<Vec<_>>>()?);
    write_receipts(top, &receipts).cannot(&what)?;
    Ok(!folders.is_empty())
}

/// Makes the plan ask for what the folder holds now. Files that it could not have written are saved in `store`.
pub(super) fn adopt(plan: &mut CopyPlan, top: &Path, store: &Path) -> io::Result<()> {
    let (earlier, mut receipts) = (read_receipts(top), Vec::new());
    let mut planned = std::mem::replace(&mut plan.entries, [(top.into(), Entry::Folder)].into());
    for (number, path) in paths_beneath(top).into_iter().enumerate() {
        // A worker that is still running may remove a file of its own.
        let Ok(found) = path.symlink_metadata() else { continue };
        let entry = match planned.remove(&path) {
            _ if found.is_dir() => Entry::Folder,
            Some(entry) if earlier.contains(&receipt(&path, &entry, &found)) => entry,
            _ if found.is_symlink() => Entry::Link(fs::read_link(&path)?),
            _ if found.is_file() => {
                let from = store.join(number.to_string());
                fs::copy(&path, &from)?;
                Entry::Copy { from, state: FileState::of(&found) }
            }
            _ => continue,
        };
        receipts.push(receipt(&path, &entry, &found));
        plan.entries.insert(path, entry);
    }
    write_receipts(top, &receipts)
}

/// Removes what is kept beside a folder for its next update.
pub(super) fn forget(top: &Path) -> Result<()> {
    ["receipts", "clock"].into_iter().try_for_each(|extension| remove(&top.with_extension(extension)).map(drop))
}

/// Without receipts, every file is written again.
fn read_receipts(top: &Path) -> HashSet<Receipt> {
    fs::read(top.with_extension("receipts")).unwrap_or_default().as_chunks().0.iter().copied().collect()
}

fn write_receipts(top: &Path, receipts: &[Receipt]) -> io::Result<()> {
    wait_for_the_clock(top)?;
    fs::write(top.with_extension("receipts"), receipts.as_flattened())
}

/// Removes all that the plan does not ask for, or that is no longer as we left it.
struct Sweep<'a> {
    plan: &'a CopyPlan,
    earlier: HashSet<Receipt>,
    receipts: Vec<Receipt>,
    kept: HashSet<&'a Path>,
    leftovers: Vec<PathBuf>,
}

impl Sweep<'_> {
    fn folder(&mut self, folder: &Path) -> io::Result<()> {
        self.kept.extend(self.plan.entries.get_key_value(folder).map(|(path, _)| path.as_path()));
        make_writable(folder, &folder.symlink_metadata()?)?;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let (path, found) = (entry.path(), entry.metadata()?);
            match self.plan.entries.get_key_value(&path) {
                Some((_, Entry::Folder)) if found.is_dir() => self.folder(&path)?,
                Some((planned, entry)) => match receipt(&path, entry, &found) {
                    receipt if self.earlier.contains(&receipt) => {
                        self.receipts.push(receipt);
                        self.kept.insert(planned);
                    }
                    _ => drop(remove_found(&path, &found)?),
                },
                None => {
                    remove_found(&path, &found)?;
                    self.leftovers.push(path);
                }
            }
        }
        Ok(())
    }

    /// A build script may have generated a leftover, and cargo runs it again only if the script looks new.
    fn rerun_build_scripts(&mut self) -> io::Result<()> {
        for leftover in self.leftovers.iter().filter(|path| !path.ends_with("target")) {
            let package =
                leftover.ancestors().find(|folder| self.plan.entries.contains_key(&folder.join("Cargo.toml")));
            if let Some(script) = package.map(|package| package.join("build.rs"))
                && script.is_file()
                && self.kept.remove(script.as_path())
            {
                fs::remove_file(script)?;
            }
        }
        Ok(())
    }
}

fn receipt(path: &Path, entry: &Entry, found: &Metadata) -> Receipt {
    let bytes_of = |state: &FileState| state.0.map(i64::to_le_bytes);
    let mut hasher = blake3::Hasher::new();
    hasher.update(bytes_of(&FileState::of(found)).as_flattened()).update(path.as_os_str().as_bytes());
    match entry {
        Entry::Folder => hasher.update(b"\0folder"),
        Entry::Tracked { version } => hasher.update(b"\0tracked").update(version.as_bytes()),
        Entry::Copy { state, .. } => hasher.update(b"\0copy").update(bytes_of(state).as_flattened()),
        Entry::Written { bytes, mode } => hasher.update(b"\0written").update(&mode.to_le_bytes()).update(bytes),
        Entry::Link(target) => hasher.update(b"\0link").update(target.as_os_str().as_bytes()),
    };
    let mut receipt = Receipt::default();
    hasher.finalize_xof().fill(&mut receipt);
    receipt
}

fn write(path: &Path, entry: &Entry) -> io::Result<()> {
    match entry {
        Entry::Folder | Entry::Tracked { .. } => Ok(()),
        // This shares the data where the file system can clone files. On macOS it also keeps the original's time.
        Entry::Copy { from, .. } => {
            fs::copy(from, path).and_then(|_| File::open(path)?.set_modified(SystemTime::now()))
        }
        Entry::Written { bytes, mode } => {
            fs::write(path, bytes).and_then(|()| fs::set_permissions(path, Permissions::from_mode(*mode)))
        }
        Entry::Link(target) => symlink(target, path),
    }
}

/// File times move in steps of up to two seconds. After this, a new file is newer than every file written before.
fn wait_for_the_clock(top: &Path) -> io::Result<()> {
    let probe = top.with_extension("clock");
    let now = || fs::write(&probe, "?").and_then(|()| probe.metadata()?.modified());
    let start = now()?;
    for _ in 0..2000 {
        if now()? != start {
            break;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

/// Removes a file or folder if it is there, and gives the bytes that it took. It follows no link.
pub(super) fn remove(path: &Path) -> Result<u64> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(0),
        found => found.and_then(|found| remove_found(path, &found)).cannot(format_args!("remove {}", path.display())),
    }
}

fn remove_found(path: &Path, found: &Metadata) -> io::Result<u64> {
    // A file with several names frees its space when the last one goes.
    let mut bytes = if found.is_dir() || found.nlink() == 1 { found.blocks() * 512 } else { 0 };
    if !found.is_dir() {
        return fs::remove_file(path).map(|()| bytes);
    }
    make_writable(path, found)?;
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        bytes += remove_found(&entry.path(), &entry.metadata()?)?;
    }
    fs::remove_dir(path).map(|()| bytes)
}

/// Tests and Go's module cache leave read-only folders behind.
fn make_writable(folder: &Path, found: &Metadata) -> io::Result<()> {
    if found.mode() & 0o700 == 0o700 { Ok(()) } else { fs::set_permissions(folder, Permissions::from_mode(0o755)) }
}
