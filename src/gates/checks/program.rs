//! Finds a check's program. A worktree or a scratch copy that lacks an installed tool borrows it, as pytest does.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::CheckEnv;
use crate::base::{RepoPath, TempFolder, process};
use crate::runners::{poetry_environment, put_in_front};
use crate::{scratch, vcs};

const PACKAGE_MANAGERS: [&str; 5] = ["npm", "npx", "pnpm", "yarn", "bun"];

pub struct ProgramFinder<'a> {
    env: &'a CheckEnv<'a>,
    dir: &'a RepoPath,
    /// It holds the stand-in for another checkout's environment while the check runs.
    stand_in: Option<TempFolder>,
}

impl<'a> ProgramFinder<'a> {
    pub fn new(env: &'a CheckEnv<'a>, dir: &'a RepoPath) -> Self {
        Self { env, dir, stand_in: None }
    }

    /// The command without its arguments. Keep the finder until it has run.
    pub fn command(&mut self, program: &str) -> io::Result<Command> {
        let dir = self.env.tree.root.join(self.dir);
        let (path, environment) = if program.contains('/') { self.by_path(program)? } else { self.by_name(program)? };
        let mut command = process::command(path);
        command.current_dir(dir);
        if let Some(copy) = self.env.scratch {
            copy.apply_to(&mut command);
        }
        if let Some(environment) = environment {
            put_in_front(command.env("VIRTUAL_ENV", &environment), "PATH", [environment.join("bin")]);
        }
        Ok(command)
    }

    /// Only what was installed is borrowed. Another checkout's script would be other code.
    fn by_path(&mut self, program: &str) -> io::Result<(PathBuf, Option<PathBuf>)> {
        let own = self.env.tree.root.join(self.dir).join(program);
        if own.exists() {
            return Ok((own, None));
        }
        let relative = RepoPath::relative(self.env.tree.root, &own);
        for other in self.checkouts().iter().map(|root| root.join(&relative)).filter(|other| other.is_file()) {
            let environment = other.ancestors().nth(2).filter(|folder| folder.join("pyvenv.cfg").is_file());
            if let Some((environment, name)) = environment.zip(other.file_name()) {
                let environment = self.borrowed(environment)?;
                return Ok((environment.join("bin").join(name), Some(environment)));
            }
            if program.contains("node_modules/.bin/") {
                return Ok((other, None));
            }
        }
        Ok((own, None))
    }

    fn by_name(&mut self, name: &str) -> io::Result<(PathBuf, Option<PathBuf>)> {
        if name == "poetry" {
            // Poetry would make an empty environment for each new path.
            let environment = self.checkouts().iter().find_map(|root| self.of_poetry(root));
            return Ok((name.into(), environment.map(|it| self.borrowed(&it)).transpose()?));
        }
        if process::folders_on_path().iter().any(|folder| folder.join(name).is_file()) {
            return Ok((name.into(), None));
        }
        for root in [self.env.tree.root.to_owned()].into_iter().chain(self.checkouts()) {
            let folders: Vec<_> = self.dir.ancestors().map(|dir| root.join(dir)).collect();
            let mut of_node = folders.iter().map(|folder| folder.join("node_modules/.bin").join(name));
            if let Some(program) = of_node.find(|program| program.is_file()) {
                return Ok((program, None));
            }
            let has_it = |environment: &PathBuf| environment.join("bin").join(name).is_file();
            let mut environments = folders.iter().flat_map(|folder| [folder.join(".venv"), folder.join("venv")]);
            if let Some(environment) = environments.find(has_it).or_else(|| self.of_poetry(&root).filter(has_it)) {
                let environment = self.borrowed(&environment)?;
                return Ok((environment.join("bin").join(name), Some(environment)));
            }
        }
        Ok((name.into(), None))
    }

    /// The working copy, and the main checkout if that is another.
    fn checkouts(&self) -> Vec<PathBuf> {
        let home = self.env.scratch.map_or(self.env.tree.root, |copy| copy.original());
        [home.to_owned()].into_iter().chain(vcs::other_checkouts(home).into_iter().next()).collect()
    }

    fn of_poetry(&self, root: &Path) -> Option<PathBuf> {
        let project = self.dir.ancestors().map(|dir| root.join(dir)).find(|dir| {
            let manifest = std::fs::read_to_string(dir.join("pyproject.toml")).unwrap_or_default();
            dir.join("poetry.lock").is_file() || manifest.contains("[tool.poetry")
        })?;
        poetry_environment(&project, self.env.sandbox, self.env.cancel)
    }

    /// The environment to use in place of `original`, so that an editable install leads to the code under test.
    fn borrowed(&mut self, original: &Path) -> io::Result<PathBuf> {
        let root = self.env.tree.root;
        let made = match self.env.scratch {
            _ if original.starts_with(root) => return Ok(original.into()),
            Some(copy) => copy.python_environment(original),
            None if vcs::other_checkouts(root).is_empty() => return Ok(original.into()),
            None => {
                let folder = self.env.sandbox.map_or_else(TempFolder::new, |sandbox| sandbox.temp_folder())?;
                scratch::python_stand_in(original, root, &self.stand_in.insert(folder).path().join("environment"))
            }
        };
        made.map_err(io::Error::other)
    }

    /// Whether the program is a Node tool in a folder whose packages are not installed, so that it can resolve no import.
    pub fn lacks_packages(&self, program: &str) -> bool {
        let tree = self.env.tree;
        let has_dependencies =
            |dir: RepoPath| tree.text(&dir.join("package.json")).is_some_and(|it| it.contains("ependencies\""));
        let is_installed = |folder: &Path| folder.join("node_modules").is_dir() || folder.join(".pnp.cjs").is_file();
        (PACKAGE_MANAGERS.contains(&program) || program.contains("node_modules/"))
            && self.dir.ancestors().any(has_dependencies)
            && !tree.root.join(self.dir).ancestors().any(is_installed)
    }
}
