//! Writes and finds runs.

use std::collections::{HashMap, HashSet};

use rusqlite::{Connection, OptionalExtension, Params, Row, params};

use super::{
    CheckSummary, Digest, Ledger, LiveFile, Run, RunHead, RunId, RunState, Subject, Terms, Time, from_json, live,
    tallies, texts, to_json,
};
use crate::base::{Error, RepoPath, Result};
use crate::vcs::Worktree;
use crate::verdict::Check;

const HEAD: &str = "SELECT id, worktree, contract, started, ended, owner, facts FROM runs";
const OF_SUBJECT: &str = "worktree = ?1 AND contract = ?2";
const NEWEST: &str = "ORDER BY started DESC, id DESC LIMIT ?3";
const FULL: &str = "is_full AND ended NOT NULL";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Among {
    All,
    /// Full runs that came to their end.
    Full,
}

impl Ledger {
    /// Records that these runs have begun, and gives each its id.
    pub fn begin(&self, runs: &mut [&mut Run], live_file: &LiveFile) -> Result<()> {
        let ids = self.write(|db| {
            runs.iter().map(|run| insert(db, run, Some(live_file.name()))).collect::<Result<Vec<_>, _>>()
        })?;
        for (run, id) in runs.iter_mut().zip(ids) {
            run.head.id = id;
        }
        self.send_runs(runs, Some(live_file))
    }

    pub fn add_check(&self, run: RunId, position: usize, check: &Check) -> Result<()> {
        let summaries = CheckSummary::of_all(std::slice::from_ref(check));
        self.write(|db| summaries.iter().try_for_each(|summary| put_check(db, run, position, check, summary)))
    }

    /// Stores ended runs whole, and gives an id to those that have none yet.
    pub fn finish(&self, runs: &mut [&mut Run]) -> Result<()> {
        let store = |db: &Connection, run: &Run| {
            db.prepare_cached("DELETE FROM runs WHERE id = ?1")?.execute([run.head.id.number()])?;
            let mut timing = db.prepare_cached("REPLACE INTO timings VALUES (?1, ?2)")?;
            for test in run.checks.iter().flat_map(Check::tests) {
                timing.execute(params![test.id, i64::try_from(test.duration_ms).unwrap_or(i64::MAX)])?;
            }
            insert(db, run, None)
        };
        let ids = self.write(|db| runs.iter().map(|run| store(db, run)).collect::<Result<Vec<_>, _>>())?;
        for (run, id) in runs.iter_mut().zip(ids) {
            run.head.id = id;
        }
        self.send_runs(runs, None)
    }

    /// Notes that the log called `name` was read, and stores its run unless another process was faster.
    pub fn import(&self, logs: &[(String, Option<Run>)]) -> Result<()> {
        self.write(|db| {
            for (name, run) in logs {
                if let (1, Some(run)) = (db.execute("INSERT OR IGNORE INTO imports VALUES (?1)", [name])?, run) {
                    insert(db, run, None)?;
                }
            }
            Ok(())
        })
    }

    pub fn imported(&self) -> Result<HashSet<String>> {
        self.read(|db| db.prepare("SELECT name FROM imports")?.query_map([], |row| row.get(0))?.collect())
    }

    pub fn keep_terms(&self, all: &[(&Digest, Terms)]) -> Result<()> {
        self.write(|db| {
            let mut keep = db.prepare("INSERT OR IGNORE INTO contracts VALUES (?1, ?2)")?;
            for (digest, terms) in all {
                keep.execute([digest.as_str(), &to_json(terms)?])?;
            }
            Ok(())
        })
    }

    pub fn terms(&self, digest: &Digest) -> Result<Option<Terms>> {
        let query = "SELECT body FROM contracts WHERE digest = ?1";
        self.read(|db| db.query_row(query, [digest.as_str()], |row| from_json(row, 0)).optional())
    }

    pub fn timings(&self) -> Result<HashMap<String, u64>> {
        let timing = |row: &Row| Ok((row.get(0)?, row.get::<_, i64>(1)?.unsigned_abs()));
        self.read(|db| db.prepare("SELECT test, millis FROM timings")?.query_map([], timing)?.collect())
    }

    fn heads(&self, filter: &str, values: impl Params) -> Result<Vec<RunHead>> {
        let head = |row: &Row| {
            let owner = || row.get::<_, Option<String>>(5).ok().flatten();
            let state = match row.get::<_, Option<i64>>(4)? {
                Some(ended) => RunState::Ended(Time(ended)),
                None => owner()
                    .and_then(|owner| live::activity(&self.dir, &owner))
                    .map_or(RunState::Interrupted, RunState::Running),
            };
            let subject =
                Subject { worktree: Worktree::new(row.get(1)?), contract: RepoPath::new(row.get::<_, String>(2)?) };
            Ok(RunHead {
                id: RunId::Recorded(row.get(0)?),
                subject,
                started: Time(row.get(3)?),
                state,
                facts: from_json(row, 6)?,
            })
        };
        self.read(|db| db.prepare_cached(&format!("{HEAD} {filter}"))?.query_map(values, head)?.collect())
    }

    /// Newest first.
    pub fn latest(&self, subject: &Subject, among: Among, limit: u32) -> Result<Vec<RunHead>> {
        let only = if among == Among::Full { FULL } else { "TRUE" };
        let values = params![subject.worktree.as_str(), subject.contract.as_str(), limit];
        self.heads(&format!("WHERE {OF_SUBJECT} AND {only} {NEWEST}"), values)
    }

    /// `(passed, total)` of the latest full runs, newest first.
    pub fn trend(&self, subject: &Subject, limit: u32) -> Result<Vec<(u32, u32)>> {
        let query = format!("SELECT passed, total FROM runs WHERE {OF_SUBJECT} AND {FULL} {NEWEST}");
        let values = params![subject.worktree.as_str(), subject.contract.as_str(), limit];
        self.read(|db| db.prepare_cached(&query)?.query_map(values, |row| Ok((row.get(0)?, row.get(1)?)))?.collect())
    }

    /// Of all contracts and worktrees, newest first.
    pub fn recent(&self, limit: u32) -> Result<Vec<RunHead>> {
        self.heads("ORDER BY id DESC LIMIT ?1", [limit])
    }

    pub fn running(&self) -> Result<Vec<RunHead>> {
        Ok(self.heads("WHERE ended IS NULL ORDER BY id", [])?.into_iter().filter(RunHead::is_running).collect())
    }

    pub fn run(&self, id: RunId) -> Result<Option<Run>> {
        let Some(head) = self.head(id)? else { return Ok(None) };
        let bodies = self.of_checks("body", id)?;
        let checks = self.read(|db| bodies.into_iter().map(|body| texts::load(db, body)).collect())?;
        let query = "SELECT body FROM remarks WHERE run = ?1";
        let annotations = self.read(|db| db.query_row(query, [id.number()], |row| from_json(row, 0)))?;
        Ok(Some(Run { head, checks, annotations }))
    }

    pub fn existing_run(&self, id: RunId) -> Result<Run> {
        self.run(id)?
            .ok_or_else(|| Error::input(format!("there is no run {id}")).hint("`specdeck history` lists the runs"))
    }

    pub fn head(&self, id: RunId) -> Result<Option<RunHead>> {
        Ok(self.heads("WHERE id = ?1", [id.number()])?.pop())
    }

    pub fn worktrees_with_runs(&self) -> Result<Vec<Worktree>> {
        let (query, key) = ("SELECT DISTINCT worktree FROM runs", |row: &Row| row.get(0).map(Worktree::new));
        self.read(|db| db.prepare_cached(query)?.query_map([], key)?.collect())
    }

    /// The contracts that have been run in this worktree.
    pub fn contracts_with_runs(&self, worktree: &Worktree) -> Result<HashSet<RepoPath>> {
        let (query, path) = ("SELECT DISTINCT contract FROM runs WHERE worktree = ?1", |row: &Row| row.get(0));
        let paths: Vec<String> = self.read(|db| db.prepare(query)?.query_map([worktree.as_str()], path)?.collect())?;
        Ok(paths.into_iter().map(RepoPath::new).collect())
    }

    /// A required check that passed before. `key` stands for its command and the snapshot.
    pub fn passed_check(&self, key: &str) -> Result<Option<Check>> {
        let query = "SELECT body FROM passed_checks WHERE key = ?1";
        self.read(|db| db.query_row(query, [key], |row| from_json(row, 0)).optional())
    }

    pub fn keep_passed_check(&self, key: &str, check: &Check) -> Result<()> {
        self.write(|db| db.execute("REPLACE INTO passed_checks VALUES (?1, ?2)", [key, &to_json(check)?]).map(drop))
    }

    /// How many findings of the run nobody has dismissed.
    pub fn finding_count(&self, id: RunId) -> Result<usize> {
        let query = "SELECT json_array_length(body, '$.findings') FROM remarks WHERE run = ?1";
        let count = |row: &Row| row.get::<_, Option<u32>>(0);
        let count = self.read(|db| db.prepare_cached(query)?.query_row([id.number()], count).optional())?;
        Ok(count.flatten().unwrap_or(0) as usize)
    }

    pub fn check_summaries(&self, id: RunId) -> Result<Vec<CheckSummary>> {
        self.of_checks("outcome", id)
    }

    fn of_checks<T: serde::de::DeserializeOwned>(&self, column: &str, id: RunId) -> Result<Vec<T>> {
        let query = format!("SELECT {column} FROM checks WHERE run = ?1 ORDER BY position");
        self.read(|db| db.prepare_cached(&query)?.query_map([id.number()], |row| from_json(row, 0))?.collect())
    }

    /// Deletes runs, and gives the space back.
    pub fn drop_runs(&self, ids: &[RunId]) -> Result<()> {
        self.check_writable()?;
        self.write(|db| {
            let mut delete = db.prepare("DELETE FROM runs WHERE id = ?1")?;
            for id in ids {
                delete.execute([id.number()])?;
            }
            db.execute_batch("DELETE FROM passed_checks")?;
            texts::drop_unused(db)
        })?;
        live::remove_abandoned(&self.dir);
        self.read(|db| db.execute_batch("VACUUM"))
    }
}

pub(super) fn insert(db: &Connection, run: &Run, owner: Option<String>) -> rusqlite::Result<RunId> {
    let RunHead { id, subject, started, state, facts } = &run.head;
    let score = facts.score();
    let ended = if let RunState::Ended(ended) = state { Some(ended.0) } else { None };
    db.prepare_cached("INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)")?.execute(params![
        id.number(),
        subject.worktree.as_str(),
        subject.contract.as_str(),
        started.0,
        ended,
        owner,
        run.head.is_full(),
        score.passed as i64,
        score.total as i64,
        to_json(facts)?,
    ])?;
    let id = RunId::Recorded(db.last_insert_rowid());
    db.prepare_cached("INSERT INTO remarks VALUES (?1, ?2)")?
        .execute(params![id.number(), to_json(&run.annotations)?])?;
    for (position, (check, summary)) in run.checks.iter().zip(CheckSummary::of_all(&run.checks)).enumerate() {
        put_check(db, id, position, check, &summary)?;
    }
    if run.head.has_ended() {
        tallies::count_run(db, run)?;
    }
    Ok(id)
}

fn put_check(
    db: &Connection,
    run: RunId,
    position: usize,
    check: &Check,
    summary: &CheckSummary,
) -> rusqlite::Result<()> {
    let values = params![run.number(), position as i64, to_json(summary)?, texts::store(db, run, check)?];
    db.prepare_cached("REPLACE INTO checks VALUES (?1, ?2, ?3, ?4)")?.execute(values).map(drop)
}
