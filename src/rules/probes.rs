//! What a probe means for a run: its reports are read like findings, after all others, and block nothing.

use crate::ledger::{Annotations, Exhibit, Finding, FindingKind};
use crate::verdict::Location;
use crate::verdict::probe::{Probe, Report};

/// Replaces the reports of any earlier probe. One that the contract asks for goes with the dismissed findings.
pub fn annotate(annotations: &mut Annotations, probe: &Probe) {
    for findings in [&mut annotations.findings, &mut annotations.dismissed] {
        findings.retain(|finding| finding.kind != FindingKind::Probe);
    }
    for report in &probe.reports {
        let findings = if report.is_asked_for { &mut annotations.dismissed } else { &mut annotations.findings };
        findings.push(finding(report));
    }
    let gaps = probe.gaps.iter().map(|gap| format!("; not fully probed: {gap}"));
    annotations.probe = Some(format!("{probe}{}", gaps.collect::<String>()));
}

fn finding(report: &Report) -> Finding {
    let at = Location { path: report.path.clone(), line: report.line };
    let asked_for = if report.is_asked_for { " A scenario asks for this." } else { "" };
    Finding {
        kind: FindingKind::Probe,
        message: format!("{at}   {report}"),
        details: vec![format!("The input was made from {}.{asked_for}", report.test)],
        exhibit: Some(Exhibit::Line { at, test: Some((report.test_file.clone(), report.ready_test.clone())) }),
        cause: report.behaviour(),
    }
}
