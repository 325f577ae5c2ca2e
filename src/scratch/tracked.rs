//! The part of a scratch copy that comes from git: the tree, its submodules, and a `.git` of its own for each.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use super::plan::{CopyPlan, Entry, TrackedTree, is_manifest};
use crate::base::{Error, Result};
use crate::vcs::{Access, EntryKind, IndexEntry, ObjectId, Repo, TreeExport};

pub(super) fn add(plan: &mut CopyPlan, repo: &Repo, tree: &ObjectId) -> Result<()> {
    let dir = plan.layout.dir.clone();
    let export = add_tree(plan, repo, tree, &dir)?;
    plan.trees.push(TrackedTree { export, dir, submodule: None });
    Ok(())
}

fn add_tree(plan: &mut CopyPlan, repo: &Repo, tree: &ObjectId, dir: &Path) -> Result<TreeExport> {
    let export = repo.export(tree)?;
    // Attributes such as `eol` decide which bytes a blob is written as.
    let attributes = export.entries.iter().filter(|entry| entry.path.ends_with(".gitattributes"));
    let attributes = blake3::hash(attributes.map(|entry| entry.id.as_str()).collect::<String>().as_bytes()).to_hex();
    plan.add(dir, Entry::Folder);
    let is_file = |entry: &IndexEntry| matches!(entry.kind, EntryKind::File | EntryKind::Program);
    for IndexEntry { kind, id, path } in export.entries.iter().filter(|entry| is_file(entry)) {
        plan.add(
            &dir.join(path),
            Entry::Tracked { version: format!("{kind:?} {} {}", id.as_str(), &attributes[..16]) },
        );
    }
    let is_read = |entry: &&IndexEntry| entry.kind == EntryKind::Link || is_file(entry) && is_manifest(&entry.path);
    let to_read: Vec<_> = export.entries.iter().filter(is_read).collect();
    for (entry, content) in to_read.iter().zip(repo.contents(&to_read)?) {
        let at = dir.join(&entry.path);
        let original = plan.layout.original_of(&at);
        if entry.kind == EntryKind::Link {
            plan.add_link(&at, original.parent().unwrap_or(&original), OsString::from_vec(content).into());
        } else {
            plan.manifests.push((original, content));
        }
    }
    if repo.root.join(".git").exists() {
        plan.add(&dir.join(".git/refs"), Entry::Folder);
        for (name, bytes) in repo.git_folder_for(&export, dir != plan.layout.dir)? {
            plan.add(&dir.join(".git").join(name), Entry::text(bytes));
        }
    }
    for IndexEntry { id, path, .. } in export.entries.iter().filter(|entry| entry.kind == EntryKind::Submodule) {
        let (original, dir) = (repo.root.join(path), dir.join(path));
        plan.add(&dir, Entry::Folder);
        // One that the user has not checked out is an empty folder in the working copy too.
        if original.join(".git").exists() {
            let submodule = Repo::open(&original, Access::Look)?;
            if !submodule.has_commit(id)? {
                let cause = format!("the submodule {} lacks the commit {}", path.display(), id.short());
                return Err(Error::input(cause).hint("run `git fetch` in it"));
            }
            let export = add_tree(plan, &submodule, id, &dir)?;
            plan.trees.push(TrackedTree { export, dir, submodule: Some(submodule) });
        }
    }
    Ok(export)
}
