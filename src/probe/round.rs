//! Runs one set of tests on both sides, varies their inputs, and finds one input for each cause of a difference.

use std::collections::HashSet;
use std::thread;

use super::causes::{self, Cause};
use super::changed_code::ChangedCode;
use super::choice::{self, Seed};
use super::differences::{Difference, Known};
use super::observations::{Answer, Failure, Seen};
use super::side::{Input, Prepared, Setting, Side, Trial};
use super::value::Variation;
use super::variations;
use super::wording::Wording;
use crate::proof::Progress;
use crate::runners::mutants::baseline::BaselineTest;
use crate::verdict::probe::Report;

/// Each side runs a difference's input this many times more, and must give the same.
const REPEATS: usize = 2;
const MOST_CAUSES: usize = 12;
const WORDINGS_OF_A_CRASH: usize = 6;
/// An input is cut down in this many steps, with so many tries for each.
const STEPS: (usize, usize) = (6, 4);

/// How many inputs a round may try.
#[derive(Debug, Clone, Copy)]
pub struct Allowance {
    pub tested: usize,
    pub varied: usize,
}

/// A report, with what is needed to merge it with those of other rounds.
pub struct Finding {
    pub report: Report,
    pub shape: String,
    pub is_tested: bool,
    pub is_of_a_field: bool,
}

#[derive(Default)]
pub struct Found {
    pub findings: Vec<Finding>,
    pub inputs: usize,
    /// Whether any test reached the change.
    pub is_reached: bool,
    /// Why base ran none of the tests.
    pub problem_at_base: Option<String>,
    /// Whether base could run all of the tests that were chosen.
    pub is_compared: bool,
}

struct Round<'a> {
    setting: &'a Setting<'a>,
    code: &'a ChangedCode<'a>,
    sides: [Side; 2],
    new: Prepared,
    known: Known,
    /// The tests as they are come first.
    trials: Vec<Trial>,
}

/// The error says why the tests do not run on the new code.
pub fn play(setting: &Setting, code: &ChangedCode, allowance: Allowance) -> Result<Found, String> {
    let request = setting.request;
    thread::scope(|scope| {
        (request.on_progress)(Progress::Doing("running the tests on the old and the new code"));
        let sides =
            [(request.base, None), (request.tree, Some(code))].map(|(it, code)| Side::start(scope, setting, it, code));
        let (old, new) = (sides[0].wait_until_prepared(), sides[1].wait_until_prepared().map_err(|error| error.cause)?);
        let mut round = Round { setting, code, sides, new, known: Known::default(), trials: vec![] };
        let old_tests = old.as_ref().map_or(&[][..], |old| &old.tests);
        let telling = round.run_tested(old_tests, allowance.tested);
        let tested = round.trials.len();
        (request.on_progress)(Progress::Doing("trying other inputs"));
        // Without base only crashes show, and another round follows.
        let is_compared = round.trials.iter().all(|trial| trial.old.is_some());
        let has_base = round.trials.iter().any(|trial| trial.old.is_some());
        round.run_varied(&telling, if has_base { allowance.varied } else { allowance.varied / 2 });
        Ok(Found {
            findings: round.findings(),
            inputs: round.trials.len(),
            is_reached: tested > 0,
            is_compared,
            problem_at_base: old.err().map(|error| error.cause),
        })
    })
}

impl Round<'_> {
    fn run(&self, inputs: Vec<Input>) -> Vec<Trial> {
        let [old, new] = self.sides.each_ref().map(|side| side.run(&inputs));
        let answers = old().into_iter().zip(new());
        inputs
            .iter()
            .cloned()
            .zip(answers)
            .filter_map(|(input, (old, new))| Some(Trial { input, old, new: new? }))
            .collect()
    }

    /// Gives the ids of the tests that tell the two sides apart, or that a scenario is bound to.
    fn run_tested(&mut self, old_tests: &[BaselineTest], count: usize) -> HashSet<String> {
        let request = self.setting.request;
        let passed_at_base: HashSet<_> = old_tests.iter().filter(|it| it.passed).map(|it| &it.id).collect();
        let are_old = self.setting.tests_of == request.base;
        let usable =
            self.new.tests.iter().filter(|it| if are_old { passed_at_base.contains(&it.id) } else { it.passed });
        let usable: Vec<_> = usable.collect();
        let is_telling =
            |test: &BaselineTest| test.passed != passed_at_base.contains(&test.id) || self.is_bound(&test.id);
        let chosen = choice::tests(&usable, self.code, &is_telling);
        let telling = chosen.iter().filter(|test| is_telling(test)).map(|test| test.id.clone()).collect();
        let inputs = chosen.iter().take(count).map(|test| Input { test: test.id.clone(), variation: None });
        let mut trials = self.run(inputs.collect());
        // The first run counts for each test what was reached while the files loaded.
        if trials.iter().any(|trial| !trial.new.reached.is_empty()) {
            trials.retain(|trial| !trial.new.reached.is_empty());
        }
        for trial in &trials {
            let has_passed = usable.iter().any(|test| test.passed && test.id == trial.input.test);
            for seen in trial.new.results.iter().filter(|_| has_passed) {
                if let Answer::Error(Failure { name, crash_site: Some(at), .. }) = &seen.answer {
                    self.known.expected.push((name.clone(), at.clone()));
                }
            }
        }
        let differing: Vec<_> = trials.iter().filter(|trial| !trial.differences(&self.known).is_empty()).collect();
        for again in self.run(differing.iter().map(|trial| trial.input.clone()).collect()) {
            if let Some(first) = differing.iter().find(|it| it.input == again.input) {
                self.learn(first, &again);
            }
        }
        self.trials = trials;
        telling
    }

    fn is_bound(&self, id: &str) -> bool {
        let mut tests = self.setting.request.scenarios.iter().flat_map(|bound| &bound.tests);
        tests.any(|test| crate::proof::is_within_test(id, &test.id))
    }

    fn learn(&mut self, first: &Trial, again: &Trial) {
        self.known.learn(&first.new, &again.new);
        if let Some((first, again)) = first.old.as_ref().zip(again.old.as_ref()) {
            self.known.learn(first, again);
        }
    }

    /// First comes each kind of variation, then more of those that reached a changed line, and last two at once.
    fn run_varied(&mut self, telling: &HashSet<String>, count: usize) {
        let tested = self.trials.len();
        let mut first = self.variations_of(self.trials.iter(), telling);
        let mut further = first.split_off(first.len().min(count / 3));
        self.trials.extend(self.run(first.iter().map(|(_, input)| input.clone()).collect()));

        let got_through = self.trials[tested..].iter().filter(|it| self.gets_through(it));
        let got_through: HashSet<_> = got_through.map(|it| &it.input).collect();
        let (fruitful, barren): (Vec<_>, Vec<_>) = first.iter().partition(|(_, input)| got_through.contains(input));
        let [fruitful, barren] = [fruitful, barren].map(|all| all.into_iter().map(|it| &it.0).collect::<HashSet<_>>());
        further.sort_by_key(|(kind, _)| barren.contains(kind) && !fruitful.contains(kind));
        self.trials.extend(self.run(further.into_iter().map(|(_, input)| input).take(count / 2).collect()));

        let mut ways: HashSet<_> = self.trials[..tested].iter().map(|it| &it.new.reached).collect();
        let closer = self.trials[tested..].iter().filter(|it| ways.insert(&it.new.reached) || self.got_closer(it));
        let pairs = self.variations_of(closer.filter(|it| it.differences(&self.known).is_empty()), telling);
        let mut tried: HashSet<_> = self.trials.iter().map(|it| it.input.clone()).collect();
        let pairs = pairs.into_iter().map(|(_, input)| input).filter(|input| tried.insert(input.clone()));
        self.trials.extend(self.run(pairs.take(count / 6).collect()));
    }

    fn variations_of<'t>(
        &'t self,
        trials: impl Iterator<Item = &'t Trial>,
        telling: &HashSet<String>,
    ) -> Vec<(choice::Kind, Input)> {
        let weight = |it: &Trial| choice::weight(telling.contains(&it.input.test), &it.new.reached, self.code);
        let seeds: Vec<_> = trials.map(|it| Seed { input: &it.input, seen: &it.new, weight: weight(it) }).collect();
        let lenders: Vec<_> = self.trials.iter().filter(|it| it.input.variation.is_none()).map(|it| &it.new).collect();
        let is_untyped = self.setting.dialect.definition().is_none();
        let (mut all, mut distinct) =
            (choice::inputs(&seeds, &lenders, &self.new.files, self.code, is_untyped), HashSet::new());
        all.retain(|(_, input)| distinct.insert(input.clone()));
        all
    }

    /// Whether it reached a changed line, and the varied call was not refused.
    fn gets_through(&self, trial: &Trial) -> bool {
        let is_varied =
            |it: &&Seen| trial.input.variation.as_ref().is_some_and(|to| (to.site, to.nth) == (it.site, it.nth));
        let is_refused =
            trial.new.results.iter().find(is_varied).is_some_and(|it| matches!(it.answer, Answer::Error(_)));
        !is_refused && self.code.changed_among(&trial.new.reached).next().is_some()
    }

    /// Whether it reached a changed line that its test does not reach with its own inputs.
    fn got_closer(&self, trial: &Trial) -> bool {
        let as_tested = self.trials.iter().find(|it| it.input.test == trial.input.test);
        as_tested.is_some_and(|it| self.code.changed_among(&trial.new.reached).any(|id| !it.new.reached.contains(id)))
    }

    fn findings(&mut self) -> Vec<Finding> {
        (self.setting.request.on_progress)(Progress::Doing("repeating the differences"));
        let causes = causes::of(&self.trials, &self.known, self.code);
        causes.into_iter().take(MOST_CAUSES).filter_map(|cause| self.finding(cause)).collect()
    }

    fn finding(&mut self, Cause { at, shape, differences }: Cause) -> Option<Finding> {
        let (trial, difference) = self.simplest(&differences)?;
        let as_tested = self.trials.iter().find(|it| it.input.test == trial.input.test)?;
        let test = self.new.tests.iter().find(|test| test.id == trial.input.test)?;
        let mut inputs = differences.iter().map(|(at, _)| &self.trials[*at].input);
        let is_asked_for = self.setting.tests_of == self.setting.request.tree
            && inputs.any(|input| input.variation.is_none() && self.is_bound(&input.test));
        let wording = Wording { files: &self.new.files, dialect: self.setting.dialect };
        let report = Report { is_asked_for, ..wording.report(&trial, &as_tested.new, &difference, at, &test.name)? };
        Some(Finding {
            report,
            shape,
            is_tested: trial.input.variation.is_none(),
            is_of_a_field: difference.field.is_some(),
        })
    }

    /// Inputs that crash with other words may be cut down to other sizes, so one of each is tried.
    fn simplest(&mut self, differences: &[(usize, Difference)]) -> Option<(Trial, Difference)> {
        let mut words = HashSet::new();
        let mut unlike: Vec<_> = differences.iter().filter(|(_, it)| words.insert(it.words_of_its_crash())).collect();
        unlike.truncate(WORDINGS_OF_A_CRASH);
        let mut confirm = |(at, first): &(usize, Difference)| self.confirmed(self.trials[*at].input.clone(), first);
        let best = unlike.into_iter().filter_map(&mut confirm).min_by_key(|(trial, _)| trial.input.size());
        best.or_else(|| differences.get(1).and_then(confirm))
    }

    /// The simplest input that still shows the difference, if each side gives the same result every time.
    fn confirmed(&mut self, mut input: Input, first: &Difference) -> Option<(Trial, Difference)> {
        let alike = |trial: &Trial, known: &Known| {
            let is_alike = |it: &Difference| {
                (it.site, it.shape(), &it.crash_site) == (first.site, first.shape(), &first.crash_site)
            };
            trial.differences(known).into_iter().find(is_alike)
        };
        for _ in 0..STEPS.0 {
            let Some(variation) = &input.variation else { break };
            let simpler = variations::simpler(&variation.arguments).into_iter().take(STEPS.1);
            let simpler = simpler.map(|arguments| Some(Variation { arguments, ..variation.clone() }));
            let mut trials =
                simpler.flat_map(|variation| self.run(vec![Input { test: input.test.clone(), variation }]));
            let Some(better) = trials.find(|trial| alike(trial, &self.known).is_some()) else { break };
            input = better.input;
        }
        let mut trials = self.run(vec![input; 1 + REPEATS]);
        let trial = trials.pop().filter(|_| trials.len() == REPEATS)?;
        for again in &trials {
            self.learn(&trial, again);
        }
        let difference = alike(&trial, &self.known)?;
        trials.iter().all(|again| alike(again, &self.known).is_some()).then_some((trial, difference))
    }
}
