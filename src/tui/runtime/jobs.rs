//! Runs, decisions and the editor. Each reads the repository again, and compares it with what the reviewer saw.

use std::io::BufRead;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::terminal::Terminal;
use crate::base::process::{self, Cancel, Job, Mode};
use crate::base::{Context, Error, Result, text};
use crate::ledger::How;
use crate::review::agents::background;
use crate::review::decide::{self, Judgment, Review, allow, send_back};
use crate::review::inbox::{merge, together};
use crate::review::queries::reruns;
use crate::review::run::challenges::{self, Challenger};
use crate::review::run::proofs::Prover;
use crate::review::run::{self, Reuse, RunRequest};
use crate::review::stamps::stamp::{self, StampPlan};
use crate::review::state::{LoadOptions, Project, RepoState, load, loop_lock};
use crate::review::team::sync::{self, SyncDirection};
use crate::rules::{Selection, claims, loops, seen};
use crate::tui::message::{ContractPlace, Decision, RunJob};
use crate::vcs::{Access, Placement, Prompts, Repo};
use crate::verdict::proof::ProofTotals;

/// In watch mode, a run starts once no file has changed for this long.
const DEBOUNCE: Duration = Duration::from_millis(250);

/// The worktree in which the cockpit was opened, and the revision that stands in for it.
#[derive(Clone, Copy)]
pub struct Home<'a> {
    pub root: &'a Path,
    pub revision: Option<&'a str>,
    /// What `--base` named.
    pub base: Option<&'a str>,
    /// It ends a git that hangs.
    pub cancel: &'a Cancel,
}

impl Home<'_> {
    pub fn open(self, folder: &Path, revision: Option<&str>, access: Access) -> Result<Project> {
        let mut repo = Repo::open(folder, access)?;
        repo.base = self.base.filter(|_| folder == self.root && revision == self.revision).map(String::from);
        repo.cancel = self.cancel.clone();
        Project::of(Arc::new(repo.at(revision)?))
    }
}

/// Returns the warnings for the user, which may be empty.
pub fn run(home: Home, job: &RunJob, request: RunRequest) -> Result<String> {
    if let RunJob::Prove(place, _) | RunJob::Challenge(place) = job {
        let (project, state) = open_worktree(home, place)?;
        if matches!(job, RunJob::Challenge(_)) {
            challenges::models(&state)?;
        }
        let (project, state, tracked, request) = (&project, &state, state.tracked(&place.contract)?, &request);
        let said = if let RunJob::Prove(_, reuse) = job {
            let prover = Prover { project, state, tracked, request };
            let (mut run, proof) = run::prove(&prover, *reuse)?;
            format!(
                "Proof: {}. Probe: {}.",
                ProofTotals::of(&proof),
                run::probes::probe_run(&prover, &mut run, *reuse)?
            )
        } else {
            let mut run = run::fresh(project, state, tracked, Selection::ByName, request)?;
            let challenge = Challenger { project, state, tracked, request }.challenge(&mut run, Reuse::Allowed)?;
            format!("Challenge: {}.", claims::summary(&challenge))
        };
        return Ok([vec![said], project.warnings()].concat().join("\n"));
    }
    if let RunJob::Complete(place) = job {
        let (project, state) = open_worktree(home, place)?;
        let review =
            Review { project: &project, state: &state, tracked: state.tracked(&place.contract)?, how: How::Cockpit };
        review.complete_run(&request)?;
        return Ok(project.warnings().join("\n"));
    }
    if let RunJob::One(place, selection) = job {
        let (project, state) = open_worktree(home, place)?;
        run::execute_one(&project, &state, state.tracked(&place.contract)?, *selection, &request)?;
        return Ok(project.warnings().join("\n"));
    }
    let project = home.open(home.root, home.revision, Access::Record)?;
    if let RunJob::Merge(place, plan) = job {
        (request.progress)("merging");
        return merge::merge(
            &project,
            &home.open(&place.folder, None, Access::Record)?,
            &place.contract,
            plan,
            &request,
        );
    }
    if *job == RunJob::Sync {
        (request.progress)("syncing");
        let prompts = Prompts::Never(&request.cancel);
        let synced = sync::sync(&project, None, SyncDirection::Both, prompts)?;
        project.repo.remote(None, prompts)?.fetch_branches()?;
        let warnings = synced.warnings.join("; ");
        return if warnings.is_empty() {
            Ok(synced.to_string())
        } else {
            Err(Error::refused(synced.to_string()).hint(warnings))
        };
    }
    let mut state = load::current(&project, LoadOptions::default())?;
    if *job == RunJob::Together {
        return together::try_approved(&project, &state, &request);
    }
    while *job == RunJob::Outdated && !request.cancel.is_cancelled() {
        std::thread::sleep(DEBOUNCE);
        let earlier = std::mem::replace(&mut state, load::current(&project, LoadOptions::default())?);
        if earlier.snapshot.tree == state.snapshot.tree {
            break;
        }
    }
    let chosen = if *job == RunJob::All {
        reruns::all(&project.ledger, &state)?
    } else {
        reruns::outdated(&project.ledger, &state)?
    };
    if chosen.is_empty() {
        return Ok(String::new());
    }
    run::execute(&project, &state, &chosen, &request)?;
    Ok(project.warnings().join("\n"))
}

pub fn open_worktree(home: Home, place: &ContractPlace) -> Result<(Project, RepoState)> {
    let project = home.open(&place.folder, place.revision.as_deref(), Access::Record)?;
    load::around(&project, &place.contract, None).map(|state| (project, state))
}

/// Gives a sentence for the user. A warning, such as that others will not count the decision, comes first.
pub fn decide(home: Home, place: &ContractPlace, decision: Decision, cancel: &Cancel) -> Result<String> {
    if let Decision::DismissLane(run) = decision {
        Project::open(&place.folder, Access::Record)?.ledger.dismiss_lane(run)?;
        return Ok("The lane is hidden until its next run.".into());
    }
    let (project, state) = open_worktree(home, place)?;
    let outcome = record(&project, &state, place, decision, cancel)?;
    Ok(project.warnings().iter().map(|warning| format!("Warning: {warning}. ")).chain([outcome]).collect())
}

fn record(
    project: &Project,
    state: &RepoState,
    place: &ContractPlace,
    decision: Decision,
    cancel: &Cancel,
) -> Result<String> {
    if let Decision::Comment(note) = decision {
        return decide::comment(project, state.tracked(&place.contract).map_or(&place.contract, |it| it.path()), note)
            .map(|()| String::new());
    }
    let review = Review { project, state, tracked: state.tracked(&place.contract)?, how: How::Cockpit };
    let run_as_seen = |id| review.run_as_seen(id, &RunRequest::new(cancel));
    let sent = |sent| {
        let path = review.tracked.path();
        if loops::is_resumable(
            &state.decisions,
            review.tracked,
            project.ledger.agent_log(&project.subject(path))?.as_ref(),
        ) {
            let resumed = loop_lock::stop(&project.repo, path).and_then(|()| background::start(project, path, cancel));
            resumed.map_err(|error| Error {
                cause: format!("sent back, but the agent was not resumed: {}", error.cause),
                ..error
            })?;
            return Ok(format!("Sent back {sent}, and resumed the agent."));
        }
        Ok(match sync::unshared(project)? {
            0 => format!("Sent back {sent}. The agent reads them in `lifecycle` and `contract`."),
            _ => format!("Sent back {sent}. An agent in another clone gets them only after a sync."),
        })
    };
    match decision {
        Decision::Seal(digest) => {
            seen::check_contract(&digest, review.tracked)?;
            return review.seal().map(|()| "Sealed.".into());
        }
        Decision::Approve { run, note } => {
            review.approve(run_as_seen(run)?, &note)?;
        }
        Decision::Rule { run, scenario, verdict, note } => {
            review.rule(run_as_seen(run)?, &Judgment { scenario: &scenario, verdict, note: &note })?;
        }
        Decision::Waive { run: id, check, note } => {
            let (read, run) = (project.run(id)?, run_as_seen(id)?);
            review.waive(&run, seen::check_to_waive(&read, &run, &check)?, &note)?;
        }
        Decision::Dismiss { run, cause } => {
            let run = run_as_seen(run)?;
            review.dismiss(&run, &[seen::finding_to_dismiss(&run, &cause)?])?;
        }
        Decision::SendBack(note) => return send_back::send(review, &note).and_then(sent),
        Decision::SendWeakLines { run, note } => {
            return send_back::send_weak_lines(review, &project.run(run)?, &note).and_then(sent);
        }
        Decision::SendClaim { run, cause, note } => {
            return send_back::send_claim(review, &project.run(run)?, &cause, &note).and_then(sent);
        }
        Decision::Allow { digest, paths } => {
            seen::check_contract(&digest, review.tracked)?;
            let sealed = if allow::allow(review, &paths)? { ", and sealed the contract again" } else { "" };
            return Ok(format!("Allowed {}{sealed}.", text::listed(paths)));
        }
        Decision::DismissLane(_) | Decision::Comment(_) => {}
    }
    Ok(String::new())
}

pub fn stamp(
    home: Home,
    place: &ContractPlace,
    shown: &StampPlan,
    placement: Placement,
    message: &str,
    terminal: &mut Terminal,
) -> Result<String> {
    let (project, state) = open_worktree(home, place)?;
    let plan = stamp::plan(&project.ledger, &state, state.tracked(&place.contract)?, placement)?;
    if !plan.is_same_as(shown) {
        return Err(Error::refused("not stamped: the repository changed while the dialog was open").hint("stamp again"));
    }
    terminal.hand_over(|| {
        stamp::write(&project, &plan, Some(message), How::Cockpit).inspect_err(|error| {
            // What a hook printed would vanish behind the cockpit.
            eprintln!("{}\nPress Enter to return.", text::harmless(&error.to_string()));
            std::io::stdin().lock().read_line(&mut String::new()).ok();
        })
    })?
}

pub fn edit(file: &Path, line: usize) -> Result<()> {
    let setting = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|value| !value.trim().is_empty()));
    let words = shlex::split(setting.as_deref().unwrap_or("vi")).unwrap_or_default();
    let (program, flags) = words
        .split_first()
        .ok_or_else(|| Error::input("$EDITOR cannot be read as a command").hint("check its quotes"))?;
    let mut command = process::command(program);
    let with_line = format!("{}:{line}", file.display());
    match Path::new(program).file_name().and_then(|name| name.to_str()) {
        Some("code" | "codium" | "cursor") => command.args(flags).arg("--goto").arg(with_line),
        Some("hx" | "helix" | "subl" | "zed") => command.args(flags).arg(with_line),
        _ => command.args(flags).arg(format!("+{line}")).arg(file),
    };
    let ended = Job::in_mode(command, Mode::Interactive).output(&Cancel::new()).cannot(format_args!("start {program}"));
    match ended.map_err(|error| error.hint("set $EDITOR to your editor"))?.status {
        status if status.success() => Ok(()),
        status => Err(Error::system(format!("{program} ended with {status}"))),
    }
}
