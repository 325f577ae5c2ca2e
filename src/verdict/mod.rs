//! What the gates, the proof, the probe and the challenge found: plain data, with none of their machinery.
//!
//! The ledger stores these as JSON, so a field keeps its name for good, and a new one needs a default.

pub mod challenge;
mod check;
mod evidence;
mod judgments;
mod outcome;
pub mod probe;
pub mod proof;
pub mod suite;
mod test_id;

pub use check::*;
pub use evidence::*;
pub use judgments::*;
pub use outcome::*;
pub use test_id::TestId;

/// Leads the reason of a check that a missing tool, package or environment kept from passing.
pub const SET_UP_FAULT: &str = "the set-up is at fault";
