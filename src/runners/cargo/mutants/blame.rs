//! Reads the compiler's diagnostics: which switches it compiled, and which mutants are to blame for an error.

use std::collections::BTreeSet;
use std::ops::Range;

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use tree_sitter::Tree;

use super::runtime::SwitchId;
use super::switches::{Switch, SwitchedFile};
use crate::runners::mutants::mutant::{Mutant, MutantId, Operator, SiteKind, SourceFile};
use crate::source::syntax::{Next, walk};

/// The errors that come of a statement that may now be skipped: its block no longer diverges, or its variable has no value.
const SKIPPED_STATEMENT: [&str; 4] = ["E0308", "E0317", "E0381", "E0382"];

/// A changed file, as one build saw it.
pub struct BuiltFile<'a> {
    pub source: &'a SourceFile,
    pub tree: &'a Tree,
    pub switched: SwitchedFile,
}

/// A place in a changed file that a diagnostic points at.
pub struct Span {
    file: usize,
    bytes: Range<usize>,
    line: usize,
    is_primary: bool,
}

pub enum Blame {
    /// These mutants do not compile.
    Mutants(BTreeSet<MutantId>),
    /// The error points at no switch. It may come from any of these mutants, or from none.
    Suspects(BTreeSet<MutantId>),
}

/// The diagnostic's places, those of its notes, and for a place in a macro also where that was called.
pub fn spans(diagnostic: &Diagnostic, file_number: impl Fn(&str) -> Option<usize>) -> Vec<Span> {
    let own = diagnostic.spans.iter().map(|span| (span, span.is_primary));
    let of_notes = diagnostic.children.iter().flat_map(|note| &note.spans).map(|span| (span, false));
    let with_callers = own.chain(of_notes).flat_map(|(span, is_primary)| {
        let callers = std::iter::successors(Some(span), |span| span.expansion.as_ref().map(|call| &call.span));
        callers.map(move |span| (span, is_primary))
    });
    let locate = |(span, is_primary): (&DiagnosticSpan, bool)| {
        let bytes = span.byte_start as usize..span.byte_end as usize;
        Some(Span { file: file_number(&span.file_name)?, bytes, line: span.line_start, is_primary })
    };
    with_callers.filter_map(locate).collect()
}

fn covers(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// The innermost switch around a place.
pub fn switch_at(files: &[BuiltFile], span: &Span) -> Option<SwitchId> {
    files[span.file].around(span).map(|index| SwitchId { file: span.file, index })
}

/// Looks ever further from the error: in the arms, in the switches, in the function, and then in the file.
pub fn blame(files: &[BuiltFile], spans: &[Span], code: Option<&str>) -> Blame {
    let is_skipped_statement = code.is_some_and(|code| SKIPPED_STATEMENT.contains(&code));
    let is_removal = |mutant: &&Mutant| is_skipped_statement && mutant.kind == SiteKind::Statement;
    let is_change = |mutant: &&Mutant| mutant.operator != Operator::Probe;
    let (primary, all) = (|| spans.iter().filter(|span| span.is_primary), || spans.iter());
    let in_arm = |span: &Span| files[span.file].in_arm(span);
    let touching = |span: &Span| files[span.file].touching(span);
    let nearest = |span: &Span| files[span.file].nearest(span);
    let in_function = |span: &Span| files[span.file].in_function(span);
    let id = |mutant: &Mutant| mutant.id;
    let certain: [&dyn Fn() -> BTreeSet<MutantId>; 7] = [
        &|| primary().filter_map(in_arm).collect(),
        &|| all().filter_map(in_arm).collect(),
        &|| all().flat_map(touching).filter(is_removal).map(id).collect(),
        &|| primary().flat_map(nearest).filter(is_change).map(id).collect(),
        &|| all().flat_map(nearest).filter(is_change).map(id).collect(),
        &|| primary().flat_map(in_function).filter(is_removal).map(id).collect(),
        &|| primary().flat_map(nearest).map(id).collect(),
    ];
    if let Some(mutants) = certain.iter().map(|look| look()).find(|mutants| !mutants.is_empty()) {
        return Blame::Mutants(mutants);
    }
    let mut suspects: BTreeSet<_> = all().flat_map(in_function).map(id).collect();
    if suspects.is_empty() {
        suspects.extend(all().flat_map(|span| files[span.file].mutants(|_| true)).map(id));
    }
    Blame::Suspects(suspects)
}

impl BuiltFile<'_> {
    /// The mutants of the chosen switches of this build.
    fn mutants(&self, is_chosen: impl Fn(&Switch) -> bool) -> Vec<&Mutant> {
        let chosen = self.switched.switches.iter().filter(|switch| is_chosen(switch));
        let ids: BTreeSet<_> = chosen.flat_map(|switch| &switch.mutants).collect();
        self.source.mutants.iter().filter(|mutant| ids.contains(&mutant.id)).collect()
    }

    fn in_arm(&self, span: &Span) -> Option<MutantId> {
        let mut arms = self.switched.switches.iter().flat_map(|switch| &switch.arms);
        arms.find(|(_, arm)| covers(arm, &span.bytes)).map(|(id, _)| *id)
    }

    /// The position of the innermost switch around the place.
    fn around(&self, span: &Span) -> Option<usize> {
        let around = self.switched.switches.iter().enumerate().filter(|(_, switch)| covers(&switch.range, &span.bytes));
        around.min_by_key(|(_, switch)| switch.range.len()).map(|(index, _)| index)
    }

    /// The mutants of the innermost switch around the place, and of those inside the place.
    fn nearest(&self, span: &Span) -> Vec<&Mutant> {
        let around = self.around(span).map(|index| &self.switched.switches[index].range);
        self.mutants(|switch| Some(&switch.range) == around || covers(&span.bytes, &switch.range))
    }

    fn touching(&self, span: &Span) -> Vec<&Mutant> {
        self.mutants(|switch| covers(&switch.range, &span.bytes) || covers(&span.bytes, &switch.range))
    }

    fn in_function(&self, span: &Span) -> Vec<&Mutant> {
        let mut function = 0..0;
        walk(self.tree.root_node(), |node, _| {
            if !(node.start_position().row..=node.end_position().row).contains(&span.line.saturating_sub(1)) {
                return Next::Skip;
            }
            if node.kind() != "function_item" {
                return Next::Descend;
            }
            function = node.byte_range();
            Next::Skip
        });
        self.mutants(|_| true).into_iter().filter(|mutant| covers(&function, &mutant.site)).collect()
    }
}
