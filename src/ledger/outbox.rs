//! Carries runs and halts out of a sandbox that keeps the ledger read-only.
//!
//! A sandboxed process works on a copy of the ledger in memory, and also writes each run and halt to a file in its
//! worktree's outbox. A process that can write the ledger takes them in. An agent could write such files too, so no
//! decision is ever taken from them, and their runs are marked as [`Origin::Sandboxed`].

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::{
    Annotations, Completeness, Digest, Event, EventKind, Ledger, LiveFile, Narrowing, Origin, Run, RunFacts, RunHead,
    RunId, RunState, Signer, Storage, Subject, Terms, Time, events, in_memory, live, runs, to_json,
};
use crate::base::files::is_missing_or_empty;
use crate::base::{Context, Error, RepoPath, Result};
use crate::vcs::{ObjectId, Worktree};
use crate::verdict::Check;

const RECORD: &str = "json";
const SNAPSHOT: &str = "snapshot";

/// One worktree's outbox. Its folder is made when the first file is written.
#[derive(Debug, Clone)]
pub struct Outbox {
    pub dir: PathBuf,
}

/// The content of one file in an outbox.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutboxRecord {
    Runs(Vec<SentRun>),
    Event { contract: RepoPath, at: Time, signer: Signer, event: Box<EventKind> },
}

/// A run is sent twice: when it begins, and when it has ended.
#[derive(Serialize, Deserialize)]
pub struct SentRun {
    contract: RepoPath,
    started: Time,
    ended: Option<Time>,
    /// While it runs, the name of its [`LiveFile`] in the outbox.
    live_file: Option<String>,
    pub facts: RunFacts,
    checks: Vec<Check>,
    annotations: Annotations,
    terms: Option<Terms>,
}

impl EventKind {
    /// Whether an agent or its hooks may say it themselves. Only such events pass through an outbox.
    pub fn is_agents_own(&self) -> bool {
        matches!(self, Self::Halt { .. } | Self::Held { .. } | Self::Idle { .. })
    }
}

impl Outbox {
    /// The files that hold an [`OutboxRecord`], oldest first.
    pub fn record_files(&self) -> Result<Vec<PathBuf>> {
        self.files(RECORD)
    }

    /// The files that hold a snapshot's git objects, as a pack.
    pub fn snapshot_files(&self) -> Result<Vec<PathBuf>> {
        self.files(SNAPSHOT)
    }

    fn files(&self, extension: &str) -> Result<Vec<PathBuf>> {
        // Files are deleted once they are taken in, so a link to another folder is not followed.
        let entries = match self.dir.canonicalize() {
            Ok(real) if real == self.dir => fs::read_dir(real).and_then(Iterator::collect::<io::Result<Vec<_>>>),
            Ok(_) => Ok(Vec::new()),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Vec::new()),
            Err(error) => Err(error),
        };
        let files = entries.cannot(format_args!("read {}", self.dir.display()))?.into_iter().map(|entry| entry.path());
        let mut files: Vec<_> = files.filter(|file| file.extension().is_some_and(|own| own == extension)).collect();
        files.sort();
        Ok(files)
    }

    /// `pack` is called only if the snapshot is not there yet.
    pub fn send_snapshot(&self, tree: &ObjectId, pack: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
        let name = format!("{}.{SNAPSHOT}", tree.as_str());
        if self.dir.join(&name).exists() { Ok(()) } else { self.write(&name, &pack()?) }
    }

    fn send(&self, record: &OutboxRecord) -> Result<()> {
        let name =
            format!("{:020}-{}.{RECORD}", UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos(), std::process::id());
        self.write(&name, to_json(record).cannot("write to the outbox")?.as_bytes())
    }

    /// The file gets its name once it is complete, so that nobody reads half of it.
    fn write(&self, name: &str, content: &[u8]) -> Result<()> {
        let written = self.create().and_then(|()| {
            let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
            file.write_all(content)?;
            file.persist(self.dir.join(name)).map(drop).map_err(io::Error::from)
        });
        written.cannot(format_args!("write to {}", self.dir.display()))
    }

    pub(super) fn create(&self) -> io::Result<()> {
        let ignore_file = self.dir.join(".gitignore");
        if is_missing_or_empty(&ignore_file) {
            fs::create_dir_all(&self.dir)?;
            fs::write(ignore_file, "*\n")?;
        }
        Ok(())
    }
}

/// Sending.
impl Ledger {
    /// If the ledger is read-only, this replaces it by a copy in memory that sends its runs and halts to `outbox`.
    pub fn or_outbox(self, outbox: Outbox) -> Result<Self> {
        let Storage::ReadOnly(error) = &self.storage else { return Ok(self) };
        let hint = "runs and halts wait in .specdeck/outbox for a specdeck that can write it; for anything else, make \
                    its folder writable, or free some space";
        let storage = Storage::Sandboxed(error.clone().hint(hint), outbox);
        Ok(Self { connection: self.read(|db| in_memory(Some(db)))?.into(), dir: self.dir, storage })
    }

    /// The outbox that this process writes to, if it is sandboxed.
    pub fn outbox(&self) -> Option<&Outbox> {
        if let Storage::Sandboxed(_, outbox) = &self.storage { Some(outbox) } else { None }
    }

    pub(super) fn send_runs(&self, runs: &[&mut Run], live_file: Option<&LiveFile>) -> Result<()> {
        let Some(outbox) = self.outbox().filter(|_| !runs.is_empty()) else { return Ok(()) };
        let sent = |run: &&mut Run| {
            let Run { head, checks, annotations } = Run::clone(run);
            Ok(SentRun {
                contract: head.subject.contract,
                started: head.started,
                ended: if let RunState::Ended(at) = head.state { Some(at) } else { None },
                live_file: live_file.map(LiveFile::name),
                terms: self.terms(&head.facts.version.digest)?,
                facts: head.facts,
                checks,
                annotations,
            })
        };
        outbox.send(&OutboxRecord::Runs(runs.iter().map(sent).collect::<Result<_>>()?))
    }

    /// In a sandbox, a person's decision is an error.
    pub(super) fn send_event(&self, subject: &Subject, signer: &Signer, event: &EventKind) -> Result<()> {
        let Some(outbox) = self.outbox().filter(|_| event.is_agents_own()) else { return self.check_writable() };
        let (contract, signer, event) = (subject.contract.clone(), signer.clone(), Box::new(event.clone()));
        outbox.send(&OutboxRecord::Event { contract, at: Time::now(), signer, event })
    }
}

/// The worktree that an outbox belongs to, and the ledger's events so far.
pub struct Sender<'a> {
    pub outbox: &'a Outbox,
    pub worktree: &'a Worktree,
    pub root: &'a Path,
    pub events: &'a [Event],
}

/// Taking in.
impl Ledger {
    /// Stores the record that was read from `file`, unless another process was faster.
    pub fn take_in(&self, file: &Path, record: OutboxRecord, sender: &Sender) -> Result<()> {
        if matches!(&record, OutboxRecord::Event { event, .. } if !event.is_agents_own()) {
            return Err(Error::refused("a decision cannot come from an outbox"));
        }
        let name = format!("outbox/{}", file.file_name().unwrap_or_default().display());
        self.write(|db| match record {
            _ if db.execute("INSERT OR IGNORE INTO imports VALUES (?1)", [name])? == 0 => Ok(()),
            OutboxRecord::Runs(runs) => runs.into_iter().try_for_each(|run| store_run(db, run, sender)),
            OutboxRecord::Event { contract, at, signer, event } => {
                // A seal ends a halt, even one that is taken in later.
                let is_later_seal = |known: &Event| {
                    matches!(known.kind, EventKind::Seal { .. }) && known.subject.contract == contract && known.at > at
                };
                if sender.events.iter().any(is_later_seal) {
                    return Ok(());
                }
                let subject = Subject { worktree: sender.worktree.clone(), contract };
                events::append(db, &subject, at.min(Time::now()), &signer, &event)
            }
        })?;
        live::remove_abandoned(&sender.outbox.dir);
        Ok(())
    }
}

fn store_run(db: &Connection, sent: SentRun, sender: &Sender) -> rusqlite::Result<()> {
    let SentRun { contract, started, ended, live_file, mut facts, checks, annotations, terms } = sent;
    let subject = Subject { worktree: sender.worktree.clone(), contract };
    facts.origin = Origin::Sandboxed;
    facts.folder = sender.root.into();
    // An approval then starts a run of its own.
    facts.completeness = facts.completeness.min(Completeness::Deferred);
    if ended.is_some() {
        facts.count(&checks);
    }
    // As the latest full run of approved code, it could withdraw the approval, or hide the run that has withdrawn it.
    let approves_it =
        |event: &Event| matches!(&event.kind, EventKind::Approval { version, .. } if *version == facts.version);
    if sender.events.iter().any(approves_it) {
        facts.narrowed_by.push(Narrowing::KnownInFull);
    }
    // Seals read their text from this table too, so the text has to match its digest.
    let digest = &facts.version.digest;
    if let Some(terms) = terms.filter(|terms| Digest::of(&terms.sources, &terms.runner_settings) == *digest) {
        db.execute("INSERT OR IGNORE INTO contracts VALUES (?1, ?2)", [digest.as_str(), &to_json(&terms)?])?;
    }
    let begun = "DELETE FROM runs WHERE worktree = ?1 AND contract = ?2 AND started = ?3 AND ended IS NULL
                 AND facts ->> 'origin' = 'sandboxed' RETURNING id";
    let key = params![subject.worktree.as_str(), subject.contract.as_str(), started.0];
    let id = db.query_row(begun, key, |row| row.get(0)).optional()?.map_or(RunId::Unrecorded, RunId::Recorded);
    let state = ended.map_or(RunState::Interrupted, RunState::Ended);
    // An absolute path as the owner leads to the outbox's live folder instead of the ledger's.
    let owner = live_file.map(|name| live::live_folder(&sender.outbox.dir).join(name).to_string_lossy().into_owned());
    let head = RunHead { id, subject, started: started.min(Time::now()), state, facts };
    runs::insert(db, &Run { head, checks, annotations }, owner).map(drop)
}
