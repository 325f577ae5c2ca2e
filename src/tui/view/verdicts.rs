//! The verdicts of a run on one line.

use super::context::RenderContext;
use super::text::Spans;
use crate::base::text::{one_line, shortened};
use crate::review::queries::detail::ContractDetail;
use crate::tui::setup::StyleName;
use crate::tui::state::verdict_style;
use crate::verdict::{Check, CheckKind, Verdict};

const SCENARIOS: &str = "scenarios";

/// Such as `✗ boundaries  ✓ 3/3 scenarios  ✓ suite`. The worst come first, since the end may be cut.
pub fn by_gate(cx: &RenderContext, detail: &ContractDetail, width: usize) -> Spans {
    let Some(run) = &detail.run else { return Vec::new() };
    let mut gates: Vec<(&str, Vec<&Check>)> = vec![(SCENARIOS, Vec::new())];
    for check in run.checks.iter().filter(|check| is_worth_naming(check)) {
        match gates.iter_mut().find(|(name, _)| *name == gate_of(check)) {
            Some((_, checks)) => checks.push(check),
            None => gates.push((gate_of(check), vec![check])),
        }
    }
    let scenarios = detail.contract_of_run.iter().flat_map(|contract| contract.scenarios());
    let unjudged = scenarios.filter(|scenario| run.checks.iter().all(|check| check.name != scenario.name)).count();
    let mut parts = Vec::new();
    for (name, checks) in gates {
        let unjudged = if name == SCENARIOS { unjudged } else { 0 };
        let verdicts = checks.iter().map(|check| check.verdict).chain((unjudged > 0).then_some(Verdict::Skip));
        let Some(worst) = verdicts.min_by_key(|verdict| verdict.rank()) else { continue };
        let (passed, total) = (checks.iter().filter(|it| it.verdict == Verdict::Pass).count(), checks.len() + unjudged);
        let label = match checks[..] {
            // Its name says more than `1/1`.
            [lone] if name == SCENARIOS && total == 1 => shortened(&one_line(&lone.name), width / 3),
            _ if name == SCENARIOS || total > 1 => format!("{passed}/{total} {name}"),
            _ => name.into(),
        };
        let is_judgment = worst == Verdict::Pass && checks.iter().any(|check| check.is_judgment());
        let (style, remark) =
            if is_judgment { (StyleName::Accepted, " (by a person)") } else { (verdict_style(worst), "") };
        let style = if detail.is_stale { StyleName::Muted } else { style };
        parts.push((worst.rank(), !is_judgment, cx.span(format!("{} {label}{remark}  ", worst.symbol()), style)));
    }
    parts.sort_by_key(|(rank, is_by_a_gate, _)| (*rank, *is_by_a_gate));
    let stale = (detail.is_stale && !parts.is_empty()).then(|| cx.span("stale: ", StyleName::Warning));
    stale.into_iter().chain(parts.into_iter().map(|(.., span)| span)).collect()
}

fn is_worth_naming(check: &Check) -> bool {
    check.verdict != Verdict::Pass || !matches!(check.kind, CheckKind::Lint | CheckKind::Seal)
}

fn gate_of(check: &Check) -> &'static str {
    match check.kind {
        CheckKind::Scenario | CheckKind::Manual => SCENARIOS,
        CheckKind::Lint => "lint",
        CheckKind::Seal => "seal",
        CheckKind::SentBack => "sent back",
        CheckKind::Pattern | CheckKind::Dependencies => "rules",
        CheckKind::Boundaries => "boundaries",
        CheckKind::Required => "checks",
        CheckKind::Suite => "suite",
        CheckKind::Proof => "proof",
    }
}
