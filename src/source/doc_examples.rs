//! Finds the examples in Rust's doc comments and Python's docstrings that run as tests, and that assert something.

use super::test_outline::TestItem;
use super::tree::Tree;
use crate::base::RepoPath;
use crate::verdict::{Location, TestSource};

/// Each example is wrapped in a function, as rustdoc does it.
pub fn in_rust(path: &RepoPath, text: &str) -> Vec<TestItem> {
    let (mut examples, mut named) = (Vec::<TestItem>::new(), 0);
    // The line on which the open fence starts, whether cargo runs it, and its code so far.
    let mut open: Option<(usize, bool, String)> = None;
    for (index, line) in text.lines().map(str::trim).enumerate() {
        let Some(said) = line.strip_prefix("///").or_else(|| line.strip_prefix("//!")).map(str::trim) else {
            if !line.is_empty() && !line.starts_with(['#', '/']) {
                examples[named..].iter_mut().for_each(|example| example.name = item_name(line).to_owned());
                (named, open) = (examples.len(), None);
            }
            continue;
        };
        match (said.strip_prefix("```"), open.take()) {
            (Some(tags), None) => {
                let runs = |tag: &str| ["", "rust", "should_panic"].contains(&tag) || tag.starts_with("edition");
                open = Some((index + 1, tags.split([',', ' ', '`']).all(runs), String::new()));
            }
            (Some(_), Some((start, true, code))) if code.contains("assert") => {
                let at = Location { path: path.clone(), line: start };
                let source = TestSource { at, text: format!("fn example() {{\n{code}}}"), helpers: vec![] };
                examples.push(TestItem::plain(path.file_name(), source));
                named = if line.starts_with("//!") { examples.len() } else { named };
            }
            (None, Some((start, runs, code))) => {
                open = Some((start, runs, code + "    " + said.strip_prefix("# ").unwrap_or(said) + "\n"));
            }
            _ => {}
        }
    }
    examples
}

fn item_name(line: &str) -> &str {
    let keywords = "pub crate super const async unsafe extern fn struct enum trait type mod static impl macro_rules";
    let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.find(|word| !word.is_empty() && !keywords.split(' ').any(|keyword| keyword == *word)).unwrap_or(line)
}

/// Many docstrings have examples that only illustrate. They are tests where pytest is told to collect them.
pub fn are_run_in_python(tree: Tree) -> bool {
    let mut settings = tree.files.iter().filter(|path| matches!(path.extension(), "toml" | "ini" | "cfg"));
    settings.any(|path| tree.text(path).is_some_and(|text| text.contains("--doctest-modules")))
}

/// The examples of one docstring become one function, which asserts each output that they show.
pub fn in_python(path: &RepoPath, text: &str) -> Vec<TestItem> {
    // Each docstring's owner, the line of its first example, and its code so far.
    let mut docstrings: Vec<(&str, usize, String)> = vec![];
    let (mut owner, mut is_new) = (path.file_name(), true);
    let mut lines = text.lines().map(str::trim).zip(1..).peekable();
    while let Some((line, number)) = lines.next() {
        let Some(first) = line.strip_prefix(">>> ") else {
            if let Some(named) = ["def ", "async def ", "class "].iter().find_map(|word| line.strip_prefix(word)) {
                (owner, is_new) = (named.split(['(', ':', '[']).next().unwrap_or(named), true);
            }
            continue;
        };
        let mut code = vec![first];
        while let Some((more, _)) = lines.next_if(|(line, _)| *line == "..." || line.starts_with("... ")) {
            code.extend(more.strip_prefix("... "));
        }
        let mut output = vec![];
        while let Some((line, _)) = lines.next_if(|(line, _)| !line.is_empty() && !line.starts_with(">>>")) {
            let before_quotes = line.strip_suffix("\"\"\"").or_else(|| line.strip_suffix("'''"));
            output.extend(before_quotes.unwrap_or(line).split_whitespace());
            if before_quotes.is_some() {
                break;
            }
        }
        if std::mem::take(&mut is_new) {
            docstrings.push((owner, number, String::new()));
        }
        if let Some((_, _, body)) = docstrings.last_mut() {
            *body += &python_statement(&code.join("\n    "), &output.join(" "));
        }
    }
    let item = |(name, line, body): (&str, usize, String)| {
        let at = Location { path: path.clone(), line };
        TestItem::plain(name, TestSource { at, text: format!("def example():\n{body}"), helpers: vec![] })
    };
    docstrings.into_iter().filter(|(_, _, body)| body.contains("assert ")).map(item).collect()
}

fn python_statement(code: &str, output: &str) -> String {
    let is_block = code.lines().any(|line| line.ends_with(':'));
    // A comment at the end would swallow the bracket.
    let end = if code.contains('#') { "\n    " } else { "" };
    match output {
        _ if code.contains("+SKIP") => String::new(),
        "" => format!("    {code}\n"),
        _ if is_block => format!("    {code}\n    assert printed == {output:?}\n"),
        _ => format!("    assert repr({code}{end}) == {output:?}\n"),
    }
}
