//! Puts the product code of an earlier commit into a scratch copy.

use std::collections::BTreeSet;
use std::fs;

use crate::base::{Context, RepoPath, Result};
use crate::scratch::Checkout;
use crate::source::Tree;
use crate::source::lang::rust;
use crate::vcs::{Change, ObjectId, Repo};

/// Undoes these changes since `base` in a copy that has the files `paths`, and gives the files that it then has.
/// A Rust file keeps its tests.
pub fn put_back(
    repo: &Repo,
    copy: &Checkout,
    base: &ObjectId,
    changes: &[&Change],
    paths: &[RepoPath],
) -> Result<Vec<RepoPath>> {
    let wanted: Vec<_> = changes.iter().map(|change| (base, &change.path)).collect();
    let mut paths: BTreeSet<_> = paths.iter().cloned().collect();
    for (Change { path, .. }, old) in changes.iter().zip(repo.files_at(&wanted)?) {
        let file = copy.dir.join(path);
        // A write through a link could leave the copy.
        if file.ancestors().take_while(|it| *it != copy.dir).any(|it| it.is_symlink()) || file.is_dir() {
            continue;
        }
        let now = Tree { root: &copy.dir, files: &[] }.text(path).filter(|_| path.extension() == "rs");
        let content = match (old, now) {
            (Some(old), Some(now)) => Some(rust::with_tests_of(&String::from_utf8_lossy(&old), &now).into()),
            // Cargo refuses a whole workspace if one package has no source at all.
            (None, Some(now)) if matches!(path.file_name(), "lib.rs" | "main.rs" | "build.rs") => {
                Some(rust::with_tests_of("#[allow(dead_code)]\nfn main() {}\n", &now).into())
            }
            (old, _) => old,
        };
        let what = format!("put the old {path} into the scratch copy");
        match content {
            Some(content) => {
                file.parent()
                    .map_or(Ok(()), fs::create_dir_all)
                    .and_then(|()| fs::write(&file, content))
                    .cannot(what)?;
                paths.insert(path.clone());
            }
            None if paths.remove(path) => fs::remove_file(&file).cannot(what)?,
            None => {}
        }
    }
    Ok(paths.into_iter().collect())
}
