//! Starts git and jj, and turns their failures into errors.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use rustix::process::geteuid;

use super::{ObjectId, Repo};
use crate::base::{Error, Result, journal, process};

/// Reading a repository must run none of its hooks, and believe no cache that could hide a change.
const SETTINGS: [(&str, &str); 9] = [
    ("core.hooksPath", "/dev/null"),
    ("core.fsmonitor", "false"),
    ("core.splitIndex", "false"),
    ("core.ignoreStat", "false"),
    ("core.checkStat", "default"),
    ("core.trustctime", "true"),
    ("core.safecrlf", "false"),
    ("core.filesRefLockTimeout", "5000"),
    ("log.showSignature", "false"),
];

pub(super) struct Call {
    pub command: Command,
    input: Vec<u8>,
}

impl Call {
    pub fn new(command: Command) -> Self {
        Self { command, input: Vec::new() }
    }

    /// Git as the user set it up.
    pub fn in_folder(dir: &Path, args: &[&str]) -> Self {
        let mut command = process::command("git");
        command.current_dir(dir).args(args);
        Self::new(command)
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn index(self, index: &Path) -> Self {
        self.env("GIT_INDEX_FILE", index)
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    fn output(&mut self) -> Result<Output> {
        journal::note(&self.command);
        let stdin = if self.input.is_empty() { Stdio::null() } else { Stdio::piped() };
        let started = self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let input = &self.input;
        let finished = started.and_then(|mut child| {
            std::thread::scope(|scope| {
                if let Some(mut pipe) = child.stdin.take() {
                    scope.spawn(move || pipe.write_all(input));
                }
                child.wait_with_output()
            })
        });
        finished.map_err(|cause| {
            let program = self.command.get_program().display();
            Error::system(format!("cannot run {program}: {cause}")).hint(format!("is {program} installed and on PATH?"))
        })
    }

    pub fn failure(&self, stderr: &[u8]) -> Error {
        let verb = self.command.get_args().next().unwrap_or_default().display();
        let said = String::from_utf8_lossy(stderr);
        Error::system(format!("{} {verb} failed: {}", self.command.get_program().display(), said.trim()))
    }

    pub fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(&output.stderr)) }
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end().to_owned())
    }

    /// For the commands whose exit code 1 means "no" or "none".
    pub fn answer(mut self) -> Result<Option<String>> {
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())),
            Some(1) => Ok(None),
            _ => Err(self.failure(&output.stderr)),
        }
    }

    pub fn id(self) -> Result<ObjectId> {
        let text = self.text()?;
        ObjectId::parse(&text).ok_or_else(|| Error::system(format!("expected an object id, and got {text:?}")))
    }
}

impl Repo {
    /// Git on this repository's store, for reading and for private objects.
    pub(super) fn git(&self, args: &[&str]) -> Call {
        let mut call = Call::in_folder(&self.root, args)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.root)
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .env("GIT_LITERAL_PATHSPECS", "1");
        let inherited = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
        for (number, (key, value)) in (inherited..).zip(SETTINGS) {
            call = call.env(&format!("GIT_CONFIG_KEY_{number}"), key).env(&format!("GIT_CONFIG_VALUE_{number}"), value);
        }
        call = call.env("GIT_CONFIG_COUNT", (inherited + SETTINGS.len()).to_string());
        match &self.overlay {
            Some(overlay) => call.env("GIT_OBJECT_DIRECTORY", overlay.path().join("objects")),
            None => call,
        }
    }
}

/// This worktree's git directory, and the one that all worktrees share.
pub(super) fn directories(root: &Path) -> Result<(PathBuf, PathBuf)> {
    // The usual case needs no process. Git is asked about another user's repository, which it may refuse to trust.
    let usual = root.join(".git");
    let is_ours = usual.symlink_metadata().is_ok_and(|dir| dir.is_dir() && dir.uid() == geteuid().as_raw());
    if is_ours && usual.join("HEAD").is_file() && !usual.join("commondir").exists() {
        return Ok((usual.clone(), usual));
    }
    let text =
        Call::in_folder(root, &["rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir"]).text()?;
    let (own, common) = text.split_once('\n').unwrap_or((&text, &text));
    Ok((own.into(), common.into()))
}

pub(super) fn hooks_folder(root: &Path) -> Result<PathBuf> {
    Ok(root.join(Call::in_folder(root, &["rev-parse", "--git-path", "hooks"]).text()?))
}

pub(super) fn init_bare(dir: &Path) -> Result<()> {
    Call::in_folder(dir, &["init", "--quiet", "--bare", "--template="]).text().map(drop)
}

/// The fields of output that was asked for with `-z`.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}
