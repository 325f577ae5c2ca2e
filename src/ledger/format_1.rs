//! Converts the events of format 1, which were numbered rows, to records that are named by their content.
//!
//! It works on plain JSON, so that later changes to the types cannot alter what it writes.

use rusqlite::{Connection, OptionalExtension, Row, params};
use serde_json::{Value, json};

use super::events::{self, StoredEvent};
use super::{Time, from_json, to_json};
use crate::base::RepoPath;
use crate::vcs::Worktree;

pub fn convert_events(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch("CREATE TEMP TABLE new_ids (old INTEGER PRIMARY KEY, new TEXT NOT NULL)")?;
    let mut old_events = db.prepare("SELECT id, worktree, contract, at, signer, deed FROM events_of_format_1")?;
    let mut rows = old_events.query([])?;
    while let Some(row) = rows.next()? {
        // Rows were numbered in the order of their writing, so the number serves as the clock.
        let clock = row.get(0)?;
        let id = events::insert(db, clock, &to_json(&record_of(db, row)?)?)?;
        db.execute("INSERT INTO new_ids VALUES (?1, ?2)", params![clock, id.as_str()])?;
    }
    drop(rows);
    for field in ["$.seal", "$.latest_sealing"] {
        db.execute(
            "UPDATE runs SET facts = json_set(facts, ?1, (SELECT new FROM new_ids WHERE old = facts ->> ?1))
             WHERE CASE WHEN json_valid(facts) THEN facts ->> ?1 NOT NULL END",
            [field],
        )?;
    }
    db.execute_batch("DROP TABLE new_ids; DROP TABLE events_of_format_1")
}

fn record_of(db: &Connection, row: &Row) -> rusqlite::Result<StoredEvent<Value, Value>> {
    let (worktree, contract, at): (String, String, i64) = (row.get(1)?, row.get(2)?, row.get(3)?);
    let mut event: Value = from_json(row, 5)?;
    match event["kind"].as_str() {
        Some("approval") => event["result"] = approved_result(db, event["run"].as_i64())?,
        Some("rejection") => {
            let query = "SELECT facts ->> '$.version.snapshot' FROM runs
                WHERE worktree = ?1 AND contract = ?2 AND started <= ?3 AND json_valid(facts)
                ORDER BY started DESC, id DESC LIMIT 1";
            let reviewed = db.query_row(query, params![worktree, contract, at], |row| row.get::<_, Option<String>>(0));
            event["snapshot"] = json!(reviewed.optional()?.flatten().filter(|tree| !tree.is_empty()));
        }
        _ => {}
    }
    let (worktree, contract) = (Worktree::new(worktree), RepoPath::new(contract));
    Ok(StoredEvent { clock: row.get(0)?, at: Time(at), worktree, contract, signer: from_json(row, 4)?, event })
}

/// An approval whose run cannot be read gets an empty result, and so no longer stands.
fn approved_result(db: &Connection, run: Option<i64>) -> rusqlite::Result<Value> {
    let query = "SELECT facts FROM runs WHERE id = ?1 AND json_valid(facts)";
    let Some(facts) = db.query_row(query, [run], |row| from_json::<Value>(row, 0)).optional()? else {
        return Ok(json!({}));
    };
    let query = "SELECT body ->> 'name' FROM checks WHERE run = ?1 AND body ->> 'ruling' NOT NULL ORDER BY position";
    let rulings: Vec<String> = db.prepare(query)?.query_map([run], |row| row.get(0))?.collect::<Result<_, _>>()?;
    Ok(json!({"name": facts["name"], "summary": facts["summary"], "rulings": rulings, "partners": facts["partners"]}))
}
