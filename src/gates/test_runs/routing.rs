//! Decides which runners are asked for a selector.

use std::cell::OnceCell;

use crate::base::RepoPath;
use crate::contract::Selector;
use crate::runners::{
    Package, PackageNames, PackageScope, Query, RunnerConfig, Runners, TestSourceIndex, path_contains, tool_of,
};
use crate::settings::RunnerKind;

pub struct Route {
    pub query: Query,
    pub runners: Vec<usize>,
    pub basis: RouteBasis,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RouteBasis {
    /// Each of these runners may have such a test, so each must answer.
    Known,
    /// No source shows the test, and one runner that has it is enough.
    Guessed,
    NoRunner,
    NoPackage(String),
}

pub struct Router<'a> {
    runners: &'a Runners<'a>,
    sources: &'a TestSourceIndex<'a>,
    code_dir: &'a RepoPath,
    packages: OnceCell<Vec<Package>>,
    /// If every selector is a placeholder, no runner starts unless a source file has a test of that name.
    has_only_placeholders: bool,
}

pub fn is_near(a: &RepoPath, b: &RepoPath) -> bool {
    a.is_within(b) || b.is_within(a)
}

impl<'a> Router<'a> {
    pub fn new(
        runners: &'a Runners,
        sources: &'a TestSourceIndex,
        code_dir: &'a RepoPath,
        has_only_placeholders: bool,
    ) -> Self {
        Self { runners, sources, code_dir, packages: OnceCell::new(), has_only_placeholders }
    }

    pub fn route(&self, selector: &Selector, wanted_runner: Option<&str>) -> Route {
        let mut runners: Vec<_> = (0..self.runners.all.len()).collect();
        runners.retain(|&at| is_near(&self.runners.all[at].dir, self.code_dir));
        let nowhere = |basis| Route { query: Query::new(selector, PackageScope::All), runners: vec![], basis };
        if runners.is_empty() {
            return nowhere(RouteBasis::NoRunner);
        }
        let scope = match selector.package.as_deref() {
            None => PackageScope::All,
            Some(package) => match self.narrow(&mut runners, package) {
                Some(scope) => scope,
                None => return nowhere(RouteBasis::NoPackage(package.to_owned())),
            },
        };
        if let Some(wanted) = wanted_runner {
            self.prefer(&mut runners, |runner| runner.name == wanted || runner.kind.word() == wanted);
        }
        let mut query = Query::new(selector, scope);
        if let PackageScope::Path(path) = &query.scope {
            query.package_names = self.package_names(path, &runners);
        }
        if runners.len() == 1 && !self.has_only_placeholders {
            return Route { query, runners, basis: RouteBasis::Known };
        }
        let owners: Vec<_> = self.sources.named_by(&query).flat_map(|test| self.runners.owners(test.file())).collect();
        if runners.iter().any(|runner| owners.contains(runner)) {
            runners.retain(|runner| owners.contains(runner));
            return Route { query, runners, basis: RouteBasis::Known };
        }
        if query.is_placeholder {
            runners.retain(|&at| self.runners.all[at].kind == RunnerKind::Junit && !self.has_only_placeholders);
        }
        runners.retain(|&at| query.suits(self.runners.all[at].kind));
        if query.scope == PackageScope::All {
            self.prefer(&mut runners, |runner| !self.runners.is_nested(runner));
        }
        Route { query, runners, basis: RouteBasis::Guessed }
    }

    /// A JUnit runner needs no such names if all its tests are in the wanted package anyway.
    fn package_names(&self, path: &str, runners: &[usize]) -> Option<PackageNames> {
        let packages = self.packages.get_or_init(|| self.runners.packages());
        let is_wanted = |dir: &RepoPath| if path.is_empty() { dir.is_root() } else { path_contains(dir, path) };
        let dir_of = |package: &Package| package.manifest.parent().unwrap_or_default();
        let (wanted, others): (Vec<_>, Vec<_>) = packages.iter().partition(|package| is_wanted(&dir_of(package)));
        let has_other_tests = |runner: &RunnerConfig| {
            !is_wanted(&runner.dir) || others.iter().any(|package| dir_of(package).is_within(&runner.dir))
        };
        let mut runners = runners.iter().map(|&at| &self.runners.all[at]);
        let names = |packages: &[&Package]| packages.iter().map(|package| package.name.clone()).collect::<Vec<_>>();
        let folder = path.trim_end_matches('/').rsplit('/').next().filter(|name| !name.is_empty()).map(str::to_owned);
        runners.any(|runner| runner.kind == RunnerKind::Junit && has_other_tests(runner)).then(|| PackageNames {
            wanted: names(&wanted).into_iter().chain(folder).collect(),
            others: names(&others),
        })
    }

    /// Keeps the runners that are wanted, if any is.
    fn prefer(&self, runners: &mut Vec<usize>, is_wanted: impl Fn(&RunnerConfig) -> bool) -> bool {
        let is_any = runners.iter().any(|&at| is_wanted(&self.runners.all[at]));
        runners.retain(|&at| !is_any || is_wanted(&self.runners.all[at]));
        is_any
    }

    /// Reads `Package:` as a runner, a package, a folder or a file, in that order.
    fn narrow(&self, runners: &mut Vec<usize>, name: &str) -> Option<PackageScope> {
        let packages = self.packages.get_or_init(|| self.runners.packages());
        let is_crate = |package: &&Package| package.manifest.file_name() == "Cargo.toml";
        let called = || packages.iter().filter(|package| package.is_called(name));
        if self.prefer(runners, |runner| runner.name == name) {
            return Some(PackageScope::All);
        }
        if let Some(package) = called().find(is_crate) {
            let owners = self.runners.owners(&package.manifest.parent()?.join("lib.rs"));
            if runners.iter().any(|runner| owners.contains(runner)) {
                runners.retain(|runner| owners.contains(runner));
                return Some(PackageScope::Crate(package.name.clone()));
            }
        }
        let imported = packages.iter().find_map(|package| {
            let rest = name.strip_prefix(&package.name)?.strip_prefix('/')?;
            Some(package.manifest.parent()?.join(rest))
        });
        let path = called().find_map(|package| package.manifest.parent()).or(imported);
        let path = path.as_ref().map_or(name, RepoPath::as_str).trim_end_matches("/...");
        let path = if path == "." { "" } else { path };
        // A package of the JVM or of Python is a folder too.
        for path in [path.to_owned(), path.replace('.', "/")] {
            let files: Vec<_> = self.runners.tree.files.iter().filter(|file| path_contains(file, &path)).collect();
            if !files.is_empty() {
                runners.retain(|&at| files.iter().any(|file| file.is_within(&self.runners.all[at].dir)));
                return Some(PackageScope::Path(path));
            }
        }
        if self.prefer(runners, |runner| runner.kind.word() == name) {
            return Some(PackageScope::All);
        }
        // A lone runner accepts any plain word. A crate or a path that does not exist yet has no tests.
        let takes_all =
            |runner: &RunnerConfig| tool_of(runner.kind).package_manifest().is_none() && !name.contains(['/', '.']);
        match runners[..] {
            [only] if takes_all(&self.runners.all[only]) => Some(PackageScope::All),
            // The report may still show a package that has no folder of its own name.
            [only] if self.runners.all[only].kind == RunnerKind::Junit => {
                Some(PackageScope::Path(name.replace('.', "/")))
            }
            _ => None,
        }
    }
}
