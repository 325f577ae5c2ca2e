//! What the agent is told, as Markdown: the contract, what does not pass, and the reviewer's notes.

use std::collections::HashMap;
use std::fmt::Write;

use crate::base::{Result, markdown, stack_trace, text};
use crate::contract::Contract;
use crate::ledger::{CheckSummary, Finding, Ledger, Note, Run};
use crate::review::queries::notes;
use crate::review::run::attempts::AttemptHistory;
use crate::review::state::RepoState;
use crate::rules::escapes::Escape;
use crate::rules::policy::Policy;
use crate::rules::{DecisionLog, only_a_person_can_settle};
use crate::settings::SuiteMode;
use crate::verdict::{Check, CheckKind, Evidence, SET_UP_FAULT, Verdict};

const MOST_LINES: usize = 40;
const MOST_DETAILS: usize = 10;

/// The evidence of a check in short lines, without what only repeats its reason.
pub fn evidence_lines(check: &Check) -> Vec<String> {
    let has_messages =
        check.evidence.iter().any(|evidence| matches!(evidence, Evidence::Message { text, .. } if !text.is_empty()));
    let line = |evidence: &Evidence| match evidence {
        Evidence::Test(test)
            if test.verdict != Verdict::Pass
                && (!check.reason.contains(&test.message) || !check.reason.contains(&test.name)) =>
        {
            let at = test.failed_at.as_ref().map(|at| format!(" at {at}")).unwrap_or_default();
            Some(format!("{}{at}: {}", test.name, test.message))
        }
        Evidence::Path(judged) if judged.finding.verdict() == Verdict::Fail => {
            Some(format!("{}: {}", judged.path, judged.finding.why()))
        }
        Evidence::Hit(hit) => Some(format!(
            "{}: {}{}",
            hit.at,
            hit.text.trim(),
            if hit.was_at_base { "  (already there at base)" } else { "" }
        )),
        Evidence::Opinion(opinion) => Some(format!(
            "{} says {} (confidence {:.2}): {}",
            opinion.model,
            opinion.verdict.word(),
            opinion.confidence,
            opinion.reasoning
        )),
        Evidence::Remark { text } => Some(text.clone()),
        Evidence::Message { at, text, .. } => Some(format!("{at}: {text}")),
        Evidence::Excused { test, excuse } => Some(format!("{} {excuse}", test.name)),
        // The messages are what matters in a check's output. Without any, its end has to do.
        Evidence::Output { text } if !check.kind.is_scenario() && !has_messages => {
            let folded = stack_trace::folded(text);
            let lines: Vec<_> = folded.lines().collect();
            Some(text::shortened(&lines[lines.len().saturating_sub(MOST_LINES)..].join("\n"), 4000))
        }
        Evidence::Test(_) | Evidence::Path(_) | Evidence::Output { .. } => None,
    };
    let open = check.evidence_with_waivers().filter(|(_, is_waived)| !is_waived && !check.is_waived());
    first_few(open.filter_map(|(evidence, _)| line(evidence)).collect(), MOST_LINES)
}

/// Whether a report gives the reason beside the verdict: for all but a plain pass, and for the suite, the proof
/// and the pattern rules, whose reasons say what they passed over.
pub fn needs_explaining(check: &Check) -> bool {
    let says_more = matches!(check.kind, CheckKind::Suite | CheckKind::Pattern | CheckKind::Proof);
    check.verdict != Verdict::Pass || check.is_judgment() || says_more
}

/// The first few details that the finding's message does not give already.
pub fn further_details(finding: &Finding) -> Vec<String> {
    let further = finding.details.iter().filter(|detail| !finding.message.contains(*detail));
    first_few(further.map(|detail| text::one_line(detail)).collect(), MOST_DETAILS)
}

fn first_few(mut lines: Vec<String>, limit: usize) -> Vec<String> {
    if lines.len() > limit {
        let more = lines.drain(limit..).count();
        lines.push(format!("and {more} more"));
    }
    lines
}

pub fn only_awaits_human(run: &Run) -> bool {
    only_a_person_can_settle(&CheckSummary::of_all(&run.checks))
}

/// Where the loop stands after a run, for all that report on it.
pub struct LoopStatus {
    pub history: AttemptHistory,
    /// Empty unless the loop has stalled or halted.
    pub stop_report: Vec<String>,
    pub is_halted: bool,
    pub notes: Vec<Note>,
}

impl LoopStatus {
    pub fn after(ledger: &Ledger, state: &RepoState, run: &Run) -> Result<Self> {
        Self::with_decisions(ledger, state, &state.decisions, run)
    }

    /// For a caller that has recorded an event since `state` was read.
    pub fn with_decisions(ledger: &Ledger, state: &RepoState, decisions: &DecisionLog, run: &Run) -> Result<Self> {
        let (subject, facts) = (&run.head.subject, &run.head.facts);
        let history = if facts.attempt > 0 {
            AttemptHistory::read(ledger, decisions, subject)?
        } else {
            AttemptHistory::default()
        };
        let halt = decisions.halt(&subject.contract, &facts.version.digest);
        Ok(Self {
            stop_report: history.stop_report(subject, halt),
            is_halted: halt.is_some(),
            notes: notes::for_the_agent(ledger, &state.repo, decisions, subject, &facts.version.snapshot)?,
            history,
        })
    }
}

/// Why a check could not run at all, if the cause lies in the tools and not in the code.
pub fn set_up_fault(run: &Run) -> Option<String> {
    let open = run.checks.iter().filter(|check| check.verdict != Verdict::Pass);
    open.map(Check::why).find(|why| why.contains(SET_UP_FAULT)).map(|why| text::one_line(&why))
}

/// Each check that does not pass, with its steps and its cause.
fn open_checks(run: &Run, contract: &Contract) -> String {
    let steps: HashMap<_, _> = contract.scenarios().iter().map(|scenario| (&scenario.name, &scenario.steps)).collect();
    let (mut out, mut told) = (String::new(), HashMap::<String, &str>::new());
    for check in run.checks.iter().filter(|check| check.verdict != Verdict::Pass) {
        let _ = write!(out, "\n**{}** ({})\n\n", text::one_line(&check.name).replace('*', "\\*"), check.verdict.word());
        for step in steps.get(&check.name).copied().into_iter().flatten() {
            let _ = writeln!(out, "- {} {}", step.keyword, markdown::plain(&step.text));
        }
        // The notes stand above, with the lines that their code has now.
        let evidence = if check.kind == CheckKind::SentBack { Vec::new() } else { evidence_lines(check) };
        let facts = std::iter::once(check.why()).chain(evidence).collect::<Vec<_>>().join("\n");
        // One compiler error stops every scenario, and need not be read for each.
        let _ = match told.get(&facts) {
            Some(name) if facts.len() > 200 => writeln!(out, "\nThe same cause as for {}.", markdown::plain(name)),
            _ => writeln!(out, "\n{}", markdown::fenced(&facts)),
        };
        told.entry(facts).or_insert(check.name.as_str());
    }
    out
}

/// It leaves the agent free to add tests and to tighten them, since a scenario, the proof or a note may ask for that.
fn limits(contract: &Contract) -> String {
    let halt = markdown::code(&format!("specdeck halt {} --reason \"…\"", contract.path));
    format!(
        "Never edit the contract, and never weaken, skip or remove a test.\n\
         If the contract cannot be met as written, say so with {halt}.\n"
    )
}

fn next_step(run: &Run) -> &'static str {
    let has = |is_it: &dyn Fn(&Check) -> bool| run.checks.iter().any(is_it);
    if has(&|check| check.kind == CheckKind::Proof && check.verdict == Verdict::Fail) {
        "Add tests or assertions that would fail if the lines listed for the proof were wrong, and delete code that \
         nothing needs. Fix any other failure in the code. Then run the lifecycle again."
    } else if set_up_fault(run).is_some() {
        "A tool, a package or an environment is missing. Install it as the project's docs say, or ask a person to, \
         and run the lifecycle again. No change to the code, the contract or its tests will help with that."
    } else if has(&|check| {
        check.verdict == Verdict::Skip && check.kind.is_scenario() && check.kind != CheckKind::Manual
    }) {
        "Write each test that a scenario names and that does not run yet, fix the code, and run the lifecycle again."
    } else if has(&|check| check.verdict == Verdict::Uncertain) && !has(&|check| check.verdict == Verdict::Fail) {
        "These could not be judged. Remove the cause that each one names, which may lie in the code or in the set-up, \
         and run the lifecycle again."
    } else {
        "Fix the code, and run the lifecycle again."
    }
}

pub fn failure_summary(run: &Run, contract: &Contract, loop_status: &LoopStatus) -> String {
    let mut out = notes_section(&loop_status.notes).trim_start().to_owned();
    let gap = if out.is_empty() { "" } else { "\n" };
    let _ = write!(out, "{gap}## Verification Failed\n\n{}\n\n### Non-passing Scenarios\n", run.head.facts.summary);
    let _ = write!(out, "{}\n### Action Required\n\n", open_checks(run, contract));
    let history = &loop_status.history;
    if !loop_status.stop_report.is_empty() {
        let _ = writeln!(
            out,
            "Stop and ask a person. More attempts will not help.\n\n{}",
            markdown::fenced(&loop_status.stop_report.join("\n"))
        );
    } else if run.checks.is_empty() {
        out.push_str("Nothing was checked, so nothing has passed.\n");
    } else if only_awaits_human(run) {
        out.push_str("Only a person can settle what is left. Stop, and ask for a ruling.\n");
    } else {
        if !history.regressions.is_empty() {
            let _ = writeln!(
                out,
                "These passed in the attempt before: {}.",
                markdown::plain(&text::listed(history.regressions.iter().map(|check| &check.name)))
            );
        }
        if let Some(attempt) = history.returned_to {
            let _ = writeln!(out, "The code is again exactly that of attempt {attempt}.");
        }
        let _ = write!(out, "{}\n{}", next_step(run), limits(contract));
    }
    out
}

/// Empty if there are none.
pub fn notes_section(notes: &[Note]) -> String {
    let item = |note: &Note| format!("- {}\n", text::harmless(&note.to_string()).replace('\n', "\n  "));
    match notes {
        [] => String::new(),
        notes => format!("\n## Reviewer's Notes\n\n{}", notes.iter().map(item).collect::<String>()),
    }
}

/// The known defects in the files that the agent may edit.
fn escapes_section(escapes: &[Escape]) -> String {
    let item =
        |escape: &Escape| format!("- {}: {}\n", text::one_line(&escape.place()), text::one_line(&escape.defect.note));
    let lead = "These defects got past every gate, and no test catches them yet. Do not build on them, or repeat them.";
    let items: String = escapes.iter().map(item).collect();
    if items.is_empty() { items } else { format!("\n## Open Escapes\n\n{lead}\n\n{items}") }
}

/// What the settings ask for beside the contract. Empty if they ask for nothing more than by default.
fn requirements_section(policy: &Policy) -> String {
    let checks = policy.checks.iter().map(|check| {
        let (name, command) = (markdown::plain(&check.settings.name), markdown::code(&check.settings.command_line()));
        let dir = Some(&check.settings.dir)
            .filter(|dir| !dir.is_root())
            .map(|dir| format!(" in {}", markdown::code(dir.as_str())));
        format!("- {name}: {command}{} must exit 0\n", dir.unwrap_or_default())
    });
    let suite = (policy.suite == SuiteMode::Always).then(|| "- The whole test suite must pass\n".to_owned());
    let proof = policy.proof.as_ref().map(|proof| {
        format!("- The proof: {proof}. `specdeck prove` lists the changed lines whose mutations no test notices\n")
    });
    let items: String = checks.chain(suite).chain(proof).collect();
    if items.is_empty() { items } else { format!("\n## Required Checks\n\n{items}") }
}

/// The contract, with all else that holds for its work.
pub fn brief(contract: &Contract, policy: &Policy, escapes: &[Escape]) -> String {
    format!("{}{}{}", contract.to_markdown(), requirements_section(policy), escapes_section(escapes))
}

/// What `loop` gives the agent. Its first round, and one that only answers notes, is a task. Any other reports a failure.
pub fn prompt(round: u32, brief: &str, run: &Run, contract: &Contract, loop_status: &LoopStatus) -> String {
    let lifecycle = markdown::code(&format!("specdeck lifecycle {}", contract.path));
    let closing = format!("Check your work with {lifecycle}, and stop when it passes. A person then reviews it.\n");
    let has_failures = !run.head.is_passing() && !only_awaits_human(run);
    if round > 1 && has_failures {
        return format!("{brief}\n{}{closing}", failure_summary(run, contract, loop_status));
    }
    let task = if loop_status.notes.is_empty() {
        "Implement this contract: write the code, and each test that a scenario names and that does not exist yet."
    } else {
        "A person has reviewed the work on this contract. Act on each of the reviewer's notes, and keep to the contract."
    };
    let to_do = if has_failures { format!("\n## Still To Do\n{}", open_checks(run, contract)) } else { String::new() };
    format!(
        "{brief}{}{to_do}\n## Your Task\n\n{task}\n{}{closing}",
        notes_section(&loop_status.notes),
        limits(contract)
    )
}
