//! The answers and the highlighted code that the screen uses.

use std::collections::HashMap;
use std::sync::Arc;

use crate::review::queries::detail::ContractDetail;
use crate::tui::highlight::Highlighted;
use crate::tui::message::{Answer, Query};

const MOST_SNIPPETS: usize = 256;

#[derive(Debug, Default)]
pub struct QueryCache {
    wanted: Vec<Query>,
    answers: HashMap<Query, Arc<Answer>>,
    highlights: HashMap<u64, Arc<Highlighted>>,
    /// The keys of the snippets that are being highlighted.
    pub being_highlighted: Vec<u64>,
}

impl QueryCache {
    /// Returns whether the queries changed. Answers to other queries are dropped, since nobody updates them any more.
    pub fn subscribe(&mut self, queries: &[Query]) -> bool {
        let has_changed = self.wanted != queries;
        self.wanted = queries.into();
        self.answers.retain(|query, _| queries.contains(query));
        has_changed
    }

    pub fn put(&mut self, query: Query, answer: Arc<Answer>) {
        if self.wanted.contains(&query) {
            self.answers.insert(query, answer);
        }
    }

    pub fn answer(&self, query: &Query) -> Option<&Arc<Answer>> {
        self.answers.get(query)
    }

    pub fn detail(&self, query: &Query) -> Result<&ContractDetail, String> {
        match self.answer(query).map(Arc::as_ref) {
            Some(Answer::ContractDetail(detail)) => Ok(detail),
            Some(Answer::Failed(why)) => Err(why.clone()),
            _ => Err("the contract is still being read".into()),
        }
    }

    pub fn put_highlights(&mut self, key: u64, highlighted: Arc<Highlighted>) {
        if self.highlights.len() >= MOST_SNIPPETS {
            self.highlights.clear();
            self.being_highlighted.clear();
        }
        self.highlights.insert(key, highlighted);
    }

    pub fn highlights(&self, key: u64) -> Option<&Arc<Highlighted>> {
        self.highlights.get(&key)
    }
}
