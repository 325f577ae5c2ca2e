//! Closes the cockpit on a signal, but not on a Ctrl-C that was typed for another program.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use signal_hook::consts::SIGINT;

use super::MsgSender;
use crate::base::locked;
use crate::base::process::on_termination;
use crate::tui::message::Msg;

#[derive(Clone, Default)]
pub(super) struct Signals {
    /// The signal's handler sets this at once, while the thread that responds may wake much later.
    is_interrupted: Arc<AtomicBool>,
    /// This is held while another program has the terminal.
    lending: Arc<Mutex<()>>,
}

impl Signals {
    pub fn listen(to_loop: MsgSender) -> io::Result<Self> {
        let signals = Self::default();
        signal_hook::flag::register(SIGINT, signals.is_interrupted.clone())?;
        let shared = signals.clone();
        on_termination(move |signal| {
            let _is_back = locked(&shared.lending);
            if signal != SIGINT || shared.is_interrupted.load(Ordering::SeqCst) {
                to_loop.send(Msg::Quit);
            }
        })?;
        Ok(signals)
    }

    /// The terminal sends its Ctrl-C to the whole process group, so the cockpit gets one that is meant for `program`.
    pub fn ignoring_interrupts<T>(&self, program: impl FnOnce() -> T) -> T {
        let _lending = locked(&self.lending);
        let result = program();
        self.is_interrupted.store(false, Ordering::SeqCst);
        result
    }
}
