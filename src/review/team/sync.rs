//! Exchanges decisions with a remote. Both sides only ever add records, so merging is a union.
//!
//! The shared ref holds files of records, one on each line. A sync adds one file, named by the hash of its content.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::base::{Error, ErrorKind, Result, text};
use crate::ledger::Time;
use crate::ledger::{EventId, EventKind, LARGEST_RECORD, SharedRecord, SyncPoint, Unfit};
use crate::review::state::Project;
use crate::review::state::signers::{self, Signers};
use crate::vcs::{ObjectId, Prompts, Remote, SharedFile};

/// In bytes.
const LARGEST_FILE: usize = 4 * LARGEST_RECORD;
/// This bounds the memory that files which hold no records can take.
const BYTES_READ_AT_ONCE: usize = 8 * LARGEST_FILE;
/// Each lost race is another clone's finished sync, so this many is a fault.
const MOST_PUSHES: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SyncDirection {
    Both,
    FetchOnly,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Synced {
    pub remote: String,
    pub received: usize,
    pub sent: usize,
    /// Decisions that the remote still lacks.
    pub unsent: usize,
    pub warnings: Vec<String>,
}

impl std::fmt::Display for Synced {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: received {}, sent {}", self.remote, text::count(self.received, "decision"), self.sent)?;
        if self.unsent > 0 { write!(f, ", {} not shared", self.unsent) } else { Ok(()) }
    }
}

/// What each side lacks, while the remote is at one commit.
struct Difference {
    incoming: Vec<SharedRecord>,
    outgoing: Vec<SharedRecord>,
    /// The ledger's last position that was compared.
    position: i64,
    warnings: Vec<String>,
}

/// The ledger changes last, and in one step, so a connection that is cut leaves it as it was.
pub fn sync(project: &Project, remote: Option<&str>, direction: SyncDirection, prompts: Prompts) -> Result<Synced> {
    let remote = project.repo.remote(remote, prompts)?;
    let (_turn, name) = (project.ledger.lock_for_sync()?, remote.label());
    let started = Time::now();
    let known = project.ledger.sync_point(&name)?;
    let hint = match prompts {
        Prompts::Allowed => "nothing was changed; check the remote, and sync again",
        Prompts::Never(_) => "nothing was changed; if git needs a password, run `specdeck sync` at a terminal",
    };
    let fetch = || remote.fetch().map_err(|error| if error.hint.is_some() { error } else { error.hint(hint) });
    let (mut tip, mut was_refused) = (fetch()?, false);
    for _ in 0..MOST_PUSHES {
        let Difference { incoming, outgoing, position, mut warnings } =
            compare(project, &remote, &known, tip.as_ref())?;
        let mut sent = 0;
        if direction == SyncDirection::Both && !outgoing.is_empty() {
            let message = format!("Share {}\n", text::count(outgoing.len(), "decision"));
            let commit = remote.commit(tip.as_ref(), &as_files(&outgoing), &message)?;
            match remote.push(&commit) {
                Ok(()) => {
                    tip = Some(commit);
                    sent = outgoing.len();
                }
                Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
                Err(error) => {
                    // Git's words differ from host to host. A remote that still answers, and has not moved, has refused.
                    let before = std::mem::replace(&mut tip, fetch()?);
                    // One refusal may only be another clone's lock on the ref.
                    if tip != before || !std::mem::replace(&mut was_refused, true) {
                        was_refused = tip == before;
                        continue;
                    }
                    let cause = text::shortened(&text::one_line(&error.cause), 400);
                    warnings.push(format!("only fetched, because {name} took no push ({cause})"));
                }
            }
        }
        let unsent = outgoing.len() - sent;
        let reached = (unsent == 0).then_some(SyncPoint { tip, position });
        let received = project.ledger.receive(&incoming, &name, reached.as_ref())?;
        if received > 0 {
            warnings.extend(unlisted_warning(project, started).unwrap_or_else(|error| Some(error.to_string())));
        }
        return Ok(Synced { remote: name, received, sent, unsent, warnings });
    }
    Err(Error::system(format!("{name} kept changing during the sync")).hint("nothing was changed; sync again"))
}

/// How many of this clone's decisions have not been shared. Nobody waits for those of someone who works alone: who
/// has no remote, or has never synced and is not reviewing a branch.
pub fn unshared(project: &Project) -> Result<usize> {
    let is_in_a_team = project.repo.revision.is_some() || project.ledger.has_synced()?;
    let count = if is_in_a_team { project.ledger.unshared_count()? } else { 0 };
    Ok(if count == 0 || project.repo.remote_names()?.is_empty() { 0 } else { count })
}

fn compare(project: &Project, remote: &Remote, known: &SyncPoint, tip: Option<&ObjectId>) -> Result<Difference> {
    let added = known.tip.as_ref().zip(tip).map(|(known, tip)| remote.files_added(known, tip)).transpose()?.flatten();
    // A remote that has lost files may lack any record, so the two are compared whole.
    let (files, position) = match added {
        Some(files) => (files, known.position),
        None => (tip.map(|tip| remote.files(tip)).transpose()?.unwrap_or_default(), 0),
    };
    let (incoming, mut warnings) = read(remote, files)?;
    let mut own = project.ledger.records_after(position)?;
    let there: HashSet<_> = incoming.iter().map(|record| &record.id).collect();
    own.records.retain(|record| !there.contains(&record.id));
    warnings.extend(
        counted(own.unfit).map(|(why, count)| format!("cannot share {}: {why}", text::count(count, "decision"))),
    );
    Ok(Difference { incoming, outgoing: own.records, position: own.position, warnings })
}

/// Gives the records that are fit, and a warning for each sort of thing that was passed over.
fn read(remote: &Remote, files: Vec<SharedFile>) -> Result<(Vec<SharedRecord>, Vec<String>)> {
    let (files, huge): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| file.size <= LARGEST_FILE);
    let (mut records, mut unfit, mut misnamed) = (Vec::new(), BTreeMap::new(), Vec::new());
    for files in batches(&files, BYTES_READ_AT_ONCE, |file| file.size) {
        for (file, content) in files.iter().zip(remote.read(files)?) {
            let Some(content) = str::from_utf8(&content).ok().filter(|text| path_of(text) == file.path.as_str()) else {
                misnamed.push(file.clone());
                continue;
            };
            for line in content.lines() {
                match SharedRecord::parse(line.as_bytes()) {
                    Ok(record) => records.push(record),
                    Err(why) => *unfit.entry(why).or_insert(0) += 1,
                }
            }
        }
    }
    let mut warnings = Vec::new();
    for (files, why) in [(huge, "over the limit of 4 MB"), (misnamed, "damaged, or not written by specdeck")] {
        let names = text::listed(files.iter().map(|file| text::shortened(&text::one_line(file.path.as_str()), 60)));
        let count = text::count(files.len(), "file");
        if !files.is_empty() {
            warnings.push(format!("passed over {count} from {}: {why} ({names})", remote.label()));
        }
    }
    for (why, count) in unfit {
        warnings.push(format!("passed over {} from {}: {why}", text::count(count, "record"), remote.label()));
    }
    Ok((records, warnings))
}

fn counted(reasons: Vec<Unfit>) -> impl Iterator<Item = (Unfit, usize)> {
    let mut counts = BTreeMap::new();
    for why in reasons {
        *counts.entry(why).or_insert(0) += 1;
    }
    counts.into_iter()
}

/// Folders keep the trees small, since each sync writes one anew.
fn path_of(content: &str) -> String {
    let name = EventId::of(content);
    let (folder, rest) = name.as_str().split_at(2);
    format!("{folder}/{rest}.jsonl")
}

fn as_files(records: &[SharedRecord]) -> Vec<(String, String)> {
    let file = |records: &[SharedRecord]| {
        let content: String = records.iter().flat_map(|record| [record.text.as_str(), "\n"]).collect();
        (path_of(&content), content)
    };
    batches(records, LARGEST_FILE, |record| record.text.len() + 1).map(file).collect()
}

/// Runs of items whose sizes add up to at most `limit`. No single item may be larger.
fn batches<T>(items: &[T], limit: usize, size: impl Fn(&T) -> usize) -> impl Iterator<Item = &[T]> {
    let mut rest = items;
    std::iter::from_fn(move || {
        let mut total = 0;
        let fits = |item: &&T| {
            total += size(item);
            total <= limit
        };
        let count = rest.iter().take_while(fits).count();
        rest.split_off(..count.max(1))
    })
}

/// A sentence on the decisions that have come since that time and do not count, if there are any.
pub fn unlisted_warning(project: &Project, since: Time) -> Result<Option<String>> {
    let Some(signers) = Signers::in_force(&project.repo, None)? else { return Ok(None) };
    let mut unlisted =
        signers::take_unlisted(&project.repo, &project.ledger, &signers, &mut project.ledger.events()?, &|error| {
            project.warn(error);
        })?;
    // The record of a stamp is no loss, since the approval and the commit say the same.
    unlisted.retain(|event| !matches!(event.kind, EventKind::Stamp { .. }) && event.received >= Some(since));
    let people: BTreeSet<_> =
        unlisted.iter().map(|event| text::shortened(&text::one_line(&event.signer.who), 80)).collect();
    Ok((!unlisted.is_empty()).then(|| {
        let count = text::count(unlisted.len(), "decision");
        let of_approver = if signers.has_approvers() { " for an approver" } else { "" };
        format!(
            "not counted, for lack of a signature that {} lists{of_approver}: {count} by {}",
            signers.path,
            text::listed(people)
        )
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_keep_every_item_and_stay_within_the_limit() {
        let found: Vec<_> = batches(&[3, 2, 1, 5, 4, 4], 5, |size| *size).collect();
        assert_eq!(found, [&[3, 2][..], &[1], &[5], &[4], &[4]]);
        assert_eq!(batches(&[0; 0], 5, |size| *size).count(), 0);
    }
}
