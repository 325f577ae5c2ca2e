//! The use cases that the command line and the cockpit both call: they gather facts, ask the rules, and record the result.
//!
//! [`run::execute`] is the one function that turns contracts into runs, and [`queries::standing::row`] the one that turns
//! the ledger into a standing.

pub mod agents;
pub mod decide;
mod findings;
pub mod inbox;
pub mod queries;
pub mod reading;
pub mod run;
pub mod stamps;
pub mod state;
pub mod team;
