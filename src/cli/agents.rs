//! `halt`, `loop` and `hook`: the commands that agents run, or that run agents.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Deserialize;

use super::args::{HookEvent, LimitsArgs};
use super::output::{self, note, print};
use super::session::{ContractSession, Host, OpenProject};
use super::tool_call::ToolCall;
use crate::base::{Context, Error, Result, text};
use crate::ledger::How;
use crate::review::agents::agent_loop::{self, Agent};
use crate::review::agents::{hooks, own_worktree, presets};
use crate::review::run::RunRequest;
use crate::review::state::Project;
use crate::rules::commands;
use crate::rules::loops::LoopEnd;
use crate::settings::personal;
use crate::vcs::{self, Access};

/// The hook protocol cuts output at 10,000 characters.
const LONGEST_OBJECTION: usize = 9_000;
/// Claude Code, Codex and Gemini CLI all block on this exit code, and show stderr to the agent.
const BLOCK: u8 = 2;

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
    let from_settings = || Ok::<_, Error>(presets::command(&personal::agent()?.ok_or_else(presets::none_is_set)?));
    let command = &if typed.is_empty() { from_settings()? } else { typed.into() };
    let mut project = OpenProject::here(Access::Record)?;
    let path = project.repo.path_of(spec)?;
    if in_own_worktree {
        project = OpenProject(own_worktree::open(&project, &path)?);
        note(&format!("working in {}", project.repo.root.display()));
        std::env::set_current_dir(&project.repo.root).cannot("enter the worktree")?;
    }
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

#[derive(Deserialize)]
struct HookInput {
    cwd: Option<PathBuf>,
    tool_name: Option<String>,
    #[serde(default)]
    tool_input: serde_json::Value,
}

/// With no objection it prints nothing, because an explicit `allow` would skip the user's own permission prompt.
pub fn hook(event: HookEvent, host: &Host) -> Result<ExitCode> {
    let json = std::io::read_to_string(std::io::stdin()).cannot("read the hook's input")?;
    let input: HookInput = serde_json::from_str(&json)
        .map_err(|cause| Error::input(format!("the hook's input is not the JSON object that was expected: {cause}")))?;
    let cwd = input.cwd.clone().unwrap_or_else(|| ".".into());
    let objection = match event {
        HookEvent::PreToolUse => objection_to_tool(&input, &cwd)?,
        // Outside a repository or a project, no contract applies.
        HookEvent::Stop if !is_project(&vcs::root_of(&cwd)?) => None,
        HookEvent::Stop => {
            let request = RunRequest { progress: &|_| {}, ..host.request(&LimitsArgs { timeout: None, jobs: None }) };
            hooks::objection_to_stop(&OpenProject(Project::open(&cwd, Access::Record)?), &request)?
        }
    };
    let Some(objection) = objection else { return Ok(ExitCode::SUCCESS) };
    note(&text::shortened(&objection, LONGEST_OBJECTION));
    Ok(ExitCode::from(BLOCK))
}

fn is_project(root: &Path) -> bool {
    [".git", ".jj", ".specdeck"].iter().any(|mark| root.join(mark).exists())
}

fn objection_to_tool(input: &HookInput, cwd: &Path) -> Result<Option<String>> {
    let call = ToolCall::read(input.tool_name.as_deref().unwrap_or_default(), &input.tool_input);
    if let Some(objection) = call.script.as_deref().and_then(commands::objection) {
        return Ok(Some(objection));
    }
    let (mut projects, mut objections) = (HashMap::new(), Vec::new());
    for file in call.writes.iter().map(|file| cwd.join(file)) {
        // A file is judged by the worktree that it is in, which may not be the agent's.
        let folder = file.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(cwd);
        let root = Some(vcs::root_of(folder)?).filter(|root| is_project(root)).unwrap_or_else(|| cwd.into());
        let project = match projects.entry(root) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(unopened) => {
                let project = Project::open(unopened.key(), Access::Look)?;
                unopened.insert(project)
            }
        };
        objections.extend(hooks::objection_to_write(project, &file)?);
    }
    Ok((!objections.is_empty()).then(|| objections.join("\n")))
}
