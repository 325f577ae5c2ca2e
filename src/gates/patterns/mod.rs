//! The pattern gate: searches the source files for the code that a contract bans.

mod matcher;
mod old_hits;
mod report;
mod scan;
mod search;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

pub use old_hits::FilesAtBase;
pub use report::RuleResult;
use scan::Scanner;
use search::BanSearch;

use crate::base::Result;
use crate::contract::prohibition::{Ban, CodeRule};
use crate::source::{self, Tree};

/// One search of the code for the rules of many contracts, most of which inherit the same ones.
pub struct PatternSearch<'a> {
    /// Each ban's index among the searches, or why it cannot be searched for.
    index_of: HashMap<&'a Ban, Result<usize, String>>,
    scanner: Scanner<'a>,
    scans: Vec<scan::Scan<'a>>,
}

impl<'a> PatternSearch<'a> {
    pub fn run(rules: impl IntoIterator<Item = &'a CodeRule>, tree: Tree<'a>) -> Self {
        let files: Vec<_> = tree.files.iter().filter(|path| source::is_source_file(path)).collect();
        let (mut searches, mut index_of) = (vec![], HashMap::new());
        for ban in rules.into_iter().flat_map(|rule| &rule.bans) {
            index_of.entry(ban).or_insert_with(|| {
                searches.push(BanSearch::new(ban, &files)?);
                Ok(searches.len() - 1)
            });
        }
        let scanner = Scanner::new(searches, tree);
        Self { index_of, scans: scanner.scan_all(&files), scanner }
    }

    /// The result of each of these rules, which are among those searched for, for contracts that share a base.
    pub fn judge<'r>(
        &self,
        rules: impl IntoIterator<Item = &'r CodeRule>,
        base: &FilesAtBase,
    ) -> Result<HashMap<&'r CodeRule, RuleResult>> {
        let scans = old_hits::compare(&self.scans, &self.scanner, base)?;
        let mut results = HashMap::new();
        for rule in rules {
            results.entry(rule).or_insert_with(|| {
                match rule.bans.iter().map(|ban| self.index_of[ban].clone()).collect::<Result<Vec<_>, _>>() {
                    Ok(searches) => report::conclude(rule, &searches, &scans),
                    Err(why) => RuleResult::unchecked(rule, why),
                }
            });
        }
        Ok(results)
    }
}
