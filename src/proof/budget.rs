//! The time that a proof, or one part of it, may take.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::base::process::Cancel;

#[derive(Debug, Clone, Copy)]
pub struct Budget {
    started: Instant,
    length: Duration,
}

impl Budget {
    pub fn new(length: Duration) -> Self {
        Self { started: Instant::now(), length }
    }

    fn left(self) -> Duration {
        self.length.saturating_sub(self.started.elapsed())
    }

    /// That part of what is left, from now on.
    pub fn share(self, part: usize, whole: usize) -> Self {
        let [part, whole] = [part, whole.max(1)].map(|number| u32::try_from(number).unwrap_or(u32::MAX));
        Self::new((self.left() / whole).saturating_mul(part))
    }

    /// Gives the work a signal that fires when the time is up, or with `outer`. Also says whether it fired.
    pub fn spend<T>(self, outer: &Cancel, work: impl FnOnce(&Cancel) -> T) -> (T, bool) {
        let (cancel, (working, ended)) = (&outer.child(), mpsc::channel::<()>());
        thread::scope(|scope| {
            scope.spawn(move || {
                if ended.recv_timeout(self.left()) == Err(RecvTimeoutError::Timeout) {
                    cancel.cancel();
                }
            });
            let _working = working;
            (work(cancel), cancel.is_cancelled())
        })
    }
}
