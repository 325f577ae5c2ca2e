//! The Live screen: a lane for each contract and worktree at work.

use ratatui::layout::Rect;

use super::context::RenderContext;
use super::layout;
use super::text::{self, Spans};
use super::text_layout::TextLayout;
use crate::base::text::{count, listed, one_line};
use crate::ledger::CheckSummary;
use crate::ledger::RunState;
use crate::review::agents::lanes::{Lane, LaneFiles, LaneStatus};
use crate::review::queries::timeline;
use crate::tui::message::{Answer, ContractPlace, Pane, Query};
use crate::tui::setup::{Action, StyleName};
use crate::tui::state::verdict_style;
use crate::verdict::Verdict;

/// Three lines and a gap.
const ROOMY_LANE: usize = 4;
/// Two lines, where the lanes would not fit otherwise.
const TIGHT_LANE: usize = 2;
const ATTEMPTS_SHOWN: usize = 6;
/// A gap, a heading and three lines of the agent's output. Passing checks share one line to make this room.
const ROOM_FOR_OUTPUT: usize = 5;

pub fn draw(cx: &mut RenderContext, area: Rect) {
    let live = &cx.state.live;
    let Some(selected) = live.selected() else {
        let inside = cx.frame(area, StyleName::Border, vec![cx.span("Live", StyleName::Plain)], Vec::new());
        let how = format!(
            "Nobody is at work.\n \nA lane appears here as soon as an agent runs `specdeck lifecycle`, in any worktree. \
             {} starts one on a contract. {} reruns the contracts in play on each change.",
            cx.key(Action::Begin),
            cx.key(Action::Watch)
        );
        return cx.hint(layout::centred(inside, inside.width.min(64), 4), &how);
    };
    let roomy_lines = live.lanes.len() * ROOMY_LANE - 1;
    let is_roomy = usize::from(layout::lanes(area, cx.state, roomy_lines)[0].height) >= roomy_lines + 2;
    let (height, lines) =
        if is_roomy { (ROOMY_LANE, roomy_lines) } else { (TIGHT_LANE, live.lanes.len() * TIGHT_LANE) };
    let [list, reader] = layout::lanes(area, cx.state, lines);
    let inside = cx.pane(list, Pane::List, &format!("Lanes {}", live.lanes.len()), Vec::new());
    let inside = Rect { height: if is_roomy { inside.height } else { (inside.height / 2 * 2).max(1) }, ..inside };
    cx.list(inside, Pane::List, live.list, (live.lanes.len(), height), |cx, at| {
        card(cx, &live.lanes[at], inside.width.into(), is_roomy)
    });
    let folder = cx.span(selected.worktree_name(), StyleName::Muted);
    let inside = cx.pane(reader, Pane::Reader, &selected.run.facts.name, vec![folder]);
    let mut text_layout = cx.text_layout(inside);
    write_details(cx, &mut text_layout, selected, inside.height.into());
    cx.text(inside, Pane::Reader, live.reader.at, text_layout);
}

fn files<'a>(cx: &RenderContext<'a>, lane: &Lane) -> Option<&'a LaneFiles> {
    let Answer::LaneFiles(all) = cx.state.cache.answer(&Query::LaneFiles)?.as_ref() else { return None };
    all.iter().find(|(place, _)| *place == ContractPlace::of(&lane.run)).map(|(_, files)| files)
}

fn card(cx: &mut RenderContext, lane: &Lane, width: usize, is_roomy: bool) -> Vec<Spans> {
    let touched = files(cx, lane).map_or(&[][..], |files| &files.touched);
    let (status, style) = match lane.status() {
        LaneStatus::Halted => ("■ halted", StyleName::Fail),
        LaneStatus::Stalled => ("■ stalled", StyleName::Fail),
        LaneStatus::Stopped => ("■ stopped", StyleName::Fail),
        LaneStatus::Partial => ("≈ partial", StyleName::Muted),
        LaneStatus::AwaitsRuling | LaneStatus::Undecided => ("? undecided", StyleName::Undecided),
        LaneStatus::Working if lane.run.is_running() => ("▶ running", StyleName::Running),
        LaneStatus::Working => ("▶ coding", StyleName::Running),
        LaneStatus::Passed if touched.is_empty() => ("✓ passing", StyleName::Pass),
        LaneStatus::Approved if touched.is_empty() => ("◆ approved", StyleName::Accepted),
        LaneStatus::Passed | LaneStatus::Approved => ("≈ stale", StyleName::Muted),
        LaneStatus::Failing => ("✗ failing", StyleName::Fail),
        LaneStatus::Interrupted => ("– interrupted", StyleName::Warning),
    };
    let mut name = vec![cx.span(format!("{status:<14}"), style), cx.span(&lane.run.facts.name, StyleName::Title)];
    let has_findings = lane.findings > 0 && matches!(lane.status(), LaneStatus::Passed | LaneStatus::AwaitsRuling);
    // The count stands before the name, since a long name is cut.
    name.splice(
        1..1,
        has_findings.then(|| cx.span(format!("▲ {}  ", count(lane.findings, "finding")), StyleName::Warning)),
    );
    let mut history = vec![cx.span(format!("  attempt {:<2} ", lane.attempt()), StyleName::Muted)];
    let attempts = width.saturating_sub(if is_roomy { 26 } else { 56 }) / 6;
    history.push(cx.span(lane.history.scores(attempts.clamp(2, ATTEMPTS_SHOWN)), StyleName::Plain));
    let age = match &lane.run.state {
        RunState::Running(_) => cx.since(lane.run.started),
        _ => format!("{} ago", cx.since(lane.last_activity)),
    };
    let agent_line = lane.agent.as_ref().filter(|agent| agent.is_working).and_then(|agent| agent.lines.last());
    let (news, style) = match (&lane.run.state, &lane.history) {
        (RunState::Running(activity), _) => {
            (format!("{} · {}", activity.what, cx.since(activity.since)), StyleName::Running)
        }
        _ if let Some(reason) = &lane.halt => (reason.clone(), StyleName::Fail),
        _ if let Some(failure) = lane.failure() => (one_line(failure), StyleName::Fail),
        (_, history) if let Some(stall) = history.stall => (stall.reason().into(), StyleName::Fail),
        (_, history) if !history.regressions.is_empty() => {
            (format!("regressed: {}", names(&history.regressions)), StyleName::Fail)
        }
        _ if !touched.is_empty() => (format!("touched since: {}", listed(touched)), StyleName::Warning),
        _ if let Some(totals) = lane.proof.filter(|totals| totals.weak() > 0) => {
            (format!("proof: {totals}"), StyleName::Warning)
        }
        (_, history) if !history.fixed.is_empty() => (format!("fixed: {}", names(&history.fixed)), StyleName::Pass),
        _ if let Some(line) = agent_line => (one_line(line), StyleName::Muted),
        _ => (lane.run.facts.score().to_string(), StyleName::Muted),
    };
    if lane.is_busy() {
        cx.expire_in(1000);
    }
    let (news, age) = (vec!["  ".into(), cx.span(news, style)], vec![cx.span(age, StyleName::Muted)]);
    let first = text::spread(name, vec![cx.span(lane.worktree_name(), StyleName::Accent)], width);
    if is_roomy {
        vec![first, text::spread(history, age, width), text::cut(news, width)]
    } else {
        vec![first, text::spread([history, news].concat(), age, width)]
    }
}

fn names(checks: &[CheckSummary]) -> String {
    listed(checks.iter().map(CheckSummary::id))
}

fn write_details(cx: &mut RenderContext, text_layout: &mut TextLayout, lane: &Lane, height: usize) {
    let history = &lane.history;
    let stop_report = history.stop_report(lane.subject(), lane.halt.as_deref());
    text_layout.text(lane.failure().unwrap_or_default(), StyleName::Fail);
    for (index, line) in stop_report.iter().enumerate() {
        text_layout.text(line, if index == 0 { StyleName::Fail } else { StyleName::Plain });
    }
    if stop_report.is_empty() {
        text_layout.labelled("Attempts", history.scores(40), StyleName::Plain);
        text_layout.labelled("Regressed", names(&history.regressions), StyleName::Fail);
        text_layout.labelled(
            "Back at",
            history.returned_to.map(|attempt| format!("the code of attempt {attempt}")).unwrap_or_default(),
            StyleName::Warning,
        );
    }
    text_layout.gap();
    text_layout.labelled("Fixed", names(&history.fixed), StyleName::Pass);
    text_layout.labelled("Proof", lane.proof.map(|totals| totals.to_string()).unwrap_or_default(), StyleName::Plain);
    if let Some(files) = files(cx, lane) {
        text_layout.labelled("Changed", listed(&files.changed), StyleName::Plain);
        text_layout.labelled("Since", listed(&files.touched), StyleName::Warning);
    }
    text_layout.heading(format!("Attempt {}", lane.attempt()));
    text_layout.text(timeline::caveat(&lane.run), StyleName::Warning);
    let mut outcomes: Vec<_> = lane.outcomes.iter().collect();
    outcomes.sort_by_key(|outcome| outcome.verdict.rank());
    let is_tight = lane.agent.is_some()
        && cx.state.focus() != Pane::Reader
        && text_layout.lines.len() + outcomes.len() + ROOM_FOR_OUTPUT > height;
    let passes = outcomes.extract_if(.., |it| is_tight && it.verdict == Verdict::Pass && !it.is_ruled);
    let passes: Vec<_> = passes.map(|it| it.id().to_string()).collect();
    for outcome in outcomes {
        let symbol = text_layout.span(format!("{} ", outcome.verdict.symbol()), verdict_style(outcome.verdict));
        let judgment =
            text_layout.span(if outcome.is_ruled { "  a person's judgment" } else { "" }, StyleName::Accepted);
        text_layout.line(vec![symbol, text_layout.span(outcome.id().to_string(), StyleName::Plain), judgment]);
    }
    if !passes.is_empty() {
        let symbol = text_layout.span(format!("{} ", Verdict::Pass.symbol()), StyleName::Pass);
        text_layout.line(vec![symbol, text_layout.span(passes.join(", "), StyleName::Plain)]);
    }
    if let RunState::Running(activity) = &lane.run.state {
        text_layout.line(vec![text_layout.span(format!("▶ {}", activity.what), StyleName::Running)]);
    }
    if let Some(agent) = &lane.agent {
        // The round comes first, since a preset's command is cut. The first run is before any round.
        let round = if agent.round == 0 { "Next".into() } else { format!("Round {}", agent.round) };
        text_layout.heading(format!("{round} · {}", agent.command));
        // The end of the output matters most, so all of it is shown only while this pane has the focus.
        let room = if cx.state.focus() == Pane::Reader {
            usize::MAX
        } else {
            height.saturating_sub(text_layout.lines.len()).max(1)
        };
        text_layout.output(&agent.lines[agent.lines.len().saturating_sub(room)..].join("\n"));
    }
}
