//! The `prove` command: finds or makes a passing run, and proves what it saw.

use super::proofs::Prover;
use super::request::{Purpose, Reuse, RunRequest};
use crate::base::Result;
use crate::ledger::{Ledger, Run};
use crate::review::run;
use crate::rules::{Selection, proofs, verdicts};
use crate::verdict::CheckKind;
use crate::verdict::proof::Proof;

/// Gives the proof and the passing run that it rests on, which is made first if there is none.
pub fn prove(prover: &Prover, reuse: Reuse) -> Result<(Run, Proof)> {
    let Prover { project, state, tracked, .. } = *prover;
    let selection = if state.options.base.is_some() { Selection::Forced } else { Selection::ByName };
    let (mut run, is_new) = match run::reusable(project, state, tracked, selection)? {
        Some(run) if reuse == Reuse::Allowed && !awaits_a_new_proof(&project.ledger, &run)? => (run, false),
        Some(run) if !is_gated(&run) => (run, false),
        _ => {
            let request = RunRequest { purpose: Purpose::Prove(reuse), ..prover.request.clone() };
            (run::execute_one(project, state, tracked, selection, &request)?, true)
        }
    };
    proofs::check_provable(&run)?;
    let by_the_gate = (is_new && is_gated(&run)).then(|| project.ledger.proof_of(&run.head));
    let proof = match by_the_gate.transpose()?.flatten() {
        Some(proof) => proof,
        None => prover.prove_run(&run, reuse, prover.request.progress)?,
    };
    project.tolerate(run::amend_latest(project, &run.head, |run| proofs::annotate(run, &proof)));
    proofs::annotate(&mut run, &proof);
    verdicts::count_dismissals(&mut run.annotations, &run.head, &state.decisions);
    Ok((run, proof))
}

fn is_gated(run: &Run) -> bool {
    run.checks.iter().any(|check| check.kind == CheckKind::Proof)
}

/// A new proof may change the verdict of a run that requires one, so such a run is made anew.
fn awaits_a_new_proof(ledger: &Ledger, run: &Run) -> Result<bool> {
    Ok(is_gated(run) && !ledger.proof_of(&run.head)?.as_ref().is_some_and(proofs::is_reusable))
}
