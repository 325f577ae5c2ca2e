//! Worktrees that share a target folder take turns, or one would build over the test programs that another is running.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use super::command;
use crate::runners::RunnerRequest;

const RETRY_INTERVAL: Duration = Duration::from_millis(50);

/// The turn lasts until the file is dropped. Without one, a replaced program is still noticed.
pub fn wait(request: &RunnerRequest) -> Option<File> {
    let folder = shared_folder(request)?;
    fs::create_dir_all(&folder).ok()?;
    let (lock, started) = (File::open(folder).ok()?, Instant::now());
    while let Err(TryLockError::WouldBlock) = lock.try_lock() {
        if request.env.cancel.is_cancelled() || started.elapsed() > request.suite_timeout() {
            return None;
        }
        request.announce("waiting for another run that uses the same target folder");
        thread::sleep(RETRY_INTERVAL);
    }
    Some(lock)
}

fn shared_folder(request: &RunnerRequest) -> Option<PathBuf> {
    if request.env.scratch.is_some() {
        return None;
    }
    let (dir, usual) = (request.dir(), request.dir().join("target"));
    let build = cargo_config2::Config::load_with_cwd(&dir).ok()?.build;
    let flagged = command::values(request, "--target-dir").next().map(|folder| dir.join(folder));
    let folder = build.build_dir.or(flagged).or(build.target_dir).or(usual.is_symlink().then_some(usual))?;
    // Confined code may have chosen the path, so nothing is made for it.
    (!request.env.is_confined() || folder.is_dir()).then_some(folder)
}
