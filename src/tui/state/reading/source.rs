//! Asks for the diffs of a change, and makes a reading list of them and of what the page knows.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::MarkEdits;
use crate::ledger::Note;
use crate::review::reading::diff::WhiteSpace;
use crate::review::reading::{ReadingFacts, ReadingList};
use crate::tui::message::{Answer, DiffRequest, Query};
use crate::tui::state::QueryCache;
use crate::vcs::{Change, ChangeKind};

#[derive(Debug, Default)]
pub struct ReadingSource {
    request: Option<DiffRequest>,
    /// It is kept while the next diffs are read, so that nothing flickers.
    pub list: Option<ReadingList>,
    /// The diffs that `list` was made of. `None` if it has to be made again.
    diffs: Option<Arc<Answer>>,
}

impl ReadingSource {
    pub fn query(&self) -> Option<Query> {
        self.request.clone().map(Query::ChangeDiff)
    }

    pub fn ask(&mut self, folder: &Path, changes: Vec<Change>, white_space: WhiteSpace) {
        let request = DiffRequest::new(folder, changes, white_space);
        // An equal request is kept, since one that shares its files with the cache's key is compared at once.
        self.request = self.request.take().filter(|known| *known == request).or(Some(request));
        self.diffs = None;
    }

    pub fn is_due(&self, cache: &QueryCache) -> bool {
        self.diffs.is_none() && self.query().is_some_and(|query| cache.answer(&query).is_some())
    }

    pub fn rebuild_if_due(&mut self, about: &Answer, cache: &QueryCache) -> bool {
        if !self.is_due(cache) {
            return false;
        }
        self.diffs = self.query().and_then(|query| cache.answer(&query).cloned());
        self.list = match self.diffs.as_deref() {
            Some(Answer::ChangeDiff(change)) => Some(ReadingList::new(change.clone(), &facts(about))),
            _ => None,
        };
        true
    }

    pub fn apply_marks(&mut self, marks: &MarkEdits) {
        if let Some(list) = &mut self.list {
            let change = list.change.clone();
            list.apply_marks(|mark| marks.is_set(&change, mark));
        }
    }

    pub fn failure(&self) -> Option<&str> {
        if let Answer::Failed(why) = self.diffs.as_deref()? { Some(why) } else { None }
    }
}

pub fn whole_change(answer: &Answer) -> Vec<Change> {
    match answer {
        Answer::ContractDetail(detail) => detail.changes.clone(),
        Answer::Comparison { comparison, .. } => comparison.files.clone(),
        _ => Vec::new(),
    }
}

/// It includes the files that have a note and did not change, since the reviewer has to see that too.
pub fn since_first_look(answer: &Answer) -> Option<Vec<Change>> {
    let Answer::ContractDetail(detail) = answer else { return None };
    let mut files = detail.second_look.as_ref().filter(|look| !look.files.is_empty())?.files.clone();
    let mut noted: HashSet<_> =
        detail.sent_notes.iter().filter_map(|note: &Note| Some(&note.at.as_ref()?.path)).collect();
    for change in &files {
        noted.remove(&change.path);
    }
    let unchanged = detail.changes.iter().filter(|change| change.after.is_some() && noted.contains(&change.path));
    files.extend(unchanged.map(|change| Change {
        kind: ChangeKind::Modified,
        before: change.after.clone(),
        ..change.clone()
    }));
    Some(files)
}

fn facts(answer: &Answer) -> ReadingFacts<'_> {
    let Answer::ContractDetail(detail) = answer else { return ReadingFacts::default() };
    let (run, proof) = (detail.run.as_ref(), detail.proof.as_deref());
    ReadingFacts {
        whole_change: &detail.changes,
        findings: run.map_or(&[], |run| &run.annotations.findings),
        judged_paths: run.iter().flat_map(|run| &run.checks).flat_map(|check| check.judged_paths()).collect(),
        proof: proof.map_or(&[], |proof| &proof.lines),
        sent_notes: &detail.sent_notes,
        drafts: &detail.drafts,
    }
}
