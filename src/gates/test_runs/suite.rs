//! Runs all tests of all runners, or chosen ones, and records nothing.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::routing::is_near;
use crate::base::{Error, RepoPath, Result, locked};
use crate::runners::{
    ErrorScope, RunnerConfig, RunnerEvent, RunnerRequest, Runners, Selection, TestEnv, TestSourceIndex, ToolError,
    tool_of,
};
use crate::settings::RunnerKind;
use crate::verdict::TestId;
use crate::verdict::suite::{RunnerError, SuiteRun, SuiteTest};

/// Each report of progress wakes the cockpits, and thousands of tests may end in a second.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Debug, Clone)]
pub enum SuiteSelection {
    All,
    /// These tests. For the key of a [`RunnerError`], whatever has to run to show that error again.
    Only(BTreeSet<TestId>),
}

pub fn has_runner(env: &TestEnv) -> bool {
    let runners = Runners::of(env.tree, env.settings);
    runners.all.iter().any(|runner| is_in_suite(runner, &runners, env))
}

/// Runs the runners one after another. `progress` gets the number of tests that have ended, and their total once
/// that is known. The only error is an interruption.
pub fn run(
    env: &TestEnv,
    selection: &SuiteSelection,
    progress: &(dyn Fn(usize, Option<usize>) + Sync),
) -> Result<SuiteRun> {
    let all_runners = Runners::of(env.tree, env.settings);
    let runners: Vec<_> = all_runners.all.iter().filter(|runner| is_in_suite(runner, &all_runners, env)).collect();
    let sources = TestSourceIndex::new(env.tree, []);
    let mut suite = SuiteRun { root: env.tree.root.to_owned(), ..SuiteRun::default() };
    let state = Mutex::new(RunnerState::default());
    for (at, runner) in runners.iter().enumerate() {
        let report = |state: &mut RunnerState| {
            state.reported_at = Some(Instant::now());
            progress(state.ended, state.total.filter(|total| *total >= state.ended && at + 1 == runners.len()));
        };
        let on_event = |event: RunnerEvent| {
            let mut state = locked(&state);
            if state.take(event) && state.reported_at.is_none_or(|time| time.elapsed() > PROGRESS_INTERVAL) {
                report(&mut state);
            }
        };
        let mut request = RunnerRequest {
            variables: &[],
            env,
            runner,
            all_runners: &all_runners,
            selection: Selection::All,
            sources: &sources,
            on_event: &on_event,
        };
        request.selection = match selection {
            SuiteSelection::All => Selection::All,
            SuiteSelection::Only(ids) => match narrowest_selection(&request, ids) {
                Some(selection) => selection,
                None => continue,
            },
        };
        let ended = if env.tree.root.join(&runner.dir).is_dir() {
            request.tool().run(&request)
        } else {
            Err(ToolError::new(format!("the folder `{}` does not exist; fix the runner's `dir`", runner.dir)))
        };
        if env.cancel.is_cancelled() {
            return Err(Error::interrupted());
        }
        report(&mut locked(&state));
        let (tests, mut errors) = locked(&state).take_results();
        errors.extend(ended.err().map(|error| (ErrorScope::Runner, error)));
        add_results(&mut suite, &request, selection, tests, errors);
    }
    suite.tests.sort_by(|a, b| (&a.id, a.result.verdict.rank()).cmp(&(&b.id, b.result.verdict.rank())));
    Ok(suite)
}

fn is_in_suite(runner: &RunnerConfig, runners: &Runners, env: &TestEnv) -> bool {
    is_near(&runner.dir, env.code_dir)
        && (!runners.is_nested(runner) || tool_of(runner.kind).counts_when_nested(env.tree, &runner.dir))
}

/// What the runner has to run for these ids, if anything.
fn narrowest_selection<'a>(request: &RunnerRequest, ids: &'a BTreeSet<TestId>) -> Option<Selection<'a>> {
    let root = request.env.tree.root;
    let is_wide_error =
        |(place, _): (RepoPath, &str)| ids.contains(&request.error_key(&place)) && root.join(place).is_dir();
    let own = || ids.iter().filter_map(|id| request.split_id(id));
    if own().any(is_wide_error) {
        Some(Selection::All)
    } else if request.runner.kind == RunnerKind::Junit {
        own().next().map(|_| Selection::All)
    } else {
        (!request.files_of(ids).is_empty()).then_some(Selection::Only(ids))
    }
}

fn add_results(
    suite: &mut SuiteRun,
    request: &RunnerRequest,
    selection: &SuiteSelection,
    tests: Vec<SuiteTest>,
    errors: Vec<(ErrorScope, ToolError)>,
) {
    let runner = request.runner;
    let mut scopes = Vec::new();
    for (scope, ToolError { cause, output }) in errors {
        let place = match &scope {
            ErrorScope::Runner => runner.dir.clone(),
            ErrorScope::Package(place) | ErrorScope::Path(place) => place.clone(),
        };
        let key = request.error_key(&place);
        let known = suite.errors.iter().position(|error| error.key == key);
        scopes.push((scope, known.unwrap_or(suite.errors.len())));
        if known.is_none() {
            let name = if runner.name.is_empty() { runner.kind.word() } else { &runner.name };
            let stopped_the_runner = tests.is_empty() && place == runner.dir;
            suite.errors.push(RunnerError { key, runner: name.into(), place, cause, output, stopped_the_runner });
        }
    }
    match selection {
        SuiteSelection::All => suite.tests.extend(tests),
        SuiteSelection::Only(ids) => {
            for (id, (file, _)) in ids.iter().filter_map(|id| Some((id, request.split_id(id)?))) {
                let exact = scopes.iter().find(|(_, at)| suite.errors[*at].key == *id);
                let error = exact.or_else(|| scopes.iter().find(|(scope, _)| applies_to(scope, &file, request)));
                suite.blocked.extend(error.map(|(_, at)| (id.clone(), *at)));
            }
            suite.tests.extend(tests.into_iter().filter(|test| ids.contains(&test.id)));
        }
    }
}

/// A test whose file does not exist is absent, whatever else is broken.
fn applies_to(scope: &ErrorScope, file: &RepoPath, request: &RunnerRequest) -> bool {
    let root = request.env.tree.root;
    let is_package = |dir: &RepoPath| match request.tool().package_manifest() {
        Some(manifest) => root.join(dir).join(manifest).is_file(),
        None => root.join(dir).is_dir(),
    };
    let package = || file.ancestors().find(is_package);
    (request.runner.kind == RunnerKind::Junit || root.join(file).exists())
        && match scope {
            ErrorScope::Runner => true,
            ErrorScope::Package(dir) => package().as_ref() == Some(dir),
            ErrorScope::Path(path) => file.is_within(path),
        }
}

/// Collects the events of the runner that is running.
#[derive(Default)]
struct RunnerState {
    /// This count includes the earlier runners.
    ended: usize,
    total: Option<usize>,
    reported_at: Option<Instant>,
    tests: Vec<SuiteTest>,
    errors: Vec<(ErrorScope, ToolError)>,
}

impl RunnerState {
    /// Tells whether the event changes the counts.
    fn take(&mut self, event: RunnerEvent) -> bool {
        let before = (self.ended, self.total);
        match event {
            RunnerEvent::Planned(count) => self.total = Some(self.ended + count),
            RunnerEvent::TestEnded => self.ended += 1,
            RunnerEvent::Test { result, is_flaky } => {
                self.tests.push(SuiteTest { id: TestId::of(&result), result, is_flaky });
            }
            RunnerEvent::Error(scope, error) => self.errors.push((scope, error)),
            RunnerEvent::Status(_) | RunnerEvent::Answer(..) | RunnerEvent::Preview(..) => {}
        }
        before != (self.ended, self.total)
    }

    fn take_results(&mut self) -> (Vec<SuiteTest>, Vec<(ErrorScope, ToolError)>) {
        self.total = None;
        (std::mem::take(&mut self.tests), std::mem::take(&mut self.errors))
    }
}
