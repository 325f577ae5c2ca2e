//! Hands what a run saw to the probe, and keeps the result.

use super::proofs::Prover;
use super::request::{Purpose, Reuse, RunRequest};
use crate::base::{Error, Result};
use crate::ledger::Run;
use crate::probe;
use crate::proof::Progress;
use crate::review::run;
use crate::rules::{Selection, probes, verdicts};
use crate::vcs::Vcs;
use crate::verdict::probe::Probe;

/// Probes the code as it is now. The run that it rests on is made first if there is none, and is no attempt.
pub fn probe(prover: &Prover, reuse: Reuse) -> Result<(Run, Probe)> {
    let Prover { project, state, tracked, request } = *prover;
    if state.repo.vcs == Vcs::None {
        return Err(Error::refused("a probe needs git or jj, to get the old code").hint("run `git init`"));
    }
    let selection = if state.options.base.is_some() { Selection::Forced } else { Selection::ByName };
    let request = RunRequest { purpose: Purpose::Prove(Reuse::Allowed), ..request.clone() };
    let mut run = run::reusable(project, state, tracked, selection)?
        .map_or_else(|| run::execute_one(project, state, tracked, selection, &request), Ok)?;
    let probe = probe_run(prover, &mut run, reuse)?;
    Ok((run, probe))
}

/// Probes what the run saw, and adds the reports to it.
pub fn probe_run(prover: &Prover, run: &mut Run, reuse: Reuse) -> Result<Probe> {
    let Prover { project, state, request, .. } = *prover;
    // A damaged ledger costs no probe.
    let kept = project.ledger.probe_of(&run.head).inspect_err(|error| project.warn(error)).unwrap_or_default();
    let on_progress = |progress: Progress| {
        if let Progress::Doing(what) = progress {
            (request.progress)(&format!("probing: {what}"));
        }
    };
    let probe = match kept.filter(|probe| reuse == Reuse::Allowed && probe.complete && probe.gaps.is_empty()) {
        Some(probe) => probe,
        None => prover
            .with_request(run, &on_progress, probe::probe)
            .inspect(|probe| project.tolerate(project.ledger.keep_probe(&run.head, probe)))?,
    };
    project.tolerate(run::amend_latest(project, &run.head, |run| probes::annotate(&mut run.annotations, &probe)));
    probes::annotate(&mut run.annotations, &probe);
    verdicts::count_dismissals(&mut run.annotations, &run.head, &state.decisions);
    Ok(probe)
}
