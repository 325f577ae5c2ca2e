//! Searches one file for the code that is banned in it.

use std::cell::LazyCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use globset::GlobSet;

use super::matcher::Matcher;
use crate::base::{RepoPath, path_globs, text};
use crate::contract::prohibition::{Ban, BanForm, TestCode};
use crate::source::{self, RegionKind, Regions, lang};

/// How many letters and digits on each side of a hit tell it from others, and how far they are looked for.
const CONTEXT: usize = 16;
const MOST_SKIPPED: usize = 1000;

/// One ban, ready to be searched for.
pub struct BanSearch<'a> {
    pub ban: &'a Ban,
    matcher: Matcher,
    within: GlobSet,
    except: GlobSet,
    tests: TestCode,
}

impl<'a> BanSearch<'a> {
    pub fn new(ban: &'a Ban, files: &[&RepoPath]) -> Result<Self, String> {
        let matcher =
            Matcher::new(&ban.pattern).map_err(|error| format!("cannot search for `{}`: {error}", ban.pattern))?;
        let globs = |paths| path_globs(paths).map_err(|error| format!("{error}; fix the path in the rule"));
        let (within, except) = (globs(&ban.scope.within)?, globs(&ban.scope.except)?);
        let mut search = Self { ban, matcher, within, except, tests: ban.scope.tests };
        // A rule for `tests/` means the tests.
        let names_tests = || files.iter().filter(|path| search.covers(path)).all(|path| source::is_test_file(path));
        if search.tests == TestCode::Exempt && !search.within.is_empty() && names_tests() {
            search.tests = TestCode::Included;
        }
        Ok(search)
    }

    fn covers(&self, path: &RepoPath) -> bool {
        (self.within.is_empty() || self.within.is_match(path)) && !self.except.is_match(path)
    }

    pub fn applies_to(&self, path: &RepoPath) -> bool {
        self.covers(path)
            && match self.tests {
                TestCode::Exempt => !source::is_test_file(path),
                TestCode::Included => true,
                TestCode::Only => source::may_hold_tests(path),
            }
    }

    /// A rule that names a vendor folder means the files in it.
    pub fn includes_foreign_files(&self) -> bool {
        self.ban.scope.within.iter().flat_map(|path| path.split('/')).any(source::is_vendor_folder)
    }

    /// Whether the pattern stands anywhere in the text, comments and strings included.
    pub fn is_mentioned_in(&self, text: &str) -> bool {
        !self.matcher.find(text).is_empty()
    }

    fn counts(&self, region: RegionKind) -> bool {
        matches!(
            (region, self.ban.form),
            (RegionKind::Code, _) | (RegionKind::Comment, BanForm::Comment) | (RegionKind::String, BanForm::Literal)
        )
    }
}

/// One region where banned code stands.
#[derive(Clone)]
pub struct Occurrence {
    /// The index of the search that found it.
    pub search: usize,
    pub bytes: Range<usize>,
    pub line: usize,
    pub excerpt: Arc<str>,
    /// A hash of the letters and digits of its line.
    pub line_key: u64,
    /// A hash of the code around it, which stays the same when a formatter wraps the line.
    pub context_key: u64,
    pub was_at_base: bool,
}

fn key(characters: impl Iterator<Item = char>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for character in characters {
        character.hash(&mut hasher);
    }
    hasher.finish()
}

/// What the `chosen` of all `searches` find in a text. `is_test_module` is asked only if there is a match.
pub fn occurrences(
    path: &RepoPath,
    text: &str,
    searches: &[BanSearch],
    chosen: &[usize],
    is_test_module: impl FnOnce() -> bool,
) -> Vec<Occurrence> {
    let regions = LazyCell::new(|| Regions::of(path, text));
    let line_ends = LazyCell::new(|| text.match_indices('\n').map(|(at, _)| at).collect::<Vec<_>>());
    let is_all_tests = LazyCell::new(|| source::is_test_file(path) || lang::has_inline_tests(path) && is_test_module());
    // A formatter changes white space, quotes, commas and brackets.
    let is_kept = |character: &char| character.is_alphanumeric();
    let mut all: Vec<Occurrence> = vec![];
    for (&index, search) in chosen.iter().map(|index| (index, &searches[*index])) {
        let counts = |found: &Range<usize>| {
            let is_in_tests = || regions.is_test_code(found.start) || *is_all_tests;
            search.counts(regions.kind(found.start))
                && (search.tests == TestCode::Included || is_in_tests() == (search.tests == TestCode::Only))
        };
        for bytes in search.matcher.find(text).into_iter().filter(counts) {
            let row = line_ends.partition_point(|end| *end < bytes.start);
            let (excerpt, line_key) = match all.last().filter(|last| last.line == row + 1) {
                Some(last) => (last.excerpt.clone(), last.line_key),
                None => {
                    let start = row.checked_sub(1).map_or(0, |previous| line_ends[previous] + 1);
                    let line = text[start..line_ends.get(row).copied().unwrap_or(text.len())].trim();
                    (text::shortened(line, 200).into(), key(line.chars().filter(is_kept)))
                }
            };
            let before = text[..bytes.start].chars().rev().take(MOST_SKIPPED).filter(is_kept).take(CONTEXT);
            let after = text[bytes.start..].chars().take(MOST_SKIPPED).filter(is_kept).take(CONTEXT);
            let context_key = key(before.chain(after));
            all.push(Occurrence {
                search: index,
                bytes,
                line: row + 1,
                excerpt,
                line_key,
                context_key,
                was_at_base: false,
            });
        }
    }
    all
}
