//! Hands what a run saw to the proof engine, and keeps the result.

use std::collections::HashSet;
use std::sync::Mutex;

use super::{Reuse, RunRequest};
use crate::base::{Error, Result, locked};
use crate::ledger::Run;
use crate::proof::{self, BoundScenario, Progress, TestAtBase};
use crate::review::state::{Project, RepoState};
use crate::rules::{TrackedContract, proofs};
use crate::vcs::{ObjectId, Vcs};
use crate::verdict::CheckKind;
use crate::verdict::proof::Proof;

/// One contract, as it is now, whose change is to be proved.
pub struct Prover<'a> {
    pub project: &'a Project,
    pub state: &'a RepoState,
    pub tracked: &'a TrackedContract,
    pub request: &'a RunRequest<'a>,
}

impl Prover<'_> {
    /// Proves what the run saw, and keeps the result. `say` is told what is being done.
    pub fn prove_run(&self, run: &Run, reuse: Reuse, say: &(dyn Fn(&str) + Sync)) -> Result<Proof> {
        let Self { project, state, request, .. } = *self;
        if state.repo.vcs == Vcs::None {
            return Err(Error::refused("a proof needs git or jj, to tell which lines changed").hint("run `git init`"));
        }
        // A damaged ledger costs no proof.
        let kept = project.ledger.proof_of(&run.head).inspect_err(|error| project.warn(error)).unwrap_or_default();
        if let Some(proof) = kept.filter(|proof| reuse == Reuse::Allowed && proofs::is_reusable(proof)) {
            return Ok(proof);
        }
        let counts = Mutex::new((HashSet::new(), 0));
        let on_progress = |progress: Progress| match progress {
            Progress::Doing(what) => say(&format!("proving: {what}")),
            Progress::Planned(lines) => locked(&counts).1 = lines,
            Progress::Judged(line) => {
                let mut counts = locked(&counts);
                counts.0.insert((line.path.clone(), line.line));
                (request.on_proved_line)(&run.head, line);
                say(&format!("proving: {}/{} lines", counts.0.len(), counts.1));
            }
        };
        say("proving");
        let earlier = project.ledger.latest_proof(&run.head).unwrap_or_default();
        let earlier = earlier.as_ref().filter(|_| reuse == Reuse::Allowed);
        let proof = self.with_request(run, &on_progress, |request| proof::prove(request, earlier))?;
        project.tolerate(project.ledger.keep_proof(&run.head, &proof));
        Ok(proof)
    }

    /// What the tests of one scenario of the run do on the product code of another commit.
    pub fn try_on(&self, run: &Run, scenario: &str, commit: &ObjectId) -> Result<Vec<TestAtBase>> {
        self.with_request(run, &|_| {}, |request| {
            proof::try_at_base(&proof::ProofRequest { base: commit, ..*request }, scenario)
        })
    }

    pub(super) fn with_request<T>(
        &self,
        run: &Run,
        on_progress: &(dyn Fn(Progress) + Sync),
        work: impl FnOnce(&proof::ProofRequest) -> Result<T>,
    ) -> Result<T> {
        let Self { state, tracked, request, .. } = *self;
        let (facts, settings, contract) = (&run.head.facts, &state.settings_in_force([tracked])?, &tracked.contract);
        let bound = contract.scenarios().iter().filter_map(|scenario| {
            let mut checks = run.checks.iter();
            let check = checks.find(|check| check.kind == CheckKind::Scenario && check.name == scenario.name)?;
            Some(BoundScenario { scenario, tests: check.tests().collect() })
        });
        work(&proof::ProofRequest {
            repo: &state.repo,
            base: facts.base.commit.as_ref().unwrap_or(&facts.base.tree),
            tree: &facts.version.snapshot,
            settings,
            scenarios: &bound.collect::<Vec<_>>(),
            runner: contract.runner.as_deref(),
            timeout: request.timeout(settings),
            budget: settings.proof.budget(),
            is_excluded: &settings.proof.exclusion(),
            jobs: request.jobs(settings),
            cancel: &request.cancel,
            on_progress,
        })
    }
}
