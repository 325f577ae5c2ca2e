//! A program to run, with its limits, and the usual ways of running it to its end.

use std::future::pending;
use std::io;
use std::process::{Command, Output};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::cancel::Cancel;
use super::memory::MemoryLimit;
use super::output::{LineSplitter, Stream, Watcher};
use super::supervisor::{Ending, Mode, Notice, Supervised};

/// How often a [`Watcher`] is asked whether its job is overdue.
const WATCH_PERIOD: Duration = Duration::from_millis(50);

pub struct Job {
    pub command: Command,
    pub mode: Mode,
    pub stdin: Option<Vec<u8>>,
    pub limit: Option<Duration>,
    /// A job whose processes together exceed this ends as [`Ending::TimedOut`].
    pub memory: Option<MemoryLimit>,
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
        self.ending.is_success()
    }
}

impl Job {
    pub fn new(command: Command) -> Self {
        Self::in_mode(command, Mode::Detached)
    }

    pub fn in_mode(command: Command, mode: Mode) -> Self {
        Self { command, mode, stdin: None, limit: None, memory: None }
    }

    /// An error means that it could not start.
    pub fn start(self, cancel: &Cancel) -> io::Result<Supervised> {
        Supervised::start(self.command, self.mode, self.stdin, self.limit, self.memory, cancel)
    }

    /// Runs it to its end. The watcher gets every line, and the result has the start and the end of each stream.
    pub fn run(self, cancel: &Cancel, watcher: &mut dyn Watcher) -> io::Result<Finished> {
        let mut job = self.start(cancel)?;
        let (mut out, mut err) = (LineSplitter::new(Stream::Out), LineSplitter::new(Stream::Err));
        let mut ask_at = Instant::now() + WATCH_PERIOD;
        let ending = loop {
            match job.next(async { sleep_until(ask_at).await })? {
                Notice::Printed(Stream::Out, bytes) => out.push(bytes, watcher),
                Notice::Printed(Stream::Err, bytes) => err.push(bytes, watcher),
                Notice::Woken(()) => {}
                Notice::Ended(ending) => break ending,
            }
            if !job.has_ended() && ask_at <= Instant::now() {
                if watcher.is_overdue() {
                    job.time_out()?;
                }
                ask_at = Instant::now() + WATCH_PERIOD;
            }
        };
        Ok(Finished { ending, stdout: out.finish(watcher), stderr: err.finish(watcher), took: job.took() })
    }

    /// Runs it to its end, and gives all that it printed. One that is cancelled or late is an error.
    pub fn output(self, cancel: &Cancel) -> io::Result<Output> {
        self.output_with(cancel, |_| {})
    }

    /// As [`Self::output`], and `on_stderr` gets that stream as it comes.
    pub fn output_with(self, cancel: &Cancel, mut on_stderr: impl FnMut(&[u8])) -> io::Result<Output> {
        let (mut job, mut stdout, mut stderr) = (self.start(cancel)?, Vec::new(), Vec::new());
        loop {
            match job.next(pending::<()>())? {
                Notice::Printed(Stream::Out, bytes) => stdout.extend(bytes),
                Notice::Printed(Stream::Err, bytes) => {
                    on_stderr(bytes);
                    stderr.extend(bytes);
                }
                Notice::Woken(()) => {}
                Notice::Ended(Ending::Exited(status)) => return Ok(Output { status, stdout, stderr }),
                Notice::Ended(Ending::TimedOut) => return Err(io::ErrorKind::TimedOut.into()),
                Notice::Ended(Ending::Cancelled) => return Err(io::ErrorKind::Interrupted.into()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::process::{KEPT, command};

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
        let job = Job { stdin: Some("word\n".repeat(200_000).into()), ..shell("tee /dev/stderr | wc -l") };
        assert_eq!(job.run(&Cancel::new(), &mut ()).unwrap().stdout.trim(), "200000");
    }

    #[test]
    fn a_child_left_behind_does_not_hold_the_result() {
        let job = Job { stdin: Some("word".into()), ..shell("cat; sleep 600 &") };
        let done = job.run(&Cancel::new(), &mut ()).unwrap();
        assert!(done.succeeded() && done.stdout == "word");
    }

    #[test]
    fn a_cancelled_attached_job_may_finish_or_else_clean_up() {
        let (cancel, folder) = (Cancel::new(), tempfile::tempdir().unwrap());
        cancel.cancel();
        let attached = |script| {
            let mut job = Job { mode: Mode::Attached, ..shell(script) };
            job.command.current_dir(folder.path());
            job.output(&cancel)
        };
        assert_eq!(attached("echo undone").unwrap().stdout, b"undone\n");
        let hung = attached("trap 'rm lock; exit' TERM; touch lock; sleep 600 & wait").unwrap_err();
        assert_eq!(hung.kind(), io::ErrorKind::Interrupted);
        assert!(!folder.path().join("lock").exists());
    }

    #[test]
    fn a_watcher_may_run_a_job_of_its_own() {
        struct Nested(Vec<u8>);
        impl Watcher for Nested {
            fn line(&mut self, _: Stream, line: &str) {
                self.0.extend(shell(&format!("echo {line}{line}")).output(&Cancel::new()).unwrap().stdout);
            }
        }
        let mut nested = Nested(Vec::new());
        shell("echo a; printf b").run(&Cancel::new(), &mut nested).unwrap();
        assert_eq!(nested.0, b"aa\nbb\n");
    }
}
