//! Contracts: their model, parser, inheritance and lint.

mod model;
pub mod prohibition;

pub use model::{Clause, ClauseKind, Level, Passage, Scenario, Selector, Step, StepKind};
