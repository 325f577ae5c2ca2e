//! Which tests a selector names.

use std::sync::LazyLock;

use regex::Regex;

use super::{is_written_for, tool_of};
use crate::base::RepoPath;
use crate::base::text::regex;
use crate::contract::Selector;
use crate::settings::RunnerKind;
use crate::source::lang;

pub(super) const GO_TEST_PREFIXES: [&str; 3] = ["Test", "Example", "Fuzz"];
static FILE_AND_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let extensions = lang::ALL.iter().flat_map(|language| language.extensions()).copied().collect::<Vec<_>>().join("|");
    regex(&format!(r"^(?:\./)?(\S+?\.(?:{extensions}))(?:(?:\s*(?:::|>|›|:|#)\s*|\s+)(.+))?$"))
});

/// What `Package:` narrows a selector to.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum PackageScope {
    All,
    Crate(String),
    /// A folder or a file, by its whole path or by whole parts of it.
    Path(String),
}

/// A JUnit report often gives no file. There the names around a test show which package it belongs to.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PackageNames {
    /// The names for the folder that `Package:` means.
    pub wanted: Vec<String>,
    pub others: Vec<String>,
}

impl PackageNames {
    /// The first package that is mentioned counts, because a module may have the name of another package.
    fn contain(&self, test: TestName) -> bool {
        let around = test.parts.split_last().map_or(&[][..], |(_, around)| around);
        let mut words = around.iter().flat_map(|part| [part.as_str()].into_iter().chain(part.split([':', '/'])));
        let is_among = |names: &[String], word: &str| names.iter().any(|name| same_crate(name, word));
        let first = words.find(|word| is_among(&self.wanted, word) || is_among(&self.others, word));
        first.is_some_and(|word| is_among(&self.wanted, word))
    }
}

/// A selector, ready for matching.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Query {
    pub filter: String,
    pub scope: PackageScope,
    /// Without these, a test that has no file is in every scope.
    pub package_names: Option<PackageNames>,
    pub is_placeholder: bool,
    /// The filter split into a file and a name. The name is empty for a whole file.
    in_file: Option<(String, String)>,
}

/// The parts of a test's name that a selector is matched against.
#[derive(Debug, Clone, Copy)]
pub struct TestName<'a> {
    pub kind: RunnerKind,
    pub file: Option<&'a RepoPath>,
    /// Cargo's package, where it is known.
    pub package: Option<&'a str>,
    /// The crate, Go package or Python module, which a selector may put in front of the parts.
    pub unit: &'a str,
    /// Modules, classes or groups, then the test's own name.
    pub parts: &'a [String],
}

impl Query {
    pub fn new(selector: &Selector, scope: PackageScope) -> Self {
        let filter = selector.filter.trim().to_owned();
        let in_file = filter
            .contains('.')
            .then(|| FILE_AND_NAME.captures(&filter))
            .flatten()
            .map(|found| (found[1].to_owned(), found.get(2).map_or("", |name| name.as_str()).to_owned()));
        Self { filter, scope, package_names: None, is_placeholder: selector.is_placeholder(), in_file }
    }

    pub fn file(&self) -> Option<&str> {
        self.in_file.as_ref().map(|(file, _)| file.as_str())
    }

    /// The filter without its file.
    pub fn name(&self) -> &str {
        self.in_file.as_ref().map_or(&self.filter, |(_, name)| name)
    }

    /// The name without pytest's parameters or Go's subtests, which no source file shows.
    pub fn name_without_cases(&self) -> &str {
        let name = self.name().split('[').next().unwrap_or_default();
        let before_slash = name.split('/').next().unwrap_or_default();
        if GO_TEST_PREFIXES.iter().any(|prefix| before_slash.contains(prefix)) { before_slash } else { name }
    }

    pub fn needs_file(&self) -> bool {
        self.in_file.is_some() || matches!(self.scope, PackageScope::Path(_))
    }

    /// Whether a runner of that kind could have a test of such a name.
    pub fn suits(&self, kind: RunnerKind) -> bool {
        tool_of(kind).may_have(self, self.file().is_none_or(|file| is_written_for(kind, &file.into())))
    }

    /// Whether it is written in words, and not as a function's name.
    pub fn is_a_title(&self) -> bool {
        self.name().split('[').next().is_some_and(|name| name.contains(' '))
    }

    /// Whether `Package:` lets the selector reach that test.
    pub fn reaches(&self, test: TestName) -> bool {
        match &self.scope {
            PackageScope::All => true,
            PackageScope::Crate(name) => test.package.is_none_or(|package| same_crate(package, name)),
            PackageScope::Path(path) => match test.file {
                Some(file) => path_contains(file, path),
                None => self.package_names.as_ref().is_none_or(|names| names.contain(test)),
            },
        }
    }

    pub fn reaches_file(&self, file: &RepoPath) -> bool {
        !matches!(&self.scope, PackageScope::Path(path) if !path_contains(file, path))
    }

    /// Whether the selector may name a test in that file, leaving the test's own name aside.
    pub fn may_be_in(&self, file: &RepoPath) -> bool {
        self.reaches_file(file) && self.file().is_none_or(|named| path_contains(file, named))
    }

    pub fn names(&self, test: TestName) -> bool {
        let by_file = |(file, name): &(String, String)| {
            test.file.is_some_and(|path| path_contains(path, file))
                && (name.is_empty() || self.matches_name(name, test))
        };
        let by_folder =
            || tool_of(test.kind).selects_by_folder() && test.file.is_some_and(|file| self.names_folder_of(file));
        (self.matches_name(&self.filter, test) || self.in_file.as_ref().is_some_and(by_file) || by_folder())
            && self.reaches(test)
    }

    /// A folder is written with a slash, as in `tests/` or `tests/api`.
    pub fn names_folder_of(&self, file: &RepoPath) -> bool {
        self.filter.contains('/') && self.filter.contains(char::is_alphanumeric) && path_contains(file, &self.filter)
    }

    fn matches_name(&self, name: &str, test: TestName) -> bool {
        let tool = tool_of(test.kind);
        let (separators, name) = (tool.separators(), &*tool.respelled(name));
        // A scenario marked `review` or `manual` is not proved by a module that happens to have that name.
        let is_leaf_only = self.is_placeholder && !name.contains(['_', ':', '/']);
        let from = |name: &str, start: usize| matches_parts(name, &test.parts[start..], test.kind);
        let starts = if is_leaf_only {
            test.parts.len().saturating_sub(1)..test.parts.len()
        } else if tool.has_subtests() {
            0..test.parts.len().min(1)
        } else {
            0..test.parts.len()
        };
        let after_unit = name.strip_prefix(test.unit).filter(|_| !test.unit.is_empty());
        // A file in `tests/` is a module too.
        let is_target = tool.package_manifest().is_some()
            && !is_leaf_only
            && name == test.unit
            && test.file.is_some_and(|file| path_contains(file, "tests"));
        let after_module = test.file.and_then(|file| tool.after_module(file, name));
        is_target
            || after_module.is_some_and(|rest| rest.is_empty() || from(rest, 0))
            || starts.into_iter().any(|start| from(name, start))
            || after_unit.is_some_and(|rest| after(rest, separators).any(|rest| from(rest, 0)))
    }
}

pub fn same_crate(a: &str, b: &str) -> bool {
    a.replace('-', "_") == b.replace('-', "_")
}

/// Whether `piece` is made of whole, adjacent parts of the path.
pub fn path_contains(path: &RepoPath, piece: &str) -> bool {
    let piece = piece.trim_start_matches("./").trim_end_matches('/');
    piece.is_empty() || format!("/{path}/").contains(&format!("/{piece}/"))
}

fn after<'a>(text: &'a str, separators: &'a [&str]) -> impl Iterator<Item = &'a str> {
    separators.iter().filter_map(move |separator| text.strip_prefix(separator))
}

/// Whether `name` gives the first one or more of these parts. Each must be whole, unless the name ends in `*`.
fn matches_parts(name: &str, parts: &[String], kind: RunnerKind) -> bool {
    let Some((part, later)) = parts.split_first() else { return false };
    let tool = tool_of(kind);
    // A slash inside a subtest's name splits that name too, but a dot does not.
    let separators = if tool.has_subtests() { &tool.separators()[..1] } else { tool.separators() };
    let goes_on = |rest: &str| rest.is_empty() || after(rest, separators).any(|rest| matches_parts(rest, later, kind));
    name.strip_prefix(part.as_str()).is_some_and(goes_on)
        || name.strip_suffix('*').is_some_and(|prefix| part.starts_with(prefix))
        || without_parameters(part, kind) == name
}

/// Gives `test_each` for `test_each[1]`, `adds` for JUnit's `adds(int)[2]`, and `x` for Go's second `x#01`.
pub fn without_parameters(name: &str, kind: RunnerKind) -> &str {
    let bare = name.split_once(tool_of(kind).parameter_marks()).map(|(bare, _)| bare);
    bare.filter(|bare| !bare.is_empty() && !bare.contains(' ')).unwrap_or(name)
}
