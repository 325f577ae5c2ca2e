//! One worktree as the cockpit looks at it, without writing to it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::{RepoPath, Result, join};
use crate::ledger::live_folder;
use crate::review::{Project, Survey, SurveyOptions, run_logs, standing};
use crate::tui::message::Board;
use crate::vcs::Access;

/// How much may have changed. The later includes the earlier.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stirred {
    Ledger,
    Files,
}

pub struct Desk {
    pub project: Project,
    survey: Option<Result<Survey>>,
}

impl Desk {
    pub fn new(project: Project) -> Self {
        Self { project, survey: None }
    }

    pub fn open(folder: &Path) -> Result<Self> {
        Project::open(folder, Access::Look).map(Self::new)
    }

    /// Forgets what may be out of date.
    pub fn stir(&mut self, stirred: Stirred) {
        let reopened = self.project.reopen_ledger();
        let knows_all_decisions = |survey: &Survey| self.project.ledger.latest_event() == Ok(survey.book.latest);
        let holds = stirred == Stirred::Ledger
            && self.survey.as_ref().is_some_and(|survey| survey.as_ref().is_ok_and(knows_all_decisions));
        match reopened {
            Err(error) => self.survey = Some(Err(error)),
            Ok(()) if holds => {}
            Ok(()) => self.survey = None,
        }
    }

    pub fn survey(&mut self) -> Result<(&Project, &Survey)> {
        let survey = self.survey.get_or_insert_with(|| {
            let survey = Survey::take(&self.project, SurveyOptions::default())?;
            let imported = run_logs::import(&mut self.project, &survey);
            self.project.tolerate(imported);
            Ok(survey)
        });
        Ok((&self.project, survey.as_ref().map_err(Clone::clone)?))
    }

    pub fn board(&mut self) -> Result<Board> {
        let (project, survey) = self.survey()?;
        let (rows, span) = join(|| standing::rows(project, survey), || survey.span(project, None));
        Ok(Board {
            root: project.repo.root.clone(),
            vcs: project.repo.vcs,
            base: project.tolerate(span).base.to_string(),
            snapshot: survey.snapshot.tree.clone(),
            rows,
            warnings: project.warnings(),
        })
    }

    /// The folders to watch beside those that are not ignored. Some may not exist yet.
    pub fn outposts(&self) -> Vec<PathBuf> {
        let repo = &self.project.repo;
        let ledger = [live_folder(&repo.state_dir), repo.state_dir.clone()]
            .into_iter()
            .chain(repo.state_dir.parent().map(Path::to_owned));
        let survey = self.survey.as_ref().and_then(|survey| survey.as_ref().ok());
        // A tracked file counts even in an ignored folder.
        let tracked: BTreeSet<_> =
            survey.iter().flat_map(|survey| &survey.snapshot.files).filter_map(RepoPath::parent).collect();
        let tracked = tracked.into_iter().filter(|folder| !folder.is_root()).map(|folder| repo.root.join(folder));
        ledger
            .chain(tracked)
            .chain(repo.metadata_folders())
            .chain(survey.into_iter().flat_map(run_logs::folders))
            .collect()
    }
}
