//! Detects a hang in a tool that runs many tests in one process.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::report::TestKey;

/// Starting a tool or loading a file may take this long, even if the time-out for a test is shorter.
const MIN_LOAD_TIMEOUT: Duration = Duration::from_secs(30);

pub fn load_timeout(test_timeout: Duration) -> Duration {
    test_timeout.max(MIN_LOAD_TIMEOUT)
}

/// Follows each group of tests that is running: a file, a package or the whole tool.
pub struct HangDetector {
    timeout: Duration,
    open: BTreeMap<String, Activity>,
}

pub struct Activity {
    last_event: Instant,
    pub running: BTreeSet<TestKey>,
    /// The tests that are due to run, for a tool that does not say when each one starts.
    pub planned: Vec<TestKey>,
}

impl HangDetector {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, open: BTreeMap::new() }
    }

    /// Notes that the group made progress. Printing output does not count as progress.
    pub fn touch(&mut self, name: &str) -> &mut Activity {
        let fresh = || Activity { last_event: Instant::now(), running: BTreeSet::new(), planned: Vec::new() };
        let group = self.open.entry(name.to_owned()).or_insert_with(fresh);
        group.last_event = Instant::now();
        group
    }

    pub fn close(&mut self, name: &str) -> Option<Activity> {
        self.open.remove(name)
    }

    pub fn open(&self) -> impl Iterator<Item = (&str, &Activity)> {
        self.open.iter().map(|(name, group)| (name.as_str(), group))
    }

    pub fn load_timeout(&self) -> Duration {
        load_timeout(self.timeout)
    }

    pub fn stalled(&self) -> impl Iterator<Item = (&str, &Activity)> {
        self.open().filter(|(_, group)| {
            let is_testing = !group.running.is_empty() || !group.planned.is_empty();
            group.last_event.elapsed() > if is_testing { self.timeout } else { self.load_timeout() }
        })
    }
}
