//! Gives a new worktree the packages that are installed in the working copy, without a network and without running any of them.

use std::fs;
use std::path::Path;

use super::borrowed::{NOT_BUILT, is_node_cache};
use super::layout::Layout;
use super::plan::CopyPlan;
use super::{python, update};
use crate::base::secrets::is_secret_file;
use crate::base::{Context, Result};
use crate::vcs::Repo;

/// They are copies, so that an install in the worktree leaves the working copy alone. Secret files stay behind.
pub fn lend_dependencies(repo: &Repo, worktree: &Path) -> Result<()> {
    for path in repo.ignored()? {
        let (original, at) = (repo.root.join(&path), worktree.join(&path));
        let what = format!("copy {path} to the worktree");
        if at.symlink_metadata().is_ok() || !at.parent().is_some_and(Path::is_dir) || is_secret_file(&path) {
            continue;
        }
        let is_needed = path.file_name() == "node_modules" || NOT_BUILT.is_match(path.file_name());
        if python::is_environment(&original) {
            python::python_stand_in(&original, worktree, &at)?;
        } else if is_needed && original.is_dir() {
            let mut plan = CopyPlan::new(Layout::new(&repo.root, at.clone()));
            plan.add_copy(&original, &at, &is_node_cache)?;
            update::apply(&plan, &at, None)?;
        } else {
            if is_needed && original.is_file() {
                fs::copy(&original, &at).cannot(&what)?;
            }
            continue;
        }
        update::forget(&at)?;
        // The rule that ignores the original may be uncommitted, or lie inside it.
        if !at.join(".gitignore").exists() {
            fs::write(at.join(".gitignore"), "*\n").cannot(&what)?;
        }
    }
    Ok(())
}
