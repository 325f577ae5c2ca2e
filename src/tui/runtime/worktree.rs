//! Caches what the cockpit has read of one worktree.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::{RepoPath, Result};
use crate::ledger::RunId;
use crate::ledger::live_folder;
use crate::review::agents::presets;
use crate::review::inbox::{self, OpenChange};
use crate::review::queries::standing;
use crate::review::run::{challenges, run_logs};
use crate::review::state::load;
use crate::review::state::{LoadOptions, Project, RepoState};
use crate::review::team::sync;
use crate::settings;
use crate::start::plans;
use crate::tui::contract_index::ContractIndex;
use crate::tui::message::Overview;
use crate::vcs::{self, Access};

/// How much may have changed. `Files` includes `Ledger`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Changed {
    Ledger,
    Files,
}

/// What to watch in a worktree, in addition to the files that are not ignored.
pub struct WatchList {
    /// The folders of git, jj, the ledger and run logs. Some may not exist yet.
    pub metadata: Vec<PathBuf>,
    /// The tracked files, the contracts and the settings. They count even if they are ignored.
    pub files: Vec<RepoPath>,
    /// Where sandboxed agents leave their records. They may be in other worktrees, and may not exist yet.
    pub outboxes: Vec<PathBuf>,
}

pub struct WorktreeCache {
    pub project: Project,
    state: Option<Result<RepoState>>,
    /// The roots of the other worktrees. Only the worktree in which the cockpit was opened follows their outboxes.
    other_roots: Option<Vec<PathBuf>>,
    /// The open changes, with the ledger's newest run when they were found. A run may have seen an edit in another worktree.
    changes: Option<(Option<RunId>, Vec<OpenChange>)>,
}

impl WorktreeCache {
    pub fn new(project: Project) -> Self {
        Self { project, state: None, other_roots: Some(Vec::new()), changes: None }
    }

    pub fn open(folder: &Path, revision: Option<&str>) -> Result<Self> {
        Ok(Self { other_roots: None, ..Self::new(Project::open_at(folder, Access::Look, revision)?) })
    }

    /// Forgets what may be out of date.
    pub fn invalidate(&mut self, changed: Changed) {
        let listed = match (&mut self.other_roots, changed) {
            (Some(roots), Changed::Files) => self.project.repo.other_worktrees().map(|now| *roots = now),
            _ => Ok(()),
        };
        let reopened = self.project.reopen_with_outboxes(self.other_roots.as_deref().unwrap_or_default());
        self.project.tolerate(listed);
        let knows_all_decisions = |state: &RepoState| self.project.ledger.event_count().ok() == state.event_count;
        // Looking at a revision takes a scratch copy, and no edit of a file changes it.
        let repo = &self.project.repo;
        let has_not_moved = |state: &RepoState| {
            let is_tip = |revision: &String| repo.resolve(revision).ok().as_ref() == state.snapshot.tip();
            self.other_roots.is_none() && repo.revision.as_ref().is_some_and(is_tip)
        };
        let state = self.state.as_ref().and_then(|state| state.as_ref().ok());
        let is_current =
            state.is_some_and(|it| knows_all_decisions(it) && (changed == Changed::Ledger || has_not_moved(it)));
        self.changes.take_if(|_| !is_current);
        match reopened {
            Err(error) => self.state = Some(Err(error)),
            Ok(()) if is_current => {}
            Ok(()) => self.state = self.project.repo.trim_temp_objects().err().map(Err),
        }
    }

    pub fn state(&mut self) -> Result<(&Project, &RepoState)> {
        let state = self.state.get_or_insert_with(|| {
            let state = load::current(&self.project, LoadOptions::default())?;
            let imported = run_logs::import(&mut self.project, &state);
            self.project.tolerate(imported);
            Ok(state)
        });
        Ok((&self.project, state.as_ref().map_err(Clone::clone)?))
    }

    pub fn overview(&mut self) -> Result<Overview> {
        let newest = self.project.ledger.recent(1).ok().and_then(|runs| Some(runs.first()?.id));
        let known = self.changes.take().filter(|(then, _)| *then == newest).map(|(_, changes)| changes);
        let (project, state) = self.state()?;
        let scan = || inbox::scan(project, state).inspect_err(|error| project.warn(error)).unwrap_or_default();
        let changes = known.unwrap_or_else(scan);
        let (rows, base_diff) = (standing::rows(&project.ledger, state), state.base_diff(None));
        let listed = inbox::rows::listed(&project.ledger, state, &changes).inspect_err(|error| project.warn(error));
        let rows = inbox::rows::merged(rows, listed.unwrap_or_default());
        let contracts = state.contracts.iter().map(|tracked| (tracked.path().clone(), tracked.contract.clone()));
        let index = ContractIndex { contracts: contracts.collect(), files: state.snapshot.files.clone() };
        let overview = Overview {
            root: project.repo.root.clone(),
            vcs: project.repo.vcs,
            base: base_diff.map_or_else(
                |error| {
                    project.warn(&error);
                    "unknown".into()
                },
                |diff| diff.base.to_string(),
            ),
            snapshot: state.snapshot.tree.clone(),
            revision: project.repo.revision.clone(),
            unshared: sync::unshared(project).inspect_err(|error| project.warn(error)).unwrap_or(0),
            may_fetch: changes.iter().any(|change| change.summary.revision.is_some())
                && project.repo.remote_names().is_ok_and(|names| !names.is_empty()),
            has_models: challenges::models(state).is_ok(),
            has_agent: presets::is_any_at_hand(),
            rows,
            plans: plans::rows(state).inspect_err(|error| project.warn(error)).unwrap_or_default(),
            index: Arc::new(index),
            warnings: project.warnings(),
        };
        self.changes = Some((newest, changes));
        Ok(overview)
    }

    pub fn watch_list(&self) -> WatchList {
        let repo = &self.project.repo;
        let state = self.state.as_ref().and_then(|state| state.as_ref().ok());
        let mut metadata = vec![live_folder(&repo.state_dir), repo.state_dir.clone()];
        // The parent shows when the ledger's folder is created.
        metadata.extend(repo.state_dir.parent().filter(|parent| *parent != repo.root).map(Path::to_owned));
        metadata.extend(repo.metadata_folders());
        let mut files = vec![settings::FILE.into()];
        if let Some(state) = state {
            metadata.extend(run_logs::folders(state));
            let sources = state.contracts.iter().flat_map(|tracked| &tracked.contract.sources);
            let contracts = sources.map(|source| &source.path).chain(state.broken.iter().map(|(path, _)| path));
            files.extend(state.snapshot.files.iter().chain(contracts).cloned());
        }
        let roots = self.other_roots.iter().flatten().chain([&repo.root]);
        WatchList { metadata, files, outboxes: roots.map(|root| vcs::outbox_dir(root)).collect() }
    }
}
