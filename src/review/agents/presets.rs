//! The command line of the person's agent.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::base::Error;
use crate::settings::personal::{self, AgentKind, AgentSetting};

/// Nobody is there to answer a prompt, so each preset may edit its worktree and check its work.
pub fn command(setting: &AgentSetting) -> Vec<String> {
    let kind = match setting {
        AgentSetting::Command(command) => return command.clone(),
        AgentSetting::Preset(kind) => *kind,
    };
    let flags: &[&str] = match kind {
        AgentKind::Claude => &[
            "-p",
            "--permission-mode",
            "acceptEdits",
            "--allowedTools",
            "Bash(specdeck contract:*),Bash(specdeck lifecycle:*),Bash(specdeck prove:*),Bash(specdeck probe:*),Bash(specdeck halt:*)",
        ],
        AgentKind::Codex => &["exec", "--sandbox", "workspace-write"],
        AgentKind::Gemini => &["--skip-trust", "--approval-mode", "auto_edit"],
    };
    [kind.program()].iter().chain(flags).map(|word| (*word).into()).collect()
}

/// The known agents that are on `PATH`. None of them is started.
pub fn installed() -> Vec<AgentKind> {
    let is_program = |file: &Path| file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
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
