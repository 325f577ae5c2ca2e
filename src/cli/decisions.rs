//! `seal`, `unseal`, `rule`, `waive`, `dismiss`, `approve`, `reject` and `stamp`: what a person decides.

use std::io::{IsTerminal, Write};
use std::path::Path;

use super::args::{ConsentArgs, DismissArgs, RuleArgs, StampArgs, TargetArgs, WaiveArgs};
use super::output::{self, note, print};
use super::session::{ContractSession, Host, OpenProject};
use crate::base::{Context, Error, Result, text};
use crate::ledger::{Completeness, How, Run};
use crate::review::agents::briefing;
use crate::review::decide::{self, Judgment, send_back};
use crate::review::run;
use crate::review::stamps::stamp;
use crate::review::state::base_diff::Anchor;
use crate::review::state::terms;
use crate::review::team::sync;
use crate::rules::is_stand_in;
use crate::rules::{seals, stamps, verdicts, waivers};
use crate::settings;
use crate::vcs::{Access, Placement};
use crate::verdict::{Check, Verdict};

impl ConsentArgs {
    /// Known before any work is done, so that a script fails at once.
    pub(super) fn how(&self, verb: &str) -> Result<How> {
        match (self.yes, std::io::stdin().is_terminal()) {
            (true, _) => Ok(How::Flag),
            (false, true) => Ok(How::Prompt),
            (false, false) => {
                Err(Error::refused(format!("`{verb}` is a person's decision, and there is no terminal to ask at"))
                    .hint("run it at a terminal, or pass --yes"))
            }
        }
    }
}

/// Gives the answer in lower case.
pub fn ask(question: &str) -> Result<String> {
    write!(std::io::stderr(), "{} ", text::one_line(question)).cannot("ask")?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).cannot("read the answer")?;
    Ok(answer.trim().to_lowercase())
}

pub fn confirm(how: How, shown: &str, question: &str) -> Result<()> {
    if how != How::Prompt {
        return Ok(());
    }
    note(shown);
    if ["y", "yes"].contains(&ask(&format!("{question} [y/N]"))?.as_str()) {
        Ok(())
    } else {
        Err(Error::refused("nothing was recorded"))
    }
}

pub fn seal(spec: &Path, revision: Option<&str>, base: Option<String>, consent: &ConsentArgs) -> Result<()> {
    let (how, session) = (consent.how("seal")?, ContractSession::at(Some(spec), revision, base)?.0);
    let (state, tracked) = (&session.state, session.tracked()?);
    seals::check_sealable(&tracked.contract)?;
    let mut shown = format!("{}\n{}\n", tracked.contract.to_markdown(), tracked.contract.lint().to_text());
    let (since, changes) = match &tracked.seal {
        Some(seal) => {
            ("the last seal", terms::changes_since(&session.project.ledger, &seal.digest, &state.terms(tracked))?)
        }
        None if how == How::Prompt => (
            "base",
            settings::changes(&state.settings_at_base(Anchor::Unsealed)?.fingerprint(), &state.settings.fingerprint()),
        ),
        None => Default::default(),
    };
    shown.extend(changes.iter().map(|change| format!("Since {since}: {change}\n")));
    confirm(how, &shown, "Seal this contract?")?;
    session.review(how)?.seal()?;
    print(&format!("sealed {} (digest {})", session.path, tracked.digest.short()))
}

pub fn unseal(spec: &Path, consent: &ConsentArgs) -> Result<()> {
    let (how, project) = (consent.how("unseal")?, OpenProject::here(Access::Record)?);
    let path = project.repo.path_of(spec)?;
    confirm(
        how,
        "Without its seal, the contract can be edited or deleted, and no check fails.",
        &format!("Unseal {path}?"),
    )?;
    decide::unseal(&project, &path, how)?;
    print(&format!("unsealed {path}"))
}

fn with_cause(check: &Check) -> String {
    let cause = [vec![check.why()], briefing::evidence_lines(check)].concat().join("\n");
    format!("{} {}\n{}", output::marker(check.verdict), check.name, output::indented(&cause, 7))
}

/// What the run says once a decision is counted.
fn outcome(run: &Run) -> String {
    let is_held_back = run.head.facts.completeness == Completeness::HeldBack;
    format!(
        "now {}{}",
        output::summary(run),
        if is_held_back { "; run it again for the gates that waited" } else { "" }
    )
}

// A decision is about the whole repository, from whichever folder it is made, so none of these passes on `--code`.

pub fn rule(args: &RuleArgs, host: &Host) -> Result<()> {
    let (how, session) = (args.consent.how("rule")?, ContractSession::open(&args.target)?);
    let review = session.review(how)?;
    let is_own = review.tracked.contract.scenarios().iter().any(|scenario| scenario.name == args.scenario.trim());
    let has_it = |run: &Run| is_own || verdicts::scenario_named(run, &args.scenario).is_some();
    let run = review.run_with(&host.request(&args.target.code.limits), has_it)?;
    output::progress("");
    let verdict = if args.pass { Verdict::Pass } else { Verdict::Fail };
    let question = format!("Rule it a {}, for this very code?", verdict.word());
    confirm(how, &with_cause(verdicts::check_rulable(&run, &args.scenario)?), &question)?;
    let run = review.rule(run, &Judgment { scenario: &args.scenario, verdict, note: &args.note })?;
    print(&format!("ruled \"{}\" a {}; {}", args.scenario, verdict.word(), outcome(&run)))
}

pub fn waive(args: &WaiveArgs, host: &Host) -> Result<()> {
    let (how, session) = (args.consent.how("waive")?, ContractSession::open(&args.target)?);
    let review = session.review(how)?;
    let has_it = |run: &Run| waivers::check_named(run, &args.check) != Ok(None);
    let run = review.run_with(&host.request(&args.target.code.limits), has_it)?;
    output::progress("");
    let Some(check) = waivers::check_named(&run, &args.check)? else {
        let open = text::listed(run.checks.iter().filter(|check| check.verdict != Verdict::Pass).map(Check::id));
        let hint = if open.is_empty() { "every check passes".into() } else { format!("these do not pass: {open}") };
        return Err(Error::input(format!("this run has no check \"{}\" to waive", args.check)).hint(hint));
    };
    let failures = text::listed(waivers::open_failures(&run, check)?.into_iter().map(|failure| failure.text));
    confirm(how, &with_cause(check), &format!("Accept {failures}?"))?;
    let run = review.waive(&run, check, &args.note)?;
    print(&format!("waived \"{}\" for {failures}; {}", check.id(), outcome(&run)))
}

pub fn dismiss(args: &DismissArgs, host: &Host) -> Result<()> {
    let (how, session) = (args.consent.how("dismiss")?, ContractSession::open(&args.target)?);
    let review = session.review(how)?;
    let run = review.current_run(&host.request(&args.target.code.limits))?;
    output::progress("");
    let (wanted, all) = (args.finding.trim().to_lowercase(), &run.annotations.findings);
    let chosen: Vec<_> = all
        .iter()
        .filter(|finding| {
            finding.kind.to_string() == wanted || !wanted.is_empty() && finding.message.to_lowercase().contains(&wanted)
        })
        .collect();
    if chosen.is_empty() {
        let messages = text::listed(all.iter().map(|finding| format!("\"{}\"", finding.message)));
        let hint = if all.is_empty() { "this run has no findings".into() } else { format!("there are {messages}") };
        return Err(
            Error::input(format!("no finding is of the kind or holds the text \"{}\"", args.finding)).hint(hint)
        );
    }
    let shown: String = chosen.iter().map(|finding| format!("{}: {}\n", finding.kind, finding.message)).collect();
    let number = text::count(chosen.len(), "finding");
    confirm(how, &shown, &format!("Dismiss {number}, for as long as the cause stays the same?"))?;
    review.dismiss(&run, &chosen)?;
    print(&format!("{}dismissed {number}", if how == How::Flag { shown.as_str() } else { "" }))
}

pub fn approve(target: &TargetArgs, remark: Option<&str>, consent: &ConsentArgs, host: &Host) -> Result<()> {
    let how = consent.how("approve")?;
    ContractSession::each(ContractSession::with_answering(target)?, |session| {
        approve_one(session, target, remark, how, host)
    })
}

fn approve_one(
    session: &ContractSession,
    target: &TargetArgs,
    remark: Option<&str>,
    how: How,
    host: &Host,
) -> Result<()> {
    let review = session.review(how)?;
    review.check_open_to_approval()?;
    if is_stand_in(&session.path) && remark.is_none_or(|remark| remark.trim().is_empty()) {
        return Err(Error::input(decide::INTENT_NEEDED).hint("pass --note TEXT"));
    }
    let run = review.complete_run(&host.request(&target.code.limits))?;
    output::progress("");
    if let Err(refusal) = review.check_approvable(&run) {
        let blockers = output::checks(&run.checks, |check| check.verdict != Verdict::Pass);
        if !blockers.is_empty() {
            note(&blockers);
        }
        return Err(refusal);
    }
    confirm(how, &output::verdicts(&run), &format!("Approve \"{}\"?", run.head.facts.name))?;
    let run = review.approve(run, remark.unwrap_or_default())?;
    let unseen = match how {
        How::Flag => output::findings(&run) + &output::checks(&run.checks, briefing::needs_explaining),
        _ => String::new(),
    };
    let snapshot = run.head.facts.version.snapshot.short();
    print(&format!("{unseen}approved run {} of {} (snapshot {snapshot})", run.head.id, session.title()))
}

pub fn reject(spec: Option<&Path>, revision: Option<&str>, remark: &str) -> Result<()> {
    ContractSession::each(ContractSession::at(spec, revision, None)?, |session| reject_one(session, remark))
}

fn reject_one(session: &ContractSession, remark: &str) -> Result<()> {
    let sent = send_back::send(session.review(How::Command)?, remark)?;
    if sync::unshared(&session.project)? > 0 {
        note("An agent in another clone gets the notes only after `specdeck sync`, here and there.");
    }
    print(&format!("sent {} back {sent}", session.title()))
}

pub fn stamp(args: &StampArgs, host: &Host) -> Result<()> {
    // One stamp takes in the approvals of the others whose work it holds.
    let (session, _) = ContractSession::with_answering(&args.target)?;
    let (project, state, tracked) = (&session.project, &session.state, session.tracked()?);
    if args.dry_run {
        let mut stamp = match stamp::standing_approval(&project.ledger, state, tracked)? {
            Ok(approval) => stamps::of_approval(tracked.path(), &approval),
            // Asking what a stamp would say is no leave to run another person's code.
            Err(_) if state.repo.revision.is_some() => match run::of_this_snapshot(project, state, tracked)? {
                Some(run) => stamps::preview(&run),
                None => {
                    note("This revision has no run yet, so it does not pass. `specdeck lifecycle --at` makes one.");
                    stamps::preview_without_a_run(tracked, &state.version(tracked))
                }
            },
            Err(_) => stamps::preview(&session.fresh_run(&args.target, host)?),
        };
        stamp.change = state.snapshot.jj.as_ref().map(|jj| jj.change.clone());
        return print(&stamp.lines().join("\n"));
    }
    let placement = if args.new_commit { Placement::NewCommit } else { Placement::InPlace };
    let plan = stamp::plan(&project.ledger, state, tracked, placement)?;
    let files: String =
        plan.uncommitted.iter().map(|file| format!("\n  {} {}", file.kind.letter(), file.path)).collect();
    print(&format!("about to {}{files}", plan.action()))?;
    print(&stamp::write(project, &plan, args.message.as_deref(), How::Command)?)
}
