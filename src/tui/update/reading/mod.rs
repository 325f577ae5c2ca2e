//! What keys and the mouse do in the reading list.

mod folding;
mod motion;
mod search;

use super::motion::{Direction, SHIFT_STEP, distance};
use super::{ActionResult, place};
use crate::base::text::count;
use crate::review::reading::diff::WhiteSpace;
use crate::review::reading::{ReadingList, ReadingProgress};
use crate::tui::message::{Effect, FrameInfo, Pane};
use crate::tui::setup::{Action, StyleName};
use crate::tui::state::reading::{Grouping, Opening};
use crate::tui::state::{Entry, Page, PageKind, Pin, State, ViewOptions};

/// The page of a reading list, and how it is looked at.
struct ReadingScreen<'a> {
    page: &'a mut Page,
    options: &'a mut ViewOptions,
    frame: &'a FrameInfo,
}

/// What an action leads to, beyond the screen's own state.
#[derive(Default)]
struct ReadingOutcome {
    effect: Option<Effect>,
    notice: Option<ReadingNotice>,
}

enum ReadingNotice {
    Text(String),
    NothingLeft,
}

impl ReadingOutcome {
    fn saying(text: impl Into<String>) -> Self {
        Self { effect: None, notice: Some(ReadingNotice::Text(text.into())) }
    }
}

fn screen(state: &mut State) -> Option<ReadingScreen<'_>> {
    let page = state.pages.last_mut().filter(|page| page.kind.is_reading_list())?;
    Some(ReadingScreen { page, options: &mut state.options, frame: &state.frame_info })
}

/// `None` if the action means here what it means on any other page.
pub fn perform(state: &mut State, action: Action) -> Option<ActionResult<Option<Effect>>> {
    let outcome = match state.page() {
        Some(page) if page.kind.is_reading_list() => screen(state)?.perform(action)?,
        _ => lead_in(state, action)?,
    };
    Some(outcome.map(|ReadingOutcome { effect, notice }| {
        match notice {
            Some(ReadingNotice::Text(text)) => state.say(StyleName::Accent, text),
            Some(ReadingNotice::NothingLeft) => state.say(StyleName::Accent, nothing_left(state)),
            None => {}
        }
        effect
    }))
}

fn nothing_left(state: &State) -> String {
    let whole = state.page().filter(|page| page.reading.is_second_look()).and_then(|page| page.reading.whole_list());
    match whole.map_or(0, |list| list.progress().files_left) {
        0 => format!("Nothing is left to read. Press {} for Acceptance.", state.keys.name(Action::Accept)),
        left => format!(
            "Nothing new is left to read. The whole change ({}) has {} not viewed.",
            state.keys.name(Action::Diff),
            count(left, "file")
        ),
    }
}

/// For the approval dialog: how much was viewed, and a warning about what needed a person and was not.
pub fn viewed_and_left(state: &State) -> (String, Option<String>) {
    let Some((reading, whole)) = state.page().and_then(|page| Some((&page.reading, page.reading.whole_list()?))) else {
        return ("unknown, because the change cannot be read".into(), None);
    };
    let ReadingProgress { files, viewed_files, files_left, lines_left } = whole.progress();
    let mut viewed = format!("{viewed_files} of {}", count(files, "file"));
    if let folded @ 1.. = files - viewed_files - files_left {
        viewed += &format!("; {folded} more generated");
    }
    let look = state.detail().and_then(|detail| detail.second_look.as_ref()).filter(|_| reading.is_second_look());
    if let Some((look, since)) = look.zip(reading.list().map(ReadingList::progress)) {
        viewed += &format!("; {} of {} {}", since.viewed_files, since.files, look.after.since());
    }
    let left = || format!("not viewed: {} in {}", count(lines_left, "changed line"), count(files_left, "file"));
    (if files == 0 { String::new() } else { viewed }, (files_left > 0).then(left))
}

pub fn switch_wrapping(state: &mut State) {
    state.options.reading.cuts_long_lines ^= true;
    state.say(
        StyleName::Accent,
        if state.options.reading.cuts_long_lines { "Long lines are cut." } else { "Long lines wrap." },
    );
}

pub fn switch_white_space(state: &mut State) {
    let (next, text) = match state.options.reading.white_space {
        WhiteSpace::Shown => (WhiteSpace::Hidden, "The reading list hides changes of white space."),
        WhiteSpace::Hidden => (WhiteSpace::Shown, "The reading list shows changes of white space."),
    };
    state.options.reading.white_space = next;
    state.say(StyleName::Accent, text);
}

/// The keys of other pages that open the reading list, or act on one of its files.
fn lead_in(state: &mut State, action: Action) -> Option<ActionResult<ReadingOutcome>> {
    let page = state.page()?;
    let file = page.entry().filter(|entry| matches!(entry, Entry::File(..))).and_then(Entry::change);
    let path = file.filter(|_| page.focus != Pane::Side).map(|change| change.path.clone());
    let opening = match (action, path) {
        (Action::Open, Some(path)) => Opening::File(path),
        (Action::NextMatch, _) if state.options.search.is_empty() && state.is_accepting() => Opening::FirstToRead,
        (Action::Viewed, Some(path)) if state.is_accepting() => {
            let page = state.pages.last_mut()?;
            let marked = folding::mark_file(&page.reading, &mut state.options, &path);
            let next = (page.list.at + 1..page.entries.len()).find(|at| matches!(page.entries[*at], Entry::File(..)));
            page.select(next.unwrap_or(page.list.at));
            return Some(marked);
        }
        _ => return None,
    };
    let kind =
        if let PageKind::Comparison(runs) = page.kind { PageKind::ChangesBetween(runs) } else { PageKind::Changes };
    let pin = if kind == PageKind::Changes { page.pin } else { Pin::Latest };
    Some(place(state).map(|place| {
        let mut page = Page { focus: Pane::Reader, ..Page::new(kind, place, pin) };
        page.reading.opening = opening;
        state.pages.retain(|open| open.kind != kind);
        state.pages.push(page);
        ReadingOutcome::default()
    }))
}

/// Returns whether the page is a reading list. `under` is the item that was clicked.
pub fn point(state: &mut State, pane: Pane, under: Option<usize>, wheel: isize) -> bool {
    screen(state)
        .map(|mut screen| if wheel == 0 { screen.click(pane, under) } else { screen.step(pane, wheel) })
        .is_some()
}

impl ReadingScreen<'_> {
    fn perform(&mut self, action: Action) -> Option<ActionResult<ReadingOutcome>> {
        use Direction::{Back, Forward};
        let (focus, is_searching) = (self.page.focus, !self.options.search.is_empty());
        let reading = &mut self.page.reading;
        match action {
            Action::Down | Action::Up | Action::First | Action::Last | Action::PageDown | Action::PageUp => {
                let in_sight =
                    self.frame.viewport(focus).map_or(0, |shown| shown.items.chunk_by(|a, b| a == b).count());
                self.step(focus, distance(action, in_sight as u16));
            }
            Action::Left if self.page.shift == 0 => self.page.focus = Pane::List,
            Action::Left => self.page.shift = self.page.shift.saturating_sub(SHIFT_STEP),
            Action::Right if focus == Pane::List => self.page.focus = Pane::Reader,
            Action::Right => self.page.shift += SHIFT_STEP,
            Action::Back if reading.range_start.is_some() => reading.range_start = None,
            Action::NextHunk => return Some(self.hunk(Forward)),
            Action::PreviousHunk => return Some(self.hunk(Back)),
            Action::NextFile => return Some(self.file(Forward)),
            Action::PreviousFile => return Some(self.file(Back)),
            Action::NextMatch if is_searching => return Some(self.find(Forward)),
            Action::PreviousMatch if is_searching => return Some(self.find(Back)),
            Action::NextMatch => return Some(Ok(self.next_to_read(Forward))),
            Action::PreviousMatch => return Some(Ok(self.next_to_read(Back))),
            Action::Open => self.open(),
            Action::Viewed => return Some(self.mark_viewed()),
            Action::MoreContext => return Some(self.change_context(Forward)),
            Action::LessContext => return Some(self.change_context(Back)),
            Action::SelectLines => return Some(self.select_lines()),
            Action::Group => return Some(Ok(self.regroup())),
            Action::Diff if reading.has_second_look() => reading.switch_scope(self.options),
            Action::Diff => {}
            _ => return None,
        }
        Some(Ok(ReadingOutcome::default()))
    }

    fn select_lines(&mut self) -> ActionResult<ReadingOutcome> {
        let reading = &mut self.page.reading;
        if reading.range_start.take().is_none() {
            let here = reading.spot().and_then(|spot| Some((reading.outline.parts[spot.part].file, spot.row?)));
            reading.range_start = Some(here.ok_or("a selection starts on a line of code")?);
        }
        Ok(ReadingOutcome::default())
    }

    fn regroup(&mut self) -> ReadingOutcome {
        let is_proved = self.page.detail().is_some_and(|detail| detail.proof.is_some());
        let (next, text) = match self.options.reading.grouping {
            Grouping::Attention if is_proved => {
                (Grouping::Scenario, "Grouped by the scenario whose tests reach each hunk.")
            }
            Grouping::Attention => (Grouping::Path, "In the order of the paths. Grouping by scenario needs a proof."),
            Grouping::Scenario => (Grouping::Path, "In the order of the paths."),
            Grouping::Path => (Grouping::Attention, "In the order of reading."),
        };
        self.options.reading.grouping = next;
        ReadingOutcome::saying(text)
    }
}
