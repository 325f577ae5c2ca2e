//! The list of contracts: filtered, sorted and grouped.

use std::cmp::Reverse;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

use super::{Cursor, ViewOptions};
use crate::base::RepoPath;
use crate::review::queries::standing::StandingRow;
use crate::review::run::uncontracted;
use crate::rules::standings::Standing;
use crate::tui::contract_index::ContractIndex;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Sorting {
    #[default]
    Attention,
    Name,
    LatestRun,
}

impl Sorting {
    pub fn next(self) -> Self {
        match self {
            Self::Attention => Self::Name,
            Self::Name => Self::LatestRun,
            Self::LatestRun => Self::Attention,
        }
    }

    pub fn phrase(self) -> &'static str {
        match self {
            Self::Attention => "by attention",
            Self::Name => "by name",
            Self::LatestRun => "by latest run",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ListItem {
    Folder(RepoPath),
    /// An index into the overview's rows.
    Contract(usize),
}

#[derive(Debug, Default)]
pub struct ContractList {
    pub shown: Vec<ListItem>,
    pub cursor: Cursor,
    pub selected: Option<RepoPath>,
    /// Until the user presses a key, the selection stays on whatever is first.
    pub is_chosen: bool,
    pub filter: String,
    pub sorting: Sorting,
    pub is_grouped: bool,
}

impl ContractList {
    pub fn arrange(&mut self, rows: &[StandingRow], index: &ContractIndex, options: &ViewOptions) {
        let (matcher, filter) = (SkimMatcherV2::default().ignore_case(), self.filter.to_lowercase());
        let words: Vec<_> = filter.split_whitespace().map(|word| (word, index.search(word))).collect();
        let score = |row: &StandingRow| -> Option<i64> {
            // Paths share so many letters that a fuzzy match would keep them all.
            let holds = |word: &str| {
                [row.path.as_str(), row.standing.word()].iter().any(|text| text.to_lowercase().contains(word))
            };
            let scores = words.iter().map(|(word, is_part_of)| {
                matcher.fuzzy_match(&row.name, word).or_else(|| (holds(word) || is_part_of(&row.path)).then_some(0))
            });
            scores.sum()
        };
        let wanted = rows.iter().enumerate().filter(|(_, row)| !options.attention_only || needs_attention(row));
        let mut found: Vec<_> = wanted.filter_map(|(index, row)| Some((index, row, score(row)?))).collect();
        match self.sorting {
            Sorting::Attention => {
                found.sort_by_key(|(_, row, _)| (row.at_rest, !row.stalled, !uncontracted::is_stand_in(&row.path)));
            }
            Sorting::Name => found.sort_by_cached_key(|(_, row, _)| row.name.to_lowercase()),
            Sorting::LatestRun => found.sort_by_key(|(_, row, _)| Reverse(row.run)),
        }
        let folder = |row: &StandingRow| row.path.parent().filter(|_| self.is_grouped);
        found.sort_by_cached_key(|(_, row, score)| (folder(row), Reverse(*score)));
        let groups = found.chunk_by(|a, b| folder(a.1) == folder(b.1)).flat_map(|group| {
            let heading = group.first().and_then(|(_, row, _)| folder(row)).map(ListItem::Folder);
            heading.into_iter().chain(group.iter().map(|(index, ..)| ListItem::Contract(*index)))
        });
        self.shown = groups.collect();

        let is_selected = |at: &usize| {
            self.row_at(rows, *at).is_some_and(|row| !self.is_chosen || Some(&row.path) == self.selected.as_ref())
        };
        let places = 0..self.shown.len();
        let at =
            places.clone().find(is_selected).or_else(|| places.into_iter().find(|at| self.row_at(rows, *at).is_some()));
        self.select(rows, at.unwrap_or(0));
    }

    pub fn row_at<'a>(&self, rows: &'a [StandingRow], at: usize) -> Option<&'a StandingRow> {
        match self.shown.get(at)? {
            ListItem::Contract(index) => rows.get(*index),
            ListItem::Folder(_) => None,
        }
    }

    pub fn select(&mut self, rows: &[StandingRow], at: usize) {
        self.cursor.at = at;
        self.selected = self.row_at(rows, at).map(|row| row.path.clone());
    }
}

fn needs_attention(row: &StandingRow) -> bool {
    match row.at_rest {
        _ if uncontracted::is_stand_in(&row.path) => true,
        Standing::New | Standing::Stamped => false,
        // Sealed work that passes waits for an approval.
        Standing::Passing => row.sealed,
        _ => true,
    }
}
