//! What a stamp says, and whether a commit's stamp holds.

use super::decision_log::{Approval, DecisionLog};
use super::results::RunResult;
use super::seals::TrackedContract;
use super::waivers;
use crate::base::{RepoPath, text};
use crate::contract::Scenario;
use crate::ledger::{ApprovedResult, Digest, EventKind, Run, Version};
use crate::vcs::ObjectId;
use crate::vcs::trailers::Stamp;
use crate::verdict::Verdict;
use crate::verdict::proof::ProofTotals;

pub fn result_of(run: &Run, partners: Vec<RepoPath>) -> ApprovedResult {
    ApprovedResult {
        name: run.head.facts.name.clone(),
        summary: run.head.facts.summary,
        rulings: run.checks.iter().filter(|check| check.ruling.is_some()).map(|check| check.name.clone()).collect(),
        waived: run.checks.iter().flat_map(waivers::trailers_of).collect(),
        partners,
        patches: Vec::new(),
        proof: run.annotations.proof,
        stamp_signature: None,
    }
}

pub fn of_approval(contract: &RepoPath, approval: &Approval) -> Stamp {
    approved_by(&approval.signer.who, contract, &approval.version, approval.result.clone())
}

pub fn approved_by(who: &str, contract: &RepoPath, version: &Version, result: ApprovedResult) -> Stamp {
    Stamp { passing: true, approved_by: Some(who.into()), ..stamp(contract, version, result) }
}

/// What `stamp --dry-run` shows of a run that nobody has approved.
pub fn preview(run: &Run) -> Stamp {
    let facts = &run.head.facts;
    Stamp {
        passing: run.head.is_passing() && facts.moved.is_empty(),
        ..stamp(&run.head.subject.contract, &facts.version, result_of(run, Vec::new()))
    }
}

pub fn preview_without_a_run(tracked: &TrackedContract, version: &Version) -> Stamp {
    let result = ApprovedResult { name: tracked.contract.name.clone(), ..ApprovedResult::default() };
    Stamp { passing: false, ..stamp(tracked.path(), version, result) }
}

fn stamp(contract: &RepoPath, version: &Version, result: ApprovedResult) -> Stamp {
    Stamp {
        name: result.name,
        summary: result.summary.to_string(),
        path: Some(contract.clone()),
        digest: Some(version.digest.as_str().into()),
        tree: Some(version.snapshot.as_str().into()),
        patches: result.patches,
        rulings: result.rulings,
        waived: result.waived,
        proof: Some(ProofTotals::describe(result.proof)),
        ..Stamp::default()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum StampState {
    /// Its commit has the approved tree.
    Exact,
    /// The same change lies on another base.
    Carried,
    /// A later stamp of that contract holds.
    Superseded,
    /// It does not hold, for this reason.
    Broken(String),
}

impl StampState {
    pub fn holds(&self) -> bool {
        matches!(self, Self::Exact | Self::Carried)
    }

    pub fn passes(&self, must_be_exact: bool) -> bool {
        match self {
            Self::Exact | Self::Superseded => true,
            Self::Carried => !must_be_exact,
            Self::Broken(_) => false,
        }
    }
}

impl std::fmt::Display for StampState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Exact => "exact: it holds on the approved tree",
            Self::Carried => {
                "carried: the review holds, but its tests ran on another base; `guard` runs them on this one"
            }
            Self::Superseded => "superseded: a later stamp of this contract holds",
            Self::Broken(why) => why,
        })
    }
}

pub struct StampFacts<'a> {
    pub stamp: &'a Stamp,
    /// That of its commit.
    pub tree: &'a ObjectId,
    /// The commits up to it hold the approved change.
    pub holds_patch: bool,
    /// That of its contract in the commit, or why that cannot be read.
    pub digest: Result<&'a Digest, &'a str>,
    /// Why its signature does not count, where one is needed.
    pub signature_fault: Option<&'a str>,
}

pub fn state(facts: &StampFacts) -> StampState {
    let StampFacts { stamp, tree, holds_patch, digest, signature_fault } = *facts;
    let (Some(stamped_tree), Some(path), Some(stamped_digest)) = (&stamp.tree, &stamp.path, &stamp.digest) else {
        return StampState::Broken(
            "unverifiable: it lacks Spec-Tree, Spec-Path or Spec-Digest, as an old-style stamp does".into(),
        );
    };
    let is_exact = stamped_tree == tree.as_str();
    StampState::Broken(match (digest, signature_fault) {
        _ if !is_exact && stamp.patches.is_empty() => {
            format!("the stamp of {path} was made for another tree, and has no Spec-Patch by which it could be carried")
        }
        _ if !is_exact && !holds_patch => {
            format!("the stamp of {path} was made for another tree, and the change is not the one that was approved")
        }
        (Err(cause), _) => format!("its contract cannot be read in this commit: {cause}"),
        (Ok(found), _) if found.as_str() != stamped_digest => {
            format!(
                "the digest of {path} is not the one that was approved: it, an ancestor or the settings have changed"
            )
        }
        _ if !stamp.passing => "it does not say passing".into(),
        _ if stamp.approved_by.is_none() => "nobody approved it: it lacks Spec-Approved-By".into(),
        (_, Some(fault)) => fault.into(),
        (_, None) => return if is_exact { StampState::Exact } else { StampState::Carried },
    })
}

/// Whether both are of one contract. What is left of a mangled stamp names none, so any stamp may replace it.
pub fn may_supersede(later: &Stamp, earlier: &Stamp) -> bool {
    *earlier == Stamp::default() || later.path.as_ref().is_some_and(|path| earlier.is_for(path, &later.name))
}

/// Whether `later` was approved on top of `earlier`, so that its whole change includes that one's.
pub fn builds_on(later: &Stamp, earlier: &Stamp) -> bool {
    later
        .patches
        .iter()
        .filter_map(|patch| patch.after.as_ref())
        .any(|tree| earlier.tree.as_deref() == Some(tree.as_str()))
}

/// About the commit on which an approved change now lies.
pub struct StartFacts {
    pub is_on_trunk: bool,
    pub is_stamped: bool,
    /// When it was approved, the change lay on trunk or on a stamp.
    pub was_on_reviewed_work: bool,
}

/// A commit that was slipped in between trunk and the approved change is an edit of that change, and no new base.
pub fn may_start_at(facts: &StartFacts) -> bool {
    facts.is_on_trunk || facts.is_stamped || !facts.was_on_reviewed_work
}

/// The approvals that may stand in for a stamp whose trailers a forge has dropped, newest first. They may come from any
/// worktree, since the one in which the work was done is often gone by then.
pub fn stand_ins<'a>(decisions: &'a DecisionLog, contract: &'a RepoPath) -> impl Iterator<Item = Approval> + 'a {
    let since = decisions.events(contract).take_while(|event| !matches!(event.kind, EventKind::Rejection { .. }));
    since.filter_map(Approval::of).filter(move |approval| {
        let mut later = decisions.events_after(contract, &approval.id);
        let is_withdrawn = later.any(|event| match &event.kind {
            EventKind::Ruling { version, verdict: Verdict::Fail, .. } => *version == approval.version,
            _ => false,
        });
        !is_withdrawn
            && super::stand_ins::bears_an_approval(RunResult::of(approval.result.summary), contract)
            && !approval.result.patches.is_empty()
    })
}

/// Whether it was given in this clone, and has not been stamped.
pub fn awaits_its_stamp(decisions: &DecisionLog, contract: &RepoPath, approval: &Approval) -> bool {
    approval.received.is_none() && decisions.stamps(contract).all(|(_, version)| *version != approval.version)
}

/// A test may be named like a manual check. A stamp lists each scenario that a person settled, so tests passed the rest.
pub fn was_tested_at_the_stamp(tracked: &TrackedContract, scenario: &Scenario) -> bool {
    let stamp = tracked.credible_stamp().map(|stamp| &stamp.trailers);
    let name = text::one_line(&scenario.name);
    let is_ruled = |ruled: &String| text::one_line(ruled) == name;
    !scenario.selectors.is_empty() && stamp.is_some_and(|stamp| !stamp.rulings.iter().any(is_ruled))
}
