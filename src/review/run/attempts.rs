//! A retry loop's attempts, and what they say: progress, regressions, a stall.

use std::collections::HashMap;

use crate::base::{Result, text};
use crate::ledger::{Among, CheckSummary, Ledger, RunHead, Subject};
use crate::rules::DecisionLog;
use crate::rules::loops::{FRUITLESS_ATTEMPTS, Stall, stall, was_left_alone};
use crate::verdict::Verdict;

/// How many runs back the attempts are read.
const REACH: u32 = 200;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct AttemptHistory {
    /// The last run of each attempt, oldest first.
    pub attempts: Vec<RunHead>,
    pub fixed: Vec<CheckSummary>,
    pub regressions: Vec<CheckSummary>,
    /// The earlier attempt whose code the latest one has again.
    pub returned_to: Option<u32>,
    pub stall: Option<Stall>,
    /// The checks of the latest attempt that do not pass.
    pub open: Vec<CheckSummary>,
}

impl AttemptHistory {
    pub fn read(ledger: &Ledger, decisions: &DecisionLog, subject: &Subject) -> Result<Self> {
        let attempts = attempts(ledger, subject, REACH)?;
        let Some((latest, earlier)) = attempts.split_last() else { return Ok(Self::default()) };
        let now = ledger.check_summaries(latest.id)?;
        let before = earlier.last().map(|run| ledger.check_summaries(run.id)).transpose()?;
        let passed: HashMap<_, _> =
            before.iter().flatten().map(|old| (old.id(), old.verdict == Verdict::Pass)).collect();
        let turned = |to_pass: bool| -> Vec<CheckSummary> {
            let has_turned = |new: &&CheckSummary| {
                (new.verdict == Verdict::Pass) == to_pass && passed.get(&new.id()) == Some(&!to_pass)
            };
            now.iter().filter(has_turned).cloned().collect()
        };
        let (fixed, regressions) = (turned(true), turned(false));
        let returned_to =
            earlier.iter().find(|run| run.facts.version == latest.facts.version).map(|run| run.facts.attempt);
        let open: Vec<_> = now.into_iter().filter(|outcome| outcome.verdict != Verdict::Pass).collect();
        let stall = stall(decisions, &attempts, &open);
        Ok(Self { attempts, fixed, regressions, returned_to, stall, open })
    }

    /// "2/5 → 4/5 → 5/5", for the last `limit` attempts.
    pub fn scores(&self, limit: usize) -> String {
        let shown = &self.attempts[self.attempts.len().saturating_sub(limit)..];
        let score = |run: &RunHead| format!("{}/{}", run.facts.score().passed, run.facts.score().total);
        let cut = (shown.len() < self.attempts.len()).then(|| "…".to_owned());
        cut.into_iter().chain(shown.iter().map(score)).collect::<Vec<_>>().join(" → ")
    }

    /// What a person needs when the loop has stopped, in lines; nothing while it has not.
    pub fn stop_report(&self, subject: &Subject, halt: Option<&str>) -> Vec<String> {
        let path = &subject.contract;
        let (reason, next) = match (halt, self.stall) {
            (Some(reason), _) => (
                format!("Halted by the agent: {reason}"),
                format!("edit {path}, or confirm it as it is with `specdeck seal {path}`"),
            ),
            (None, Some(stall)) => (
                format!("Stalled: {}", stall.reason()),
                format!(
                    "read the evidence, then give a hint with `specdeck reject {path} --note …`, or fix the contract"
                ),
            ),
            (None, None) => return Vec::new(),
        };
        let mut lines = vec![reason];
        if !self.attempts.is_empty() {
            lines.push(format!("Attempts: {}", self.scores(12)));
        }
        lines.extend(self.returned_to.map(|attempt| format!("The code is again that of attempt {attempt}")));
        if !self.regressions.is_empty() {
            lines.push(format!("Regressed: {}", text::listed(self.regressions.iter().map(|check| &check.name))));
        }
        lines.extend(self.open.iter().map(|open| format!("Not passing ({}): {}", open.verdict.word(), open.name)));
        lines.push(format!("Next: {next}"));
        lines
    }
}

/// The last run of each attempt among the latest `reach` runs, oldest first.
fn attempts(ledger: &Ledger, subject: &Subject, reach: u32) -> Result<Vec<RunHead>> {
    let mut attempts = ledger.latest(subject, Among::All, reach)?;
    attempts.retain(|run| run.has_ended() && run.facts.attempt > 0);
    attempts.dedup_by_key(|run| run.facts.attempt);
    attempts.reverse();
    Ok(attempts)
}

/// At least `count` of the latest attempts, if there are so many. It reads few runs where few are enough.
fn last_attempts(ledger: &Ledger, subject: &Subject, count: usize) -> Result<Vec<RunHead>> {
    for reach in [4, 16] {
        let few = attempts(ledger, subject, reach)?;
        if few.len() >= count {
            return Ok(few);
        }
    }
    attempts(ledger, subject, REACH)
}

/// Running the same code and contract again is no new attempt.
pub fn attempt_number(ledger: &Ledger, run: &RunHead) -> Result<u32> {
    let previous = last_attempts(ledger, &run.subject, 1)?.pop();
    Ok(previous.map_or(1, |previous| previous.facts.attempt + u32::from(previous.facts.version != run.facts.version)))
}

/// For a whole list: reads the last few attempts, and only where the run and its trend leave room for a stall.
pub fn is_stalled(
    ledger: &Ledger,
    decisions: &DecisionLog,
    subject: &Subject,
    latest: Option<&RunHead>,
    trend: &[(u32, u32)],
) -> Result<bool> {
    let open: Vec<_> = trend.iter().rev().take(FRUITLESS_ATTEMPTS + 1).map(|(passed, total)| total - passed).collect();
    let may_be_fruitless =
        open.len() > FRUITLESS_ATTEMPTS && open.is_sorted_by(|newer, older| newer >= older && *older > 0);
    let is_possible = latest.is_some_and(|run| {
        may_be_fruitless && run.facts.attempt as usize > FRUITLESS_ATTEMPTS || was_left_alone(decisions, run)
    });
    if !is_possible {
        return Ok(false);
    }
    let attempts = last_attempts(ledger, subject, FRUITLESS_ATTEMPTS + 1)?;
    let Some(last) = attempts.last() else { return Ok(false) };
    Ok(stall(decisions, &attempts, &ledger.check_summaries(last.id)?).is_some())
}
