//! Findings about changed files: runner settings, new dependencies, and files that keep needing fixes.

use std::collections::HashSet;

use super::file;
use crate::base::{RepoPath, Result, text};
use crate::gates::runner_files;
use crate::ledger::{Finding, FindingKind};
use crate::review::state::RepoState;
use crate::review::state::change_set::ChangeSet;
use crate::vcs::{ObjectId, Repo};

const FIX_WINDOW_DAYS: u32 = 28;

pub(super) fn find(state: &RepoState, set: &ChangeSet) -> Result<Vec<Finding>> {
    let mut found = Vec::new();
    let scripts = state.settings.runner_scripts();
    for path in set.paths.iter().filter(|path| scripts.contains(path) || runner_files::may_change_how_tests_run(path)) {
        let (before, after) = set.texts(&state.repo, path)?;
        if scripts.contains(path) || runner_files::changes_how_tests_run(path, &before, &after) {
            found.push(Finding::new(
                FindingKind::RunnerChanged,
                format!("{path} changes how tests are built or run"),
                file(path),
            ));
        }
    }
    for (path, added) in set.added_dependencies(&state.repo)? {
        if let Some(names) = added.ok().filter(|names| !names.is_empty()) {
            found.push(Finding::new(
                FindingKind::DependencyAdded,
                format!("{path} adds {}", text::listed(names)),
                file(path),
            ));
        }
    }
    if let Some(tip) = state.snapshot.head.commit.as_ref().filter(|_| !set.paths.is_empty()) {
        found.extend(recurring_fixes(&state.repo, tip, &set.paths)?);
    }
    Ok(found)
}

fn is_fix(subject: &str) -> bool {
    let mut words = subject.split(|character: char| !character.is_ascii_alphanumeric()).map(str::to_ascii_lowercase);
    subject.contains("修复") || words.any(|word| ["fix", "fixes", "fixed", "bugfix", "hotfix"].contains(&word.as_str()))
}

fn recurring_fixes(repo: &Repo, tip: &ObjectId, changed: &[RepoPath]) -> Result<Vec<Finding>> {
    let changed: HashSet<_> = changed.iter().collect();
    let mut fixes = std::collections::BTreeMap::<RepoPath, Vec<String>>::new();
    for (subject, paths) in repo.recent_commits(tip, FIX_WINDOW_DAYS, &["fix", "修复"])? {
        for path in paths.into_iter().filter(|path| is_fix(&subject) && changed.contains(path)) {
            fixes.entry(path).or_default().push(subject.clone());
        }
    }
    let recurring = fixes.into_iter().filter(|(path, commits)| commits.len() >= 2 && path.extension() != "lock");
    let describe = |(path, details): (RepoPath, Vec<String>)| {
        let message =
            format!("{path} had {} fixes in {FIX_WINDOW_DAYS} days: {}", details.len(), text::listed(&details));
        Finding { details, ..Finding::new(FindingKind::RecurringFix, message, file(&path)) }
    };
    Ok(recurring.map(describe).collect())
}
