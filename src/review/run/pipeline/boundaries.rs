//! The boundaries gate: holds a contract's change set against its path rules and its ban on new dependencies.

use std::collections::BTreeSet;

use super::{Draft, Gate, RunContext};
use crate::base::{RepoPath, Result};
use crate::ledger::Role;
use crate::review::state::change_set::ChangeSet;
use crate::review::state::{ChangeSetScope, RepoState, Roles, change_set};
use crate::rules::boundaries::{self, Claims, partner_in};
use crate::rules::roles::InPlayReason;
use crate::rules::{TrackedContract, dependencies};
use crate::vcs::{Change, Vcs};
use crate::verdict::{Layer, PathFinding, PathJudgment};

/// A run lists this many of the paths and contracts that are other tasks' work. With all, the runs of many tasks
/// together would grow with the square of their number.
const MOST_LISTED_OF_OTHERS: usize = 12;

pub struct BoundariesGate;

impl Gate for BoundariesGate {
    fn layer(&self) -> Option<Layer> {
        Some(Layer::Boundaries)
    }

    fn judge(&self, cx: &RunContext, drafts: &mut [&mut Draft]) -> Result<()> {
        let mut claims = claims(cx.roles)?;
        for draft in drafts {
            if let Some(set) = changes_to_judge(cx, draft)? {
                judge_change_set(cx.state, &mut claims, draft, &set)?;
            }
        }
        Ok(())
    }
}

fn claims<'a>(roles: &Roles<'a>) -> Result<Claims<'a>> {
    Ok(Claims::new(roles.tasks(Role::InPlay)?, roles.state.exemptions()?))
}

/// All the other contracts whose work the snapshot holds.
pub fn partners(state: &RepoState, tracked: &TrackedContract) -> Result<Vec<RepoPath>> {
    let roles = Roles::with_named(state, &[tracked.path()])?;
    let mut claims = claims(&roles)?;
    let paths = change_set::of(state, Some(tracked), &ChangeSetScope::WorkingCopy)?.paths;
    let judged = paths.into_iter().map(|path| PathJudgment { finding: claims.finding(tracked, &path), path });
    let mut partners: BTreeSet<_> = judged.filter_map(|judged| partner_in(&judged).cloned()).collect();
    // Wide boundaries may permit another task's work, but they do not make it this one's.
    let base_diff = state.base_diff(state.snapshot.head.trunk.is_none().then_some(tracked))?;
    let own_tests = base_diff.added_tests_of(&state.repo, tracked)?;
    for other in state.contracts.iter().filter(|other| other.path() != tracked.path()) {
        let has_work = match roles.in_play.get(other.path()) {
            Some(reason) => {
                let is_its_work =
                    |change: &Change| change.path != *other.path() && boundaries::claims(&other.contract, &change.path);
                let has_own_test =
                    base_diff.added_tests_of(&state.repo, other)?.iter().any(|test| !own_tests.contains(test));
                has_own_test || *reason == InPlayReason::Named && base_diff.changes.iter().any(is_its_work)
            }
            // Trailers that hold on no commit finish a contract, but approve nothing.
            None => {
                let names_a_tree = other.stamp.as_ref().is_some_and(|stamp| stamp.trailers.tree.is_some());
                names_a_tree && base_diff.holds_stamp_of(other) && other.credible_stamp().is_none()
            }
        };
        if has_work {
            partners.insert(other.path().clone());
        }
    }
    Ok(partners.into_iter().collect())
}

fn has_rules(tracked: &TrackedContract) -> bool {
    !tracked.contract.path_rules().is_empty() || tracked.contract.dependency_rule().is_some()
}

/// What there is to judge. Where there is nothing, the run says why.
fn changes_to_judge(cx: &RunContext, draft: &mut Draft) -> Result<Option<ChangeSet>> {
    let (state, scope, tracked) = (cx.state, &cx.request.scope, draft.tracked);
    let (has_rules, base_diff) = (has_rules(tracked), state.base_diff(Some(tracked))?);
    let not_judged = |draft: &mut Draft, why: &str| {
        if has_rules {
            draft.add_unchecked("The boundaries", why);
        }
    };
    let set = match (draft.run.head.facts.role, &tracked.stamp) {
        (Role::InPlay, _) => change_set::of(state, Some(tracked), scope)?,
        (_, Some(stamp)) if base_diff.holds_stamp_of(tracked) && *scope == ChangeSetScope::WorkingCopy => {
            if stamp.tree != state.snapshot.tree {
                draft.run.head.facts.skipped_boundaries = has_rules;
                not_judged(
                    draft,
                    &format!("judged only up to its stamp on {}: the contract is finished", stamp.commit.short()),
                );
            }
            change_set::up_to_stamp(state, tracked, stamp)?
        }
        (role, _) => {
            let has_changes = !(base_diff.changes.is_empty() && state.snapshot.left_out.is_empty());
            draft.run.head.facts.skipped_boundaries = has_rules && has_changes;
            not_judged(
                draft,
                match role {
                    Role::Finished => "not judged: the contract is finished",
                    _ => "not judged: the contract is waiting; run it by name",
                },
            );
            return Ok(None);
        }
    };
    if state.repo.vcs == Vcs::None && *scope == ChangeSetScope::WorkingCopy {
        if has_rules {
            draft.run.checks.push(boundaries::without_change_set());
        }
        return Ok(None);
    }
    if set.paths.is_empty() {
        not_judged(
            draft,
            &match scope {
                ChangeSetScope::Nothing => "not judged: --change-scope none".into(),
                ChangeSetScope::Staged => "no change to judge: nothing is staged".into(),
                _ => format!("no change to judge since base {}", base_diff.base),
            },
        );
        return Ok(None);
    }
    Ok(Some(set))
}

fn judge_change_set(state: &RepoState, claims: &mut Claims, draft: &mut Draft, set: &ChangeSet) -> Result<()> {
    let Draft { tracked, run, .. } = draft;
    let (mut judgments, mut partners, mut of_others) = (Vec::new(), BTreeSet::new(), 0);
    for path in &set.paths {
        let judged = PathJudgment { path: path.clone(), finding: claims.finding(tracked, path) };
        let partner = partner_in(&judged).filter(|_| partners.len() < MOST_LISTED_OF_OTHERS);
        let is_first_of_partner = partner.is_some_and(|partner| partners.insert(partner.clone()));
        let is_of_another = matches!(judged.finding, PathFinding::ClaimedBy { .. });
        of_others += usize::from(is_of_another);
        if !is_of_another || is_first_of_partner || of_others <= MOST_LISTED_OF_OTHERS {
            judgments.push(judged);
        }
    }
    run.head.facts.partners = partners.into_iter().collect();
    if !tracked.contract.path_rules().is_empty() {
        run.checks.push(boundaries::judge(judgments, set.paths.len()));
        run.annotations.unchecked.extend(boundaries::abbreviated_rules(
            &tracked.contract,
            &set.paths,
            &state.snapshot.files,
        ));
    }
    if let Some(rule) = tracked.contract.dependency_rule() {
        run.checks.push(dependencies::judge(&rule.text, &set.added_dependencies(&state.repo)?));
    }
    Ok(())
}
