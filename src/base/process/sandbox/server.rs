//! A cell's server: it confines itself, and then starts the jobs that it is sent, one after another.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use rustix::io::{Errno, FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::process::{Pid, Resource, Rlimit, Signal, WaitOptions};
use rustix::process::{getpid, kill_process, kill_process_group, setrlimit, wait};
use serde::de::DeserializeOwned;

use super::messages::{CellSetup, Exited, Launch, Method, Started, encoded};
use crate::base::paths_beneath;
use crate::base::process::descendants;

/// The first argument of this binary when it is a cell's server.
pub const CELL_ARGUMENT: &str = "--internal-sandbox";

/// The server's `main`. Its standard input is a socket to specdeck.
pub fn serve() -> io::Result<()> {
    let mut control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let setup: CellSetup = receive(&control)?;
    let mut own_folders = confine(&setup)?;
    own_folders.extend([setup.home(), setup.tmp()]);
    // Many mutants overflow the stack or abort.
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    let contents = || own_folders.iter().flat_map(|folder| paths_beneath(folder)).collect::<BTreeSet<_>>();
    let (at_start, variables) = (contents(), variables(&setup));
    control.write_all(&encoded(&())?)?;
    while let Some([stdin, stdout, stderr]) = receive_streams(&control)? {
        let mut command = receive::<Launch>(&control)?.into_command(&variables);
        let child = command.stdin(stdin).stdout(stdout).stderr(stderr).process_group(0).spawn();
        // The command holds the streams open.
        drop(command);
        let started: Started = child.as_ref().map(drop).map_err(|error| error.raw_os_error().unwrap_or(libc::EINVAL));
        control.write_all(&encoded(&started)?)?;
        if let Ok(child) = child {
            let raw_status = wait_for(Pid::from_child(&child))?;
            end_the_rest()?;
            control.write_all(&encoded(&Exited { raw_status, is_clean: contents() == at_start })?)?;
        }
    }
    Ok(())
}

/// Gives the further folders that only this cell sees.
#[cfg(target_os = "linux")]
fn confine(setup: &CellSetup) -> io::Result<Vec<PathBuf>> {
    use super::{landlock, namespaces, seccomp};
    let mut own_folders = Vec::new();
    match setup.method {
        Method::Namespaces => own_folders = namespaces::enter(setup)?,
        Method::Landlock => landlock::restrict(&setup.confinement)?,
        Method::Seatbelt | Method::Off => {}
    }
    if setup.method != Method::Off {
        seccomp::drop_privileges(setup.method, setup.confinement.network)?;
    }
    // Orphans become this process's children, so that it can end them.
    rustix::process::set_child_subreaper(Some(getpid()))?;
    Ok(own_folders)
}

/// `sandbox-exec` has confined this process already.
#[cfg(not(target_os = "linux"))]
fn confine(_: &CellSetup) -> io::Result<Vec<PathBuf>> {
    Ok(Vec::new())
}

fn variables(setup: &CellSetup) -> Vec<(String, Option<OsString>)> {
    let mut variables = setup.confinement.variables.clone();
    variables.push(("TMPDIR".into(), Some(setup.tmp().into())));
    if setup.method != Method::Off {
        variables.push(("HOME".into(), Some(setup.home().into())));
    }
    variables
}

/// Nothing follows a message before it is answered, so reading ahead loses nothing.
fn receive<T: DeserializeOwned>(control: &UnixStream) -> io::Result<T> {
    let mut line = String::new();
    BufReader::new(control).read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

/// `None` once specdeck has closed the socket.
fn receive_streams(control: &UnixStream) -> io::Result<Option<[OwnedFd; 3]>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    retry_on_intr(|| recvmsg(control, &mut [IoSliceMut::new(&mut [0])], &mut attached, RecvFlags::empty()))?;
    let Some(RecvAncillaryMessage::ScmRights(streams)) = attached.drain().next() else { return Ok(None) };
    let streams: Vec<_> = streams.collect();
    for stream in &streams {
        fcntl_setfd(stream, FdFlags::CLOEXEC)?;
    }
    Ok(streams.try_into().ok())
}

/// Orphans are collected meanwhile, or a test would take a server that it has stopped for alive.
fn wait_for(job: Pid) -> io::Result<i32> {
    loop {
        if let Some((ended, status)) = retry_on_intr(|| wait(WaitOptions::empty()))?
            && ended == job
        {
            // It fails only if the group is gone already.
            kill_process_group(job, Signal::KILL).ok();
            return Ok(status.as_raw());
        }
    }
}

fn end_the_rest() -> io::Result<()> {
    loop {
        match wait(WaitOptions::NOHANG) {
            Err(Errno::CHILD) => return Ok(()),
            Err(error) => return Err(error.into()),
            Ok(Some(_)) => {}
            Ok(None) => {
                for child in descendants::children_of(getpid()) {
                    kill_process(child, Signal::KILL).ok();
                }
                retry_on_intr(|| wait(WaitOptions::empty()))?;
            }
        }
    }
}
