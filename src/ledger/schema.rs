//! The tables, and the steps that bring an older ledger up to them.

use std::fs::File;
use std::path::Path;

use rusqlite::Connection;

use crate::base::{Context, Error, Result};

/// Step N leads from version N to N + 1. A released step is never edited: add one.
const STEPS: [&str; 1] = ["
    CREATE TABLE runs (
        id       INTEGER PRIMARY KEY AUTOINCREMENT,
        worktree TEXT NOT NULL,
        contract TEXT NOT NULL,
        started  INTEGER NOT NULL,
        ended    INTEGER,
        owner    TEXT,
        is_full  INTEGER NOT NULL,
        passed   INTEGER NOT NULL,
        total    INTEGER NOT NULL,
        facts    TEXT NOT NULL
    );
    CREATE INDEX runs_by_subject ON runs (worktree, contract, started, id);
    CREATE INDEX full_runs ON runs (worktree, contract, started, id, passed, total) WHERE is_full AND ended NOT NULL;
    CREATE INDEX unfinished_runs ON runs (id) WHERE ended IS NULL;
    CREATE TABLE checks (
        run      INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
        position INTEGER NOT NULL,
        outcome  TEXT NOT NULL,
        body     TEXT NOT NULL,
        PRIMARY KEY (run, position)
    );
    CREATE TABLE remarks (run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, body TEXT NOT NULL);
    CREATE TABLE contracts (digest TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE timings (test TEXT PRIMARY KEY, millis INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE imports (name TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE events (
        id       INTEGER PRIMARY KEY AUTOINCREMENT,
        worktree TEXT NOT NULL,
        contract TEXT NOT NULL,
        at       INTEGER NOT NULL,
        signer   TEXT NOT NULL,
        deed     TEXT NOT NULL
    );
    CREATE TABLE drafts (worktree TEXT NOT NULL, contract TEXT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (worktree, contract));
    CREATE TABLE agents (worktree TEXT NOT NULL, contract TEXT NOT NULL, owner TEXT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (worktree, contract));
"];

const CURRENT: u32 = STEPS.len() as u32;

pub fn version(connection: &Connection) -> rusqlite::Result<u32> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

pub fn upgraded(connection: Connection, dir: &Path) -> rusqlite::Result<Connection> {
    if version(&connection)? < CURRENT {
        // Changing the journal mode does not wait for other processes, so first runs take turns.
        let _turn = File::open(dir).and_then(|folder| folder.lock().map(|()| folder));
        connection.pragma_update(None, "journal_mode", "wal")?;
        migrate(&connection)?;
    }
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;")?;
    Ok(connection)
}

pub fn migrate(connection: &Connection) -> rusqlite::Result<()> {
    for (reached, step) in (1..).zip(STEPS).skip(version(connection)? as usize) {
        connection.execute_batch(&format!("BEGIN IMMEDIATE; {step} PRAGMA user_version = {reached}; COMMIT;"))?;
    }
    Ok(())
}

pub fn unless_newer(connection: Connection, file: &Path) -> Result<Connection> {
    match version(&connection).cannot("read the ledger's version")? {
        found if found > CURRENT => Err(Error::input(format!(
            "the ledger {} is from a newer specdeck (format {found}; this one reads up to {CURRENT})",
            file.display()
        ))
        .hint("upgrade specdeck; the ledger was not touched")),
        _ => Ok(connection),
    }
}
