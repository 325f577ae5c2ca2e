//! What a project's `Cargo.toml` files say, read without starting cargo.

use crate::base::RepoPath;
use crate::source::Tree;

pub const MANIFEST: &str = "Cargo.toml";

fn read(tree: Tree, file: &RepoPath) -> Option<toml::Table> {
    tree.text(file)?.parse().ok()
}

pub fn package_name(tree: Tree, file: &RepoPath) -> Option<String> {
    Some(read(tree, file)?.get("package")?.get("name")?.as_str()?.to_owned())
}

/// Whether a workspace above builds the crate in that folder.
pub fn is_member(tree: Tree, dir: &RepoPath) -> bool {
    let mut folders = dir.ancestors();
    let found = folders.find_map(|root| Some((read(tree, &root.join(MANIFEST))?.remove("workspace")?, root)));
    found.is_some_and(|(workspace, root)| {
        let paths = |key| workspace.get(key).and_then(toml::Value::as_array).into_iter().flatten();
        let lists = |key| paths(key).filter_map(toml::Value::as_str).any(|path| dir.is_within(&root.join(path)));
        root != *dir && (!lists("exclude") || lists("members"))
    })
}
