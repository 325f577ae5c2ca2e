//! Who is at work right now, with no daemon.
//!
//! A process that runs something holds a lock on a file in `live/`, and writes there what it is doing. The system
//! drops the lock however the process ends, so a killed run is never taken for a running one. Cockpits watch the folder.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{Activity, Time};
use crate::base::text;

const PULSE: &str = "pulse";

/// Proof that this process is alive, for as long as it is held.
#[derive(Debug)]
pub struct LiveFile(NamedTempFile);

impl LiveFile {
    pub(super) fn create(state_dir: &Path) -> std::io::Result<Self> {
        let folder = live_folder(state_dir);
        fs::create_dir_all(&folder)?;
        let live_file = Self(NamedTempFile::with_prefix_in("run-", &folder)?);
        live_file.0.as_file().lock()?;
        live_file.say("starting");
        Ok(live_file)
    }

    pub(super) fn name(&self) -> String {
        self.0.path().file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn say(&self, what: &str) {
        // One write from the start, read up to its line end, so that a reader never finds the file empty.
        let line = format!("{} {}\n", Time::now().0, text::one_line(what));
        self.0.as_file().write_all_at(line.as_bytes(), 0).ok();
    }
}

pub fn live_folder(state_dir: &Path) -> PathBuf {
    state_dir.join("live")
}

/// Wakes the cockpits. One that misses it is merely late.
pub(super) fn notify_cockpits(state_dir: &Path) {
    // A ledger that has had decisions and no run lacks the folder.
    let folder = live_folder(state_dir);
    fs::create_dir(&folder).ok();
    let file = File::options().create(true).write(true).truncate(false).open(folder.join(PULSE));
    file.and_then(|file| file.write_all_at(b".", 0)).ok();
}

/// `None` once the owner is gone.
pub(super) fn activity(state_dir: &Path, owner: &str) -> Option<Activity> {
    let mut file = File::open(live_folder(state_dir).join(owner)).ok()?;
    file.try_lock_shared().err()?;
    let mut said = Vec::new();
    file.read_to_end(&mut said).ok()?;
    let said = String::from_utf8_lossy(&said);
    let (since, what) = said.lines().next().and_then(|line| line.split_once(' ')).unwrap_or_default();
    Some(Activity { what: what.into(), since: since.parse().map_or_else(|_| Time::now(), Time) })
}

/// Removes what killed processes left.
pub(super) fn remove_abandoned(state_dir: &Path) {
    for entry in fs::read_dir(live_folder(state_dir)).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name != PULSE && activity(state_dir, &name).is_none() {
            fs::remove_file(entry.path()).ok();
        }
    }
}
