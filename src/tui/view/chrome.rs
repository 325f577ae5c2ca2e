//! The header and the footer around every screen.

use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;
use tui_input::Input;

use super::context::RenderContext;
use super::layout;
use super::text::{self, Spans};
use crate::ledger::FindingKind;
use crate::rules::is_stand_in;
use crate::rules::standings::Standing;
use crate::rules::{seals, verdicts, waivers};
use crate::tui::message::{Pane, Screen};
use crate::tui::setup::{Action, StyleName};
use crate::tui::state::{Entry, Overlay, Page, PageKind, State};
use crate::tui::update::{awaits_merge, is_available};
use crate::vcs::Vcs;
use crate::verdict::proof::ProofTotals;
use crate::verdict::{PathFinding, Verdict};

const MOST_MESSAGE_LINES: usize = 4;
const TABS: [(Screen, Action); 4] = [
    (Screen::Contracts, Action::Contracts),
    (Screen::Live, Action::Live),
    (Screen::History, Action::History),
    (Screen::Record, Action::Record),
];

/// Returns the area between the header and the footer.
pub fn draw(cx: &mut RenderContext, area: Rect) -> Rect {
    let state = cx.state;
    let padded = |area: Rect| area.inner(Margin::new(1, 0));
    let [header, rest] = layout::rows(area, 1);
    draw_header(cx, padded(header));

    let mut notices = cx.text_layout(padded(area));
    if let Some(banner) = &state.banner {
        notices.line(vec![cx.span(banner, StyleName::Accepted)]);
    }
    for warning in state.overview().iter().flat_map(|overview| &overview.warnings) {
        notices.item(cx.span("! ", StyleName::Warning), warning, StyleName::Warning);
    }
    let [above, rest] = layout::rows(rest, notices.lines.len().min(MOST_MESSAGE_LINES) as u16);
    cx.lines(padded(above), 0, notices);

    let mut message = cx.text_layout(padded(area));
    if let Some((style, notice)) = &state.notice {
        message.text(notice, *style);
    }
    // A message stays until a key is pressed, and whoever watches an agent presses none.
    let keeps_keys = state.screen == Screen::Live && state.page().is_none() && state.overlay.is_none();
    let height = (message.lines.len().min(MOST_MESSAGE_LINES) + usize::from(keeps_keys)).max(1) as u16;
    let [body, footer] = layout::rows(rest, rest.height.saturating_sub(height));
    match &state.overlay {
        Some(Overlay::Filter(input)) => draw_input(cx, padded(footer), "Filter ", input),
        Some(Overlay::Search(input)) => draw_input(cx, padded(footer), "Search ", input),
        _ if keeps_keys => {
            let [above, keys] = layout::rows(padded(footer), height - 1);
            cx.lines(above, 0, message);
            draw_keys(cx, keys);
        }
        _ if !message.lines.is_empty() => {
            cx.lines(padded(footer), 0, message);
        }
        Some(_) => {}
        None => draw_keys(cx, padded(footer)),
    }
    body
}

fn draw_header(cx: &mut RenderContext, area: Rect) {
    let state = cx.state;
    let calling = state.live.lanes.iter().filter(|lane| lane.status().needs_human()).count();
    let tabs = TABS.map(|(screen, action)| {
        let style = if screen == state.screen { cx.theme[StyleName::Accent].bold().underlined() } else { Style::new() };
        let mut tab =
            vec![cx.span(format!("  {} ", cx.key(action)), StyleName::Muted), text::span(action.label(), style)];
        if screen == Screen::Live && calling > 0 {
            tab.push(cx.span(format!(" •{calling}"), StyleName::Warning));
        }
        (screen, tab)
    });
    let room = usize::from(area.width).saturating_sub(tabs.iter().map(|(_, tab)| text::width(tab)).sum());
    let mut left = vec![cx.span("specdeck", StyleName::Accent).patch_style(Style::new().bold())];
    let base = state.detail().or(state.page().and_then(Page::detail)).map(|detail| detail.base.to_string());
    if let Some(overview) = state.overview() {
        left.push(cx.span(format!("  {}", overview.root.file_name().unwrap_or_default().display()), StyleName::Title));
        left.extend(overview.revision.as_ref().map(|revision| cx.span(format!(" at {revision}"), StyleName::Title)));
        if overview.unshared > 0 {
            left.push(
                cx.span(format!(" · {} not shared ({})", overview.unshared, cx.key(Action::Sync)), StyleName::Warning),
            );
        }
        if state.jobs.watches {
            left.push(cx.span(" · watching", StyleName::Running));
        }
        left.push(match &state.jobs.running {
            Some((_, doing)) => {
                cx.span(format!(" ▶ {}", if doing.is_empty() { "starting" } else { doing }), StyleName::Running)
            }
            None if overview.vcs == Vcs::None => cx.span(format!(" · {}", overview.vcs.word()), StyleName::Muted),
            None => cx.span(
                format!(" · {} · base {}", overview.vcs.word(), base.as_ref().unwrap_or(&overview.base)),
                StyleName::Muted,
            ),
        });
    }
    let mut line = text::fit(left, room);
    for (screen, tab) in tabs {
        let place = Rect { x: area.x + text::width(&line) as u16, width: text::width(&tab) as u16, ..area };
        cx.frame_info.tabs.push((place, screen));
        line.extend(tab);
    }
    cx.put(area, 0, line);
}

pub fn draw_input(cx: &mut RenderContext, area: Rect, label: &str, input: &Input) {
    let [lead, field] = layout::columns(area, label.len() as u16);
    cx.put(lead, 0, vec![cx.span(label, StyleName::Accent)]);
    let input = Input::new(input.value().replace('\n', "↵")).with_cursor(input.cursor());
    let scrolled = input.visual_scroll(usize::from(field.width).saturating_sub(1));
    let mut hidden = 0;
    let shown = input.value().chars().skip_while(|character| {
        hidden += unicode_width::UnicodeWidthChar::width(*character).unwrap_or(0);
        hidden <= scrolled
    });
    cx.put(field, 0, vec![cx.span(shown.collect::<String>(), StyleName::Plain)]);
    let caret = Position::new(field.x + input.visual_cursor().saturating_sub(scrolled) as u16, field.y);
    cx.caret = field.contains(caret).then_some(caret);
}

pub fn hint(cx: &RenderContext, key: &str, label: &str) -> Spans {
    vec![cx.span(key, StyleName::Accent), cx.span(format!(" {label}  "), StyleName::Muted)]
}

fn draw_keys(cx: &mut RenderContext, area: Rect) {
    let state = cx.state;
    let of = |action: Action| {
        hint(
            cx,
            &cx.key(action),
            match action {
                Action::Accept if state.is_accepting() => "approve",
                Action::Stamp if awaits_merge(state) => "merge",
                Action::Begin if state.detail().is_some_and(|detail| detail.has_agent_at_work) => "stop agent",
                Action::SendWeakLines if is_on_a_report(state) => "send report",
                Action::Dismiss if is_on_a_report(state) => "intended",
                Action::SendWeakLines if state.page().and_then(Page::selected_claim).is_some() => "send claim",
                Action::NextMatch if state.is_accepting() && state.options.search.is_empty() => "read",
                _ => action.label(),
            },
        )
    };
    let has_key = |action: &Action| !state.keys.names(*action).is_empty();
    let last: Spans = [Action::Help, Action::Quit].into_iter().filter(has_key).flat_map(of).collect();
    let mut line = Spans::new();
    for next in useful_actions(state).into_iter().filter(has_key).map(of) {
        if text::width(&line) + text::width(&next) + text::width(&last) <= usize::from(area.width) + 2 {
            line.extend(next);
        }
    }
    cx.put(area, 0, [line, last].concat());
}

/// What can be done here and now, the most useful first.
pub fn useful_actions(state: &State) -> Vec<Action> {
    use Action::*;
    let only = |is_useful: bool, actions: &[Action]| if is_useful { actions.to_vec() } else { Vec::new() };
    let in_jj = state.overview().is_some_and(|overview| overview.vcs == Vcs::Jj);
    let detail = state.detail();
    let is_approved = detail.is_some_and(|detail| detail.row.standing == Standing::Approved);
    let is_stamped = detail.is_some_and(|detail| detail.row.standing == Standing::Stamped);
    let is_open = !is_approved && !is_stamped;
    let proof = detail.and_then(|detail| detail.proof.as_deref()).map(ProofTotals::of);
    let may_approve =
        detail.is_some_and(|detail| detail.approvable_run().is_ok() || detail.run_to_complete().is_some());
    let is_unstarted = detail.is_some_and(|detail| detail.row.standing == Standing::New);
    let is_template =
        detail.and_then(|detail| detail.contract.as_ref()).is_some_and(|own| seals::check_sealable(own).is_err());
    let urgent = [
        only(state.jobs.running.is_some(), &[Cancel]),
        only(state.page().and_then(Page::newer_run).is_some(), &[Newest]),
        only(!state.options.search.is_empty(), &[NextMatch, PreviousMatch]),
        only(is_approved || awaits_merge(state), &[Stamp]),
        only(state.page().and_then(Page::selected_claim).is_some(), &[SendWeakLines]),
        only(is_open && matches!(state.page().and_then(Page::entry), Some(Entry::Proof)), &[SendWeakLines]),
    ];
    let usual = match (state.page(), state.screen, state.focus()) {
        (_, Screen::Contracts, _) if state.rows().is_empty() => {
            [vec![SetUp, New], only(!state.plans().is_empty(), &[Plans])].concat()
        }
        _ if state.place().is_none() => {
            only(state.screen != Screen::Contracts || !state.contracts.filter.is_empty(), &[Back])
        }
        (Some(page), _, Pane::Side) if state.pages.is_empty() && page.place.revision.is_some() => {
            vec![Open, Diff, Accept, SendBack, Rerun, Prove, RunWaiting, Together, Sync, Search]
        }
        (Some(page), _, Pane::Side) if state.pages.is_empty() && is_stand_in(&page.place.contract) => {
            vec![Open, Diff, Accept, Rerun, Prove, New, SetUp, Search]
        }
        (Some(page), ..) if page.kind.is_reading_list() => super::reading::useful_actions(page),
        (Some(_), _, Pane::Side) if state.pages.is_empty() => {
            let next = [only(is_template, &[Edit]), only(is_unstarted, &[Begin, Seal])].concat();
            let often = vec![Open, Rerun, Accept, Diff, Prove, Seal, New, Search];
            [next, often, vec![Begin, Challenge, RerunAll, Edit, Watch, Attention, Sort]].concat()
        }
        (Some(page), _, focus) => {
            let check = page.entry().and_then(|entry| page.check_of(entry));
            let is_rulable =
                page.run().zip(check).is_some_and(|(run, check)| verdicts::check_rulable(run, &check.name).is_ok());
            let is_waivable = matches!(page.entry(), Some(Entry::Violation(..) | Entry::Message { .. }))
                || check.is_some_and(|check| check.verdict != Verdict::Pass && waivers::is_waivable(check));
            let scenarios = detail.and_then(|detail| detail.contract.as_ref()).map_or(&[][..], |own| own.scenarios());
            let selected = scenarios.iter().find(|own| page.entry().is_some_and(|entry| entry.identity() == own.name));
            let is_unbound = selected.is_some_and(|scenario| scenario.selectors.is_empty());
            let is_diff = page.entry().and_then(Entry::change).is_some();
            [
                only(is_unbound, &[Bind]),
                only(is_rulable, &[Pass, Fail]),
                only(matches!(page.entry(), Some(Entry::Violation(_, PathFinding::Outside))), &[Allow]),
                only(state.options.search.is_empty() && !page.reading.outline.stops.is_empty(), &[NextMatch]),
                only(
                    state.is_accepting() && is_open,
                    &[if is_available(state, Accept) { Accept } else { Rerun }, SendBack],
                ),
                only(is_open && proof.is_some_and(|totals| totals.weak() > 0), &[SendWeakLines]),
                only(is_open && may_approve && proof.is_none(), &[Prove]),
                only(is_stamped, &[Diff]),
                only(is_waivable, &[Waive]),
                only(matches!(page.entry(), Some(Entry::Finding { .. })), &[Dismiss]),
                only(focus != Pane::Reader, &[Open]),
                only(is_diff, &[NextHunk, Split]),
                only(in_jj && matches!(page.kind, PageKind::Comparison(_)), &[Operations]),
                only(page.kind == PageKind::Checks, &[Rerun, Accept]),
                vec![Comment, Edit, Back, Search, Copy, NextPane, DropHunk, BringBack, Begin],
            ]
            .concat()
        }
        (None, Screen::Live, _) => [
            only(
                state
                    .live
                    .selected()
                    .and_then(|lane| lane.agent.as_ref())
                    .is_some_and(|agent| agent.is_working || !may_approve),
                &[Begin],
            ),
            vec![Open, Accept, Diff, SendBack, Dismiss, Prove, Rerun, Begin, Edit, Copy, NextPane],
        ]
        .concat(),
        (None, ..) => [vec![Open, Diff, Mark], only(in_jj, &[Operations]), vec![NextPane, Back]].concat(),
    };
    let mut all = Vec::new();
    for action in [urgent.concat(), usual].concat() {
        if !all.contains(&action) && is_available(state, action) {
            all.push(action);
        }
    }
    all
}

fn is_on_a_report(state: &State) -> bool {
    state.page().and_then(Page::selected_claim).is_some_and(|finding| finding.kind == FindingKind::Probe)
}
