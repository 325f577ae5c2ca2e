//! One contract's runs and decisions, on the History screen.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use super::Cursor;
use crate::ledger::{CheckSummary, Origin, RunHead, RunId};
use crate::review::queries::timeline::Timeline;
use crate::tui::message::{Answer, ContractPlace, Pane, RunPair};

/// An index into the timeline's runs or marks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TimelineItem {
    Run(usize),
    Mark(usize),
}

#[derive(Debug, Default)]
pub struct History {
    place: ContractPlace,
    /// A contract of another worktree. It is shown until the user selects one in the list.
    pub visited: Option<ContractPlace>,
    pub answer: Option<Arc<Answer>>,
    /// Newest first.
    pub items: Vec<TimelineItem>,
    /// The grid's rows: the scenarios of all runs, then the other checks.
    pub checks: Vec<CheckSummary>,
    pub marked: Option<RunId>,
    pub focus: Pane,
    pub list: Cursor,
    pub grid: Cursor,
}

impl History {
    pub fn timeline(&self) -> Option<&Timeline> {
        if let Answer::Timeline(timeline) = self.answer.as_deref()? { Some(timeline) } else { None }
    }

    pub fn refresh(&mut self, place: ContractPlace, answer: &Arc<Answer>) {
        if self.answer.as_ref().is_some_and(|shown| Arc::ptr_eq(shown, answer)) {
            return;
        }
        if place != self.place {
            *self = Self { place, focus: self.focus, visited: self.visited.take(), ..Self::default() };
        }
        let selected = self.selected().map(|run| run.id);
        self.answer = Some(answer.clone());
        let Answer::Timeline(Timeline { runs, marks }) = answer.as_ref() else {
            self.items.clear();
            self.checks.clear();
            return;
        };
        self.items = (0..marks.len())
            .map(TimelineItem::Mark)
            .rev()
            .chain((0..runs.len()).map(TimelineItem::Run).rev())
            .collect();
        self.items.sort_by_key(|item| match *item {
            TimelineItem::Run(index) => Reverse(runs[index].0.started),
            TimelineItem::Mark(index) => Reverse(marks[index].at),
        });
        let mut known = HashSet::new();
        let mut outcomes: Vec<_> = runs.iter().rev().flat_map(|(_, outcomes)| outcomes).collect();
        outcomes.sort_by_key(|outcome| !outcome.kind.is_scenario());
        self.checks = outcomes.into_iter().filter(|outcome| known.insert(outcome.id())).cloned().collect();
        self.grid.at = self.grid.at.min(self.checks.len().saturating_sub(1));
        let column = runs.iter().position(|(run, _)| Some(run.id) == selected);
        self.select_column(column.unwrap_or(runs.len().saturating_sub(1)));
    }

    /// The selected run's index or, for a decision, that of the run before it.
    pub fn column(&self) -> Option<usize> {
        self.items
            .iter()
            .skip(self.list.at)
            .find_map(|item| if let TimelineItem::Run(index) = item { Some(*index) } else { None })
    }

    pub fn select_column(&mut self, column: usize) {
        if let Some(at) = self.items.iter().position(|item| *item == TimelineItem::Run(column)) {
            self.list.at = at;
        }
    }

    pub fn selected(&self) -> Option<&RunHead> {
        self.timeline()?.runs.get(self.column()?).map(|(run, _)| run)
    }

    /// The selected run and the marked one. With none marked, the other is the last run that ended before it.
    pub fn pair(&self) -> Result<RunPair, String> {
        let selected = self.selected().ok_or("there is no run to compare")?.id;
        let runs = self.timeline().into_iter().flat_map(|timeline| &timeline.runs).map(|(run, _)| run);
        let before =
            runs.rev().find(|run| run.id < selected && run.has_ended() && run.facts.origin != Origin::Imported);
        let other = self.marked.filter(|marked| *marked != selected).or(before.map(|run| run.id));
        let other = other.ok_or("there is no earlier run to compare with")?;
        Ok(RunPair { older: other.min(selected), newer: other.max(selected) })
    }
}
