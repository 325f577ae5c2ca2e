//! A file to which other processes append events, each as a line of JSON.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::de::DeserializeOwned;

pub struct EventLog {
    file: File,
    /// The start of a line that is still being written.
    unread: Vec<u8>,
}

impl EventLog {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::open(path)?, unread: Vec::new() })
    }

    /// The events that were completed since the last call.
    pub fn read<E: DeserializeOwned>(&mut self) -> io::Result<Vec<E>> {
        self.file.read_to_end(&mut self.unread)?;
        let complete = self.unread.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        let lines = self.unread.drain(..complete);
        let text = String::from_utf8_lossy(lines.as_slice());
        Ok(serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>()?)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn an_event_is_read_once_when_its_line_is_whole() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let mut log = EventLog::open(file.path()).unwrap();
        let mut after = |text: &str| {
            file.write_all(text.as_bytes()).unwrap();
            log.read::<u32>().ok()
        };
        assert_eq!(after("1\n2"), Some(vec![1]));
        assert_eq!(after("3\n4\n"), Some(vec![23, 4]));
        assert_eq!(after(""), Some(vec![]));
        assert_eq!(after("broken\n"), None);
    }
}
