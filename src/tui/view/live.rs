//! The Live screen: a lane for each contract and worktree at work.

use ratatui::layout::Rect;

use super::layout;
use super::pen::Pen;
use super::sheet::Sheet;
use super::text::{self, Spans};
use crate::base::text::{listed, one_line};
use crate::ledger::RunState;
use crate::review::lanes::{Lane, LaneFiles, Pace};
use crate::review::timeline;
use crate::tui::message::{Answer, Need, Pane, Place};
use crate::tui::setup::{Action, Ink};
use crate::tui::state::{short_name, verdict_ink};

/// Three lines and a gap.
const LANE_HEIGHT: usize = 4;
const ATTEMPTS_SHOWN: usize = 6;

pub fn draw(pen: &mut Pen, area: Rect) {
    let live = &pen.state.live;
    let Some(selected) = live.selected() else {
        let inside = pen.frame(area, Ink::Border, vec![pen.span("Live", Ink::Plain)], Vec::new());
        let how = format!(
            "Nobody is at work.\n \nA lane appears here as soon as an agent runs `specdeck lifecycle` or `specdeck guard`, in any worktree. \
             `specdeck loop CONTRACT -- COMMAND` drives one. {} reruns the contracts in play on each change.",
            pen.key(Action::Watch)
        );
        return pen.hint(layout::centred(inside, inside.width.min(64), 4), &how);
    };
    let [list, reader] = layout::two(area, live.focus, live.lanes.len() * LANE_HEIGHT - 1);
    let inside = pen.pane(list, Pane::List, &format!("Lanes {}", live.lanes.len()), Vec::new());
    pen.list(inside, Pane::List, live.list, (live.lanes.len(), LANE_HEIGHT), |pen, at| {
        card(pen, &live.lanes[at], inside.width.into())
    });
    let folder = pen.span(worktree(selected), Ink::Muted);
    let inside = pen.pane(reader, Pane::Reader, &selected.run.facts.name, vec![folder]);
    let mut sheet = pen.sheet(inside);
    write_details(pen, &mut sheet, selected, inside.height.into());
    pen.text(inside, Pane::Reader, live.reader.at, sheet);
}

fn worktree(lane: &Lane) -> String {
    lane.run.facts.folder.file_name().unwrap_or_default().display().to_string()
}

fn files<'a>(pen: &Pen<'a>, lane: &Lane) -> Option<&'a LaneFiles> {
    let Answer::LaneFiles(all) = pen.state.shelf.answer(&Need::LaneFiles)?.as_ref() else { return None };
    all.iter().find(|(place, _)| *place == Place::of(&lane.run)).map(|(_, files)| files)
}

fn card(pen: &mut Pen, lane: &Lane, width: usize) -> Vec<Spans> {
    let touched = files(pen, lane).map_or(&[][..], |files| &files.touched);
    let (pace, ink) = match lane.pace() {
        Pace::Halted => ("■ halted", Ink::Fail),
        Pace::Stalled => ("■ stalled", Ink::Fail),
        Pace::Partial => ("≈ partial", Ink::Muted),
        Pace::AwaitsRuling | Pace::Undecided => ("? undecided", Ink::Undecided),
        Pace::Working if lane.run.is_running() => ("▶ running", Ink::Running),
        Pace::Working => ("▶ coding", Ink::Running),
        Pace::Passed if touched.is_empty() => ("✓ passing", Ink::Pass),
        Pace::Approved if touched.is_empty() => ("◆ approved", Ink::Accepted),
        Pace::Passed | Pace::Approved => ("≈ stale", Ink::Muted),
        Pace::Failing => ("✗ failing", Ink::Fail),
        Pace::Interrupted => ("– interrupted", Ink::Warning),
    };
    let name = vec![pen.span(format!("{pace:<14}"), ink), pen.span(&lane.run.facts.name, Ink::Title)];
    let mut trail = vec![pen.span(format!("  attempt {:<2} ", lane.attempt()), Ink::Muted)];
    trail.push(pen.span(lane.trail.scores(ATTEMPTS_SHOWN.min(width.saturating_sub(26) / 6).max(2)), Ink::Plain));
    let age = match &lane.run.state {
        RunState::Running(_) => pen.since(lane.run.started),
        _ => format!("{} ago", pen.since(lane.last_activity)),
    };
    let agent_line = lane.agent.as_ref().filter(|agent| agent.is_working).and_then(|agent| agent.lines.last());
    let (news, ink) = match (&lane.run.state, &lane.trail) {
        (RunState::Running(activity), _) => {
            (format!("{} · {}", activity.what, pen.since(activity.since)), Ink::Running)
        }
        _ if let Some(reason) = &lane.halt => (reason.clone(), Ink::Fail),
        (_, trail) if let Some(stall) = trail.stall => (stall.reason().into(), Ink::Fail),
        (_, trail) if !trail.regressions.is_empty() => (format!("regressed: {}", names(&trail.regressions)), Ink::Fail),
        _ if !touched.is_empty() => (format!("touched since: {}", listed(touched)), Ink::Warning),
        (_, trail) if !trail.fixed.is_empty() => (format!("fixed: {}", names(&trail.fixed)), Ink::Pass),
        _ if let Some(line) = agent_line => (one_line(line), Ink::Muted),
        _ => (lane.run.facts.summary.to_string(), Ink::Muted),
    };
    if lane.is_busy() {
        pen.expire_in(1000);
    }
    vec![
        text::spread(name, vec![pen.span(worktree(lane), Ink::Accent)], width),
        text::spread(trail, vec![pen.span(age, Ink::Muted)], width),
        text::cut(vec!["  ".into(), pen.span(news, ink)], width),
    ]
}

fn names(checks: &[String]) -> String {
    listed(checks.iter().map(|name| short_name(name)))
}

fn write_details(pen: &mut Pen, sheet: &mut Sheet, lane: &Lane, height: usize) {
    let trail = &lane.trail;
    let bundle = trail.bundle(lane.subject(), lane.halt.as_deref());
    for (index, line) in bundle.iter().enumerate() {
        sheet.text(line, if index == 0 { Ink::Fail } else { Ink::Plain });
    }
    if bundle.is_empty() {
        sheet.labelled("Attempts", trail.scores(40), Ink::Plain);
        sheet.labelled("Regressed", names(&trail.regressions), Ink::Fail);
        sheet.labelled(
            "Back at",
            trail.returned_to.map(|attempt| format!("the code of attempt {attempt}")).unwrap_or_default(),
            Ink::Warning,
        );
    }
    sheet.gap();
    sheet.labelled("Fixed", names(&trail.fixed), Ink::Pass);
    if let Some(files) = files(pen, lane) {
        sheet.labelled("Changed", listed(&files.changed), Ink::Plain);
        sheet.labelled("Since", listed(&files.touched), Ink::Warning);
    }
    sheet.heading(format!("Run {}", lane.run.id));
    sheet.text(timeline::caveat(&lane.run), Ink::Warning);
    let mut outcomes: Vec<_> = lane.outcomes.iter().collect();
    outcomes.sort_by_key(|outcome| outcome.verdict.rank());
    for outcome in outcomes {
        let symbol = sheet.span(format!("{} ", outcome.verdict.symbol()), verdict_ink(outcome.verdict));
        sheet.line(vec![symbol, sheet.span(short_name(&outcome.name), Ink::Plain)]);
    }
    if let RunState::Running(activity) = &lane.run.state {
        sheet.line(vec![sheet.span(format!("▶ {}", activity.what), Ink::Running)]);
    }
    if let Some(agent) = &lane.agent {
        sheet.heading(format!("{} · round {}", agent.command, agent.round));
        // The latest words are the ones that matter, so only the reader in use gets them all.
        let room = if pen.state.focus() == Pane::Reader {
            usize::MAX
        } else {
            height.saturating_sub(sheet.lines.len()).max(3)
        };
        sheet.output(&agent.lines[agent.lines.len().saturating_sub(room)..].join("\n"));
    }
}
