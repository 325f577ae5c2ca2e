//! Which contracts answer for each change, and what people have decided about it. Nothing is checked out.

use std::collections::{BTreeMap, HashSet};
use std::io;

use rayon::prelude::*;

use super::Work;
use super::candidate::Candidate;
use crate::base::{RepoPath, Result};
use crate::contract::{self, ContractFiles, Level, Selector};
use crate::gates::test_runs;
use crate::ledger::Subject;
use crate::review::state::in_play::{open_tasks, started_tasks};
use crate::review::state::{RepoState, Roles};
use crate::rules::stand_ins::stand_in_for;
use crate::rules::{TrackedContract, boundaries, is_stand_in};
use crate::source::{self, TestItem};
use crate::vcs::trailers;
use crate::vcs::{ObjectId, Patch};

/// A changed file that may be a contract or hold tests, before and after.
type ChangedFile<'a> = (&'a RepoPath, [Option<Vec<u8>>; 2]);

/// The contracts are those of `state`, and those that a change adds.
pub fn of_each(state: &RepoState, candidates: &[Candidate]) -> Result<Vec<Vec<Work>>> {
    let is_elsewhere = |it: &Candidate| it.worktree != state.repo.worktree;
    let (mut open, mut started) = (Vec::new(), Vec::new());
    if candidates.iter().any(is_elsewhere) {
        (open, started) = (open_tasks(state)?, started_tasks(state)?);
    }
    let files = changed_files(state, candidates, !open.is_empty())?;
    let taken_up: Vec<_> = files.par_iter().map(|files| taken_up_by(files, &open)).collect();
    let decided = Decided::read(state);
    let of_one = |(candidate, mut found): (&Candidate, BTreeMap<RepoPath, String>)| {
        let name_of = |path: &RepoPath| state.tracked(path).map_or(path.to_string(), |it| it.contract.name.clone());
        let (decisions, stamped) = (decided.about(candidate)?, stamped_in(candidate)?);
        let known = decisions.iter().map(|(path, _)| *path).chain(&stamped);
        if is_elsewhere(candidate) {
            let named = state.taken_up.iter().filter(|it| it.worktree == candidate.worktree).map(|it| &it.contract);
            let named = named.filter(|path| open.iter().any(|tracked| tracked.path() == *path));
            for path in named.chain(known.clone().filter(|path| !is_stand_in(path))) {
                found.entry(path.clone()).or_insert_with(|| name_of(path));
            }
        } else {
            let answering = Roles::find(state)?.answering()?.into_iter().map(TrackedContract::path);
            found = answering.filter(|path| !is_stand_in(path)).map(|path| (path.clone(), name_of(path))).collect();
        }
        let stand_in = known.into_iter().find(|path| is_stand_in(path));
        if found.is_empty() && stand_in.is_none() && is_elsewhere(candidate) {
            let paths: Vec<_> = candidate.difference.paths().cloned().collect();
            let work = state.work_among(&paths)?;
            let answering = started.iter().filter(|it| work.iter().any(|path| boundaries::permits(&it.contract, path)));
            found.extend(answering.map(|it| (it.path().clone(), it.contract.name.clone())));
        }
        if found.is_empty() {
            let path = match stand_in {
                _ if !is_elsewhere(candidate) => state.stand_in.path().clone(),
                Some(path) => path.clone(),
                None => stand_in_for(&candidate.own_name),
            };
            let name = candidate.commits.last().map_or(&*state.stand_in.contract.name, |first| first.subject());
            found.insert(path, name.into());
        }
        let work = |(path, name): (RepoPath, String)| Work {
            is_approved: decisions.contains(&(&path, Outcome::Approved)),
            is_sent_back: decisions.contains(&(&path, Outcome::SentBack)),
            is_stamped: stamped.contains(&path),
            path,
            name,
        };
        Ok(found.into_iter().map(work).collect())
    };
    candidates.iter().zip(taken_up).map(of_one).collect()
}

fn changed_files<'a>(
    state: &RepoState,
    candidates: &'a [Candidate],
    wants_tests: bool,
) -> Result<Vec<Vec<ChangedFile<'a>>>> {
    let mut all = Vec::new();
    // The branches share one store, and so one process.
    for group in candidates.chunk_by(|a, b| std::sync::Arc::ptr_eq(&a.repo, &b.repo)) {
        let paths_of = |candidate: &'a Candidate| {
            let is_wanted = |path: &&RepoPath| {
                candidate.worktree != state.repo.worktree
                    && (contract::is_contract_file(path) || wants_tests && source::has_tests_of_known_form(path))
            };
            candidate.difference.paths().filter(is_wanted).collect::<Vec<_>>()
        };
        let paths: Vec<_> = group.iter().map(paths_of).collect();
        let sides = |(it, paths): (&'a Candidate, &Vec<&'a RepoPath>)| {
            paths.iter().flat_map(|path| [(&it.patch.base, *path), (&it.tree, *path)]).collect::<Vec<_>>()
        };
        let wanted: Vec<_> = group.iter().zip(&paths).flat_map(sides).collect();
        let mut contents = group[0].repo.files_at(&wanted)?.into_iter();
        for own in paths {
            all.push(
                own.into_iter().map(|path| (path, [contents.next().flatten(), contents.next().flatten()])).collect(),
            );
        }
    }
    Ok(all)
}

struct OneFile<'a>(&'a [u8]);

impl ContractFiles for OneFile<'_> {
    fn read(&self, _: &RepoPath) -> io::Result<Option<Vec<u8>>> {
        Ok(Some(self.0.to_vec()))
    }
}

/// The tasks whose file the change edits, or one of whose tests it adds. Each has its name.
fn taken_up_by(files: &[ChangedFile], open: &[&TrackedContract]) -> BTreeMap<RepoPath, String> {
    let mut found = BTreeMap::new();
    for (path, [_, after]) in files.iter().filter(|(path, _)| contract::is_contract_file(path)) {
        let document = after.as_deref().and_then(|bytes| contract::read(path, &OneFile(bytes)).ok());
        found.extend(document.filter(|it| it.meta.level == Level::Task).map(|it| ((*path).clone(), it.meta.name)));
    }
    let tests = |side: usize| -> Vec<TestItem> {
        let sources = files.iter().filter(|(path, _)| source::has_tests_of_known_form(path));
        sources
            .flat_map(|(path, both)| {
                source::tests_in(path, &String::from_utf8_lossy(both[side].as_deref().unwrap_or_default()))
            })
            .collect()
    };
    let texts: Vec<_> = files
        .iter()
        .map(|(path, [_, after])| (path, String::from_utf8_lossy(after.as_deref().unwrap_or_default())))
        .collect();
    // Parsing is slow, and most changes do not so much as mention a test of an open task.
    let is_mentioned = |selector: &&Selector| {
        let name = selector.filter.split(['[', '*']).next().unwrap_or_default();
        let name = name.rsplit([':', '>', '/', '.', '#']).find(|part| !part.is_empty()).unwrap_or_default().trim();
        texts.iter().any(|(path, text)| text.contains(name) || path.as_str().contains(name))
    };
    let added = std::cell::LazyCell::new(|| {
        let (old, mut new) = (tests(0), tests(1));
        let old: HashSet<_> = old.iter().map(|test| (&test.scope, &test.name)).collect();
        new.retain(|test| !old.contains(&(&test.scope, &test.name)));
        new
    });
    for tracked in open {
        let mut selectors = tracked.contract.scenarios().iter().flat_map(|it| &it.selectors).filter(is_mentioned);
        if selectors.any(|selector| added.iter().any(|test| test_runs::names(selector, &test.source.at.path, test))) {
            found.entry(tracked.path().clone()).or_insert_with(|| tracked.contract.name.clone());
        }
    }
    found
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Approved,
    SentBack,
}

/// The approvals and send-backs that nothing has followed.
struct Decided<'a> {
    snapshots: Vec<(&'a RepoPath, Outcome, ObjectId)>,
    patches: Vec<(&'a RepoPath, Outcome, Patch)>,
}

impl<'a> Decided<'a> {
    fn read(state: &'a RepoState) -> Self {
        let mut all = Self { snapshots: Vec::new(), patches: Vec::new() };
        for path in state.decisions.contracts() {
            // Every decision holds for a revision.
            let subject = Subject { worktree: crate::vcs::Worktree::of_revision(""), contract: path.clone() };
            for approval in crate::rules::stamps::stand_ins(&state.decisions, path) {
                all.snapshots.push((path, Outcome::Approved, approval.version.snapshot));
                all.patches.extend(approval.result.patches.into_iter().map(|patch| (path, Outcome::Approved, patch)));
            }
            for rejection in state.decisions.rejections(&subject) {
                all.snapshots.extend(rejection.snapshot.map(|tree| (path, Outcome::SentBack, tree.clone())));
                all.patches.extend(rejection.patches.iter().map(|patch| (path, Outcome::SentBack, patch.clone())));
            }
        }
        all
    }

    fn about(&self, candidate: &Candidate) -> Result<Vec<(&'a RepoPath, Outcome)>> {
        let exact =
            self.snapshots.iter().filter(|(.., tree)| *tree == candidate.tree).map(|(path, how, _)| (*path, *how));
        let patches: Vec<_> = self.patches.iter().map(|(.., patch)| patch).collect();
        let carried = candidate.repo.which_patches(&patches, &candidate.patch, &candidate.tree)?;
        Ok(exact.chain(carried.into_iter().map(|at| (self.patches[at].0, self.patches[at].1))).collect())
    }
}

/// The contracts whose stamps, in the change's last commit, are for this very change.
fn stamped_in(candidate: &Candidate) -> Result<Vec<RepoPath>> {
    let mut found = Vec::new();
    for stamp in candidate.commits.first().map(|tip| trailers::stamps_in(&tip.message)).unwrap_or_default() {
        let patches: Vec<_> = stamp.patches.iter().collect();
        let holds = stamp.tree.as_deref() == Some(candidate.tree.as_str())
            || !candidate.repo.which_patches(&patches, &candidate.patch, &candidate.tree)?.is_empty();
        found.extend(stamp.path.filter(|_| holds && stamp.passing && stamp.approved_by.is_some()));
    }
    Ok(found)
}
