//! Drives an agent's command line until the contract passes, or a person is needed.

use std::process::ExitStatus;

use super::briefing::{self, LoopStatus};
use super::presets;
use crate::base::process::{self, Ending, Job, Stream, Watcher};
use crate::base::{Error, ErrorKind, RepoPath, Result, text};
use crate::ledger::{AgentLog, EventKind, How, LiveFile, Run, Subject, Time};
use crate::review::decide;
use crate::review::run::{self, RunRequest};
use crate::review::stamps::escapes::Escapes;
use crate::review::state::{Project, load, loop_lock};
use crate::rules::Selection;
use crate::rules::loops::{self, LoopEnd, LoopFacts};

const KEPT_LINES: usize = 200;
/// So many of its last lines say why an agent failed.
const LINES_OF_A_CAUSE: usize = 3;

pub struct LoopResult {
    pub end: LoopEnd,
    pub rounds: u32,
    pub run: Run,
    pub loop_status: LoopStatus,
}

pub struct Agent<'a> {
    pub command: &'a [String],
    /// The command is that of the person's settings, so the cockpit can start it again.
    pub is_from_settings: bool,
    pub max_rounds: u32,
    /// Told each line that the agent prints, and the result of each run.
    pub echo: &'a dyn Fn(&str),
}

pub fn drive(project: &Project, path: &RepoPath, agent: &Agent, request: &RunRequest) -> Result<LoopResult> {
    let _lock = loop_lock::take(&project.repo, path).inspect_err(|error| project.warn(error)).ok().transpose()?;
    let log = AgentLog {
        command: presets::shown(agent.command),
        is_from_settings: agent.is_from_settings,
        ..AgentLog::default()
    };
    let live_file = project.ledger.create_live_file().inspect_err(|error| project.warn(error)).ok();
    let mut output = AgentOutput { project, subject: project.subject(path), agent, live_file, log, has_news: true };
    output.publish();
    let ended = play_rounds(project, path, &mut output, request);
    output.log.failure = match &ended {
        Ok(result) if result.end == LoopEnd::OutOfRounds => {
            Some(format!("it does not pass after {}", text::count(result.rounds as usize, "round")))
        }
        Err(error) if error.kind != ErrorKind::Interrupted => Some(error.to_string()),
        _ => None,
    };
    output.has_news = true;
    output.publish();
    ended
}

fn play_rounds(
    project: &Project,
    path: &RepoPath,
    output: &mut AgentOutput,
    request: &RunRequest,
) -> Result<LoopResult> {
    let (subject, agent) = (project.subject(path), output.agent);
    let (mut rounds, mut before, mut first_seal, mut notes_told, mut agent_failure) = (0, None, None, 0, None);
    loop {
        project.take_in_outbox();
        let state = load::around(project, path, None)?;
        let tracked = state.tracked(path)?;
        // An edit during the loop is a failing check, which the agent can undo. A new or lifted seal is not.
        let seal = tracked.seal.as_ref().map(|seal| seal.id.clone());
        if *first_seal.get_or_insert(seal.clone()) != seal {
            return Err(Error::refused(format!("the seal of {path} was changed while the agent worked"))
                .hint(format!("`specdeck history {path}` shows by whom")));
        }
        if rounds == 0 {
            loops::check_sealed(tracked)?;
        }
        let version = state.version(tracked);
        let (was_idle, is_halted) =
            (before.as_ref() == Some(&version), state.decisions.halt(path, &tracked.digest).is_some());
        if let Some(failure) = agent_failure.take().filter(|_| was_idle && !is_halted) {
            return Err(failure);
        }
        let run = run::execute_one(project, &state, tracked, Selection::ByName, request)?;
        if request.cancel.is_cancelled() {
            return Err(Error::interrupted());
        }
        (agent.echo)(&format!("attempt {}: {}", run.head.facts.attempt, run.head.facts.summary));
        if let Some(fault) = briefing::set_up_fault(&run).filter(|_| !is_halted) {
            return Err(Error::input(fault).hint("no turn of the agent would help, so fix that and begin again"));
        }
        if was_idle {
            let idle = EventKind::Idle { version };
            project.tolerate(project.ledger.record(&subject, &decide::signer(project, How::Command), &idle));
        }
        let loop_status = LoopStatus::with_decisions(&project.ledger, &state, &project.decisions(), &run)?;
        let end = loops::end(&LoopFacts {
            run: &run,
            rounds,
            max_rounds: agent.max_rounds,
            is_halted: loop_status.is_halted,
            is_stalled: was_idle || loop_status.history.stall.is_some(),
            has_new_notes: loop_status.notes.len() > notes_told,
        });
        if let Some(end) = end {
            return Ok(LoopResult { end, rounds, run, loop_status });
        }
        rounds += 1;
        notes_told = loop_status.notes.len();
        before = Some(run.head.facts.version.clone());
        let escapes = Escapes { project, state: &state }.in_reach_of(&tracked.contract)?;
        let brief = briefing::brief(&tracked.contract, &state.policy(Some(tracked))?, &escapes);
        let loop_status = LoopStatus { stop_report: Vec::new(), ..loop_status };
        let prompt = briefing::prompt(rounds, &brief, &run, &tracked.contract, &loop_status);
        agent_failure = take_turn(output, rounds, prompt, request)?;
    }
}

/// Gives the agent's failure, which ends the loop only if the agent also changed nothing.
fn take_turn(output: &mut AgentOutput, round: u32, prompt: String, request: &RunRequest) -> Result<Option<Error>> {
    let (program, args) =
        output.agent.command.split_first().ok_or_else(|| Error::input("no agent command was given"))?;
    let mut command = process::command(program);
    crate::vcs::pass_on_author(command.args(args));
    loop_lock::mark_as_under_a_loop(&output.project.repo, &mut command);
    output.log.round = round;
    output.has_news = true;
    let job = Job { stdin: Some(prompt.into()), ..Job::new(command) };
    let done = job.run(&request.cancel, output).map_err(|cause| {
        Error::input(format!("cannot start the agent {program}: {cause}")).hint("install it, or name another")
    })?;
    let failure = match done.ending {
        Ending::Cancelled | Ending::TimedOut => return Err(Error::interrupted()),
        Ending::Exited(status) if !status.success() => {
            output.line(Stream::Err, &format!("the agent ended with {status}"));
            Some(failure(status, if done.stderr.trim().is_empty() { &done.stdout } else { &done.stderr }))
        }
        Ending::Exited(_) => None,
    };
    output.publish();
    Ok(failure)
}

fn failure(status: ExitStatus, printed: &str) -> Error {
    // The frames of a stack trace are indented, and say less than the line above them.
    let lines: Vec<_> = printed.lines().filter(|line| !line.is_empty() && !line.starts_with([' ', '\t'])).collect();
    let said = text::one_line(&lines[lines.len().saturating_sub(LINES_OF_A_CAUSE)..].join(" "));
    let said = if said.is_empty() { "it printed nothing".into() } else { text::shortened(&said, 600) };
    Error::input(format!("the agent ended with {status} and changed nothing: {said}"))
}

/// Shows the agent's output to the terminal and to open cockpits.
struct AgentOutput<'a> {
    project: &'a Project,
    subject: Subject,
    agent: &'a Agent<'a>,
    live_file: Option<LiveFile>,
    log: AgentLog,
    has_news: bool,
}

impl AgentOutput<'_> {
    fn publish(&mut self) {
        let Some(live_file) = self.live_file.as_ref().filter(|_| self.has_news) else { return };
        self.log.at = Time::now();
        self.project.tolerate(self.project.ledger.set_agent_log(&self.subject, live_file, &self.log));
        self.has_news = false;
    }
}

impl Watcher for AgentOutput<'_> {
    fn line(&mut self, _: Stream, line: &str) {
        (self.agent.echo)(line);
        if self.log.lines.len() == KEPT_LINES {
            self.log.lines.remove(0);
        }
        self.log.lines.push(text::shortened(line, 500));
        self.has_news = true;
    }

    fn is_overdue(&mut self) -> bool {
        self.publish();
        false
    }
}
