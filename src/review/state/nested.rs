//! Finds the forbidden paths that lie in another repository inside this one, where git lists only the folder.

use std::path::Path;

use super::RepoState;
use crate::base::{RepoPath, Result};
use crate::rules::TrackedContract;
use crate::vcs::ChangeKind;

/// For each folder. One is enough to fail.
const MOST_NAMED: usize = 20;

/// What `tracked` or, with `None`, any contract forbids beneath the `changed` paths. `folder/*` stands for all in a folder.
pub fn forbidden_paths(
    state: &RepoState,
    tracked: Option<&TrackedContract>,
    changed: &[RepoPath],
) -> Result<Vec<RepoPath>> {
    let contracts = tracked.map_or(&state.contracts[..], std::slice::from_ref);
    let is_forbidden =
        |path: &RepoPath| contracts.iter().any(|tracked| tracked.contract.path_rules().forbidding(path).is_some());
    let (base_diff, mut found) = (state.base_diff(tracked)?, Vec::new());
    for folder in changed {
        let submodule = base_diff.change(folder).filter(|change| change.kind == ChangeKind::Submodule);
        let left_out = state.snapshot.left_out.iter().find(|left| left.path == *folder);
        if submodule.is_none() && (left_out.is_none() || !state.dir.join(folder).is_dir()) {
            continue;
        }
        // Most files of a submodule that base has are unchanged, so only a rule for all of it applies.
        let is_new = submodule.is_some_and(|change| change.before.is_none())
            || left_out.is_some_and(|left| left.is_repository());
        let mut paths = Vec::new();
        if is_new {
            paths.extend(files_in(&state.dir, folder).filter(is_forbidden).take(MOST_NAMED));
        }
        if paths.is_empty() && !is_forbidden(folder) && is_forbidden(&folder.join("*")) {
            paths.push(folder.join("*"));
        }
        found.extend(paths);
    }
    Ok(found)
}

/// The worktrees that were put in a forbidden folder. Agents' programs keep theirs in one such as `.claude/worktrees`.
pub fn forbidden_worktrees(state: &RepoState, tracked: Option<&TrackedContract>) -> Vec<RepoPath> {
    let contracts = tracked.map_or(&state.contracts[..], std::slice::from_ref);
    let mut found = Vec::new();
    for folder in &state.snapshot.worktrees {
        let is_usual = folder.as_str().split('/').any(|name| name.ends_with("worktrees"));
        let all = folder.join("*");
        if !is_usual && contracts.iter().any(|tracked| tracked.contract.path_rules().forbidding(&all).is_some()) {
            found.push(all);
        }
    }
    found
}

fn files_in<'a>(root: &'a Path, folder: &RepoPath) -> impl Iterator<Item = RepoPath> + use<'a> {
    let mut walk = ignore::WalkBuilder::new(root.join(folder));
    walk.standard_filters(false).git_ignore(true).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| entry.file_name() != ".git");
    let files = walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files.map(move |entry| RepoPath::relative(root, entry.path()))
}
