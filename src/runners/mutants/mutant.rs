//! Mutants, and the rewriting of a file so that each of them sits behind a switch.

use std::cmp::Reverse;
use std::ops::Range;

use crate::base::RepoPath;
use crate::source::syntax::{Grammar, excerpt};
use crate::verdict::proof::Survivor;

/// The number of a mutant and of its switch. It is unique in a proof, and counts from 1.
pub type MutantId = u32;

/// What kind of code a switch stands in for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SiteKind {
    /// A statement in a block, with a probe as its only mutant. The probe goes before it, as a statement of its own,
    /// because it may declare names or be the block's value. In Python it is a simple statement.
    Entry,
    /// A whole statement, with its semicolon if it has one.
    Statement,
    /// The expression that an `if`, a `while`, a guard or a conditional expression tests.
    Condition,
    /// Any other expression.
    Value,
}

/// The boldest changes come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operator {
    /// A statement, or a call in a chain, that is left out.
    Removal,
    /// An empty value in place of a result.
    Result,
    /// A condition or a comparison that is always true, or always false.
    Forced,
    Comparison,
    Logic,
    Arithmetic,
    Boolean,
    Text,
    Number,
    /// No change at all. It is never switched on, and only tells whether a test runs a line without mutants.
    Probe,
}

#[derive(Debug, Clone)]
pub struct Mutant {
    pub id: MutantId,
    /// The bytes that the switch stands in for. Two sites are the same, nested or apart.
    pub site: Range<usize>,
    pub kind: SiteKind,
    pub operator: Operator,
    /// The bytes within the site that change.
    pub edit: Range<usize>,
    pub replacement: String,
}

impl Mutant {
    /// The site's code with the mutation. It is empty for a removed statement.
    pub fn code(&self, text: &str) -> String {
        [&text[self.site.start..self.edit.start], &self.replacement, &text[self.edit.end..self.site.end]].concat()
    }

    pub fn as_survivor(&self, text: &str) -> Survivor {
        let start = text[..self.edit.start].rfind('\n').map_or(0, |at| at + 1);
        let end = text[self.edit.end..].find('\n').map_or(text.len(), |at| self.edit.end + at);
        let old = &text[self.edit.clone()].trim();
        let old = old.split_once('\n').map_or_else(|| excerpt(old), |(first, _)| format!("{} …", excerpt(first)));
        let shown = self.replacement.replace("__import__('contextlib')", "contextlib");
        let new = excerpt(&shown);
        let after = [&text[start..self.edit.start], &shown, &text[self.edit.end..end]].concat();
        let how = match self.operator {
            Operator::Forced => format!("if `{old}` is always {}", new.to_lowercase()),
            _ if new.is_empty() => format!("without `{old}`"),
            _ => format!("with `{new}` in place of `{old}`"),
        };
        let description = format!("all tests still pass {how}");
        Survivor { description, before: excerpt(&text[start..end]), after: excerpt(&after) }
    }
}

/// A changed file of product code.
#[derive(Debug, Clone)]
pub struct SourceFile {
    pub path: RepoPath,
    pub grammar: &'static Grammar,
    /// With `\n` line ends and no byte order mark.
    pub text: String,
    pub mutants: Vec<Mutant>,
}

/// The mutants that share one piece of code.
pub struct Site<'a> {
    pub range: Range<usize>,
    pub kind: SiteKind,
    pub mutants: &'a [&'a Mutant],
    /// The site's code as it is, with the switches of the sites inside it.
    pub original: String,
}

impl SourceFile {
    /// The text with each site of the kept mutants replaced by what `switch` makes of it, innermost first.
    pub fn with_switches(&self, keep: impl Fn(&Mutant) -> bool, mut switch: impl FnMut(Site) -> String) -> String {
        let key = |mutant: &Mutant| (mutant.site.start, Reverse(mutant.site.end), mutant.kind);
        let mut mutants: Vec<_> = self.mutants.iter().filter(|mutant| keep(mutant)).collect();
        mutants.sort_by_key(|mutant| key(mutant));
        // Going backwards, the sites inside a site are finished before it, and lie on top of this stack.
        let mut finished: Vec<(Range<usize>, String)> = vec![];
        let splice = |range: Range<usize>, finished: &mut Vec<(Range<usize>, String)>| {
            let (mut code, mut at) = (String::new(), range.start);
            while let Some((inner, switched)) = finished.pop_if(|(inner, _)| inner.end <= range.end) {
                code.extend([&self.text[at..inner.start], &switched]);
                at = inner.end;
            }
            code + &self.text[at..range.end]
        };
        for mutants in mutants.chunk_by(|one, other| key(one) == key(other)).rev() {
            let (range, kind) = (mutants[0].site.clone(), mutants[0].kind);
            let original = splice(range.clone(), &mut finished);
            finished.push((range.clone(), switch(Site { range, kind, mutants, original })));
        }
        splice(0..self.text.len(), &mut finished)
    }
}
