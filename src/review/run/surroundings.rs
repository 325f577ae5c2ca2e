//! The settings by which a run's code is run, and the sandbox around it if no person chose to run it.

use super::request::{Purpose, RunRequest};
use crate::base::Result;
use crate::base::process::Sandbox;
use crate::review::state::RepoState;
use crate::rules::TrackedContract;
use crate::runners::fetch_dependencies;
use crate::scratch::{WorktreeSandbox, sandbox_for_copy};
use crate::settings::Settings;
use crate::verdict::Layer;

pub struct Surroundings {
    pub settings: Settings,
    pub sandbox: Option<Sandbox>,
    _for_worktree: Option<WorktreeSandbox>,
}

impl Surroundings {
    pub fn new<'a>(
        state: &RepoState,
        contracts: impl IntoIterator<Item = &'a TrackedContract>,
        request: &RunRequest,
    ) -> Result<Self> {
        let settings = state.settings_in_force(contracts)?;
        let for_worktree = (request.purpose == Purpose::StopHook)
            .then(|| WorktreeSandbox::new(&state.repo, &state.snapshot.files, &settings.sandbox))
            .transpose()?;
        let sandbox = match &state.checkout {
            Some(copy) if state.repo.revision.is_some() && request.has(Layer::Tests) => {
                Some(sandbox_for_copy(copy, &settings.sandbox)?)
            }
            _ => for_worktree.as_ref().map(|it| it.sandbox.clone()),
        };
        if let Some(sandbox) = &sandbox {
            fetch_dependencies(state.tree(), &settings, sandbox, &request.cancel, request.progress);
        }
        Ok(Self { settings, sandbox, _for_worktree: for_worktree })
    }

    pub fn is_confined(&self) -> bool {
        self.sandbox.as_ref().is_some_and(Sandbox::confines)
    }
}
