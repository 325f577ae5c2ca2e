//! Finds the syntax and the changed words of a few lines. It is slow, so the runtime does it off the drawing thread.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use similar::DiffTag;
use syntect::parsing::{ParseState, Scope, ScopeStack};
use unicode_segmentation::UnicodeSegmentation;

use super::setup::StyleName;
use crate::base::{RepoPath, diff};
use crate::review::reading::diff::RowKind;
use crate::source::SYNTAXES;

/// The highlighter's time grows faster than a line's length.
const LONGEST_LINE: usize = 1000;

/// The first match wins, for the innermost scope that has one.
const SCOPES: [(&str, StyleName); 14] = [
    ("comment", StyleName::Comment),
    ("string", StyleName::String),
    ("constant", StyleName::Number),
    ("keyword.operator", StyleName::Plain),
    ("keyword", StyleName::Keyword),
    ("storage", StyleName::Keyword),
    ("entity.name.function", StyleName::Function),
    ("support.function", StyleName::Function),
    ("support.macro", StyleName::Function),
    ("variable.function", StyleName::Function),
    ("entity", StyleName::Type),
    ("support", StyleName::Type),
    ("meta.annotation", StyleName::Comment),
    ("markup.heading", StyleName::Keyword),
];

#[derive(Debug, Clone, Hash)]
pub struct Snippet {
    extension: String,
    lines: Vec<(RowKind, String, Option<String>)>,
}

#[derive(Debug, Default)]
pub struct Highlighted(pub Vec<LineHighlights>);

/// Ranges are bytes of the line.
#[derive(Debug, Default, PartialEq)]
pub struct LineHighlights {
    pub syntax: Vec<(Range<usize>, StyleName)>,
    pub changed: Vec<Range<usize>>,
}

impl Snippet {
    /// Each line comes with the one that it replaces or is replaced by.
    pub fn new<'a>(path: &RepoPath, lines: impl Iterator<Item = (RowKind, &'a str, Option<&'a str>)>) -> Self {
        let short = |text: &str| (text.len() <= LONGEST_LINE).then(|| text.to_owned());
        let lines = lines.map(|(kind, text, other)| (kind, short(text).unwrap_or_default(), other.and_then(short)));
        let extension = if path.extension().is_empty() { path.file_name() } else { path.extension() };
        Self { extension: extension.into(), lines: lines.collect() }
    }

    pub fn key(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        hasher.finish()
    }

    pub fn highlight(&self) -> Highlighted {
        let syntax = SYNTAXES.find_syntax_by_extension(&self.extension);
        let fresh =
            || (ParseState::new(syntax.unwrap_or_else(|| SYNTAXES.find_syntax_plain_text())), ScopeStack::new());
        let scopes: Vec<_> = SCOPES.iter().filter_map(|(name, style)| Some((Scope::new(name).ok()?, *style))).collect();
        // The two sides of a diff are two texts.
        let (mut old, mut new) = (fresh(), fresh());
        let lines = self.lines.iter().map(|(kind, text, other)| {
            let syntax = match kind {
                RowKind::Heading => {
                    old = fresh();
                    new = fresh();
                    Vec::new()
                }
                RowKind::Removed => syntax_of(text, &mut old, &scopes),
                RowKind::Added => syntax_of(text, &mut new, &scopes),
                RowKind::Context => {
                    let syntax = syntax_of(text, &mut new, &scopes);
                    old = new.clone();
                    syntax
                }
            };
            LineHighlights {
                syntax,
                changed: other.as_ref().map(|other| changed_words(text, other)).unwrap_or_default(),
            }
        });
        Highlighted(lines.collect())
    }
}

fn syntax_of(
    text: &str,
    (parser, stack): &mut (ParseState, ScopeStack),
    scopes: &[(Scope, StyleName)],
) -> Vec<(Range<usize>, StyleName)> {
    let ink_of = |scope: &Scope| scopes.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope)).map(|(_, style)| *style);
    let steps = parser.parse_line(&format!("{text}\n"), &SYNTAXES).unwrap_or_default();
    let (mut stretches, mut start) = (Vec::new(), 0);
    for (end, step) in steps.into_iter().map(|(at, step)| (at, Some(step))).chain([(text.len(), None)]) {
        if let Some(style) = stack.as_slice().iter().rev().find_map(ink_of).filter(|_| start < end) {
            stretches.push((start..end, style));
        }
        start = end;
        step.map(|step| stack.apply(&step));
    }
    stretches
}

/// Nothing for lines so unlike that marks would cover most of both.
fn changed_words(text: &str, other: &str) -> Vec<Range<usize>> {
    let words =
        |line| -> Vec<&str> { str::split_word_bounds(line).flat_map(|word| word.split_inclusive('.')).collect() };
    let (own, others) = (words(text), words(other));
    let offset = |index: usize| own[..index].iter().map(|word| word.len()).sum::<usize>();
    let steps = diff::steps(&own, &others);
    let differing = steps.iter().filter(|step| matches!(step.tag(), DiffTag::Delete | DiffTag::Replace));
    let changed: Vec<_> = differing.map(|step| offset(step.old_range().start)..offset(step.old_range().end)).collect();
    let kept = text.trim().len().saturating_sub(changed.iter().map(Range::len).sum());
    if kept * 3 >= text.trim().len().max(other.trim().len()) { changed } else { Vec::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_are_found_and_only_the_changed_word_is_marked() {
        let line = (RowKind::Added, "let answer = 42;", Some("let answer = 41;"));
        let Highlighted(lines) = Snippet::new(&"src/lib.rs".into(), [line].into_iter()).highlight();
        assert_eq!(lines[0].syntax[0], (0..3, StyleName::Keyword));
        assert_eq!(lines[0].changed.iter().map(|range| &line.1[range.clone()]).collect::<Vec<_>>(), ["42"]);
    }
}
