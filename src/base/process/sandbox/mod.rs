//! Confines jobs, so that they write only where a [`Confinement`] lets them, and reach nothing of the user's.
//!
//! Setting that up takes longer than most tests do. So it is done once for a cell: a process of this binary that
//! confines itself, and then starts one job after another. Jobs that run side by side are in different cells.

mod cell;
#[cfg(target_os = "linux")]
mod landlock;
mod messages;
#[cfg(target_os = "linux")]
mod namespaces;
mod pool;
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;
mod server;
#[cfg(test)]
mod tests;

pub use messages::{Confinement, Method};
pub(super) use pool::ConfinedJob;
pub use pool::Sandbox;
pub use server::{CELL_ARGUMENT, serve};
