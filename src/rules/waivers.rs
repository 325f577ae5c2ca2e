//! Which failures a person has accepted. A waiver covers the paths, hits, messages and tests that they saw, and no others.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::decision_log::DecisionLog;
use super::printed;
use super::seals::{Stamped, TrackedContract};
use crate::base::{Error, RepoPath, Result, text};
use crate::ledger::{Event, EventKind, Run};
use crate::vcs::trailers::Stamp;
use crate::vcs::{ObjectId, Worktree};
use crate::verdict::{Check, CheckId, CheckKind, Evidence, Failure, FailureKey, Verdict, Waiver};

const KEY_LENGTH: usize = 16;

/// A waiver, from the ledger or from a stamp, in the form in which it is held against failures.
#[derive(Debug, Clone, PartialEq)]
pub struct Grant {
    keys: HashSet<FailureKey>,
    note: String,
    by: String,
    /// The files that have changed since base, for a waiver that base already holds. It covers no failure in those, and
    /// no test: one that fails there too blocks nothing anyway.
    changed_since: Option<HashSet<RepoPath>>,
}

impl Grant {
    pub fn covers_path(&self, contract: &RepoPath, path: &RepoPath) -> bool {
        self.changed_since.is_none() && self.keys.contains(&path_key(contract, path))
    }

    /// For the waiver of a task that was finished before base.
    pub fn only_outside(self, changed: &HashSet<RepoPath>) -> Self {
        Self { changed_since: Some(changed.clone()), ..self }
    }

    fn covers(&self, failure: &Failure, evidence: Option<&Evidence>) -> bool {
        let is_as_at_base = |changed: &HashSet<RepoPath>| match evidence {
            Some(Evidence::Hit(hit)) => hit.was_at_base,
            Some(Evidence::Message { at, .. }) => !changed.contains(&at.path),
            Some(_) => false,
            None => true,
        };
        self.keys.contains(&failure.key) && self.changed_since.as_ref().is_none_or(is_as_at_base)
    }
}

/// The waivers that were given in this worktree for the contract's present text, and that no stamp in reach carries yet.
pub fn recorded(decisions: &DecisionLog, tracked: &TrackedContract, worktree: &Worktree) -> Vec<Grant> {
    let stamped_at = tracked.stamp.as_ref().and_then(|stamp| stamp.recorded);
    let is_the_stamp = |event: &Event| match event.kind {
        // The next change of a branch has the same stand-in. An approval lists the waivers that it rests on.
        EventKind::Approval { .. } => super::stand_ins::is_stand_in(tracked.path()),
        EventKind::Stamp { .. } => Some(event.at) == stamped_at,
        _ => false,
    };
    let since_stamp = decisions.events(tracked.path()).take_while(|event| !is_the_stamp(event));
    let own = since_stamp.filter(|event| event.holds_in(worktree));
    let grants = own.filter_map(|event| match &event.kind {
        EventKind::Waiver { digest, failures, note, .. } if *digest == tracked.digest => Some(Grant {
            keys: failures.iter().map(|failure| failure.key.clone()).collect(),
            note: note.clone(),
            by: event.signer.who.clone(),
            changed_since: None,
        }),
        _ => None,
    });
    grants.collect()
}

/// The values of `Spec-Waived:` for a check: `Boundaries: NOTES.md -- the note [key key]`.
pub fn trailers_of(check: &Check) -> impl Iterator<Item = String> {
    check.waivers.iter().map(|waiver| {
        let keys: Vec<_> = waiver.failures.iter().map(|failure| failure.key.0.as_str()).collect();
        let failures = text::shortened(&waiver.listed_failures(), 300).replace(" -- ", " - ");
        let title = check.id().to_string().replace(" -- ", " - ");
        text::one_line(&format!("{title}: {failures} -- {} [{}]", waiver.note, keys.join(" ")))
    })
}

/// The waivers that a stamp carries, which hold in any clone.
pub fn stamped(stamp: &Stamped) -> Vec<Grant> {
    listed_in(&stamp.trailers)
}

pub fn listed_in(stamp: &Stamp) -> Vec<Grant> {
    let grant = |trailer: &String| {
        let (said, keys) = trailer.strip_suffix(']')?.rsplit_once(" [")?;
        Some(Grant {
            keys: keys.split(' ').map(|key| FailureKey(key.into())).collect(),
            note: said.split_once(" -- ").map_or(said, |(_, note)| note).into(),
            by: stamp.approved_by.clone()?,
            changed_since: None,
        })
    };
    stamp.waived.iter().filter_map(grant).collect()
}

fn key(parts: &[&str]) -> FailureKey {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
    }
    FailureKey(hasher.finalize().to_hex()[..KEY_LENGTH].to_owned())
}

fn path_key(contract: &RepoPath, path: &RepoPath) -> FailureKey {
    key(&["path", contract.as_str(), path.as_str()])
}

/// A contract's own scenarios, its seal and lint cannot be waived.
pub fn is_waivable(check: &Check) -> bool {
    match check.kind {
        CheckKind::Lint | CheckKind::Seal | CheckKind::SentBack => false,
        CheckKind::Scenario | CheckKind::Manual => check.inherited_from.is_some(),
        CheckKind::Pattern
        | CheckKind::Boundaries
        | CheckKind::Dependencies
        | CheckKind::Required
        | CheckKind::Suite
        | CheckKind::Proof => true,
    }
}

/// Each failure of a check, with the position of its evidence. What has no evidence of its own is one more failure,
/// which is bound to this very snapshot.
fn failures(check: &Check, contract: &RepoPath, snapshot: &ObjectId) -> Vec<(Option<usize>, Failure)> {
    let (subject, mut seen) = (check.subject.as_str(), HashMap::new());
    // Line numbers shift, so equal lines in one file are told apart by counting.
    let mut counted_key = |kind, path: &RepoPath, said: &str| {
        let count = seen.entry((path.clone(), said.to_owned())).and_modify(|count| *count += 1).or_insert(1_usize);
        key(&[kind, subject, path.as_str(), said, &count.to_string()])
    };
    let mut failure = |evidence: &Evidence| match evidence {
        Evidence::Path(judged) if judged.finding.verdict() == Verdict::Fail => {
            Some((path_key(contract, &judged.path), judged.path.to_string()))
        }
        Evidence::Hit(hit) => Some((counted_key("hit", &hit.at.path, hit.text.trim()), hit.at.to_string())),
        Evidence::Message { at, text, .. } => Some((counted_key("message", &at.path, text), at.to_string())),
        Evidence::Test(test) if test.verdict != Verdict::Pass => Some((key(&["test", &test.id]), test.name.clone())),
        Evidence::Remark { text } if check.kind == CheckKind::Dependencies && check.found == Verdict::Fail => {
            Some((key(&["dependency", text]), text.clone()))
        }
        _ => None,
    };
    let listed = check.evidence.iter().enumerate().filter_map(|(at, evidence)| Some((at, failure(evidence)?)));
    let mut all: Vec<_> = listed.map(|(at, (key, text))| (Some(at), Failure { key, text })).collect();
    if all.is_empty() || check.has_unlisted_failures || check.found != Verdict::Fail {
        let text = format!("the result for snapshot {}", snapshot.short());
        all.push((None, Failure { key: result_key(check, snapshot, check.kind != CheckKind::Required), text }));
    }
    for line in printed::other_lines(check).into_iter().collect::<BTreeSet<_>>() {
        all.push((None, Failure { key: key(&["printed", subject, &line]), text: text::shortened(&line, 80) }));
    }
    all
}

/// A waiver of the whole result covers all that has no evidence of its own. For a required check, only a stored waiver
/// is of that kind.
fn result_key(check: &Check, snapshot: &ObjectId, is_whole: bool) -> FailureKey {
    key(&[if is_whole { "result" } else { "snapshot" }, &check.name, snapshot.as_str()])
}

/// Notes which waivers cover failures of the check, and passes it if they cover all.
pub fn apply(check: &mut Check, contract: &RepoPath, snapshot: &ObjectId, grants: &[Grant]) {
    check.waivers.clear();
    check.waived_evidence.clear();
    if grants.is_empty() || check.verdict == Verdict::Pass || check.ruling.is_some() || !is_waivable(check) {
        return;
    }
    let mut open = failures(check, contract, snapshot);
    for grant in grants {
        let covers_the_rest = grant.keys.contains(&result_key(check, snapshot, true));
        let is_covered = |(at, failure): &mut (Option<usize>, Failure)| {
            at.is_none() && covers_the_rest || grant.covers(failure, at.map(|at| &check.evidence[at]))
        };
        let (positions, failures): (Vec<_>, Vec<_>) = open.extract_if(.., is_covered).unzip();
        check.waived_evidence.extend(positions.into_iter().flatten());
        if !failures.is_empty() {
            check.waivers.push(Waiver { failures, note: grant.note.clone(), by: grant.by.clone() });
        }
    }
    check.waived_evidence.sort();
    if open.is_empty() {
        check.verdict = Verdict::Pass;
    }
}

/// The failures that a waiver given now would accept.
pub fn open_failures(run: &Run, check: &Check) -> Result<Vec<Failure>> {
    let refused = |why: &str| Err(Error::refused(format!("cannot waive \"{}\": {why}", check.id())));
    match check.kind {
        _ if is_waivable(check) => {}
        CheckKind::Scenario | CheckKind::Manual => {
            return refused("a contract's own scenario cannot be waived; fix the code, or change the contract");
        }
        CheckKind::SentBack => return refused("it needs no waiver; approve the code as it is"),
        _ => return refused("the seal and lint cannot be waived; fix the contract, or seal it again"),
    }
    if check.verdict == Verdict::Pass {
        return refused(if check.is_waived() { "all its failures are waived already" } else { "it passes" });
    }
    let waived: HashSet<_> =
        check.waivers.iter().flat_map(|waiver| &waiver.failures).map(|failure| &failure.key).collect();
    let all = failures(check, &run.head.subject.contract, &run.head.facts.version.snapshot);
    Ok(all.into_iter().map(|(_, failure)| failure).filter(|failure| !waived.contains(&failure.key)).collect())
}

/// The check that `--check NAME` means: the one of that name, or else the one rule whose text holds it.
pub fn check_named<'a>(run: &'a Run, name: &str) -> Result<Option<&'a Check>> {
    let wanted = name.trim().to_lowercase();
    let is_named = |check: &&Check| {
        [check.id().to_string(), check.subject.clone(), check.name.clone()]
            .iter()
            .any(|own| own.to_lowercase() == wanted)
    };
    let holds_it = |check: &&Check| matches!(check.id(), CheckId::Rule(rule) if rule.to_lowercase().contains(&wanted));
    if wanted.is_empty() {
        return Err(Error::input("--check needs the name of a check"));
    }
    let mut found: Vec<_> = run.checks.iter().filter(is_named).collect();
    if found.is_empty() {
        found = run.checks.iter().filter(holds_it).collect();
    }
    let open: Vec<_> = found.iter().copied().filter(|check| check.verdict != Verdict::Pass).collect();
    match open[..] {
        [] => Ok(found.first().copied()),
        [only] => Ok(Some(only)),
        _ => Err(Error::input(format!(
            "\"{name}\" fits several checks: {}",
            text::listed(open.iter().map(|check| check.id()))
        ))
        .hint("give more of the rule's text")),
    }
}
