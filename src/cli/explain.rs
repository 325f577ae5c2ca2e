//! `explain` and `matrix`: a run, written out for a reviewer.

use serde_json::json;

use super::args::{Format, TargetArgs, VerificationArgs};
use super::output::{self, print, print_json};
use super::session::{ContractSession, Host};
use super::{history, json, markdown, prove, verify};
use crate::base::markdown::{cell, code, fenced, plain};
use crate::base::{Result, text};
use crate::contract::{ClauseKind, Contract};
use crate::ledger::{Finding, Run};
use crate::review::agents::briefing::{self, LoopStatus};
use crate::review::queries::timeline;
use crate::rules::standings::Standing;
use crate::vcs::{Change, ChangeKind, Renames};
use crate::verdict::proof::Proof;
use crate::verdict::{Check, CheckKind};

/// A comment on a pull request has a size limit.
const MOST_FILES: usize = 200;
const CLAUSES: [(&str, &[(ClauseKind, &str)]); 3] = [
    ("Decisions", &[(ClauseKind::Decision, "")]),
    ("Constraints", &[(ClauseKind::Must, ""), (ClauseKind::MustNot, "Must not: ")]),
    ("Boundaries", &[(ClauseKind::Allowed, "Allowed: "), (ClauseKind::Forbidden, "Forbidden: ")]),
];

pub fn explain(target: &TargetArgs, format: Format, with_history: bool, host: &Host) -> Result<()> {
    ContractSession::each(ContractSession::with_answering(target)?, |session| {
        explain_one(session, target, format, with_history, host)
    })
}

fn explain_one(
    session: &ContractSession,
    target: &TargetArgs,
    format: Format,
    with_history: bool,
    host: &Host,
) -> Result<()> {
    let (project, contract, run) = (&session.project, &session.tracked()?.contract, session.fresh_run(target, host)?);
    let facts = &run.head.facts;
    let files = match project.repo.vcs {
        crate::vcs::Vcs::None => Vec::new(),
        _ => project.repo.changes(&facts.base.tree, &facts.version.snapshot, Renames::Detected)?,
    };
    let stop_report = LoopStatus::after(&project.ledger, &session.state, &run)?.stop_report.join("\n");
    let earlier = with_history.then(|| history::with_changes(project, &session.path)).transpose()?;
    let proof = project.ledger.proof_of(&run.head)?;
    let proof = proof.as_ref();
    match format {
        Format::Json => {
            let probe = project.ledger.probe_of(&run.head)?.map(|probe| super::probe::as_json(&probe, &run));
            let report = json::merged(
                json::whole_report(&run, contract),
                json!({"proof": proof.map(prove::as_json), "probe": probe}),
            );
            print_json(&earlier.map_or(report.clone(), |earlier| json::merged(report, json!({"history": earlier}))))
        }
        Format::Text => {
            print(&format!("{}\n{}", as_text(contract, &run, proof, &files, &stop_report), earlier.unwrap_or_default()))
        }
        Format::Markdown => {
            let earlier = earlier.map(|earlier| format!("\n## Run History\n\n{}\n", fenced(&earlier)));
            print(&(as_markdown(contract, &run, proof, &files, &stop_report) + &earlier.unwrap_or_default()))
        }
    }
}

fn clauses(contract: &Contract, kinds: &[(ClauseKind, &str)], shown: fn(&str) -> String) -> String {
    let line = |clause: &crate::contract::Clause| {
        let (_, label) = kinds.iter().find(|(kind, _)| *kind == clause.kind)?;
        let origin = clause.inherited_from.as_ref().map(|path| format!(" (from {})", shown(path.as_str())));
        Some(format!("- {label}{}{}\n", shown(&clause.text), origin.unwrap_or_default()))
    };
    contract.clauses().iter().filter_map(line).collect()
}

fn file_lines(files: &[Change], shown: fn(&str) -> String) -> String {
    let line = |change: &Change| {
        let from = if let ChangeKind::Renamed { from } = &change.kind {
            format!("{} → ", shown(from.as_str()))
        } else {
            String::new()
        };
        format!("- {} {from}{}\n", change.kind.letter(), shown(change.path.as_str()))
    };
    let more = (files.len() > MOST_FILES).then(|| format!("- and {} more\n", files.len() - MOST_FILES));
    files.iter().take(MOST_FILES).map(line).chain(more).collect()
}

fn as_text(contract: &Contract, run: &Run, proof: Option<&Proof>, files: &[Change], stop_report: &str) -> String {
    let mut sections = vec![("Needs a Person", stop_report.to_owned()), ("Intent", contract.intent().to_owned())];
    sections.extend(CLAUSES.map(|(title, kinds)| (title, clauses(contract, kinds, text::one_line))));
    sections.push(("Changed Files", file_lines(files, text::one_line)));
    sections.push(("Proof", prove::as_text(proof)));
    let facts = &run.head.facts;
    let verdicts = format!(
        "{}{}Base: {}\n{}",
        output::checks(&run.checks, |_| true),
        output::unchecked(run),
        facts.base,
        headline(run)
    );
    sections.push(("Verification Summary", verdicts));
    let filled = sections.iter().filter(|(_, body)| !body.is_empty());
    let body: String = filled.map(|(title, body)| format!("\n{title}\n{}", output::indented(body, 2))).collect();
    format!("=== Contract Review: {} ===\n{}{body}", contract.name, output::findings(run))
}

fn headline(run: &Run) -> String {
    let (summary, caveat) = (output::summary(run), timeline::caveat(&run.head));
    let word =
        if run.head.facts.summary.total == 0 { "nothing checked" } else { Standing::of(run.head.result()).word() };
    format!("{word}: {summary}{}", if caveat.is_empty() { caveat } else { format!(" ({caveat})") })
}

fn as_markdown(contract: &Contract, run: &Run, proof: Option<&Proof>, files: &[Change], stop_report: &str) -> String {
    let finding = |finding: &Finding| {
        let details: String =
            briefing::further_details(finding).iter().map(|line| format!("  - {}\n", plain(line))).collect();
        format!("- **{}**: {}\n{details}", finding.kind, plain(&finding.message))
    };
    let tests = run.annotations.tests.map(|counts| format!("{counts}\n\n")).unwrap_or_default();
    let intent = contract.intent().split("\n\n").map(plain).collect::<Vec<_>>().join("\n\n");
    let mut sections = vec![
        ("Needs a Person", if stop_report.is_empty() { String::new() } else { fenced(stop_report) }),
        ("Read First", run.annotations.findings.iter().map(finding).collect()),
        ("Intent", intent),
    ];
    sections.extend(CLAUSES.map(|(title, kinds)| (title, clauses(contract, kinds, plain))));
    sections.push(("Changed Files", file_lines(files, code)));
    sections.push(("Proof", prove::as_markdown(proof)));
    sections.push(("Probe", run.annotations.probe.as_deref().map(plain).unwrap_or_default()));
    let filled = sections.iter().filter(|(_, body)| !body.is_empty());
    let body: String = filled.map(|(title, body)| format!("## {title}\n\n{}\n\n", body.trim_end())).collect();
    let (name, matrix) = (plain(&contract.name), markdown_matrix(contract, run));
    format!(
        "# Contract Review: {name}\n\n**{}**\n\n{tests}{body}{}\n## Coverage Matrix\n\n{matrix}",
        plain(&headline(run)),
        markdown::verdicts(run)
    )
}

struct MatrixRow<'a> {
    rule: Option<&'a str>,
    selector: Option<String>,
    found: &'static str,
    check: &'a Check,
}

fn matrix_rows<'a>(contract: &'a Contract, run: &'a Run) -> Vec<MatrixRow<'a>> {
    let row = |check: &'a Check| {
        let scenario = json::scenario_of(check, contract);
        let filters: Vec<_> =
            scenario.iter().flat_map(|scenario| &scenario.selectors).map(|s| s.filter.as_str()).collect();
        let found = match check.kind {
            CheckKind::Scenario if check.tests().next().is_some() => "found",
            CheckKind::Scenario => "missing",
            _ => "none",
        };
        let selector = (!filters.is_empty()).then(|| filters.join(", "));
        MatrixRow { rule: scenario.and_then(|scenario| scenario.rule.as_deref()), selector, found, check }
    };
    let mut rows: Vec<_> = run.checks.iter().map(row).collect();
    rows.sort_by_key(|row| !row.check.kind.is_scenario());
    rows
}

fn matrix_cells(contract: &Contract, run: &Run) -> Vec<Vec<String>> {
    let cells = |MatrixRow { rule, selector, found, check }| {
        let cells = [
            rule,
            Some(&check.name),
            selector.as_deref(),
            Some(found),
            Some(check.verdict.word()),
            json::provenance(check),
        ];
        cells.map(|cell| cell.unwrap_or("–").to_owned()).to_vec()
    };
    let header = ["Rule", "Scenario", "Test", "Found", "Verdict", "Provenance"].map(String::from).to_vec();
    std::iter::once(header).chain(matrix_rows(contract, run).into_iter().map(cells)).collect()
}

fn markdown_matrix(contract: &Contract, run: &Run) -> String {
    let line =
        |row: &Vec<String>| format!("| {} |\n", row.iter().map(|text| cell(text)).collect::<Vec<_>>().join(" | "));
    let mut lines: Vec<_> = matrix_cells(contract, run).iter().map(line).collect();
    lines.insert(1, "|---|---|---|---|---|---|\n".into());
    lines.concat()
}

pub fn matrix(args: &VerificationArgs, host: &Host) -> Result<()> {
    let (session, run) = verify::run_once(args, host)?;
    let contract = &session.tracked()?.contract;
    let row = |MatrixRow { rule, selector, found, check }| {
        json!({
            "rule": rule, "scenario": check.name, "test_selector": selector, "test_found": found, "verdict": check.verdict,
            "provenance": json::provenance(check),
        })
    };
    match args.format.format {
        Format::Json => {
            let rows: Vec<_> = matrix_rows(contract, &run).into_iter().map(row).collect();
            print_json(&json!({"rows": rows, "unchecked": run.annotations.unchecked}))
        }
        Format::Text => print(&(output::table(&matrix_cells(contract, &run)) + &output::unchecked(&run))),
        Format::Markdown => print(&(markdown_matrix(contract, &run) + &markdown::unchecked(&run))),
    }
}
