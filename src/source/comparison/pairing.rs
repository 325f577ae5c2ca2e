//! Finds which test of base each test of the change is, although it may have been moved, renamed or edited.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use super::collect::ComparedTest;
use crate::source::assertions::Assertion;

/// A test at base and now. One of the two is missing if it was added or removed.
pub type Pair<'t> = (Option<&'t ComparedTest>, Option<&'t ComparedTest>);

/// Two lists of tests or assertions, while their items are being paired.
pub struct Pairing<'t, T> {
    pub lost: Vec<&'t T>,
    pub gained: Vec<&'t T>,
    pub pairs: Vec<(&'t T, &'t T)>,
}

impl<'t, T> Pairing<'t, T> {
    pub fn new(before: impl IntoIterator<Item = &'t T>, after: impl IntoIterator<Item = &'t T>) -> Self {
        Self { lost: before.into_iter().collect(), gained: after.into_iter().collect(), pairs: vec![] }
    }

    /// Pairs the items that are left and that have a key in common, in their order.
    pub fn by<K: Hash + Eq, Keys: IntoIterator<Item = K>>(&mut self, keys: impl Fn(&'t T) -> Keys) {
        let mut index: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (at, new) in self.gained.iter().enumerate() {
            for key in keys(new) {
                index.entry(key).or_default().push_back(at);
            }
        }
        let mut gained: Vec<_> = self.gained.drain(..).map(Some).collect();
        self.lost.retain(|old| {
            let take = |key| {
                let candidates = index.get_mut(&key)?;
                std::iter::from_fn(|| candidates.pop_front()).find_map(|at| gained[at].take())
            };
            let Some(new) = keys(old).into_iter().find_map(take) else { return true };
            self.pairs.push((old, new));
            false
        });
        self.gained.extend(gained.into_iter().flatten());
    }
}

pub fn pair<'t>(before: &'t [ComparedTest], after: &'t [ComparedTest]) -> Vec<Pair<'t>> {
    let place = |test: &'t ComparedTest| (&test.item.source.at.path, &test.item.scope, &test.item.name);
    let code = |test: &'t ComparedTest| {
        let other = test.body.other_code.iter().filter(|token| token.text != test.item.name && !token.is_blanked());
        (other.collect::<Vec<_>>(), test.body.assertions.iter().map(Assertion::key).collect::<Vec<_>>())
    };
    let mut pairing = Pairing::new(before, after);
    pairing.by(|test| [(place(test), code(test))]);
    pairing.by(|test| [(test.form, place(test))]);
    pairing.by(|test| [(test.form, &test.item.name, code(test))]);
    pairing.by(|test| [(test.form, code(test))]);
    pairing.by(|test| [(test.form, &test.item.scope, &test.item.name)]);
    pairing.by(|test| [(test.form, &test.item.name)]);
    let certain = pairing.pairs.len();
    // An assertion in a helper or a loop may be the same for tests that have nothing else in common.
    let telling = |test: &'t ComparedTest| {
        test.body
            .effective()
            .filter(|it| it.expectation.literals().next().is_some() || !it.expectation.calls.is_empty())
    };
    pairing.by(|test| telling(test).map(|assertion| (test.form, assertion.key())));
    pairing.by(|test| telling(test).map(|assertion| (test.form, &assertion.expectation.subject)));
    let Pairing { mut lost, mut gained, mut pairs } = pairing;
    // One assertion in common may be chance. At least half must be about the same things.
    let is_chance = |(old, new): &mut (&ComparedTest, &ComparedTest)| {
        let subjects: HashSet<_> = new.body.effective().map(|assertion| &assertion.expectation.subject).collect();
        let kept = old.body.effective().filter(|assertion| subjects.contains(&assertion.expectation.subject));
        2 * kept.count() < old.body.effective().count()
    };
    for (old, new) in pairs.extract_if(certain.., is_chance) {
        lost.push(old);
        gained.push(new);
    }
    let pairs = pairs.into_iter().map(|(old, new)| (Some(old), Some(new)));
    let lost = lost.into_iter().map(|old| (Some(old), None));
    pairs.chain(lost).chain(gained.into_iter().map(|new| (None, Some(new)))).collect()
}
