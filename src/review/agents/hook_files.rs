//! Specdeck's two hooks as each agent's settings spell them, and how they are found and added there.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::{Value, json};

use crate::base::{Context, Error, Result, text};
use crate::settings::personal::AgentKind;

/// Copilot CLI and Gemini CLI refuse the tool if its hook cannot start, which would lock out a teammate without specdeck.
const IF_INSTALLED: &str = "command -v specdeck >/dev/null || exit 0; ";

pub struct Hook {
    /// The agent's name for the moment at which it runs.
    pub event: &'static str,
    call: &'static str,
    /// Matches the tools that write files or run commands.
    tools: Option<&'static str>,
    /// In the agent's unit.
    timeout: u32,
}

impl Hook {
    /// As the settings list it.
    pub fn group(&self) -> Value {
        let command = format!("{IF_INSTALLED}{}", self.call);
        let hooks = json!([{"type": "command", "command": command, "timeout": self.timeout}]);
        self.tools.map_or_else(|| json!({"hooks": hooks}), |tools| json!({"matcher": tools, "hooks": hooks}))
    }

    /// Where the settings have it: the number of its group, and its number in that.
    pub fn position_in(&self, settings: &Value) -> Option<(usize, usize)> {
        let is_it = |hook: &Value| hook["command"].as_str().is_some_and(|command| command.contains(self.call));
        let mut groups = settings["hooks"][self.event].as_array()?.iter().enumerate();
        groups.find_map(|(at, group)| Some((at, group["hooks"].as_array()?.iter().position(is_it)?)))
    }

    /// Keeps the tools that the user has added, and a command of their own making.
    fn bring_up_to_date(&self, group: &CstObject, at: usize) -> Option<()> {
        let hooks = group.array_value("hooks")?.elements();
        let command = hooks.get(at)?.as_object()?.get("command")?;
        if command.value()?.to_serde_value()? == self.call {
            command.set_value(format!("{IF_INSTALLED}{}", self.call).into());
        }
        let matcher = group.get("matcher").filter(|_| hooks.len() == 1)?;
        let before = matcher.value()?.as_string_lit()?.decoded_value().ok().filter(|it| !["", "*"].contains(&&**it))?;
        let mut tools: Vec<_> = before.split('|').collect();
        tools.extend(self.tools?.split('|').filter(|tool| before.split('|').all(|known| known != *tool)));
        if tools.join("|") != before {
            matcher.set_value(tools.join("|").into());
        }
        Some(())
    }
}

pub fn hooks(kind: AgentKind) -> [Hook; 2] {
    let (before_tool, tools, on_stop, units_per_second) = match kind {
        AgentKind::Claude => {
            ("PreToolUse", "Edit|Write|MultiEdit|NotebookEdit|Bash|Monitor|PowerShell|mcp__.*", "Stop", 1)
        }
        AgentKind::Codex => ("PreToolUse", "apply_patch|Bash|mcp__.*", "Stop", 1),
        AgentKind::Gemini => ("BeforeTool", "write_file|replace|run_shell_command|mcp_.*", "AfterAgent", 1000),
    };
    [
        Hook {
            event: before_tool,
            call: "specdeck hook pre-tool-use",
            tools: Some(tools),
            timeout: 10 * units_per_second,
        },
        Hook { event: on_stop, call: "specdeck hook stop", tools: None, timeout: 1800 * units_per_second },
    ]
}

/// The project's file that lists the agent's hooks.
pub fn file(kind: AgentKind, root: &Path) -> PathBuf {
    root.join(match kind {
        AgentKind::Claude => ".claude/settings.json",
        AgentKind::Codex => ".codex/hooks.json",
        AgentKind::Gemini => ".gemini/settings.json",
    })
}

/// JSON, which may have comments. A file that is not there is empty.
pub struct SettingsFile {
    path: PathBuf,
    root: CstRootNode,
}

impl SettingsFile {
    pub fn read(path: &Path) -> Result<Self> {
        let content = match fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            content => content.cannot(format_args!("read {}", path.display()))?,
        };
        let root = CstRootNode::parse(&text::normalised(&content), &ParseOptions::default());
        Ok(Self { root: root.map_err(|cause| faulty(path, &format!("is not JSON: {cause}")))?, path: path.into() })
    }

    pub fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    pub fn has_hooks(&self, kind: AgentKind) -> bool {
        let settings = self.value();
        hooks(kind).iter().all(|hook| hook.position_in(&settings).is_some())
    }

    /// The file's text with both hooks as this version writes them. `None` if it has them so.
    pub fn with_hooks(self, kind: AgentKind) -> Result<Option<String>> {
        let before = self.value();
        for hook in hooks(kind) {
            let all = self.root.object_value_or_create().and_then(|root| root.object_value_or_create("hooks"));
            let groups = all.and_then(|all| all.array_value_or_create(hook.event));
            let groups = groups.ok_or_else(|| faulty(&self.path, &format!("has no list at hooks.{}", hook.event)))?;
            let found = hook.position_in(&before);
            match found.and_then(|(group, at)| Some((groups.elements().get(group)?.as_object()?, at))) {
                Some((group, at)) => hook.bring_up_to_date(&group, at).unwrap_or_default(),
                None => drop(groups.append(input(&hook.group()))),
            }
        }
        Ok((self.value() != before).then(|| format!("{}\n", self.root.to_string().trim_end())))
    }
}

fn faulty(file: &Path, why: &str) -> Error {
    Error::input(format!("{} {why}", file.display())).hint("fix it, then try again; nothing was changed")
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(truth) => CstInputValue::Bool(*truth),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}
