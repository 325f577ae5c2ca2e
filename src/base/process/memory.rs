//! The memory of jobs, which is limited by what earlier jobs needed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// A job may use this many times the peak, and `SLACK` on top of that.
const TIMES_THE_PEAK: u64 = 2;
const SLACK: u64 = 1 << 30;

/// Its clones share one peak. Memory is read from `/proc`, so there is no limit on a system without one.
#[derive(Debug, Clone, Default)]
pub struct MemoryLimit {
    peak: Arc<AtomicU64>,
    is_enforced: Arc<AtomicBool>,
}

impl MemoryLimit {
    /// Until now jobs were only measured. From now on, one that needs far more than any of them did is ended.
    pub fn enforce(&self) {
        self.is_enforced.store(true, Ordering::Relaxed);
    }

    pub(super) fn allows(&self, bytes: u64) -> bool {
        if self.is_enforced.load(Ordering::Relaxed) {
            return bytes <= self.peak.load(Ordering::Relaxed) * TIMES_THE_PEAK + SLACK;
        }
        self.peak.fetch_max(bytes, Ordering::Relaxed);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_follows_from_the_peak_before_it_is_enforced() {
        let limit = MemoryLimit::default();
        assert!(limit.clone().allows(3 * SLACK) && limit.allows(1));
        limit.enforce();
        assert!(limit.allows(7 * SLACK));
        assert!(!limit.allows(7 * SLACK + 1));
    }
}
