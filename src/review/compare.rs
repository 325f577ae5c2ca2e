//! What changed between two runs: verdicts, the contract, the code.

use super::Project;
use crate::base::{Error, Result};
use crate::ledger::{Among, Origin, RunHead, RunId, Subject};
use crate::vcs::{Change, Renames};
use crate::verdict::Verdict;

#[derive(Debug, Clone, PartialEq)]
pub struct Comparison {
    pub older: RunHead,
    pub newer: RunHead,
    pub verdicts: Vec<Turn>,
    pub contract: Vec<String>,
    pub files: Vec<Change>,
}

/// A check whose verdict differs. `None` means that the run had no such check.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Turn {
    pub name: String,
    pub before: Option<Verdict>,
    pub after: Option<Verdict>,
}

impl std::fmt::Display for Turn {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let word = |verdict: Option<Verdict>| verdict.map_or("absent", Verdict::word);
        write!(f, "{} → {}: {}", word(self.before), word(self.after), self.name)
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
    let verdict = |run: &crate::ledger::Run, name: &str| {
        run.checks.iter().find(|check| check.name == name).map(|check| check.verdict)
    };
    let gone = older.checks.iter().filter(|check| verdict(&newer, &check.name).is_none());
    let turns = newer.checks.iter().chain(gone).map(|check| Turn {
        name: check.name.clone(),
        before: verdict(&older, &check.name),
        after: verdict(&newer, &check.name),
    });
    let (from, to) = (&older.head.facts.version, &newer.head.facts.version);
    Ok(Comparison {
        verdicts: turns.filter(|turn| turn.before != turn.after).collect(),
        contract: project.contract_changes(&from.digest, &to.digest),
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
