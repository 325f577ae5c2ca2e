//! All that the cockpit knows. Each screen has a state of its own.

mod cache;
mod contracts;
mod entries;
mod history;
mod live;
mod overlay;
mod page;
mod page_kind;
mod picker;
pub mod reading;

use std::collections::VecDeque;

pub use cache::QueryCache;
pub use contracts::{ContractList, ListItem, Sorting};
use crossterm::event::KeyEvent;
pub use entries::Entry;
pub use history::{History, TimelineItem};
pub use live::Live;
pub use overlay::{Dialog, Intent, Overlay};
pub use page::{Page, Pin};
pub use page_kind::PageKind;
pub use picker::{Picker, PickerSubject};
use regex::{Regex, RegexBuilder};

use super::message::{ContractPlace, Decision, FrameInfo, Overview, Pane, Query, RunJob, Screen};
use super::setup::{Keymap, StyleName};
use crate::base::Result;
use crate::ledger::Time;
use crate::review::decide::drop_hunk::DroppedHunk;
use crate::review::queries::detail::ContractDetail;
use crate::review::queries::standing::StandingRow;
use crate::rules::standings::Standing;
use crate::start::plans::PlanRow;
use crate::verdict::Verdict;

#[derive(Debug, Default)]
pub struct State {
    pub now: Time,
    pub keys: Keymap,
    pub banner: Option<String>,
    /// `None` until it has been read.
    pub overview: Option<Result<Overview>>,
    pub screen: Screen,
    pub contracts: ContractList,
    /// The selected contract's checks, on the Contracts screen.
    pub preview: Page,
    pub live: Live,
    pub history: History,
    /// How far the Record screen is scrolled.
    pub record: Cursor,
    /// The pages that were opened on top of the screen. The last one is shown.
    pub pages: Vec<Page>,
    pub overlay: Option<Overlay>,
    pub options: ViewOptions,
    pub jobs: Jobs,
    pub notice: Option<(StyleName, String)>,
    pub cache: QueryCache,
    pub frame_info: FrameInfo,
    /// Key presses that wait until the data they act on has been read.
    pub typeahead: VecDeque<KeyEvent>,
    /// The editor or `setup` is about to start. What is typed until then is meant for it, and must not act here.
    pub is_lending_terminal: bool,
}

/// How the user has chosen to look at things.
#[derive(Debug, Default)]
pub struct ViewOptions {
    pub attention_only: bool,
    pub side_by_side: bool,
    pub search: String,
    pub reading: reading::ReadingOptions,
    pub marks: reading::MarkEdits,
}

impl ViewOptions {
    /// Finds the search term in any letter case.
    pub fn pattern(&self) -> Option<Regex> {
        let term = Some(&self.search).filter(|term| !term.is_empty())?;
        RegexBuilder::new(&regex::escape(term)).case_insensitive(true).build().ok()
    }
}

/// The runs and decisions that this cockpit has asked for.
#[derive(Debug, Default)]
pub struct Jobs {
    /// The job in progress, and its latest progress message.
    pub running: Option<(RunJob, String)>,
    pub queue: VecDeque<RunJob>,
    pub watches: bool,
    /// An approval that waits for the suite to end.
    pub after_run: Option<(ContractPlace, Decision)>,
    /// The approval's dialog opens as soon as the run of this work has passed, unless a key is pressed first.
    pub approves_next: Option<ContractPlace>,
    /// The work whose suite is to start once its latest run has been read.
    pub completes_next: Option<ContractPlace>,
    /// The dialog that is offered as soon as the pending decision is recorded: a stamp, or a merge.
    pub offered_next: Option<Query>,
    /// The work whose agent the pending decision resumes. Live then follows it.
    pub followed_next: Option<ContractPlace>,
    /// The hunks that can be brought back, the latest last.
    pub dropped: Vec<(ContractPlace, Box<DroppedHunk>)>,
    /// How many confirmed decisions are still being recorded.
    pub pending_decisions: usize,
}

impl Jobs {
    /// What the proof of this contract is doing, while it runs or waits for its turn.
    pub fn proving(&self, place: &ContractPlace) -> Option<&str> {
        let is_it = |job: &RunJob| matches!(job, RunJob::Prove(own, _) if own == place);
        match &self.running {
            Some((job, doing)) if is_it(job) => Some(if doing.is_empty() { "starting" } else { doing }),
            _ => self.queue.iter().any(is_it).then_some("waiting for the run"),
        }
    }
}

/// In text that only scrolls, `at` is the first line shown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Cursor {
    pub at: usize,
    pub top: usize,
}

impl State {
    pub fn new(keys: Keymap, banner: Option<String>) -> Self {
        let mut state = Self { keys, banner, ..Self::default() };
        state.preview.focus = Pane::Side;
        state
    }

    pub fn overview(&self) -> Option<&Overview> {
        self.overview.as_ref()?.as_ref().ok()
    }

    pub fn rows(&self) -> &[StandingRow] {
        self.overview().map_or(&[], |overview| &overview.rows)
    }

    pub fn plans(&self) -> &[PlanRow] {
        self.overview().map_or(&[], |overview| &overview.plans)
    }

    pub fn page(&self) -> Option<&Page> {
        self.pages.last().or((self.screen == Screen::Contracts).then_some(&self.preview))
    }

    pub fn page_mut(&mut self) -> Option<&mut Page> {
        self.pages.last_mut().or((self.screen == Screen::Contracts).then_some(&mut self.preview))
    }

    pub fn focus(&self) -> Pane {
        match (self.page(), self.screen) {
            (Some(page), _) => page.focus,
            (None, Screen::Live) => self.live.focus,
            (None, Screen::Record) => Pane::Reader,
            (None, _) => self.history.focus,
        }
    }

    pub fn set_focus(&mut self, pane: Pane) {
        match (self.screen, self.page_mut()) {
            (_, Some(page)) => page.focus = pane,
            (Screen::Live, None) => self.live.focus = pane,
            (Screen::Record, None) => {}
            (_, None) => self.history.focus = pane,
        }
    }

    pub fn panes(&self) -> &'static [Pane] {
        let has_side = self.pages.last().map_or(self.screen != Screen::Live, |page| page.kind == PageKind::Acceptance);
        if has_side { &[Pane::Side, Pane::List, Pane::Reader] } else { &[Pane::List, Pane::Reader] }
    }

    pub fn is_accepting(&self) -> bool {
        self.page().is_some_and(|page| page.kind == PageKind::Acceptance)
    }

    pub fn is_in_contract_list(&self) -> bool {
        self.pages.is_empty() && self.focus() == Pane::Side
    }

    pub fn cursor_mut(&mut self, pane: Pane) -> &mut Cursor {
        match (self.pages.last_mut(), self.screen, pane) {
            (Some(page), ..) => page.cursor_mut(pane),
            (None, Screen::Record, _) => &mut self.record,
            (None, _, Pane::Side) => &mut self.contracts.cursor,
            (None, Screen::Contracts, _) => self.preview.cursor_mut(pane),
            (None, Screen::Live, Pane::List) => &mut self.live.list,
            (None, Screen::Live, Pane::Reader) => &mut self.live.reader,
            (None, Screen::History, Pane::List) => &mut self.history.list,
            (None, Screen::History, Pane::Reader) => &mut self.history.grid,
        }
    }

    pub fn selected_contract(&self) -> Option<ContractPlace> {
        self.contracts.selected.clone()
    }

    /// The contract that a key would act on.
    pub fn place(&self) -> Option<ContractPlace> {
        match (self.pages.last(), self.screen) {
            (Some(page), _) => Some(page.place.clone()),
            (None, Screen::Live) => self.live.selected().map(|lane| ContractPlace::of(&lane.run)),
            (None, Screen::Record) => None,
            (None, _) => self.history.visited.clone().or_else(|| self.selected_contract()),
        }
    }

    /// The query for the details of [`Self::place`].
    pub fn subject_query(&self) -> Option<Query> {
        let place = self.place()?;
        Some(self.page().and_then(Page::detail_query).unwrap_or(Query::ContractDetail(place, None)))
    }

    pub fn detail(&self) -> Option<&ContractDetail> {
        self.cache.detail(&self.subject_query()?).ok()
    }

    /// What has to be read for this screen, most urgent first.
    pub fn queries(&self) -> Vec<Query> {
        let shown = match (self.page(), self.screen) {
            (Some(page), _) => {
                let own = [self.place().map(|_| page.query()), page.diff_query()];
                let diffs = page.reading.queries().map(Some);
                if page.kind.is_reading_list() {
                    diffs.chain(own).collect()
                } else {
                    own.into_iter().chain(diffs).collect()
                }
            }
            (None, Screen::Live) => vec![Some(Query::LaneFiles)],
            (None, Screen::Record) => vec![Some(Query::Record)],
            (None, _) => vec![self.place().map(Query::Timeline)],
        };
        let of_overlay = match &self.overlay {
            Some(Overlay::Planning(query)) => Some(query.clone()),
            Some(Overlay::Picker(picker)) => picker.query(),
            _ => None,
        };
        let mut queries: Vec<_> = of_overlay.into_iter().chain(shown.into_iter().flatten()).collect();
        queries.extend(self.subject_query().filter(|query| !queries.contains(query)));
        queries
    }

    pub fn say(&mut self, style: StyleName, message: impl Into<String>) {
        self.notice = Some((style, message.into()));
    }
}

pub fn verdict_style(verdict: Verdict) -> StyleName {
    match verdict {
        Verdict::Pass => StyleName::Pass,
        Verdict::Fail => StyleName::Fail,
        Verdict::Skip | Verdict::Uncertain | Verdict::PendingReview => StyleName::Undecided,
    }
}

pub fn standing_style(standing: Standing) -> StyleName {
    match standing {
        Standing::Halted | Standing::Broken | Standing::Failing => StyleName::Fail,
        Standing::Undecided => StyleName::Undecided,
        Standing::Running => StyleName::Running,
        Standing::Passing => StyleName::Pass,
        Standing::Approved | Standing::Stamped => StyleName::Accepted,
        Standing::New => StyleName::Muted,
    }
}
