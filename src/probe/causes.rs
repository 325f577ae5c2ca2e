//! Groups the differences of a round by the changed line that most likely causes them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::changed_code::ChangedCode;
use super::differences::{Difference, Known};
use super::side::Trial;
use crate::verdict::Location;

pub struct Cause {
    pub at: Location,
    pub shape: String,
    /// Each with the position of its trial. Tested inputs come first, and then the simplest.
    pub differences: Vec<(usize, Difference)>,
}

/// The tested inputs come before their variations in `trials`. The causes that stand out most come first.
pub fn of(trials: &[Trial], known: &Known, code: &ChangedCode) -> Vec<Cause> {
    let all =
        trials.iter().enumerate().flat_map(|(at, trial)| trial.differences(known).into_iter().map(move |it| (at, it)));
    let all: Vec<_> = all.map(|(at, difference)| (at, difference.shape(), difference)).collect();
    let (mut runs, mut differing) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
    for id in trials.iter().flat_map(|trial| &trial.new.reached) {
        *runs.entry(id).or_default() += 1;
    }
    for (at, shape, _) in &all {
        for id in &trials[*at].new.reached {
            *differing.entry((shape, id)).or_default() += 1;
        }
    }
    // Ochiai's measure: a line is suspect if many runs that differ in this way reach it, and few others.
    let likeliest = |trial: &Trial, shape: &String| {
        let reached = trial.new.reached.iter().filter_map(|id| Some((id, code.markers.get(id)?)));
        let best = reached.max_by_key(|(id, it)| (it.is_changed, 1000 * differing[&(shape, *id)].pow(2) / runs[id]));
        best.map(|(_, marker)| marker)
            .or_else(|| code.markers.values().find(|it| it.is_changed))
            .map(|it| it.at.clone())
    };
    let (mut groups, mut of_tests) = (BTreeMap::<_, Vec<_>>::new(), HashMap::new());
    for (at, shape, difference) in &all {
        let (trial, test) = (&trials[*at], (&trials[*at].input.test, &difference.field));
        // If a test differs as it is, those of its variations that come to the same line differ for the same reason.
        let is_reached = |place: &&Location| {
            trial.new.reached.iter().filter_map(|id| code.markers.get(id)).any(|marker| marker.at == **place)
        };
        let place = difference.crash_site.as_ref().or(of_tests.get(&test).filter(is_reached)).cloned();
        let place = place.or_else(|| code.line_that_sets(difference.field.as_ref()?));
        let Some(place) = place.or_else(|| likeliest(trial, shape)) else { continue };
        if trial.input.variation.is_none() {
            of_tests.insert(test, place.clone());
        }
        groups.entry((place.path, place.line, shape.clone())).or_default().push((*at, difference.clone()));
    }
    let mut causes = vec![];
    for ((path, line, shape), mut differences) in groups {
        differences.sort_by_key(|(at, _)| trials[*at].input.size());
        causes.push(Cause { at: Location { path, line }, shape, differences });
    }
    causes.sort_by_key(|it| (it.differences[0].1.field.is_some(), it.shape.is_empty(), Reverse(it.differences.len())));
    causes
}
