//! The run logs of agent-spec: read once into the ledger, and written for tools that expect them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;

use super::attempts;
use crate::base::files::{IfExists, is_missing_or_empty, write_whole};
use crate::base::{RepoPath, Result};
use crate::ledger::{Annotations, Ledger, Narrowing, Origin, Run, RunFacts, RunHead, RunId, RunState, Time, Version};
use crate::review::state::{Project, RepoState, approval};
use crate::rules::{RunResult, TrackedContract};
use crate::vcs::{Access, RUN_LOG_FOLDER, Repo, Vcs};
use crate::verdict::Summary;

#[derive(Deserialize)]
struct Log {
    spec_name: String,
    spec_path: Option<PathBuf>,
    spec_fingerprint: Option<String>,
    passing: bool,
    summary: String,
    timestamp: i64,
    /// Marks the logs that we wrote, whose runs the ledger has in full.
    specdeck_run: Option<i64>,
}

/// The 64-bit FNV-1a of the file, by which agent-spec tells contracts apart.
fn fingerprint(file: &Path) -> Option<String> {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01b3);
    Some(format!("{:016x}", fs::read(file).ok()?.iter().fold(0xcbf2_9ce4_8422_2325, step)))
}

/// The folders in which logs may appear: at the root, beside the contracts, and nested in those.
pub fn folders(state: &RepoState) -> Vec<PathBuf> {
    let homes: BTreeSet<_> =
        state.contracts.iter().filter_map(|tracked| tracked.path().parent()).chain([RepoPath::default()]).collect();
    let tops = homes.into_iter().map(|home| state.dir.join(home).join(RUN_LOG_FOLDER)).filter(|top| top.is_dir());
    let walked = tops.flat_map(|top| ignore::WalkBuilder::new(top).standard_filters(false).max_depth(Some(6)).build());
    walked
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()))
        .map(|entry| entry.into_path())
        .collect()
}

pub fn import(project: &mut Project, state: &RepoState) -> Result<()> {
    let logs = folders(state).into_iter().filter(|folder| folder.ends_with("runs"));
    let files = logs.flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten()).map(|entry| entry.path());
    let mut files: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|extension| extension == "json")).collect();
    if files.is_empty() || project.repo.revision.is_some() {
        return Ok(());
    }
    let known = project.ledger.imported()?;
    let name_of =
        |file: &Path| format!("{}/{}", project.repo.worktree.as_str(), file.file_name().unwrap_or_default().display());
    files.retain(|file| !known.contains(&name_of(file)));
    files.sort_by_key(|file| name_of(file));
    if files.is_empty() {
        return Ok(());
    }
    let modified = |file: &Path| file.symlink_metadata().and_then(|found| found.modified()).ok();
    let code = state.snapshot.files.iter().filter(|path| !path.as_str().contains(RUN_LOG_FOLDER));
    // A deletion shows only in its folder's time.
    let code: BTreeSet<_> = code.flat_map(RepoPath::ancestors).collect();
    let last_edit =
        code.iter().filter_map(|path| modified(&state.dir.join(path))).max().and_then(Time::of).unwrap_or_default();
    // A look creates no ledger, but a log has to go somewhere.
    let writer = Project::open(&project.repo.root, Access::Record)?;
    for file in &files {
        // A file that is still being written does not parse, and is read next time.
        let Some(log) = fs::read_to_string(file).ok().and_then(|json| serde_json::from_str::<Log>(&json).ok()) else {
            continue;
        };
        // The log has whole seconds; the file may know better.
        let at = modified(file).and_then(Time::of).filter(|at| at.seconds() == log.timestamp);
        let at = at.unwrap_or(Time(log.timestamp.saturating_mul(1000))).min(Time::now());
        let run = match contract_of(state, &log) {
            _ if log.specdeck_run.is_some() => None,
            Some(tracked) => Some(summary_run(&writer.ledger, state, tracked, &log, at, last_edit)?),
            None => continue,
        };
        writer.ledger.import(&[(name_of(file), run)])?;
    }
    project.reopen_ledger()
}

fn contract_of<'a>(state: &'a RepoState, log: &Log) -> Option<&'a TrackedContract> {
    let by_path =
        log.spec_path.as_ref().and_then(|path| state.contracts.iter().find(|tracked| path.ends_with(tracked.path())));
    let mut namesakes = state.contracts.iter().filter(|tracked| tracked.contract.name == log.spec_name);
    by_path.or_else(|| namesakes.next().filter(|_| namesakes.next().is_none()))
}

fn summary_run(
    ledger: &Ledger,
    state: &RepoState,
    tracked: &TrackedContract,
    log: &Log,
    at: Time,
    last_edit: Time,
) -> Result<Run> {
    let numbers: Vec<usize> = log.summary.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse().ok()).collect();
    let mut summary = match numbers[..] {
        [passed, total, failed, skipped, uncertain, ..] if total < 1 << 20 => {
            let pending_review =
                [passed, failed, skipped, uncertain].iter().fold(total, |rest, n| rest.saturating_sub(*n));
            Summary { total, passed: passed.min(total), failed, skipped, uncertain, pending_review }
        }
        _ => Summary::default(),
    };
    // Its verdict has gates that its counts leave out.
    if !log.passing && summary.passed == summary.total {
        summary.total += 1;
        summary.failed = summary.failed.saturating_add(1);
    }
    // A log does not say which code it saw. It is taken for this code only if no file is younger.
    let is_current = last_edit <= at
        && log
            .spec_fingerprint
            .as_ref()
            .is_none_or(|logged| fingerprint(&state.dir.join(tracked.path())).as_ref() == Some(logged));
    let own = approval::latest_full(ledger, &state.subject(tracked.path()))?
        .filter(|own| own.facts.origin != Origin::Imported);
    let is_known_better = RunResult::of(summary) == RunResult::Passed
        && own.is_some_and(|own| own.facts.version == state.version(tracked));
    let facts = RunFacts {
        narrowed_by: is_known_better.then_some(Narrowing::KnownInFull).into_iter().collect(),
        name: tracked.contract.name.clone(),
        folder: state.repo.root.clone(),
        version: if is_current { state.version(tracked) } else { Version::default() },
        origin: Origin::Imported,
        summary,
        ..RunFacts::default()
    };
    let mut head = RunHead {
        id: RunId::Unrecorded,
        subject: state.subject(tracked.path()),
        started: at,
        state: RunState::Ended(at),
        facts,
    };
    head.facts.attempt = attempts::attempt_number(ledger, &head)?;
    Ok(Run { head, checks: Vec::new(), annotations: Annotations::default() })
}

/// Writes `name` into agent-spec's folder under `dir`.
pub fn write_file(repo: &Repo, dir: &Path, name: &str, content: &serde_json::Value) -> Result<()> {
    let file = dir.join(RUN_LOG_FOLDER).join(name);
    let ignore_file = dir.join(RUN_LOG_FOLDER).join(".gitignore");
    // jj would track the file, and so make the run stale.
    if repo.vcs == Vcs::Jj && is_missing_or_empty(&ignore_file) {
        write_whole(&ignore_file, "*\n", IfExists::Replace)?;
    }
    write_whole(&file, format!("{content:#}\n"), IfExists::Replace)
}

pub fn write_log(state: &RepoState, dir: &Path, run: &Run, passed: bool) -> Result<()> {
    let (facts, seconds) = (&run.head.facts, run.head.started.seconds());
    let contract = state.repo.root.join(&run.head.subject.contract);
    let head = state.snapshot.head.commit.as_ref().map(|commit| commit.short());
    let reference = facts.jj.as_ref().map(|jj| jj.change.as_str()).or(head);
    let mut log = json!({
        "spec_name": facts.name, "spec_path": contract.to_string_lossy(), "spec_fingerprint": fingerprint(&contract),
        "passing": passed, "summary": facts.summary.to_string(), "timestamp": seconds, "specdeck_run": run.head.id.number().unwrap_or_default(),
    });
    match (&facts.jj, reference) {
        (Some(jj), _) => {
            log["vcs"] = json!({"vcs_type": "jj", "change_ref": jj.change, "operation_ref": jj.operation.get(..12)});
        }
        (None, Some(head)) => log["vcs"] = json!({"vcs_type": "git", "change_ref": head}),
        (None, None) => {}
    }
    let safe = |character: char| if character.is_alphanumeric() || character == '-' { character } else { '_' };
    let name: String = facts.name.chars().take(60).map(safe).collect();
    // Two runs may end within one second.
    let names = (1..).map(|n| {
        if n == 1 { format!("runs/{seconds}-{name}.json") } else { format!("runs/{seconds}-{name}_{n}.json") }
    });
    let name = names.into_iter().find(|name| !dir.join(RUN_LOG_FOLDER).join(name).exists()).unwrap_or_default();
    write_file(&state.repo, dir, &name, &log)?;
    let scenario =
        |check: &crate::verdict::Check| (check.name.clone(), json!({"verdict": check.verdict, "vcs_ref": reference}));
    let scenarios: serde_json::Map<_, _> = run.checks.iter().map(scenario).collect();
    let checkpoint =
        json!({"spec_name": facts.name, "timestamp": seconds, "vcs_ref": reference, "scenarios": scenarios});
    write_file(&state.repo, dir, "checkpoint.json", &checkpoint)
}
