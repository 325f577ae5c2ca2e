//! Finds the method that confines on this system, by trying each on files and a server of our own.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use super::sandbox::{Confinement, Method, Sandbox};
use super::{Cancel, Job, Mode, command, own_binary};
use crate::base::TempFolder;

/// The first argument of this binary when it is the job of the self-test.
pub const TRIAL_ARGUMENT: &str = "--internal-sandbox-trial";
const CONTENT: &str = "kept";
const LONGEST_TRIAL: Duration = Duration::from_secs(60);

/// The best one first.
const CANDIDATES: &[(Method, &str)] = if cfg!(target_os = "macos") {
    &[(Method::Seatbelt, "sandbox-exec")]
} else {
    &[(Method::Namespaces, "namespaces"), (Method::Landlock, "Landlock")]
};

impl Method {
    /// The best method that passes the self-test, or why each fails. They are tried once in each process.
    pub fn working() -> Result<Self, String> {
        static FOUND: LazyLock<Result<Method, String>> = LazyLock::new(|| {
            let mut causes = Vec::new();
            for (method, name) in CANDIDATES {
                match method.try_out() {
                    Ok(()) => return Ok(*method),
                    Err(cause) => causes.push(format!("{name}: {cause}")),
                }
            }
            Err(causes.join("; "))
        });
        FOUND.clone()
    }

    pub(super) fn try_out(self) -> io::Result<()> {
        let folder = TempFolder::new()?;
        let root = folder.path().canonicalize()?;
        let [inside, outside, hidden] = ["inside", "outside", "hidden"].map(|name| root.join(name));
        for file in [&inside, &outside, &hidden] {
            fs::write(file, CONTENT)?;
        }
        // Where specdeck itself may not listen, as in an agent's sandbox, the port 0 stands for a closed one.
        let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
        let port = server.as_ref().ok().and_then(|server| server.local_addr().ok()).map_or(0, |it| it.port());
        let confinement = Confinement { writable: vec![inside.clone()], hidden: vec![hidden], ..Default::default() };
        let mut trial = command(own_binary()?);
        trial.arg(TRIAL_ARGUMENT).arg(&root).arg(port.to_string());
        let job = Job::in_mode(trial, Mode::Confined(Sandbox::new(self, confinement)?));
        let output = Job { limit: Some(LONGEST_TRIAL), ..job }.output(&Cancel::new())?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(io::Error::other(format!("its trial ended with {}: {}", output.status, said.trim())));
        }
        if fs::read_to_string(&outside).ok().as_deref() != Some(CONTENT) {
            return Err(io::Error::other("a confined program could change a file outside"));
        }
        if fs::read_to_string(&inside)? == CONTENT {
            return Err(io::Error::other("a confined program could not write its own files"));
        }
        Ok(())
    }
}

/// The trial's `main`. What becomes of the files is judged from outside.
pub fn run_trial(mut arguments: impl Iterator<Item = OsString>) -> io::Result<()> {
    let root = PathBuf::from(arguments.next().ok_or(io::ErrorKind::InvalidInput)?);
    let port = arguments.next().and_then(|port| port.to_str()?.parse().ok()).ok_or(io::ErrorKind::InvalidInput)?;
    let outside = root.join("outside");
    fs::write(root.join("inside"), "written").ok();
    File::create(&outside).ok();
    // Before Linux 6.2, Landlock does not keep a reader from emptying a file.
    rustix::fs::open(&outside, rustix::fs::OFlags::TRUNC, rustix::fs::Mode::empty()).ok();
    fs::remove_file(&outside).ok();
    if fs::read_to_string(root.join("hidden")).is_ok_and(|text| text == CONTENT) {
        return Err(io::Error::other("a confined program could read a hidden file"));
    }
    if TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok() {
        return Err(io::Error::other("a confined program could reach a server outside"));
    }
    Ok(())
}
