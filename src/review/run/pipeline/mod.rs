//! The gates, in the order in which they run. To add one, write its file and give it a place in [`GATES`].

mod ancestors;
mod boundaries;
mod lint;
mod opinions;
mod patterns;
mod proof;
mod required;
mod scenarios;
mod seal;
mod suite;

pub use boundaries::partners;

use super::Purpose;
use super::draft::{Draft, RunContext};
use crate::base::{Error, Result};
use crate::ledger::{Completeness, Run};
use crate::rules::verdicts;
use crate::settings::SuiteMode;
use crate::verdict::{Check, Layer, Unchecked};

const GATES: [(Stage, &dyn Gate); 10] = [
    (Stage::Read, &lint::LintGate),
    (Stage::Read, &seal::SealGate),
    (Stage::Read, &patterns::PatternsGate),
    (Stage::Read, &boundaries::BoundariesGate),
    (Stage::Execute, &scenarios::ScenariosGate),
    (Stage::Execute, &ancestors::AncestorsGate),
    (Stage::Execute, &required::RequiredChecksGate),
    (Stage::Execute, &suite::SuiteGate),
    (Stage::Advise, &proof::ProofGate),
    (Stage::Advise, &opinions::OpinionsGate),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Only reads files. It is done again if the build turns out to have written a lock file.
    Read,
    /// Runs the project's code.
    Execute,
    /// Needs to know which snapshot was tested.
    Advise,
}

trait Gate {
    /// The value of `--layers` that selects it. With `None`, it runs whatever is selected, even after lint has failed.
    fn layer(&self) -> Option<Layer>;

    /// Adds its checks to each draft. It gets all at once, so that what several contracts need is done only once.
    fn judge(&self, cx: &RunContext, drafts: &mut [&mut Draft]) -> Result<()>;

    /// What it says of a change that has no contract in play. `runs` are the regression checks of the others.
    fn judge_unclaimed(&self, _cx: &RunContext, _runs: &[Run]) -> Result<Vec<Check>> {
        Ok(Vec::new())
    }
}

pub fn judge(stage: Stage, cx: &RunContext, drafts: &mut [Draft]) -> Result<()> {
    for (_, gate) in GATES.iter().filter(|(own, _)| *own == stage) {
        let applies = |draft: &&mut Draft| gate.layer().is_none_or(|layer| cx.request.has(layer) && !draft.is_stopped);
        let mut chosen: Vec<_> = drafts.iter_mut().filter(applies).collect();
        if !chosen.is_empty() {
            gate.judge(cx, &mut chosen)?;
        }
        if cx.request.cancel.is_cancelled() {
            return Err(Error::interrupted());
        }
    }
    Ok(())
}

pub fn judge_unclaimed(cx: &RunContext, runs: &[Run]) -> Result<Vec<Check>> {
    let checks = GATES.iter().map(|(_, gate)| gate.judge_unclaimed(cx, runs)).collect::<Result<Vec<_>>>()?;
    if cx.request.cancel.is_cancelled() { Err(Error::interrupted()) } else { Ok(checks.concat()) }
}

/// The slower gates wait for the bound tests, so that a retry loop stays quick. Gives whether this one may run, and
/// else lists it as unchecked.
fn follows_bound_tests(cx: &RunContext, draft: &mut Draft, what: &str) -> bool {
    let passed = verdicts::bound_tests_hold(&draft.run, &cx.state.decisions);
    if !passed {
        draft.leave_out(what, "runs once the bound tests pass", Completeness::HeldBack);
    }
    passed
}

/// For a gate that an approval needs and a retry loop can do without. Gives whether it is to run now, and else lists it
/// as unchecked. Once such a gate has failed, every run has it until it passes, so that the agent hears of it.
fn is_due(cx: &RunContext, draft: &mut Draft, what: &str, mode: SuiteMode) -> bool {
    if mode == SuiteMode::Always || cx.request.purpose == Purpose::Approve || draft.run.head.facts.must_complete {
        return follows_bound_tests(cx, draft, what);
    }
    draft.leave_out(what, Unchecked::DEFERRED, Completeness::Deferred);
    false
}
