//! What the plug-ins and switches in a test tool tell specdeck, in runs and in proofs alike.
//!
//! Each event is one line of JSON, appended to the file `events`. That lies in the folder which `SPECDECK_WORKER` names,
//! or else beside the plug-in.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{TestEnv, ToolError};
use crate::base::TempFolder;
use crate::verdict::Verdict;

/// If this is set, a plug-in stays running and takes orders for mutants.
pub const WORKER_VARIABLE: &str = "SPECDECK_WORKER";

/// A stretch of a proof's run, such as one test or one shared fixture. The worker numbers them.
pub type Scope = u32;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ReportedTest {
    pub file: String,
    pub parts: Vec<String>,
}

/// A group is what can hang by itself: a file, or the whole of pytest.
#[derive(Debug, Clone, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The tool waits for `choice.json` to say which of these to run.
    Collected {
        tests: Vec<ReportedTest>,
    },
    Planned {
        group: String,
        tests: Vec<ReportedTest>,
    },
    Alive {
        group: String,
    },
    Started {
        group: String,
        test: ReportedTest,
    },
    /// The test is over, and its outcome follows later.
    Left {
        group: String,
        test: ReportedTest,
    },
    Ended(Ended),
    Closed {
        group: String,
    },
    /// A whole file skips itself.
    FileSkipped {
        file: String,
        message: String,
    },
    /// A test file does not load, or fails outside its tests.
    Broken {
        file: String,
        output: String,
    },
    /// The tool will exit with a failure for something that concerns no test's verdict.
    FailureExplained,
    Finished,
    /// A worker takes orders. A unit is what one order can run: a test file, or for pytest the whole suite.
    Ready {
        units: Vec<String>,
        /// How long loading the tests took, if that is done by now.
        #[serde(default)]
        millis: f64,
    },
    /// A file with switches does not compile.
    Unparsable {
        file: String,
        line: usize,
    },
    Reached {
        switch: u32,
        scope: Scope,
    },
    /// A worker has run its order.
    Done {
        crashed: bool,
    },
}

#[derive(Debug, Clone, Deserialize)]
pub struct Ended {
    pub group: Option<String>,
    pub test: ReportedTest,
    pub verdict: Verdict,
    #[serde(default)]
    pub message: String,
    /// `file:line`, innermost first.
    #[serde(default)]
    pub places: Vec<String>,
    #[serde(default)]
    pub output: String,
    #[serde(default)]
    pub millis: f64,
    #[serde(default)]
    pub was_retried: bool,
    /// The switches that were reached in these count for the test.
    #[serde(default)]
    pub scopes: Vec<Scope>,
}

/// A temporary folder with a plug-in's files, and the file to which processes append events.
pub struct EventFolder {
    folder: TempFolder,
    events: File,
    /// The start of a line that is still being written.
    unread: Vec<u8>,
}

impl EventFolder {
    pub fn new(env: &TestEnv, files: &[(&str, &str)]) -> Result<Self, ToolError> {
        Self::in_folder(env.temp_folder()?, files)
    }

    fn in_folder(folder: TempFolder, files: &[(&str, &str)]) -> Result<Self, ToolError> {
        for (name, text) in files.iter().chain(&[("events", "")]) {
            let file = folder.path().join(name);
            fs::create_dir_all(file.parent().unwrap_or(folder.path()))?;
            fs::write(file, text)?;
        }
        Ok(Self { events: File::open(folder.path().join("events"))?, folder, unread: Vec::new() })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The events that were completed since the last call.
    pub fn read(&mut self) -> Result<Vec<Event>, ToolError> {
        self.events.read_to_end(&mut self.unread)?;
        let complete = self.unread.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        let lines = self.unread.drain(..complete);
        let text = String::from_utf8_lossy(lines.as_slice());
        let events = serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>();
        events.map_err(|error| ToolError::new(format!("cannot read what the tests reported: {error}")))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn an_event_is_read_once_when_its_line_is_whole() {
        let mut folder = EventFolder::in_folder(TempFolder::new().unwrap(), &[]).unwrap();
        let mut file = File::options().append(true).open(folder.path().join("events")).unwrap();
        let mut count_after = |text: &str| {
            file.write_all(text.as_bytes()).unwrap();
            folder.read().ok().map(|events| events.len())
        };
        assert_eq!(count_after("{\"event\": \"finished\"}\n{\"event\": "), Some(1));
        assert_eq!(count_after("\"finished\"}\n{\"event\": \"finished\"}\n"), Some(2));
        assert_eq!(count_after(""), Some(0));
        assert_eq!(count_after("broken\n"), None);
    }
}
