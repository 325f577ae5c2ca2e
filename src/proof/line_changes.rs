//! Tells the lines that a change wrote from those that it only indented, as when it put a block around them.

use std::collections::BTreeSet;
use std::ops::Range;

use similar::DiffTag;

use crate::base::diff;

/// Lines are numbered from 1.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct LineChanges {
    pub changed: BTreeSet<usize>,
    pub indented: BTreeSet<usize>,
    /// The old lines that have none in their place.
    pub deleted: BTreeSet<usize>,
    /// The old text that has.
    pub replaced: String,
}

impl LineChanges {
    pub fn between(before: &str, after: &str) -> Self {
        let [old, new] = [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let bare = |lines: &[&str]| lines.iter().flat_map(|line| [line.trim(), "\n"]).collect::<String>();
        let mut all = Self::default();
        for step in diff::of_lines(before, after).iter().filter(|step| step.tag() != DiffTag::Equal) {
            let (tag, from, to) = step.as_tag_tuple();
            let [old_text, new_text] = [&old[from.clone()], &new[to.clone()]].map(bare);
            if tag == DiffTag::Replace {
                all.replaced.extend(old[from.clone()].iter().copied());
            }
            // Where nothing but the indentation changes, that is the change.
            if old_text == new_text {
                all.changed.extend(numbers(0, to));
                continue;
            }
            for inner in diff::of_lines(&old_text, &new_text) {
                match inner.tag() {
                    DiffTag::Equal => all.indented.extend(numbers(to.start, inner.new_range())),
                    DiffTag::Delete => all.deleted.extend(numbers(from.start, inner.old_range())),
                    DiffTag::Insert | DiffTag::Replace => all.changed.extend(numbers(to.start, inner.new_range())),
                }
            }
        }
        all
    }
}

fn numbers(offset: usize, positions: Range<usize>) -> impl Iterator<Item = usize> {
    positions.map(move |at| offset + at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sorted(before: &str, after: &str) -> [Vec<usize>; 3] {
        let LineChanges { changed, indented, deleted, .. } = LineChanges::between(before, after);
        [changed, indented, deleted].map(Vec::from_iter)
    }

    #[test]
    fn a_block_that_comes_or_goes_only_indents_its_lines() {
        let (bare, guarded) = ("def f(a):\n  pay(a)\n  log()", "def f(a):\n  if a:\n    pay(a)\n  log()");
        assert_eq!(sorted(bare, guarded), [vec![2], vec![3], vec![]]);
        assert_eq!(sorted(guarded, bare), [vec![], vec![2], vec![2]]);
    }

    #[test]
    fn a_line_that_moves_into_a_block_has_changed() {
        assert_eq!(sorted("if a:\n  pay()\nlog()\n", "if a:\n  pay()\n  log()\n"), [vec![3], vec![], vec![]]);
    }
}
