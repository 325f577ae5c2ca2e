//! The finding that a contract's plan was edited after it was imported.

use super::Case;
use crate::base::{RepoPath, Result};
use crate::ledger::{Exhibit, Finding, FindingKind};
use crate::plans::{Plan, PlanOrigin};

pub(super) fn find(case: Case) -> Result<Option<Finding>> {
    let Some(origin) = PlanOrigin::of(&case.tracked.contract) else { return Ok(None) };
    let (root, path) = (&case.state.dir, &origin.path);
    let base_diff = case.state.base_diff(Some(case.tracked))?;
    let is_of_plan = |file: &&RepoPath| file.is_within(path) && file.file_name() != "tasks.md";
    let changed = base_diff.changes.iter().map(|change| &change.path).find(is_of_plan);
    let (message, details) = match Plan::once_at(root, path)?.map(|plan| (plan.digest(root), plan)) {
        // A plan that git ignores is missing from every other clone.
        None if changed.is_none() => return Ok(None),
        None => (format!("the plan {path}, from which this contract was imported, has been removed"), Vec::new()),
        Some((Ok(digest), _)) if digest == origin.digest => return Ok(None),
        // With the digest among the details, a dismissal does not cover the next edit.
        Some((Ok(digest), plan)) => (
            format!(
                "the requirements of the plan {path} have changed since the import; run `specdeck import {}`",
                plan.path
            ),
            vec![format!("their digest was {}, and is now {digest}", origin.digest)],
        ),
        Some((Err(error), _)) => {
            (format!("the plan {path} cannot be compared with this contract: {error}"), Vec::new())
        }
    };
    let exhibit = changed.map(|path| Exhibit::File { path: path.clone() });
    Ok(Some(Finding { details, ..Finding::new(FindingKind::PlanChanged, message, exhibit) }))
}
