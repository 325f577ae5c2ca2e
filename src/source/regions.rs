//! Says of any place in a file whether it is code, a comment or a string, and whether it is test code.

use std::ops::Range;

use tree_sitter::Node;

use super::scopes::{self, Place};
use super::syntax::{Grammar, Next, field, is_comment, is_string, walk};
use super::{lexer, rust};
use crate::base::RepoPath;

/// A larger file is only split into comments, strings and code, which takes far less memory.
const LARGEST_PARSED: usize = 256 << 10;

/// A file that cannot be parsed is all code, so that nothing hides in it.
#[derive(Debug, Default)]
pub struct Regions {
    /// The byte at which each stretch starts, in order.
    places: Vec<(usize, Place)>,
    /// The ranges of test code, in order and without overlaps.
    tests: Vec<Range<usize>>,
}

impl Regions {
    pub fn of(path: &RepoPath, text: &str) -> Self {
        match Grammar::of(path) {
            Some(grammar) if text.len() > LARGEST_PARSED => Self::lexed(grammar, text),
            Some(grammar) => {
                grammar.parse(text).map(|tree| Self::read(grammar, tree.root_node(), text)).unwrap_or_default()
            }
            None => Self { places: scopes::places(path, text), tests: vec![] },
        }
    }

    pub(super) fn lexed(grammar: Grammar, text: &str) -> Self {
        let mut regions = Self { places: lexer::places(grammar, text), tests: vec![] };
        if grammar == Grammar::Rust {
            regions.tests = lexer::rust_test_code(text, |byte| regions.place(byte) == Place::Code);
        }
        regions
    }

    pub fn place(&self, byte: usize) -> Place {
        self.places[..self.places.partition_point(|(start, _)| *start <= byte)]
            .last()
            .map_or(Place::Code, |last| last.1)
    }

    /// Whether this is test code inside a file that is not all tests.
    pub fn is_test_code(&self, byte: usize) -> bool {
        self.tests.get(self.tests.partition_point(|range| range.end <= byte)).is_some_and(|range| range.contains(&byte))
    }

    pub(super) fn read(grammar: Grammar, root: Node, text: &str) -> Self {
        let (mut places, mut tests) = (vec![], vec![]);
        // Strings and code can nest. For each open one, this is where it ends and which kind of place resumes there.
        let mut open: Vec<(usize, Place)> = vec![];
        walk(root, |node, ancestors| {
            while let Some(resumed) = open.pop_if(|(end, _)| *end <= node.start_byte()) {
                places.push(resumed);
            }
            let place = match node.kind() {
                _ if is_comment(node, grammar) => Some(Place::Comment),
                _ if is_string(node) && !names_an_import(node, ancestors, text) => Some(Place::String),
                "interpolation" | "template_substitution" => Some(Place::Code),
                _ => None,
            };
            if let Some(place) = place {
                open.push((node.end_byte(), places.last().map_or(Place::Code, |last: &(usize, Place)| last.1)));
                places.push((node.start_byte(), place));
            }
            match node.kind() {
                "attribute_item" | "token_tree" => {}
                "source_file" if grammar == Grammar::Rust && rust::is_all_test_code(node, text) => {
                    tests.push(0..text.len())
                }
                kind if grammar == Grammar::Rust && node.child_count() > 1 || kind == "source_file" => {
                    // These two hold their own attributes.
                    let is_whole = matches!(kind, "match_arm" | "field_initializer");
                    let items = rust::items(node, text).into_iter().filter(rust::Item::is_test_code);
                    tests.extend(items.map(|item| if is_whole { node.byte_range() } else { item.range() }));
                }
                "if_statement" if field(node, "condition", text) == "(import.meta.vitest)" => {
                    tests.extend(node.child_by_field_name("consequence").map(|body| body.byte_range()));
                }
                _ => {}
            }
            if place == Some(Place::Comment) { Next::Skip } else { Next::Descend }
        });
        places.extend(open.into_iter().rev());
        tests.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
        tests.dedup_by(|inner, outer| inner.end <= outer.end);
        Self { places, tests }
    }
}

/// `from "lodash"`, `require("lodash")` and Go's `import "unsafe"` name code.
fn names_an_import(string: Node, ancestors: &[Node], text: &str) -> bool {
    match ancestors {
        [.., parent] if parent.kind() == "export_statement" => parent.child_by_field_name("source") == Some(string),
        [.., call, list] if matches!(list.kind(), "arguments" | "argument_list") => {
            matches!(field(*call, "function", text), "require" | "import" | "__import__" | "importlib.import_module")
        }
        [.., parent] => matches!(parent.kind(), "import_statement" | "import_spec" | "import_require_clause"),
        [] => false,
    }
}
