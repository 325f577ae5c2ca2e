//! Makes other clones' decisions fit for the rules: only those count that the project trusts.

use std::collections::BTreeSet;

use super::Project;
use super::signatures::{self, Signers};
use crate::base::{Result, text};
use crate::ledger::{Event, EventKind};

/// The events that count in this clone.
pub fn counted_events(project: &Project, base: Option<&str>) -> Result<Vec<Event>> {
    let mut events = project.ledger.events()?;
    if events.iter().all(|event| event.received.is_none()) {
        return Ok(events);
    }
    if let Some(signers) = Signers::in_force(&project.repo, base)? {
        signatures::take_unlisted(project, &signers, &mut events)?;
    }
    Ok(events)
}

/// A sentence on the decisions that do not count, if there are any.
pub fn unlisted_warning(project: &Project) -> Result<Option<String>> {
    let Some(signers) = Signers::in_force(&project.repo, None)? else { return Ok(None) };
    let mut unlisted = signatures::take_unlisted(project, &signers, &mut project.ledger.events()?)?;
    // The record of a stamp is no loss, since the approval and the commit say the same.
    unlisted.retain(|event| !matches!(event.kind, EventKind::Stamp { .. }));
    let people: BTreeSet<_> =
        unlisted.iter().map(|event| text::shortened(&text::one_line(&event.signer.who), 80)).collect();
    Ok((!unlisted.is_empty()).then(|| {
        let count = text::count(unlisted.len(), "decision");
        format!("not counted, for lack of a signature that {} lists: {count} by {}", signers.path, text::listed(people))
    }))
}
