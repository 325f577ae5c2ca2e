//! The records that go to other clones, those that come from them, and how far each remote is known.

use std::collections::HashMap;
use std::fs::File;

use rusqlite::{OptionalExtension, Row, params};
use serde_json::Value;

use super::events::{KindOnly, StoredEvent, intact_text};
use super::{EventId, EventKind, Ledger, Signer, Time, from_json};
use crate::base::{Context, RepoPath, Result};
use crate::vcs::ObjectId;

/// In bytes.
pub const LARGEST_RECORD: usize = 1024 * 1024;
/// In milliseconds. A clock from the far future would come after every decision until then.
const FURTHEST_AHEAD: i64 = 366 * 86_400_000;
/// A later version reads a remote anew, because it may know kinds that this one passed over.
const READER: &str = env!("CARGO_PKG_VERSION");

impl EventKind {
    /// The others are one person's marks, or the bookkeeping of one agent's loop.
    pub fn is_shared(&self) -> bool {
        use EventKind::{Approval, Escape, EscapeAnswer, Halt, Rejection, Ruling, Seal, Stamp, Unseal, Waiver};
        matches!(
            self,
            Seal { .. }
                | Unseal
                | Ruling { .. }
                | Waiver { .. }
                | Approval { .. }
                | Rejection { .. }
                | Stamp { .. }
                | Halt { .. }
                | Escape { .. }
                | EscapeAnswer { .. }
        )
    }
}

/// A record that is fit to pass between clones.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SharedRecord {
    pub id: EventId,
    pub text: String,
    clock: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Unfit {
    #[strum(to_string = "over the limit of 1 MB")]
    TooLarge,
    #[strum(to_string = "not readable as a decision")]
    Unreadable,
    #[strum(to_string = "of a kind that only a newer specdeck knows")]
    UnknownKind,
    #[strum(to_string = "of a kind that stays in its own clone")]
    Private,
    #[strum(to_string = "about a path outside the repository")]
    Outside,
    #[strum(to_string = "dated more than a year ahead")]
    FromTheFuture,
}

impl SharedRecord {
    pub fn parse(bytes: &[u8]) -> Result<Self, Unfit> {
        if bytes.len() > LARGEST_RECORD {
            return Err(Unfit::TooLarge);
        }
        let text = str::from_utf8(bytes).map_err(|_| Unfit::Unreadable)?;
        let record: StoredEvent<Signer, EventKind> = serde_json::from_str(text).map_err(|_| Unfit::Unreadable)?;
        match &record.event {
            EventKind::Unknown => return Err(Unfit::UnknownKind),
            kind if !kind.is_shared() => return Err(Unfit::Private),
            _ if record.clock.max(record.at.0) > Time::now().0 + FURTHEST_AHEAD => return Err(Unfit::FromTheFuture),
            _ if record.clock.min(record.at.0) < 0 => return Err(Unfit::Unreadable),
            _ => {}
        }
        check_names(&serde_json::from_str(text).map_err(|_| Unfit::Unreadable)?, "")?;
        Ok(Self { id: EventId::of(text), text: text.into(), clock: record.clock })
    }
}

/// Paths and object ids are handed to git and to the file system, so they must be no more than that.
fn check_names(value: &Value, key: &str) -> Result<(), Unfit> {
    match (value, key) {
        (Value::Object(fields), _) => fields.iter().try_for_each(|(key, value)| check_names(value, key)),
        // Serde would also take a struct as a list, whose fields have no keys to go by.
        (Value::Array(items), "notes" | "patches" | "failures" | "partners" | "rulings" | "waived" | "files") => items
            .iter()
            .try_for_each(|item| if item.is_array() { Err(Unfit::Unreadable) } else { check_names(item, key) }),
        (Value::Array(_), "" | "event" | "version" | "base" | "result" | "at" | "defect" | "answer") => {
            Err(Unfit::Unreadable)
        }
        (Value::String(id), "snapshot" | "began_at" | "commit" | "tree" | "stamped" | "seen_in") => {
            ObjectId::parse(id).filter(|parsed| parsed.as_str() == id).map(drop).ok_or(Unfit::Unreadable)
        }
        (Value::String(path), "contract" | "path" | "partners" | "files") => {
            let is_plain = |part: &[u8]| !matches!(part, b"" | b"." | b"..") && !part.contains(&0);
            let is_inside = RepoPath::new(path).as_bytes().split(|byte| *byte == b'/').all(is_plain);
            if is_inside { Ok(()) } else { Err(Unfit::Outside) }
        }
        _ => Ok(()),
    }
}

/// The ledger has all that a remote had at `tip`, and the remote has all of the ledger up to `position`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SyncPoint {
    pub tip: Option<ObjectId>,
    pub position: i64,
}

#[derive(Debug, Default)]
pub struct Outgoing {
    pub records: Vec<SharedRecord>,
    /// Why each of the other decisions cannot be shared.
    pub unfit: Vec<Unfit>,
    /// The last position that was looked at.
    pub position: i64,
}

impl Ledger {
    /// Makes other syncs of this clone wait, for as long as the file is open.
    pub fn lock_for_sync(&self) -> Result<File> {
        self.check_writable()?;
        File::create(self.dir.join("sync.lock")).and_then(|file| file.lock().map(|()| file)).cannot("lock the ledger")
    }

    pub fn sync_point(&self, remote: &str) -> Result<SyncPoint> {
        let query = "SELECT tip, position FROM remotes WHERE name = ?1 AND reader = ?2";
        let point = |row: &Row| {
            let tip = row.get::<_, Option<String>>(0)?;
            Ok(SyncPoint { tip: tip.as_deref().and_then(ObjectId::parse), position: row.get(1)? })
        };
        Ok(self.read(|db| db.query_row(query, [remote, READER], point).optional())?.unwrap_or_default())
    }

    /// Those from other clones are included, so that a remote which has lost them gets them back.
    pub fn records_after(&self, position: i64) -> Result<Outgoing> {
        self.read(|db| {
            let mut outgoing = Outgoing { position, ..Outgoing::default() };
            let mut query =
                db.prepare("SELECT id, record, position FROM events WHERE position > ?1 ORDER BY position")?;
            let mut rows = query.query([position])?;
            while let Some(row) = rows.next()? {
                outgoing.position = row.get(2)?;
                match SharedRecord::parse(intact_text(row)?.1.as_bytes()) {
                    Ok(record) => outgoing.records.push(record),
                    Err(Unfit::Private | Unfit::UnknownKind) => {}
                    Err(why) => outgoing.unfit.push(why),
                }
            }
            Ok(outgoing)
        })
    }

    pub fn has_synced(&self) -> Result<bool> {
        self.read(|db| db.query_row("SELECT EXISTS (SELECT 1 FROM remotes)", [], |row| row.get(0)))
    }

    /// How many of this clone's own decisions no remote has yet.
    pub fn unshared_count(&self) -> Result<usize> {
        let query = "SELECT record FROM events
            WHERE position > (SELECT coalesce(max(position), 0) FROM remotes) AND received IS NULL";
        let is_shared = |row: &Row| Ok(usize::from(from_json::<KindOnly>(row, 0)?.event.is_shared()));
        self.read(|db| db.prepare(query)?.query_map([], is_shared)?.sum())
    }

    /// Stores a remote's records, and how far the two now agree. Gives the number of those that were new.
    pub fn receive(&self, records: &[SharedRecord], remote: &str, reached: Option<&SyncPoint>) -> Result<usize> {
        self.write(|db| {
            let last = || db.query_row("SELECT coalesce(max(position), 0) FROM events", [], |row| row.get::<_, i64>(0));
            let mut insert =
                db.prepare("INSERT OR IGNORE INTO events (id, clock, record, received) VALUES (?1, ?2, ?3, ?4)")?;
            let (before, now, mut new) = (last()?, Time::now(), 0);
            for SharedRecord { id, text, clock } in records {
                new += insert.execute(params![id.as_str(), clock, text, now.0])?;
            }
            if let Some(SyncPoint { tip, position }) = reached {
                // What has just come from there need not go back, unless a decision was made in between.
                let position = if *position == before { last()? } else { *position };
                let values = params![remote, tip.as_ref().map(ObjectId::as_str), READER, position];
                db.execute("REPLACE INTO remotes VALUES (?1, ?2, ?3, ?4)", values)?;
            }
            Ok(new)
        })
    }

    pub fn record_text(&self, id: &EventId) -> Result<String> {
        self.read(|db| db.query_row("SELECT record FROM events WHERE id = ?1", [id.as_str()], |row| row.get(0)))
    }

    /// The key that signed each record whose signature has been checked. It is empty where no key did.
    pub fn signing_keys(&self) -> Result<HashMap<EventId, String>> {
        let query = "SELECT id, signing_key FROM events WHERE signing_key NOT NULL";
        self.read(|db| db.prepare(query)?.query_map([], |row| Ok((EventId(row.get(0)?), row.get(1)?)))?.collect())
    }

    pub fn keep_signing_keys(&self, keys: &[(EventId, String)]) -> Result<()> {
        self.write(|db| {
            let mut keep = db.prepare("UPDATE events SET signing_key = ?2 WHERE id = ?1")?;
            for (id, key) in keys {
                keep.execute([id.as_str(), key])?;
            }
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn seal() -> Value {
        json!({
            "clock": 1, "at": 1, "worktree": "", "contract": "specs/a.spec.md", "signer": {"who": "R", "how": "flag"},
            "event": {"kind": "seal", "digest": "d", "began_at": "a".repeat(40)},
        })
    }

    #[test]
    fn a_record_that_could_mislead_git_or_the_order_of_decisions_is_unfit() {
        assert!(SharedRecord::parse(seal().to_string().as_bytes()).is_ok());
        let note = |at| json!({"kind": "rejection", "notes": [{"text": "t", "at": at}]});
        for (place, value, expected) in [
            ("/contract", json!("../a.spec.md"), Unfit::Outside),
            ("/contract", json!("/etc/a.spec.md"), Unfit::Outside),
            ("/event", note(json!({"path": "a/../../b", "line": 1})), Unfit::Outside),
            ("/event", note(json!(["../b", 1])), Unfit::Unreadable),
            ("/event/began_at", json!("--output=file"), Unfit::Unreadable),
            ("/event/began_at", json!("HEAD"), Unfit::Unreadable),
            ("/event/digest", json!(7), Unfit::Unreadable),
            ("/event/digest", json!("d".repeat(LARGEST_RECORD)), Unfit::TooLarge),
            ("/event/kind", json!("later"), Unfit::UnknownKind),
            ("/event", json!({"kind": "dismissal", "cause": "c", "message": "m"}), Unfit::Private),
            ("/clock", json!(i64::MAX), Unfit::FromTheFuture),
            ("/at", json!(i64::MIN), Unfit::Unreadable),
        ] {
            let mut record = seal();
            *record.pointer_mut(place).unwrap() = value;
            assert_eq!(SharedRecord::parse(record.to_string().as_bytes()), Err(expected), "{place}");
        }
    }
}
