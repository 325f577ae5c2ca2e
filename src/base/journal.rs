//! The most recent commands that this process started, for the cockpit's log and the diagnostic one.

use std::collections::VecDeque;
use std::process::Command;
use std::sync::Mutex;

use super::{locked, secrets, text};

const KEPT: usize = 500;

static JOURNAL: Mutex<VecDeque<String>> = Mutex::new(VecDeque::new());

pub fn note(command: &Command) {
    let words = || std::iter::once(command.get_program()).chain(command.get_args());
    tracing::debug!(folder = ?command.get_current_dir(), "starts {}", text::one_line(&secrets::command_line(words())));
    let line = words().map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    let mut journal = locked(&JOURNAL);
    journal.truncate(KEPT - 1);
    journal.push_front(text::shortened(&line, 400));
}

/// Newest first.
pub fn recent() -> Vec<String> {
    locked(&JOURNAL).iter().cloned().collect()
}
