//! Builds the dialog for each decision, or says why it cannot be taken.

use tui_input::Input;

use super::{ActionResult, place};
use crate::base::text;
use crate::contract::{ClauseKind, Scenario, Severity};
use crate::ledger::FindingKind;
use crate::review::queries::detail::ContractDetail;
use crate::review::stamps::stamp::StampPlan;
use crate::rules::is_stand_in;
use crate::rules::{seals, verdicts, waivers};
use crate::tui::message::{ContractPlace, Decision, Pane};
use crate::tui::setup::Action;
use crate::tui::state::{Dialog, Entry, Intent, Overlay, Page, State};
use crate::vcs::{Placement, StampTarget};
use crate::verdict::proof::ProofTotals;
use crate::verdict::{Check, CheckKind, Evidence, Unchecked, Verdict};

const FILES_SHOWN: usize = 200;

pub fn detail(state: &State) -> ActionResult<&ContractDetail> {
    state.cache.detail(&state.subject_query().ok_or("no contract is selected")?)
}

pub fn dialog(title: String, verb: &'static str, place: ContractPlace, intent: Intent) -> Dialog {
    Dialog { title, verb, place, intent, facts: Vec::new(), warnings: Vec::new(), field: None, top: 0 }
}

pub fn opened(mut dialog: Dialog) -> Overlay {
    dialog.facts.retain(|(_, text)| !text.is_empty());
    Overlay::Dialog(Box::new(dialog))
}

pub fn lines(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| text::one_line(&item.to_string())).collect::<Vec<_>>().join("\n")
}

/// Adds to a refusal which key gets a current run.
fn with_next_step(state: &State, detail: &ContractDetail, refusal: String) -> String {
    match &detail.run {
        _ if detail.contract.is_none() => refusal,
        Some(run) if run.head.is_running() || detail.current_run().is_ok() && !run.head.facts.skipped_boundaries => {
            refusal
        }
        Some(_) if state.page().and_then(Page::newer_run).is_some() => {
            format!("{refusal}; press {} to show the newest run", state.keys.name(Action::Newest))
        }
        _ => format!("{refusal}; press {} to run it", state.keys.name(Action::Rerun)),
    }
}

pub fn approve(state: &State) -> ActionResult<Overlay> {
    let detail = detail(state)?;
    let (run, intent, waits_for) = match detail.run_to_complete() {
        Some(run) => (
            run,
            Intent::ApproveOnceComplete(run.head.id),
            "the gates that are still running; if one fails, nothing is approved",
        ),
        None => {
            let run = detail.approvable_run().map_err(|error| with_next_step(state, detail, error.to_string()))?;
            (run, Intent::Decide(Decision::Approve { run: run.head.id, note: String::new() }), "")
        }
    };
    let (facts, annotations) = (&run.head.facts, &run.annotations);
    let ruled = run.checks.iter().filter(|check| check.ruling.is_some()).map(|check| &check.name);
    let unchecked = annotations.unchecked.iter().filter(|one| one.why != Unchecked::DEFERRED).count();
    let unchecked = (unchecked > 0).then(|| format!("{} checked by no gate", text::count(unchecked, "clause")));
    let unsent = detail.drafts.iter().filter(|draft| !draft.is_of_dropped_hunk).count();
    let unsent = (unsent > 0).then(|| format!("{} not sent to the agent", text::count(unsent, "comment")));
    let sent = detail.sent_notes.iter().map(|note| format!("You sent it back: {}", note.brief()));
    let waived =
        run.checks.iter().flat_map(|check| check.waivers.iter().map(move |waiver| format!("{}: {waiver}", check.id())));
    let judged: Vec<_> = run.checks.iter().filter(|check| check.is_judgment()).map(Check::id).collect();
    let judged =
        (!judged.is_empty()).then(|| format!("passed only by a waiver or a ruling: {}", text::listed(&judged)));
    let proof = detail.proof.as_deref().map(ProofTotals::of);
    let proof = if state.jobs.proving(&place(state)?).is_some() { annotations.proof } else { proof };
    let weak = proof.map(ProofTotals::weak).filter(|lines| *lines > 0);
    let weak = weak.map(|lines| format!("no test would notice a mistake in {}", text::count(lines, "changed line")));
    let removed = detail.proof.as_ref().filter(|proof| !proof.with_removed_code.is_empty());
    let has_contract = !is_stand_in(&detail.row.path);
    let (viewed, unviewed) = super::reading::viewed_and_left(state);
    let suite = run.checks.iter().filter(|check| check.kind == CheckKind::Suite).map(|check| &check.reason);
    Ok(opened(Dialog {
        facts: vec![
            (
                "Contract",
                if has_contract {
                    format!("{} ({})", detail.row.path, facts.version.digest.short())
                } else {
                    "none".into()
                },
            ),
            (
                "Code",
                format!(
                    "snapshot {}, {} changed",
                    facts.version.snapshot.short(),
                    text::count(detail.changes.len(), "file")
                ),
            ),
            ("Base", facts.base.to_string()),
            ("Checks", facts.summary.to_string()),
            ("Waits for", waits_for.into()),
            ("Suite", lines(suite)),
            ("Proof", ProofTotals::describe(proof)),
            ("Viewed", viewed),
            ("Rulings", lines(ruled)),
            ("Waivers", lines(waived)),
            ("By", detail.reviewer.clone()),
        ],
        warnings: judged
            .into_iter()
            .chain(annotations.findings.iter().map(|finding| finding.message.clone()))
            .chain(weak)
            .chain(removed.map(|_| "removed code is unchecked by the proof".into()))
            .chain(unviewed)
            .chain(sent)
            .chain(unchecked)
            .chain(unsent)
            .collect(),
        field: Some((if has_contract { "Note" } else { "It is for" }, Input::default())),
        ..dialog(
            format!("Approve {}", if has_contract { &detail.row.name } else { "this change" }),
            "approve",
            place(state)?,
            intent,
        )
    }))
}

pub fn seal(state: &State) -> ActionResult<Overlay> {
    let detail = detail(state)?;
    let contract = detail.contract.as_ref().ok_or("cannot seal: the contract cannot be read")?;
    seals::check_sealable(contract).map_err(|error| error.to_string())?;
    let clauses =
        |kind| contract.clauses().iter().filter(move |clause| clause.kind == kind).map(|clause| clause.text.as_str());
    let with_tests = |scenario: &Scenario| {
        let tests = text::listed(scenario.selectors.iter().map(|selector| &selector.filter));
        format!("{} ({})", scenario.name, if tests.is_empty() { "no test" } else { &tests })
    };
    let warnings = detail.diagnostics.iter().filter(|found| found.severity == Severity::Warning);
    let decision = Decision::Seal(detail.version.digest.clone());
    Ok(opened(Dialog {
        facts: vec![
            ("Contract", format!("{} ({})", contract.path, detail.version.digest.short())),
            (
                "Changed",
                lines(if detail.seal.is_some() { &detail.changes_since_seal } else { &detail.settings_changes }),
            ),
            ("Scenarios", lines(contract.scenarios().iter().map(with_tests))),
            ("Forbidden", lines(clauses(ClauseKind::Forbidden))),
            ("Allowed", clauses(ClauseKind::Allowed).collect::<Vec<_>>().join(", ")),
            ("Ends halt", lines(&detail.halt)),
            ("By", detail.reviewer.clone()),
        ],
        warnings: warnings.map(|found| format!("line {}: {}", found.line(), found.message)).collect(),
        ..dialog(format!("Seal {}", contract.name), "seal", place(state)?, Intent::Decide(decision))
    }))
}

pub fn selected_scenario(state: &State) -> Option<&str> {
    match state.page()?.entry()? {
        entry @ Entry::Check { name, .. } => state.page()?.check_of(entry)?.kind.is_scenario().then_some(name),
        Entry::Scenario(name) => Some(name),
        _ => None,
    }
}

pub fn rule(state: &State, verdict: Verdict) -> ActionResult<Overlay> {
    let detail = detail(state)?;
    let run = detail.current_run().map_err(|why| with_next_step(state, detail, format!("cannot rule: {why}")))?;
    let scenario = selected_scenario(state).ok_or("cannot rule: select a scenario first")?;
    let check = verdicts::check_rulable(run, scenario).map_err(|error| error.to_string())?;
    let opinions = check.evidence.iter().filter_map(|evidence| match evidence {
        Evidence::Opinion(one) => Some(format!(
            "{}: {} ({:.0}% sure). {}",
            one.model,
            one.verdict.word(),
            one.confidence * 100.0,
            one.reasoning
        )),
        _ => None,
    });
    let decision = Decision::Rule { run: run.head.id, scenario: scenario.into(), verdict, note: String::new() };
    let version = &run.head.facts.version;
    Ok(opened(Dialog {
        facts: vec![
            ("Scenario", scenario.into()),
            ("Found", format!("{}: {}", check.found.word(), check.reason)),
            ("Model", lines(opinions)),
            ("Holds for", format!("contract {} and snapshot {}", version.digest.short(), version.snapshot.short())),
            ("By", detail.reviewer.clone()),
        ],
        field: Some(("You saw", Input::default())),
        ..dialog(format!("Rule {}", verdict.word()), "record the ruling", place(state)?, Intent::Decide(decision))
    }))
}

/// The selected check, or the one that the selected file or message is listed under.
fn selected_check(state: &State) -> Option<&Check> {
    let page = state.page().filter(|page| page.focus != Pane::Side)?;
    let is_beneath = |entry: &&Entry| matches!(entry, Entry::Violation(..) | Entry::Message { .. });
    page.check_of(page.entries.get(..=page.list.at)?.iter().rfind(|entry| !is_beneath(entry))?)
}

pub fn waive(state: &State) -> ActionResult<Overlay> {
    let detail = detail(state)?;
    let run = detail.current_run().map_err(|why| with_next_step(state, detail, format!("cannot waive: {why}")))?;
    let open: Vec<_> =
        run.checks.iter().filter(|check| check.verdict != Verdict::Pass && waivers::is_waivable(check)).collect();
    let check = match (selected_check(state), &open[..]) {
        (Some(check), _) | (None, &[check]) => check,
        (None, []) => return Err("there is no failure that can be waived".into()),
        (None, _) => return Err("cannot waive: select one of the failing checks first".into()),
    };
    let failures = waivers::open_failures(run, check).map_err(|error| error.to_string())?;
    let decision = Decision::Waive { run: run.head.id, check: check.id(), note: String::new() };
    Ok(opened(Dialog {
        facts: vec![
            ("Found", check.reason.clone()),
            ("Accepts", lines(failures.iter().map(|failure| &failure.text))),
            ("Holds for", "these failures and no later ones, until the contract changes; a snapshot's result, until any file does".into()),
            ("By", detail.reviewer.clone()),
        ],
        field: Some(("Why", Input::default())),
        ..dialog(format!("Waive {}", check.id()), "record the waiver", place(state)?, Intent::Decide(decision))
    }))
}

pub fn dismiss(state: &State) -> ActionResult<Overlay> {
    let detail = detail(state)?;
    let run = detail.current_run().map_err(|why| with_next_step(state, detail, format!("cannot dismiss: {why}")))?;
    let page = state.page().filter(|page| page.focus != Pane::Side || page.kind.is_reading_list());
    let Some(finding) = page.and_then(Page::selected_finding) else {
        return Err("cannot dismiss: select a finding first".into());
    };
    let decision = Decision::Dismiss { run: run.head.id, cause: finding.cause.clone() };
    let [what, holds, title, verb] = match finding.kind {
        FindingKind::Probe => ["Report", "for as long as this behaviour stays", "Intended", "call it intended"],
        _ => ["Finding", "for as long as its cause stays the same", "Dismiss", "dismiss"],
    };
    Ok(opened(Dialog {
        facts: vec![(what, finding.message.clone()), ("Holds", holds.into()), ("By", detail.reviewer.clone())],
        ..dialog(title.into(), verb, place(state)?, Intent::Decide(decision))
    }))
}

pub fn send_back(state: &State) -> ActionResult<Overlay> {
    let detail = detail(state)?;
    Ok(opened(Dialog {
        facts: vec![
            ("Contract", if is_stand_in(&detail.row.path) { "none".into() } else { detail.row.path.to_string() }),
            ("Comments", lines(detail.drafts.iter().map(|draft| draft.brief()))),
            ("By", detail.reviewer.clone()),
        ],
        field: Some(("Note", Input::default())),
        ..dialog(
            format!("Send back {}", detail.row.name),
            "send back",
            place(state)?,
            Intent::Decide(Decision::SendBack(String::new())),
        )
    }))
}

pub fn stamp(place: ContractPlace, plan: &StampPlan, placement: Placement) -> Overlay {
    let files =
        plan.uncommitted.iter().take(FILES_SHOWN).map(|change| format!("{} {}", change.kind.letter(), change.path));
    let more =
        plan.uncommitted.len().checked_sub(FILES_SHOWN).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    let subject = plan.message.lines().next().unwrap_or_default().to_owned();
    let is_new = plan.target == StampTarget::Create;
    let published = (placement == Placement::NewCommit)
        .then(|| "The approved commit is published, so it is not rewritten.".to_owned());
    opened(Dialog {
        facts: vec![
            ("Will", plan.action()),
            ("Files", lines(files.chain(more))),
            ("Message", if is_new { String::new() } else { subject.clone() }),
            ("Trailers", lines(plan.stamps.iter().flat_map(|stamp| stamp.lines()))),
        ],
        warnings: published.into_iter().chain(plan.warning.clone()).collect(),
        field: is_new.then(|| ("Message", Input::new(subject))),
        ..dialog("Stamp".into(), "stamp", place, Intent::Stamp(Box::new(plan.clone()), placement))
    })
}
