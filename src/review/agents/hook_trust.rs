//! Whether an agent will run the hooks that are installed. Codex and Gemini CLI skip them in silence until they are trusted.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::hook_files::{self, Hook, SettingsFile};
use crate::base::files::read_if_exists;
use crate::base::{Context, Result};
use crate::settings::personal::AgentKind;
use crate::vcs;

/// What Codex calls the file of the settings on its command line.
const CODEX_FLAGS: &str = "/<session-flags>/config.toml";

pub enum HookStatus {
    NotInstalled,
    /// Carries why, and what to do.
    Skipped(&'static str, String),
    /// Nothing in the project switches them off, and the agent's own trust cannot be read.
    Unknown,
    Live,
}

pub fn status(kind: AgentKind, root: &Path) -> Result<HookStatus> {
    let root = &if kind == AgentKind::Codex { main_checkout(root) } else { root.into() };
    let file = hook_files::file(kind, root);
    let installed = SettingsFile::read(&file)?;
    if !installed.has_hooks(kind) {
        return Ok(HookStatus::NotInstalled);
    }
    if let Some(fix) = switched_off(kind, root)? {
        return Ok(HookStatus::Skipped("they are switched off", fix));
    }
    match kind {
        AgentKind::Claude => Ok(HookStatus::Unknown),
        AgentKind::Codex => of_codex(root, &file, &installed.value()),
        AgentKind::Gemini => of_gemini(root),
    }
}

/// How to switch the hooks on, if the settings have them off. No preset overrides that choice.
pub fn switched_off(kind: AgentKind, root: &Path) -> Result<Option<String>> {
    let file = hook_files::file(kind, root);
    let installed = SettingsFile::read(&file)?.value();
    let (is_off, fix) = match kind {
        AgentKind::Claude => {
            let local = SettingsFile::read(&file.with_extension("local.json"))?.value();
            let switch = local["disableAllHooks"].as_bool().or(installed["disableAllHooks"].as_bool());
            (switch == Some(true), "remove `disableAllHooks` from the settings in .claude/".into())
        }
        AgentKind::Codex => {
            let fix = format!("remove `hooks = false` from {}", codex_config_file().display());
            (codex_config()?["features"]["hooks"] == false, fix)
        }
        AgentKind::Gemini => {
            let own = SettingsFile::read(&gemini_folder().join("settings.json"))?.value();
            let switches = [&installed["hooksConfig"], &own["hooksConfig"]];
            let is_off = switches.iter().find_map(|switch| switch["enabled"].as_bool()) == Some(false)
                || switches.iter().any(|switch| switch["disabled"].to_string().contains("specdeck hook"));
            (is_off, "run `/hooks enable-all` in Gemini CLI".into())
        }
    };
    Ok(is_off.then_some(fix))
}

/// In a linked worktree, Codex takes the hooks and the trust of the main checkout.
fn main_checkout(root: &Path) -> PathBuf {
    let main = root.join(".git").is_file().then(|| vcs::other_checkouts(root).into_iter().next());
    main.flatten().unwrap_or_else(|| root.into())
}

fn from_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn home() -> PathBuf {
    env::home_dir().unwrap_or_else(|| "/".into())
}

fn codex_config_file() -> PathBuf {
    from_variable("CODEX_HOME").unwrap_or_else(|| home().join(".codex")).join("config.toml")
}

fn codex_config() -> Result<Value> {
    let file = codex_config_file();
    toml::from_slice(&read_if_exists(&file)?.unwrap_or_default()).cannot(format_args!("read {}", file.display()))
}

fn of_codex(root: &Path, file: &Path, installed: &Value) -> Result<HookStatus> {
    let config = codex_config()?;
    let is_trusted = |hook: &Hook| {
        hook.position_in(installed).is_some_and(|(group, at)| {
            let state = &config["hooks"]["state"][codex_key(file, hook, (group, at))];
            let hash = codex_hash(hook, &installed["hooks"][hook.event][group], at);
            state["trusted_hash"] == hash && state["enabled"] != false
        })
    };
    Ok(if config["projects"][&*root.to_string_lossy()]["trust_level"] != "trusted" {
        HookStatus::Skipped(
            "this folder is not trusted",
            "start Codex here, trust the folder, and then trust both in `/hooks`".into(),
        )
    } else if hook_files::hooks(AgentKind::Codex).iter().all(is_trusted) {
        HookStatus::Live
    } else {
        HookStatus::Skipped("they are not trusted", "start Codex here, and trust both in `/hooks`".into())
    })
}

fn codex_event(hook: &Hook) -> &'static str {
    if hook.event == "Stop" { "stop" } else { "pre_tool_use" }
}

fn codex_key(file: &Path, hook: &Hook, (group, at): (usize, usize)) -> String {
    format!("{}:{}:{group}:{at}", file.display(), codex_event(hook))
}

/// Codex trusts a hook by this hash of its definition, so an edit withdraws the trust.
fn codex_hash(hook: &Hook, group: &Value, at: usize) -> String {
    let mut handler = json!({"async": false, "timeout": 600});
    for (key, value) in group["hooks"][at].as_object().into_iter().flatten() {
        handler[key] = value.clone();
    }
    let mut identity = json!({"event_name": codex_event(hook), "hooks": [handler]});
    if let Some(matcher) = group.get("matcher") {
        identity["matcher"] = matcher.clone();
    }
    identity.sort_all_objects();
    let hex: String = Sha256::digest(identity.to_string()).iter().map(|byte| format!("{byte:02x}")).collect();
    format!("sha256:{hex}")
}

/// The value of `--config` that gives Codex specdeck's hooks for one run. It trusts these two and no other, and switches
/// off the project's copies, which would run as well.
pub fn codex_hooks_setting(root: &Path) -> Result<String> {
    let mut table = json!({"state": {}});
    for hook in hook_files::hooks(AgentKind::Codex) {
        let hash = codex_hash(&hook, &hook.group(), 0);
        table["state"][codex_key(Path::new(CODEX_FLAGS), &hook, (0, 0))] = json!({"trusted_hash": hash});
        table[hook.event] = json!([hook.group()]);
        for file in [root, &main_checkout(root)].map(|root| hook_files::file(AgentKind::Codex, root)) {
            if let Some(position) = hook.position_in(&SettingsFile::read(&file)?.value()) {
                table["state"][codex_key(&file, &hook, position)] = json!({"enabled": false});
            }
        }
    }
    Ok(format!("hooks={}", toml::Value::try_from(table).cannot("write the hooks for Codex")?))
}

fn gemini_folder() -> PathBuf {
    from_variable("GEMINI_CLI_HOME").unwrap_or_else(home).join(".gemini")
}

fn of_gemini(root: &Path) -> Result<HookStatus> {
    let folder = gemini_folder();
    let own = SettingsFile::read(&folder.join("settings.json"))?.value();
    let rules = from_variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH").unwrap_or_else(|| folder.join("trustedFolders.json"));
    let rules = SettingsFile::read(&rules)?.value();
    let covers = |(path, level): &(&String, &Value)| {
        let path = Path::new(path);
        root.starts_with(path.parent().filter(|_| *level == "TRUST_PARENT").unwrap_or(path))
    };
    let rule = rules.as_object().into_iter().flatten().filter(covers).max_by_key(|(path, _)| path.len());
    let is_trusted = own["security"]["folderTrust"]["enabled"] == false
        || env::var_os("GEMINI_CLI_TRUST_WORKSPACE").is_some_and(|value| value == "true")
        || rule.is_some_and(|(_, level)| level != "DO_NOT_TRUST");
    Ok(if is_trusted {
        HookStatus::Live
    } else {
        HookStatus::Skipped("this folder is not trusted", "start Gemini CLI here, and trust the folder".into())
    })
}
