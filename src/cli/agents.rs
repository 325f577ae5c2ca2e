//! `halt` and `loop`: the command with which an agent gives up, and the one that runs it.

use std::path::Path;

use super::args::LimitsArgs;
use super::output::{self, note, print};
use super::session::{ContractSession, Host, OpenProject};
use crate::base::{Context, Error, Result, text};
use crate::ledger::How;
use crate::review::agents::agent_loop::{self, Agent};
use crate::review::agents::{own_worktree, presets};
use crate::rules::loops::LoopEnd;
use crate::settings::personal;
use crate::vcs::Access;

pub fn halt(spec: &Path, reason: &str) -> Result<()> {
    let session = ContractSession::at(Some(spec), None, None)?.0;
    session.review(How::Command)?.halt(reason)?;
    print(&format!("halted {}; stop working on it until a person edits or seals the contract", session.path))
}

pub fn drive(
    spec: &Path,
    max_rounds: u32,
    limits: &LimitsArgs,
    in_own_worktree: bool,
    typed: &[String],
    host: &Host,
) -> Result<()> {
    let setting = typed.is_empty().then(|| personal::agent()?.ok_or_else(presets::none_is_set)).transpose()?;
    let mut project = OpenProject::here(Access::Record)?;
    let path = project.repo.path_of(spec)?;
    if in_own_worktree {
        project = OpenProject(own_worktree::open(&project, &path)?);
        note(&format!("working in {}", project.repo.root.display()));
    }
    // An agent that starts in a subfolder loads none of the project's hooks.
    if in_own_worktree || setting.is_some() {
        std::env::set_current_dir(&project.repo.root).cannot("enter the worktree")?;
    }
    let command = &match &setting {
        Some(setting) => {
            if let Some(warning) = presets::warning(setting, &project.repo.root)? {
                note(&format!("warning: {warning}"));
            }
            presets::command(setting, &project.repo.root)?
        }
        None => typed.into(),
    };
    let echo = |line: &str| {
        output::progress("");
        note(line);
    };
    let agent = Agent { command, is_from_settings: typed.is_empty(), max_rounds, echo: &echo };
    let outcome = agent_loop::drive(&project, &path, &agent, &host.request(limits))?;
    let (rounds, loop_status) = (text::count(outcome.rounds as usize, "round"), &outcome.loop_status);
    let stop_report = if loop_status.stop_report.is_empty() {
        vec![format!("Attempts: {}", loop_status.history.scores(12))]
    } else {
        loop_status.stop_report.clone()
    };
    print(&format!("{}\n{}", output::verdicts(&outcome.run), stop_report.join("\n")))?;
    let (why, next) = match outcome.end {
        LoopEnd::Passed => return print(&format!("passing after {rounds}; it is ready for review")),
        LoopEnd::AwaitsHuman if outcome.run.head.result().lets_the_agent_stop() => {
            return print(&format!("after {rounds}, only a person's review is left"));
        }
        LoopEnd::AwaitsHuman => ("only a person's rulings are left", "settle them with `specdeck rule`"),
        LoopEnd::Stalled => ("the loop has stalled", "see above"),
        LoopEnd::Halted => ("the agent halted", "see above"),
        LoopEnd::OutOfRounds => ("the round limit is reached", "run it again, or raise --max-rounds"),
    };
    Err(Error::refused(format!("not passing after {rounds}: {why}")).hint(next))
}
