//! Contracts: their model, parser, inheritance and lint.

mod model;

pub use model::{Clause, ClauseKind, Level, Passage, Scenario, Selector, Step, StepKind};
