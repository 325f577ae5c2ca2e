//! Keeps each finished proof, for the contract, the snapshot and the base that it is about.

use std::collections::HashSet;
use std::fmt;

use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use super::records::RunHead;
use super::{Ledger, RunId, Version, from_json, to_json};
use crate::base::{Result, text};
use crate::proof::{LineState, Proof};
use crate::vcs::ObjectId;

/// How many changed lines of a proof have each state.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProofTotals {
    pub held: usize,
    pub loose: usize,
    pub unrun: usize,
    pub untried: usize,
    /// This is false if the budget ran out.
    pub complete: bool,
}

impl ProofTotals {
    pub fn of(proof: &Proof) -> Self {
        let [held, loose, unrun, untried] =
            [LineState::Held, LineState::Loose, LineState::Unrun, LineState::Untried].map(|state| proof.count(state));
        Self { held, loose, unrun, untried, complete: proof.complete }
    }

    /// The lines that a test would not miss if they were wrong.
    pub fn weak(self) -> usize {
        self.loose + self.unrun
    }

    pub fn judged(self) -> usize {
        self.held + self.weak()
    }

    pub fn lines(self) -> usize {
        self.judged() + self.untried
    }

    /// The totals in words, or that there are none.
    pub fn describe(totals: Option<Self>) -> String {
        totals.map_or_else(|| "not proved".into(), |totals| totals.to_string())
    }
}

impl fmt::Display for ProofTotals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lines() {
            0 => f.write_str("no changed line of product code")?,
            lines => write!(f, "{} of {} held", self.held, text::count(lines, "changed line"))?,
        }
        let others =
            [(self.loose, LineState::Loose), (self.unrun, LineState::Unrun), (self.untried, LineState::Untried)];
        others.iter().filter(|(count, _)| *count > 0).try_for_each(|(count, state)| write!(f, ", {count} {state}"))?;
        if self.complete { Ok(()) } else { f.write_str("; the budget ran out") }
    }
}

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
