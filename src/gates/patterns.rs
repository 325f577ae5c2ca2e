//! The pattern gate: searches the source files for the code that a contract bans.

mod matcher;

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::OnceLock;
use std::time::Instant;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use matcher::Matcher;

use crate::base::{RepoPath, cores, parallel_map, text};
use crate::contract::prohibition::{Ban, CodeRule, Form, TestCode};
use crate::source::{self, Place, Regions, TestModules, Tree};
use crate::verdict::{Check, CheckKind, Evidence, Hit, Location, Unchecked, Verdict};

/// A run keeps this many hits of one rule, and counts the rest.
const MOST_HITS: usize = 300;

/// One check for each rule, in order, or why the rule could not be searched for. Equal rules get equal checks.
pub fn judge(rules: &[CodeRule], tree: Tree) -> Vec<Result<Check, Unchecked>> {
    if rules.is_empty() {
        return vec![];
    }
    let started = Instant::now();
    let files: Vec<_> = tree.files.iter().filter(|path| source::is_source_file(path)).collect();
    let (mut searches, mut index_of) = (vec![], HashMap::new());
    for ban in rules.iter().flat_map(|rule| &rule.bans) {
        index_of.entry(ban).or_insert_with(|| {
            Search::new(ban, &files).map(|search| {
                searches.push(search);
                searches.len() - 1
            })
        });
    }
    let test_modules = OnceLock::new();
    let scans = parallel_map(&files, cores(), |path| scan(path, &searches, tree, &test_modules));
    let duration_ms = u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX);
    let (mut judged, mut names) = (HashMap::new(), HashSet::new());
    let mut judge = |rule: &CodeRule| {
        let indices: Result<Vec<_>, _> = rule.bans.iter().map(|ban| index_of[ban].clone()).collect();
        let check = indices.and_then(|indices| conclude(rule, &indices, &scans));
        let check = check.map_err(|why| Unchecked::new(&rule.text, why))?;
        Ok(Check { name: unique_name(&rule.text, &mut names), duration_ms, ..check })
    };
    rules.iter().map(|rule| judged.entry(rule).or_insert_with(|| judge(rule)).clone()).collect()
}

/// Marks the hits whose line stood in the same file at base. They still fail.
pub fn mark_old_hits(check: &mut Check, text_at_base: &dyn Fn(&RepoPath) -> Option<String>) {
    let mut bases: HashMap<RepoPath, HashMap<String, usize>> = HashMap::new();
    let mut used: HashMap<_, usize> = HashMap::new();
    let (mut listed, mut old) = (0, 0);
    for evidence in &mut check.evidence {
        let Evidence::Hit(hit) = evidence else { continue };
        let lines = bases.entry(hit.at.path.clone()).or_insert_with(|| {
            let mut lines = HashMap::new();
            for line in text::normalised(&text_at_base(&hit.at.path).unwrap_or_default()).lines() {
                *lines.entry(excerpt(line)).or_default() += 1;
            }
            lines
        });
        // A copy of an old line is a new hit.
        let copies = used.entry((hit.at.path.clone(), hit.pattern.clone(), hit.text.clone())).or_default();
        *copies += 1;
        hit.was_at_base = lines.get(&hit.text).is_some_and(|at_base| *copies <= *at_base);
        listed += 1;
        old += usize::from(hit.was_at_base);
    }
    if old > 0 {
        check.reason +=
            &format!("; {old} of the {listed} listed {} already there at base", if old == 1 { "was" } else { "were" });
    }
}

struct Search<'a> {
    ban: &'a Ban,
    matcher: Matcher,
    within: GlobSet,
    except: GlobSet,
    tests: TestCode,
}

impl<'a> Search<'a> {
    fn new(ban: &'a Ban, files: &[&RepoPath]) -> Result<Self, String> {
        let matcher =
            Matcher::new(&ban.pattern).map_err(|error| format!("cannot search for `{}`: {error}", ban.pattern))?;
        let globs = |paths| globs(paths).map_err(|error| format!("{error}; mend the path in the rule"));
        let (within, except) = (globs(&ban.reach.within)?, globs(&ban.reach.except)?);
        let mut search = Self { ban, matcher, within, except, tests: ban.reach.tests };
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

    fn counts(&self, place: Place) -> bool {
        matches!(
            (place, self.ban.form),
            (Place::Code, _) | (Place::Comment, Form::Comment) | (Place::String, Form::Literal)
        )
    }
}

/// Each path stands for itself and what lies beneath it. One without a slash matches at any depth.
fn globs(paths: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for path in paths {
        let depth = if path.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let path = path.trim_start_matches("./").trim_matches('/');
        for glob in [format!("{depth}{path}"), format!("{depth}{path}/**")] {
            set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
        }
    }
    set.build()
}

/// What one file gave.
struct Scan<'a> {
    path: &'a RepoPath,
    /// The searches that apply to it, by index, each with its hits and their bytes.
    searched: HashMap<usize, Vec<(Range<usize>, Hit)>>,
    is_unreadable: bool,
}

fn scan<'a>(path: &'a RepoPath, searches: &[Search], tree: Tree, test_modules: &OnceLock<TestModules>) -> Scan<'a> {
    let (is_test_file, is_rust) = (source::is_test_file(path), path.extension() == "rs");
    let applies = |search: &Search| match search.tests {
        _ if !search.covers(path) => false,
        TestCode::Exempt => !is_test_file,
        TestCode::Included => true,
        TestCode::Only => is_test_file || is_rust,
    };
    let applying = searches.iter().enumerate().filter(|(_, search)| applies(search));
    let mut scan = Scan { path, searched: applying.map(|(index, _)| (index, vec![])).collect(), is_unreadable: false };
    if scan.searched.is_empty() {
        return scan;
    }
    let Some(text) = &tree.text(path) else {
        // A tracked file may have been deleted.
        scan.is_unreadable = tree.root.join(path).is_file();
        scan.searched.retain(|_, _| scan.is_unreadable);
        return scan;
    };
    let regions = LazyCell::new(|| Regions::of(path, text));
    let line_ends = LazyCell::new(|| text.match_indices('\n').map(|(at, _)| at).collect::<Vec<_>>());
    let is_test_module =
        LazyCell::new(|| is_rust && test_modules.get_or_init(|| TestModules::find(tree)).contains(path));
    for (index, hits) in &mut scan.searched {
        let search = &searches[*index];
        let in_tests = |at| is_test_file || regions.is_test_code(at) || *is_test_module;
        let mut lines = HashSet::new();
        for found in search.matcher.find(text) {
            let counts = search.counts(regions.place(found.start))
                && (search.tests == TestCode::Included || in_tests(found.start) == (search.tests == TestCode::Only));
            let row = line_ends.partition_point(|end| *end < found.start);
            if counts && lines.insert(row) {
                let start = row.checked_sub(1).map_or(0, |previous| line_ends[previous] + 1);
                let text = excerpt(&text[start..line_ends.get(row).copied().unwrap_or(text.len())]);
                let at = Location { path: path.clone(), line: row + 1 };
                hits.push((found, Hit { pattern: search.ban.pattern.clone(), at, text, was_at_base: false }));
            }
        }
    }
    scan
}

fn excerpt(line: &str) -> String {
    text::shortened(line.trim(), 200)
}

fn conclude(rule: &CodeRule, indices: &[usize], scans: &[Scan]) -> Result<Check, String> {
    let applies = |scan: &&Scan| indices.iter().any(|index| scan.searched.contains_key(index));
    let (unreadable, read): (Vec<_>, Vec<_>) = scans.iter().filter(applies).partition(|scan| scan.is_unreadable);
    let mut hits = vec![];
    for scan in &read {
        let mut found: Vec<_> = indices.iter().filter_map(|index| scan.searched.get(index)).flatten().collect();
        found.sort_by_key(|(bytes, _)| bytes.start);
        // `.unwrap()` and `unwrap()` find the same thing.
        found.dedup_by(|later, earlier| later.0.start + 1 < earlier.0.end && later.1.at == earlier.1.at);
        hits.extend(found.into_iter().map(|(_, hit)| hit));
    }
    let quoted = |ban: &Ban| format!("`{}`", ban.pattern);
    let unsearched = || {
        format!(
            "too large or not UTF-8 text, and not searched: {}",
            text::listed(unreadable.iter().map(|scan| scan.path))
        )
    };
    let (verdict, mut reason) = if hits.is_empty() {
        if !unreadable.is_empty() {
            return Err(format!("not found in {}; {}", text::count(read.len(), "file"), unsearched()));
        }
        let is_unsearched = |index: &usize| !read.iter().any(|scan| scan.searched.contains_key(index));
        if let Some(ban) = indices.iter().position(is_unsearched).map(|at| &rule.bans[at]) {
            let place = if ban.reach.within.is_empty() {
                String::new()
            } else {
                format!(" in {}", text::listed(&ban.reach.within))
            };
            return Err(format!("no source file{place} to search for {}", quoted(ban)));
        }
        (
            Verdict::Pass,
            format!("no {} in {}", text::listed(rule.bans.iter().map(quoted)), text::count(read.len(), "file")),
        )
    } else {
        let found = rule.bans.iter().filter(|ban| hits.iter().any(|hit| hit.pattern == ban.pattern));
        let (found, times) = (text::listed(found.map(quoted)), text::count(hits.len(), "time"));
        (Verdict::Fail, format!("found {found} {times}: {}", text::listed(hits.iter().map(|hit| &hit.at))))
    };
    if !unreadable.is_empty() {
        reason += &format!("; {}", unsearched());
    }
    Ok(Check::new(CheckKind::Pattern, "", verdict, reason)
        .with(hits.into_iter().take(MOST_HITS).cloned().map(Evidence::Hit)))
}

/// A long rule is cut, unless that would give it another rule's name.
fn unique_name(rule: &str, taken: &mut HashSet<String>) -> String {
    let cut =
        if rule.chars().count() > 50 { rule.chars().take(47).chain("...".chars()).collect() } else { rule.to_owned() };
    let candidates = [cut, rule.to_owned()].into_iter().chain((2..).map(|number| format!("{rule} ({number})")));
    candidates.map(|text| format!("[structural] {text}")).find(|name| taken.insert(name.clone())).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::prohibition::code_rule;
    use crate::contract::{Clause, ClauseKind};

    fn judge_all(rules: &[&str], files: &[(&str, &str)]) -> Vec<Result<Check, Unchecked>> {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(path), text).unwrap();
        }
        let files: Vec<RepoPath> = files.iter().map(|(path, _)| (*path).into()).chain(["deleted.rs".into()]).collect();
        let rules: Vec<_> =
            rules.iter().map(|text| code_rule(&Clause::new(ClauseKind::MustNot, *text, 1)).unwrap()).collect();
        judge(&rules, Tree { root: root.path(), files: &files })
    }

    fn check(rule: &str, files: &[(&str, &str)]) -> Check {
        judge_all(&[rule], files).remove(0).unwrap()
    }

    fn hits(check: &Check) -> Vec<&Hit> {
        check
            .evidence
            .iter()
            .filter_map(|evidence| if let Evidence::Hit(hit) = evidence { Some(hit) } else { None })
            .collect()
    }

    fn places(rule: &str, files: &[(&str, &str)]) -> Vec<String> {
        hits(&check(rule, files)).iter().map(|hit| hit.at.to_string()).collect()
    }

    #[test]
    fn only_code_counts_and_each_hit_once() {
        let library = "\u{feff}// a.unwrap()\r\nconst S: &str = \"a.unwrap()\";\r\nfn f() { a.unwrap() }\r\n#[test] fn t() { a.unwrap() }";
        let files = [("src/lib.rs", library), ("tests/a.rs", "fn f() { a.unwrap() }"), ("README.md", "a.unwrap()")];
        let check = check("Do not use `.unwrap()` or `unwrap()`", &files);
        assert_eq!((check.verdict, check.reason.as_str()), (Verdict::Fail, "found `.unwrap()` 1 time: src/lib.rs:3"));
        assert_eq!(hits(&check)[0].text, "fn f() { a.unwrap() }");
    }

    #[test]
    fn an_out_of_line_module_is_test_code_only_if_it_is_declared_so() {
        let code = "fn f() { dbg!(1) }";
        let library =
            "mod tests; #[cfg(test)] mod a; #[cfg(test)] #[path = \"x/y.rs\"] mod b; #[cfg(test)] mod c { mod d; }";
        let files = ["src/tests.rs", "src/a.rs", "src/a/deep.rs", "src/x/y.rs", "src/c/d.rs"].map(|path| (path, code));
        assert_eq!(places("Do not use `dbg!`", &[&files[..], &[("src/lib.rs", library)]].concat()), ["src/tests.rs:1"]);
    }

    #[test]
    fn a_rule_is_searched_where_its_pattern_lives() {
        let files = [
            ("a.ts", "// @ts-ignore\nconst a = 'admin'; // 'admin'\nsleep(1); f('@ts-ignore')"),
            ("tests/a.test.ts", "it.only('a', () => sleep(1))"),
        ];
        assert_eq!(places("Do not use `@ts-ignore`", &files), ["a.ts:1"]);
        assert_eq!(places("Do not use `\"admin\"`", &files), ["a.ts:2"]);
        assert_eq!(places("Do not use `.only(`", &files), ["tests/a.test.ts:1"]);
        assert_eq!(places("Do not use `sleep` in tests", &files), ["tests/a.test.ts:1"]);
        assert_eq!(places("Do not use `sleep` in `tests/**`", &files), ["tests/a.test.ts:1"]);
    }

    #[test]
    fn paths_narrow_the_search_and_an_empty_search_is_no_pass() {
        let files = ["src/core/a.py", "src/core_x.py", "src/main.py"].map(|path| (path, "print(1)"));
        assert_eq!(places("Do not use `print` in `src/core`", &files), ["src/core/a.py:1"]);
        assert_eq!(places("Do not use `print` outside `main.py` and `src/core/**`", &files), ["src/core_x.py:1"]);
        assert_eq!(check("Do not use `exec`", &files).reason, "no `exec` in 3 files");
        let unchecked = judge_all(&["Do not use `print` in `lib/`"], &files).remove(0).unwrap_err();
        assert_eq!(unchecked.why, "no source file in lib/ to search for `print`");
        assert!(judge_all(&["Do not use `a`"], &[("README.md", "")])[0].is_err());
    }

    #[test]
    fn a_source_file_that_is_not_text_is_named_and_no_pass() {
        let wide: String = "print(1)".chars().flat_map(|letter| [letter, '\0']).collect();
        let unchecked = judge_all(&["Do not use `print`"], &[("a.py", &wide), ("b.py", "")]).remove(0).unwrap_err();
        assert!(unchecked.why.ends_with("not searched: a.py"), "{}", unchecked.why);
    }

    #[test]
    fn long_names_are_cut_and_stay_apart() {
        let [a, b] = ["a", "b"].map(|name| format!("禁止使用 `{}{name}`", "x".repeat(50)));
        let names: Vec<_> =
            judge_all(&[&a, &b, &a], &[("a.go", "")]).into_iter().map(|check| check.unwrap().name).collect();
        let cut = format!("[structural] 禁止使用 `{}...", "x".repeat(41));
        assert_eq!(names, [cut.clone(), format!("[structural] {b}"), cut]);
    }

    #[test]
    fn hits_are_bounded_and_all_counted() {
        let check = check("Do not use `f`", &[("a.py", &"f()\n".repeat(1000))]);
        assert_eq!(hits(&check).len(), MOST_HITS);
        assert!(check.reason.contains("1000 times"));
    }

    #[test]
    fn old_hits_are_marked_and_still_fail() {
        let mut check = check("Do not use `f`", &[("a.py", "f(1)\nf(1)\nf(2)")]);
        mark_old_hits(&mut check, &|_| Some("g()\r\n  f(1)\r\n".into()));
        assert_eq!(hits(&check).iter().map(|hit| hit.was_at_base).collect::<Vec<_>>(), [true, false, false]);
        assert_eq!(check.verdict, Verdict::Fail);
        assert!(check.reason.ends_with("1 of the 3 listed was already there at base"));
    }
}
