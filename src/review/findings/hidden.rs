//! Finds code that the tests may use and the snapshot lacks, because a rule that base does not have ignores it.

use std::path::Path;
use std::time::{Duration, SystemTime};

use super::Case;
use crate::base::{RepoPath, Result, text};
use crate::gates::runner_files;
use crate::ledger::{Finding, FindingKind};
use crate::review::state::RepoState;
use crate::review::state::base_diff::BaseDiff;
use crate::source;
use crate::vcs::{ObjectId, RUN_LOG_FOLDER};

/// What tools make. Folders whose names start with a dot count as such too, but for the two below.
const MADE_BY_TOOLS: [&str; 10] =
    ["target", "node_modules", "__pycache__", "dist", "build", "out", "coverage", "htmlcov", "venv", "vendor"];
const SEARCHED_DOT_FOLDERS: [&str; 2] = [".cargo", RUN_LOG_FOLDER];
const MARKS_OF_TOOLS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", ".git"];
/// For each ignored folder.
const MOST_ENTRIES: usize = 500;

pub(super) fn find(Case { state, tracked, shared, .. }: Case) -> Result<Option<Finding>> {
    let base_diff = state.base_diff(Some(tracked))?;
    let Some(base) = base_diff.base.commit.as_ref().filter(|_| state.checkout.is_none()) else { return Ok(None) };
    let matters = |path: &&RepoPath| {
        source::is_source_file(path)
            || runner_files::may_change_how_tests_run(path)
            || tracked.contract.path_rules().forbidding(path).is_some()
    };
    let files: Vec<_> =
        shared.ignored_files.get((), || ignored_files(state))?.iter().filter(matters).cloned().collect();
    if files.is_empty() {
        return Ok(None);
    }
    let found =
        shared.hidden_files.get((base.clone(), files.clone()), || newly_hidden(state, &base_diff, base, files))?;
    Ok((*found).clone())
}

fn ignored_files(state: &RepoState) -> Result<Vec<RepoPath>> {
    let places = state.ignored()?.into_iter().chain([RUN_LOG_FOLDER.into()]);
    let mut files: Vec<_> = places.flat_map(|place| files_under(&state.repo.root, &place)).collect();
    files.retain(|path| state.snapshot.files.binary_search(path).is_err());
    files.sort();
    files.dedup();
    Ok(files)
}

fn newly_hidden(
    state: &RepoState,
    base_diff: &BaseDiff,
    base: &ObjectId,
    mut files: Vec<RepoPath>,
) -> Result<Option<Finding>> {
    let repo = &state.repo;
    let began = SystemTime::UNIX_EPOCH + Duration::from_secs(repo.committed_at(base)?);
    files.retain(|path| repo.root.join(path).metadata().and_then(|file| file.modified()).is_ok_and(|at| at >= began));
    let rules = repo.ignoring_rules(&files)?;
    let mut details = Vec::new();
    for (path, rule) in files.iter().zip(rules) {
        let is_known = match &rule {
            // The user's own file, for all repositories.
            Some(rule) if rule.file.is_outside() && !rule.file.as_str().ends_with("info/exclude") => true,
            Some(rule) if base_diff.change(&rule.file).is_none() => {
                state.snapshot.files.binary_search(&rule.file).is_ok()
            }
            Some(rule) => {
                repo.text_at(base, &rule.file)?.is_some_and(|old| old.lines().any(|line| line == rule.pattern))
            }
            None => false,
        };
        if !is_known {
            details.push(path.to_string());
        }
    }
    let message = format!(
        "the tests can use these files, but a rule that base lacks keeps them out of the snapshot: {}",
        text::listed(&details)
    );
    Ok((!details.is_empty()).then(|| Finding { details, ..Finding::new(FindingKind::FileHidden, message, None) }))
}

fn files_under(root: &Path, place: &RepoPath) -> Vec<RepoPath> {
    let is_made =
        |name: &str| MADE_BY_TOOLS.contains(&name) || name.starts_with('.') && !SEARCHED_DOT_FOLDERS.contains(&name);
    let is_searched = move |folder: &Path| {
        !is_made(&folder.file_name().unwrap_or_default().to_string_lossy())
            && !MARKS_OF_TOOLS.iter().any(|mark| folder.join(mark).exists())
    };
    let top = root.join(place);
    if !top.ancestors().take_while(|path| *path != root).filter(|path| path.is_dir()).all(is_searched) {
        return Vec::new();
    }
    let mut walk = ignore::WalkBuilder::new(top);
    walk.standard_filters(false).filter_entry(move |entry| !entry.path().is_dir() || is_searched(entry.path()));
    let files = walk.build().take(MOST_ENTRIES).flatten().filter(|entry| entry.path().is_file());
    files.map(|entry| RepoPath::relative(root, entry.path())).collect()
}
