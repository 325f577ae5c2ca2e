//! Finds the linters and type checkers that a project already uses. It reads files, and runs nothing.

mod python;
mod tsconfig;

use serde_json::Value;
use tsconfig::TypeScriptProject;

use crate::base::RepoPath;
use crate::runners::Runners;
use crate::runners::scripts::{Step, make, npm, tox};
use crate::settings::{CheckSettings, RunnerKind, Settings};
use crate::source::Tree;

const RUST: &[&str] = &["*.rs", "Cargo.toml", "Cargo.lock", "clippy.toml", "rustfmt.toml"];
const SCRIPTS: &[&str] = &["*.{ts,tsx,mts,cts,js,jsx,mjs,cjs,vue,svelte}", "package.json", "tsconfig*.json"];
const GO: &[&str] = &["*.go", "go.mod"];
const TYPE_SCRIPTS: [&str; 7] =
    ["typecheck", "type-check", "check-types", "check:types", "test:types", "lint:types", "types:check"];
const LINT_SCRIPTS: [&str; 4] = ["lint", "lint:check", "check:lint", "test:lint"];
const FORMAT_SCRIPTS: [&str; 4] = ["format:check", "check:format", "fmt:check", "prettier:check"];

#[derive(Debug, Clone)]
pub struct Candidate {
    pub check: CheckSettings,
    /// Why it must not be run as it is.
    pub obstacle: Option<String>,
    /// For a type check, the source files that it covers, in order, if that can be told.
    covered: Option<Vec<RepoPath>>,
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
            let has_all_files = |old: &Candidate| match (&old.covered, &new.covered) {
                (Some(old), Some(new)) => new.iter().all(|file| old.binary_search(file).is_ok()),
                (Some(old), None) => old.iter().any(|file| file.is_within(&dir)),
                (None, _) => true,
            };
            let covers = |old: &Candidate| {
                old.check.name == new.check.name && dir.is_within(&old.check.dir) && has_all_files(old)
            };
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
        let mut upwards = self.dir.ancestors();
        let steps = upwards.position(|dir| self.tree.root.join(dir.join(name)).exists())?;
        Some(format!("{}{name}", "../".repeat(steps)))
    }

    fn candidate(&self, name: &str, command: &[&str], paths: &[&str]) -> Candidate {
        let within =
            |glob: &&str| if self.dir.is_root() { (*glob).to_owned() } else { format!("{}/**/{glob}", self.dir) };
        let command = command.iter().map(|word| (*word).to_owned()).collect();
        let paths = paths.iter().map(within).collect();
        let check = CheckSettings { name: name.into(), command, dir: self.dir.clone(), paths, timeout: None };
        Candidate { check, obstacle: None, covered: None }
    }

    /// The commands of the folder's Makefile, tox environments and package scripts.
    fn declared_steps(&self) -> Vec<Step> {
        let (makefile, ini) = (self.text("Makefile"), self.text("tox.ini"));
        let manifest: Value = serde_json::from_str(&self.text("package.json")).unwrap_or_default();
        let mut steps: Vec<_> =
            make::targets(&makefile).iter().flat_map(|target| make::steps(&makefile, target)).collect();
        steps.extend(tox::environments(&ini).flat_map(|section| tox::steps(&ini, section)));
        steps.extend(npm::steps(&manifest, "lint"));
        for script in ["scripts/lint", "scripts/lint.sh", "scripts/check", "scripts/check.sh"] {
            steps.extend(Step::default().read(&self.text(script)));
        }
        steps
    }

    fn rust(&self) -> Vec<Candidate> {
        let is_clippy = |words: &Vec<String>| {
            words.starts_with(&["cargo".into(), "clippy".into()]) && !words.contains(&"--fix".into())
        };
        let steps = self.declared_steps();
        let declared = steps.iter().filter(|step| !step.changes_folder()).filter_map(Step::plain_words).find(is_clippy);
        let clippy = match &declared {
            Some(words) => words.iter().map(String::as_str).collect(),
            None => vec!["cargo", "clippy", "--workspace", "--all-targets", "--", "-D", "warnings"],
        };
        vec![
            self.candidate("clippy", &clippy, RUST),
            self.candidate("rustfmt", &["cargo", "fmt", "--all", "--check"], RUST),
        ]
    }

    fn node(&self) -> Vec<Candidate> {
        let manifest: Value = serde_json::from_str(&self.text("package.json")).unwrap_or_default();
        let locks = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun"), ("bun.lockb", "bun")];
        let manager = locks.iter().find(|(lock, _)| self.nearest(lock).is_some()).map_or("npm", |(_, manager)| manager);
        let script = |name: &str, script: &str| {
            let steps = Some(npm::steps(&manifest, script)).filter(|steps| !steps.is_empty())?;
            let flag =
                ["--fix", "--write", "--apply", "--watch"].into_iter().find(|it| steps.iter().any(|step| step.has(it)));
            let obstacle = flag.map(|flag| format!("the script has {flag}, so it would change files or never end"));
            let candidate = self.candidate(name, &[manager, "run", script], SCRIPTS);
            let covered = if name == "tsc" { self.covered_by(&steps) } else { None };
            Some(Candidate { obstacle, covered, ..candidate })
        };
        let compiler = || {
            let program = self.nearest("node_modules/.bin/tsc").unwrap_or_else(|| "tsc".into());
            // Without `--build`, a file that only refers to others checks nothing.
            let build = self.text("tsconfig.json").contains("\"references\"").then_some("--build");
            let command: Vec<_> = [program.as_str()].into_iter().chain(build).chain(["--noEmit"]).collect();
            let covered = || self.covered_by(&[Step::of(&command)]);
            self.has("tsconfig.json")
                .then(|| Candidate { covered: covered(), ..self.candidate("tsc", &command, SCRIPTS) })
        };
        // Of several scripts, one that only checks is taken.
        let best = |name, scripts: &[&str]| {
            scripts.iter().filter_map(|each| script(name, each)).min_by_key(|found| found.obstacle.is_some())
        };
        let mut types = best("tsc", &TYPE_SCRIPTS).or_else(compiler);
        if let Some(types) = types.as_mut().filter(|types| types.covered.as_ref().is_some_and(Vec::is_empty)) {
            types.obstacle = Some("its tsconfig.json covers none of the source files".into());
        }
        types.into_iter().chain(best("lint", &LINT_SCRIPTS)).chain(best("format", &FORMAT_SCRIPTS)).collect()
    }

    /// The source files that these steps check, if they all start tsc on settings of this folder.
    fn covered_by(&self, steps: &[Step]) -> Option<Vec<RepoPath>> {
        let project = |step: &Step| {
            let words = step.plain_words().filter(|_| step.program().ends_with("tsc") && !step.changes_folder())?;
            let named = words.windows(2).find(|pair| ["-p", "--project", "-b", "--build"].contains(&pair[0].as_str()));
            let path = named.map(|pair| pair[1].as_str()).filter(|path| !path.starts_with('-')).unwrap_or(".");
            let config = RepoPath::relative(self.tree.root, &self.tree.root.join(&self.dir).join(path));
            Some(TypeScriptProject::read(self.tree, &config, step.has("-b") || step.has("--build")))
        };
        let projects: Vec<_> = steps.iter().map(project).collect::<Option<_>>()?;
        let sources = self.tree.files.iter().filter(|file| tsconfig::is_source(file));
        Some(sources.filter(|file| projects.iter().any(|project| project.covers(file))).cloned().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One line for each check. One that is off ends in `!`.
    fn proposed(files: &[(&str, &str)]) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in files {
            std::fs::create_dir_all(folder.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(folder.path().join(path), text).unwrap();
        }
        let mut files: Vec<_> = files.iter().map(|(path, _)| RepoPath::from(*path)).collect();
        files.sort();
        let shown = |found: Candidate| {
            format!("{}: {}{}", found.check.name, found.check.command.join(" "), found.obstacle.map_or("", |_| "!"))
        };
        checks(Tree { root: folder.path(), files: &files }).into_iter().map(shown).collect()
    }

    #[test]
    fn each_linter_is_taken_as_the_project_runs_it() {
        let hooks = "repos:\n  - repo: x\n    hooks:\n      - id: mypy\n        args: [--strict]\n        exclude: ^docs/\n      - id: black\n";
        let found = proposed(&[
            ("pyproject.toml", "[tool.ruff]"),
            (
                "Makefile",
                "fmt:\n\truff format a\n\truff check --fix a\nlint:\n\truff format --check a b\n\tuv run ruff check a b\n",
            ),
            ("tox.ini", "[testenv:lint]\ncommands = python -m flake8 a {posargs}"),
            (".pre-commit-config.yaml", hooks),
        ]);
        let expected = [
            "ruff: ruff check --no-fix a b",
            "ruff-format: ruff format --check a b",
            "black: black --check .",
            "flake8: flake8 a",
            "mypy: mypy --strict --exclude=^docs/ .",
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_type_check_counts_only_for_the_sources_that_it_covers() {
        let with = |root| {
            proposed(&[
                ("package.json", r#"{"scripts": {"typecheck": "tsc -b"}}"#),
                ("tsconfig.json", root),
                ("scripts/release.ts", ""),
                ("libs/a/package.json", "{}"),
                ("libs/a/tsconfig.json", r#"{"include": ["src/**/*.ts"]}"#),
                ("libs/a/src/index.ts", ""),
            ])
        };
        assert_eq!(
            with("{\"include\": [\"scripts\"], // only\n}"),
            ["tsc: npm run typecheck!", "libs-a-tsc: tsc --noEmit"]
        );
        assert_eq!(with("{}"), ["tsc: npm run typecheck"]);
        assert_eq!(with(r#"{"files": [], "references": [{"path": "./libs/a"}]}"#), ["tsc: npm run typecheck"]);
    }
}
