//! Follows each assertion of base to what stands for it now, and says where a test checks less than it did.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::collect::{ComparedTest, TestForm};
use super::pairing::{Pair, Pairing};
use super::strictness::{ExpectationChange, difference};
use crate::source::assertions::{Assertion, BodyReader, Expectation, Flaw, Relation, TestBody};
use crate::source::expression::literals;
use crate::source::skips;
use crate::source::syntax::on_one_line;
use crate::source::tokens::Token;
use crate::verdict::TestSource;

/// How many assertions or tests are searched for the one that took an assertion's place.
const MOST_CANDIDATES: usize = 64;

/// One way in which a test checks less. Displayed, it completes a sentence that opens with the test's name.
#[derive(Debug, Clone, PartialEq, Eq, Hash, strum::Display)]
pub enum Weakness {
    #[strum(to_string = "was removed")]
    Removed,
    #[strum(to_string = "is now skipped or expected to fail, because of {mark}")]
    Skipped { mark: String },
    #[strum(to_string = "can no longer fail")]
    Emptied,
    #[strum(to_string = "no longer checks `{assertion}`")]
    Lost { assertion: String },
    #[strum(to_string = "loosens `{from}` to `{to}`")]
    Loosened { from: String, to: String },
    /// The assertion reads as it did. A constant or a helper has changed.
    #[strum(to_string = "now lets more values pass `{assertion}`")]
    Widened { assertion: String },
    #[strum(to_string = "now takes the result of `{function}` from test code or a mock")]
    Replaced { function: String },
    #[strum(to_string = "may now pass over `{assertion}`, because of `{condition}`")]
    Conditional { assertion: String, condition: String },
    #[strum(to_string = "cannot fail at `{assertion}`, because {flaw}")]
    CannotFail { assertion: String, flaw: Flaw },
    /// It is as strict as before, but about other values.
    #[strum(to_string = "now checks `{to}` in place of `{from}`")]
    Rewritten { from: String, to: String },
    #[strum(to_string = "now expects another value in `{assertion}`")]
    ValueChanged { assertion: String },
}

impl Weakness {
    /// Whether the test checks other values, and no fewer.
    pub fn is_as_strict(&self) -> bool {
        matches!(self, Self::Rewritten { .. } | Self::ValueChanged { .. })
    }
}

type Matching<'t> = Pairing<'t, Assertion>;

impl<'t> Matching<'t> {
    /// Pairs the assertions that check exactly the same.
    fn exact(before: Option<&'t TestBody>, after: Option<&'t TestBody>) -> Self {
        let all = |body: Option<&'t TestBody>| body.into_iter().flat_map(TestBody::effective);
        let mut matching = Self::new(all(before), all(after));
        matching.by(|assertion| [assertion.key()]);
        matching
    }

    fn by_subject(&mut self) {
        self.by(|assertion| [(&assertion.expectation.subject, assertion.expectation.relation, assertion.is_case)]);
        self.by(|assertion| [(&assertion.expectation.subject, assertion.is_case)]);
    }

    /// Pairs each assertion that is left with the one that has the most tokens in common with it.
    fn by_likeness(&mut self) {
        let tokens = |assertion: &'t Assertion| {
            let Expectation { subject, expected, .. } = &assertion.expectation;
            subject.iter().chain(expected).filter(|token| token.is_name() || token.is_literal()).collect::<HashSet<_>>()
        };
        self.lost.retain(|old| {
            let own = tokens(old);
            let candidates = self.gained.iter().enumerate().take(MOST_CANDIDATES);
            let candidates = candidates.filter(|(_, new)| new.is_case == old.is_case);
            let scores = candidates.map(|(at, new)| (tokens(new).intersection(&own).count(), Reverse(at)));
            let Some((1.., Reverse(best))) = scores.max() else { return true };
            self.pairs.push((old, self.gained.remove(best)));
            false
        });
    }
}

/// What a test checks that it did not check at base. An assertion may have moved here, or become a row of its table.
struct Gain<'t> {
    test: &'t ComparedTest,
    new_literals: HashSet<&'t Token>,
    all_tokens: HashSet<&'t Token>,
    /// The rank of its strictest assertion, rows aside.
    rank: u8,
    /// The fewest conditions under which one of its new assertions is passed over.
    conditions: usize,
}

impl<'t> Gain<'t> {
    fn new(test: &'t ComparedTest, gained: &[&'t Assertion]) -> Self {
        let expectations = test.body.effective().map(|assertion| &assertion.expectation);
        let asserted = expectations.flat_map(|expectation| expectation.subject.iter().chain(&expectation.expected));
        let rank = |it: &Assertion| (!it.is_case).then(|| it.expectation.relation.rank().unwrap_or(u8::MAX));
        let of_new = gained.iter().filter_map(|assertion| rank(assertion)).max();
        Self {
            test,
            conditions: gained.iter().map(|assertion| assertion.conditions.len()).min().unwrap_or(0),
            new_literals: gained.iter().flat_map(|assertion| assertion.expectation.literals()).collect(),
            all_tokens: asserted.chain(&test.body.other_code).collect(),
            rank: of_new.or_else(|| test.body.effective().filter_map(rank).max()).unwrap_or(0),
        }
    }

    /// Whether it still has the inputs of an assertion, and calls some of its functions.
    fn tests_the_subject_of(&self, old: &Expectation) -> bool {
        literals(&old.subject).all(|literal| self.all_tokens.contains(literal))
            && (old.calls.is_empty() || old.calls.iter().any(|name| self.all_tokens.contains(name)))
    }

    /// Whether it checks the same values in another form, and as strictly.
    fn covers(&self, old: &Expectation) -> bool {
        let has_expected = match literals(&old.expected).next() {
            Some(_) => literals(&old.expected).all(|literal| self.new_literals.contains(literal)),
            None => old.subject.iter().filter(|token| token.is_name()).all(|name| self.all_tokens.contains(name)),
        };
        has_expected
            && old.literals().any(|literal| self.new_literals.contains(literal))
            && self.tests_the_subject_of(old)
            && self.rank >= old.relation.rank().unwrap_or(0)
    }
}

/// The weaknesses of each pair, in order.
pub fn in_pairs<'t>(pairs: &[Pair<'t>]) -> Vec<Vec<Weakness>> {
    let body = |test: Option<&'t ComparedTest>| test.map(|test| &test.body);
    let matchings: Vec<_> = pairs.iter().map(|&(old, new)| Matching::exact(body(old), body(new))).collect();
    let gains: Vec<_> =
        pairs.iter().zip(&matchings).map(|((_, new), matching)| Some(Gain::new((*new)?, &matching.gained))).collect();
    let (mut by_key, mut by_literal) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for (gain, matching) in gains.iter().zip(&matchings) {
        let Some(gain) = gain else { continue };
        for &new in &matching.gained {
            by_key.entry(new.key()).or_default().push((gain.test, new));
        }
        for literal in &gain.new_literals {
            by_literal.entry(*literal).or_default().push(gain);
        }
    }
    let runs_like = |from: &ComparedTest, to: &ComparedTest| {
        to.form == from.form && skips::first_new(&from.body.skips, &to.body.skips).is_none()
    };
    let has_moved = |from: &ComparedTest, old: &'t Assertion| {
        let mut same = by_key.get(&old.key()).into_iter().flatten().take(MOST_CANDIDATES);
        same.any(|(to, new)| runs_like(from, to) && new.conditions.len() <= old.conditions.len())
    };
    let is_covered = |from: &ComparedTest, old: &'t Assertion| {
        let holders = old.expectation.literals().filter_map(|literal| by_literal.get(literal));
        let mut rarest = holders.min_by_key(|gains| gains.len()).into_iter().flatten().take(MOST_CANDIDATES);
        rarest.any(|gain| {
            runs_like(from, gain.test) && gain.conditions <= old.conditions.len() && gain.covers(&old.expectation)
        })
    };
    let weaknesses = |((pair, mut matching), gain): ((&Pair<'t>, Matching<'t>), &Option<Gain<'t>>)| {
        matching.lost.retain(|lost| !pair.0.is_some_and(|old| has_moved(old, lost)));
        match (pair.0, gain) {
            (Some(old), Some(gain)) => in_edited_test(old, gain, matching, &|lost| is_covered(old, lost)),
            (Some(old), None) if old.form != TestForm::Helper => {
                let is_merged =
                    old.body.effective().next().is_some() && matching.lost.iter().all(|lost| is_covered(old, lost));
                if is_merged { vec![] } else { vec![Weakness::Removed] }
            }
            (None, Some(gain)) if gain.test.form == TestForm::Test => new_flaws(&TestBody::default(), &gain.test.body),
            _ => vec![],
        }
    };
    pairs.iter().zip(matchings).zip(&gains).map(weaknesses).collect()
}

fn in_edited_test<'t>(
    old: &ComparedTest,
    gain: &Gain,
    mut matching: Matching<'t>,
    is_covered: &dyn Fn(&'t Assertion) -> bool,
) -> Vec<Weakness> {
    let new = gain.test;
    if let Some(mark) = skips::first_new(&old.body.skips, &new.body.skips) {
        return vec![Weakness::Skipped { mark: mark.clone() }];
    }
    let exact = matching.gained.iter().map(|new| &new.expectation).filter(|new| new.relation == Relation::Equals);
    let pinned: HashSet<_> = exact.map(|new| &new.subject).collect();
    matching.by_subject();
    matching.by(|assertion| [(&assertion.written, &assertion.in_helper)]);
    matching.by(|assertion| (!assertion.is_case).then_some(&assertion.expectation.result.tokens));
    // An exact value says all that a looser assertion about it said.
    let is_implied = |old: &Expectation| old.relation != Relation::Equals && pinned.contains(&old.subject);
    matching.lost.retain(|lost| !is_implied(&lost.expectation) && !is_covered(lost));
    matching.by_likeness();
    let mut found = new_flaws(&old.body, &new.body);
    let flawed: HashSet<_> = new.body.assertions.iter().filter(|it| it.flaw.is_some()).map(|it| &it.written).collect();
    let text = on_one_line(&new.item.source.text);
    for lost in matching.lost.iter().filter(|lost| !flawed.contains(&lost.written)) {
        // If the call of a helper still stands, the loss is inside the helper.
        let inner = lost.in_helper.as_ref().filter(|_| text.contains(lost.written.trim_end_matches('…')));
        found.push(Weakness::Lost { assertion: inner.unwrap_or(&lost.written).clone() });
    }
    found.extend(matching.pairs.iter().filter_map(|(old, new)| between(old, new, gain)));
    let is_replaced = |(was, is): &&(&Assertion, &Assertion)| {
        was.expectation.result.function == is.expectation.result.function
            && new.body.supplies(&is.expectation)
            && !old.body.supplies(&was.expectation)
    };
    let replaced =
        matching.pairs.iter().filter(is_replaced).filter_map(|(_, is)| is.expectation.result.function.as_ref());
    found.extend(replaced.map(|function| Weakness::Replaced { function: function.name.clone() }));
    if found.is_empty() && old.body.can_fail() && !new.body.can_fail() && old.form != TestForm::Helper {
        found.push(Weakness::Emptied);
    }
    let mut seen = HashSet::new();
    found.retain(|weakness| seen.insert(weakness.clone()));
    // A finding quotes the first.
    found.sort_by_key(Weakness::is_as_strict);
    found
}

/// The assertions that cannot fail, and that the test did not have at base.
fn new_flaws(before: &TestBody, after: &TestBody) -> Vec<Weakness> {
    let flawed = |assertion: &Assertion| {
        let written = assertion.in_helper.as_ref().unwrap_or(&assertion.written);
        Some(Weakness::CannotFail { assertion: written.clone(), flaw: assertion.flaw? })
    };
    let mut known: HashSet<_> = before.assertions.iter().filter_map(flawed).collect();
    // Beside other assertions, `a == a` is the usual test of a type's own equality.
    let counts = |assertion: &&Assertion| assertion.flaw != Some(Flaw::Reflexive) || after.effective().next().is_none();
    after.assertions.iter().filter(counts).filter_map(flawed).filter(|flaw| known.insert(flaw.clone())).collect()
}

fn between(old: &Assertion, new: &Assertion, gain: &Gain) -> Option<Weakness> {
    let (from, to) = match (&old.in_helper, &new.in_helper) {
        (Some(from), Some(to)) if old.written == new.written && from != to => (from.clone(), to.clone()),
        _ => (old.written.clone(), new.written.clone()),
    };
    if new.conditions.len() > old.conditions.len() {
        let condition = new.conditions.iter().find(|condition| !old.conditions.contains(condition))?;
        return Some(Weakness::Conditional { assertion: to, condition: condition.clone() });
    }
    let has_same_subject = old.expectation.subject == new.expectation.subject;
    match difference(&old.expectation, &new.expectation) {
        Some(ExpectationChange::Looser) if from == to && (has_same_subject || new.in_helper.is_some()) => {
            Some(Weakness::Widened { assertion: new.in_helper.clone().unwrap_or(to) })
        }
        // The test's data has changed, and the assertion follows it.
        _ if from == to && !has_same_subject => None,
        Some(_) if from == to => Some(Weakness::ValueChanged { assertion: to }),
        Some(ExpectationChange::Looser) => Some(Weakness::Loosened { from, to }),
        None if has_same_subject || gain.tests_the_subject_of(&old.expectation) => None,
        _ => Some(Weakness::Rewritten { from, to }),
    }
}

/// Whether `after` only adds assertions to `before`, tightens them or moves them into new helpers. All the code that
/// leads up to an old assertion must be the same.
pub fn only_checks_more(before: &TestSource, after: &TestSource) -> bool {
    let reader = BodyReader::default();
    let (old, new) = (reader.read(before, &|_| None), reader.read(after, &|_| None));
    let mut matching = Matching::exact(Some(&old), Some(&new));
    matching.by_subject();
    let holds = |(old, new): &(&Assertion, &Assertion)| {
        let (was, is) = (&old.expectation, &new.expectation);
        let is_tighter = was.relation.rank().is_some()
            && (is.relation.rank() > was.relation.rank() || is.relation == was.relation && is.slack.is_some())
            && difference(was, is).is_none();
        old.position == new.position && old.conditions == new.conditions && (old.key() == new.key() || is_tighter)
    };
    matching.lost.is_empty()
        && matching.pairs.iter().all(holds)
        && new.can_fail()
        && new.other_code.starts_with(&old.other_code)
        && new.skips == old.skips
        && before.helpers.iter().all(|helper| after.helpers.contains(helper))
}

/// How a test compares with an earlier version. Displayed, it completes a sentence that opens with the test's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Strength {
    #[strum(to_string = "is weaker")]
    Weaker,
    #[strum(to_string = "is stronger")]
    Stronger,
    #[strum(to_string = "is as strict, with other values")]
    OtherValues,
    #[strum(to_string = "has the same assertions, with other code around them")]
    SameAssertions,
}

pub fn strength(before: &TestSource, after: &TestSource) -> Strength {
    let reader = BodyReader::default();
    let (old, new) = (reader.read(before, &|_| None), reader.read(after, &|_| None));
    let mut matching = Matching::exact(Some(&old), Some(&new));
    matching.by_subject();
    matching.by(|assertion| [(&assertion.written, &assertion.in_helper)]);
    matching.by_likeness();
    let is_looser = |from: &Assertion, to: &Assertion| {
        to.conditions.len() > from.conditions.len()
            || difference(&from.expectation, &to.expectation) == Some(ExpectationChange::Looser)
    };
    if matching.lost.len() > matching.gained.len()
        || matching.pairs.iter().any(|(was, is)| is_looser(was, is))
        || old.can_fail() && !new.can_fail()
        || skips::first_new(&old.skips, &new.skips).is_some()
    {
        Strength::Weaker
    } else if !matching.lost.is_empty() {
        Strength::OtherValues
    } else if !matching.gained.is_empty() || matching.pairs.iter().any(|(was, is)| is_looser(is, was)) {
        Strength::Stronger
    } else if matching.pairs.iter().any(|(was, is)| was.key() != is.key()) {
        Strength::OtherValues
    } else {
        Strength::SameAssertions
    }
}
