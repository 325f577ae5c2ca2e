//! Starts git and jj, and turns their failures into errors.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use super::{ObjectId, Repo};
use crate::base::process::{self, Cancel, Job, Mode};
use crate::base::{Error, RepoPath, Result, text};

/// Reading a repository must run none of its hooks, and trust no cache that could hide a change.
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

/// One run of git or jj.
pub(super) struct Call {
    pub job: Job,
    cancel: Cancel,
    /// How many settings git gets through its environment, the user's own included.
    config_count: usize,
}

impl Call {
    pub fn new(command: Command) -> Self {
        let config_count = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
        Self { job: Job::in_mode(command, Mode::Attached), cancel: Cancel::at_exit(), config_count }
    }

    /// Runs git with the user's own settings and hooks.
    pub fn in_folder(dir: &Path, args: &[&str]) -> Self {
        let mut command = process::command("git");
        command.current_dir(dir).args(args);
        Self::new(command)
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.job.command.arg(arg);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.job.command.env(name, value);
        self
    }

    /// Overrides one of git's settings.
    pub fn config(self, key: &str, value: &str) -> Self {
        let number = self.config_count;
        Self { config_count: number + 1, ..self }
            .env(&format!("GIT_CONFIG_KEY_{number}"), key)
            .env(&format!("GIT_CONFIG_VALUE_{number}"), value)
            .env("GIT_CONFIG_COUNT", (number + 1).to_string())
    }

    pub fn index(self, index: &Path) -> Self {
        self.env("GIT_INDEX_FILE", index)
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.job.stdin = Some(input.into());
        self
    }

    pub fn cancelled_by(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// The program and its subcommand, as in "git commit".
    pub fn name(&self) -> String {
        let subcommand = self.job.command.get_args().next().unwrap_or_default();
        format!("{} {}", self.job.command.get_program().display(), subcommand.display())
    }

    /// Runs it to its end. An exit code that `is_answer` does not accept is an error.
    pub fn output(self, is_answer: impl Fn(i32) -> bool) -> Result<Output> {
        self.output_with(is_answer, |_| {})
    }

    /// For a command that may ask for a passphrase. Its output is shown as it comes, and also kept for the error.
    /// Only the terminal's own Ctrl-C ends it.
    pub fn at_terminal(mut self) -> Result<()> {
        self.job.mode = Mode::Interactive;
        self.job.command.stdout(io::stderr()).stderr(Stdio::piped());
        let show = |bytes: &[u8]| drop(io::stderr().write_all(bytes));
        self.cancelled_by(&Cancel::new()).output_with(|code| code == 0, show).map(drop)
    }

    fn output_with(self, is_answer: impl Fn(i32) -> bool, on_stderr: impl FnMut(&[u8])) -> Result<Output> {
        let (name, program) = (self.name(), self.job.command.get_program().display().to_string());
        let output = self.job.output_with(&self.cancel, on_stderr).map_err(|cause| match cause.kind() {
            ErrorKind::Interrupted => Error::interrupted(),
            _ => Error::system(format!("cannot run {program}: {cause}"))
                .hint(format!("is {program} installed and on PATH?")),
        })?;
        if output.status.code().is_some_and(is_answer) {
            return Ok(output);
        }
        let mut said = process::Bounded::default();
        said.push(&output.stderr);
        Err(Error::system(format!("{name} failed: {}", said.into_text().trim())))
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        Ok(self.output(|code| code == 0)?.stdout)
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end().to_owned())
    }

    /// For the commands whose exit code 1 means "no" or "none".
    pub fn answer_bytes(self) -> Result<Option<Vec<u8>>> {
        let output = self.output(|code| code <= 1)?;
        Ok(output.status.success().then_some(output.stdout))
    }

    /// For the commands whose every exit code is an answer.
    pub fn bytes_if_it_succeeds(self) -> Result<Option<Vec<u8>>> {
        let output = self.output(|_| true)?;
        Ok(output.status.success().then_some(output.stdout))
    }

    /// As [`Self::answer_bytes`], but as text.
    pub fn answer(self) -> Result<Option<String>> {
        Ok(self.answer_bytes()?.map(|output| String::from_utf8_lossy(&output).trim_end().to_owned()))
    }

    /// For the commands that print one path.
    pub fn path(self) -> Result<PathBuf> {
        let output = self.bytes()?;
        Ok(OsStr::from_bytes(output.strip_suffix(b"\n").unwrap_or(&output)).into())
    }

    /// For the commands that list paths with `-z`. A folder loses its final slash.
    pub fn paths(self) -> Result<Vec<RepoPath>> {
        Ok(fields(&self.bytes()?).map(|path| RepoPath::from_bytes(path.strip_suffix(b"/").unwrap_or(path))).collect())
    }

    pub fn id(self) -> Result<ObjectId> {
        let (command, text) = (self.name(), self.text()?);
        ObjectId::parse(&text).ok_or_else(|| unreadable(&command, text))
    }
}

impl Repo {
    /// Runs git on this repository's store, to read it or to write our own objects. No hook runs.
    pub(super) fn git(&self, args: &[&str]) -> Call {
        let call = Call::in_folder(&self.root, args)
            .cancelled_by(&self.cancel)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.root)
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .env("GIT_LITERAL_PATHSPECS", "1");
        let call = SETTINGS.iter().fold(call, |call, (key, value)| call.config(key, value));
        match &self.overlay {
            // Temporary objects are soon deleted, so compressing them would only cost time.
            Some(overlay) => {
                call.env("GIT_OBJECT_DIRECTORY", overlay.path().join("objects")).config("core.looseCompression", "0")
            }
            None => call,
        }
    }
}

pub struct HooksFolder {
    pub path: PathBuf,
    /// Whether a global or system setting makes all repositories use this one folder.
    pub is_global: bool,
}

pub(super) fn hooks_folder(root: &Path) -> Result<HooksFolder> {
    let path = Call::in_folder(root, &["rev-parse", "--git-path", "hooks"]).path()?;
    let setting =
        Call::in_folder(root, &["config", "--show-scope", "--type=path", "--get", "core.hooksPath"]).answer()?;
    // Git resolves a relative setting within each repository.
    let is_global = setting.is_some_and(|setting| setting.starts_with("global\t/") || setting.starts_with("system\t/"));
    Ok(HooksFolder { path: root.join(path), is_global })
}

/// The input of a command that takes objects with `--stdin` or `--batch`.
pub(super) fn one_a_line<'a>(ids: impl IntoIterator<Item = &'a ObjectId>) -> String {
    ids.into_iter().flat_map(|id| [id.as_str(), "\n"]).collect()
}

/// The error for output that does not have the form which `command` documents.
pub(super) fn unreadable(command: &str, output: impl AsRef<[u8]>) -> Error {
    let output = text::shortened(&text::one_line(&String::from_utf8_lossy(output.as_ref())), 200);
    Error::system(format!("cannot read this output of `{command}`: {output}"))
}

pub(super) fn init_bare(dir: &Path) -> Result<()> {
    Call::in_folder(dir, &["init", "--quiet", "--bare", "--template="]).text().map(drop)
}

/// The fields of output that was asked for with `-z`.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}
