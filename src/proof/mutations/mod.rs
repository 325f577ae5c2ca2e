//! Decides which changed lines of a file get a state, and which mutations are tried on each.

mod left_out;
mod markers;
mod operators;
mod statements;
#[cfg(test)]
mod tests;
mod values;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{Range, RangeInclusive};

pub use markers::{Marker, markers};

use crate::base::RepoPath;
use crate::runners::mutants::mutant::{Mutant, MutantId, Operator, SiteKind, SourceFile};
use crate::source::lang::NotMutated;
use crate::source::lang::{Language, Replacement};
use crate::source::syntax::{Next, SyntaxNode, first_line, last_line};
use crate::source::{Construct, Regions};

/// Each mutant repeats its site's code, so a long expression would grow with the square of its length.
const LONGEST_SITE: usize = 4000;
const DEEPEST_NODE: usize = 200;
const MOST_SPARES: usize = 4;
const TOO_LONG: &str = "the pattern on this line is part of a `match` that is too long to be mutated";
const NO_MUTATION: &str = "no small change to this line could be tried";

/// A changed line of code, and what is tried on it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CodeLine {
    pub number: usize,
    /// The byte at which the enclosing function starts.
    pub function: Option<usize>,
    /// The boldest mutation comes first, because its survival tells a reviewer most.
    pub mutants: Vec<MutantId>,
    /// They are tried only if none of the others compiles.
    pub spares: Vec<MutantId>,
    pub probe: Option<Probe>,
    /// Why it is not held even if all its mutants are noticed.
    pub untried_part: Option<&'static str>,
    /// Why the line is untried if no mutant can be. `None` if it only declares, or opens a body whose own lines speak for it.
    pub without_mutants: Option<&'static str>,
}

impl CodeLine {
    /// The mutants that decide its state, given those that do not compile.
    pub fn deciding(&self, dropped: &BTreeSet<MutantId>) -> &[MutantId] {
        if self.mutants.iter().all(|id| dropped.contains(id)) { &self.spares } else { &self.mutants }
    }

    pub fn needs_a_state(&self) -> bool {
        !self.mutants.is_empty() || self.without_mutants.is_some()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Probe {
    /// A test reaches it exactly if it runs the line.
    OnLine(MutantId),
    /// It stands at the start of the statement that the line continues, which may run without the line.
    Earlier(MutantId),
}

impl Probe {
    pub fn id(self) -> MutantId {
        let (Self::OnLine(id) | Self::Earlier(id)) = self;
        id
    }
}

/// Plans the lines with these numbers, which took the place of the `replaced` text. The mutants are numbered from `first_id`.
pub fn plan(
    path: &RepoPath,
    language: &dyn Language,
    text: &str,
    changed: &BTreeSet<usize>,
    replaced: &str,
    first_id: MutantId,
) -> Option<(SourceFile, Vec<CodeLine>)> {
    let (grammar, tree) = (language.grammar(), language.parse_for_mutation(text)?);
    let regions = Regions::of_inline_tests(path, text);
    let mut planner = Planner { language, changed, replaced, regions, lines: BTreeMap::new(), fixed_until: 0 };
    grammar.walk(tree.root_node(), text, |at| planner.visit(at));
    let (mutants, lines) = planner.finish(first_id);
    Some((SourceFile { path: path.clone(), grammar, text: text.to_owned(), mutants }, lines))
}

/// A mutant that has no number yet.
#[derive(Debug, Clone)]
struct Mutation {
    line: usize,
    site: Range<usize>,
    kind: SiteKind,
    operator: Operator,
    edit: Range<usize>,
    replacement: String,
}

impl Mutation {
    /// Its switch stands in for the value `at`, unless the replacement names another site.
    fn new(language: &dyn Language, at: SyntaxNode, operator: Operator, replacement: Replacement) -> Self {
        let Replacement { line, edit, code, site } = replacement;
        let site = site.unwrap_or_else(|| language.switch_site(at).byte_range());
        Self { line, site, kind: SiteKind::Value, operator, edit, replacement: code }
    }

    /// Puts `code` in place of the whole node.
    fn replacing(language: &dyn Language, at: SyntaxNode, operator: Operator, code: impl Into<String>) -> Self {
        Self::new(language, at, operator, Replacement::of(at.node, code))
    }
}

#[derive(Default)]
struct LineFacts {
    /// The line has more than brackets, punctuation and comments.
    has_code: bool,
    /// Some of that is not the names and types of a signature.
    does_something: bool,
    function: Option<usize>,
    mutations: Vec<Mutation>,
    /// It is tried if the line has no other mutation.
    fallback: Option<Mutation>,
    /// For each value that the line stores. One is tried unless another mutation lies within its value.
    stored: Vec<Mutation>,
    spares: Vec<Mutation>,
    probe: Option<Mutation>,
    left_out: Option<&'static str>,
    untried_part: Option<&'static str>,
    /// The lines of the body that this line opens.
    opens: Option<RangeInclusive<usize>>,
}

struct Planner<'a> {
    language: &'a dyn Language,
    changed: &'a BTreeSet<usize>,
    replaced: &'a str,
    regions: Regions,
    lines: BTreeMap<usize, LineFacts>,
    /// Up to this byte, the code is a type, a pattern or the like, where no switch can stand.
    fixed_until: usize,
}

impl Planner<'_> {
    fn visit(&mut self, at: SyntaxNode) -> Next {
        let (language, node) = (self.language, at.node);
        if self.changed.range(first_line(node)..=last_line(node)).next().is_none()
            || at.grammar.is_comment(node)
            || language.is_import(at)
            || language.left_out(at) == Some(NotMutated::Declaration)
            || self.is_an_old_parameter(at)
            || !at.ancestors.is_empty() && self.regions.is_test_code(node.start_byte())
        {
            return Next::Skip;
        }
        let too_deep = (at.ancestors.len() > DEEPEST_NODE).then_some("the code is nested too deeply");
        if let Some(reason) = too_deep.or_else(|| left_out::reason(language, at)) {
            self.leave_out(at, reason);
            return Next::Skip;
        }
        if left_out::is_fixed(language, at) {
            self.fixed_until = self.fixed_until.max(node.end_byte());
        }
        let part = language.without_part(at).filter(|part| node.is_named() && self.changed.contains(&part.line));
        if let Some(mut mutation) = part.map(|part| Mutation::new(language, at, Operator::Removal, part)) {
            let site = at.outward().find(|it| it.node.byte_range() == mutation.site);
            if site.is_some_and(|site| site.kind().ends_with("_statement")) {
                mutation.kind = SiteKind::Statement;
            }
            let facts = self.lines.entry(mutation.line).or_default();
            if mutation.site.len() <= LONGEST_SITE {
                facts.mutations.push(mutation);
            } else {
                facts.untried_part = Some(TOO_LONG);
            }
        }
        if node.is_named() && node.start_byte() >= self.fixed_until && !node.has_error() {
            self.add_mutations(at);
        }
        if let Some((header, body)) = statements::opening(language, at) {
            for number in self.changed.range(header) {
                self.lines.entry(*number).or_default().opens.get_or_insert(body.clone());
            }
        }
        for number in self.lines_with_words(at) {
            let facts = self.lines.entry(number).or_default();
            facts.does_something |= !left_out::only_declares(at);
            if !std::mem::replace(&mut facts.has_code, true) {
                facts.function = at.function().map(|function| function.node.start_byte());
                facts.probe = statements::probe(language, at);
            }
        }
        Next::Descend
    }

    /// Its default is not the change's, even if another parameter on its line is.
    fn is_an_old_parameter(&self, at: SyntaxNode) -> bool {
        let is_whole = |(start, code): (usize, &str)| {
            self.replaced[..start].ends_with(['(', ' ', '\t', ','])
                && self.replaced[start + code.len()..].starts_with([',', ')', '\n'])
        };
        at.node.is_named()
            && at.parent().is_some_and(|list| list.is_field("parameters"))
            && self.replaced.match_indices(at.code()).any(is_whole)
    }

    fn add_mutations(&mut self, at: SyntaxNode) {
        let language = self.language;
        let is_wanted = |mutation: &Mutation| {
            self.changed.contains(&mutation.line) && mutation.site.len() <= LONGEST_SITE + mutation.edit.len()
        };
        let all = operators::mutations(language, at)
            .into_iter()
            .chain(statements::removal(language, at))
            .chain(values::result(language, at));
        for mutation in all.filter(is_wanted) {
            self.lines.entry(mutation.line).or_default().mutations.push(mutation);
        }
        let spares = language.spare_changes(at).into_iter().map(|it| Mutation::new(language, at, Operator::Result, it));
        for mutation in spares.filter(|it| is_wanted(it) && !left_out::is_message(at)) {
            self.lines.entry(mutation.line).or_default().spares.push(mutation);
        }
        let is_stored = at.is_field("right") && at.parent_kind().contains("assignment");
        if let Some(mutation) = values::fallback(language, at).filter(|it| is_stored && is_wanted(it)) {
            self.lines.entry(mutation.line).or_default().stored.push(mutation);
        }
        for mutation in [values::call_left_out(language, at), values::fallback(language, at)]
            .into_iter()
            .flatten()
            .filter(is_wanted)
        {
            self.lines.entry(mutation.line).or_default().fallback.get_or_insert(mutation);
        }
    }

    fn leave_out(&mut self, at: SyntaxNode, reason: &'static str) {
        at.grammar.walk(at.node, at.text, |at| {
            if at.grammar.is_comment(at.node) || self.regions.is_test_code(at.node.start_byte()) {
                return Next::Skip;
            }
            for number in self.lines_with_words(at) {
                let facts = self.lines.entry(number).or_default();
                (facts.has_code, facts.does_something) = (true, true);
                facts.left_out.get_or_insert(reason);
            }
            Next::Descend
        });
    }

    /// The changed lines on which a token has more than brackets and separators.
    fn lines_with_words(&self, at: SyntaxNode) -> Vec<usize> {
        // The text of a string may have its escapes as children.
        let is_quoted = at.parent_is(Construct::Text) && !at.is(Construct::Interpolation);
        if at.node.child_count() > 0 && !is_quoted {
            return vec![];
        }
        let has_words = |line: &str| line.contains(|c: char| !c.is_whitespace() && !"()[]{}<>/,;:?\"'`".contains(c));
        let lines = (first_line(at.node)..).zip(at.code().split('\n'));
        lines.filter(|(number, line)| self.changed.contains(number) && has_words(line)).map(|line| line.0).collect()
    }

    fn finish(mut self, first_id: MutantId) -> (Vec<Mutant>, Vec<CodeLine>) {
        self.lines.retain(|_, facts| facts.has_code || !facts.mutations.is_empty());
        let numbers: BTreeSet<_> = self.lines.keys().copied().collect();
        let (mut mutants, mut lines, mut probes) = (vec![], vec![], HashMap::new());
        let mut ids = first_id..;
        let mut add = |mutation: Mutation| {
            let Mutation { site, kind, operator, edit, replacement, .. } = mutation;
            let id = ids.next().unwrap_or(MutantId::MAX);
            mutants.push(Mutant { id, site, kind, operator, edit, replacement });
            id
        };
        for (number, mut facts) in self.lines {
            for value in facts.stored {
                let is_within = |it: &Mutation| value.edit.start <= it.edit.start && it.edit.end <= value.edit.end;
                if !facts.mutations.iter().any(is_within) {
                    facts.mutations.push(value);
                }
            }
            if facts.mutations.is_empty() {
                facts.mutations.extend(facts.fallback);
            }
            facts.mutations.sort_by_key(|mutation| mutation.operator);
            facts.mutations.dedup_by(|a, b| (&a.edit, &a.replacement) == (&b.edit, &b.replacement));
            // Only another value may well have the wrong type, and each refused mutant costs the compiler time.
            let may_be_refused = |it: &Mutation| it.operator <= Operator::Result && it.kind == SiteKind::Value;
            let needs_spares = facts.mutations.iter().all(may_be_refused) && facts.left_out.is_none();
            facts.spares.retain(|spare| {
                !facts.mutations.iter().any(|it| (&it.edit, &it.replacement) == (&spare.edit, &spare.replacement))
            });
            facts.spares.truncate(if needs_spares { MOST_SPARES } else { 0 });
            if facts.mutations.is_empty() {
                facts.mutations = std::mem::take(&mut facts.spares);
            }
            // A mutant of the whole statement or condition shows just as well whether the line runs, if it compiles.
            let is_compiled = self.language.spelling().is_compiled;
            let shows_a_run = |mutation: &Mutation| !is_compiled && mutation.kind != SiteKind::Value;
            let probe = facts.probe.filter(|_| !facts.mutations.iter().any(shows_a_run)).map(|probe| {
                let is_on_line = probe.line == number;
                let id = *probes.entry(probe.site.clone()).or_insert_with(|| add(probe));
                if is_on_line { Probe::OnLine(id) } else { Probe::Earlier(id) }
            });
            let has_changed_body = facts.opens.is_some_and(|body| numbers.range(body).any(|other| *other != number));
            lines.push(CodeLine {
                number,
                function: facts.function,
                mutants: facts.mutations.into_iter().map(&mut add).collect(),
                spares: facts.spares.into_iter().map(&mut add).collect(),
                probe,
                untried_part: facts.untried_part,
                without_mutants: facts
                    .untried_part
                    .or((facts.does_something && !has_changed_body).then(|| facts.left_out.unwrap_or(NO_MUTATION))),
            });
        }
        (mutants, lines)
    }
}
