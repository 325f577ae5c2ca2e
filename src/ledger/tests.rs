//! Every version must read the ledgers of all earlier ones whole. A fixture is never made anew: a new format adds one.

use std::collections::HashSet;

use serde_json::Value;

use super::*;
use crate::verdict::{Check, CheckKind, Evidence, Verdict};

const FORMAT_1: &[u8] = include_bytes!("../../tests/fixtures/ledger-1.sqlite");
const FORMAT_2: &[u8] = include_bytes!("../../tests/fixtures/ledger-2.sqlite");

/// Whether all that was stored is still there. A renamed field would otherwise fall to its default unnoticed.
fn survives(stored: &Value, read: &Value) -> bool {
    match (stored, read) {
        (Value::Object(stored), Value::Object(read)) => {
            stored.iter().all(|(key, value)| read.get(key).is_some_and(|again| survives(value, again)))
        }
        (Value::Array(stored), Value::Array(read)) => {
            stored.len() == read.len() && stored.iter().zip(read).all(|(value, again)| survives(value, again))
        }
        _ => stored == read,
    }
}

fn assert_survives<T: Serialize + DeserializeOwned>(ledger: &Ledger, table: &str, column: &str) {
    let both = |row: &rusqlite::Row| Ok((from_json::<Value>(row, 0)?, from_json::<T>(row, 0)?));
    let query = format!("SELECT {column} FROM {table}");
    let rows: Vec<_> = ledger.read(|db| db.prepare(&query)?.query_map([], both)?.collect()).unwrap();
    assert!(!rows.is_empty(), "{table}");
    for (stored, read) in rows {
        assert!(survives(&stored, &serde_json::to_value(read).unwrap()), "{table}.{column}: {stored}");
    }
}

fn open(fixture: &[u8]) -> (tempfile::TempDir, Ledger) {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join(FILE), fixture).unwrap();
    let ledger = Ledger::open(dir.path(), Access::Record).unwrap();
    assert_eq!(ledger.write_error(), None);
    (dir, ledger)
}

fn sorted_events(ledger: &Ledger) -> Vec<Event> {
    let mut events = ledger.events().unwrap();
    events.sort_by_key(|event| event.clock);
    events
}

fn assert_whole(ledger: &Ledger, kinds_of_events: usize) {
    assert_survives::<RunFacts>(ledger, "runs", "facts");
    assert_survives::<CheckSummary>(ledger, "checks", "outcome");
    // Format 1 noted which scenarios had failed before. The earlier runs say that too, so the note is not read.
    assert_survives::<Annotations>(ledger, "remarks", "json_remove(body, '$.seen_failing')");
    assert_survives::<Terms>(ledger, "contracts", "body");
    assert_survives::<events::StoredEvent<Signer, EventKind>>(ledger, "events", "record");
    assert_survives::<Check>(ledger, "checks WHERE body NOT LIKE '%$texts%'", "body");

    let events = ledger.events().unwrap();
    assert_eq!(
        events.iter().map(|event| std::mem::discriminant(&event.kind)).collect::<HashSet<_>>().len(),
        kinds_of_events
    );
    for head in ledger.recent(u32::MAX).unwrap().iter().filter(|head| head.facts.origin != Origin::Imported) {
        assert_eq!(ledger.run(head.id).unwrap().unwrap().checks.len(), head.facts.summary.total);
        let digest = &head.facts.version.digest;
        let terms = ledger.terms(digest).unwrap().unwrap();
        assert_eq!(Digest::of(&terms.sources, &terms.runner_settings), *digest, "stamps rest on this recipe");
        for id in head.facts.seal.iter().chain(&head.facts.latest_sealing) {
            assert!(
                events
                    .iter()
                    .any(|event| event.id == *id && matches!(event.kind, EventKind::Seal { .. } | EventKind::Unseal))
            );
        }
    }
}

#[test]
fn a_ledger_of_format_1_opens_whole() {
    let (_dir, ledger) = open(FORMAT_1);
    assert_whole(&ledger, 10);
    assert_survives::<Vec<Note>>(&ledger, "drafts", "body");
    assert_survives::<AgentLog>(&ledger, "agents", "body");

    let untouched = tempfile::NamedTempFile::new().unwrap();
    fs::write(&untouched, FORMAT_1).unwrap();
    let db = Connection::open(&untouched).unwrap();
    let mut rows = db.prepare("SELECT at, deed FROM events ORDER BY id").unwrap();
    let before: Vec<(i64, Value)> =
        rows.query_map([], |row| Ok((row.get(0)?, from_json(row, 1)?))).unwrap().flatten().collect();
    let after = sorted_events(&ledger);
    assert_eq!(before.len(), after.len());
    for ((at, stored), event) in before.iter().zip(after) {
        assert!(*at == event.at.0 && survives(stored, &serde_json::to_value(&event.kind).unwrap()), "{stored}");
        if let EventKind::Approval { run, result, .. } = event.kind {
            let run = ledger.existing_run(run).unwrap();
            let ruled = run.checks.iter().filter(|check| check.ruling.is_some()).map(|check| check.name.clone());
            assert_eq!((result.summary, result.rulings), (run.head.facts.summary, ruled.collect()));
        }
    }
}

#[test]
fn a_ledger_of_format_2_opens_whole() {
    let (_dir, ledger) = open(FORMAT_2);
    assert_whole(&ledger, 11);
    assert_survives::<crate::verdict::proof::Proof>(&ledger, "proofs", "body");
    assert_survives::<crate::verdict::challenge::Challenge>(&ledger, "challenges", "body");
}

#[test]
fn a_ledger_of_format_1_that_cannot_be_written_is_upgraded_in_memory() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, FORMAT_1).unwrap();
    let connection = Mutex::new(read_only(file.path()).unwrap());
    let in_memory = Ledger { connection, dir: PathBuf::new(), storage: Storage::Writable };
    assert_eq!(sorted_events(&in_memory), sorted_events(&open(FORMAT_1).1));
    assert_eq!(fs::read(&file).unwrap(), FORMAT_1);
}

#[test]
fn a_kind_from_a_later_version_is_kept_and_passed_over() {
    let (_dir, ledger) = open(FORMAT_1);
    let known = sorted_events(&ledger);
    ledger.write(|db| events::insert(db, 9_000_000_000_000, r#"{"event": {"kind": "later", "line": 3}}"#)).unwrap();
    assert_eq!(sorted_events(&ledger), known);
    ledger.drop_runs(&[]).unwrap();
    ledger.record(&known[0].subject, &known[0].signer, &EventKind::Unseal).unwrap();
    assert_eq!(ledger.event_count().unwrap(), known.len() as i64 + 2);
    assert_eq!(sorted_events(&ledger).last().unwrap().clock, 9_000_000_000_001);
}

#[test]
fn output_is_stored_once_though_its_times_differ() {
    let (_dir, ledger) = open(FORMAT_1);
    let stored = || {
        ledger.read(|db| db.query_row("SELECT total(length(text)) FROM texts", [], |row| row.get::<_, f64>(0))).unwrap()
    };
    let chatter: String = (0..1000).map(|line| format!("line {line} of the same chatter\n")).collect();
    let mut run = ledger.existing_run(ledger.recent(1).unwrap()[0].id).unwrap();
    let mut ids = Vec::new();
    for millis in 0..20 {
        let text = format!("pid {millis}\n{chatter}finished in {millis} ms");
        run.checks = vec![Check::new(CheckKind::Scenario, "a", Verdict::Pass, "").with([Evidence::Output { text }])];
        run.head.id = RunId::Unrecorded;
        ledger.finish(&mut [&mut run]).unwrap();
        assert_eq!(ledger.existing_run(run.head.id).unwrap().checks, run.checks);
        ids.push(run.head.id);
    }
    assert!(stored() <= chatter.len() as f64, "{}", stored());
    ledger.drop_runs(&ids[1..]).unwrap();
    assert!(ledger.existing_run(ids[0]).is_ok());
    ledger.drop_runs(&ids).unwrap();
    assert_eq!(stored(), 0.0);
}
