//! What changed between two runs: verdicts, the contract, the code.

use std::collections::HashMap;

use crate::base::{Error, Result};
use crate::ledger::{Among, Origin, Run, RunHead, RunId, Subject};
use crate::review::state::{Project, terms};
use crate::vcs::{Change, Renames};
use crate::verdict::{CheckId, Verdict};

#[derive(Debug, Clone, PartialEq)]
pub struct Comparison {
    pub older: RunHead,
    pub newer: RunHead,
    pub verdicts: Vec<VerdictChange>,
    pub contract: Vec<String>,
    pub files: Vec<Change>,
}

/// A check whose verdict differs. `None` means that the run had no such check.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VerdictChange {
    pub check: CheckId,
    pub before: Option<Verdict>,
    pub after: Option<Verdict>,
}

impl std::fmt::Display for VerdictChange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let word = |verdict: Option<Verdict>| verdict.map_or("absent", Verdict::word);
        write!(f, "{} → {}: {}", word(self.before), word(self.after), self.check)
    }
}

pub fn compare(project: &Project, older: RunId, newer: RunId) -> Result<Comparison> {
    let (older, newer) = (project.run(older)?, project.run(newer)?);
    for head in [&older.head, &newer.head] {
        if head.facts.origin == Origin::Imported || !head.has_ended() {
            let why = if head.has_ended() { "is only a summary" } else { "did not come to its end" };
            return Err(Error::refused(format!("run {} {why}, so it has no code to compare", head.id)));
        }
    }
    let verdicts = |run: &Run| run.checks.iter().map(|check| (check.id(), check.verdict)).collect::<HashMap<_, _>>();
    let (before, after) = (verdicts(&older), verdicts(&newer));
    let gone = older.checks.iter().filter(|check| !after.contains_key(&check.id()));
    let changes = newer.checks.iter().chain(gone).map(|check| {
        let check = check.id();
        VerdictChange { before: before.get(&check).copied(), after: after.get(&check).copied(), check }
    });
    let (from, to) = (&older.head.facts.version, &newer.head.facts.version);
    Ok(Comparison {
        verdicts: changes.filter(|change| change.before != change.after).collect(),
        contract: match project.ledger.terms(&to.digest)? {
            Some(now) => terms::changes_since(&project.ledger, &from.digest, &now)?,
            None => Vec::new(),
        },
        files: project.repo.changes(&from.snapshot, &to.snapshot, Renames::Detected)?,
        older: older.head,
        newer: newer.head,
    })
}

pub fn last_two(project: &Project, subject: &Subject) -> Result<(RunId, RunId)> {
    let runs = project.ledger.latest(subject, Among::All, 200)?;
    let mut whole = runs.iter().filter(|run| run.has_ended() && run.facts.origin != Origin::Imported);
    match (whole.next(), whole.next()) {
        (Some(newer), Some(older)) => Ok((older.id, newer.id)),
        _ => Err(Error::refused(format!("{} has fewer than two runs to compare", subject.contract))),
    }
}

impl Comparison {
    pub fn operations(&self, project: &Project) -> Result<String> {
        match (&self.older.facts.jj, &self.newer.facts.jj) {
            (Some(from), Some(to)) => project.repo.operation_diff(from, to),
            _ => Err(Error::refused("only runs in jj have operations to compare")),
        }
    }
}
