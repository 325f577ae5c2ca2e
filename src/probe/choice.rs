//! Which tests and which inputs are worth the time. The choice depends only on the code, so each probe makes the same.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;
use std::time::Duration;

use super::changed_code::ChangedCode;
use super::hooks::{HookedFile, site_in};
use super::observations::{Call, Observations};
use super::side::Input;
use super::value::{Arguments, Variation};
use super::variations;
use crate::runners::mutants::baseline::BaselineTest;
use crate::runners::mutants::mutant::MutantId;

/// A test that takes longer is used only if no quicker one reaches the change. Few tests come near this time, so the
/// machine seldom decides.
const SLOW: Duration = Duration::from_secs(2);
/// So many rows of a table that a test loops over.
const ROWS: u32 = 6;
/// A test that makes one call this often may generate its inputs, and then each run of it costs as much as many others.
const LONG_LOOP: u32 = 39;

/// Tells how often each thing has come before.
struct Repeats<T>(HashMap<T, usize>);

impl<T: Hash + Eq> Repeats<T> {
    fn new() -> Self {
        Self(HashMap::new())
    }

    fn count(&mut self, thing: T) -> usize {
        let count = self.0.entry(thing).or_default();
        *count += 1;
        *count - 1
    }
}

/// The tests that reach the change, as unlike each other as they can be. `is_telling` puts a test first.
pub fn tests<'t>(
    all: &[&'t BaselineTest],
    code: &ChangedCode,
    is_telling: &dyn Fn(&BaselineTest) -> bool,
) -> Vec<&'t BaselineTest> {
    let markers = |test: &'t BaselineTest| test.reached.iter().filter_map(|id| code.markers.get(id));
    let reaching = |in_function: bool| -> Vec<_> {
        all.iter().copied().filter(|test| markers(test).any(|it| it.is_in_a_function == in_function)).collect()
    };
    let mut tests = Some(reaching(true)).filter(|it| !it.is_empty()).unwrap_or_else(|| reaching(false));
    if tests.iter().any(|test| test.took < SLOW) {
        tests.retain(|test| test.took < SLOW);
    }
    tests.sort_by_key(|test| (!is_telling(test), &test.id));
    let (mut paths, mut functions, mut rows) = (Repeats::new(), Repeats::new(), Repeats::new());
    let cost = |test: &'t BaselineTest| {
        // The name of a table's row shows its values, and their punctuation shows their form.
        let (function, row) = test.id.split_once('[').unwrap_or((&test.id, ""));
        let mut form: Vec<_> = row.chars().filter(char::is_ascii_punctuation).collect();
        form.dedup();
        let repeats =
            paths.count(&test.reached).min(4) + functions.count(function).min(4) + 4 * rows.count((function, form));
        (1 + repeats) * weight(is_telling(test), &test.reached, code)
    };
    let mut costs: Vec<_> = tests.iter().copied().map(cost).zip(&tests).collect();
    costs.sort_by_key(|(cost, _)| *cost);
    costs.into_iter().map(|(_, test)| *test).collect()
}

/// How many times as much a test costs, and each of its variations, as the most promising would.
pub fn weight(is_telling: bool, reached: &BTreeSet<MutantId>, code: &ChangedCode) -> usize {
    (if is_telling { 1 } else { 2 }) * if code.changed_among(reached).next().is_some() { 1 } else { 5 }
}

/// A function's name, and what was varied in its arguments.
pub type Kind = (String, String);

/// A run whose calls can be varied further.
pub struct Seed<'a> {
    pub input: &'a Input,
    pub seen: &'a Observations,
    /// Its variations cost this many times as much.
    pub weight: usize,
}

/// The variations of the seeds' calls, the most promising first. `tested` has the runs that lend arguments.
pub fn inputs(
    seeds: &[Seed],
    tested: &[&Observations],
    files: &[Option<HookedFile>],
    code: &ChangedCode,
    has_optional_arguments: bool,
) -> Vec<(Kind, Input)> {
    let callee = |call: &Call| site_in(files, call.site).map_or("", |(_, site)| site.callee.as_str());
    // The paths of the copy and of its temporary folders have our name in them, and are not the same on the other side.
    let is_portable = |call: &Call| !serde_json::json!(call.arguments).to_string().contains("specdeck");
    let is_open = |call: &&Call| !call.written.is_empty() && call.nth < ROWS && is_portable(call);
    let (mut peers, mut lent) = (HashMap::<_, Vec<&Arguments>>::new(), HashSet::new());
    for call in tested.iter().flat_map(|seen| &seen.calls).filter(is_open) {
        if lent.insert((callee(call), &call.arguments)) {
            peers.entry(callee(call)).or_default().push(&call.arguments);
        }
    }
    let (mut all, mut anywhere, mut on_one_way, mut in_one_test) =
        (vec![], Repeats::new(), Repeats::new(), Repeats::new());
    for Seed { input, seen, weight } in seeds {
        let weight = weight * if seen.results.iter().any(|it| it.nth >= LONG_LOOP) { 8 } else { 1 };
        let is_own =
            |call: &&Call| input.variation.as_ref().is_none_or(|it| (it.site, it.nth) == (call.site, call.nth));
        for call in seen.calls.iter().filter(is_open).filter(is_own) {
            let peers = peers.get(callee(call)).map_or(&[][..], Vec::as_slice);
            for it in variations::of_call(&call.arguments, peers, &code.hints, has_optional_arguments) {
                let is_hinted = it.label.split(['/', ' ']).any(|word| code.hints.names.contains(word));
                // The same variation says more on another way through the code.
                let kind = (callee(call).to_owned(), it.label.clone());
                let before = on_one_way.count((kind.clone(), &seen.reached)) + anywhere.count(kind.clone()) / 3;
                let before = if is_hinted { before / 8 } else { before } + in_one_test.count((&input.test, it.label));
                let variation = Some(Variation { site: call.site, nth: call.nth, arguments: it.value });
                all.push((it.cost * weight * (1 + before), (kind, Input { test: input.test.clone(), variation })));
            }
        }
    }
    all.sort_by_key(|(cost, _)| *cost);
    all.into_iter().map(|(_, input)| input).collect()
}
