//! `lifecycle`, `verify` and `resolve-ai`: one contract, one verdict.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value, json};

use super::args::{AiMode, Format, LayerName, LifecycleArgs, Resume, ReviewMode, TargetArgs, VerificationArgs};
use super::challenge;
use super::output::{self, note, print, print_json};
use super::session::{ContractSession, Host};
use super::{json, markdown};
use crate::base::{Context, Error, Result};
use crate::contract::{Contract, LintReport};
use crate::gates::ai::AiDecision;
use crate::ledger::{How, Run};
use crate::review::agents::briefing::{self, LoopStatus};
use crate::review::run::{Purpose, opinions, run_logs};
use crate::rules::is_stand_in;
use crate::vcs::RUN_LOG_FOLDER;
use crate::verdict::{CheckKind, Layer, Summary, Verdict};

const PENDING_REQUESTS: &str = "pending-ai-requests.json";

pub fn lifecycle(args: &LifecycleArgs, host: &Host) -> Result<()> {
    ContractSession::each(ContractSession::with_answering(&args.target)?, |session| lifecycle_one(session, args, host))
}

fn lifecycle_one(session: &ContractSession, args: &LifecycleArgs, host: &Host) -> Result<()> {
    let mut request = session.request(&args.target, host);
    request.min_score = args.min_score;
    if args.resume == Some(Resume::Incremental) {
        request.purpose = Purpose::Resume;
    }
    if !args.layers.is_empty() {
        request.layers = args.layers.iter().map(layer).collect();
    }
    let contract = &session.tracked()?.contract;
    let (lint, layers) =
        ((request.has(Layer::Lint) && !is_stand_in(&contract.path)).then(|| contract.lint()), request.layers.clone());
    let mut run = session.new_run(&args.gates, host, request)?;
    if let Some((lint, message)) = lint.as_ref().and_then(|lint| Some((lint, lint.refusal(args.min_score)?))) {
        return stop_at_lint(lint, &message, args.format);
    }
    let challenged =
        if args.adversarial { challenge::after_the_gates(session, &mut run, &args.target, host) } else { Ok(()) };

    let passed = if args.review_mode == ReviewMode::Strict {
        run.head.is_passing()
    } else {
        run.head.result().lets_the_agent_stop()
    };
    let loop_status = LoopStatus::after(&session.project.ledger, &session.state, &run)?;
    let mut report = outcome("complete", &run, contract, &loop_status, passed);
    if let Some(lint) = &lint {
        report = json::merged(report, json!({"quality_score": lint.overall(), "lint_issues": lint.diagnostics.len()}));
    }
    if !args.layers.is_empty() {
        report["layers"] = layers.into_iter().map(|layer| layer.to_string()).collect();
    }
    let passing: HashSet<_> =
        run.checks.iter().filter(|check| check.verdict == Verdict::Pass).map(|check| &check.name).collect();
    let to_optimise: Vec<_> = contract
        .scenarios()
        .iter()
        .filter(|s| s.optimise && passing.contains(&s.name))
        .map(|s| s.name.as_str())
        .collect();
    if !to_optimise.is_empty() {
        report["optimization_candidates"] = to_optimise.into();
    }
    if args.gates.ai_mode == AiMode::Caller && leave_requests(session, &args.target, &run)? {
        let file = format!("{RUN_LOG_FOLDER}/{PENDING_REQUESTS}");
        report = json::merged(report, json!({"ai_pending": true, "ai_requests_file": file}));
    }
    if let Some(dir) = &args.run_log_dir {
        session.project.tolerate(run_logs::write_log(&session.state, dir, &run, passed));
    }
    if let (Some(lint), Format::Text | Format::Markdown) = (&lint, args.format) {
        print(&format!("=== Lint Report ===\n{}", lint.to_text()))?;
    }
    challenged.and(conclude(report, &run, &loop_status, args.format, passed))
}

fn layer(name: &LayerName) -> Layer {
    match name {
        LayerName::Lint => Layer::Lint,
        LayerName::Structural => Layer::Patterns,
        LayerName::Boundary => Layer::Boundaries,
        LayerName::Test => Layer::Tests,
        LayerName::Ai => Layer::Ai,
    }
}

fn stop_at_lint(lint: &LintReport, message: &str, format: Format) -> Result<()> {
    match format {
        Format::Json => print_json(&json!({"lint_report": lint, "message": message, "passed": false, "stage": "lint"})),
        Format::Text | Format::Markdown => print(&format!("=== Lint Report ===\n{}", lint.to_text())),
    }?;
    Err(Error::refused(format!("quality gate failed: {message}")))
}

fn outcome(stage: &str, run: &Run, contract: &Contract, loop_status: &LoopStatus, passed: bool) -> Value {
    let history = &loop_status.history;
    let own = json!({
        "stage": stage,
        "passed": passed,
        "verification": json::report(run, contract, json::Detail::FailuresOnly),
        "failure_summary": (!passed).then(|| briefing::failure_summary(run, contract, loop_status)),
        "notes": loop_status.notes.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "loop": {
            "attempt": run.head.facts.attempt,
            "stalled": history.stall.is_some(),
            "halted": loop_status.is_halted,
            "regressions": history.regressions.iter().map(|check| &check.name).collect::<Vec<_>>(),
            "returned_to": history.returned_to,
        },
    });
    json::merged(own, json::additions(run))
}

fn conclude(mut report: Value, run: &Run, loop_status: &LoopStatus, format: Format, passed: bool) -> Result<()> {
    if format == Format::Json {
        report.sort_all_objects();
        print_json(&report)?;
    } else {
        print(&format!(
            "=== Verification Report ===\n{}{}",
            output::verdicts(run),
            briefing::notes_section(&loop_status.notes)
        ))?;
        if let Some(summary) = report["failure_summary"].as_str() {
            note(summary);
        }
    }
    if passed { Ok(()) } else { Err(not_passing(run)) }
}

pub fn counts(summary: Summary) -> String {
    let Summary { failed, skipped, uncertain, pending_review, .. } = summary;
    format!(
        "verification not passing: {failed} failed, {skipped} skipped, {uncertain} uncertain, {pending_review} pending_review"
    )
}

fn not_passing(run: &Run) -> Error {
    let error = Error::refused(counts(run.head.facts.summary));
    if run.checks.is_empty() { error.hint("no scenario and no rule was checked") } else { error }
}

/// Whether there is anything for the caller's model to decide.
fn leave_requests(session: &ContractSession, target: &TargetArgs, run: &Run) -> Result<bool> {
    let requests = opinions::requests(&session.state, session.tracked()?, run)?;
    if !requests.is_empty() {
        run_logs::write_file(&session.project.repo, &target.code.code, PENDING_REQUESTS, &json!(requests))?;
    }
    Ok(!requests.is_empty())
}

pub fn run_once(args: &VerificationArgs, host: &Host) -> Result<(ContractSession, Run)> {
    let session = ContractSession::open(&args.target)?;
    let run = session.new_run(&args.gates, host, session.request(&args.target, host))?;
    Ok((session, run))
}

pub fn verify(args: &VerificationArgs, host: &Host) -> Result<()> {
    let (session, run) = run_once(args, host)?;
    match args.format.format {
        Format::Json => print_json(&json::whole_report(&run, &session.tracked()?.contract)),
        Format::Text => print(&format!("Spec: {}\n{}", run.head.facts.name, output::verdicts(&run))),
        Format::Markdown => print(&markdown::verdicts(&run)),
    }?;
    if run.head.result().lets_the_agent_stop() { Ok(()) } else { Err(not_passing(&run)) }
}

/// Ties a question to the version that it is about.
fn question_id(run: &Run, position: usize) -> String {
    let version = &run.head.facts.version;
    format!("Q-VERIFY-{}-{}-{}", position + 1, version.digest.short(), version.snapshot.short())
}

pub fn questions(args: &VerificationArgs, host: &Host) -> Result<()> {
    let (session, run) = run_once(args, host)?;
    let contract = &session.tracked()?.contract;
    let option = |label: &str| json!({"label": label, "description": format!("The model's verdict is {}.", label.to_lowercase()), "value": label.to_lowercase()});
    let open = run
        .checks
        .iter()
        .enumerate()
        .filter(|(_, c)| c.kind.is_scenario() && !matches!(c.verdict, Verdict::Pass | Verdict::Fail));
    let questions = open.map(|(position, check)| {
        json!({
            "id": question_id(&run, position), "target_id": contract.name, "diagnostic_code": check.verdict.word().replace(' ', "-"),
            "blocking": true, "prompt": format!("Is \"{}\" met? {}", check.name, check.why()), "source": contract.path,
            "kind": "verification", "multi_select": false, "options": (["Pass", "Fail", "Skip"].map(option)),
            "evidence": json::evidence(check, json::scenario_of(check, contract), json::Detail::All).iter().map(Value::to_string).collect::<Vec<_>>(),
            "scenario_name": check.name,
        })
    });
    let mode = clap::ValueEnum::to_possible_value(&args.gates.ai_mode).map(|mode| mode.get_name().to_owned());
    print_json(
        &json!({"envelope_version": 1, "verification_context": {"ai_mode": mode}, "questions": questions.collect::<Vec<_>>()}),
    )
}

pub fn resolve_ai(target: &TargetArgs, file: &Path, format: Format, host: &Host) -> Result<()> {
    let content = std::fs::read_to_string(file).cannot(format_args!("read {}", file.display()))?;
    let unreadable = |cause: String| Error::input(format!("{} holds no decisions: {cause}", file.display()));
    let given: Value = crate::gates::ai::json_in(&content).map_err(unreadable)?;
    let session = ContractSession::open(target)?;
    let (tracked, run) = (session.tracked()?, session.fresh_run(target, host)?);
    if let Some(lint) = run.checks.iter().find(|check| check.kind == CheckKind::Lint) {
        return Err(Error::refused(format!("quality gate failed: {}", lint.reason)));
    }
    let given = match given["questions"].as_array() {
        Some(questions) => questions.iter().map(|question| answer(question, &run)).collect::<Result<_>>()?,
        None => given,
    };
    let decisions: Vec<AiDecision> = serde_json::from_value(given).map_err(|cause| unreadable(cause.to_string()))?;
    let run = session.review(How::Command)?.add_opinions(run, decisions)?;
    // Absent if the caller never asked for it.
    std::fs::remove_file(target.code.code.join(RUN_LOG_FOLDER).join(PENDING_REQUESTS)).ok();
    let (loop_status, passed) =
        (LoopStatus::after(&session.project.ledger, &session.state, &run)?, run.head.is_passing());
    conclude(outcome("resolve-ai", &run, &tracked.contract, &loop_status, passed), &run, &loop_status, format, passed)
}

fn answer(question: &Value, run: &Run) -> Result<Value> {
    let name = &question["scenario_name"];
    let position = run.checks.iter().position(|check| *name == check.name);
    if position.is_none_or(|position| question["id"] != question_id(run, position)) {
        return Err(Error::input(format!("the question on {name} is about other code or another contract"))
            .hint("emit the questions again"));
    }
    Ok(json::merged(json!({"scenario_name": name}), question["answer"].clone()))
}
