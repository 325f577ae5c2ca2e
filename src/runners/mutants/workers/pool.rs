//! Starts workers as threads need them, and hands each thread the one that it used last.

use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use super::process::{End, Limit, MakeCommand, Report, Worker};
use crate::base::locked;
use crate::base::process::MemoryLimit;
use crate::runners::{RunnerRequest, ToolError};

/// Loading the tests may take this long, even if the time-out for a test is shorter.
const SHORTEST_SILENCE: Duration = Duration::from_secs(60);
/// Node never frees all that a test file held, so a worker is replaced after this many orders.
const ORDERS_FOR_A_WORKER: usize = 400;

pub struct Pool<'a> {
    pub request: &'a RunnerRequest<'a>,
    pub memory: MemoryLimit,
    command: Box<MakeCommand<'a>>,
    state: Mutex<State<'a>>,
    /// It is told when a thread gives its place back.
    freed: Condvar,
}

#[derive(Default)]
struct State<'a> {
    idle: Vec<(ThreadId, Worker<'a>)>,
    busy: usize,
    /// A worker failed to start beside another, as when the project's global set-up opens a fixed port.
    is_full: bool,
}

impl<'a> Pool<'a> {
    pub fn new(request: &'a RunnerRequest<'a>, command: Box<MakeCommand<'a>>) -> Self {
        Self { request, command, memory: MemoryLimit::default(), state: Mutex::default(), freed: Condvar::new() }
    }

    pub fn silence(&self) -> Limit {
        Limit::Silence(self.request.env.timeout.max(SHORTEST_SILENCE))
    }

    /// Starts one more worker, and returns what it reported while it started.
    pub fn add(&self) -> Result<Report, ToolError> {
        let (worker, report) = self.start()?;
        self.keep(&mut locked(&self.state), worker);
        Ok(report)
    }

    /// Starts one more worker for later. A failure shows when it is tried again.
    pub fn add_spare(&self) {
        if let Ok(worker) = self.ready_worker() {
            self.keep(&mut locked(&self.state), worker);
        }
    }

    fn start(&self) -> Result<(Worker<'a>, Report), ToolError> {
        let mut worker = Worker::start(self.request.env, (self.command)()?, &self.memory)?;
        let report = worker.wait(self.silence())?;
        Ok((worker, report))
    }

    fn ready_worker(&self) -> Result<Worker<'a>, ToolError> {
        let (worker, report) = self.start()?;
        self.expect_idle(&report, "as it started").map(|()| worker)
    }

    pub fn expect_idle(&self, report: &Report, when: &str) -> Result<(), ToolError> {
        let tool = self.request.runner.kind.word();
        match &report.end {
            End::Idle => Ok(()),
            End::Exited(output) => Err(ToolError::quoting(&format!("{tool} ended {when}"), output)),
            End::CutShort => Err(ToolError::new(format!("{tool} hung {when}"))),
        }
    }

    fn keep(&self, state: &mut State<'a>, worker: Worker<'a>) {
        if worker.is_running() {
            state.idle.push((thread::current().id(), worker));
        }
    }

    /// Ends the idle workers, side by side.
    pub fn clear(&self) {
        let idle = std::mem::take(&mut locked(&self.state).idle);
        for (_, worker) in &idle {
            worker.ask_to_stop();
        }
    }

    /// Lends a worker. If `must_be_new`, it is one that has run no order.
    pub fn with_worker<T>(
        &self,
        must_be_new: bool,
        work: impl FnOnce(&mut Worker) -> Result<T, ToolError>,
    ) -> Result<T, ToolError> {
        let most_orders = if must_be_new { 0 } else { ORDERS_FOR_A_WORKER };
        let mut worker = loop {
            let used = self.take_a_place().filter(|worker| worker.is_running() && worker.orders_run <= most_orders);
            match used.map_or_else(|| self.ready_worker(), Ok) {
                Ok(worker) => break worker,
                Err(error) => {
                    let mut state = locked(&self.state);
                    state.busy -= 1;
                    self.freed.notify_all();
                    if state.busy == 0 && state.idle.is_empty() {
                        return Err(error);
                    }
                    state.is_full = true;
                }
            }
        };
        let result = work(&mut worker);
        let mut state = locked(&self.state);
        state.busy -= 1;
        self.keep(&mut state, worker);
        self.freed.notify_all();
        result
    }

    /// An idle worker, or `None` as leave to start one.
    fn take_a_place(&self) -> Option<Worker<'a>> {
        let must_wait = |state: &mut State| state.idle.is_empty() && state.is_full && state.busy > 0;
        let mut state = self.freed.wait_while(locked(&self.state), must_wait).unwrap_or_else(PoisonError::into_inner);
        let own = state.idle.iter().position(|(owner, _)| *owner == thread::current().id());
        let found = own.or(state.idle.len().checked_sub(1));
        state.busy += 1;
        found.map(|at| state.idle.swap_remove(at).1)
    }
}

impl Drop for Pool<'_> {
    fn drop(&mut self) {
        self.clear();
    }
}
