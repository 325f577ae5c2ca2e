//! `install-hooks` and `init --agents`. Each keeps what is there, and changes nothing the second time.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use super::output::note;
use crate::base::{Context, Error, Result, text};
use crate::vcs::{self, Access, Repo};

const GUIDE: &str = include_str!("../../assets/agent-guide.md");
const GUIDE_MARK: &str = "<!-- specdeck guide -->";
const SKILL_HEAD: &str = "---\nname: specdeck\ndescription: Work against a specdeck contract (a .spec or .spec.md file), \
    or write one. Use when a task names a contract, or when the repository has a specs folder.\n---\n\n";
const GUARD: &str = "specdeck guard";
const SET_ASIDE: &str = "pre-commit.before-specdeck";

/// `None` if there is no such file.
fn read(file: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(file) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        content => content.map(Some).cannot(format_args!("read {}", file.display())),
    }
}

fn write(file: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let folder = file.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| fs::write(file, content)).cannot(format_args!("write {}", file.display()))?;
    note(&format!("wrote {}", file.display()));
    Ok(())
}

fn unchanged(file: &Path) -> Result<()> {
    note(&format!("{} has it already", file.display()));
    Ok(())
}

pub fn commit_hook() -> Result<()> {
    let hook = Repo::open(Path::new("."), Access::Look)?.hooks_folder()?.join("pre-commit");
    let existing = read(&hook)?.unwrap_or_else(|| b"#!/bin/sh\n".into());
    let is_live = |line: &str| line.contains(GUARD) && !line.trim_start().starts_with('#');
    // First in the script: an `exit` or `exec` further down would skip it.
    let call = format!("{GUARD} || exit $?\n");
    match std::str::from_utf8(&existing).ok().map(|script| script.split_once('\n').unwrap_or((script, ""))) {
        _ if String::from_utf8_lossy(&existing).lines().any(is_live) => unchanged(&hook)?,
        Some((first, rest)) if is_shell(first) && !hook.is_symlink() => write(&hook, format!("{first}\n{call}{rest}"))?,
        _ => {
            let aside = hook.with_file_name(SET_ASIDE);
            if aside.exists() {
                return Err(Error::refused(format!("{} is in the way", aside.display()))
                    .hint(format!("call `{GUARD}` from your hook")));
            }
            fs::rename(&hook, &aside).and_then(|()| runnable(&aside)).cannot("set the existing hook aside")?;
            write(&hook, format!("#!/bin/sh\n{call}exec \"$(dirname \"$0\")/{SET_ASIDE}\" \"$@\"\n"))?;
        }
    }
    runnable(&hook).cannot("make the hook runnable")
}

fn runnable(file: &Path) -> std::io::Result<()> {
    fs::set_permissions(file, fs::Permissions::from_mode(0o755))
}

fn is_shell(first_line: &str) -> bool {
    first_line.starts_with("#!")
        && first_line.split([' ', '/']).any(|word| ["sh", "bash", "dash", "zsh"].contains(&word))
}

pub fn claude_hooks() -> Result<()> {
    let file = vcs::root_of(Path::new("."))?.join(".claude/settings.json");
    let faulty = |why: String| Error::input(format!("{} {why}", file.display())).hint("mend it; it was not touched");
    let content = text::normalised(&String::from_utf8_lossy(&read(&file)?.unwrap_or_default()));
    let before: Value = serde_json::from_str(if content.trim().is_empty() { "{}" } else { &content })
        .map_err(|cause| faulty(format!("is not JSON: {cause}")))?;
    let entry = |command: &str, seconds: u32| json!([{"type": "command", "command": command, "timeout": seconds}]);
    let (before_tool, on_stop) = ("specdeck hook pre-tool-use", "specdeck hook stop");
    let wanted = [
        (
            "PreToolUse",
            before_tool,
            json!({"matcher": "Edit|Write|MultiEdit|NotebookEdit|Bash", "hooks": entry(before_tool, 10)}),
        ),
        ("Stop", on_stop, json!({"hooks": entry(on_stop, 1800)})),
    ];
    let mut settings = before.clone();
    for (event, command, group) in wanted {
        let hooks = settings.as_object_mut().and_then(|all| all.entry("hooks").or_insert(json!({})).as_object_mut());
        let groups = hooks.and_then(|hooks| hooks.entry(event).or_insert(json!([])).as_array_mut());
        let groups = groups.ok_or_else(|| faulty(format!("has no list at hooks.{event}")))?;
        if !groups.iter().any(|group| group.to_string().contains(command)) {
            groups.push(group);
        }
    }
    if settings == before { unchanged(&file) } else { write(&file, format!("{settings:#}\n")) }
}

pub fn agent_guide() -> Result<()> {
    let root = vcs::root_of(Path::new("."))?;
    let (agents, skill) = (root.join("AGENTS.md"), root.join(".claude/skills/specdeck/SKILL.md"));
    let existing = read(&agents)?.unwrap_or_default();
    if String::from_utf8_lossy(&existing).contains(GUIDE_MARK) {
        unchanged(&agents)?;
    } else {
        let gap = if existing.is_empty() { "" } else { "\n\n" };
        let gap = &gap[usize::from(existing.ends_with(b"\n"))..];
        write(&agents, [existing, format!("{gap}{GUIDE_MARK}\n{GUIDE}").into_bytes()].concat())?;
    }
    if skill.exists() { unchanged(&skill) } else { write(&skill, format!("{SKILL_HEAD}{GUIDE}")) }
}
