//! Reads the files in which snapshot tests keep what they expect.

use std::collections::HashSet;

use super::lang::{self, is_under};
use crate::base::RepoPath;

/// What opens each snapshot in a file of several: jest's and vitest's form, and syrupy's.
const ENTRY_STARTS: [&str; 2] = ["exports[`", "# name: "];

pub fn is_snapshot_file(path: &RepoPath) -> bool {
    let is_among_tests = is_under(path, &["tests", "test", "testdata", "__tests__", "e2e"]);
    matches!(path.extension(), "snap" | "ambr" | "golden" | "snapshot")
        || [".approved.", ".verified."].iter().any(|mark| path.file_name().contains(mark))
        || is_under(path, &["__snapshots__", "__image_snapshots__", "__file_snapshots__"])
        || is_among_tests && matches!(path.extension(), "stderr" | "stdout" | "expected")
        || is_among_tests && is_under(path, &["snapshots", "golden"]) && lang::of(path).is_none()
}

/// Each snapshot's name and value. The only one of a file has no name.
fn entries(text: &str) -> Vec<(&str, String)> {
    // insta's header says where the test is.
    let text = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n")).map_or(text, |(_, value)| value);
    let mut entries = vec![("", String::new())];
    for line in text.lines() {
        let mut value = line;
        if let Some(rest) = ENTRY_STARTS.iter().find_map(|start| line.strip_prefix(start)) {
            let (name, first) = rest.split_once("`] = ").unwrap_or((rest, ""));
            entries.push((name, String::new()));
            value = first;
        }
        if let Some((_, text)) = entries.last_mut() {
            text.extend([value, "\n"]);
        }
    }
    // What stands before the first of several is a header.
    if entries.len() > 1 {
        entries.remove(0);
    }
    entries.into_iter().map(|(name, value)| (name, value.trim_end().to_owned())).collect()
}

/// The names of the snapshots that have another value now. One that was added, removed or numbered anew has not.
pub fn rewritten(before: &[u8], after: &[u8]) -> Vec<String> {
    let (Ok(before), Ok(after)) = (str::from_utf8(before), str::from_utf8(after)) else {
        return if before == after { vec![] } else { vec![String::new()] };
    };
    let (old, new) = (entries(before), entries(after));
    let test_of =
        |name: &str| name.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches([' ', '.']).to_owned();
    let names: HashSet<_> = new.iter().map(|(name, _)| *name).collect();
    let kept: HashSet<_> = new.iter().map(|(name, value)| (test_of(name), value)).collect();
    let lost = old.iter().filter(|(name, value)| names.contains(name) && !kept.contains(&(test_of(name), value)));
    lost.map(|(name, _)| (*name).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_another_value_under_an_old_name_is_a_rewrite() {
        let jest = "// Jest Snapshot v1\n\nexports[`a 1`] = `1`;\n\nexports[`b 1`] = `\n2\n`;\n";
        let insta = "---\nsource: src/a.rs\n---\n1\n";
        for (before, after, wanted) in [
            (jest, jest.replace("\n2", "\n3"), &["b 1"][..]),
            (jest, format!("{jest}\nexports[`c 1`] = `3`;\n").replace("Jest", "Vitest"), &[]),
            (jest, jest.replace("exports[`a 1`]", "exports[`a 1`] = `0`;\n\nexports[`a 2`]"), &[]),
            (jest, jest.replace('\n', "\r\n"), &[]),
            (insta, insta.replace("a.rs", "b.rs"), &[]),
            (insta, insta.replace('1', "2"), &[""]),
            ("# name: test_a\n  1\n# ---\n", "# name: test_a\n  2\n# ---\n".into(), &["test_a"]),
        ] {
            assert_eq!(super::rewritten(before.as_bytes(), after.as_bytes()), wanted, "{after}");
        }
    }
}
