//! The list of contracts: filtered, sorted and grouped.

use std::cmp::Reverse;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

use super::{Cursor, ViewOptions};
use crate::base::RepoPath;
use crate::review::queries::standing::StandingRow;
use crate::rules::is_stand_in;
use crate::rules::standings::Standing;
use crate::tui::message::{ContractPlace, Overview};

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
    pub selected: Option<ContractPlace>,
    /// Until the user presses a key, the selection stays on whatever is first.
    pub is_chosen: bool,
    pub filter: String,
    pub sorting: Sorting,
    pub is_grouped: bool,
}

impl ContractList {
    pub fn arrange(&mut self, overview: Option<&Overview>, options: &ViewOptions) {
        let Some(overview @ Overview { rows, index, .. }) = overview else {
            self.shown.clear();
            return self.select(None, 0);
        };
        let (matcher, filter) = (SkimMatcherV2::default().ignore_case(), self.filter.to_lowercase());
        let words: Vec<_> = filter.split_whitespace().map(|word| (word, index.search(word))).collect();
        let score = |row: &StandingRow| -> Option<i64> {
            // Paths share so many letters that a fuzzy match would keep them all.
            let holds = |word: &str| {
                let of_change = row.change.iter().flat_map(|it| [it.name.as_str(), &it.author, it.turn.into()]);
                [row.path.as_str(), row.label().1]
                    .into_iter()
                    .chain(of_change)
                    .any(|text| text.to_lowercase().contains(word))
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
                let position = |row: &StandingRow| row.change.as_ref().map_or(usize::MAX, |change| change.position);
                found.sort_by_key(|(_, row, _)| {
                    // What `--at` named comes first, and then what awaits the reviewer, with each stack in its order.
                    let is_named = overview.revision.is_some() && row.is_here() && row.change.is_some();
                    let is_waiting = row.is_ready_for_review();
                    let rank = if is_waiting { Standing::Halted } else { row.at_rest };
                    (!is_named, row.is_just_inherited(), rank, is_waiting, !row.stalled, position(row))
                });
            }
            Sorting::Name => found.sort_by_cached_key(|(_, row, _)| row.name.to_lowercase()),
            Sorting::LatestRun => found.sort_by_key(|(_, row, _)| Reverse(row.run)),
        }
        let folder = |row: &StandingRow| row.path.parent().filter(|_| self.is_grouped && !is_stand_in(&row.path));
        found.sort_by_cached_key(|(_, row, score)| (folder(row), Reverse(*score)));
        let groups = found.chunk_by(|a, b| folder(a.1) == folder(b.1)).flat_map(|group| {
            let heading = group.first().and_then(|(_, row, _)| folder(row)).map(ListItem::Folder);
            heading.into_iter().chain(group.iter().map(|(index, ..)| ListItem::Contract(*index)))
        });
        self.shown = groups.collect();

        let chosen = self.selected.as_ref().filter(|_| self.is_chosen);
        // A contract stays selected when its work moves to another place.
        let distance = |row: &StandingRow| match chosen.filter(|place| place.contract == row.path) {
            Some(place) => usize::from(*place != overview.place_of(row)),
            None => 2,
        };
        let nearest = (0..self.shown.len()).filter_map(|at| Some((distance(self.row_at(rows, at)?), at))).min();
        self.select(Some(overview), nearest.map_or(0, |(_, at)| at));
    }

    pub fn row_at<'a>(&self, rows: &'a [StandingRow], at: usize) -> Option<&'a StandingRow> {
        match self.shown.get(at)? {
            ListItem::Contract(index) => rows.get(*index),
            ListItem::Folder(_) => None,
        }
    }

    pub fn select(&mut self, overview: Option<&Overview>, at: usize) {
        self.cursor.at = at;
        self.selected = overview.and_then(|it| Some(it.place_of(self.row_at(&it.rows, at)?)));
    }
}

fn needs_attention(row: &StandingRow) -> bool {
    match row.at_rest {
        _ if row.awaits_the_reviewer() || is_stand_in(&row.path) && row.is_here() => true,
        Standing::New | Standing::Stamped => false,
        // Sealed work that passes waits for an approval.
        Standing::Passing => row.sealed,
        _ => true,
    }
}
