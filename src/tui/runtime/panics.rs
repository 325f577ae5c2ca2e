//! Closes the cockpit when any of its threads panics, and shows the report once the terminal is restored.

use std::io::Write;
use std::sync::{Arc, Mutex};

use super::MsgSender;
use crate::base::{diagnostics, locked};
use crate::tui::message::Msg;

/// Holds the report back until it is dropped. A thread that restored the terminal by itself could be followed by one
/// more frame from the event loop.
pub(super) struct HeldReport(Arc<Mutex<Option<String>>>);

impl HeldReport {
    pub fn quit_on_panic(to_loop: MsgSender) -> Self {
        let held = Arc::new(Mutex::new(Some(String::new())));
        let shared = held.clone();
        std::panic::set_hook(Box::new(move |panic| {
            if let Some(report) = diagnostics::panic_report(panic) {
                match locked(&shared).as_mut() {
                    Some(held) => *held = report,
                    None => show(&report),
                }
            }
            to_loop.send(Msg::Quit);
        }));
        Self(held)
    }
}

impl Drop for HeldReport {
    fn drop(&mut self) {
        if let Some(report) = locked(&self.0).take().filter(|report| !report.is_empty()) {
            show(&report);
        }
    }
}

fn show(report: &str) {
    writeln!(std::io::stderr(), "{report}").ok();
}
