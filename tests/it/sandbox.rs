//! A throwaway project in a cleared environment, in which a test drives the binary from outside.
//!
//! [`Sandbox::new`] writes a tiny crate and one contract, which is bound to the test `answers`. That test passes while
//! `answer()` in `src/lib.rs` gives 42. A shell script stands in for cargo, because it is far quicker;
//! [`Sandbox::cargo`] asks for the real thing.
//!
//! ```ignore
//! let repo = Sandbox::new().with(LIB, &library(41)).git();
//! repo.red(&[], "got-41-instead");
//! assert_eq!(repo.standing(), "failing");
//! ```

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_specdeck");
pub const SPEC: &str = "specs/task.spec.md";
pub const LIB: &str = "src/lib.rs";
pub const SETTINGS: &str = "[runners.script]\nkind = \"junit\"\ncommand = [\"sh\", \"check.sh\", \"{report}\"]\n";

/// Reports the test `answers`, after doing whatever [`Sandbox::during_tests`] asked for.
const RUNNER: &str = r#"
[ -f "$SANDBOX/during.sh" ] && . "$SANDBOX/during.sh"
echo >> "$SANDBOX/starts"
got=$(sed -n '2s/ //gp' src/lib.rs)
[ "$got" = 42 ] || failure="<failure message=\"got-$got-instead\"/>"
echo "<testsuite><testcase name=\"answers\">$failure</testcase></testsuite>" > "$1"
"#;

/// A crate root whose test `answers` passes for 42 only.
pub fn library(answer: u32) -> String {
    format!(
        "pub fn answer() -> u32 {{\n    {answer}\n}}\n\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn answers() {{\n        \
         assert!(super::answer() == 42, \"got-{{}}-instead\", super::answer());\n    }}\n}}\n"
    )
}

/// `binding` is the value of `Test:`, and may go on with further lines of fields.
pub fn scenario(name: &str, binding: &str) -> String {
    format!(
        "Scenario: {name}\n  Test: {binding}\n  Given a value\n  When the function runs\n  Then no error occurs\n\n"
    )
}

/// The text of a task contract.
#[derive(Clone)]
pub struct Task {
    front: String,
    sections: String,
    scenarios: String,
}

/// "Answer task", with the one scenario "It answers".
pub fn task() -> Task {
    Task::named("Answer task")
}

impl Task {
    pub fn named(name: &str) -> Self {
        Self {
            front: format!("spec: task\nname: \"{name}\"\n"),
            sections: String::new(),
            scenarios: scenario("It answers", "answers"),
        }
    }

    /// Adds a line of front matter.
    pub fn front(mut self, line: &str) -> Self {
        self.front += &format!("{line}\n");
        self
    }

    pub fn allow(self, rule: &str) -> Self {
        self.clause("Boundaries", "Allowed Changes", rule)
    }

    pub fn forbid(self, rule: &str) -> Self {
        self.clause("Boundaries", "Forbidden", rule)
    }

    fn clause(mut self, section: &str, heading: &str, text: &str) -> Self {
        self.sections += &format!("## {section}\n\n### {heading}\n- {text}\n\n");
        self
    }

    /// Adds a scenario.
    pub fn and(mut self, name: &str, binding: &str) -> Self {
        self.scenarios += &scenario(name, binding);
        self
    }

    /// Replaces all scenarios by this one.
    pub fn only(self, name: &str, binding: &str) -> Self {
        Self { scenarios: scenario(name, binding), ..self }
    }

    /// Adds the manual scenario "Looks right".
    pub fn manual(self) -> Self {
        self.and("Looks right", "manual_check")
    }

    pub fn text(&self) -> String {
        let Self { front, sections, scenarios } = self;
        format!("{front}---\n\n## Intent\n\nGive the answer.\n\n{sections}## Completion Criteria\n\n{scenarios}")
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Jj {
    Alone,
    Colocated,
}

/// How a command ended.
#[derive(Debug)]
pub struct Done {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Done {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

pub struct Sandbox {
    scratch: Arc<TempDir>,
    /// The folder in which commands run.
    pub root: PathBuf,
}

/// Setting up.
impl Sandbox {
    /// An empty folder.
    pub fn empty() -> Self {
        let scratch = TempDir::with_prefix_in("specdeck-it-", std::env::temp_dir().canonicalize().unwrap()).unwrap();
        let sandbox = Self { root: scratch.path().join("repo"), scratch: Arc::new(scratch) };
        fs::create_dir(&sandbox.root).unwrap();
        sandbox.write("../gitconfig", "[user]\nname = Reviewer\nemail = reviewer@example.com\n");
        sandbox.write("../jj.toml", "[user]\nname = \"Reviewer\"\nemail = \"reviewer@example.com\"\n");
        sandbox
    }

    /// The usual files, with no version control yet.
    pub fn new() -> Self {
        Self::empty()
            .with(".gitignore", "target/\n")
            .with("specdeck.toml", SETTINGS)
            .with("check.sh", RUNNER)
            .with(LIB, &library(42))
            .spec(task())
    }

    /// Runs the tests with cargo instead of the script.
    pub fn cargo(self) -> Self {
        self.remove("specdeck.toml");
        self.remove("check.sh");
        self.with("Cargo.toml", "[package]\nname = \"demo\"\nversion = \"0.1.0\"\nedition = \"2021\"\n")
            .with("Cargo.lock", "version = 4\n\n[[package]]\nname = \"demo\"\nversion = \"0.1.0\"\n")
    }

    pub fn with(self, path: &str, text: &str) -> Self {
        self.write(path, text);
        self
    }

    /// Replaces the contract at [`SPEC`].
    pub fn spec(self, task: Task) -> Self {
        self.with(SPEC, &task.text())
    }

    /// Commits the files so far to the branch `main` of a new git repository.
    pub fn git(self) -> Self {
        self.sh("git init -q -b main --template= && git add -A && git commit -q -m Start");
        self
    }

    /// Commits the files so far to a new jj repository.
    pub fn jj(self, layout: Jj) -> Self {
        let flag = match layout {
            Jj::Alone => "--no-colocate",
            Jj::Colocated => "--colocate",
        };
        self.sh(&format!("jj git init {flag} && jj commit -m Start"));
        self
    }

    /// Seals the contract at [`SPEC`].
    pub fn sealed(self) -> Self {
        self.ok(&["seal", SPEC, "--yes"]);
        self
    }

    /// The same sandbox from another folder, such as `../clone`.
    pub fn at(&self, folder: &str) -> Self {
        Self { scratch: self.scratch.clone(), root: self.root.join(folder).canonicalize().unwrap() }
    }

    /// A path beside the repository. Scripts find that folder in `$SANDBOX`.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Has the stand-in runner do this before it reports, from now on.
    pub fn during_tests(&self, script: &str) {
        fs::write(self.outside("during.sh"), script).unwrap();
    }

    /// How often the stand-in runner has reported.
    pub fn runner_starts(&self) -> usize {
        fs::read_to_string(self.outside("starts")).unwrap_or_default().len()
    }
}

/// Files and other programs.
impl Sandbox {
    pub fn write(&self, path: &str, text: &str) {
        let file = self.root.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }

    /// Writes a shell script that can be run.
    pub fn script(&self, path: &str, body: &str) {
        self.write(path, &format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.root.join(path)).unwrap();
    }

    /// All the variables that a program in the sandbox gets. `specdeck` is on its `PATH`.
    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let folders = [Path::new(BINARY).parent().unwrap().into()].into_iter().chain(std::env::split_paths(&path));
        let own: [(&str, OsString); 9] = [
            ("PATH", std::env::join_paths(folders).unwrap()),
            ("SANDBOX", self.scratch.path().into()),
            ("GIT_CONFIG_GLOBAL", self.outside("gitconfig").into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("JJ_CONFIG", self.outside("jj.toml").into()),
            ("XDG_CONFIG_HOME", self.outside("config").into()),
            ("XDG_CACHE_HOME", self.outside("cache").into()),
            ("TERM", "xterm-256color".into()),
            ("LC_ALL", "C.UTF-8".into()),
        ];
        let toolchain = ["HOME", "TMPDIR", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "SDKROOT"];
        let toolchain = toolchain.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        own.into_iter().chain(toolchain).map(|(name, value)| (name.into(), value)).collect()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().envs(self.environment()).stdin(Stdio::null());
        command
    }

    pub fn try_sh(&self, script: &str) -> Done {
        finish(self.command("sh").args(["-c", script]), "")
    }

    /// Runs a shell command that must succeed, and gives its trimmed output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let done = self.try_sh(script);
        assert_eq!(done.code, Some(0), "{script}: {done:#?}");
        done.stdout.trim().into()
    }

    /// Commits everything.
    pub fn commit(&self, message: &str) {
        self.sh(&format!("git add -A && git commit -q --allow-empty -m {}", shlex::try_quote(message).unwrap()));
    }

    /// The message of git's `HEAD`.
    pub fn message(&self) -> String {
        self.sh("git log -1 --format=%B")
    }
}

/// The binary.
impl Sandbox {
    pub fn run(&self, args: &[&str]) -> Done {
        self.run_with_input(args, "")
    }

    pub fn run_with_input(&self, args: &[&str], input: &str) -> Done {
        finish(self.command(BINARY).args(args), input)
    }

    pub fn spawn(&self, args: &[&str]) -> Child {
        self.command(BINARY).args(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }

    /// The command exits 0. Gives its stdout.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        let done = self.run(args);
        assert_eq!(done.code, Some(0), "{args:?}: {done:#?}");
        done.stdout
    }

    /// The command exits 1 with a last line `error: …`, and what it prints holds `naming`.
    #[track_caller]
    pub fn refused(&self, args: &[&str], naming: &str) -> Done {
        let done = self.run(args);
        assert_eq!(done.code, Some(1), "{args:?}: {done:#?}");
        assert!(done.stderr.lines().last().is_some_and(|line| line.starts_with("error: ")), "{done:#?}");
        assert_holds(&format!("{}{}", done.stdout, done.stderr), naming);
        done
    }

    /// The command exits 0 with `--format json`.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[args, &["--format", "json"]].concat())).unwrap()
    }

    /// The report of `lifecycle` on [`SPEC`], or on the contract that `flags` begins with.
    #[track_caller]
    pub fn lifecycle(&self, flags: &[&str]) -> Value {
        let spec = if flags.first().is_some_and(|first| !first.starts_with('-')) { &[][..] } else { &[SPEC] };
        let done = self.run(&[&["lifecycle"], spec, flags].concat());
        let report = done.json();
        assert_eq!(report["passed"] == true, done.code == Some(0), "{done:#?}");
        report
    }

    #[track_caller]
    pub fn green(&self, flags: &[&str]) -> Value {
        let report = self.lifecycle(flags);
        assert_eq!(report["passed"], true, "{report:#}");
        report
    }

    /// The lifecycle does not pass, and what it tells the agent holds `naming`.
    #[track_caller]
    pub fn red(&self, flags: &[&str], naming: &str) -> Value {
        let report = self.lifecycle(flags);
        assert_eq!(report["passed"], false, "{report:#}");
        assert_holds(report["failure_summary"].as_str().unwrap_or_default(), naming);
        report
    }

    /// The kinds of the findings of a new run.
    pub fn findings(&self) -> Vec<String> {
        let report = self.lifecycle(&[]);
        items(&report["findings"]).map(|finding| finding["kind"].as_str().unwrap().into()).collect()
    }

    /// A contract's entry in `status`.
    #[track_caller]
    pub fn status_of(&self, spec: &str) -> Value {
        let status = self.json(&["status"]);
        items(&status["contracts"]).find(|row| row["path"] == spec).unwrap_or_else(|| panic!("{status:#}")).clone()
    }

    #[track_caller]
    pub fn standing(&self) -> String {
        self.status_of(SPEC)["standing"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn is_stale(&self) -> bool {
        self.status_of(SPEC)["stale"] == true
    }

    /// The runs of [`SPEC`], oldest first.
    pub fn runs(&self) -> Vec<Value> {
        items(&self.json(&["history", SPEC])["runs"]).cloned().collect()
    }

    #[track_caller]
    pub fn approve_and_stamp(&self, spec: &str) {
        self.ok(&["approve", spec, "--yes"]);
        self.ok(&["stamp", spec]);
    }
}

fn finish(command: &mut Command, input: &str) -> Done {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A command may end without reading.
    child.stdin.take().unwrap().write_all(input.as_bytes()).ok();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Done { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

#[track_caller]
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}")).iter()
}

#[track_caller]
pub fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

/// Waits for a condition. The deadline only keeps a broken test from hanging.
#[track_caller]
pub fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let seconds = std::env::var("SPECDECK_TEST_PATIENCE").map_or(120, |seconds| seconds.parse().unwrap());
    let deadline = Instant::now() + Duration::from_secs(seconds);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A process that has ended and that nobody has waited for is not alive.
pub fn is_alive(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|state| *state != b'Z')
}
