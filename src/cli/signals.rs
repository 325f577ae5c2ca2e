//! Turns an interrupt into a cancellation, so that tests and agents are ended before this process is.

use std::time::Duration;

use crate::base::process::{Cancel, Termination};

/// For work that does not look at the cancellation, such as a question at the terminal.
const GRACE: Duration = Duration::from_secs(2);

pub fn cancel_on_signal(cancel: &Cancel) {
    let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_io().build() else { return };
    // Registered here and not in the thread, so that no child can be started before it holds.
    let Ok(mut termination) = runtime.block_on(async { Termination::listen() }) else { return };
    let cancel = cancel.clone();
    std::thread::spawn(move || {
        runtime.block_on(termination.requested());
        cancel.cancel();
        std::thread::sleep(GRACE);
        super::output::report(&crate::base::Error::interrupted());
        std::process::exit(1);
    });
}
