//! A small real project, and three scripted agents that work on it. The edits are scripted; every verdict is a real run.

mod sample;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sample::{PRODUCTION, PRODUCTION_EDITED, Sample};

use crate::base::files::{IfExists, write_whole};
use crate::base::process::Cancel;
use crate::base::{Context, Error, ErrorKind, RepoPath, Result, join};
use crate::ledger::{AgentLog, Time};
use crate::review::run::proofs::Prover;
use crate::review::run::{self, Reuse, RunRequest};
use crate::review::state::{LoadOptions, Project, load};
use crate::rules::Selection;
use crate::vcs::{self, Access};
use crate::verdict::proof::ProofTotals;

pub const BANNER: &str = "Demo: the agents are scripted; every verdict is a real run. Press 2 to watch.";

const SECOND_WORKTREE: &str = ".worktrees/agent-two";
const THIRD_WORKTREE: &str = ".worktrees/agent-three";
const PAUSE: Duration = Duration::from_secs(4);
const REGISTRATION: &str = "specs/registration.spec.md";
const LIMITER: &str = "specs/limiter.spec.md";
const SHIPPING: &str = "specs/shipping.spec.md";

#[derive(Clone, Copy)]
pub enum Audience<'a> {
    /// The agents pause between turns, so that a person can follow.
    Cockpit,
    Log(&'a (dyn Fn(&str) + Sync)),
}

struct Turn {
    says: &'static str,
    writes: Vec<(&'static str, String)>,
    /// The turn ends in a proof and a probe instead of a plain run.
    proves: bool,
}

fn turn<const N: usize>(says: &'static str, writes: [(&'static str, &str); N]) -> Turn {
    Turn { says, writes: writes.map(|(path, content)| (path, content.to_owned())).into(), proves: false }
}

/// Fails, strays outside its boundaries, then fixes both.
fn registration_script(sample: &Sample) -> Vec<Turn> {
    let [first, second, third] = sample.registration;
    vec![
        turn("Checking the password's length.", [first]),
        turn("Refusing known emails, and switching that on in production.", [second, PRODUCTION_EDITED]),
        turn("Production is out of bounds: undoing that. Comparing emails in lower case.", [third, PRODUCTION]),
    ]
}

/// Rewrites one line over and over, and never finds the cause.
fn limiter_script(sample: &Sample) -> Vec<Turn> {
    let ((path, code), [original, off_by_one, counted, fourth]) = (sample.limiter, sample.conditions);
    let guess = |says, condition| turn(says, [(path, &code.replace(original, condition))]);
    vec![
        guess("Perhaps the comparison is off by one.", off_by_one),
        guess("Counting the calls another way.", counted),
        guess("Looking for a fourth call instead.", fourth),
        guess("Perhaps the comparison is off by one.", off_by_one),
    ]
}

/// Gets a green at once, with tests that would miss most mistakes, and breaks a case that no test has.
fn shipping_script(sample: &Sample) -> Vec<Turn> {
    vec![
        turn("Writing the fee and just enough tests, and tidying up.", sample.shipping),
        Turn { proves: true, ..turn("All green, so I am done. The reviewer asks for a proof and a probe.", []) },
    ]
}

fn write(dir: &Path, path: &str, content: &str) -> Result<()> {
    let file = dir.join(path);
    write_whole(&file, content, IfExists::Replace)
}

/// Writes the project into a new or empty folder, and gives that folder.
pub fn create(dir: Option<&Path>) -> Result<PathBuf> {
    let files = sample::files()?;
    let dir = match dir {
        Some(dir) if dir.is_file() || fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_some()) => {
            return Err(Error::refused(format!("{} exists and is not empty", dir.display())).hint("name a new folder"));
        }
        Some(dir) => std::path::absolute(dir).cannot("find the folder")?,
        None => {
            tempfile::TempDir::with_prefix("specdeck-demo-").cannot("create a folder for the demo")?.keep().join("shop")
        }
    };
    files.iter().try_for_each(|(path, content)| write(&dir, path, content))?;
    vcs::create_sample_repository(&dir, "Open the shop")?;
    vcs::add_worktree(&dir, "agent-two", &dir.join(SECOND_WORKTREE))?;
    vcs::add_worktree(&dir, "agent-three", &dir.join(THIRD_WORKTREE))?;
    Ok(dir)
}

/// Plays all scripts to their end, or until cancelled.
pub fn play(dir: &Path, cancel: &Cancel, audience: Audience) -> Result<()> {
    let sample = Sample::in_folder(dir);
    let (first, others) = join(
        || {
            play_script(dir, REGISTRATION, registration_script(sample), cancel, audience)
                .and_then(|()| run_the_rest(dir, cancel))
        },
        || {
            let (second, third) = join(
                || play_script(&dir.join(SECOND_WORKTREE), LIMITER, limiter_script(sample), cancel, audience),
                || play_script(&dir.join(THIRD_WORKTREE), SHIPPING, shipping_script(sample), cancel, audience),
            );
            second.and(third)
        },
    );
    first.and(others).or_else(|error| if error.kind == ErrorKind::Interrupted { Ok(()) } else { Err(error) })
}

fn play_script(dir: &Path, contract: &str, script: Vec<Turn>, cancel: &Cancel, audience: Audience) -> Result<()> {
    let (project, path) = (Project::open(dir, Access::Record)?, RepoPath::from(contract));
    let live_file = project.ledger.create_live_file()?;
    let mut log = AgentLog { command: "scripted agent".into(), ..AgentLog::default() };
    let mut say = |round: u32, line: String| {
        if let Audience::Log(print) = audience {
            print(&format!("{contract}: {line}"));
        }
        log.lines.push(line);
        log.round = round;
        log.at = Time::now();
        project.ledger.set_agent_log(&project.subject(&path), &live_file, &log)
    };
    for (round, turn) in (1..).zip(script) {
        if round > 1 && matches!(audience, Audience::Cockpit) {
            pause(cancel)?;
        }
        say(round, turn.says.into())?;
        turn.writes.iter().try_for_each(|(file, content)| write(dir, file, content))?;
        let state = load::around(&project, &path, None)?;
        let (tracked, request) = (state.tracked(&path)?, &RunRequest::new(cancel));
        if turn.proves {
            let prover = Prover { project: &project, state: &state, tracked, request };
            let (mut run, proof) = run::prove(&prover, Reuse::Allowed)?;
            say(round, format!("prove: {}", ProofTotals::of(&proof)))?;
            say(round, format!("probe: {}", run::probes::probe_run(&prover, &mut run, Reuse::Allowed)?))?;
        } else {
            let run = run::execute_one(&project, &state, tracked, Selection::ByName, request)?;
            say(round, format!("lifecycle: {}", run.head.facts.summary))?;
        }
    }
    Ok(())
}

/// It sleeps in short steps, so that closing the cockpit does not wait for it.
fn pause(cancel: &Cancel) -> Result<()> {
    let started = Instant::now();
    while started.elapsed() < PAUSE && !cancel.is_cancelled() {
        std::thread::sleep(PAUSE / 50);
    }
    if cancel.is_cancelled() { Err(Error::interrupted()) } else { Ok(()) }
}

/// Runs the other contracts, so that the list ends with something to rule on and has no stale row.
fn run_the_rest(dir: &Path, cancel: &Cancel) -> Result<()> {
    let project = Project::open(dir, Access::Record)?;
    let state = load::current(&project, LoadOptions::default())?;
    let rest =
        state.contracts.iter().filter(|tracked| ![REGISTRATION, LIMITER, SHIPPING].contains(&tracked.path().as_str()));
    run::execute(
        &project,
        &state,
        &rest.map(|tracked| (tracked, Selection::WithAll)).collect::<Vec<_>>(),
        &RunRequest::new(cancel),
    )
    .map(drop)
}
