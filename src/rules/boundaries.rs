//! Which rule of a contract judges each changed path, and whether a change keeps to the boundaries.

use std::collections::HashMap;

use super::roles::{self, Exemptions};
use super::seals::TrackedContract;
use crate::base::{RepoPath, text};
use crate::contract::Contract;
use crate::verdict::{Check, CheckKind, Evidence, PathFinding, PathJudgment, Unchecked, Verdict};

/// A contract claims its own file, and what its allow-list names and it does not forbid.
pub fn claims(contract: &Contract, path: &RepoPath) -> bool {
    let rules = contract.path_rules();
    *path == contract.path || rules.allowing(path).is_some() && rules.forbidding(path).is_none()
}

/// `others` are the contracts to which this one yields.
pub fn finding(contract: &Contract, path: &RepoPath, others: &[&Contract]) -> PathFinding {
    let rules = contract.path_rules();
    if let Some(rule) = rules.forbidding(path) {
        PathFinding::Forbidden { rule: rule.into() }
    } else if *path == contract.path {
        PathFinding::OwnFile
    } else if let Some(rule) = rules.allowing(path) {
        PathFinding::Allowed { rule: rule.into() }
    } else if let Some(other) = others.iter().find(|other| claims(other, path)) {
        PathFinding::ClaimedBy { contract: other.path.clone() }
    } else if rules.has_allow_list() {
        PathFinding::Outside
    } else {
        PathFinding::NotForbidden
    }
}

pub fn permits(contract: &Contract, path: &RepoPath) -> bool {
    finding(contract, path, &[]).verdict() == Verdict::Pass
}

/// The check for a change set of `changed` files, with violations first. `judgments` may leave out permitted paths.
pub fn judge(mut judgments: Vec<PathJudgment>, changed: usize) -> Check {
    judgments.sort_by_key(|judgment| judgment.finding.verdict().rank());
    let violations: Vec<_> = judgments.iter().filter(|judged| judged.finding.verdict() == Verdict::Fail).collect();
    let all = text::count(changed, "changed file");
    let (verdict, reason) = if violations.is_empty() {
        (Verdict::Pass, format!("{all}, all within the boundaries"))
    } else {
        let named = text::listed(violations.iter().map(|judged| &judged.path));
        (Verdict::Fail, format!("{} of {all} outside the boundaries: {named}", violations.len()))
    };
    Check::new(CheckKind::Boundaries, "", verdict, reason).with(judgments.into_iter().map(Evidence::Path))
}

/// `report/builder.rs` does not judge `src/report/builder.rs`, though its author may think so.
pub fn abbreviated_rules(contract: &Contract, changed: &[RepoPath], files: &[RepoPath]) -> Vec<Unchecked> {
    let unchecked = |(rule, meant)| {
        let why = format!(
            "it names no file from the repository's root; if it means {meant}, which changed, write it in full"
        );
        Unchecked::new(format!("The path rule `{rule}`"), why)
    };
    contract.path_rules().abbreviated(changed, files).into_iter().map(unchecked).collect()
}

pub fn without_change_set() -> Check {
    let reason = "there is no version control here, so the changed files are unknown; run `git init`, or pass --change";
    Check::new(CheckKind::Boundaries, "", Verdict::Uncertain, reason)
}

const CHORES: &str = "`chores` in specdeck.toml";

/// Which contracts in play claim a path. Each path is looked up once for all runs.
pub struct Claims<'a> {
    in_play: Vec<&'a TrackedContract>,
    exemptions: &'a Exemptions,
    /// `None` for a chore, which needs no claim.
    by_path: HashMap<RepoPath, Option<Vec<&'a TrackedContract>>>,
}

impl<'a> Claims<'a> {
    pub fn new(in_play: Vec<&'a TrackedContract>, exemptions: &'a Exemptions) -> Self {
        Self { in_play, exemptions, by_path: HashMap::new() }
    }

    /// As [`finding`], with the chores and the other contracts in play counted.
    pub fn finding(&mut self, tracked: &TrackedContract, path: &RepoPath) -> PathFinding {
        let alone = finding(&tracked.contract, path, &[]);
        if !matches!(alone, PathFinding::Outside | PathFinding::NotForbidden) {
            return alone;
        }
        let claimants = self.by_path.entry(path.clone()).or_insert_with(|| {
            let claimants = self.in_play.iter().copied().filter(|other| claims(&other.contract, path));
            (!self.exemptions.is_chore(path)).then(|| claimants.collect())
        });
        let Some(claimants) = claimants else { return PathFinding::Allowed { rule: CHORES.into() } };
        let claimant = claimants.iter().find(|other| roles::yields_to(tracked, other));
        claimant.map_or(alone, |other| PathFinding::ClaimedBy { contract: other.path().clone() })
    }
}

/// A contract whose own file is all that changed has no work in the snapshot yet.
pub fn partner_in(judged: &PathJudgment) -> Option<&RepoPath> {
    match &judged.finding {
        PathFinding::ClaimedBy { contract } if *contract != judged.path => Some(contract),
        _ => None,
    }
}
