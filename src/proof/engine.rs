//! Hands each runner its changed files, and collects the states of their lines.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{LazyLock, Mutex};

use regex::Regex;

use super::budget::Budget;
use super::changed_lines::PlannedFile;
use super::hints::{self, Hints};
use super::isolation::Isolated;
use super::line_state::{LineEvidence, name_of};
use super::mutations::{CodeLine, Probe};
use super::problems::{self, NamedProblem};
use super::trials::{LineResults, MutantResult, OUT_OF_TIME, Task, Trials};
use super::turns::{self, Turn};
use super::{ConfinedCopy, Progress, ProofRequest, is_within_test};
use crate::base::process::Cancel;
use crate::base::text;
use crate::base::text::regex;
use crate::base::{RepoPath, Result, locked};
use crate::runners::mutants::baseline::{Baseline, BaselineTest, MutantSetup, Prepare, Reason};
use crate::runners::mutants::mutant::{MutantId, SourceFile};
use crate::runners::{RunnerConfig, RunnerEvent, RunnerRequest, Runners, Selection, TestSourceIndex, tool_of};
use crate::scratch::Checkpoint;
use crate::settings::SANDBOX_ADVICE;
use crate::source::Tree;
use crate::verdict::TestResult;
use crate::verdict::proof::ProofLine;

/// How a failure reads when the test could not reach a server, a file or a device. A mistake here calls a line unrun that
/// is untried, or the reverse, and never held.
static LACKED_SOMETHING: LazyLock<Regex> = LazyLock::new(|| {
    let of_the_network =
        "connect|refused|unreachable|socket|network|resol(ve|ution)|getaddrinfo|fetch failed|dial |time[d ]*out";
    let of_files = "permi(ssion|tted)|read-?only|no such|not ?found|errno|os ?error|(?-i:E(ACCES|PERM|ROFS|NOENT))";
    regex(&format!("(?i){of_the_network}|{of_files}"))
});

#[derive(Default)]
pub struct Judged {
    pub lines: Vec<ProofLine>,
    pub mutants: usize,
    /// The time was up before every line was judged.
    pub ran_out: bool,
    /// The ids of the tests that passed in the scratch copy with no mutant on.
    pub passed_in_copy: BTreeSet<String>,
    pub problems: Vec<NamedProblem>,
    pub noticed_by: BTreeMap<String, Option<String>>,
}

/// A line that is being judged.
struct Entry<'a> {
    file: &'a SourceFile,
    code: &'a CodeLine,
    /// The positions of the turns whose tests may run it.
    turns: Vec<usize>,
    evidence: LineEvidence,
}

/// `copy` holds the snapshot, whose files are `paths`. The runners take turns in it.
pub fn judge(
    request: &ProofRequest,
    files: &[PlannedFile],
    copy: ConfinedCopy,
    paths: &[RepoPath],
    mut hints: Hints,
    budget: Budget,
) -> Result<Judged> {
    let mut runners = Runners::of(Tree { root: &copy.checkout.dir, files: paths }, request.settings);
    request.runner.inspect(|name| runners.add_named(name));
    let turns = turns::plan(request, files, &runners, &hints)?;
    let mut entries = in_fair_order(files, &turns);
    let configs = runners.all;
    let (mut judged, mut unused_copy) = (Judged::default(), Some(copy));
    for (position, turn) in turns.iter().enumerate() {
        let is_open = |entry: &Entry| !entry.evidence.is_settled(entry.code);
        // The later turns of these same lines get only what this one leaves.
        let is_waiting = |entry: &&Entry| is_open(entry) && entry.turns.first() > Some(&position);
        let waiting = entries.iter().filter(is_waiting).count();
        let mut own: Vec<_> =
            entries.iter_mut().filter(|entry| entry.turns.contains(&position) && is_open(entry)).collect();
        let Some(prepare) = tool_of(configs[turn.runner].kind).mutants().filter(|_| !own.is_empty()) else { continue };
        let copy = unused_copy.take().map_or_else(|| request.check_out_for_verdicts(request.tree), Ok)?;
        let pass = Pass { request, copy: &copy, paths, configs: &configs, position, turn, prepare };
        let share = budget.share(own.len(), own.len() + waiting);
        let (ended, ran_out) =
            request.cancel.within(share.left(), |cancel| pass.run(&mut own, &mut judged, &mut hints, cancel));
        for Entry { evidence, .. } in own.into_iter().filter(|entry| is_open(entry) || ended.is_err()) {
            if turn.only.is_some() {
                // The turn with all tests has these too, and says what there is to say.
                *evidence =
                    LineEvidence { killed_by: std::mem::take(&mut evidence.killed_by), ..LineEvidence::default() };
            } else if let Err(reason) = &ended {
                evidence.unknown = Some(if ran_out { OUT_OF_TIME.into() } else { pass.with_advice(reason) });
                evidence.survivors.clear();
            }
        }
        judged.ran_out |= ran_out;
    }
    judged.lines = entries.iter().filter_map(|it| it.evidence.state(it.file, it.code, request)).collect();
    for Entry { file, code, evidence, .. } in &entries {
        let result_of = |id| match evidence.killed_by.get(&id) {
            Some((_, test)) => Some(Some(test.clone())),
            None => evidence.survivors.contains(&id).then_some(None),
        };
        judged.noticed_by.append(&mut hints::to_keep(file, code, result_of));
    }
    Ok(judged)
}

/// Each function's first line comes before any function's second, so that a short budget reaches all of them.
fn in_fair_order<'a>(files: &'a [PlannedFile], all_turns: &[Turn]) -> Vec<Entry<'a>> {
    let (mut entries, mut turns) = (vec![], HashMap::new());
    for PlannedFile { source: file, lines } in files {
        let owners: Vec<_> = (0..all_turns.len()).filter(|at| all_turns[*at].files.contains(&file.path)).collect();
        for code in lines {
            let has_switch = !code.mutants.is_empty() || code.probe.is_some();
            let unknown = (has_switch && owners.is_empty())
                .then(|| "no runner that can try mutants has tests for this file".into());
            let turn = turns.entry((&file.path, code.function)).or_insert(0);
            *turn += usize::from(!code.mutants.is_empty());
            let own_turns = if has_switch { owners.clone() } else { vec![] };
            entries.push((
                *turn,
                Entry { file, code, turns: own_turns, evidence: LineEvidence { unknown, ..Default::default() } },
            ));
        }
    }
    entries.sort_by_key(|(turn, _)| *turn);
    entries.into_iter().map(|(_, entry)| entry).collect()
}

/// One turn as it is taken.
struct Pass<'a> {
    request: &'a ProofRequest<'a>,
    copy: &'a ConfinedCopy,
    paths: &'a [RepoPath],
    configs: &'a [RunnerConfig],
    position: usize,
    turn: &'a Turn,
    prepare: Prepare,
}

impl Pass<'_> {
    fn run(
        &self,
        entries: &mut [&mut Entry],
        judged: &mut Judged,
        hints: &mut Hints,
        cancel: &Cancel,
    ) -> Result<(), Reason> {
        let Self { request, position, .. } = *self;
        let mut files: Vec<_> = entries.iter().map(|entry| entry.file).collect();
        files.sort_by_key(|file| &file.path);
        files.dedup_by_key(|file| &file.path);
        let files: Vec<_> = files.into_iter().cloned().collect();
        let env = request.test_env(self.copy, self.paths, cancel);
        let on_event = |event: RunnerEvent| {
            if let RunnerEvent::Status(status) = event {
                (request.on_progress)(Progress::Doing(status));
            }
        };
        let whole = RunnerRequest {
            env: &env,
            variables: &[],
            runner: &self.configs[self.turn.runner],
            all_runners: &Runners { tree: env.tree, all: self.configs.to_vec() },
            selection: Selection::All,
            sources: &TestSourceIndex::new(env.tree, []),
            on_event: &on_event,
        };
        let ids = self.turn.only.as_ref().map(|files| files.iter().map(|file| whole.test_id(Some(file), "")).collect());
        let runner_request = RunnerRequest { selection: ids.as_ref().map_or(Selection::All, Selection::Only), ..whole };
        (request.on_progress)(Progress::Doing("running the tests with the switches off"));
        let prepared = (self.prepare)(&MutantSetup { request: &runner_request, files: &files });
        if cancel.is_cancelled() {
            return Err(OUT_OF_TIME.into());
        }
        judged.problems.extend(problems::of(prepared.as_ref().map(|(baseline, _)| baseline)));
        let (baseline, runner) = prepared.map_err(|error| error.cause)?;
        tracing::debug!(tests = baseline.tests.len(), "ran the tests with no mutant on");
        let doubt = self.doubt(&baseline)?;
        judged.passed_in_copy.extend(baseline.tests.iter().filter(|test| test.passed).map(|test| test.id.clone()));

        (request.on_progress)(Progress::Doing("trying mutants"));
        let checkpoint = Checkpoint::new(&self.copy.checkout, request.repo).map_err(|error| error.to_string())?;
        let runner = Isolated::new(runner.as_ref(), checkpoint);
        let trials = Trials::new(&baseline, &runner, hints, cancel);
        let open_mutants = |entry: &&mut Entry| -> Vec<MutantId> {
            let all = entry.code.deciding(&baseline.dropped).iter().copied();
            all.filter(|id| !entry.evidence.killed_by.contains_key(id)).collect()
        };
        let mutants: Vec<_> = entries.iter().map(open_mutants).collect();
        let mut functions = HashMap::new();
        let tasks = entries.iter().zip(&mutants).map(|(entry, mutants)| {
            let next = functions.len();
            let function = *functions.entry((&entry.file.path, entry.code.function)).or_insert(next);
            Task {
                mutants,
                function,
                has_all_tests: self.turn.only.is_none(),
                is_last_chance: entry.turns.last() == Some(&position),
            }
        });
        let tasks: Vec<_> = tasks.collect();
        let updated = Mutex::new(HashMap::new());
        trials.run(&tasks, request.jobs, &|at, results| {
            let Entry { file, code, evidence, .. } = &*entries[at];
            let mut evidence = with_results(evidence.clone(), code, results, &baseline, &trials);
            evidence.may_be_run_by_a_failed_test = evidence.may_be_run_by_a_failed_test.or(doubt.clone());
            let line =
                evidence.state(file, code, request).filter(|_| tasks[at].is_last_chance || evidence.is_settled(code));
            line.inspect(|line| (request.on_progress)(Progress::Judged(line)));
            locked(&updated).insert(at, evidence);
        });
        locked(&updated).drain().for_each(|(at, evidence)| entries[at].evidence = evidence);
        judged.mutants += trials.mutants_run();
        let passed = if self.turn.only.is_some() { trials.passed_with_survivors() } else { HashMap::new() };
        hints.passed = passed;
        Ok(())
    }

    /// A test that fails only here may have stopped before a line that it runs elsewhere. So this gives the reason for
    /// the lines that no other test reaches. If no test passes, no line can be judged.
    fn doubt(&self, baseline: &Baseline) -> Result<Option<Reason>, Reason> {
        let bound = || self.request.scenarios.iter().flat_map(|scenario| &scenario.tests);
        let reason = |test: &BaselineTest| {
            let said = text::shortened(&text::one_line(&test.failure), 300);
            format!(
                "`{}` fails in the scratch copy with no mutant on{}",
                test.name,
                if said.is_empty() { said } else { format!(" ({said})") }
            )
        };
        let mut failed = baseline.tests.iter().filter(|test| !test.passed);
        let is_this_runners = |test: &TestResult| {
            test.source.as_ref().is_some_and(|it| it.at.path.is_within(&self.configs[self.turn.runner].dir))
        };
        if baseline.tests.is_empty() && bound().any(|test| is_this_runners(test)) {
            return Err(baseline.problem.as_ref().map_or("no test ran in the scratch copy", |it| &it.cause).into());
        }
        if baseline.tests.iter().all(|test| !test.passed) {
            return failed.next().map_or(Ok(None), |test| Err(reason(test)));
        }
        // The scenarios' tests are known to pass outside. Of the others, only the words of the failure can tell.
        let is_bound = |test: &BaselineTest| bound().any(|bound| is_within_test(&test.id, &bound.id));
        let test = failed.find(|test| is_bound(test) || LACKED_SOMETHING.is_match(&test.failure));
        Ok(test.map(|test| self.with_advice(&format!("no passing test runs this line, and {}", reason(test)))))
    }

    fn with_advice(&self, reason: &str) -> Reason {
        if self.copy.sandbox.confines() { format!("{reason}; {SANDBOX_ADVICE}") } else { reason.into() }
    }
}

fn with_results(
    mut evidence: LineEvidence,
    code: &CodeLine,
    results: LineResults,
    baseline: &Baseline,
    trials: &Trials,
) -> LineEvidence {
    let probe = code.probe.map(Probe::id);
    // A mutant that these tests notice is no longer in doubt.
    let earlier_doubt = evidence.unknown.take();
    evidence.survivors.clear();
    let switches = code.deciding(&baseline.dropped).iter().copied().chain(probe);
    for id in switches.filter(|id| !baseline.dropped.contains(id)) {
        let tests = trials.reached_by(id).iter().map(|test| &baseline.tests[*test]);
        match baseline.unjudged.get(&id) {
            Some(reason) => evidence.unknown = Some(reason.clone()),
            None if code.probe == Some(Probe::Earlier(id)) => evidence.may_be_run |= tests.len() > 0,
            None => evidence.run_by.extend(tests.map(name_of)),
        }
        evidence.may_be_run_by_a_failed_test =
            evidence.may_be_run_by_a_failed_test.or(baseline.doubted.get(&id).cloned());
        evidence.is_watched = true;
    }
    for (id, result) in results {
        match result {
            MutantResult::Killed(test) => drop(evidence.killed_by.insert(id, name_of(&baseline.tests[test]))),
            MutantResult::Survived => evidence.survivors.push(id),
            MutantResult::Unknown(reason) => evidence.unknown = Some(reason),
            MutantResult::Dropped => {}
        }
    }
    if earlier_doubt.is_some() && (!evidence.survivors.is_empty() || evidence.run_by.is_empty()) {
        evidence.survivors.clear();
        evidence.unknown = earlier_doubt;
    }
    evidence
}
