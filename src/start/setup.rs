//! Proposes a project's settings and its project contract, tries the checks, and writes what is missing.

use super::detect::{self, Candidate};
use crate::base::files::{IfExists, is_missing_or_empty, write_whole};
use crate::base::process::Cancel;
use crate::base::{Error, RepoPath, Result, text};
use crate::contract::Level;
use crate::gates::checks::{self, CheckEnv};
use crate::review::state::RepoState;
use crate::settings::{self, CheckSettings, Settings};
use crate::source::lang::{self, Language};
use crate::verdict::{Evidence, Verdict};

/// Those that exist are proposed.
const CHORES: [&str; 7] =
    ["README.md", "README.rst", "CHANGELOG.md", "CHANGES.md", "CONTRIBUTING.md", "docs/**", "doc/**"];

pub struct Proposal {
    /// `None` if the project has settings.
    pub settings: Option<ProposedSettings>,
    /// `None` if the project has a project contract.
    pub contract: Option<(RepoPath, String)>,
}

pub struct ProposedSettings {
    chores: Vec<&'static str>,
    checks: Vec<Candidate>,
}

pub fn propose(state: &RepoState) -> Proposal {
    let files = &state.snapshot.files;
    // A folder with code or contracts in it is no chore.
    let is_chore = |chore: &&str| {
        let place = RepoPath::from(chore.trim_end_matches("/**"));
        let mut within = files.iter().filter(|file| file.is_within(&place)).peekable();
        within.peek().is_some() && within.all(|file| !state.has_contract(file) && !crate::source::is_test_file(file))
    };
    let settings = is_missing_or_empty(&state.dir.join(settings::FILE)).then(|| ProposedSettings {
        chores: CHORES.into_iter().filter(is_chore).collect(),
        checks: detect::checks(state.tree()),
    });
    let path = super::contracts_folder(state).join("project.spec.md");
    let has_contract = state.contracts.iter().any(|tracked| tracked.contract.level == Level::Project)
        || !is_missing_or_empty(&state.dir.join(&path));
    Proposal { settings, contract: (!has_contract).then(|| (path, project_contract(state))) }
}

/// "Introduce" lets the hits that are already there pass.
fn project_contract(state: &RepoState) -> String {
    let is_used = |language: &&&dyn Language| {
        state.snapshot.files.iter().any(|file| language.extensions().contains(&file.extension()))
    };
    let aids = lang::ALL.iter().filter(is_used).filter_map(|language| language.spelling().debugging_aid);
    let bans: String = aids.map(|code| format!("- Do not introduce `{code}`\n")).collect();
    let constraints = if bans.is_empty() { bans } else { format!("## Constraints\n\n### Must NOT\n\n{bans}\n") };
    let inherits = super::parent_for(state, &super::contracts_folder(state)).map(|org| format!("inherits: {org}\n"));
    format!(
        "spec: project\nname: \"Project rules\"\n{}---\n\n## Intent\n\nRules for every task that inherits this contract.\n\n\
         {constraints}## Boundaries\n\n### Forbidden\n\n- .env\n",
        inherits.unwrap_or_default()
    )
}

impl ProposedSettings {
    /// Runs each check once. One that does not pass is switched off, so that the first contract starts with no red.
    pub fn try_checks(&mut self, state: &RepoState, cancel: &Cancel, say: &(dyn Fn(&str) + Sync)) -> Result<()> {
        let env = CheckEnv { tree: state.tree(), scratch: None, jobs: 1, cancel };
        for candidate in self.checks.iter_mut().filter(|candidate| candidate.obstacle.is_none()) {
            let runs = checks::run_all(&[&candidate.check], &env, say);
            if cancel.is_cancelled() {
                return Err(Error::interrupted());
            }
            candidate.obstacle =
                runs.iter().map(|run| &run.check).find(|check| check.verdict != Verdict::Pass).map(|check| {
                    let printed = check.evidence.iter().find_map(|evidence| match evidence {
                        Evidence::Output { text } => text.lines().rfind(|line| !line.trim().is_empty()),
                        _ => None,
                    });
                    let reason = check.reason.split(". Install it").next().unwrap_or_default();
                    text::shortened(
                        &text::one_line(&[Some(reason), printed].into_iter().flatten().collect::<Vec<_>>().join(": ")),
                        240,
                    )
                });
        }
        Ok(())
    }

    /// The name of each check, and why it is off if it is.
    pub fn outcomes(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.checks.iter().map(|candidate| (candidate.check.name.as_str(), candidate.obstacle.as_deref()))
    }

    pub fn text(&self) -> String {
        let chores = format!(
            "# Paths that any change may touch, unless a contract forbids them.\nchores = {}\n",
            list(&self.chores)
        );
        let check = |candidate: &Candidate| match &candidate.obstacle {
            None => format!("\n{}", table(&candidate.check)),
            Some(why) => {
                let lines: String = table(&candidate.check).lines().map(|line| format!("# {line}\n")).collect();
                format!("\n# Off until it passes: {why}\n{lines}")
            }
        };
        chores + &self.checks.iter().map(check).collect::<String>()
    }
}

fn list(words: &[impl AsRef<str>]) -> toml::Value {
    words.iter().map(AsRef::as_ref).collect::<Vec<_>>().into()
}

fn table(check: &CheckSettings) -> String {
    let name =
        if check.name.is_ascii() { check.name.clone() } else { toml::Value::from(check.name.as_str()).to_string() };
    let dir = (!check.dir.is_root()).then(|| format!("dir = {}\n", toml::Value::from(check.dir.as_str())));
    format!(
        "[checks.{name}]\ncommand = {}\n{}paths = {}\n",
        list(&check.command),
        dir.unwrap_or_default(),
        list(&check.paths)
    )
}

impl Proposal {
    /// Each file that is missing, with its text.
    pub fn files(&self) -> Vec<(RepoPath, String)> {
        let settings = self.settings.as_ref().map(|settings| (settings::FILE.into(), settings.text()));
        settings.into_iter().chain(self.contract.clone()).collect()
    }

    pub fn write(&self, state: &RepoState) -> Result<()> {
        self.settings.as_ref().map(|settings| Settings::parse(&settings.text())).transpose()?;
        for (path, text) in self.files() {
            let file = state.dir.join(path);
            let is_empty = file.exists() && is_missing_or_empty(&file);
            write_whole(&file, text, if is_empty { IfExists::Replace } else { IfExists::Fail })?;
        }
        Ok(())
    }
}
