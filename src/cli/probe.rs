//! `probe`, and its reports as text, Markdown and JSON.

use serde_json::{Value, json};

use super::args::{Format, ProveArgs};
use super::output::{self, print, print_json};
use super::session::{ContractSession, Host};
use crate::base::Result;
use crate::base::markdown::{code, plain};
use crate::ledger::Run;
use crate::review::run::proofs::Prover;
use crate::review::run::{Reuse, probes};
use crate::verdict::probe::{Probe, Report};

pub fn probe(args: &ProveArgs, host: &Host) -> Result<()> {
    ContractSession::each(ContractSession::with_answering(&args.target)?, |session| probe_one(session, args, host))
}

fn probe_one(session: &ContractSession, args: &ProveArgs, host: &Host) -> Result<()> {
    let (request, tracked) = (host.request(&args.target.code.limits), session.tracked()?);
    let prover = Prover { project: &session.project, state: &session.state, tracked, request: &request };
    let (run, probe) = probes::probe(&prover, Reuse::unless(args.again))?;
    output::progress("");
    let all = probe.reports.iter().map(|report| (report, remark(report, &run)));
    match args.format.format {
        Format::Json => print_json(&as_json(&probe, &run)),
        Format::Text => {
            let reports = all.map(|(it, remark)| format!("{}:{}   {it}{remark}\n", it.path, it.line));
            let gaps = probe.gaps.iter().map(|gap| format!("not fully probed: {gap}\n"));
            print(&format!("{}Probe: {probe}", reports.chain(gaps).collect::<String>()))
        }
        Format::Markdown => {
            let place = |it: &Report| code(&format!("{}:{}", it.path, it.line));
            let reports = all.map(|(it, remark)| format!("- {} {}{remark}\n", place(it), code(&it.to_string())));
            let gaps = probe.gaps.iter().map(|gap| format!("- not fully probed: {}\n", plain(gap)));
            print(&format!("## Probe\n\n{probe}\n\n{}", reports.chain(gaps).collect::<String>()))
        }
    }
}

fn is_intended(report: &Report, run: &Run) -> bool {
    run.annotations.dismissed.iter().any(|finding| finding.cause == report.behaviour())
}

fn remark(report: &Report, run: &Run) -> &'static str {
    if report.is_asked_for {
        "    (a scenario asks for this)"
    } else if is_intended(report, run) {
        "    (intended)"
    } else {
        ""
    }
}

pub fn as_json(probe: &Probe, run: &Run) -> Value {
    let report = |it: &Report| {
        json!({
            "kind": it.kind, "path": it.path, "line": it.line, "test": it.test, "input": it.input, "before": it.before,
            "after": it.after, "intended": is_intended(it, run), "ready_test": it.ready_test,
        })
    };
    let reports: Vec<_> = probe.reports.iter().map(report).collect();
    json!({"complete": probe.complete, "inputs": probe.inputs, "reports": reports, "gaps": probe.gaps})
}
