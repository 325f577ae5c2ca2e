//! A list of things to read about one contract, beside the one that is being read.

use std::ops::Range;
use std::sync::Arc;

use super::reading::Reading;
use super::{Cursor, Entry, PageKind, QueryCache, ViewOptions, entries};
use crate::base::RepoPath;
use crate::ledger::{Finding, FindingKind, Run, RunId};
use crate::review::queries::detail::ContractDetail;
use crate::review::reading::diff::FileDiff;
use crate::tui::message::{Answer, ContractPlace, Pane, Query};
use crate::vcs::Change;
use crate::verdict::Check;

/// Which run a page shows. A new run never replaces the one that the user is reading.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Pin {
    /// Follows the latest run until the user starts to read.
    #[default]
    Latest,
    /// Waits for a run other than this one, and then stays on it.
    After(Option<RunId>),
    On(RunId),
}

#[derive(Debug, Default)]
pub struct Page {
    pub kind: PageKind,
    pub place: ContractPlace,
    pub pin: Pin,
    /// It is kept while the next answer is read, so that nothing flickers.
    pub answer: Option<Arc<Answer>>,
    pub entries: Vec<Entry>,
    /// The identity of the entry that the user chose. It restores the selection when the list changes.
    pub chosen: Option<String>,
    pub focus: Pane,
    pub side: Cursor,
    pub list: Cursor,
    pub reader: Cursor,
    /// Characters scrolled out of a diff's left edge.
    pub shift: usize,
    /// Acceptance has one too, for the order of its files and for what is left to read.
    pub reading: Reading,
}

impl Page {
    pub fn new(kind: PageKind, place: ContractPlace, pin: Pin) -> Self {
        let focus = if matches!(kind, PageKind::Operations(_)) { Pane::Reader } else { Pane::List };
        Self { kind, place, pin, focus, ..Self::default() }
    }

    pub fn query(&self) -> Query {
        match (self.kind, self.pin) {
            (PageKind::Comparison(runs) | PageKind::ChangesBetween(runs), _) => Query::Comparison(runs),
            (PageKind::Operations(runs), _) => Query::Operations(runs),
            (_, Pin::On(run)) => Query::ContractDetail(self.place.clone(), Some(run)),
            _ => Query::ContractDetail(self.place.clone(), None),
        }
    }

    pub fn detail_query(&self) -> Option<Query> {
        Some(self.query()).filter(|query| matches!(query, Query::ContractDetail(..)))
    }

    pub fn detail(&self) -> Option<&ContractDetail> {
        if let Answer::ContractDetail(detail) = self.answer.as_deref()? { Some(detail) } else { None }
    }

    pub fn run(&self) -> Option<&Run> {
        self.detail()?.run.as_ref()
    }

    /// The run that sets the standing, if the page shows an older one, or one of code that has since been undone.
    pub fn newer_run(&self) -> Option<RunId> {
        let (detail, shown) = (self.detail()?, self.run()?.head.id);
        detail.row.run.filter(|current| shown < *current || shown > *current && detail.is_stale)
    }

    /// Of a comparison, such as `from attempt 1 to attempt 2`.
    pub fn compared(&self) -> String {
        let Some(Answer::Comparison { comparison, .. }) = self.answer.as_deref() else { return String::new() };
        format!("from {} to {}", comparison.older.title(), comparison.newer.title())
    }

    pub fn entry(&self) -> Option<&Entry> {
        self.entries.get(self.list.at)
    }

    pub fn check_of(&self, entry: &Entry) -> Option<&Check> {
        if let Entry::Check { index, .. } = entry { self.run()?.checks.get(*index) } else { None }
    }

    pub fn diff_query(&self) -> Option<Query> {
        Some(Query::Diff(self.place.folder.clone(), self.entry()?.change()?.clone()))
    }

    /// Whether the reader is for a diff, even if that has yet to be read.
    pub fn shows_diff(&self) -> bool {
        self.diff_query().is_some() || matches!(self.entry(), Some(Entry::Finding { texts: Some(_), .. }))
    }

    /// The diff in the reader, with its file.
    pub fn diff<'a>(&'a self, cache: &'a QueryCache) -> Option<(&'a RepoPath, &'a FileDiff)> {
        if let Entry::Finding { texts: Some((path, diff)), .. } = self.entry()? {
            return Some((path, diff));
        }
        match cache.answer(&self.diff_query()?)?.as_ref() {
            Answer::Diff(diff) => Some((&self.entry()?.change()?.path, diff)),
            _ => None,
        }
    }

    /// Whether a reading list has nothing to show yet.
    pub fn is_loading(&self) -> bool {
        self.reading.list().is_none() && self.reading.failure().is_none()
    }

    /// The changed file that a key would act on.
    pub fn selected_change(&self) -> Option<&Change> {
        if self.kind.is_reading_list() { Some(&self.reading.selection()?.0.change) } else { self.entry()?.change() }
    }

    /// The rows that are selected in any diff, with their file.
    pub fn selected_rows<'a>(&'a self, cache: &'a QueryCache) -> Option<(&'a RepoPath, &'a FileDiff, Range<usize>)> {
        if self.kind.is_reading_list() {
            return self.reading.selection().map(|(file, rows)| (file.path(), &file.diff, rows));
        }
        let (path, diff) = self.diff(cache).filter(|(_, diff)| self.reader.at < diff.rows.len())?;
        Some((path, diff, self.reader.at..self.reader.at + 1))
    }

    /// The selected finding or, in the diff, the first one at the cursor's line.
    pub fn selected_finding(&self) -> Option<&Finding> {
        if !self.kind.is_reading_list() {
            return if let Entry::Finding { finding, .. } = self.entry()? { Some(finding) } else { None };
        }
        let ((_, listed), (_, rows)) = (self.reading.file_of(self.reading.spot()?)?, self.reading.selection()?);
        let mut here = listed.remarks.iter().filter(|remark| remark.rows.contains(&rows.start));
        here.find_map(|remark| self.run()?.annotations.findings.iter().find(|it| it.message.ends_with(&remark.text)))
    }

    /// A model's claim or a report of the probe. Both come with a test for the agent.
    pub fn selected_claim(&self) -> Option<&Finding> {
        self.selected_finding().filter(|finding| matches!(finding.kind, FindingKind::Claim | FindingKind::Probe))
    }

    pub fn cursor_mut(&mut self, pane: Pane) -> &mut Cursor {
        match pane {
            Pane::Side => &mut self.side,
            Pane::List => &mut self.list,
            Pane::Reader if self.kind.is_reading_list() => &mut self.reading.cursor,
            Pane::Reader => &mut self.reader,
        }
    }

    pub fn select(&mut self, at: usize) {
        if at != self.list.at {
            self.reader = Cursor::default();
            self.shift = 0;
        }
        self.list.at = at;
        self.chosen = self.entry().map(Entry::identity);
    }

    /// Switches to another contract. The old one stays on screen until the new one has been read.
    pub fn switch_to(&mut self, place: ContractPlace) {
        let (answer, entries) = (self.answer.take(), std::mem::take(&mut self.entries));
        *self = Self { place, answer, entries, list: self.list, focus: Pane::Side, ..Self::default() };
    }

    /// Shows the cached answer, if it is a new one.
    pub fn refresh(&mut self, cache: &QueryCache, options: &ViewOptions) {
        let is_preview = self.kind == PageKind::Checks && self.focus == Pane::Side;
        if is_preview {
            self.pin = Pin::Latest;
            // A proof that was asked for from the list of contracts stays in sight.
            self.chosen.take_if(|chosen| *chosen != Entry::Proof.identity());
        }
        let current = cache.answer(&self.query());
        let has_new_list = current.or(self.answer.as_ref()).is_some_and(|answer| {
            (self.kind.is_reading_list() || self.kind == PageKind::Acceptance)
                && self.reading.refresh(&self.place.folder, answer, cache, options)
        });
        if has_new_list {
            self.arrange(options);
        }
        let Some(answer) = current else { return };
        if self.answer.as_ref().is_none_or(|shown| !Arc::ptr_eq(shown, answer)) {
            self.answer = Some(answer.clone());
            self.arrange(options);
        }
        let run = self.run().map(|run| run.head.id).filter(|_| !is_preview);
        self.pin = match (self.pin, run) {
            (Pin::After(earlier), Some(run)) if Some(run) != earlier => Pin::On(run),
            (Pin::Latest, Some(run)) => Pin::On(run),
            (pin, _) => pin,
        };
        if self.focus == Pane::Reader && self.chosen.is_none() {
            self.select(self.list.at);
        }
    }

    pub fn arrange(&mut self, options: &ViewOptions) {
        let before = self.entry().map(Entry::identity);
        self.entries = self.answer.as_deref().map(|answer| entries::of(self.kind, answer, options)).unwrap_or_default();
        if let Some(list) = self.reading.list() {
            entries::sort_files(&mut self.entries, list);
        }
        let chosen =
            self.chosen.as_ref().and_then(|chosen| self.entries.iter().position(|entry| entry.identity() == *chosen));
        self.list.at = chosen.unwrap_or_else(|| entries::first_to_read(&self.entries));
        if self.entry().map(Entry::identity) != before {
            self.reader = Cursor::default();
            self.shift = 0;
        }
    }
}
