//! A run in the making, and what its gates work with.

use super::surroundings::Surroundings;
use super::{Purpose, RunRequest};
use crate::base::{Error, Result};
use crate::gates::test_runs;
use crate::ledger::{
    Activity, Annotations, Completeness, LiveFile, Narrowing, Role, Run, RunFacts, RunHead, RunId, RunState, Time,
};
use crate::review::state::{ChangeSetScope, Project, RepoState, Roles, approval, change_set};
use crate::rules::is_stand_in;
use crate::rules::{Selection, TrackedContract};
use crate::verdict::{Layer, Unchecked};

pub struct RunContext<'a> {
    pub project: &'a Project,
    pub state: &'a RepoState,
    pub roles: &'a Roles<'a>,
    pub request: &'a RunRequest<'a>,
    pub surroundings: &'a Surroundings,
    /// `None` until the run is in the ledger, and if it cannot be.
    pub live_file: Option<&'a LiveFile>,
}

impl RunContext<'_> {
    /// Tells the terminal and all open cockpits what is being done.
    pub fn say(&self, what: &str) {
        (self.request.progress)(what);
        if let Some(live_file) = self.live_file {
            live_file.say(what);
        }
    }

    /// A damaged ledger costs no verdict, but the run has to say what it could not look at.
    pub fn report_unread_history(&self, run: &mut Run, error: &Error) {
        self.project.warn(error);
        let unread = Unchecked::new("What has changed since earlier runs", "the ledger cannot be read");
        if !run.annotations.unchecked.contains(&unread) {
            run.annotations.unchecked.push(unread);
        }
    }
}

pub struct Draft<'a> {
    pub tracked: &'a TrackedContract,
    pub run: Run,
    /// The latest full run before this one.
    pub previous: Option<RunHead>,
    /// `guard` asks of a contract that is not in play only that its tests still pass.
    pub is_regression_check: bool,
    /// The lint gate stops the later ones.
    pub is_stopped: bool,
    /// How many checks, unchecked clauses and narrowings there were once the files had been read.
    read: [usize; 3],
}

impl Draft<'_> {
    pub fn add_unchecked(&mut self, what: impl Into<String>, why: impl Into<String>) {
        self.run.annotations.unchecked.push(Unchecked::new(what, why));
    }

    /// Notes that a gate did not run, and lists it as unchecked.
    pub fn leave_out(&mut self, what: impl Into<String>, why: impl Into<String>, completeness: Completeness) {
        self.run.head.facts.completeness = completeness.min(self.run.head.facts.completeness);
        self.add_unchecked(what, why);
    }

    /// A regression check that leaves something out must not set the contract's standing.
    pub fn mark_as_regression_check(&mut self) {
        let narrowed_by = &mut self.run.head.facts.narrowed_by;
        if !narrowed_by.contains(&Narrowing::RegressionCheck) && !narrowed_by.contains(&Narrowing::NotStarted) {
            narrowed_by.push(Narrowing::RegressionCheck);
        }
        self.run.head.facts.completeness = Completeness::Deferred;
    }

    pub fn end_reading(&mut self) {
        let run = &self.run;
        self.read = [run.checks.len(), run.annotations.unchecked.len(), run.head.facts.narrowed_by.len()];
    }

    /// Takes what the reading gates said of a newer snapshot, and keeps what the tests and commands showed.
    pub fn replace_reading(&mut self, again: Draft) {
        let ([checks, unchecked, narrowed], own) = (self.read, &mut self.run);
        let Run { head: RunHead { mut facts, .. }, checks: new_checks, annotations } = again.run;
        own.checks.splice(..checks, new_checks);
        own.annotations.unchecked.splice(..unchecked, annotations.unchecked);
        facts.narrowed_by.extend(own.head.facts.narrowed_by.drain(narrowed..));
        own.head.facts = RunFacts { completeness: own.head.facts.completeness, ..facts };
    }
}

pub fn start<'a>(
    cx: &RunContext,
    chosen: &[(&'a TrackedContract, Selection)],
    started: Time,
) -> Result<Vec<Draft<'a>>> {
    let (state, narrowed_by, unchecked) = (cx.state, narrowings(cx), unchecked_for_all(cx)?);
    let mut drafts = Vec::new();
    for &(tracked, selection) in chosen {
        let facts = RunFacts {
            name: tracked.contract.name.clone(),
            folder: state.repo.root.clone(),
            version: state.version(tracked),
            base: state.base_diff(Some(tracked))?.base.clone(),
            jj: state.snapshot.jj.clone(),
            role: cx.roles.of(tracked, selection)?,
            seal: tracked.seal.as_ref().map(|seal| seal.id.clone()),
            latest_sealing: state.decisions.latest_sealing.clone(),
            others_in_play: cx.roles.others_in_play(tracked),
            narrowed_by: narrowed_by.clone(),
            completeness: if cx.request.has(Layer::Tests) { Completeness::Complete } else { Completeness::Deferred },
            left_out: state.snapshot.left_out.clone(),
            is_confined: cx.surroundings.is_confined(),
            is_by_guard: cx.request.purpose == Purpose::Guard,
            ..RunFacts::default()
        };
        let is_regression_check = cx.request.purpose == Purpose::Guard && facts.role != Role::InPlay;
        let (subject, running) = (state.subject(tracked.path()), RunState::Running(Activity::default()));
        let head = RunHead { id: RunId::Unrecorded, subject, started, state: running, facts };
        let unchecked = [tracked.contract.unchecked(), unchecked.clone()].concat();
        let mut run =
            Run { head, checks: Vec::new(), annotations: Annotations { unchecked, ..Annotations::default() } };
        let previous = approval::latest_full(&cx.project.ledger, &run.head.subject);
        // An approval is carried to a new base only by a run that leaves nothing out.
        let carries_approval = state.decisions.carried_from(tracked.path(), &run.head.facts.version).is_some();
        // Without a contract, no bound tests go before the suite.
        run.head.facts.must_complete = is_stand_in(tracked.path())
            || (carries_approval || state.options.is_landing) && !is_regression_check
            || previous.as_ref().map_or(true, |run| run.as_ref().is_some_and(|run| run.facts.must_complete));
        let previous = previous.inspect_err(|error| cx.report_unread_history(&mut run, error)).unwrap_or_default();
        drafts.push(Draft { tracked, run, previous, is_regression_check, is_stopped: false, read: [0; 3] });
    }
    Ok(drafts)
}

fn missing_layers(request: &RunRequest) -> impl Iterator<Item = Layer> {
    Layer::ALL.into_iter().filter(|layer| *layer != Layer::Ai && !request.has(*layer))
}

/// What keeps these runs from being full ones.
fn narrowings(RunContext { state, request, .. }: &RunContext) -> Vec<Narrowing> {
    let mut all: Vec<_> = missing_layers(request).map(Narrowing::WithoutLayer).collect();
    all.extend(match &request.scope {
        ChangeSetScope::WorkingCopy => None,
        ChangeSetScope::Staged => Some(Narrowing::Staged),
        ChangeSetScope::Nothing => Some(Narrowing::NoChangeSet),
        ChangeSetScope::Paths(paths) => Some(Narrowing::GivenPaths(paths.len())),
    });
    all.extend(state.options.base.clone().map(Narrowing::GivenBase));
    if state.options.spec_dirs.iter().any(|dir| dir.is_outside()) {
        all.push(Narrowing::OutsideContracts);
    }
    if test_runs::leaves_out_a_runner(state.tree(), &state.settings, &request.code_dir) {
        all.push(Narrowing::CodeFolder(request.code_dir.clone()));
    }
    all
}

fn unchecked_for_all(RunContext { state, request, surroundings, .. }: &RunContext) -> Result<Vec<Unchecked>> {
    let left_out = state.snapshot.left_out.iter();
    let mut all: Vec<_> =
        left_out.map(|left| Unchecked::new(format!("The content of {}", left.path), &left.why)).collect();
    all.extend(
        missing_layers(request).map(|layer| Unchecked::new(format!("The {layer} gate"), "left out by --layers")),
    );
    let (own, in_force) = (&state.settings, &surroundings.settings);
    if own.runners != in_force.runners || own.checks != in_force.checks {
        let why = "those of base ran; to accept these, read specdeck.toml and seal the contract with `seal --at`";
        all.push(Unchecked::new("The runners and checks that this change sets", why));
    }
    let is_staged = request.scope == ChangeSetScope::Staged && request.purpose != Purpose::Guard;
    if is_staged && change_set::of(state, None, &ChangeSetScope::Staged)?.to != state.snapshot.tree {
        let why = "tests and patterns ran on the working copy, which differs; `guard` tests what is staged";
        all.push(Unchecked::new("The staged code", why));
    }
    Ok(all)
}
