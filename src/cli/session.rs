//! From flags to an open project, its state and a request.

use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use super::args::{AiMode, ChangeScope, ChangesArgs, CodeArgs, GatesArgs, LimitsArgs, TargetArgs};
use super::{output, signals};
use crate::base::process::Cancel;
use crate::base::{Error, RepoPath, Result};
use crate::base::{ErrorKind, text};
use crate::gates::ai::AiVerifier;
use crate::ledger::{How, Run};
use crate::review::decide::Review;
use crate::review::run::{self, Model, RunRequest, opinions};
use crate::review::state::{ChangeSetScope, Project, RepoState, load};
use crate::review::state::{LoadOptions, Roles};
use crate::rules::is_stand_in;
use crate::rules::{Selection, TrackedContract};
use crate::vcs::{Access, Vcs};

/// What the process brings along.
pub struct Host<'a> {
    pub cancel: Cancel,
    verifier: Option<&'a dyn AiVerifier>,
    listening: Once,
}

impl<'a> Host<'a> {
    pub fn new(verifier: Option<&'a dyn AiVerifier>) -> Self {
        Self { cancel: Cancel::at_exit(), verifier, listening: Once::new() }
    }

    pub fn request(&self, limits: &LimitsArgs) -> RunRequest<'a> {
        self.listening.call_once(|| signals::cancel_on_signal(&self.cancel));
        let (timeout, jobs) = (limits.timeout.map(Duration::from_secs), limits.jobs.map(usize::from));
        RunRequest { timeout, jobs, progress: &output::progress, ..RunRequest::new(&self.cancel) }
    }
}

/// A project whose warnings are printed when the command is done with it, however it ends.
pub struct OpenProject(pub Project);

impl OpenProject {
    pub fn here(access: Access) -> Result<Self> {
        Project::open(Path::new("."), access).map(Self)
    }

    /// Also gives `--code` as the repository knows it.
    pub fn at(code: &CodeArgs) -> Result<(Self, RepoPath)> {
        Self::at_revision(code, None)
    }

    fn at_revision(code: &CodeArgs, revision: Option<&str>) -> Result<(Self, RepoPath)> {
        // Hooks that agent-spec installed pass `--code src`, whether or not there is such a folder.
        let dir = if code.code == Path::new("src") && !code.code.exists() { Path::new(".") } else { &code.code };
        let mut root = crate::vcs::root_of(dir)?;
        // With nothing that marks a root, the working folder is one for all beneath it.
        let here = crate::vcs::root_of(Path::new("."))?;
        if root.starts_with(&here) && [".git", ".jj", ".specdeck"].iter().all(|mark| !root.join(mark).exists()) {
            root = here;
        }
        let project = Project::open_at(&root, Access::Record, revision)?;
        let code_dir = project.repo.path_of(dir)?;
        Ok((Self(project), code_dir))
    }
}

impl std::ops::Deref for OpenProject {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

impl Drop for OpenProject {
    fn drop(&mut self) {
        output::progress("");
        for warning in &self.0.warnings() {
            output::note(&format!("warning: {warning}"));
        }
    }
}

/// One named contract in its repository.
pub struct ContractSession {
    pub project: OpenProject,
    pub state: RepoState,
    pub path: RepoPath,
    code_dir: RepoPath,
}

impl ContractSession {
    /// For a command that acts on one contract.
    pub fn open(target: &TargetArgs) -> Result<Self> {
        let (session, paths) = Self::with_answering(target)?;
        if paths.len() > 1 {
            return Err(Error::input(format!("several contracts answer for this change: {}", text::listed(paths)))
                .hint("name one"));
        }
        Ok(session)
    }

    /// Also gives the contracts that the command is for. The session is about the first.
    pub fn with_answering(target: &TargetArgs) -> Result<(Self, Vec<RepoPath>)> {
        let (project, code_dir) = OpenProject::at_revision(&target.code, target.revision.at.as_deref())?;
        Self::of(project, target.spec.as_deref(), target.code.base.clone(), code_dir)
    }

    pub fn at(spec: Option<&Path>, revision: Option<&str>, base: Option<String>) -> Result<(Self, Vec<RepoPath>)> {
        let project = OpenProject(Project::open_at(Path::new("."), Access::Record, revision)?);
        Self::of(project, spec, base, RepoPath::default())
    }

    fn of(
        project: OpenProject,
        spec: Option<&Path>,
        base: Option<String>,
        code_dir: RepoPath,
    ) -> Result<(Self, Vec<RepoPath>)> {
        let named = spec.map(|spec| project.repo.path_of(spec)).transpose()?;
        let state = load::current(
            &project,
            LoadOptions { named: Vec::from_iter(named.clone()), base, ..LoadOptions::default() },
        )?;
        let paths = match named.filter(|path| !is_stand_in(path)) {
            Some(path) => vec![path],
            None => Roles::find(&state)?.to_review()?.into_iter().map(|tracked| tracked.path().clone()).collect(),
        };
        let path = paths.first().cloned().unwrap_or_default();
        Ok((Self { project, state, path, code_dir }, paths))
    }

    /// Acts on each of the contracts in turn. An error does not keep the later ones from their turn.
    pub fn each((mut session, paths): (Self, Vec<RepoPath>), act: impl Fn(&Self) -> Result<()>) -> Result<()> {
        let mut outcome = act(&session);
        for path in paths.into_iter().skip(1) {
            if outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::Interrupted) {
                break;
            }
            session.state = load::current(&session.project, session.state.options.clone())?;
            session.path = path;
            if let Err(error) = act(&session)
                && let Err(earlier) = std::mem::replace(&mut outcome, Err(error))
            {
                output::report(&earlier);
            }
        }
        outcome
    }

    /// How a person would name it.
    pub fn title(&self) -> String {
        if is_stand_in(&self.path) { "the change".into() } else { self.path.to_string() }
    }

    pub fn tracked(&self) -> Result<&TrackedContract> {
        self.state.tracked(&self.path)
    }

    pub fn request<'a>(&self, target: &TargetArgs, host: &Host<'a>) -> RunRequest<'a> {
        RunRequest { code_dir: self.code_dir.clone(), ..host.request(&target.code.limits) }
    }

    pub fn review(&self, how: How) -> Result<Review<'_>> {
        Ok(Review { project: &self.project, state: &self.state, tracked: self.tracked()?, how })
    }

    /// The recorded run while it is fresh, or else a new one.
    pub fn fresh_run(&self, target: &TargetArgs, host: &Host) -> Result<Run> {
        let selection = if target.code.base.is_some() { Selection::Forced } else { Selection::ByName };
        let run = run::fresh(&self.project, &self.state, self.tracked()?, selection, &self.request(target, host));
        output::progress("");
        run
    }

    pub fn new_run<'a>(&self, gates: &GatesArgs, host: &Host<'a>, mut request: RunRequest<'a>) -> Result<Run> {
        let scope = scope(&self.project, &gates.changes)?;
        let selection =
            if scope.is_some() || self.state.options.base.is_some() { Selection::Forced } else { Selection::ByName };
        request.scope = scope.unwrap_or_default();
        request.model = match (gates.ai_mode, host.verifier) {
            (AiMode::Off | AiMode::Caller, _) => Model::Off,
            (AiMode::Stub, _) => Model::Stub,
            (AiMode::Command, Some(verifier)) => Model::Host(verifier),
            (AiMode::Command, None) => opinions::command(&self.state, &request).map(|_| Model::Command)?,
        };
        let run = run::execute_one(&self.project, &self.state, self.tracked()?, selection, &request);
        output::progress("");
        run
    }
}

/// `None` if the flags name no scope.
pub fn scope(project: &Project, changes: &ChangesArgs) -> Result<Option<ChangeSetScope>> {
    let inside = |typed: &PathBuf| match project.repo.path_of(typed)? {
        path if path.is_outside() => Err(Error::input(format!("--change {path} lies outside the repository"))),
        path if project.repo.root.join(&path).is_dir() => {
            Err(Error::input(format!("--change {} is a folder", typed.display())).hint("name each file"))
        }
        path => Ok(path),
    };
    if !changes.change.is_empty() {
        return Ok(Some(ChangeSetScope::Paths(changes.change.iter().map(inside).collect::<Result<_>>()?)));
    }
    Ok(match (changes.change_scope, project.repo.vcs) {
        (None, _) => None,
        (Some(ChangeScope::Staged), _) if project.repo.revision.is_some() => {
            return Err(
                Error::input("--at judges a commit, in which nothing is staged").hint("leave out --change-scope")
            );
        }
        (Some(ChangeScope::Jj), Vcs::Git | Vcs::None) => {
            return Err(
                Error::input("--change-scope jj needs a jj repository, and this is none").hint("leave the flag out")
            );
        }
        (Some(ChangeScope::Worktree), Vcs::None) => {
            return Err(
                Error::input("--change-scope worktree needs git or jj").hint("run `git init`, or pass --change")
            );
        }
        (Some(ChangeScope::Worktree | ChangeScope::Jj), _) => Some(ChangeSetScope::WorkingCopy),
        (Some(ChangeScope::Staged), _) => Some(ChangeSetScope::Staged),
        (Some(ChangeScope::None), _) => Some(ChangeSetScope::Nothing),
    })
}
