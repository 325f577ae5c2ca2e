//! The seal gate: a sealed contract, its ancestors and the settings are as they were sealed.

use super::{Draft, Gate, RunContext};
use crate::base::Result;
use crate::review::state::terms;
use crate::rules::seals;
use crate::verdict::Layer;

pub struct SealGate;

impl Gate for SealGate {
    fn layer(&self) -> Option<Layer> {
        None
    }

    fn judge(&self, cx: &RunContext, drafts: &mut [&mut Draft]) -> Result<()> {
        for draft in drafts {
            if let Some(error) = &cx.state.decisions.read_error {
                draft.run.checks.push(seals::unknown(error));
            }
            let (tracked, Some(seal)) = (draft.tracked, &draft.tracked.seal) else { continue };
            let changes = || terms::changes_since(&cx.project.ledger, &seal.digest, &cx.state.terms(tracked));
            draft.run.checks.push(seals::judge(tracked, seal, changes)?);
        }
        Ok(())
    }
}
