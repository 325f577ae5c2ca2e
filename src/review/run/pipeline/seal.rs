//! The seal gate: a sealed contract, its ancestors and the settings are as they were sealed.

use super::{Draft, Gate, RunContext};
use crate::base::Result;
use crate::review::state::terms;
use crate::verdict::{Check, CheckKind, Evidence, Layer, Verdict};

pub struct Seal;

impl Gate for Seal {
    fn layer(&self) -> Option<Layer> {
        None
    }

    fn judge(&self, cx: &RunContext, drafts: &mut [&mut Draft]) -> Result<()> {
        for draft in drafts {
            if cx.state.decisions.read_error.is_some() {
                draft.add_unchecked("The seal, if there is one", "the ledger cannot be read");
            }
            let (tracked, Some(seal)) = (draft.tracked, &draft.tracked.seal) else { continue };
            let sealed = format!("sealed by {} {}", seal.signer.who, seal.signer.how.phrase());
            draft.run.checks.push(if tracked.is_as_sealed() {
                Check::new(CheckKind::Seal, "", Verdict::Pass, sealed)
            } else {
                let changes = terms::changes_since(&cx.project.ledger, &seal.digest, &cx.state.terms(tracked))?;
                let reason =
                    format!("it has changed since it was {sealed}; undo the change, or ask a person to seal it again");
                Check::new(CheckKind::Seal, "", Verdict::Fail, reason)
                    .with(changes.into_iter().map(|text| Evidence::Remark { text }))
            });
        }
        Ok(())
    }
}
