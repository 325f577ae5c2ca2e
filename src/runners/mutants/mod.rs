//! What all test tools share in running mutants: the mutants, what a tool has to offer for them, and warm workers.

pub mod baseline;
pub(super) mod cold;
pub mod mutant;
pub(super) mod reach;
pub(super) mod workers;
