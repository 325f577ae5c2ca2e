//! The cockpit in a real pseudo-terminal.

mod accepting;
mod driver;
mod driving;
mod following;
mod prompt;
mod proving;
mod reading;
mod starting;
mod team;
mod terminal;
mod whole_change;

use driver::{CTRL_C, Cockpit, ENTER, SIZE, command};
