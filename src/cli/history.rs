//! `status`, `history`, `diff` and `gc`: what the ledger holds.

use std::path::Path;

use serde_json::json;

use super::args::Format;
use super::output::{self, note, print, print_json};
use super::session::OpenProject;
use super::{json, start};
use crate::base::{Error, RepoPath, Result, text};
use crate::ledger::{Event, Origin, RunHead, RunId, RunState};
use crate::review::inbox;
use crate::review::inbox::rows::ListedChange;
use crate::review::queries::compare::{self, Comparison};
use crate::review::queries::standing::{self, StandingRow};
use crate::review::queries::timeline::{self, Mark, Timeline};
use crate::review::reading::diff::{FileDiff, RowKind};
use crate::review::run::attempts::AttemptHistory;
use crate::review::run::{gc, run_logs};
use crate::review::state::{LoadOptions, Project, RepoState, load};
use crate::rules::RunResult;
use crate::rules::is_stand_in;
use crate::rules::standings::{Caveat, Standing};
use crate::start::plans;
use crate::vcs::{Access, ChangeKind};

fn look() -> Result<(OpenProject, RepoState)> {
    let mut project = OpenProject::here(Access::Look)?;
    let others = project.repo.other_worktrees()?;
    if !others.is_empty() {
        project.0.reopen_with_outboxes(&others)?;
    }
    let state = load::current(&project, LoadOptions::default())?;
    let imported = run_logs::import(&mut project.0, &state);
    project.tolerate(imported);
    Ok((project, state))
}

pub fn status(format: Format) -> Result<()> {
    let (project, state) = look()?;
    let rows = standing::rows(&project.ledger, &state);
    let changes = inbox::scan(&project, &state).and_then(|open| inbox::rows::listed(&project.ledger, &state, &open));
    let changes = changes.inspect_err(|error| project.warn(error)).unwrap_or_default();
    let at_work_in = |row: &StandingRow| -> Vec<String> {
        let others = changes
            .iter()
            .filter(|it| row.at_rest == Standing::New && !it.summary.is_here && it.summary.revision.is_none());
        let others = others.filter(|change| change.rows.iter().any(|own| own.path == row.path));
        others.map(|change| change.summary.folder.file_name().unwrap_or_default().display().to_string()).collect()
    };
    let plans = plans::rows(&state).inspect_err(|error| project.warn(error)).unwrap_or_default();
    if format == Format::Json {
        let row = |row: &StandingRow| {
            json!({
                "path": row.path, "name": row.name, "standing": row.standing.word(), "stale": row.stale, "sealed": row.sealed,
                "findings": row.findings, "at_work_in": at_work_in(row),
                "stalled": row.stalled, "caveat": row.caveat.map(Caveat::word), "summary": row.summary, "problem": row.problem.as_ref().map(ToString::to_string),
            })
        };
        let contracts: Vec<_> = rows.iter().map(row).collect();
        return print_json(
            &json!({"contracts": contracts, "changes": changes.iter().map(change_as_json).collect::<Vec<_>>(), "plans": plans.iter().map(start::plan_json).collect::<Vec<_>>()}),
        );
    }
    if rows.is_empty() && plans.is_empty() && changes.is_empty() {
        note("There is no contract here. Write the first with: specdeck new NAME");
        return Ok(());
    }
    let cells = |row: &StandingRow| {
        let flags = [(row.stale, "stale"), (row.sealed, "sealed"), (row.stalled, "stalled")];
        let mut flags: Vec<_> = flags
            .into_iter()
            .filter_map(|(holds, word)| holds.then_some(word))
            .chain(row.caveat.map(Caveat::word))
            .map(String::from)
            .collect();
        if row.findings > 0 {
            flags.push(text::count(row.findings, "finding"));
        }
        if !at_work_in(row).is_empty() {
            flags.push(format!("at work in {}", text::listed(at_work_in(row))));
        }
        let summary = row.summary.map(|summary| summary.to_string()).unwrap_or_default();
        let (symbol, word) = row.label();
        vec![
            format!("{symbol} {word}"),
            flags.join(", "),
            row.path.to_string(),
            text::shortened(&row.name, 40),
            summary,
        ]
    };
    let mut out = output::table(&rows.iter().map(cells).collect::<Vec<_>>());
    for row in &rows {
        if let Some(problem) = &row.problem {
            out += &format!("\n{problem}\n");
        } else if row.stalled || row.at_rest == Standing::Halted {
            let (subject, halt) =
                (project.subject(&row.path), state.decisions.halt(&row.path, &state.tracked(&row.path)?.digest));
            let stop_report =
                AttemptHistory::read(&project.ledger, &state.decisions, &subject)?.stop_report(&subject, halt);
            out += &format!("\n{}\n{}", row.path, output::indented(&stop_report.join("\n"), 2));
        }
    }
    // The rows above tell all of this worktree's own contracts.
    let changes: Vec<_> =
        changes.iter().filter(|it| !it.summary.is_here || contracts_of(it).is_empty()).map(change_cells).collect();
    if !changes.is_empty() {
        out += &format!(
            "{}Changes, with whose turn it is:\n{}",
            if out.is_empty() { "" } else { "\n" },
            output::indented(&output::table(&changes), 2)
        );
    }
    if !plans.is_empty() {
        out += &format!("{}{}", if rows.is_empty() { "" } else { "\n" }, start::plans_text(&plans));
    }
    print(&out)
}

fn contracts_of(change: &ListedChange) -> Vec<&RepoPath> {
    change.rows.iter().map(|row| &row.path).filter(|path| !is_stand_in(path)).collect()
}

fn change_as_json(change: &ListedChange) -> serde_json::Value {
    let own = &change.summary;
    json!({
        "name": own.name, "author": own.author, "contracts": contracts_of(change), "parent": own.parent,
        "turn": <&str>::from(own.turn), "edited": own.at.seconds(),
    })
}

fn change_cells(change: &ListedChange) -> Vec<String> {
    let own = &change.summary;
    let names = change.rows.iter().map(|row| format!("{} {}", row.standing.symbol(), text::shortened(&row.name, 40)));
    let parent = own.parent.as_ref().map(|parent| format!("on top of {parent}")).unwrap_or_default();
    let cells = [<&str>::from(own.turn), &own.name, &own.author, &own.at.to_string(), &text::listed(names), &parent];
    cells.map(text::one_line).into()
}

pub fn history(spec: Option<&Path>, format: Format) -> Result<()> {
    let (project, state) = look()?;
    let path = spec.map(|spec| project.repo.path_of(spec)).transpose()?;
    let worktrees = timeline::worktrees(&project.ledger, &project.repo.worktree)?;
    let mut runs = match &path {
        Some(path) => timeline::runs(&project.ledger, path, &worktrees, u32::MAX)?,
        None => project.ledger.recent(u32::MAX)?,
    };
    runs.retain(|run| worktrees.contains(&run.subject.worktree));
    runs.sort_by_key(|run| (run.started, run.id));
    if let Some(path) = path.as_ref().filter(|path| runs.is_empty() && !project.repo.root.join(path).is_file()) {
        state.tracked(path)?;
    }
    state.decisions.check_readable()?;
    let contracts = state.decisions.contracts().filter(|own| path.as_ref().is_none_or(|path| path == *own));
    let events = contracts.flat_map(|contract| timeline::events(&state.decisions, contract, &worktrees));
    let mut decisions: Vec<_> =
        events.filter_map(|event| Some((event, timeline::mark(event, |id| format!("run {id}"))?))).collect();
    decisions.sort_by_key(|(event, _)| (event.clock, &event.id));
    if format == Format::Json {
        let decisions: Vec<_> = decisions.iter().map(|(event, mark)| decision_as_json(event, mark)).collect();
        return print_json(&json!({"runs": runs.iter().map(run_as_json).collect::<Vec<_>>(), "decisions": decisions}));
    }
    let other_worktree = |run: &RunHead| match &run.subject.worktree {
        worktree if *worktree == project.repo.worktree || worktree.is_revision() => String::new(),
        _ if run.facts.folder.is_dir() => format!("in {}", run.facts.folder.display()),
        worktree => format!("in {}, since removed", worktree.as_str()),
    };
    let cells = |run: &RunHead| {
        let (id, summary) = (format!("run {}", run.id), run.facts.summary.to_string());
        (
            run.started,
            vec![
                run.started.to_string(),
                id,
                verdict_word(run).into(),
                run.subject.contract.to_string(),
                summary,
                timeline::caveat(run),
                other_worktree(run),
            ],
        )
    };
    let (times, rows): (Vec<_>, Vec<_>) = runs.iter().map(cells).unzip();
    let mut lines: Vec<_> = times.into_iter().zip(output::table(&rows).lines().map(String::from)).collect();
    lines.extend(decisions.iter().map(|(event, mark)| {
        let contract = if path.is_none() { format!("{}: ", event.subject.contract) } else { String::new() };
        (mark.at, format!("{}  {} {contract}{}", mark.at, mark.symbol, text::one_line(&mark.text)))
    }));
    lines.sort_by_key(|(at, _)| *at);
    if lines.is_empty() {
        print("No run history found.")
    } else {
        print(&lines.into_iter().map(|(_, line)| line + "\n").collect::<String>())
    }
}

fn verdict_word(run: &RunHead) -> &'static str {
    match run.result() {
        RunResult::Passed => "PASS",
        RunResult::Failed => "FAIL",
        RunResult::AwaitsReview => "REVIEW",
        RunResult::Undecided | RunResult::NothingChecked => "UNDECIDED",
        RunResult::Unfinished => "----",
    }
}

fn decision_as_json(event: &Event, mark: &Mark) -> serde_json::Value {
    let kind: &str = (&event.kind).into();
    json!({
        "id": event.id, "kind": kind, "contract": event.subject.contract, "at": event.at.seconds(),
        "by": event.signer.who, "how": event.signer.how, "text": mark.text,
    })
}

fn run_as_json(run: &RunHead) -> serde_json::Value {
    let (facts, is_imported) = (&run.facts, run.facts.origin == Origin::Imported);
    let state = match run.state {
        RunState::Running(_) => "running",
        RunState::Ended(_) => "ended",
        RunState::Interrupted => "interrupted",
    };
    json!({
        "id": run.id, "contract": run.subject.contract, "passing": run.is_passing(), "summary": facts.summary, "state": state,
        "started": run.started.seconds(), "attempt": facts.attempt, "full": run.is_full(),
        "left_out": facts.narrowed_by.iter().map(ToString::to_string).collect::<Vec<_>>(), "imported": is_imported,
        "sandboxed": facts.origin == Origin::Sandboxed, "worktree": run.subject.worktree,
        "digest": (!is_imported).then_some(&facts.version.digest), "snapshot": (!is_imported).then_some(&facts.version.snapshot),
        "base": (!is_imported).then(|| json::base(&facts.base)),
    })
}

/// For `explain --history`: each run, with what changed since the one before.
pub fn with_changes(project: &Project, path: &RepoPath) -> Result<String> {
    let timeline = Timeline::read(&project.ledger, &project.decisions(), &project.subject(path), 200, |run| {
        format!("run {}", run.id)
    })?;
    let runs: Vec<_> = timeline.runs.iter().map(|(head, _)| head).collect();
    if runs.is_empty() {
        return Ok("No run history found.".into());
    }
    let first_pass = timeline
        .first_pass()
        .map_or("none yet".into(), |run| format!("run #{} (attempt {})", run.id, run.facts.attempt));
    let failed = runs.iter().filter(|run| run.result() == RunResult::Failed).count();
    let mut out =
        format!("=== Run History ({} runs) ===\n  First pass: {first_pass}\n  Failed runs: {failed}\n", runs.len());
    for (index, run) in runs.iter().enumerate() {
        out += &format!(
            "  | run #{} | {} | {} | {} |\n",
            run.id,
            verdict_word(run),
            run.facts.summary,
            timeline::caveat(run)
        );
        // A run without code of its own has nothing to compare.
        let Some(Ok(since)) = runs[..index].last().map(|before| compare::compare(project, before.id, run.id)) else {
            continue;
        };
        out += &output::indented(&verdict_changes(&since), 6);
        if !since.files.is_empty() {
            out += &format!("      changed: {}\n", text::listed(since.files.iter().map(|file| &file.path)));
        }
    }
    out.extend(
        timeline.marks.iter().map(|mark| format!("  {} {} {}\n", mark.at, mark.symbol, text::one_line(&mark.text))),
    );
    Ok(out)
}

fn verdict_changes(comparison: &Comparison) -> String {
    let contract = comparison.contract.iter().map(|change| format!("contract: {change}\n"));
    comparison.verdicts.iter().map(|change| format!("{change}\n")).chain(contract).collect()
}

pub fn diff(older: &str, newer: Option<i64>) -> Result<()> {
    let project = OpenProject::here(Access::Look)?;
    let (older, newer) = match (older.parse(), newer) {
        (Ok(older), Some(newer)) => (RunId::Recorded(older), RunId::Recorded(newer)),
        (Err(_), None) => compare::last_two(&project, &project.subject(&project.repo.path_of(Path::new(older))?))?,
        _ => {
            return Err(
                Error::input("diff takes two run numbers, or one contract").hint("`specdeck history` lists the runs")
            );
        }
    };
    let comparison = compare::compare(&project, older, newer)?;
    let (before, after) = (comparison.older.facts.summary, comparison.newer.facts.summary);
    let unchanged = if comparison.files.is_empty() { "The code is the same.\n" } else { "" };
    print(&format!(
        "run {older}: {before}\nrun {newer}: {after}\n{}{unchanged}",
        output::indented(&verdict_changes(&comparison), 2)
    ))?;
    for change in &comparison.files {
        let old_path = if let ChangeKind::Renamed { from } = &change.kind { from } else { &change.path };
        let (diff, mut out) =
            (FileDiff::of(&project.repo, change)?, format!("\n--- a/{old_path}\n+++ b/{}\n", change.path));
        for row in &diff.rows {
            let sign = match row.kind {
                RowKind::Heading => "",
                RowKind::Context => " ",
                RowKind::Removed => "-",
                RowKind::Added => "+",
            };
            // Shown, not dropped: an escape code in a file is part of the change.
            out += &format!("{sign}{}\n", text::visible_code(diff.text(row)));
        }
        print(&out)?;
    }
    Ok(())
}

pub fn gc(keep: usize, days: u32) -> Result<()> {
    let project = OpenProject::here(Access::Record)?;
    let dropped = gc::collect(&project, keep, days)?;
    let (runs, snapshots) = (text::count(dropped.runs, "run"), text::count(dropped.snapshots, "snapshot"));
    let mut said = format!("dropped {runs} and released {snapshots}\n");
    if dropped.with_secrets > 0 {
        let (count, prune) = (dropped.with_secrets, project.repo.prune_command());
        said += &format!("{count} of them held an untracked secret file; `{prune}` deletes them from the disk\n");
    }
    if dropped.scratch.copies > 0 {
        said += &format!("removed {} MB of scratch copies\n", dropped.scratch.bytes.div_ceil(1_000_000));
    }
    if dropped.temporary_folders > 0 {
        said += &format!(
            "removed {} that killed runs had left\n",
            text::count(dropped.temporary_folders, "temporary folder")
        );
    }
    print(&said)
}
