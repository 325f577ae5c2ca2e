//! Begins and resumes loops for the cockpit. Each is a process of its own, which goes on when the cockpit closes.

use std::time::Duration;

use super::own_worktree::{self, OwnWorktree};
use super::presets;
use crate::base::process::{self, Cancel};
use crate::base::{Context, Error, RepoPath, Result};
use crate::contract::Level;
use crate::ledger::Among;
use crate::review::state::{Project, RepoState, loop_lock};
use crate::rules::is_stand_in;
use crate::settings::personal::{self, AgentKind, AgentSetting};
use crate::vcs::{self, Access, Repo};

/// What beginning would do, for a person to read before it is done.
#[derive(Debug, Clone)]
pub struct BeginPlan {
    pub worktree: OwnWorktree,
    /// A loop is running there already.
    pub is_running: bool,
    /// The person's agent or, if they have set none, those to choose from.
    pub agents: Vec<AgentOffer>,
}

#[derive(Debug, Clone)]
pub struct AgentOffer {
    /// The preset that choosing it saves. `None` for the agent that is set already.
    pub to_save: Option<AgentKind>,
    pub command: String,
    pub warning: Option<String>,
}

pub fn plan(project: &Project, state: &RepoState, path: &RepoPath) -> Result<BeginPlan> {
    if is_stand_in(path) {
        return Err(Error::refused("an agent works against a contract, and this change has none").hint("write one"));
    }
    let stopping = |worktree| Ok(BeginPlan { worktree, is_running: true, agents: Vec::new() });
    if loop_lock::is_held(&project.repo, path)? {
        return stopping(OwnWorktree::Existing(project.repo.root.clone()));
    }
    let (worktree, tracked) = (own_worktree::plan(project, state, path)?, state.tracked(path)?);
    if let OwnWorktree::Existing(folder) = &worktree
        && loop_lock::is_held(&Repo::open(folder, Access::Look)?, path)?
    {
        return stopping(worktree);
    }
    if tracked.contract.level != Level::Task || state.is_finished(tracked)? {
        return Err(Error::refused(format!("{path} is no open task, so an agent has nothing to do")));
    }
    let offer = |to_save, setting: AgentSetting| {
        let (command, warning) = (presets::command(&setting, &state.dir)?, presets::warning(&setting, &state.dir)?);
        Ok(AgentOffer { to_save, command: presets::shown(&command), warning })
    };
    let agents = match personal::agent()? {
        Some(setting) => vec![offer(None, setting)?],
        None => presets::installed()
            .into_iter()
            .map(|it| offer(Some(it), AgentSetting::Preset(it)))
            .collect::<Result<_>>()?,
    };
    if agents.is_empty() {
        return Err(presets::none_is_set());
    }
    Ok(BeginPlan { worktree, is_running: false, agents })
}

/// Starts the person's agent in the worktree of `project`, and waits for the loop's first run to begin.
pub fn start(project: &Project, path: &RepoPath, cancel: &Cancel) -> Result<()> {
    let subject = project.subject(path);
    let latest_run = || Ok::<_, Error>(project.ledger.latest(&subject, Among::All, 1)?.first().map(|run| run.id));
    let (run_before, log_before) = (latest_run()?, project.ledger.agent_log(&subject)?);
    let mut command = process::command(process::own_binary().cannot("start the loop")?);
    vcs::pass_on_author(command.arg("loop").arg(project.repo.root.join(path)).current_dir(&project.repo.root));
    let mut child = process::start_unattended(command).cannot("start the loop")?;
    while latest_run()? == run_before && !cancel.is_cancelled() {
        if child.try_wait().cannot("follow the loop")?.is_some_and(|status| !status.success()) {
            let log = project.ledger.agent_log(&subject)?.filter(|log| Some(log) != log_before.as_ref());
            let unknown = format!("the loop ended at once; `specdeck loop {path} --worktree` says why");
            return Err(Error::refused(log.and_then(|log| log.failure).unwrap_or(unknown)));
        }
        if matches!(child.try_wait(), Ok(Some(_))) {
            break;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    // Unless somebody waits for it, an ended process stays in the system's table.
    std::thread::spawn(move || child.wait());
    Ok(())
}
