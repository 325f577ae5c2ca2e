//! Finds the runners of a project, from its settings or else from its manifests.

use strum::IntoEnumIterator;

use super::query::same_crate;
use super::{is_written_for, tool_of};
use crate::base::RepoPath;
use crate::settings::{RunnerKind, RunnerSettings, Settings};
use crate::source::{Tree, is_test_file};

/// A runner and its folder. A detected runner has an empty name.
pub type RunnerConfig = RunnerSettings;

/// Manifests under these folders belong to samples or to other people's code.
const FOREIGN_FOLDERS: [&str; 8] =
    ["node_modules", "vendor", "third_party", "testdata", "fixtures", "__fixtures__", "test-fixtures", "site-packages"];

const EXAMPLE_FOLDERS: [&str; 8] =
    ["example", "examples", "demo", "demos", "sample", "samples", "playground", "templates"];

pub struct Runners<'a> {
    pub tree: Tree<'a>,
    pub all: Vec<RunnerConfig>,
}

impl<'a> Runners<'a> {
    pub fn of(tree: Tree<'a>, settings: &Settings) -> Self {
        let mut runners = Self { tree, all: settings.runners.clone() };
        if runners.all.is_empty() {
            runners.detect();
        }
        runners
    }

    pub fn usual(kind: RunnerKind, dir: RepoPath) -> RunnerConfig {
        RunnerConfig { name: String::new(), kind, dir, command: vec![], suite_command: vec![], report: None }
    }

    /// A contract's `runner:` adds that kind of runner even if no manifest shows it.
    pub fn add_named(&mut self, name: &str) {
        let named = RunnerKind::iter().find(|kind| kind.word() == name && tool_of(*kind).language().is_some());
        let is_missing = |kind: &_| self.all.iter().all(|runner| runner.name.is_empty() && runner.kind != *kind);
        self.all.extend(named.filter(is_missing).map(|kind| Self::usual(kind, RepoPath::default())));
    }

    fn detect(&mut self) {
        for file in self.own_files() {
            let Some(kind) = RunnerKind::iter().find(|kind| tool_of(*kind).is_set_up_by(self, file)) else { continue };
            let runner = self.detected(kind, file.parent().unwrap_or_default());
            if !self.all.contains(&runner) && (tool_of(kind).package_manifest().is_some() || self.has_tests(&runner)) {
                self.all.push(runner);
            }
        }
        for kind in RunnerKind::iter() {
            if self.own_files().any(|file| tool_of(kind).finds_without_a_manifest(file) && self.owners(file).is_empty())
            {
                self.all.push(self.detected(kind, RepoPath::default()));
            }
        }
        let needless: Vec<_> = self.all.iter().filter(|runner| self.is_needless(runner)).cloned().collect();
        if needless.len() < self.all.len() {
            self.all.retain(|runner| !needless.contains(runner));
        }
    }

    fn detected(&self, kind: RunnerKind, dir: RepoPath) -> RunnerConfig {
        Self::usual(tool_of(kind).gives_way_to(self, &dir).unwrap_or(kind), dir)
    }

    /// An example that is not installed is no project. Nor is a folder whose tests all belong to a Django site beneath it.
    fn is_needless(&self, runner: &RunnerConfig) -> bool {
        let is_idle_example = |runner: &RunnerConfig| {
            is_an_example(&runner.dir) && !tool_of(runner.kind).is_installed_in(self, &runner.dir)
        };
        let sites = self.all.iter().filter(|it| it.kind == RunnerKind::Django && !is_idle_example(it));
        let sites: Vec<_> = sites.filter(|site| site.dir != runner.dir && site.dir.is_within(&runner.dir)).collect();
        let is_in_a_site =
            |file: &RepoPath| sites.iter().any(|it| file.is_within(&it.dir) && is_written_for(it.kind, file));
        is_idle_example(runner)
            || !sites.is_empty()
                && tool_of(runner.kind).package_manifest().is_none()
                && self.tests_of(runner).all(is_in_a_site)
    }

    pub fn own_files(&self) -> impl Iterator<Item = &'a RepoPath> + use<'a> {
        self.tree.files.iter().filter(|file| !file.as_str().split('/').any(|folder| FOREIGN_FOLDERS.contains(&folder)))
    }

    fn has_tests(&self, runner: &RunnerConfig) -> bool {
        self.tests_of(runner).next().is_some()
    }

    fn tests_of(&self, runner: &RunnerConfig) -> impl Iterator<Item = &'a RepoPath> {
        self.own_files()
            .filter(|file| file.is_within(&runner.dir) && is_written_for(runner.kind, file) && is_test_file(file))
    }

    /// The positions of the innermost runners that could run tests from that file.
    pub fn owners(&self, file: &RepoPath) -> Vec<usize> {
        let reads = |runner: &RunnerConfig| file.is_within(&runner.dir) && is_written_for(runner.kind, file);
        let innermost = self.all.iter().filter(|runner| reads(runner)).map(|runner| &runner.dir).max();
        (0..self.all.len()).filter(|&at| reads(&self.all[at]) && Some(&self.all[at].dir) == innermost).collect()
    }

    /// Whether the runner lies inside another runner of its kind, as a crate of fuzz targets does.
    pub fn is_nested(&self, runner: &RunnerConfig) -> bool {
        let contains = |outer: &RunnerConfig| {
            outer.kind == runner.kind && outer.dir != runner.dir && runner.dir.is_within(&outer.dir)
        };
        runner.name.is_empty() && self.all.iter().any(contains)
    }

    /// The packages that the project's manifests declare.
    pub fn packages(&self) -> Vec<Package> {
        let name_in = |file| RunnerKind::iter().find_map(|kind| tool_of(kind).package_name(self.tree, file));
        self.own_files().filter_map(|file| Some(Package { name: name_in(file)?, manifest: file.clone() })).collect()
    }
}

pub fn is_an_example(path: &RepoPath) -> bool {
    path.as_str().split('/').any(|folder| EXAMPLE_FOLDERS.contains(&folder))
}

pub struct Package {
    pub name: String,
    pub manifest: RepoPath,
}

impl Package {
    pub fn is_called(&self, name: &str) -> bool {
        same_crate(&self.name, name)
    }
}

impl Runners<'_> {
    /// The positions of the other runners whose packages use that of the file, as in a workspace.
    pub fn dependents(&self, file: &RepoPath) -> Vec<usize> {
        let (packages, owners) = (self.packages(), self.owners(file));
        let dir_of = |package: &Package| package.manifest.parent().unwrap_or_default();
        let around = packages.iter().filter(|package| file.is_within(&dir_of(package)));
        let mut used = Vec::from_iter(around.max_by_key(|package| dir_of(package)));
        let uses = |package: &Package, other: &Package| {
            // A member of a Go workspace need not name the others in its manifest.
            let is_go = package.manifest.file_name() == "go.mod";
            let sources =
                self.tree.files.iter().filter(|it| is_go && it.extension() == "go" && it.is_within(&dir_of(package)));
            let marks = [format!("\"{}\"", other.name), format!("\"{}/", other.name)];
            let mut texts = [&package.manifest].into_iter().chain(sources).filter_map(|it| self.tree.text(it));
            package.manifest.file_name() == other.manifest.file_name()
                && texts.any(|text| marks.iter().any(|it| text.contains(it)))
        };
        let mut next = 0;
        while let Some(other) = used.get(next).copied() {
            let is_new = |package: &&Package| used.iter().all(|known| known.manifest != package.manifest);
            let users: Vec<_> = packages.iter().filter(is_new).filter(|package| uses(package, other)).collect();
            used.extend(users);
            next += 1;
        }
        let is_user = |runner: &RunnerConfig| {
            is_written_for(runner.kind, file) && used.iter().skip(1).any(|it| dir_of(it) == runner.dir)
        };
        (0..self.all.len()).filter(|at| !owners.contains(at) && is_user(&self.all[*at])).collect()
    }
}
