//! Reads a project's optional `specdeck.toml`.

mod challenge;
mod changes;
mod file;
pub mod personal;
mod proof;
mod sandbox;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use challenge::{ChallengeSettings, Models, Preset};
pub use changes::changes;
use globset::GlobSet;
pub use proof::ProofSettings;
pub use sandbox::{SANDBOX_ADVICE, SandboxSettings};
use serde::Deserialize;
use serde_json::json;

use crate::base::{Error, RepoPath, Result, path_globs, shell};

pub const FILE: &str = "specdeck.toml";
/// In a `junit` command: where to write the report.
pub const REPORT: &str = "{report}";
/// In a `junit` command: the selectors.
pub const TESTS: &str = "{tests}";

#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub spec_dirs: Vec<RepoPath>,
    pub timeout: Option<Duration>,
    pub jobs: Option<usize>,
    pub ai_command: Option<Vec<String>>,
    pub require_seal: bool,
    /// The list of the keys whose decisions count, in OpenSSH's format.
    pub signers: Option<RepoPath>,
    /// The addresses of the signers who may seal, rule, waive and approve. With `None`, all may.
    pub approvers: Option<Vec<String>>,
    /// Paths that git does not hold and that a scratch copy needs, seen from the root.
    pub scratch_include: Vec<PathBuf>,
    /// Sorted by name.
    pub runners: Vec<RunnerSettings>,
    pub suite: SuiteMode,
    /// Globs of the paths that any change may touch.
    pub chores: Vec<String>,
    pub uncontracted: Uncontracted,
    /// Sorted by name.
    pub checks: Vec<CheckSettings>,
    pub proof: ProofSettings,
    pub challenge: ChallengeSettings,
    pub sandbox: SandboxSettings,
}

/// When the tests that no scenario binds are run. A later mode asks for more.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SuiteMode {
    Off,
    /// Before an approval.
    #[default]
    Approve,
    Always,
}

/// What `guard` does with a change for which no contract answers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Uncontracted {
    #[default]
    Fail,
    Warn,
}

/// A command that must exit 0.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct CheckSettings {
    pub name: String,
    pub command: Vec<String>,
    pub dir: RepoPath,
    /// Globs, of which a changed path must match one. With none, the check always runs.
    pub paths: Vec<String>,
    pub timeout: Option<Duration>,
}

impl CheckSettings {
    pub fn is_needed_for<'a>(&self, changed: impl IntoIterator<Item = &'a RepoPath>) -> bool {
        // The globs were checked when the settings were read.
        self.paths.is_empty()
            || path_globs(&self.paths).map_or(true, |globs| changed.into_iter().any(|path| globs.is_match(path)))
    }

    /// The command as a person would type it.
    pub fn command_line(&self) -> String {
        shell::joined(&self.command)
    }

    pub fn fingerprint(&self) -> String {
        let Self { name, command, dir, paths, timeout } = self;
        format!("check {}", json!([name, command, dir, paths, timeout.map(|timeout| timeout.as_secs_f64())]))
    }
}

/// As in a contract's boundaries, a glob starts at the root. So `README.md` names one file.
pub fn chore_globs(globs: &[String]) -> Result<GlobSet, globset::Error> {
    path_globs(&globs.iter().map(|glob| format!("./{}", glob.trim_start_matches("./"))).collect::<Vec<_>>())
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RunnerSettings {
    pub name: String,
    pub kind: RunnerKind,
    pub dir: RepoPath,
    /// Empty for the tool's usual command.
    pub command: Vec<String>,
    /// The `junit` command that runs all tests. If it is empty, that is `command` without `{tests}`.
    pub suite_command: Vec<String>,
    /// The fixed file, folder or glob that a `junit` command writes to, seen from `dir`.
    pub report: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, strum::EnumIter, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RunnerKind {
    Cargo,
    Pytest,
    Vitest,
    Jest,
    Go,
    Junit,
    Mocha,
    /// `node --test`.
    Node,
    Unittest,
    Django,
}

impl RunnerKind {
    pub fn word(self) -> &'static str {
        self.into()
    }
}

impl Settings {
    pub fn parse(text: &str) -> Result<Self> {
        file::parse(text)
    }

    pub fn load(root: &Path) -> Result<Self> {
        match std::fs::read_to_string(root.join(FILE)) {
            Ok(text) => Self::parse(&text),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(Error::input(format!("cannot read {FILE}: {error}")).hint("save it as UTF-8 text")),
        }
    }

    /// The settings that decide a verdict, as canonical text. It enters the digest, so a release never changes it:
    /// a new setting adds a line only where it is set.
    pub fn fingerprint(&self) -> String {
        let mut lines = Vec::new();
        lines.extend(self.timeout.map(|timeout| format!("timeout {}", timeout.as_millis())));
        lines.extend(self.jobs.map(|jobs| format!("jobs {jobs}")));
        lines.extend(self.ai_command.iter().map(|command| format!("ai {}", json!(command))));
        for RunnerSettings { name, kind, dir, command, suite_command, report } in &self.runners {
            lines.push(format!("runner {}", json!([name, kind.word(), dir, command, report])));
            if !suite_command.is_empty() {
                lines.push(format!("suite_command {}", json!([name, suite_command])));
            }
        }
        if self.suite != SuiteMode::default() {
            lines.push(format!("suite {}", json!(self.suite.to_string())));
        }
        if !self.scratch_include.is_empty() {
            lines.push(format!("scratch_include {}", json!(self.scratch_include)));
        }
        if !self.chores.is_empty() {
            lines.push(format!("chores {}", json!(self.chores)));
        }
        if self.uncontracted == Uncontracted::Warn {
            lines.push(r#"uncontracted "warn""#.to_owned());
        }
        lines.extend(self.checks.iter().map(CheckSettings::fingerprint));
        lines.extend(self.proof.fingerprint());
        lines.extend(self.sandbox.fingerprint());
        lines.join("\n")
    }

    /// The arguments of the commands of runners and required checks, read as paths. Some of them are scripts of the project.
    pub fn runner_scripts(&self) -> Vec<RepoPath> {
        let runners = self.runners.iter().flat_map(|r| [(&r.dir, &r.command), (&r.dir, &r.suite_command)]);
        runners
            .chain(self.checks.iter().map(|check| (&check.dir, &check.command)))
            .flat_map(|(dir, command)| command.iter().map(move |word| (dir, word)))
            .filter(|(_, word)| !word.starts_with('-') && !word.contains(REPORT) && !word.contains(TESTS))
            .filter_map(|(dir, word)| inside(dir.join(word).as_str()))
            .collect()
    }
}

/// The path in its plain form, unless it leaves the repository.
fn inside(path: &str) -> Option<RepoPath> {
    let plain = RepoPath::relative(Path::new("/\0"), Path::new(path));
    (!plain.is_outside()).then_some(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FULL: &str = r#"spec_dirs = ["./specs/"]
timeout = 1.5
jobs = 2

[runners.web]
kind = "vitest"
dir = "web"

[runners.e2e]
kind = "junit"
dir = "e2e"
command = ["../bin/run.sh", "--out", "{report}", "{tests}"]

[ai]
command = ["./ask.sh"]

[hooks]
require_seal = true
"#;

    #[test]
    fn every_setting_is_read() {
        let settings = Settings::parse(FULL).unwrap();
        assert_eq!(settings.spec_dirs, ["specs".into()]);
        assert_eq!((settings.timeout, settings.jobs), (Some(Duration::from_millis(1500)), Some(2)));
        assert_eq!(settings.runner_scripts(), ["bin/run.sh".into()]);
        assert!(settings.require_seal);
    }

    #[test]
    fn the_fingerprint_is_fixed_for_good() {
        let expected = r#"timeout 1500
jobs 2
ai ["./ask.sh"]
runner ["e2e","junit","e2e",["../bin/run.sh","--out","{report}","{tests}"],null]
runner ["web","vitest","web",[],null]"#;
        assert_eq!(Settings::parse(FULL).unwrap().fingerprint(), expected);
        let resaved = format!("\u{feff}# Ours\n{FULL}").replace("\"web\"", "'./web/'").replace('\n', "\r\n\r\n");
        assert_eq!(Settings::parse(&resaved).unwrap().fingerprint(), expected);
        assert_eq!(Settings::parse("spec_dirs = ['a']\n[hooks]\nrequire_seal = true").unwrap().fingerprint(), "");
    }

    #[test]
    fn the_suite_and_the_checks_enter_the_fingerprint_only_where_they_are_set() {
        let fingerprint = |text| Settings::parse(text).unwrap().fingerprint();
        assert_eq!(fingerprint("suite = 'approve'"), "");
        assert_eq!(
            fingerprint("suite = 'off'\n[checks.lint]\ncommand = ['ruff']\npaths = ['*.py']\ntimeout = 5"),
            "suite \"off\"\ncheck [\"lint\",[\"ruff\"],\"\",[\"*.py\"],5.0]"
        );
    }

    #[test]
    fn a_check_is_needed_when_one_of_its_paths_changed() {
        let settings = Settings::parse("[checks.a]\ncommand = ['x']\npaths = ['*.py', 'web/', './api/*.go']").unwrap();
        let is_needed = |path: &str| settings.checks[0].is_needed_for([&path.into()]);
        assert!(["a.py", "deep/b.py", "web/src/x.ts", "api/x.go"].into_iter().all(is_needed));
        assert!(!["a.pyi", "website/x.ts", "api/v1/x.go"].into_iter().any(is_needed));
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, expected) in [
            ("\ntimeot = 3", ":2: unknown field `timeot`"),
            ("timeout = 0", ":1: `timeout` is a number"),
            ("timeout = 3\njobs = -1", ":2: `jobs` is at least 1"),
            ("spec_dirs = [\n'../x']", ":2: \"../x\" is not a folder inside"),
            ("[runners.a]\nkind = 'karma'", ":2: unknown variant `karma`"),
            ("[runners.a]\ndir = 'a'", ":1: missing field `kind`"),
            ("[runners.a]\nkind = 'junit'", ":2: a junit runner needs"),
            ("[runners.a]\nkind = 'junit'\ncommand = 'make test'", ":3: `command` is a list"),
            ("[runners.a]\nkind = 'junit'\ncommand = ['make']", ":3: nothing says where"),
            ("[runners.a]\nkind = 'go'\nreport = 'r.xml'", ":3: only a junit runner"),
            ("suite = 'never'", ":1: unknown variant `never`"),
            ("[checks.a]\ncommand = 'cargo fmt'", ":2: `command` is a list"),
            ("[checks.a]\ncommand = ['x']\npaths = []", ":3: with an empty `paths`"),
            ("[checks.a]\ncommand = ['x']\npaths = ['[']", ":3: `paths` is a list of globs"),
            ("[ai]\ncommand = []", ":2: `command` is a list"),
            ("\n\n[ai", ":3: "),
        ] {
            let error = Settings::parse(text).unwrap_err().to_string();
            assert!(error.starts_with(&format!("{FILE}{expected}")), "{text}: {error}");
        }
    }

    #[test]
    fn no_file_means_the_defaults() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(Settings::load(folder.path()).unwrap().fingerprint(), "");
    }
}
