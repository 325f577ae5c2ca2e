//! A scratch checkout, for testing what is staged while the disk holds something else.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::git::fields;
use super::{ObjectId, Repo, scratch_folder};
use crate::base::{Context, RepoPath, Result};

/// Built from the disk's sources, so they must not be mistaken for the checkout's.
const NOT_SHARED: [&str; 2] = ["target", "__pycache__"];
const SCRATCH_BUILDS: &str = "staged-target";

#[derive(Debug)]
pub struct Checkout {
    pub dir: PathBuf,
    /// Cargo's target folder for scratch checkouts, kept so that dependencies are built once.
    pub target_dir: PathBuf,
    _scratch: TempDir,
    _turn: Option<File>,
}

impl Repo {
    pub fn check_out(&self, tree: &ObjectId) -> Result<Checkout> {
        let scratch = scratch_folder()?;
        let outer = scratch.path().canonicalize().cannot("open the temporary folder")?;
        let dir = outer.join(self.root.file_name().unwrap_or("checkout".as_ref()));
        // Cargo goes by file times, so the turn is taken first: this checkout must be newer than the last build.
        let turn = self.overlay.is_none().then(|| self.turn_at_scratch_builds()).flatten();
        let target_dir = if turn.is_some() { self.state_dir.join(SCRATCH_BUILDS) } else { outer.join("target") };
        fs::create_dir(&dir).cannot("create a scratch checkout")?;
        let index = self.index_of(tree)?;
        let prefix = format!("--prefix={}/", dir.display());
        self.git(&["checkout-index", "--all", &prefix]).index(&index.path()).bytes()?;
        self.link_what_git_lacks(&dir)?;
        Ok(Checkout { dir, target_dir, _scratch: scratch, _turn: turn })
    }

    fn turn_at_scratch_builds(&self) -> Option<File> {
        File::create(self.state_dir.join("staged.lock")).and_then(|file| file.lock().map(|()| file)).ok()
    }

    /// Frees the space that builds of scratch checkouts took.
    pub fn drop_scratch_builds(&self) -> Result<()> {
        let (_turn, folder) = (self.turn_at_scratch_builds(), self.state_dir.join(SCRATCH_BUILDS));
        if folder.exists() {
            fs::remove_dir_all(&folder).cannot(format_args!("remove {}", folder.display()))
        } else {
            Ok(())
        }
    }

    /// Tests need what is ignored (installed packages, local settings) and the submodules.
    fn link_what_git_lacks(&self, dir: &Path) -> Result<()> {
        let staged = self.git(&["ls-files", "-z", "--stage"]).bytes()?;
        let submodules = fields(&staged).filter(|entry| entry.starts_with(b"160000"));
        let submodules = submodules.filter_map(|entry| entry.splitn(2, |byte| *byte == b'\t').nth(1));
        let submodules = submodules.map(|path| RepoPath::new(String::from_utf8_lossy(path)));
        for path in self.ignored()?.into_iter().chain(submodules) {
            if !NOT_SHARED.contains(&path.file_name()) {
                // A submodule is checked out as an empty folder. What is staged stays, and a link then fails.
                fs::remove_dir(dir.join(&path)).ok();
                std::os::unix::fs::symlink(self.root.join(&path), dir.join(path)).ok();
            }
        }
        Ok(())
    }
}
