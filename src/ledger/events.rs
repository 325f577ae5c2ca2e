//! Decisions and other things said about a contract. They are only ever added.
//!
//! Each is one JSON record, named by the hash of its text. The name shows damage, and lets two ledgers be merged.

use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};

use super::{Base, Digest, EventId, Ledger, RunId, Storage, Subject, Time, Version, damaged, from_json, to_json};
use crate::base::{RepoPath, Result, text};
use crate::vcs::{ObjectId, Patch, Worktree};
use crate::verdict::proof::ProofTotals;
use crate::verdict::{Failure, Location, Opinion, Summary, Verdict};

const SIGNATURE_FIELD: &str = ",\"signature\":\"";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum How {
    Cockpit,
    /// Answered a question at a terminal.
    Prompt,
    /// Passed `--yes`.
    Flag,
    /// A command that asks nothing.
    Command,
}

impl How {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Cockpit => "in the cockpit",
            Self::Prompt => "at a terminal",
            Self::Flag => "with --yes",
            Self::Command => "by command",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signer {
    pub who: String,
    pub how: How,
}

/// A reviewer's comment.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub text: String,
    pub scenario: Option<String>,
    pub at: Option<Location>,
    /// What that line read, since its number may shift.
    pub code: Option<String>,
    #[serde(default)]
    pub line_state: NotedLineState,
    /// How many of the following lines it is also about.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub more_lines: usize,
    /// The agent reads such a draft at once, without a send-back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_of_dropped_hunk: bool,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

/// What has become of the line that a note is about.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NotedLineState {
    #[default]
    Present,
    /// The change under review deleted it.
    Deleted,
    /// It was edited or deleted after the note was written.
    ChangedSince,
}

impl Note {
    pub fn quote(line: &str) -> String {
        text::shortened(line.trim(), 80)
    }

    /// Such as `src/lib.rs:10`, or `src/lib.rs:10-14`.
    pub fn place(&self) -> Option<String> {
        let at = self.at.as_ref()?;
        Some(if self.more_lines == 0 {
            at.to_string()
        } else {
            format!("{at}-{}", at.line.saturating_add(self.more_lines))
        })
    }

    /// For the person who wrote it, who needs no quote of a hunk that they dropped.
    pub fn brief(&self) -> String {
        if self.is_of_dropped_hunk { self.text.lines().next().unwrap_or_default().into() } else { self.to_string() }
    }

    /// Several deleted lines may stand before the same line, and only their text tells them apart.
    pub fn is_on_same_place(&self, other: &Self) -> bool {
        let deleted = |note: &Self| note.code.clone().filter(|_| note.line_state == NotedLineState::Deleted);
        (&self.at, &self.scenario, deleted(self)) == (&other.at, &other.scenario, deleted(other))
    }
}

impl std::fmt::Display for Note {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let lead = match (self.line_state, self.more_lines) {
            (NotedLineState::Present, 0) => "the line read",
            (NotedLineState::Present, _) => "the first line read",
            (NotedLineState::Deleted, _) => "about a deleted line, which read",
            (NotedLineState::ChangedSince, 0) => "the line has changed since; it read",
            (NotedLineState::ChangedSince, _) => "the lines have changed since; the first read",
        };
        match (self.place(), &self.scenario) {
            (Some(at), _) => match self.code.as_deref().filter(|code| !code.is_empty()) {
                Some(code) => write!(f, "{at}: {} ({lead}: {code})", self.text),
                None => write!(f, "{at}: {}", self.text),
            },
            (None, Some(scenario)) => write!(f, "On \"{scenario}\": {}", self.text),
            (None, None) => self.text.fmt(f),
        }
    }
}

/// All that a stamp says about the approved run, so that an approval needs no run beside it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ApprovedResult {
    pub name: String,
    pub summary: Summary,
    /// The scenarios that a person ruled on.
    pub rulings: Vec<String>,
    /// The values of `Spec-Waived:`.
    pub waived: Vec<String>,
    /// The other contracts whose work the snapshot holds.
    pub partners: Vec<RepoPath>,
    /// The values of `Spec-Patch:`.
    pub patches: Vec<Patch>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<ProofTotals>,
    /// The approver's signature of the stamp, so that someone else can write that stamp.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stamp_signature: Option<String>,
}

/// A `run` only points at evidence in this ledger, and so is unrecorded in another clone's event. What was decided is
/// in the other fields.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EventKind {
    /// `began_at` is the commit at which the contract was first sealed.
    Seal {
        digest: Digest,
        began_at: Option<ObjectId>,
        /// The fingerprint of the settings at base, which the sealed ones replace.
        #[serde(default)]
        base_settings: String,
    },
    Unseal,
    Ruling {
        run: RunId,
        version: Version,
        scenario: String,
        verdict: Verdict,
        note: String,
    },
    Opinion {
        version: Version,
        scenario: String,
        opinion: Opinion,
    },
    Approval {
        run: RunId,
        version: Version,
        base: Base,
        note: String,
        #[serde(default)]
        result: Box<ApprovedResult>,
    },
    Rejection {
        notes: Vec<Note>,
        /// The code that was sent back.
        #[serde(default)]
        snapshot: Option<ObjectId>,
        /// Its change, by which it is known after a rebase.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        patches: Vec<Patch>,
    },
    Waiver {
        digest: Digest,
        /// The check's title.
        check: String,
        failures: Vec<Failure>,
        note: String,
    },
    /// A person has read the finding with this cause, and need not see it again.
    Dismissal {
        cause: String,
        message: String,
    },
    Stamp {
        run: RunId,
        version: Version,
        commit: ObjectId,
    },
    Halt {
        digest: Digest,
        reason: String,
    },
    Escape {
        defect: Box<super::Defect>,
    },
    EscapeAnswer {
        escape: EventId,
        answer: super::EscapeAnswer,
        gap: Option<super::Gap>,
    },
    /// The stop hook sent the agent back to work on this version.
    Held {
        version: Version,
    },
    /// The agent had its turn, and left this version as it was.
    Idle {
        version: Version,
    },
    /// A kind that a later version wrote. It stays in the ledger, and decides nothing here.
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    pub id: EventId,
    /// The time, or more if its writer knew of a higher clock. Events are ordered by this, and then by `id`.
    pub clock: i64,
    pub subject: Subject,
    pub at: Time,
    pub signer: Signer,
    pub kind: EventKind,
    /// When `sync` brought it from another clone.
    pub received: Option<Time>,
}

impl Event {
    /// Whether a decision that belongs to one worktree holds in this one. Another clone's worktrees mean nothing here,
    /// and neither does the one from which a revision was reviewed.
    pub fn holds_in(&self, worktree: &Worktree) -> bool {
        let own = &self.subject.worktree;
        own == worktree || self.received.is_some() || own.is_revision() || worktree.is_revision()
    }
}

/// An event as it is stored.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredEvent<S, K> {
    pub clock: i64,
    pub at: Time,
    pub worktree: Worktree,
    pub contract: RepoPath,
    pub signer: S,
    pub event: K,
}

/// Only the kind of a record, which is all that can be read of one from a later version.
#[derive(Deserialize)]
pub(super) struct KindOnly {
    pub event: EventKind,
}

pub(super) fn insert(db: &Connection, clock: i64, record: &str) -> rusqlite::Result<EventId> {
    let id = EventId::of(record);
    db.prepare_cached("INSERT OR IGNORE INTO events (id, clock, record) VALUES (?1, ?2, ?3)")?
        .execute(params![id.0, clock, record])?;
    Ok(id)
}

/// Going by the time puts two decisions that were made without knowing of each other in the order that people expect.
fn next_clock(db: &Connection, at: Time) -> rusqlite::Result<i64> {
    db.query_row("SELECT max(coalesce(max(clock), 0) + 1, ?1) FROM events", [at.0], |row| row.get(0))
}

pub(super) fn append(
    db: &Connection,
    subject: &Subject,
    at: Time,
    signer: &Signer,
    event: &EventKind,
) -> rusqlite::Result<()> {
    let clock = next_clock(db, at)?;
    let Subject { worktree, contract } = subject.clone();
    insert(db, clock, &to_json(&StoredEvent { clock, at, worktree, contract, signer, event })?).map(drop)
}

/// A signed record is its unsigned text with this last field. Gives that text, and the signature.
pub fn split_signature(record: &str) -> Option<(String, &str)> {
    let (fields, signature) = record.strip_suffix("\"}")?.rsplit_once(SIGNATURE_FIELD)?;
    let is_base64 = signature.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    is_base64.then(|| (format!("{fields}}}"), signature))
}

fn with_signature(record: &str, signature: &str) -> String {
    format!("{}{SIGNATURE_FIELD}{signature}\"}}", record.strip_suffix('}').unwrap_or(record))
}

/// The id and the record in a row's first two columns.
pub(super) fn intact_text<'a>(row: &'a Row) -> rusqlite::Result<(EventId, &'a str)> {
    let (id, text) = (EventId(row.get(0)?), row.get_ref(1)?.as_str()?);
    if EventId::of(text) == id { Ok((id, text)) } else { Err(damaged(1, "a decision no longer matches its hash")) }
}

/// `None` for a kind that this version does not know.
fn read_event(row: &Row) -> rusqlite::Result<Option<Event>> {
    let (id, _) = intact_text(row)?;
    match from_json::<StoredEvent<Signer, EventKind>>(row, 1) {
        Ok(StoredEvent { event: EventKind::Unknown, .. }) => Ok(None),
        Ok(StoredEvent { clock, at, worktree, contract, signer, event: mut kind }) => {
            let received = row.get::<_, Option<i64>>(2)?.map(Time);
            if let EventKind::Ruling { run, .. } | EventKind::Approval { run, .. } | EventKind::Stamp { run, .. } =
                &mut kind
                && received.is_some()
            {
                *run = RunId::Unrecorded;
            }
            Ok(Some(Event { id, clock, subject: Subject { worktree, contract }, at, signer, kind, received }))
        }
        Err(_) if matches!(from_json(row, 1), Ok(KindOnly { event: EventKind::Unknown })) => Ok(None),
        Err(cause) => Err(cause),
    }
}

impl Ledger {
    pub fn record(&self, subject: &Subject, signer: &Signer, kind: &EventKind) -> Result<()> {
        // A lost run can be run again, but a decision has to survive a power cut.
        self.read(|db| db.pragma_update(None, "synchronous", "full"))?;
        self.send_event(subject, signer, kind)?;
        self.write(|db| append(db, subject, Time::now(), signer, kind))
    }

    /// `sign` gets the record's text. It may wait for a passphrase, so no transaction is open meanwhile.
    pub fn record_signed(
        &self,
        subject: &Subject,
        signer: &Signer,
        event: &EventKind,
        sign: impl FnOnce(&str) -> Result<Option<String>>,
    ) -> Result<()> {
        self.check_writable()?;
        let (Subject { worktree, contract }, at) = (subject.clone(), Time::now());
        let clock = self.read(|db| next_clock(db, at))?;
        let text = self.read(|_| to_json(&StoredEvent { clock, at, worktree, contract, signer, event }))?;
        let record = sign(&text)?.map_or(text.clone(), |signature| with_signature(&text, &signature));
        self.read(|db| db.pragma_update(None, "synchronous", "full"))?;
        self.write(|db| insert(db, clock, &record).map(drop))
    }

    /// All of a known kind, in no particular order.
    pub fn events(&self) -> Result<Vec<Event>> {
        if let Storage::Unreadable(error) = &self.storage {
            return Err(error.clone());
        }
        let query = "SELECT id, record, received FROM events";
        self.read(|db| db.prepare(query)?.query_map([], read_event)?.filter_map(Result::transpose).collect())
    }

    /// Events are only ever added, so their number tells whether there are new ones.
    pub fn event_count(&self) -> Result<i64> {
        self.read(|db| db.query_row("SELECT count(*) FROM events", [], |row| row.get(0)))
    }

    /// The keys of all worktrees that have a run or a decision of their own.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        let query = "SELECT worktree FROM runs UNION SELECT record ->> 'worktree' FROM events WHERE received IS NULL";
        let keys: Vec<Option<String>> =
            self.read(|db| db.prepare(query)?.query_map([], |row| row.get(0))?.collect())?;
        Ok(keys.into_iter().flatten().map(Worktree::new).collect())
    }

    /// Comments that have not been sent yet.
    pub fn drafts(&self, subject: &Subject) -> Result<Vec<Note>> {
        let query = "SELECT body FROM drafts WHERE worktree = ?1 AND contract = ?2";
        let key = [subject.worktree.as_str(), subject.contract.as_str()];
        Ok(self.read(|db| db.query_row(query, key, |row| from_json(row, 0)).optional())?.unwrap_or_default())
    }

    pub fn set_drafts(&self, subject: &Subject, notes: &[Note]) -> Result<()> {
        self.check_writable()?;
        self.write(|db| {
            let values = [subject.worktree.as_str(), subject.contract.as_str(), &to_json(&notes)?];
            db.execute("REPLACE INTO drafts VALUES (?1, ?2, ?3)", values).map(drop)
        })
    }
}
