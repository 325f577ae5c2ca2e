//! All contracts against one change set, for a commit hook or CI.

use std::collections::{BTreeMap, HashSet};

use super::{Purpose, RunRequest};
use crate::base::{Error, RepoPath, Result, text};
use crate::contract::{self, Contract, Disk, Level, Problem};
use crate::ledger::{Base, Role, Run};
use crate::review::findings;
use crate::review::run;
use crate::review::state::base_diff::Anchor;
use crate::review::state::change_set::ChangeSet;
use crate::review::state::in_play::InPlay;
use crate::review::state::terms::FilesAt;
use crate::review::state::{ChangeSetScope, LoadOptions, Project, RepoState, Roles, change_set, load, take_up};
use crate::rules::answers::{self, AnswerFacts, PathAnswer};
use crate::rules::guard::{self, GuardFacts};
use crate::rules::roles::InPlayReason;
use crate::rules::{Selection, TrackedContract, dependencies};
use crate::vcs::Vcs;
use crate::verdict::{Check, Layer};

pub struct GuardReport {
    pub scope: ChangeSetScope,
    pub base: Base,
    /// Every changed path, with who answers for it.
    pub paths: BTreeMap<RepoPath, PathAnswer>,
    pub in_play: InPlay,
    /// The change is nothing but contracts, so only lint and the seals were checked.
    pub is_draft: bool,
    /// It judges a commit on the way to an approval, and not a finished branch.
    pub is_commit: bool,
    pub runs: Vec<Run>,
    /// The required checks and the suite, where no contract in play carries them.
    pub unclaimed: Vec<Check>,
    pub broken: Vec<(RepoPath, Problem)>,
    pub warnings: Vec<String>,
}

impl GuardReport {
    pub fn passed(&self) -> bool {
        guard::passes(&GuardFacts {
            has_broken_contract: !self.broken.is_empty(),
            answers: &self.paths.values().collect::<Vec<_>>(),
            runs: &self.runs,
            unclaimed: &self.unclaimed,
            is_commit: self.is_commit,
        })
    }

    pub fn holds(&self, run: &Run) -> bool {
        guard::holds(run, self.is_commit)
    }

    /// The changed paths that nobody answers for, each with the reason.
    pub fn unpermitted(&self) -> impl Iterator<Item = (&RepoPath, &str)> {
        self.paths.iter().filter_map(|(path, answer)| match answer {
            PathAnswer::Nobody(why) => Some((path, why.as_str())),
            _ => None,
        })
    }
}

/// With no `scope`, what is staged is judged while something is, and else the working copy. The contracts that `options`
/// name answer for the change. If it names none, the rules say which do.
pub fn guard(
    project: &Project,
    options: LoadOptions,
    scope: Option<ChangeSetScope>,
    request: RunRequest,
) -> Result<GuardReport> {
    let repo = &project.repo;
    let scope = match scope {
        Some(scope) => scope,
        None if repo.vcs == Vcs::Git && options.base.is_none() && repo.has_staged_changes()? => ChangeSetScope::Staged,
        None => ChangeSetScope::WorkingCopy,
    };
    let take = |options| match scope {
        ChangeSetScope::Staged if repo.root.join(".git").exists() => {
            load::of_tree(project, repo.staged_tree()?, options)
        }
        _ => load::current(project, options),
    };
    let state = with_hidden_contracts(take(options)?, &scope, take)?;
    judge(project, &state, scope, request)
}

pub fn judge(
    project: &Project,
    state: &RepoState,
    scope: ChangeSetScope,
    mut request: RunRequest,
) -> Result<GuardReport> {
    let (repo, told) = (&project.repo, &state.options.named);
    let (changed, set) = (change_set::all_changed(state, None, &scope)?, change_set::of(state, None, &scope)?);
    let is_draft = told.is_empty() && !changed.is_empty() && changed.iter().all(|path| state.is_contract(path));
    let mut roles = Roles { state, in_play: InPlay::new() };
    for path in told {
        roles.in_play.insert(state.tracked(path)?.path().clone(), InPlayReason::Told);
    }
    if told.is_empty() && !is_draft {
        let found = Roles::find(state)?;
        if changed.is_empty() || concerns_those_in_play(&found, &set)? {
            roles = found;
        }
    }

    request.purpose = Purpose::Guard;
    request.scope = scope.clone();
    if is_draft {
        request.layers.retain(|layer| *layer == Layer::Lint);
    }
    let dirs = &state.options.spec_dirs;
    let is_chosen =
        |path: &RepoPath| dirs.is_empty() || told.contains(path) || dirs.iter().any(|dir| path.is_within(dir));
    let chosen = state.contracts.iter().filter(|tracked| is_chosen(tracked.path()));
    let chosen: Vec<_> = chosen.map(|tracked| (tracked, Selection::WithAll)).collect();
    let mut warnings = warnings(&roles, &set.paths)?;
    if chosen.is_empty() && state.broken.is_empty() {
        // No run would say that a sealed contract may have been deleted.
        state.decisions.check_readable()?;
        warnings.push("no contract was found; a folder that git ignores is read only if --spec-dir names it".into());
    }
    let runs = run::execute_as(project, &roles, &chosen, &request)?;
    let is_commit = scope == ChangeSetScope::Staged || repo.is_committing();
    let paths = answers(&roles, changed, &set, &runs, is_commit)?;
    let unchecked =
        paths.values().filter_map(|answer| if let PathAnswer::Unchecked(why) = answer { Some(why) } else { None });
    let unchecked: Vec<_> = unchecked.collect();
    warnings.extend(unchecked.first().map(|why| {
        format!("unchecked: nothing answers for the {}, because {why}", text::count(unchecked.len(), "changed file"))
    }));
    // The other worktrees cannot see this one's files, so they learn it from the ledger.
    for (path, _) in roles.in_play.iter().filter(|(_, reason)| **reason == InPlayReason::AddsTest) {
        take_up(project, state, state.tracked(path)?)?;
    }
    let is_claimed = is_draft || runs.iter().any(|run| run.head.facts.role == Role::InPlay);
    Ok(GuardReport {
        base: state.base_diff(None)?.base.clone(),
        unclaimed: if is_claimed { Vec::new() } else { run::check_unclaimed_change(project, &roles, &runs, &request)? },
        broken: state.broken.iter().filter(|(path, _)| is_chosen(path)).cloned().collect(),
        scope,
        paths,
        in_play: roles.in_play,
        is_draft,
        is_commit,
        runs,
        warnings,
    })
}

/// `take` looks again, with other options.
pub fn with_hidden_contracts(
    state: RepoState,
    scope: &ChangeSetScope,
    take: impl FnOnce(LoadOptions) -> Result<RepoState>,
) -> Result<RepoState> {
    let mut options = state.options.clone();
    let head = &state.snapshot.head;
    if *scope == ChangeSetScope::WorkingCopy && head.is_detached && head.trunk.is_none() && options.base.is_none() {
        return Err(Error::input("HEAD is detached and there is no trunk, so it is unknown where the work began")
            .hint("pass --base REV, or fetch the main branch"));
    }
    // A change cannot hide contracts by narrowing `spec_dirs`.
    let dirs_at_base = state.settings_at_base(Anchor::Unsealed)?.spec_dirs;
    if !options.spec_dirs.is_empty() || dirs_at_base == state.settings.spec_dirs {
        return Ok(state);
    }
    let load = |path: &RepoPath| contract::load(path, &Disk(&state.dir)).map(drop).map_err(drop);
    let found = contract::discover(&state.dir, &state.snapshot.files, &dirs_at_base, load);
    options.hidden = found.into_iter().map(|(path, _)| path).collect();
    drop(state);
    take(options)
}

/// Chores, drafts and stamped work need no contract, unless one in play has a say in them.
fn concerns_those_in_play(Roles { state, in_play }: &Roles, set: &ChangeSet) -> Result<bool> {
    if !state.work_among(&set.paths)?.is_empty() {
        return Ok(true);
    }
    for (path, reason) in in_play {
        let contract = &state.tracked(path)?.contract;
        if set.paths.iter().any(|path| guard::concerns(contract, *reason, path, state.is_contract(path))) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_ancestor(contract: &Contract) -> bool {
    matches!(contract.level, Level::Org | Level::Project)
}

fn ancestors(state: &RepoState) -> Vec<&TrackedContract> {
    state.contracts.iter().filter(|tracked| is_ancestor(&tracked.contract)).collect()
}

fn warnings(roles: &Roles, paths: &[RepoPath]) -> Result<Vec<String>> {
    let state = roles.state;
    let (in_play, base_diff) = (roles.tasks(Role::InPlay)?, state.base_diff(None)?);
    let removed = findings::removed_contracts(&state.repo, &base_diff)?;
    let mut warnings: Vec<_> = removed.into_iter().map(|finding| finding.message).collect();
    // With no contract in play, such a path is refused.
    for ancestor in ancestors(state).into_iter().filter(|_| !in_play.is_empty()) {
        let is_forbidden = |contract: &Contract, path| contract.path_rules().forbidding(path).is_some();
        let unjudged = paths.iter().filter(|path| {
            is_forbidden(&ancestor.contract, path) && !in_play.iter().any(|task| is_forbidden(&task.contract, path))
        });
        let unjudged = text::listed(unjudged);
        if !unjudged.is_empty() {
            warnings.push(format!(
                "unchecked: {} forbids {unjudged}, and no contract in play inherits it",
                ancestor.path()
            ));
        }
    }
    for (path, old) in state.old_selectors.iter().filter(|(path, _)| base_diff.change(path).is_some()) {
        let old = text::listed(old.iter().map(|selector| &selector.filter));
        warnings.push(format!(
            "{path} is finished, and binds another test in place of {old}; check that it was only renamed"
        ));
    }
    Ok(warnings)
}

/// The paths that the local trunk had changed when a person sealed the contracts in play, and that are still as then.
fn on_trunk_before_seals(state: &RepoState, in_play: &[&TrackedContract]) -> Result<HashSet<RepoPath>> {
    let (whole, mut earlier) = (state.base_diff(None)?, HashSet::new());
    if in_play.is_empty() || in_play.iter().any(|tracked| tracked.seal.is_none()) {
        return Ok(earlier);
    }
    earlier.extend(whole.changes.iter().map(|change| change.path.clone()));
    for tracked in in_play {
        let own = state.base_diff(Some(tracked))?;
        let Some(base) = own.base.commit.as_ref().filter(|_| own.base.tree != whole.base.tree) else {
            return Ok(HashSet::new());
        };
        if state.repo.local_trunk()?.map(|trunk| state.repo.is_ancestor(base, &trunk)).transpose()? != Some(true) {
            return Ok(HashSet::new());
        }
        earlier.retain(|path| own.change(path).is_none());
    }
    Ok(earlier)
}

/// `set` is what is left of `changed` without the work of others.
fn answers(
    roles: &Roles,
    changed: Vec<RepoPath>,
    set: &ChangeSet,
    runs: &[Run],
    is_commit: bool,
) -> Result<BTreeMap<RepoPath, PathAnswer>> {
    let state = roles.state;
    let exemptions = state.exemptions()?;
    let in_play = roles.in_play.keys().map(|path| state.tracked(path)).collect::<Result<Vec<_>>>()?;
    let mut waiting = Vec::new();
    if in_play.is_empty() {
        let adds_dependency = dependencies::may_add_any(&set.added_dependencies(&state.repo)?);
        for tracked in roles.tasks(Role::Waiting)? {
            let run = runs.iter().find(|run| run.head.subject.contract == *tracked.path());
            waiting.push((
                tracked,
                guard::fault_of_waiting(&tracked.contract, run, &set.paths, adds_dependency, is_commit),
            ));
        }
    }
    // A change cannot lift a ban for itself.
    let edited = changed.iter().filter(|path| state.is_contract(path));
    let at_base: Vec<_> =
        edited.filter_map(|path| contract::load(path, &FilesAt(&state.repo, &set.from)).ok()).collect();
    let now = ancestors(state).into_iter().map(|tracked| &*tracked.contract);
    let ancestors: Vec<_> = now.chain(at_base.iter().filter(|contract| is_ancestor(contract))).collect();
    let facts = AnswerFacts {
        in_play: &in_play,
        waiting: &waiting,
        ancestors: &ancestors,
        grants: state.grants()?,
        uncontracted: exemptions.uncontracted,
    };
    let left = set.paths.iter().collect::<HashSet<_>>();
    let mut others = change_set::accounted_for(state, None, [&set.from, &set.to], &changed)?;
    let on_trunk = if is_commit { HashSet::new() } else { on_trunk_before_seals(state, &in_play)? };
    let answer = |path: RepoPath| {
        let answer = match others.remove(&path).filter(|_| !left.contains(&path)) {
            Some(answer) => answer,
            None if on_trunk.contains(&path) => PathAnswer::Trunk,
            None if state.is_contract(&path) => PathAnswer::Contract,
            None => answers::answer(&path, exemptions.is_chore(&path), &facts),
        };
        (path, answer)
    };
    Ok(changed.into_iter().map(answer).collect())
}
