//! Reads the text that libtest prints. Its JSON format needs a nightly compiler.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::process::Bounded;
use crate::base::text::regex;
use crate::runners::{RunnerRequest, ToolError, excerpt};
use crate::verdict::{Location, Verdict};

pub const IGNORED: &str = "ignored; remove `#[ignore]` to have it count";

static PANIC: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)panicked at (.+):([0-9]+):[0-9]+:$"));
static SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^test result: \w+\. ([0-9]+) passed; ([0-9]+) failed; ([0-9]+) ignored; [0-9]+ measured; ([0-9]+) filtered")
});

#[derive(Debug, Clone, Copy)]
pub struct Summary {
    pub passed: usize,
    pub failed: usize,
    pub ignored: usize,
    pub filtered_out: usize,
}

#[derive(Default)]
pub struct HarnessOutput {
    /// What follows `test NAME ... `, by name. A child process may have printed into that line.
    statuses: HashMap<String, String>,
    /// What each failed test printed.
    captured: HashMap<String, Bounded>,
    capturing: Option<String>,
    /// The names beneath the last `failures:`.
    pub failures: Option<Vec<String>>,
    /// The last summary. Earlier ones come from the tests' own child processes.
    pub summary: Option<Summary>,
}

impl HarnessOutput {
    /// Takes a line of stdout. If the line is the first report on a test, it gives that test's name.
    pub fn read<'l>(&mut self, line: &'l str) -> Option<&'l str> {
        if let Some(found) = line.starts_with("test result: ").then(|| SUMMARY.captures(line)).flatten() {
            let [passed, failed, ignored, filtered_out] = found.extract().1.map(|count| count.parse().unwrap_or(0));
            self.summary = Some(Summary { passed, failed, ignored, filtered_out });
            self.capturing = None;
        } else if line == "failures:" {
            self.failures = Some(Vec::new());
            self.capturing = None;
        } else if let Some(name) = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----")) {
            self.capturing = Some(name.into());
        } else if self.capturing.is_none() {
            if let Some(failures) = &mut self.failures {
                failures.extend(line.strip_prefix("    ").map(str::to_owned));
            }
            let (name, status) = line.split_once("test ")?.1.split_once(" ... ")?;
            let modes = [" - should panic", " - compile fail", " - compile"];
            let name = modes.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name);
            return self.statuses.insert(name.into(), status.into()).is_none().then_some(name);
        }
        if let Some(name) = &self.capturing {
            self.captured.entry(name.clone()).or_default().push(format!("{line}\n").as_bytes());
        }
        None
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.statuses.keys().map(String::as_str)
    }

    /// The verdict on the test's own line.
    pub fn status(&self, name: &str) -> Option<Verdict> {
        match self.statuses.get(name)?.as_str() {
            "ok" => Some(Verdict::Pass),
            "FAILED" => Some(Verdict::Fail),
            status => status.starts_with("ignored").then_some(Verdict::Skip),
        }
    }

    pub fn why_ignored(&self, name: &str) -> Option<String> {
        Some(format!("ignored: {}", excerpt(self.statuses.get(name)?.strip_prefix("ignored, ")?)))
    }

    pub fn captured(&self, name: &str) -> String {
        self.captured.get(name).cloned().unwrap_or_default().into_text()
    }
}

/// Finds where and why a test failed in what it printed.
pub fn failure(request: &RunnerRequest, name: &str, stdout: &str, stderr: &str) -> (Option<Location>, String) {
    let text = [stdout, stderr].into_iter().find(|text| PANIC.is_match(text));
    let text = text.unwrap_or(if stdout.contains(" stdout ----") { stdout } else { stderr });
    let until_the_report = |text: &str| {
        let ends = ["\nstack backtrace:", "\nfailures:\n", "\nthread '"].iter().filter_map(|end| text.find(end));
        let lines = text[..ends.min().unwrap_or(text.len())].lines();
        excerpt(&lines.filter(|line| !line.starts_with("note: run with")).collect::<Vec<_>>().join("\n"))
    };
    // Earlier panics were caught, or are those of other threads.
    match PANIC.captures_iter(text).last() {
        Some(panic) => {
            // The compiler writes paths from the workspace's root, which may lie above the runner's folder.
            let at = request.dir().ancestors().find_map(|dir| request.location(dir, &panic[1], &panic[2]));
            (at, until_the_report(&text[panic.get_match().end()..]))
        }
        None => match text.split_once(&format!("---- {name} stdout ----")) {
            Some((_, own)) => {
                let reason = own.rfind("\nError: ").or_else(|| own.rfind("\nnote: test did not panic"));
                (None, until_the_report(&own[reason.unwrap_or(0)..]))
            }
            None => (None, ToolError::quoting("failed", &format!("{stdout}\n{stderr}")).cause),
        },
    }
}
