//! Says what specdeck finds in a repository, and what is missing. It runs none of the project's code.

use std::path::{Path, PathBuf};

use super::detect;
use crate::base::{Error, RepoPath, Result, text};
use crate::review::state::{LoadOptions, Project, RepoState, load};
use crate::runners::{RunnerConfig, Runners, tool_of};
use crate::scratch;
use crate::settings::{self, SandboxSettings};
use crate::vcs::Vcs;

pub struct Observation {
    pub subject: &'static str,
    pub found: String,
    /// What to do, if something is missing.
    pub fix: Option<String>,
}

pub fn present(subject: &'static str, found: impl Into<String>) -> Observation {
    Observation { subject, found: found.into(), fix: None }
}

pub fn missing(subject: &'static str, found: impl Into<String>, fix: impl Into<String>) -> Observation {
    Observation { subject, found: found.into(), fix: Some(fix.into()) }
}

pub fn failed(subject: &'static str, error: Error) -> Observation {
    missing(subject, error.cause, error.hint.unwrap_or_else(|| "fix that, and ask again".into()))
}

pub fn examine(project: &Project) -> Vec<Observation> {
    let mut found = vec![match project.repo.vcs {
        Vcs::None => missing("repository", "none, so no change can be judged or stamped", "run `git init`, and commit"),
        vcs => present("repository", format!("{}, at {}", vcs.word(), project.repo.root.display())),
    }];
    match load::current(project, LoadOptions::default()) {
        Ok(state) => {
            found.extend(runners(&state).into_iter().chain(checks(&state)).chain(contracts(&state)));
            found.push(sandbox(&state));
            found.extend(plans(&state).unwrap_or_else(|error| Some(failed("plans", error))));
        }
        Err(error) => found.push(failed("project", error)),
    }
    found.extend(project.decisions().check_readable().err().map(|error| failed("ledger", error)));
    found
}

fn sandbox(state: &RepoState) -> Observation {
    let method = match scratch::describe_sandbox() {
        Ok(Some(method)) => method,
        Ok(None) => {
            let fix = format!("remove `sandbox = false` from {}", settings::personal::file().display());
            return missing("sandbox", "off, so mutants and other people's branches run with your rights", fix);
        }
        Err(error) => return failed("sandbox", error),
    };
    let SandboxSettings { write, network } = match state.settings_in_force([]) {
        Ok(settings) => settings.sandbox,
        Err(error) => return failed("sandbox", error),
    };
    let mut open: Vec<_> = write.iter().map(|path| path.display().to_string()).collect();
    if network {
        open.push("the network".into());
    }
    present("sandbox", if open.is_empty() { method.into() } else { format!("{method}; open: {}", text::listed(&open)) })
}

/// Looks for a program as the system would, and in `more` folders before the `PATH`.
pub fn is_installed(program: &str, dir: &Path, more: impl IntoIterator<Item = PathBuf>) -> bool {
    if program.contains('/') {
        return dir.join(program).is_file();
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    more.into_iter().chain(std::env::split_paths(&path)).any(|folder| folder.join(program).is_file())
}

fn place(dir: &RepoPath) -> String {
    if dir.is_root() { String::new() } else { format!(" in {dir}/") }
}

fn runners(state: &RepoState) -> Vec<Observation> {
    let runners = Runners::of(state.tree(), &state.settings);
    if runners.all.is_empty() {
        let fix =
            format!("add a test for cargo, pytest, vitest, jest or go, or a `junit` runner in {}", settings::FILE);
        return vec![missing("tests", "no runner was detected", fix)];
    }
    let is_ready = |runner: &RunnerConfig| {
        let above = std::iter::successors(Some(runner.dir.clone()), RepoPath::parent);
        let own = above
            .flat_map(|dir| [".venv/bin", "venv/bin", "node_modules/.bin"].map(|bin| state.dir.join(dir.join(bin))));
        let active = std::env::var_os("VIRTUAL_ENV").map(|environment| Path::new(&environment).join("bin"));
        let program = runner.command.first().map_or(runner.kind.word(), String::as_str);
        is_installed(program, &state.dir.join(&runner.dir), own.chain(active))
    };
    let (ready, absent): (Vec<_>, Vec<_>) = runners.all.iter().partition(|runner| is_ready(runner));
    let name = |runner: &RunnerConfig| format!("{}{}", runner.kind.word(), place(&runner.dir));
    let absent = absent.into_iter().map(|runner| {
        let fix = match (runner.command.first(), tool_of(runner.kind).install_advice()) {
            (Some(program), _) => format!("install {program}, or fix [runners.{}]", runner.name),
            (None, Some(advice)) => advice.into(),
            (None, None) => format!("install {}", runner.kind.word()),
        };
        missing("tests", format!("{}: the program was not found", name(runner)), fix)
    });
    (!ready.is_empty())
        .then(|| present("tests", format!("{} (found, not run)", text::listed(ready.into_iter().map(name)))))
        .into_iter()
        .chain(absent)
        .collect()
}

fn checks(state: &RepoState) -> Vec<Observation> {
    let set = &state.settings.checks;
    let (ready, absent): (Vec<_>, Vec<_>) = set.iter().partition(|check| {
        check.command.first().is_some_and(|program| is_installed(program, &state.dir.join(&check.dir), []))
    });
    let mut found = Vec::new();
    if !ready.is_empty() {
        found.push(present("checks", text::listed(ready.iter().map(|check| &check.name))));
    }
    found.extend(absent.iter().map(|check| {
        missing(
            "checks",
            format!("`{}` cannot start", check.command_line()),
            format!("install it, or fix [checks.{}]", check.name),
        )
    }));
    let tool = |name: &str| name.rsplit('-').next().unwrap_or(name).trim_start_matches("rust").to_owned();
    let is_set = |name: &str| set.iter().any(|check| check.name == name || check.command_line().contains(&tool(name)));
    let unused: Vec<_> =
        detect::checks(state.tree()).into_iter().map(|found| found.check.name).filter(|name| !is_set(name)).collect();
    let unused_names = format!("{} could be required", text::listed(&unused));
    found.extend(match (state.dir.join(settings::FILE).exists(), unused.is_empty()) {
        (false, true) => Some(missing("settings", format!("no {}", settings::FILE), "run `specdeck setup`")),
        (false, false) => {
            Some(missing("settings", format!("no {}; {unused_names}", settings::FILE), "run `specdeck setup`"))
        }
        (true, false) => {
            Some(missing("checks", unused_names, format!("switch them on under [checks] in {}", settings::FILE)))
        }
        (true, true) => set.is_empty().then(|| present("checks", "none are required")),
    });
    found
}

fn contracts(state: &RepoState) -> Vec<Observation> {
    let mut found = vec![match state.contracts.len() {
        0 => missing("contracts", "none", "run `specdeck new NAME`"),
        count => present("contracts", format!("{count}, of which {} sealed", state.open_seals.len())),
    }];
    if !state.broken.is_empty() {
        let paths = text::listed(state.broken.iter().map(|(path, _)| path));
        found.push(missing("contracts", format!("cannot load {paths}"), "`specdeck lint` says why"));
    }
    found
}

fn plans(state: &RepoState) -> Result<Option<Observation>> {
    let rows = super::plans::rows(state)?;
    let waiting: Vec<_> = rows.iter().filter(|row| row.contract.is_none() || row.is_edited).collect();
    Ok(match waiting.first() {
        Some(first) => Some(missing(
            "plans",
            format!("{} of {} have no contract, or were edited since", waiting.len(), rows.len()),
            format!("run `specdeck import {}`", first.plan.path),
        )),
        None => (!rows.is_empty()).then(|| present("plans", format!("{}, all imported", rows.len()))),
    })
}
