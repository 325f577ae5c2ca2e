//! A pull request's report as Markdown: first the approval, findings and proof of each contract, then what fails.

use std::collections::BTreeMap;

use crate::base::markdown::{code, fenced, plain};
use crate::base::{Error, text};
use crate::cli::output;
use crate::ledger::EventKind;
use crate::review::agents::briefing;
use crate::review::stamps::verify_stamps::{Unstamped, Verified};
use crate::review::team::pull_request::{ContractReport, PullRequest};
use crate::rules::answers::PathAnswer;
use crate::rules::proofs;
use crate::rules::{Approval, is_stand_in};
use crate::vcs::ObjectId;
use crate::verdict::proof::ProofTotals;
use crate::verdict::{Check, Verdict};

/// In bytes. GitHub refuses a comment of more than 65,536 characters.
const LONGEST: usize = 60_000;
/// Of one list, so that it does not crowd out the others.
const MOST_ITEMS: usize = 20;
/// In characters.
const LONGEST_LINE: usize = 400;
const LONGEST_CAUSE: usize = 2000;

pub fn as_markdown(checked: Result<&PullRequest, &Error>) -> String {
    let checked = match checked {
        Ok(checked) => checked,
        Err(error) => {
            return format!("## ✗ specdeck could not check this branch\n\n{}\n", cause(&error.to_string()));
        }
    };
    let mut blocks = vec![headline(checked)];
    let merged =
        |target: &ObjectId| format!("This is the result of merging the branch with its target, at {}.", target.short());
    blocks.extend(checked.merged_with.as_ref().map(merged));
    blocks.extend(without_a_contract(checked));
    blocks.extend(checked.contracts.iter().flat_map(|report| contract(report, checked)));
    blocks.extend(section("What fails", failures(checked)));
    blocks.extend(section("Warnings", bullets(checked.warnings.iter().map(|warning| line(warning)))));
    blocks.extend(section("Who answers for the change", answers(checked)));
    blocks.extend(section("Unchecked", unchecked(checked)));
    within_limit(blocks)
}

/// Whole blocks are left out, so that no code fence stays open.
fn within_limit(blocks: Vec<String>) -> String {
    let mut out = String::new();
    for block in blocks {
        if out.len() + block.len() > LONGEST {
            return out + "The rest is too long to show. `specdeck guard` and `specdeck verify-stamps` print it all.\n";
        }
        out += &format!("{block}\n\n");
    }
    out
}

fn line(prose: &str) -> String {
    plain(&text::shortened(prose, LONGEST_LINE))
}

fn cause(said: &str) -> String {
    fenced(&text::shortened(said, LONGEST_CAUSE))
}

fn section(title: &str, blocks: Vec<String>) -> Vec<String> {
    if blocks.is_empty() { blocks } else { [vec![format!("### {title}")], blocks].concat() }
}

/// One block, or none for an empty list.
fn bullets(items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut items = items.into_iter();
    let mut lines: Vec<_> = items.by_ref().take(MOST_ITEMS).map(|item| format!("- {item}")).collect();
    let more = items.count();
    if more > 0 {
        lines.push(format!("- and {more} more"));
    }
    if lines.is_empty() { lines } else { vec![lines.join("\n")] }
}

/// Passing is not being approved, and the first line must not let one be taken for the other.
fn headline(checked: &PullRequest) -> String {
    let is_approved = !checked.contracts.is_empty() && checked.contracts.iter().all(|report| report.approval.is_some());
    let is_unchecked = checked.guard.paths.values().any(|answer| matches!(answer, PathAnswer::Unchecked(_)));
    let verdict = if !checked.passed() {
        "✗ specdeck: fails"
    } else if checked.guard.is_draft {
        "✓ specdeck: only contracts change, and they are fit to verify"
    } else if is_unchecked {
        "✓ specdeck: passes, but no contract answers for some of the change"
    } else if checked.not_yet_stamped.is_empty() && !checked.stamps.stamps.is_empty() {
        if checked.stamps.stamps.iter().any(|found| found.stands_in) {
            "✓ specdeck: passes, and is approved"
        } else {
            "✓ specdeck: passes, and is stamped"
        }
    } else if is_approved || checked.approval.is_some() {
        "✓ specdeck: passes, and is approved"
    } else if checked.not_yet_stamped.is_empty() {
        "✓ specdeck: passes, and needs no approval"
    } else {
        "✓ specdeck: passes, but is not approved"
    };
    format!("## {verdict}")
}

fn without_a_contract(checked: &PullRequest) -> Vec<String> {
    let of_changes = checked.stamps.stamps.iter().filter(|found| found.stamp.path.as_ref().is_some_and(is_stand_in));
    let section = |found: &Verified| {
        [
            format!("### {} (no contract)", line(&found.stamp.name)),
            format!("**Approval:** {}", approval(None, Some(found), checked)),
        ]
    };
    of_changes.flat_map(section).collect()
}

fn contract(report: &ContractReport, checked: &PullRequest) -> Vec<String> {
    let (run, findings) = (&report.run, &report.run.annotations.findings);
    let stamp = checked.stamps.stamps.iter().find(|found| found.stamp.path.as_ref() == Some(&report.contract.path));
    let found = if findings.is_empty() { "none".into() } else { findings.len().to_string() };
    let mut blocks = vec![
        format!("### {} ({})", line(&report.contract.name), code(report.contract.path.as_str())),
        format!("**Approval:** {}", approval(report.approval.as_ref(), stamp, checked)),
        format!("**Findings:** {found}"),
    ];
    blocks.extend(bullets(findings.iter().map(|finding| format!("**{}**: {}", finding.kind, line(&finding.message)))));
    blocks.push(format!("**Proof:** {}", proof(report, stamp)));
    let places = report.proof.iter().flat_map(proofs::weak_places);
    blocks.extend(bullets(places.map(|place| {
        format!("**{}** {}: {}", place.first.state, code(&place.to_string()), line(&proofs::cause(place.first)))
    })));
    blocks.extend(run.annotations.probe.as_ref().map(|summary| format!("**Probe:** {}", line(summary))));
    blocks.push(format!("**Checks:** {}", output::summary(run)));
    let judged = run.checks.iter().filter(|check| check.is_judgment());
    let mut judgments: Vec<_> = judged.map(|check| line(&format!("{}: {}", check.id(), check.why()))).collect();
    if let Some(Verified { stamp, .. }) = stamp.filter(|_| judgments.is_empty()) {
        judgments.extend(stamp.rulings.iter().map(|scenario| line(&format!("{scenario}: ruled by a person"))));
        judgments.extend(stamp.waived.iter().map(|waiver| line(&format!("waived: {waiver}"))));
    }
    blocks.extend(bullets(judgments));
    blocks
}

fn approval(approval: Option<&Approval>, stamp: Option<&Verified>, checked: &PullRequest) -> String {
    let by = |who: &str| match &checked.signers {
        Some(list) => format!("{}, with a signature that {} lists", line(who), code(list.as_str())),
        None => format!("{} (not signed, so anyone who can push could have written this)", line(who)),
    };
    let later = [&checked.not_yet_stamped, &checked.stamps.unstamped].map(Vec::len).into_iter().sum();
    match (stamp.filter(|found| found.state.holds()), approval) {
        (Some(Verified { commit, stamp, state, stands_in, .. }), _) => {
            let who = by(stamp.approved_by.as_deref().unwrap_or_default());
            let later = (later > 0)
                .then(|| format!(" **No approval covers {} of this branch.**", text::count(later, "commit")));
            if *stands_in {
                return format!(
                    "by {who}. It was synced, which is enough: no stamp is needed.{}",
                    later.unwrap_or_default()
                );
            }
            format!(
                "by {who}. The stamp on {} is {}.{}",
                commit.short(),
                line(&state.to_string()),
                later.unwrap_or_default()
            )
        }
        (None, Some(approval)) => {
            format!("by {}. It counts here once it is stamped, since this clone gave it.", by(&approval.signer.who))
        }
        (None, None) if stamp.is_some() => "none, because its stamp does not hold.".into(),
        (None, None) => "none for this code.".into(),
    }
}

fn proof(report: &ContractReport, stamp: Option<&Verified>) -> String {
    let in_stamp = stamp.filter(|found| found.state.holds()).and_then(|found| found.stamp.proof.clone());
    let in_approval = report.approval.as_ref().map(|approval| ProofTotals::describe(approval.result.proof));
    match (&report.proof, in_stamp.or(in_approval)) {
        (Some(proof), _) => ProofTotals::of(proof).to_string(),
        (None, Some(totals)) => format!("{}, as the reviewer saw it", line(&totals)),
        (None, None) => ProofTotals::describe(None),
    }
}

fn failures(checked: &PullRequest) -> Vec<String> {
    let PullRequest { guard, stamps, .. } = checked;
    let failed = |owner: String, check: &Check| {
        let said = [vec![check.why()], briefing::evidence_lines(check)].concat().join("\n");
        format!(
            "{} **{}** in {owner}: {}\n\n{}",
            check.verdict.symbol(),
            check.verdict.word(),
            line(&check.name),
            cause(&said)
        )
    };
    let is_open = |check: &&Check| check.verdict != Verdict::Pass;
    let mut checks = Vec::new();
    for run in guard.runs.iter().filter(|run| !guard.holds(run)) {
        let owner = code(run.head.subject.contract.as_str());
        checks.extend(run.checks.iter().filter(is_open).map(|check| failed(owner.clone(), check)));
    }
    checks.extend(guard.unclaimed.iter().filter(is_open).map(|check| failed("the change as a whole".into(), check)));
    let more = checks.len().saturating_sub(MOST_ITEMS);
    checks.truncate(MOST_ITEMS);
    if more > 0 {
        checks.push(format!("And {more} more."));
    }

    let broken = guard.broken.iter().map(|(_, problem)| line(&problem.to_string()));
    let stray =
        guard.unpermitted().map(|(path, why)| format!("Nobody answers for {}: {}", code(path.as_str()), line(why)));
    let stamp = |found: &Verified| {
        format!("The stamp on {} does not pass: {}", found.commit.short(), line(&found.state.to_string()))
    };
    let unstamped = |Unstamped { commit, paths }: &Unstamped| {
        format!(
            "No approval covers {}, which changes {}. Approve it, and then sync or stamp",
            commit.id.short(),
            line(&text::listed(paths))
        )
    };
    let stamps = stamps.failing().map(stamp).chain(stamps.unstamped.iter().map(unstamped));
    let sent_back = checked.sent_back.iter().map(|event| {
        let notes =
            if let EventKind::Rejection { notes, .. } = &event.kind { text::listed(notes) } else { String::new() };
        let what = if is_stand_in(&event.subject.contract) {
            "This change".into()
        } else {
            format!("The work on {}", code(event.subject.contract.as_str()))
        };
        format!("{what} was sent back by {}, and is still here unchanged: {}", line(&event.signer.who), line(&notes))
    });
    [checks, bullets(sent_back.chain(broken).chain(stray)), bullets(stamps)].concat()
}

fn answers(checked: &PullRequest) -> Vec<String> {
    let mut by_answer = BTreeMap::<_, Vec<_>>::new();
    for (path, answer) in &checked.guard.paths {
        by_answer.entry(answer.to_string()).or_default().push(code(&text::shortened(path.as_str(), LONGEST_LINE)));
    }
    bullets(by_answer.into_iter().map(|(answer, paths)| format!("{}: {}", text::listed(paths), line(&answer))))
}

fn unchecked(checked: &PullRequest) -> Vec<String> {
    let clauses = checked.contracts.iter().flat_map(|report| &report.run.annotations.unchecked);
    bullets(clauses.map(|clause| format!("{} ({})", line(&clause.text), line(&clause.why))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_report_is_cut_between_blocks_and_says_so() {
        let report = within_limit(vec![cause(&"é".repeat(LONGEST_CAUSE)); 100]);
        assert!(report.len() < 65_000 && report.ends_with("print it all.\n"));
        assert_eq!(report.matches("```").count() % 2, 0);
    }
}
