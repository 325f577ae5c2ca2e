//! `setup`, `new`, `import` and `doctor`, and the plans in `status`.

use std::path::Path;

use serde_json::{Value, json};

use super::args::{ConsentArgs, NewArgs};
use super::output::{self, note, print};
use super::session::{Host, OpenProject};
use super::{agent_hooks, decisions, install, signals};
use crate::base::files::lock_for_edits;
use crate::base::{Error, RepoPath, Result};
use crate::ledger::How;
use crate::plans::TaskStatus;
use crate::review::state::{LoadOptions, RepoState, load};
use crate::start::plans::PlanRow;
use crate::start::{doctor, import, new, setup};
use crate::vcs::{self, Access, Vcs};

fn open(access: Access) -> Result<(OpenProject, RepoState)> {
    let project = OpenProject::here(access)?;
    load::current(&project, LoadOptions::default()).map(|state| (project, state))
}

/// A path that works from the folder where the command was typed.
fn typed_path(state: &RepoState, path: &RepoPath) -> String {
    let file = state.dir.join(path);
    let here = Path::new(".").canonicalize().unwrap_or_default();
    file.strip_prefix(here).unwrap_or(&file).display().to_string()
}

pub fn setup(consent: &ConsentArgs, host: &Host) -> Result<()> {
    let (_project, state) = open(Access::Look)?;
    let mut proposal = setup::propose(&state);
    let has_guide = install::has_whole_agent_guide(&state.dir)?;
    if proposal.files().is_empty() && has_guide {
        note("This project is set up already. `specdeck doctor` shows what specdeck finds in it.");
        return Ok(());
    }
    for (path, text) in proposal.files() {
        print(&format!("{path}\n\n{}\n", output::indented(&text, 4)))?;
    }
    if !has_guide {
        let gemini = if install::uses_gemini(&state.dir) { ", GEMINI.md" } else { "" };
        print(&format!("AGENTS.md{gemini} and .claude/skills/specdeck/ get a short guide for agents."))?;
    }
    let has_checks = proposal.settings.as_ref().is_some_and(|settings| settings.outcomes().next().is_some());
    let question =
        if has_checks { "Try each check once, and write these files? [y/N]" } else { "Write these files? [y/N]" };
    if consent.how("setup")? == How::Prompt && !["y", "yes"].contains(&decisions::ask(question)?.as_str()) {
        return Err(Error::refused("nothing was written"));
    }
    if let Some(settings) = &mut proposal.settings {
        signals::cancel_on_signal(&host.cancel);
        // Without version control, a mere look leaves the files out of its snapshot.
        let recorded = (state.repo.vcs == Vcs::None && has_checks).then(|| open(Access::Record)).transpose()?;
        settings.try_checks(recorded.as_ref().map_or(&state, |(_, state)| state), &host.cancel, &output::progress)?;
        output::progress("");
        for (name, obstacle) in settings.outcomes() {
            print(&obstacle.map_or(format!("{name} passes, and is required"), |why| {
                format!("{name} is off until it passes: {why}")
            }))?;
        }
    }
    proposal.write(&state)?;
    for (path, text) in proposal.files() {
        install::report_written(&state.dir.join(path), b"", text.as_bytes());
    }
    install::agent_guide()?;
    note("Commit these files, so that they are no part of the first task. Then run: specdeck new NAME");
    Ok(())
}

pub fn new(args: &NewArgs) -> Result<()> {
    let (_project, state) = open(Access::Look)?;
    let options = new::NewOptions { name: &args.name, from_diff: args.from_diff, language: args.lang.map(Into::into) };
    let path = typed_path(&state, &new::create(&state, &options)?);
    note(&format!("Fill in the intent and the scenarios. Then run: specdeck seal {path}"));
    print(&path)
}

pub fn import(plan: &Path) -> Result<()> {
    let _lock = lock_for_edits(&vcs::root_of(Path::new("."))?);
    let (project, state) = open(Access::Look)?;
    let imported = import::import(&state, &project.repo.path_of(plan)?)?;
    for remark in &imported.remarks {
        note(remark);
    }
    print(&typed_path(&state, &imported.path))
}

pub fn doctor() -> Result<()> {
    let found = match OpenProject::here(Access::Look) {
        Ok(project) => {
            let of_agents =
                install::observations(&project.repo)?.into_iter().chain(agent_hooks::observations(&project.repo.root));
            doctor::examine(&project).into_iter().chain(of_agents).collect()
        }
        Err(error) => vec![doctor::failed("repository", error)],
    };
    let rows = found.into_iter().flat_map(|seen| {
        let mark = if seen.fix.is_some() {
            "!"
        } else if seen.is_untried {
            "?"
        } else {
            "✓"
        };
        let fix = seen.fix.map(|fix| vec![String::new(), format!("→ {fix}")]);
        [vec![format!("{mark} {}", seen.subject), seen.found]].into_iter().chain(fix)
    });
    print(&output::table(&rows.collect::<Vec<_>>()))
}

pub fn plan_json(row: &PlanRow) -> Value {
    let with = |word| row.tasks.iter().filter(move |task| task.status.word() == word);
    let blocked = row.tasks.iter().filter_map(|task| match &task.status {
        TaskStatus::Blocked { reason } => Some(json!({"title": task.title, "reason": reason})),
        _ => None,
    });
    json!({
        "path": row.plan.path, "format": row.plan.format.to_string(), "title": row.title,
        "tasks": {"done": row.done(), "total": row.tasks.len()}, "contract": row.contract, "edited": row.is_edited,
        "in_progress": with(TaskStatus::InProgress.word()).map(|task| &task.title).collect::<Vec<_>>(),
        "blocked": blocked.collect::<Vec<_>>(), "problem": row.problem,
    })
}

pub fn plans_text(rows: &[PlanRow]) -> String {
    let mut out = String::from("Plans (a ticked task is a claim, not a verdict)\n");
    for row in rows {
        let contract = match &row.contract {
            Some(path) if row.is_edited => format!("edited since {path} was imported"),
            Some(path) => format!("contract {path}"),
            None => "not imported".into(),
        };
        let mut lines = vec![format!("{} · {} · {contract}", row.plan.format, row.progress())];
        let open =
            row.tasks.iter().filter(|task| matches!(task.status, TaskStatus::InProgress | TaskStatus::Blocked { .. }));
        lines.extend(open.map(|task| format!("{}: {}", task.status.word(), task.line())).chain(row.problem.clone()));
        out += &format!("  {}  {}\n{}", row.plan.path, row.title, output::indented(&lines.join("\n"), 4));
    }
    if rows.iter().any(|row| row.contract.is_none() || row.is_edited) {
        out += "Write a plan's contract with: specdeck import PATH\n";
    }
    out
}
