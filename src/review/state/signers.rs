//! With `[team] signers`: says whose decisions and stamps count.

use std::collections::{HashMap, HashSet};

use super::terms;
use crate::base::{Error, RepoPath, Result, cores, parallel_map, text};
use crate::ledger::{self, Event, EventKind, Ledger};
use crate::vcs::trailers::Stamp;
use crate::vcs::{ObjectId, Repo, Signed};

/// The list of allowed signers, as one commit has it.
#[derive(Debug, Clone)]
pub struct Signers {
    pub path: RepoPath,
    list: String,
    approvers: Option<Vec<String>>,
    /// The commit that it was read from.
    commit: ObjectId,
}

impl Signers {
    /// `None` if the settings of that commit name no list.
    pub fn at(repo: &Repo, commit: &ObjectId) -> Result<Option<Self>> {
        let unknown = |why: String| {
            Error::input(format!("it is unknown whose decisions count, because in commit {} {why}", commit.short()))
                .hint("fix that on trunk, and fetch it")
        };
        let settings = terms::settings_at(repo, commit)?.map_err(|mistake| unknown(mistake.cause))?;
        let Some(path) = settings.signers else { return Ok(None) };
        let list =
            repo.text_at(commit, &path)?.ok_or_else(|| unknown(format!("the signers' file {path} is missing")))?;
        Ok(Some(Self { path, list: text::normalised(&list), approvers: settings.approvers, commit: commit.clone() }))
    }

    /// Trunk's tip has the say, so that a branch cannot bring back a key by starting from an old commit. Without a
    /// trunk, it is `base` or else the head.
    pub fn in_force(repo: &Repo, base: Option<&str>) -> Result<Option<Self>> {
        let commit = match (repo.trunk_commit()?, base) {
            (Some(trunk), _) => Some(trunk),
            (None, Some(base)) => Some(repo.resolve(base)?),
            (None, None) => repo.head_commit()?,
        };
        commit.map_or(Ok(None), |commit| Self::at(repo, &commit))
    }

    pub fn lists(&self, who: &str, signed: Signed) -> Result<bool> {
        signed.is_by(address(who), &self.list)
    }

    pub fn has_approvers(&self) -> bool {
        self.approvers.is_some()
    }

    fn is_approver(&self, who: &str) -> bool {
        self.approvers.as_ref().is_none_or(|all| all.iter().any(|it| it.eq_ignore_ascii_case(address(who))))
    }

    /// Whether the decision is one that this person may make.
    pub fn permits(&self, who: &str, kind: &EventKind) -> bool {
        use EventKind::{Approval, Ruling, Seal, Unseal, Waiver};
        !matches!(kind, Seal { .. } | Unseal | Ruling { .. } | Waiver { .. } | Approval { .. }) || self.is_approver(who)
    }

    /// The earlier lists and approvers, each with the time at which it was replaced.
    fn earlier(&self, repo: &Repo) -> Result<Vec<(Self, i64)>> {
        const MOST_EDITS: usize = 50;
        let edits = repo.before_edits_of(&[&self.path, &crate::settings::FILE.into()], &self.commit, MOST_EDITS)?;
        // A list that could not be read let nobody decide.
        Ok(edits.into_iter().filter_map(|(commit, until)| Some((Self::at(repo, &commit).ok()??, until))).collect())
    }

    /// Why the stamp does not count, if it does not.
    pub fn stamp_fault(&self, stamp: &Stamp) -> Result<Option<String>> {
        let (path, who) = (&self.path, stamp.approved_by.as_deref().unwrap_or_default());
        let Some(signature) = &stamp.signature else {
            return Ok(Some(format!("it is not signed, and only a stamp that a key in {path} signed counts")));
        };
        let signed = Signed { text: &signed_part(stamp), signature };
        if self.lists(who, signed)? {
            Ok((!self.is_approver(who)).then(|| format!("{} is not among the approvers", address(who))))
        } else if signed.key()?.is_none() {
            Ok(Some("its trailers are not the ones that were signed".into()))
        } else {
            Ok(Some(format!("the key that signed it is not listed for {} in {path}", address(who))))
        }
    }
}

/// The principal by which a list of signers knows `Name <mail>`.
pub fn address(who: &str) -> &str {
    who.split_once('<').and_then(|(_, rest)| rest.strip_suffix('>')).unwrap_or(who)
}

/// The signature covers the trailers and not the commit, so that it survives a squash. jj's change id is left out,
/// because it is not known before the stamp is written.
pub fn signed_part(stamp: &Stamp) -> String {
    let lines = Stamp { change: None, signature: None, ..stamp.clone() }.lines();
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

/// A halt is the agent's, which has no key, and it lets nothing pass.
pub fn needs_signature(kind: &EventKind) -> bool {
    kind.is_shared() && !matches!(kind, EventKind::Halt { .. })
}

/// Takes out of `events`, and gives, the decisions of other clones that no listed key has signed.
pub fn take_unlisted(
    repo: &Repo,
    ledger: &Ledger,
    signers: &Signers,
    events: &mut Vec<Event>,
    warn: &dyn Fn(&Error),
) -> Result<Vec<Event>> {
    let is_in_question = |event: &Event| event.received.is_some() && needs_signature(&event.kind);
    let with_signature = |event: &Event, ask: &(dyn Fn(Signed) -> Result<Option<String>> + Sync)| {
        let record = ledger.record_text(&event.id)?;
        ledger::split_signature(&record).map_or(Ok(None), |(text, signature)| ask(Signed { text: &text, signature }))
    };
    // Which key made a signature never changes, so each record is checked once.
    let mut keys = ledger.signing_keys()?;
    let unchecked: Vec<_> =
        events.iter().filter(|event| is_in_question(event) && !keys.contains_key(&event.id)).collect();
    let key_of =
        |event: &&Event| Ok((event.id.clone(), with_signature(event, &|signed| signed.key())?.unwrap_or_default()));
    let found = parallel_map(&unchecked, cores(), key_of).into_iter().collect::<Result<Vec<_>>>()?;
    if !found.is_empty()
        && let Err(error) = ledger.keep_signing_keys(&found)
    {
        warn(&error);
    }
    keys.extend(found);

    // Whether the list has a key for a person can change at any time, and one of their records shows it for all.
    let person_and_key = |event: &Event| (event.signer.who.clone(), keys.get(&event.id).cloned().unwrap_or_default());
    let samples: HashMap<_, _> =
        events.iter().filter(|event| is_in_question(event)).map(|event| (person_and_key(event), event)).collect();
    let samples: Vec<_> = samples.into_iter().filter(|((_, key), _)| !key.is_empty()).collect();
    let answers = parallel_map(&samples, cores(), |((who, key), event)| {
        with_signature(event, &|signed| Ok(signers.lists(who, signed)?.then(|| key.clone())))
    });
    let mut listed = HashSet::new();
    for ((pair, _), answer) in samples.into_iter().zip(answers) {
        if answer?.is_some() {
            listed.insert(pair);
        }
    }
    let counts =
        |event: &Event| listed.contains(&person_and_key(event)) && signers.permits(&event.signer.who, &event.kind);
    let mut uncounted = Vec::new();
    let earlier = std::cell::LazyCell::new(|| signers.earlier(repo));
    for event in events.extract_if(.., |event| is_in_question(event) && !counts(event)).collect::<Vec<_>>() {
        // Keys come and go. A seal must not fall away with its key, and what has landed stays approved.
        let outlasts_its_key = match &event.kind {
            _ if person_and_key(&event).1.is_empty() => false,
            EventKind::Seal { .. } => true,
            EventKind::Approval { result, .. } => {
                repo.landings(&result.patches.iter().collect::<Vec<_>>(), &signers.commit)?.iter().any(Option::is_some)
            }
            _ => false,
        };
        let (who, mut counted) = (&event.signer.who, false);
        if outlasts_its_key {
            for (then, until) in earlier.as_ref().map_err(Clone::clone)? {
                counted = counted
                    || event.at.seconds() <= *until
                        && then.is_approver(who)
                        && with_signature(&event, &|signed| Ok(then.lists(who, signed)?.then(String::new)))?.is_some();
            }
        }
        if counted { events.push(event) } else { uncounted.push(event) }
    }
    Ok(uncounted)
}
