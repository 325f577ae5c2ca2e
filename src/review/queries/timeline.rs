//! A contract's runs and decisions in the order in which they happened.

use crate::base::{RepoPath, Result, text};
use crate::ledger::{
    Among, CheckSummary, Event, EventKind, Ledger, Note, Origin, RunHead, RunId, RunState, Subject, Time,
};
use crate::rules::DecisionLog;
use crate::vcs::Worktree;

pub const RULING: &str = "¶";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Timeline {
    /// Oldest first.
    pub runs: Vec<(RunHead, Vec<CheckSummary>)>,
    /// Oldest first.
    pub marks: Vec<Mark>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mark {
    pub at: Time,
    pub symbol: &'static str,
    pub text: String,
}

impl Timeline {
    /// `title` is how the marks name a run.
    pub fn read(
        ledger: &Ledger,
        decisions: &DecisionLog,
        subject: &Subject,
        limit: u32,
        title: fn(&RunHead) -> String,
    ) -> Result<Self> {
        let worktrees = worktrees(ledger, &subject.worktree)?;
        let runs = runs(ledger, &subject.contract, &worktrees, limit)?
            .into_iter()
            .map(|head| Ok((ledger.check_summaries(head.id)?, head)).map(|(all, head)| (head, all)));
        let runs: Vec<_> = runs.collect::<Result<_>>()?;
        let title = |id| runs.iter().find(|(head, _)| head.id == id).map_or("a run".into(), |(head, _)| title(head));
        let events = events(decisions, &subject.contract, &worktrees);
        let mut marks: Vec<_> = events.filter_map(|event| mark(event, title)).collect();
        marks.reverse();
        Ok(Self { runs, marks })
    }

    pub fn first_pass(&self) -> Option<&RunHead> {
        self.runs.iter().map(|(head, _)| head).find(|head| head.is_passing() && head.is_full())
    }
}

/// All worktrees and revisions that have a history, `own` first.
pub fn worktrees(ledger: &Ledger, own: &Worktree) -> Result<Vec<Worktree>> {
    Ok([own.clone()].into_iter().chain(ledger.worktrees()?.into_iter().filter(|other| other != own)).collect())
}

/// The latest `limit` runs, oldest first.
pub fn runs(ledger: &Ledger, contract: &RepoPath, worktrees: &[Worktree], limit: u32) -> Result<Vec<RunHead>> {
    let mut runs = Vec::new();
    for worktree in worktrees {
        runs.extend(ledger.latest(
            &Subject { worktree: worktree.clone(), contract: contract.clone() },
            Among::All,
            limit,
        )?);
    }
    runs.sort_by_key(|run| (run.started, run.id));
    Ok(runs.split_off(runs.len().saturating_sub(limit as usize)))
}

/// Newest first. A seal, a ruling or a halt concerns the contract in every worktree.
pub fn events<'a>(
    decisions: &'a DecisionLog,
    contract: &RepoPath,
    worktrees: &'a [Worktree],
) -> impl Iterator<Item = &'a Event> + use<'a> {
    use EventKind::{Escape, EscapeAnswer, Halt, Ruling, Seal, Unseal};
    let is_shared = |event: &Event| {
        matches!(event.kind, Seal { .. } | Unseal | Ruling { .. } | Halt { .. } | Escape { .. } | EscapeAnswer { .. })
    };
    decisions.events(contract).filter(move |event| {
        worktrees.contains(&event.subject.worktree)
            || worktrees.first().is_some_and(|own| event.holds_in(own))
            || is_shared(event)
    })
}

/// `None` for an event that is only bookkeeping. `title` names a run as the list around the mark does.
pub fn mark(event: &Event, title: impl Fn(RunId) -> String) -> Option<Mark> {
    let by = format!("by {} {}", event.signer.who, event.signer.how.phrase());
    let with = |note: &str| if note.is_empty() { String::new() } else { format!(": {note}") };
    let (symbol, text) = match &event.kind {
        EventKind::Seal { .. } => ("§", format!("sealed {by}")),
        EventKind::Unseal => ("§", format!("unsealed {by}")),
        EventKind::Ruling { scenario, verdict, note, .. } => {
            (RULING, format!("\"{scenario}\" ruled {} {by}{}", verdict.word(), with(note)))
        }
        EventKind::Approval { version, note, .. } if event.received.is_some() => {
            ("◆", format!("snapshot {} approved {by}{}", version.snapshot.short(), with(note)))
        }
        EventKind::Approval { run, note, .. } => ("◆", format!("{} approved {by}{}", title(*run), with(note))),
        EventKind::Waiver { check, failures, note, .. } => {
            let failures = text::listed(failures.iter().map(|failure| &failure.text));
            (RULING, format!("\"{check}\" waived for {failures} {by}{}", with(note)))
        }
        EventKind::Dismissal { message, .. } => (RULING, format!("finding dismissed {by}: {message}")),
        EventKind::Rejection { notes, .. } => {
            ("↩", format!("sent back {by}: {}", text::listed(notes.iter().map(Note::brief))))
        }
        EventKind::Stamp { commit, .. } => ("●", format!("stamped on {} {by}", commit.short())),
        EventKind::Escape { defect } => ("✗", format!("escape recorded {by}: {}", defect.note)),
        EventKind::EscapeAnswer { answer, .. } => ("✓", format!("escape closed {by}: {answer}")),
        EventKind::Halt { reason, .. } => ("■", format!("halted: {reason}")),
        EventKind::Idle { .. } => ("■", "the agent changed nothing".into()),
        EventKind::Opinion { .. } | EventKind::Held { .. } | EventKind::Unknown => return None,
    };
    Some(Mark { at: event.at, symbol, text })
}

/// What sets a run apart from an ordinary full one; empty if nothing does.
pub fn caveat(run: &RunHead) -> String {
    let state = match (&run.state, run.facts.origin) {
        (RunState::Running(_), _) => Some("running".into()),
        (RunState::Interrupted, _) => Some("interrupted".into()),
        (_, Origin::Imported) => Some("summary of an agent-spec run".into()),
        (_, Origin::Reused(_)) => Some("with earlier test results".into()),
        (_, Origin::Sandboxed) => Some("from a sandbox".into()),
        (_, Origin::Gates) => None,
    };
    let partial = (!run.is_full()).then(|| format!("partial: {}", text::listed(&run.facts.narrowed_by)));
    let moved = (!run.facts.moved.is_empty()).then(|| "files changed while it ran".into());
    let revision = Some(&run.subject.worktree).filter(|worktree| worktree.is_revision()).map(|at| at.as_str().into());
    [revision, state, partial, moved].into_iter().flatten().collect::<Vec<String>>().join("; ")
}
