//! `prove`, and a proof as text, Markdown and JSON.

use serde_json::{Value, json};

use super::args::{Format, ProveArgs};
use super::output::{self, print, print_json};
use super::session::{ContractSession, Host};
use crate::base::markdown::{code, plain};
use crate::base::{Result, text};
use crate::ledger::FindingKind;
use crate::review::run;
use crate::review::run::Reuse;
use crate::review::run::proofs::Prover;
use crate::rules::proofs;
use crate::verdict::proof::{AtBase, LineState, Proof, ProofLine, ProofTotals, ScenarioProof};

/// `explain` ends up in a comment on a pull request, which has a size limit.
const MOST_PLACES: usize = 60;

pub fn prove(args: &ProveArgs, host: &Host) -> Result<()> {
    ContractSession::each(ContractSession::with_answering(&args.target)?, |session| prove_one(session, args, host))
}

fn prove_one(session: &ContractSession, args: &ProveArgs, host: &Host) -> Result<()> {
    let (request, tracked) = (host.request(&args.target.code.limits), session.tracked()?);
    let prover = Prover { project: &session.project, state: &session.state, tracked, request: &request };
    let (run, proof) = run::prove(&prover, Reuse::unless(args.again))?;
    output::progress("");
    let findings = run.annotations.findings.iter().filter(|finding| finding.kind == FindingKind::ProvesNothing);
    match args.format.format {
        Format::Json => {
            let findings: Vec<_> =
                findings.map(|found| json!({"kind": found.kind, "message": found.message})).collect();
            print_json(&super::json::merged(as_json(&proof), json!({"findings": findings})))
        }
        Format::Text => {
            let findings: String = findings.map(|found| format!("! {}: {}\n", found.kind, found.message)).collect();
            let problems: String = proof.problems.iter().map(|it| format!("{}:\n{}\n\n", it.what, it.output)).collect();
            print(&format!("{problems}{}{findings}Proof: {}", details(&proof, usize::MAX), ProofTotals::of(&proof)))
        }
        Format::Markdown => {
            let findings: String =
                findings.map(|found| format!("- **{}**: {}\n", found.kind, plain(&found.message))).collect();
            print(&format!("## Proof\n\n{}{findings}", as_markdown(Some(&proof))))
        }
    }
}

pub fn as_json(proof: &Proof) -> Value {
    let ProofTotals { held, loose, unrun, untried, complete } = ProofTotals::of(proof);
    let line = |line: &ProofLine| {
        json!({
            "path": line.path, "line": line.line, "state": line.state, "tests": line.tests,
            "mutation": line.survivor.as_ref().map(|survivor| &survivor.description), "why": line.why,
        })
    };
    let scenario = |scenario: &ScenarioProof| json!({"name": scenario.name, "at_base": scenario.at_base});
    json!({
        "complete": complete,
        "mutants": proof.mutants,
        "summary": {"held": held, "loose": loose, "unrun": unrun, "untried": untried},
        "lines": proof.lines.iter().map(line).collect::<Vec<_>>(),
        "scenarios": proof.scenarios.iter().map(scenario).collect::<Vec<_>>(),
        "problems": proof.problems,
    })
}

/// The totals, and what is left to read.
pub fn as_text(proof: Option<&Proof>) -> String {
    let totals = ProofTotals::describe(proof.map(ProofTotals::of));
    format!("{totals}\n{}", proof.map(|proof| details(proof, MOST_PLACES)).unwrap_or_default())
}

fn details(proof: &Proof, limit: usize) -> String {
    let (places, mut out) = (proofs::places_to_read(proof), String::new());
    for place in places.iter().take(limit) {
        out += &format!("{:<8} {place}: {}\n", place.first.state, text::one_line(&proofs::cause(place.first)));
        if let Some(survivor) = place.first.survivor.as_ref().filter(|_| place.first.state == LineState::Loose) {
            out += &format!("         - {}\n", survivor.before);
            if !survivor.after.is_empty() {
                out += &format!("         + {}\n", survivor.after);
            }
        }
    }
    if places.len() > limit {
        out += &format!("and {} more\n", places.len() - limit);
    }
    out.extend(proofs::removed_code(proof).map(|it| format!("unchecked: {} ({})\n", text::one_line(&it.text), it.why)));
    let at_base = |scenario| format!("{}\n", on_the_old_code(scenario, text::one_line));
    out + &proof.scenarios.iter().map(at_base).collect::<String>()
}

pub fn as_markdown(proof: Option<&Proof>) -> String {
    let mut out = format!("{}\n\n", ProofTotals::describe(proof.map(ProofTotals::of)));
    let places = proof.map(proofs::places_to_read).unwrap_or_default();
    for place in places.iter().take(MOST_PLACES) {
        let (at, cause) = (code(&place.to_string()), plain(&proofs::cause(place.first)));
        out += &format!("- **{}** {at}: {cause}\n", place.first.state);
    }
    if places.len() > MOST_PLACES {
        out += &format!("- and {} more\n", places.len() - MOST_PLACES);
    }
    let removed = proof.and_then(proofs::removed_code);
    out.extend(removed.map(|it| format!("- **unchecked** {} ({})\n", plain(&it.text), it.why)));
    let scenarios = proof.iter().flat_map(|proof| &proof.scenarios);
    out + &scenarios.map(|scenario| format!("- {}\n", on_the_old_code(scenario, plain))).collect::<String>()
}

fn on_the_old_code(scenario: &ScenarioProof, shown: fn(&str) -> String) -> String {
    let name = shown(&scenario.name);
    match (scenario.at_base, &scenario.why) {
        (AtBase::Fails, _) => format!("\"{name}\" fails without this change"),
        (AtBase::Passes, _) => format!("\"{name}\" passes without this change"),
        (AtBase::Unknown, None) => format!("\"{name}\" could not be tried at base"),
        (AtBase::Unknown, Some(why)) => format!("\"{name}\" could not be tried at base: {}", shown(why)),
    }
}
