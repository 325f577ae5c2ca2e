//! Which escapes are open, and what may close one.

use super::DecisionLog;
use crate::base::{Error, RepoPath, Result, text};
use crate::ledger::{Defect, EscapeAnswer, EventId, EventKind, Gap, Signer, Time};

const SHORT_ID: usize = 8;

#[derive(Debug, Clone, PartialEq)]
pub struct Escape {
    pub id: EventId,
    /// The contract under whose stamp the defect came in.
    pub contract: RepoPath,
    pub at: Time,
    pub signer: Signer,
    /// Its `gap` is the latest that anyone named.
    pub defect: Defect,
    pub answer: Option<(EscapeAnswer, Signer)>,
}

impl Escape {
    /// It is the same in every clone.
    pub fn short_id(&self) -> &str {
        self.id.as_str().get(..SHORT_ID).unwrap_or_default()
    }

    pub fn is_open(&self) -> bool {
        self.answer.is_none()
    }

    pub fn state(&self) -> String {
        let state = self.answer.as_ref().map_or("open".into(), |(answer, _)| answer.to_string());
        self.defect.gap.map_or(state.clone(), |gap| format!("{state}; {gap}"))
    }

    pub fn place(&self) -> String {
        self.defect.at.as_ref().map_or_else(|| text::listed(&self.defect.files), ToString::to_string)
    }
}

/// Oldest first.
pub fn all(decisions: &DecisionLog) -> Vec<Escape> {
    let mut escapes = Vec::new();
    for contract in decisions.contracts() {
        for event in decisions.events(contract) {
            let EventKind::Escape { defect } = &event.kind else { continue };
            let answered = decisions.events(contract).find_map(|later| match &later.kind {
                EventKind::EscapeAnswer { escape, answer, gap } if *escape == event.id => Some((later, answer, *gap)),
                _ => None,
            });
            escapes.push(Escape {
                id: event.id.clone(),
                contract: contract.clone(),
                at: event.at,
                signer: event.signer.clone(),
                defect: Defect { gap: answered.and_then(|(.., gap)| gap).or(defect.gap), ..(**defect).clone() },
                answer: answered.map(|(later, answer, _)| (answer.clone(), later.signer.clone())),
            });
        }
    }
    escapes.sort_by(|a, b| (a.at, &a.id).cmp(&(b.at, &b.id)));
    escapes
}

pub fn open(decisions: &DecisionLog) -> Vec<Escape> {
    all(decisions).into_iter().filter(Escape::is_open).collect()
}

/// The open escape whose id starts with this.
pub fn named(decisions: &DecisionLog, id: &str) -> Result<Escape> {
    decisions.check_readable()?;
    let typed = id.trim().to_lowercase();
    let mut found = all(decisions);
    found.retain(|escape| !typed.is_empty() && escape.id.as_str().starts_with(&typed));
    match (found.pop(), found.is_empty()) {
        (Some(Escape { answer: Some((answer, _)), .. }), true) => {
            Err(Error::refused(format!("the escape {id} is closed already ({answer})")))
        }
        (Some(escape), true) => Ok(escape),
        (Some(_), false) => Err(Error::input(format!("several escapes start with {id}")).hint("type more of the id")),
        (None, _) => Err(Error::input(format!("there is no escape {id}")).hint("`specdeck escape list` shows them")),
    }
}

/// What a scenario's tests, or a check, do on one version of the code.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum GateResult {
    Passes,
    Fails,
    /// Why there is no result. A test that does not build shows nothing about a defect.
    Unknown(String),
}

/// A gate answers an escape only if it would have caught the defect. The stamped code is tried only if `now` passes.
pub fn check_caught(gate: &str, now: GateResult, when_stamped: impl FnOnce() -> Result<GateResult>) -> Result<()> {
    let (cause, hint) = match now {
        GateResult::Fails => (format!("{gate} does not pass now"), "fix the defect first"),
        GateResult::Unknown(why) => (format!("{gate} does not pass now: {why}"), "make it run first"),
        GateResult::Passes => match when_stamped()? {
            GateResult::Fails => return Ok(()),
            GateResult::Passes => (
                format!("{gate} also passes on the stamped code, so it would not have caught this"),
                "make it fail for the defect, or close the escape with --accept",
            ),
            GateResult::Unknown(why) => (
                format!("{gate} is not seen to fail on the stamped code: {why}"),
                "let it use only what that code has, or close the escape with --accept",
            ),
        },
    };
    Err(Error::refused(cause).hint(hint))
}

/// A scenario that the stamped contract already had shows that the contract had asked.
pub fn gap(named: Option<Gap>, escape: &Escape, was_in_the_contract: bool) -> Option<Gap> {
    named.or(escape.defect.gap).or(was_in_the_contract.then_some(Gap::NotNoticed))
}

#[cfg(test)]
mod tests {
    use GateResult::{Fails, Passes, Unknown};

    use super::*;

    #[test]
    fn only_a_gate_that_failed_then_and_passes_now_answers() {
        for (now, then, refusal) in [
            (Passes, Fails, ""),
            (Passes, Passes, "it also passes on the stamped code"),
            (Passes, Unknown("no build".into()), "it is not seen to fail on the stamped code: no build"),
            (Fails, Fails, "it does not pass now"),
            (Unknown("skipped".into()), Fails, "it does not pass now: skipped"),
        ] {
            let said = check_caught("it", now, || Ok(then)).err().map(|error| error.cause).unwrap_or_default();
            assert!(said.starts_with(refusal) && said.is_empty() == refusal.is_empty(), "{said}");
        }
    }
}
