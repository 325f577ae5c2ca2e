//! Findings about ways past a check that leave the code as it is: suppressions, looser settings and rewritten snapshots.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{Case, file};
use crate::base::{RepoPath, Result, text};
use crate::ledger::{Finding, FindingKind};
use crate::review::state::RepoState;
use crate::review::state::change_set::ChangeSet;
use crate::source::linters::{self, LoosenedSettings, Suppression};
use crate::source::{self, FileVersions, snapshots};

/// `found` holds the findings about the bound tests.
pub(super) fn find(case: Case, set: &ChangeSet, found: &[Finding]) -> Result<Vec<Finding>> {
    let (sources, paths) = (case.changed_sources()?, set.paths.iter().collect::<HashSet<_>>());
    let mut by_mark = BTreeMap::<_, Vec<_>>::new();
    for suppression in sources.suppressions().iter().filter(|it| paths.contains(&it.at.path)) {
        by_mark.entry(&suppression.mark).or_default().push(suppression);
    }
    let mut all: Vec<_> = by_mark.into_iter().map(|(mark, alike)| silenced(mark, &alike)).collect();
    all.extend(loosened_linters(case.state, set)?);
    all.extend(rewritten_snapshots(case.state, set, found)?);
    Ok(all)
}

fn silenced(mark: &str, alike: &[&Suppression]) -> Finding {
    let mut places: Vec<_> = alike.iter().map(|it| &it.at).collect();
    places.dedup();
    let rules: BTreeSet<_> = alike.iter().map(|it| rule_of(it)).collect();
    let message = format!("a new `{mark}` switches off {} at {}", text::listed(rules), text::listed(&places));
    let details = alike.iter().filter(|_| places.len() > 1).map(|it| format!("{}: {}", it.at, rule_of(it))).collect();
    let exhibit = places.first().and_then(|at| file(&at.path));
    Finding { details, ..Finding::new(FindingKind::CheckSilenced, message, exhibit) }
}

fn rule_of(suppression: &Suppression) -> &str {
    if suppression.rule.is_empty() { "every rule" } else { &suppression.rule }
}

/// A file's content before and after, where it exists.
type Versions<'a> = (&'a RepoPath, [Option<Vec<u8>>; 2]);

fn versions<'a>(state: &RepoState, set: &'a ChangeSet, is_wanted: fn(&RepoPath) -> bool) -> Result<Vec<Versions<'a>>> {
    let paths: Vec<_> = set.paths.iter().filter(|path| is_wanted(path)).collect();
    let wanted: Vec<_> = paths.iter().flat_map(|path| [(&set.from, *path), (&set.to, *path)]).collect();
    let mut contents = state.repo.files_at(&wanted)?.into_iter();
    Ok(paths.into_iter().map(|path| (path, [contents.next().flatten(), contents.next().flatten()])).collect())
}

fn loosened_linters(state: &RepoState, set: &ChangeSet) -> Result<Vec<Finding>> {
    let mut files = Vec::new();
    for (path, contents) in versions(state, set, linters::is_settings_file)? {
        // Settings that went with their whole package have nothing left to check.
        let folder = path.parent().unwrap_or_default();
        if contents[1].is_none() && !state.snapshot.files.iter().any(|file| file.is_within(&folder)) {
            continue;
        }
        if let [Some(before), Some(after)] = contents.map(|content| source::text_of_file(&content.unwrap_or_default()))
        {
            files.push(FileVersions { path: path.clone(), before, after });
        }
    }
    let finding = |LoosenedSettings { path, tool, changes }| {
        let message = format!("{path} loosens the settings of {tool}: it {}", text::listed(&changes));
        Finding { details: changes, ..Finding::new(FindingKind::LinterLoosened, message, file(&path)) }
    };
    Ok(linters::loosened_settings(&files).into_iter().map(finding).collect())
}

/// One command rewrites them all, so they share a finding.
fn rewritten_snapshots(state: &RepoState, set: &ChangeSet, found: &[Finding]) -> Result<Option<Finding>> {
    let (mut details, mut paths) = (Vec::new(), Vec::new());
    let mut hasher = blake3::Hasher::new();
    for (path, contents) in versions(state, set, snapshots::is_snapshot_file)? {
        let [Some(before), Some(after)] = contents else { continue };
        let names = snapshots::rewritten(&before, &after);
        let is_told =
            found.iter().any(|finding| finding.kind == FindingKind::TestChanged && finding.exhibit == file(path));
        if names.is_empty() || is_told && names == [""] {
            continue;
        }
        let named = |name: &String| if name.is_empty() { path.to_string() } else { format!("\"{name}\" in {path}") };
        details.extend(names.iter().map(named));
        hasher.update(&after);
        paths.push(path);
    }
    let Some(first) = paths.first() else { return Ok(None) };
    let message = format!(
        "the change rewrites {}, so that the tests accept other output: {}",
        text::count(details.len(), "snapshot"),
        text::listed(&details)
    );
    let cause = hasher.finalize().to_hex().to_string();
    Ok(Some(Finding { details, cause, ..Finding::new(FindingKind::SnapshotChanged, message, file(first)) }))
}
