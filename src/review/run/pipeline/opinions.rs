//! The AI gate: puts the scenarios that no test covers to a model. What it says is evidence, and settles nothing.

use super::{Draft, Gate, RunContext};
use crate::base::Result;
use crate::gates::ai::{AiVerifier, NoModel};
use crate::review::run::{Model, opinions};
use crate::verdict::{Evidence, Layer, Verdict};

pub struct OpinionsGate;

impl Gate for OpinionsGate {
    fn layer(&self) -> Option<Layer> {
        Some(Layer::Ai)
    }

    fn judge(&self, cx: &RunContext, drafts: &mut [&mut Draft]) -> Result<()> {
        let program;
        let verifier: &dyn AiVerifier = match cx.request.model {
            Model::Off => return Ok(()),
            Model::Stub => &NoModel,
            Model::Host(verifier) => verifier,
            Model::Command => {
                program = opinions::command(cx.state, cx.request)?;
                &program
            }
        };
        for draft in drafts.iter_mut().filter(|draft| !draft.is_regression_check) {
            for asked in opinions::requests(cx.state, draft.tracked, &draft.run)? {
                let name = &asked.scenario_name;
                cx.say(&format!("asking the model about {name}"));
                let answer = verifier
                    .decide(&asked)
                    .map_err(|cause| cause.to_string())
                    .and_then(|decision| decision.about(name));
                if let (Ok(opinion), false) = (&answer, matches!(cx.request.model, Model::Stub)) {
                    cx.project.tolerate(opinions::keep(&cx.project.ledger, &draft.run, name, opinion.clone()));
                }
                let Some(check) = draft.run.checks.iter_mut().find(|check| check.name == *name) else { continue };
                match answer {
                    Ok(opinion) => check.evidence.push(Evidence::Opinion(opinion)),
                    Err(cause) => {
                        check.found = Verdict::Uncertain;
                        check.reason = format!("the AI verifier failed: {cause}");
                    }
                }
            }
        }
        Ok(())
    }
}
