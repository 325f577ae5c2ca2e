//! With `[team] signers`: signs this clone's decisions and stamps, and says whose count.

use std::collections::{HashMap, HashSet};

use super::{Project, terms};
use crate::base::process::Cancel;
use crate::base::{Error, RepoPath, Result, cores, parallel_map, text};
use crate::ledger::{self, Event, EventKind, How, Signer, Subject};
use crate::rules::{Approval, stamps};
use crate::settings::{self, Settings};
use crate::vcs::trailers::Stamp;
use crate::vcs::{ObjectId, Prompts, Repo, Signed, SigningKey};

const HOW_TO_SET_A_KEY: &str = "set your SSH key with `git config specdeck.signingKey ~/.ssh/id_ed25519`";

/// The list of allowed signers, as one commit has it.
#[derive(Debug, Clone)]
pub struct Signers {
    pub path: RepoPath,
    list: String,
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
        Ok(Some(Self { path, list: text::normalised(&list) }))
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

    fn lists(&self, who: &str, signed: Signed) -> Result<bool> {
        signed.is_by(address(who), &self.list)
    }

    /// Why the stamp does not count, if it does not.
    pub fn stamp_fault(&self, stamp: &Stamp) -> Result<Option<String>> {
        let (path, who) = (&self.path, stamp.approved_by.as_deref().unwrap_or_default());
        let Some(signature) = &stamp.signature else {
            return Ok(Some(format!("it is not signed, and only a stamp that a key in {path} signed counts")));
        };
        let signed = Signed { text: &signed_part(stamp), signature };
        Ok(match self.lists(who, signed)? {
            true => None,
            false if signed.key()?.is_none() => Some("its trailers are not the ones that were signed".into()),
            false => Some(format!("the key that signed it is not listed for {} in {path}", address(who))),
        })
    }
}

/// The principal by which a list of signers knows `Name <mail>`.
fn address(who: &str) -> &str {
    who.split_once('<').and_then(|(_, rest)| rest.strip_suffix('>')).unwrap_or(who)
}

/// The signature covers the trailers and not the commit, so that it survives a squash. jj's change id is left out,
/// because it is not known before the stamp is written.
fn signed_part(stamp: &Stamp) -> String {
    let lines = Stamp { change: None, signature: None, ..stamp.clone() }.lines();
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

/// A halt is the agent's, which has no key, and it lets nothing pass.
fn needs_signature(kind: &EventKind) -> bool {
    kind.is_shared() && !matches!(kind, EventKind::Halt { .. })
}

/// Signs on behalf of the user.
struct OwnKey {
    key: Option<SigningKey>,
    /// `None` while only the working copy names a list.
    signers: Option<Signers>,
    how: How,
}

impl OwnKey {
    /// `None` if the project asks for no signatures. A decision made before the list reaches trunk is signed already.
    fn if_needed(repo: &Repo, how: How) -> Result<Option<Self>> {
        let is_set_here = Settings::load(&repo.root).is_ok_and(|settings| settings.signers.is_some());
        // A fault on trunk must not stop the decisions that its fix needs.
        let on_trunk = Signers::in_force(repo, None);
        if !is_set_here && matches!(on_trunk, Ok(None)) {
            return Ok(None);
        }
        Ok(Some(Self { key: repo.signing_key()?, signers: on_trunk.ok().flatten(), how }))
    }

    /// The inner error says why others will not count the signature, or the lack of one.
    fn sign(&self, who: &str, text: &str) -> Result<(Option<String>, Result<()>)> {
        let Some(key) = &self.key else {
            let cause = format!("{} sets [team] signers, and you have no key to sign with", settings::FILE);
            return Ok((None, Err(Error::refused(cause).hint(HOW_TO_SET_A_KEY))));
        };
        let never_cancelled = Cancel::new();
        let prompts = if self.how == How::Cockpit { Prompts::Never(&never_cancelled) } else { Prompts::Allowed };
        let signature = key
            .sign(text, prompts)
            .map_err(|error| error.hint("nothing was recorded; check the key, or unlock it with `ssh-add`"))?;
        let counts = match &self.signers {
            Some(signers) if !signers.lists(who, Signed { text, signature: &signature })? => {
                let cause = format!("your signing key is not listed for {} in {} on trunk", address(who), signers.path);
                Err(Error::refused(cause)
                    .hint("have it added there, for the namespace `specdeck` if the line names any"))
            }
            _ => Ok(()),
        };
        Ok((Some(signature), counts))
    }
}

/// Records a decision, with a signature if the project asks for one.
pub fn record(project: &Project, subject: &Subject, signer: &Signer, kind: &EventKind) -> Result<()> {
    let own_key = if needs_signature(kind) { OwnKey::if_needed(&project.repo, signer.how)? } else { None };
    let Some(own_key) = own_key else { return project.ledger.record(subject, signer, kind) };
    let mut kind = kind.clone();
    if let EventKind::Approval { version, result, .. } = &mut kind {
        let stamp = stamps::approved_by(&signer.who, &subject.contract, version, (**result).clone());
        result.stamp_signature = own_key.sign(&signer.who, &signed_part(&stamp))?.0;
    }
    // Anyone may write a stamp that its approver has signed, and other clones work out its record for themselves.
    let is_needed = !matches!(kind, EventKind::Stamp { .. });
    project.ledger.record_signed(subject, signer, &kind, |text| {
        let (signature, counts) = own_key.sign(&signer.who, text)?;
        let counts = if is_needed { counts } else { Ok(()) };
        project.tolerate(
            counts.map_err(|why| Error { cause: format!("this counts only in this clone: {}", why.cause), ..why }),
        );
        Ok(signature)
    })
}

/// The value of `Spec-Signature:`, if the project asks for one. A stamp that would not count is an error.
pub fn sign_stamp(project: &Project, stamp: &Stamp, approval: &Approval, how: How) -> Result<Option<String>> {
    let Some(own_key) = OwnKey::if_needed(&project.repo, how)? else { return Ok(None) };
    let approver = stamp.approved_by.as_deref().unwrap_or_default();
    // The approval's signature does not fit once that has been carried to another base.
    if let Some((signers, signature)) = own_key.signers.as_ref().zip(approval.result.stamp_signature.as_deref())
        && signers.lists(approver, Signed { text: &signed_part(stamp), signature })?
    {
        return Ok(Some(signature.into()));
    }
    if address(approver) != address(&project.repo.user()) {
        return Err(Error::refused(format!("cannot stamp: only {approver}, who approved it, can sign this stamp"))
            .hint("ask them to stamp it"));
    }
    let (signature, counts) = own_key.sign(approver, &signed_part(stamp))?;
    counts.map(|()| signature).map_err(|why| Error { cause: format!("cannot stamp: {}", why.cause), ..why })
}

/// Takes out of `events`, and gives, the decisions of other clones that no listed key has signed.
pub fn take_unlisted(project: &Project, signers: &Signers, events: &mut Vec<Event>) -> Result<Vec<Event>> {
    let is_in_question = |event: &Event| event.received.is_some() && needs_signature(&event.kind);
    let with_signature = |event: &Event, ask: &(dyn Fn(Signed) -> Result<Option<String>> + Sync)| {
        let record = project.ledger.record_text(&event.id)?;
        ledger::split_signature(&record).map_or(Ok(None), |(text, signature)| ask(Signed { text: &text, signature }))
    };
    // Which key made a signature never changes, so each record is checked once.
    let mut keys = project.ledger.signing_keys()?;
    let unchecked: Vec<_> =
        events.iter().filter(|event| is_in_question(event) && !keys.contains_key(&event.id)).collect();
    let key_of =
        |event: &&Event| Ok((event.id.clone(), with_signature(event, &|signed| signed.key())?.unwrap_or_default()));
    let found = parallel_map(&unchecked, cores(), key_of).into_iter().collect::<Result<Vec<_>>>()?;
    if !found.is_empty() {
        project.tolerate(project.ledger.keep_signing_keys(&found));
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
        listed.extend(answer?.map(|_| pair));
    }
    Ok(events.extract_if(.., |event| is_in_question(event) && !listed.contains(&person_and_key(event))).collect())
}
