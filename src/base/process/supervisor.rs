//! Starts a process and follows it: feeds its input, reads its output, and ends it when it is late or unwanted.

use std::future::pending;
use std::io::{self, Cursor};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::cancel::Cancel;
use super::memory::MemoryLimit;
use super::output::Stream;
use super::sandbox::{ConfinedJob, Sandbox};
use super::watchdog::{Session, id_of};
use super::{descendants, runtime};

/// Measuring memory means reading every process's entry in `/proc`.
const MEMORY_PERIOD: Duration = Duration::from_millis(200);
/// How long a process that the job left behind may keep its pipes open in silence, and how long while it prints.
const DRAIN: Duration = Duration::from_millis(250);
const LONGEST_DRAIN: Duration = Duration::from_secs(5);
/// The time that an attached job gets to finish once it is cancelled, and again to clean up once it is told to end.
const GRACE: Duration = Duration::from_millis(750);

/// Where a job runs.
#[derive(Debug, Clone, Default)]
pub enum Mode {
    /// In a process group of its own, without the terminal. What is left of its process group ends with it.
    #[default]
    Detached,
    /// As `Detached`, in a sandbox. Every process that it started ends with it.
    Confined(Sandbox),
    /// In specdeck's own process group, so it may ask for a password and gets the terminal's Ctrl-C. This is for git,
    /// which must not be killed while it holds a lock, and must still undo a step after a cancellation.
    Attached,
    /// As `Attached`, with the input and output that its command names, by default the terminal's.
    Interactive,
}

impl Mode {
    pub fn confined_by(sandbox: Option<&Sandbox>) -> Self {
        sandbox.cloned().map_or(Self::Detached, Self::Confined)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Cancelled,
}

impl Ending {
    pub fn is_success(self) -> bool {
        matches!(self, Self::Exited(status) if status.success())
    }
}

/// What a wait for a job ended with.
pub enum Notice<'a, T> {
    Printed(Stream, &'a [u8]),
    /// The other thing that was waited for.
    Woken(T),
    /// All its output has been read.
    Ended(Ending),
}

enum Process {
    Detached(Session),
    Confined(ConfinedJob),
    Attached(tokio::process::Child, Pid),
}

type Reader = Box<dyn AsyncRead + Send + Unpin>;
type Writer = Box<dyn AsyncWrite + Send + Unpin>;

/// A job that has started. Dropping it ends it.
pub struct Supervised {
    /// `None` once it has ended.
    process: Option<Process>,
    input: Option<(Writer, Cursor<Vec<u8>>)>,
    out: Pipe,
    err: Pipe,
    cancel: Cancel,
    cancelled_at: Option<Instant>,
    started: Instant,
    deadline: Option<Instant>,
    memory: Option<(MemoryLimit, Instant)>,
    ended: Option<(Ending, Instant)>,
}

struct Pipe {
    /// `None` once it has closed.
    reader: Option<Reader>,
    chunk: Vec<u8>,
}

impl Pipe {
    fn new(reader: Option<Reader>) -> Self {
        Self { reader, chunk: Vec::with_capacity(64 * 1024) }
    }

    /// Says whether there is a new chunk. A closed pipe never answers.
    async fn read(&mut self) -> bool {
        let Some(reader) = &mut self.reader else { return pending().await };
        self.chunk.clear();
        if !matches!(reader.read_buf(&mut self.chunk).await, Ok(1..)) {
            self.reader = None;
        }
        self.reader.is_some()
    }
}

enum Step<T> {
    Printed(Stream),
    Woken(T),
    Ended(Ending),
}

impl Supervised {
    pub(super) fn start(
        mut command: Command,
        mode: Mode,
        input: Option<Vec<u8>>,
        limit: Option<Duration>,
        memory: Option<MemoryLimit>,
        cancel: &Cancel,
    ) -> io::Result<Self> {
        crate::base::journal::note(&command);
        if !matches!(mode, Mode::Interactive) {
            command.stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() });
            command.stdout(Stdio::piped()).stderr(Stdio::piped());
        }
        let spawning = spawn(command, mode, input.is_some(), memory.is_some());
        let (process, (writer, out, err)) = runtime::get()?.block_on(spawning)?;
        let started = Instant::now();
        Ok(Self {
            process: Some(process),
            input: writer.zip(input.map(Cursor::new)),
            out: Pipe::new(out),
            err: Pipe::new(err),
            cancel: cancel.clone(),
            cancelled_at: None,
            started,
            deadline: limit.and_then(|limit| started.checked_add(limit)),
            memory: memory.map(|limit| (limit, started + MEMORY_PERIOD)),
            ended: None,
        })
    }

    /// Waits for output, for the job's end, or for `other`. The caller acts on it outside the runtime, and so may start
    /// further jobs.
    pub fn next<T>(&mut self, other: impl Future<Output = T>) -> io::Result<Notice<'_, T>> {
        Ok(match runtime::get()?.block_on(self.step(other))? {
            Step::Printed(Stream::Out) => Notice::Printed(Stream::Out, &self.out.chunk),
            Step::Printed(Stream::Err) => Notice::Printed(Stream::Err, &self.err.chunk),
            Step::Woken(value) => Notice::Woken(value),
            Step::Ended(ending) => Notice::Ended(ending),
        })
    }

    /// Kills the job as timed out.
    pub fn time_out(&mut self) -> io::Result<()> {
        runtime::get()?.block_on(self.cut_short(Ending::TimedOut));
        Ok(())
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_some()
    }

    /// How long it has run, or ran.
    pub fn took(&self) -> Duration {
        self.ended.map_or_else(Instant::now, |(_, at)| at) - self.started
    }

    /// The job's home folder, if it has one of its own.
    pub fn own_home(&self) -> Option<std::path::PathBuf> {
        match &self.process {
            Some(Process::Confined(job)) => Some(job.home.clone()),
            _ => None,
        }
    }

    async fn step<T>(&mut self, other: impl Future<Output = T>) -> io::Result<Step<T>> {
        let mut other = std::pin::pin!(other);
        while let Some(process) = &mut self.process {
            let grace = if matches!(process, Process::Attached(..)) { GRACE } else { Duration::ZERO };
            let (leader, measure_at) = (process.leader(), self.memory.as_ref().map(|(_, at)| *at));
            // The order matters: a flood of output must not hold off the limits.
            tokio::select! {
                biased;
                status = process.wait() => {
                    self.ended = Some((Ending::Exited(status?), Instant::now()));
                    self.process = None;
                }
                () = self.cancel.cancelled(), if self.cancelled_at.is_none() => self.cancelled_at = Some(Instant::now()),
                () = at(self.cancelled_at.map(|since| since + grace)) => self.cut_short(Ending::Cancelled).await,
                () = at(self.deadline) => self.cut_short(Ending::TimedOut).await,
                () = at(measure_at) => self.measure(leader).await,
                value = &mut other => return Ok(Step::Woken(value)),
                () = feed(&mut self.input) => {}
                Some(stream) = read_either(&mut self.out, &mut self.err) => return Ok(Step::Printed(stream)),
            }
        }
        self.drain().await
    }

    async fn measure(&mut self, leader: Pid) {
        let Some((limit, next)) = &mut self.memory else { return };
        *next = Instant::now() + MEMORY_PERIOD;
        if !limit.allows(descendants::resident_bytes(leader)) {
            self.cut_short(Ending::TimedOut).await;
        }
    }

    async fn cut_short(&mut self, ending: Ending) {
        let Some(mut process) = self.process.take() else { return };
        self.ended = Some((ending, Instant::now()));
        if matches!(process, Process::Attached(..)) {
            descendants::signal_all(process.leader(), Signal::TERM);
            if timeout(GRACE, process.wait()).await.is_ok() {
                return;
            }
        }
        descendants::signal_all(process.leader(), Signal::KILL);
        // A cell must not be taken for free because its job ended just now. A process that waits for a dead disk
        // cannot even be killed.
        if !matches!(process, Process::Confined(_)) {
            timeout(GRACE, process.wait()).await.ok();
        }
    }

    /// Reads what is left after the job has ended.
    async fn drain<T>(&mut self) -> io::Result<Step<T>> {
        self.input = None;
        let (ending, since) = self.ended.ok_or_else(|| io::Error::other("the job was lost"))?;
        tokio::select! {
            biased;
            found = read_either(&mut self.out, &mut self.err), if since.elapsed() < LONGEST_DRAIN => {
                Ok(found.map_or(Step::Ended(ending), Step::Printed))
            }
            () = sleep(DRAIN) => Ok(Step::Ended(ending)),
        }
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        if let Some(process) = &self.process {
            descendants::signal_all(process.leader(), Signal::KILL);
        }
    }
}

impl Process {
    fn leader(&self) -> Pid {
        match self {
            Self::Detached(session) => session.leader,
            Self::Confined(job) => job.leader,
            Self::Attached(_, id) => *id,
        }
    }

    async fn wait(&mut self) -> io::Result<ExitStatus> {
        match self {
            Self::Detached(Session { child, .. }) | Self::Attached(child, _) => child.wait().await,
            Self::Confined(job) => job.wait().await,
        }
    }
}

type Pipes = (Option<Writer>, Option<Reader>, Option<Reader>);

async fn spawn(command: Command, mode: Mode, has_input: bool, is_measured: bool) -> io::Result<(Process, Pipes)> {
    let pipes_of = |child: &mut tokio::process::Child| -> Pipes {
        (
            child.stdin.take().map(|pipe| Box::new(pipe) as Writer),
            child.stdout.take().map(|pipe| Box::new(pipe) as Reader),
            child.stderr.take().map(|pipe| Box::new(pipe) as Reader),
        )
    };
    match mode {
        Mode::Detached => {
            let mut session = Session::start(command, is_measured)?;
            let pipes = pipes_of(&mut session.child);
            Ok((Process::Detached(session), pipes))
        }
        Mode::Attached | Mode::Interactive => {
            let mut child = tokio::process::Command::from(command).spawn()?;
            let (pipes, id) = (pipes_of(&mut child), id_of(&child)?);
            Ok((Process::Attached(child, id), pipes))
        }
        Mode::Confined(sandbox) => {
            let ((stdin, input), (out, stdout), (err, stderr)) = (io::pipe()?, io::pipe()?, io::pipe()?);
            let stdin = if has_input { stdin.into() } else { std::fs::File::open("/dev/null")?.into() };
            let job = sandbox.start(&command, [stdin, stdout.into(), stderr.into()]).await?;
            let input = has_input.then(|| pipe::Sender::from_owned_fd(input.into())).transpose()?;
            let reader =
                |end: io::PipeReader| pipe::Receiver::from_owned_fd(end.into()).map(|it| Box::new(it) as Reader);
            Ok((
                Process::Confined(job),
                (input.map(|it| Box::new(it) as Writer), Some(reader(out)?), Some(reader(err)?)),
            ))
        }
    }
}

/// With no time, it never comes.
async fn at(time: Option<Instant>) {
    match time {
        Some(time) if time <= Instant::now() => {}
        Some(time) => sleep_until(time).await,
        None => pending().await,
    }
}

async fn feed(input: &mut Option<(Writer, Cursor<Vec<u8>>)>) {
    let Some((writer, rest)) = input else { return pending().await };
    // A program may exit without reading its input. Its exit status then says whether that was a failure.
    writer.write_all_buf(rest).await.ok();
    *input = None;
}

/// The stream that has a new chunk, or `None` once both have closed.
async fn read_either(out: &mut Pipe, err: &mut Pipe) -> Option<Stream> {
    while out.reader.is_some() || err.reader.is_some() {
        let (stream, has_chunk) = tokio::select! {
            has_chunk = out.read() => (Stream::Out, has_chunk),
            has_chunk = err.read() => (Stream::Err, has_chunk),
        };
        if has_chunk {
            return Some(stream);
        }
    }
    None
}
