//! Decides which changed lines of a file get a state, and which mutations are tried on each.

mod left_out;
mod macros;
mod operators;
mod statements;
#[cfg(test)]
mod tests;
mod values;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{Range, RangeInclusive};

use tree_sitter::Node;

use super::mutant::{Mutant, MutantId, Operator, SiteKind, SourceFile};
use crate::base::RepoPath;
use crate::source::Regions;
use crate::source::syntax::{Grammar, Next, is_comment, is_function, text_of, walk};

/// Each mutant repeats its site's code, so a long expression would grow with the square of its length.
const LONGEST_SITE: usize = 4000;
const DEEPEST_NODE: usize = 200;
const NO_MUTATION: &str = "no small change to this line could be tried";

/// A changed line of code, and what is tried on it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CodeLine {
    pub number: usize,
    /// The byte at which the enclosing function starts.
    pub function: Option<usize>,
    /// The boldest mutation comes first, because its survival tells a reviewer most.
    pub mutants: Vec<MutantId>,
    pub probe: Option<Probe>,
    /// Why the line is untried if no mutant can be. `None` if it only opens a body whose own lines speak for it.
    pub without_mutants: Option<&'static str>,
}

impl CodeLine {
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

/// Plans the lines with these numbers. The mutants are numbered from `first_id`.
pub fn plan(
    path: &RepoPath,
    grammar: Grammar,
    text: &str,
    changed: &BTreeSet<usize>,
    first_id: MutantId,
) -> Option<(SourceFile, Vec<CodeLine>)> {
    let tree = if grammar == Grammar::Rust { macros::parse_with_arguments(text) } else { grammar.parse(text) }?;
    let regions = if grammar == Grammar::Python { Regions::default() } else { Regions::of(path, text) };
    let mut planner = Planner { changed, regions, lines: BTreeMap::new(), fixed_until: 0 };
    walk(tree.root_node(), |node, ancestors| planner.visit(Cursor { grammar, text, node, ancestors }));
    let (mutants, lines) = planner.finish(grammar, first_id);
    Some((SourceFile { path: path.clone(), grammar, text: text.to_owned(), mutants }, lines))
}

/// A node with what surrounds it.
#[derive(Clone, Copy)]
struct Cursor<'a, 't> {
    grammar: Grammar,
    text: &'a str,
    node: Node<'t>,
    /// Outermost first.
    ancestors: &'a [Node<'t>],
}

impl<'a, 't> Cursor<'a, 't> {
    fn kind(&self) -> &'t str {
        self.node.kind()
    }

    fn code(&self) -> &'a str {
        text_of(self.node, self.text)
    }

    fn child(&self, field: &str) -> Option<Node<'t>> {
        self.node.child_by_field_name(field)
    }

    fn code_of(&self, field: &str) -> &'a str {
        self.child(field).map_or("", |child| text_of(child, self.text))
    }

    fn parent(&self) -> Option<Self> {
        let (node, ancestors) = self.ancestors.split_last()?;
        Some(Self { node: *node, ancestors, ..*self })
    }

    fn parent_kind(&self) -> &'t str {
        self.ancestors.last().map_or("", Node::kind)
    }

    fn is_field(&self, field: &str) -> bool {
        self.parent().is_some_and(|parent| parent.child(field) == Some(self.node))
    }

    /// This node, and then those around it.
    fn outward(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), Self::parent)
    }

    /// The function whose body holds this node.
    fn function(self) -> Option<Self> {
        self.outward().filter(|it| it.is_field("body")).filter_map(|body| body.parent()).find(|it| is_function(it.node))
    }

    /// The `&0` or `&["a", "b"]` around a literal. Rust lets that live for ever only if there is no switch inside it.
    fn borrowed_constant(self) -> Option<Self> {
        let is_constant = |it: &Self| {
            let mut is_constant = true;
            walk(it.node, |node, _| {
                let is_literal = node.kind().ends_with("_literal") || node.kind().ends_with("comment");
                let groups = ["array_expression", "tuple_expression", "reference_expression", "unary_expression"];
                is_constant &= is_literal || !node.is_named() || groups.contains(&node.kind());
                if is_literal || !is_constant { Next::Skip } else { Next::Descend }
            });
            is_constant
        };
        let is_small = |it: &Self| it.grammar == Grammar::Rust && it.node.byte_range().len() <= LONGEST_SITE;
        self.outward()
            .take_while(is_small)
            .take_while(is_constant)
            .filter(|it| it.kind() == "reference_expression")
            .last()
    }

    fn mutation(&self, operator: Operator, edit: Node, replacement: impl Into<String>) -> Mutation {
        Mutation {
            line: first_line(edit),
            site: self.borrowed_constant().unwrap_or(*self).node.byte_range(),
            kind: SiteKind::Value,
            operator,
            edit: edit.byte_range(),
            replacement: replacement.into(),
        }
    }

    fn replaced(&self, operator: Operator, replacement: impl Into<String>) -> Mutation {
        self.mutation(operator, self.node, replacement)
    }

    fn truth(&self, value: bool) -> &'static str {
        match (self.grammar, value) {
            (Grammar::Python, true) => "True",
            (Grammar::Python, false) => "False",
            (_, true) => "true",
            (_, false) => "false",
        }
    }
}

fn first_line(node: Node) -> usize {
    node.start_position().row + 1
}

fn last_line(node: Node) -> usize {
    let end = node.end_position();
    first_line(node).max(end.row + usize::from(end.column > 0))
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

#[derive(Default)]
struct LineFacts {
    /// The line has more than brackets, punctuation and comments.
    has_code: bool,
    function: Option<usize>,
    mutations: Vec<Mutation>,
    /// It is tried if the line has no other mutation.
    fallback: Option<Mutation>,
    probe: Option<Mutation>,
    left_out: Option<&'static str>,
    /// The lines of the body that this line opens.
    opens: Option<RangeInclusive<usize>>,
}

struct Planner<'a> {
    changed: &'a BTreeSet<usize>,
    regions: Regions,
    lines: BTreeMap<usize, LineFacts>,
    /// Up to this byte, the code is a type, a pattern or the like, where no switch can stand.
    fixed_until: usize,
}

impl Planner<'_> {
    fn visit(&mut self, at: Cursor) -> Next {
        let node = at.node;
        if self.changed.range(first_line(node)..=last_line(node)).next().is_none()
            || is_comment(node, at.grammar)
            || left_out::is_import(at)
            || !at.ancestors.is_empty() && self.regions.is_test_code(node.start_byte())
        {
            return Next::Skip;
        }
        let too_deep = (at.ancestors.len() > DEEPEST_NODE).then_some("the code is nested too deeply");
        if let Some(reason) = too_deep.or_else(|| left_out::reason(at)) {
            self.leave_out(at, reason);
            return Next::Skip;
        }
        if left_out::is_fixed(at) {
            self.fixed_until = self.fixed_until.max(node.end_byte());
        }
        if node.is_named() && node.start_byte() >= self.fixed_until && !node.has_error() {
            self.add_mutations(at);
        }
        if let Some((header, body)) = statements::opening(at) {
            for number in self.changed.range(header) {
                self.lines.entry(*number).or_default().opens.get_or_insert(body.clone());
            }
        }
        for number in self.lines_with_words(node, at.text) {
            let facts = self.lines.entry(number).or_default();
            if !std::mem::replace(&mut facts.has_code, true) {
                facts.function = at.function().map(|function| function.node.start_byte());
                facts.probe = statements::probe(at);
            }
        }
        Next::Descend
    }

    fn add_mutations(&mut self, at: Cursor) {
        let is_wanted = |mutation: &Mutation| {
            self.changed.contains(&mutation.line) && mutation.site.len() <= LONGEST_SITE + mutation.edit.len()
        };
        let all = operators::mutations(at).into_iter().chain(statements::removal(at)).chain(values::result(at));
        for mutation in all.filter(is_wanted) {
            self.lines.entry(mutation.line).or_default().mutations.push(mutation);
        }
        for mutation in [values::call_left_out(at), values::fallback(at)].into_iter().flatten().filter(is_wanted) {
            self.lines.entry(mutation.line).or_default().fallback.get_or_insert(mutation);
        }
    }

    fn leave_out(&mut self, at: Cursor, reason: &'static str) {
        walk(at.node, |node, _| {
            if is_comment(node, at.grammar) || self.regions.is_test_code(node.start_byte()) {
                return Next::Skip;
            }
            for number in self.lines_with_words(node, at.text) {
                let facts = self.lines.entry(number).or_default();
                facts.has_code = true;
                facts.left_out.get_or_insert(reason);
            }
            Next::Descend
        });
    }

    /// The changed lines on which a token has more than brackets and separators.
    fn lines_with_words(&self, node: Node, text: &str) -> Vec<usize> {
        if node.child_count() > 0 && node.kind() != "string_content" {
            return vec![];
        }
        let has_words = |line: &str| line.contains(|c: char| !c.is_whitespace() && !"()[]{}<>/,;:?\"'`".contains(c));
        let lines = (first_line(node)..).zip(text_of(node, text).split('\n'));
        lines.filter(|(number, line)| self.changed.contains(number) && has_words(line)).map(|line| line.0).collect()
    }

    fn finish(mut self, grammar: Grammar, first_id: MutantId) -> (Vec<Mutant>, Vec<CodeLine>) {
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
            if facts.mutations.is_empty() {
                facts.mutations.extend(facts.fallback);
            }
            facts.mutations.sort_by_key(|mutation| mutation.operator);
            facts.mutations.dedup_by(|a, b| (&a.edit, &a.replacement) == (&b.edit, &b.replacement));
            // A mutant of the whole statement or condition shows just as well whether the line runs, if it compiles.
            let is_compiled = matches!(grammar, Grammar::Rust | Grammar::Go);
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
                probe,
                without_mutants: (!has_changed_body).then(|| facts.left_out.unwrap_or(NO_MUTATION)),
            });
        }
        (mutants, lines)
    }
}
