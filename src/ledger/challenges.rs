//! Keeps each finished challenge, and each answer of a model, for the snapshot that it is about.

use std::collections::HashSet;

use rusqlite::OptionalExtension;

use super::records::RunHead;
use super::{Ledger, Version, from_json, to_json};
use crate::base::Result;
use crate::vcs::ObjectId;
use crate::verdict::challenge::Challenge;

impl Ledger {
    /// The challenge of the very contract, snapshot and base that the run saw.
    pub fn challenge_of(&self, run: &RunHead) -> Result<Option<Challenge>> {
        self.challenge(&run.facts.version, &run.facts.base.tree)
    }

    /// `base` is a tree.
    pub fn challenge(&self, version: &Version, base: &ObjectId) -> Result<Option<Challenge>> {
        let query = "SELECT body FROM challenges WHERE snapshot = ?1 AND base = ?2 AND digest = ?3";
        let key = [version.snapshot.as_str(), base.as_str(), version.digest.as_str()];
        self.read(|db| db.prepare_cached(query)?.query_row(key, |row| from_json(row, 0)).optional())
    }

    pub fn keep_challenge(&self, version: &Version, base: &ObjectId, challenge: &Challenge) -> Result<()> {
        self.write(|db| {
            let row = [version.snapshot.as_str(), base.as_str(), version.digest.as_str(), &to_json(challenge)?];
            db.execute("REPLACE INTO challenges VALUES (?1, ?2, ?3, ?4)", row)?;
            db.execute("DELETE FROM model_answers WHERE snapshot = ?1", [version.snapshot.as_str()]).map(drop)
        })
    }

    /// An answer from a challenge that did not come to its end. `key` stands for the model and the question.
    pub fn model_answer(&self, snapshot: &ObjectId, key: &str) -> Result<Option<String>> {
        let query = "SELECT answer FROM model_answers WHERE snapshot = ?1 AND key = ?2";
        self.read(|db| db.query_row(query, [snapshot.as_str(), key], |row| row.get(0)).optional())
    }

    pub fn keep_model_answer(&self, snapshot: &ObjectId, key: &str, answer: &str) -> Result<()> {
        let query = "REPLACE INTO model_answers VALUES (?1, ?2, ?3)";
        self.write(|db| db.execute(query, [snapshot.as_str(), key, answer]).map(drop))
    }

    /// Deletes the challenges and answers about all other snapshots than these.
    pub fn drop_challenges_except(&self, kept: &HashSet<ObjectId>) -> Result<()> {
        self.check_writable()?;
        self.write(|db| {
            for table in ["challenges", "model_answers"] {
                let query = format!("DELETE FROM {table} WHERE snapshot NOT IN (SELECT value FROM json_each(?1))");
                db.execute(&query, [to_json(kept)?])?;
            }
            Ok(())
        })
    }
}
