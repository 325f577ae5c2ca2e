//! Finds builds that cargo treats as up to date although they may be of other code. Cargo compares only modification
//! times, so it misses a file that was moved in with an old time, and another checkout's build in a shared folder.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use cargo_metadata::Artifact;
use serde::{Deserialize, Serialize};

use crate::base::RepoPath;
use crate::runners::RunnerRequest;

/// A file time, in seconds and nanoseconds.
type FileTime = (i64, i64);

fn modified(file: &fs::Metadata) -> FileTime {
    (file.mtime(), file.mtime_nsec())
}

/// Tells a file from whatever takes its place, since no write or move keeps the time of the last status change.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct FileVersion {
    inode: u64,
    size: u64,
    changed: FileTime,
}

impl FileVersion {
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self { inode: file.ino(), size: file.size(), changed: (file.ctime(), file.ctime_nsec()) })
    }
}

/// Something built from this tree's own sources.
struct Build<'a> {
    artifact: &'a Artifact,
    package_dir: RepoPath,
    file: &'a Path,
    at: FileTime,
}

impl Build<'_> {
    /// Where other checkouts may build too, a file beside the build says which one made it. Gives its path and text.
    fn receipt(&self, request: &RunnerRequest, is_shared: bool) -> Option<(PathBuf, String)> {
        let receipt = self.file.with_added_extension("specdeck");
        ((is_shared || receipt.exists()) && request.env.scratch.is_none())
            .then(|| (receipt, format!("{} {:?}", request.env.tree.root.display(), self.at)))
    }
}

/// Whether other checkouts may build into the same folder. A variable may name one inside this worktree for them all.
fn is_folder_shared(request: &RunnerRequest, builds: &[Build]) -> bool {
    let variables = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];
    variables.iter().filter_map(env::var_os).any(|folder| Path::new(&folder).is_absolute())
        || builds.iter().any(|build| request.repo_path(request.env.tree.root, build.file).is_outside())
}

fn own_builds<'a>(request: &RunnerRequest, artifacts: &'a [Artifact]) -> Vec<Build<'a>> {
    let build = |artifact: &'a Artifact| {
        let manifest = request.repo_path(artifact.manifest_path.parent()?.as_std_path(), "Cargo.toml");
        request.env.tree.files.binary_search(&manifest).ok()?;
        let file = artifact.filenames.first()?.as_std_path();
        Some(Build { artifact, package_dir: manifest.parent()?, file, at: modified(&file.metadata().ok()?) })
    };
    artifacts.iter().filter(|artifact| artifact.package_id.repr.starts_with("path+")).filter_map(build).collect()
}

/// The ids of the packages to build again, each with the reason. It also writes receipts for the new builds.
pub fn suspect_packages(request: &RunnerRequest, artifacts: &[Artifact]) -> BTreeMap<String, String> {
    let builds = own_builds(request, artifacts);
    let is_shared = is_folder_shared(request, &builds);
    let (reused, new): (Vec<_>, Vec<_>) = builds.into_iter().partition(|build| build.artifact.fresh);
    for (file, text) in new.iter().filter_map(|build| build.receipt(request, is_shared)) {
        // If this fails, the next run builds again.
        request.env.write(&file, text).ok();
    }
    let backdated = backdated(request, &reused);
    let reason_to_rebuild = |build: &Build| {
        if build.receipt(request, is_shared).is_some_and(|(file, text)| fs::read_to_string(file).ok() != Some(text)) {
            return Some("another checkout may have made it in the shared target folder".into());
        }
        let hides = |file: &&Backdated| {
            file.path.is_within(&build.package_dir) && file.modified_at <= build.at && build.at < file.placed_at
        };
        backdated.iter().find(hides).map(|file| format!("{} was put in place after it, with an older time", file.path))
    };
    reused
        .iter()
        .filter_map(|build| Some((build.artifact.package_id.repr.clone(), reason_to_rebuild(build)?)))
        .collect()
}

struct Backdated {
    path: RepoPath,
    modified_at: FileTime,
    placed_at: FileTime,
}

/// Finds files that are newer than their modification time says. A move or a copy can keep that time,
/// but never the time of the last status change.
fn backdated(request: &RunnerRequest, builds: &[Build]) -> Vec<Backdated> {
    let tree = request.env.tree;
    let files = tree.files.iter().filter(|path| builds.iter().any(|build| path.is_within(&build.package_dir)));
    // Moving a folder leaves no trace on the files in it.
    let paths = files.flat_map(|file| file.ancestors());
    let paths: BTreeSet<_> = paths.filter(|path| !path.is_root()).collect();
    let times = paths.into_iter().filter_map(|path| {
        let found = tree.root.join(&path).symlink_metadata().ok()?;
        Some(Backdated { path, modified_at: modified(&found), placed_at: (found.ctime(), found.ctime_nsec()) })
    });
    times.filter(|file| file.modified_at < file.placed_at).collect()
}
