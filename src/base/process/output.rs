//! Reads what a job prints, line by line, and keeps the start and the end of it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::fd::OwnedFd;

use super::{Stream, Watcher};

/// Bytes kept from the start, and again from the end, of each stream.
pub const KEPT: usize = 24 * 1024;
/// A longer line reaches a [`Watcher`] in pieces.
const LONGEST_LINE: usize = 4 * 1024 * 1024;

pub struct Pipe {
    stream: Stream,
    /// This is `None` once the pipe has closed.
    pub reader: Option<File>,
    unfinished_line: Vec<u8>,
    pub kept: Bounded,
}

impl Pipe {
    pub fn new(stream: Stream, reader: Option<OwnedFd>) -> Self {
        Self { stream, reader: reader.map(File::from), unfinished_line: Vec::new(), kept: Bounded::default() }
    }

    /// Reads once, which blocks unless the pipe is ready.
    pub fn read(&mut self, watcher: &mut dyn Watcher) {
        let mut chunk = [0; 16 * 1024];
        let fresh = match self.reader.as_mut().map(|reader| reader.read(&mut chunk)) {
            Some(Ok(length)) => &chunk[..length],
            Some(Err(error)) if error.kind() == ErrorKind::Interrupted => return,
            _ => &[],
        };
        let seen = self.unfinished_line.len();
        self.kept.push(fresh);
        self.unfinished_line.extend(fresh);
        let complete = if fresh.is_empty() || self.unfinished_line.len() > LONGEST_LINE {
            self.unfinished_line.len()
        } else {
            fresh.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| seen + end + 1)
        };
        for line in String::from_utf8_lossy(&self.unfinished_line[..complete]).lines() {
            watcher.line(self.stream, line);
        }
        self.unfinished_line.drain(..complete);
        if fresh.is_empty() {
            self.reader = None;
        }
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
