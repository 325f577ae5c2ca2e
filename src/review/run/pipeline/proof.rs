//! The proof gate: where the settings require it, the tests hold enough of the changed lines.

use std::time::Instant;

use super::{Draft, Gate, RunContext, follows_bound_tests};
use crate::base::{Result, text};
use crate::review::run::proofs::Prover;
use crate::review::run::{Purpose, Reuse};
use crate::rules::proofs;
use crate::verdict::proof::ProofTotals;
use crate::verdict::{Check, CheckKind, Layer, Verdict};

pub struct ProofGate;

impl Gate for ProofGate {
    fn layer(&self) -> Option<Layer> {
        Some(Layer::Tests)
    }

    fn judge(&self, cx: &RunContext, drafts: &mut [&mut Draft]) -> Result<()> {
        let RunContext { project, state, request, .. } = *cx;
        let reuse = if let Purpose::Prove(reuse) = request.purpose { reuse } else { Reuse::Allowed };
        for draft in drafts {
            let Some(required) = state.policy(Some(draft.tracked))?.proof else { continue };
            if draft.is_regression_check {
                draft.mark_as_regression_check();
            } else if follows_bound_tests(cx, draft, "The proof") {
                let prover = Prover { project, state, tracked: draft.tracked, request };
                let started = Instant::now();
                let check = match prover.prove_run(&draft.run, reuse, &|what| cx.say(what)) {
                    Ok(proof) => {
                        if let untried @ 1.. = ProofTotals::of(&proof).untried {
                            let what = format!("The proof of {}", text::count(untried, "changed line"));
                            draft.add_unchecked(what, "untried; `specdeck prove` says why");
                        }
                        draft.run.annotations.unchecked.extend(proofs::removed_code(&proof));
                        proofs::judge(&proof, &required)
                    }
                    Err(error) => Check::new(CheckKind::Proof, "", Verdict::Uncertain, error.to_string()),
                };
                let duration_ms = u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX);
                draft.run.checks.push(Check { duration_ms, ..check });
            }
        }
        Ok(())
    }
}
