//! For selectors that name no test, finds the names that contain them and the most similar name.

use std::collections::{BTreeSet, HashMap};

use aho_corasick::AhoCorasick;

use super::{Query, SelectorResult, TestName, tool_of};
use crate::base::RepoPath;

/// How many names are compared on each side of a selector's place in a sorted list.
const NEIGHBOURS: usize = 12;
/// A name that is less alike than this is not worth suggesting.
const MIN_SIMILARITY: f64 = 0.5;

/// One result for each selector, in order. The time is linear in the number of selectors and of tests.
pub fn suggestions<'a>(queries: &[&Query], tests: impl Iterator<Item = TestName<'a>>) -> Vec<SelectorResult> {
    let deserves_help = |query: &Query| !query.is_placeholder && !query.name().is_empty();
    if !queries.iter().any(|query| deserves_help(query)) {
        return vec![SelectorResult::default(); queries.len()];
    }
    let tests: Vec<_> = tests.collect();
    let names: Vec<_> = tests.iter().map(|test| test.parts.join(tool_of(test.kind).separators()[0])).collect();
    let containing = names_containing(queries.iter().filter(|query| deserves_help(query)).map(|q| q.name()), &names);
    let spellings = names.iter().zip(&tests).enumerate().flat_map(|(at, (name, test))| {
        [Some(name), test.parts.last().filter(|last| *last != name)].into_iter().flatten().map(move |s| (&**s, at))
    });
    let similar = SimilarNames::new(spellings.collect());
    let suggest = |query: &Query| {
        let is_in_scope = |at: usize| query.reaches(tests[at]) && tests[at].file.is_none_or(|f| query.may_be_in(f));
        let mut seen = BTreeSet::new();
        let partial = containing.get(query.name()).into_iter().flatten();
        let partial = partial.filter(|&&at| is_in_scope(at) && seen.insert(&names[at]));
        let nearest = similar.nearest(query.name()).map(|at| {
            let place = tests[at].package.or(tests[at].file.map(RepoPath::as_str)).filter(|_| !is_in_scope(at));
            place.map_or(format!("`{}`", names[at]), |place| format!("`{}` in {place}", names[at]))
        });
        SelectorResult { candidates: partial.map(|&at| names[at].clone()).collect(), nearest, ..Default::default() }
    };
    queries.iter().map(|query| if deserves_help(query) { suggest(query) } else { SelectorResult::default() }).collect()
}

/// For each piece, the positions of the names that contain it.
fn names_containing<'a>(pieces: impl Iterator<Item = &'a str>, names: &[String]) -> HashMap<&'a str, Vec<usize>> {
    let pieces = Vec::from_iter(pieces.collect::<BTreeSet<_>>());
    let mut containing = HashMap::<_, Vec<_>>::new();
    // It fails only for gigabytes of selectors. They are then reported as missing, without this hint.
    let Ok(searcher) = AhoCorasick::new(&pieces) else { return containing };
    for (at, name) in names.iter().enumerate() {
        for found in searcher.find_overlapping_iter(name) {
            containing.entry(pieces[found.pattern().as_usize()]).or_default().push(at);
        }
    }
    containing
}

/// A misspelt name keeps a long start or a long end, so it sorts near the right one in one of two orders.
struct SimilarNames<'a> {
    by_start: Vec<(&'a str, usize)>,
    by_end: Vec<(&'a str, usize)>,
}

impl<'a> SimilarNames<'a> {
    fn new(mut by_start: Vec<(&'a str, usize)>) -> Self {
        by_start.sort();
        by_start.dedup_by_key(|(name, _)| *name);
        let mut by_end = by_start.clone();
        by_end.sort_by(|(a, _), (b, _)| a.bytes().rev().cmp(b.bytes().rev()));
        Self { by_start, by_end }
    }

    fn nearest(&self, wanted: &str) -> Option<usize> {
        let places = [
            (&self.by_start, self.by_start.partition_point(|(name, _)| *name < wanted)),
            (&self.by_end, self.by_end.partition_point(|(name, _)| name.bytes().rev().lt(wanted.bytes().rev()))),
        ];
        let neighbours =
            places.iter().flat_map(|(names, at)| names[at.saturating_sub(NEIGHBOURS)..].iter().take(2 * NEIGHBOURS));
        let scored = neighbours.map(|&(name, at)| (strsim::normalized_levenshtein(name, wanted), at));
        let best = scored.max_by(|(a, first), (b, second)| a.total_cmp(b).then(second.cmp(first)));
        best.filter(|(similarity, _)| *similarity > MIN_SIMILARITY).map(|(_, at)| at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::Selector;
    use crate::runners::PackageScope;
    use crate::settings::RunnerKind;

    #[test]
    fn a_typo_at_either_end_finds_its_test_among_thousands() {
        let mut names: Vec<_> = (0..3000).map(|n| vec![format!("{}_case_{n}", ["a", "m", "z"][n % 3])]).collect();
        names.push(vec!["cart".into(), "refuses_a_refund".into()]);
        let tests =
            names.iter().map(|parts| TestName { kind: RunnerKind::Cargo, file: None, package: None, unit: "", parts });
        let queries = ["befuses_a_refund", "refuses_a_refunt", "a_refund"]
            .map(|filter| Query::new(&Selector { filter: filter.into(), ..Selector::default() }, PackageScope::All));
        let found = suggestions(&queries.each_ref(), tests);
        assert!(found[..2].iter().all(|result| result.nearest.as_deref() == Some("`cart::refuses_a_refund`")));
        assert_eq!(found[2].candidates, ["cart::refuses_a_refund"]);
    }
}
