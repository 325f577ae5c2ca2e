//! One look at a repository: its snapshot, and every contract with its seal and its stamp.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::Project;
use super::base_diff::{Anchor, DiffCache};
use super::contract_loader::{ContractLoader, Contracts};
use super::in_play::Roles;
use super::renamed_tests::{OldSelectors, reopen_amended};
use super::stamp_index::StampIndex;
use crate::base::{Context, Error, RepoPath, Result, join};
use crate::contract::{self, Disk, Problem};
use crate::ledger::{Subject, Terms, Version};
use crate::rules::seals::SealState;
use crate::rules::{DecisionLog, Seal, TrackedContract};
use crate::settings::Settings;
use crate::source;
use crate::vcs::{Access, Checkout, ObjectId, Repo, Snapshot, Vcs};

#[derive(Debug, Clone, Default)]
pub struct LoadOptions {
    /// The contracts that the command is about. They are loaded even if a search would not find them.
    pub named: Vec<RepoPath>,
    /// More contracts that a search would not find.
    pub hidden: Vec<RepoPath>,
    /// In place of the `spec_dirs` setting.
    pub spec_dirs: Vec<RepoPath>,
    pub base: Option<String>,
}

#[derive(Debug)]
pub struct RepoState {
    pub repo: Arc<Repo>,
    pub snapshot: Snapshot,
    /// Where the snapshot's files are: the worktree, or a scratch checkout.
    pub dir: PathBuf,
    pub checkout: Option<Checkout>,
    pub settings: Settings,
    pub decisions: DecisionLog,
    /// How many events the ledger had, if it could say.
    pub event_count: Option<i64>,
    /// Sorted by path.
    pub contracts: Vec<TrackedContract>,
    pub broken: Vec<(RepoPath, Problem)>,
    /// Also those of contracts that are broken or were deleted.
    pub open_seals: BTreeMap<RepoPath, Seal>,
    pub options: LoadOptions,
    pub diffs: DiffCache,
    pub roles: Roles,
    pub old_selectors: OldSelectors,
    ignored: OnceLock<Result<Vec<RepoPath>>>,
}

pub type Announce<'a> = &'a (dyn Fn(Vec<String>) + Sync);

impl RepoState {
    pub fn take(project: &Project, options: LoadOptions) -> Result<Self> {
        Self::take_announcing(project, options, None)
    }

    /// In a large repository, `announce` gets the names of the first contracts before the rest is read.
    pub fn take_announcing(project: &Project, options: LoadOptions, announce: Option<Announce>) -> Result<Self> {
        if project.repo.revision.is_some() {
            return Self::of_revision(project, options);
        }
        let mut loader = ContractLoader::open(&project.repo.root, &options.spec_dirs)?;
        // Git compares the files with its index while the contracts are parsed.
        let read_ahead = || {
            let files = project.repo.many_tracked_files();
            announce.into_iter().for_each(|announce| announce(loader.first_names(&files)));
            loader.read_ahead(files);
        };
        let (snapshot, ()) = join(|| snapshot(project), read_ahead);
        Self::with(project, loader, snapshot?, None, options)
    }

    fn of_revision(project: &Project, options: LoadOptions) -> Result<Self> {
        let snapshot = project.repo.snapshot(&[])?;
        let tip = snapshot.tip().unwrap_or(&snapshot.tree).clone();
        let state = Self::of(project, snapshot, Some(project.repo.check_out(&tip)?), options)?;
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
    pub fn of_seals(project: &Project) -> Result<Self> {
        let taken_up = project.ledger.taken_up()?.into_iter().map(|taken| taken.contract);
        let hidden = taken_up.filter(|path| project.repo.root.join(path).exists()).collect();
        Self::with(
            project,
            ContractLoader::without_search(&project.repo.root),
            snapshot(project)?,
            None,
            LoadOptions { hidden, ..LoadOptions::default() },
        )
    }

    /// For one contract that the user named.
    pub fn around(project: &Project, path: &RepoPath, base: Option<String>) -> Result<Self> {
        Self::take(project, LoadOptions { named: vec![path.clone()], base, ..LoadOptions::default() })
    }

    /// Of `tree`, which is checked out aside if the disk holds something else.
    pub fn of_tree(project: &Project, tree: ObjectId, options: LoadOptions) -> Result<Self> {
        let on_disk = snapshot(project)?;
        if on_disk.tree == tree {
            return Self::of(project, on_disk, None, options);
        }
        let (checkout, files) = (project.repo.check_out(&tree)?, project.repo.files_in(&tree)?);
        lend_sealed_contracts(project, &on_disk, &checkout.dir)?;
        Self::of(project, Snapshot { tree, files, left_out: Vec::new(), ..on_disk }, Some(checkout), options)
    }

    pub fn of(project: &Project, snapshot: Snapshot, checkout: Option<Checkout>, options: LoadOptions) -> Result<Self> {
        let dir = checkout.as_ref().map_or(&project.repo.root, |checkout| &checkout.dir);
        Self::with(project, ContractLoader::open(dir, &options.spec_dirs)?, snapshot, checkout, options)
    }

    fn with(
        project: &Project,
        mut loader: ContractLoader,
        snapshot: Snapshot,
        checkout: Option<Checkout>,
        options: LoadOptions,
    ) -> Result<Self> {
        let event_count = project.ledger.event_count().ok();
        let (mut decisions, dir, repo) =
            (project.decisions_from(options.base.as_deref()), loader.dir.clone(), &project.repo);
        // No setting and no `.gitignore` hides a sealed contract.
        let sealed = decisions.ever_sealed().filter(|path| dir.join(path).exists());
        let (contracts, stamped) = join(
            || loader.take(&snapshot.files, sealed.chain(&options.named).chain(&options.hidden)),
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
                && let SealState::Stamped(stamp) =
                    stamps.seal_state(&decisions, tracked.path(), &tracked.contract.name)?
            {
                tracked.stamp = Some(stamp);
            }
        }
        drop(stamps);
        let (old_selectors, roles) = (reopen_amended(repo, &mut contracts)?, Roles::read(project, &options.named));
        let (repo, settings, (diffs, ignored)) = (repo.clone(), loader.settings, Default::default());
        let mut state = Self {
            repo,
            snapshot,
            dir,
            checkout,
            settings,
            decisions,
            event_count,
            contracts,
            broken,
            open_seals,
            options,
            diffs,
            roles,
            old_selectors,
            ignored,
        };
        state.reopen_rebound()?;
        state.carry_approvals()?;
        state.find_deleted_seals()?;
        Ok(state)
    }

    pub fn tree(&self) -> source::Tree<'_> {
        source::Tree { root: &self.dir, files: &self.snapshot.files }
    }

    /// The ignored files and folders, as they were when first asked for.
    pub fn ignored(&self) -> Result<Vec<RepoPath>> {
        self.ignored.get_or_init(|| self.repo.ignored()).clone()
    }

    pub fn subject(&self, contract: &RepoPath) -> Subject {
        Subject { worktree: self.repo.worktree.clone(), contract: contract.clone() }
    }

    pub fn version(&self, tracked: &TrackedContract) -> Version {
        Version { digest: tracked.digest.clone(), snapshot: self.snapshot.tree.clone() }
    }

    pub fn terms(&self, tracked: &TrackedContract) -> Terms {
        Terms { sources: tracked.contract.sources.clone(), runner_settings: self.settings.fingerprint() }
    }

    pub fn has_contract(&self, path: &RepoPath) -> bool {
        self.contracts.binary_search_by(|tracked| tracked.path().cmp(path)).is_ok()
    }

    pub fn tracked(&self, path: &RepoPath) -> Result<&TrackedContract> {
        if let Ok(index) = self.contracts.binary_search_by(|tracked| tracked.path().cmp(path)) {
            return Ok(&self.contracts[index]);
        }
        Err(match self.broken.iter().find(|(broken, _)| broken == path) {
            Some((_, problem)) => problem.clone().into(),
            None => Error::input(format!("there is no contract {path}")).hint("`specdeck status` lists them"),
        })
    }

    fn find_deleted_seals(&mut self) -> Result<()> {
        let mut deleted = Vec::new();
        for (path, seal) in
            self.open_seals.iter().filter(|(path, _)| !path.is_outside() && !self.dir.join(path).exists())
        {
            let base_diff = self.base_diff_from(Anchor::Sealed(seal.began_at.clone()))?;
            let places = self.snapshot.head.commit.iter().chain([&base_diff.base.tree]);
            if self.repo.files_at(&places.map(|at| (at, path)).collect::<Vec<_>>())?.iter().any(Option::is_some) {
                let cause = "this contract is sealed, and its file was deleted".into();
                let fix = format!("restore it, or have a person run `specdeck unseal {path}`");
                deleted.push((path.clone(), Problem { path: path.clone(), line: 1, text: String::new(), cause, fix }));
            }
        }
        self.broken.retain(|(path, _)| deleted.iter().all(|(gone, _)| gone != path));
        self.broken.extend(deleted);
        self.broken.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(())
    }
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
