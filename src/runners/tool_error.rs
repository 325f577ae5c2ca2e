//! Why a test tool gave no results.

use crate::base::stack_trace;
use crate::base::text::{harmless, shortened};

const EXCERPT_LINES: usize = 14;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolError {
    pub cause: String,
    /// What the tool printed.
    pub output: String,
}

impl ToolError {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), output: String::new() }
    }

    /// Quotes the end of what the tool printed, which is where tools say why they gave up.
    pub fn quoting(cause: &str, output: &str) -> Self {
        let output = harmless(output);
        let folded = stack_trace::folded(&output);
        let lines: Vec<_> = folded.lines().filter(|line| !line.trim().is_empty()).collect();
        let last = excerpt(&lines[lines.len().saturating_sub(EXCERPT_LINES)..].join("\n"));
        Self { cause: if last.is_empty() { cause.into() } else { format!("{cause}:\n{last}") }, output }
    }
}

impl From<std::io::Error> for ToolError {
    fn from(error: std::io::Error) -> Self {
        Self::new(format!("cannot use a temporary file: {error}; check that TMPDIR is writable and has room"))
    }
}

/// The start of a message, short enough to show as a check's reason.
pub fn excerpt(text: &str) -> String {
    let lines: Vec<_> = text.trim().lines().take(EXCERPT_LINES).map(|line| shortened(line.trim_end(), 400)).collect();
    harmless(&lines.join("\n"))
}
