//! `install-hooks --agent`, and what it and `doctor` say about an agent's hooks.

use std::path::Path;

use super::install;
use super::output::note;
use crate::base::Result;
use crate::review::agents::hook_files::{self, SettingsFile};
use crate::review::agents::hook_trust::{self, HookStatus};
use crate::settings::personal::AgentKind;
use crate::start::doctor::{Observation, failed, missing, present};
use crate::vcs;

const SUBJECT: &str = "hooks";

pub fn install(kind: AgentKind) -> Result<()> {
    let root = vcs::root_of(Path::new("."))?;
    let file = hook_files::file(kind, &root);
    match SettingsFile::read(&file)?.with_hooks(kind)? {
        Some(text) => install::write(&file, text)?,
        None => install::unchanged(&file)?,
    }
    if kind == AgentKind::Gemini {
        install::guide_for_gemini(&root)?;
    }
    if let Some(Observation { found, fix, .. }) = observation(kind, &root) {
        note(&fix.map_or_else(|| found.clone(), |fix| format!("warning: {found}; {fix}")));
    }
    Ok(())
}

/// One for each agent whose hooks are installed.
pub fn observations(root: &Path) -> Vec<Observation> {
    let found: Vec<_> = AgentKind::ALL.into_iter().filter_map(|kind| observation(kind, root)).collect();
    if found.is_empty() {
        return vec![present(SUBJECT, "none for an agent; `specdeck install-hooks --agent NAME` adds them")];
    }
    found
}

fn observation(kind: AgentKind, root: &Path) -> Option<Observation> {
    let name = kind.title();
    // Codex alone looks for them in the folders above.
    let place = if kind == AgentKind::Codex { "" } else { ", if you start it in the project's top folder" };
    let is_outdated = || {
        SettingsFile::read(&hook_files::file(kind, root))
            .and_then(|it| it.with_hooks(kind))
            .is_ok_and(|it| it.is_some())
    };
    Some(match hook_trust::status(kind, root) {
        Err(error) => failed(SUBJECT, error),
        Ok(HookStatus::NotInstalled) => return None,
        Ok(HookStatus::Skipped(why, fix)) => missing(SUBJECT, format!("not live in {name}: {why}"), fix),
        Ok(_) if is_outdated() => missing(
            SUBJECT,
            format!("those of {name} miss some of its tools"),
            format!("run `specdeck install-hooks --agent {}`", kind.program()),
        ),
        Ok(HookStatus::Unknown) => Observation {
            is_untried: true,
            ..present(SUBJECT, format!("live in {name} once you trust the folder{place}"))
        },
        Ok(HookStatus::Live) => present(SUBJECT, format!("live in {name}{place}")),
    })
}
