//! A finished contract is open again once its text changes, unless a selector only follows a test that was renamed.

use std::collections::BTreeMap;

use super::RepoState;
use super::repo_state::{OldSelectors, StateCache};
use crate::base::{RepoPath, Result, text};
use crate::contract::{self, Contract, Selector, SourceFile};
use crate::rules::{TrackedContract, boundaries};
use crate::runners::{PackageScope, Query, TestSourceIndex};
use crate::vcs::Repo;

pub fn reopen_amended(repo: &Repo, contracts: &mut [TrackedContract]) -> Result<OldSelectors> {
    let wanted: Vec<_> =
        contracts.iter().filter_map(|tracked| Some((&tracked.stamp.as_ref()?.tree, tracked.path()))).collect();
    let (as_stamped, mut old_selectors) = (repo.files_at(&wanted)?, OldSelectors::new());
    for (tracked, then) in contracts.iter_mut().filter(|tracked| tracked.stamp.is_some()).zip(as_stamped) {
        let then = then.map(|bytes| text::normalised(&String::from_utf8_lossy(&bytes)));
        if then.as_ref() == tracked.contract.sources.first().map(|own| &own.text) {
            continue;
        }
        match then.and_then(|then| replaced_selectors(&tracked.contract, then)) {
            Some(replaced) => {
                old_selectors.insert(tracked.path().clone(), replaced);
            }
            None => tracked.stamp = None,
        }
    }
    Ok(old_selectors)
}

/// The selectors of the earlier text that others have replaced. It is `None` if anything else has changed.
fn replaced_selectors(now: &Contract, earlier_text: String) -> Option<Vec<Selector>> {
    let (own, ancestors) = now.sources.split_first()?;
    let mut lines: Vec<_> = earlier_text.lines().map(String::from).collect();
    let earlier = [&[SourceFile { path: own.path.clone(), text: earlier_text }], ancestors].concat();
    let (earlier, mut replaced) = (contract::restore(&earlier).ok()?, Vec::new());
    for (old, new) in earlier.scenarios().iter().zip(now.scenarios()) {
        for (was, is) in old.selectors.iter().zip(&new.selectors).filter(|(was, is)| was.filter != is.filter) {
            let pairs = lines.iter_mut().zip(own.text.lines()).take(old.end_line).skip(old.line);
            for (line, _) in pairs.filter(|(line, wanted)| line.as_str() != *wanted) {
                *line = line.replacen(&was.filter, &is.filter, 1);
            }
            replaced.push(was.clone());
        }
    }
    lines.iter().eq(own.text.lines()).then_some(replaced)
}

/// The finished contracts whose selectors this very change replaces.
fn with_new_selectors(state: &RepoState) -> Result<Vec<(&TrackedContract, &[Selector])>> {
    let mut found = Vec::new();
    for (path, old) in &state.old_selectors {
        if state.base_diff(None)?.change(path).is_some() {
            found.push((state.tracked(path)?, old.as_slice()));
        }
    }
    Ok(found)
}

/// A selector that turns away from a test which is still there follows no rename.
pub fn reopen_rebound(state: &mut RepoState) -> Result<()> {
    let mut rebound = Vec::new();
    for (tracked, old) in with_new_selectors(state)? {
        let index = TestSourceIndex::new(state.tree(), old);
        let is_there = |selector| index.named_by(&Query::new(selector, PackageScope::All)).next().is_some();
        if old.iter().any(is_there) {
            rebound.push(tracked.path().clone());
        }
    }
    for tracked in state.contracts.iter_mut().filter(|tracked| rebound.contains(tracked.path())) {
        tracked.stamp = None;
        state.old_selectors.remove(tracked.path());
        state.cache = StateCache::default();
    }
    Ok(())
}

/// The changed paths that the renaming of tests accounts for, each with the finished contract that binds them. These
/// are its own file, and the files that it permits and that have the old name at base or have the new test.
pub fn renames_of_tests(state: &RepoState) -> Result<BTreeMap<RepoPath, RepoPath>> {
    let mut found = BTreeMap::new();
    for (tracked, old) in with_new_selectors(state)? {
        let base_diff = state.base_diff(None)?;
        let mut paths = vec![tracked.path()];
        paths.extend(base_diff.added_tests_of(&state.repo, tracked)?.into_iter().map(|test| &test.source.at.path));
        let permitted = base_diff.changes.iter().filter(|change| boundaries::permits(&tracked.contract, &change.path));
        let wanted: Vec<_> = permitted.map(|change| (&base_diff.base.tree, &change.path)).collect();
        let new = || tracked.contract.scenarios().iter().flat_map(|scenario| &scenario.selectors);
        for ((_, path), before) in wanted.iter().zip(state.repo.files_at(&wanted)?) {
            let before = String::from_utf8_lossy(before.as_deref().unwrap_or_default());
            let is_named = |selector: &Selector| path.as_str().contains(&selector.filter);
            let had_it =
                |selector: &Selector| selector.filter.rsplit("::").next().is_some_and(|name| before.contains(name));
            if old.iter().chain(new()).any(is_named) || old.iter().any(had_it) {
                paths.push(*path);
            }
        }
        paths.retain(|path| boundaries::permits(&tracked.contract, path));
        found.extend(paths.into_iter().map(|path| (path.clone(), tracked.path().clone())));
    }
    Ok(found)
}
