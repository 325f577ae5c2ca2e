//! Gathers what a worktree has taken up, and asks the rules which contracts are in play.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Arc, Mutex, OnceLock};

use super::base_diff::BaseDiff;
use super::{Project, RepoState, Scope};
use crate::base::{RepoPath, Result, locked};
use crate::contract::{self, Level};
use crate::gates::test_runs;
use crate::ledger::{Ledger, Role, TakenUp};
use crate::rules::roles::{self, Exemptions, OpenTask, Reason};
use crate::rules::{Selection, TrackedContract};
use crate::settings::Uncontracted;
use crate::source::TestItem;
use crate::vcs::{Access, ChangeKind, Vcs};

pub type InPlay = BTreeMap<RepoPath, Reason>;

#[derive(Debug, Default)]
pub struct Roles {
    recorded: Vec<TakenUp>,
    /// The contracts that the present command names.
    named: Mutex<BTreeSet<RepoPath>>,
    in_play: Mutex<Option<Arc<InPlay>>>,
    exemptions: OnceLock<Result<Exemptions>>,
}

impl Roles {
    /// A damaged ledger must cost no verdict. The files and the tests of the change then say what was taken up.
    pub fn read(project: &Project, named: &[RepoPath]) -> Self {
        let recorded = project.ledger.taken_up().inspect_err(|error| project.warn(error)).unwrap_or_default();
        Self { recorded, named: Mutex::new(named.iter().cloned().collect()), ..Self::default() }
    }
}

/// Notes that this worktree, on its present branch, answers for the contract from now on.
pub fn take_up(project: &Project, state: &RepoState, tracked: &TrackedContract) -> Result<()> {
    if tracked.contract.level != Level::Task || state.is_finished(tracked)? {
        return Ok(());
    }
    if locked(&state.roles.named).insert(tracked.path().clone()) {
        *locked(&state.roles.in_play) = None;
    }
    let repo = &state.repo;
    let taken = TakenUp { worktree: repo.worktree.clone(), branch: state.branch(), contract: tracked.path().clone() };
    if state.roles.recorded.contains(&taken) || repo.worktree.is_revision() || repo.vcs == Vcs::None {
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

impl RepoState {
    fn branch(&self) -> String {
        self.snapshot.head.branch.clone().unwrap_or_default()
    }

    /// What the change does to the contract's file.
    fn file_change(&self, tracked: &TrackedContract) -> Result<Option<ChangeKind>> {
        Ok(self.base_diff(None)?.change(tracked.path()).map(|change| change.kind.clone()))
    }

    pub fn is_finished(&self, tracked: &TrackedContract) -> Result<bool> {
        // A stamp decides it without a look at the change.
        Ok(tracked.stamp.is_some() || roles::is_finished(tracked, self.file_change(tracked)?.as_ref()))
    }

    pub fn role(&self, tracked: &TrackedContract, selection: Selection) -> Result<Role> {
        Ok(roles::role(selection, self.is_finished(tracked)?, self.in_play()?.get(tracked.path()).copied()))
    }

    /// The task contracts that have `role` when nobody asks for them by name.
    pub fn tasks(&self, role: Role) -> Result<Vec<&TrackedContract>> {
        let mut found = Vec::new();
        for tracked in self.contracts.iter().filter(|tracked| tracked.contract.level == Level::Task) {
            if self.role(tracked, Selection::WithAll)? == role {
                found.push(tracked);
            }
        }
        Ok(found)
    }

    /// The contracts in play, each with the reason.
    pub fn in_play(&self) -> Result<Arc<InPlay>> {
        if let Some(in_play) = locked(&self.roles.in_play).clone() {
            return Ok(in_play);
        }
        let in_play = Arc::new(self.find_in_play()?);
        Ok(locked(&self.roles.in_play).insert(in_play).clone())
    }

    /// Puts exactly these contracts in play.
    pub fn set_in_play(&self, in_play: InPlay) {
        *locked(&self.roles.in_play) = Some(Arc::new(in_play));
    }

    /// A hash of the others in play. It is empty if there is none.
    pub fn others_in_play(&self, tracked: &TrackedContract) -> Result<String> {
        let (in_play, mut hasher) = (self.in_play()?, blake3::Hasher::new());
        for path in in_play.keys().filter(|path| *path != tracked.path()) {
            hasher.update(path.as_bytes()).update(b"\0");
        }
        Ok(if hasher.count() == 0 { String::new() } else { hasher.finalize().to_hex()[..16].into() })
    }

    fn find_in_play(&self) -> Result<InPlay> {
        let (named, branch) = (locked(&self.roles.named).clone(), self.branch());
        let (mut here, mut elsewhere) = (HashSet::new(), HashSet::new());
        for taken in &self.roles.recorded {
            if taken.worktree == self.repo.worktree {
                here.extend((taken.branch == branch).then_some(&taken.contract));
            } else if taken.worktree.exists()? {
                elsewhere.insert(&taken.contract);
            }
        }
        let (mut paths, mut tasks) = (Vec::new(), Vec::new());
        for tracked in self.contracts.iter().filter(|tracked| tracked.contract.level == Level::Task) {
            if self.is_finished(tracked)? {
                continue;
            }
            let path = tracked.path();
            paths.push(path.clone());
            tasks.push(OpenTask {
                is_sealed: tracked.seal.is_some(),
                is_named_here: here.contains(path) || named.contains(path),
                is_named_elsewhere: elsewhere.contains(path),
                changes_file: self.file_change(tracked)?.is_some(),
                adds_test: !self.added_tests_of(tracked, &*self.base_diff(Some(tracked))?)?.is_empty(),
            });
        }
        let needs_contract = tasks.len() == 1 && self.exemptions()?.uncontracted == Uncontracted::Fail && {
            let paths = self.change_set(None, &Scope::WorkingCopy)?.paths;
            self.repo.vcs == Vcs::None || !self.work_among(&paths)?.is_empty()
        };
        let reasons = paths.into_iter().zip(roles::in_play(&tasks, needs_contract));
        Ok(reasons.filter_map(|(path, reason)| Some((path, reason?))).collect())
    }

    /// The contract's bound tests that base does not have.
    pub fn added_tests_of<'a>(&self, tracked: &TrackedContract, base_diff: &'a BaseDiff) -> Result<Vec<&'a TestItem>> {
        let is_bound = |test: &&TestItem| {
            let mut selectors = tracked.contract.scenarios().iter().flat_map(|scenario| &scenario.selectors);
            selectors.any(|selector| test_runs::names(selector, &test.source.at.path, test))
        };
        Ok(self.added_tests(base_diff)?.iter().filter(is_bound).collect())
    }

    pub fn exemptions(&self) -> Result<&Exemptions> {
        let read = || Ok(Exemptions::new(&self.settings, &self.settings_at_base(None)?));
        self.roles.exemptions.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    /// Whether the path holds a contract, or did until the change deleted or archived it. Other tools have files named
    /// `*.spec` too.
    pub fn is_contract(&self, path: &RepoPath) -> bool {
        let is_gone_or_markdown = || path.extension().eq_ignore_ascii_case("md") || !self.dir.join(path).exists();
        self.has_contract(path)
            || self.broken.iter().any(|(broken, _)| broken == path)
            || contract::is_contract_file(path) && is_gone_or_markdown()
    }

    /// Those of `paths` that need a contract to answer for them.
    pub fn work_among<'a>(&self, paths: &'a [RepoPath]) -> Result<Vec<&'a RepoPath>> {
        let exemptions = self.exemptions()?;
        Ok(paths.iter().filter(|path| !self.is_contract(path) && !exemptions.is_chore(path)).collect())
    }
}
