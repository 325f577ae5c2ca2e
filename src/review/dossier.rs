//! All that a reviewer reads about one contract and one of its runs.

use std::sync::Arc;

use super::book::{Approval, Seal};
use super::standing::{self, Row};
use super::trail::Trail;
use super::{Item, Project, Survey, decide};
use crate::base::{Error, RepoPath, Result, text};
use crate::contract::{Contract, Diagnostic};
use crate::ledger::{Base, Note, Origin, Run, RunId, Version};
use crate::vcs::{Change, Renames, Vcs};

#[derive(Debug, Clone)]
pub struct Dossier {
    pub row: Row,
    /// As it is now. `None` if it cannot be read.
    pub contract: Option<Arc<Contract>>,
    /// As the run saw it.
    pub contract_of_run: Option<Arc<Contract>>,
    pub diagnostics: Vec<Diagnostic>,
    pub version: Version,
    /// Today's.
    pub base: Base,
    pub run: Option<Run>,
    pub is_stale: bool,
    /// The run's change set or, with no run, today's.
    pub changes: Vec<Change>,
    pub seal: Option<Seal>,
    pub changes_since_seal: Vec<String>,
    pub outdated_approval: Option<SinceApproval>,
    pub halt: Option<String>,
    /// Why the loop has stopped, if it has.
    pub bundle: Vec<String>,
    pub sent_notes: Vec<Note>,
    pub drafts: Vec<Note>,
    /// Who would sign a decision.
    pub reviewer: String,
}

/// What differs from what an approval saw, so that it no longer holds.
#[derive(Debug, Clone)]
pub struct SinceApproval {
    pub contract: Vec<String>,
    pub files: Vec<Change>,
}

impl Dossier {
    /// With no `run`, of the one that the contract's row names.
    pub fn read(
        project: &Project,
        survey: &Survey,
        path: &RepoPath,
        run: Option<RunId>,
        reviewer: String,
    ) -> Result<Self> {
        let (repo, subject) = (&project.repo, project.subject(path));
        let item = survey.item(path);
        let row = match (&item, survey.broken.iter().find(|(broken, _)| broken == path)) {
            (Ok(item), _) => standing::row(project, survey, item, &project.tolerate(project.ledger.running())),
            (_, Some((_, problem))) => standing::broken(path, problem),
            (Err(error), None) => return Err(error.clone()),
        };
        let item = item.ok();
        let run = run.or(row.run).map(|id| project.run(id)).transpose()?;
        let facts = run.as_ref().map(|run| &run.head.facts).filter(|facts| facts.origin != Origin::Imported);
        let base = survey.span(project, item)?.base.clone();
        let changes = match facts {
            _ if repo.vcs == Vcs::None => Vec::new(),
            Some(facts) => repo.changes(&facts.base.tree, &facts.version.snapshot, Renames::Detected)?,
            None => repo.changes(&base.tree, &survey.snapshot.tree, Renames::Detected)?,
        };
        let version = item.map(|item| survey.version(item)).unwrap_or_default();
        let contract = item.map(|item| item.contract.clone());
        let earlier = facts.filter(|facts| facts.version.digest != version.digest);
        let halt = survey.book.halt(path, &version.digest);
        let outdated = survey.book.approvals(&subject).into_iter().next().filter(|approval| {
            approval.version != version && survey.book.stamps(path).all(|(_, stamped)| *stamped != approval.version)
        });
        let settings = survey.settings.fingerprint();
        let since = |approval: Approval| -> Result<SinceApproval> {
            let changes = |item: &Item| project.changes_since(&approval.version.digest, &item.contract, &settings);
            let files = repo.changes(&approval.version.snapshot, &survey.snapshot.tree, Renames::Detected)?;
            Ok(SinceApproval { contract: item.map(changes).unwrap_or_default(), files })
        };
        let is_stale = match (item, &run) {
            (_, Some(run)) if Some(run.head.id) == row.run && run.head.has_ended() => row.stale,
            (Some(item), Some(run)) => run.head.has_ended() && standing::is_stale(project, survey, item, &run.head),
            (None, run) => run.is_some(),
            (_, None) => false,
        };
        Ok(Self {
            contract_of_run: earlier
                .and_then(|facts| project.contract_at(&facts.version.digest))
                .map(Arc::new)
                .or(contract.clone()),
            diagnostics: contract.as_ref().map(|contract| contract.lint().diagnostics).unwrap_or_default(),
            seal: item.and_then(|item| item.seal.clone()),
            changes_since_seal: item
                .and_then(|item| Some(project.changes_since(&item.seal.as_ref()?.digest, &item.contract, &settings)))
                .unwrap_or_default(),
            outdated_approval: outdated.map(since).transpose()?,
            bundle: if halt.is_some() || row.stalled {
                Trail::read(project, &survey.book, &subject).bundle(&subject, halt)
            } else {
                Vec::new()
            },
            halt: halt.map(String::from),
            sent_notes: survey.book.notes(&subject),
            drafts: project.tolerate(project.ledger.drafts(&subject)),
            row,
            contract,
            version,
            base,
            run,
            is_stale,
            changes,
            reviewer,
        })
    }

    /// The run, if a decision could rest on it.
    pub fn current_run(&self) -> Result<&Run, String> {
        match &self.run {
            _ if self.contract.is_none() => Err("the contract cannot be read".into()),
            None => Err("there is no run yet".into()),
            Some(run) if run.head.is_running() => Err("it is still running".into()),
            Some(run) if !run.head.has_ended() => Err("the run was interrupted".into()),
            Some(run) if !run.head.facts.moved.is_empty() => Err(format!(
                "{} changed while it ran (ignore what the tests write)",
                text::listed(&run.head.facts.moved)
            )),
            Some(run) if run.head.facts.version != self.version || self.is_stale => Err("the run is stale".into()),
            Some(run) if Some(run.head.id) != self.row.run => Err("this is not the latest full run".into()),
            Some(run) => Ok(run),
        }
    }

    pub fn approvable_run(&self) -> Result<&Run> {
        let run = self.current_run().map_err(|why| Error::refused(format!("cannot approve: {why}")))?;
        decide::check_approvable(run, self.halt.as_deref())?;
        if run.head.facts.skipped_boundaries {
            return Err(Error::refused("cannot approve: this run did not judge the boundaries"));
        }
        Ok(run)
    }
}
