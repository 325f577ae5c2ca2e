//! Checks the stamps of a range against their commits. Only where a forge has dropped the trailers is a ledger needed.

use std::collections::{BTreeSet, HashMap};

use crate::base::{Error, RepoPath, Result};
use crate::contract;
use crate::ledger::Digest;
use crate::review::state::Project;
use crate::review::state::carry::Starts;
use crate::review::state::signers::Signers;
use crate::review::state::stand_in;
use crate::review::state::terms::{self, FilesAt};
use crate::rules::is_stand_in;
use crate::rules::roles::Exemptions;
use crate::rules::stamps::{self, StampFacts, StampState};
use crate::vcs::Landing;
use crate::vcs::trailers::{self, Stamp};
use crate::vcs::{Commit, ObjectId, Renames, Repo, Vcs};

#[derive(Debug, Clone, Copy, Default)]
pub struct VerifyOptions<'a> {
    pub range: Option<&'a str>,
    /// A carried stamp does not pass.
    pub exact: bool,
    /// Every change must be under a stamp, or be a chore.
    pub require: bool,
}

pub struct Verified {
    pub commit: ObjectId,
    pub stamp: Stamp,
    pub state: StampState,
    /// The commit has no trailers, and an approval in the ledger stands in for them.
    pub stands_in: bool,
    /// The commit after which its change starts, if that is known.
    pub start: Option<ObjectId>,
}

/// A commit that is under no stamp, with those of its paths that need one.
pub struct Unstamped {
    pub commit: Commit,
    pub paths: Vec<RepoPath>,
}

pub struct StampReport {
    /// Newest first.
    pub stamps: Vec<Verified>,
    /// Empty unless stamps are required.
    pub unstamped: Vec<Unstamped>,
    pub commits: usize,
    pub exact: bool,
}

impl StampReport {
    pub fn failing(&self) -> impl Iterator<Item = &Verified> {
        self.stamps.iter().filter(|verified| !verified.state.passes(self.exact))
    }

    pub fn passed(&self) -> bool {
        self.failing().next().is_none() && self.unstamped.is_empty()
    }
}

struct Range<'a> {
    repo: &'a Repo,
    commits: Vec<Commit>,
    parents: HashMap<ObjectId, Vec<ObjectId>>,
    /// The newest commits outside the range that it starts from. The settings are read from the first.
    bases: Vec<ObjectId>,
    starts: Starts<'a>,
}

pub fn verify(project: &Project, options: &VerifyOptions) -> Result<StampReport> {
    let repo = &*project.repo;
    if repo.vcs == Vcs::None {
        return Err(Error::input("there is no repository here, and so no stamp").hint("run it in a git or jj checkout"));
    }
    let mut range = Range::of(repo, repo.commits_in(options.range)?)?;
    let mut stamps = range.trailers()?;
    // In a merge queue, each part starts where another approved one ends.
    let mut approved = Vec::<Verified>::new();
    while let Some(tip) = range.commits.first() {
        let holding = stamps.iter().chain(&approved).filter(|it| it.state.holds());
        let holding: Vec<_> = holding.map(|it| (&it.commit, &it.stamp)).collect();
        let found = stand_ins(project, &range.starts, &tip.id, &holding, |commit| range.parents.contains_key(commit))?;
        if found.is_empty() {
            break;
        }
        for verified in &found {
            range.starts.allow(verified.commit.clone());
        }
        approved.extend(found);
        stamps = range.trailers()?;
    }
    stamps.extend(approved);
    let positions: HashMap<_, _> = range.commits.iter().enumerate().map(|(at, commit)| (&commit.id, at)).collect();
    stamps.sort_by_key(|verified| positions.get(&verified.commit).copied());
    let unstamped = if options.require { range.unstamped(&stamps)? } else { Vec::new() };
    for at in 0..stamps.len() {
        if is_superseded(repo, &stamps[at], &stamps, options.exact)? {
            stamps[at].state = StampState::Superseded;
        }
    }
    Ok(StampReport { stamps, unstamped, commits: range.commits.len(), exact: options.exact })
}

/// One result for each stamp in the commit's message.
pub fn of_commit(repo: &Repo, commit: &Commit) -> Result<Vec<Verified>> {
    Range::of(repo, vec![commit.clone()])?.trailers()
}

/// The approved changes that lie in a range without their trailers. `holding` are its stamps that hold, with their commits.
pub fn stand_ins(
    project: &Project,
    starts: &Starts,
    tip: &ObjectId,
    holding: &[(&ObjectId, &Stamp)],
    is_in_range: impl Fn(&ObjectId) -> bool,
) -> Result<Vec<Verified>> {
    let (repo, decisions, mut found) = (&*project.repo, project.decisions(), Vec::<Verified>::new());
    let fork = repo.trunk_commit()?.map(|trunk| repo.merge_base(&trunk, tip)).transpose()?.flatten();
    let whole = &fork.map(|fork| repo.patch(&fork, tip)).transpose()?.flatten().zip(Some(repo.commit(tip)?));
    for path in decisions.contracts() {
        for approval in stamps::stand_ins(&decisions, path) {
            let stamp = stamps::of_approval(path, &approval);
            let is_there = |other: &Stamp| other.path == stamp.path && other.tree == stamp.tree;
            if holding.iter().map(|(_, other)| *other).chain(found.iter().map(|it| &it.stamp)).any(is_there) {
                continue;
            }
            let (landings, mut landed) = (repo.landings(&stamp.patches.iter().collect::<Vec<_>>(), tip)?, None);
            for (patch, landing) in stamp.patches.iter().zip(landings) {
                if let Some(landing) = landing
                    && is_in_range(&landing.end.id)
                    && starts.may_start_at(patch, &landing.start)?
                {
                    landed = Some(landing);
                    break;
                }
            }
            // A branch into which trunk was merged has no stretch of commits that holds just its change.
            if landed.is_none()
                && let Some((start, end)) = whole
            {
                let patches: Vec<_> = stamp.patches.iter().collect();
                if !repo.which_patches(&patches, start, &end.id)?.is_empty() {
                    landed = Some(Landing { start: start.base.clone(), end: end.clone() });
                }
            }
            let Some(landing) = landed else { continue };
            let is_shipped = || -> Result<bool> {
                repo.remote_trunk()?.map_or(Ok(false), |trunk| repo.is_ancestor(&landing.end.id, &trunk))
            };
            // Trailers that are there speak for themselves, whether or not they hold.
            let has_trailers = trailers::has_mangled_stamp(&landing.end.message)
                || trailers::stamps_in(&landing.end.message).iter().any(|other| other.path == stamp.path);
            if has_trailers || stamps::awaits_its_stamp(&decisions, path, &approval) && !is_shipped()? {
                continue;
            }
            let digest = digest_at(repo, &landing.end, &stamp).map_err(|error| error.to_string());
            let state = stamps::state(&StampFacts {
                stamp: &stamp,
                tree: &landing.end.tree,
                holds_patch: true,
                digest: digest.as_ref().map_err(String::as_str),
                signature_fault: None,
            });
            if state.holds() {
                found.push(Verified {
                    commit: landing.end.id,
                    stamp,
                    state,
                    stands_in: true,
                    start: Some(landing.start),
                });
            }
        }
    }
    Ok(found)
}

fn is_superseded(repo: &Repo, own: &Verified, all: &[Verified], exact: bool) -> Result<bool> {
    if own.state.passes(exact) {
        return Ok(false);
    }
    let replaces = |later: &&Verified| later.state.holds() && later.state.passes(exact);
    for later in all.iter().filter(replaces).filter(|later| stamps::may_supersede(&later.stamp, &own.stamp)) {
        if repo.is_ancestor(&own.commit, &later.commit)? {
            return Ok(true);
        }
    }
    Ok(false)
}

impl<'a> Range<'a> {
    fn of(repo: &'a Repo, commits: Vec<Commit>) -> Result<Self> {
        let parents = repo.parents(&commits.iter().map(|commit| &commit.id).collect::<Vec<_>>())?;
        let all = commits.iter().filter_map(|commit| parents.get(&commit.id)).flatten();
        let bases = repo.newest_of(&all.filter(|parent| !parents.contains_key(parent)).collect::<Vec<_>>())?;
        Ok(Self { repo, commits, parents, starts: Starts::new(repo, bases.clone()), bases })
    }

    fn trailers(&self) -> Result<Vec<Verified>> {
        let (repo, starts, mut all) = (self.repo, &self.starts, Vec::new());
        let signers = std::cell::LazyCell::new(|| self.signers());
        for commit in &self.commits {
            let verified =
                |stamp, state, start| Verified { commit: commit.id.clone(), stamp, state, stands_in: false, start };
            if trailers::has_mangled_stamp(&commit.message) {
                let fault = "unverifiable: this commit has Spec-Tree without the rest of a stamp";
                all.push(verified(Stamp::default(), StampState::Broken(fault.into()), None));
            }
            let mut found = Vec::new();
            for stamp in trailers::stamps_in(&commit.message) {
                let signers = signers.as_ref().map_err(Clone::clone)?.as_ref();
                let signature_fault = signers.map(|signers| signers.stamp_fault(&stamp)).transpose()?.flatten();
                let digest = digest_at(repo, commit, &stamp);
                let start = starts.find(&stamp.patches, &commit.id, &commit.tree)?;
                found.push((stamp, start, digest.map_err(|error| error.to_string()), signature_fault));
            }
            let state =
                |(stamp, start, digest, signature_fault): &(_, Option<_>, Result<_, String>, Option<String>),
                 within| {
                    stamps::state(&StampFacts {
                        stamp,
                        tree: &commit.tree,
                        holds_patch: start.is_some() || within,
                        digest: digest.as_ref().map_err(String::as_str),
                        signature_fault: signature_fault.as_deref(),
                    })
                };
            for own in &found {
                // A squash of several stamped changes has only the last one's patch, which names those before it.
                let mut later =
                    found.iter().filter(|later| stamps::builds_on(&later.0, &own.0) && state(later, false).holds());
                let within = later.next().and_then(|later| later.1.clone());
                all.push(verified(own.0.clone(), state(own, within.is_some()), own.1.clone().or(within)));
            }
        }
        Ok(all)
    }

    /// A range that reaches the first commit has no base, so trunk has the say.
    fn signers(&self) -> Result<Option<Signers>> {
        self.bases.first().map_or_else(|| Signers::in_force(self.repo, None), |base| Signers::at(self.repo, base))
    }

    fn unstamped(&self, stamps: &[Verified]) -> Result<Vec<Unstamped>> {
        let (repo, mut covered) = (self.repo, std::collections::HashSet::new());
        // A stamp from before there were patches vouches for its whole tree.
        let is_placed = |verified: &&Verified| verified.start.is_some() || verified.stamp.patches.is_empty();
        for verified in stamps.iter().filter(|verified| verified.state.holds()).filter(is_placed) {
            let before: Vec<_> = verified.start.iter().chain(&self.bases).collect();
            covered.extend(repo.commits_beyond(&[&verified.commit], &before)?);
        }
        let settings = self.bases.first().map(|base| terms::settings_at(repo, base)).transpose()?;
        // Settings that cannot be parsed exempt nothing.
        let settings = settings.and_then(Result::ok).unwrap_or_default();
        let (exemptions, mut reviewed) = (Exemptions::new(&settings, &settings), BTreeSet::new());
        for verified in stamps.iter().filter(|verified| verified.state.holds()) {
            let loaded = verified
                .stamp
                .path
                .as_ref()
                .filter(|path| !is_stand_in(path))
                .map(|path| contract::load(path, &FilesAt(repo, &verified.commit)));
            reviewed.extend(loaded.transpose()?.into_iter().flat_map(|own| own.sources).map(|source| source.path));
        }
        let mut unstamped = Vec::new();
        for commit in self.commits.iter().filter(|commit| !covered.contains(&commit.id)) {
            let mut paths = self.own_paths(commit)?;
            // A contract may be committed before its code, but not edited after its stamp.
            let is_draft = |path: &RepoPath| {
                contract::is_contract_file(path) && contract::load(path, &FilesAt(repo, &commit.tree)).is_ok()
            };
            paths.retain(|path| reviewed.contains(path) || !exemptions.is_chore(path) && !is_draft(path));
            if !paths.is_empty() {
                unstamped.push(Unstamped { commit: commit.clone(), paths });
            }
        }
        Ok(unstamped)
    }

    /// What a commit changes. Of a merge, that is only what merging by itself does not give.
    fn own_paths(&self, commit: &Commit) -> Result<Vec<RepoPath>> {
        let parent = match self.parents.get(&commit.id).map_or(&[][..], Vec::as_slice) {
            [own, other] => return self.repo.edited_in_merge(&commit.tree, [own, other]),
            [first, ..] => first.clone(),
            [] => self.repo.empty_tree()?,
        };
        Ok(self
            .repo
            .changes(&parent, &commit.tree, Renames::AsBothPaths)?
            .into_iter()
            .map(|change| change.path)
            .collect())
    }
}

/// The digest of the stamp's contract in the commit. Trunk may have edited the settings or an ancestor since the
/// approval, and the digest from before that then counts.
fn digest_at(repo: &Repo, commit: &Commit, stamp: &Stamp) -> Result<Digest> {
    let path = stamp.path.clone().unwrap_or_default();
    if is_stand_in(&path) {
        return Ok(stand_in::digest());
    }
    let settings = terms::settings_at(repo, &commit.tree)??;
    let contract = contract::load(&path, &FilesAt(repo, &commit.tree))?;
    let now = Digest::of(&contract.sources, &settings.fingerprint());
    let is_stamped = |digest: &Digest| stamp.digest.as_deref() == Some(digest.as_str());
    if is_stamped(&now) {
        return Ok(now);
    }
    Ok(terms::earlier_digests(repo, &contract, &commit.id)?.into_iter().find(is_stamped).unwrap_or(now))
}
