//! Points Python's imports at the tested tree, and checks where they came from.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::environment::site_packages;
use crate::base::RepoPath;
use crate::base::text::regex;
use crate::runners::origins::{self, OriginCheck};
use crate::runners::{RunnerRequest, ToolError};
use crate::scratch;

const FILES: [(&str, &str); 2] = [
    ("sitecustomize.py", include_str!("plugin/sitecustomize.py")),
    ("specdeck_origins.py", include_str!("plugin/specdeck_origins.py")),
];
/// A distribution's name in `setup.py` or `setup.cfg`.
static NAME: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?m)(?:^name\s*=\s*|\bname\s*=\s*["'])([\w.-]+)"#));

/// The files that go into a compiled module, and those that say how to build it.
static COMPILED_SOURCE: LazyLock<Regex> = LazyLock::new(|| {
    let extensions = "c|cc|cpp|cxx|cu|h|hh|hpp|hxx|i|in|inc|m|mm|s|pyx|pxd|pxi|rs|zig|go|f|f90|pyf|cmake";
    regex(&format!(
        r"(?i)\.({extensions})$|(^|/)(setup\.py|build\.py|Cargo\.(toml|lock)|CMakeLists\.txt|meson\.build)$"
    ))
});

pub struct Imports<'a> {
    request: &'a RunnerRequest<'a>,
    check: OriginCheck,
    other_checkouts: Vec<PathBuf>,
    /// The folder of each Python project in the tree, and its name if it declares one.
    projects: BTreeMap<PathBuf, String>,
}

impl<'a> Imports<'a> {
    pub fn new(request: &'a RunnerRequest<'a>) -> Result<Self, ToolError> {
        let (tree, other_checkouts) = (request.env.tree, origins::other_checkouts(request.env));
        let root = tree.root.canonicalize()?;
        let mut projects = BTreeMap::from([(root.join(&request.runner.dir), String::new())]);
        for file in request.all_runners.own_files().filter(|file| ["setup.py", "setup.cfg"].contains(&file.file_name()))
        {
            let name = tree.text(file).and_then(|text| Some(NAME.captures(&text)?[1].to_owned()));
            let known = projects.entry(root.join(file.parent().unwrap_or_default())).or_default();
            *known = name.unwrap_or(known.clone());
        }
        for package in request.all_runners.packages().into_iter() {
            if package.manifest.file_name() == "pyproject.toml" {
                projects.insert(root.join(package.manifest.parent().unwrap_or_default()), package.name);
            }
        }
        let line =
            |(folder, name): (&PathBuf, &String)| format!("{name} {}\n", folder.components().as_path().display());
        let lines: String = projects.iter().map(line).collect();
        let check = OriginCheck::new(request.env, &other_checkouts, &[FILES[0], FILES[1], ("projects", &lines)])?;
        Ok(Self { request, check, other_checkouts, projects })
    }

    /// The folder to put on `PYTHONPATH`.
    pub fn folder(&self) -> &Path {
        self.check.folder()
    }

    /// The environment to use in place of the user's. A test may start Python without `PYTHONPATH`, so where the
    /// user's would import other code, this is a stand-in that has the check built in.
    pub fn environment_for(&self, original: &Path) -> Result<PathBuf, ToolError> {
        let env = self.request.env;
        let made = match env.scratch {
            // uv made this one for the copy.
            Some(copy) if original.starts_with(env.tree.root) || copy.owns_python_environment(original) => {
                return Ok(original.into());
            }
            Some(checkout) => checkout.python_environment(original),
            None if site_packages(original).any(|folder| self.has_other_code(&folder)) => {
                scratch::python_stand_in(original, env.tree.root, &self.folder().join("environment-of-specdeck"))
            }
            None => return Ok(original.into()),
        };
        let stand_in = made.map_err(|error| ToolError::new(error.to_string()))?;
        let line = format!("import sys; sys.path.insert(0, {})\n", serde_json::json!(self.folder().to_string_lossy()));
        for folder in site_packages(&stand_in).filter(|_| stand_in != original) {
            let file = folder.join("specdeck-origins.pth");
            // Tests can write to a stand-in only if it lies in the tree.
            if file.starts_with(env.tree.root) { env.write(&file, &line) } else { fs::write(file, &line) }?;
        }
        Ok(stand_in)
    }

    /// Whether the project is installed there from anywhere but this tree, or as a copy.
    fn has_other_code(&self, site_packages: &Path) -> bool {
        let plain = |name: &str| name.to_lowercase().replace(['-', '.'], "_");
        let text = |file: &Path| fs::read_to_string(file).unwrap_or_default();
        fs::read_dir(site_packages).into_iter().flatten().flatten().any(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.ends_with(".pth") {
                let names_other =
                    |line: &str| self.other_checkouts.iter().any(|other| Path::new(line).starts_with(other));
                return text(&entry.path()).lines().any(names_other);
            }
            let distribution = name.strip_suffix(".dist-info").and_then(|name| name.split('-').next()).map(plain);
            self.projects.iter().filter(|(_, own)| Some(plain(own)) == distribution).any(|(folder, _)| {
                let source: serde_json::Value =
                    serde_json::from_str(&text(&entry.path().join("direct_url.json"))).unwrap_or_default();
                let from = source["url"].as_str().and_then(|url| url.strip_prefix("file://")).map(Path::new);
                source["dir_info"]["editable"] != true || from != Some(folder)
            })
        })
    }

    /// Fails if a module of the project came from elsewhere.
    pub fn check_origins(&self) -> Result<(), ToolError> {
        let advice = "replace it with an editable install, such as `pip install -e .`";
        let mut foreign = self.check.foreign_files()?;
        foreign.retain(|file| !self.is_built_from_same_sources(file));
        origins::refuse_any(self.request.env, &foreign, advice)
    }

    /// A module compiled in another checkout serves as well as one compiled here, if their sources are the same.
    fn is_built_from_same_sources(&self, module: &Path) -> bool {
        let tree = self.request.env.tree;
        let checkout = self.other_checkouts.iter().filter(|checkout| module.starts_with(checkout)).max();
        let Some((checkout, inside)) = checkout.and_then(|it| Some((it, module.strip_prefix(it).ok()?))) else {
            return false;
        };
        // Cython and mypyc also compile Python files.
        let python = inside.with_file_name(inside.file_prefix().unwrap_or_default()).with_extension("py");
        let is_source = |file: &&RepoPath| COMPILED_SOURCE.is_match(file.as_str()) || file.as_ref() == python;
        let is_same = |file: &RepoPath| fs::read(tree.root.join(file)).ok() == fs::read(checkout.join(file)).ok();
        let mut sources = tree.files.iter().filter(is_source).peekable();
        inside.extension().is_some_and(|extension| extension == "so")
            && !origins::is_installed(inside)
            && sources.peek().is_some()
            && sources.all(is_same)
    }
}
