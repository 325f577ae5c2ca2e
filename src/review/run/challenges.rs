//! Has models argue about a contract's change, and keeps the result.

use super::{Reuse, RunRequest};
use crate::base::{Error, Result};
use crate::challenge::{self, AnswerStore};
use crate::ledger::Run;
use crate::review::run;
use crate::review::state::{Project, RepoState};
use crate::rules::{TrackedContract, claims, verdicts};
use crate::settings::{self, Models};
use crate::vcs::{ObjectId, Vcs};
use crate::verdict::challenge::Challenge;

pub fn models(state: &RepoState) -> Result<Models> {
    if state.repo.vcs == Vcs::None {
        return Err(Error::refused("a challenge needs git or jj, to tell what changed").hint("run `git init`"));
    }
    state.settings_in_force([])?.challenge.models.ok_or_else(|| {
        let hint = format!("add `preset = \"claude\"`, or a `finder` command, under [challenge] in {}", settings::FILE);
        Error::input("no model is set for a challenge").hint(hint)
    })
}

/// One contract, as it is now, whose change is to be challenged.
pub struct Challenger<'a> {
    pub project: &'a Project,
    pub state: &'a RepoState,
    pub tracked: &'a TrackedContract,
    pub request: &'a RunRequest<'a>,
}

impl Challenger<'_> {
    /// Challenges what the run saw, and adds the claims to its findings.
    pub fn challenge(&self, run: &mut Run, reuse: Reuse) -> Result<Challenge> {
        let Self { project, state, .. } = *self;
        let kept = project.ledger.challenge_of(&run.head)?.filter(|_| reuse == Reuse::Allowed);
        let challenge = kept.map_or_else(|| self.ask_the_models(run), Ok)?;
        project
            .tolerate(run::amend_latest(project, &run.head, |run| claims::annotate(&mut run.annotations, &challenge)));
        claims::annotate(&mut run.annotations, &challenge);
        verdicts::count_dismissals(&mut run.annotations, &run.head, &state.decisions);
        Ok(challenge)
    }

    fn ask_the_models(&self, run: &Run) -> Result<Challenge> {
        let Self { project, state, tracked, request } = *self;
        let (facts, settings) = (&run.head.facts, &state.settings_in_force([tracked])?);
        let challenge = challenge::challenge(&challenge::ChallengeRequest {
            repo: &state.repo,
            base: &facts.base.tree,
            tree: &facts.version.snapshot,
            settings,
            models: &models(state)?,
            contract: &tracked.contract.to_markdown(),
            runner: tracked.contract.runner.as_deref(),
            unchecked: &run.annotations.unchecked,
            proof: project.ledger.proof_of(&run.head)?.as_ref(),
            probe: project.ledger.probe_of(&run.head)?.as_ref(),
            timeout: request.timeout(settings),
            jobs: request.jobs(settings),
            answers: &KeptAnswers { project, snapshot: &facts.version.snapshot },
            cancel: &request.cancel,
            say: request.progress,
        })?;
        project.tolerate(project.ledger.keep_challenge(&run.head, &challenge));
        Ok(challenge)
    }
}

struct KeptAnswers<'a> {
    project: &'a Project,
    snapshot: &'a ObjectId,
}

impl AnswerStore for KeptAnswers<'_> {
    fn get(&self, key: &str) -> Result<Option<String>> {
        self.project.ledger.model_answer(self.snapshot, key)
    }

    fn keep(&self, key: &str, answer: &str) {
        self.project.tolerate(self.project.ledger.keep_model_answer(self.snapshot, key, answer));
    }
}
