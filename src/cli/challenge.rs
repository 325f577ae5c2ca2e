//! `challenge`, and its claims as text, Markdown and JSON.

use serde_json::json;

use super::args::{ChallengeArgs, Format, TargetArgs};
use super::output::{self, print, print_json};
use super::session::{ContractSession, Host};
use crate::base::markdown::{fenced, plain};
use crate::base::{Result, text};
use crate::ledger::Run;
use crate::review::run::Reuse;
use crate::review::run::challenges::{self, Challenger};
use crate::rules::claims;
use crate::verdict::Unchecked;
use crate::verdict::challenge::{Argument, Challenge, Claim, ClaimState};

pub fn challenge(args: &ChallengeArgs, host: &Host) -> Result<()> {
    ContractSession::each(ContractSession::with_answering(&args.target)?, |session| challenge_one(session, args, host))
}

fn challenge_one(session: &ContractSession, args: &ChallengeArgs, host: &Host) -> Result<()> {
    challenges::models(&session.state)?;
    let mut run = session.fresh_run(&args.target, host)?;
    let challenge = of(session, &mut run, &args.target, host, Reuse::unless(args.again))?;
    let (all, summary) = (challenge.claims.iter(), claims::summary(&challenge));
    match args.format.format {
        Format::Json => print_json(&json!({
            "claims": all.map(as_json).collect::<Vec<_>>(), "parts": challenge.parts, "left_out": challenge.left_out,
        })),
        Format::Text => print(&format!("{}Challenge: {summary}", all.map(as_text).collect::<String>())),
        Format::Markdown => {
            print(&format!("## Challenge\n\n{}\n\n{}", plain(&summary), all.map(as_markdown).collect::<String>()))
        }
    }
}

fn of(session: &ContractSession, run: &mut Run, target: &TargetArgs, host: &Host, reuse: Reuse) -> Result<Challenge> {
    let (request, tracked) = (host.request(&target.code.limits), session.tracked()?);
    let challenger = Challenger { project: &session.project, state: &session.state, tracked, request: &request };
    let challenge = challenger.challenge(run, reuse)?;
    output::progress("");
    Ok(challenge)
}

/// For `lifecycle --adversarial`. A challenge that was not made is listed as unchecked, and a failed one is an error too.
pub fn after_the_gates(session: &ContractSession, run: &mut Run, target: &TargetArgs, host: &Host) -> Result<()> {
    let (why, result) = match challenges::models(&session.state) {
        Err(missing) => (missing.to_string(), Ok(())),
        Ok(_) if run.head.facts.summary.failed > 0 => ("the models are asked once no check fails".into(), Ok(())),
        Ok(_) => match of(session, run, target, host, Reuse::Allowed) {
            Ok(_) => return Ok(()),
            Err(error) => (error.to_string(), Err(error)),
        },
    };
    run.annotations.unchecked.push(Unchecked::new("--adversarial", why));
    result
}

fn as_json(claim: &Claim) -> serde_json::Value {
    let why = |argument: &Option<Argument>| argument.as_ref().map(|argument| argument.why.clone());
    json!({
        "path": claim.path, "line": claim.line, "title": claim.title, "state": claim.state(), "why": claim.why,
        "test": claim.test, "test_result": claim.outcome.as_ref().map(ToString::to_string),
        "at_base": claim.at_base, "skeptic": why(&claim.skeptic), "referee": why(&claim.referee),
    })
}

fn as_text(claim: &Claim) -> String {
    let finding = claims::finding(claim);
    let details: Vec<_> = finding.details.iter().map(|detail| text::one_line(detail)).collect();
    let test = claim.test.as_ref().filter(|_| claim.state() == ClaimState::Reproduced);
    let test = test.map(|test| format!("    {}:\n{}", text::one_line(&test.path), output::indented(&test.content, 8)));
    format!("{}\n{}{}", finding.message, output::indented(&details.join("\n"), 4), test.unwrap_or_default())
}

fn as_markdown(claim: &Claim) -> String {
    let finding = claims::finding(claim);
    let details: String = finding.details.iter().map(|it| format!("- {}\n", plain(&text::one_line(it)))).collect();
    let test = claim.test.as_ref().filter(|_| claim.state() == ClaimState::Reproduced);
    let test = test.map(|test| format!("\n{}\n", fenced(&test.content))).unwrap_or_default();
    format!("### {}\n\n{details}{test}\n", plain(&finding.message))
}
