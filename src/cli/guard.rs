//! `guard`: what a commit hook or CI runs. It says who answers for each path, and how to get past each refusal.

use std::collections::HashSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::args::{Format, GuardArgs};
use super::output::{self, note, print_json};
use super::session::{self, Host, OpenProject};
use super::{json, verify};
use crate::base::{Error, Result, text};
use crate::ledger::{Role, Run};
use crate::review::run::RunRequest;
use crate::review::run::guard::{self, GuardReport};
use crate::review::state::{ChangeSetScope, LoadOptions};
use crate::rules::answers::PathAnswer;
use crate::rules::guard::{awaits_only_rulings, is_not_started};
use crate::rules::roles::InPlayReason;
use crate::verdict::{Check, CheckKind, Verdict};

/// The text names this many paths. The JSON has them all.
const MOST_PATHS: usize = 200;
const CHORES: &str = "a path that any change may touch belongs under `chores` in specdeck.toml, on trunk";

pub fn guard(args: &GuardArgs, host: &Host) -> Result<()> {
    let (project, code_dir) = OpenProject::at(&args.code)?;
    let paths = |typed: &[PathBuf]| typed.iter().map(|path| project.repo.path_of(path)).collect::<Result<Vec<_>>>();
    for path in paths(&args.drop)? {
        project.ledger.drop_taken_up(&project.repo.worktree, &path)?;
    }
    let (named, spec_dirs) = (paths(&args.answering)?, paths(&args.spec_dir)?);
    let options = LoadOptions { named, spec_dirs, base: args.code.base.clone(), ..LoadOptions::default() };
    let request = RunRequest { code_dir, min_score: args.min_score, ..host.request(&args.code.limits) };
    let report = guard::guard(&project, options, session::scope(&project, &args.changes)?, request)?;
    output::progress("");
    if args.format.format == Format::Json {
        print_json(&as_json(&report))?;
    }
    let scope = match report.scope {
        ChangeSetScope::Staged => "staged".into(),
        ChangeSetScope::WorkingCopy => format!("since base {}", report.base),
        ChangeSetScope::Nothing | ChangeSetScope::Paths(_) => "as given".into(),
    };
    note(&format!("specdeck guard: {} {scope}", text::count(report.paths.len(), "changed file")));
    for line in &who_answers(&report) {
        note(line);
    }
    for warning in &report.warnings {
        note(&format!("warning: {warning}"));
    }
    let findings = report.runs.iter().flat_map(|run| &run.annotations.findings).map(|finding| &finding.message);
    let mut told: HashSet<_> = report.warnings.iter().collect();
    for message in findings.filter(|message| told.insert(message)) {
        note(&format!("read first: {message}"));
    }
    let mut seen = HashSet::new();
    for check in report.runs.iter().flat_map(|run| &run.checks).chain(&report.unclaimed) {
        let excused = check.excused_tests().map(|(test, excuse)| format!("{} {excuse}", test.name));
        let lines =
            check.waivers.iter().map(ToString::to_string).chain(excused).map(|line| format!("{}: {line}", check.id()));
        for line in lines.filter(|line| seen.insert(line.clone())) {
            note(&line);
        }
    }
    for run in report.runs.iter().filter(|run| is_not_started(run)) {
        note(&format!("  {}: not started", run.head.subject.contract));
    }
    if report.passed() && report.is_draft {
        note("specdeck guard: passed as a draft: only contracts changed, so only lint and the seals were checked");
        return Ok(());
    }
    if report.passed() {
        for run in report.runs.iter().filter(|run| awaits_only_rulings(run)) {
            note(&format!(
                "  {}: a manual scenario awaits a ruling, which the approval and CI need",
                run.head.subject.contract
            ));
        }
        let passed = report.runs.iter().filter(|run| !run.checks.is_empty()).count();
        let unchecked: usize = report.runs.iter().map(|run| run.annotations.unchecked.len()).sum();
        let pending: usize = report.runs.iter().map(|run| run.head.facts.summary.pending_review).sum();
        let pending =
            if pending > 0 { format!(", {} pending review", text::count(pending, "scenario")) } else { String::new() };
        note(&format!(
            "specdeck guard: {passed} spec(s) passed, {} unchecked{pending}",
            text::count(unchecked, "clause")
        ));
        return Ok(());
    }
    let failures = failures(&report);
    note(&format!("specdeck guard: FAILED\n{}", failures.concat()));
    Err(Error::refused(format!("{} check(s) failed", failures.len())))
}

fn who_answers(report: &GuardReport) -> Vec<String> {
    let rows = report.paths.iter().take(MOST_PATHS).map(|(path, answer)| vec![format!("  {path}"), answer.to_string()]);
    let mut lines: Vec<_> = output::table(&rows.collect::<Vec<_>>()).lines().map(String::from).collect();
    let more = report.paths.len().saturating_sub(MOST_PATHS);
    if more > 0 {
        lines.push(format!("  and {more} more, which --format json lists"));
    }
    lines.extend(report.in_play.iter().map(|(path, reason)| format!("in play: {path}, because {}", reason.phrase())));
    lines
}

/// The ways past a run that does not hold. The checks' own reasons say how to get past lint and a seal.
fn ways_through(report: &GuardReport, run: &Run) -> Vec<String> {
    let (spec, role) = (&run.head.subject.contract, run.head.facts.role);
    let has = |is_it: fn(CheckKind) -> bool| {
        run.checks.iter().any(|check| check.verdict != Verdict::Pass && is_it(check.kind))
    };
    let mut ways = Vec::new();
    if has(|kind| kind == CheckKind::Boundaries) {
        ways.push(format!(
            "undo those paths, or have a person run `specdeck waive {spec} --check boundaries --note TEXT`; {CHORES}"
        ));
    }
    if has(|kind| matches!(kind, CheckKind::Pattern | CheckKind::Dependencies | CheckKind::Required | CheckKind::Suite))
    {
        ways.push(format!("fix the code, or have a person run `specdeck waive {spec} --check NAME --note TEXT`"));
    }
    if has(|kind| kind == CheckKind::Scenario) {
        ways.push(match role {
            Role::InPlay => "write its tests, and make them pass".into(),
            Role::Waiting | Role::Finished => {
                format!("make its tests pass again; if one was renamed, fix its selector in {spec}")
            }
        });
    }
    if has(|kind| kind == CheckKind::Manual) && !report.is_commit {
        ways.push(format!(
            "have a person settle the manual scenario with `specdeck rule {spec}`, then approve and stamp"
        ));
    }
    if has(|kind| kind == CheckKind::SentBack) {
        ways.push(format!("act on the reviewer's notes, which `specdeck contract {spec}` shows"));
    }
    ways.extend(
        match report.in_play.get(spec).filter(|_| has(|kind| !matches!(kind, CheckKind::Seal | CheckKind::Lint))) {
            Some(InPlayReason::Named) => Some(format!("if this is not its work, run `specdeck guard --drop {spec}`")),
            Some(InPlayReason::Sealed) => {
                Some("if this is another contract's work, take that up with `specdeck contract SPEC`".into())
            }
            Some(InPlayReason::OnlyOpen) => Some(format!("if this is not its work, write a contract for it; {CHORES}")),
            Some(InPlayReason::ChangesFile) => {
                Some("if it is only a draft, commit it by itself on a branch of its own".into())
            }
            Some(InPlayReason::Told | InPlayReason::AddsTest) | None => None,
        },
    );
    ways
}

fn way_for_strays(report: &GuardReport) -> String {
    let taking_up =
        "take up the contract that this is for with `specdeck contract SPEC`, or name it with --for, and make it pass";
    let settings = report.unpermitted().any(|(path, _)| path.as_str() == crate::settings::FILE).then_some(
        "    next: specdeck.toml counts only once it is on trunk; allow it in a contract, or have a person commit it with --no-verify\n",
    );
    if report.in_play.is_empty() && report.unpermitted().all(|(_, why)| why.ends_with("forbids it")) {
        return "    next: undo those paths; a person who means to change them can commit with --no-verify\n".into();
    }
    format!("    next: {taking_up}; or write a contract for it\n    next: {CHORES}\n{}", settings.unwrap_or_default())
}

fn failures(report: &GuardReport) -> Vec<String> {
    let broken = report.broken.iter().map(|(path, problem)| format!("  - {path}: parse error: {problem}\n"));
    let failed = report.runs.iter().filter(|run| !report.holds(run)).map(|run| {
        let checks = output::indented(&output::checks(&run.checks, |check| check.verdict != Verdict::Pass), 4);
        let ways: String = ways_through(report, run).iter().map(|way| format!("    next: {way}\n")).collect();
        format!("  - {}: {}\n{checks}{ways}", run.head.subject.contract, verify::counts(run.head.facts.summary))
    });
    let mut stray: Vec<_> =
        report.unpermitted().map(|(path, why)| format!("  - {path}: changed, and {why}\n")).collect();
    if let Some(last) = stray.last_mut() {
        last.push_str(&way_for_strays(report));
    }
    let unclaimed = report.unclaimed.iter().filter(|check| check.verdict != Verdict::Pass).map(|check| {
        format!(
            "  - the change as a whole:\n{}    next: fix what it reports\n",
            output::indented(&output::checks(std::slice::from_ref(check), |_| true), 4)
        )
    });
    broken.chain(failed).chain(unclaimed).chain(stray).collect()
}

fn check_as_json(check: &Check) -> Value {
    json!({"name": check.name, "verdict": check.verdict, "reason": check.why()})
}

fn as_json(report: &GuardReport) -> Value {
    let contract = |run: &Run| {
        let (facts, open) = (&run.head.facts, run.checks.iter().filter(|check| check.verdict != Verdict::Pass));
        let open: Vec<_> = open.map(check_as_json).collect();
        let waived: Vec<_> = run.checks.iter().filter(|check| check.is_waived()).map(check_as_json).collect();
        let own = json!({
            "path": run.head.subject.contract, "name": facts.name, "role": facts.role, "holds": report.holds(run),
            "because": report.in_play.get(&run.head.subject.contract).map(|reason| reason.phrase()),
            "not_started": is_not_started(run), "summary": facts.summary, "not_passing": open, "waived": waived,
        });
        json::merged(own, json::additions(run))
    };
    let broken = report.broken.iter().map(|(path, problem)| json!({"path": path, "problem": problem.to_string()}));
    let path = |(path, answer): (_, &PathAnswer)| json!({"path": path, "answer": <&str>::from(answer), "contract": answer.contract(), "why": answer.to_string()});
    json!({
        "passed": report.passed(),
        "base": json::base(&report.base),
        "contracts": report.runs.iter().map(contract).collect::<Vec<_>>(),
        "checks": report.unclaimed.iter().map(check_as_json).collect::<Vec<_>>(),
        "broken": broken.collect::<Vec<_>>(),
        "unpermitted": report.unpermitted().map(|(path, _)| path).collect::<Vec<_>>(),
        "paths": report.paths.iter().map(path).collect::<Vec<_>>(),
        "draft": report.is_draft,
        "warnings": report.warnings,
    })
}
