//! Takes in the runs and halts that sandboxed agents have left in their worktrees' outboxes.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::base::{Context, Error, Result};
use crate::ledger::{Ledger, Outbox, OutboxRecord, Sender};
use crate::vcs::{self, Access, Repo};

/// Records that were read from an outbox, each with its file.
pub type Waiting = Vec<(PathBuf, Vec<u8>)>;

pub fn of(root: &Path) -> Outbox {
    Outbox { dir: vcs::outbox_dir(root) }
}

/// A sandboxed process reads these before the ledger. Otherwise it could miss one that is being taken in just then.
pub fn waiting(root: &Path) -> Result<Waiting> {
    read_all(of(root).record_files()?)
}

/// A file that has vanished was taken in by another process.
fn read_all(files: Vec<PathBuf>) -> Result<Waiting> {
    let read = |file: PathBuf| match fs::read(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        content => Some(content.cannot(format_args!("read {}", file.display())).map(|content| (file, content))),
    };
    files.into_iter().filter_map(read).collect()
}

/// Takes in the records of the repository's own worktree. A file that cannot be taken in stays, with a warning.
/// A sandboxed process takes them only into its copy of the ledger, and deletes nothing.
pub fn take_in(repo: &Repo, ledger: &Ledger, waiting: Waiting, warn: &dyn Fn(&Error)) -> Result<()> {
    if waiting.is_empty() {
        return Ok(());
    }
    let is_sandboxed = ledger.outbox().is_some();
    // A project that only looks would keep the objects in a temporary folder.
    let writer = (!is_sandboxed).then(|| Repo::open(&repo.root, Access::Record)).transpose()?;
    let repo = writer.as_ref().unwrap_or(repo);
    let (outbox, events) = (of(&repo.root), ledger.events()?);
    let finish = |file: &Path, taken: Result<()>| match taken {
        Ok(()) if is_sandboxed => {}
        // If the file stays, it is only read again. No record is stored twice.
        Ok(()) => {
            fs::remove_file(file).ok();
        }
        Err(error) => warn(
            &Error::input(format!("{} was not taken in: {}", file.display(), error.cause))
                .hint("delete it if this persists"),
        ),
    };
    for (file, pack) in read_all(outbox.snapshot_files()?)? {
        finish(&file, repo.unpack(pack));
    }
    let sender = Sender { outbox: &outbox, worktree: &repo.worktree, root: &repo.root, events: &events };
    for (file, json) in waiting {
        let taken = str::from_utf8(&json).cannot("read it").and_then(|json| {
            let record = serde_json::from_str(json).cannot("read it")?;
            keep_snapshots(repo, &record)?;
            ledger.take_in(&file, record, &sender)
        });
        finish(&file, taken);
    }
    Ok(())
}

/// Later runs are compared with this one, and would fail if its code were missing.
fn keep_snapshots(repo: &Repo, record: &OutboxRecord) -> Result<()> {
    let OutboxRecord::Runs(runs) = record else { return Ok(()) };
    let trees: Vec<_> = runs.iter().flat_map(|run| [&run.facts.version.snapshot, &run.facts.base.tree]).collect();
    if trees.iter().all(|tree| repo.tree_of(tree).is_ok_and(|found| found == **tree)) {
        return repo.keep(&trees);
    }
    Err(Error::input("the code that it ran on is missing"))
}
