//! Finds the linters and type checkers that a project already uses. It reads files, and runs nothing.

use serde_json::Value;

use crate::base::RepoPath;
use crate::runners::Runners;
use crate::settings::{CheckSettings, RunnerKind, Settings};
use crate::source::Tree;

const RUST: &[&str] = &["*.rs", "Cargo.toml", "Cargo.lock", "clippy.toml", "rustfmt.toml"];
const PYTHON: &[&str] = &["*.py", "*.pyi", "pyproject.toml"];
const SCRIPTS: &[&str] = &["*.{ts,tsx,mts,cts,js,jsx,mjs,cjs,vue,svelte}", "package.json", "tsconfig*.json"];
const GO: &[&str] = &["*.go", "go.mod"];

#[derive(Debug, Clone)]
pub struct Candidate {
    pub check: CheckSettings,
    /// Why it must not be run as it is.
    pub obstacle: Option<String>,
}

struct Folder<'a> {
    tree: Tree<'a>,
    dir: RepoPath,
}

pub fn checks(tree: Tree) -> Vec<Candidate> {
    let runners = Runners::of(tree, &Settings::default());
    let mut dirs: Vec<_> = runners.own_files().filter(|file| is_manifest(file)).filter_map(RepoPath::parent).collect();
    dirs.push(RepoPath::default());
    dirs.sort();
    dirs.dedup();
    let mut found: Vec<Candidate> = Vec::new();
    for dir in dirs {
        let is_root_of = |kind| {
            runners.all.iter().any(|runner| runner.kind == kind && runner.dir == dir && !runners.is_nested(runner))
        };
        let folder = Folder { tree, dir: dir.clone() };
        let mut here = if is_root_of(RunnerKind::Cargo) { folder.rust() } else { Vec::new() };
        here.extend(folder.python().into_iter().chain(folder.node()));
        if folder.has("go.mod") {
            here.push(folder.candidate("vet", &["go", "vet", "./..."], GO));
        }
        // A check in a folder above covers this one. Each Go module stands alone.
        let is_covered = |new: &Candidate| {
            let covers = |old: &Candidate| old.check.name == new.check.name && dir.is_within(&old.check.dir);
            new.check.name != "vet" && found.iter().any(covers)
        };
        here.retain(|new| !is_covered(new));
        found.extend(here);
    }
    for Candidate { check, .. } in found.iter_mut().filter(|found| !found.check.dir.is_root()) {
        check.name = format!("{}-{}", check.dir.as_str().replace(|c: char| !c.is_alphanumeric(), "-"), check.name);
    }
    found
}

fn is_manifest(file: &RepoPath) -> bool {
    ["Cargo.toml", "pyproject.toml", "setup.cfg", "package.json", "go.mod"].contains(&file.file_name())
}

impl Folder<'_> {
    fn has(&self, name: &str) -> bool {
        self.tree.root.join(self.dir.join(name)).exists()
    }

    fn text(&self, name: &str) -> String {
        self.tree.text(&self.dir.join(name)).unwrap_or_default()
    }

    /// The way from this folder to a file in it or above it.
    fn nearest(&self, name: &str) -> Option<String> {
        let mut upwards = std::iter::successors(Some(self.dir.clone()), RepoPath::parent);
        let steps = upwards.position(|dir| self.tree.root.join(dir.join(name)).exists())?;
        Some(format!("{}{name}", "../".repeat(steps)))
    }

    fn candidate(&self, name: &str, command: &[&str], paths: &[&str]) -> Candidate {
        let within =
            |glob: &&str| if self.dir.is_root() { (*glob).to_owned() } else { format!("{}/**/{glob}", self.dir) };
        let command = command.iter().map(|word| (*word).to_owned()).collect();
        let paths = paths.iter().map(within).collect();
        let check = CheckSettings { name: name.into(), command, dir: self.dir.clone(), paths, timeout: None };
        Candidate { check, obstacle: None }
    }

    fn rust(&self) -> Vec<Candidate> {
        vec![
            self.candidate(
                "clippy",
                &["cargo", "clippy", "--workspace", "--all-targets", "--", "-D", "warnings"],
                RUST,
            ),
            self.candidate("rustfmt", &["cargo", "fmt", "--all", "--check"], RUST),
        ]
    }

    fn python(&self) -> Vec<Candidate> {
        let (project, hooks) = (self.text("pyproject.toml"), self.text(".pre-commit-config.yaml"));
        let table = project.parse::<toml::Table>().unwrap_or_default();
        let settings_of = |tool: &str| table.get("tool").and_then(|tools| tools.get(tool));
        let needs = [&project, &self.text("requirements-dev.txt"), &self.text("requirements.txt")]
            .map(|text| text.clone())
            .join("\n");
        let is_used = |tool: &str, files: [&str; 2]| {
            let is_needed = needs.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).any(|word| word == tool);
            settings_of(tool).is_some()
                || files.iter().any(|file| self.has(file))
                || hooks.contains(&format!("id: {tool}"))
                || is_needed
        };
        let check = |name: &str, tool: &str, arguments: &[&str]| {
            let installed = [".venv", "venv"].iter().find_map(|folder| self.nearest(&format!("{folder}/bin/{tool}")));
            let start = match &installed {
                Some(program) => vec![program.as_str()],
                None if self.nearest("poetry.lock").is_some() => vec!["poetry", "run", tool],
                None => vec![tool],
            };
            self.candidate(name, &[&start, arguments].concat(), PYTHON)
        };
        let mut found = Vec::new();
        if is_used("ruff", ["ruff.toml", ".ruff.toml"]) {
            // The project's own settings may say `fix = true`, and a check must change nothing.
            found.push(check("ruff", "ruff", &["check", "--no-fix", "."]));
            let formats = settings_of("ruff").is_some_and(|ruff| ruff.get("format").is_some())
                || hooks.contains("ruff-format")
                || self.text("ruff.toml").contains("[format]");
            if formats {
                found.push(check("ruff-format", "ruff", &["format", "--check", "."]));
            }
        }
        let ini = ["mypy.ini", ".mypy.ini", "setup.cfg"].map(|name| self.text(name)).join("\n");
        if is_used("mypy", ["mypy.ini", ".mypy.ini"]) || ini.contains("[mypy]") {
            let names_files = ["files", "packages", "modules"].iter().any(|key| {
                settings_of("mypy").is_some_and(|mypy| mypy.get(key).is_some())
                    || ini
                        .split("[mypy]")
                        .nth(1)
                        .and_then(|rest| rest.split("\n[").next())
                        .is_some_and(|own| own.contains(&format!("\n{key}")))
            });
            found.push(check("mypy", "mypy", if names_files { &[] } else { &["."] }));
        }
        found
    }

    fn node(&self) -> Vec<Candidate> {
        let manifest: Value = serde_json::from_str(&self.text("package.json")).unwrap_or_default();
        let locks = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun"), ("bun.lockb", "bun")];
        let manager = locks.iter().find(|(lock, _)| self.nearest(lock).is_some()).map_or("npm", |(_, manager)| manager);
        let script = |name: &str, script: &str| {
            let body = manifest["scripts"][script].as_str()?;
            let flag = body.split_whitespace().find(|word| ["--fix", "--write", "--apply", "--watch"].contains(word));
            let obstacle = flag.map(|flag| format!("the script has {flag}, so it would change files or never end"));
            Some(Candidate { obstacle, ..self.candidate(name, &[manager, "run", script], SCRIPTS) })
        };
        let compiler = || {
            let program = self.nearest("node_modules/.bin/tsc").unwrap_or_else(|| "tsc".into());
            // Without `--build`, a file that only refers to others checks nothing.
            let build = self.text("tsconfig.json").contains("\"references\"").then_some("--build");
            let command: Vec<_> = [program.as_str()].into_iter().chain(build).chain(["--noEmit"]).collect();
            self.has("tsconfig.json").then(|| self.candidate("tsc", &command, SCRIPTS))
        };
        let types = script("tsc", "typecheck").or_else(|| script("tsc", "type-check")).or_else(compiler);
        types.into_iter().chain(script("lint", "lint")).collect()
    }
}
