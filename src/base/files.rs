//! Reads a user's file, and writes it whole or not at all.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};

use tempfile::NamedTempFile;

use super::{Context, Result};

/// The system follows no more than this either.
const MOST_LINKS: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IfExists {
    /// The file keeps its mode, its owner and its links.
    Replace,
    Fail,
}

/// Makes the folders that are missing. After an error, the file is as it was.
pub fn write_whole(file: &Path, content: impl AsRef<[u8]>, if_exists: IfExists) -> Result<()> {
    // Beyond `ulimit -f`, this signal would end the process before it could clean up. Caught, it leaves an error.
    static CATCH: Once = Once::new();
    CATCH.call_once(|| drop(signal_hook::flag::register(libc::SIGXFSZ, Arc::default())));
    let written = match if_exists {
        IfExists::Replace => replace(file, content.as_ref()),
        IfExists::Fail => create(file, content.as_ref()),
    };
    written.cannot(format_args!("write {}", file.display()))
}

fn create(file: &Path, content: &[u8]) -> io::Result<()> {
    draft_beside(file, content, 0o666)?.persist_noclobber(file)?;
    Ok(())
}

fn replace(file: &Path, content: &[u8]) -> io::Result<()> {
    // Opening it shows whether the user may write it, which a rename would not ask.
    let mut existing = match File::options().write(true).open(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let target = link_target(file);
            draft_beside(&target, content, 0o666)?.persist(&target)?;
            return Ok(());
        }
        opened => opened?,
    };
    let old = existing.metadata()?;
    // A pipe or a device, such as `/dev/stdout`, has no content to lose.
    if !old.is_file() {
        return existing.write_all(content);
    }
    if old.nlink() == 1 {
        match swap(&link_target(file), &old, content) {
            // The folder is read-only, the file is another user's, or it is a mount point.
            Err(error) if is_refusal(&error) => {}
            swapped => return swapped,
        }
    }
    overwrite(&existing, &fs::read(file)?, content)
}

fn is_refusal(error: &io::Error) -> bool {
    use ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem, ResourceBusy, Unsupported};
    matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy | InvalidInput | Unsupported)
}

fn swap(file: &Path, old: &Metadata, content: &[u8]) -> io::Result<()> {
    let draft = draft_beside(file, content, 0o600)?;
    fchown(&draft, Some(old.uid()), Some(old.gid()))?;
    draft.as_file().set_permissions(old.permissions())?;
    draft.persist(file)?;
    Ok(())
}

/// For a file that has to stay the same one. It is made longer first, so that a full disk shows while the old bytes
/// are still there.
fn overwrite(file: &File, old: &[u8], new: &[u8]) -> io::Result<()> {
    let (start, end) = new.split_at(old.len().min(new.len()));
    let written = file
        .write_all_at(end, start.len() as u64)
        .and_then(|()| file.write_all_at(start, 0))
        .and_then(|()| file.sync_all())
        .and_then(|()| file.set_len(new.len() as u64));
    if written.is_err() {
        // This stops where the write above did, and so puts back all that it changed.
        file.set_len(old.len() as u64).and_then(|()| file.write_all_at(old, 0)).ok();
    }
    written
}

/// The draft is deleted when it is dropped. The umask applies to `mode`.
fn draft_beside(file: &Path, content: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let folder = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let draft =
        tempfile::Builder::new().prefix(".specdeck-").permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    draft.as_file().write_all(content)?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

/// Where the symbolic links at `file` lead. There need be no file there.
fn link_target(file: &Path) -> PathBuf {
    let mut file = file.to_path_buf();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&file) else { break };
        file.pop();
        file.push(target);
    }
    file
}

pub fn read_if_exists(file: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(file) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        content => content.map(Some).cannot(format_args!("read {}", file.display())),
    }
}

/// Those who may read the file may then run it.
pub fn make_runnable(file: &Path) -> io::Result<()> {
    let mode = file.metadata()?.permissions().mode();
    if mode & 0o100 != 0 {
        return Ok(());
    }
    fs::set_permissions(file, Permissions::from_mode(mode | (mode & 0o444) >> 2))
}

/// Whether nothing would be lost by writing this file. A full disk leaves empty files behind.
pub fn is_missing_or_empty(file: &Path) -> bool {
    file.symlink_metadata().map_or(true, |found| found.is_file() && found.len() == 0)
}

/// Waits until no other specdeck edits the files under `root`, and keeps the others waiting until it is dropped.
/// It is `None` on a file system without locks.
#[must_use]
pub fn lock_for_edits(root: &Path) -> Option<File> {
    File::open(root).ok().filter(|folder| folder.lock().is_ok())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_file_keeps_its_mode_its_owner_and_its_links() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        fs::write(at("real"), "the old text").unwrap();
        fs::set_permissions(at("real"), Permissions::from_mode(0o751)).unwrap();
        // Only root can give a file away.
        std::os::unix::fs::chown(at("real"), Some(1234), Some(1234)).ok();
        let facts = || at("real").metadata().map(|file| (file.mode(), file.uid(), file.gid())).unwrap();
        let before = facts();
        symlink("real", at("soft")).unwrap();
        write_whole(&at("soft"), "new", IfExists::Replace).unwrap();
        assert_eq!((fs::read_to_string(at("real")).unwrap(), facts()), ("new".into(), before));
        fs::hard_link(at("real"), at("hard")).unwrap();
        for text in ["a longer text", "short"] {
            write_whole(&at("soft"), text, IfExists::Replace).unwrap();
            assert_eq!(fs::read_to_string(at("hard")).unwrap(), text);
        }
        assert!(at("soft").is_symlink());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
    }

    #[test]
    fn a_new_file_gets_the_usual_mode_and_replaces_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        fs::write(at("usual"), "").unwrap();
        write_whole(&at("a/new"), "first", IfExists::Fail).unwrap();
        assert!(write_whole(&at("a/new"), "second", IfExists::Fail).is_err());
        assert_eq!(fs::read_to_string(at("a/new")).unwrap(), "first");
        assert_eq!(at("a/new").metadata().unwrap().mode(), at("usual").metadata().unwrap().mode());
        symlink("a/later", at("link")).unwrap();
        write_whole(&at("link"), "through", IfExists::Replace).unwrap();
        assert_eq!(fs::read_to_string(at("a/later")).unwrap(), "through");
    }
}
