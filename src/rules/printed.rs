//! What a failed required check printed beside its `file:line` messages. A waiver covers these lines one by one too.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::{one_line, regex};
use crate::verdict::{Check, CheckKind, Evidence};

/// Lines that report no failure of their own, and differ with the tool's cache or with the number of messages.
static NO_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    let quoted_code = r"^\s*\d*\s*[|│]|^\s*= (note|help):|^[^\p{L}]*$";
    let progress = r"^\s+(Compiling|Checking|Download(ing|ed)|Updating|Locking|Adding|Blocking|Finished) ";
    let tally = r"\b\d+ (previous )?(error|warning|problem|issue|fixable)s?\b|build failed, waiting|rustc --explain";
    regex(&[quoted_code, progress, tally].join("|"))
});
static UNSTEADY: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b\d+(\.\d+)? ?(ms|s|seconds)\b|\d\d:\d\d:\d\d\S*|\b\d+ files?\b|/\S*/"));

/// Each such line, without times, counts of files and folders.
pub fn other_lines(check: &Check) -> Vec<String> {
    let is_of_a_message = |line: &str| {
        check.evidence.iter().any(|evidence| {
            let Evidence::Message { at, text, .. } = evidence else { return false };
            let is_heading = line.ends_with(at.path.as_str()) && !line.contains(' ');
            let has_place =
                [':', '('].iter().any(|mark| line.contains(&format!("{}{mark}{}", at.path.file_name(), at.line)));
            is_heading || has_place || !text.is_empty() && (line == text || line.starts_with(&format!("{}:", at.line)))
        })
    };
    let output = check.evidence.iter().find_map(|evidence| match evidence {
        Evidence::Output { text } if check.kind == CheckKind::Required => Some(text),
        _ => None,
    });
    let lines = output.into_iter().flat_map(|text| text.lines()).filter(|line| !NO_FAILURE.is_match(line));
    lines
        .map(one_line)
        .filter(|line| !is_of_a_message(line))
        .map(|line| UNSTEADY.replace_all(&line, "…").into())
        .collect()
}
