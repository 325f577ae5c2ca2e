//! Finds the parts of a change that a person has decided on, wherever a rebase, a squash or a stack has put them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::repo_state::{DecidedParts, HeldSendBack, RepoState};
use super::signers::{Signers, address};
use crate::base::{RepoPath, Result};
use crate::contract::Level;
use crate::ledger::{Event, EventKind};
use crate::rules::{changes, is_stand_in, stamps};
use crate::vcs::trailers::{self, Stamp};
use crate::vcs::{Commit, CommitLine, ObjectId, Patch};

/// Something that a person said of a change.
struct Decision<'a> {
    contract: RepoPath,
    patches: Vec<Patch>,
    kind: DecisionKind<'a>,
}

enum DecisionKind<'a> {
    /// An approval in the ledger or, with its commit, one that only trailers tell of.
    Approval(Box<Stamp>, Option<&'a ObjectId>),
    /// With the approvals that followed it.
    SendBack(&'a Event, Vec<&'a Event>),
}

/// `stamped` are the commits in reach that may have stamps.
pub fn find(state: &RepoState, stamped: &[Commit]) -> Result<DecidedParts> {
    let mut decisions = decisions(state, stamped);
    let matters = |it: &Decision| is_stand_in(&it.contract) || matches!(it.kind, DecisionKind::SendBack(..));
    if !decisions.iter().any(matters) {
        return Ok(DecidedParts::default());
    }
    let (repo, base_diff, tree) = (&state.repo, state.base_diff(None)?, &state.snapshot.tree);
    let ends = base_diff.base.commit.as_ref().zip(state.snapshot.head.commit.as_ref().and(state.snapshot.tip()));
    let Some((base, tip)) = ends.filter(|_| !base_diff.changes.is_empty()) else { return Ok(DecidedParts::default()) };
    let Some(line) = repo.line(base, tip, tree)? else { return Ok(DecidedParts::default()) };
    decisions.retain(|it| !matches!(it.kind, DecisionKind::Approval(_, Some(commit)) if !line.has(commit)));
    let (owners, patches): (Vec<_>, Vec<_>) =
        decisions.iter().flat_map(|decision| decision.patches.iter().map(move |patch| (decision, patch))).unzip();
    let mut spans = repo.find_patches(&patches, &line)?;
    for at in repo.which_patches(&patches, &repo.difference(base, tree)?.as_patch(base), tree)? {
        spans[at] = Some(0..line.len());
    }
    let parts: Vec<_> = owners.into_iter().zip(spans).filter_map(|(decision, span)| Some((decision, span?))).collect();
    if !parts.iter().any(|(decision, _)| matters(decision)) {
        return Ok(DecidedParts::default());
    }
    let paths = (0..line.len()).map(|at| repo.paths_of_step(&line, at, base)).collect::<Result<_>>()?;
    PartedChange { state, line, paths, parts }.sum_up(tip)
}

/// Newest first.
fn decisions<'a>(state: &'a RepoState, stamped: &'a [Commit]) -> Vec<Decision<'a>> {
    let mut all = Vec::new();
    for contract in state.decisions.contracts() {
        let clocks: BTreeMap<_, _> = state.decisions.events(contract).map(|event| (&event.id, event.clock)).collect();
        for approval in stamps::stand_ins(&state.decisions, contract) {
            let kind = DecisionKind::Approval(Box::new(stamps::of_approval(contract, &approval)), None);
            let clock = clocks.get(&approval.id).copied().unwrap_or(0);
            all.push((clock, Decision { contract: contract.clone(), patches: approval.result.patches, kind }));
        }
        let mut later = Vec::new();
        for event in state.decisions.events(contract).filter(|event| event.holds_in(&state.repo.worktree)) {
            let may_stand = || later.iter().all(|it: &&Event| it.signer.who != event.signer.who);
            match &event.kind {
                EventKind::Approval { .. } => later.push(event),
                EventKind::Rejection { patches, .. } if may_stand() => {
                    let kind = DecisionKind::SendBack(event, later.clone());
                    all.push((event.clock, Decision { contract: contract.clone(), patches: patches.clone(), kind }));
                }
                _ => {}
            }
        }
    }
    all.sort_by_key(|(clock, _)| std::cmp::Reverse(*clock));
    let mut all: Vec<_> = all.into_iter().map(|(_, decision)| decision).collect();
    for commit in stamped {
        for stamp in trailers::stamps_in(&commit.message) {
            let is_whole = stamp.passing && stamp.approved_by.is_some();
            if let Some(contract) = stamp.path.clone().filter(|path| is_whole && is_stand_in(path)) {
                let patches = stamp.patches.clone();
                all.push(Decision {
                    contract,
                    patches,
                    kind: DecisionKind::Approval(Box::new(stamp), Some(&commit.id)),
                });
            }
        }
    }
    all
}

struct PartedChange<'a> {
    state: &'a RepoState,
    line: CommitLine,
    /// What each step of the line changes.
    paths: Vec<Vec<RepoPath>>,
    parts: Vec<(&'a Decision<'a>, Range<usize>)>,
}

impl PartedChange<'_> {
    fn paths_in(&self, is_chosen: impl Fn(usize) -> bool) -> BTreeSet<&RepoPath> {
        self.paths.iter().enumerate().filter(|(at, _)| is_chosen(*at)).flat_map(|(_, paths)| paths).collect()
    }

    fn is_approved(&self, step: usize, counts: impl Fn(&Decision, Option<&ObjectId>) -> bool) -> bool {
        self.parts.iter().any(|(decision, span)| {
            span.contains(&step)
                && matches!(decision.kind, DecisionKind::Approval(_, commit) if counts(decision, commit))
        })
    }

    /// The paths that change only in parts that were approved without a contract.
    fn approved_paths(&self, needs_the_ledger: bool) -> BTreeSet<RepoPath> {
        let counts = |it: &Decision, commit: Option<&ObjectId>| {
            is_stand_in(&it.contract) && !(needs_the_ledger && commit.is_some())
        };
        let others = self.paths_in(|at| !self.is_approved(at, counts));
        self.paths_in(|_| true).difference(&others).map(|path| (*path).clone()).collect()
    }

    fn sum_up(&self, tip: &ObjectId) -> Result<DecidedParts> {
        let mut found = DecidedParts {
            approved_paths: self.approved_paths(true),
            stamped_paths: self.approved_paths(false),
            ..DecidedParts::default()
        };
        for (decision, span) in &self.parts {
            if is_stand_in(&decision.contract) && self.paths_in(|at| !span.contains(&at)).is_empty() {
                found.stand_in.get_or_insert_with(|| decision.contract.clone());
            }
            match &decision.kind {
                DecisionKind::Approval(stamp, _) if is_stand_in(&decision.contract) => {
                    found.stamps.push((**stamp).clone());
                }
                DecisionKind::Approval(..) => {}
                DecisionKind::SendBack(event, later) => {
                    let is_known = found.sent_back.iter().any(|held| held.event.id == event.id);
                    found.sent_back.extend(self.held(event, later, span, tip)?.filter(|_| !is_known));
                }
            }
        }
        Ok(found)
    }

    fn held(
        &self,
        event: &Event,
        later: &[&Event],
        span: &Range<usize>,
        tip: &ObjectId,
    ) -> Result<Option<HeldSendBack>> {
        let (state, contract) = (self.state, &event.subject.contract);
        let own = self.paths_in(|at| span.contains(&at));
        let since = self.paths_in(|at| at >= span.end && !self.is_approved(at, |it, _| it.contract != *contract));
        let tasks = state.contracts.iter().filter(|it| it.contract.level == Level::Task && it.stamp.is_none());
        let others: Vec<_> = tasks.filter(|it| it.path() != contract).map(|it| &*it.contract).collect();
        let sent_back = state.contracts.iter().find(|it| it.path() == contract).map(|it| &*it.contract);
        if since.iter().any(|path| changes::answers_send_back(path, own.contains(path), sent_back, &others)) {
            return Ok(None);
        }
        let mut authors = Vec::new();
        if Signers::in_force(&state.repo, state.options.base.as_deref())?.is_some() {
            let (start, end) = self.line.ends_of(span);
            let end = if *end == state.snapshot.tree { tip } else { end };
            let base = state.base_diff(None)?.base.commit.clone();
            let before: Vec<_> = base.iter().chain([start]).collect();
            authors.extend(state.repo.authored(&[end], &before)?.into_iter().map(|commit| commit.address));
        }
        if later.iter().any(|it| changes::may_lift(address(&it.signer.who), address(&event.signer.who), &authors)) {
            return Ok(None);
        }
        Ok(Some(HeldSendBack {
            event: event.clone(),
            authors,
            is_beneath: !self.paths_in(|at| at >= span.end).is_empty(),
            void_approvals: later.iter().map(|approval| approval.id.clone()).collect(),
        }))
    }
}
