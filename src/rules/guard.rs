//! Whether `guard` lets a change through.

use super::answers::PathAnswer;
use super::boundaries;
use super::results::{RunResult, only_a_person_can_settle};
use super::roles::InPlayReason;
use crate::base::{RepoPath, text};
use crate::contract::Contract;
use crate::ledger::{CheckSummary, Completeness, Narrowing, Run};
use crate::verdict::{Check, CheckKind, Verdict};

pub struct GuardFacts<'a> {
    pub has_broken_contract: bool,
    /// One for each changed path.
    pub answers: &'a [&'a PathAnswer],
    pub runs: &'a [Run],
    /// The required checks and the suite, where no contract in play carries them.
    pub unclaimed: &'a [Check],
    pub is_commit: bool,
}

pub fn passes(facts: &GuardFacts) -> bool {
    !facts.has_broken_contract
        && !facts.answers.iter().any(|answer| matches!(answer, PathAnswer::Nobody(_)))
        && facts.runs.iter().all(|run| holds(run, facts.is_commit))
        && facts.unclaimed.iter().all(|check| check.verdict == Verdict::Pass)
}

/// `is_commit` says that it judges a commit on the way to an approval, which a manual scenario does not stop.
pub fn holds(run: &Run, is_commit: bool) -> bool {
    run.head.result().lets_a_commit_through() || is_commit && awaits_only_rulings(run)
}

pub fn awaits_only_rulings(run: &Run) -> bool {
    run.head.result() == RunResult::Undecided
        && run.head.facts.completeness != Completeness::HeldBack
        && only_a_person_can_settle(&CheckSummary::of_all(&run.checks))
}

pub fn is_not_started(run: &Run) -> bool {
    run.head.facts.narrowed_by.contains(&Narrowing::NotStarted)
}

/// Whether a path that needs no contract concerns one in play all the same: it forbids the path, or was taken up and
/// claims it.
pub fn concerns(contract: &Contract, reason: InPlayReason, path: &RepoPath, is_a_contract: bool) -> bool {
    contract.path_rules().forbidding(path).is_some()
        || reason.is_taken_up() && !is_a_contract && boundaries::claims(contract, path)
}

/// Why a contract that is not in play does not pass on this change, if it does not. `run` is its regression check.
pub fn fault_of_waiting(
    contract: &Contract,
    run: Option<&Run>,
    changed: &[RepoPath],
    adds_dependency: bool,
    is_commit: bool,
) -> Option<String> {
    let Some(run) = run else { return Some("it was not run".into()) };
    let tested = run.checks.iter().filter(|check| check.kind == CheckKind::Scenario).count();
    let forbidden = text::listed(changed.iter().filter(|path| contract.path_rules().forbidding(path).is_some()));
    if is_not_started(run) {
        Some("it is not started: none of its tests exists".into())
    } else if !holds(run, is_commit) {
        Some("it does not pass".into())
    } else if !forbidden.is_empty() {
        Some(format!("it forbids {forbidden}"))
    } else if adds_dependency && contract.dependency_rule().is_some() {
        Some("it forbids new dependencies".into())
    } else if tested < contract.scenarios().len() && !is_commit {
        Some("its manual scenarios await a person's ruling".into())
    } else {
        None
    }
}
