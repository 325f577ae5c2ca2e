//! Collects what a tool reports on its tests, and turns that into the results that the request asked for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use super::query::without_parameters;
use super::query_index::QueryIndex;
use super::{
    ErrorScope, Query, RunnerEvent, RunnerRequest, SelectorResult, TestName, ToolError, excerpt, is_written_for,
    missing, summary_line, templates, tool_of,
};
use crate::base::RepoPath;
use crate::base::process::Bounded;
use crate::settings::RunnerKind;
use crate::verdict::{Location, TestResult, Verdict};

/// Tells one test of a runner from the others.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestKey {
    pub file: Option<RepoPath>,
    pub parts: Vec<String>,
}

impl TestKey {
    pub fn test_name(&self, kind: RunnerKind) -> TestName<'_> {
        let unit = self.file.as_ref().and_then(|file| tool_of(kind).unit_of(file));
        TestName { kind, file: self.file.as_ref(), package: None, unit: unit.unwrap_or_default(), parts: &self.parts }
    }

    pub fn name(&self, kind: RunnerKind) -> String {
        self.parts.join(tool_of(kind).separators()[0])
    }

    /// Whether this is a subtest of `parent`, at any depth.
    pub fn is_beneath(&self, parent: &Self) -> bool {
        self.file == parent.file && self.parts.len() > parent.parts.len() && self.parts.starts_with(&parent.parts)
    }
}

#[derive(Debug, Clone)]
pub struct ReportedResult {
    pub verdict: Verdict,
    pub message: String,
    pub failed_at: Option<Location>,
    pub output: String,
    pub millis: u64,
    /// The tool ran the test again after a failure.
    pub was_retried: bool,
}

impl ReportedResult {
    pub fn new(verdict: Verdict, message: impl Into<String>) -> Self {
        Self { verdict, message: message.into(), failed_at: None, output: String::new(), millis: 0, was_retried: false }
    }
}

/// A file or folder whose tests could not run, or cannot be trusted.
struct BrokenPath {
    path: RepoPath,
    error: ToolError,
    /// The source files in it with their text, read when a selector first needs them.
    sources: OnceLock<Vec<(RepoPath, String)>>,
}

pub struct TestReport<'a> {
    request: &'a RunnerRequest<'a>,
    index: QueryIndex,
    /// Some selector names a table of cases by its title as it is written.
    has_templates: bool,
    /// Every test that is known to exist. One without a result has not run.
    tests: BTreeMap<TestKey, Option<ReportedResult>>,
    /// For each selector, the known tests that it names.
    named: Vec<BTreeSet<TestKey>>,
    /// For each selector, how many of those tests have a result.
    ended: Vec<usize>,
    broken: Vec<BrokenPath>,
    /// The tests that have a result only from an earlier command.
    from_earlier_commands: BTreeSet<TestKey>,
}

impl<'a> TestReport<'a> {
    pub fn new(request: &'a RunnerRequest<'a>) -> Self {
        let queries = request.queries();
        Self {
            request,
            index: QueryIndex::new(queries.iter().copied()),
            has_templates: queries.iter().any(|query| templates::is_template(&query.filter)),
            tests: BTreeMap::new(),
            named: vec![BTreeSet::new(); queries.len()],
            ended: vec![0; queries.len()],
            broken: Vec::new(),
            from_earlier_commands: BTreeSet::new(),
        }
    }

    /// The positions of the selectors that name the test.
    fn selectors_of(&self, test: &TestKey) -> Vec<usize> {
        let name = test.test_name(self.request.runner.kind);
        let templates = self.has_templates.then(|| self.request.sources.templates_of(name)).into_iter().flatten();
        let named =
            |name| self.index.candidates(name).into_iter().filter(move |&at| self.request.queries()[at].names(name));
        let all =
            templates.map(|source| TestName { kind: name.kind, ..source.test_name() }).chain([name]).flat_map(named);
        all.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Notes that the test exists.
    pub fn list(&mut self, test: TestKey) {
        if !self.tests.contains_key(&test) {
            self.selectors_of(&test).into_iter().for_each(|at| _ = self.named[at].insert(test.clone()));
            self.tests.insert(test, None);
        }
    }

    /// Of several results for one name, the worst counts, and of those the first that has a message.
    pub fn record(&mut self, test: TestKey, result: ReportedResult) {
        self.list(test.clone());
        self.from_earlier_commands.remove(&test);
        if self.result(&test).is_none() {
            self.selectors_of(&test).into_iter().for_each(|at| self.ended[at] += 1);
            self.request.send(RunnerEvent::TestEnded);
        }
        let known = self.tests.entry(test).or_default();
        let order = |result: &ReportedResult| (result.verdict.rank(), result.message.is_empty(), !result.was_retried);
        if known.as_ref().is_none_or(|known| order(&result) < order(known)) {
            *known = Some(result);
        }
    }

    /// Notes that the tests in a file or folder could not run, or cannot be trusted. The first reason is kept.
    pub fn mark_broken(&mut self, path: RepoPath, error: ToolError) {
        if self.broken.iter().all(|broken| broken.path != path) {
            let error = super::set_up::explained(self.request.env.tree, error);
            self.broken.push(BrokenPath { path, error, sources: OnceLock::new() });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }

    pub fn result(&self, test: &TestKey) -> Option<&ReportedResult> {
        self.tests.get(test)?.as_ref()
    }

    /// The results of a test and of its subtests.
    pub fn results_from<'r>(&'r self, test: &'r TestKey) -> impl Iterator<Item = (&'r TestKey, &'r ReportedResult)> {
        let family = self.tests.range(test..).take_while(move |(other, _)| *other == test || other.is_beneath(test));
        family.filter_map(|(test, result)| Some((test, result.as_ref()?)))
    }

    pub fn failures(&self) -> impl Iterator<Item = &TestKey> {
        let has_failed = |result: &Option<ReportedResult>| result.as_ref().is_some_and(|r| r.verdict == Verdict::Fail);
        self.tests.iter().filter(move |(_, result)| has_failed(result)).map(|(test, _)| test)
    }

    /// The known tests of one file.
    pub fn tests_in(&self, file: &RepoPath) -> Vec<TestKey> {
        let first = TestKey { file: Some(file.clone()), parts: vec![] };
        self.tests.range(&first..).map(|(test, _)| test).take_while(|test| test.file == first.file).cloned().collect()
    }

    /// Whether the request asks for the test to run.
    pub fn is_selected(&self, test: &TestKey) -> bool {
        if self.request.is_by_name() {
            !self.selectors_of(test).is_empty()
        } else {
            self.request.selects(test.file.as_ref())
        }
    }

    /// A script may run the same tests again with other settings, so each of its commands starts with all tests pending.
    pub fn begin_command(&mut self) {
        let ended = self.tests.iter().filter(|(_, result)| result.is_some());
        self.from_earlier_commands = ended.map(|(test, _)| test.clone()).collect();
    }

    /// The selected tests that have not run.
    pub fn pending(&self) -> BTreeSet<TestKey> {
        let pending = self.tests.iter().filter(|(test, result)| {
            (result.is_none() || self.from_earlier_commands.contains(test)) && self.is_selected(test)
        });
        pending.map(|(test, _)| test.clone()).collect()
    }

    /// Sends the final results: one for each selector, or else one for each test and each error.
    pub fn finish(&self) {
        if self.request.is_by_name() {
            return self.answer(&Vec::from_iter(0..self.named.len()));
        }
        for (test, reported) in self.tests.iter().filter(|(test, _)| self.is_selected(test)) {
            let is_explained = || self.broken.iter().any(|broken| self.is_in(test, &broken.path));
            match reported {
                Some(reported) => {
                    let result = self.evidence(test, reported);
                    let is_flaky = reported.was_retried && result.verdict == Verdict::Pass;
                    self.request.send(RunnerEvent::Test { result, is_flaky });
                }
                None if is_explained() => {}
                None => self.send_error(test.file.as_ref().unwrap_or(&self.request.runner.dir), self.unreported(test)),
            }
        }
        for broken in self.broken.iter().filter(|broken| !self.request.belongs_to_inner_runner(&broken.path)) {
            self.send_error(&broken.path, broken.error.clone());
        }
    }

    fn send_error(&self, path: &RepoPath, error: ToolError) {
        let scope = if *path == self.request.runner.dir { ErrorScope::Runner } else { ErrorScope::Path(path.clone()) };
        self.request.send(RunnerEvent::Error(scope, error));
    }

    fn is_in(&self, test: &TestKey, path: &RepoPath) -> bool {
        *path == self.request.runner.dir || test.file.as_ref().is_some_and(|file| file.is_within(path))
    }

    fn unreported(&self, test: &TestKey) -> ToolError {
        let kind = self.request.runner.kind;
        ToolError::new(format!("{} did not report on {}", kind.word(), test.name(kind)))
    }

    /// Sends the final results for the selectors at these positions.
    pub fn answer(&self, positions: &[usize]) {
        let (missing, found): (Vec<usize>, Vec<usize>) = positions.iter().partition(|&&at| self.named[at].is_empty());
        for at in found {
            self.request.answer(at, self.selector_result(at));
        }
        let queries: Vec<_> = missing.iter().map(|&at| self.request.queries()[at]).collect();
        let names = self.tests.keys().map(|test| test.test_name(self.request.runner.kind));
        for (at, suggestion) in missing.into_iter().zip(missing::suggestions(&queries, names)) {
            self.request.answer(at, SelectorResult { error: self.error_for(at), ..suggestion });
        }
    }

    /// Shows the selectors that these tests complete, although the tool has not ended yet.
    pub fn preview<'t>(&self, ended: impl IntoIterator<Item = &'t TestKey>) {
        for at in ended.into_iter().flat_map(|test| self.selectors_of(test)).collect::<BTreeSet<_>>() {
            let known = self.named[at].len();
            if self.ended[at] == known && known >= self.request.sources.named_by(self.request.queries()[at]).count() {
                let result = self.selector_result(at);
                if result.error.is_none() {
                    self.request.send(RunnerEvent::Preview(at, result));
                }
            }
        }
    }

    pub fn selector_result(&self, at: usize) -> SelectorResult {
        let results = self.named[at].iter().filter_map(|test| Some(self.evidence(test, self.result(test)?)));
        SelectorResult { error: self.error_for(at), ..SelectorResult::of(results.collect()) }
    }

    fn error_for(&self, at: usize) -> Option<ToolError> {
        let (named, query) = (&self.named[at], self.request.queries()[at]);
        let applies = |broken: &&BrokenPath| {
            named.iter().any(|test| self.is_in(test, &broken.path)) || self.may_have_test(broken, query)
        };
        let unreported = || named.iter().find(|test| self.result(test).is_none()).map(|test| self.unreported(test));
        self.broken.iter().find(applies).map(|broken| broken.error.clone()).or_else(unreported)
    }

    /// Whether a file that could not be loaded may have a test that the selector names.
    fn may_have_test(&self, broken: &BrokenPath, query: &Query) -> bool {
        let RunnerRequest { env, runner, sources, .. } = self.request;
        let last = query.name().rsplit("::").next().and_then(|name| name.rsplit(" > ").next()).unwrap_or_default();
        let name = without_parameters(last, runner.kind);
        let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
        let mentions = |text: &str| match name.strip_suffix('*') {
            Some(prefix) => text.contains(prefix),
            None => text.match_indices(name).any(|(at, _)| !text[at + name.len()..].starts_with(is_in_word)),
        };
        let read = || {
            let files = env.tree.files.iter().filter(|f| f.is_within(&broken.path) && is_written_for(runner.kind, f));
            files.map(|file| (file.clone(), env.tree.text(file).unwrap_or_default())).collect()
        };
        let is_suspect =
            |(file, text): &(RepoPath, String)| query.may_be_in(file) && (query.file().is_some() || mentions(text));
        broken.path == runner.dir
            || sources.named_by(query).any(|test| test.file().is_within(&broken.path) && query.may_be_in(test.file()))
            || broken.sources.get_or_init(read).iter().any(is_suspect)
    }

    fn evidence(&self, test: &TestKey, reported: &ReportedResult) -> TestResult {
        let RunnerRequest { runner, sources, .. } = self.request;
        let nearness = |file: &RepoPath| match &test.file {
            Some(own) => (own == file).then_some(0),
            None => file.is_within(&runner.dir).then_some(0),
        };
        let needs_source = self.request.needs_source(reported.verdict);
        let name = test.test_name(runner.kind);
        let source =
            needs_source.then(|| sources.templates_of(name).next().or_else(|| sources.find(name, nearness))).flatten();
        // Before jest 30 only the source shows an expected failure.
        let hides_it = self.request.tool().hides_expected_failures();
        let expects_failure = || {
            source.is_some_and(|test| test.item.expects_failure)
                || hides_it && sources.templates_of(name).any(|test| test.item.expects_failure)
        };
        let (verdict, message) = match reported.verdict {
            Verdict::Pass if needs_source && expects_failure() => (Verdict::Skip, "marked as expected to fail".into()),
            Verdict::Fail => match super::set_up::fault_in(self.request.env.tree, &reported.message) {
                Some(fault) => (Verdict::Fail, excerpt(&format!("{fault}. {}", reported.message))),
                None => (Verdict::Fail, excerpt(&reported.message)),
            },
            verdict => (verdict, excerpt(&reported.message)),
        };
        let mut output = Bounded::default();
        output.push(format!("{}\n{}", reported.output.trim(), summary_line(verdict)).trim_start().as_bytes());
        let name = test.name(runner.kind);
        TestResult {
            id: self.request.test_id(test.file.as_ref(), &name).to_string(),
            name,
            verdict,
            message,
            failed_at: reported.failed_at.clone(),
            output: output.into_text(),
            duration_ms: reported.millis,
            source: source.map(|test| test.item.source.clone()),
        }
    }
}
