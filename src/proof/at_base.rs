//! Runs the scenarios' tests, as they are now, on the product code of base.

use std::collections::{BTreeMap, BTreeSet};

use super::trials::OUT_OF_TIME;
use super::{BoundScenario, ConfinedCopy, Progress, ProofRequest, is_within_test, put_back};
use crate::base::process::Cancel;
use crate::base::text;
use crate::base::{ErrorKind, RepoPath, Result};
use crate::gates::runner_files::may_change_how_tests_run;
use crate::gates::test_runs::suite::{self, SuiteSelection};
use crate::runners::TestEnv;
use crate::runners::mutants::baseline::time_limit;
use crate::source::{self, FileVersions, TestChange, TestModules, TestStatus, Tree};
use crate::vcs::{Change, ChangeKind, ObjectId, Renames};
use crate::verdict::proof::{AtBase, Proof, ScenarioProof};
use crate::verdict::suite::{SuiteRun, TestState};
use crate::verdict::{TestId, TestResult, TestSource, Verdict};
use std::collections::HashSet;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(8);
const NOT_BUILT: &str = "the tests could not be built on the old code";
/// The words before the name in a definition.
const DEFINING: [&str; 9] = ["fn", "def", "func", "function", "class", "struct", "enum", "type", "const"];
const TEST_FOLDERS: [&str; 8] =
    ["tests", "test", "__tests__", "testdata", "fixtures", "__fixtures__", "snapshots", "__snapshots__"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TestAtBase {
    Passes,
    Fails,
    /// The test could not be built or loaded without something that the change adds.
    Broken,
    Unknown(String),
}

pub struct BaseTrial<'a> {
    pub request: &'a ProofRequest<'a>,
    /// The snapshot's files.
    pub paths: &'a [RepoPath],
    pub test_modules: &'a TestModules,
    /// The ids of the tests that are known to pass in a scratch copy of the snapshot.
    pub passed_in_copy: &'a BTreeSet<String>,
    pub cancel: &'a Cancel,
}

impl BaseTrial<'_> {
    /// Also gives a hash of what the results depend on. They are those of the earlier proof if that is the same.
    pub fn run(&self, earlier: Option<&Proof>) -> Result<(Vec<ScenarioProof>, String)> {
        let request = self.request;
        let scenarios: Vec<_> = request.scenarios.iter().filter(|bound| !bound.tests.is_empty()).collect();
        if scenarios.is_empty() {
            return Ok(Default::default());
        }
        let inputs = self.inputs(&scenarios)?;
        let is_known = |proof: &&Proof| proof.scenarios.iter().all(|scenario| scenario.at_base != AtBase::Unknown);
        let all_pass = scenarios.iter().flat_map(|bound| &bound.tests).all(|test| self.has_passed_in_copy(&test.id));
        if let Some(proof) = earlier.filter(|proof| proof.inputs_at_base == inputs && all_pass).filter(is_known) {
            return Ok((proof.scenarios.clone(), inputs));
        }
        (request.on_progress)(Progress::Doing("trying the scenarios' tests on the old code"));
        let (results, test_changes) = match self.try_tests(scenarios.iter().flat_map(|bound| &bound.tests).copied()) {
            Err(error) if error.kind == ErrorKind::Interrupted => Default::default(),
            tried => tried?,
        };
        Ok((scenarios.into_iter().map(|bound| scenario_proof(bound, &results, &test_changes)).collect(), inputs))
    }

    /// The new text of product code is put back, so it does not count, unless it may hold tests.
    fn inputs(&self, scenarios: &[&BoundScenario]) -> Result<String> {
        let request = self.request;
        let mut hasher = blake3::Hasher::new();
        for change in request.repo.changes(request.base, request.tree, Renames::AsBothPaths)? {
            let stays = !is_product(&change, self.test_modules) || change.path.extension() == "rs";
            let content = change.after.as_ref().filter(|_| stays).map_or("", ObjectId::as_str);
            hasher.update(format!("{}\0{content}\0", change.path).as_bytes());
        }
        for test in scenarios.iter().flat_map(|bound| &bound.tests) {
            let text = test.source.as_ref().map_or("", |source| &source.text);
            hasher.update(format!("{}\0{text}\0", test.id).as_bytes());
        }
        Ok(hasher.finalize().to_hex()[..32].into())
    }

    fn has_passed_in_copy(&self, id: &str) -> bool {
        self.passed_in_copy.contains(id) || self.passed_in_copy.iter().any(|passed| is_within_test(passed, id))
    }

    /// Also gives how the tests differ from those of base.
    pub fn try_tests<'t>(
        &self,
        tests: impl Iterator<Item = &'t TestResult>,
    ) -> Result<(BTreeMap<TestId, TestAtBase>, Vec<TestChange>)> {
        let request = self.request;
        let changes = request.repo.changes(request.base, request.tree, Renames::AsBothPaths)?;
        let copy = request.check_out_for_verdicts(request.tree)?;
        let test_changes =
            source::compare_tests(&self.versions(&changes)?, Tree { root: &copy.checkout.dir, files: self.paths });
        let tests = tests.map(|test| (TestId::of(test), test)).collect();
        Ok((self.results(copy, &changes, &tests, &test_changes)?, test_changes))
    }

    fn results(
        &self,
        copy: ConfinedCopy,
        changes: &[Change],
        tests: &BTreeMap<TestId, &TestResult>,
        test_changes: &[TestChange],
    ) -> Result<BTreeMap<TestId, TestAtBase>> {
        let undone: Vec<_> = changes.iter().filter(|change| is_product(change, self.test_modules)).collect();
        let paths = put_back(self.request.repo, &copy.checkout, self.request.base, &undone, self.paths)?;
        let mut run = self.run_tests(&copy, &paths, tests.keys())?;
        // Cargo builds all test files or none, so a new one that is not tried here may be what does not compile.
        let is_in_the_way = |Change { path, kind, .. }: &&Change| {
            let is_tried = tests.values().any(|test| test.source.as_ref().is_some_and(|it| it.at.path == *path));
            let is_target = path.extension() == "rs" && path.parent().is_some_and(|it| it.file_name() == "tests");
            *kind == ChangeKind::Added && is_target && !is_tried
        };
        let in_the_way: Vec<_> = changes.iter().filter(is_in_the_way).collect();
        if !in_the_way.is_empty() && tests.keys().any(|id| matches!(run.state_of(id), TestState::Blocked(_))) {
            let paths = put_back(self.request.repo, &copy.checkout, self.request.base, &in_the_way, &paths)?;
            run = self.run_tests(&copy, &paths, tests.keys())?;
        }
        drop(copy);
        // The tests of a Rust module that base does not have are not compiled at all.
        let adds_module = undone.iter().any(|it| it.kind == ChangeKind::Added && it.path.extension() == "rs");
        let added = self.words_of_added_code(&undone)?;
        let result_of = |(id, test): (&TestId, &&TestResult)| {
            let is_inline = test.source.as_ref().is_some_and(|source| source.text.contains("fn "));
            let result = match run.state_of(id) {
                _ if test.source.as_ref().is_some_and(|it| is_doc_example(it, test_changes)) => {
                    TestAtBase::Unknown("a changed doctest is not tried on the old code".into())
                }
                TestState::Absent if adds_module && is_inline => TestAtBase::Broken,
                TestState::Blocked(error)
                    if !words(&error.cause).chain(words(&error.output)).any(|it| added.contains(it)) =>
                {
                    let cause = text::shortened(&text::one_line(&error.cause), 200);
                    TestAtBase::Unknown(format!("{NOT_BUILT}, for a reason that names nothing of the change: {cause}"))
                }
                state => TestAtBase::of(state),
            };
            (id.clone(), result)
        };
        let mut results: BTreeMap<_, _> = tests.iter().map(result_of).collect();

        // An old test is not at fault if a new one beside it does not compile, so it runs on base as it is.
        let is_old = |id: &TestId| status_of(tests[id], test_changes).is_none();
        let blocked = results.iter().filter(|(id, result)| result.is_unbuilt() && is_old(id));
        let blocked: Vec<_> = blocked.map(|(id, _)| id.clone()).collect();
        if let Some(run) = self.run_on(self.request.base, &blocked)? {
            let passing = blocked.into_iter().filter(|id| TestAtBase::of(run.state_of(id)) == TestAtBase::Passes);
            results.extend(passing.map(|id| (id, TestAtBase::Passes)));
        }

        // A failure shows nothing unless the same test passes in a copy with the change.
        let failed = results.iter().filter(|(_, result)| matches!(result, TestAtBase::Fails | TestAtBase::Broken));
        let failed = failed.map(|(id, _)| id.clone());
        let unconfirmed: Vec<_> = failed.filter(|id| !self.has_passed_in_copy(id.as_str())).collect();
        if let Some(run) = self.run_on(self.request.tree, &unconfirmed)? {
            for id in unconfirmed.into_iter().filter(|id| TestAtBase::of(run.state_of(id)) != TestAtBase::Passes) {
                let why = format!("`{}` does not pass in a scratch copy even with the change", tests[&id].name);
                results.insert(id, TestAtBase::Unknown(why));
            }
        }
        Ok(results)
    }

    /// The names that the product's changed lines have and its old lines lack, with the names of its new files. A
    /// function whose signature has changed is among them.
    fn words_of_added_code(&self, changes: &[&Change]) -> Result<HashSet<String>> {
        let (repo, mut added) = (self.request.repo, HashSet::new());
        for change in changes {
            let text = |tree| repo.text_at(tree, &change.path).map(Option::unwrap_or_default);
            let (before, after) = (text(self.request.base)?, text(self.request.tree)?);
            let (old_words, old_lines): (HashSet<_>, HashSet<_>) = (words(&before).collect(), before.lines().collect());
            for line in after.lines().filter(|line| !old_lines.contains(line)) {
                let defined = words(line).zip(words(line).skip(1)).filter(|(word, _)| DEFINING.contains(word));
                let new = words(line).filter(|word| !old_words.contains(word));
                added.extend(new.chain(defined.map(|(_, name)| name)).map(String::from));
            }
            added.extend(words(change.path.as_str()).filter(|_| change.before.is_none()).map(String::from));
        }
        Ok(added)
    }

    fn versions(&self, changes: &[Change]) -> Result<Vec<FileVersions>> {
        let paths: Vec<_> =
            changes.iter().map(|it| &it.path).filter(|it| source::has_tests_of_known_form(it)).collect();
        let wanted = paths.iter().flat_map(|path| [(self.request.base, *path), (self.request.tree, *path)]);
        let contents = self.request.repo.files_at(&wanted.collect::<Vec<_>>())?;
        let text = |content: &Option<Vec<u8>>| content.as_deref().and_then(source::text_of_file).unwrap_or_default();
        let versions = paths.into_iter().zip(contents.as_chunks().0);
        Ok(versions
            .map(|(path, [old, new])| FileVersions { path: path.clone(), before: text(old), after: text(new) })
            .collect())
    }

    fn run_on(&self, code: &ObjectId, ids: &[TestId]) -> Result<Option<SuiteRun>> {
        let repo = self.request.repo;
        let run = || self.run_tests(&self.request.check_out_for_verdicts(code)?, &repo.files_in(code)?, ids.iter());
        (!ids.is_empty()).then(run).transpose()
    }

    fn run_tests<'i>(
        &self,
        copy: &ConfinedCopy,
        paths: &[RepoPath],
        ids: impl Iterator<Item = &'i TestId>,
    ) -> Result<SuiteRun> {
        // A test that never ends on the old code must not spend the budget.
        let longest = self.request.scenarios.iter().flat_map(|bound| &bound.tests).map(|test| test.duration_ms).max();
        let timeout = self.request.timeout.min(time_limit(Duration::from_millis(longest.unwrap_or(0))) + PATIENCE);
        let env = TestEnv { timeout, ..self.request.test_env(copy, paths, self.cancel) };
        suite::run(&env, &SuiteSelection::Only(ids.cloned().collect()), &|_, _| {})
    }
}

/// The tests keep their own files, and the dependencies and settings that they run with.
pub fn is_product(change: &Change, test_modules: &TestModules) -> bool {
    let path = &change.path;
    change.kind != ChangeKind::Submodule
        && !(source::is_test_file(path)
            || test_modules.contains(path)
            || !source::is_source_file(path) && path.as_str().split('/').any(|part| TEST_FOLDERS.contains(&part))
            || may_change_how_tests_run(path) && path.file_name() != "build.rs"
            || source::is_lock_file(path)
            || path.file_name() == "go.mod")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| word.starts_with(|c: char| !c.is_numeric()))
}

impl TestAtBase {
    fn is_unbuilt(&self) -> bool {
        matches!(self, Self::Unknown(why) if why.starts_with(NOT_BUILT)) || *self == Self::Broken
    }

    fn of(state: TestState) -> Self {
        match state {
            TestState::Ran(test) => match test.result.verdict {
                Verdict::Pass => Self::Passes,
                Verdict::Fail => Self::Fails,
                _ => Self::Unknown(format!("`{}` gives no result on the old code", test.result.name)),
            },
            TestState::Blocked(_) => Self::Broken,
            TestState::Absent => Self::Unknown("its test was not found on the old code".into()),
        }
    }
}

fn status_of(test: &TestResult, changes: &[TestChange]) -> Option<TestStatus> {
    let at = &test.source.as_ref()?.at;
    changes.iter().find(|change| change.latest.at == *at && change.status != TestStatus::Removed).map(|it| it.status)
}

fn is_doc_example(test: &TestSource, changes: &[TestChange]) -> bool {
    changes.iter().any(|change| change.form == source::TestForm::DocExample && change.latest.at == test.at)
}

fn scenario_proof(
    bound: &BoundScenario,
    results: &BTreeMap<TestId, TestAtBase>,
    test_changes: &[TestChange],
) -> ScenarioProof {
    let out_of_time = TestAtBase::Unknown(OUT_OF_TIME.into());
    let result_of = |test: &TestResult| results.get(&TestId::of(test)).unwrap_or(&out_of_time);
    let fails = bound.tests.iter().any(|test| matches!(result_of(test), TestAtBase::Fails | TestAtBase::Broken));
    let why = bound.tests.iter().filter(|_| !fails).find_map(|test| match result_of(test) {
        TestAtBase::Unknown(why) => Some(why.clone()),
        _ => None,
    });
    let is_new = |test: &TestResult| status_of(test, test_changes) == Some(TestStatus::Added);
    let passing = bound.tests.iter().filter(|test| !fails && is_new(test) && *result_of(test) == TestAtBase::Passes);
    ScenarioProof {
        name: bound.scenario.name.clone(),
        at_base: match (fails, &why) {
            (true, _) => AtBase::Fails,
            (false, None) => AtBase::Passes,
            (false, Some(_)) => AtBase::Unknown,
        },
        why,
        new_tests_passing_at_base: passing.map(|test| test.name.clone()).collect(),
    }
}
