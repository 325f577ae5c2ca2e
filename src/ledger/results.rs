//! Keeps each finished proof, probe and challenge, for the contract, the snapshot and the base that it is about.

use std::collections::HashSet;

use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::records::RunHead;
use super::{Ledger, RunId, Version, from_json, to_json};
use crate::base::Result;
use crate::vcs::ObjectId;
use crate::verdict::challenge::Challenge;
use crate::verdict::probe::Probe;
use crate::verdict::proof::{Proof, ProofTotals};

impl Ledger {
    /// The proof of the very contract, snapshot and base that the run saw.
    pub fn proof_of(&self, run: &RunHead) -> Result<Option<Proof>> {
        self.proof(&run.facts.version, &run.facts.base.tree)
    }

    pub fn probe_of(&self, run: &RunHead) -> Result<Option<Probe>> {
        self.result_in("probes", &run.facts.version, &run.facts.base.tree)
    }

    pub fn challenge_of(&self, run: &RunHead) -> Result<Option<Challenge>> {
        self.result_in("challenges", &run.facts.version, &run.facts.base.tree)
    }

    /// `base` is a tree.
    pub fn proof(&self, version: &Version, base: &ObjectId) -> Result<Option<Proof>> {
        self.result_in("proofs", version, base)
    }

    fn result_in<T: DeserializeOwned>(&self, table: &str, version: &Version, base: &ObjectId) -> Result<Option<T>> {
        let query = format!("SELECT body FROM {table} WHERE snapshot = ?1 AND base = ?2 AND digest = ?3");
        let key = [version.snapshot.as_str(), base.as_str(), version.digest.as_str()];
        self.read(|db| db.prepare_cached(&query)?.query_row(key, |row| from_json(row, 0)).optional())
    }

    /// The latest proof of the run's contract and base, whatever its snapshot.
    pub fn latest_proof(&self, run: &RunHead) -> Result<Option<Proof>> {
        let query = "SELECT body FROM proofs WHERE base = ?1 AND digest = ?2 ORDER BY rowid DESC LIMIT 1";
        let key = [run.facts.base.tree.as_str(), run.facts.version.digest.as_str()];
        self.read(|db| db.prepare_cached(query)?.query_row(key, |row| from_json(row, 0)).optional())
    }

    /// The totals that are noted in a run.
    pub fn proof_totals(&self, run: RunId) -> Result<Option<ProofTotals>> {
        let query = "SELECT coalesce(body -> '$.proof', 'null') FROM remarks WHERE run = ?1";
        let totals =
            self.read(|db| db.prepare_cached(query)?.query_row([run.number()], |row| from_json(row, 0)).optional());
        Ok(totals?.flatten())
    }

    pub fn keep_proof(&self, run: &RunHead, proof: &Proof) -> Result<()> {
        self.write(|db| keep_in(db, "proofs", run, proof))
    }

    pub fn keep_probe(&self, run: &RunHead, probe: &Probe) -> Result<()> {
        self.write(|db| keep_in(db, "probes", run, probe))
    }

    pub fn keep_challenge(&self, run: &RunHead, challenge: &Challenge) -> Result<()> {
        self.write(|db| {
            keep_in(db, "challenges", run, challenge)?;
            db.execute("DELETE FROM model_answers WHERE snapshot = ?1", [run.facts.version.snapshot.as_str()]).map(drop)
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

    /// Deletes the results and the models' answers about all other snapshots than these.
    pub fn drop_results_except(&self, kept: &HashSet<ObjectId>) -> Result<()> {
        self.check_writable()?;
        self.write(|db| {
            for table in ["proofs", "probes", "challenges", "model_answers"] {
                let query = format!("DELETE FROM {table} WHERE snapshot NOT IN (SELECT value FROM json_each(?1))");
                db.execute(&query, [to_json(kept)?])?;
            }
            Ok(())
        })
    }
}

fn keep_in(db: &Connection, table: &str, run: &RunHead, result: &impl Serialize) -> rusqlite::Result<()> {
    let (version, base) = (&run.facts.version, &run.facts.base.tree);
    let row = [version.snapshot.as_str(), base.as_str(), version.digest.as_str(), &to_json(result)?];
    db.execute(&format!("REPLACE INTO {table} VALUES (?1, ?2, ?3, ?4)"), row).map(drop)
}
