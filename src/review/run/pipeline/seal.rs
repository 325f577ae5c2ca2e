//! The seal gate: a sealed contract, its ancestors and the settings are as they were sealed.

use super::{Draft, Gate, RunContext};
use crate::base::Error;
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
            // A seal binds only a change that edits its contract, or that the contract answers for.
            let is_untouched = || Ok::<_, Error>(cx.state.base_diff(Some(tracked))?.change(tracked.path()).is_none());
            if draft.is_regression_check
                && !tracked.is_as_sealed()
                && cx.state.snapshot.files.binary_search(tracked.path()).is_ok()
                && is_untouched()?
            {
                draft.mark_as_regression_check();
                continue;
            }
            let changes = || terms::changes_since(&cx.project.ledger, &seal.digest, &cx.state.terms(tracked));
            draft.run.checks.push(seals::judge(tracked, seal, changes)?);
        }
        Ok(())
    }
}
