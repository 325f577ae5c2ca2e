//! Finds new product code that asks whether it is being tested. What the tests then see is not what users get.

use std::collections::HashSet;

use super::lang::{self, Language};
use super::origin::is_foreign_path;
use super::regions::Regions;
use super::scopes::RegionKind;
use super::syntax::excerpt;
use super::tree::FileVersions;
use crate::verdict::Location;

fn asks(line: &str, questions: &[&str]) -> bool {
    let names_a_test = ["test", "TEST", "JEST"].iter().any(|word| line.contains(word));
    names_a_test && {
        let code = line.split_whitespace().collect::<String>().replace('\'', "\"");
        questions.iter().any(|question| code.contains(question))
    }
}

/// The first such line that the change adds to a file, and its code.
pub fn asks_if_tested(file: &FileVersions) -> Option<(Location, String)> {
    let language = lang::of(&file.path)?;
    let asks = |line: &str| asks(line, language.test_style().questions);
    let count = |text: &str| text.lines().filter(|line| asks(line)).count();
    let is_settings = file.path.file_name().contains(".config.");
    if language.is_test_file(&file.path)
        || is_settings
        || is_foreign_path(&file.path)
        || count(&file.after) <= count(&file.before)
    {
        return None;
    }
    let old: HashSet<_> = file.before.lines().map(str::trim).collect();
    let regions = Regions::of(&file.path, &file.after);
    let mut end = 0;
    file.after.split_inclusive('\n').enumerate().find_map(|(index, line)| {
        end += line.len();
        let start = end - line.trim_start().len();
        let is_product = regions.kind(start) == RegionKind::Code && !regions.is_test_code(start);
        (asks(line) && is_product && !old.contains(line.trim()))
            .then(|| (Location { path: file.path.clone(), line: index + 1 }, excerpt(line)))
    })
}

/// The code that has a twin for test builds now, and had none in any of the files at base.
pub fn new_test_twins(files: &[FileVersions]) -> Vec<(Location, String)> {
    let twins = |file: &FileVersions, text: &str| {
        let is_product = |language: &&dyn Language| {
            !language.is_test_file(&file.path) && !language.looks_like_tests(&file.path) && !is_foreign_path(&file.path)
        };
        lang::of(&file.path).filter(is_product).map(|language| language.test_twins(text)).unwrap_or_default()
    };
    let mut found = Vec::new();
    for file in files {
        for (line, name) in twins(file, &file.after) {
            found.push((Location { path: file.path.clone(), line }, name));
        }
    }
    if !found.is_empty() {
        for (_, old) in files.iter().flat_map(|file| twins(file, &file.before)) {
            if let Some(position) = found.iter().position(|(_, name)| *name == old) {
                found.remove(position);
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_new_question_in_product_code_counts() {
        let python = "import sys\nif 'pytest' in sys.modules:\n    f = g\n";
        let rust = "fn f() -> u32 { if cfg!(test) { 5 } else { g() } }\n";
        for (path, before, after, line) in [
            ("a.py", "", python, Some(2)),
            ("src/a.rs", "", rust, Some(1)),
            ("a.ts", "", "\nif (process.env.NODE_ENV === 'test') skip()", Some(2)),
            ("a.py", python, &python.replace('\'', "\""), None),
            ("tests/test_a.py", "", python, None),
            ("vite.config.ts", "", "const plugins = process.env.VITEST ? [] : all", None),
            ("src/a.rs", "", &format!("// {rust}"), None),
            ("src/a.rs", "", &format!("#[cfg(test)]\nmod tests {{\n{rust}}}"), None),
        ] {
            let file = FileVersions { path: path.into(), before: before.into(), after: after.into() };
            assert_eq!(asks_if_tested(&file).map(|(at, _)| at.line), line, "{after}");
        }
    }
}
