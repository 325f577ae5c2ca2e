//! A process that outlives its starter, and a lock by which others find it again.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use rustix::process::{Flock, FlockType, Pid, Signal, fcntl_getlk, kill_process, setsid};

use super::descendants;

/// It has no terminal and no watchdog, so it goes on when this process ends.
pub fn start_unattended(mut command: Command) -> io::Result<Child> {
    // SAFETY: `setsid` is a single system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

/// The system names the process that holds such a lock, so a process id that has been reused is never taken for it.
/// The holder loses it if it opens the file a second time.
#[derive(Debug)]
pub struct ProcessLock(#[expect(dead_code, reason = "it is held until it is dropped")] File);

impl ProcessLock {
    /// `None` if another process holds it.
    pub fn take(file: &Path) -> io::Result<Option<Self>> {
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file = File::options().create(true).append(true).open(file)?;
        match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            Ok(()) => Ok(Some(Self(file))),
            Err(Errno::AGAIN | Errno::ACCESS) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}

/// The process that holds a [`ProcessLock`]. It has no id here if it runs in another container.
#[derive(Debug, Clone, Copy)]
pub struct LockHolder(Option<Pid>);

impl LockHolder {
    pub fn of(file: &Path) -> io::Result<Option<Self>> {
        let file = match File::open(file) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            opened => opened?,
        };
        Ok(fcntl_getlk(&file, &Flock::from(FlockType::ReadLock))?.map(|lock| Self(lock.pid)))
    }

    pub fn ask_to_end(self) -> io::Result<()> {
        match kill_process(self.0.ok_or_else(|| io::Error::other("it runs in another container"))?, Signal::TERM) {
            Err(Errno::SRCH) => Ok(()),
            sent => Ok(sent?),
        }
    }

    pub fn started_this_process(self) -> bool {
        self.0.is_some_and(|holder| descendants::ancestors().any(|ancestor| ancestor == holder))
    }
}
