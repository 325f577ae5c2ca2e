//! Finds the open changes. However many branches there are, a few git processes read them all.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::candidate::Candidate;
use super::{OpenChange, Work, contracts, landed};
use crate::base::{Result, cores, parallel_map};
use crate::ledger::Time;
use crate::review::queries::standing::ChangeSummary;
use crate::review::state::base_diff::{Anchor, find_base};
use crate::review::state::{ChangeSetScope, Project, RepoState, change_set};
use crate::rules::changes::Turn;
use crate::settings;
use crate::vcs::{
    Access, AuthoredCommit, Branch, BranchGraph, ObjectId, RESTING_SECONDS, Repo, Snapshot, Vcs, Worktree,
};

/// The oldest is first, and each part of a stack follows the one that it is built on.
pub fn scan(project: &Project, state: &RepoState) -> Result<Vec<OpenChange>> {
    let (repo, now) = (&state.repo, Time::now());
    if repo.vcs == Vcs::None {
        return Ok(Vec::new());
    }
    let mut candidates =
        Vec::from_iter(of_checkout(repo, &state.snapshot, state.base_diff(None)?.base.commit.clone())?);
    for other in parallel_map(&repo.other_worktrees()?, cores(), |root| of_worktree(root)) {
        // One worktree in the midst of a conflict must not empty the list.
        candidates.extend(other.inspect_err(|error| project.warn(error)).unwrap_or_default());
    }
    let is_clean = |it: &Candidate| it.commits.first().filter(|tip| tip.tree == it.tree).map(|tip| tip.at);
    candidates.retain(|it| {
        it.worktree == repo.worktree || is_clean(it).is_none_or(|at| now.seconds() - at < RESTING_SECONDS)
    });
    let tips: Vec<_> = candidates.iter().filter(|it| !it.commits.is_empty()).map(|it| &it.tip).collect();
    let graph = repo.branch_graph(&tips, &settings::FILE.into(), now.seconds())?;
    let is_checked_out = |branch: &&Branch| {
        let has_it = |it: &Candidate| graph.commits_of(&it.tip).iter().any(|commit| commit.id == branch.tip);
        candidates.iter().any(|it| it.own_name == branch.own_name && has_it(it))
    };
    let branches: Vec<_> = graph.branches.iter().filter(|branch| !is_checked_out(branch)).collect();
    let of_branches = of_branches(repo, &graph, &branches)?;
    for checkout in candidates.iter_mut().filter(|it| it.worktree.is_revision()) {
        checkout.parent = graph.parent_of(&checkout.own_name, &checkout.tip).map(|parent| parent.name.clone());
    }
    candidates.extend(of_branches);
    landed::drop_from(&mut candidates, state)?;
    let work = contracts::of_each(state, &candidates)?;
    let changes = candidates.into_iter().zip(work).map(|(candidate, work)| OpenChange {
        summary: summary(&candidate, state, now),
        worktree: candidate.worktree,
        tip: candidate.tip,
        tree: candidate.tree,
        work,
    });
    let mut changes: Vec<_> = changes.collect();
    leave_out_handed_over(&mut changes, state)?;
    Ok(in_order(changes))
}

/// A contract that was written here, and is worked on in another worktree, is no change of this one.
fn leave_out_handed_over(changes: &mut Vec<OpenChange>, state: &RepoState) -> Result<()> {
    let (here, others): (Vec<_>, Vec<_>) = changes.iter_mut().partition(|change| change.summary.is_here);
    let is_elsewhere = |work: &Work| others.iter().flat_map(|other| &other.work).any(|it| it.path == work.path);
    for change in here.into_iter().filter(|change| change.work.iter().any(is_elsewhere)) {
        let paths = change_set::of(state, None, &ChangeSetScope::WorkingCopy)?.paths;
        if state.work_among(&paths)?.is_empty() {
            let is_taken_up = |work: &Work| {
                state.taken_up.iter().any(|it| it.worktree == change.worktree && it.contract == work.path)
            };
            change.work.retain(|work| !is_elsewhere(work) || is_taken_up(work));
        }
    }
    changes.retain(|change| !change.work.is_empty());
    Ok(())
}

fn of_worktree(root: &Path) -> Result<Option<Candidate>> {
    let repo = Arc::new(Repo::open(root, Access::Look)?);
    let snapshot = repo.snapshot(&[])?;
    of_checkout(&repo, &snapshot, find_base(&repo, &snapshot.head, None, &Anchor::Unsealed)?.commit)
}

fn of_checkout(repo: &Arc<Repo>, snapshot: &Snapshot, base: Option<ObjectId>) -> Result<Option<Candidate>> {
    let Some((base, tip)) = base.zip(snapshot.tip()) else { return Ok(None) };
    if repo.tree_of(&base)? == snapshot.tree {
        return Ok(None);
    }
    let folder = repo.root.file_name().unwrap_or_default().to_string_lossy();
    let name = repo.revision.as_deref().or(snapshot.head.branch_name()).unwrap_or(&folder);
    let difference = repo.difference(&base, &snapshot.tree)?;
    let mut commits = repo.authored(&[tip], &[&base])?;
    // jj's working copy is a commit, which has no message until it is described.
    commits.retain(|commit| repo.vcs == Vcs::Git || !commit.message.is_empty());
    Ok(Some(Candidate {
        own_name: if repo.revision.is_some() { repo.own_name(name)? } else { name }.into(),
        name: name.into(),
        repo: Arc::clone(repo),
        folder: repo.root.clone(),
        worktree: repo.worktree.clone(),
        tip: tip.clone(),
        tree: snapshot.tree.clone(),
        parent: None,
        commits,
        patch: difference.as_patch(&base),
        difference,
    }))
}

fn of_branches(repo: &Arc<Repo>, graph: &BranchGraph, branches: &[&Branch]) -> Result<Vec<Candidate>> {
    let mut found = Vec::new();
    for branch in branches {
        let (mut commits, parent) = (graph.commits_of(&branch.tip), graph.parent_of(&branch.own_name, &branch.tip));
        let base = match parent {
            Some(parent) => Some(parent.tip.clone()),
            None => fork_of(repo, &commits)?,
        };
        let beneath = parent.map(|parent| graph.commits_of(&parent.tip)).unwrap_or_default();
        commits.retain(|commit| beneath.iter().all(|other| other.id != commit.id));
        found.extend(base.map(|base| (branch, base, parent, commits)));
    }
    let differences =
        repo.differences(&found.iter().map(|(branch, base, ..)| (base, &branch.tip)).collect::<Vec<_>>())?;
    let changing = found.into_iter().zip(differences).filter(|(_, difference)| difference.paths().next().is_some());
    Ok(changing
        .filter_map(|((branch, base, parent, commits), difference)| {
            Some(Candidate {
                name: branch.name.clone(),
                own_name: branch.own_name.clone(),
                repo: Arc::clone(repo),
                folder: repo.root.clone(),
                worktree: Worktree::of_revision(&branch.name),
                tip: branch.tip.clone(),
                tree: commits.first()?.tree.clone(),
                parent: parent.map(|parent| parent.name.clone()),
                commits: commits.into_iter().cloned().collect(),
                patch: difference.as_patch(&base),
                difference,
            })
        })
        .collect())
}

/// The newest commit of trunk beneath these. A branch with a history of its own, such as a web site's, has none.
fn fork_of(repo: &Repo, commits: &[&AuthoredCommit]) -> Result<Option<ObjectId>> {
    let own: BTreeSet<_> = commits.iter().map(|commit| commit.id.as_str()).collect();
    let beneath = commits.iter().flat_map(|commit| &commit.parents).filter(|id| !own.contains(id.as_str()));
    Ok(repo.newest_of(&beneath.collect::<Vec<_>>())?.into_iter().next())
}

fn summary(candidate: &Candidate, state: &RepoState, now: Time) -> ChangeSummary {
    let tip = candidate.commits.first();
    let committed = tip.filter(|tip| tip.tree == candidate.tree).map(|tip| Time(tip.at.saturating_mul(1000)));
    let written = candidate
        .difference
        .paths()
        .filter_map(|path| Time::of(candidate.folder.join(path).symlink_metadata().ok()?.modified().ok()?));
    let user = || candidate.repo.user().split(" <").next().unwrap_or_default().to_owned();
    ChangeSummary {
        name: candidate.name.clone(),
        folder: candidate.folder.clone(),
        revision: candidate.worktree.revision().map(String::from),
        is_here: candidate.worktree == state.repo.worktree,
        author: candidate.commits.last().map_or_else(user, |first| first.author.clone()),
        at: committed.or_else(|| written.max()).unwrap_or(now),
        parent: candidate.parent.clone(),
        turn: Turn::Reviewer,
        position: 0,
    }
}

fn in_order(mut rest: Vec<OpenChange>) -> Vec<OpenChange> {
    rest.sort_by(|a, b| (a.summary.at, &a.summary.name).cmp(&(b.summary.at, &b.summary.name)));
    let names: BTreeSet<_> = rest.iter().map(|change| change.summary.name.clone()).collect();
    let is_root = |change: &mut OpenChange| change.summary.parent.as_ref().is_none_or(|parent| !names.contains(parent));
    let (mut ordered, mut next): (Vec<OpenChange>, Vec<_>) = (Vec::new(), rest.extract_if(.., is_root).collect());
    next.reverse();
    while let Some(mut change) = next.pop() {
        let on_top: Vec<_> =
            rest.extract_if(.., |it| it.summary.parent.as_ref() == Some(&change.summary.name)).collect();
        next.extend(on_top.into_iter().rev());
        change.summary.position = ordered.len();
        ordered.push(change);
    }
    ordered
}
