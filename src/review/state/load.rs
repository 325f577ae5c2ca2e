//! Takes a look at a repository: the ways to get a [`RepoState`].

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::base_diff::Anchor;
use super::contract_loader::{ContractLoader, Contracts};
use super::repo_state::DecidedParts;
use super::repo_state::{LoadOptions, RepoState, StateCache};
use super::stamp_index::StampIndex;
use super::{Project, carry, renamed_tests};
use super::{parts, reverts, stand_in, terms};
use crate::base::{Context, Error, RepoPath, Result, join};
use crate::contract::{self, Disk, Problem};
use crate::rules::is_stand_in;
use crate::rules::seals::SealState;
use crate::scratch::{Checkout, Trust};
use crate::vcs::{Access, ObjectId, Snapshot, Vcs};
use crate::vcs::{Commit, Head};

/// The working copy, or the revision that stands in for it.
pub fn current(project: &Project, options: LoadOptions) -> Result<RepoState> {
    if project.repo.revision.is_some() {
        return of_revision(project, options);
    }
    let mut loader = ContractLoader::open(&project.repo.root, &options.spec_dirs)?;
    // Git compares the files with its index while the contracts are parsed.
    let read_ahead = || loader.read_ahead(project.repo.many_tracked_files());
    let (snapshot, ()) = join(|| snapshot(project), read_ahead);
    read(project, loader, snapshot?, None, options)
}

fn of_revision(project: &Project, options: LoadOptions) -> Result<RepoState> {
    let snapshot = project.repo.snapshot(&[])?;
    let tip = snapshot.tip().unwrap_or(&snapshot.tree).clone();
    let state = of_snapshot(project, snapshot, Some(Checkout::new(&project.repo, &tip, Trust::Confined)?), options)?;
    // An empty change would pass any boundaries.
    let named = state.options.named.first().and_then(|path| state.tracked(path).ok());
    if state.options.base.is_none() && state.base_diff(named)?.base.commit.as_ref() == Some(&tip) {
        return Err(Error::input(format!("{} is its own base, so there is no change to judge", tip.short()))
            .hint("name a commit that trunk lacks, or pass --base"));
    }
    Ok(state)
}

/// Of only the contracts that have been sealed or taken up. A mistake in the settings is no error here, since the hook that asks
/// must go on protecting the seals.
pub fn of_seals(project: &Project) -> Result<RepoState> {
    let taken_up = project.ledger.taken_up()?.into_iter().map(|taken| taken.contract);
    let hidden = taken_up.filter(|path| project.repo.root.join(path).exists()).collect();
    read(
        project,
        ContractLoader::without_search(&project.repo.root),
        snapshot(project)?,
        None,
        LoadOptions { hidden, ..LoadOptions::default() },
    )
}

/// For one contract that the user named.
pub fn around(project: &Project, path: &RepoPath, base: Option<String>) -> Result<RepoState> {
    current(project, LoadOptions { named: vec![path.clone()], base, ..LoadOptions::default() })
}

/// Of `tree`, which is checked out aside if the disk holds something else.
pub fn of_tree(project: &Project, tree: ObjectId, options: LoadOptions) -> Result<RepoState> {
    let on_disk = snapshot(project)?;
    if on_disk.tree == tree {
        return of_snapshot(project, on_disk, None, options);
    }
    let (checkout, files) = (Checkout::new(&project.repo, &tree, Trust::Unconfined)?, project.repo.files_in(&tree)?);
    lend_sealed_contracts(project, &on_disk, &checkout.dir)?;
    of_snapshot(project, Snapshot { tree, files, left_out: Vec::new(), ..on_disk }, Some(checkout), options)
}

pub fn of_snapshot(
    project: &Project,
    snapshot: Snapshot,
    checkout: Option<Checkout>,
    options: LoadOptions,
) -> Result<RepoState> {
    let dir = checkout.as_ref().map_or(&project.repo.root, |checkout| &checkout.dir);
    read(project, ContractLoader::open(dir, &options.spec_dirs)?, snapshot, checkout, options)
}

fn read(
    project: &Project,
    mut loader: ContractLoader,
    snapshot: Snapshot,
    checkout: Option<Checkout>,
    options: LoadOptions,
) -> Result<RepoState> {
    let event_count = project.ledger.event_count().ok();
    let mut decisions = project.decisions_from(options.base.as_deref());
    let (dir, repo) = (loader.dir.clone(), &project.repo);
    // No setting and no `.gitignore` hides a sealed contract.
    let sealed = decisions.ever_sealed().filter(|path| dir.join(path).exists());
    let (contracts, stamped) = join(
        || {
            loader.take(
                &snapshot.files,
                sealed.chain(options.named.iter().filter(|path| !is_stand_in(path))).chain(&options.hidden),
            )
        },
        || snapshot.tip().map(|tip| repo.stamped_commits(tip)).transpose(),
    );
    let (Contracts { mut contracts, broken }, stamped) = (contracts?, stamped?);
    let mut stamps = StampIndex::new(repo, &snapshot, stamped.as_deref().unwrap_or_default());
    stamps.recover(project, &mut decisions)?;
    stamps.find_stand_ins(&decisions)?;
    let mut open_seals = BTreeMap::new();
    for path in decisions.ever_sealed() {
        if let SealState::Open(seal) = stamps.seal_state(&decisions, path, "")? {
            open_seals.insert(path.clone(), seal);
        }
    }
    for tracked in &mut contracts {
        tracked.seal = open_seals.get(tracked.path()).cloned();
        if tracked.seal.is_none()
            && let SealState::Stamped(stamp) = stamps.seal_state(&decisions, tracked.path(), &tracked.contract.name)?
        {
            tracked.stamp = Some(stamp);
        }
    }
    let mut stand_in = stand_in::new(stand_in::path_by_branch(repo, &snapshot)?, &contracts)?;
    if let SealState::Stamped(stamp) = stamps.seal_state(&decisions, stand_in.path(), "")? {
        stand_in.stamp = Some(stamp).filter(|stamp| stamp.tree == snapshot.tree);
    }
    drop(stamps);
    let old_selectors = renamed_tests::reopen_amended(repo, &mut contracts)?;
    // A damaged ledger must cost no verdict. The files and the tests of the change then say what was taken up.
    let taken_up = project.ledger.taken_up().inspect_err(|error| project.warn(error)).unwrap_or_default();
    let mut state = RepoState {
        repo: repo.clone(),
        snapshot,
        dir,
        checkout,
        settings: loader.settings,
        decisions,
        event_count,
        contracts,
        broken,
        open_seals,
        options,
        taken_up,
        old_selectors,
        reverted: Vec::new(),
        parts: DecidedParts::default(),
        stand_in,
        cache: StateCache::default(),
    };
    renamed_tests::reopen_rebound(&mut state)?;
    // Where base cannot be known, whatever needs it says so.
    if (state.decisions.contracts().next().is_some() || stamped.as_ref().is_some_and(|all| !all.is_empty()))
        && state.base_diff(None).is_ok()
    {
        reverts::reopen(&mut state, stamped.as_deref().unwrap_or_default())?;
        keep_digests_over_edits_on_trunk(&mut state)?;
        note_decided_parts(&mut state, stamped.as_deref().unwrap_or_default())?;
    }
    carry::note_carried_approvals(&mut state)?;
    find_deleted_seals(&mut state)?;
    Ok(state)
}

fn note_decided_parts(state: &mut RepoState, stamped: &[Commit]) -> Result<()> {
    state.parts = parts::find(state, stamped)?;
    if let Some(path) = state.parts.stand_in.clone().filter(|path| path != state.stand_in.path()) {
        state.stand_in = stand_in::new(path, &state.contracts)?;
    }
    for held in &state.parts.sent_back {
        for approval in &held.void_approvals {
            state.decisions.discard(&held.event.subject.contract, approval);
        }
        if !held.is_beneath {
            state.decisions.hold(held.event.id.clone(), state.snapshot.tree.clone());
        }
    }
    Ok(())
}

/// An edit of the settings or of an ancestor on trunk is not this change's doing, so it breaks no seal and no approval.
/// The contract then keeps the digest under which it was decided on.
fn keep_digests_over_edits_on_trunk(state: &mut RepoState) -> Result<()> {
    for at in 0..state.contracts.len() {
        let tracked = &state.contracts[at];
        let subject = state.subject(tracked.path());
        let approved = || Some(state.decisions.approvals(&subject).next()?.version.digest);
        let decided = tracked.seal.as_ref().map(|seal| seal.digest.clone()).or_else(approved);
        let Some(decided) = decided.filter(|digest| *digest != tracked.digest && tracked.stamp.is_none()) else {
            continue;
        };
        let base_diff = state.base_diff(Some(tracked))?;
        let edits_terms =
            base_diff.settings.as_ref().is_some_and(|it| it.fingerprint() != state.settings.fingerprint())
                || tracked.contract.sources.iter().skip(1).any(|ancestor| base_diff.change(&ancestor.path).is_some());
        if let Some(base) = base_diff.base.commit.as_ref().filter(|_| !edits_terms)
            && terms::earlier_digests(&state.repo, &tracked.contract, base)?.contains(&decided)
        {
            state.contracts[at].digest = decided;
        }
    }
    Ok(())
}

/// Of the merge of the working copy with trunk, as it would land. The inner error has the paths that conflict.
pub fn of_merge(project: &Project, options: LoadOptions) -> Result<Result<RepoState, Vec<RepoPath>>> {
    let (repo, own) = (&project.repo, snapshot(project)?);
    let Some((tip, (_, trunk))) = own.tip().zip(own.head.trunk.as_ref()) else {
        return current(project, options).map(Ok);
    };
    if repo.is_ancestor(trunk, tip)? || repo.is_ancestor(tip, trunk)? {
        return current(project, options).map(Ok);
    }
    let tip = if repo.tree_of(tip)? == own.tree { tip.clone() } else { repo.loose_commit(&own.tree, &[tip])? };
    let merge = match repo.merge(&tip, trunk)? {
        Ok(merge) => merge,
        Err(conflicts) => return Ok(Err(conflicts)),
    };
    let (tree, checkout) = (repo.tree_of(&merge)?, Checkout::new(repo, &merge, Trust::Unconfined)?);
    let head = Head { commit: Some(merge), merging: None, ..own.head };
    let merged = Snapshot { files: repo.files_in(&tree)?, tree, head, jj: None, ..own };
    of_snapshot(project, merged, Some(checkout), options).map(Ok)
}

fn find_deleted_seals(state: &mut RepoState) -> Result<()> {
    let mut deleted = Vec::new();
    for (path, seal) in state.open_seals.iter().filter(|(path, _)| !path.is_outside() && !state.dir.join(path).exists())
    {
        let base_diff = state.base_diff_from(Anchor::Sealed(seal.began_at.clone()))?;
        let places = state.snapshot.head.commit.iter().chain([&base_diff.base.tree]);
        if state.repo.files_at(&places.map(|at| (at, path)).collect::<Vec<_>>())?.iter().any(Option::is_some) {
            let cause = "this contract is sealed, and its file was deleted".into();
            let fix = format!("restore it, or have a person run `specdeck unseal {path}`");
            deleted.push((path.clone(), Problem { path: path.clone(), line: 1, text: String::new(), cause, fix }));
        }
    }
    state.broken.retain(|(path, _)| deleted.iter().all(|(gone, _)| gone != path));
    state.broken.extend(deleted);
    state.broken.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(())
}

/// A sealed contract that was never committed also guards a commit that leaves it out.
fn lend_sealed_contracts(project: &Project, on_disk: &Snapshot, checkout: &Path) -> Result<()> {
    let (repo, decisions) = (&project.repo, project.decisions());
    for path in decisions.ever_sealed().filter(|path| !checkout.join(path).exists()) {
        let committed = on_disk.head.commit.as_ref().map(|head| repo.file_at(head, path)).transpose()?.flatten();
        let contract = contract::load(path, &Disk(&repo.root)).ok().filter(|_| committed.is_none());
        for source in contract.iter().flat_map(|contract| &contract.sources) {
            let file = checkout.join(&source.path);
            if !file.exists() {
                let folder = file.parent().map_or(Ok(()), fs::create_dir_all);
                folder.and_then(|()| fs::write(&file, &source.text)).cannot("write to the scratch checkout")?;
            }
        }
    }
    Ok(())
}

fn snapshot(project: &Project) -> Result<Snapshot> {
    let mut declined = Vec::new();
    if project.repo.vcs == Vcs::Jj && project.repo.access == Access::Look {
        let recent = project.ledger.recent(50)?;
        let latest = recent.into_iter().find(|run| run.subject.worktree == project.repo.worktree);
        declined.extend(latest.into_iter().flat_map(|run| run.facts.left_out).map(|left| left.path));
    }
    project.repo.snapshot(&declined)
}
