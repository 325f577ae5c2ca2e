//! Drives an agent's command line until the contract passes, or a person is needed.

use std::collections::VecDeque;

use super::briefing::{self, LoopStatus};
use crate::base::process::{self, Ending, Job, Stream, Watcher};
use crate::base::{Context, Error, RepoPath, Result, text};
use crate::ledger::{AgentLog, EventKind, How, LiveFile, Run, Subject, Time};
use crate::review::decide;
use crate::review::run::{self, RunRequest};
use crate::review::state::{Project, load};
use crate::rules::Selection;
use crate::rules::loops::{self, LoopEnd, LoopFacts};

const KEPT_LINES: usize = 200;

pub struct LoopResult {
    pub end: LoopEnd,
    pub rounds: u32,
    pub run: Run,
    pub loop_status: LoopStatus,
}

pub struct Agent<'a> {
    pub command: &'a [String],
    pub max_rounds: u32,
    /// Told each line that the agent prints, and the result of each run.
    pub echo: &'a dyn Fn(&str),
}

pub fn drive(project: &Project, path: &RepoPath, agent: &Agent, request: &RunRequest) -> Result<LoopResult> {
    let subject = project.subject(path);
    let (mut rounds, mut before, mut first_seal) = (0, None, None);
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
        if rounds == 0 && !tracked.is_as_sealed() {
            let why = if tracked.seal.is_some() { "has changed since its seal" } else { "is not sealed" };
            return Err(
                Error::refused(format!("{path} {why}")).hint(format!("read it, then run `specdeck seal {path}`"))
            );
        }
        let run = run::execute_one(project, &state, tracked, Selection::ByName, request)?;
        let version = run.head.facts.version.clone();
        let was_idle = before.as_ref() == Some(&version);
        if was_idle {
            let idle = EventKind::Idle { version: version.clone() };
            project.tolerate(project.ledger.record(&subject, &decide::signer(project, How::Command), &idle));
        }
        (agent.echo)(&format!("attempt {}: {}", run.head.facts.attempt, run.head.facts.summary));
        let loop_status = LoopStatus::with_decisions(&project.ledger, &state, &project.decisions(), &run)?;
        let end = loops::end(&LoopFacts {
            run: &run,
            rounds,
            max_rounds: agent.max_rounds,
            is_halted: loop_status.is_halted,
            is_stalled: was_idle || loop_status.history.stall.is_some(),
            has_notes: !loop_status.notes.is_empty(),
        });
        if let Some(end) = end {
            return Ok(LoopResult { end, rounds, run, loop_status });
        }
        rounds += 1;
        before = Some(version);
        let loop_status = LoopStatus { stop_report: Vec::new(), ..loop_status };
        let prompt = briefing::prompt(&run, &tracked.contract, &state.policy(Some(tracked))?, &loop_status);
        take_turn(project, &subject, agent, rounds, prompt, request)?;
    }
}

fn take_turn(
    project: &Project,
    subject: &Subject,
    agent: &Agent,
    round: u32,
    prompt: String,
    request: &RunRequest,
) -> Result<()> {
    let (program, args) = agent.command.split_first().ok_or_else(|| Error::input("no agent command was given"))?;
    let mut command = process::command(program);
    crate::vcs::pass_on_author(command.args(args));
    let live_file = project.ledger.create_live_file().inspect_err(|error| project.warn(error)).ok();
    let mut output = AgentOutput { project, subject, agent, round, live_file, lines: VecDeque::new(), has_news: true };
    let job = Job { stdin: Some(prompt.into()), ..Job::new(command) };
    let done = job.run(&request.cancel, &mut output).cannot(format_args!("start the agent {program}"))?;
    match done.ending {
        Ending::Cancelled | Ending::TimedOut => return Err(Error::interrupted()),
        Ending::Exited(status) if !status.success() => {
            output.line(Stream::Err, &format!("the agent ended with {status}"));
        }
        Ending::Exited(_) => {}
    }
    output.publish();
    Ok(())
}

/// Shows the agent's output to the terminal and to open cockpits.
struct AgentOutput<'a> {
    project: &'a Project,
    subject: &'a Subject,
    agent: &'a Agent<'a>,
    round: u32,
    live_file: Option<LiveFile>,
    lines: VecDeque<String>,
    has_news: bool,
}

impl AgentOutput<'_> {
    fn publish(&mut self) {
        let Some(live_file) = self.live_file.as_ref().filter(|_| self.has_news) else { return };
        let (command, lines) = (self.agent.command.join(" "), self.lines.iter().cloned().collect());
        let log = AgentLog { command, round: self.round, lines, at: Time::now(), is_working: true };
        self.project.tolerate(self.project.ledger.set_agent_log(self.subject, live_file, &log));
        self.has_news = false;
    }
}

impl Watcher for AgentOutput<'_> {
    fn line(&mut self, _: Stream, line: &str) {
        (self.agent.echo)(line);
        if self.lines.len() == KEPT_LINES {
            self.lines.pop_front();
        }
        self.lines.push_back(text::shortened(line, 500));
        self.has_news = true;
    }

    fn is_overdue(&mut self) -> bool {
        self.publish();
        false
    }
}
