//! What a scratch copy takes from the working copy because no tree holds it: installed packages and local settings.
//!
//! Every other ignored file may have been built from the working copy's code, so it stays behind.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::layout::folded;
use super::plan::{CopyPlan, Entry};
use super::python;
use crate::base::Result;
use crate::base::secrets::is_secret_file;
use crate::base::text::regex;
use crate::vcs::Repo;

/// The names of ignored files and folders that are not built from the project's code.
pub(super) static NOT_BUILT: LazyLock<Regex> = LazyLock::new(|| {
    let settings = r"\.env(\..*)?|.*\.env|\.npmrc|\.python-version|\.cargo|local_settings\.py|go\.work(\.sum)?";
    let lock_files = r"(Cargo|uv|poetry|yarn)\.lock|package-lock\.json|pnpm-lock\.yaml";
    let installed = r"vendor|\.yarn|\.pnp\..*|_version\.py";
    regex(&format!("^({settings}|{lock_files}|{installed})$"))
});
/// Tools keep what they built from the project's code in these folders of `node_modules`.
const NODE_CACHES: [&str; 5] = [".cache", ".tmp", ".vite", ".vite-temp", ".vitest"];
/// Tools look for these in the folders above a project too.
const INHERITED: [&str; 5] =
    ["node_modules", ".cargo/config.toml", ".cargo/config", "rust-toolchain.toml", "rust-toolchain"];

pub(super) fn is_node_cache(path: &Path) -> bool {
    NODE_CACHES.iter().any(|name| path.ends_with(name))
        && path.parent().is_some_and(|dir| dir.ends_with("node_modules"))
}

pub(super) fn add(plan: &mut CopyPlan, repo: &Repo, included: &[PathBuf]) -> Result<()> {
    let (root, dir) = (plan.layout.root.clone(), plan.layout.dir.clone());
    let folders = plan.entries.keys().filter(|path| path.starts_with(&dir) && plan.is_folder(path));
    let mut folders: Vec<_> = folders.map(|folder| plan.layout.original_of(folder)).collect();
    folders.sort();
    let ignored: Vec<_> = repo.ignored()?.iter().map(|path| root.join(path)).collect();
    let named = |name: &'static str| folders.iter().map(move |folder| folder.join(name));
    for environment in named(".venv").chain(named("venv")).chain(ignored.iter().cloned()) {
        let at = plan.layout.mirrored(&environment);
        if python::is_environment(&environment) && !plan.entries.contains_key(&at) {
            python::add(plan, &environment, &at)?;
        }
    }
    let is_not_built =
        |path: &PathBuf| path.file_name().is_some_and(|name| NOT_BUILT.is_match(&name.to_string_lossy()));
    // The folders above the copy itself are searched anyway, and so is cargo's home.
    let above = root.ancestors().skip(1).filter(|folder| !dir.starts_with(folder));
    let inherited = above.flat_map(|folder| INHERITED.map(|name| folder.join(name)));
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let inherited = inherited.filter(|path| path.parent() != cargo_home.as_deref());
    let secrets = repo.untracked_secrets().into_iter().map(|path| root.join(path));
    let settings = ignored.into_iter().filter(is_not_built).chain(secrets);
    for original in named("node_modules").chain(settings).chain(inherited) {
        let at = plan.layout.mirrored(&original);
        if original.exists() && !plan.entries.contains_key(&at) {
            plan.add_copy(&original, &at, &is_node_cache)?;
        }
    }
    for original in included.iter().map(|path| folded(&root.join(path))) {
        plan.add_copy(&original, &plan.layout.mirrored(&original), &|path| path == root || dir.starts_with(path))?;
    }
    Ok(())
}

/// Installed packages keep theirs, which are published, and may be certificates that they need.
pub(super) fn withhold_secrets(plan: &mut CopyPlan) {
    let is_installed = |path: &Path| path.iter().any(|part| part == "node_modules" || part == "site-packages");
    plan.entries.retain(|path, entry| match entry {
        Entry::Copy { from, .. } => is_installed(path) || !is_secret_file(path) && !is_secret_file(from),
        _ => true,
    });
}
