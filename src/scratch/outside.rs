//! What a scratch copy needs from outside the repository: path dependencies, and the targets of links.
//!
//! Both are copied, since a link to the original would let a build or a test write to it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ignore::WalkBuilder;
use regex::Regex;

use super::borrowed::is_node_cache;
use super::layout::folded;
use super::plan::{CopyPlan, Entry, PendingLink};
use super::python;
use crate::base::Result;
use crate::base::text::regex;

/// A path that starts with `..`, up to its first wildcard.
static UPWARD_PATH: LazyLock<Regex> =
    LazyLock::new(|| regex(r#""(\.\.(?:/[^"*\n]*)?)["*]|[\s'=:](\.\.(?:/[^\s"'*,;)]*)?)"#));
/// Programs and devices of the system work only where they are.
const SYSTEM: [&str; 11] =
    ["/bin", "/dev", "/etc", "/lib", "/lib64", "/nix", "/opt/homebrew", "/proc", "/sbin", "/sys", "/usr"];
/// Anything larger is left out, unless `scratch_include` names it.
const MOST_BYTES: u64 = 1 << 30;
const MOST_FILES: usize = 200_000;

/// What is copied may have manifests and links of its own, so this goes on until none is left.
pub(super) fn add(plan: &mut CopyPlan) -> Result<()> {
    loop {
        if let Some((manifest, text)) = plan.manifests.pop() {
            add_dependencies(plan, &manifest, &String::from_utf8_lossy(&text))?;
        } else if let Some(link) = plan.links.pop() {
            redirect(plan, link)?;
        } else {
            return Ok(());
        }
    }
}

fn add_dependencies(plan: &mut CopyPlan, manifest: &Path, text: &str) -> Result<()> {
    let levels = if manifest.ends_with(".cargo/config.toml") { 2 } else { 1 };
    let (Some(folder), Some(name)) = (manifest.ancestors().nth(levels), manifest.file_name()) else { return Ok(()) };
    for written in UPWARD_PATH.captures_iter(text).filter_map(|found| found.get(1).or(found.get(2))) {
        let (dependency, root) = (folded(&folder.join(written.as_str())), &plan.layout.root);
        let is_needed = if root.starts_with(&dependency) {
            dependency != *root && dependency.join(name).is_file()
        } else {
            !dependency.starts_with(root) && dependency.exists()
        };
        if is_needed {
            // A crate may inherit its version and dependencies from a workspace above it.
            let mut around = dependency.ancestors().take_while(|folder| !root.starts_with(folder));
            let workspace = around.find(|folder| is_cargo_workspace(folder)).filter(|_| name == "Cargo.toml");
            add_project(plan, workspace.unwrap_or(&dependency))?;
        }
    }
    Ok(())
}

fn is_cargo_workspace(folder: &Path) -> bool {
    let manifest = fs::read_to_string(folder.join("Cargo.toml")).ok().and_then(|text| text.parse::<toml::Table>().ok());
    manifest.is_some_and(|manifest| manifest.contains_key("workspace"))
}

/// Copies a file or folder to its mirrored place, without history, cargo's builds and virtual environments.
fn add_project(plan: &mut CopyPlan, original: &Path) -> Result<()> {
    let at = plan.layout.mirrored(original);
    if plan.layout.copied.iter().any(|(_, copy)| at.starts_with(copy)) {
        return Ok(());
    }
    let mut elsewhere: Vec<_> = plan.layout.checkouts().cloned().collect();
    elsewhere.push(plan.layout.top.clone());
    let is_left_out = move |path: &Path| {
        [".git", ".jj"].iter().any(|name| path.ends_with(name))
            || elsewhere.iter().any(|folder| folder == path)
            || is_node_cache(path)
            || path.join("CACHEDIR.TAG").exists()
            || python::is_environment(path)
    };
    if is_too_large(original, is_left_out.clone()) { Ok(()) } else { plan.add_copy(original, &at, &is_left_out) }
}

pub(super) fn is_too_large(path: &Path, is_left_out: impl Fn(&Path) -> bool + Send + Sync + 'static) -> bool {
    let walk = WalkBuilder::new(path).standard_filters(false).filter_entry(move |it| !is_left_out(it.path())).build();
    let mut bytes = 0;
    // A file that cannot be read is reported when it is copied.
    walk.flatten().enumerate().any(|(count, entry)| {
        bytes += entry.metadata().map_or(0, |file| file.len());
        bytes > MOST_BYTES || count > MOST_FILES
    })
}

/// Has a link lead to the copy of its target. A workspace's link to its own package thus leads to the tree's code.
fn redirect(plan: &mut CopyPlan, PendingLink { at, from, target }: PendingLink) -> Result<()> {
    let mut original = folded(&from.join(&target));
    if plan.layout.counterpart(&original).is_none() {
        if SYSTEM.iter().any(|folder| original.starts_with(folder)) {
            plan.entries.insert(at, Entry::Link(original));
            return Ok(());
        }
        original = original.canonicalize().unwrap_or(original);
    }
    let is_copied = plan.layout.copied.iter().any(|(folder, _)| original.starts_with(folder));
    // An installed package needs those that lie beside it.
    let modules = original.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
    if let Some(modules) = modules.filter(|modules| !is_copied && !modules.starts_with(&plan.layout.root)) {
        plan.add_copy(modules, &plan.layout.mirrored(modules), &is_node_cache)?;
    } else if plan.layout.counterpart(&original).is_none() && !plan.layout.root.starts_with(&original) {
        add_project(plan, &original)?;
    }
    let copy: PathBuf = plan.layout.counterpart(&original).unwrap_or_else(|| plan.layout.mirrored(&original));
    if at.parent().is_none_or(|folder| folded(&folder.join(&target)) != copy) {
        plan.entries.insert(at, Entry::Link(copy));
    }
    Ok(())
}
