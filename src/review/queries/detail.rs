//! All that a reviewer reads about one contract and one of its runs.

use std::sync::Arc;

use super::notes;
use super::second_look::SecondLook;
use super::standing::{self, StandingRow};
use crate::base::{Error, RepoPath, Result, text};
use crate::contract::{Contract, Diagnostic};
use crate::ledger::{AgentLog, Base, Digest, Ledger, Note, Origin, Run, RunId, Version};
use crate::ledger::{EventKind, Time};
use crate::review::run::attempts::AttemptHistory;
use crate::review::state::base_diff::Anchor;
use crate::review::state::{RepoState, after_stamp, freshness, terms};
use crate::rules::is_stand_in;
use crate::rules::standings::Standing;
use crate::rules::{Seal, approvals, loops};
use crate::settings;
use crate::vcs::AuthoredCommit;
use crate::vcs::{Change, ObjectId, Renames, Vcs};
use crate::verdict::proof::Proof;

#[derive(Debug, Clone)]
pub struct ContractDetail {
    pub row: StandingRow,
    /// The contract as it is on disk now. `None` if it cannot be read.
    pub contract: Option<Arc<Contract>>,
    /// The contract as the run saw it.
    pub contract_of_run: Option<Arc<Contract>>,
    pub diagnostics: Vec<Diagnostic>,
    pub version: Version,
    /// The base that a new run would have.
    pub base: Base,
    pub run: Option<Run>,
    pub is_stale: bool,
    /// The proof of `changes`.
    pub proof: Option<Arc<Proof>>,
    /// The run's change set or, with no run, the present one. For a stamped contract, it is the approved one.
    pub changes: Vec<Change>,
    pub seal: Option<Seal>,
    pub changes_since_seal: Vec<String>,
    pub stamped_commit: Option<ObjectId>,
    /// The contract as it was stamped, if it has been edited since.
    pub before_amendment: Option<Arc<Contract>>,
    /// How `specdeck.toml` differs from base.
    pub settings_changes: Vec<String>,
    pub second_look: Option<SecondLook>,
    /// From base to the tip, newest first.
    pub commits: Vec<AuthoredCommit>,
    pub halt: Option<String>,
    /// Who halted, and when.
    pub halted_by: Option<(String, Time)>,
    /// Why the loop has stopped, if it has.
    pub stop_report: Vec<String>,
    pub sent_notes: Vec<Note>,
    pub drafts: Vec<Note>,
    /// The agent that a send-back would start again.
    pub resumable: Option<AgentLog>,
    pub has_agent_at_work: bool,
    /// Who would sign a decision.
    pub reviewer: String,
}

impl ContractDetail {
    /// With no `run`, of the one that the contract's row names.
    pub fn read(
        ledger: &Ledger,
        state: &RepoState,
        path: &RepoPath,
        run: Option<RunId>,
        reviewer: String,
    ) -> Result<Self> {
        let tracked = state.tracked(path);
        let path = tracked.as_ref().map_or(path, |tracked| tracked.path());
        let (repo, subject) = (&state.repo, state.subject(path));
        let row = match (&tracked, state.broken.iter().find(|(broken, _)| broken == path)) {
            (Ok(tracked), _) => standing::row(ledger, state, tracked, &ledger.running()?)?,
            (_, Some((_, problem))) => standing::broken(path, problem),
            (Err(error), None) => return Err(error.clone()),
        };
        let tracked = tracked.ok();
        let run = run.or(row.run).map(|id| ledger.existing_run(id)).transpose()?;
        let facts = run.as_ref().map(|run| &run.head.facts).filter(|facts| facts.origin != Origin::Imported);
        let base = state.base_diff(tracked)?.base.clone();
        let is_latest = run.as_ref().map(|run| run.head.id) == row.run;
        let stamped = tracked.filter(|_| row.at_rest == Standing::Stamped && is_latest);
        let approved =
            stamped.map(|tracked| after_stamp::approved_change(ledger, state, tracked)).transpose()?.flatten();
        let proof = match (&approved, &run) {
            (Some(approved), _) => approved.proof.clone(),
            (None, run) => run.as_ref().map(|run| ledger.proof_of(&run.head)).transpose()?.flatten(),
        };
        let changes = match facts {
            _ if let Some(approved) = approved => approved.changes,
            _ if repo.vcs == Vcs::None => Vec::new(),
            Some(facts) => repo.changes(&facts.base.tree, &facts.version.snapshot, Renames::Detected)?,
            None => repo.changes(&base.tree, &state.snapshot.tree, Renames::Detected)?,
        };
        let version = tracked.map(|tracked| state.version(tracked)).unwrap_or_default();
        let contract = tracked.map(|tracked| tracked.contract.clone());
        let earlier = facts.filter(|facts| facts.version.digest != version.digest);
        let halt = state.decisions.halt(path, &version.digest);
        let changes_since = |digest: &Digest| match tracked {
            Some(tracked) if *digest != tracked.digest => terms::changes_since(ledger, digest, &state.terms(tracked)),
            _ => Ok(Vec::new()),
        };
        let is_stale = match (tracked, &run) {
            (_, Some(run)) if Some(run.head.id) == row.run && run.head.has_ended() => row.stale,
            (Some(tracked), Some(run)) => run.head.has_ended() && freshness::is_stale(state, tracked, &run.head)?,
            (None, run) => run.is_some(),
            (_, None) => false,
        };
        let seal = tracked.and_then(|tracked| tracked.seal.clone());
        let then = earlier.map(|facts| terms::contract_at(ledger, &facts.version.digest)).transpose()?.flatten();
        let before_amendment = tracked.map(|tracked| after_stamp::before_amendment(state, tracked)).transpose()?;
        let halting = state.decisions.events(path).find(|event| matches!(event.kind, EventKind::Halt { .. }));
        let range = state.snapshot.tip().zip(base.commit.as_ref());
        let mut commits = range.map(|(tip, base)| repo.authored(&[tip], &[base])).transpose()?.unwrap_or_default();
        commits.retain(|commit| !commit.message.is_empty());
        let agent = ledger.agent_log(&subject)?;
        Ok(Self {
            contract_of_run: then.map(Arc::new).or(contract.clone()),
            diagnostics: contract
                .as_ref()
                .filter(|_| !is_stand_in(path))
                .map(|contract| contract.lint().diagnostics)
                .unwrap_or_default(),
            changes_since_seal: seal.as_ref().map(|seal| changes_since(&seal.digest)).transpose()?.unwrap_or_default(),
            seal,
            settings_changes: settings::changes(
                &state.settings_at_base(Anchor::of(tracked))?.fingerprint(),
                &state.settings.fingerprint(),
            ),
            second_look: SecondLook::read(ledger, state, &subject, (&version, &base), changes_since)?,
            stop_report: if halt.is_some() || row.stalled {
                AttemptHistory::read(ledger, &state.decisions, &subject)?.stop_report(&subject, halt)
            } else {
                Vec::new()
            },
            halt: halt.map(String::from),
            halted_by: halting.filter(|_| halt.is_some()).map(|event| (event.signer.who.clone(), event.at)),
            commits,
            sent_notes: notes::open(repo, &state.decisions, &subject, &state.snapshot.tree)?,
            drafts: ledger.drafts(&subject)?,
            has_agent_at_work: agent.as_ref().is_some_and(|agent| agent.is_working),
            resumable: agent
                .filter(|agent| tracked.is_some_and(|it| loops::is_resumable(&state.decisions, it, Some(agent)))),
            proof: proof.map(Arc::new),
            stamped_commit: tracked.and_then(|tracked| Some(tracked.stamp.as_ref()?.commit.clone())),
            before_amendment: before_amendment.flatten().map(Arc::new),
            row,
            contract,
            version,
            base,
            run,
            is_stale,
            changes,
            reviewer,
        })
    }

    pub fn is_as_sealed(&self) -> bool {
        self.seal.as_ref().is_some_and(|seal| seal.digest == self.version.digest)
    }

    /// The run, if a decision could rest on it.
    pub fn current_run(&self) -> Result<&Run, String> {
        match &self.run {
            _ if self.contract.is_none() => Err("the contract cannot be read".into()),
            None => Err("there is no run yet".into()),
            Some(run) if run.head.is_running() => Err("it is still running".into()),
            Some(run) if !run.head.has_ended() => Err("the run was interrupted".into()),
            Some(run) if !run.head.facts.moved.is_empty() => Err(format!(
                "{} changed while it ran (ignore what the tests write)",
                text::listed(&run.head.facts.moved)
            )),
            Some(run) if run.head.facts.version != self.version || self.is_stale => Err("the run is stale".into()),
            Some(run) if Some(run.head.id) != self.row.run => Err("this is not the latest full run".into()),
            Some(run) => Ok(run),
        }
    }

    pub fn approvable_run(&self) -> Result<&Run> {
        let run = self.current_run().map_err(|why| Error::refused(format!("cannot approve: {why}")))?;
        approvals::check_approvable(run, self.halt.as_deref()).map(|()| run)
    }

    /// The run, if only gates that have yet to run stand between it and an approval. They may be running already.
    pub fn run_to_complete(&self) -> Option<&Run> {
        let is_current = |run: &&Run| {
            let facts = &run.head.facts;
            let is_latest = Some(run.head.id) == self.row.run || self.row.standing == Standing::Running;
            is_latest && run.head.has_ended() && facts.version == self.version && !self.is_stale
        };
        let is_open = !matches!(self.row.at_rest, Standing::Approved | Standing::Stamped);
        self.run
            .as_ref()
            .filter(is_current)
            .filter(|run| is_open && approvals::lacks_only_gates(run, self.halt.as_deref()))
    }
}
