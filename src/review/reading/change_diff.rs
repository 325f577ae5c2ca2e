//! The diffs of all the files of a change.

use std::collections::HashSet;

use rayon::prelude::*;

use super::diff::{Contents, FileDiff, WhiteSpace};
use super::files::{ChangedFile, LARGEST_PARSED, kind_and_hunks, mark_of};
use super::{moves, rearranged};
use crate::base::{Result, join};
use crate::ledger::ViewMark;
use crate::review::state::Project;
use crate::source::lang;
use crate::vcs::Change;

#[derive(Debug)]
pub struct ChangeDiff {
    pub files: Vec<ChangedFile>,
    /// The marks that the ledger had when this was read.
    pub viewed: HashSet<ViewMark>,
}

impl ChangeDiff {
    pub fn read(project: &Project, changes: &[Change], white_space: WhiteSpace) -> Result<Self> {
        let contents = Contents::read(&project.repo, changes)?;
        Ok(Self { viewed: project.ledger.viewed()?, ..Self::of(changes, &contents, white_space) })
    }

    pub fn of(changes: &[Change], contents: &Contents, white_space: WhiteSpace) -> Self {
        let diffs: Vec<_> = changes.par_iter().map(|change| FileDiff::whole(change, contents, white_space)).collect();
        let pairs: Vec<_> = changes.iter().zip(&diffs).collect();
        let parsable = pairs.iter().filter(|(change, _)| lang::of(&change.path).is_some());
        let is_small = parsable.map(|(_, diff)| diff.text_of_rows(diff.body()).len()).sum::<usize>() <= LARGEST_PARSED;
        let (parts, moves) = join(
            || {
                pairs
                    .par_iter()
                    .map(|(change, diff)| kind_and_hunks(change, diff, contents, is_small))
                    .collect::<Vec<_>>()
            },
            || moves::find(&diffs),
        );
        let files = changes.iter().zip(diffs).zip(parts).zip(moves).map(|(((change, diff), (kind, hunks)), moves)| {
            ChangedFile { change: change.clone(), diff, kind, hunks, mark: mark_of(change), moves }
        });
        let mut files: Vec<_> = files.collect();
        if is_small {
            rearranged::mark(&mut files, contents);
        }
        Self { files, viewed: HashSet::new() }
    }
}
