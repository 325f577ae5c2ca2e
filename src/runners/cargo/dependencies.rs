//! Gives a scratch copy the dependencies that the working copy has built already.
//!
//! Only packages from a registry or from git are copied. Their builds do not depend on where the project lies, and
//! cargo still checks each of them. All of this only saves time, so a failure leaves the work to cargo.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cargo_metadata::{Artifact, BuildScript, PackageId};
use regex::Regex;

use super::command;
use crate::base::text::regex;
use crate::base::{cores, parallel_map};
use crate::runners::RunnerRequest;

/// A file in the working copy's build folder, with the hash of each dependency in the latest build. The folder may
/// hold many older builds too.
const LIST: &str = "specdeck-dependencies";
/// Cargo puts the hash of what it builds in the name of each file or folder that belongs to it.
static HASH: LazyLock<Regex> = LazyLock::new(|| regex(r"\b[0-9a-f]{16}\b"));
/// Those lie no deeper than `TRIPLE/PROFILE/deps/NAME`.
const DEPTH: usize = 4;

/// After a build in the working copy, notes which dependencies it used.
pub fn write_list(request: &RunnerRequest, artifacts: &[Artifact], scripts: &[BuildScript]) {
    let is_dependency = |id: &PackageId| !id.repr.starts_with("path+");
    let files = artifacts.iter().filter(|built| is_dependency(&built.package_id)).flat_map(|built| &built.filenames);
    let outputs = scripts.iter().filter(|script| is_dependency(&script.package_id)).map(|script| &script.out_dir);
    let paths: Vec<_> = files.chain(outputs).collect();
    let folder = paths.first().and_then(|path| path.ancestors().find(|dir| dir.join(".rustc_info.json").exists()));
    if let Some(folder) = folder.filter(|_| request.env.scratch.is_none()) {
        let hashes: BTreeSet<_> = paths.iter().filter_map(|path| hash_in(path.as_str())).collect();
        request.env.write(folder.join(LIST).as_std_path(), Vec::from_iter(hashes).join("\n")).ok();
    }
}

/// Before a build in a scratch copy, copies the listed dependencies that it lacks.
pub fn copy_to_scratch(request: &RunnerRequest) {
    let Some(to) = request.env.scratch.map(|checkout| &checkout.target_dir) else { return };
    let listed = |folder: PathBuf| Some((fs::read_to_string(folder.join(LIST)).ok()?, folder));
    let Some((list, from)) = build_folders(request).into_iter().find_map(listed) else { return };
    if fs::read_to_string(to.join(LIST)).is_ok_and(|copied| copied == list) {
        return;
    }
    request.announce("copying the built dependencies");
    let mut paths = vec![];
    find(&from, Path::new(""), &list.lines().collect(), &mut paths);
    paths.retain(|path| !to.join(path).exists());
    // Cargo trusts a build only if it has a fingerprint, so those come last, once all else is whole.
    let (fingerprints, builds): (Vec<_>, Vec<_>) =
        paths.into_iter().partition(|path| path.iter().any(|part| part == ".fingerprint"));
    let copy_all = |paths: &[PathBuf]| {
        let is_copied = |path: &PathBuf| !request.env.cancel.is_cancelled() && place(&from, to, path).is_ok();
        !parallel_map(paths, cores(), is_copied).contains(&false)
    };
    if copy_all(&builds) && copy_all(&fingerprints) {
        request.env.write(&to.join(LIST), list).ok();
    }
}

/// Where the working copy may have been built, the likeliest place first.
fn build_folders(request: &RunnerRequest) -> Vec<PathBuf> {
    let dir = request.env.home.join(&request.runner.dir);
    let config = cargo_config2::Config::load_with_cwd(&dir).ok().map(|config| config.build);
    let flag = command::values(request, "--target-dir").next().map(PathBuf::from);
    let chosen = config.into_iter().flat_map(|build| [build.build_dir, flag.clone(), build.target_dir]).flatten();
    chosen.map(|folder| dir.join(folder)).chain(dir.ancestors().map(|root| root.join("target"))).collect()
}

fn hash_in(path: &str) -> Option<&str> {
    HASH.find_iter(path).last().map(|found| found.as_str())
}

/// Adds what has one of the hashes in its name, as paths from `root`.
fn find(root: &Path, folder: &Path, hashes: &BTreeSet<&str>, found: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(root.join(folder)).into_iter().flatten().flatten() {
        let (name, path) = (entry.file_name(), folder.join(entry.file_name()));
        match hash_in(&name.to_string_lossy()) {
            Some(hash) if hashes.contains(hash) => found.push(path),
            None if name != "incremental" && path.iter().count() < DEPTH => find(root, &path, hashes, found),
            _ => {}
        }
    }
}

/// A copy gets its name only when it is whole.
fn place(from: &Path, to: &Path, path: &Path) -> io::Result<()> {
    let destination = to.join(path);
    let folder = destination.parent().unwrap_or(to);
    fs::create_dir_all(folder)?;
    let unfinished = tempfile::tempdir_in(folder)?;
    copy(&from.join(path), &unfinished.path().join("copy"))?;
    fs::rename(unfinished.path().join("copy"), destination)
}

/// Keeps modification times, which cargo compares. A hard link would let a build write to the original.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let original = from.metadata()?;
    if original.is_dir() {
        fs::create_dir(to)?;
        for entry in fs::read_dir(from)? {
            let entry = entry?;
            // A build script may leave a link to its sources, or one that leads nowhere.
            match fs::read_link(entry.path()) {
                Ok(target) if !entry.path().is_file() => {
                    std::os::unix::fs::symlink(target, to.join(entry.file_name()))?;
                }
                _ => copy(&entry.path(), &to.join(entry.file_name()))?,
            }
        }
    } else {
        fs::copy(from, to)?;
    }
    File::open(to)?.set_modified(original.modified()?)
}
