//! The tests gate: runs the tests that scenarios are bound to, each once, and judges the scenarios by them.

mod routing;
mod scenario_verdict;
pub mod suite;

use std::collections::HashMap;
use std::sync::Mutex;
use std::thread;

use routing::{Route, Router};

use crate::base::{Error, RepoPath, Result, locked};
use crate::contract::{Scenario, Selector};
pub use crate::runners::TestEnv;
use crate::runners::{
    PackageScope, Query, RunnerEvent, RunnerRequest, Runners, Selection, SelectorResult, SourceTest, TestSourceIndex,
};
use crate::settings::{self, Settings};
use crate::source::{TestItem, Tree};
use crate::verdict::Check;

pub struct ScenarioToRun<'a> {
    pub scenario: &'a Scenario,
    /// The contract's `runner:`.
    pub runner: Option<&'a str>,
}

pub enum ScenarioProgress<'a> {
    Doing(&'a str),
    /// The verdict so far of the scenario at that index. It may still change if the runner fails later.
    Judged(usize, &'a Check),
}

#[derive(Debug, Clone)]
pub struct JudgedScenario {
    pub check: Check,
    /// This is false only if it is known that no selector names a test.
    pub any_test_exists: bool,
}

/// One result for each scenario, in order.
pub fn judge(
    bounds: &[ScenarioToRun],
    env: &TestEnv,
    progress: &(dyn Fn(ScenarioProgress) + Sync),
) -> Result<Vec<JudgedScenario>> {
    let selectors = || bounds.iter().flat_map(|bound| &bound.scenario.selectors);
    let sources = TestSourceIndex::new(env.tree, selectors());
    let mut runners = Runners::of(env.tree, env.settings);
    for name in bounds.iter().filter_map(|bound| bound.runner) {
        runners.add_named(name);
    }
    if let Some(runner) = runners.all.iter().find(|runner| !env.tree.root.join(&runner.dir).is_dir()) {
        let cause =
            format!("{}: the folder `{}` of runner `{}` does not exist", settings::FILE, runner.dir, runner.name);
        return Err(Error::input(cause).hint("fix its `dir`"));
    }
    let router = Router::new(&runners, &sources, env.code_dir, selectors().all(Selector::is_placeholder));
    let routes_of =
        |bound: &ScenarioToRun| bound.scenario.selectors.iter().map(|s| router.route(s, bound.runner)).collect();
    let routes: Vec<Vec<Route>> = bounds.iter().map(routes_of).collect();
    let tracker = ScenarioTracker { bounds, routes: &routes, sources: &sources, progress, state: Mutex::default() };
    for at in 0..bounds.len() {
        tracker.judge_if_answered(at);
    }
    thread::scope(|scope| {
        if routes.iter().flatten().any(|route| !route.runners.is_empty()) {
            // The sources are read while the tests build.
            scope.spawn(|| sources.tests().len());
        }
        for at in (0..runners.all.len()).take_while(|_| !env.cancel.is_cancelled()) {
            tracker.ask(at, &runners, env);
        }
    });
    let mut state = locked(&tracker.state);
    let all: Option<Vec<_>> = (0..bounds.len()).map(|at| state.judged.remove(&at)).collect();
    all.filter(|_| !env.cancel.is_cancelled()).ok_or_else(Error::interrupted)
}

/// Whether `--code` keeps one of the project's runners from running.
pub fn leaves_out_a_runner(tree: Tree, settings: &Settings, code_dir: &RepoPath) -> bool {
    !code_dir.is_root() && Runners::of(tree, settings).all.iter().any(|runner| !routing::is_near(&runner.dir, code_dir))
}

/// Whether the selector names this test as the source has it.
pub fn names(selector: &Selector, path: &RepoPath, test: &TestItem) -> bool {
    let query = Query::new(selector, PackageScope::All);
    SourceTest::new(path, test.clone()).is_some_and(|test| test.is_named_by(&query))
}

/// Collects the runners' answers, and judges each scenario as soon as all its selectors have one.
struct ScenarioTracker<'a> {
    bounds: &'a [ScenarioToRun<'a>],
    routes: &'a [Vec<Route>],
    sources: &'a TestSourceIndex<'a>,
    progress: &'a (dyn Fn(ScenarioProgress) + Sync),
    state: Mutex<TrackerState<'a>>,
}

#[derive(Default)]
struct TrackerState<'a> {
    answers: HashMap<(usize, &'a Query), SelectorResult>,
    previews: HashMap<(usize, &'a Query), SelectorResult>,
    judged: HashMap<usize, JudgedScenario>,
}

impl<'a> ScenarioTracker<'a> {
    fn ask(&self, runner_index: usize, runners: &Runners, env: &TestEnv) {
        let mut scenarios_of = HashMap::<&'a Query, Vec<usize>>::new();
        let mut queries = Vec::new();
        for (at, routes) in self.routes.iter().enumerate() {
            for route in routes.iter().filter(|route| route.runners.contains(&runner_index)) {
                if !scenarios_of.contains_key(&route.query) {
                    queries.push(&route.query);
                }
                scenarios_of.entry(&route.query).or_default().push(at);
            }
        }
        if queries.is_empty() {
            return;
        }
        let take = |at: usize, answer: SelectorResult| {
            if !env.cancel.is_cancelled() {
                locked(&self.state).answers.entry((runner_index, queries[at])).or_insert(answer);
                for &scenario in &scenarios_of[queries[at]] {
                    self.judge_if_answered(scenario);
                }
            }
        };
        let on_event = |event: RunnerEvent| match event {
            RunnerEvent::Status(what) => (self.progress)(ScenarioProgress::Doing(what)),
            RunnerEvent::Answer(at, answer) => take(at, answer),
            RunnerEvent::Preview(at, answer) => {
                locked(&self.state).previews.insert((runner_index, queries[at]), answer);
                for &scenario in &scenarios_of[queries[at]] {
                    self.judge_if_answered(scenario);
                }
            }
            _ => {}
        };
        let request = RunnerRequest {
            variables: &[],
            env,
            runner: &runners.all[runner_index],
            all_runners: runners,
            selection: Selection::Named(&queries),
            sources: self.sources,
            on_event: &on_event,
        };
        if let Err(error) = request.tool().run(&request) {
            for at in 0..queries.len() {
                take(at, SelectorResult::from_error(error.clone()));
            }
        }
    }

    fn judge_if_answered(&self, at: usize) {
        let mut state = locked(&self.state);
        if state.judged.contains_key(&at) {
            return;
        }
        let keys = |route: &'a Route| route.runners.iter().map(|&runner| (runner, &route.query));
        let is_final = self.routes[at].iter().flat_map(keys).all(|key| state.answers.contains_key(&key));
        let answered = self.routes[at].iter().map(|route| {
            let answers = keys(route).map(|key| state.answers.get(&key).or_else(|| state.previews.get(&key)));
            Some((route, answers.collect::<Option<Vec<_>>>()?))
        });
        let Some(answered) = answered.collect::<Option<Vec<_>>>() else { return };
        let judged = scenario_verdict::scenario(self.bounds[at].scenario, &answered, self.sources);
        (self.progress)(ScenarioProgress::Judged(at, &judged.check));
        if is_final {
            state.judged.insert(at, judged);
        }
    }
}
