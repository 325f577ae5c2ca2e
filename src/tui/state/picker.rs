//! A list that typing narrows: the plans to import, the tests to bind, or the agents to begin with.

use std::cmp::Reverse;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use tui_input::Input;

use super::State;
use crate::review::agents::background::BeginPlan;
use crate::tui::message::{Answer, ContractPlace, Query};

#[derive(Debug)]
pub struct Picker {
    pub subject: PickerSubject,
    pub input: Input,
    /// The selected match.
    pub at: usize,
}

#[derive(Debug)]
pub enum PickerSubject {
    Plan,
    Test { place: ContractPlace, scenario: String },
    Agent { place: ContractPlace, plan: Box<BeginPlan> },
}

impl Picker {
    pub fn new(subject: PickerSubject) -> Self {
        Self { subject, input: Input::default(), at: 0 }
    }

    pub fn query(&self) -> Option<Query> {
        match &self.subject {
            PickerSubject::Plan | PickerSubject::Agent { .. } => None,
            PickerSubject::Test { place, .. } => Some(Query::Tests(place.folder.clone())),
        }
    }

    /// The name and the place of each choice. The error says why there are none yet.
    pub fn choices<'a>(&self, state: &'a State) -> Result<Vec<[&'a str; 2]>, &'a str> {
        if let PickerSubject::Agent { plan, .. } = &self.subject {
            return Ok(plan
                .agents
                .iter()
                .filter_map(|agent| agent.to_save)
                .map(|kind| [kind.title(), kind.program()])
                .collect());
        }
        let Some(query) = self.query() else {
            return Ok(state.plans().iter().map(|row| [&row.title, row.plan.path.as_str()]).collect());
        };
        match state.cache.answer(&query).map(AsRef::as_ref) {
            Some(Answer::Tests(tests)) => Ok(tests.iter().map(|(name, file)| [name, file.as_str()]).collect()),
            Some(Answer::Failed(why)) => Err(why),
            _ => Err("Reading the tests…"),
        }
    }

    /// The positions of the choices that match, the best first. Until something is typed, the tests that share the most
    /// words with the scenario come first.
    pub fn matches(&self, choices: &[[&str; 2]]) -> Vec<usize> {
        let (matcher, typed) = (SkimMatcherV2::default().ignore_case(), self.input.value().to_lowercase());
        let scenario = match &self.subject {
            PickerSubject::Test { scenario, .. } if typed.trim().is_empty() => scenario.to_lowercase(),
            _ => String::new(),
        };
        let score = |[name, place]: &[&str; 2]| -> Option<i64> {
            let lower = name.to_lowercase();
            let shared = scenario.split_whitespace().filter(|word| word.len() > 2 && lower.contains(word));
            let of_word = |word| matcher.fuzzy_match(name, word).or(place.to_lowercase().contains(word).then_some(0));
            Some(typed.split_whitespace().map(of_word).sum::<Option<i64>>()? + shared.count() as i64)
        };
        let mut found: Vec<_> = choices.iter().enumerate().filter_map(|(at, one)| Some((at, score(one)?))).collect();
        found.sort_by_key(|(_, score)| Reverse(*score));
        found.into_iter().map(|(at, _)| at).collect()
    }
}
