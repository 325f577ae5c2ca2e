//! What a job prints: handed on line by line, and kept as its start and its end.

use std::collections::VecDeque;

/// Bytes kept from the start, and again from the end, of each stream.
pub const KEPT: usize = 24 * 1024;
/// A longer line reaches a [`Watcher`] in pieces.
const LONGEST_LINE: usize = 4 * 1024 * 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

/// Follows a job while it runs.
pub trait Watcher {
    fn line(&mut self, _stream: Stream, _line: &str) {}

    /// This is called every 50 ms. Returning `true` kills the job as timed out.
    fn is_overdue(&mut self) -> bool {
        false
    }
}

impl Watcher for () {}

pub(super) struct LineSplitter {
    stream: Stream,
    unfinished_line: Vec<u8>,
    kept: Bounded,
}

impl LineSplitter {
    pub fn new(stream: Stream) -> Self {
        Self { stream, unfinished_line: Vec::new(), kept: Bounded::default() }
    }

    pub fn push(&mut self, fresh: &[u8], watcher: &mut dyn Watcher) {
        let seen = self.unfinished_line.len();
        self.kept.push(fresh);
        self.unfinished_line.extend(fresh);
        if self.unfinished_line.len() > LONGEST_LINE {
            self.hand_on(self.unfinished_line.len(), watcher);
        } else if let Some(end) = fresh.iter().rposition(|byte| *byte == b'\n') {
            self.hand_on(seen + end + 1, watcher);
        }
    }

    /// Hands on a last line that has no end, and gives what was kept.
    pub fn finish(mut self, watcher: &mut dyn Watcher) -> String {
        self.hand_on(self.unfinished_line.len(), watcher);
        self.kept.into_text()
    }

    fn hand_on(&mut self, length: usize, watcher: &mut dyn Watcher) {
        for line in String::from_utf8_lossy(&self.unfinished_line[..length]).lines() {
            watcher.line(self.stream, line);
        }
        self.unfinished_line.drain(..length);
    }
}

/// Output of any length, of which the start and the end are kept.
#[derive(Debug, Default, Clone)]
pub struct Bounded {
    start: Vec<u8>,
    end: VecDeque<u8>,
    dropped: usize,
}

impl Bounded {
    pub fn push(&mut self, bytes: &[u8]) {
        let (early, late) = bytes.split_at(bytes.len().min(KEPT - self.start.len()));
        self.start.extend(early);
        self.end.extend(late);
        let excess = self.end.len().saturating_sub(KEPT);
        self.end.drain(..excess);
        self.dropped += excess;
    }

    pub fn into_text(mut self) -> String {
        if self.dropped > 0 {
            self.start.extend(format!("\n[… {} bytes left out …]\n", self.dropped).bytes());
        }
        self.start.extend(self.end);
        String::from_utf8_lossy(&self.start).into_owned()
    }
}
