//! A named pipe through which one process wakes another, so that neither has to poll.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;

/// To ring it, a process writes a byte. To wait for it, a process reads.
pub struct Bell {
    file: File,
    /// It is made at the first wait, since the runtime would otherwise wake for our own rings.
    receiver: Option<Receiver>,
}

impl Bell {
    pub fn new(path: &Path) -> io::Result<Self> {
        let name = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: `name` is a C string that outlives the call.
        if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
            return Err(io::Error::last_os_error());
        }
        // While both ends are open here, another process never blocks in opening one, and never reads an end of file.
        let file = File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(path)?;
        Ok(Self { file, receiver: None })
    }

    pub fn ring(&self) -> io::Result<()> {
        (&self.file).write_all(b".")
    }

    /// Waits until it has been rung since the last wait.
    pub async fn rung(&mut self) -> io::Result<()> {
        let receiver = match &mut self.receiver {
            Some(receiver) => receiver,
            unmade => unmade.insert(Receiver::from_file(self.file.try_clone()?)?),
        };
        receiver.read(&mut [0; 256]).await.map(drop)
    }
}
