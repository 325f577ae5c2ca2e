//! Everything that CI says about a branch: it takes the team's decisions, guards, and verifies the stamps.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::sync::{self, SyncDirection};
use crate::base::{ErrorKind, RepoPath, Result};
use crate::contract::Contract;
use crate::ledger::Run;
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
use crate::vcs::Prompts;
use crate::verdict::proof::Proof;

#[derive(Debug, Clone, Copy)]
pub struct Demands<'a> {
    /// The branch on `origin` that this one is to be merged into.
    pub target: Option<&'a str>,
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
        self.guard.passed() && self.stamps.passed()
    }
}

/// A failed fetch is an error, because without the seals a branch could loosen its own contract.
pub fn check(project: &Project, demands: &Demands, request: RunRequest) -> Result<PullRequest> {
    if let Some(target) = demands.target {
        project.repo.fetch_as_trunk(target)?;
    }
    let mut warnings = sync::sync(project, None, SyncDirection::FetchOnly, Prompts::Allowed)?.warnings;
    warnings.extend(sync::unlisted_warning(project)?);
    // The stamps are read before any of the branch's code has run.
    let mut stamps = verify_stamps::verify(project, &VerifyOptions { require: true, ..demands.stamps })?;
    let not_yet_stamped = if demands.stamps.require { Vec::new() } else { std::mem::take(&mut stamps.unstamped) };
    let guard = guard::guard(project, LoadOptions::default(), Some(ChangeSetScope::WorkingCopy), request.clone())?;

    let state = load::current(project, LoadOptions::default())?;
    state.decisions.check_readable()?;
    let answering = guard.paths.values().filter_map(PathAnswer::contract).chain(guard.in_play.keys());
    let answering: BTreeSet<_> =
        answering.chain(stamps.stamps.iter().filter_map(|found| found.stamp.path.as_ref())).collect();
    let mut contracts = Vec::new();
    for run in guard.runs.iter().filter(|run| answering.contains(&run.head.subject.contract) || !guard.holds(run)) {
        // A contract that the branch hides from the search was still guarded.
        let Ok(tracked) = state.tracked(&run.head.subject.contract) else { continue };
        let (mut run, mut proof) = (run.clone(), project.ledger.proof_of(&run.head)?);
        if demands.proof && proof.is_none() && guard.holds(&run) && !guard.is_draft {
            match run::prove(&Prover { project, state: &state, tracked, request: &request }, Reuse::Allowed) {
                Ok((_, made)) => crate::rules::proofs::annotate(&mut run, proof.insert(made)),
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
    Ok(PullRequest { guard, stamps, not_yet_stamped, contracts, signers, warnings })
}
