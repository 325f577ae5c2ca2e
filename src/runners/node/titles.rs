//! Patterns for `--testNamePattern`. The tools match one against a test's titles, joined into one string.
//! Each pattern here applies at the start of that string, and the empty one matches every test.

use std::collections::BTreeSet;

use crate::runners::report::TestKey;
use crate::runners::{Query, templates};

/// Linux takes no argument of more than 128 KiB.
const LONGEST_PATTERN: usize = 100_000;

/// Matches the tests that the selectors name, and perhaps some more.
pub fn named_by(queries: &[&Query]) -> String {
    let pattern = |name: &str| {
        let (name, rest) = name.strip_suffix('*').map_or((name, ""), |prefix| (prefix, "[^]*"));
        let spaced = name.replace(" > ", " ").replace(" › ", " ").replace("::", " ");
        // With alternatives in place of this class, each worker takes twenty times as long to compile the pattern.
        let escaped = |word| templates::around_placeholders(word).map(regex::escape).collect::<Vec<_>>().join("[^]*");
        let words = spaced.split(' ').map(escaped).collect::<Vec<_>>().join("[ >›:]+");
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

fn whole_names(names: impl Iterator<Item = String>) -> String {
    let pattern = |name: String| name.split(" > ").map(regex::escape).collect::<Vec<_>>().join("(?: > | )");
    format!(" ?(?:{})$", names.map(pattern).collect::<Vec<_>>().join("|"))
}

/// Running more tests than were asked for is slower, but not wrong.
fn unless_too_long(pattern: String) -> String {
    if pattern.len() > LONGEST_PATTERN { String::new() } else { pattern }
}
