//! The reading list: a file tree beside one continuous diff of all files.

mod document;
mod tree;

use ratatui::layout::{Margin, Rect};
use unicode_width::UnicodeWidthStr;

use super::context::RenderContext;
use super::text::{self, Spans};
use super::{diff_proof, layout};
use crate::base::RepoPath;
use crate::base::text::count;
use crate::review::reading::diff::WhiteSpace;
use crate::review::reading::{Attention, ListedFile, ProofCounts, ReadingList};
use crate::tui::message::{Answer, Pane};
use crate::tui::setup::{Action, StyleName};
use crate::tui::state::reading::OutlineSection;
use crate::tui::state::{Page, PageKind};
use crate::vcs::Vcs;
use crate::verdict::proof::LineState;

/// Below this width the diff has the whole screen while it is in use.
const ROOM_FOR_BOTH: u16 = 120;
/// With less room beside the path, the proof's totals leave out the names of their marks.
const ROOM_FOR_LEGEND: usize = 64;

pub fn draw(cx: &mut RenderContext, area: Rect, page: &Page) {
    let caveats = caveats(cx, page);
    let [head, body] = layout::rows(area, 1 + u16::from(!caveats.is_empty()));
    let head = head.inner(Margin::new(1, 0));
    cx.put(head, 0, text::spread(title(cx, page), progress(cx, page), head.width.into()));
    cx.put(head, 1, text::cut(caveats, head.width.into()));
    let Some(list) = page.reading.list().filter(|list| !list.files.is_empty()) else {
        let inside = cx.frame(body, StyleName::Border, Vec::new(), Vec::new());
        return cx.hint(inside, why_empty(cx, page));
    };
    let tree_width = match page.focus {
        _ if area.width >= ROOM_FOR_BOTH => (area.width / 4).clamp(34, 48),
        Pane::Reader => 0,
        _ => (area.width / 2).min(40),
    };
    let [left, right] = layout::columns(body, tree_width);
    if tree_width > 0 {
        tree::draw(cx, left, page, list);
    }
    let path = page.reading.spot().and_then(|spot| page.reading.file_of(spot)).map(|(file, _)| file.path().as_str());
    let path = path.unwrap_or_default();
    let room = usize::from(right.width).saturating_sub(path.width());
    let inside = cx.pane(right, Pane::Reader, path, proof_totals(cx, page, room));
    document::draw(cx, inside, page, list);
}

fn why_empty<'a>(cx: &RenderContext, page: &'a Page) -> &'a str {
    match (page.answer.as_deref(), page.reading.failure(), page.reading.list()) {
        (Some(Answer::Failed(why)), ..) => why,
        (_, Some(why), _) => why,
        (.., None) => "Reading the change…",
        _ if cx.state.overview().is_some_and(|overview| overview.vcs == Vcs::None) => {
            "Without version control, the changed files are unknown."
        }
        _ => "No file differs from base.",
    }
}

fn title(cx: &RenderContext, page: &Page) -> Spans {
    let subject = match page.kind {
        PageKind::ChangesBetween(_) => page.compared(),
        _ => cx.title_of(page),
    };
    vec![
        cx.span("Reading list", StyleName::Title),
        cx.span(" · ", StyleName::Muted),
        cx.span(subject, StyleName::Title),
    ]
}

/// Such as `3/17 viewed · 212 lines left`. An approval is of the whole change, so a second look counts all that is left.
pub fn progress(cx: &RenderContext, page: &Page) -> Spans {
    let shown = page.reading.outline.progress;
    let whole = page.reading.whole_list().filter(|_| page.reading.is_second_look()).map(ReadingList::progress);
    let (progress, scope) = whole.filter(|it| it.files_left > 0).map_or((shown, ""), |whole| (whole, " in all"));
    let left = match (progress.files_left, progress.lines_left) {
        _ if shown.files == 0 => return Vec::new(),
        (0, _) => "nothing left".into(),
        (files, 0) => format!("{} left{scope}", count(files, "file")),
        (_, lines) => format!("{} left{scope}", count(lines, "line")),
    };
    let which = if page.reading.is_second_look() { "new " } else { "" };
    vec![
        cx.span(format!("{}/{} {which}viewed", shown.viewed_files, shown.files), StyleName::Plain),
        cx.span(" · ", StyleName::Muted),
        cx.span(left, StyleName::Accent),
    ]
}

/// All that makes this screen show something else than the whole, present change.
fn caveats(cx: &RenderContext, page: &Page) -> Spans {
    let (mut caveats, reading) = (Vec::new(), &page.reading);
    if page.newer_run().is_some() && cx.state.jobs.running.is_none() {
        caveats.push(cx.span(format!("An older run: {} shows the latest", cx.key(Action::Newest)), StyleName::Warning));
    } else if page.detail().is_some_and(|detail| detail.is_stale) {
        caveats.push(cx.span(format!("The run is stale: {} reruns", cx.key(Action::Rerun)), StyleName::Warning));
    }
    if cx.state.options.reading.white_space == WhiteSpace::Hidden {
        caveats.push(cx.span("White space hidden", StyleName::Warning));
    }
    if let Some(look) = page.detail().and_then(|detail| detail.second_look.as_ref()) {
        let (since, key) = (look.after.since(), cx.key(Action::Diff));
        let scope = match (reading.has_second_look(), reading.is_second_look()) {
            (true, true) => format!("Changed {since} ({key}: all)"),
            (true, false) => format!("The whole change ({key}: only {since})"),
            (false, _) => format!("No file of it changed {since}"),
        };
        caveats.push(cx.span(scope, StyleName::Accent));
        if look.from_trunk > 0 {
            caveats.push(cx.span(look.trunk_phrase(), StyleName::Muted));
        }
    }
    caveats.into_iter().flat_map(|caveat| [cx.span(" · ", StyleName::Muted), caveat]).skip(1).collect()
}

/// It is also the legend of the gutter.
fn proof_totals(cx: &RenderContext, page: &Page, room: usize) -> Spans {
    let Some(detail) = page.detail() else { return Vec::new() };
    let Some(proof) = &detail.proof else { return vec![cx.span("not proved", StyleName::Muted)] };
    let mut totals = vec![cx.span("all files: ", StyleName::Muted)];
    totals.extend(diff_proof::counts(cx, ProofCounts::of(&proof.lines), &diff_proof::STATES, room >= ROOM_FOR_LEGEND));
    if !proof.complete {
        totals.push(cx.span("so far", StyleName::Muted));
    }
    if let Some(last) = totals.last_mut() {
        last.content = last.content.trim_end().to_owned().into();
    }
    totals
}

fn section_title(section: &OutlineSection) -> &str {
    match section {
        OutlineSection::Attention(Attention::Noted) => "Your notes",
        OutlineSection::Attention(Attention::Finding) => "Read first",
        OutlineSection::Attention(Attention::Report) => "Differs or crashes",
        OutlineSection::Attention(Attention::LooseOrUnrun) => "Loose or unrun",
        OutlineSection::Attention(Attention::Code) => "Product code",
        OutlineSection::Attention(Attention::OtherFile) => "Other files",
        OutlineSection::Attention(Attention::Test) => "Tests",
        OutlineSection::Attention(Attention::Rearranged) => "Moved, renamed or reformatted",
        OutlineSection::Attention(Attention::Generated) => "Lock and generated files",
        OutlineSection::Scenario(name) => name,
        OutlineSection::NoScenario => "Under no scenario",
        OutlineSection::All => "",
    }
}

/// The loose and unrun lines, and the added and removed ones, of some hunks of a file.
fn sizes(cx: &RenderContext, listed: &ListedFile, hunks: impl Iterator<Item = usize>) -> Spans {
    let (mut proof, mut added, mut removed) = (ProofCounts::default(), 0, 0);
    for one in hunks.map(|hunk| &listed.hunks[hunk]) {
        proof = proof + one.proof;
        added += one.hunk.added;
        removed += one.hunk.removed;
    }
    let mut spans = diff_proof::counts(cx, proof, &diff_proof::STATES[1..3], false);
    if added > 0 {
        spans.push(cx.span(format!("+{added}"), StyleName::Pass));
    }
    if added > 0 && removed > 0 {
        spans.push(" ".into());
    }
    if removed > 0 {
        spans.push(cx.span(format!("−{removed}"), StyleName::Fail));
    }
    spans
}

/// What another page's list says about a changed file: whether it is viewed, and its sizes.
pub fn file_summary(cx: &RenderContext, page: &Page, path: &RepoPath) -> Option<Spans> {
    let list = page.reading.list()?;
    let listed = &list.files[list.index_of(path)?];
    let word = if listed.is_viewed { "viewed " } else { "" };
    Some([vec![cx.span(word, StyleName::Muted)], sizes(cx, listed, 0..listed.hunks.len())].concat())
}

/// The actions that the footer offers, the most useful first.
pub fn useful_actions(page: &Page) -> Vec<Action> {
    use Action::*;
    let reading = &page.reading;
    if reading.range_start.is_some() {
        return vec![Comment, Back];
    }
    let is_on_heading = page.focus == Pane::List || reading.spot().is_some_and(|spot| spot.row.is_none());
    let has_drafts = page.detail().is_some_and(|detail| !detail.drafts.is_empty());
    let is_done = reading.outline.stops.is_empty();
    let selected = reading.spot().and_then(|spot| reading.file_of(spot)).map(|(_, listed)| listed);
    let is_outside = selected.is_some_and(ListedFile::is_violation);
    let is_weak = selected.is_some_and(|listed| listed.proof[LineState::Loose] + listed.proof[LineState::Unrun] > 0);
    let is_unproved = page.detail().is_some_and(|detail| detail.proof.is_none());
    let first = [
        (is_outside, Allow),
        (page.selected_claim().is_some(), Dismiss),
        (page.selected_claim().is_some(), SendWeakLines),
        (has_drafts, SendBack),
        (is_done, Accept),
        (!is_done, NextMatch),
        (true, Viewed),
        (is_on_heading, Open),
        (true, Comment),
        (is_weak && page.selected_claim().is_none(), SendWeakLines),
        (is_unproved, Prove),
    ];
    let first = first.into_iter().filter(|(is_useful, _)| *is_useful).map(|(_, action)| action);
    first
        .chain([
            Back,
            BringBack,
            DropHunk,
            MoreContext,
            Search,
            NextHunk,
            NextFile,
            SelectLines,
            Group,
            Split,
            WhiteSpace,
            Wrap,
            Edit,
        ])
        .collect()
}
