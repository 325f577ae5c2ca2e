//! Puts the open changes into the list of contracts.

use std::sync::Arc;

use super::{OpenChange, Work};
use crate::base::Result;
use crate::ledger::{Ledger, RunHead, Subject};
use crate::review::queries::standing::{self, ChangeSummary, StandingRow};
use crate::review::state::{RepoState, approval};
use crate::rules::changes::{self, WorkFacts};
use crate::rules::standings::{Caveat, Standing};
use crate::rules::{RunResult, is_stand_in};

/// A change with a row for each contract that answers for it, or else one for its stand-in.
pub struct ListedChange {
    pub summary: Arc<ChangeSummary>,
    pub rows: Vec<StandingRow>,
}

pub fn listed(ledger: &Ledger, state: &RepoState, changes: &[OpenChange]) -> Result<Vec<ListedChange>> {
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let (running, agents) = (ledger.running()?, ledger.agent_logs()?);
    let mut all = Vec::new();
    for change in changes {
        let (mut rows, mut facts) = (Vec::new(), Vec::new());
        for work in &change.work {
            let subject = Subject { worktree: change.worktree.clone(), contract: work.path.clone() };
            let has_agent_at_work = agents.iter().any(|(worked, log)| *worked == subject && log.is_working);
            let (row, own) = if change.summary.is_here {
                row_here(ledger, state, work, &running)?
            } else {
                row_elsewhere(ledger, state, change, work, &running)?
            };
            rows.push(row);
            facts.push(WorkFacts { has_agent_at_work, ..own });
        }
        let summary = Arc::new(ChangeSummary { turn: changes::turn(&facts), ..change.summary.clone() });
        for row in &mut rows {
            row.change = Some(Arc::clone(&summary));
        }
        all.push(ListedChange { summary, rows });
    }
    Ok(all)
}

fn row_here(ledger: &Ledger, state: &RepoState, work: &Work, running: &[RunHead]) -> Result<(StandingRow, WorkFacts)> {
    let row =
        StandingRow { name: work.name.clone(), ..standing::row(ledger, state, state.tracked(&work.path)?, running)? };
    let facts = WorkFacts {
        is_halted: row.at_rest == Standing::Halted,
        is_sent_back: work.is_sent_back,
        is_approved: row.at_rest == Standing::Approved,
        is_stamped: row.at_rest == Standing::Stamped,
        has_agent_at_work: false,
        result: (row.at_rest == Standing::Failing && !row.stale).then_some(RunResult::Failed),
    };
    Ok((row, facts))
}

fn row_elsewhere(
    ledger: &Ledger,
    state: &RepoState,
    change: &OpenChange,
    work: &Work,
    running: &[RunHead],
) -> Result<(StandingRow, WorkFacts)> {
    let subject = Subject { worktree: change.worktree.clone(), contract: work.path.clone() };
    let (run, tracked) = (approval::latest_full(ledger, &subject)?, state.tracked(&work.path).ok());
    let current = run.as_ref().filter(|run| run.facts.version.snapshot == change.tree);
    let mut digests = tracked.map(|it| &it.digest).into_iter().chain(current.map(|run| &run.facts.version.digest));
    let facts = WorkFacts {
        is_halted: digests.any(|digest| state.decisions.halt(&work.path, digest).is_some()),
        is_sent_back: work.is_sent_back,
        is_approved: work.is_approved,
        is_stamped: work.is_stamped,
        has_agent_at_work: false,
        result: current.map(RunHead::result),
    };
    let at_rest = changes::standing(facts, run.as_ref().map(RunHead::result));
    let going = running.iter().rfind(|run| run.subject == subject);
    let mut trend = if run.is_some() { ledger.trend(&subject, standing::TREND_LENGTH)? } else { Vec::new() };
    trend.reverse();
    let is_open = matches!(at_rest, Standing::Passing | Standing::Undecided);
    let row = StandingRow {
        path: work.path.clone(),
        name: work.name.clone(),
        standing: if going.is_some() { Standing::Running } else { at_rest },
        at_rest,
        stale: run.is_some() && current.is_none() && !work.is_approved && !work.is_stamped,
        sealed: tracked.is_some_and(|tracked| tracked.seal.is_some()),
        stalled: false,
        caveat: work.is_sent_back.then_some(Caveat::SentBack),
        summary: run.as_ref().map(|run| run.facts.summary),
        score: run.as_ref().map(|run| run.facts.score()),
        has_only_rules: false,
        findings: current.filter(|_| is_open).map(|run| ledger.finding_count(run.id)).transpose()?.unwrap_or(0),
        change: None,
        run: going.or(run.as_ref()).map(|run| run.id),
        trend,
        problem: None,
    };
    Ok((row, facts))
}

/// Every contract once for each place that has its work, and each change without a contract. A contract that has had
/// no work here gives way to the rows of its work elsewhere.
pub fn merged(mut here: Vec<StandingRow>, changes: Vec<ListedChange>) -> Vec<StandingRow> {
    let of_changes: Vec<_> = changes.into_iter().flat_map(|change| change.rows).collect();
    let mut places = std::collections::HashMap::<_, bool>::new();
    for row in of_changes.iter().filter(|row| !is_stand_in(&row.path)) {
        *places.entry(&row.path).or_default() |= row.is_here();
    }
    here.retain(|row| {
        places.get(&row.path).is_none_or(|is_here| !is_here && (row.run.is_some() || row.at_rest == Standing::Stamped))
    });
    here.extend(of_changes);
    here
}
