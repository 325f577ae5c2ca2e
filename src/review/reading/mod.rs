//! A whole change, cut into hunks and put in the order in which it deserves a person's time.
//!
//! A [`ChangeDiff`] depends only on the files' content, and is slow to make. A [`ReadingList`] adds findings, the proof,
//! notes and viewed marks to it, and is quick.

mod change_diff;
mod definitions;
pub mod diff;
mod facts;
mod files;
mod hunks;
mod list;
mod moves;
mod rearranged;
mod remarks;
#[cfg(test)]
pub mod tests;
mod viewed;

pub use change_diff::ChangeDiff;
pub use facts::ReadingFacts;
pub use files::{ChangedFile, FileKind};
pub use list::{Attention, ListedFile, ProofCounts, ReadingList, proof_of_file};
pub use remarks::{Remark, RemarkKind, rows_of_note};
pub use viewed::ReadingProgress;
