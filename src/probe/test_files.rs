//! Which test files get hooks. All of their tests run once on each side, so a large suite lends only the nearest.

use std::collections::BTreeSet;

use similar::DiffTag;

use super::changed_code::ChangedFile;
use crate::base::{RepoPath, Result, diff};
use crate::proof::{ProofRequest, subject};
use crate::runners::{RunnerConfig, Runners, is_an_example, is_written_for};
use crate::source::{Regions, TestModules, is_test_file, lang};
use crate::vcs::Change;

/// Beyond the nearest files, others are taken up to this many bytes, or files.
const FURTHER: (usize, usize) = (150 << 10, 12);

/// Each file comes with whether it holds only test code.
pub struct TestFiles {
    pub now: Vec<(RepoPath, bool)>,
    pub at_base: Vec<(RepoPath, bool)>,
    /// The files of base from which the change took test code away, or in which it rewrote some.
    pub rewritten: Vec<(RepoPath, bool)>,
}

impl TestFiles {
    pub fn choose(
        request: &ProofRequest,
        runners: &Runners,
        runner: &RunnerConfig,
        changed: &[ChangedFile],
        changes: &[Change],
        test_modules: &TestModules,
    ) -> Result<Self> {
        let is_own = |file: &RepoPath| {
            file.is_within(&runner.dir) && is_written_for(runner.kind, file) && file.file_name() != "conftest.py"
        };
        let with_tests = |file: &RepoPath, text: &str| {
            let is_all_tests = is_test_file(file) || test_modules.contains(file);
            (is_all_tests || lang::shows_inline_tests(file, text)).then(|| (file.clone(), is_all_tests))
        };
        let bound = request.scenarios.iter().flat_map(|bound| &bound.tests).filter_map(|test| test.source.as_ref());
        let touched: BTreeSet<_> = bound.map(|it| &it.at.path).chain(changes.iter().map(|it| &it.path)).collect();
        let subjects: BTreeSet<_> = changed.iter().map(|file| subject(&file.path)).collect();
        let names = names_of_changed_functions(changed);
        let (mut now, mut further) = (vec![], vec![]);
        // An example's tests often need an installation of their own.
        for file in runners.own_files().filter(|file| is_own(file) && (touched.contains(file) || !is_an_example(file)))
        {
            let text = runners.tree.text(file).unwrap_or_default();
            let Some(found) = with_tests(file, &text) else { continue };
            if touched.contains(file) || subjects.contains(subject(file)) {
                now.push(found);
            } else {
                let mentions = names.iter().chain(&subjects).filter(|name| text.contains(**name)).count();
                further.push((std::cmp::Reverse(mentions), text.len(), found));
            }
        }
        further.sort();
        let mut bytes = 0;
        for (_, size, found) in further.into_iter().take(FURTHER.1) {
            bytes += size;
            if bytes <= FURTHER.0 || now.is_empty() {
                now.push(found);
            }
        }

        let mut rewritten = vec![];
        for Change { path, .. } in changes.iter().filter(|it| it.before.is_some() && is_own(&it.path)) {
            let before = request.repo.text_at(request.base, path)?.unwrap_or_default();
            let after = runners.tree.text(path).unwrap_or_default();
            rewritten.extend(with_tests(path, &before).filter(|found| loses_test_code(found, &before, &after)));
        }
        let is_added = |file: &RepoPath| changes.iter().any(|it| it.path == *file && it.before.is_none());
        let at_base: BTreeSet<_> = now.iter().filter(|(file, _)| !is_added(file)).chain(&rewritten).cloned().collect();
        Ok(Self { now, at_base: at_base.into_iter().collect(), rewritten })
    }
}

fn loses_test_code((path, is_all_tests): &(RepoPath, bool), before: &str, after: &str) -> bool {
    let steps = diff::of_lines(before, after);
    let gone: BTreeSet<_> =
        steps.iter().filter(|it| it.tag() != DiffTag::Equal).flat_map(|it| it.old_range()).collect();
    let (regions, mut start) = (Regions::of_inline_tests(path, before), 0);
    before.split_inclusive('\n').enumerate().any(|(at, line)| {
        start += line.len();
        let is_import = ["import ", "from ", "use "].iter().any(|word| line.trim_start().starts_with(word));
        gone.contains(&at)
            && !is_import
            && !line.trim().is_empty()
            && (*is_all_tests || regions.is_test_code(start - 1))
    })
}

fn names_of_changed_functions(changed: &[ChangedFile]) -> Vec<&str> {
    let mut names = vec![];
    for file in changed {
        let holds_a_change = |it: &crate::source::Definition| file.lines.range(it.head..=it.last_line).next().is_some();
        let definitions = crate::source::definitions(&file.path, &file.text).into_iter().filter(holds_a_change);
        let in_text = |name: String| file.text.find(&name).map(|at| &file.text[at..at + name.len()]);
        names.extend(definitions.filter_map(|it| in_text(it.name?)));
    }
    names
}
