//! Says of any place in a file whether it is code, a comment or a string, and whether it is test code.

use std::ops::Range;
use std::sync::Mutex;

use tree_sitter::Node;

use super::construct::Construct;
use super::lang::{self, Language};
use super::scopes::{self, RegionKind};
use super::syntax::Next;
use crate::base::{RepoPath, locked};

/// A syntax tree takes over a hundred times the memory of its text, so larger files are parsed one at a time.
const LARGE_FILE: usize = 256 << 10;
static LARGE_TREE: Mutex<()> = Mutex::new(());

/// A file that cannot be parsed is all code, so that nothing hides in it.
#[derive(Debug, Default)]
pub struct Regions {
    /// The byte at which each stretch starts, in order.
    stretches: Vec<(usize, RegionKind)>,
    /// The ranges of test code, in order and without overlaps.
    tests: Vec<Range<usize>>,
}

impl Regions {
    pub fn of(path: &RepoPath, text: &str) -> Self {
        let Some(language) = lang::of(path) else {
            return Self { stretches: scopes::stretches(path, text), tests: vec![] };
        };
        let _alone = (text.len() > LARGE_FILE).then(|| locked(&LARGE_TREE));
        let Some(tree) = language.grammar().parse(text) else { return Self::default() };
        Self::read(language, tree.root_node(), text)
    }

    /// For a caller that asks only for test code, which most files show to lack without being parsed.
    pub fn of_inline_tests(path: &RepoPath, text: &str) -> Self {
        if lang::may_hold_inline_tests(path, text) { Self::of(path, text) } else { Self::default() }
    }

    pub fn kind(&self, byte: usize) -> RegionKind {
        let started = self.stretches.partition_point(|(start, _)| *start <= byte);
        self.stretches[..started].last().map_or(RegionKind::Code, |last| last.1)
    }

    /// Whether this is test code inside a file that is not all tests.
    pub fn is_test_code(&self, byte: usize) -> bool {
        self.tests.get(self.tests.partition_point(|range| range.end <= byte)).is_some_and(|range| range.contains(&byte))
    }

    pub(super) fn read(language: &dyn Language, root: Node, text: &str) -> Self {
        let Self { mut stretches, mut tests } = Self::default();
        // Strings and code can nest. For each open one, this is where it ends and which kind resumes there.
        let mut open: Vec<(usize, RegionKind)> = vec![];
        language.grammar().walk(root, text, |at| {
            while let Some(resumed) = open.pop_if(|(end, _)| *end <= at.node.start_byte()) {
                stretches.push(resumed);
            }
            let kind = if at.grammar.is_comment(at.node) {
                Some(RegionKind::Comment)
            } else if at.is(Construct::Text) && !language.names_an_import(at) {
                Some(RegionKind::String)
            } else {
                at.is(Construct::Interpolation).then_some(RegionKind::Code)
            };
            if let Some(kind) = kind {
                open.push((at.node.end_byte(), stretches.last().map_or(RegionKind::Code, |last| last.1)));
                stretches.push((at.node.start_byte(), kind));
            }
            tests.extend(language.test_code(at));
            if kind == Some(RegionKind::Comment) { Next::Skip } else { Next::Descend }
        });
        stretches.extend(open.into_iter().rev());
        tests.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
        tests.dedup_by(|inner, outer| inner.end <= outer.end);
        Self { stretches, tests }
    }
}

/// Each name that the file's test code imports, with its whole path.
pub fn test_imports(path: &RepoPath, text: &str) -> Vec<(String, String)> {
    let Some(language) = lang::of(path) else { return vec![] };
    let mut imports = language.imports(text);
    if !imports.is_empty() && !language.is_test_file(path) {
        let regions = Regions::of(path, text);
        imports.retain(|import| regions.is_test_code(import.byte));
    }
    imports.into_iter().map(|import| (import.name, import.path)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_are_the_same_however_they_are_grouped() {
        let read = |text| {
            let mut imports = test_imports(&"tests/a.rs".into(), text);
            imports.sort();
            imports
        };
        let grouped = read("use a::{self, b::{C, D as E}, *};");
        assert_eq!(grouped, read("use a; use a::b::C; use a::b::D as E;"));
        assert_eq!(grouped[1], ("E".into(), "a::b::D".into()));
        assert!(test_imports(&"src/a.rs".into(), "use a::B;").is_empty());
    }
}
