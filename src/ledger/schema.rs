//! The tables, and the steps that bring an older ledger up to them.

use std::fs::File;
use std::path::Path;

use rusqlite::{Connection, Transaction, TransactionBehavior};

use crate::base::{Context, Error, Result};

type Migration = fn(&Connection) -> rusqlite::Result<()>;

/// Step N leads from version N to N + 1. A released step is never edited: add one.
const STEPS: [Migration; 3] = [|db| db.execute_batch(FORMAT_1), to_format_2, |db| db.execute_batch(FORMAT_3)];

const FORMAT_1: &str = "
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
";

const FORMAT_2: &str = "
    ALTER TABLE events RENAME TO events_of_format_1;
    CREATE TABLE events (
        position    INTEGER PRIMARY KEY,
        id          TEXT NOT NULL UNIQUE,
        clock       INTEGER NOT NULL,
        record      TEXT NOT NULL,
        received    INTEGER,
        signing_key TEXT
    );
    CREATE TABLE remotes (name TEXT PRIMARY KEY, tip TEXT, reader TEXT NOT NULL, position INTEGER NOT NULL);
    CREATE INDEX events_by_clock ON events (clock);
    CREATE TABLE texts (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, text TEXT NOT NULL);
    CREATE TABLE texts_of_runs (
        run  INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
        text INTEGER NOT NULL,
        PRIMARY KEY (run, text)
    ) WITHOUT ROWID;
    CREATE TABLE proofs (snapshot TEXT NOT NULL, base TEXT NOT NULL, digest TEXT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (snapshot, base, digest));
    CREATE TABLE challenges (snapshot TEXT NOT NULL, base TEXT NOT NULL, digest TEXT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (snapshot, base, digest));
    CREATE TABLE model_answers (snapshot TEXT NOT NULL, key TEXT NOT NULL, answer TEXT NOT NULL,
        PRIMARY KEY (snapshot, key));
    CREATE TABLE attempts (contract TEXT NOT NULL, snapshot TEXT NOT NULL, at INTEGER NOT NULL,
        PRIMARY KEY (contract, snapshot)) WITHOUT ROWID;
    CREATE TABLE rule_tallies (
        rule             TEXT NOT NULL,
        day              TEXT NOT NULL,
        runs             INTEGER NOT NULL,
        failures         INTEGER NOT NULL,
        searches_no_file INTEGER NOT NULL,
        PRIMARY KEY (rule, day)
    ) WITHOUT ROWID;
    CREATE TABLE viewed (mark BLOB PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE dismissed_lanes (run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE);
    CREATE TABLE taken_up (
        worktree TEXT NOT NULL,
        branch   TEXT NOT NULL,
        contract TEXT NOT NULL,
        PRIMARY KEY (worktree, branch, contract)
    ) WITHOUT ROWID;
    CREATE TABLE passed_checks (key TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID;
";

const FORMAT_3: &str = "
    CREATE TABLE probes (snapshot TEXT NOT NULL, base TEXT NOT NULL, digest TEXT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (snapshot, base, digest));
";

fn to_format_2(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch(FORMAT_2)?;
    super::format_1::convert_events(db)?;
    super::tallies::count_earlier_runs(db)
}

pub const CURRENT: u32 = STEPS.len() as u32;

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
        let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
        step(&transaction)?;
        transaction.pragma_update(None, "user_version", reached)?;
        transaction.commit()?;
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
