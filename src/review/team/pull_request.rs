//! Everything that CI says about a branch: it takes the team's decisions, guards, and verifies the stamps.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::sync::{self, SyncDirection};
use crate::base::{Error, text};
use crate::base::{ErrorKind, RepoPath, Result};
use crate::contract::Contract;
use crate::ledger::Run;
use crate::ledger::{Event, Time};
use crate::review::run;
use crate::review::run::guard::{self, GuardReport};
use crate::review::run::proofs::Prover;
use crate::review::run::{Reuse, RunRequest};
use crate::review::stamps::stamp;
use crate::review::stamps::verify_stamps::{self, StampReport, Unstamped, VerifyOptions};
use crate::review::state::signers::Signers;
use crate::review::state::{ChangeSetScope, LoadOptions, Project, load};
use crate::rules::Approval;
use crate::rules::answers::PathAnswer;
use crate::vcs::ObjectId;
use crate::vcs::Prompts;
use crate::verdict::CheckKind;
use crate::verdict::proof::Proof;

#[derive(Debug, Clone, Copy)]
pub struct Demands<'a> {
    /// The branch on `origin` that this one is to be merged into.
    pub target: Option<&'a str>,
    /// The name or address of the repository that has the target, if that is not `origin`.
    pub remote: Option<&'a str>,
    pub stamps: VerifyOptions<'a>,
    pub proof: bool,
}

pub struct PullRequest {
    pub guard: GuardReport,
    pub stamps: StampReport,
    /// The commits under no stamp, if that is allowed. Otherwise they are in `stamps`.
    pub not_yet_stamped: Vec<Unstamped>,
    /// The contracts that answer for the change, or that it breaks.
    pub contracts: Vec<ContractReport>,
    /// Code that was sent back and is still there, unless a run of `guard` says so already.
    pub sent_back: Vec<Event>,
    /// The approval of a change that has no contract.
    pub approval: Option<Approval>,
    /// The commit of the target that it was merged with, if the branch lacks that.
    pub merged_with: Option<ObjectId>,
    /// The list of signers, if there is one.
    pub signers: Option<RepoPath>,
    pub warnings: Vec<String>,
}

pub struct ContractReport {
    pub contract: Arc<Contract>,
    pub run: Run,
    /// Its approval of this very code.
    pub approval: Option<Approval>,
    pub proof: Option<Proof>,
}

impl PullRequest {
    pub fn passed(&self) -> bool {
        self.guard.passed() && self.stamps.passed() && self.sent_back.is_empty()
    }
}

/// A failed fetch is an error, because without the seals a branch could loosen its own contract.
pub fn check(project: &Project, demands: &Demands, request: RunRequest) -> Result<PullRequest> {
    if let Some(target) = demands.target {
        project.repo.fetch_as_trunk(demands.remote.unwrap_or("origin"), target)?;
    }
    let mut warnings = sync::sync(project, demands.remote, SyncDirection::FetchOnly, Prompts::Allowed)?.warnings;
    warnings.extend(sync::unlisted_warning(project, Time::default())?);
    // The stamps are read before any of the branch's code has run.
    let mut stamps = verify_stamps::verify(project, &VerifyOptions { require: true, ..demands.stamps })?;
    let not_yet_stamped = if demands.stamps.require { Vec::new() } else { std::mem::take(&mut stamps.unstamped) };
    let take = |options| {
        load::of_merge(project, options)?.map_err(|paths| {
            Error::refused(format!("the branch conflicts with its target in {}", text::listed(paths)))
                .hint("rebase it, or merge the target into it")
        })
    };
    let scope = ChangeSetScope::WorkingCopy;
    let state =
        guard::with_hidden_contracts(take(LoadOptions { is_landing: true, ..LoadOptions::default() })?, &scope, take)?;
    let guard = guard::judge(project, &state, scope, request.clone())?;
    state.decisions.check_readable()?;
    let answering = guard.paths.values().filter_map(PathAnswer::contract).chain(guard.in_play.keys());
    let answering: BTreeSet<_> =
        answering.chain(stamps.stamps.iter().filter_map(|found| found.stamp.path.as_ref())).collect();
    let mut contracts = Vec::new();
    for run in guard.runs.iter().filter(|run| answering.contains(&run.head.subject.contract) || !guard.holds(run)) {
        let tracked = state.tracked(&run.head.subject.contract)?;
        let (mut run, mut proof) = (run.clone(), project.ledger.proof_of(&run.head)?);
        if demands.proof && guard.holds(&run) && !guard.is_draft {
            let prover = Prover { project, state: &state, tracked, request: &request };
            let mut prove_and_probe = || -> Result<()> {
                if proof.is_none() {
                    crate::rules::proofs::annotate(&mut run, proof.insert(run::prove(&prover, Reuse::Allowed)?.1));
                }
                run::probes::probe_run(&prover, &mut run, Reuse::Allowed).map(drop)
            };
            match prove_and_probe() {
                Ok(()) => {}
                Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
                Err(error) => warnings.push(format!("{}: {error}", tracked.path())),
            }
        }
        let approval = stamp::standing_approval(&project.ledger, &state, tracked)?.ok();
        contracts.push(ContractReport { contract: tracked.contract.clone(), run, approval, proof });
    }
    warnings.extend(guard.warnings.iter().cloned().chain(project.warnings()));
    let mut seen = BTreeSet::new();
    warnings.retain(|warning| seen.insert(warning.clone()));
    let signers = Signers::in_force(&project.repo, None)?.map(|signers| signers.path);
    let is_reported = |event: &Event| {
        let run = guard.runs.iter().find(|run| run.head.subject.contract == event.subject.contract);
        run.is_some_and(|run| run.checks.iter().any(|check| check.kind == CheckKind::SentBack))
    };
    let sent_back = state.parts.sent_back.iter().map(|held| held.event.clone()).filter(|it| !is_reported(it)).collect();
    let approval =
        state.parts.stand_in.as_ref().and_then(|path| crate::rules::stamps::stand_ins(&state.decisions, path).next());
    let merged_with = state.checkout.as_ref().and(state.snapshot.head.trunk.clone()).map(|(_, commit)| commit);
    Ok(PullRequest { sent_back, approval, merged_with, guard, stamps, not_yet_stamped, contracts, signers, warnings })
}
