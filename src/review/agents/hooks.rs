//! What an agent's hooks hold against it. Each gives the objection, or `None`.

use std::cell::LazyCell;
use std::path::Path;

use super::briefing::{self, LoopStatus};
use crate::base::{Error, RepoPath, Result};
use crate::contract::Level;
use crate::ledger::{EventKind, How, Role, Run, Signer, Version};
use crate::review::decide;
use crate::review::run::{self, Purpose, RunRequest};
use crate::review::state::{LoadOptions, Project, Roles, load, terms};
use crate::rules::writes::{self, WriteFacts};
use crate::rules::{DecisionLog, Selection, TrackedContract, loops, sandbox};
use crate::scratch;
use crate::settings::Settings;

pub fn objection_to_write(project: &Project, file: &Path) -> Result<Option<String>> {
    let repo = &project.repo;
    // A link is judged by where it leads.
    let file = file.canonicalize().unwrap_or_else(|_| file.into());
    let path = repo.path_of(&file)?;
    if [&repo.state_dir, &crate::vcs::outbox_dir(&repo.root)].iter().any(|own| repo.root.join(&path).starts_with(own)) {
        return Ok(Some(format!("{path} is part of specdeck's ledger, which only specdeck writes.")));
    }
    if path.is_outside() {
        return Ok(None);
    }
    let decisions = project.decisions();
    decisions.check_readable()?;
    let require_seal = || Settings::load(&repo.root).map(|settings| settings.require_seal);
    // Without a seal, or the demand for one, there is no need to look at the commits and files.
    if decisions.ever_sealed().next().is_none() && !require_seal()? {
        return Ok(None);
    }
    let state = load::of_seals(project)?;
    let is_here = |path: &RepoPath| state.has_contract(path) || state.broken.iter().any(|(broken, _)| broken == path);
    let (mut sealed, mut in_play, roles) = (Vec::new(), Vec::new(), Roles::find(&state)?);
    for (path, seal) in state.open_seals.iter().filter(|(path, _)| is_here(path)) {
        let missing = || Error::system(format!("the ledger lacks the sealed text of {path}")).hint("seal it again");
        let contract = terms::contract_at(&project.ledger, &seal.digest)?.ok_or_else(missing)?;
        // Breaking a sealed contract, or calling it something other than a task, does not take it out of play.
        let is_a_task = state.tracked(path).is_ok_and(|tracked| tracked.contract.level == Level::Task);
        if contract.level == Level::Task && (roles.in_play.contains_key(path) || !is_a_task) {
            in_play.push(path);
        }
        sealed.push(contract);
    }
    let (grants, is_chore) = (state.grants()?, state.exemptions()?.is_chore(&path));
    let mut facts =
        WriteFacts { sealed: &sealed, in_play: &in_play, is_chore, grants, require_seal: false, is_ignored: false };
    if in_play.is_empty() && writes::objection(&path, &facts).is_none() {
        facts.require_seal = require_seal()?;
    }
    // Asking git takes longer than the rest, and matters only where there is an objection.
    facts.is_ignored = writes::objection(&path, &facts).is_some() && repo.ignores(&path)?;
    Ok(writes::objection(&path, &facts))
}

/// The failures that the agent can still fix. A stall, a halt or a wait for a ruling lets it stop.
pub fn objection_to_stop(project: &Project, request: &RunRequest) -> Result<Option<String>> {
    let state = load::current(project, LoadOptions::default())?;
    let has_changes = !state.base_diff(None)?.changes.is_empty();
    let roles = Roles::find(&state)?;
    let mut tasks = roles.tasks(Role::InPlay)?;
    // Calling itself something other than a task does not take a sealed contract out of play.
    let has_broken_seal = |tracked: &&TrackedContract| tracked.seal.is_some() && !tracked.is_as_sealed();
    let others = state.contracts.iter().filter(|tracked| !roles.in_play.contains_key(tracked.path()));
    tasks.extend(others.filter(has_broken_seal).filter(|tracked| tracked.contract.level != Level::Task));
    tasks.retain(|tracked| {
        (has_changes || tracked.seal.is_some()) && state.decisions.halt(tracked.path(), &tracked.digest).is_none()
    });
    let sealed_but_broken = state.broken.iter().filter(|(path, _)| state.open_seals.contains_key(path));
    let (mut objections, signer) = (Vec::new(), LazyCell::new(|| decide::signer(project, How::Command)));
    for (path, problem) in sealed_but_broken {
        let version = Version { snapshot: state.snapshot.tree.clone(), ..Default::default() };
        if hold(project, &state.decisions, &signer, path, version) {
            objections.push(problem.to_string());
        }
    }
    let (mut runs, mut unrun) = (Vec::new(), Vec::new());
    for tracked in tasks {
        match run::of_this_snapshot(project, &state, tracked)? {
            Some(run) => runs.push((run, tracked)),
            None => unrun.push((tracked, Selection::WithAll)),
        }
    }
    let own_run =
        |tracked: &TrackedContract| format!("Run `specdeck lifecycle {}` yourself before you stop.", tracked.path());
    if !unrun.is_empty() {
        match scratch::describe_sandbox() {
            Ok(_) => {
                let request = RunRequest { purpose: Purpose::StopHook, ..request.clone() };
                let made = run::execute_as(project, &roles, &unrun, &request)?;
                runs.extend(made.into_iter().zip(unrun.iter().map(|(tracked, _)| *tracked)));
            }
            Err(refusal) => {
                for (tracked, _) in unrun {
                    if hold(project, &state.decisions, &signer, tracked.path(), state.version(tracked)) {
                        objections.push(format!(
                            "# {}\n\n{} The hook did not: {}.",
                            tracked.path(),
                            own_run(tracked),
                            refusal.cause
                        ));
                    }
                }
            }
        }
    }
    for (run, tracked) in runs.iter().filter(|(run, _)| can_be_fixed(run)) {
        let loop_status = LoopStatus::after(&project.ledger, &state, run)?;
        let version = &run.head.facts.version;
        // An agent that cannot repair the set-up hears of it once, and has not stalled.
        let is_told =
            briefing::set_up_fault(run).is_some() && loops::was_held_at(&state.decisions, &run.head.subject, version);
        if loop_status.history.stall.is_none()
            && !is_told
            && hold(project, &state.decisions, &signer, tracked.path(), version.clone())
        {
            let mut summary = briefing::failure_summary(run, &tracked.contract, &loop_status);
            if run.head.facts.is_confined && run.checks.iter().any(sandbox::may_be_the_sandboxs_doing) {
                summary = format!(
                    "{} This hook ran the tests in a sandbox, and takes your run instead.\n\n{summary}",
                    own_run(tracked)
                );
            }
            objections.push(format!("# {}\n\n{summary}", tracked.path()));
        }
    }
    Ok((!objections.is_empty()).then(|| objections.join("\n")))
}

fn can_be_fixed(run: &Run) -> bool {
    !run.head.is_passing() && !briefing::only_awaits_human(run)
}

/// Whether to send the agent back. It is not sent back twice to the same version, nor if that could not be noted.
fn hold(project: &Project, decisions: &DecisionLog, signer: &Signer, path: &RepoPath, version: Version) -> bool {
    let subject = project.subject(path);
    let was_idle = loops::was_held_at(decisions, &subject, &version);
    let kind = if was_idle { EventKind::Idle { version } } else { EventKind::Held { version } };
    project.ledger.record(&subject, signer, &kind).inspect_err(|error| project.warn(error)).is_ok() && !was_idle
}
