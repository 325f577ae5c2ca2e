//! Writes an approval onto the commit whose tree is the approved snapshot.

use crate::base::{Error, RepoPath, Result, shell, text};
use crate::ledger::{EventKind, How, Ledger};
use crate::review::decide::{self, signing};
use crate::review::state::{Project, RepoState, approval, carry, loop_lock};
use crate::rules::approvals::NoApproval;
use crate::rules::stand_ins::{as_argument, is_stand_in};
use crate::rules::{Approval, TrackedContract, stamps};
use crate::vcs::trailers::{self, Stamp};
use crate::vcs::{Change, Commit, Placement, Renames, Snapshot, StampTarget, Vcs};

/// What stamping would do, for a person to read before it is done.
#[derive(Debug, Clone)]
pub struct StampPlan {
    pub target: StampTarget,
    /// The files that a new commit would hold.
    pub uncommitted: Vec<Change>,
    /// The message, before stamps are added.
    pub message: String,
    /// This contract's, then those whose work the snapshot holds too.
    pub stamps: Vec<Stamp>,
    /// Why `verify-stamps` might not accept it.
    pub warning: Option<String>,
    approvals: Vec<(RepoPath, Approval)>,
    snapshot: Snapshot,
}

impl StampPlan {
    pub fn action(&self) -> String {
        match (&self.target, self.uncommitted.len()) {
            (StampTarget::Reword { change: Some(change), .. }, _) => format!("describe change {change}"),
            (StampTarget::Reword { commit, .. }, _) => format!("rewrite the message of commit {}", commit.id.short()),
            (StampTarget::Create, 0) => "make an empty commit that carries the stamp".into(),
            (StampTarget::Create, files) => format!("commit {}", text::count(files, "changed file")),
        }
    }

    /// Whether both would write the same stamps to the same place.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let without_change =
            |plan: &Self| plan.stamps.iter().map(|s| Stamp { change: None, ..s.clone() }).collect::<Vec<_>>();
        let place = |plan: &Self| match &plan.target {
            StampTarget::Reword { change: Some(change), .. } => Some(change.clone()),
            StampTarget::Reword { commit, .. } => Some(commit.id.as_str().to_owned()),
            StampTarget::Create => None,
        };
        without_change(self) == without_change(other) && place(self) == place(other)
    }
}

/// The outer error is a failed read, and the inner one says why no approval stands.
pub fn standing_approval(ledger: &Ledger, state: &RepoState, tracked: &TrackedContract) -> Result<Result<Approval>> {
    let (subject, now) = (state.subject(tracked.path()), state.version(tracked));
    let why = match approval::standing(ledger, &state.decisions, &subject, &now, tracked.seal.as_ref())? {
        Ok(mut approval) => {
            // A carried approval names no patch, since its change lies on another base now.
            if approval.result.patches.is_empty() && state.decisions.carried_from(tracked.path(), &now).is_some() {
                approval.result.patches = carry::patches(state, tracked)?;
            }
            return Ok(Ok(approval));
        }
        Err(NoApproval::AwaitsRun) => {
            let cause = "cannot stamp: the approved change now lies on another base, where its tests have not run";
            let hint = format!(
                "run `specdeck lifecycle{}`; if that passes, the approval is carried",
                as_argument(tracked.path())
            );
            return Ok(Err(Error::refused(cause).hint(hint)));
        }
        Err(NoApproval::NotGiven) if is_stand_in(tracked.path()) => "this change has no approval".into(),
        Err(NoApproval::NotGiven) => format!("\"{}\" has no approval", tracked.contract.name),
        Err(NoApproval::Halted(reason)) => format!("the agent halted ({reason})"),
        Err(NoApproval::ContractChanged) => "the contract has changed since the approval".into(),
        Err(NoApproval::SealedOtherwise) => "another text of the contract was sealed since the approval".into(),
        Err(NoApproval::RuledToFail(scenario)) => format!("\"{scenario}\" was ruled a fail since the approval"),
        Err(NoApproval::LaterRunDidNotPass(run)) => format!("a run after the approval did not pass (run {run})"),
        Err(NoApproval::CodeChanged(approved)) if !state.repo.has_object(&approved)? => {
            "the approval is for other code, which this clone does not have".into()
        }
        Err(NoApproval::CodeChanged(approved)) => {
            format!(
                "changed since the approval: {}",
                text::listed(state.sorted_paths_between(&approved, &now.snapshot)?)
            )
        }
    };
    Ok(Err(Error::refused(format!("cannot stamp: {why}"))
        .hint(format!("approve {} first", if is_stand_in(tracked.path()) { "it" } else { tracked.path().as_str() }))))
}

pub fn plan(ledger: &Ledger, state: &RepoState, tracked: &TrackedContract, placement: Placement) -> Result<StampPlan> {
    ledger.check_writable()?;
    let mut approvals = vec![(tracked.path().clone(), standing_approval(ledger, state, tracked)??)];
    let mut stamps = Vec::new();
    while let Some((path, approval)) = approvals.get(stamps.len()).cloned() {
        stamps.push(stamps::of_approval(&path, &approval));
        for path in approval.result.partners {
            let partner = state.tracked(&path)?;
            if partner.credible_stamp().is_some() || approvals.iter().any(|(known, _)| *known == path) {
                continue;
            }
            let approval = standing_approval(ledger, state, partner)?.map_err(|_| {
                Error::refused(format!(
                    "cannot stamp: the snapshot also holds the work of {path}, which is not approved"
                ))
                .hint(format!(
                    "approve that too; or set its files aside, run `specdeck guard --drop {path}`, and approve again"
                ))
            })?;
            approvals.push((path, approval));
        }
    }
    let (repo, snapshot) = (&state.repo, state.snapshot.clone());
    let target = repo.stamp_target(&snapshot, placement)?;
    let (mut uncommitted, mut message) = (Vec::new(), text::one_line(&tracked.contract.name));
    if let Some(stamp) = stamps.first().filter(|_| is_stand_in(tracked.path())) {
        message.clone_from(&stamp.name);
    }
    match &target {
        StampTarget::Reword { commit, change } => {
            for stamp in &mut stamps {
                stamp.change.clone_from(change);
            }
            if !commit.message.trim().is_empty() {
                message.clone_from(&commit.message);
            }
        }
        StampTarget::Create => {
            if repo.vcs == Vcs::Git {
                let head = snapshot.head.commit.clone().map_or_else(|| repo.empty_tree(), Ok)?;
                uncommitted = repo.changes(&head, &snapshot.tree, Renames::Detected)?;
            }
        }
    }
    let absent = tracked
        .contract
        .sources
        .iter()
        .filter(|source| !is_stand_in(&source.path))
        .find(|source| snapshot.files.binary_search(&source.path).is_err());
    let warning =
        absent.map(|source| format!("{} is not in the commit, so nobody else can verify the stamp", source.path));
    let is_empty = target == StampTarget::Create && uncommitted.is_empty();
    let warning = warning.or_else(|| {
        is_empty.then(|| {
            "a rebase-merge may drop this empty commit; run `specdeck sync`, so that the approval can stand in".into()
        })
    });
    Ok(StampPlan { target, uncommitted, message, stamps, warning, approvals, snapshot })
}

/// Gives a sentence on what was stamped, and how to undo it.
pub fn write(project: &Project, plan: &StampPlan, message: Option<&str>, how: How) -> Result<String> {
    loop_lock::check_is_a_person(&project.repo)?;
    let message = match message.map(str::trim).filter(|message| !message.is_empty()) {
        Some(message) => trailers::reworded(&plan.message, message),
        None => plan.message.clone(),
    };
    let mut signed = plan.stamps.clone();
    for (stamp, (_, approval)) in signed.iter_mut().zip(&plan.approvals) {
        stamp.signature = signing::sign_stamp(project, stamp, approval, how)?;
    }
    let message_for = |change: Option<&str>| {
        let stamps: Vec<_> =
            signed.iter().map(|stamp| Stamp { change: change.map(String::from), ..stamp.clone() }).collect();
        trailers::with_stamps(&message, &stamps)
    };
    let commit = project.repo.write_stamp(&plan.snapshot, &plan.target, &message_for)?;
    let signer = decide::signer(project, how);
    for (path, approval) in &plan.approvals {
        let kind = EventKind::Stamp { run: approval.run, version: approval.version.clone(), commit: commit.id.clone() };
        let recorded = signing::record(project, &project.subject(path), &signer, &kind);
        recorded.map_err(|error| {
            error.hint(format!(
                "commit {} has the stamp; the next command that can write will record it",
                commit.id.short()
            ))
        })?;
    }
    match (&project.repo.revision, &plan.snapshot.jj, plan.snapshot.tip()) {
        (Some(_), None, Some(old)) => {
            let place = project.repo.describe_stamped_branch(old, &commit.id)?;
            Ok(format!("stamped {} ({}) {place}", commit.id.short(), commit.subject()))
        }
        _ => Ok(report(project, plan, &commit, how)),
    }
}

fn report(project: &Project, plan: &StampPlan, commit: &Commit, how: How) -> String {
    // The cockpit's own checkout may be another, in which the command would move the wrong branch.
    let git = if how == How::Cockpit && project.repo.is_linked_worktree() {
        shell::joined(&["git".into(), "-C".into(), project.repo.root.display().to_string()])
    } else {
        "git".into()
    };
    let undo = match (&plan.snapshot.jj, &plan.snapshot.head.commit) {
        (Some(jj), _) => format!("jj op restore {}", jj.operation.get(..12).unwrap_or(&jj.operation)),
        (None, Some(before)) => format!("{git} reset --soft {}", before.short()),
        (None, None) => format!("{git} update-ref -d HEAD"),
    };
    let warning = plan.warning.as_ref().map(|warning| format!("\nwarning: {warning}")).unwrap_or_default();
    format!("stamped {} ({}); to undo it: {undo}{warning}", commit.id.short(), commit.subject())
}
