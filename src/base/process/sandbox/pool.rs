//! A sandbox: the cells that share one confinement, each made when a job needs it.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::{Arc, Mutex};

use rustix::process::{Pid, Signal};

use super::cell::Cell;
use super::messages::{Confinement, Method};
use crate::base::process::descendants;
use crate::base::{TempFolder, locked};

/// Its clones are the same sandbox.
#[derive(Clone)]
pub struct Sandbox(Arc<Cells>);

struct Cells {
    idle: Mutex<Vec<Cell>>,
    method: Method,
    confinement: Confinement,
    /// It holds the folders through which specdeck and the jobs exchange files.
    exchange: TempFolder,
}

impl Sandbox {
    pub fn new(method: Method, mut confinement: Confinement) -> io::Result<Self> {
        let exchange = TempFolder::new()?;
        confinement.writable.push(exchange.path().canonicalize()?);
        Ok(Self(Arc::new(Cells { idle: Mutex::default(), method, confinement, exchange })))
    }

    /// This is false if the user has switched the sandbox off.
    pub fn confines(&self) -> bool {
        self.0.method != Method::Off
    }

    /// A temporary folder to which the jobs may write.
    pub fn temp_folder(&self) -> io::Result<TempFolder> {
        TempFolder::new_in(self.0.exchange.path())
    }

    /// Writes a file where the jobs may write too. They may have left a link there, which must not lead this write out.
    pub fn write(&self, file: &Path, content: &[u8]) -> io::Result<()> {
        let folder = file.parent().unwrap_or(file).canonicalize()?;
        if !self.0.confinement.writable.iter().any(|writable| folder.starts_with(writable)) {
            return Err(io::Error::other(format!("{} leads out of the sandbox", file.display())));
        }
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        File::options().write(true).create(true).truncate(true).custom_flags(flags).open(file)?.write_all(content)
    }

    pub(in crate::base::process) async fn start(
        &self,
        command: &Command,
        streams: [OwnedFd; 3],
    ) -> io::Result<ConfinedJob> {
        let idle = locked(&self.0.idle).pop();
        let mut cell = match idle {
            Some(cell) => cell,
            None => Cell::new(self.0.method, &self.0.confinement)
                .await
                .map_err(|error| io::Error::other(format!("cannot make a sandbox: {error}")))?,
        };
        cell.launch(command, streams).await?;
        Ok(ConfinedJob { leader: cell.leader(), home: cell.home.clone(), cell: Some(cell), sandbox: self.clone() })
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Sandbox({:?})", self.0.method)
    }
}

/// A job in a cell. Killing its leader ends the cell with it.
pub struct ConfinedJob {
    sandbox: Sandbox,
    /// `None` once the job has ended.
    cell: Option<Cell>,
    pub leader: Pid,
    pub home: PathBuf,
}

impl ConfinedJob {
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let cell = self.cell.as_mut().ok_or_else(|| io::Error::other("the job has ended"))?;
        let Ok(exited) = cell.exited().await else {
            // The server was killed, perhaps by its own job.
            descendants::signal_all(self.leader, Signal::KILL);
            return Ok(ExitStatus::from_raw(Signal::KILL.as_raw()));
        };
        if let Some(cell) = self.cell.take().filter(|_| exited.is_clean) {
            locked(&self.sandbox.0.idle).push(cell);
        }
        Ok(ExitStatus::from_raw(exited.raw_status))
    }
}
