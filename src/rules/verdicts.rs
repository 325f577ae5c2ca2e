//! From what the gates found to the verdicts. What people and models said is counted here, and only here.

use std::collections::{HashMap, HashSet};

use super::decision_log::DecisionLog;
use super::waivers::{self, Grant};
use crate::base::{Error, Result, text};
use crate::contract::Contract;
use crate::ledger::{Annotations, CheckSummary, Completeness, Role, Run, RunHead};
use crate::verdict::{Check, CheckKind, Evidence, Verdict};

/// It may be called again on the same run, after further decisions.
pub fn settle(run: &mut Run, contract: &Contract, decisions: &DecisionLog, grants: &[Grant]) {
    withdraw_sending_back(run);
    let Run { head, checks, annotations } = run;
    for check in checks.iter_mut() {
        check.verdict = check.found;
        check.ruling = None;
        check.waits_for = None;
        count_rulings(check, head, decisions);
        waivers::apply(check, &contract.path, &head.facts.version.snapshot, grants);
    }
    follow_depends(checks, contract);
    checks.splice(..0, sent_back(head, decisions));
    count_dismissals(annotations, head, decisions);
    head.facts.count(checks);
    if head.facts.completeness == Completeness::Complete {
        let is_deferrable = |check: &Check| check.kind == CheckKind::Suite || check.inherited_from.is_some();
        let mut all = checks.iter().zip(CheckSummary::of_all(checks));
        head.facts.must_complete =
            all.any(|(check, summary)| is_deferrable(check) && check.verdict != Verdict::Pass && !summary.awaits_human);
    }
}

/// Takes out the check that says that the code was sent back, as an approval does. Gives whether there was one.
pub fn withdraw_sending_back(run: &mut Run) -> bool {
    let withdrawn = run.checks.extract_if(.., |check| check.kind == CheckKind::SentBack).count();
    run.head.facts.count(&run.checks);
    withdrawn > 0
}

fn sent_back(run: &RunHead, decisions: &DecisionLog) -> Option<Check> {
    let rejection = decisions.rejection_of(&run.subject, &run.facts.version.snapshot)?;
    let reason = format!("{} sent this very code back; change it as the notes ask", rejection.signer.who);
    let notes = rejection.notes.iter().map(|note| Evidence::Remark { text: note.to_string() });
    (run.facts.role != Role::Waiting).then(|| Check::new(CheckKind::SentBack, "", Verdict::Fail, reason).with(notes))
}

/// No opinion and no ruling changes what a test has shown.
fn count_rulings(check: &mut Check, run: &RunHead, decisions: &DecisionLog) {
    if !check.kind.is_scenario() || matches!(check.found, Verdict::Pass | Verdict::Fail) {
        return;
    }
    let (contract, version) = (&run.subject.contract, &run.facts.version);
    if let Some(opinion) = decisions.opinion(contract, version, &check.name).cloned().map(Evidence::Opinion)
        && !check.evidence.contains(&opinion)
    {
        check.evidence.push(opinion);
    }
    if check.found == Verdict::Skip && check.evidence.iter().any(|evidence| matches!(evidence, Evidence::Opinion(_))) {
        check.verdict = Verdict::Uncertain;
    }
    check.ruling = decisions.ruling(contract, version, &check.name);
    check.verdict = check.ruling.as_ref().map_or(check.verdict, |ruling| ruling.verdict);
}

pub fn count_dismissals(annotations: &mut Annotations, run: &RunHead, decisions: &DecisionLog) {
    let is_dismissed = |cause: &str| decisions.is_dismissed(&run.subject.contract, cause);
    annotations.dismissed.extend(annotations.findings.extract_if(.., |finding| is_dismissed(&finding.cause)));
}

/// A scenario that would pass is a skip while one that it depends on, however indirectly, has not passed.
fn follow_depends(checks: &mut [Check], contract: &Contract) {
    let scenario_checks = checks.iter().enumerate().filter(|(_, check)| check.kind.is_scenario());
    let position: HashMap<_, _> = scenario_checks.map(|(index, check)| (check.name.clone(), index)).collect();
    let written: HashSet<_> = contract.scenarios().iter().map(|scenario| &scenario.name).collect();
    let (mut dependents, mut blockers) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for scenario in contract.scenarios() {
        for needed in &scenario.depends_on {
            dependents.entry(needed).or_default().push(&scenario.name);
            // A regression check leaves manual scenarios out. A name that the contract lacks is never met.
            if position.get(needed).map_or(!written.contains(needed), |&at| checks[at].verdict != Verdict::Pass) {
                blockers.push(needed);
            }
        }
    }
    blockers.reverse();
    while let Some(blocker) = blockers.pop() {
        for name in dependents.remove(blocker).into_iter().flatten() {
            let Some(check) = position.get(name).map(|&at| &mut checks[at]) else { continue };
            if matches!(check.verdict, Verdict::Pass | Verdict::PendingReview) {
                check.verdict = Verdict::Skip;
                check.waits_for = Some(blocker.clone());
                blockers.push(name);
            }
        }
    }
}

/// The scenario of this name. An ancestor's is also known by the name that it has there.
pub fn scenario_named<'a>(run: &'a Run, name: &str) -> Option<&'a Check> {
    let scenarios = || run.checks.iter().filter(|check| check.kind.is_scenario());
    scenarios()
        .find(|check| check.name == name.trim())
        .or_else(|| scenarios().find(|check| check.subject == name.trim()))
}

/// The scenario's check, if a person may settle it.
pub fn check_rulable<'a>(run: &'a Run, scenario: &str) -> Result<&'a Check> {
    let Some(check) = scenario_named(run, scenario) else {
        let scenarios = run.checks.iter().filter(|check| check.kind.is_scenario());
        let names = text::listed(scenarios.map(|check| format!("\"{}\"", check.name)));
        return Err(
            Error::input(format!("there is no scenario \"{scenario}\" to rule on")).hint(format!("there are {names}"))
        );
    };
    let refused = |why: &str| Err(Error::refused(format!("cannot rule on \"{scenario}\": {why}")));
    match (check.found, &check.waits_for) {
        (Verdict::Fail, _) => refused("its test fails, and no ruling overturns a failure"),
        (Verdict::Pass, Some(other)) => refused(&format!("it waits for \"{other}\"")),
        (Verdict::Pass, None) => refused("its test passes, so there is nothing to settle"),
        _ => Ok(check),
    }
}

/// Whether each of the contract's own tested scenarios passed, or was ruled a pass. It may be asked before [`settle`].
pub fn bound_tests_hold(run: &Run, decisions: &DecisionLog) -> bool {
    let (path, version) = (&run.head.subject.contract, &run.head.facts.version);
    let is_settled = |check: &Check| match check.found {
        Verdict::Pass | Verdict::PendingReview => true,
        Verdict::Fail => false,
        Verdict::Skip | Verdict::Uncertain => {
            decisions.ruling(path, version, &check.name).is_some_and(|ruling| ruling.verdict == Verdict::Pass)
        }
    };
    let mut bound =
        run.checks.iter().filter(|check| check.kind == CheckKind::Scenario && check.inherited_from.is_none());
    bound.all(is_settled)
}
