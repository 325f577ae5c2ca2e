//! The old or the new code in a scratch copy, with hooks in its tests, waiting for inputs.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::Scope;
use std::time::Duration;

use regex::Regex;

use super::changed_code::ChangedCode;
use super::differences::{self, Difference, Known};
use super::hooks::{self, Dialect, HookedFile, Surroundings};
use super::observations::{Answer, Observations};
use super::value::{SiteId, Variation};
use crate::base::RepoPath;
use crate::base::process::Cancel;
use crate::base::text::regex;
use crate::proof::{ConfinedCopy, ProofRequest, put_back};
use crate::runners::mutants::baseline::{Baseline, BaselineTest, MutantRunner, MutantSetup, Outcome, time_limit};
use crate::runners::{
    RunnerConfig, RunnerRequest, Runners, Selection, TestEnv, TestSourceIndex, ToolError, is_written_for, tool_of,
};
use crate::scratch::Checkpoint;
use crate::source::Tree;
use crate::vcs::{Change, ObjectId};

static PLACE: LazyLock<Regex> = LazyLock::new(|| regex(r"([^\s:]+\.\w+):(\d+):\d+"));
const MOST_BUILDS: usize = 4;
/// The test of a change that fixes a hang does hang on the old code.
const LONGEST_TEST_ON_OTHER_CODE: Duration = Duration::from_secs(8);
const LONGEST_LOG: u64 = 8 << 20;

/// What both sides of a round have in common.
pub struct Setting<'a> {
    pub request: &'a ProofRequest<'a>,
    /// The commit or tree whose tests run.
    pub tests_of: &'a ObjectId,
    pub product_changes: &'a [&'a Change],
    pub runners: &'a [RunnerConfig],
    pub runner: &'a RunnerConfig,
    pub dialect: &'a dyn Dialect,
    /// The files whose test code gets hooks, each with whether it holds nothing else.
    pub test_files: &'a [(RepoPath, bool)],
    pub cancel: &'a Cancel,
}

/// One run of one test, which is named by its id.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Input {
    pub test: String,
    pub variation: Option<Variation>,
}

impl Input {
    /// A tested input has none, and so comes before all others.
    pub fn size(&self) -> Option<usize> {
        self.variation.as_ref().map(|it| it.arguments.size())
    }
}

/// One input on both sides. Base may lack its test.
pub struct Trial {
    pub input: Input,
    pub old: Option<Observations>,
    pub new: Observations,
}

impl Trial {
    pub fn differences(&self, known: &Known) -> Vec<Difference> {
        differences::between(self.old.as_ref(), &self.new, self.input.variation.as_ref(), known)
    }
}

/// The run of the tests as they are written.
pub struct Prepared {
    pub tests: Vec<BaselineTest>,
    pub files: Vec<Option<HookedFile>>,
}

/// A runner borrows its copy, so both live on a thread of their own. That ends when this is dropped.
pub struct Side {
    prepared: Receiver<Result<Prepared, ToolError>>,
    inputs: Sender<Vec<Input>>,
    answers: Receiver<Vec<Option<Observations>>>,
}

struct Server<'a> {
    setting: &'a Setting<'a>,
    product_of: &'a ObjectId,
    /// Only the new side has markers.
    changed: Option<&'a ChangedCode<'a>>,
    prepared: Sender<Result<Prepared, ToolError>>,
    inputs: Receiver<Vec<Input>>,
    answers: Sender<Vec<Option<Observations>>>,
}

impl Side {
    pub fn start<'s>(
        scope: &'s Scope<'s, '_>,
        setting: &'s Setting<'s>,
        product_of: &'s ObjectId,
        changed: Option<&'s ChangedCode<'s>>,
    ) -> Self {
        let (prepared, inputs, answers) = (mpsc::channel(), mpsc::channel(), mpsc::channel());
        let server =
            Server { setting, product_of, changed, prepared: prepared.0, inputs: inputs.1, answers: answers.0 };
        scope.spawn(move || server.run());
        Self { prepared: prepared.1, inputs: inputs.0, answers: answers.1 }
    }

    pub fn wait_until_prepared(&self) -> Result<Prepared, ToolError> {
        self.prepared.recv().unwrap_or_else(|_| Err(ToolError::new("the scratch copy was lost")))
    }

    /// Starts the runs, and gives the way to wait for them. An input that could not run has no observations.
    pub fn run(&self, inputs: &[Input]) -> impl FnOnce() -> Vec<Option<Observations>> {
        let count = inputs.len();
        self.inputs.send(inputs.to_vec()).ok();
        move || self.answers.recv().unwrap_or_else(|_| vec![None; count])
    }
}

impl Server<'_> {
    /// Builds again without the hooks that the compiler refuses.
    fn run(self) {
        let mut left_out = BTreeSet::new();
        for build in 1.. {
            let before = left_out.len();
            match self.prepare_and_serve(&mut left_out) {
                Err(_) if left_out.len() > before && build < MOST_BUILDS => {}
                Err(error) => return drop(self.prepared.send(Err(error))),
                Ok(()) => return,
            }
        }
    }

    fn check_out(&self) -> crate::base::Result<(ConfinedCopy, Vec<RepoPath>)> {
        let Setting { request, tests_of, product_changes, .. } = *self.setting;
        let (copy, mut paths) = (request.check_out(tests_of)?, request.repo.files_in(tests_of)?);
        if tests_of != self.product_of {
            paths = put_back(request.repo, &copy.checkout, self.product_of, product_changes, &paths)?;
        }
        Ok((copy, paths))
    }

    fn prepare_and_serve(&self, left_out: &mut BTreeSet<SiteId>) -> Result<(), ToolError> {
        let Setting { request, runners, runner, test_files, cancel, .. } = *self.setting;
        let (copy, paths) = self.check_out().map_err(|error| ToolError::new(error.to_string()))?;
        // The two sides run at the same time.
        let jobs = request.jobs.div_ceil(2);
        let is_own_code = self.setting.tests_of == self.product_of;
        let timeout = if is_own_code { request.timeout } else { request.timeout.min(LONGEST_TEST_ON_OTHER_CODE) };
        let env = TestEnv { jobs, timeout, ..request.test_env(&copy, &paths, cancel) };
        let folder = env.temp_folder()?;
        let files = self.write_hooks(&env, &folder.path().canonicalize()?, left_out)?;
        let whole = RunnerRequest {
            env: &env,
            // The order of a set then depends only on what is in it.
            variables: &[("PYTHONHASHSEED", "0".into())],
            runner,
            all_runners: &Runners { tree: env.tree, all: runners.to_vec() },
            selection: Selection::All,
            sources: &TestSourceIndex::new(env.tree, []),
            on_event: &|_| {},
        };
        let ids = test_files.iter().map(|(file, _)| whole.test_id(Some(file), "")).collect();
        let runner_request = RunnerRequest { selection: Selection::Only(&ids), ..whole };
        let sources = self.changed.map(|changed| changed.sources_in(env.tree)).unwrap_or_default();
        let prepare = tool_of(runner.kind).mutants().ok_or_else(|| ToolError::new("its runner takes no orders"))?;
        let (baseline, runner) = prepare(&MutantSetup { request: &runner_request, files: &sources })
            .inspect_err(|error| left_out.extend(self.sites_blamed(error, env.tree)))?;
        let checkpoint =
            Checkpoint::new(&copy.checkout, request.repo).map_err(|error| ToolError::new(error.to_string()))?;
        self.prepared.send(Ok(Prepared { tests: baseline.tests.clone(), files: files.clone() })).ok();

        let ready =
            Ready { env: &env, folder: folder.path(), baseline: &baseline, runner: runner.as_ref(), files: &files };
        let positions: HashMap<_, _> = baseline.tests.iter().enumerate().map(|(at, test)| (&test.id, at)).collect();
        for inputs in &self.inputs {
            let run = |input: &Input| {
                let test = *positions.get(&input.test).filter(|_| !cancel.is_cancelled())?;
                // What one input wrote must not reach the next.
                if checkpoint.is_disturbed() && checkpoint.restore().ok()? {
                    runner.restart();
                }
                self.observe(&ready, test, input.variation.as_ref()).ok()?
            };
            self.answers.send(inputs.iter().map(run).collect()).ok();
        }
        Ok(())
    }

    fn write_hooks(
        &self,
        env: &TestEnv,
        folder: &Path,
        left_out: &BTreeSet<SiteId>,
    ) -> io::Result<Vec<Option<HookedFile>>> {
        let (Setting { dialect, runner, test_files, .. }, tree) = (self.setting, env.tree);
        if let Some((name, code)) = dialect.runtime() {
            env.write(&folder.join(name), code)?;
        }
        let mut functions = HashSet::new();
        if let Some(definition) = dialect.definition() {
            let own =
                tree.files.iter().filter(|it| is_written_for(runner.kind, it) && !it.as_str().ends_with("_test.go"));
            for text in own.filter_map(|file| tree.text(file)) {
                functions.extend(definition.captures_iter(&text).map(|found| found[1].to_owned()));
            }
        }
        let mut files = vec![];
        for (number, (path, is_all_tests)) in test_files.iter().enumerate() {
            let around = Surroundings { tree, folder, functions: &functions, left_out, is_all_tests: *is_all_tests };
            let (file, texts) = hooks::add(path, number, &around).unzip();
            for (path, text) in texts.into_iter().flatten() {
                env.write(&tree.root.join(path), text)?;
            }
            files.push(file);
        }
        Ok(files)
    }

    /// The sites on the lines that a compiler's messages name.
    fn sites_blamed(&self, error: &ToolError, tree: Tree) -> Vec<SiteId> {
        let mut sites = vec![];
        for (_, [file, line]) in PLACE.captures_iter(&error.output).map(|found| found.extract()) {
            let named =
                self.setting.test_files.iter().filter(|(it, _)| it.as_str().ends_with(file.trim_start_matches("./")));
            for text in named.filter_map(|(it, _)| tree.text(it)) {
                let code = line.parse().ok().and_then(|line: usize| text.lines().nth(line.checked_sub(1)?));
                sites.extend(hooks::sites_on(code.unwrap_or_default()));
            }
        }
        sites
    }

    fn observe(&self, ready: &Ready, test: usize, variation: Option<&Variation>) -> io::Result<Option<Observations>> {
        let Ready { env, folder, baseline, runner, files } = *ready;
        env.write(&folder.join("order"), self.setting.dialect.order(variation))?;
        fs::remove_file(folder.join("log")).ok();
        env.write(&folder.join("log"), "")?;
        let (outcome, reached) = runner.trace(test, time_limit(baseline.tests[test].took));
        if matches!(outcome, Outcome::Unknown(_)) || env.cancel.is_cancelled() {
            return Ok(None);
        }
        let mut log = vec![];
        // The tests could have put a pipe there, which would never end.
        if fs::symlink_metadata(folder.join("log"))?.is_file() {
            File::open(folder.join("log"))?.take(LONGEST_LOG).read_to_end(&mut log)?;
        }
        let has_result = |id| hooks::site_in(files, id).is_some_and(|(_, site)| site.is_observed);
        let has_result: Option<&dyn Fn(SiteId) -> bool> =
            if outcome == Outcome::Passed { None } else { Some(&has_result) };
        let mut observations = Observations::read(&String::from_utf8_lossy(&log), env.tree.root, has_result);
        for seen in &mut observations.results {
            if let (Answer::Error(failure), Some(changed)) = (&mut seen.answer, self.changed) {
                failure.crash_site = changed.crash_site(failure, env.tree);
            }
        }
        Ok(Some(Observations { reached, ..observations }))
    }
}

struct Ready<'a> {
    env: &'a TestEnv<'a>,
    folder: &'a Path,
    baseline: &'a Baseline,
    runner: &'a dyn MutantRunner,
    files: &'a [Option<HookedFile>],
}
