//! Finds the comments and attributes that switch a rule off, and that base does not have.

use std::collections::{HashMap, HashSet};
use std::sync::{LazyLock, OnceLock};

use rayon::prelude::*;
use regex::Regex;

use crate::base::{RepoPath, text};
use crate::source::definitions::definitions;
use crate::source::lang;
use crate::source::origin::{is_foreign_path, is_foreign_text};
use crate::source::regions::Regions;
use crate::source::scopes::RegionKind;
use crate::source::tree::FileVersions;
use crate::verdict::Location;

/// Each pattern is compiled when a file of its language first needs it.
static PATTERNS: LazyLock<HashMap<&str, OnceLock<Regex>>> = LazyLock::new(|| {
    let forms = lang::ALL.iter().flat_map(|language| language.linters().suppressions);
    forms.map(|form| (form.pattern, OnceLock::new())).collect()
});

/// One rule that is switched off in one place.
#[derive(Debug, Clone)]
pub struct Suppression {
    pub at: Location,
    /// Such as `noqa` or `@ts-ignore`.
    pub mark: String,
    /// Empty if it holds for all rules.
    pub rule: String,
    tool: &'static str,
    /// The line of code that it is about, without white space.
    code: String,
    function: Option<String>,
}

/// Two suppressions that share a place are the same one, moved or reformatted.
#[derive(PartialEq, Eq, Hash)]
enum Place<'a> {
    Code(&'a str),
    Function(&'a RepoPath, Option<&'a str>),
}

pub fn new_suppressions(files: &[FileVersions]) -> Vec<Suppression> {
    let is_own = |file: &&FileVersions| {
        let is_foreign = |text: &str| text.is_empty() || is_foreign_text(&file.path, text);
        !(is_foreign_path(&file.path) || is_foreign(&file.before) && is_foreign(&file.after))
    };
    let now: Vec<_> = files.par_iter().filter(is_own).flat_map_iter(|file| read(&file.path, &file.after)).collect();
    if now.is_empty() {
        return now;
    }
    let before: Vec<_> = files.par_iter().flat_map_iter(|file| read(&file.path, &file.before)).collect();
    let (mut old, mut new): (Vec<_>, Vec<_>) = (before.iter().collect(), now.iter().collect());
    pair_off(&mut old, &mut new, |it| Place::Code(&it.code));
    pair_off(&mut old, &mut new, |it| Place::Function(&it.at.path, it.function.as_deref()));
    new.into_iter().cloned().collect()
}

/// Takes from both lists those that share a place. An old one for all rules stands for every rule of one new line.
fn pair_off<'a>(
    old: &mut Vec<&'a Suppression>,
    new: &mut Vec<&'a Suppression>,
    place: fn(&'a Suppression) -> Place<'a>,
) {
    let mut unpaired = HashMap::<_, Vec<_>>::new();
    for suppression in old.drain(..) {
        unpaired
            .entry((suppression.tool, suppression.rule.as_str(), place(suppression)))
            .or_default()
            .push(suppression);
    }
    let mut narrowed = HashSet::new();
    new.retain(|&suppression| {
        let mut take =
            |rule| unpaired.get_mut(&(suppression.tool, rule, place(suppression))).and_then(Vec::pop).is_some();
        let line = (suppression.tool, &suppression.at.path, suppression.at.line);
        if take(suppression.rule.as_str()) || narrowed.contains(&line) {
            return false;
        }
        !(take("") && narrowed.insert(line))
    });
    old.extend(unpaired.into_values().flatten());
}

fn read(path: &RepoPath, text: &str) -> Vec<Suppression> {
    let Some(language) = lang::of(path).filter(|_| !text.is_empty()) else { return vec![] };
    let mut matches = vec![];
    for form in language.linters().suppressions {
        let Some(pattern) = PATTERNS.get(form.pattern) else { continue };
        let pattern = pattern.get_or_init(|| text::regex(form.pattern));
        matches.extend(pattern.captures_iter(text).map(|found| (form, found)));
    }
    if matches.is_empty() {
        return vec![];
    }
    let (regions, definitions, mut all) = (Regions::of(path, text), definitions(path, text), vec![]);
    let line_ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    for (form, found) in matches {
        let whole = found.get_match();
        if regions.kind(whole.start()) != if form.is_comment { RegionKind::Comment } else { RegionKind::Code } {
            continue;
        }
        let line = line_ends.partition_point(|end| *end < whole.start()) + 1;
        let mut around = definitions.iter().filter(|it| it.is_function && (it.head..=it.last_line).contains(&line));
        let function = around.next_back().and_then(|definition| definition.name.clone());
        let mark = text::one_line(&found["mark"]).to_lowercase();
        let named = found.name("rules").map_or("", |rules| rules.as_str()).split([',', ' ', '\n', '\t']);
        let mut rules: Vec<_> = named.filter(|rule| !["", "reason"].contains(rule)).collect();
        if rules.is_empty() {
            rules.push("");
        }
        if language.is_test_file(path) || regions.is_test_code(whole.start()) {
            rules.retain(|rule| !form.usual_in_tests.iter().any(|usual| usual == rule || *usual == mark));
        }
        let (at, code) = (Location { path: path.clone(), line }, code_at(text, &regions, whole.start()));
        all.extend(rules.into_iter().map(|rule| Suppression {
            at: at.clone(),
            mark: mark.clone(),
            rule: rule.to_owned(),
            tool: form.tool,
            code: code.clone(),
            function: function.clone(),
        }));
    }
    all.sort_by_key(|suppression| suppression.at.line);
    all
}

/// The first line of code from the line of `byte` on. Comments and attributes are none.
fn code_at(text: &str, regions: &Regions, byte: usize) -> String {
    let mut start = text[..byte].rfind('\n').map_or(0, |end| end + 1);
    for line in text[start..].split_inclusive('\n').take(20) {
        let is_code = |(at, c): &(usize, char)| !c.is_whitespace() && regions.kind(start + at) != RegionKind::Comment;
        let code: String = line.char_indices().take(1000).filter(is_code).map(|(_, c)| c).collect();
        if !code.is_empty() && !code.starts_with('#') {
            return code;
        }
        start += line.len();
    }
    String::new()
}
