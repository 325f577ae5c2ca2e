//! Runs the required checks of the settings: commands that must exit 0.

mod messages;
mod program;

use std::path::Path;
use std::time::{Duration, SystemTime};

use program::ProgramFinder;

use crate::base::process::{self, Cancel, Ending, Finished, Job, Mode, Sandbox};
use crate::base::{parallel_map, text};
use crate::runners::set_up;
use crate::scratch::Checkout;
use crate::settings::{self, CheckSettings};
use crate::source::Tree;
use crate::verdict::{Check, CheckKind, Evidence, SET_UP_FAULT, Verdict};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// A run keeps this many messages of one check. The output has the rest.
const MOST_MESSAGES: usize = 300;
/// The file system's clock lags the system's by up to one tick.
const CLOCK_TICK: Duration = Duration::from_millis(10);

pub struct CheckEnv<'a> {
    pub tree: Tree<'a>,
    /// The scratch copy that `tree` is, if it is one.
    pub scratch: Option<&'a Checkout>,
    pub sandbox: Option<&'a Sandbox>,
    pub jobs: usize,
    pub cancel: &'a Cancel,
}

pub struct CheckRun {
    pub check: Check,
    started: SystemTime,
    ended: SystemTime,
}

impl CheckRun {
    /// Whether a changed file was last written while the command ran. Of a deleted one that cannot be ruled out.
    pub fn may_have_written(&self, file: &Path) -> bool {
        let written = file.symlink_metadata().and_then(|file| file.modified());
        written.map_or(true, |at| at + CLOCK_TICK >= self.started && at <= self.ended)
    }
}

/// One result for each check, in order. They run side by side.
pub fn run_all(checks: &[&CheckSettings], env: &CheckEnv, say: &(dyn Fn(&str) + Sync)) -> Vec<CheckRun> {
    parallel_map(checks, env.jobs, |settings| {
        say(&format!("checking {}", settings.name));
        let started = SystemTime::now();
        CheckRun { check: run(settings, env), started, ended: SystemTime::now() }
    })
}

fn run(settings: &CheckSettings, env: &CheckEnv) -> Check {
    let check = |verdict, reason: String| Check::new(CheckKind::Required, &settings.name, verdict, reason);
    let (shown, limit) = (settings.command_line(), settings.timeout.unwrap_or(DEFAULT_TIMEOUT));
    let done = match start(settings, env, limit) {
        Ok(done) => done,
        Err(cause) => {
            let fix = if cause.kind() == std::io::ErrorKind::NotFound { "Install it, or fix" } else { "Fix" };
            let next = format!("{fix} [checks.{}] in {}", settings.name, settings::FILE);
            return check(Verdict::Uncertain, format!("{SET_UP_FAULT}: cannot start `{shown}`: {cause}. {next}"));
        }
    };
    let duration_ms = u64::try_from(done.took.as_millis()).unwrap_or(u64::MAX);
    let (verdict, reason) = match done.ending {
        _ if done.succeeded() => return Check { duration_ms, ..check(Verdict::Pass, format!("`{shown}` exited 0")) },
        Ending::Exited(status) => match status.code() {
            Some(code) => (Verdict::Fail, format!("`{shown}` exited {code}")),
            None => (Verdict::Fail, format!("`{shown}` ended with {status}")),
        },
        Ending::TimedOut => {
            let limit = text::duration(u64::try_from(limit.as_millis()).unwrap_or(u64::MAX));
            (Verdict::Fail, format!("`{shown}` timed out after {limit}; raise its `timeout` if it needs longer"))
        }
        Ending::Cancelled => (Verdict::Uncertain, format!("`{shown}` was cancelled")),
    };
    let output = text::harmless([done.stdout.trim_end(), done.stderr.trim_end()].join("\n").trim_matches('\n'));
    let (verdict, reason) = match set_up_fault(settings, env, &output).filter(|_| verdict == Verdict::Fail) {
        Some(fault) => (Verdict::Uncertain, format!("{fault}. {reason}")),
        None => (verdict, reason),
    };
    let mut evidence = messages::find(&output, env.tree, &settings.dir, MOST_MESSAGES + 1);
    let has_unlisted_failures = evidence.len() > MOST_MESSAGES
        || done.stdout.len().max(done.stderr.len()) > 2 * process::KEPT
        || !matches!(done.ending, Ending::Exited(status) if status.code().is_some());
    evidence.truncate(MOST_MESSAGES);
    if !output.is_empty() {
        evidence.push(Evidence::Output { text: output });
    }
    Check { duration_ms, has_unlisted_failures, ..check(verdict, reason).with(evidence) }
}

fn set_up_fault(settings: &CheckSettings, env: &CheckEnv, output: &str) -> Option<String> {
    if ProgramFinder::new(env, &settings.dir).lacks_packages(settings.command.first()?) {
        return Some(format!("{SET_UP_FAULT}: there is no node_modules here; install the project's packages"));
    }
    set_up::fault_in(env.tree, output)
}

/// Runs the check's command to its end.
pub fn start(settings: &CheckSettings, env: &CheckEnv, limit: Duration) -> std::io::Result<Finished> {
    let (Some((program, arguments)), true) =
        (settings.command.split_first(), env.tree.root.join(&settings.dir).is_dir())
    else {
        return Err(std::io::Error::other(format!("there is no folder {}", settings.dir)));
    };
    let mut finder = ProgramFinder::new(env, &settings.dir);
    let mut command = finder.command(program)?;
    command.args(arguments);
    Job { limit: Some(limit), ..Job::in_mode(command, Mode::confined_by(env.sandbox)) }.run(env.cancel, &mut ())
}
