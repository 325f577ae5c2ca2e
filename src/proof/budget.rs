//! The time that a proof, or one part of it, may take.

use std::time::{Duration, Instant};

#[derive(Debug, Clone, Copy)]
pub struct Budget {
    started: Instant,
    length: Duration,
}

impl Budget {
    pub fn new(length: Duration) -> Self {
        Self { started: Instant::now(), length }
    }

    pub fn left(self) -> Duration {
        self.length.saturating_sub(self.started.elapsed())
    }

    /// That part of what is left, from now on.
    pub fn share(self, part: usize, whole: usize) -> Self {
        let [part, whole] = [part, whole.max(1)].map(|number| u32::try_from(number).unwrap_or(u32::MAX));
        Self::new((self.left() / whole).saturating_mul(part))
    }
}
