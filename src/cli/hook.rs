//! `hook`: reads an agent's question, and answers in the form that this agent understands.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Deserialize;
use serde_json::{Value, json};

use super::args::{HookEvent, LimitsArgs};
use super::output::{self, note, print};
use super::session::{Host, OpenProject};
use super::tool_call::ToolCall;
use crate::base::{Context, Error, Result, text};
use crate::review::agents::hooks;
use crate::review::run::RunRequest;
use crate::review::state::Project;
use crate::rules::commands;
use crate::vcs::{self, Access};

/// The hook protocol cuts output at 10,000 characters.
const LONGEST_OBJECTION: usize = 9_000;
/// Claude Code, Codex and Gemini CLI all block on this exit code, and show stderr to the agent.
const BLOCK: u8 = 2;
/// The background tasks that end, and then wake the agent. A command may be a server, which never ends.
const HELPERS: [&str; 3] = ["subagent", "workflow", "teammate"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct HookInput {
    cwd: Option<PathBuf>,
    hook_event_name: Option<String>,
    tool_name: Option<String>,
    tool_input: Value,
    background_tasks: Value,
    timestamp: Value,
    /// The rest are Cursor's.
    cursor_version: Value,
    workspace_roots: Vec<PathBuf>,
    status: Value,
}

impl HookInput {
    /// Copilot CLI and Cursor load Claude Code's hooks, and read an objection from stdout. Copilot CLI also refuses the
    /// tool on any exit code but 0. It is known by a time beside Claude Code's name for the event.
    fn wants_json(&self) -> bool {
        let has_claudes_name = matches!(self.hook_event_name.as_deref(), Some("PreToolUse" | "Stop"));
        has_claudes_name && !self.timestamp.is_null() || !self.cursor_version.is_null()
    }

    /// Whether the turn ends although the agent is not done: it waits for its helpers, or the user has stopped it.
    fn is_a_pause(&self) -> bool {
        let is_at_work = |task: &Value| {
            HELPERS.iter().any(|kind| task["type"] == *kind)
                && ["running", "pending"].iter().any(|it| task["status"] == *it)
        };
        self.background_tasks.as_array().is_some_and(|tasks| tasks.iter().any(is_at_work)) || self.status == "aborted"
    }
}

/// With no objection it prints nothing, because an explicit `allow` would skip the user's own permission prompt.
pub fn hook(event: HookEvent, host: &Host) -> Result<ExitCode> {
    let json = std::io::read_to_string(std::io::stdin()).cannot("read the hook's input")?;
    let input: HookInput = serde_json::from_str(&json)
        .map_err(|cause| Error::input(format!("the hook's input is not the JSON object that was expected: {cause}")))?;
    let folders = input.cwd.iter().chain(&input.workspace_roots);
    let cwd = folders.map(PathBuf::as_path).find(|folder| *folder != "").unwrap_or(Path::new("."));
    let objection = match event {
        HookEvent::PreToolUse => objection_to_tool(&input, cwd),
        HookEvent::Stop if input.is_a_pause() => Ok(None),
        HookEvent::Stop => objection_to_stop(cwd, host),
    };
    let objection = match objection {
        Err(error) if input.wants_json() => {
            output::report(&error);
            None
        }
        objection => objection?,
    };
    match objection.map(|objection| text::shortened(&objection, LONGEST_OBJECTION)) {
        None => Ok(ExitCode::SUCCESS),
        Some(objection) if input.wants_json() => {
            print(&as_json(event, &objection).to_string()).map(|()| ExitCode::SUCCESS)
        }
        Some(objection) => {
            note(&objection);
            Ok(ExitCode::from(BLOCK))
        }
    }
}

/// It has the keys of Copilot CLI, of Cursor and of Claude Code, so that taking one for another costs nothing.
fn as_json(event: HookEvent, objection: &str) -> Value {
    match event {
        HookEvent::PreToolUse => json!({
            "permissionDecision": "deny", "permissionDecisionReason": objection,
            "permission": "deny", "agent_message": objection,
            "hookSpecificOutput":
                {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": objection},
        }),
        HookEvent::Stop => json!({"decision": "block", "reason": objection, "followup_message": objection}),
    }
}

fn is_project(root: &Path) -> bool {
    [".git", ".jj", ".specdeck"].iter().any(|mark| root.join(mark).exists())
}

/// An agent that has entered a submodule still answers to the repository around it.
fn objection_to_stop(cwd: &Path, host: &Host) -> Result<Option<String>> {
    let request = RunRequest { progress: &|_| {}, ..host.request(&LimitsArgs { timeout: None, jobs: None }) };
    // Outside a repository or a project, no contract applies.
    let mut next = Some(vcs::root_of(cwd)?).filter(|root| is_project(root));
    while let Some(root) = next {
        let objection = hooks::objection_to_stop(&OpenProject(Project::open(&root, Access::Record)?), &request)?;
        if objection.is_some() {
            return Ok(objection);
        }
        next = vcs::superproject_of(&root)?;
    }
    Ok(None)
}

fn objection_to_tool(input: &HookInput, cwd: &Path) -> Result<Option<String>> {
    let call = ToolCall::read(input.tool_name.as_deref().unwrap_or_default(), &input.tool_input);
    if let Some(objection) = call.script.as_deref().and_then(commands::objection) {
        return Ok(Some(objection));
    }
    let (mut projects, mut objections) = (HashMap::new(), Vec::new());
    for file in call.files_from(cwd) {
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
