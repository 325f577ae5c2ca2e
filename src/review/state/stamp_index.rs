//! Finds the commits in reach that carry each contract's stamp, or that hold its approved change without one.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use super::carry::Starts;
use super::{Project, approval};
use crate::base::{RepoPath, Result};
use crate::ledger::{Event, EventId, EventKind, How, Signer, Subject, Time};
use crate::rules::is_stand_in;
use crate::rules::seals::{self, CommitPlace, SealState, StampedCommit};
use crate::rules::{DecisionLog, stamps};
use crate::vcs::trailers::{self, Stamp};
use crate::vcs::{Access, Commit, ObjectId, Repo, Snapshot};

type Lazy<'a, T> = LazyCell<Result<T>, Box<dyn FnOnce() -> Result<T> + 'a>>;

pub struct StampIndex<'a> {
    repo: &'a Repo,
    snapshot: &'a Snapshot,
    /// Passing stamps, newest first, under their contract's path or, for the old style, its name.
    stamps: HashMap<String, Vec<(&'a Commit, Stamp)>>,
    /// The commits of the remote trunk whose trailers a forge has dropped, with the approvals that stand in for them.
    stand_ins: HashMap<RepoPath, (Commit, Stamp)>,
    starts: Starts<'a>,
    /// The commits in reach that the remote trunk lacks, if there is one.
    unshipped: Lazy<'a, Option<HashSet<ObjectId>>>,
    times: Lazy<'a, HashMap<ObjectId, i64>>,
}

fn forced<'a, T>(lazy: &'a Lazy<T>) -> Result<&'a T> {
    LazyCell::force(lazy).as_ref().map_err(Clone::clone)
}

impl<'a> StampIndex<'a> {
    pub fn new(repo: &'a Repo, snapshot: &'a Snapshot, commits: &'a [Commit]) -> Self {
        let mut stamps = HashMap::<_, Vec<_>>::new();
        for commit in commits {
            for stamp in trailers::stamps_in(&commit.message).into_iter().filter(|stamp| stamp.passing) {
                let key = stamp.path.as_ref().map_or(stamp.name.clone(), |path| path.as_str().to_owned());
                stamps.entry(key).or_default().push((commit, stamp));
            }
        }
        let unshipped = move || {
            let both = snapshot.tip().zip(repo.remote_trunk()?);
            both.map(|(tip, trunk)| repo.commits_beyond(&[tip], &[&trunk])).transpose()
        };
        let times = move || repo.commit_times(&commits.iter().map(|commit| &commit.id).collect::<Vec<_>>());
        Self {
            repo,
            snapshot,
            stamps,
            stand_ins: HashMap::new(),
            starts: Starts::new(repo, Vec::new()),
            unshipped: LazyCell::new(Box::new(unshipped)),
            times: LazyCell::new(Box::new(times)),
        }
    }

    /// Looks on the remote trunk for each contract's latest approved change that no stamp in reach names.
    pub fn find_stand_ins(&mut self, decisions: &DecisionLog) -> Result<()> {
        let mut wanted = Vec::new();
        for path in decisions.contracts().filter(|path| !is_stand_in(path)) {
            let Some(approval) = stamps::stand_ins(decisions, path).next() else { continue };
            let has_stamp =
                |commit: &StampedCommit| commit.trailers.digest.as_deref() == Some(approval.version.digest.as_str());
            let can_be_stamped_here = approval.version.snapshot == self.snapshot.tree
                && !approval.is_of_revision
                && stamps::awaits_its_stamp(decisions, path, &approval);
            if !can_be_stamped_here && !self.commits(path, "").iter().any(has_stamp) {
                let stamp = stamps::of_approval(path, &approval);
                wanted.extend(approval.result.patches.into_iter().map(|patch| (path, patch, stamp.clone())));
            }
        }
        let Some(tip) = self.snapshot.tip().filter(|_| !wanted.is_empty()) else { return Ok(()) };
        let Some(trunk) = self.repo.remote_trunk()? else { return Ok(()) };
        let landings = self.repo.landings(&wanted.iter().map(|(_, patch, _)| patch).collect::<Vec<_>>(), &trunk)?;
        let ends: Vec<_> = landings.iter().flatten().map(|landing| &landing.end.id).collect();
        let out_of_reach = self.repo.commits_beyond(&ends, &[tip])?;
        for ((path, _, stamp), landing) in wanted.into_iter().zip(landings) {
            let in_reach = landing.filter(|landing| !out_of_reach.contains(&landing.end.id));
            self.stand_ins.extend(in_reach.map(|landing| (path.clone(), (landing.end, stamp))));
        }
        Ok(())
    }

    fn commits(&self, path: &RepoPath, name: &str) -> Vec<StampedCommit> {
        let own = [path.as_str(), name].into_iter().filter_map(|key| self.stamps.get(key)).flatten();
        let own = own.filter(|(_, stamp)| stamp.is_for(path, name)).map(|(commit, stamp)| (*commit, stamp));
        let stand_in = self.stand_ins.get(path).map(|(commit, stamp)| (commit, stamp));
        let commits = stand_in.into_iter().chain(own).map(|(commit, stamp)| {
            // What is on the disk belongs to jj's `@`, even before jj has looked.
            let is_working_copy = self.snapshot.jj.as_ref().is_some_and(|jj| jj.commit == commit.id);
            let tree = if is_working_copy { &self.snapshot.tree } else { &commit.tree }.clone();
            StampedCommit {
                id: commit.id.clone(),
                tree,
                trailers: stamp.clone(),
                place: CommitPlace::Branch,
                is_carried: false,
            }
        });
        commits.collect()
    }

    /// Git is asked where a commit lies only while the answer could change the result.
    pub fn seal_state(&self, decisions: &DecisionLog, path: &RepoPath, name: &str) -> Result<SealState> {
        let mut commits = self.commits(path, name);
        for at in 0..commits.len() {
            let is_settled = |commits: &[StampedCommit]| matches!(seals::state(decisions, path, &commits[..=at]), SealState::Stamped(stamp) if stamp.holds);
            if !is_settled(&commits) {
                commits[at].place = self.place(decisions, path, &commits[at])?;
            }
            if !is_settled(&commits) {
                commits[at].is_carried = self.is_carried(&commits[at])?;
            }
            if matches!(seals::state(decisions, path, &commits[..=at]), SealState::Stamped(_)) {
                break;
            }
        }
        Ok(seals::state(decisions, path, &commits))
    }

    fn place(&self, decisions: &DecisionLog, path: &RepoPath, commit: &StampedCommit) -> Result<CommitPlace> {
        if forced(&self.unshipped)?.as_ref().is_some_and(|unshipped| !unshipped.contains(&commit.id)) {
            return Ok(if self.precedes_seal(decisions, path, &commit.id)? {
                CommitPlace::Trunk
            } else {
                CommitPlace::Shipped
            });
        }
        let is_recorded = decisions.stamps(path).any(|(_, version)| commit.names(version));
        Ok(match &self.snapshot.head.trunk {
            Some((_, trunk)) if is_recorded && self.repo.is_ancestor(&commit.id, trunk)? => CommitPlace::Trunk,
            _ => CommitPlace::Branch,
        })
    }

    /// Whether the contract was sealed anew by someone who already had this commit.
    fn precedes_seal(&self, decisions: &DecisionLog, path: &RepoPath, commit: &ObjectId) -> Result<bool> {
        let Some(seal) = decisions.latest_seal(path) else { return Ok(false) };
        if forced(&self.times)?.get(commit).is_some_and(|time| *time > seal.at.seconds()) {
            return Ok(false);
        }
        match &seal.began_at {
            Some(began_at) if self.repo.has_commit(began_at)? => self.repo.is_ancestor(commit, began_at),
            // Another clone sealed it on a commit of its own, so only the time is known.
            Some(_) => Ok(self.repo.committed_at(commit)? < seal.at.seconds().unsigned_abs()),
            None => Ok(false),
        }
    }

    fn is_carried(&self, commit: &StampedCommit) -> Result<bool> {
        if commit.is_intact() {
            return Ok(false);
        }
        let beside = self.stamps.values().flatten().filter(|(other, _)| other.id == commit.id).map(|(_, stamp)| stamp);
        let later = beside.filter(|later| stamps::builds_on(later, &commit.trailers));
        for stamp in std::iter::once(&commit.trailers).chain(later) {
            if self.starts.find(&stamp.patches, &commit.id, &commit.tree)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Adds the stamps that reached their commit and not the ledger: `stamp` was killed in between, or ran in another
    /// clone. Only a commit whose very change has a standing approval counts.
    pub fn recover(&self, project: &Project, decisions: &mut DecisionLog) -> Result<()> {
        let mut lost = Vec::new();
        for path in decisions.contracts().filter(|path| !is_stand_in(path)) {
            let subject = project.subject(path);
            let Some(approval) = decisions.approvals(&subject).next() else { continue };
            let is_recorded = decisions.stamps(path).any(|(_, version)| *version == approval.version);
            let commit = self.commits(path, "").into_iter().find(|commit| commit.names(&approval.version));
            let Some(commit) = commit.filter(|_| !is_recorded) else { continue };
            // The patches are the approval's own, since anyone can edit the trailers.
            let is_carried = || -> Result<bool> {
                Ok(self.place(decisions, path, &commit)? == CommitPlace::Branch
                    && self.starts.find(&approval.result.patches, &commit.id, &commit.tree)?.is_some())
            };
            if !commit.is_intact() && !is_carried()? {
                continue;
            }
            let standing = approval::standing(&project.ledger, decisions, &subject, &approval.version, None);
            if standing.inspect_err(|error| project.warn(error)).is_ok_and(|standing| standing.is_ok()) {
                let signer = Signer { how: How::Command, ..approval.signer };
                let kind = EventKind::Stamp { run: approval.run, version: approval.version, commit: commit.id };
                lost.push((subject, signer, kind));
            }
        }
        for (subject, signer, kind) in lost {
            if project.repo.access == Access::Record {
                project.tolerate(project.ledger.record(&subject, &signer, &kind));
            }
            decisions.push(unstored(subject, signer, kind));
        }
        Ok(())
    }
}

fn unstored(subject: Subject, signer: Signer, kind: EventKind) -> Event {
    let id = EventId::of(subject.contract.as_str());
    Event { id, clock: i64::MAX, subject, at: Time::now(), signer, kind, received: None }
}
