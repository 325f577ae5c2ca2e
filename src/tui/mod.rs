//! The cockpit. `update` turns a message into effects, `view` turns the state into a frame, and only `runtime`
//! touches the world.

mod contract_index;
mod highlight;
mod message;
mod runtime;
mod setup;
mod state;
#[cfg(test)]
mod tests;
mod update;
mod view;

pub use runtime::run;
