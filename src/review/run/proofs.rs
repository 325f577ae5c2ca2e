//! Proves a contract's change, and finds the proofs that were made before.

use std::collections::HashSet;
use std::sync::Mutex;

use super::{Purpose, Request};
use crate::base::{Error, Result, locked};
use crate::ledger::{Ledger, Run, RunHead};
use crate::proof::{self, BoundScenario, Progress, Proof, TestAtBase};
use crate::review::run;
use crate::review::state::{Project, RepoState};
use crate::rules::{Selection, TrackedContract, proofs, verdicts};
use crate::vcs::{ObjectId, Vcs};
use crate::verdict::CheckKind;

/// Whether a finished proof of the same change may stand in for a new one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reuse {
    Allowed,
    Never,
}

/// The proof of the very contract, snapshot and base that the run saw.
pub fn of_run(ledger: &Ledger, run: &RunHead) -> Result<Option<Proof>> {
    ledger.proof(&run.facts.version, &run.facts.base.tree)
}

/// One contract, as it is now, whose change is to be proved.
pub struct Prover<'a> {
    pub project: &'a Project,
    pub state: &'a RepoState,
    pub tracked: &'a TrackedContract,
    pub request: &'a Request<'a>,
}

impl Prover<'_> {
    /// Gives the proof and the passing run that it rests on, which is made first if there is none.
    pub fn prove(&self, reuse: Reuse) -> Result<(Run, Proof)> {
        let Self { project, state, tracked, .. } = *self;
        let selection = if state.options.base.is_some() { Selection::Forced } else { Selection::ByName };
        let (mut run, is_new) = match run::reusable(project, state, tracked, selection)? {
            Some(run) if reuse == Reuse::Allowed && !awaits_a_new_proof(&project.ledger, &run)? => (run, false),
            Some(run) if !is_gated(&run) => (run, false),
            _ => {
                let request = Request { purpose: Purpose::Prove(reuse), ..self.request.clone() };
                (run::execute_one(project, state, tracked, selection, &request)?, true)
            }
        };
        proofs::check_provable(&run)?;
        let by_the_gate = (is_new && is_gated(&run)).then(|| of_run(&project.ledger, &run.head));
        let proof = match by_the_gate.transpose()?.flatten() {
            Some(proof) => proof,
            None => self.prove_run(&run, reuse, self.request.progress)?,
        };
        project.tolerate(run::amend_latest(project, &run.head, |run| proofs::annotate(run, &proof)));
        proofs::annotate(&mut run, &proof);
        verdicts::count_dismissals(&mut run.annotations, &run.head, &state.decisions);
        Ok((run, proof))
    }

    /// Proves what the run saw, and keeps the result. `say` is told what is being done.
    pub fn prove_run(&self, run: &Run, reuse: Reuse, say: &(dyn Fn(&str) + Sync)) -> Result<Proof> {
        let Self { project, state, request, .. } = *self;
        if state.repo.vcs == Vcs::None {
            return Err(Error::refused("a proof needs git or jj, to tell which lines changed").hint("run `git init`"));
        }
        // A damaged ledger costs no proof.
        let kept = of_run(&project.ledger, &run.head).inspect_err(|error| project.warn(error)).unwrap_or_default();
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
        let (proof, facts) = (self.with_request(run, &on_progress, proof::prove)?, &run.head.facts);
        project.tolerate(project.ledger.keep_proof(&facts.version, &facts.base.tree, &proof));
        Ok(proof)
    }

    /// What the tests of one scenario of the run do on the product code of another commit.
    pub fn try_on(&self, run: &Run, scenario: &str, commit: &ObjectId) -> Result<Vec<TestAtBase>> {
        self.with_request(run, &|_| {}, |request| {
            proof::try_at_base(&proof::Request { base: commit, ..*request }, scenario)
        })
    }

    fn with_request<T>(
        &self,
        run: &Run,
        on_progress: &(dyn Fn(Progress) + Sync),
        work: impl FnOnce(&proof::Request) -> Result<T>,
    ) -> Result<T> {
        let Self { state, tracked, request, .. } = *self;
        let (facts, settings, contract) = (&run.head.facts, &state.settings, &tracked.contract);
        let bound = contract.scenarios().iter().filter_map(|scenario| {
            let mut checks = run.checks.iter();
            let check = checks.find(|check| check.kind == CheckKind::Scenario && check.name == scenario.name)?;
            Some(BoundScenario { scenario, tests: check.tests().collect() })
        });
        work(&proof::Request {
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

fn is_gated(run: &Run) -> bool {
    run.checks.iter().any(|check| check.kind == CheckKind::Proof)
}

/// A new proof may change the verdict of a run that requires one, so such a run is made anew.
fn awaits_a_new_proof(ledger: &Ledger, run: &Run) -> Result<bool> {
    Ok(is_gated(run) && !of_run(ledger, &run.head)?.as_ref().is_some_and(proofs::is_reusable))
}
