//! Finds the runners of a project, from its settings or else from its manifests.

use super::query::{is_written_for, same_crate};
use crate::base::RepoPath;
use crate::settings::{RunnerKind, RunnerSettings, Settings};
use crate::source::{Tree, is_test_file};

/// A runner and its folder. A detected runner has an empty name.
pub type RunnerConfig = RunnerSettings;

/// Manifests under these folders belong to samples or to other people's code.
const FOREIGN_FOLDERS: [&str; 8] =
    ["node_modules", "vendor", "third_party", "testdata", "fixtures", "__fixtures__", "test-fixtures", "site-packages"];
const PYTHON_MANIFESTS: [&str; 8] = [
    "pyproject.toml",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "setup.cfg",
    "setup.py",
    "tox.ini",
    "requirements.txt",
];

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
        use RunnerKind::{Cargo, Go, Jest, Pytest, Vitest};
        let named = [Cargo, Pytest, Vitest, Jest, Go].into_iter().find(|kind| kind.word() == name);
        let is_missing = |kind: &_| self.all.iter().all(|runner| runner.name.is_empty() && runner.kind != *kind);
        self.all.extend(named.filter(is_missing).map(|kind| Self::usual(kind, RepoPath::default())));
    }

    fn detect(&mut self) {
        for file in self.own_files() {
            let dir = file.parent().unwrap_or_default();
            let Some(kind) = self.kind_of(file, &dir) else { continue };
            let runner = Self::usual(kind, dir);
            if !self.all.contains(&runner) && (kind == RunnerKind::Cargo || self.has_tests(&runner)) {
                self.all.push(runner);
            }
        }
        // pytest needs no manifest.
        let bare = Self::usual(RunnerKind::Pytest, RepoPath::default());
        let is_unowned_python_test = |file: &RepoPath| {
            let name = file.file_name();
            (name.starts_with("test_") && name.ends_with(".py") || name.ends_with("_test.py"))
                && self.owners(file).is_empty()
        };
        if self.own_files().any(is_unowned_python_test) {
            self.all.push(bare);
        }
    }

    pub fn own_files(&self) -> impl Iterator<Item = &'a RepoPath> + use<'a> {
        self.tree.files.iter().filter(|file| !file.as_str().split('/').any(|folder| FOREIGN_FOLDERS.contains(&folder)))
    }

    fn kind_of(&self, file: &RepoPath, dir: &RepoPath) -> Option<RunnerKind> {
        match file.file_name() {
            "Cargo.toml" => (!self.is_member(dir)).then_some(RunnerKind::Cargo),
            "go.mod" => Some(RunnerKind::Go),
            "package.json" => self.script_runner(file, dir),
            "requirements.txt" if is_test_file(&dir.join("x.py")) => None,
            name => PYTHON_MANIFESTS.contains(&name).then_some(RunnerKind::Pytest),
        }
    }

    fn script_runner(&self, manifest: &RepoPath, dir: &RepoPath) -> Option<RunnerKind> {
        let json: serde_json::Value = serde_json::from_str(&self.tree.text(manifest)?).unwrap_or_default();
        let script = json["scripts"]["test"].as_str().unwrap_or_default();
        let is_run = |tool: &str| script.split(|c: char| !c.is_alphanumeric()).any(|word| word == tool);
        let is_set_up = |tool: &str| {
            let config = dir.join(&format!("{tool}.config."));
            json.get(tool).is_some() || self.tree.files.iter().any(|file| file.as_str().starts_with(config.as_str()))
        };
        let is_needed =
            |tool: &str| ["devDependencies", "dependencies"].iter().any(|key| json[key].get(tool).is_some());
        let signs: [&dyn Fn(&str) -> bool; 3] = [&is_run, &is_set_up, &is_needed];
        signs.iter().find_map(|sign| [RunnerKind::Vitest, RunnerKind::Jest].into_iter().find(|kind| sign(kind.word())))
    }

    fn has_tests(&self, runner: &RunnerConfig) -> bool {
        self.own_files()
            .any(|file| file.is_within(&runner.dir) && is_written_for(runner.kind, file) && is_test_file(file))
    }

    fn toml(&self, path: &RepoPath) -> Option<toml::Table> {
        self.tree.text(path)?.parse().ok()
    }

    /// Whether a workspace above builds the crate in that folder.
    fn is_member(&self, dir: &RepoPath) -> bool {
        let mut folders = std::iter::successors(Some(dir.clone()), RepoPath::parent);
        let found = folders.find_map(|root| Some((self.toml(&root.join("Cargo.toml"))?.remove("workspace")?, root)));
        found.is_some_and(|(workspace, root)| {
            let paths = |key| workspace.get(key).and_then(toml::Value::as_array).into_iter().flatten();
            let lists = |key| paths(key).filter_map(toml::Value::as_str).any(|path| dir.is_within(&root.join(path)));
            root != *dir && (!lists("exclude") || lists("members"))
        })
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
        let name_in = |file: &RepoPath| -> Option<String> {
            let named = |table: &toml::Value| Some(table.get("name")?.as_str()?.to_owned());
            match file.file_name() {
                "Cargo.toml" => named(self.toml(file)?.get("package")?),
                "pyproject.toml" => {
                    let table = self.toml(file)?;
                    named(table.get("project").or_else(|| table.get("tool")?.get("poetry"))?)
                }
                "package.json" => {
                    let json: serde_json::Value = serde_json::from_str(&self.tree.text(file)?).ok()?;
                    Some(json["name"].as_str()?.to_owned())
                }
                "go.mod" => go_module(&self.tree.text(file)?),
                _ => None,
            }
        };
        self.own_files().filter_map(|file| Some(Package { name: name_in(file)?, manifest: file.clone() })).collect()
    }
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

pub fn go_module(manifest: &str) -> Option<String> {
    let name = manifest.lines().find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next())?;
    Some(name.trim_matches('"').to_owned())
}
