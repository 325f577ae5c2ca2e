//! Switches that change nothing, and only tell which way a test takes through the changed functions.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::{left_out, statements};
use crate::base::RepoPath;
use crate::runners::mutants::mutant::{Mutant, MutantId, SourceFile};
use crate::source::syntax::{Next, first_line, last_line};
use crate::source::{Construct, Regions, lang};

pub struct Marker {
    pub id: MutantId,
    /// The lines of its statement.
    pub lines: RangeInclusive<usize>,
    pub is_in_a_function: bool,
}

/// Marks each changed statement, and each statement of a changed function, in the order of the file.
pub fn markers(
    path: &RepoPath,
    text: &str,
    changed: &BTreeSet<usize>,
    first_id: MutantId,
) -> Option<(SourceFile, Vec<Marker>)> {
    let language = lang::of(path)?;
    let (grammar, tree) = (language.grammar(), language.parse_for_mutation(text)?);
    let regions = Regions::of_inline_tests(path, text);
    let (mut mutants, mut markers, mut ids) = (Vec::<Mutant>::new(), vec![], first_id..);
    grammar.walk(tree.root_node(), text, |at| {
        let whole = at.function().unwrap_or(at).node;
        if changed.range(first_line(whole)..=last_line(whole)).next().is_none()
            || grammar.is_comment(at.node)
            || language.is_import(at)
            || !at.ancestors.is_empty() && regions.is_test_code(at.node.start_byte())
            || left_out::reason(language, at).is_some()
        {
            return Next::Skip;
        }
        let is_body = at.is_field("body") && at.parent_is(Construct::Function);
        let probe = (is_body || at.is(Construct::Arm) || statements::is_statement(at))
            .then(|| statements::probe(language, at))
            .flatten()
            .filter(|probe| probe.site.start >= at.node.start_byte() && mutants.iter().all(|it| it.site != probe.site));
        if let Some((probe, id)) = probe.and_then(|probe| Some((probe, ids.next()?))) {
            let (site, kind, operator, edit) = (probe.site, probe.kind, probe.operator, probe.edit);
            mutants.push(Mutant { id, site, kind, operator, edit, replacement: probe.replacement });
            let lines = first_line(at.node)..=last_line(at.node);
            markers.push(Marker { id, lines, is_in_a_function: at.function().is_some() });
        }
        Next::Descend
    });
    Some((SourceFile { path: path.clone(), grammar, text: text.to_owned(), mutants }, markers))
}
