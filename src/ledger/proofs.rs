//! Keeps each finished proof, for the contract, the snapshot and the base that it is about.

use std::collections::HashSet;

use rusqlite::OptionalExtension;

use super::records::RunHead;
use super::{Ledger, RunId, Version, from_json, to_json};
use crate::base::Result;
use crate::vcs::ObjectId;
use crate::verdict::proof::{Proof, ProofTotals};

impl Ledger {
    /// The proof of the very contract, snapshot and base that the run saw.
    pub fn proof_of(&self, run: &RunHead) -> Result<Option<Proof>> {
        self.proof(&run.facts.version, &run.facts.base.tree)
    }

    /// `base` is a tree.
    pub fn proof(&self, version: &Version, base: &ObjectId) -> Result<Option<Proof>> {
        let query = "SELECT body FROM proofs WHERE snapshot = ?1 AND base = ?2 AND digest = ?3";
        let key = [version.snapshot.as_str(), base.as_str(), version.digest.as_str()];
        self.read(|db| db.prepare_cached(query)?.query_row(key, |row| from_json(row, 0)).optional())
    }

    /// The latest proof of that contract and base, whatever its snapshot.
    pub fn latest_proof(&self, version: &Version, base: &ObjectId) -> Result<Option<Proof>> {
        let query = "SELECT body FROM proofs WHERE base = ?1 AND digest = ?2 ORDER BY rowid DESC LIMIT 1";
        let key = [base.as_str(), version.digest.as_str()];
        self.read(|db| db.prepare_cached(query)?.query_row(key, |row| from_json(row, 0)).optional())
    }

    /// The totals that are noted in a run.
    pub fn proof_totals(&self, run: RunId) -> Result<Option<ProofTotals>> {
        let query = "SELECT coalesce(body -> '$.proof', 'null') FROM remarks WHERE run = ?1";
        let totals =
            self.read(|db| db.prepare_cached(query)?.query_row([run.number()], |row| from_json(row, 0)).optional());
        Ok(totals?.flatten())
    }

    pub fn keep_proof(&self, version: &Version, base: &ObjectId, proof: &Proof) -> Result<()> {
        self.write(|db| {
            let row = [version.snapshot.as_str(), base.as_str(), version.digest.as_str(), &to_json(proof)?];
            db.execute("REPLACE INTO proofs VALUES (?1, ?2, ?3, ?4)", row).map(drop)
        })
    }

    /// Deletes the proofs of all other snapshots than these.
    pub fn drop_proofs_except(&self, kept: &HashSet<ObjectId>) -> Result<()> {
        self.check_writable()?;
        let query = "DELETE FROM proofs WHERE snapshot NOT IN (SELECT value FROM json_each(?1))";
        self.write(|db| db.execute(query, [to_json(kept)?]).map(drop))
    }
}
