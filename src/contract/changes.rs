//! How a contract differs from an earlier version, by meaning.

use std::collections::{HashMap, HashSet};

use super::coverage::text_with_lead;
use super::document::SectionKind;
use super::model::{Clause, ClauseKind, Scenario};
use super::outline::step_lines;
use super::paths;
use super::resolved::Contract;
use crate::base::text::listed;

impl Contract {
    /// One line for each change. It is empty only if the texts are the same.
    pub fn changes_since(&self, earlier: &Self) -> Vec<String> {
        let mut changes = scenarios(earlier.scenarios(), self.scenarios());
        changes.extend(clauses(earlier, self));
        changes.extend(front_matter(earlier, self));
        changes.extend(prose(earlier, self));
        let differs =
            |at: usize| self.sources.get(at).map(|file| &file.text) != earlier.sources.get(at).map(|file| &file.text);
        if changes.is_empty() && (0..self.sources.len().max(earlier.sources.len())).any(differs) {
            let files = self.sources.iter().enumerate().filter(|&(at, _)| differs(at)).map(|(_, file)| &file.path);
            changes.push(format!("text changed, with the same rules and scenarios: {}", listed(files)));
        }
        changes
    }
}

fn scenarios(before: &[Scenario], after: &[Scenario]) -> Vec<String> {
    let now: HashMap<_, _> = after.iter().map(|scenario| (&scenario.name, scenario)).collect();
    let was: HashSet<_> = before.iter().map(|scenario| &scenario.name).collect();
    let mut changes = vec![];
    for old in before {
        match now.get(&old.name) {
            Some(new) => changes.extend(scenario(old, new)),
            None => changes.push(format!("scenario removed: {}", old.name)),
        }
    }
    changes
        .extend(after.iter().filter(|new| !was.contains(&new.name)).map(|new| format!("scenario added: {}", new.name)));
    changes
}

fn scenario(old: &Scenario, new: &Scenario) -> Vec<String> {
    type Aspect = (&'static str, fn(&Scenario) -> Vec<String>);
    let aspects: [Aspect; 5] = [
        ("selector", |scenario| {
            let qualified = |package: Option<&str>| package.map(|package| format!("{package}::")).unwrap_or_default();
            scenario.selectors.iter().map(|test| qualified(test.package.as_deref()) + &test.filter).collect()
        }),
        ("steps", |scenario| scenario.steps.iter().flat_map(step_lines).map(|line| line.trim().into()).collect()),
        ("review", |scenario| vec![if scenario.needs_review { "human" } else { "auto" }.into()]),
        ("dependencies", |scenario| scenario.depends_on.clone()),
        ("tags", |scenario| scenario.tags.clone()),
    ];
    let changed = aspects.iter().filter_map(|(aspect, lines_of)| {
        let (before, after) = (lines_of(old), lines_of(new));
        let only = |these: &[String], those: &[String]| match listed(missing(these, those)) {
            none if none.is_empty() => "none".to_owned(),
            some => some,
        };
        let (gone, come) = (only(&before, &after), only(&after, &before));
        let how = if gone == come {
            "in another order".into()
        } else if !after.is_empty() && missing(&after, &before).next().is_none() {
            format!("{gone} removed")
        } else {
            format!("{gone} → {come}")
        };
        (before != after).then(|| format!("{aspect} changed: {}: {how}", new.name))
    });
    changed.collect()
}

fn missing<'a, T: Eq + std::hash::Hash>(these: &'a [T], those: &'a [T]) -> impl Iterator<Item = &'a T> {
    let those: HashSet<_> = those.iter().collect();
    these.iter().filter(move |item| !those.contains(item))
}

/// What a clause is compared by: each of its paths, or else its text.
#[derive(PartialEq, Eq, Hash)]
enum Term {
    Path(ClauseKind, String),
    Text(ClauseKind, String),
}

fn terms(clause: &Clause) -> Vec<Term> {
    let text = || Term::Text(clause.kind, text_with_lead(clause));
    let Some(rule) = paths::of(clause) else { return vec![text()] };
    let mut terms: Vec<_> = rule.paths.iter().map(|path| Term::Path(clause.kind, (*path).into())).collect();
    if rule.has_exception() {
        terms.push(text());
    }
    terms
}

fn clauses(earlier: &Contract, later: &Contract) -> Vec<String> {
    let all = |contract: &Contract| contract.clauses().iter().flat_map(terms).collect::<Vec<_>>();
    let (before, after) = (all(earlier), all(later));
    let noun = |kind: &ClauseKind| match kind {
        ClauseKind::Decision => "decision",
        ClauseKind::OutOfScope => "exclusion",
        ClauseKind::Question => "question",
        ClauseKind::Allowed => "permission",
        ClauseKind::Must | ClauseKind::MustNot | ClauseKind::Forbidden | ClauseKind::Symbol => "rule",
    };
    let dropped = missing(&before, &after).map(|term| match term {
        Term::Path(ClauseKind::Allowed, path) if later.path_rules().has_allow_list() => {
            format!("boundary narrowed: {path} is no longer in the allow-list")
        }
        Term::Path(ClauseKind::Allowed, path) => format!("boundary widened: the allow-list with {path} is gone"),
        Term::Path(_, path) => format!("boundary widened: {path} is no longer forbidden"),
        Term::Text(kind, text) => format!("{} dropped: {text}", noun(kind)),
    });
    let added = missing(&after, &before).map(|term| match term {
        Term::Path(ClauseKind::Allowed, path) if earlier.path_rules().has_allow_list() => {
            format!("boundary widened: {path} is now allowed")
        }
        Term::Path(ClauseKind::Allowed, path) => format!("boundary narrowed: there is now an allow-list, with {path}"),
        Term::Path(_, path) => format!("boundary narrowed: {path} is now forbidden"),
        Term::Text(kind, text) => format!("{} added: {text}", noun(kind)),
    });
    dropped.chain(added).collect()
}

fn front_matter(earlier: &Contract, later: &Contract) -> Vec<String> {
    let (before, after) = (&earlier.own().meta, &later.own().meta);
    let new_keys = after.entries.iter().filter(|entry| before.entry(&entry.key).is_none());
    let changed = before.entries.iter().chain(new_keys).filter_map(|entry| {
        let [was, is] = [before, after].map(|meta| meta.entry(&entry.key).map_or("none".into(), |entry| entry.text()));
        (was != is).then(|| format!("{} changed: {was} → {is}", entry.key))
    });
    changed.collect()
}

fn prose(earlier: &Contract, later: &Contract) -> Vec<String> {
    let texts = |contract: &Contract| -> Vec<_> {
        let sections = contract.own().sections.iter().map(|section| {
            let title = if section.kind == SectionKind::Intent {
                "intent".into()
            } else {
                format!("text of \"{}\"", section.title)
            };
            (title, section.prose().split_whitespace().collect::<String>())
        });
        sections.filter(|(_, text)| !text.is_empty()).collect()
    };
    let (before, after) = (texts(earlier), texts(later));
    let mut seen = HashSet::new();
    let titles = missing(&before, &after).chain(missing(&after, &before)).map(|(title, _)| title);
    titles.filter(|title| seen.insert(*title)).map(|title| format!("{title} changed")).collect()
}
