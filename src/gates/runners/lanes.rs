//! Notices a hang in a tool that runs many tests in one start.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::report::Key;

/// Loading a file or starting a tool may take this long, even where each test has less.
const PATIENCE: Duration = Duration::from_secs(30);

/// The files or packages that are being run, by name.
pub struct Lanes {
    timeout: Duration,
    open: BTreeMap<String, Lane>,
}

pub struct Lane {
    heard: Instant,
    pub running: BTreeSet<Key>,
    /// What is to run here, from a tool that does not say when each test starts.
    pub planned: Vec<Key>,
}

impl Lanes {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, open: BTreeMap::new() }
    }

    /// Notes a sign of progress. Mere output is none.
    pub fn touch(&mut self, name: &str) -> &mut Lane {
        let fresh = || Lane { heard: Instant::now(), running: BTreeSet::new(), planned: Vec::new() };
        let lane = self.open.entry(name.to_owned()).or_insert_with(fresh);
        lane.heard = Instant::now();
        lane
    }

    pub fn close(&mut self, name: &str) -> Option<Lane> {
        self.open.remove(name)
    }

    pub fn open(&self) -> impl Iterator<Item = (&str, &Lane)> {
        self.open.iter().map(|(name, lane)| (name.as_str(), lane))
    }

    pub fn patience(&self) -> Duration {
        self.timeout.max(PATIENCE)
    }

    pub fn stalled(&self) -> impl Iterator<Item = (&str, &Lane)> {
        self.open().filter(|(_, lane)| {
            let is_testing = !lane.running.is_empty() || !lane.planned.is_empty();
            lane.heard.elapsed() > if is_testing { self.timeout } else { self.patience() }
        })
    }
}
