//! Shortens the stack traces of Node and Python to the project's own frames.

use std::sync::LazyLock;

use regex::Regex;

use super::text::{count, harmless, regex};

static FOREIGN_FRAME: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"^\s*(at|❯) (.*[ (])?(node:\S+|\S*node_modules/\S+:[0-9]+\)?|<anonymous>\)?)( \{)?$",
        r#"|^\s+File "(<frozen |.*/lib/python3[.0-9]*/)"#,
    ))
});

/// Puts one line in place of each run of frames that lie in the runtime or in installed packages.
pub fn folded(output: &str) -> String {
    let (mut kept, mut frames) = (Vec::new(), 0);
    let mut is_beneath_a_python_frame = false;
    let note = |frames: usize| (frames > 0).then(|| format!("    … {} outside the project", count(frames, "frame")));
    for line in output.lines() {
        let without_colours = harmless(line);
        if FOREIGN_FRAME.is_match(&without_colours) {
            frames += 1;
            is_beneath_a_python_frame = without_colours.trim_start().starts_with("File ");
        } else if !(is_beneath_a_python_frame && without_colours.starts_with("    ")) {
            is_beneath_a_python_frame = false;
            kept.extend(note(std::mem::take(&mut frames)));
            kept.push(line.to_owned());
        }
    }
    kept.extend(note(frames));
    kept.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trace_of_node_keeps_its_message_and_the_projects_frames() {
        let trace = "Error: Cannot find module './gone'\n    at Module._load (node:internal/modules/cjs/loader:1038:27)\n\
                     \x1b[90m    at require (node:internal/helpers:1:2)\x1b[39m\n    at Object.<anonymous> (/shop/a.js:1:1)\n    \
                     at new Promise (<anonymous>)\n ❯ run node_modules/vitest/x.js:3:4\n    at node:internal/main:2:3 {\n}";
        let expected = "Error: Cannot find module './gone'\n    … 2 frames outside the project\n    \
                        at Object.<anonymous> (/shop/a.js:1:1)\n    … 3 frames outside the project\n}";
        assert_eq!(folded(trace), expected);
    }

    #[test]
    fn a_frame_of_python_goes_with_its_quoted_code() {
        let trace = "  File \"/usr/lib/python3.12/unittest/loader.py\", line 1, in load\n    __import__(name)\n    ^^^^\n  \
                     File \"/shop/test_a.py\", line 1, in <module>\n    import gone\nImportError: gone";
        let expected = "    … 1 frame outside the project\n  File \"/shop/test_a.py\", line 1, in <module>\n    import gone\n\
                        ImportError: gone";
        assert_eq!(folded(trace), expected);
    }

    #[test]
    fn a_message_that_names_a_package_is_no_frame() {
        let message = "Cannot find node_modules/left-pad/index.js:1\n  at least one of node:fs and node:os is needed";
        assert_eq!(folded(message), message);
    }
}
