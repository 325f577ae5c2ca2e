//! What specdeck and a cell's server tell each other.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use serde::{Deserialize, Serialize};

/// The devices that every job may read and write.
pub const HARMLESS_DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// How the system confines.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    Namespaces,
    Landlock,
    Seatbelt,
    /// Jobs get a temporary folder of their own, and are not confined.
    Off,
}

/// What confined jobs may do. They may read all else, and write nothing else. The paths are free of links.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Confinement {
    pub writable: Vec<PathBuf>,
    /// Exceptions within what is writable.
    pub read_only: Vec<PathBuf>,
    /// What may not even be read.
    pub hidden: Vec<PathBuf>,
    /// Whether the machine's network is open. Local sockets stay closed.
    pub network: bool,
    /// Whether what is written to `/tmp` goes to a layer of the job's own, where the system can do that.
    pub has_private_tmp: bool,
    /// The links in a job's own home folder: the path in it, and where that leads.
    pub home_links: Vec<(PathBuf, PathBuf)>,
    /// These outrank a job's own. One without a value is removed.
    pub variables: Vec<(String, Option<OsString>)>,
}

/// The first message to a server. It answers with `()` once it is confined.
#[derive(Serialize, Deserialize)]
pub struct CellSetup {
    pub method: Method,
    pub confinement: Confinement,
    /// The cell's own folder, which is among the writable ones.
    pub folder: PathBuf,
}

impl CellSetup {
    pub fn home(&self) -> PathBuf {
        self.folder.join("home")
    }

    pub fn tmp(&self) -> PathBuf {
        self.folder.join("tmp")
    }
}

/// A job to start. Its three standard streams come with the byte before it. The server answers with [`Started`], and
/// later with [`Exited`].
#[derive(Serialize, Deserialize)]
pub struct Launch {
    program: OsString,
    arguments: Vec<OsString>,
    dir: Option<OsString>,
    variables: Vec<(OsString, Option<OsString>)>,
}

impl Launch {
    pub fn of(command: &Command) -> Self {
        Self {
            program: command.get_program().into(),
            arguments: command.get_args().map(Into::into).collect(),
            dir: command.get_current_dir().map(Into::into),
            variables: command.get_envs().map(|(name, value)| (name.into(), value.map(Into::into))).collect(),
        }
    }

    /// `last` are variables that outrank the job's own.
    pub fn into_command(self, last: &[(String, Option<OsString>)]) -> Command {
        let mut command = Command::new(self.program);
        command.args(self.arguments);
        if let Some(dir) = self.dir {
            command.current_dir(dir);
        }
        for (name, value) in self.variables.into_iter().chain(last.iter().map(|(name, it)| (name.into(), it.clone()))) {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}

/// The error is the system's number for it.
pub type Started = Result<(), i32>;

#[derive(Serialize, Deserialize)]
pub struct Exited {
    pub raw_status: i32,
    /// The job left nothing in the cell's own folders, so the cell can take another.
    pub is_clean: bool,
}

/// Each message is one line of JSON.
pub fn encoded(message: &impl Serialize) -> std::io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
