//! Makes sure that no job outlives this process, even after SIGKILL.
//!
//! A second process of this binary reads the ids of the running jobs from a pipe. The pipe closes however this
//! process ends, and the watchdog then kills the jobs that are left.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, BufRead, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getppid, kill_process_group, setsid};

use super::command::own_binary;
use super::descendants;
use crate::base::locked;

/// The first argument of this binary when it is the watchdog.
pub const WATCHDOG_ARGUMENT: &str = "--internal-watchdog";

/// If specdeck was gone before the watchdog had started, the parent never changes.
const LONGEST_EXIT: Duration = Duration::from_secs(1);

static WATCHDOG: Mutex<Option<Child>> = Mutex::new(None);

/// The watchdog's `main`. A positive number on a line is a job that started, and a negative one a job that ended.
pub fn run_watchdog() {
    // Under its own name it would be killed along with specdeck by `pkill specdeck`.
    fs::write("/proc/self/comm", "test-watchdog").ok();
    let (parent, mut running) = (getppid(), BTreeSet::new());
    for id in io::stdin().lock().lines().map_while(Result::ok).filter_map(|line| line.parse::<i32>().ok()) {
        if id > 0 {
            running.insert(id);
        } else {
            running.remove(&id.saturating_neg());
        }
    }
    // The pipe closes before its writer is gone. A group that is stopped by then gets a hang-up from the system,
    // which would cut the ties to its descendants.
    let closed = Instant::now();
    while !running.is_empty() && getppid() == parent && closed.elapsed() < LONGEST_EXIT {
        std::thread::sleep(Duration::from_millis(1));
    }
    for leader in running.into_iter().filter_map(Pid::from_raw) {
        descendants::signal_all(leader, Signal::KILL);
    }
}

/// Starts the watchdog unless it is running. Without one, jobs still end on every signal that can be caught.
fn ensure_started() {
    let mut watchdog = locked(&WATCHDOG);
    if watchdog.as_mut().is_none_or(|child| !matches!(child.try_wait(), Ok(None))) {
        let start = |binary| {
            let mut command = Command::new(binary);
            command.arg0("test-watchdog").arg(WATCHDOG_ARGUMENT).process_group(0);
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
        };
        *watchdog = own_binary().and_then(start).ok();
    }
}

fn tell(id: i32) {
    if let Some(pipe) = locked(&WATCHDOG).as_mut().and_then(|child| child.stdin.as_mut()) {
        pipe.write_all(format!("{id}\n").as_bytes()).ok();
    }
}

static HAS_TERMINAL: LazyLock<bool> = LazyLock::new(|| fs::File::open("/dev/tty").is_ok());

/// A process that leads a group of its own, and has no terminal. Dropping it kills its process group, so an error leaves nothing behind.
pub struct Session {
    pub child: tokio::process::Child,
    pub leader: Pid,
}

impl Session {
    /// Call it within the runtime. A sandbox needs a session, and so does a job whose memory is measured.
    pub fn start(mut command: Command, needs_session: bool) -> io::Result<Self> {
        // Starting the watchdog takes a while on a busy machine, and a job would be unwatched for that long.
        ensure_started();
        if *HAS_TERMINAL || needs_session {
            // A new session has no terminal, so a program that prompts for a password fails at once and does not hang.
            // SAFETY: `setsid` is a single system call, which is safe between fork and exec.
            unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
        } else {
            // A session would cost a fork, which takes as long as a quick test.
            command.process_group(0);
        }
        let child = tokio::process::Command::from(command).spawn()?;
        let leader = id_of(&child)?;
        tell(leader.as_raw_pid());
        Ok(Self { child, leader })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // It fails only if the group is gone already.
        kill_process_group(self.leader, Signal::KILL).ok();
        tell(-self.leader.as_raw_pid());
    }
}

pub fn id_of(child: &tokio::process::Child) -> io::Result<Pid> {
    child.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or_else(|| io::Error::other("the process has no id"))
}
