//! Finds the hunks that only move, rename or reformat code. In doubt a hunk is none of these, and has to be read.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::diff::{Contents, DiffRow, RowKind};
use super::files::{ChangedFile, FileKind};
use super::hunks::{Hunk, Rearrangement};
use crate::source::{PieceKind, Shape, TopItem};

/// An old name and the new one in its place.
type Rename<'a> = (&'a str, &'a str);

/// How a hunk differs if its code has the same shape before and after.
#[derive(Default)]
struct Renames<'a> {
    used: BTreeSet<Rename<'a>>,
    defined: BTreeSet<Rename<'a>>,
}

/// Sets [`Hunk::only`].
pub fn mark(files: &mut [ChangedFile], contents: &Contents) {
    let texts = |file: &ChangedFile| {
        let text = |id: &Option<_>| id.as_ref().and_then(|id| contents.text(id)).unwrap_or_default();
        [text(&file.change.before), text(&file.change.after)]
    };
    let texts: Vec<_> = files.iter().map(texts).collect();
    let sides: Vec<[&str; 2]> = texts.iter().map(|[before, after]| [&**before, &**after]).collect();
    let shapes: Vec<_> = files.par_iter().zip(&sides).map(|(file, texts)| shapes(file, *texts)).collect();
    let renames_in = |(file, shapes): (&ChangedFile, _)| -> Vec<_> {
        file.hunks.iter().map(|hunk| renames(file, hunk, Option::as_ref(shapes)?)).collect()
    };
    let renames: Vec<_> = files.iter().zip(&shapes).map(renames_in).collect();
    let complete = applied_everywhere(renames.iter().flatten().flatten().flat_map(|it| &it.defined).copied(), &sides);
    let moved = moved_lines(files, &shapes);
    for ((file, renames), moved) in files.iter_mut().zip(renames).zip(moved) {
        let diff = &file.diff;
        let has_moved = |row: &DiffRow| {
            let (side, line) = if row.kind == RowKind::Removed { (0, row.old_line) } else { (1, row.new_line) };
            line.is_some_and(|line| moved[side].contains(&(line as usize)))
        };
        for (hunk, renames) in file.hunks.iter_mut().zip(renames) {
            let changed = || diff.rows[hunk.rows.clone()].iter().filter(|row| row.is_changed());
            let is_move = changed().any(has_moved) && changed().all(|row| has_moved(row) || diff.text(row).is_empty());
            // The new name is read once, where it is defined, because a name alone can mean something to a framework.
            hunk.only = match renames.filter(|renames| renames.defined.is_empty()) {
                Some(renames) if renames.used.is_empty() => Some(Rearrangement::Reformatted),
                Some(renames) if renames.used.is_subset(&complete) => Some(Rearrangement::Renamed),
                _ => is_move.then_some(Rearrangement::Moved),
            };
        }
    }
}

/// `None` also for a file in which nothing looks rearranged, so that most are not parsed.
fn shapes<'a>(file: &ChangedFile, [before, after]: [&'a str; 2]) -> Option<[Shape<'a>; 2]> {
    let is_code = matches!(file.kind, FileKind::Code | FileKind::Test);
    if !is_code || file.moves.is_empty() && !file.hunks.iter().any(|hunk| keeps_its_size(file, hunk)) {
        return None;
    }
    Some([Shape::of(file.path(), before)?, Shape::of(file.path(), after)?])
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Whether it removes as many words as it adds.
fn keeps_its_size(file: &ChangedFile, hunk: &Hunk) -> bool {
    let count = |kind| {
        let rows = file.diff.rows[hunk.rows.clone()].iter().filter(|row| row.kind == kind);
        rows.flat_map(|row| words(file.diff.text(row))).count()
    };
    count(RowKind::Removed) == count(RowKind::Added)
}

/// `None` if more than names and layout differs.
fn renames<'a>(file: &ChangedFile, hunk: &Hunk, [before, after]: &[Shape<'a>; 2]) -> Option<Renames<'a>> {
    let lines = |number: fn(&DiffRow) -> Option<u32>| -> Option<RangeInclusive<usize>> {
        let numbers = || file.diff.rows[hunk.rows.clone()].iter().filter_map(number);
        Some(numbers().next()? as usize..=numbers().next_back()? as usize)
    };
    let (old, new) = (before.on_lines(&lines(|row| row.old_line)?), after.on_lines(&lines(|row| row.new_line)?));
    if old.len() != new.len() || !keeps_its_size(file, hunk) {
        return None;
    }
    let mut renames = Renames::default();
    for (old, new) in old.iter().zip(new).filter(|(old, new)| (old.kind, old.text) != (new.kind, new.text)) {
        match (old.kind, new.kind) {
            (PieceKind::Name, PieceKind::Name) => renames.used.insert((old.text, new.text)),
            (PieceKind::DefinedName, PieceKind::DefinedName) => renames.defined.insert((old.text, new.text)),
            _ => return None,
        };
    }
    Some(renames)
}

/// Those whose old name is gone from the changed files, whose new name was in none, and which share neither name.
fn applied_everywhere<'a>(defined: impl Iterator<Item = Rename<'a>>, sides: &[[&str; 2]]) -> BTreeSet<Rename<'a>> {
    let defined: BTreeSet<_> = defined.collect();
    if defined.is_empty() {
        return defined;
    }
    let [before, after] = [0, 1].map(|side| sides.iter().flat_map(|texts| words(texts[side])).collect::<HashSet<_>>());
    let is_complete = |(old, new): &Rename| {
        let namesakes = defined.iter().filter(|other| other.0 == *old || other.1 == *new);
        !after.contains(old) && !before.contains(new) && namesakes.count() == 1
    };
    defined.iter().copied().filter(is_complete).collect()
}

/// For each file, the old and the new lines of the items that stand once before the change and once after it.
///
/// In another file, the names in an item may mean other things. So that file has to be new, which puts all of those in sight.
fn moved_lines(files: &[ChangedFile], shapes: &[Option<[Shape; 2]>]) -> Vec<[HashSet<usize>; 2]> {
    let mut places = HashMap::<&str, [Vec<(usize, &TopItem)>; 2]>::new();
    let mut namesakes = HashMap::<_, usize>::new();
    for (file, sides) in shapes.iter().enumerate() {
        for (side, shape) in sides.iter().flatten().enumerate() {
            for item in &shape.items {
                places.entry(item.text).or_default()[side].push((file, item));
                *namesakes.entry((file, side, item.name)).or_default() += usize::from(!item.name.is_empty());
            }
        }
    }
    let mut moved = vec![[HashSet::new(), HashSet::new()]; files.len()];
    for [before, after] in places.values() {
        let ([(from, old)], [(to, new)]) = (&before[..], &after[..]) else { continue };
        let (source, target) = (&files[*from], &files[*to]);
        let is_alike = source.kind == target.kind && source.path().extension() == target.path().extension();
        // Of two definitions with one name, the order decides which counts.
        let is_only_one = [(*from, 0, old.name), (*to, 1, new.name)].iter().all(|key| namesakes.get(key) <= Some(&1));
        if (from == to || target.change.before.is_none() && is_alike) && is_only_one {
            moved[*from][0].extend(old.lines.clone());
            moved[*to][1].extend(new.lines.clone());
        }
    }
    moved
}
