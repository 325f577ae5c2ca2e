//! Tells whether anything has written to a folder.
//!
//! The answer must be there the moment that a test has ended, which a watcher with a thread of its own cannot promise.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use super::plan::FileState;

/// Test tools write here by themselves, or keep more here than is worth watching.
const UNWATCHED: [&str; 3] = ["node_modules", "__pycache__", ".pytest_cache"];

pub(super) struct FolderWatch {
    top: PathBuf,
    events: Option<events::Queue>,
    /// Without events, the files' states are compared with these.
    states: Vec<[i64; 6]>,
    has_seen_a_write: bool,
}

impl FolderWatch {
    pub fn new(top: PathBuf) -> Self {
        let mut watch = Self { top, events: events::Queue::new(), states: Vec::new(), has_seen_a_write: false };
        watch.start_again();
        watch
    }

    pub fn start_again(&mut self) {
        self.has_seen_a_write = false;
        let folders = watched(&self.top).filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()));
        self.events = self.events.take().filter(|events| events.watch(folders.map(DirEntry::into_path)));
        match &self.events {
            Some(events) => _ = events.take_any(),
            None => self.states = states(&self.top),
        }
    }

    pub fn has_seen_a_write(&mut self) -> bool {
        self.has_seen_a_write = self.has_seen_a_write
            || self.events.as_ref().map_or_else(|| states(&self.top) != self.states, events::Queue::take_any);
        self.has_seen_a_write
    }
}

fn is_watched(name: &OsStr) -> bool {
    !UNWATCHED.iter().any(|unwatched| name == *unwatched)
}

fn watched(top: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    WalkBuilder::new(top).standard_filters(false).filter_entry(|entry| is_watched(entry.file_name())).build().flatten()
}

fn states(top: &Path) -> Vec<[i64; 6]> {
    watched(top).filter_map(|entry| Some(FileState::of(&entry.metadata().ok()?).0)).collect()
}

#[cfg(target_os = "linux")]
mod events {
    use std::ffi::OsStr;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;
    use std::path::PathBuf;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

    pub struct Queue(OwnedFd);

    impl Queue {
        pub fn new() -> Option<Self> {
            inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok().map(Self)
        }

        /// This is false if the system has run out of watches.
        pub fn watch(&self, mut folders: impl Iterator<Item = PathBuf>) -> bool {
            let writes =
                WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::MODIFY | WatchFlags::ATTRIB;
            folders.all(|folder| inotify::add_watch(&self.0, folder, writes).is_ok())
        }

        /// Empties the queue, and says whether it told of a write.
        pub fn take_any(&self) -> bool {
            let mut buffer = [MaybeUninit::uninit(); 4096];
            let (mut reader, mut has_any) = (inotify::Reader::new(&self.0, &mut buffer), false);
            while let Ok(event) = reader.next() {
                let is_watched =
                    event.file_name().is_none_or(|name| super::is_watched(OsStr::from_bytes(name.to_bytes())));
                has_any |= is_watched || event.events().intersects(ReadFlags::DELETE | ReadFlags::MOVED_FROM);
            }
            has_any
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod events {
    pub enum Queue {}

    impl Queue {
        pub fn new() -> Option<Self> {
            None
        }

        pub fn watch(&self, _: impl Iterator<Item = std::path::PathBuf>) -> bool {
            match *self {}
        }

        pub fn take_any(&self) -> bool {
            match *self {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_write_is_seen_with_events_and_without() {
        for has_events in [true, false] {
            let folder = tempfile::tempdir().unwrap();
            let at = |path: &str| folder.path().join(path);
            fs::create_dir_all(at("src/__pycache__")).unwrap();
            fs::write(at("src/data"), "old").unwrap();
            let mut watch = FolderWatch::new(folder.path().into());
            watch.events.take_if(|_| !has_events);
            watch.start_again();
            fs::write(at("src/__pycache__/a.pyc"), fs::read(at("src/data")).unwrap()).unwrap();
            assert!(!watch.has_seen_a_write());
            fs::write(at("src/data"), "longer").unwrap();
            assert!(watch.has_seen_a_write() && watch.has_seen_a_write());
            watch.start_again();
            assert!(!watch.has_seen_a_write());
        }
    }
}
