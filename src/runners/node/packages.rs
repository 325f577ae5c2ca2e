//! Has a workspace's own packages resolve to the tested tree, and checks where Node loaded them from.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::builds::{self, is_imported};
use crate::base::RepoPath;
use crate::runners::origins::{self, OriginCheck};
use crate::runners::{RunnerRequest, ToolError};

const SCRIPT: (&str, &str) = ("origins.cjs", include_str!("plugin/origins.cjs"));
const MODULES: &str = "node_modules";

pub struct Packages<'a> {
    request: &'a RunnerRequest<'a>,
    /// `None` if no other version of the project's code is within reach.
    check: Option<OriginCheck>,
    /// Folders outside the tree that a package's name leads to, each with that package's folder in the tree.
    elsewhere: BTreeMap<PathBuf, RepoPath>,
}

impl<'a> Packages<'a> {
    pub fn new(request: &'a RunnerRequest<'a>) -> Result<Self, ToolError> {
        let root = request.env.tree.root.canonicalize()?;
        let own = request.all_runners.packages().into_iter().filter(|it| it.manifest.file_name() == "package.json");
        let own: BTreeMap<_, _> = own.map(|it| (it.name, it.manifest.parent().unwrap_or_default())).collect();
        let folders = own.values().chain([&request.runner.dir]).map(|dir| root.join(dir));
        let folders: BTreeSet<_> =
            folders.flat_map(|dir| dir.ancestors().map(Path::to_owned).collect::<Vec<_>>()).collect();
        let mut elsewhere = BTreeMap::new();
        for (name, path) in folders.iter().flat_map(|folder| installed_in(&folder.join(MODULES))) {
            let Some((dir, real)) = own.get(&name).and_then(|dir| Some((dir, path.canonicalize().ok()?))) else {
                continue;
            };
            let is_copy = real.iter().any(|part| part == MODULES);
            let is_in_tree = real.strip_prefix(&root).is_ok_and(|rest| own.values().any(|dir| dir.as_ref() == rest));
            // A tool may depend on the published version of the very package that it tests.
            if is_in_tree || is_copy && !is_imported(request, &name, dir) {
                continue;
            }
            if !is_copy {
                link_for_dependents(request, &root, &own, &name).map_err(|error| {
                    ToolError::new(format!("cannot link {name} in node_modules: {error}; install the packages here"))
                })?;
            }
            elsewhere.extend([(path, dir.clone()), (real, dir.clone())]);
        }
        if !request.is_for_a_mutant() {
            builds::bring_up_to_date(request, &own)?;
        }
        // jest reads every file beneath its root, and so those of a worktree that lies there.
        let others = origins::other_checkouts(request.env).into_iter().filter(|other| !other.starts_with(&root));
        let suspects: Vec<_> = others.chain(elsewhere.keys().cloned()).collect();
        let check = (!suspects.is_empty()).then(|| OriginCheck::new(request.env, &suspects, &[SCRIPT])).transpose()?;
        Ok(Self { request, check, elsewhere })
    }

    /// The value of `NODE_OPTIONS` that brings the check into the tool and each process that it starts.
    pub fn node_options(&self, own: Option<OsString>) -> Option<OsString> {
        let script = self.check.as_ref()?.folder().join(SCRIPT.0);
        let mut options = OsString::from(format!("--require={} ", serde_json::json!(script.to_string_lossy())));
        options.push(own.unwrap_or_default());
        Some(options)
    }

    /// Fails if a file of the project came from elsewhere and may differ from the tree's.
    pub fn check_origins(&self) -> Result<(), ToolError> {
        let Some(check) = &self.check else { return Ok(()) };
        let mut foreign = check.foreign_files()?;
        for (folder, dir) in &self.elsewhere {
            if foreign.iter().any(|file| file.starts_with(folder)) {
                let same = self.files_if_identical(folder, dir);
                foreign.retain(|file| !same.contains(file));
            }
        }
        origins::refuse_any(self.request.env, &foreign, "install it again, or depend on it as a workspace package")
    }

    /// The files of a package outside the tree, if all of the tree's version is there byte for byte.
    fn files_if_identical(&self, folder: &Path, dir: &RepoPath) -> BTreeSet<PathBuf> {
        let tree = self.request.env.tree;
        let same = |file: &RepoPath| {
            let other = folder.join(file.as_ref().strip_prefix(dir).ok()?);
            (fs::read(&other).ok()? == fs::read(tree.root.join(file)).ok()?).then_some(other)
        };
        tree.files.iter().filter(|file| file.is_within(dir)).map(same).collect::<Option<_>>().unwrap_or_default()
    }
}

/// The name and path of each package in a `node_modules` folder.
fn installed_in(modules: &Path) -> Vec<(String, PathBuf)> {
    let entries = |folder: &Path| {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
    };
    let with_scoped = entries(modules).flat_map(|(name, path)| {
        if name.starts_with('@') {
            entries(&path).map(|(inner, path)| (format!("{name}/{inner}"), path)).collect()
        } else {
            vec![(name, path)]
        }
    });
    with_scoped.collect()
}

/// Adds the link that an install in this worktree would make, wherever Node would find another checkout's package.
fn link_for_dependents(
    request: &RunnerRequest,
    root: &Path,
    own: &BTreeMap<String, RepoPath>,
    name: &str,
) -> io::Result<()> {
    let (top, package, quoted) = (RepoPath::default(), &own[name], format!("\"{name}\""));
    let names_it =
        |dir: &RepoPath| request.env.tree.text(&dir.join("package.json")).is_some_and(|it| it.contains(&quoted));
    for dir in [&top].into_iter().chain(own.values().filter(|dir| *dir != package && names_it(dir))) {
        let (modules, inner) = (root.join(dir).join(MODULES), dir.join(MODULES).join(name));
        let found = root.join(dir).ancestors().find_map(|dir| dir.join(MODULES).join(name).canonicalize().ok());
        // Through a link, the write would land in the other checkout.
        let is_free = root.join(&inner).ancestors().take_while(|path| *path != root).all(|path| !path.is_symlink());
        if found.is_some_and(|found| found != root.join(package)) && is_free && !root.join(&inner).exists() {
            if !modules.exists() {
                fs::create_dir_all(&modules)?;
                fs::write(modules.join(".gitignore"), "*\n")?;
            }
            fs::create_dir_all(root.join(inner.parent().unwrap_or_default()))?;
            let up = "../".repeat(inner.as_ref().components().count() - 1);
            match symlink(Path::new(&up).join(package), root.join(inner)) {
                // Another run was quicker.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                linked => linked?,
            }
        }
    }
    Ok(())
}
