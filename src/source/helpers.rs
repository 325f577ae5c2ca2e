//! Follows the names in a test to the test code of its file that they stand for.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tree_sitter::Node;

use super::outline::Test;
use super::syntax::{Next, text_of, walk};

/// What one test may bring along, so that a file of tests that share a long chain costs no more than its size.
const MOST_HELPERS: usize = 64;
const MOST_NAMES: usize = 4096;
const MOST_BYTES: usize = 256 << 10;
const DEEPEST_SCOPE: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Free(&'a str),
    /// After a dot or a type: `fixture.start`, `Fixture::new`.
    Member(&'a str),
}

/// A stretch of the file, and the names that it uses.
pub struct Code<'a> {
    pub scope: usize,
    range: Range<usize>,
    uses: Vec<Name<'a>>,
}

struct Helper<'a> {
    code: Code<'a>,
    /// A method counts only when its type is named too: `Vec::new` is not `Fixture::new`.
    owner: Option<&'a str>,
}

struct Scope {
    parent: Option<usize>,
    title: Option<String>,
}

/// A file's tests and the rest of its test code. Scope 0 is the file.
pub struct Outline<'a> {
    pub text: &'a str,
    pub tests: Vec<Test<'a>>,
    scopes: Vec<Scope>,
    helpers: Vec<Helper<'a>>,
    in_scope: HashMap<(usize, Name<'a>), Vec<usize>>,
    /// Helpers that other scopes can reach too, by a path or by inheritance.
    anywhere: HashMap<Name<'a>, Vec<usize>>,
}

impl<'a> Outline<'a> {
    pub fn new(text: &'a str) -> Self {
        let scopes = vec![Scope { parent: None, title: None }];
        Self { text, tests: vec![], scopes, helpers: vec![], in_scope: HashMap::new(), anywhere: HashMap::new() }
    }

    pub fn open_scope(&mut self, parent: usize, title: Option<String>) -> usize {
        self.scopes.push(Scope { parent: Some(parent), title });
        self.scopes.len() - 1
    }

    fn outward(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |scope| self.scopes[*scope].parent).take(DEEPEST_SCOPE)
    }

    pub fn titles(&self, scope: usize) -> Vec<String> {
        let mut titles: Vec<_> = self.outward(scope).filter_map(|scope| self.scopes[scope].title.clone()).collect();
        titles.reverse();
        titles
    }

    /// The code from `first` to the end of `nodes`, which are searched for names.
    pub fn code(&self, scope: usize, first: Node, nodes: &[Node]) -> Code<'a> {
        let (mut uses, mut seen, mut before) = (vec![], HashSet::new(), ["", ""]);
        for node in nodes {
            walk(*node, |node, _| {
                if node.child_count() == 0 && !node.kind().ends_with("comment") {
                    let word = text_of(node, self.text);
                    let of_type = before[1] == "::" && before[0].starts_with(char::is_uppercase);
                    let name = if before[1] == "." || of_type { Name::Member(word) } else { Name::Free(word) };
                    if node.kind().contains("identifier") && seen.insert(name) {
                        uses.push(name);
                    }
                    before = [before[1], word];
                }
                Next::Descend
            });
        }
        Code { scope, range: first.start_byte()..nodes.last().unwrap_or(&first).end_byte(), uses }
    }

    pub fn define(&mut self, names: &[Name<'a>], owner: Option<&'a str>, code: Code<'a>) {
        for name in names {
            self.in_scope.entry((code.scope, *name)).or_default().push(self.helpers.len());
            self.anywhere.entry(*name).or_default().push(self.helpers.len());
        }
        self.helpers.push(Helper { code, owner });
    }

    /// For a language in which a name never reaches into another scope.
    pub fn keep_names_in_their_scopes(&mut self) {
        self.anywhere.clear();
    }

    /// With its indentation, unless other code shares its first line.
    pub fn text_of(&self, code: &Code) -> &'a str {
        let before = self.text.get(..code.range.start).unwrap_or_default().trim_end_matches([' ', '\t']);
        let start = if before.is_empty() || before.ends_with('\n') { before.len() } else { code.range.start };
        self.text.get(start..code.range.end).unwrap_or_default()
    }

    fn resolve(&self, name: Name<'a>, scope: usize) -> &[usize] {
        let nearest = self.outward(scope).find_map(|scope| self.in_scope.get(&(scope, name)));
        nearest.or_else(|| self.anywhere.get(&name)).map_or(&[], Vec::as_slice)
    }

    /// The helpers that code in another file reaches with these words.
    pub fn helpers_named(&self, words: impl Iterator<Item = &'a str>) -> Vec<String> {
        let mut seen = HashSet::new();
        let words = words.filter(|word| !word.is_empty() && seen.insert(*word));
        let uses = words.flat_map(|word| [Name::Free(word), Name::Member(word)]).collect();
        self.helpers_of(&Code { scope: 0, range: 0..0, uses })
    }

    /// The helpers that a test names, nearest first.
    pub fn helpers_of(&self, test: &Code<'a>) -> Vec<String> {
        let (mut reached, mut seen, mut named) = (vec![test], HashSet::new(), HashSet::new());
        let (mut waiting, mut next, mut names_left, mut bytes) = (vec![], 0, MOST_NAMES, 0);
        while let Some(code) = reached.get(next) {
            next += 1;
            for name in code.uses.iter().take(names_left) {
                named.insert(*name);
                let found = self.resolve(*name, code.scope).iter().take(MOST_HELPERS);
                waiting.extend(found.filter(|index| seen.insert(**index)).map(|index| &self.helpers[*index]));
            }
            names_left = names_left.saturating_sub(code.uses.len());
            let is_named = |helper: &mut &Helper| helper.owner.is_none_or(|owner| named.contains(&Name::Free(owner)));
            for helper in waiting.extract_if(.., is_named) {
                if reached.len() <= MOST_HELPERS && bytes + helper.code.range.len() <= MOST_BYTES {
                    bytes += helper.code.range.len();
                    reached.push(&helper.code);
                }
            }
        }
        reached[1..].iter().map(|code| self.text_of(code).to_owned()).collect()
    }
}
