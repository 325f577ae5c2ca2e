//! Starts the processes of tests within limits, and keeps tests that disturb each other apart.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;

use super::runtime::{Arm, Runtime, SwitchId, read_log};
use crate::base::parallel_map;
use crate::base::process::{Ending, Finished, Job, MemoryLimit};
use crate::runners::cargo::standalone::StandaloneTest;
use crate::runners::{RunnerRequest, ToolError, printed};
use crate::verdict::Verdict;

pub struct TestProcesses<'a> {
    request: &'a RunnerRequest<'a>,
    pub runtime: Runtime,
    tests: Vec<Test>,
    /// A test that must run alone holds this for writing.
    machine: RwLock<()>,
    memory: MemoryLimit,
}

struct Test {
    built: StandaloneTest,
    /// The project asks for that, or the test failed beside others.
    must_run_alone: AtomicBool,
    /// A run that must be the only one of this test holds this for writing.
    turn: RwLock<()>,
    started: AtomicUsize,
    ended: AtomicUsize,
}

pub struct TestRun {
    pub verdict: Verdict,
    pub timed_out: bool,
    /// What it printed, if it failed.
    pub failure: String,
    pub took: Duration,
    pub reached: BTreeSet<SwitchId>,
}

impl<'a> TestProcesses<'a> {
    pub fn new(request: &'a RunnerRequest<'a>, runtime: Runtime, tests: Vec<StandaloneTest>) -> Self {
        let test = |built: StandaloneTest| Test {
            must_run_alone: built.is_serial().into(),
            built,
            turn: RwLock::default(),
            started: 0.into(),
            ended: 0.into(),
        };
        Self {
            request,
            runtime,
            tests: tests.into_iter().map(test).collect(),
            machine: RwLock::default(),
            memory: MemoryLimit::default(),
        }
    }

    pub fn test(&self, at: usize) -> &StandaloneTest {
        &self.tests[at].built
    }

    /// Runs every test with no mutant on. One that fails gets a second try, alone.
    pub fn run_all(&self) -> Result<Vec<TestRun>, ToolError> {
        let run = |test: &Test| self.run_once(test, None, test.built.time_limit(self.request));
        let first = parallel_map(&self.tests, self.request.env.jobs, run);
        let second = self.tests.iter().zip(first).map(|(test, first)| match first? {
            TestRun { verdict: Verdict::Fail, timed_out: false, .. } => {
                test.must_run_alone.store(true, Ordering::Relaxed);
                run(test)
            }
            first => Ok(first),
        });
        let runs = second.collect();
        self.memory.enforce();
        runs
    }

    /// Two runs of one test may use the same file or port. So a failure counts only if no other run of it overlapped.
    pub fn run(&self, at: usize, arm: Option<Arm>, limit: Duration) -> Result<TestRun, ToolError> {
        let test = &self.tests[at];
        let turn = SharedTurn::take(test);
        let run = self.run_once(test, arm, limit)?;
        if run.verdict != Verdict::Fail || run.timed_out || !turn.has_overlapped() {
            return Ok(run);
        }
        drop(turn);
        let _turn = test.turn.write().unwrap_or_else(PoisonError::into_inner);
        self.run_once(test, arm, limit)
    }

    /// Runs a test of another build, while nothing else runs.
    pub fn run_other(&self, test: &StandaloneTest, arm: Option<Arm>, limit: Duration) -> Result<Verdict, ToolError> {
        let (finished, _) = self.start(test.command(), arm, limit)?;
        Ok(if finished.ending == Ending::TimedOut { Verdict::Fail } else { test.verdict(&finished) })
    }

    pub fn can_share(&self, one: usize, other: usize) -> bool {
        let [one, other] = [one, other].map(|at| &self.tests[at]);
        one.built.can_share_a_process(&other.built) && !one.must_run_alone() && !other.must_run_alone()
    }

    /// Runs tests that can share a process, and says of each whether it passed.
    pub fn run_together(&self, tests: &[usize], arm: Option<Arm>, limit: Duration) -> Result<Vec<bool>, ToolError> {
        // Taking turns in one order cannot deadlock.
        let _turns: Vec<_> = BTreeSet::from_iter(tests).iter().map(|at| SharedTurn::take(&self.tests[**at])).collect();
        let _machine = self.machine.read().unwrap_or_else(PoisonError::into_inner);
        let tests: Vec<_> = tests.iter().map(|at| self.test(*at)).collect();
        let (finished, _) = self.start(tests[0].command_with(&tests[1..]), arm, limit)?;
        Ok(StandaloneTest::passed_together(&tests, &finished))
    }

    fn run_once(&self, test: &Test, arm: Option<Arm>, limit: Duration) -> Result<TestRun, ToolError> {
        let _machine = if test.must_run_alone() {
            (Some(self.machine.write().unwrap_or_else(PoisonError::into_inner)), None)
        } else {
            (None, Some(self.machine.read().unwrap_or_else(PoisonError::into_inner)))
        };
        let (finished, reached) = self.start(test.built.command(), arm, limit)?;
        let timed_out = finished.ending == Ending::TimedOut;
        let verdict = if timed_out { Verdict::Fail } else { test.built.verdict(&finished) };
        let failure = match verdict {
            _ if timed_out => self.request.timed_out(),
            Verdict::Fail => printed(&finished),
            _ => String::new(),
        };
        Ok(TestRun { verdict, timed_out, failure, took: finished.took, reached })
    }

    fn start(
        &self,
        mut command: Command,
        arm: Option<Arm>,
        limit: Duration,
    ) -> Result<(Finished, BTreeSet<SwitchId>), ToolError> {
        let folder = self.request.env.temp_folder()?;
        let log = folder.path().join("log");
        self.runtime.apply_to(&mut command, arm, &log)?;
        let job = Job { limit: Some(limit), memory: Some(self.memory.clone()), ..Job::new(command) };
        let finished = self.request.start(job, &mut ())?;
        Ok((finished, read_log(&log)?))
    }
}

impl Test {
    fn must_run_alone(&self) -> bool {
        self.must_run_alone.load(Ordering::Relaxed)
    }
}

/// A run of a test, beside which there may be others.
struct SharedTurn<'a> {
    test: &'a Test,
    ended_before: usize,
    _lock: RwLockReadGuard<'a, ()>,
}

impl<'a> SharedTurn<'a> {
    fn take(test: &'a Test) -> Self {
        let _lock = test.turn.read().unwrap_or_else(PoisonError::into_inner);
        let ended_before = test.ended.load(Ordering::SeqCst);
        test.started.fetch_add(1, Ordering::SeqCst);
        Self { test, ended_before, _lock }
    }

    fn has_overlapped(&self) -> bool {
        self.test.started.load(Ordering::SeqCst) - self.ended_before > 1
    }
}

impl Drop for SharedTurn<'_> {
    fn drop(&mut self) {
        self.test.ended.fetch_add(1, Ordering::SeqCst);
    }
}
