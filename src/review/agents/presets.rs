//! The command line of the person's agent.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Map, json};

use super::hook_files::{self, SettingsFile};
use super::hook_trust;
use crate::base::{Error, Result, process, shell, text};
use crate::settings::personal::{self, AgentKind, AgentSetting};

/// The commands of specdeck that an agent may run without being asked.
const ALLOWED: [&str; 5] = ["contract", "lifecycle", "prove", "probe", "halt"];
/// A longer word is a file's worth of settings, and only its start is shown.
const LONGEST_SHOWN: usize = 200;

/// Nobody is there to answer a prompt, so each preset may edit the worktree at `root` and check its work. It also
/// keeps the hooks on, which the agent would skip in a folder that it has not seen before.
pub fn command(setting: &AgentSetting, root: &Path) -> Result<Vec<String>> {
    let kind = match setting {
        AgentSetting::Command(command) => return Ok(command.clone()),
        AgentSetting::Preset(kind) => *kind,
    };
    let allowed = |tool: &str, rest: &str| ALLOWED.map(|verb| format!("{tool}(specdeck {verb}{rest})")).join(",");
    let (start, last) = match kind {
        AgentKind::Claude => ("claude -p --permission-mode acceptEdits --allowedTools", allowed("Bash", ":*")),
        AgentKind::Codex => ("codex exec --sandbox workspace-write --config", hook_trust::codex_hooks_setting(root)?),
        // With `--skip-trust` it would start, but without the project's settings.
        AgentKind::Gemini => (
            "env GEMINI_CLI_TRUST_WORKSPACE=true gemini --approval-mode auto_edit --allowed-tools",
            allowed("run_shell_command", ""),
        ),
    };
    let mut words: Vec<_> = start.split(' ').map(String::from).chain([last]).collect();
    if kind == AgentKind::Claude && !has_hooks(kind, root)? {
        let hooks = hook_files::hooks(kind).map(|hook| (hook.event.to_owned(), json!([hook.group()])));
        words.extend(["--settings".into(), json!({"hooks": Map::from_iter(hooks)}).to_string()]);
    }
    Ok(words)
}

fn has_hooks(kind: AgentKind, root: &Path) -> Result<bool> {
    Ok(SettingsFile::read(&hook_files::file(kind, root))?.has_hooks(kind))
}

/// Why a preset will run without the hooks, if it will.
pub fn warning(setting: &AgentSetting, root: &Path) -> Result<Option<String>> {
    let AgentSetting::Preset(kind) = *setting else { return Ok(None) };
    // It takes hooks only from its settings files.
    if kind == AgentKind::Gemini && !has_hooks(kind, root)? {
        return Ok(Some("Gemini CLI has no hooks here; `specdeck install-hooks --agent gemini` adds them".into()));
    }
    Ok(hook_trust::switched_off(kind, root)?.map(|fix| format!("hooks are switched off in {}; {fix}", kind.title())))
}

/// The command as a line for a person to read.
pub fn shown(command: &[String]) -> String {
    let short = |word: &String| if word.len() > LONGEST_SHOWN { text::shortened(word, 24) } else { word.clone() };
    shell::joined(&command.iter().map(short).collect::<Vec<_>>())
}

pub fn is_any_at_hand() -> bool {
    personal::agent().is_ok_and(|setting| setting.is_some() || !installed().is_empty())
}

/// The known agents that are on `PATH`. None of them is started.
pub fn installed() -> Vec<AgentKind> {
    let is_program = |file: &Path| file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    let folders = process::folders_on_path();
    let is_installed = |kind: &AgentKind| folders.iter().any(|folder| is_program(&folder.join(kind.program())));
    AgentKind::ALL.into_iter().filter(is_installed).collect()
}

pub fn none_is_set() -> Error {
    let line = match installed().first() {
        Some(kind) => format!("preset = \"{}\"", kind.program()),
        None => "command = [\"PROGRAM\", \"FLAG\"]".into(),
    };
    Error::input("no agent is set").hint(format!("put `{line}` under [agent] in {}", personal::file().display()))
}
