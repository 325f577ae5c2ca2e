//! Runs a program that may want a password, with or without the terminal.

use super::git::Call;
use crate::base::Result;
use crate::base::process::{Cancel, Mode};

#[derive(Debug, Clone, Copy)]
pub enum Prompts<'a> {
    Allowed,
    /// The cockpit has the terminal, so a program that wants to ask fails.
    Never(&'a Cancel),
}

impl Prompts<'_> {
    pub(super) fn run(self, mut call: Call) -> Result<()> {
        if let Self::Never(cancel) = self {
            call.job.mode = Mode::Detached;
            call = call.cancelled_by(cancel);
        }
        call.bytes().map(drop)
    }
}
