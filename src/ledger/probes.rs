//! Keeps each finished probe, for the contract, the snapshot and the base that it is about.

use std::collections::HashSet;

use rusqlite::OptionalExtension;

use super::records::RunHead;
use super::{Ledger, from_json, to_json};
use crate::base::Result;
use crate::vcs::ObjectId;
use crate::verdict::probe::Probe;

fn key(RunHead { facts, .. }: &RunHead) -> [&str; 3] {
    [facts.version.snapshot.as_str(), facts.base.tree.as_str(), facts.version.digest.as_str()]
}

impl Ledger {
    /// The probe of the very contract, snapshot and base that the run saw.
    pub fn probe_of(&self, run: &RunHead) -> Result<Option<Probe>> {
        let query = "SELECT body FROM probes WHERE snapshot = ?1 AND base = ?2 AND digest = ?3";
        self.read(|db| db.prepare_cached(query)?.query_row(key(run), |row| from_json(row, 0)).optional())
    }

    pub fn keep_probe(&self, run: &RunHead, probe: &Probe) -> Result<()> {
        let ([snapshot, base, digest], query) = (key(run), "REPLACE INTO probes VALUES (?1, ?2, ?3, ?4)");
        self.write(|db| db.execute(query, [snapshot, base, digest, &to_json(probe)?]).map(drop))
    }

    /// Deletes the probes of all other snapshots than these.
    pub fn drop_probes_except(&self, kept: &HashSet<ObjectId>) -> Result<()> {
        self.check_writable()?;
        let query = "DELETE FROM probes WHERE snapshot NOT IN (SELECT value FROM json_each(?1))";
        self.write(|db| db.execute(query, [to_json(kept)?]).map(drop))
    }
}
