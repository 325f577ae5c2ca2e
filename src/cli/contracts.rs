//! `init`, `parse`, `lint` and `contract`: they read or write contracts, and run nothing.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::args::{Format, InitArgs, LevelName, LintArgs, TemplateName};
use super::output::{note, print, print_json};
use super::session::OpenProject;
use crate::base::files::{IfExists, write_whole};
use crate::base::{Context, Error, RepoPath, Result, text};
use crate::contract::{self, Contract, Disk, Level, Template};
use crate::ledger::Note;
use crate::review::agents::briefing;
use crate::review::queries::notes;
use crate::review::stamps::escapes::Escapes;
use crate::review::state::{LoadOptions, Project, load};
use crate::rules::escapes::Escape;
use crate::rules::policy::Policy;
use crate::vcs::{self, Access};

/// The root of the repository that holds a file, and the file's path from there.
fn locate(file: &Path) -> Result<(PathBuf, RepoPath)> {
    let here = vcs::root_of(Path::new("."))?;
    let path = vcs::path_in(&here, file)?;
    match Path::new(path.as_str()).parent().filter(|folder| path.is_outside() && folder.is_dir()) {
        Some(folder) => vcs::root_of(folder).and_then(|root| Ok((root.clone(), vcs::path_in(&root, file)?))),
        None => Ok((here, path)),
    }
}

fn load(file: &Path) -> Result<Contract> {
    let (root, path) = locate(file)?;
    Ok(contract::load(&path, &Disk(&root))?)
}

pub fn init(args: &InitArgs) -> Result<()> {
    let (level, usual_name, parent) = match args.level {
        LevelName::Org => (Level::Org, "org", None),
        LevelName::Project => (Level::Project, "project", Some("org")),
        LevelName::Task => (Level::Task, "unnamed", Some("project")),
    };
    let skeleton = match args.template {
        TemplateName::Standard => Template::Standard,
        TemplateName::RewriteParity => Template::RewriteParity,
    };
    let name = args.name.as_deref().unwrap_or(usual_name);
    if name.trim().is_empty() || name.contains(|character: char| character == '/' || character.is_control()) {
        return Err(Error::input(format!("\"{}\" cannot be a file's name", text::literal(name)))
            .hint("choose the folder with -C DIR"));
    }
    let file = std::path::absolute(format!("{name}.spec.md")).cannot("find the working folder")?;
    let exists = || Error::refused(format!("{} exists already", file.display())).hint("choose another --name");
    if file.with_extension("").exists() || file.exists() {
        return Err(exists());
    }
    let text = |parent| contract::template(level, skeleton, args.lang.into(), name, parent);
    write_whole(&file, text(parent), IfExists::Fail)?;
    // It inherits only from a parent that is there.
    if load(&file).is_err() {
        write_whole(&file, text(None), IfExists::Replace)?;
    }
    print(&format!("created {}", file.display()))
}

pub fn parse(files: &[PathBuf], format: Format) -> Result<()> {
    files.iter().try_for_each(|file| {
        let (root, path) = locate(file)?;
        let document = contract::read(&path, &Disk(&root))?;
        if format == Format::Json { print_json(&document.to_json()) } else { print(&document.to_text()) }
    })
}

pub fn show(file: &Path, format: Format) -> Result<()> {
    let contract = load(file)?;
    let (policy, notes, escapes) = beside_the_contract(file)
        .inspect_err(|error| {
            note(&format!("warning: the required checks and the reviewer's notes are left out: {error}"));
        })
        .unwrap_or_default();
    if format != Format::Json {
        return print(&(briefing::brief(&contract, &policy, &escapes) + &briefing::notes_section(&notes)));
    }
    let mut shown = contract.to_json();
    if !policy.checks.is_empty() {
        let checks = policy.checks.iter().map(|check| &check.settings);
        shown["checks"] =
            checks.map(|check| json!({"name": check.name, "command": check.command, "dir": check.dir})).collect();
    }
    if !escapes.is_empty() {
        shown["escapes"] = escapes.iter().map(super::report::escape_json).collect();
    }
    if !notes.is_empty() {
        shown["notes"] = json!(notes.iter().map(ToString::to_string).collect::<Vec<_>>());
    }
    print_json(&shown)
}

fn beside_the_contract(file: &Path) -> Result<(Policy, Vec<Note>, Vec<Escape>)> {
    let (root, path) = locate(file)?;
    let project = OpenProject(Project::open(&root, Access::Look)?);
    let state = load::around(&project, &path, None)?;
    if let Ok(tracked) = state.tracked(&path) {
        crate::review::state::take_up(&project, &state, tracked)?;
    }
    let notes = notes::for_the_agent(
        &project.ledger,
        &state.repo,
        &state.decisions,
        &state.subject(&path),
        &state.snapshot.tree,
    )?;
    let tracked = state.tracked(&path).ok();
    let escapes = tracked.map(|tracked| Escapes { project: &project, state: &state }.in_reach_of(&tracked.contract));
    Ok((state.policy(tracked)?, notes, escapes.transpose()?.unwrap_or_default()))
}

pub fn lint(args: &LintArgs) -> Result<()> {
    let loaded_state = (args.files.is_empty() || args.cross_check).then(|| {
        let project = OpenProject::here(Access::Look)?;
        load::current(&project, LoadOptions::default()).map(|state| (project, state))
    });
    let loaded_state = loaded_state.transpose()?;
    let mut loaded: Vec<_> = args.files.iter().map(|file| load(file)).collect();
    if let Some((_, state)) = loaded_state.as_ref().filter(|_| args.files.is_empty()) {
        loaded.extend(state.contracts.iter().map(|tracked| Ok((*tracked.contract).clone())));
        loaded.extend(state.broken.iter().map(|(_, problem)| Err(problem.clone().into())));
    }
    match loaded.as_slice() {
        [] => return Err(Error::input("there is no contract here").hint("write one with `specdeck new NAME`")),
        [Err(only)] => return Err(only.clone()),
        _ => {}
    }
    let mut complaints: Vec<_> = loaded.iter().filter_map(|one| one.as_ref().err()).map(ToString::to_string).collect();
    let contracts: Vec<_> = loaded.iter().flatten().collect();
    let mut reports: Vec<_> = contracts.iter().map(|contract| contract.lint()).collect();
    if let Some((_, state)) = loaded_state.as_ref().filter(|_| args.cross_check) {
        let mut finished = HashSet::new();
        for tracked in &state.contracts {
            if state.is_finished(tracked)? {
                finished.insert(tracked.path());
            }
        }
        // A single contract is compared with all the others.
        let others = state
            .contracts
            .iter()
            .map(|tracked| &*tracked.contract)
            .filter(|other| contracts.len() == 1 && contracts[0].path != other.path);
        let all = others
            .map(|other| (None, other))
            .chain(contracts.iter().enumerate().map(|(index, own)| (Some(index), *own)));
        let (owners, open): (Vec<_>, Vec<_>) = all.filter(|(_, contract)| !finished.contains(&contract.path)).unzip();
        for (index, diagnostic) in contract::cross_check(&open) {
            if let Some(owner) = owners[index] {
                reports[owner].diagnostics.push(diagnostic.clone());
            }
        }
    }
    for (contract, report) in contracts.iter().zip(&reports) {
        match args.format.format {
            Format::Json => print_json(&json!(report)),
            Format::Text => print(&report.to_text()),
            Format::Markdown => print(&report.to_markdown()),
        }?;
        complaints.extend(report.refusal(args.min_score).map(|why| format!("{}: {why}", contract.path)));
    }
    for complaint in &complaints {
        note(complaint);
    }
    if complaints.is_empty() {
        Ok(())
    } else {
        Err(Error::refused(format!("quality check failed for {}", text::count(complaints.len(), "contract"))))
    }
}
