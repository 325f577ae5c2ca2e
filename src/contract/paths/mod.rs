//! The paths that a contract allows and forbids.

mod overlap;
mod pattern;
mod syntax;

use pattern::Pattern;
pub(super) use syntax::{PathList, is_file_name, is_path, opens_with_path, read};

use super::markup::{any_word, code_spans, without_checkbox};
use super::model::{Clause, ClauseKind};
use super::problem::LineProblem;
use super::titles::forbids_touching;
use crate::base::RepoPath;

/// The clause as a path rule, if it is one.
pub(super) fn of(clause: &Clause) -> Option<PathList<'_>> {
    let mut rule = read(&clause.text, clause.kind)?;
    // Beneath "Do not log in:", paths say where the ban holds, and may well be changed.
    let bans_something_else = |lead: &str| {
        let is_ban = any_word(&lead.to_lowercase(), "not|no|never|don't|禁止|不|勿").is_some();
        is_ban && !forbids_touching(lead) && read(lead, clause.kind).is_none()
    };
    let is_exception = |lead: &str| any_word(&lead.to_lowercase(), "except*|excluding|除外|除了|例外").is_some();
    let is_governed = |lead: &str| match clause.kind {
        ClauseKind::Forbidden => bans_something_else(lead) || is_exception(lead),
        _ => is_exception(lead),
    };
    let Some(lead) = clause.lead.as_deref() else { return Some(rule) };
    // Names beneath a folder's item say what is in that folder, which its own rule covers.
    let is_folder = |path: &&str| path.ends_with('/') || path.ends_with("/**");
    if read(lead, clause.kind).is_some_and(|outer| outer.paths.iter().all(is_folder) && !outer.has_exception())
        && !is_exception(lead)
    {
        rule.paths.retain(|path| path.contains(['/', '\\']));
    }
    (!is_governed(lead)).then_some(rule)
}

/// Whether the clause lists a part of a file, or a path with a blank in it. That is neither a path rule nor code.
pub(super) fn is_inexact(clause: &Clause) -> bool {
    matches!(clause.kind, ClauseKind::Forbidden | ClauseKind::MustNot)
        && without_checkbox(&clause.text).starts_with('`')
        && code_spans(&clause.text).any(syntax::is_near_path)
        && of(clause).is_none()
}

/// Refuses a rule that is meant as a path and can match none.
pub(super) fn validate(clause: &Clause) -> Result<(), LineProblem> {
    let may_be_broken = clause.text.contains(['[', ']', '{', '}', '!']);
    let rule = if may_be_broken { of(clause).filter(|rule| rule.is_certain) } else { None };
    rule.iter().flat_map(|rule| &rule.paths).try_for_each(|path| {
        let fix = "fix the glob; a path to leave out goes under `### Forbidden`";
        let fault = |why| LineProblem::new(clause.line, format!("`{path}` is not a valid path rule: {why}"), fix);
        Pattern::new(path, clause.kind).map(drop).map_err(fault)
    })
}

/// In `my\_mod.rs` the backslash may be Markdown's escape or Windows' separator.
fn spellings(path: &str) -> impl Iterator<Item = String> {
    let unescaped = (path.contains("\\_") && !path.contains('/')).then(|| path.replace("\\_", "_"));
    std::iter::once(path.to_owned()).chain(unescaped)
}

#[derive(Debug, Clone, Default)]
pub struct PathRules {
    allowed: Vec<Pattern>,
    forbidden: Vec<Pattern>,
}

impl PathRules {
    pub(super) fn new<'a>(clauses: impl Iterator<Item = &'a Clause> + Clone) -> Self {
        let patterns = |kind| {
            let rules = clauses.clone().filter(|clause| clause.kind == kind).filter_map(of);
            // The parser has refused every rule that is certainly a path and no glob.
            rules
                .flat_map(|rule| rule.paths)
                .flat_map(spellings)
                .filter_map(|path| Pattern::new(&path, kind).ok())
                .collect()
        };
        Self { allowed: patterns(ClauseKind::Allowed), forbidden: patterns(ClauseKind::Forbidden) }
    }

    pub fn is_empty(&self) -> bool {
        self.allowed.is_empty() && self.forbidden.is_empty()
    }

    pub fn has_allow_list(&self) -> bool {
        !self.allowed.is_empty()
    }

    /// The rule that forbids the path.
    pub fn forbidding(&self, path: &RepoPath) -> Option<&str> {
        self.forbidden.iter().find(|rule| rule.matches(path.as_str()) != Some(false)).map(|rule| rule.text.as_str())
    }

    /// The rule that allows the path.
    pub fn allowing(&self, path: &RepoPath) -> Option<&str> {
        self.allowed.iter().find(|rule| rule.matches(path.as_str()) == Some(true)).map(|rule| rule.text.as_str())
    }

    /// The rules that match none of `files`, and would match one of `changed` if they started in one of its folders.
    pub fn abbreviated<'a>(&self, changed: &'a [RepoPath], files: &[RepoPath]) -> Vec<(&str, &'a RepoPath)> {
        let meant_by = |rule: &Pattern, is_judged_so: &dyn Fn(&RepoPath) -> bool| {
            let matches = |path: &str| rule.matches(path) == Some(true);
            let has_such_tail = |path: &str| path.match_indices('/').any(|(at, _)| matches(&path[at + 1..]));
            let meant = changed.iter().find(|path| has_such_tail(path.as_str()) && !is_judged_so(path))?;
            (!files.iter().chain(changed).any(|file| matches(file.as_str()))).then_some(meant)
        };
        let forbidden =
            self.forbidden.iter().map(|rule| (rule, meant_by(rule, &|path| self.forbidding(path).is_some())));
        let allowed = self.allowed.iter().map(|rule| (rule, meant_by(rule, &|path| self.allowing(path).is_some())));
        forbidden.chain(allowed).filter_map(|(rule, meant)| Some((rule.text.as_str(), meant?))).collect()
    }

    /// A pair of allow rules, one from each contract, that can match the same path.
    pub fn overlap(&self, other: &Self) -> Option<(String, String)> {
        self.allowed.iter().find_map(|ours| {
            let theirs = other.allowed.iter().find(|theirs| overlap::can_meet(&ours.shape, &theirs.shape))?;
            Some((ours.text.clone(), theirs.text.clone()))
        })
    }
}
