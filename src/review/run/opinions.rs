//! What a model is asked about open scenarios, and the record of what it says.

use super::RunRequest;
use crate::base::{Error, Result};
use crate::contract::ClauseKind;
use crate::gates::ai::{AiCommand, AiRequest};
use crate::ledger::{EventKind, How, Ledger, Run, Signer};
use crate::review::state::RepoState;
use crate::rules::TrackedContract;
use crate::verdict::{Check, Opinion, Verdict};

/// One for each scenario that no test covers and no person has settled.
pub fn requests(state: &RepoState, tracked: &TrackedContract, run: &Run) -> Result<Vec<AiRequest>> {
    let (contract, base_diff) = (&tracked.contract, state.base_diff(Some(tracked))?);
    let is_uncovered = |check: &Check| {
        let ruling = state.decisions.ruling(tracked.path(), &run.head.facts.version, &check.name);
        check.kind.is_scenario() && check.found == Verdict::Skip && ruling.is_none()
    };
    let constraints = contract.clauses().iter().filter_map(|clause| match clause.kind {
        ClauseKind::Must => Some(clause.text.clone()),
        ClauseKind::MustNot => Some(format!("Must not: {}", clause.text)),
        _ => None,
    });
    let request = |check: &Check| {
        let scenario = contract.scenarios().iter().find(|scenario| scenario.name == check.name)?;
        Some(AiRequest {
            spec_name: contract.name.clone(),
            scenario_name: check.name.clone(),
            steps: scenario.steps.iter().map(|step| step.text.clone()).collect(),
            code_paths: vec![state.dir.display().to_string()],
            contract_intent: contract.intent().to_owned(),
            contract_constraints: constraints.clone().collect(),
            change_paths: base_diff
                .changes
                .iter()
                .map(|change| state.dir.join(&change.path).display().to_string())
                .collect(),
            prior_evidence: vec![check.reason.clone()],
        })
    };
    Ok(run.checks.iter().filter(|check| is_uncovered(check)).filter_map(request).collect())
}

pub fn command(state: &RepoState, request: &RunRequest) -> Result<AiCommand> {
    let missing =
        || Error::input("--ai-mode command needs a program to ask").hint("set `command` under [ai] in specdeck.toml");
    let words = state.settings_in_force([])?.ai_command.ok_or_else(missing)?;
    let limit = request.timeout(&state.settings);
    // The program is not confined, so it must not load anything from a change that is judged with `--at`.
    let dir = if state.repo.revision.is_some() { &state.repo.root } else { &state.dir };
    Ok(AiCommand { words, dir: dir.clone(), code: state.dir.clone(), limit, cancel: request.cancel.clone() })
}

pub fn keep(ledger: &Ledger, run: &Run, scenario: &str, opinion: Opinion) -> Result<()> {
    let signer = Signer { who: opinion.model.clone(), how: How::Command };
    let kind = EventKind::Opinion { version: run.head.facts.version.clone(), scenario: scenario.into(), opinion };
    ledger.record(&run.head.subject, &signer, &kind)
}
