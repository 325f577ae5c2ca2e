//! Lists the plans of other tools, each with its tasks and its contract.

use crate::base::{RepoPath, Result};
use crate::plans::{self, Plan, PlanOrigin, PlanTask, TaskStatus};
use crate::review::state::RepoState;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PlanRow {
    pub plan: Plan,
    pub title: String,
    pub tasks: Vec<PlanTask>,
    pub contract: Option<RepoPath>,
    /// Its requirements have changed since the contract was imported.
    pub is_edited: bool,
    /// Why it could not be read.
    pub problem: Option<String>,
}

impl PlanRow {
    pub fn done(&self) -> usize {
        self.tasks.iter().filter(|task| task.status == TaskStatus::Done).count()
    }

    /// "2/5 ticked, 1 blocked". The word says that this is the plan's claim, and no verdict.
    pub fn progress(&self) -> String {
        if self.tasks.is_empty() {
            return "no tasks".into();
        }
        let others = ["in progress", "blocked"].into_iter().filter_map(|word| {
            let count = self.tasks.iter().filter(|task| task.status.word() == word).count();
            (count > 0).then(|| format!(", {count} {word}"))
        });
        format!("{}/{} ticked{}", self.done(), self.tasks.len(), others.collect::<String>())
    }
}

/// Each contract that was imported, with what it remembers.
pub(super) fn origins(state: &RepoState) -> Vec<(&RepoPath, PlanOrigin)> {
    state.contracts.iter().filter_map(|tracked| Some((tracked.path(), PlanOrigin::of(&tracked.contract)?))).collect()
}

pub(super) fn discover(state: &RepoState) -> Result<Vec<Plan>> {
    let mut found = plans::discover(&state.dir, &state.snapshot.files)?;
    found.retain(|plan| !state.has_contract(&plan.path.join("spec.md")));
    Ok(found)
}

/// An archived plan is listed only if it has a contract.
pub fn rows(state: &RepoState) -> Result<Vec<PlanRow>> {
    let (root, origins) = (&state.dir, origins(state));
    let mut found = discover(state)?;
    found.extend(origins.iter().filter_map(|(_, origin)| Plan::at(root, &origin.path)));
    found.sort();
    found.dedup();
    let row = |plan: Plan| {
        let imported = origins.iter().find(|(_, origin)| plan.was_at(&origin.path));
        if plan.is_archived() && imported.is_none() {
            return None;
        }
        let read = || -> Result<_> {
            let digest = imported.map(|_| plan.digest(root)).transpose()?;
            Ok((plan.title(root)?, plan.tasks(root)?, digest.as_ref() != imported.map(|(_, origin)| &origin.digest)))
        };
        let ((title, tasks, is_edited), problem) = match read() {
            Ok(read) => (read, None),
            Err(error) => ((plan.slug().to_owned(), Vec::new(), false), Some(error.to_string())),
        };
        Some(PlanRow { plan, title, tasks, contract: imported.map(|(path, _)| (*path).clone()), is_edited, problem })
    };
    Ok(found.into_iter().filter_map(row).collect())
}
