//! The Acceptance screen: is the contract right, and did it all pass?

use ratatui::layout::{Margin, Rect};

use super::context::RenderContext;
use super::text_layout::TextLayout;
use super::{contract_text, layout, page, proof, reading, text, verdicts};
use crate::base::text::count;
use crate::ledger::Run;
use crate::review::queries::detail::ContractDetail;
use crate::rules::is_stand_in;
use crate::rules::standings::Standing;
use crate::tui::message::{Pane, RunJob};
use crate::tui::setup::{Action, StyleName};
use crate::tui::state::Page;
use crate::tui::update::awaits_merge;
use crate::vcs::ObjectId;
use crate::verdict::CheckKind;
use crate::verdict::Excuse;

const MOST_HEADLINES: usize = 2;

pub fn draw(cx: &mut RenderContext, area: Rect, page: &Page) {
    let mut answer = cx.text_layout(area.inner(Margin::new(1, 0)));
    if let Some((style, words)) = page.detail().map(|detail| headline(cx, page, detail)) {
        answer.text(words, style);
    }
    // These stay in sight, however much stands above the verdicts in the list.
    let verdicts = page.detail().map(|detail| verdicts::by_gate(cx, detail, answer.width)).unwrap_or_default();
    answer.lines.truncate(MOST_HEADLINES);
    if !verdicts.is_empty() {
        answer.lines.insert(0, text::cut(verdicts, answer.width).into());
    }
    let [head, rest] = layout::rows(area, 1 + answer.lines.len().max(1) as u16);
    let head = head.inner(Margin::new(1, 0));
    let mut title = vec![
        cx.span("Acceptance", StyleName::Title),
        cx.span(" · ", StyleName::Muted),
        cx.span(cx.title_of(page), StyleName::Title),
    ];
    let tests = page.run().and_then(|run| run.annotations.tests);
    title.extend(tests.map(|counts| cx.span(format!(" · {counts}"), StyleName::Plain)));
    cx.put(head, 0, text::spread(title, reading::progress(cx, page), head.width.into()));
    cx.lines(layout::rows(head, 1)[1], 0, answer);
    let panes = layout::three(rest, cx.state, usize::from(rest.height) * 2 / 5 + 1);
    let mut text_layout = TextLayout::new(cx.theme, layout::text_width(panes[0]));
    if let Some((detail, contract)) = page.detail().and_then(|detail| Some((detail, detail.contract.as_ref()?))) {
        if is_stand_in(&contract.path) {
            text_layout.text("No contract says. The note of your approval will.", StyleName::Muted);
            for commit in detail.commits.iter().rev() {
                text_layout.gap();
                text_layout.text(&commit.message, StyleName::Plain);
            }
        } else {
            contract_text::write_terms(&mut text_layout, detail, contract);
        }
    }
    let side = page::draw_beside(cx, panes, text_layout.lines.len(), page);
    let is_sealed = page.detail().is_none_or(|detail| {
        detail.contract.is_none()
            || is_stand_in(&detail.row.path)
            || detail.seal.is_some()
            || detail.row.standing == Standing::Stamped
    });
    let aside = (!is_sealed && side.width > 44).then(|| cx.span("not sealed", StyleName::Muted));
    let question = if is_stand_in(&page.place.contract) { "What is it for?" } else { "Is the contract right?" };
    let inside = cx.pane(side, Pane::Side, question, aside.into_iter().collect());
    cx.text(inside, Pane::Side, page.side.at, text_layout);
}

fn headline(cx: &RenderContext, page: &Page, detail: &ContractDetail) -> (StyleName, String) {
    let is_latest = detail.run.as_ref().map(|run| run.head.id) == detail.row.run;
    let (_, proof_style, proof) = proof::summary(cx, page);
    if let Some((RunJob::Complete(_) | RunJob::Prove(..) | RunJob::Challenge(_), doing)) = &cx.state.jobs.running {
        let then = if cx.state.jobs.after_run.is_some() { " It is approved if all passes." } else { "" };
        let doing = if doing.is_empty() { "starting" } else { doing };
        let way_out = cx.state.overlay.is_none().then(|| format!(" {} cancels.", cx.key(Action::Cancel)));
        return (StyleName::Running, format!("▶ {doing}.{then}{}", way_out.unwrap_or_default()));
    }
    let has_suite = |run: &Run| run.checks.iter().any(|check| check.kind == CheckKind::Suite);
    if detail.run_to_complete().is_some_and(|run| is_stand_in(&detail.row.path) || has_suite(run)) {
        return (
            StyleName::Undecided,
            format!("? Press {} to approve; the suite runs once more.", cx.key(Action::Accept)),
        );
    }
    if detail.run_to_complete().is_some() {
        return (
            StyleName::Undecided,
            format!(
                "? The scenarios pass, and the suite has not run; {proof}. Press {} to run it.",
                cx.key(Action::Accept)
            ),
        );
    }
    match (detail.row.standing, detail.approvable_run()) {
        (Standing::Stamped, _) => {
            let commit = detail.stamped_commit.as_ref().map_or("", ObjectId::short);
            let next = if awaits_merge(cx.state) {
                format!("Press {} to merge it.", cx.key(Action::Stamp))
            } else {
                format!("{} shows what was approved.", cx.key(Action::Diff))
            };
            (StyleName::Accepted, format!("● Stamped: commit {commit} carries the approval. {next}"))
        }
        (Standing::Approved, _) if is_latest => (
            StyleName::Accepted,
            if page.place.revision.is_some() {
                format!(
                    "◆ Approved. Press {} to share that, or {} to stamp.",
                    cx.key(Action::Sync),
                    cx.key(Action::Stamp)
                )
            } else {
                format!("◆ Approved. Press {} to stamp.", cx.key(Action::Stamp))
            },
        ),
        (_, Ok(run)) => {
            let ruled = run.checks.iter().filter(|check| check.ruling.is_some()).count();
            let waived = run.checks.iter().filter(|check| check.is_waived()).count();
            let tally = [
                (ruled, "ruled"),
                (waived, "waived"),
                (
                    run.checks
                        .iter()
                        .flat_map(|check| check.excused_tests())
                        .filter(|(_, excuse)| *excuse == Excuse::FailsAtBase)
                        .count(),
                    "failing at base",
                ),
                (run.annotations.unchecked.len(), "unchecked"),
            ];
            let mut parts = vec![format!("{} changed", count(detail.changes.len(), "file"))];
            parts.extend(
                tally.iter().filter(|(number, _)| *number > 0).map(|(number, word)| format!("{number} {word}")),
            );
            if run.checks.is_empty() {
                parts.push("nothing checked".into());
            }
            let tally = format!("{}; {proof}", parts.join(", "));
            match run.annotations.findings.len() {
                _ if !detail.sent_notes.is_empty() => {
                    (StyleName::Warning, format!("↩ {tally}. You sent it back: check your notes."))
                }
                0 if matches!(proof_style, StyleName::Warning | StyleName::Undecided) => {
                    (StyleName::Warning, format!("▲ {tally}. Press {} to read the change.", cx.key(Action::Diff)))
                }
                0 => (StyleName::Pass, format!("✓ {tally}. Press {} to approve.", cx.key(Action::Accept))),
                findings => (StyleName::Warning, format!("▲ {tally}. Read {} first.", count(findings, "finding"))),
            }
        }
        (Standing::Failing | Standing::Halted | Standing::Broken, Err(why))
            if !detail.is_stale || detail.contract.is_none() =>
        {
            (StyleName::Fail, format!("✗ {}", why.cause))
        }
        (_, Err(why)) => match &detail.run {
            Some(run) if !detail.is_stale && !run.head.facts.skipped_boundaries => {
                (StyleName::Undecided, format!("? {}", why.cause))
            }
            _ => (StyleName::Undecided, format!("? {}. Press {} to run it.", why.cause, cx.key(Action::Rerun))),
        },
    }
}
