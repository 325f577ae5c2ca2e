//! Proposes a project's settings and its project contract, tries the checks, and writes what is missing.

use super::detect::{self, Candidate};
use crate::base::files::{IfExists, is_missing_or_empty, write_whole};
use crate::base::process::Cancel;
use crate::base::{Error, ErrorKind, RepoPath, Result, text};
use crate::contract::Level;
use crate::gates::checks::{self, CheckEnv};
use crate::review::state::RepoState;
use crate::runners::fetch_dependencies;
use crate::scratch::{Checkout, Trust, sandbox_for_copy};
use crate::settings::{self, CheckSettings, SandboxSettings, Settings};
use crate::source::lang::{self, Language};
use crate::source::{self, Tree};
use crate::verdict::{Evidence, SET_UP_FAULT, Verdict};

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
    /// Runs each check once, in the sandbox. One that does not pass is switched off, so that the first contract starts
    /// with no red.
    pub fn try_checks(&mut self, state: &RepoState, cancel: &Cancel, say: &(dyn Fn(&str) + Sync)) -> Result<()> {
        for candidate in self.checks.iter_mut().filter(|candidate| candidate.obstacle.is_none()) {
            candidate.obstacle = match obstacle_to(&candidate.check, state, cancel, say) {
                _ if cancel.is_cancelled() => return Err(Error::interrupted()),
                Err(error) if error.kind == ErrorKind::Refused => Some(error.cause),
                tried => tried?,
            }
            .map(|why| text::shortened(&text::one_line(&why), 240));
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

/// Each check gets the copy anew, since a script may rewrite files.
fn obstacle_to(
    check: &CheckSettings,
    state: &RepoState,
    cancel: &Cancel,
    say: &(dyn Fn(&str) + Sync),
) -> Result<Option<String>> {
    let copy = Checkout::new(&state.repo, &state.snapshot.tree, Trust::Confined)?;
    let (tree, sandbox) =
        (Tree { root: &copy.dir, ..state.tree() }, sandbox_for_copy(&copy, &SandboxSettings::default())?);
    fetch_dependencies(tree, &state.settings, &sandbox, cancel, say);
    let written_at = |file: &RepoPath| copy.dir.join(file).symlink_metadata().and_then(|found| found.modified()).ok();
    let before: Vec<_> = tree.files.iter().map(|file| (file, written_at(file))).collect();
    let env = CheckEnv { tree, scratch: Some(&copy), sandbox: Some(&sandbox), jobs: 1, cancel };
    let result = checks::run_all(&[check], &env, say).pop().map(|run| run.check);
    let rewritten = before.into_iter().filter(|(file, at)| !source::is_lock_file(file) && written_at(file) != *at);
    let rewritten = text::listed(rewritten.map(|(file, _)| file));
    if !rewritten.is_empty() {
        return Ok(Some(format!("it changes files ({rewritten}); use its mode that only checks")));
    }
    Ok(result.filter(|result| result.verdict != Verdict::Pass).map(|result| {
        let printed = result.evidence.iter().find_map(|evidence| match evidence {
            Evidence::Output { text } => text.lines().rfind(|line| !line.trim().is_empty()),
            _ => None,
        });
        let reason = result.reason.split(". Install it").next().unwrap_or_default();
        let reason = reason.trim_start_matches(SET_UP_FAULT).trim_start_matches(": ");
        printed.map_or_else(|| reason.to_owned(), |printed| format!("{reason}: {printed}"))
    }))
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
