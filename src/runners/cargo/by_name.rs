//! Runs the tests that selectors name, each in a process of its own.

use std::cmp::Reverse;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::build::TestProgram;
use super::listing::{self, ListedProgram};
use super::{Test, WorkspaceTests, jobs, single_test};
use crate::base::parallel_map;
use crate::runners::query_index::QueryIndex;
use crate::runners::{PackageScope, Query, RunnerRequest, SelectorResult, SourceTest, TestName, ToolError, missing};

pub fn run(request: &RunnerRequest, listing: WorkspaceTests) -> Result<(), ToolError> {
    let queries = request.queries();
    for (member, build) in listing.members {
        let scope = PackageScope::Crate(member.name);
        let asked: Vec<_> = (0..queries.len()).filter(|&at| queries[at].scope == scope).collect();
        match build {
            Ok(build) => answer(request, &build.programs, &asked)?,
            Err(error) => asked.iter().for_each(|&at| request.answer(at, SelectorResult::from_error(error.clone()))),
        }
    }
    answer(request, &listing.workspace?.programs, &Vec::from_iter(0..queries.len()))
}

/// The known tests, and which selectors name which of them.
struct Matches<'a> {
    queries: Vec<&'a Query>,
    index: QueryIndex,
    tests: Vec<Test<'a>>,
    tests_by_query: Vec<Vec<usize>>,
    queries_by_test: Vec<Vec<usize>>,
}

impl<'a> Matches<'a> {
    fn find(request: &RunnerRequest, programs: &'a [ListedProgram], queries: Vec<&'a Query>) -> Self {
        let (index, tests_by_query) = (QueryIndex::new(queries.iter().copied()), vec![vec![]; queries.len()]);
        let mut matches = Self { queries, index, tests: vec![], tests_by_query, queries_by_test: vec![] };
        for ListedProgram { program, names } in programs {
            match names {
                Some(names) => matches.add(request, Test::all_named(program, names.as_deref().unwrap_or_default())),
                None => matches.add(request, vec![Test::whole(program)]),
            }
        }
        // A harness of its own is asked for its tests only as a last resort.
        if matches.unmatched().any(|at| !matches.queries[at].is_placeholder) {
            let custom: Vec<_> = programs.iter().filter(|p| p.names.is_none()).map(|listed| &listed.program).collect();
            let names = parallel_map(&custom, jobs(request, programs), |program| listing::ask(request, program));
            for (program, names) in custom.into_iter().zip(names) {
                matches.add(request, Test::all_named(program, &names.unwrap_or_default()));
            }
        }
        matches
    }

    fn add(&mut self, request: &RunnerRequest, tests: Vec<Test<'a>>) {
        for test in tests {
            let candidates = self.index.candidates(test.test_name()).into_iter();
            let naming: Vec<_> = candidates.filter(|&at| names(self.queries[at], &test, request)).collect();
            for &at in &naming {
                self.tests_by_query[at].push(self.tests.len());
            }
            self.queries_by_test.push(naming);
            self.tests.push(test);
        }
    }

    fn unmatched(&self) -> impl Iterator<Item = usize> {
        (0..self.queries.len()).filter(|&at| self.tests_by_query[at].is_empty())
    }
}

/// A selector may give the file that the test is written in, which need not be its target's root file.
fn names(query: &Query, test: &Test, request: &RunnerRequest) -> bool {
    let in_own_file = |source: &SourceTest| query.names(TestName { file: Some(source.file()), ..test.test_name() });
    query.names(test.test_name()) || query.needs_file() && test.source(request).is_some_and(in_own_file)
}

/// Answers the selectors at these positions, each as soon as its tests have run.
fn answer(request: &RunnerRequest, programs: &[ListedProgram], asked: &[usize]) -> Result<(), ToolError> {
    let matches = Matches::find(request, programs, asked.iter().map(|&at| request.queries()[at]).collect());
    let Matches { queries, tests, tests_by_query, queries_by_test, .. } = &matches;
    let unlisted = programs.iter().filter_map(|listed| Some((&listed.program, listed.names.as_ref()?.as_ref().err()?)));
    let unlisted: Vec<_> = unlisted.collect();
    let send = |at: usize, mut result: SelectorResult| {
        let may_hide_one = |program: &TestProgram| {
            let is_in_package = |test: &SourceTest| test.file().is_within(&program.package_dir);
            queries[at].reaches(Test::whole(program).test_name())
                && (result.tests.is_empty() || request.sources.named_by(queries[at]).any(is_in_package))
        };
        result.error = unlisted.iter().find(|(program, _)| may_hide_one(program)).map(|&(_, error)| error.clone());
        request.answer(asked[at], result);
    };
    let unmatched: Vec<_> = matches.unmatched().map(|at| queries[at]).collect();
    let suggestions = missing::suggestions(&unmatched, tests.iter().map(Test::test_name));
    matches.unmatched().zip(suggestions).for_each(|(at, result)| send(at, result));

    let results: Vec<_> = tests.iter().map(|_| OnceLock::new()).collect();
    let awaited: Vec<_> = tests_by_query.iter().map(|tests| AtomicUsize::new(tests.len())).collect();
    let mut queue: Vec<_> = (0..tests.len()).filter(|&at| !queries_by_test[at].is_empty()).collect();
    let timing = |test: &Test| request.env.timings.get(test.id(request).as_str()).copied();
    queue.sort_by_cached_key(|&at| Reverse(timing(&tests[at]).unwrap_or(u64::MAX)));
    let ran = parallel_map(&queue, jobs(request, programs), |&at| {
        let result = single_test::run(request, &tests[at])?;
        results[at].get_or_init(|| result);
        for &query in queries_by_test[at].iter().filter(|&&query| awaited[query].fetch_sub(1, Ordering::AcqRel) == 1) {
            let own = tests_by_query[query].iter().filter_map(|&test| results[test].get().cloned());
            send(query, SelectorResult::of(own.collect()));
        }
        Ok(())
    });
    ran.into_iter().collect()
}
