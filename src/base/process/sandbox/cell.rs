//! One cell, as specdeck sees it: a confined server with a home and a temporary folder of its own.

use std::fs;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixStream as BlockingStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::Pid;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Interest, Lines};
use tokio::net::UnixStream;

use super::messages::{CellSetup, Confinement, Exited, Launch, Method, Started, encoded};
use super::seatbelt;
use super::server::CELL_ARGUMENT;
use crate::base::TempFolder;
use crate::base::process::command::{command, own_binary};
use crate::base::process::watchdog::Session;

pub struct Cell {
    server: Session,
    control: Lines<BufReader<UnixStream>>,
    pub home: PathBuf,
    _folder: TempFolder,
}

impl Cell {
    pub async fn new(method: Method, confinement: &Confinement) -> io::Result<Self> {
        let folder = TempFolder::new()?;
        let mut setup = CellSetup { method, confinement: confinement.clone(), folder: folder.path().canonicalize()? };
        setup.confinement.writable.push(setup.folder.clone());
        fs::create_dir(setup.tmp())?;
        fs::create_dir(setup.home())?;
        for (inside, target) in &confinement.home_links {
            let link = setup.home().join(inside);
            link.parent().map_or(Ok(()), fs::create_dir_all)?;
            symlink(target, link)?;
        }
        let mut start = match method {
            Method::Seatbelt => seatbelt::command_for(own_binary()?, &setup.confinement),
            _ => command(own_binary()?),
        };
        let (ours, theirs) = BlockingStream::pair()?;
        start
            .arg(CELL_ARGUMENT)
            .current_dir("/")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        ours.set_nonblocking(true)?;
        let control = BufReader::new(UnixStream::from_std(ours)?).lines();
        let mut cell = Self { server: Session::start(start, true)?, control, home: setup.home(), _folder: folder };
        let message = encoded(&setup)?;
        // A server that has failed already says why in its output.
        cell.stream().write_all(&message).await.ok();
        if cell.receive::<()>().await.is_ok() {
            return Ok(cell);
        }
        let mut said = String::new();
        if let Some(mut stderr) = cell.server.child.stderr.take() {
            stderr.read_to_string(&mut said).await?;
        }
        Err(io::Error::other(if said.trim().is_empty() { "it ended as it started" } else { said.trim() }))
    }

    pub fn leader(&self) -> Pid {
        self.server.leader
    }

    pub async fn launch(&mut self, command: &Command, streams: [OwnedFd; 3]) -> io::Result<()> {
        let (descriptors, stream) = (streams.each_ref().map(AsFd::as_fd), self.stream());
        let send_streams = || {
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
            let mut attached = SendAncillaryBuffer::new(&mut space);
            attached.push(SendAncillaryMessage::ScmRights(&descriptors));
            Ok(sendmsg(&*stream, &[IoSlice::new(b".")], &mut attached, SendFlags::empty())?)
        };
        stream.async_io(Interest::WRITABLE, send_streams).await?;
        stream.write_all(&encoded(&Launch::of(command))?).await?;
        self.receive::<Started>().await?.map_err(io::Error::from_raw_os_error)
    }

    /// No message is lost if the wait is given up.
    pub async fn exited(&mut self) -> io::Result<Exited> {
        self.receive().await
    }

    fn stream(&mut self) -> &mut UnixStream {
        self.control.get_mut().get_mut()
    }

    async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let line = self.control.next_line().await?.ok_or_else(|| io::Error::other("the sandbox has ended"))?;
        Ok(serde_json::from_str(&line)?)
    }
}
