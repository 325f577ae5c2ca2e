//! Says what specdeck finds in a repository, and what is missing. It runs none of the project's code outside the sandbox.

use std::cell::LazyCell;

use super::detect;
use super::trial::{Answer, Trial};
use crate::base::{Error, RepoPath, Result, text};
use crate::review::state::{LoadOptions, Project, RepoState, load};
use crate::runners::{RunnerConfig, Runners, tool_of};
use crate::scratch;
use crate::settings::{self, SandboxSettings};
use crate::vcs::Vcs;

const NO_SANDBOX: Answer = Answer::NotAsked("that needs a scratch copy and the sandbox");

/// The scratch copy is made only if there is a tool to ask.
type LazyTrial<'a> = LazyCell<Option<Trial<'a>>, Box<dyn FnOnce() -> Option<Trial<'a>> + 'a>>;

pub struct Observation {
    pub subject: &'static str,
    pub found: String,
    /// What to do, if something is missing.
    pub fix: Option<String>,
    /// It is there, but was not seen to work.
    pub is_untried: bool,
}

pub fn present(subject: &'static str, found: impl Into<String>) -> Observation {
    Observation { subject, found: found.into(), fix: None, is_untried: false }
}

pub fn missing(subject: &'static str, found: impl Into<String>, fix: impl Into<String>) -> Observation {
    Observation { subject, found: found.into(), fix: Some(fix.into()), is_untried: false }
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
            let is_confined = matches!(scratch::describe_sandbox(), Ok(Some(_)));
            let trial: LazyTrial = LazyCell::new(Box::new(|| is_confined.then(|| Trial::new(&state).ok()).flatten()));
            found.extend(runners(&state, &trial).into_iter().chain(checks(&state, &trial)).chain(contracts(&state)));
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

fn place(dir: &RepoPath) -> String {
    if dir.is_root() { String::new() } else { format!(" in {dir}/") }
}

/// Only a tool that has answered is ticked.
fn observed(subject: &'static str, name: &str, answer: Answer, fix: String) -> Observation {
    match answer {
        Answer::Version(version) => present(subject, format!("{name} ({version})")),
        Answer::Broken(why) => missing(subject, format!("{name}: {why}"), fix),
        Answer::NotAsked(why) => {
            Observation { is_untried: true, ..present(subject, format!("{name} (not tried: {why})")) }
        }
    }
}

fn runners(state: &RepoState, trial: &LazyTrial) -> Vec<Observation> {
    let runners = Runners::of(state.tree(), &state.settings);
    if runners.all.is_empty() {
        let fix = format!("add a test for a tool that specdeck knows, or a `junit` runner in {}", settings::FILE);
        return vec![missing("tests", "no runner was detected", fix)];
    }
    let observe = |runner: &RunnerConfig| {
        let fix = match (runner.command.first(), tool_of(runner.kind).install_advice()) {
            (Some(program), _) => format!("install {program}, or fix [runners.{}]", runner.name),
            (None, Some(advice)) => advice.into(),
            (None, None) => format!("install {}", runner.kind.word()),
        };
        let answer = trial.as_ref().map_or(NO_SANDBOX, |trial| trial.runner(runner, &runners.all));
        observed("tests", &format!("{}{}", runner.kind.word(), place(&runner.dir)), answer, fix)
    };
    runners.all.iter().map(observe).collect()
}

fn checks(state: &RepoState, trial: &LazyTrial) -> Vec<Observation> {
    let set = &state.settings.checks;
    let mut found = Vec::new();
    for check in set {
        let answer = match trial.as_ref().map_or(NO_SANDBOX, |trial| trial.check(check)) {
            Answer::Broken(why) => Answer::Broken(format!("`{}` cannot start: {why}", check.command_line())),
            answer => answer,
        };
        found.push(observed("checks", &check.name, answer, format!("install it, or fix [checks.{}]", check.name)));
    }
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
