//! Finds the selectors that may name a test without trying each one, so that matching takes linear time.

use std::collections::{BTreeSet, HashMap};

use super::{Query, TestName};

/// Each selector is filed under one word that every test it names must have.
#[derive(Default)]
pub struct QueryIndex {
    by_word: HashMap<String, Vec<usize>>,
    /// A selector that ends in `*` may give only the start of a word.
    by_word_start: HashMap<String, Vec<usize>>,
    /// The selectors that have no such word, such as those that name a whole file.
    unfiled: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Word<'a> {
    Whole(&'a str),
    Start(&'a str),
}

impl QueryIndex {
    pub fn new<'q>(queries: impl IntoIterator<Item = &'q Query>) -> Self {
        let words: Vec<_> = queries.into_iter().map(required_words).collect();
        let mut counts = HashMap::<Word, usize>::new();
        words.iter().flatten().for_each(|word| *counts.entry(*word).or_default() += 1);
        let mut index = Self::default();
        for (at, words) in words.iter().enumerate() {
            match words.iter().rev().min_by_key(|word| counts[word]) {
                Some(Word::Whole(word)) => index.by_word.entry((*word).into()).or_default().push(at),
                Some(Word::Start(word)) => index.by_word_start.entry((*word).into()).or_default().push(at),
                None => index.unfiled.push(at),
            }
        }
        index
    }

    /// The positions of the selectors that may name the test. No other selector does.
    pub fn candidates(&self, test: TestName) -> BTreeSet<usize> {
        let texts = test.parts.iter().map(String::as_str).chain([test.unit]).chain(test.file.map(|file| file.as_str()));
        let mut found: BTreeSet<_> = self.unfiled.iter().copied().collect();
        for word in texts.flat_map(words) {
            found.extend(self.by_word.get(word).into_iter().flatten());
            if !self.by_word_start.is_empty() {
                let starts = word.char_indices().map(|(at, character)| &word[..at + character.len_utf8()]);
                found.extend(starts.filter_map(|start| self.by_word_start.get(start)).flatten());
            }
        }
        found
    }
}

/// An underscore splits words too, because Go writes one for each space.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn required_words(query: &Query) -> Vec<Word<'_>> {
    let name = query.name_without_cases().trim_start_matches("crate::");
    let mut found: Vec<_> = words(name).map(Word::Whole).collect();
    let ends_inside_a_word = name.trim_end_matches("()").trim_end_matches("::").strip_suffix('*');
    if ends_inside_a_word.is_some_and(|start| start.ends_with(char::is_alphanumeric))
        && let Some(Word::Whole(last)) = found.pop()
    {
        found.push(Word::Start(last));
    }
    found
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::contract::Selector;
    use crate::runners::PackageScope;
    use crate::settings::RunnerKind::{self, Cargo, Go, Junit, Pytest, Vitest};

    fn query(filter: String) -> Query {
        Query::new(&Selector { filter, ..Selector::default() }, PackageScope::All)
    }

    fn test(kind: RunnerKind, parts: &[String]) -> TestName<'_> {
        TestName { kind, file: None, package: None, unit: "b", parts }
    }

    #[test]
    fn a_test_meets_only_the_selectors_that_share_its_rare_word() {
        let queries: Vec<_> = (0..1000).map(|n| query(format!("test_case_{n}"))).collect();
        let found = QueryIndex::new(&queries).candidates(test(Pytest, &["test_case_17".into()]));
        assert_eq!(found, BTreeSet::from([17]));
    }

    proptest! {
        #[test]
        fn no_selector_that_names_a_test_is_missed(
            filters in prop::collection::vec(r"(crate::)?(a|b|ab|Test)((::|\.|/| |_|#|\[)(a|b|ab)){0,2}(\*|\(\))?", 200),
            parts in prop::collection::vec(r"(a|b|ab|Test)((_| |\[|#)(a|b|ab))?", 1..4),
            kind in prop::sample::select(vec![Cargo, Pytest, Vitest, Go, Junit]),
        ) {
            let queries: Vec<_> = filters.into_iter().map(query).collect();
            let found = QueryIndex::new(&queries).candidates(test(kind, &parts));
            for (at, query) in queries.iter().enumerate() {
                prop_assert!(found.contains(&at) || !query.names(test(kind, &parts)), "{}", query.filter);
            }
        }
    }
}
