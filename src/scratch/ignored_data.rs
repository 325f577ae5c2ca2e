//! The ignored files that base gets for a second try at a failing test.

use std::path::PathBuf;

use super::borrowed::NOT_BUILT;
use super::{outside, python};
use crate::base::Result;
use crate::vcs::Repo;

/// The ignored paths that a copy lacks and a test may read. Caches and other checkouts are none of them.
pub fn ignored_data(repo: &Repo) -> Result<Vec<PathBuf>> {
    let is_data = |path: &PathBuf| {
        let (on_disk, name) = (repo.root.join(path), path.file_name().unwrap_or_default().to_string_lossy());
        !NOT_BUILT.is_match(&name)
            && !["node_modules", "__pycache__", ".jj", ".specdeck"].contains(&&*name)
            && !python::is_environment(&on_disk)
            && ["CACHEDIR.TAG", ".git"].iter().all(|mark| !on_disk.join(mark).exists())
            && !outside::is_too_large(&on_disk, |_| false)
    };
    Ok(repo.ignored()?.iter().map(|path| path.as_ref().to_owned()).filter(is_data).collect())
}
