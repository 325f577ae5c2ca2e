//! Picks the files that vitest or jest has to load, since loading them all can take minutes.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::Regex;

use crate::base::RepoPath;
use crate::base::text::regex;
use crate::runners::is_written_for;
use crate::runners::report::{TestKey, TestReport};
use crate::runners::{Query, RunnerRequest};
use crate::source::{is_test_file, tests_in};

/// A table of tests, or a title that is anything but one plain string.
static COMPUTED_TITLE: LazyLock<Regex> = LazyLock::new(|| {
    let call = r"(?:^|[^.\w])(?:test|it|describe|suite)(?:\.\w+)*";
    regex(&format!(r#"{call}(?:\.(?:each|for)\b|\(\s*(?:[^'"\s]|'[^'\n]*'\s*[^,)\s]|"[^"\n]*"\s*[^,)\s]))"#))
});

fn scripts<'a>(request: &RunnerRequest<'a>) -> impl Iterator<Item = &'a RepoPath> + use<'a> {
    let runner = request.runner;
    request.env.tree.files.iter().filter(move |file| file.is_within(&runner.dir) && is_written_for(runner.kind, file))
}

pub fn of_tests<'a>(request: &RunnerRequest<'a>) -> impl Iterator<Item = &'a RepoPath> + use<'a> {
    scripts(request).filter(|file| is_test_file(file))
}

/// The test files in the folder that the selector names, if it names one.
pub fn in_folder_of<'a>(request: &RunnerRequest<'a>, query: &Query) -> impl Iterator<Item = &'a RepoPath> {
    let may_be_folder = query.file().is_none() && query.filter.contains('/');
    may_be_folder.then(|| of_tests(request)).into_iter().flatten().filter(|file| query.names_folder_of(file))
}

/// Any other file may be a shared suite, which test files call.
fn runs_itself(file: &RepoPath) -> bool {
    [".test.", ".spec."].iter().any(|mark| file.file_name().contains(mark))
}

/// The files that may hold the bound tests, or `None` for all.
pub fn to_load(request: &RunnerRequest, report: &mut TestReport) -> Option<BTreeSet<RepoPath>> {
    let (mut files, mut unseen) = (BTreeSet::new(), Vec::new());
    for &query in request.queries() {
        let mut own: Vec<_> = request.sources.named_by(query).map(|test| test.file()).collect();
        own.retain(|file| file.is_within(&request.runner.dir) && query.reaches_file(file));
        let in_folder: Vec<_> = in_folder_of(request, query).collect();
        if !in_folder.is_empty() {
            own.extend(in_folder);
        } else if query.file().is_some() {
            own.extend(scripts(request).filter(|file| query.may_be_in(file)));
        } else if !own.iter().all(|file| runs_itself(file)) {
            return None;
        }
        if own.is_empty() && !query.is_placeholder {
            unseen.push(query);
        }
        files.extend(own.into_iter().cloned());
    }
    if !unseen.is_empty() {
        files.extend(suspects(request, &unseen, report)?);
    }
    Some(files)
}

/// The files that may define tests whose titles no source shows. The other files' titles are listed in the report,
/// so that it can suggest the nearest name.
fn suspects(request: &RunnerRequest, unseen: &[&Query], report: &mut TestReport) -> Option<Vec<RepoPath>> {
    let titles = unseen.iter().filter_map(|query| query.name().trim_end_matches('*').rsplit(" > ").next());
    let titles = AhoCorasick::new(titles).ok()?;
    let mut suspects = Vec::new();
    for file in scripts(request) {
        let text = request.env.tree.text(file).unwrap_or_default();
        let tests = if runs_itself(file) { tests_in(file, &text) } else { Vec::new() };
        // A comment in the product's code may well repeat a title, so there it must open a string.
        let is_mention =
            |at: usize| is_test_file(file) || text.get(..at).is_some_and(|t| t.ends_with(['\'', '"', '`']));
        let is_suspect = titles.find_overlapping_iter(&text).any(|found| is_mention(found.start()))
            || is_test_file(file) && COMPUTED_TITLE.is_match(&text)
            || runs_itself(file) && tests.is_empty();
        match (is_suspect, runs_itself(file)) {
            (true, true) => suspects.push(file.clone()),
            (true, false) => return None,
            (false, _) => {
                let keys = tests.into_iter().map(|test| [test.scope, vec![test.name]].concat());
                keys.for_each(|parts| report.list(TestKey { file: Some(file.clone()), parts }));
            }
        }
    }
    Some(suspects)
}
