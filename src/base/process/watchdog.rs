//! Makes sure that no job outlives this process, even after SIGKILL.
//!
//! A second process of this binary reads the ids of the running jobs from a pipe. The pipe closes however this
//! process ends, and the watchdog then kills the jobs that are left.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, BufRead, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getppid, kill_process, kill_process_group};

use super::own_binary;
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
        _ = if id > 0 { running.insert(id) } else { running.remove(&id.saturating_neg()) };
    }
    // The pipe closes before its writer is gone. A group that is stopped by then gets a hang-up from the system,
    // which would cut the ties to its descendants.
    let closed = Instant::now();
    while !running.is_empty() && getppid() == parent && closed.elapsed() < LONGEST_EXIT {
        std::thread::sleep(Duration::from_millis(1));
    }
    running.into_iter().filter_map(Pid::from_raw).for_each(kill_descendants);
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

/// Dropping it kills the job's process group, so an error leaves nothing behind. After an abort the watchdog does that.
pub struct JobProcesses(Pid);

impl JobProcesses {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        // Starting the watchdog takes a while on a busy machine, and a job would be unwatched for that long.
        ensure_started();
        let child = command.spawn()?;
        let leader = Pid::from_child(&child);
        tell(leader.as_raw_pid());
        Ok((child, Self(leader)))
    }

    /// The memory that the job's session holds. It is 0 where there is no `/proc`.
    pub fn resident_bytes(&self) -> u64 {
        let resident = |process: ProcessIds| {
            let status = fs::read_to_string(format!("/proc/{}/status", process.own)).ok()?;
            let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next())?;
            kilobytes.parse::<u64>().ok()
        };
        all_processes().filter(|process| process.session == self.0.as_raw_pid()).filter_map(resident).sum::<u64>()
            * 1024
    }

    /// For a job that did not get to clean up after itself.
    pub fn kill_descendants(&self) {
        kill_descendants(self.0);
    }
}

impl Drop for JobProcesses {
    fn drop(&mut self) {
        // It fails only if the group is gone already.
        kill_process_group(self.0, Signal::KILL).ok();
        tell(-self.0.as_raw_pid());
    }
}

/// Kills a job's processes and their descendants, including those that started a group or a session of their
/// own. Where there is no `/proc`, as on macOS, it kills only the leader's process group.
fn kill_descendants(leader: Pid) {
    // Stopped processes start no new ones, and do not orphan their children by exiting.
    kill_process_group(leader, Signal::STOP).ok();
    let mut found = BTreeSet::from([leader.as_raw_pid()]);
    loop {
        let is_new = |process: &ProcessIds| {
            !found.contains(&process.own)
                && [process.parent, process.group, process.session].iter().any(|id| found.contains(id))
        };
        let new: Vec<_> = all_processes().filter(is_new).map(|process| process.own).collect();
        if new.is_empty() {
            break;
        }
        new.iter().filter_map(|id| Pid::from_raw(*id)).for_each(|id| _ = kill_process(id, Signal::STOP));
        found.extend(new);
    }
    kill_process_group(leader, Signal::KILL).ok();
    found.remove(&leader.as_raw_pid());
    found.into_iter().filter_map(Pid::from_raw).for_each(|id| _ = kill_process(id, Signal::KILL));
}

struct ProcessIds {
    own: i32,
    parent: i32,
    group: i32,
    session: i32,
}

fn all_processes() -> impl Iterator<Item = ProcessIds> {
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
        let own = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // After the program's name in brackets come the state, the parent, the group and the session.
        let stat = String::from_utf8_lossy(&stat);
        let mut ids = stat.rsplit_once(')')?.1.split_whitespace().skip(1).map_while(|id| id.parse().ok());
        Some(ProcessIds { own, parent: ids.next()?, group: ids.next()?, session: ids.next()? })
    })
}
