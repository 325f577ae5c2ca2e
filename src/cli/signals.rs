//! Turns an interrupt into a cancellation, so that tests and agents are ended before this process is.

use std::time::Duration;

use crate::base::process::{Cancel, on_termination};

/// How long to wait before exiting anyway. Some work, such as a prompt at the terminal, cannot be cancelled.
const GRACE: Duration = Duration::from_secs(2);

pub fn cancel_on_signal(cancel: &Cancel) {
    let cancel = cancel.clone();
    let listening = on_termination(move |_| {
        cancel.cancel();
        std::thread::sleep(GRACE);
        super::output::report(&crate::base::Error::interrupted());
        std::process::exit(1);
    });
    // If it failed, a signal ends this process at once, and the watchdog ends the jobs.
    listening.ok();
}
