//! The rule that a pass counts only if the project's code came from the tested tree.
//!
//! A script of ours runs in each Python or Node process, and notes the project's files that it loads from elsewhere.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::{RunnerRequest, TestEnv, ToolError};
use crate::base::TempFolder;
use crate::vcs;

/// The folder with the script, its orders and its notes.
pub struct OriginCheck(TempFolder);

/// The checkouts whose code must not be loaded. For a scratch copy, the working copy is one of them.
pub fn other_checkouts(env: &TestEnv) -> Vec<PathBuf> {
    let working_copy = (env.tree.root != env.home).then(|| env.home.to_owned());
    working_copy.into_iter().chain(vcs::other_checkouts(env.home)).collect()
}

/// The worktrees inside the runner's folder. A tool that searches for tests would find theirs too.
pub fn nested_checkouts(request: &RunnerRequest) -> Vec<PathBuf> {
    other_checkouts(request.env).into_iter().filter(|other| other.starts_with(request.dir())).collect()
}

impl OriginCheck {
    /// `suspects` are folders that hold other versions of the project's code.
    pub fn new(env: &TestEnv, suspects: &[PathBuf], files: &[(&str, &str)]) -> Result<Self, ToolError> {
        let folder = env.temp_folder()?;
        for (name, text) in files {
            fs::write(folder.path().join(name), text)?;
        }
        let root = env.tree.root.canonicalize()?;
        let folders: Vec<_> = [&root].into_iter().chain(suspects).map(|path| path.as_os_str().as_bytes()).collect();
        fs::write(folder.path().join("checkouts"), folders.join(&0))?;
        fs::write(folder.path().join("foreign"), "")?;
        Ok(Self(folder))
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    /// The project's files that were loaded from outside the tree.
    pub fn foreign_files(&self) -> Result<BTreeSet<PathBuf>, ToolError> {
        let notes = fs::read(self.folder().join("foreign"))?;
        let paths = notes.split(|byte| *byte == 0).filter(|path| !path.is_empty());
        Ok(paths.map(|path| OsStr::from_bytes(path).into()).collect())
    }
}

pub fn is_installed(file: &Path) -> bool {
    file.iter().any(|part| ["node_modules", "site-packages", "dist-packages"].map(OsStr::new).contains(&part))
}

/// Fails if any file came from elsewhere. `for_a_copy` says what to do about an installed copy.
pub fn refuse_any(env: &TestEnv, foreign: &BTreeSet<PathBuf>, for_a_copy: &str) -> Result<(), ToolError> {
    let Some(first) = foreign.first() else { return Ok(()) };
    let (source, advice) = match (is_installed(first), env.scratch) {
        (true, _) => ("an installed copy", for_a_copy.into()),
        (false, Some(_)) => ("another checkout", "have the runner's `command` build it in the scratch copy".into()),
        (false, None) => ("another checkout", format!("give {} an install of its own", env.home.display())),
    };
    let cause = format!("the tests loaded {} from {source}, not from the code under test; {advice}", first.display());
    let all: Vec<_> = foreign.iter().map(|file| file.display().to_string()).collect();
    Err(ToolError { cause, output: all.join("\n") })
}

/// The value that the command would see.
pub fn variable(command: &Command, name: &str) -> Option<OsString> {
    match command.get_envs().find(|(key, _)| *key == name) {
        Some((_, value)) => value.map(OsStr::to_owned),
        None => env::var_os(name),
    }
}

/// Puts folders at the front of one of the command's search paths.
pub fn put_in_front(command: &mut Command, name: &str, folders: impl IntoIterator<Item = PathBuf>) {
    let later = variable(command, name).filter(|value| !value.is_empty());
    let parts: Vec<_> = folders.into_iter().map(PathBuf::into_os_string).chain(later).collect();
    command.env(name, parts.join(OsStr::new(":")));
}
