//! One worker: a test tool that stays running, reads orders from a file, and appends events to another.

use std::path::Path;
use std::process::Command;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{fs, io};

use serde::Serialize;

use crate::base::process::{Cancel, Ending, Finished, Job, MemoryLimit};
use crate::proof::mutant::MutantId;
use crate::proof::switch_events::{Event, EventFolder, TestName};
use crate::runners::ToolError;

/// The time that a worker gets for the project's global teardown.
const TIME_TO_STOP: Duration = Duration::from_secs(10);

/// Makes the tool's command for a worker with that folder.
pub type MakeCommand<'a> = dyn Fn(&Path) -> Result<Command, ToolError> + Sync + 'a;

#[derive(Default, Serialize)]
pub struct Order<'a> {
    pub unit: &'a str,
    /// With none, all the unit's tests run, and a failure does not stop them.
    pub tests: Vec<&'a TestName>,
    /// 0 is no mutant.
    pub mutant: MutantId,
    /// The tests must run in a process that has loaded none of the project's code.
    pub fresh: bool,
    pub stop: bool,
}

#[derive(Clone, Copy)]
pub enum Limit {
    Total(Duration),
    /// The longest time without an event.
    Silence(Duration),
}

pub enum End {
    /// The worker waits for the next order.
    Idle,
    /// With what it printed.
    Exited(String),
    /// It ran out of time or memory, and was killed.
    CutShort,
}

pub struct Report {
    pub events: Vec<Event>,
    pub end: End,
    pub took: Duration,
}

pub struct Worker {
    folder: EventFolder,
    cancel: Cancel,
    job: Option<JoinHandle<io::Result<Finished>>>,
    pub orders_run: usize,
}

impl Worker {
    pub fn start(command: &MakeCommand, memory: &MemoryLimit, cancel: &Cancel) -> Result<Self, ToolError> {
        let folder = EventFolder::new(&[])?;
        let mut command = command(folder.path())?;
        command.env("SPECDECK_WORKER", folder.path()).env_remove("SPECDECK_MUTANT").env_remove("SPECDECK_SCOPE");
        let (job, cancel) = (Job { memory: Some(memory.clone()), ..Job::new(command) }, cancel.child());
        let signal = cancel.clone();
        Ok(Self { folder, cancel, job: Some(thread::spawn(move || job.run(&signal, &mut ()))), orders_run: 0 })
    }

    pub fn is_running(&self) -> bool {
        self.job.as_ref().is_some_and(|job| !job.is_finished())
    }

    pub fn run(&mut self, order: &Order, limit: Limit) -> Result<Report, ToolError> {
        self.orders_run += 1;
        self.send(order)?;
        self.wait(limit)
    }

    fn send(&self, order: &Order) -> io::Result<()> {
        let draft = self.folder.path().join("draft.json");
        fs::write(&draft, serde_json::to_vec(order)?)?;
        fs::rename(draft, self.folder.path().join("order.json"))
    }

    /// Waits until the worker is ready for an order, or gone.
    pub fn wait(&mut self, limit: Limit) -> Result<Report, ToolError> {
        let (started, mut events) = (Instant::now(), vec![]);
        let mut last_event = started;
        let end = loop {
            let (was_running, new) = (self.is_running(), self.folder.read()?);
            let is_idle = new.iter().any(|event| matches!(event, Event::Ready { .. } | Event::Done { .. }));
            last_event = if new.is_empty() { last_event } else { Instant::now() };
            events.extend(new);
            let is_overdue = match limit {
                Limit::Total(limit) => started.elapsed() > limit,
                Limit::Silence(limit) => last_event.elapsed() > limit,
            };
            if is_idle {
                break End::Idle;
            } else if is_overdue || !was_running {
                break self.kill()?;
            }
            pause(started);
        };
        Ok(Report { events, end, took: started.elapsed() })
    }

    fn kill(&mut self) -> Result<End, ToolError> {
        let was_cancelled = self.cancel.is_cancelled();
        self.cancel.cancel();
        match self.job.take().and_then(|job| job.join().ok()).filter(|_| !was_cancelled) {
            Some(Ok(Finished { ending: Ending::Exited(_), stdout, stderr, .. })) => Ok(End::Exited(stdout + &stderr)),
            Some(Ok(_)) => Ok(End::CutShort),
            Some(Err(error)) => Err(ToolError::new(format!("cannot start the test tool: {error}"))),
            None => Err(ToolError::new("interrupted")),
        }
    }

    /// A worker that cannot be told is killed when it is dropped.
    pub fn ask_to_stop(&self) -> bool {
        self.send(&Order { stop: true, ..Order::default() }).is_ok()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let (since, was_asked) = (Instant::now(), self.ask_to_stop());
        while was_asked && self.is_running() && since.elapsed() < TIME_TO_STOP {
            pause(since);
        }
        self.kill().ok();
    }
}

/// A short wait ends promptly, and a long one costs next to nothing.
fn pause(since: Instant) {
    thread::sleep((Duration::from_micros(300) + since.elapsed() / 30).min(Duration::from_millis(20)));
}
