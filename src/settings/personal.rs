//! The person's own `config.toml`, which no project can change. The cockpit reads its theme and keys from it too.

use std::io::ErrorKind;
use std::path::PathBuf;

use etcetera::BaseStrategy;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::base::files::{IfExists, write_whole};
use crate::base::{Error, Result, text};

/// The agents whose command lines and hooks specdeck knows. Each is named as its program is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, clap::ValueEnum, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum AgentKind {
    Claude,
    Codex,
    Gemini,
}

impl AgentKind {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    pub fn program(self) -> &'static str {
        self.into()
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        }
    }
}

/// The table `[agent]`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "AgentTable")]
pub enum AgentSetting {
    Preset(AgentKind),
    Command(Vec<String>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AgentTable {
    preset: Option<AgentKind>,
    command: Option<Vec<String>>,
}

impl TryFrom<AgentTable> for AgentSetting {
    type Error = &'static str;

    fn try_from(table: AgentTable) -> Result<Self, Self::Error> {
        match (table.preset, table.command) {
            (Some(preset), None) => Ok(Self::Preset(preset)),
            (None, Some(command)) if !command.is_empty() => Ok(Self::Command(command)),
            _ => Err("[agent] needs either a `preset` or a `command` with a program in it"),
        }
    }
}

pub fn file() -> PathBuf {
    // Without a home folder there is no such file. A relative path would be the project's.
    etcetera::choose_base_strategy()
        .map_or_else(|_| "/".into(), |folders| folders.config_dir())
        .join("specdeck/config.toml")
}

fn faulty(cause: &str) -> Error {
    Error::input(format!("cannot read {}: {}", file().display(), text::one_line(cause))).hint("fix it")
}

fn content() -> Result<String> {
    match std::fs::read_to_string(file()) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        content => content.map_err(|error| faulty(&error.to_string())),
    }
}

/// Each caller reads only its own keys, so that a mistake in another's does not stop it.
fn read<T: DeserializeOwned>() -> Result<T> {
    toml::from_str(&text::normalised(&content()?)).map_err(|error| faulty(&error.to_string()))
}

pub fn wants_sandbox() -> Result<bool> {
    #[derive(Deserialize)]
    struct Choice {
        sandbox: Option<bool>,
    }
    Ok(read::<Choice>()?.sandbox.unwrap_or(true))
}

pub fn agent() -> Result<Option<AgentSetting>> {
    #[derive(Deserialize)]
    struct Choice {
        agent: Option<AgentSetting>,
    }
    Ok(read::<Choice>()?.agent)
}

/// Adds `[agent]` to the file, unless it has one.
pub fn choose_agent(kind: AgentKind) -> Result<()> {
    if agent()?.is_some() {
        return Ok(());
    }
    let before = content()?;
    let gap = if before.is_empty() { "" } else { "\n" };
    write_whole(&file(), format!("{before}{gap}[agent]\npreset = \"{}\"\n", kind.program()), IfExists::Replace)
}
