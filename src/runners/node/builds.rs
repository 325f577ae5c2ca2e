//! Builds the workspace's packages that tests import through ignored output, such as `dist/`, if that may be out of date.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;

use serde_json::Value;

use super::manifest;
use crate::base::RepoPath;
use crate::base::process::{self, Job};
use crate::runners::{RunnerRequest, ToolError, is_written_for, origins, printed};
use crate::source::{is_test_file, may_hold_tests};

struct Package<'a> {
    dir: &'a RepoPath,
    manifest: Value,
}

struct Builder<'a> {
    request: &'a RunnerRequest<'a>,
    packages: BTreeMap<&'a str, Package<'a>>,
    /// For each package that was looked at, whether it or something that it depends on was built.
    seen: BTreeMap<&'a str, bool>,
    built_in: BTreeSet<RepoPath>,
}

/// `own` gives each package's folder by its name.
pub fn bring_up_to_date(request: &RunnerRequest, own: &BTreeMap<String, RepoPath>) -> Result<(), ToolError> {
    let package = |dir| Package { dir, manifest: manifest_in(request, dir) };
    let packages = own.iter().map(|(name, dir)| (name.as_str(), package(dir))).collect();
    let mut builder = Builder { request, packages, seen: BTreeMap::new(), built_in: BTreeSet::new() };
    // The runner of one member needs only that, and what it depends on.
    let member = own
        .iter()
        .find(|(_, dir)| **dir == request.runner.dir && own.values().all(|it| it == *dir || !it.is_within(dir)));
    member
        .map_or(own.keys().collect(), |(name, _)| vec![name])
        .into_iter()
        .try_for_each(|name| builder.visit(name).map(drop))
}

fn manifest_in(request: &RunnerRequest, dir: &RepoPath) -> Value {
    manifest::read(request.env.tree, &dir.join("package.json")).unwrap_or_default()
}

impl<'a> Builder<'a> {
    /// A package is built after those that it depends on, and again if one of them was, since it may bundle them.
    fn visit(&mut self, name: &str) -> Result<bool, ToolError> {
        let Some((&name, package)) = self.packages.get_key_value(name) else { return Ok(false) };
        if let Some(was_built) = self.seen.get(name) {
            return Ok(*was_built);
        }
        let tables =
            ["dependencies", "devDependencies", "peerDependencies"].map(|key| package.manifest[key].as_object());
        let needed: Vec<_> = tables.into_iter().flatten().flat_map(|table| table.keys().cloned()).collect();
        let (dir, outputs) = (package.dir, outputs(self.request, package));
        let mut was_built = false;
        self.seen.insert(name, was_built);
        for other in needed {
            was_built |= self.visit(&other)?;
        }
        if !outputs.is_empty() && (was_built || self.is_stale(dir, &outputs)) && self.is_used(name, dir, &outputs) {
            self.build(name, dir)?;
            was_built = true;
        }
        self.seen.insert(name, was_built);
        Ok(was_built)
    }

    /// A folder's time shows that a file in it was deleted.
    fn is_stale(&self, dir: &RepoPath, outputs: &[RepoPath]) -> bool {
        let tree = self.request.env.tree;
        let changed_at = |path: &RepoPath| tree.root.join(path).metadata().ok().map(|it| (it.ctime(), it.ctime_nsec()));
        let built_at = outputs.iter().map(changed_at).min().flatten();
        let is_inner = |file: &RepoPath| {
            self.packages
                .values()
                .any(|other| other.dir != dir && other.dir.is_within(dir) && file.is_within(other.dir))
        };
        let sources = tree.files.iter().filter(|file| file.is_within(dir) && !is_test_file(file) && !is_inner(file));
        let mut paths = sources.flat_map(|file| [Some(file.clone()), file.parent().filter(|it| it != dir)]).flatten();
        paths.any(|path| changed_at(&path) > built_at)
    }

    fn is_used(&self, name: &str, dir: &RepoPath, outputs: &[RepoPath]) -> bool {
        let tree = self.request.env.tree;
        let folders = outputs.iter().filter_map(|file| file.as_ref().strip_prefix(dir).ok()?.iter().next()?.to_str());
        let paths: BTreeSet<_> = folders.map(|folder| format!("./{folder}")).collect();
        let tests = tree.files.iter().filter(|file| file.is_within(dir) && is_test_file(file) && may_hold_tests(file));
        let is_own = *dir == self.request.runner.dir;
        let names_itself = || {
            tests
                .clone()
                .filter_map(|file| tree.text(file))
                .any(|text| ["\"", "'"].iter().any(|quote| text.contains(&format!("{quote}{name}"))))
        };
        is_imported(self.request, name, dir) && (!is_own || names_itself())
            || tests.filter_map(|file| tree.text(file)).any(|text| paths.iter().any(|path| text.contains(path)))
    }

    /// A package without a `build` script is built by that of a folder above it.
    fn build(&mut self, name: &str, dir: &RepoPath) -> Result<(), ToolError> {
        let request = self.request;
        let mut folders = dir.ancestors();
        let Some(dir) = folders.find(|dir| manifest_in(request, dir)["scripts"]["build"].is_string()) else {
            return Err(ToolError::new(format!(
                "the tests would get an old build of {name}, and its package.json has no `build` script; add one, or build it yourself"
            )));
        };
        if !self.built_in.insert(dir.clone()) {
            return Ok(());
        }
        request.announce(&format!("building {name}"));
        let (mut command, folder) = (process::command("npm"), request.env.tree.root.join(&dir));
        request.enter_dir(command.args(["run", "build"]));
        command.env("PWD", &folder).current_dir(folder);
        let done = request.start(Job { limit: Some(request.suite_timeout()), ..Job::new(command) }, &mut ())?;
        if done.succeeded() {
            return Ok(());
        }
        Err(ToolError::quoting(
            &format!("the `build` script of {name} failed, and the tests import its output"),
            &printed(&done),
        ))
    }
}

/// Whether a test, or code outside the package in `dir`, names that package in a string.
pub fn is_imported(request: &RunnerRequest, name: &str, dir: &RepoPath) -> bool {
    let tree = request.env.tree;
    let pattern = format!(r#"\b(?:from|import|require\w*)\s*\(?\s*["']{}["'/]"#, regex::escape(name));
    let scripts = tree.files.iter().filter(|file| is_written_for(request.runner.kind, file));
    let mut texts =
        scripts.filter(|file| is_test_file(file) || !file.is_within(dir)).filter_map(|file| tree.text(file));
    regex::Regex::new(&pattern).map_or(true, |pattern| texts.any(|text| pattern.is_match(&text)))
}

/// The entry points that are in no snapshot. If no checkout has one, the project's tests do without a build, unless
/// the workspace's `test` script starts with one.
fn outputs(request: &RunnerRequest, package: &Package) -> Vec<RepoPath> {
    let (tree, mut entries) = (request.env.tree, Vec::new());
    for key in ["main", "module", "exports", "bin"] {
        add_strings(&package.manifest[key], &mut entries);
    }
    let path = |entry: &str| RepoPath::relative(tree.root, &package.dir.as_ref().join(entry));
    let mut paths: Vec<_> = entries.into_iter().flat_map(|entry| [path(entry), path(&format!("{entry}.js"))]).collect();
    paths.retain(|path| tree.files.binary_search(path).is_err());
    if !paths.is_empty() {
        let others = origins::other_checkouts(request.env);
        let is_built_here = paths.iter().any(|path| tree.root.join(path).is_file());
        let roots = if is_built_here { vec![tree.root.to_owned()] } else { others };
        let exists = |path: &RepoPath| roots.iter().any(|root| root.join(path).is_file());
        let builds_first =
            |dir: RepoPath| manifest::test_steps(tree, &dir.join("package.json")).iter().any(manifest::is_build);
        let mut above = package.dir.ancestors().skip(1);
        if paths.iter().any(exists) || !above.any(builds_first) {
            paths.retain(exists);
        }
    }
    paths
}

fn add_strings<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => {
            for item in items {
                add_strings(item, found);
            }
        }
        Value::Object(table) => {
            for item in table.values() {
                add_strings(item, found);
            }
        }
        _ => {}
    }
}
