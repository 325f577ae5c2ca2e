//! Tells the reader when files or the ledger change. Ignored files are passed over, so a build or a log costs nothing.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ignore::{IncrementalIgnore, WalkBuilder};
use notify::event::{CreateKind, ModifyKind, RemoveKind};
use notify::{Config, Event, EventKind, EventKindMask, PathOp, RecommendedWatcher, Watcher};

use super::worktree::{Changed, WatchList};
use crate::base::RepoPath;
use crate::ledger::live_folder;
use crate::vcs::RUN_LOG_FOLDER;

const POLL: Duration = Duration::from_secs(2);
/// Lets a burst of new folders end before they are searched for.
const SETTLE: Duration = Duration::from_millis(30);

enum WatchMsg {
    /// Starts to watch the worktree at this root, or updates what is watched in it.
    Cover(PathBuf, WatchList),
    Event(Event),
    Close,
}

pub struct Watch {
    messages: Sender<WatchMsg>,
    trouble: Arc<OnceLock<String>>,
}

impl Watch {
    /// `on_change` gives whether anyone still listens.
    pub fn start(state_dir: PathBuf, on_change: impl Fn(Changed) -> bool + Send + 'static) -> Self {
        let (messages, inbox) = mpsc::channel();
        let watch = Self { messages: messages.clone(), trouble: Arc::default() };
        let trouble = watch.trouble.clone();
        std::thread::spawn(move || {
            // An error becomes an event without a path, which means that anything may have changed.
            let forward = move |event: notify::Result<Event>| {
                messages.send(WatchMsg::Event(event.unwrap_or_default())).ok();
            };
            let config = Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
            let served = RecommendedWatcher::new(forward, config).and_then(|watcher| {
                let (worktrees, watched, needs_search) = Default::default();
                WatchThread { watcher, state_dir, on_change: &on_change, worktrees, watched, needs_search }
                    .serve(&inbox)
            });
            if let Err(error) = served {
                let cause = error.set_paths(Vec::new());
                trouble.get_or_init(|| format!("files cannot be watched ({cause}), so they are read every 2 s"));
                while on_change(Changed::Files) {
                    while inbox.try_recv().is_ok() {}
                    std::thread::sleep(POLL);
                }
            }
        });
        watch
    }

    pub fn cover(&self, root: &Path, list: WatchList) {
        self.messages.send(WatchMsg::Cover(root.into(), list)).ok();
    }

    pub fn trouble(&self) -> Option<String> {
        self.trouble.get().cloned()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.messages.send(WatchMsg::Close).ok();
    }
}

/// Knows which paths matter in one worktree.
#[derive(Default)]
struct WatchedWorktree {
    ignore_rules: Option<IncrementalIgnore>,
    /// A change to anything in these folders matters.
    metadata: Vec<PathBuf>,
    /// These matter even if they are ignored. None is ever removed, because a deleted file may come back.
    files: HashSet<RepoPath>,
    folders_of_files: HashSet<RepoPath>,
    outboxes: Vec<PathBuf>,
}

impl WatchedWorktree {
    /// Returns whether there may be new folders to watch.
    fn update(&mut self, root: &Path, WatchList { metadata, files, outboxes }: WatchList) -> bool {
        let (known, is_first) = (self.folders_of_files.len(), self.ignore_rules.is_none());
        self.ignore_rules = walker(root).build_matchers().pop();
        for file in files {
            if !self.files.contains(&file) {
                for folder in file.ancestors().skip(1) {
                    // The folders above a known one are known too.
                    if !self.folders_of_files.insert(folder) {
                        break;
                    }
                }
                self.files.insert(file);
            }
        }
        let has_other_metadata = self.metadata != metadata || self.outboxes != outboxes;
        self.metadata = metadata;
        self.outboxes = outboxes;
        is_first || has_other_metadata || self.folders_of_files.len() > known
    }

    fn is_outbox(&self, path: &Path) -> bool {
        self.outboxes.iter().any(|outbox| path.starts_with(outbox) || outbox.parent() == Some(path))
    }

    fn matters(&mut self, root: &Path, path: &Path, is_folder: bool) -> bool {
        if self.metadata.iter().any(|folder| folder.starts_with(path) || path.parent() == Some(folder)) {
            return true;
        }
        let path = RepoPath::relative(root, path);
        let is_listed = self.files.contains(&path)
            || self.folders_of_files.contains(&path)
            || [".gitignore", RUN_LOG_FOLDER].contains(&path.file_name());
        let mut is_ignored =
            || self.ignore_rules.as_mut().is_some_and(|rules| rules.matched(&path, is_folder).is_ignore());
        !path.is_outside() && (is_listed || !is_ignored())
    }

    fn folders(&self, root: &Path) -> impl Iterator<Item = PathBuf> {
        let is_wanted = |entry: &ignore::DirEntry| {
            let is_store = [".git", ".jj", ".specdeck"].iter().any(|name| entry.file_name() == *name);
            entry.file_type().is_some_and(|kind| kind.is_dir()) && !is_store
        };
        let unignored = walker(root).filter_entry(is_wanted).build().flatten().map(ignore::DirEntry::into_path);
        let listed = self.folders_of_files.iter().filter(|folder| !folder.is_root() && !folder.is_outside());
        // The folders above an outbox show when it is created.
        let live_folders = self.outboxes.iter().map(|outbox| live_folder(outbox));
        let outboxes = live_folders.flat_map(|live| live.ancestors().take(4).map(PathBuf::from).collect::<Vec<_>>());
        self.metadata.iter().cloned().chain(outboxes).chain(listed.map(|folder| root.join(folder))).chain(unignored)
    }
}

fn walker(root: &Path) -> WalkBuilder {
    let mut walker = WalkBuilder::new(root);
    walker.hidden(false).ignore(false).parents(false).require_git(false);
    walker
}

struct WatchThread<'a> {
    watcher: RecommendedWatcher,
    state_dir: PathBuf,
    on_change: &'a dyn Fn(Changed) -> bool,
    /// By root.
    worktrees: HashMap<PathBuf, WatchedWorktree>,
    watched: HashSet<PathBuf>,
    /// Whether there may be folders that are not watched yet.
    needs_search: bool,
}

impl WatchThread<'_> {
    fn serve(mut self, inbox: &Receiver<WatchMsg>) -> notify::Result<()> {
        while let Ok(first) = inbox.recv() {
            let is_event = matches!(first, WatchMsg::Event(_));
            if !self.handle(first) {
                break;
            }
            if self.needs_search {
                if is_event {
                    std::thread::sleep(SETTLE);
                }
                if !inbox.try_iter().all(|message| self.handle(message)) {
                    break;
                }
                self.watch_new_folders()?;
            }
        }
        Ok(())
    }

    /// Returns whether to go on.
    fn handle(&mut self, message: WatchMsg) -> bool {
        match message {
            WatchMsg::Close => return false,
            WatchMsg::Cover(root, list) => {
                self.needs_search |= self.worktrees.entry(root.clone()).or_default().update(&root, list);
            }
            WatchMsg::Event(Event { paths, .. }) if paths.is_empty() => {
                self.needs_search = true;
                self.report(Changed::Files);
            }
            WatchMsg::Event(Event { kind, paths, .. }) => {
                for path in &paths {
                    self.path_changed(kind, path);
                }
            }
        }
        true
    }

    fn path_changed(&mut self, kind: EventKind, path: &Path) {
        let is_folder = matches!(kind, EventKind::Create(CreateKind::Folder) | EventKind::Remove(RemoveKind::Folder))
            || matches!(kind, EventKind::Modify(ModifyKind::Name(_))) && (path.is_dir() || self.watched.contains(path));
        if is_folder && self.watched.contains(path) {
            // A watch ends when its folder is removed or replaced.
            self.watched.retain(|folder| !folder.starts_with(path));
        }
        let is_outbox = self.worktrees.values().any(|worktree| worktree.is_outbox(path));
        if !is_outbox && !self.worktrees.iter_mut().any(|(root, worktree)| worktree.matters(root, path, is_folder)) {
            return;
        }
        self.needs_search |= is_folder || path.ends_with(".gitignore");
        // Even reading the ledger touches its files, so only its live folder counts.
        if is_outbox || path.starts_with(live_folder(&self.state_dir)) {
            self.report(Changed::Ledger);
        } else if !path.starts_with(&self.state_dir) {
            self.report(Changed::Files);
        }
    }

    fn watch_new_folders(&mut self) -> notify::Result<()> {
        let known = self.watched.len();
        // A folder that is made before its parent's watch begins causes no event, so search until none is new.
        while self.needs_search {
            let all = self.worktrees.iter().flat_map(|(root, worktree)| worktree.folders(root));
            let new: HashSet<_> = all.filter(|folder| !self.watched.contains(folder) && folder.is_dir()).collect();
            self.needs_search = !new.is_empty();
            self.add_watches(new.iter().cloned().map(PathOp::watch_non_recursive).collect())?;
            self.watched.extend(new);
        }
        if self.watched.len() > known {
            // Files may have changed there before the watch began.
            self.report(Changed::Files);
        }
        Ok(())
    }

    /// A folder that is gone or unreadable is passed over. Running out of watches is an error.
    fn add_watches(&mut self, mut folders: Vec<PathOp>) -> notify::Result<()> {
        while let Err(failure) = self.watcher.update_paths(folders) {
            if matches!(failure.source.kind, notify::ErrorKind::MaxFilesWatch) || failure.origin.is_none() {
                return Err(failure.source);
            }
            folders = failure.remaining;
        }
        Ok(())
    }

    fn report(&self, changed: Changed) {
        (self.on_change)(changed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_worktrees_outbox_is_watched_before_it_exists() {
        let folder = tempfile::tempdir().unwrap();
        let (root, other) = (folder.path().join("main"), folder.path().join("other"));
        let mut worktree = WatchedWorktree::default();
        let outboxes = vec![crate::vcs::outbox_dir(&other)];
        worktree.update(&root, WatchList { metadata: Vec::new(), files: Vec::new(), outboxes });
        let expected = [".specdeck/outbox/live", ".specdeck/outbox", ".specdeck", ""].map(|path| other.join(path));
        assert_eq!(worktree.folders(&root).collect::<Vec<_>>(), expected);
        assert!(worktree.is_outbox(&other.join(".specdeck")) && !worktree.is_outbox(&other.join("src")));
    }

    #[test]
    fn an_ignored_path_matters_only_if_it_is_listed() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        std::fs::create_dir(root.join("src")).unwrap();
        std::fs::write(root.join(".gitignore"), "*.log\nmade/\n.*\n").unwrap();
        std::fs::write(root.join("src/.gitignore"), "!kept.log\n*.pyc\n").unwrap();
        let mut worktree = WatchedWorktree::default();
        for files in [vec!["tracked.log".into(), "made/deep/file".into()], vec![]] {
            worktree.update(root, WatchList { metadata: vec![root.join(".git")], files, outboxes: Vec::new() });
        }
        let mut matters = |path: &str| worktree.matters(root, &root.join(path), path.ends_with('/'));
        for path in ["new.rs", "src/kept.log", "tracked.log", "made/", "made/deep/file", ".git/HEAD", ".gitignore"] {
            assert!(matters(path), "{path}");
        }
        for path in ["dev.log", "src/dev.log", "src/a.pyc", "made/deep/other", "src/made/", "../elsewhere"] {
            assert!(!matters(path), "{path}");
        }
    }
}
