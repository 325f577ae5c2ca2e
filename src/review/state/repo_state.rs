//! One look at a repository: its snapshot, and every contract with its seal and its stamp.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::base_diff::{Anchor, BaseDiff, find_base};
use super::memo::Memo;
use crate::base::{Error, RepoPath, Result};
use crate::contract::{self, Problem, Selector};
use crate::ledger::{Event, EventId};
use crate::ledger::{Subject, TakenUp, Terms, Version};
use crate::rules::is_stand_in;
use crate::rules::policy::{self, Policy};
use crate::rules::roles::{self, Exemptions};
use crate::rules::waivers::{self, Grant};
use crate::rules::{DecisionLog, Seal, TrackedContract};
use crate::scratch::Checkout;
use crate::settings::Settings;
use crate::source;
use crate::vcs::trailers::Stamp;
use crate::vcs::{ChangeKind, ObjectId, Renames, Repo, Snapshot, Vcs};
use std::collections::BTreeSet;

#[derive(Debug, Clone, Default)]
pub struct LoadOptions {
    /// The contracts that the command is about. They are loaded even if a search would not find them.
    pub named: Vec<RepoPath>,
    /// More contracts that a search would not find.
    pub hidden: Vec<RepoPath>,
    /// In place of the `spec_dirs` setting.
    pub spec_dirs: Vec<RepoPath>,
    pub base: Option<String>,
    /// The change is judged as it would land, and not as work in this clone.
    pub is_landing: bool,
}

/// What people have decided about parts of the change.
#[derive(Debug, Default)]
pub struct DecidedParts {
    /// The paths that the ledger has as approved without a contract.
    pub approved_paths: BTreeSet<RepoPath>,
    /// Those, and the ones of which only a stamp says so.
    pub stamped_paths: BTreeSet<RepoPath>,
    /// What the stamps of those parts say, or would say.
    pub stamps: Vec<Stamp>,
    /// The stand-in under which the whole change was last decided on.
    pub stand_in: Option<RepoPath>,
    pub sent_back: Vec<HeldSendBack>,
}

/// Code that was sent back, and has been neither edited nor approved since.
#[derive(Debug, Clone)]
pub struct HeldSendBack {
    pub event: Event,
    /// The addresses of those who cannot lift it, unless they sent it back themselves.
    pub authors: Vec<String>,
    /// Other work lies on top of it.
    pub is_beneath: bool,
    /// Those that its authors gave.
    pub void_approvals: Vec<EventId>,
}

/// It keeps its meaning for as long as it lives. To see a later edit or decision, [`super::load`] another.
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
    /// The contracts that the ledger has as taken up, in any worktree.
    pub taken_up: Vec<TakenUp>,
    pub old_selectors: OldSelectors,
    /// The tasks that were finished, and whose change has been undone.
    pub reverted: Vec<RepoPath>,
    pub parts: DecidedParts,
    /// For a change that no contract answers for.
    pub stand_in: TrackedContract,
    pub(super) cache: StateCache,
}

/// For each finished contract whose selectors have changed, those that it had at its stamp and has no more.
pub type OldSelectors = BTreeMap<RepoPath, Vec<Selector>>;

/// Answers that follow from the other fields of a [`RepoState`]. Each is worked out when it is first asked for.
#[derive(Debug, Default)]
pub(super) struct StateCache {
    base_diffs: Memo<Anchor, BaseDiff>,
    paths_between: Memo<[ObjectId; 2], HashSet<RepoPath>>,
    staged_tree: OnceLock<Result<ObjectId>>,
    grants: OnceLock<Result<Vec<Grant>>>,
    exemptions: OnceLock<Result<Exemptions>>,
    ignored: OnceLock<Result<Vec<RepoPath>>>,
}

impl RepoState {
    pub fn tree(&self) -> source::Tree<'_> {
        source::Tree { root: &self.dir, files: &self.snapshot.files }
    }

    /// The ignored files and folders, as they were when first asked for.
    pub fn ignored(&self) -> Result<Vec<RepoPath>> {
        self.cache.ignored.get_or_init(|| self.repo.ignored()).clone()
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
        if is_stand_in(path) {
            return Ok(&self.stand_in);
        }
        if let Ok(index) = self.contracts.binary_search_by(|tracked| tracked.path().cmp(path)) {
            return Ok(&self.contracts[index]);
        }
        Err(match self.broken.iter().find(|(broken, _)| broken == path) {
            Some((_, problem)) => problem.clone().into(),
            None => Error::input(format!("there is no contract {path}")).hint("`specdeck status` lists them"),
        })
    }

    /// `None` stands for any contract that is not sealed.
    pub fn base_diff(&self, tracked: Option<&TrackedContract>) -> Result<Arc<BaseDiff>> {
        self.base_diff_from(Anchor::of(tracked))
    }

    pub fn base_diff_from(&self, anchor: Anchor) -> Result<Arc<BaseDiff>> {
        self.cache.base_diffs.get(anchor.clone(), || {
            let base = find_base(&self.repo, &self.snapshot.head, self.options.base.as_deref(), &anchor)?;
            BaseDiff::read(&self.repo, &self.snapshot, &self.contracts, base)
        })
    }

    /// The paths that differ between two trees.
    pub fn paths_between(&self, from: &ObjectId, to: &ObjectId) -> Result<Arc<HashSet<RepoPath>>> {
        self.cache.paths_between.get([from.clone(), to.clone()], || {
            Ok(self.repo.changes(from, to, Renames::AsBothPaths)?.into_iter().map(|change| change.path).collect())
        })
    }

    pub fn sorted_paths_between(&self, from: &ObjectId, to: &ObjectId) -> Result<Vec<RepoPath>> {
        let mut paths: Vec<_> = self.paths_between(from, to)?.iter().cloned().collect();
        paths.sort();
        Ok(paths)
    }

    pub fn staged_tree(&self) -> Result<ObjectId> {
        self.cache.staged_tree.get_or_init(|| self.repo.staged_tree()).clone()
    }

    pub fn settings_at_base(&self, anchor: Anchor) -> Result<Settings> {
        Ok(self.base_diff_from(anchor)?.settings.as_ref().unwrap_or(&self.settings).clone())
    }

    /// The required checks and the suite mode for a contract or, with `None`, for the change as a whole.
    pub fn policy(&self, tracked: Option<&TrackedContract>) -> Result<Policy> {
        let base_diff = self.base_diff(tracked)?;
        let Some(at_base) = &base_diff.settings else {
            return Ok(policy::policy(&self.settings, &self.settings, true));
        };
        let is_accepted = self.accepts_settings(tracked)?;
        let now = policy::in_force(&self.settings, at_base, self.repo.revision.is_some(), is_accepted);
        Ok(policy::policy(&now, at_base, is_accepted))
    }

    /// The settings by which the code of these contracts is run.
    pub fn settings_in_force<'a>(&self, contracts: impl IntoIterator<Item = &'a TrackedContract>) -> Result<Settings> {
        let is_revision = self.repo.revision.is_some();
        let mut is_accepted = is_revision && self.accepts_settings(None)?;
        for tracked in contracts.into_iter().filter(|_| is_revision) {
            is_accepted |= self.accepts_settings(Some(tracked))?;
        }
        // A seal may name a base within the change, so this is always the fork from trunk.
        let at_base =
            if self.repo.vcs == Vcs::None { Settings::default() } else { self.settings_at_base(Anchor::Unsealed)? };
        Ok(policy::in_force(&self.settings, &at_base, is_revision, is_accepted))
    }

    /// Whether a person has accepted what the change does to the settings.
    fn accepts_settings(&self, tracked: Option<&TrackedContract>) -> Result<bool> {
        let base_diff = self.base_diff(tracked)?;
        let Some(at_base) = &base_diff.settings else { return Ok(false) };
        let stamped = base_diff.stamped_contracts.iter().map(|&position| &self.contracts[position]);
        let mut deciding = tracked.into_iter().chain(stamped);
        Ok(deciding.any(|other| policy::accepts_settings(other, at_base, base_diff.holds_stamp_of(other))))
    }

    /// The waivers of all contracts. A hit or a test is the same failure whichever contract's run finds it.
    pub fn grants(&self) -> Result<&[Grant]> {
        let of_all = || {
            let of_parts = self.parts.stamps.iter().map(|stamp| Ok(waivers::listed_in(stamp)));
            let each =
                self.contracts.iter().chain([&self.stand_in]).map(|tracked| self.grants_of(tracked)).chain(of_parts);
            Ok(each.collect::<Result<Vec<_>>>()?.concat())
        };
        self.cache.grants.get_or_init(of_all).as_deref().map_err(Clone::clone)
    }

    fn grants_of(&self, tracked: &TrackedContract) -> Result<Vec<Grant>> {
        let recorded = waivers::recorded(&self.decisions, tracked, &self.repo.worktree);
        let stamped = tracked.credible_stamp().map(waivers::stamped).unwrap_or_default();
        if stamped.is_empty() {
            return Ok(recorded);
        }
        let base_diff = self.base_diff(Some(tracked))?;
        if base_diff.holds_stamp_of(tracked) {
            return Ok([recorded, stamped].concat());
        }
        // Base holds the stamp, so its waivers are about old work, and excuse nothing that this change does.
        let changed = base_diff.changes.iter().map(|change| change.path.clone()).collect();
        Ok(recorded.into_iter().chain(stamped.into_iter().map(|grant| grant.only_outside(&changed))).collect())
    }

    /// What the change does to the contract's file.
    pub(super) fn file_change(&self, tracked: &TrackedContract) -> Result<Option<ChangeKind>> {
        Ok(self.base_diff(None)?.change(tracked.path()).map(|change| change.kind.clone()))
    }

    pub fn is_finished(&self, tracked: &TrackedContract) -> Result<bool> {
        // A stamp decides it without a look at the change.
        Ok(tracked.stamp.is_some() || roles::is_finished(tracked, self.file_change(tracked)?.as_ref()))
    }

    pub fn exemptions(&self) -> Result<&Exemptions> {
        let read = || Ok(Exemptions::new(&self.settings, &self.settings_at_base(Anchor::Unsealed)?));
        self.cache.exemptions.get_or_init(read).as_ref().map_err(Clone::clone)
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
