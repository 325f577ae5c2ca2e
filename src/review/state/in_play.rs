//! Gathers what a worktree has taken up, and asks the rules which contracts are in play.

use std::collections::{BTreeMap, HashSet};

use super::{ChangeSetScope, Project, RepoState, change_set};
use crate::base::{RepoPath, Result};
use crate::contract::Level;
use crate::contract::Selector;
use crate::ledger::{Ledger, Role, TakenUp};
use crate::rules::boundaries;
use crate::rules::roles::{self, InPlayReason, OpenTask};
use crate::rules::{Selection, TrackedContract};
use crate::runners::{PackageScope, Query, TestSourceIndex};
use crate::settings::RunnerKind;
use crate::settings::Uncontracted;
use crate::vcs::{Access, Vcs};

/// The contracts in play, each with the reason.
pub type InPlay = BTreeMap<RepoPath, InPlayReason>;

/// The part that each contract has in the change.
pub struct Roles<'a> {
    pub state: &'a RepoState,
    pub in_play: InPlay,
}

impl<'a> Roles<'a> {
    pub fn find(state: &'a RepoState) -> Result<Self> {
        Self::with_named(state, &[])
    }

    /// As if the command had named these contracts too.
    pub fn with_named(state: &'a RepoState, named: &[&RepoPath]) -> Result<Self> {
        let mut here: HashSet<_> = state.options.named.iter().chain(named.iter().copied()).collect();
        let mut elsewhere = HashSet::new();
        // A job may reuse its clone for many branches.
        for taken in state.taken_up.iter().filter(|_| !state.options.is_landing) {
            if taken.worktree != state.repo.worktree {
                if taken.worktree.exists()? {
                    elsewhere.insert(&taken.contract);
                }
            } else if taken.branch == branch(state) {
                here.insert(&taken.contract);
            }
        }
        let is_own_work = state.repo.revision.is_none() && !state.options.is_landing;
        let (mut paths, mut tasks) = (Vec::new(), Vec::new());
        for tracked in open_tasks(state)? {
            let path = tracked.path();
            paths.push(path.clone());
            tasks.push(OpenTask {
                is_sealed_here: tracked.seal.as_ref().is_some_and(|seal| !seal.is_received) && is_own_work,
                is_named_here: here.contains(path),
                is_named_elsewhere: elsewhere.contains(path),
                changes_file: state.file_change(tracked)?.is_some(),
                adds_test: !state.base_diff(Some(tracked))?.added_tests_of(&state.repo, tracked)?.is_empty(),
            });
        }
        let needs_contract = tasks.len() == 1 && state.exemptions()?.uncontracted == Uncontracted::Fail && {
            let paths = change_set::of(state, None, &ChangeSetScope::WorkingCopy)?.paths;
            state.repo.vcs == Vcs::None || !state.work_among(&paths)?.is_empty()
        };
        let reasons = paths.into_iter().zip(roles::in_play(&tasks, needs_contract));
        Ok(Self { state, in_play: reasons.filter_map(|(path, reason)| Some((path, reason?))).collect() })
    }

    pub fn of(&self, tracked: &TrackedContract, selection: Selection) -> Result<Role> {
        Ok(roles::role(selection, self.state.is_finished(tracked)?, self.in_play.get(tracked.path()).copied()))
    }

    /// The task contracts that have `role` when nobody asks for them by name.
    pub fn tasks(&self, role: Role) -> Result<Vec<&'a TrackedContract>> {
        let mut found = Vec::new();
        for tracked in self.state.contracts.iter().filter(|tracked| tracked.contract.level == Level::Task) {
            if self.of(tracked, Selection::WithAll)? == role {
                found.push(tracked);
            }
        }
        Ok(found)
    }

    /// As [`Self::answering`], but an error if a contract that cannot be read might answer too.
    pub fn to_review(&self) -> Result<Vec<&'a TrackedContract>> {
        let state = self.state;
        for (path, problem) in &state.broken {
            if state.open_seals.contains_key(path) || state.base_diff(None)?.change(path).is_some() {
                return Err(problem.clone().into());
            }
        }
        state.decisions.check_readable()?;
        self.answering()
    }

    /// What a person reviews the change under: the contracts that answer for it, or else the stand-in.
    pub fn answering(&self) -> Result<Vec<&'a TrackedContract>> {
        let state = self.state;
        let taken_up = self.in_play.iter().filter(|(_, reason)| reason.is_taken_up());
        let mut found = taken_up.map(|(path, _)| state.tracked(path)).collect::<Result<Vec<_>>>()?;
        if found.is_empty() {
            // A task that this very change finishes still answers for it.
            let base_diff = state.base_diff(None)?;
            let stamped = base_diff.stamped_contracts.iter().map(|&at| &state.contracts[at]);
            found.extend(stamped.filter(|it| it.stamp.as_ref().is_some_and(|stamp| stamp.tree == state.snapshot.tree)));
        }
        if found.is_empty() {
            let paths = change_set::of(state, None, &ChangeSetScope::WorkingCopy)?.paths;
            let work = state.work_among(&paths)?;
            if !work.is_empty() {
                found = started_tasks(state)?;
                found.retain(|tracked| work.iter().any(|path| boundaries::permits(&tracked.contract, path)));
            }
        }
        Ok(if found.is_empty() { vec![&state.stand_in] } else { found })
    }

    /// A hash of the others in play. It is empty if there is none.
    pub fn others_in_play(&self, tracked: &TrackedContract) -> String {
        let mut hasher = blake3::Hasher::new();
        for path in self.in_play.keys().filter(|path| *path != tracked.path()) {
            hasher.update(path.as_bytes()).update(b"\0");
        }
        if hasher.count() == 0 { String::new() } else { hasher.finalize().to_hex()[..16].into() }
    }
}

/// The tasks that are not finished.
pub fn open_tasks(state: &RepoState) -> Result<Vec<&TrackedContract>> {
    let mut open = Vec::new();
    for tracked in state.contracts.iter().filter(|tracked| tracked.contract.level == Level::Task) {
        if !state.is_finished(tracked)? {
            open.push(tracked);
        }
    }
    Ok(open)
}

/// The open tasks that answer for work on their paths even if it adds none of their tests: one that is sealed, or the
/// only one, once a test of it exists.
pub fn started_tasks(state: &RepoState) -> Result<Vec<&TrackedContract>> {
    let mut tasks = open_tasks(state)?;
    if tasks.len() > 1 {
        tasks.retain(|tracked| tracked.seal.is_some());
    }
    let selectors = |tracked: &TrackedContract| {
        tracked.contract.scenarios().iter().flat_map(|scenario| scenario.selectors.clone()).collect::<Vec<_>>()
    };
    if !tasks.is_empty() {
        let index = TestSourceIndex::new(state.tree(), &tasks.iter().flat_map(|it| selectors(it)).collect::<Vec<_>>());
        // The tests of a JUnit command cannot be seen in the source.
        let is_unknown = state.settings.runners.iter().any(|runner| runner.kind == RunnerKind::Junit);
        let exists = |selector: &Selector| index.named_by(&Query::new(selector, PackageScope::All)).next().is_some();
        tasks.retain(|it| !state.reverted.contains(it.path()) && (is_unknown || selectors(it).iter().any(exists)));
    }
    Ok(tasks)
}

/// Notes in the ledger that this worktree, on its present branch, answers for the contract from now on.
pub fn take_up(project: &Project, state: &RepoState, tracked: &TrackedContract) -> Result<()> {
    if tracked.contract.level != Level::Task || state.is_finished(tracked)? {
        return Ok(());
    }
    let repo = &state.repo;
    let taken =
        TakenUp { worktree: repo.worktree.clone(), branch: branch(state).into(), contract: tracked.path().clone() };
    if state.taken_up.contains(&taken)
        || state.options.is_landing
        || repo.worktree.is_revision()
        || repo.vcs == Vcs::None
    {
        return Ok(());
    }
    // A look creates no ledger, but this has to go somewhere.
    let writer = (repo.access == Access::Look).then(|| Ledger::open(&repo.state_dir, Access::Record)).transpose()?;
    let ledger = writer.as_ref().unwrap_or(&project.ledger);
    if ledger.write_error().is_none() {
        project.tolerate(ledger.take_up(&taken));
    }
    Ok(())
}

fn branch(state: &RepoState) -> &str {
    state.snapshot.head.branch.as_deref().unwrap_or_default()
}
