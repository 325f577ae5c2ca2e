//! The lint gate: the contract is fit to verify.

use super::{Draft, Gate, RunContext};
use crate::base::Result;
use crate::contract::Severity;
use crate::ledger::Narrowing;
use crate::review::run::DEFAULT_MIN_SCORE;
use crate::rules::is_stand_in;
use crate::verdict::{Check, CheckKind, Evidence, Layer, Verdict};

pub struct LintGate;

impl Gate for LintGate {
    fn layer(&self) -> Option<Layer> {
        Some(Layer::Lint)
    }

    fn judge(&self, RunContext { request, .. }: &RunContext, drafts: &mut [&mut Draft]) -> Result<()> {
        for Draft { tracked, run, is_stopped, .. } in drafts.iter_mut().map(|draft| &mut **draft) {
            if is_stand_in(tracked.path()) {
                continue;
            }
            let report = tracked.contract.lint();
            let refusal = report.refusal(request.min_score);
            if refusal.is_some() != report.refusal(DEFAULT_MIN_SCORE).is_some() {
                run.head.facts.narrowed_by.push(Narrowing::MinScore(request.min_score));
            }
            if let Some(refusal) = refusal {
                let serious = report.diagnostics.iter().filter(|found| found.severity != Severity::Info);
                let remarks = serious.map(|found| Evidence::Remark {
                    text: format!("{}:{}: [{}] {}", tracked.path(), found.line(), found.rule, found.message),
                });
                run.checks.push(Check::new(CheckKind::Lint, "", Verdict::Fail, refusal).with(remarks));
                *is_stopped = true;
            } else if request.layers == [Layer::Lint] {
                run.checks.push(Check::new(CheckKind::Lint, "", Verdict::Pass, "lint was the only gate asked for"));
            }
        }
        Ok(())
    }
}
