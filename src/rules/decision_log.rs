//! What the ledger's events add up to: which seal, halt, ruling or note holds now.

use std::collections::BTreeMap;

use crate::base::{Error, RepoPath};
use crate::ledger::{
    ApprovedResult, Base, Digest, Event, EventId, EventKind, Note, RunId, Signer, Subject, Time, Version,
};
use crate::vcs::ObjectId;
use crate::vcs::Patch;
use crate::verdict::{Opinion, Ruling};

#[derive(Debug, Clone, PartialEq)]
pub struct Seal {
    pub id: EventId,
    pub digest: Digest,
    pub began_at: Option<ObjectId>,
    /// The fingerprint of the settings that base had when a person sealed this.
    pub base_settings: String,
    pub at: Time,
    pub signer: Signer,
    /// It was made in another clone.
    pub is_received: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Approval {
    pub id: EventId,
    pub run: RunId,
    pub version: Version,
    pub base: Base,
    pub result: ApprovedResult,
    pub signer: Signer,
    /// When it came from another clone.
    pub received: Option<Time>,
    /// It was given on a commit, with `--at`, and not on a working copy.
    pub is_of_revision: bool,
}

impl Approval {
    pub(super) fn of(event: &Event) -> Option<Self> {
        let EventKind::Approval { run, version, base, result, .. } = event.kind.clone() else { return None };
        let (id, signer) = (event.id.clone(), event.signer.clone());
        Some(Self {
            id,
            run,
            version,
            base,
            result: *result,
            signer,
            received: event.received,
            is_of_revision: event.subject.worktree.is_revision(),
        })
    }
}

#[derive(Debug, Clone, Default)]
pub struct DecisionLog {
    by_contract: BTreeMap<RepoPath, Vec<Event>>,
    /// An approved version, and the present one, which is the same change on another base.
    carried: BTreeMap<RepoPath, [Version; 2]>,
    /// The send-backs that hold for this snapshot, which is their change on another base.
    held: Vec<(EventId, ObjectId)>,
    /// Why the events could not be read. It is then unknown what is sealed, and nothing counts as approved.
    pub read_error: Option<Error>,
    pub latest_sealing: Option<EventId>,
}

impl DecisionLog {
    /// The order in which `events` come makes no difference.
    pub fn new(mut events: Vec<Event>) -> Self {
        events.sort_by(|a, b| (a.clock, &a.id).cmp(&(b.clock, &b.id)));
        let mut decisions = Self::default();
        for event in events {
            decisions.push(event);
        }
        decisions
    }

    pub fn unreadable(error: Error) -> Self {
        Self { read_error: Some(error), ..Self::default() }
    }

    /// Adds an event as the latest.
    pub fn push(&mut self, event: Event) {
        if matches!(event.kind, EventKind::Seal { .. } | EventKind::Unseal) {
            self.latest_sealing = Some(event.id.clone());
        }
        self.by_contract.entry(event.subject.contract.clone()).or_default().push(event);
    }

    /// Notes that `to` is the approved change `from` on another base, so that its rulings and its approval may carry.
    pub fn carry(&mut self, contract: RepoPath, from: Version, to: Version) {
        self.carried.insert(contract, [from, to]);
    }

    pub fn hold(&mut self, send_back: EventId, snapshot: ObjectId) {
        self.held.push((send_back, snapshot));
    }

    /// For an event that turns out not to count.
    pub fn discard(&mut self, contract: &RepoPath, id: &EventId) {
        if let Some(events) = self.by_contract.get_mut(contract) {
            events.retain(|event| event.id != *id);
        }
    }

    /// Takes over what an earlier look found to be carried.
    pub fn carrying_as(self, earlier: &Self) -> Self {
        Self { carried: earlier.carried.clone(), held: earlier.held.clone(), ..self }
    }

    pub fn carried_from(&self, contract: &RepoPath, now: &Version) -> Option<&Version> {
        self.carried.get(contract).and_then(|[from, to]| (to == now).then_some(from))
    }

    /// Whether a decision on `decided` is one on the change that is there `now`.
    pub fn is_same_change(&self, contract: &RepoPath, decided: &Version, now: &Version) -> bool {
        decided == now || self.carried_from(contract, now) == Some(decided)
    }

    pub fn check_readable(&self) -> Result<(), Error> {
        self.read_error.clone().map_or(Ok(()), Err)
    }

    /// The contracts that have any event, by path.
    pub fn contracts(&self) -> impl Iterator<Item = &RepoPath> {
        self.by_contract.keys()
    }

    /// Newest first, from all worktrees.
    pub fn events(&self, contract: &RepoPath) -> impl Iterator<Item = &Event> + use<'_> {
        self.by_contract.get(contract).into_iter().flatten().rev()
    }

    pub fn events_of<'a>(&'a self, subject: &'a Subject) -> impl Iterator<Item = &'a Event> {
        self.events(&subject.contract).filter(move |event| event.holds_in(&subject.worktree))
    }

    /// The events of the contract that came after this one, newest first.
    pub fn events_after<'a>(
        &'a self,
        contract: &RepoPath,
        id: &'a EventId,
    ) -> impl Iterator<Item = &'a Event> + use<'a> {
        self.events(contract).take_while(move |event| event.id != *id)
    }

    /// The latest seal that was not lifted. [`super::seals::state`] says whether a stamp has closed it since.
    pub fn latest_seal(&self, contract: &RepoPath) -> Option<Seal> {
        let event =
            self.events(contract).find(|event| matches!(event.kind, EventKind::Seal { .. } | EventKind::Unseal));
        let Event { id, at, signer, kind, received, .. } = event?.clone();
        let EventKind::Seal { digest, began_at, base_settings } = kind else { return None };
        Some(Seal { id, digest, began_at, base_settings, at, signer, is_received: received.is_some() })
    }

    /// The contracts whose seal is open, or was closed by a stamp that may since have been undone.
    pub fn ever_sealed(&self) -> impl Iterator<Item = &RepoPath> {
        self.contracts().filter(|path| self.latest_seal(path).is_some())
    }

    /// The stamps that specdeck wrote for this contract, newest first.
    pub fn stamps(&self, contract: &RepoPath) -> impl Iterator<Item = (&Event, &Version)> + use<'_> {
        self.events(contract).filter_map(|event| match &event.kind {
            EventKind::Stamp { version, .. } => Some((event, version)),
            _ => None,
        })
    }

    /// The reason, while a halt holds: until the contract is edited or sealed again.
    pub fn halt(&self, contract: &RepoPath, now: &Digest) -> Option<&str> {
        let since_seal = self.events(contract).take_while(|event| !matches!(event.kind, EventKind::Seal { .. }));
        since_seal.into_iter().find_map(|event| match &event.kind {
            EventKind::Halt { digest, reason } if digest == now => Some(reason.as_str()),
            _ => None,
        })
    }

    pub fn ruling(&self, contract: &RepoPath, now: &Version, name: &str) -> Option<Ruling> {
        self.events(contract).find_map(|event| match &event.kind {
            EventKind::Ruling { version, scenario, verdict, note, .. }
                if self.is_same_change(contract, version, now) && scenario == name =>
            {
                Some(Ruling { verdict: *verdict, note: note.clone(), by: event.signer.who.clone() })
            }
            _ => None,
        })
    }

    pub fn opinion(&self, contract: &RepoPath, now: &Version, name: &str) -> Option<&Opinion> {
        self.events(contract).find_map(|event| match &event.kind {
            EventKind::Opinion { version, scenario, opinion } if version == now && scenario == name => Some(opinion),
            _ => None,
        })
    }

    /// Every approval since the work was last sent back, newest first. [`super::approvals::standing`] says which stands.
    pub fn approvals<'a>(&'a self, subject: &'a Subject) -> impl Iterator<Item = Approval> {
        let since = self.events_of(subject).take_while(|event| !matches!(event.kind, EventKind::Rejection { .. }));
        since.filter_map(Approval::of)
    }

    /// Each time that the work was sent back since the last approval, newest first.
    pub fn rejections<'a>(&'a self, subject: &'a Subject) -> impl Iterator<Item = Rejection<'a>> {
        let open = self.events_of(subject).take_while(|event| !matches!(event.kind, EventKind::Approval { .. }));
        open.filter_map(|event| match &event.kind {
            EventKind::Rejection { notes, snapshot, patches } => {
                Some(Rejection { id: &event.id, notes, patches, snapshot: snapshot.as_ref(), signer: &event.signer })
            }
            _ => None,
        })
    }

    /// The latest time that this very code was sent back, unless an approval followed.
    pub fn rejection_of<'a>(&'a self, subject: &'a Subject, code: &ObjectId) -> Option<Rejection<'a>> {
        self.rejections(subject).find(|rejection| {
            rejection.snapshot == Some(code) || self.held.iter().any(|(id, now)| id == rejection.id && now == code)
        })
    }

    pub fn is_dismissed(&self, contract: &RepoPath, finding_cause: &str) -> bool {
        self.events(contract)
            .any(|event| matches!(&event.kind, EventKind::Dismissal { cause, .. } if cause == finding_cause))
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Rejection<'a> {
    id: &'a EventId,
    pub patches: &'a [Patch],
    pub notes: &'a [Note],
    pub snapshot: Option<&'a ObjectId>,
    pub signer: &'a Signer,
}
