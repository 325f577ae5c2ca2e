//! The tests as the source files have them. Only files that mention a selector are parsed, and only once.

use std::collections::HashMap;
use std::sync::OnceLock;

use regex::Regex;

use super::query::without_parameters;
use super::query_index::QueryIndex;
use super::{PackageScope, Query, TestName, kind_for, templates, tool_of};
use crate::base::RepoPath;
use crate::contract::Selector;
use crate::settings::RunnerKind;
use crate::source::{TestItem, Tree, is_test_file, lang, may_hold_tests, tests_in};

pub struct TestSourceIndex<'a> {
    tree: Tree<'a>,
    queries: Vec<Query>,
    index: OnceLock<Index>,
}

#[derive(Default)]
struct Index {
    tests: Vec<SourceTest>,
    by_name: HashMap<String, Vec<usize>>,
    /// For each selector's filter, the tests that it names if `Package:` is left aside.
    by_filter: HashMap<String, Vec<usize>>,
    /// The tests with a placeholder in a title.
    templates: Vec<usize>,
}

pub struct SourceTest {
    pub item: TestItem,
    file: RepoPath,
    kind: RunnerKind,
    unit: String,
    parts: Vec<String>,
}

impl SourceTest {
    pub fn new(file: &RepoPath, item: TestItem) -> Option<Self> {
        let kind = kind_for(file)?;
        let (unit, mut parts) =
            (tool_of(kind).unit_of(file).unwrap_or_default().into(), tool_of(kind).modules_of(file));
        parts.extend(item.scope.iter().chain([&item.name]).cloned());
        Some(Self { item, file: file.clone(), kind, unit, parts })
    }

    pub fn file(&self) -> &RepoPath {
        &self.file
    }

    pub fn test_name(&self) -> TestName<'_> {
        TestName { kind: self.kind, file: Some(&self.file), package: None, unit: &self.unit, parts: &self.parts }
    }

    /// A selector also names the test if it goes on to a parameter or a subtest, which only a run can show.
    pub fn is_named_by(&self, query: &Query) -> bool {
        let tail = query.name().rsplit_once(self.item.name.as_str()).map(|(_, tail)| tail);
        let tool = tool_of(self.kind);
        let parts = match tail {
            Some(tail) if tool.has_subtests() => match tail.strip_prefix(tool.separators()[0]) {
                Some(subtest) => vec![self.item.name.clone(), tool.respelled(subtest).into()],
                None => return query.names(self.test_name()),
            },
            Some(tail) if tail.starts_with(tool.parameter_marks()) => {
                [self.item.scope.clone(), vec![format!("{}{tail}", self.item.name)]].concat()
            }
            _ => return query.names(self.test_name()),
        };
        query.names(TestName { parts: &parts, ..self.test_name() })
    }
}

impl<'a> TestSourceIndex<'a> {
    /// With no selectors, it holds every test.
    pub fn new<'s>(tree: Tree<'a>, selectors: impl IntoIterator<Item = &'s Selector>) -> Self {
        let mut queries: Vec<_> = selectors.into_iter().map(|s| Query::new(s, PackageScope::All)).collect();
        queries.sort_by(|a, b| a.filter.cmp(&b.filter));
        queries.dedup();
        Self { tree, queries, index: OnceLock::new() }
    }

    /// Reads the files on the first call.
    pub fn tests(&self) -> &[SourceTest] {
        &self.index().tests
    }

    /// The query must come from one of the selectors that the index was made for.
    pub fn named_by(&self, query: &Query) -> impl Iterator<Item = &SourceTest> {
        let index = self.index();
        let named = index.by_filter.get(&query.filter).into_iter().flatten().map(|&at| &index.tests[at]);
        named.filter(move |test| query.reaches(test.test_name()))
    }

    /// The tables of cases that may have made this test.
    pub fn templates_of<'s>(&'s self, test: TestName<'s>) -> impl Iterator<Item = &'s SourceTest> {
        let index = self.index();
        let has_shape = move |source: &&SourceTest| {
            Some(&source.file) == test.file && source.item.scope.len() + 1 == test.parts.len()
        };
        let titles = |source: &'s SourceTest| source.item.scope.iter().chain([&source.item.name]);
        let namesakes = test.parts.last().and_then(|name| index.by_name.get(name)).into_iter().flatten();
        let is_written_out =
            namesakes.map(|&at| &index.tests[at]).filter(has_shape).any(|source| titles(source).eq(test.parts));
        let candidates = index.templates.iter().map(|&at| &index.tests[at]).filter(has_shape);
        candidates.filter(move |source| {
            !is_written_out && titles(source).zip(test.parts).all(|(written, title)| templates::fits(written, title))
        })
    }

    /// Finds the source of a test that a runner reported. `nearness` ranks the files that may hold it.
    pub fn find(&self, test: TestName, nearness: impl Fn(&RepoPath) -> Option<usize>) -> Option<&SourceTest> {
        let index = self.index();
        // A case that a macro or a table makes is named after the function above it.
        (1..=test.parts.len()).rev().find_map(|length| {
            let (name, scope) = test.parts[..length].split_last()?;
            let namesakes = index.by_name.get(without_parameters(name, test.kind))?.iter().map(|&at| &index.tests[at]);
            let ranked = namesakes.filter_map(|source| {
                let shared = source.parts.iter().rev().skip(1).zip(scope.iter().rev()).take_while(|(a, b)| a == b);
                let rank = (shared.count(), nearness(&source.file)?, std::cmp::Reverse(source.parts.len()));
                Some((rank, source))
            });
            ranked.max_by_key(|(rank, _)| *rank).map(|(_, source)| source)
        })
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let words: Vec<_> = self.queries.iter().map(|query| regex::escape(&search_word(&query.filter))).collect();
            let any_word = Regex::new(&words.join("|")).ok();
            let mentions = |text: &str| any_word.as_ref().is_none_or(|words| words.is_match(text));
            let mut index = Index::default();
            for file in self.tree.files {
                if kind_for(file).is_none() || !may_hold_tests(file) {
                    continue;
                }
                let text =
                    self.tree.text(file).filter(|text| is_test_file(file) || lang::may_hold_inline_tests(file, text));
                let Some(text) = text else { continue };
                if mentions(file.as_str()) || mentions(&text) {
                    index.tests.extend(tests_in(file, &text).into_iter().filter_map(|t| SourceTest::new(file, t)));
                }
            }
            let queries = QueryIndex::new(&self.queries);
            for (at, test) in index.tests.iter().enumerate() {
                let candidates = queries.candidates(test.test_name()).into_iter().map(|query| &self.queries[query]);
                for query in candidates.filter(|query| test.is_named_by(query)) {
                    index.by_filter.entry(query.filter.clone()).or_default().push(at);
                }
                if test.parts.iter().any(|part| templates::is_template(part)) {
                    index.templates.push(at);
                }
                index.by_name.entry(test.item.name.clone()).or_default().push(at);
            }
            index
        })
    }
}

/// A word that the text or the path of a file must hold if the filter names a test in it.
/// This is the longest word of the name's last part, without parameters and subtests.
fn search_word(filter: &str) -> String {
    let name = filter.split('[').next().unwrap_or(filter);
    let name = if name.starts_with("Test") { name.split('/').next().unwrap_or(name) } else { name };
    let longest = |part: &str| {
        let words = part.split(|character: char| !character.is_alphanumeric() && character != '_');
        words.max_by_key(|word| word.len()).filter(|word| !word.is_empty()).map(str::to_owned)
    };
    name.rsplit("::").find_map(longest).unwrap_or_default()
}
