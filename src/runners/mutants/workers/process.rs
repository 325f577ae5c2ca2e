//! One worker: a test tool that stays running, reads orders from a file, and appends events to another.

use std::collections::HashSet;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, io};

use serde::Serialize;
use tokio::time::{sleep_until, timeout};

use crate::base::paths_beneath;
use crate::base::process::{Bell, Bounded, Ending, Job, MemoryLimit, Mode, Notice, Supervised};
use crate::runners::events::{Event, EventFolder, ReportedTest, WORKER_VARIABLE};
use crate::runners::mutants::mutant::MutantId;
use crate::runners::{TestEnv, ToolError};

/// The time that a worker gets for the project's global teardown.
const TIME_TO_STOP: Duration = Duration::from_secs(10);
const EVENT_PERIOD: Duration = Duration::from_secs(1);

pub type MakeCommand<'a> = dyn Fn() -> Result<Command, ToolError> + Sync + 'a;

#[derive(Default, Serialize)]
pub struct Order<'a> {
    pub unit: &'a str,
    /// With none, all the unit's tests run, and a failure does not stop them.
    pub tests: Vec<&'a ReportedTest>,
    /// 0 is no mutant.
    pub mutant: MutantId,
    /// The tests must run in a process that has loaded none of the project's code.
    pub fresh: bool,
    /// A worker that forks ends the fork after this time, which spares it a new start. 0 is no limit.
    pub seconds: f64,
    pub stop: bool,
}

#[derive(Clone, Copy)]
pub enum Limit {
    Total(Duration),
    /// The longest time without an event. Within a test, its time-out takes the place of this.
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
    /// What the worker printed while it started. It is empty for an order.
    pub printed: String,
}

pub struct Worker<'a> {
    env: &'a TestEnv<'a>,
    job: Supervised,
    printed: Bounded,
    folder: EventFolder,
    /// We ring it when an order is waiting.
    order_bell: Bell,
    /// The worker rings it when it is ready for one.
    idle_bell: Bell,
    pub orders_run: usize,
}

impl<'a> Worker<'a> {
    pub fn start(env: &'a TestEnv<'a>, mut command: Command, memory: &MemoryLimit) -> Result<Self, ToolError> {
        let folder = EventFolder::new(env, &[])?;
        let [order_bell, idle_bell] = ["order-bell", "idle-bell"].map(|name| Bell::new(&folder.path().join(name)));
        let (order_bell, idle_bell) = (order_bell?, idle_bell?);
        command.env(WORKER_VARIABLE, folder.path()).env_remove("SPECDECK_MUTANT").env_remove("SPECDECK_SCOPE");
        let job = Job { memory: Some(memory.clone()), ..Job::in_mode(command, Mode::confined_by(env.sandbox)) };
        let job =
            job.start(env.cancel).map_err(|error| ToolError::new(format!("cannot start the test tool: {error}")))?;
        Ok(Self { env, job, printed: Bounded::default(), folder, order_bell, idle_bell, orders_run: 0 })
    }

    pub fn is_running(&self) -> bool {
        !self.job.has_ended()
    }

    pub fn run(&mut self, order: &Order, limit: Limit) -> Result<Report, ToolError> {
        self.orders_run += 1;
        let in_home = |job: &Supervised| job.own_home().map(|home| paths_beneath(&home)).unwrap_or_default();
        let before: HashSet<_> = in_home(&self.job).into_iter().collect();
        self.send(order)?;
        let report = self.wait(limit)?;
        // What a mutant adds to the home folder must not reach the next one.
        for path in in_home(&self.job).iter().rev().filter(|path| order.mutant != 0 && !before.contains(*path)) {
            fs::remove_file(path).or_else(|_| fs::remove_dir(path)).ok();
        }
        Ok(report)
    }

    fn send(&self, order: &Order) -> io::Result<()> {
        let draft = self.folder.path().join("draft.json");
        self.env.write(&draft, serde_json::to_vec(order)?)?;
        fs::rename(draft, self.folder.path().join("order.json"))?;
        self.order_bell.ring()
    }

    /// Waits until the worker is ready for an order, or gone.
    pub fn wait(&mut self, limit: Limit) -> Result<Report, ToolError> {
        let (started, mut events) = (Instant::now(), vec![]);
        let (Limit::Total(mut length) | Limit::Silence(mut length)) = limit;
        let mut since = started;
        let end = loop {
            // Only the last event of an order rings the bell, so the others are looked for now and then.
            let (rung, patience) = (self.idle_bell.rung(), length.saturating_sub(since.elapsed()).min(EVENT_PERIOD));
            let ending = match self.job.next(async { timeout(patience, rung).await })? {
                Notice::Printed(_, bytes) => {
                    self.printed.push(bytes);
                    None
                }
                Notice::Woken(_) => None,
                Notice::Ended(ending) => Some(ending),
            };
            let new = self.folder.read()?;
            let is_idle = new.iter().any(|event| matches!(event, Event::Ready { .. } | Event::Done { .. }));
            if let (Limit::Silence(outside_tests), false) = (limit, new.is_empty()) {
                since = Instant::now();
                length = new.iter().fold(length, |length, event| match event {
                    Event::Started { .. } => self.env.timeout,
                    Event::Ended(_) => outside_tests,
                    _ => length,
                });
            }
            events.extend(new);
            match ending {
                Some(Ending::Cancelled) => return Err(ToolError::new("interrupted")),
                _ if is_idle => break End::Idle,
                Some(Ending::Exited(_)) => break End::Exited(self.printed.clone().into_text()),
                Some(Ending::TimedOut) => break End::CutShort,
                None if since.elapsed() >= length => self.job.time_out()?,
                None => {}
            }
        };
        let printed = if self.orders_run == 0 { self.printed.clone().into_text() } else { String::new() };
        Ok(Report { events, end, took: started.elapsed(), printed })
    }

    /// A worker that cannot be told is killed when it is dropped.
    pub fn ask_to_stop(&self) -> bool {
        self.send(&Order { stop: true, ..Order::default() }).is_ok()
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        let (deadline, was_asked) = (Instant::now() + TIME_TO_STOP, self.ask_to_stop());
        while was_asked
            && matches!(self.job.next(async { sleep_until(deadline.into()).await }), Ok(Notice::Printed(..)))
        {}
    }
}
