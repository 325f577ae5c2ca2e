//! `specdeck.toml` as it is written, and the mistakes that it may hold.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::{
    ChallengeSettings, CheckSettings, FILE, Models, Preset, ProofSettings, REPORT, RunnerKind, RunnerSettings,
    Settings, SuiteMode, TESTS, inside,
};
use crate::base::text::{normalised, one_line};
use crate::base::{Error, RepoPath, Result, path_globs};

pub fn parse(text: &str) -> Result<Settings> {
    let text = normalised(text);
    let written = toml::from_str::<SettingsFile>(&text)
        .map_err(|error| Mistake { at: error.span().unwrap_or_default(), cause: one_line(error.message()) });
    written.and_then(SettingsFile::checked).map_err(|Mistake { at, cause }| {
        let line = 1 + text.bytes().take(at.start).filter(|byte| *byte == b'\n').count();
        Error::input(format!("{FILE}:{line}: {cause}")).hint("fix that line")
    })
}

struct Mistake {
    at: Range<usize>,
    cause: String,
}

fn mistake<T>(at: Range<usize>, cause: impl Into<String>) -> Result<T, Mistake> {
    Err(Mistake { at, cause: cause.into() })
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct SettingsFile {
    spec_dirs: Vec<Spanned<String>>,
    timeout: Option<Spanned<f64>>,
    jobs: Option<Spanned<i64>>,
    suite: SuiteMode,
    chores: Vec<Spanned<String>>,
    uncontracted: super::Uncontracted,
    scratch_include: Vec<PathBuf>,
    runners: BTreeMap<String, RunnerTable>,
    checks: BTreeMap<String, CheckTable>,
    proof: ProofTable,
    challenge: ChallengeTable,
    sandbox: super::SandboxSettings,
    ai: AiTable,
    hooks: HooksTable,
    team: TeamTable,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [runners.web]")]
struct RunnerTable {
    kind: Spanned<RunnerKind>,
    dir: Option<Spanned<String>>,
    command: Option<Spanned<toml::Value>>,
    suite_command: Option<Spanned<toml::Value>>,
    report: Option<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [checks.clippy]")]
struct CheckTable {
    command: Spanned<toml::Value>,
    dir: Option<Spanned<String>>,
    paths: Option<Spanned<Vec<String>>>,
    timeout: Option<Spanned<f64>>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, expecting = "the table [proof]")]
struct ProofTable {
    require: Option<Spanned<f64>>,
    budget: Option<Spanned<f64>>,
    exclude: Option<Spanned<Vec<String>>>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, expecting = "the table [ai]")]
struct AiTable {
    command: Option<Spanned<toml::Value>>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, expecting = "the table [hooks]")]
struct HooksTable {
    require_seal: bool,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, expecting = "the table [team]")]
struct TeamTable {
    signers: Option<Spanned<String>>,
    approvers: Option<Spanned<Vec<String>>>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, expecting = "the table [challenge]")]
struct ChallengeTable {
    preset: Option<Spanned<Preset>>,
    finder: Option<Spanned<toml::Value>>,
    skeptic: Option<Spanned<toml::Value>>,
    referee: Option<Spanned<toml::Value>>,
    timeout: Option<Spanned<f64>>,
}

impl SettingsFile {
    fn checked(self) -> Result<Settings, Mistake> {
        let jobs = self.jobs.map(|jobs| match usize::try_from(*jobs.get_ref()) {
            Ok(count @ 1..) => Ok(count),
            _ => mistake(jobs.span(), "`jobs` is at least 1"),
        });
        if let (Some(approvers), None) = (&self.team.approvers, &self.team.signers) {
            return mistake(
                approvers.span(),
                "`approvers` needs `signers`, or anyone could decide under an approver's name",
            );
        }
        Ok(Settings {
            spec_dirs: self.spec_dirs.iter().map(folder).collect::<Result<_, _>>()?,
            timeout: self.timeout.as_ref().map(timeout).transpose()?,
            suite: self.suite,
            chores: self.chores.iter().map(chore).collect::<Result<_, _>>()?,
            uncontracted: self.uncontracted,
            scratch_include: self.scratch_include,
            checks: self.checks.into_iter().map(|(name, check)| check.checked(name)).collect::<Result<_, _>>()?,
            jobs: jobs.transpose()?,
            proof: self.proof.checked()?,
            challenge: self.challenge.checked()?,
            sandbox: self.sandbox,
            ai_command: self.ai.command.as_ref().map(command).transpose()?,
            require_seal: self.hooks.require_seal,
            approvers: self.team.approvers.map(Spanned::into_inner),
            signers: self.team.signers.as_ref().map(file).transpose()?,
            runners: self.runners.into_iter().map(|(name, runner)| runner.checked(name)).collect::<Result<_, _>>()?,
        })
    }
}

impl RunnerTable {
    fn checked(self, name: String) -> Result<RunnerSettings, Mistake> {
        let kind = *self.kind.get_ref();
        let words = self.command.as_ref().map(command).transpose()?.unwrap_or_default();
        let holds = |mark| words.iter().any(|word| word.contains(mark));
        match (kind, &self.command, &self.report) {
            (RunnerKind::Junit, None, _) => mistake(self.kind.span(), "a junit runner needs a `command`"),
            (RunnerKind::Junit, Some(command), None) if !holds(REPORT) => mistake(
                command.span(),
                "nothing says where the report is: put \"{report}\" in `command`, or set `report` to its fixed place",
            ),
            (RunnerKind::Junit, _, Some(report)) if holds(REPORT) => {
                mistake(report.span(), "set `report` or put \"{report}\" in `command`, not both")
            }
            (RunnerKind::Junit, _, Some(report)) => match globset::Glob::new(report.get_ref()) {
                Ok(glob) if !glob.glob().is_empty() => Ok(()),
                _ => mistake(report.span(), "`report` is a file, a folder or a glob"),
            },
            (RunnerKind::Junit, ..) => Ok(()),
            (_, _, Some(report)) => mistake(report.span(), "only a junit runner has a `report`"),
            (_, Some(command), _) if holds(REPORT) || holds(TESTS) => {
                mistake(command.span(), "only a junit runner fills in \"{report}\" and \"{tests}\"")
            }
            _ => Ok(()),
        }?;
        let dir = self.dir.as_ref().map(folder).transpose()?.unwrap_or_default();
        let suite_command = self.suite_command.as_ref().map(|written| match command(written)? {
            _ if kind != RunnerKind::Junit => mistake(written.span(), "only a junit runner has a `suite_command`"),
            words if words.iter().any(|word| word.contains(REPORT)) == holds(REPORT) => Ok(words),
            _ => mistake(written.span(), "put \"{report}\" in both `command` and `suite_command`, or in neither"),
        });
        let suite_command = suite_command.transpose()?.unwrap_or_default();
        Ok(RunnerSettings {
            name,
            kind,
            dir,
            command: words,
            suite_command,
            report: self.report.map(Spanned::into_inner),
        })
    }
}

impl CheckTable {
    fn checked(self, name: String) -> Result<CheckSettings, Mistake> {
        let paths = match self.paths {
            Some(paths) if paths.get_ref().is_empty() => {
                return mistake(paths.span(), "with an empty `paths` the check would never run; leave `paths` out");
            }
            Some(paths) => match path_globs(paths.get_ref()) {
                Ok(_) => paths.into_inner(),
                Err(cause) => return mistake(paths.span(), format!("`paths` is a list of globs: {cause}")),
            },
            None => Vec::new(),
        };
        Ok(CheckSettings {
            name,
            command: command(&self.command)?,
            dir: self.dir.as_ref().map(folder).transpose()?.unwrap_or_default(),
            paths,
            timeout: self.timeout.as_ref().map(timeout).transpose()?,
        })
    }
}

impl ProofTable {
    fn checked(self) -> Result<ProofSettings, Mistake> {
        let require = self.require.map(|share| match *share.get_ref() {
            value if value > 0.0 && value <= 1.0 => Ok(value),
            _ => mistake(share.span(), "`require` is a share above 0 and at most 1, such as 0.9"),
        });
        let exclude = self.exclude.map(|globs| match path_globs(globs.get_ref()) {
            Ok(_) => Ok(globs.into_inner()),
            Err(cause) => mistake(globs.span(), format!("`exclude` is a list of globs: {cause}")),
        });
        Ok(ProofSettings {
            require: require.transpose()?,
            budget: self.budget.map(|seconds| duration(&seconds, "budget")).transpose()?,
            exclude: exclude.transpose()?.unwrap_or_default(),
        })
    }
}

fn chore(written: &Spanned<String>) -> Result<String, Mistake> {
    let glob = written.get_ref().trim().replace('\\', "/");
    match super::chore_globs(std::slice::from_ref(&glob)) {
        Err(cause) => mistake(written.span(), format!("`chores` is a list of globs: {cause}")),
        Ok(_) if glob.starts_with('!') || inside(glob.trim_start_matches('/')).is_none_or(|path| path.is_root()) => {
            mistake(written.span(), "a chore is a path or a glob inside the repository, and none can be negated")
        }
        Ok(_) => Ok(glob),
    }
}

impl ChallengeTable {
    fn checked(self) -> Result<ChallengeSettings, Mistake> {
        let models = match (self.preset, &self.finder, self.skeptic.as_ref().or(self.referee.as_ref())) {
            (None, None, None) => None,
            (Some(preset), None, None) => Some(Models::Preset(preset.into_inner())),
            (Some(preset), ..) => return mistake(preset.span(), "set `preset` or the commands, not both"),
            (None, None, Some(other)) => return mistake(other.span(), "a challenge also needs a `finder`"),
            (None, Some(finder), _) => Some(Models::Commands {
                finder: command(finder)?,
                skeptic: command(self.skeptic.as_ref().unwrap_or(finder))?,
                referee: command(self.referee.as_ref().unwrap_or(finder))?,
            }),
        };
        Ok(ChallengeSettings { models, timeout: self.timeout.as_ref().map(timeout).transpose()? })
    }
}

fn timeout(seconds: &Spanned<f64>) -> Result<Duration, Mistake> {
    duration(seconds, "timeout")
}

fn duration(seconds: &Spanned<f64>, key: &str) -> Result<Duration, Mistake> {
    match Duration::try_from_secs_f64(*seconds.get_ref()) {
        Ok(timeout) if !timeout.is_zero() => Ok(timeout),
        _ => mistake(seconds.span(), format!("`{key}` is a number of seconds above 0")),
    }
}

fn folder(written: &Spanned<String>) -> Result<RepoPath, Mistake> {
    match inside(&written.get_ref().replace('\\', "/")) {
        Some(folder) => Ok(folder),
        None => mistake(written.span(), format!("{:?} is not a folder inside the repository", written.get_ref())),
    }
}

fn file(written: &Spanned<String>) -> Result<RepoPath, Mistake> {
    match folder(written) {
        Ok(path) if !path.is_root() => Ok(path),
        _ => mistake(written.span(), format!("{:?} is not a file inside the repository", written.get_ref())),
    }
}

fn command(written: &Spanned<toml::Value>) -> Result<Vec<String>, Mistake> {
    match written.get_ref().clone().try_into::<Vec<String>>() {
        Ok(words) if words.first().is_some_and(|program| !program.trim().is_empty()) => Ok(words),
        _ => mistake(written.span(), "`command` is a list such as [\"./run.sh\", \"--fast\"], as no shell reads it"),
    }
}
