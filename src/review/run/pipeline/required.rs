//! The gate of the required checks: each command under `[checks]` exits 0.

use std::collections::HashMap;

use super::{Draft, Gate, RunContext, follows_bound_tests};
use crate::base::{RepoPath, Result};
use crate::gates::checks::{self, CheckEnv};
use crate::ledger::{Run, Time};
use crate::review::run::rewrites::is_written_by_builds;
use crate::review::run::{Purpose, rewrites};
use crate::review::state::RepoState;
use crate::rules::policy::{CheckSource, RequiredCheck};
use crate::rules::{TrackedContract, policy};
use crate::vcs::{LeftOut, ObjectId, Vcs};
use crate::verdict::{Check, CheckKind, Layer, Verdict};

pub struct RequiredChecksGate;

impl Gate for RequiredChecksGate {
    fn layer(&self) -> Option<Layer> {
        Some(Layer::Tests)
    }

    fn judge(&self, cx: &RunContext, drafts: &mut [&mut Draft]) -> Result<()> {
        let mut due = Vec::new();
        for (index, draft) in drafts.iter_mut().enumerate() {
            for check in needed(cx.state, Some(draft.tracked))? {
                if draft.is_regression_check {
                    draft.mark_as_regression_check();
                } else if follows_bound_tests(cx, draft, &format!("The check {}", name_of(&check))) {
                    due.push((index, check));
                }
            }
        }
        let results = results(cx, due.iter().map(|(_, check)| check))?;
        for (index, check) in &due {
            drafts[*index].run.checks.push(results[check].clone());
        }
        Ok(())
    }

    fn judge_unclaimed(&self, cx: &RunContext, _: &[Run]) -> Result<Vec<Check>> {
        let needed = needed(cx.state, None)?;
        let results = results(cx, &needed)?;
        Ok(needed.iter().map(|check| results[check].clone()).collect())
    }
}

fn needed(state: &RepoState, tracked: Option<&TrackedContract>) -> Result<Vec<RequiredCheck>> {
    let (base_diff, mut all) = (state.base_diff(tracked)?, state.policy(tracked)?.checks);
    let changed = base_diff
        .changes
        .iter()
        .map(|change| &change.path)
        .chain(state.snapshot.left_out.iter().map(|left| &left.path));
    all.retain(|check| state.repo.vcs == Vcs::None || check.is_needed_for(changed.clone()));
    Ok(all)
}

fn name_of(check: &RequiredCheck) -> String {
    let suffix = if check.source == CheckSource::Base { " (as at base)" } else { "" };
    format!("{}{suffix}", check.settings.name)
}

fn results<'a>(
    cx: &RunContext,
    wanted: impl IntoIterator<Item = &'a RequiredCheck>,
) -> Result<HashMap<&'a RequiredCheck, Check>> {
    let (state, ledger, mut results) = (cx.state, &cx.project.ledger, HashMap::new());
    let mut to_run = Vec::new();
    for check in wanted {
        if !to_run.contains(&check) {
            to_run.push(check);
        }
    }
    if to_run.is_empty() {
        return Ok(results);
    }
    let (started, before) = (Time::now(), tree_now(state)?);
    // A file that is left out of the snapshot may have changed unseen, unless it has a fingerprint. The copy of what is staged is lent the
    // secret files too, although its snapshot does not list them.
    let secrets = state.repo.fingerprint_of_secrets();
    let is_all_known = state.snapshot.left_out.iter().all(LeftOut::has_fingerprint);
    let key = |check: &RequiredCheck| {
        let key = format!("{}{secrets} {} {}", before.as_str(), state.dir.display(), check.settings.fingerprint());
        is_all_known.then_some(key)
    };
    for check in to_run.iter().filter(|_| cx.request.purpose != Purpose::Approve) {
        let earlier = key(check).map(|key| ledger.passed_check(&key)).transpose();
        results.extend(
            earlier.inspect_err(|error| cx.project.warn(error)).ok().flatten().flatten().map(|passed| (*check, passed)),
        );
    }
    to_run.retain(|check| !results.contains_key(check));
    if !to_run.is_empty() {
        let (jobs, scratch) = (cx.request.jobs(&state.settings), state.checkout.as_ref());
        let env = CheckEnv {
            tree: state.tree(),
            scratch,
            sandbox: cx.surroundings.sandbox.as_ref(),
            jobs,
            cancel: &cx.request.cancel,
        };
        let runs = checks::run_all(&to_run.iter().map(|check| &check.settings).collect::<Vec<_>>(), &env, &|what| {
            cx.say(what);
        });
        let changed = state.sorted_paths_between(&before, &tree_now(state)?)?;
        let is_steady = changed.is_empty() && rewrites::since(state, started).is_empty();
        for (check, run) in to_run.into_iter().zip(runs) {
            let is_rewritten =
                |path: &&RepoPath| !is_written_by_builds(path) && run.may_have_written(&state.dir.join(path));
            let rewritten: Vec<_> = changed.iter().filter(is_rewritten).collect();
            let result = policy::count_rewritten_files(run.check, &rewritten);
            if let Some(key) = key(check).filter(|_| result.found == Verdict::Pass && is_steady) {
                cx.project.tolerate(ledger.keep_passed_check(&key, &result));
            }
            results.insert(check, result);
        }
    }
    Ok(results.into_iter().map(|(check, result)| (check, named(check, result))).collect())
}

/// What a check writes in a scratch copy reaches no snapshot.
fn tree_now(state: &RepoState) -> Result<ObjectId> {
    match state.checkout {
        Some(_) => Ok(state.snapshot.tree.clone()),
        None => Ok(state.repo.snapshot_again(&state.snapshot)?.tree),
    }
}

fn named(check: &RequiredCheck, mut result: Check) -> Check {
    if check.source == CheckSource::Base {
        let Check { name, subject, .. } = Check::new(CheckKind::Required, name_of(check), result.found, "");
        result.name = name;
        result.subject = subject;
        result.reason +=
            "\nThis change drops or edits the check. That of base applies until a person seals the contract.";
    }
    result
}
