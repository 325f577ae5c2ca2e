//! The SQLite database of runs and decisions, shared by all worktrees of a repository.

mod at_work;
mod escapes;
mod events;
mod exchange;
mod findings;
mod format_1;
mod live;
mod outbox;
mod records;
mod results;
mod runs;
mod schema;
mod taken_up;
mod tallies;
#[cfg(test)]
mod tests;
mod texts;
mod time;
mod viewed;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

pub use at_work::AgentLog;
pub use escapes::{Defect, EscapeAnswer, Gap};
pub use events::{ApprovedResult, Event, EventKind, How, Note, NotedLineState, Signer, split_signature};
pub use exchange::{LARGEST_RECORD, SharedRecord, SyncPoint, Unfit};
pub use findings::{Exhibit, Finding, FindingKind};
pub use live::{LiveFile, live_folder};
pub use outbox::{Outbox, OutboxRecord, Sender};
pub use records::*;
pub use runs::Among;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use taken_up::TakenUp;
pub use tallies::RuleTally;
pub use time::Time;
pub use viewed::ViewMark;

use crate::base::{Error, Result, locked};
use crate::vcs::Access;

const FILE: &str = "ledger.sqlite";
/// This empty file says that the ledger was once whole. SQLite takes a file that was cut to nothing for a new database.
const MADE: &str = "ledger-made";
const HEADER_BYTES: u64 = 100;

#[derive(Debug)]
pub struct Ledger {
    connection: Mutex<Connection>,
    dir: PathBuf,
    storage: Storage,
}

#[derive(Debug)]
enum Storage {
    Writable,
    /// The records can be read, and none added.
    ReadOnly(Error),
    /// A copy in memory stands in for a read-only ledger, and sends its runs and halts to an outbox.
    Sandboxed(Error, Outbox),
    /// There is a ledger, and an empty one stands in for it.
    Unreadable(Error),
}

impl Ledger {
    /// Only a ledger from a newer version is an error. One that is damaged or cannot be written is left as it is,
    /// and [`Self::write_error`] says so.
    pub fn open(dir: &Path, access: Access) -> Result<Self> {
        let file = dir.join(FILE);
        let ledger = |connection, storage| Self { connection: Mutex::new(connection), dir: dir.into(), storage };
        let empty = || in_memory(None).map_err(|cause| explain(&file, &cause));
        if access == Access::Look && !file.exists() {
            return Ok(ledger(empty()?, Storage::Writable));
        }
        let made = dir.join(MADE);
        if !file.exists() {
            fs::remove_file(&made).ok();
        } else if made.exists() && file.metadata().is_ok_and(|found| found.len() < HEADER_BYTES) {
            let code = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_NOTADB);
            let cause = rusqlite::Error::SqliteFailure(code, Some("it was emptied".into()));
            return Ok(ledger(empty()?, Storage::Unreadable(explain(&file, &cause))));
        }
        // If this fails, so does opening the file, with the better message.
        fs::create_dir_all(dir).ok();
        let opened = connect(&file, OpenFlags::default()).and_then(unless_read_only);
        let error = match opened.and_then(|open| schema::upgraded(open, dir)) {
            Ok(connection) => {
                let connection = schema::unless_newer(connection, &file)?;
                if access == Access::Record && !made.exists() {
                    // Without it, only the check above is lost.
                    fs::write(&made, "").ok();
                }
                return Ok(ledger(connection, Storage::Writable));
            }
            Err(cause) => explain(&file, &cause),
        };
        Ok(match read_only(&file) {
            Some(connection) => ledger(schema::unless_newer(connection, &file)?, Storage::ReadOnly(error)),
            None if file.exists() => ledger(empty()?, Storage::Unreadable(error)),
            None => ledger(empty()?, Storage::ReadOnly(error)),
        })
    }

    /// Why nothing can be recorded, if so.
    pub fn write_error(&self) -> Option<&Error> {
        match &self.storage {
            Storage::Writable => None,
            Storage::ReadOnly(error) | Storage::Sandboxed(error, _) | Storage::Unreadable(error) => Some(error),
        }
    }

    pub fn check_writable(&self) -> Result<()> {
        self.write_error().cloned().map_or(Ok(()), Err)
    }

    /// Runs and halts can be recorded in a sandbox too.
    fn check_takes_runs(&self) -> Result<()> {
        if self.outbox().is_some() { Ok(()) } else { self.check_writable() }
    }

    fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        query(&locked(&self.connection)).map_err(|cause| explain(&self.dir.join(FILE), &cause))
    }

    /// Makes all of `change` or none, and tells open cockpits.
    fn write<T>(&self, change: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.check_takes_runs()?;
        let written = self.read(|connection| {
            let transaction =
                rusqlite::Transaction::new_unchecked(connection, rusqlite::TransactionBehavior::Immediate)?;
            let written = change(&transaction)?;
            transaction.commit().map(|()| written)
        })?;
        live::notify_cockpits(&self.dir);
        Ok(written)
    }
}

fn connect(file: &Path, flags: OpenFlags) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(file, flags)?;
    connection.busy_timeout(Duration::from_secs(30))?;
    // Or SQLite would plan a cached query anew for each set of values.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(connection)
}

/// SQLite opens a file that it may not write for reading, and says nothing.
fn unless_read_only(connection: Connection) -> rusqlite::Result<Connection> {
    if connection.is_readonly(rusqlite::MAIN_DB)? {
        let code = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_READONLY);
        return Err(rusqlite::Error::SqliteFailure(code, Some("it is read-only".into())));
    }
    Ok(connection)
}

/// Seals must still hold in a sandbox that can only read.
fn read_only(file: &Path) -> Option<Connection> {
    let immutable = format!("file:{}?immutable=1", file.to_string_lossy().replace('%', "%25").replace('?', "%3f"));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    [file, Path::new(&immutable)].into_iter().find_map(|name| {
        let connection = connect(name, flags).ok()?;
        match schema::version(&connection).ok()? {
            0 => None,
            schema::CURRENT.. => Some(connection),
            _ => in_memory(Some(&connection)).ok(),
        }
    })
}

/// An empty ledger, or an upgraded copy of one that cannot be upgraded in place.
fn in_memory(original: Option<&Connection>) -> rusqlite::Result<Connection> {
    let mut connection = connect(Path::new(":memory:"), OpenFlags::default())?;
    if let Some(original) = original {
        rusqlite::backup::Backup::new(original, &mut connection)?.run_to_completion(i32::MAX, Duration::ZERO, None)?;
    }
    schema::migrate(&connection).map(|()| connection)
}

fn explain(file: &Path, cause: &rusqlite::Error) -> Error {
    let file = file.display();
    match cause.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) | None => {
            let cause = match cause {
                rusqlite::Error::FromSqlConversionFailure(_, _, cause) => format!("a record cannot be read: {cause}"),
                other => other.to_string(),
            };
            Error::system(format!("the ledger {file} is damaged ({cause}), so its seals and approvals do not count"))
                .hint("restore it from a backup, or move it aside to start a new one")
        }
        Some(_) => Error::system(format!("the ledger {file} cannot be written ({cause})"))
            .hint("make its folder writable, or free some space"),
    }
}

fn to_json(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))
}

fn from_json<T: DeserializeOwned>(row: &rusqlite::Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|cause| damaged(column, cause))
}

fn damaged(column: usize, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, cause.into())
}
