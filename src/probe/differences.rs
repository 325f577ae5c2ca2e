//! Compares what the two sides saw for one input.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::observations::{Answer, Failure, Observations, Seen};
use super::value::{SiteId, Variation};
use super::variations::VERY_LARGE;
use crate::base::text::regex;
use crate::verdict::Location;

/// The errors with which old code says that it does not know a name or an option.
const LACKS: [&str; 6] =
    ["AttributeError", "NameError", "ImportError", "ModuleNotFoundError", "TypeError", "ReferenceError"];
/// A result that has more of one of these than before is suspect in a way of its own.
const LEAKS: [&str; 4] = ["None", "undefined", "NaN", "[object "];
/// A terminal's colour code, as each language writes it in a string.
static COLOUR: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)\\(x1b|u001b|u\{1b\})\[[0-9;]*m"));

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    pub site: SiteId,
    pub nth: u32,
    /// The field of the result that differs, if not the whole.
    pub field: Option<String>,
    /// How many calls of the new side had begun by then.
    pub calls_before: usize,
    pub before: Option<Answer>,
    pub after: Answer,
    pub crash_site: Option<Location>,
}

impl Difference {
    pub fn words_of_its_crash(&self) -> Option<&str> {
        let Answer::Error(failure) = &self.after else { return None };
        self.crash_site.is_some().then_some(&failure.message)
    }

    /// Differences at one line with the same shape most likely have one cause.
    pub fn shape(&self) -> String {
        match (&self.before, &self.after) {
            (Some(Answer::Value(before)), Answer::Value(after)) if self.field.is_none() => {
                if COLOUR.replace_all(before, "") == COLOUR.replace_all(after, "") {
                    return "colours".into();
                }
                let leaks = |word: &&str| after != word && after.matches(word).count() > before.matches(word).count();
                LEAKS.into_iter().filter(leaks).collect()
            }
            (_, Answer::Value(_)) => self.field.clone().unwrap_or_default(),
            (_, Answer::Error(failure)) => failure.name.clone(),
            (_, Answer::Missing) => "no answer".into(),
        }
    }
}

/// What is known to be no news.
#[derive(Default)]
pub struct Known {
    /// The sites, or their fields, whose results change from run to run.
    pub unstable: HashSet<(SiteId, Option<String>)>,
    /// The errors that a passing test expects, by name and place.
    pub expected: Vec<(String, Location)>,
}

impl Known {
    /// Takes two runs of one input on one side.
    pub fn learn(&mut self, one: &Observations, other: &Observations) {
        let others = by_use(other);
        for seen in &one.results {
            let again = others.get(&(seen.site, seen.nth));
            let places = again.into_iter().flat_map(|again| unequal_parts(again, seen));
            self.unstable.extend(places.map(|field| (seen.site, field)));
        }
    }

    fn crash_site<'a>(&self, answer: &'a Answer) -> Option<(&'a Failure, &'a Location)> {
        let Answer::Error(failure @ Failure { name, crash_site: Some(at), .. }) = answer else { return None };
        let is_expected = self.expected.iter().any(|it| it.0 == *name && it.1 == *at);
        (!is_expected && !is_lack_of_room(failure)).then_some((failure, at))
    }
}

/// Any code fails so if it is asked for enough.
fn is_lack_of_room(Failure { name, message, .. }: &Failure) -> bool {
    let signs = ["capacity overflow", "makeslice", "Invalid array length", "Invalid string length", "index-sized"];
    name == "MemoryError" || signs.iter().any(|sign| message.contains(sign))
}

fn by_use(all: &Observations) -> HashMap<(SiteId, u32), &Seen> {
    all.results.iter().map(|seen| ((seen.site, seen.nth), seen)).collect()
}

/// `None` stands for the whole. An error's words are not compared, since no caller should depend on them.
fn unequal_parts(old: &Seen, new: &Seen) -> Vec<Option<String>> {
    let is_equal = match (&old.answer, &new.answer) {
        (Answer::Error(old), Answer::Error(new)) => old.name == new.name,
        // Such a result shows only its type. What it holds is compared where the test uses it.
        (Answer::Value(old), Answer::Value(new)) if [old, new].iter().any(|it| it.ends_with(" at …>")) => true,
        (old, new) => old == new,
    };
    let fields = new.fields.iter().filter(|(name, text)| old.fields.get(*name).is_some_and(|it| it != *text));
    (!is_equal).then_some(None).into_iter().chain(fields.map(|(name, _)| Some(name.clone()))).collect()
}

/// A crash if there is one, or else the first result and the first field that differ.
pub fn between(
    old: Option<&Observations>,
    new: &Observations,
    variation: Option<&Variation>,
    known: &Known,
) -> Vec<Difference> {
    let given = |side: &Observations| variation.map(|it| side.call(it).map(|call| call.arguments.clone()));
    let old = old.filter(|old| given(old) == given(new));
    let olds = old.map(by_use).unwrap_or_default();
    let is_huge = variation.is_some_and(|it| serde_json::json!(it).to_string().contains(VERY_LARGE));
    let (mut whole, mut part, mut base_refused) = (None, None, false);
    for seen in &new.results {
        let before = olds.get(&(seen.site, seen.nth));
        let difference = |field: Option<String>, before: Option<Answer>, after: Answer| Difference {
            site: seen.site,
            nth: seen.nth,
            field,
            calls_before: seen.calls_before,
            before,
            after,
            crash_site: None,
        };
        if let Some((failure, at)) = known.crash_site(&seen.answer) {
            let before = match before.map(|it| &it.answer) {
                Some(Answer::Error(old)) if old.name == failure.name => break,
                Some(Answer::Error(old)) if LACKS.contains(&old.name.as_str()) => None,
                other => other.cloned(),
            };
            return vec![Difference { crash_site: Some(at.clone()), ..difference(None, before, seen.answer.clone()) }];
        }
        let Some(before) = before.filter(|_| !base_refused) else { continue };
        let mut parts = unequal_parts(before, seen);
        parts.retain(|field| !known.unstable.contains(&(seen.site, field.clone())));
        match (parts.into_iter().next(), &before.answer, &seen.answer) {
            (None, ..) => {}
            (_, Answer::Error(_) | Answer::Missing, _) => base_refused = true,
            (_, _, Answer::Missing) if is_huge => break,
            (_, _, Answer::Error(failure)) if is_lack_of_room(failure) => break,
            (Some(None), before, after) => {
                whole.get_or_insert(difference(None, Some(before.clone()), after.clone()));
            }
            (Some(Some(field)), ..) => {
                let [before, after] = [*before, seen].map(|it| Answer::Value(it.fields[&field].clone()));
                part.get_or_insert(difference(Some(field), Some(before), after));
            }
        }
    }
    whole.into_iter().chain(part).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn side(answers: &[&str]) -> Observations {
        let seen = |(text, site): (&&str, SiteId)| {
            let (name, line) = text.split_once('@').unzip();
            let crash_site = line.and_then(|line| line.parse().ok()).map(|line| Location { path: "a.py".into(), line });
            let failure =
                name.map(|name| Failure { name: name.into(), message: String::new(), frames: vec![], crash_site });
            let answer = failure.map_or_else(|| Answer::Value(text.to_string()), Answer::Error);
            Seen { site, nth: 0, answer, fields: [].into(), calls_before: 0 }
        };
        Observations { results: answers.iter().zip(0..).map(seen).collect(), ..Observations::default() }
    }

    /// The site, whether it is a crash, and whether there is a result of base to show.
    fn compared(old: &[&str], new: &[&str], known: &Known) -> Option<(SiteId, bool, bool)> {
        between(Some(&side(old)), &side(new), None, known)
            .first()
            .map(|it| (it.site, it.crash_site.is_some(), it.before.is_some()))
    }

    #[test]
    fn what_base_refuses_or_lacks_is_no_difference_but_can_crash() {
        let known = &Known::default();
        assert_eq!(compared(&["1", "2"], &["1", "3"], known), Some((1, false, true)));
        assert_eq!(compared(&["1"], &["ValueError@"], known), Some((0, false, true)));
        assert_eq!(compared(&["ValueError@", "2"], &["1", "3"], known), None);
        assert_eq!(compared(&["ValueError@"], &["KeyError@"], known), None);
        assert_eq!(compared(&["ValueError@"], &["IndexError@2"], known), Some((0, true, true)));
        assert_eq!(compared(&["AttributeError@"], &["IndexError@2"], known), Some((0, true, false)));
        assert_eq!(compared(&["IndexError@"], &["IndexError@2"], known), None);
        assert_eq!(compared(&[], &["MemoryError@2"], known), None);
    }

    #[test]
    fn a_result_that_changes_by_itself_hides_no_later_one() {
        let mut known = Known::default();
        known.learn(&side(&["0.1", "2"]), &side(&["0.7", "2"]));
        assert_eq!(compared(&["0.3", "2"], &["0.9", "3"], &known), Some((1, false, true)));
        known.expected.push(("IndexError".into(), Location { path: "a.py".into(), line: 2 }));
        assert_eq!(compared(&[], &["IndexError@2"], &known), None);
    }
}
