//! Holds the tests and helpers of one file, and finds the helpers that each test uses.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tree_sitter::Node;

use super::syntax::{Next, text_of, walk};
use crate::base::RepoPath;
use crate::verdict::{Location, TestSource};

/// Limits on the helpers of one test, so that the work stays linear when many tests share a long chain of helpers.
const MOST_HELPERS: usize = 64;
const MOST_NAMES: usize = 4096;
const MOST_BYTES: usize = 256 << 10;
const DEEPEST_SCOPE: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Free(&'a str),
    /// A name after a dot or a type, as in `fixture.start` and `Fixture::new`.
    Member(&'a str),
}

/// A stretch of the file, and the names that it uses.
pub struct CodeSpan<'a> {
    pub scope: usize,
    pub line: usize,
    pub range: Range<usize>,
    uses: Vec<Name<'a>>,
}

/// One test as it is written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TestItem {
    /// The inline modules, classes or `describe` titles around it, outermost first.
    pub scope: Vec<String>,
    pub name: String,
    pub source: TestSource,
    /// Written as `test.fails` or `test.failing`, which a runner reports as passed when it fails.
    pub expects_failure: bool,
    /// The marks on it, and on what surrounds it, that may keep it from running or from failing a run.
    pub skips: Vec<String>,
}

impl TestItem {
    /// One that stands in no module, class or group, and has no marks.
    pub(super) fn plain(name: &str, source: TestSource) -> Self {
        Self { scope: vec![], name: name.to_owned(), source, expects_failure: false, skips: vec![] }
    }
}

pub struct OutlinedTest<'a> {
    pub name: String,
    pub code: CodeSpan<'a>,
    pub expects_failure: bool,
    /// The marks on the test itself.
    pub skips: Vec<String>,
    /// It is the call of a macro that writes tests, so a runner knows them by other names.
    pub is_macro_call: bool,
}

struct Helper<'a> {
    name: Option<Name<'a>>,
    code: CodeSpan<'a>,
    /// A method counts only when its type is named too: `Vec::new` is not `Fixture::new`.
    owner: Option<&'a str>,
}

struct TestScope {
    parent: Option<usize>,
    title: Option<String>,
    skips: Vec<String>,
}

/// A file's tests and the rest of its test code. TestScope 0 is the file.
pub struct TestOutline<'a> {
    pub text: &'a str,
    pub tests: Vec<OutlinedTest<'a>>,
    /// The name and line of each class that inherits tests.
    pub heirs: Vec<(&'a str, usize)>,
    scopes: Vec<TestScope>,
    helpers: Vec<Helper<'a>>,
    in_scope: HashMap<(usize, Name<'a>), Vec<usize>>,
    /// Helpers that other scopes can reach too, by a path or by inheritance.
    anywhere: HashMap<Name<'a>, Vec<usize>>,
}

impl<'a> TestOutline<'a> {
    pub fn new(text: &'a str) -> Self {
        let scopes = vec![TestScope { parent: None, title: None, skips: vec![] }];
        Self {
            text,
            tests: vec![],
            heirs: vec![],
            scopes,
            helpers: vec![],
            in_scope: HashMap::new(),
            anywhere: HashMap::new(),
        }
    }

    /// The test reaches from `first` to the end of `nodes`.
    pub fn add_test(
        &mut self,
        name: &str,
        scope: usize,
        first: Node,
        nodes: &[Node],
        skips: Vec<String>,
    ) -> &mut OutlinedTest<'a> {
        let code = self.code(scope, first, nodes);
        self.tests.push_mut(OutlinedTest {
            name: name.to_owned(),
            code,
            skips,
            expects_failure: false,
            is_macro_call: false,
        })
    }

    pub fn add_helper(&mut self, names: &[Name<'a>], scope: usize, first: Node, node: Node) {
        self.define(names, None, self.code(scope, first, &[node]));
    }

    pub fn open_scope(&mut self, parent: usize, title: Option<String>, skips: Vec<String>) -> usize {
        self.scopes.push(TestScope { parent: Some(parent), title, skips });
        self.scopes.len() - 1
    }

    pub fn skip_all_in(&mut self, scope: usize, marks: impl IntoIterator<Item = String>) {
        self.scopes[scope].skips.extend(marks);
    }

    fn source(&self, path: &RepoPath, code: &CodeSpan<'a>, helpers: Vec<String>) -> TestSource {
        TestSource {
            at: Location { path: path.clone(), line: code.line },
            text: self.text_of(code).to_owned(),
            helpers,
        }
    }

    pub fn item(&self, path: &RepoPath, test: &OutlinedTest<'a>) -> TestItem {
        let around = self.outward(test.code.scope).flat_map(|scope| &self.scopes[scope].skips);
        TestItem {
            scope: self.titles(test.code.scope),
            name: test.name.clone(),
            source: self.source(path, &test.code, self.helpers_of(&test.code)),
            expects_failure: test.expects_failure,
            skips: test.skips.iter().chain(around).cloned().collect(),
        }
    }

    /// Each helper by itself, under its name.
    pub fn helper_items(&self, path: &RepoPath) -> Vec<TestItem> {
        let item = |helper: &Helper<'a>| {
            let (Name::Free(name) | Name::Member(name)) = helper.name?;
            Some(TestItem::plain(name, self.source(path, &helper.code, vec![])))
        };
        self.helpers.iter().filter_map(item).collect()
    }

    fn outward(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |scope| self.scopes[*scope].parent).take(DEEPEST_SCOPE)
    }

    fn titles(&self, scope: usize) -> Vec<String> {
        let mut titles: Vec<_> = self.outward(scope).filter_map(|scope| self.scopes[scope].title.clone()).collect();
        titles.reverse();
        titles
    }

    /// The code from `first` to the end of `nodes`, which are searched for names.
    pub fn code(&self, scope: usize, first: Node, nodes: &[Node]) -> CodeSpan<'a> {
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
        CodeSpan {
            scope,
            line: first.start_position().row + 1,
            range: first.start_byte()..nodes.last().unwrap_or(&first).end_byte(),
            uses,
        }
    }

    pub fn define(&mut self, names: &[Name<'a>], owner: Option<&'a str>, code: CodeSpan<'a>) {
        for name in names {
            self.in_scope.entry((code.scope, *name)).or_default().push(self.helpers.len());
            self.anywhere.entry(*name).or_default().push(self.helpers.len());
        }
        self.helpers.push(Helper { name: names.first().copied(), code, owner });
    }

    /// Call this for a language in which a name cannot refer to another scope.
    pub fn keep_names_in_their_scopes(&mut self) {
        self.anywhere.clear();
    }

    /// The code's text, with its indentation unless other code shares its first line.
    pub fn text_of(&self, code: &CodeSpan) -> &'a str {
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
        self.helpers_of(&CodeSpan { scope: 0, line: 0, range: 0..0, uses })
    }

    /// The helpers that a test names, nearest first.
    pub fn helpers_of(&self, test: &CodeSpan<'a>) -> Vec<String> {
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
