//! Finds the files that were written while a run was going, even if they ended as they began.

use std::os::unix::fs::MetadataExt;

use rayon::prelude::*;

use crate::base::RepoPath;
use crate::ledger::Time;
use crate::review::state::RepoState;

/// A build writes these before anything runs, so the tests and checks did see them.
pub fn is_written_by_builds(path: &RepoPath) -> bool {
    ["Cargo.lock", "go.sum", "go.work.sum"].contains(&path.file_name())
}

/// No program can put back the time of a file's last status change. Nobody else writes in a scratch copy.
pub fn since(state: &RepoState, started: Time) -> Vec<RepoPath> {
    if state.checkout.is_some() {
        return Vec::new();
    }
    let root = &state.repo.root;
    let was_written = |path: &&RepoPath| {
        let file = root.join(path).symlink_metadata().ok().filter(|file| !file.is_dir());
        file.is_some_and(|file| file.ctime() * 1000 + file.ctime_nsec() / 1_000_000 > started.0)
            && !is_written_by_builds(path)
    };
    state.snapshot.files.par_iter().with_min_len(2000).filter(was_written).cloned().collect()
}
