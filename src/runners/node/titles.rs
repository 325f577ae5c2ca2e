//! Patterns for `--testNamePattern`. The tools match one against a test's titles, joined into one string.
//! Each pattern here applies at the start of that string, and the empty one matches every test.

use std::collections::BTreeSet;

use crate::runners::Query;
use crate::runners::report::TestKey;

/// Linux takes no argument of more than 128 KiB.
const LONGEST_PATTERN: usize = 100_000;

/// Matches the tests that the selectors name, and perhaps some more.
pub fn named_by(queries: &[&Query]) -> String {
    let pattern = |name: &str| {
        let (name, rest) = name.strip_suffix('*').map_or((name, ""), |prefix| (prefix, "[^]*"));
        let spaced = name.replace(" > ", " ").replace(" › ", " ").replace("::", " ");
        // With alternatives in place of this class, each worker takes twenty times as long to compile the pattern.
        let words = spaced.split(' ').map(regex::escape).collect::<Vec<_>>().join("[ >›:]+");
        if name.is_empty() { "[^]*".into() } else { words + rest }
    };
    let names: BTreeSet<_> = queries.iter().flat_map(|query| [query.name(), &query.filter]).collect();
    let names: Vec<_> = names.into_iter().map(pattern).collect();
    unless_too_long(format!("[^]*?(?:^| )(?:{})(?: |$)", names.join("|")))
}

pub fn any_of<'a>(tests: impl IntoIterator<Item = &'a TestKey>) -> String {
    unless_too_long(whole_names(tests.into_iter().map(|test| test.parts.join(" > "))))
}

pub fn none_of(tests: &BTreeSet<TestKey>) -> String {
    if tests.is_empty() { String::new() } else { format!("(?!{})", any_of(tests)) }
}

/// The names that a run leaves out.
pub struct Excluded {
    pattern: String,
    names: BTreeSet<String>,
}

impl Excluded {
    pub fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let names: BTreeSet<_> = names.collect();
        let pattern = unless_too_long(format!("(?!{})", whole_names(names.iter().map(|&name| name.to_owned()))));
        if names.is_empty() || pattern.is_empty() {
            return Self { pattern: String::new(), names: BTreeSet::new() };
        }
        Self { pattern, names: names.into_iter().map(comparable).collect() }
    }

    pub fn pattern(&self) -> &str {
        &self.pattern
    }

    /// Whether the pattern may keep the test from running.
    pub fn contains(&self, test: &TestKey) -> bool {
        self.names.contains(&comparable(&test.parts.join(" > ")))
    }
}

/// jest ignores letter case, and the tools join titles with a space or with ` > `.
fn comparable(name: &str) -> String {
    name.split(' ').filter(|word| !["", ">"].contains(word)).collect::<Vec<_>>().join(" ").to_uppercase()
}

fn whole_names(names: impl Iterator<Item = String>) -> String {
    let pattern = |name: String| name.split(" > ").map(regex::escape).collect::<Vec<_>>().join("(?: > | )");
    format!(" ?(?:{})$", names.map(pattern).collect::<Vec<_>>().join("|"))
}

/// Running more tests than were asked for is slower, but not wrong.
fn unless_too_long(pattern: String) -> String {
    if pattern.len() > LONGEST_PATTERN { String::new() } else { pattern }
}
