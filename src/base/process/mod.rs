//! Runs a project's programs: each in its own process group, with a time limit and bounded output.

mod cancel;
mod memory;
mod output;
mod watchdog;

use std::ffi::OsStr;
use std::io::{self, PipeReader, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

pub use cancel::{Cancel, on_termination};
pub use memory::MemoryLimit;
use output::Pipe;
pub use output::{Bounded, KEPT};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Resource, Rlimit, setrlimit, setsid};
use watchdog::JobProcesses;
pub use watchdog::{WATCHDOG_ARGUMENT, run_watchdog};

/// How often a job's limits, and a request to cancel it, are looked at.
const POLL: Duration = Duration::from_millis(50);
/// Measuring memory means reading every process's entry in `/proc`, so it is done less often.
const MEMORY_POLL: Duration = Duration::from_millis(200);
/// How long a process that left the group may keep the pipes open.
const DRAIN: Duration = Duration::from_millis(250);

static HAS_TERMINAL: LazyLock<bool> = LazyLock::new(|| std::fs::File::open("/dev/tty").is_ok());

/// What git sets for a hook. A test that saw these would work on the user's repository instead of its own.
const GIT_HOOK_VARIABLES: [&str; 17] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_CONFIG_PARAMETERS",
    "GIT_REFLOG_ACTION",
    "GIT_EXEC_PATH",
    "GIT_EDITOR",
    "GIT_AUTHOR_DATE",
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_NAMESPACE",
];

/// The token with which `ci` comments. A test that printed its environment would put it into that comment.
pub const FORGE_TOKEN: &str = "SPECDECK_GITHUB_TOKEN";

/// A command that does not inherit what git sets for a hook, nor the forge's token.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for name in GIT_HOOK_VARIABLES.into_iter().chain([FORGE_TOKEN]) {
        command.env_remove(name);
    }
    command
}

/// The path of the running executable.
pub fn own_binary() -> io::Result<&'static Path> {
    static PATH: LazyLock<io::Result<PathBuf>> = LazyLock::new(std::env::current_exe);
    PATH.as_deref().map_err(|error| io::Error::new(error.kind(), format!("cannot find specdeck's own binary: {error}")))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

/// Follows a process while it runs.
pub trait Watcher {
    fn line(&mut self, _stream: Stream, _line: &str) {}

    /// This is called every 50 ms. Returning `true` kills the process as timed out.
    fn is_overdue(&mut self) -> bool {
        false
    }
}

impl Watcher for () {}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Cancelled,
}

#[derive(Debug)]
pub struct Finished {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
    pub took: Duration,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        matches!(self.ending, Ending::Exited(status) if status.success())
    }
}

pub struct Job {
    pub command: Command,
    pub stdin: Option<String>,
    pub limit: Option<Duration>,
    /// A job whose processes together exceed this ends as [`Ending::TimedOut`]. It writes no core dump.
    pub memory: Option<MemoryLimit>,
}

impl Job {
    pub fn new(command: Command) -> Self {
        Self { command, stdin: None, limit: None, memory: None }
    }

    /// Runs the job to its end, then kills whatever is left of its process group. An error means that it could not start.
    pub fn run(mut self, cancel: &Cancel, watcher: &mut dyn Watcher) -> io::Result<Finished> {
        let (started, (exit_notice, mut announce_exit)) = (Instant::now(), io::pipe()?);
        let (mut child, processes) = self.spawn()?;
        if let (Some(mut pipe), Some(text)) = (child.stdin.take(), self.stdin) {
            // A program may exit without reading its input. Its exit status then says whether that was a failure.
            thread::spawn(move || pipe.write_all(text.as_bytes()));
        }
        let mut pipes = [
            Pipe::new(Stream::Out, child.stdout.take().map(Into::into)),
            Pipe::new(Stream::Err, child.stderr.take().map(Into::into)),
        ];
        // The job's own pipes cannot tell when it exits, because its children may hold them open.
        let waiter = thread::spawn(move || {
            let status = child.wait();
            announce_exit.write_all(b"\n").and(status)
        });
        let (mut polled, mut measured) = (started, started);
        let cut_short = loop {
            if read_ready(&mut pipes, Some(&exit_notice), POLL.saturating_sub(polled.elapsed()), watcher)?.has_exited {
                break None;
            } else if cancel.is_cancelled() {
                break Some(Ending::Cancelled);
            }
            let is_late = is_due(&mut polled, POLL)
                && (watcher.is_overdue() || self.limit.is_some_and(|limit| started.elapsed() > limit));
            let is_too_large = is_due(&mut measured, MEMORY_POLL)
                && self.memory.as_ref().is_some_and(|limit| !limit.allows(processes.resident_bytes()));
            if is_late || is_too_large {
                break Some(Ending::TimedOut);
            }
        };
        let took = started.elapsed();
        if cut_short.is_some() {
            processes.kill_descendants();
        }
        drop(processes);
        let status = waiter.join().map_err(|_| io::Error::other("the wait for the program failed"))??;
        drain(&mut pipes, watcher)?;
        let [stdout, stderr] = pipes.map(|pipe| pipe.kept.into_text());
        Ok(Finished { ending: cut_short.unwrap_or(Ending::Exited(status)), stdout, stderr, took })
    }

    fn spawn(&mut self) -> io::Result<(Child, JobProcesses)> {
        super::journal::note(&self.command);
        if *HAS_TERMINAL || self.memory.is_some() {
            // A new session has no terminal, so a program that prompts for a password fails at once and does not hang.
            // Memory is counted by the session too.
            // SAFETY: `setsid` is a single system call, which is safe between fork and exec.
            unsafe { self.command.pre_exec(|| Ok(setsid().map(drop)?)) };
        } else {
            // This needs no fork, which takes longer than a quick test does.
            self.command.process_group(0);
        }
        if self.memory.is_some() {
            // Such jobs are mutants, many of which overflow the stack or abort.
            let none = Rlimit { current: Some(0), maximum: Some(0) };
            // SAFETY: `setrlimit` is a single system call too.
            unsafe { self.command.pre_exec(move || Ok(setrlimit(Resource::Core, none)?)) };
        }
        let stdin = if self.stdin.is_some() { Stdio::piped() } else { Stdio::null() };
        JobProcesses::spawn(self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()))
    }
}

/// Says whether `period` has passed since `last`, and if so starts the next one.
fn is_due(last: &mut Instant, period: Duration) -> bool {
    let is_due = last.elapsed() >= period;
    if is_due {
        *last = Instant::now();
    }
    is_due
}

struct Ready {
    has_read: bool,
    has_exited: bool,
}

/// Waits at most `longest` for output or the job's exit, and reads once from each pipe that has some.
fn read_ready(
    pipes: &mut [Pipe; 2],
    exit_notice: Option<&PipeReader>,
    longest: Duration,
    watcher: &mut dyn Watcher,
) -> io::Result<Ready> {
    let [out, err] = pipes.each_ref().map(|pipe| pipe.reader.as_ref().map(AsFd::as_fd));
    let sources = [out, err, exit_notice.map(AsFd::as_fd)];
    let mut open: Vec<_> = sources.iter().flatten().map(|source| PollFd::new(source, PollFlags::IN)).collect();
    let longest = Timespec::try_from(longest).map_err(io::Error::other)?;
    rustix::io::retry_on_intr(|| poll(&mut open, Some(&longest)))?;
    let mut events = open.iter().map(PollFd::revents);
    let [out, err, has_exited] =
        sources.map(|source| source.and_then(|_| events.next()).is_some_and(|seen| !seen.is_empty()));
    pipes.iter_mut().zip([out, err]).filter(|(_, is_ready)| *is_ready).for_each(|(pipe, _)| pipe.read(watcher));
    Ok(Ready { has_read: out || err, has_exited })
}

/// Reads what is left after the job has ended. Past [`DRAIN`], it goes on only while output is waiting.
fn drain(pipes: &mut [Pipe; 2], watcher: &mut dyn Watcher) -> io::Result<()> {
    let ended = Instant::now();
    while pipes.iter().any(|pipe| pipe.reader.is_some())
        && read_ready(pipes, None, DRAIN.saturating_sub(ended.elapsed()), watcher)?.has_read
        && ended.elapsed() < DRAIN * 20
    {}
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Job {
        let mut command = command("sh");
        command.args(["-c", script]);
        Job::new(command)
    }

    #[test]
    fn a_flood_keeps_its_start_and_its_end() {
        let done = shell("echo first; yes | head -c 3000000; echo last").run(&Cancel::new(), &mut ()).unwrap();
        assert!(done.stdout.starts_with("first\n") && done.stdout.ends_with("last\n"));
        assert!(done.stdout.len() < 3 * KEPT && done.stdout.contains("bytes left out"));
    }

    #[test]
    fn a_process_over_its_limit_is_ended() {
        let job = Job { limit: Some(Duration::from_millis(50)), ..shell("sleep 600 & wait") };
        assert_eq!(job.run(&Cancel::new(), &mut ()).unwrap().ending, Ending::TimedOut);
    }

    #[test]
    fn a_process_that_closed_its_output_is_awaited() {
        let done = shell("exec >&- 2>&-; sleep 0.2; exit 3").run(&Cancel::new(), &mut ()).unwrap();
        assert!(matches!(done.ending, Ending::Exited(status) if status.code() == Some(3)));
    }

    #[test]
    fn a_flood_does_not_hold_off_the_limit_or_a_cancellation() {
        let job = Job { limit: Some(Duration::from_millis(50)), ..shell("yes") };
        assert_eq!(job.run(&Cancel::new(), &mut ()).unwrap().ending, Ending::TimedOut);
        let cancel = Cancel::new();
        cancel.cancel();
        for script in ["yes", "sleep 600"] {
            assert_eq!(shell(script).run(&cancel, &mut ()).unwrap().ending, Ending::Cancelled);
        }
    }

    #[test]
    fn input_larger_than_a_pipe_is_passed_while_output_is_read() {
        let job = Job { stdin: Some("word\n".repeat(200_000)), ..shell("tee /dev/stderr | wc -l") };
        assert_eq!(job.run(&Cancel::new(), &mut ()).unwrap().stdout.trim(), "200000");
    }

    #[test]
    fn a_child_left_behind_does_not_hold_the_result() {
        let job = Job { stdin: Some("word".into()), ..shell("cat; sleep 600 &") };
        let done = job.run(&Cancel::new(), &mut ()).unwrap();
        assert!(done.succeeded() && done.stdout == "word");
    }
}
