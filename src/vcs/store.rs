//! Where new git objects go, and the refs that protect them from `git gc`.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Access, ObjectId, Repo, Vcs, git, temp_folder};
use crate::base::{Context, Result, locked};

const KEPT_REFS: &str = "refs/specdeck/snapshots";
/// Below this many bytes, keeping old temporary objects is cheaper than writing the current ones again.
const TEMP_OBJECTS_LIMIT: u64 = 4 * 1024 * 1024;

/// An empty file fits even on a full disk, so this writes some bytes.
pub(super) fn is_writable(folder: &Path) -> bool {
    tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&[1; 4096])).is_ok()
}

impl Repo {
    /// Sends new objects to a temporary folder if the repository must not take them, or cannot.
    pub(super) fn prepare_store(&mut self) -> Result<()> {
        let records = self.access == Access::Record;
        let objects = self.common_dir.join("objects");
        if self.vcs == Vcs::None && !self.git_dir.exists() && !(records && self.create_private_store().is_ok()) {
            let store = temp_folder()?;
            git::init_bare(store.path())?;
            self.git_dir = store.path().into();
            self.common_dir = store.path().into();
            self.overlay = Some(store);
        } else if !records || !is_writable(&objects) {
            let store = temp_folder()?;
            let info = store.path().join("objects/info");
            fs::create_dir_all(&info)
                .and_then(|()| fs::write(info.join("alternates"), objects.as_os_str().as_encoded_bytes()))
                .cannot("write to the temporary folder")?;
            self.overlay = Some(store);
        }
        Ok(())
    }

    fn create_private_store(&self) -> Result<()> {
        fs::create_dir_all(&self.state_dir).cannot("create .specdeck")?;
        fs::write(self.state_dir.join(".gitignore"), "*\n").cannot("write to .specdeck")?;
        // It is built under another name and then renamed, because several first runs may race.
        let fresh = TempDir::new_in(&self.state_dir).cannot("write to .specdeck")?;
        git::init_bare(fresh.path())?;
        match fs::rename(fresh.path(), &self.git_dir) {
            Err(_) if self.git_dir.exists() => Ok(()),
            renamed => renamed.cannot("write to .specdeck"),
        }
    }

    /// Deletes the temporary objects once they take much room. Take a new snapshot afterwards: earlier ones may be gone.
    pub fn trim_temp_objects(&self) -> Result<()> {
        let Some(overlay) = &self.overlay else { return Ok(()) };
        let files = object_files(&overlay.path().join("objects")).cannot("read the temporary folder")?;
        if files.iter().map(|(_, size)| size).sum::<u64>() > TEMP_OBJECTS_LIMIT {
            *locked(&self.index_tree) = None;
            for (file, _) in files {
                fs::remove_file(file).cannot("clear the temporary folder")?;
            }
        }
        Ok(())
    }

    /// A git pack of those objects of `tree` that are only in the temporary store.
    pub fn pack_new_objects(&self, tree: &ObjectId) -> Result<Vec<u8>> {
        let wanted = if self.overlay.is_some() { format!("{}\n", tree.as_str()) } else { String::new() };
        self.git(&["pack-objects", "--quiet", "--revs", "--local", "--stdout"]).input(wanted).bytes()
    }

    /// Git hashes each object again, so a pack cannot replace the content of one.
    pub fn unpack(&self, pack: Vec<u8>) -> Result<()> {
        self.git(&["unpack-objects", "-q"]).input(pack).bytes().map(drop)
    }

    /// Protects objects from `git gc`.
    pub fn keep(&self, objects: &[&ObjectId]) -> Result<()> {
        let unkept = objects.iter().filter(|id| !self.common_dir.join(KEPT_REFS).join(id.as_str()).exists());
        let updates: BTreeSet<_> = unkept.map(|id| format!("update {KEPT_REFS}/{0} {0}\n", id.as_str())).collect();
        if self.overlay.is_some() || updates.is_empty() {
            return Ok(());
        }
        self.git(&["update-ref", "--stdin"]).input(updates.into_iter().collect::<String>()).bytes().map(drop)
    }

    pub fn kept(&self) -> Result<Vec<ObjectId>> {
        let listed = self.git(&["for-each-ref", "--format=%(objectname)", KEPT_REFS]).text()?;
        Ok(listed.lines().filter_map(ObjectId::parse).collect())
    }

    /// The kept snapshots and bases, without the kept commits.
    pub(super) fn kept_trees(&self) -> Result<Vec<ObjectId>> {
        let listed = self.git(&["for-each-ref", "--format=%(objecttype) %(objectname)", KEPT_REFS]).text()?;
        Ok(listed.lines().filter_map(|line| ObjectId::parse(line.strip_prefix("tree ")?)).collect())
    }

    pub fn release(&self, objects: &[ObjectId]) -> Result<()> {
        let deletions: String = objects.iter().map(|id| format!("delete {KEPT_REFS}/{}\n", id.as_str())).collect();
        self.git(&["update-ref", "--stdin"]).input(deletions).bytes().map(drop)
    }
}

/// The loose objects and packs in an object folder, each with its size.
fn object_files(objects: &Path) -> io::Result<Vec<(PathBuf, u64)>> {
    let mut files = Vec::new();
    for folder in fs::read_dir(objects)? {
        let folder = folder?;
        if folder.file_name() != "info" && folder.file_type()?.is_dir() {
            for file in fs::read_dir(folder.path())? {
                let file = file?;
                files.push((file.path(), file.metadata()?.len()));
            }
        }
    }
    Ok(files)
}
